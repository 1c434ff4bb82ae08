#include "secrets/jwt.h"

#include <ctype.h>

#include "base/base64.h"
#include "base/oom.h"
#include "config/json.h"
#include "policy/urlpath.h"

enum {
        MIN_SIGNATURE = 16,
        SUBJECT_LENGTH = 8
};

/* Not "none", which a careless server would accept if it were sent the fake. */
static const char FAKE_HEADER[] = "{\"alg\":\"HS256\",\"typ\":\"JWT\"}";

static json_t *decode_segment(struct span segment)
{
        const size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL;
        scoped_buffer digits = { 0 };
        scoped_buffer text = { 0 };

        for (const char *at = segment.data; at < segment.data + segment.length; at++)
                buffer_add(&digits, *at == '-' ? "+" : *at == '_' ? "/" : at, 1);

        bool is_base64 = base64_decode(&text, buffer_span(&digits));
        /* Answering "not a JWT" could leave it unmasked. */
        if (digits.failed || text.failed)
                exit_out_of_memory();
        if (!is_base64)
                return NULL;

        json_t *json = json_read(buffer_span(&text), flags, NULL);
        return json ? json : json_read(buffer_span(&text), flags | JSON_DECODE_INT_AS_REAL, NULL);
}

static void add_segment(struct buffer *out, struct span bytes)
{
        scoped_buffer digits = { 0 };

        base64_encode(&digits, bytes);
        out->failed |= digits.failed;
        for (const char *at = digits.bytes; at && at < digits.bytes + digits.end && *at != '='; at++)
                buffer_add(out, *at == '+' ? "-" : *at == '/' ? "_" : at, 1);
        buffer_add(out, ".", 1);
}

static struct span take_segment(struct span *text)
{
        struct span segment = { text->data, 0 };

        while (segment.length < text->length && (isalnum((unsigned char)text->data[segment.length]) ||
                                                 span_has(span_of("-_"), text->data[segment.length])))
                segment.length++;
        span_take(text, segment.length, NULL);
        return segment;
}

static bool is_listed(const char *name, const char *claims)
{
        struct span rest = span_of(claims), item;

        while (span_take_item(&rest, ',', &item)) {
                const char *at = name;

                while (item.length && *at && url_take_byte(&item) == (unsigned char)*at)
                        if (!*++at && !item.length)
                                return true;
        }
        return false;
}

bool jwt_is_valid(struct span token, const char *claims)
{
        struct span first, second;
        const char *name;
        json_t *value;

        if (!span_take_until(&token, '.', &first) || !span_take_until(&token, '.', &second))
                return false;
        take_segment(&token);
        if (token.length && !span_is_among(token, "= =="))
                return false;

        scoped_json header = decode_segment(first);
        scoped_json payload = json_object_get(header, "alg") ? decode_segment(second) : NULL;
        json_object_foreach(payload, name, value)
        {
                if (claims && json_is_string(value) && is_listed(name, claims))
                        return true;
        }
        return payload && !claims;
}

int jwt_find(struct span text, secret_matches *matches)
{
        /* eyJ is the base64 of {" and a letter. */
        for (const char *at; text.length && (at = memmem(text.data, text.length, "eyJ", 3));) {
                span_take(&text, (size_t)(at - text.data), NULL);
                take_segment(&text);

                struct span rest = text;
                for (int i = 0; i < 2 && span_take_prefix(&rest, "."); i++)
                        take_segment(&rest);

                struct span token = { at, (size_t)(rest.data - at) };
                if (!jwt_is_valid(token, NULL))
                        continue;
                TRY(matches_add(matches, token));
                text = rest;
        }
        return 0;
}

static int add_json(const char *bytes, size_t length, void *out)
{
        buffer_add(out, bytes, length);
        return 0;
}

static int mask_claims(struct span segment, const char *claims, claim_masker *mask, void *context,
                       struct buffer *out)
{
        scoped_json payload = decode_segment(segment);
        const char *name;
        json_t *value;

        json_object_foreach(payload, name, value)
        {
                struct span fake_token;

                if (!json_is_string(value) || !is_listed(name, claims))
                        continue;
                TRY(mask(context, (struct span){ json_string_value(value), json_string_length(value) },
                         &fake_token));
                out->failed |= json_string_setn(value, fake_token.data, fake_token.length) < 0;
        }
        out->failed |= json_dump_callback(payload, add_json, out, JSON_COMPACT) < 0;
        return 0;
}

/* How many digits of a signature would bring a token with these first segments to that length. */
static size_t signature_length(size_t total, size_t header_digits, size_t payload_bytes)
{
        size_t used = header_digits + (4 * payload_bytes + 2) / 3 + 1;

        return total > used + MIN_SIGNATURE ? total - used : MIN_SIGNATURE;
}

/* The real signature is left out: with a public key, it would confirm a guess at a masked claim. */
int jwt_fake(struct span token, const char *claims, struct span random_text, claim_masker *mask,
             void *context, struct buffer *out, struct error *error)
{
        struct span rest = token, header, segment, subject;
        scoped_buffer payload = { 0 };
        size_t length;

        span_take(&random_text, SUBJECT_LENGTH, &subject);
        span_take_until(&rest, '.', &header);
        span_take_until(&rest, '.', &segment);
        if (claims) {
                buffer_printf(out, "%.*s.", SPAN_ARGS(header));
                TRY(mask_claims(segment, claims, mask, context, &payload));
        } else {
                add_segment(out, span_of(FAKE_HEADER));
                buffer_printf(&payload, "{\"sub\":\"%.*s\",\"exp\":9999999999}", SPAN_ARGS(subject));
        }
        /* Base64 has no length of 4n+1, and a strict decoder wants the last digit's spare bits to be zero. */
        while ((length = signature_length(token.length, buffer_length(out), buffer_length(&payload))) % 4 ==
                       1 &&
               !payload.failed)
                buffer_add(&payload, " ", 1);
        add_segment(out, buffer_span(&payload));
        for (size_t i = 0; i < length; i++)
                buffer_add(out, i + 1 < length ? &random_text.data[i % random_text.length] : "A", 1);
        return out->failed || payload.failed ? fail_memory(error) : 0;
}
