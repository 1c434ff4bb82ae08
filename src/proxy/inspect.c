#include "proxy/inspect.h"

#include <ctype.h>
#include <stdio.h>

#include "base/base64.h"
#include "proxy/disguise.h"
#include "proxy/fieldname.h"

enum {
        MOST_CARRIERS = 64,
        LONGEST_SCHEME = 12,
        MOST_BESIDE_SECRET = 20
};

static const char CREDENTIALS[] =
        "*authorization *api-key *apikey *api-token *auth-token *auth-key *access-token *subscription-key "
        "private-token job-token deploy-token x-token x-vault-token";
/* Servers store these, or send them back changed. Connection decides which other fields are sent. */
static const char NEVER_SWAPPED[] =
        "user-agent *referer origin from slug range accept* content-* if-* *-meta-* *metadata* "
        "access-control-* sec-websocket-key *request-id *correlation-id idempotency-key cache-control "
        "expires "
        "pragma prefer expect link via connection destination *location *-tagging *-tags *title *filename "
        "*file-name *-api-arg x-upload-* x-forwarded-host x-forwarded-for x-forwarded-proto forwarded";
static const char PLAIN_WORDS[] = "bearer token basic key api apikey access auth oauth x";
static const char COMPRESSION[] = "accept-encoding te sec-websocket-extensions";

/* What is being looked at. */
struct review {
        struct inspector *inspector;
        struct http_head *head;
        struct inspection *inspection;
        VECTOR(const struct secret *) secrets; /* that go to this host */
        const struct rule *guard;
};

static const char *find(struct span text, struct span part)
{
        return text.length ? memmem(text.data, text.length, part.data, part.length) : NULL;
}

/* name_fold() drops the start of a long name, which may be what marks it as metadata. */
static bool may_carry_secret(struct span name)
{
        return name.length < LONGEST_NAME && !name_is_among(name, NEVER_SWAPPED);
}

int inspector_open(struct inspector *inspector, const struct policy *policy, const secret_list *secrets)
{
        *inspector = (struct inspector){ policy, secrets };
        vector_each(secret, secrets)
                if (secret->real.length >= SHORTEST_SEARCHED)
                        TRY(echoes_add(&inspector->echoes, &inspector->arena, secret));
        return 0;
}

void inspector_close(struct inspector *inspector)
{
        vector_free(&inspector->echoes);
        vector_free(&inspector->carriers);
        arena_free(&inspector->arena);
}

void inspection_free(struct inspection *inspection)
{
        filter_free(&inspection->request);
        filter_free(&inspection->response);
        arena_free(&inspection->arena);
        inspection->swapped = NULL;
}

/* The secret whose stand-in starts a text; or NULL. */
static const struct secret *take_stand_in(const struct review *review, struct span *text)
{
        vector_each(secret, &review->secrets)
                if (span_take_prefix(text, (*secret)->stand_in.data))
                        return *secret;
        return NULL;
}

/* Any scheme may come first, as long as it is too short and too plain to be a token itself. */
static struct span without_scheme(const struct review *review, struct span text)
{
        struct span rest = text, word;

        if (!span_take_until(&rest, ' ', &word) || word.length > LONGEST_SCHEME ||
            take_stand_in(review, &word))
                return text;
        for (size_t i = 0; i < word.length; i++)
                if (!isalpha((unsigned char)word.data[i]))
                        return text;
        return rest;
}

/*
 * The secret that a credential consists of, give or take some punctuation and such words as "token"; or NULL.
 * The rest must be too little to be a password of its own to a server that stops reading early, as bcrypt
 * does.
 */
static const struct secret *sole_secret(const struct review *review, struct span text)
{
        const struct secret *found = NULL, *next;
        size_t others = 0;

        text = without_scheme(review, text);
        /* A masked variable may be ID:SECRET, say. */
        vector_each(secret, &review->secrets)
                if (find(text, (*secret)->stand_in) && find((*secret)->shown, text))
                        return *secret;
        while (text.length) {
                struct span word = { text.data, 0 };

                if ((next = take_stand_in(review, &text))) {
                        found = next;
                        continue;
                }
                while (word.length < text.length && isalnum((unsigned char)text.data[word.length]))
                        word.length++;
                if (word.length ? !name_is_among(word, PLAIN_WORDS)
                                : !span_has(span_of(" =\":_-"), text.data[0]))
                        return NULL;
                span_take(&text, word.length ? word.length : 1, &word);
                others += word.length;
        }
        return others <= MOST_BESIDE_SECRET ? found : NULL;
}

static bool decode_basic(struct span value, struct span *digits, struct buffer *pair)
{
        if (!span_take_prefix_nocase(&value, "Basic "))
                return false;
        *digits = span_trim(value);
        return base64_decode(pair, *digits) && span_has(buffer_span(pair), ':');
}

static const struct secret *secret_in_credential(const struct review *review, struct span value)
{
        const struct secret *secret = sole_secret(review, value);
        scoped_buffer pair = { 0 };
        struct span digits, user;

        if (secret || !decode_basic(value, &digits, &pair))
                return secret;

        /* With our password, no other user could log in. */
        struct span password = buffer_span(&pair);
        span_take_until(&password, ':', &user);
        secret = token_prefix_length(user) ? NULL : sole_secret(review, password);
        return secret ? secret : sole_secret(review, buffer_span(&pair));
}

static bool has_carried(const struct review *review, struct span name)
{
        vector_each(carrier, &review->inspector->carriers)
                vector_each(secret, &review->secrets)
                        if (carrier->secret == *secret && name_is_among(name, carrier->name))
                                return true;
        return false;
}

/* The first field with a credential that is not one of this host's secrets, or NULL. */
static const struct http_field *find_other_credential(struct review *review)
{
        struct inspector *inspector = review->inspector;
        const struct http_field *fields = review->head->fields, *end = fields + review->head->field_count;

        for (const struct http_field *field = fields; field < end; field++) {
                const struct secret *secret = secret_in_credential(review, field->value);
                const char *name;

                if (secret && !name_is_among(field->name, CREDENTIALS) && may_carry_secret(field->name) &&
                    !name_is_among(field->name, "cookie") && !has_carried(review, field->name) &&
                    inspector->carriers.count < MOST_CARRIERS &&
                    (name = arena_string(&inspector->arena, name_fold(field->name).text)) &&
                    vector_push(&inspector->carriers, (struct carrier){ secret, name }) < 0)
                        return field;
        }
        for (const struct http_field *field = fields; field < end; field++)
                if (field->value.length && !span_is_nocase(field->name, "Proxy-Authorization") &&
                    (name_is_among(field->name, CREDENTIALS) || has_carried(review, field->name)) &&
                    !secret_in_credential(review, field->value))
                        return field;
        return NULL;
}

/* Returns whether there was anything to swap. A line break in a value would end the field. */
static bool swap_text(const struct review *review, struct span text, bool is_encoded, struct buffer *out)
{
        bool has_any = false, is_changed = false;

        vector_each(secret, &review->secrets)
                has_any = has_any || find(text, (*secret)->stand_in);
        while (has_any && text.length) {
                struct span rest = text, byte;
                const struct secret *secret = take_stand_in(review, &rest);

                if (secret && (is_encoded || http_is_text(secret->real))) {
                        buffer_add_span(out, secret->real);
                        review->inspection->swapped = secret->rule;
                        is_changed = true;
                        text = rest;
                } else if (span_take(&text, 1, &byte)) {
                        buffer_add_span(out, byte);
                }
        }
        return is_changed;
}

static int swap_field(const struct review *review, struct http_field *field)
{
        struct inspection *inspection = review->inspection;
        scoped_buffer value = { 0 };
        scoped_buffer pair = { 0 };
        scoped_buffer real_pair = { 0 };
        struct span digits = { 0 };

        if (!swap_text(review, field->value, false, &value)) {
                if (!decode_basic(field->value, &digits, &pair) ||
                    !swap_text(review, buffer_span(&pair), true, &real_pair))
                        return 0;
                buffer_free(&value);
                buffer_printf(&value, "Basic ");
                base64_encode(&value, buffer_span(&real_pair));
        }

        struct span swapped = buffer_span(&value);
        if (value.failed || real_pair.failed ||
            !(swapped.data = arena_copy(&inspection->arena, swapped.data, swapped.length)))
                return -ENOMEM;
        field->value = swapped;

        /* An echo of the whole field is to read just as it was sent. */
        span_take_prefix(&swapped, "Basic ");
        if (!digits.length || swapped.length != digits.length)
                return 0;
        const char *sent = arena_copy(&inspection->arena, digits.data, digits.length);
        return sent ? filter_add(&inspection->response, (struct swap){ swapped, sent }) : -ENOMEM;
}

static int swap_secrets(const struct review *review)
{
        const struct policy *policy = review->inspector->policy;
        struct inspection *inspection = review->inspection;
        struct http_head *head = review->head;

        for (size_t i = 0; i < head->field_count; i++)
                if (may_carry_secret(head->fields[i].name))
                        TRY(swap_field(review, &head->fields[i]));
        vector_each(each, &review->secrets) {
                const struct secret *secret = *each;

                if (policy_number(policy, SECRET_IN_BODY) && secret->real.length == secret->stand_in.length)
                        TRY(filter_add(&inspection->request,
                                       (struct swap){ secret->stand_in, secret->real.data }));
        }
        return 0;
}

/* Also where nothing was put in: the server may have kept the value from an earlier request. */
static int expect_echoes(const struct review *review)
{
        struct http_head *head = review->head;
        size_t kept = 0;

        vector_each(secret, &review->secrets)
                vector_each(echo, &review->inspector->echoes)
                        if (echo->secret == *secret)
                                TRY(filter_add(&review->inspection->response, echo->swap));
        for (size_t i = 0; i < head->field_count; i++)
                if (!name_is_among(head->fields[i].name, COMPRESSION))
                        head->fields[kept++] = head->fields[i];
        head->field_count = kept;
        return 0;
}

static int review_secrets(struct review *review, bool is_secure, struct request_verdict *verdict)
{
        const struct policy *policy = review->inspector->policy;
        const struct http_head *head = review->head;
        const struct http_field *other;

        vector_each(secret, review->inspector->secrets)
                if (secret_goes_to(policy, secret->rule, &head->target)) {
                        if (secret->stand_in.length)
                                TRY(vector_push(&review->secrets, secret));
                        if (secret_guards(policy, secret->rule, &head->target))
                                review->guard = secret->rule;
                }
        if (review->secrets.count && http_is_echoed(head->method)) {
                *verdict = (struct request_verdict){ false,
                                                     review->secrets.items[0]->rule,
                                                     { "that method would have the server echo a secret" } };
                return 0;
        }
        if (review->guard && (other = find_other_credential(review))) {
                *verdict = (struct request_verdict){ false, review->guard };
                snprintf(verdict->why.text, sizeof(verdict->why.text),
                         "its %.*s header holds a credential other than this host's secret (to allow: "
                         "--allow-other-credentials %s)",
                         (int)smaller(other->name.length, LONGEST_NAME), other->name.data, head->target.host);
                return 0;
        }
        if (!review->secrets.count)
                return 0;
        if (is_secure || policy_number(policy, SECRET_IN_PLAINTEXT))
                TRY(swap_secrets(review));
        return expect_echoes(review);
}

int inspect_request(struct inspector *inspector, struct http_head *head, bool is_secure,
                    struct inspection *inspection, struct request_verdict *verdict)
{
        struct request_facts facts = { &head->target, head->method, .has_body = head->body.state != BODY_DONE,
                                       .opens_websocket = head->wants_websocket };
        struct review review = { inspector, head, inspection };
        struct span query = head->path;

        if (!span_take_item(&query, '?', &facts.path) || !facts.path.length)
                facts.path = span_of("/");
        facts.disguise = find_disguise(head, query);
        decide_request(inspector->policy, &facts, verdict);

        int outcome = verdict->is_allowed ? review_secrets(&review, is_secure, verdict) : 0;
        vector_free(&review.secrets);
        return outcome;
}

bool inspect_response(const struct policy *policy, const struct inspection *inspection,
                      struct http_head *head)
{
        bool is_encoded = false;
        size_t kept = 0;

        for (const struct http_field *field = head->fields; field < head->fields + head->field_count;
             field++) {
                bool is_stripped = false;

                is_encoded |= span_is_nocase(field->name, "Content-Encoding") && field->value.length &&
                              !span_is_nocase(field->value, "identity");
                policy_each(rule, policy->rules[STRIP_RESPONSE_HEADER])
                        is_stripped |= name_is_among(field->name, name_fold(span_of(rule->text)).text);
                if (!is_stripped || name_is_among(field->name, "content-length transfer-encoding"))
                        head->fields[kept++] = *field;
        }
        head->field_count = kept;
        return !is_encoded || head->body.state == BODY_DONE ||
               !(inspection->swapped || inspection->request.swaps.count);
}
