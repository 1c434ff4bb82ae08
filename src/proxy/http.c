#include "proxy/http.h"

#include <ctype.h>
#include <inttypes.h>

enum {
        MAX_CHUNK_LINE = 4096
};

static enum parsed bad(struct http_head *head, unsigned status, const char *fault)
{
        head->fault_status = status;
        head->fault = fault;
        return PARSE_BAD;
}

static enum parsed bad_host(struct http_head *head, struct span named, const char *fault)
{
        struct span host = named;
        uint16_t port = 0;

        if (span_take_until(&named, ':', &host))
                port_parse(named, &port);
        target_from_invalid_host(&head->target, host, port);
        return bad(head, 403, fault);
}

static bool is_token(struct span text)
{
        for (size_t i = 0; i < text.length; i++)
                if (!isalnum((unsigned char)text.data[i]) &&
                    !span_has(span_of("!#$%&'*+-.^_`|~"), text.data[i]))
                        return false;
        return text.length > 0;
}

bool http_is_text(struct span text)
{
        for (size_t i = 0; i < text.length; i++)
                if (((unsigned char)text.data[i] < ' ' && text.data[i] != '\t') || text.data[i] == 0x7f)
                        return false;
        return true;
}

/* A bare LF is safe to accept in a head, because heads are re-serialised. */
static bool take_line(struct span *bytes, struct span *line)
{
        if (!span_take_until(bytes, '\n', line))
                return false;
        line->length -= line->length && line->data[line->length - 1] == '\r';
        return true;
}

/* Whitespace before the colon is an error in a request, and is stripped in a response (RFC 9112, section
 * 5.1). */
static bool split_field(struct span line, bool is_response, struct http_field *field)
{
        if (!http_is_text(line) || !span_take_until(&line, ':', &field->name))
                return false;
        if (is_response && span_trim(field->name).data == field->name.data)
                field->name = span_trim(field->name);
        field->value = span_trim(line);
        return is_token(field->name);
}

static enum parsed take_head(struct span *bytes, bool is_response, struct span *first_line,
                             struct http_head *head)
{
        struct span rest = { bytes->data, smaller(bytes->length, HTTP_MAX_HEAD) }, line;

        head->field_count = head->status = 0;
        head->is_https = head->wants_close = head->wants_websocket = false;
        head->body = (struct http_body){ BODY_DONE };
        *first_line = (struct span){ 0 };
        while (take_line(&rest, &line)) {
                if (!first_line->length && !http_is_text(line))
                        return bad(head, 400, "this is not HTTP");
                if (!first_line->length)
                        *first_line = line;
                else if (!line.length)
                        return span_take(bytes, (size_t)(rest.data - bytes->data), NULL) ? PARSE_DONE
                                                                                         : PARSE_BAD;
                else if (head->field_count == HTTP_MAX_FIELDS)
                        return bad(head, 431, "the head has more than 256 fields");
                else if (!split_field(line, is_response, &head->fields[head->field_count++]))
                        return bad(head, 400, "a header field is malformed");
        }
        if (!first_line->length && rest.length > 1 &&
            !http_is_text((struct span){ rest.data, rest.length - 1 }))
                return bad(head, 400, "this is not HTTP");
        if (bytes->length < HTTP_MAX_HEAD)
                return PARSE_MORE;
        return first_line->length || is_response ? bad(head, 431, "the head is larger than 32 KiB")
                                                 : bad(head, 414, "the request line is longer than 32 KiB");
}

/* How many fields have that name; `value` is the last one's. */
static size_t find_field(const struct http_head *head, const char *name, struct span *value)
{
        size_t count = 0;

        for (size_t i = 0; i < head->field_count; i++)
                if (span_is_nocase(head->fields[i].name, name)) {
                        *value = head->fields[i].value;
                        count++;
                }
        return count;
}

static bool list_has(struct span list, struct span word)
{
        struct span item;

        while (span_take_item(&list, ',', &item)) {
                item = span_trim(item);
                if (item.length == word.length && !strncasecmp(item.data, word.data, word.length))
                        return true;
        }
        return false;
}

static bool field_has_token(const struct http_head *head, const char *name, struct span word)
{
        for (size_t i = 0; i < head->field_count; i++)
                if (span_is_nocase(head->fields[i].name, name) && list_has(head->fields[i].value, word))
                        return true;
        return false;
}

/* A later minor version is treated as 1.1 (RFC 9110, section 2.5). */
static bool take_version(struct span *text, struct http_head *head)
{
        struct span minor;

        if (!span_take_prefix(text, "HTTP/1.") || !span_take(text, 1, &minor))
                return false;
        head->is_http_1_0 = minor.data[0] == '0';
        return isdigit((unsigned char)minor.data[0]);
}

static void read_options(struct http_head *head)
{
        head->wants_close = head->is_http_1_0 || field_has_token(head, "Connection", span_of("close")) ||
                            field_has_token(head, "Proxy-Connection", span_of("close"));
        /* No other upgrade is passed on: after h2c, requests could name any host. */
        head->wants_websocket = !head->is_http_1_0 &&
                                field_has_token(head, "Connection", span_of("upgrade")) &&
                                field_has_token(head, "Upgrade", span_of("websocket"));
}

static bool ends_in_chunked(struct span codings)
{
        while (span_take_until(&codings, ',', NULL))
                continue;
        return span_is_nocase(span_trim(codings), "chunked");
}

static enum parsed read_framing(struct http_head *head)
{
        struct span coding = { 0 }, length = { 0 };
        size_t codings = find_field(head, "Transfer-Encoding", &coding),
               lengths = find_field(head, "Content-Length", &length);

        if (codings + lengths > 1 || (codings && (head->is_http_1_0 || !ends_in_chunked(coding))))
                return bad(head, 400,
                           "where the body ends is ambiguous: send one Content-Length, or Transfer-Encoding: "
                           "chunked");
        if (codings && !span_is_nocase(coding, "chunked"))
                return bad(head, 501, "the only transfer coding that is passed on is chunked");
        if (lengths && !span_to_number(length, 10, INT64_MAX, &head->body.left))
                return bad(head, 400, "Content-Length is not a number");
        head->body.state = codings ? BODY_CHUNK_SIZE : head->body.left ? BODY_COUNTED : BODY_DONE;
        return PARSE_DONE;
}

/* A colon with no port behind it means the default one (RFC 9110, section 4.2.3). */
static bool read_authority(struct span *authority, uint16_t default_port, struct target *target)
{
        struct span without = { authority->data, authority->length ? authority->length - 1 : 0 };

        if (without.length && without.data[without.length] == ':' &&
            (without.data[without.length - 1] == ']' || !span_has(without, ':')))
                *authority = without;
        return target_from_authority(target, *authority, default_port);
}

/* Parses a URL after its scheme. The Host field must agree with it. */
static enum parsed read_location(struct span url, uint16_t default_port, struct http_head *head)
{
        struct span host = { 0 };
        struct target named;

        head->authority = span_take_before_any(&url, "/?");
        head->path = url;
        if (!read_authority(&head->authority, default_port, &head->target))
                return bad_host(head, head->authority, "the URL's host is not a valid name or address");

        size_t hosts = find_field(head, "Host", &host);
        if (hosts > 1 || (hosts && (!read_authority(&host, head->target.port, &named) ||
                                    !target_equal(&named, &head->target))))
                return bad_host(head, host, "Host names another site than the URL does");
        return PARSE_DONE;
}

static enum parsed read_url(struct span url, struct http_head *head)
{
        head->is_https = span_take_prefix_nocase(&url, "https://");
        if (!head->is_https && !span_take_prefix_nocase(&url, "http://"))
                return bad(head, 400, "this is a proxy, and a request to it needs a whole http:// URL");
        return read_location(url, head->is_https ? 443 : 80, head) == PARSE_DONE ? read_framing(head)
                                                                                 : PARSE_BAD;
}

/* Host picks the virtual host, so it must match the tunnel's target, against domain fronting. */
static enum parsed read_path(struct span path, const struct target *target, struct http_head *head)
{
        bool is_for_server = span_is(path, "*") && span_is(head->method, "OPTIONS");
        bool is_url = span_take_prefix_nocase(&path, "http://") || span_take_prefix_nocase(&path, "https://");

        head->path = is_for_server ? span_of("") : path;
        if (!(is_for_server || is_url || span_take_prefix(&path, "/")) ||
            span_is_nocase(head->method, "CONNECT") || find_field(head, "Host", &head->authority) != 1)
                return bad(head, 400,
                           "a request in a tunnel needs a path that starts with a slash, and one Host");
        if (is_url && read_location(path, target->port, head) == PARSE_BAD)
                return bad(head, 400, "in a tunnel, a whole URL must name the same site as Host");
        if (!read_authority(&head->authority, target->port, &head->target) ||
            !target_is_alike(&head->target, target))
                return bad_host(head, head->authority, "Host names another site than the connection is for");
        head->target = *target;
        return read_framing(head);
}

enum parsed http_parse_request(const struct target *target, struct span *bytes, struct http_head *head)
{
        struct span rest = *bytes, line, url;
        enum parsed parsed = take_head(&rest, false, &line, head);

        if (parsed != PARSE_DONE)
                return parsed;
        if (span_has(line, '\t') || !span_take_until(&line, ' ', &head->method) || !is_token(head->method) ||
            !span_take_until(&line, ' ', &url) || !take_version(&line, head) || line.length)
                return bad(head, 400, "the request line is not METHOD TARGET HTTP/1.1");
        read_options(head);
        if (target)
                parsed = read_path(url, target, head);
        else if (!span_is_nocase(head->method, "CONNECT"))
                parsed = read_url(url, head);
        else if (!span_is(head->method, "CONNECT"))
                parsed = bad(head, 400, "write CONNECT in capitals"); /* a parent might open a tunnel */
        else if (!target_from_authority(&head->target, url, 0))
                parsed = bad_host(head, url, "CONNECT needs HOST:PORT, with a valid name or address");
        if (parsed == PARSE_DONE)
                *bytes = rest;
        return parsed;
}

enum parsed http_parse_response(struct span *bytes, struct http_head *head, bool to_head_request)
{
        struct span rest = *bytes, line, digits, value;
        enum parsed parsed = take_head(&rest, true, &line, head);
        uint64_t status;

        if (parsed != PARSE_DONE)
                return parsed;
        if (!take_version(&line, head) || !span_take_prefix(&line, " ") ||
            !span_take_item(&line, ' ', &digits) || digits.length != 3 ||
            !span_to_number(digits, 10, 999, &status) || status < 100)
                return bad(head, 502, "the status line is malformed");
        head->status = (unsigned)status;
        head->phrase = line;
        read_options(head);

        if (!to_head_request && status >= 200 && status != 204 && status != 304) {
                parsed = read_framing(head);
                if (!find_field(head, "Transfer-Encoding", &value) &&
                    !find_field(head, "Content-Length", &value))
                        head->body.state = BODY_UNTIL_CLOSE;
        }
        if (parsed == PARSE_DONE)
                *bytes = rest;
        return parsed;
}

/* These lines are passed on as they are, so each must end in exactly CRLF. */
static enum parsed scan_chunk_line(struct span *bytes, struct http_body *body)
{
        struct span rest = { bytes->data, smaller(bytes->length, MAX_CHUNK_LINE) }, line, size = { 0 };
        struct http_field trailer;

        if (!span_take_until(&rest, '\n', &line)) {
                body->is_over_limit = bytes->length >= MAX_CHUNK_LINE && body->state != BODY_CHUNK_END;
                return bytes->length >= MAX_CHUNK_LINE ? PARSE_BAD : PARSE_MORE;
        }

        size_t length = line.length + 1;
        if (!line.length || line.data[--line.length] != '\r' || !http_is_text(line))
                return PARSE_BAD;
        if (body->state == BODY_CHUNK_SIZE) {
                span_take_item(&line, ';', &size);
                if (!size.length || !isxdigit((unsigned char)size.data[0]) ||
                    !span_to_number(span_trim(size), 16, INT64_MAX, &body->left))
                        return PARSE_BAD;
                body->state = body->left ? BODY_CHUNK : BODY_TRAILERS;
        } else if (!line.length) {
                body->state = body->state == BODY_TRAILERS ? BODY_DONE : BODY_CHUNK_SIZE;
        } else if (body->state != BODY_TRAILERS || !split_field(line, false, &trailer) ||
                   span_is_nocase(trailer.name, "Host")) {
                return PARSE_BAD;
        }
        span_take(bytes, length, NULL);
        return PARSE_DONE;
}

enum parsed http_take_data(struct span *bytes, struct http_body *body, struct span *data)
{
        *data = (struct span){ bytes->data, 0 };
        while (body->state != BODY_DONE) {
                if (!bytes->length || data->length)
                        return PARSE_MORE;
                if (body->state == BODY_UNTIL_CLOSE) {
                        span_take(bytes, bytes->length, data);
                } else if (body->state == BODY_COUNTED || body->state == BODY_CHUNK) {
                        span_take(bytes, body->left < bytes->length ? (size_t)body->left : bytes->length,
                                  data);
                        body->left -= data->length;
                        if (!body->left)
                                body->state = body->state == BODY_CHUNK ? BODY_CHUNK_END : BODY_DONE;
                } else {
                        enum parsed parsed = scan_chunk_line(bytes, body);

                        if (parsed != PARSE_DONE)
                                return parsed;
                }
        }
        return PARSE_DONE;
}

enum parsed http_scan_body(struct span *bytes, struct http_body *body)
{
        enum parsed parsed;
        struct span data;

        do
                parsed = http_take_data(bytes, body, &data);
        while (parsed == PARSE_MORE && data.length);
        return parsed;
}

static bool is_hop_by_hop(const struct http_head *head, struct span name)
{
        static const char *const names[] = { "Connection",
                                             "Keep-Alive",
                                             "Upgrade",
                                             "Host",
                                             "TE",
                                             "Proxy-Authentication-Info",
                                             "Proxy-Connection",
                                             "Proxy-Authorization",
                                             "Proxy-Authenticate" };

        array_each(each, names)
                if (span_is_nocase(name, *each))
                        return true;
        /* Connection must not remove the framing fields. They are dropped only for 1xx and 204, which have
         * no body: a client that believed them would desynchronise. */
        if (span_is_nocase(name, "Content-Length") || span_is_nocase(name, "Transfer-Encoding"))
                return head->status / 100 == 1 || head->status == 204;
        return field_has_token(head, "Connection", name);
}

bool http_is_trace(struct span method)
{
        return span_is_nocase(method, "TRACE") || span_is_nocase(method, "TRACK");
}

/* RFC 9110, section 7.6.2. */
static bool read_hops_left(const struct http_head *head, const struct http_field *field, uint64_t *hops)
{
        return !head->status && span_is_nocase(field->name, "Max-Forwards") &&
               (span_is(head->method, "OPTIONS") || span_is(head->method, "TRACE")) &&
               span_to_number(field->value, 10, UINT64_MAX, hops);
}

bool http_may_forward(const struct http_head *head)
{
        uint64_t hops;

        for (size_t i = 0; i < head->field_count; i++)
                if (read_hops_left(head, &head->fields[i], &hops) && !hops)
                        return false;
        return true;
}

void http_write_request_start(struct buffer *out, const struct http_head *head, bool to_proxy)
{
        buffer_add_span(out, head->method);
        buffer_add_span(out, span_of(!to_proxy ? " " : head->is_https ? " https://" : " http://"));
        if (to_proxy)
                buffer_add_span(out, head->authority);
        if (!head->path.length && span_is(head->method, "OPTIONS"))
                buffer_add_span(out, span_of(to_proxy ? "" : "*"));
        else if (!head->path.length || head->path.data[0] != '/')
                buffer_add_span(out, span_of("/"));
        buffer_add_span(out, head->path);
        /* An HTTP/1.0 client can't read chunks, so keep its version to stop the server from sending any. */
        buffer_add_span(out, span_of(head->is_http_1_0 ? " HTTP/1.0\r\nHost: " : " HTTP/1.1\r\nHost: "));
        buffer_add_span(out, head->authority);
        buffer_add(out, "\r\n", 2);
}

void http_write_fields(struct buffer *out, const struct http_head *head)
{
        for (const struct http_field *field = head->fields; field < head->fields + head->field_count;
             field++) {
                uint64_t hops;

                if (is_hop_by_hop(head, field->name))
                        continue;
                buffer_add_span(out, field->name);
                buffer_add(out, ": ", 2);
                if (read_hops_left(head, field, &hops) && hops)
                        buffer_printf(out, "%" PRIu64, hops - 1);
                else
                        buffer_add_span(out, field->value);
                buffer_add(out, "\r\n", 2);
        }
}

void http_write_error(struct buffer *out, unsigned status, const char *text)
{
        scoped_buffer body = { 0 };

        buffer_printf(&body, "cordon: ");
        buffer_add_escaped(&body, span_of(text));
        buffer_printf(&body, "\n");

        /* Of a refused CONNECT, most clients show only the status line. */
        buffer_printf(out, "HTTP/1.1 %u cordon: ", status);
        for (size_t i = 0; i < 400 && text[i]; i++)
                buffer_add(out, isprint((unsigned char)text[i]) ? &text[i] : "?", 1);
        buffer_printf(out,
                      "\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %zu\r\n"
                      "Connection: close\r\n\r\n",
                      buffer_length(&body));
        buffer_add_span(out, buffer_span(&body));
}

struct folded_name field_name_fold(struct span name)
{
        struct folded_name folded = { "" };

        span_take(&name, name.length - smaller(name.length, sizeof(folded.text) - 1), NULL);
        for (size_t i = 0; i < name.length; i++)
                folded.text[i] =
                        (char)(isalnum((unsigned char)name.data[i]) ? tolower((unsigned char)name.data[i])
                                                                    : '-');
        return folded;
}

bool field_name_matches(struct span name, const char *patterns)
{
        struct folded_name folded = field_name_fold(name);
        struct span rest = span_of(patterns), pattern, text = span_of(folded.text);

        while (span_take_item(&rest, ' ', &pattern)) {
                bool any_start = pattern.data[0] == '*', any_end = pattern.data[pattern.length - 1] == '*';
                struct span part = { pattern.data + any_start, pattern.length - any_start - any_end };

                if (part.length > text.length || (!any_start && !any_end && part.length < text.length))
                        continue;
                if (any_start && any_end ? memmem(text.data, text.length, part.data, part.length) != NULL
                                         : !memcmp(text.data + (any_start ? text.length - part.length : 0),
                                                   part.data, part.length))
                        return true;
        }
        return false;
}

bool http_remove_field(struct http_head *head, const char *name)
{
        size_t count = head->field_count;

        head->field_count = 0;
        for (size_t i = 0; i < count; i++)
                if (!span_is_nocase(head->fields[i].name, name))
                        head->fields[head->field_count++] = head->fields[i];
        return head->field_count < count;
}
