#include "proxy/sigv4.h"

#include <ctype.h>
#include <stdio.h>

#include "base/memory.h"
#include "policy/urlpath.h"

#define ALGORITHM "AWS4-HMAC-SHA256"
#define TERMINATOR "aws4_request"

/* A header field or a query parameter. */
struct pair {
        struct span name, value;
};

typedef VECTOR(struct pair) pair_list;

static bool consists_of(struct span text, const char *punctuation)
{
        for (size_t i = 0; i < text.length; i++)
                if (!isalnum((unsigned char)text.data[i]) && !span_has(span_of(punctuation), text.data[i]))
                        return false;
        return true;
}

static bool parse_credential(struct span text, struct sigv4_authorization *authorization)
{
        return consists_of(text, "/-_.:") && span_take_until(&text, '/', &authorization->key_id) &&
               span_take_until(&text, '/', &authorization->day) &&
               (authorization->is_asymmetric || span_take_until(&text, '/', &authorization->region)) &&
               span_take_until(&text, '/', &authorization->service) && span_is(text, TERMINATOR);
}

bool sigv4_parse(struct span value, struct sigv4_authorization *authorization)
{
        struct span algorithm = span_take_word(&value), credential = { 0 }, signature = { 0 }, item;

        *authorization =
                (struct sigv4_authorization){ .is_asymmetric = span_is(algorithm, "AWS4-ECDSA-P256-SHA256") };
        if (!authorization->is_asymmetric && !span_is(algorithm, ALGORITHM))
                return false;
        while (span_take_item(&value, ',', &item)) {
                item = span_trim(item);

                struct span *slot = span_take_prefix(&item, "Credential=")      ? &credential
                                    : span_take_prefix(&item, "SignedHeaders=") ? &authorization->signed_names
                                    : span_take_prefix(&item, "Signature=")     ? &signature
                                                                                : NULL;
                if (!slot || slot->length || !item.length)
                        return false;
                *slot = item;
        }
        return signature.length && consists_of(signature, "") && authorization->signed_names.length &&
               consists_of(authorization->signed_names, ";!#$%&'*+-.^_`|~") &&
               parse_credential(credential, authorization);
}

static void add_encoded(struct buffer *out, char byte)
{
        if (consists_of((struct span){ &byte, 1 }, "-_.~"))
                buffer_add(out, &byte, 1);
        else
                buffer_printf(out, "%%%02X", (unsigned char)byte);
}

/* S3 signs the path as sent. Other services drop dot segments and doubled slashes, and encode it again. */
static void add_path(struct buffer *out, struct span path, struct span service)
{
        size_t root = buffer_length(out);
        struct span segment, rest = path;

        if (path.length && span_is_among(service, "s3 s3-object-lambda s3-outposts s3express")) {
                buffer_add_span(out, path);
                return;
        }
        while (span_take_item(&rest, '/', &segment)) {
                if (span_is(segment, "..")) {
                        while (buffer_length(out) > root && out->bytes[--out->end] != '/')
                                continue;
                } else if (segment.length && !span_is(segment, ".")) {
                        buffer_add(out, "/", 1);
                        for (size_t i = 0; i < segment.length; i++)
                                add_encoded(out, segment.data[i]);
                }
        }
        if (buffer_length(out) == root || path.data[path.length - 1] == '/')
                buffer_add(out, "/", 1);
}

/* A plus is a space, and a % that starts no escape is itself. */
static void add_recoded(struct buffer *out, struct span text)
{
        while (text.length) {
                struct span rest = text;
                int byte = span_take_prefix(&rest, "+") ? ' ' : url_take_byte(&rest);

                add_encoded(out, (char)(byte < 0 ? '%' : byte));
                span_take(&text, byte < 0 ? 1 : text.length - rest.length, NULL);
        }
}

static int compare_spans(struct span a, struct span b)
{
        int order = memcmp(a.data, b.data, smaller(a.length, b.length));

        return order ? order : (a.length > b.length) - (a.length < b.length);
}

static int compare_parameters(const void *first, const void *second)
{
        const struct pair *a = first, *b = second;
        int order = compare_spans(a->name, b->name);

        return order ? order : compare_spans(a->value, b->value);
}

static void add_query(struct buffer *out, struct span query)
{
        scoped_vector pair_list parameters = { 0 };
        scoped_buffer recoded = { 0 };
        struct span item, name;

        while (span_take_item(&query, '&', &item))
                if (span_take_item(&item, '=', &name)) {
                        add_recoded(&recoded, name);
                        buffer_add(&recoded, "=", 1);
                        add_recoded(&recoded, item);
                        buffer_add(&recoded, "&", 1);
                }
        out->failed |= recoded.failed;
        for (query = buffer_span(&recoded);
             span_take_until(&query, '=', &name) && span_take_until(&query, '&', &item);)
                out->failed |= vector_push(&parameters, (struct pair){ name, item }) < 0;
        vector_sort(&parameters, compare_parameters);
        vector_each(parameter, &parameters)
                buffer_printf(out, "%s%.*s=%.*s", parameter == parameters.items ? "" : "&",
                              SPAN_ARGS(parameter->name), SPAN_ARGS(parameter->value));
}

static int compare_names(struct span a, struct span b)
{
        int order = strncasecmp(a.data, b.data, smaller(a.length, b.length));

        return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* Those of one name keep their order. */
static int compare_fields(const void *first, const void *second)
{
        const struct pair *a = first, *b = second;
        int order = compare_names(a->name, b->name);

        return order ? order : (a->name.data > b->name.data) - (a->name.data < b->name.data);
}

static bool is_signed(struct span name, struct span signed_names)
{
        for (struct span each; span_take_item(&signed_names, ';', &each);)
                if (!compare_names(each, name))
                        return true;
        return span_is_nocase(name, "Host") || span_take_prefix_nocase(&name, "X-Amz-");
}

static void add_lower_case(struct buffer *out, struct span text)
{
        for (size_t i = 0; i < text.length; i++) {
                char byte = (char)tolower((unsigned char)text.data[i]);

                buffer_add(out, &byte, 1);
        }
}

/* Writes a line for each signed name, and lists those in `names`. */
static void add_fields(struct buffer *out, const struct sigv4_request *request, struct buffer *names)
{
        scoped_vector pair_list fields = { 0 };
        struct span rest = request->fields, line, name;

        while (span_take_until(&rest, '\n', &line) && span_take_until(&line, ':', &name))
                if (is_signed(name, request->authorization.signed_names))
                        out->failed |= vector_push(&fields, (struct pair){ name, span_trim(line) }) < 0;
        vector_sort(&fields, compare_fields);
        vector_each(field, &fields) {
                bool is_first = field == fields.items;

                if (!is_first && !compare_names(field[-1].name, field->name)) {
                        buffer_add(out, ",", 1);
                } else {
                        buffer_add(out, "\n", !is_first);
                        add_lower_case(out, field->name);
                        buffer_add(out, ":", 1);
                        buffer_add(names, ";", !is_first);
                        add_lower_case(names, field->name);
                }
                for (rest = field->value; rest.length; buffer_add(out, " ", rest.length > 0))
                        buffer_add_span(out, span_take_word(&rest));
        }
        buffer_add(out, "\n", 1);
}

static void write_canonical_request(struct buffer *out, const struct sigv4_request *request,
                                    struct buffer *names)
{
        struct span query = request->path, path = span_take_before_any(&query, "?");

        span_take_prefix(&query, "?");
        buffer_printf(out, "%.*s\n", SPAN_ARGS(request->method));
        add_path(out, path, request->authorization.service);
        buffer_add(out, "\n", 1);
        add_query(out, query);
        buffer_add(out, "\n", 1);
        add_fields(out, request, names);
        buffer_printf(out, "\n%.*s\n%.*s", SPAN_ARGS(buffer_span(names)), SPAN_ARGS(request->payload_hash));
        out->failed |= names->failed;
}

static void write_hex(const uint8_t digest[SHA256_SIZE], char hex[SIGV4_HEX_LENGTH + 1])
{
        for (size_t i = 0; i < SHA256_SIZE; i++)
                snprintf(hex + 2 * i, 3, "%02x", digest[i]);
}

bool sigv4_hash(const struct tls *tls, struct span bytes, char hex[SIGV4_HEX_LENGTH + 1])
{
        uint8_t digest[SHA256_SIZE];

        if (!tls_sha256(tls, bytes, digest))
                return false;
        write_hex(digest, hex);
        return true;
}

/* Each HMAC is the key of the next: over the parts of the scope, and last over the text. */
static bool compute_signature(const struct tls *tls, const struct sigv4_authorization *scope,
                              struct span secret_key, struct span text, char hex[SIGV4_HEX_LENGTH + 1])
{
        const struct span steps[] = { scope->day, scope->region, scope->service, span_of(TERMINATOR), text };
        uint8_t digest[SHA256_SIZE] = { 0 };
        scoped_buffer key = { 0 };
        bool is_done = true;

        buffer_printf(&key, "AWS4");
        buffer_add_span(&key, secret_key);
        array_each(step, steps) {
                is_done = is_done && !key.failed && tls_hmac_sha256(tls, buffer_span(&key), *step, digest);
                buffer_consume(&key, buffer_length(&key));
                buffer_add(&key, digest, sizeof(digest));
        }
        write_hex(digest, hex);
        explicit_bzero(digest, sizeof(digest));
        return is_done;
}

bool sigv4_sign(const struct tls *tls, const struct sigv4_request *request, struct span secret_key,
                struct buffer *out)
{
        const struct sigv4_authorization *authorization = &request->authorization;
        char hex[SIGV4_HEX_LENGTH + 1];
        scoped_buffer canonical = { 0 };
        scoped_buffer names = { 0 };
        scoped_buffer scope = { 0 };
        scoped_buffer text = { 0 };

        write_canonical_request(&canonical, request, &names);
        if (canonical.failed || !sigv4_hash(tls, buffer_span(&canonical), hex))
                return false;
        buffer_printf(&scope, "%.*s/%.*s/%.*s/" TERMINATOR, SPAN_ARGS(authorization->day),
                      SPAN_ARGS(authorization->region), SPAN_ARGS(authorization->service));
        buffer_printf(&text, ALGORITHM "\n%.*s\n%.*s\n%s", SPAN_ARGS(request->time),
                      SPAN_ARGS(buffer_span(&scope)), hex);
        if (scope.failed || text.failed ||
            !compute_signature(tls, authorization, secret_key, buffer_span(&text), hex))
                return false;
        buffer_printf(out, ALGORITHM " Credential=%.*s/%.*s, SignedHeaders=%.*s, Signature=%s",
                      SPAN_ARGS(authorization->key_id), SPAN_ARGS(buffer_span(&scope)),
                      SPAN_ARGS(buffer_span(&names)), hex);
        return !out->failed;
}
