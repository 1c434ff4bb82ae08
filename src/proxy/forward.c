/* Forwards HTTP, plain or from terminated TLS. Requests go one at a time, so each is checked against the
 * rules. */
#include "proxy/connection.h"

enum {
        BATCH = 64 * 1024,
        FLUSH_DELAY_MS = 100,
        MAX_MEASURED_BODY = 1 << 20,
        MAX_HELD_BODY = 64 << 20,
        MAX_HELD_BODIES = 128 << 20 /* at once */
};

void exchange_free(struct exchange *exchange)
{
        buffer_free(&exchange->head);
        buffer_free(&exchange->subject);
        inspection_free(&exchange->inspection);
        buffer_free(&exchange->body);
        exchange->held = 0;
}

/* The query is left out: it is long, and often holds signatures. */
static void describe_request(struct buffer *out, const struct http_head *head)
{
        struct span rest = head->path, path = { "", 0 };

        span_take_item(&rest, '?', &path);
        buffer_printf(out, "%.*s %s%.*s", (int)smaller(head->method.length, 32), head->method.data,
                      target_text(&head->target).text, (int)smaller(path.length, 1024), path.data);
}

static void report_request(struct connection *connection, struct decision decision)
{
        struct buffer *subject = &connection->exchange.subject;

        if (buffer_length(subject) && (decision.request = buffer_string(subject)))
                connection_report(connection, decision);
        buffer_free(subject);
}

static enum progress send_error(struct connection *connection, unsigned status, const char *text)
{
        http_write_error(&connection->client.out, status, text);
        return connection_enter(connection, lingering_close);
}

/* Reports the refusal, and queues a 403 for the client. */
static void refuse_request(struct connection *connection, const struct request_verdict *verdict)
{
        struct exchange *exchange = &connection->exchange;
        scoped_buffer text = { 0 };

        buffer_printf(&text, "blocked %.*s: %s", SPAN_ARGS(buffer_span(&exchange->subject)),
                      verdict->why.text);
        report_request(connection, denial(&exchange->target, verdict->rule, &verdict->why));
        if (buffer_string(&text))
                http_write_error(&connection->client.out, 403, buffer_string(&text));
}

/* Returns whether the request may be forwarded. If it is refused, a 403 has been queued for the client. */
static bool check_request(struct connection *connection, struct http_head *head)
{
        struct exchange *exchange = &connection->exchange;
        struct proxy *proxy = connection->proxy;
        struct request_verdict verdict;

        if (!proxy->tls)
                return true;
        if (proxy->hooks.check_secrets)
                proxy->hooks.check_secrets(proxy->hooks.context);

        struct inspect_verdict level = decide_inspect_level(proxy->policy, &head->target);
        /* A host that --tls-exclude names gets no secret, whoever speaks TLS to it. */
        bool is_secure =
                connection->inner == INNER_TLS || (head->is_https && level.inspect_level != INSPECT_NONE);
        if (inspect_request(&proxy->inspector, head, is_secure, &exchange->inspection, &verdict) < 0)
                return false;
        /* A trailer could carry a credential or a method override past the checks of the head. */
        exchange->rewrites_request =
                exchange->inspection.has_secret ||
                (level.rule && (level.rule->setting == ALLOW_REQUEST || level.rule->setting == DENY_REQUEST));
        exchange->rule = exchange->inspection.signing.rule ? exchange->inspection.signing.rule
                         : verdict.rule                    ? verdict.rule
                                                           : exchange->inspection.substituted;
        if (connection->inner || exchange->inspection.response.replacements.count ||
            exchange->inspection.signing.rule || level.inspect_level != INSPECT_NONE || !verdict.is_allowed)
                describe_request(&exchange->subject, head);
        if (!verdict.is_allowed)
                refuse_request(connection, &verdict);
        return verdict.is_allowed;
}

/* For a request that has passed check_request(), and of which the server has seen nothing. */
static enum progress refuse_late(struct connection *connection, const char *why)
{
        const struct exchange *exchange = &connection->exchange;
        struct request_verdict verdict = { .rule = exchange->rule };

        if (exchange->inspection.signing.rule)
                verdict = aws_refusal(exchange->rule, why);
        else
                snprintf(verdict.why.text, sizeof(verdict.why.text), "%s", why);
        refuse_request(connection, &verdict);
        exchange_free(&connection->exchange);
        return connection_enter(connection, lingering_close);
}

/* Ends the head, puts a held body behind it, and goes on to the server. */
static enum progress send_request(struct connection *connection)
{
        struct exchange *exchange = &connection->exchange;
        struct inspection *inspection = &exchange->inspection;
        const char *fault = inspection->signing.rule ? aws_find_key_fault(&inspection->signing) : NULL;

        if (fault)
                return refuse_late(connection, fault);
        if (exchange->holds_body) {
                rewriter_apply(&inspection->request, &exchange->body);
                buffer_printf(&exchange->head, "Content-Length: %zu\r\n", buffer_length(&exchange->body));
        }
        if (inspection->signing.rule &&
            aws_sign(connection->proxy->tls, &inspection->signing, buffer_span(&exchange->body),
                     &exchange->head, &inspection->response) < 0)
                return PROGRESS_END;
        buffer_printf(&exchange->head, "\r\n");
        buffer_add_span(&exchange->head, buffer_span(&exchange->body));
        if (exchange->head.failed || exchange->body.failed)
                return PROGRESS_END;
        buffer_free(&exchange->body);
        return connection->inner ? connection_forward_inner(connection)
                                 : connection_open_target(connection, &exchange->target, INGRESS_HTTP);
}

static size_t count_held_bytes(const struct proxy *proxy)
{
        size_t total = 0;

        for (struct link *link = proxy->connections.first; link; link = link->next)
                total += container_of(link, struct connection, link)->exchange.held;
        return total;
}

/* Buffers the whole body, whose hash or new length goes into the head. */
static enum progress hold_body(struct connection *connection)
{
        struct exchange *exchange = &connection->exchange;
        struct stream *client = &connection->client;
        struct span rest = buffer_span(&client->in), data;
        enum parsed parsed;

        do {
                parsed = http_take_data(&rest, &exchange->request, &data);
                buffer_add_span(&exchange->body, data);
        } while (parsed == PARSE_MORE && data.length);
        stream_consume_to(client, rest);
        exchange->held = buffer_length(&exchange->body);
        if (exchange->request.left + exchange->held > MAX_HELD_BODY)
                return refuse_late(connection,
                                   "its body must be hashed first, and is over the limit of 64 MiB");
        if (count_held_bytes(connection->proxy) > MAX_HELD_BODIES)
                return refuse_late(connection, "the bodies that wait in the proxy are over the limit of 128 "
                                               "MiB; send fewer at once");
        if (parsed == PARSE_DONE)
                return send_request(connection);
        if (parsed == PARSE_BAD || client->ended)
                return refuse_late(connection, "its body is malformed or cut short");
        if (stream_flush(client) < 0)
                return PROGRESS_END;
        if (!stream_fill(client, BATCH))
                return PROGRESS_WAIT;
        connection_set_deadline(connection, 0);
        return PROGRESS_AGAIN;
}

/*
 * A rotated value may be longer or shorter than its fake token, which changes Content-Length. So a small body
 * is awaited whole, and measured.
 */
static bool must_measure(const struct rewriter *rewriter, const struct http_body *body)
{
        return rewriter->has_resized && body->state == BODY_COUNTED && body->left <= MAX_MEASURED_BODY;
}

/* Decides whether the body is held. One that is too large to measure goes out chunked; false if it can't. */
static bool reframe_request(struct connection *connection, struct http_head *head)
{
        struct exchange *exchange = &connection->exchange;
        struct rewriter *rewriter = &exchange->inspection.request;

        exchange->holds_body = must_measure(rewriter, &head->body) ||
                               (exchange->inspection.signing.needs_body && head->body.state != BODY_DONE);
        rewriter->adds_chunks =
                rewriter->has_resized && head->body.state == BODY_COUNTED && !exchange->holds_body;
        if (rewriter->adds_chunks && head->is_http_1_0) {
                http_write_error(&connection->client.out, 413,
                                 "a secret has changed its length, so a body over 1 MiB needs HTTP/1.1");
                return false;
        }
        if (exchange->holds_body || rewriter->adds_chunks) {
                http_remove_field(head, "Content-Length");
                http_remove_field(head, "Transfer-Encoding");
        }
        if (exchange->holds_body && http_remove_field(head, "Expect") && !head->is_http_1_0 &&
            head->body.left <= MAX_HELD_BODY)
                buffer_printf(&connection->client.out, "HTTP/1.1 100 Continue\r\n\r\n");
        return true;
}

/* A connection to the server is kept only for the same scheme. False if there is no room for more TLS. */
static bool take_scheme(struct connection *connection, const struct http_head *head)
{
        if (head->is_https != connection->is_https_url)
                connection_drop_server(connection, "closed");
        connection->is_https_url = head->is_https;
        if (!head->is_https || connection->terminated.list)
                return true;
        if (!tls_has_room(connection->proxy))
                return false;
        list_append(&connection->proxy->terminated, &connection->terminated);
        return true;
}

enum progress forward_request(struct connection *connection, struct http_head *head)
{
        struct proxy_url route = { .kind = PROXY_NONE }; /* a tunnel has been through the parent already */
        struct exchange *exchange = &connection->exchange;
        struct buffer *out = &exchange->head;

        if (!take_scheme(connection, head)) {
                connection_report_refusal(connection, &head->target,
                                          policy_rule(connection->proxy->policy, TLS_MAX_TUNNELS),
                                          TOO_MANY_TUNNELS);
                return send_error(connection, 503, TOO_MANY_TUNNELS);
        }
        if (!connection->inner && !head->is_https)
                route = connection_route(connection, &head->target, INGRESS_HTTP);
        /* The parent would echo the request, with the credentials that we add to it. */
        if (route.kind == PROXY_HTTP && route.user && http_is_trace(head->method))
                return send_error(connection, 405, "TRACE is not passed to a parent proxy");
        if (!http_may_forward(head))
                return send_error(connection, 501,
                                  "Max-Forwards is 0, and this proxy answers no request by itself");

        exchange_free(exchange);
        *exchange = (struct exchange){
                .request = head->body,
                .is_head = span_is(head->method, "HEAD"),
                .is_http_1_0 = head->is_http_1_0,
                .wants_websocket = head->wants_websocket,
                .closes_client = head->wants_close,
                .target = head->target,
        };
        if (!check_request(connection, head) || !reframe_request(connection, head))
                return connection_enter(connection, lingering_close);
        http_write_request_start(out, head, route.kind == PROXY_HTTP);
        http_write_fields(out, head);
        if (exchange->inspection.response.replacements.count)
                buffer_printf(out, "Accept-Encoding: identity\r\n");
        if (exchange->inspection.request.adds_chunks)
                buffer_printf(out, "Transfer-Encoding: chunked\r\n");
        if (route.kind == PROXY_HTTP)
                parent_write_credentials(out, &route);
        buffer_printf(out, "%s",
                      head->wants_websocket ? "Connection: Upgrade\r\nUpgrade: websocket\r\n"
                      : head->wants_close   ? "Connection: close\r\n"
                                            : "");
        if (!exchange->holds_body)
                return send_request(connection);
        return connection_enter_timed(connection, hold_body, 0);
}

/* Forwards one batch of a body: 1 on progress, 0 without, -EPIPE if `to` has closed, else -EPROTO. */
static int move_body(struct http_body *body, struct rewriter *rewriter, struct stream *from,
                     struct stream *to)
{
        /* Don't flush a small buffer yet, so that a head and the start of its body go in one write. */
        int flushed = buffer_length(&to->out) < HTTP_MAX_HEAD ? 1 : stream_flush(to);
        struct span all = buffer_span(&from->in), rest = all;
        enum parsed parsed = PARSE_MORE;

        if (flushed > 0 && body->state != BODY_DONE)
                parsed = rewriter ? rewriter_feed_body(rewriter, &rest, body, &to->out)
                                  : http_scan_body(&rest, body);
        if (parsed != PARSE_BAD && rest.length < all.length) {
                buffer_add(&to->out, all.data, rewriter ? 0 : all.length - rest.length);
                stream_consume_to(from, rest);
                return 1;
        }
        flushed = flushed > 0 ? stream_flush(to) : flushed;
        if (parsed == PARSE_BAD)
                return -EPROTO;
        if (flushed <= 0 || body->state == BODY_DONE)
                return flushed < 0 ? -EPIPE : 0;
        if (!from->ended)
                return stream_fill(from, BATCH);
        if (body->state != BODY_UNTIL_CLOSE || from->broken)
                return -EPROTO;
        body->state = BODY_DONE;
        if (rewriter)
                buffer_add_span(&to->out, rewriter_feed(rewriter, span_of(""), true));
        return 1;
}

/* `from` holds all of the body. */
static void write_new_length(struct buffer *out, struct rewriter *rewriter, const struct http_body *body,
                             const struct stream *from)
{
        scoped_buffer copy = { 0 };

        buffer_add(&copy, buffer_span(&from->in).data, (size_t)body->left);
        rewriter_apply(rewriter, &copy);
        rewriter->may_resize = true;
        buffer_printf(out, "Content-Length: %zu\r\n", buffer_length(&copy));
        out->failed |= copy.failed;
}

static enum progress pass_response_head(struct connection *connection, struct http_head *head)
{
        struct exchange *exchange = &connection->exchange;
        struct rewriter *scrubber = &exchange->inspection.response;
        struct buffer *out = &connection->client.out;

        if (head->status == 101 && !(exchange->wants_websocket && head->wants_websocket))
                return connection_fail(connection, EPROTO, "the server switched protocols unasked");
        if (head->status < 200 && exchange->is_http_1_0) /* HTTP/1.0 has no interim responses */
                return PROGRESS_AGAIN;
        if (head->status == 407 && connection_forwards_to_parent(connection))
                return connection_fail(
                        connection, EPROTO,
                        "the parent proxy answered 407: it wants a valid USER:PASSWORD@ in its URL");
        if (!inspect_response(connection->proxy->policy, &exchange->inspection, head))
                return connection_fail(
                        connection, EPROTO,
                        "the server compressed its response unasked, so it can't be searched for the secret");

        bool is_measured = must_measure(scrubber, &head->body) &&
                           buffer_length(&connection->server.in) >= head->body.left &&
                           http_remove_field(head, "Content-Length");
        buffer_printf(out, "HTTP/1.1 %u %.*s\r\n", head->status, SPAN_ARGS(head->phrase));
        http_write_fields(out, head);
        if (!out->failed)
                rewriter_apply(scrubber, out);
        scrubber->may_resize = head->body.state >= BODY_UNTIL_CLOSE;
        if (is_measured)
                write_new_length(out, scrubber, &head->body, &connection->server);
        if (head->status == 101) {
                connection->awaits_client_hello = false;
                connection->down.frames = scrubber->replacements.count ? scrubber : NULL;
                buffer_printf(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
                return connection_enter(connection, tunnel_bytes);
        }
        if (head->status >= 200) {
                exchange->has_response = true;
                exchange->response = head->body;
                exchange->closes_server = head->wants_close;
                /* After an early response the rest of the request may never be read, so send Connection:
                 * close. */
                exchange->closes_client |=
                        head->body.state == BODY_UNTIL_CLOSE || exchange->request.state != BODY_DONE;
        }
        buffer_printf(out, "%s\r\n",
                      exchange->has_response && exchange->closes_client ? "Connection: close\r\n" : "");
        return PROGRESS_AGAIN;
}

static enum progress read_response(struct connection *connection)
{
        struct stream *server = &connection->server;
        struct span input = buffer_span(&server->in);
        int flushed = stream_flush(&connection->client);
        struct http_head head;

        if (flushed <= 0)
                return flushed < 0 ? PROGRESS_END : PROGRESS_WAIT;
        switch (http_parse_response(&input, &head, connection->exchange.is_head)) {
        case PARSE_DONE:
                if (must_measure(&connection->exchange.inspection.response, &head.body) &&
                    input.length < head.body.left && !server->ended)
                        return stream_fill(server, 2 * (size_t)MAX_MEASURED_BODY) ? PROGRESS_AGAIN
                                                                                  : PROGRESS_WAIT;
                stream_consume_to(server, input);
                return pass_response_head(connection, &head);
        case PARSE_BAD:
                return connection_fail(connection, EPROTO,
                                       head.fault_status == 431 ? "the server's response " HTTP_OVER_LIMIT
                                                                : "the server's response is malformed");
        default:
                if (!server->ended)
                        return stream_fill(server, HTTP_MAX_HEAD) ? PROGRESS_AGAIN : PROGRESS_WAIT;
                /* An idle keep-alive connection may close just as a request is sent. Close the client's
                 * too: clients retry on that. */
                return connection->exchange.on_reused_server
                               ? PROGRESS_END
                               : connection_fail(connection, EPROTO,
                                                 "the server closed the connection without a response");
        }
}

static enum progress end_exchange(struct connection *connection)
{
        const struct exchange *exchange = &connection->exchange;
        struct stream *server = &connection->server;
        bool closes_client = exchange->closes_client;

        if (closes_client || exchange->closes_server || server->ended || buffer_length(&server->in) ||
            buffer_length(&server->out))
                connection_drop_server(connection, "closed");
        buffer_discard(&server->in);
        buffer_discard(&server->out);
        buffer_discard(&connection->client.out);
        exchange_free(&connection->exchange);
        if (closes_client)
                return connection_enter(connection, lingering_close);
        return connection_enter_timed(connection, read_request, 0);
}

enum progress forward_flush(struct connection *connection)
{
        struct exchange *exchange = &connection->exchange;
        struct stream *client = &connection->client, *server = &connection->server;

        /* Unwritten output means that it is the receiver who is slow. */
        if (!buffer_length(&server->out))
                rewriter_flush(&exchange->inspection.request, &exchange->request, &server->out);
        if (!buffer_length(&client->out))
                rewriter_flush(&exchange->inspection.response, &exchange->response, &client->out);
        return PROGRESS_AGAIN;
}

static enum progress await_more(struct connection *connection)
{
        const struct inspection *inspection = &connection->exchange.inspection;

        if ((inspection->request.may_flush && !buffer_length(&connection->server.out)) ||
            (inspection->response.may_flush && !buffer_length(&connection->client.out)))
                connection_set_deadline(connection, FLUSH_DELAY_MS);
        return PROGRESS_WAIT;
}

/* Both directions at once: a server may say "100 Continue", or refuse, before the request's body has come. */
enum progress forward_exchange(struct connection *connection)
{
        struct exchange *exchange = &connection->exchange;
        struct stream *client = &connection->client, *server = &connection->server;
        struct inspection *inspection = &exchange->inspection;
        const char *reason = inspection->signing.rule  ? "allowed, and signed with the real AWS key"
                             : inspection->substituted ? "allowed, with a secret put in"
                                                       : "allowed";

        report_request(connection, (struct decision){ .action = ACTION_ALLOW,
                                                      .target = &connection->upstream.target,
                                                      .rule = exchange->rule,
                                                      .reason = reason });
        buffer_add_span(&server->out, buffer_span(&exchange->head));
        buffer_free(&exchange->head);

        /* A server that has stopped reading may still have answered. */
        int sent = move_body(&exchange->request, exchange->rewrites_request ? &inspection->request : NULL,
                             client, server);
        if (client->broken || (sent == -EPROTO && exchange->has_response))
                return PROGRESS_END;
        if (sent == -EPROTO) {
                const char *why = exchange->request.is_over_limit
                                          ? "the request " LINE_OVER_LIMIT
                                          : "the request's body is malformed or cut short";

                connection_drop_server(connection, why);
                return send_error(connection, 400, why);
        }

        if (!exchange->has_response) {
                enum progress progress = read_response(connection);

                return progress != PROGRESS_WAIT ? progress
                       : sent > 0                ? PROGRESS_AGAIN
                                                 : await_more(connection);
        }

        int received = move_body(&exchange->response,
                                 inspection->response.replacements.count ? &inspection->response : NULL,
                                 server, client);
        if (received < 0 && exchange->response.is_over_limit)
                connection_drop_server(connection, "the server's response " LINE_OVER_LIMIT);
        if (received < 0)
                return PROGRESS_END;
        if (exchange->response.state == BODY_DONE && !buffer_length(&client->out))
                return end_exchange(connection);
        return sent > 0 || received > 0 ? PROGRESS_AGAIN : await_more(connection);
}
