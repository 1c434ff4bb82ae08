#include "proxy/inspect.h"

#include <ctype.h>
#include <stdio.h>

#include "base/base64.h"
#include "policy/urlpath.h"

enum {
        MAX_LEARNED_HEADERS = 64,
        MAX_SCHEME = 12,
        MAX_EXTRA_BYTES = 20
};

static const char CREDENTIALS[] =
        "*authorization *api-key *apikey *api-token *auth-token *auth-key *access-token *subscription-key "
        "private-token job-token deploy-token x-token x-vault-token";
/* Never put a secret in these: servers store them, or echo them transformed. Connection decides which
 * other fields are sent. */
static const char NEVER_SUBSTITUTED[] =
        "user-agent *referer origin from slug range accept* content-* if-* *-meta-* *metadata* "
        "access-control-* sec-websocket-key *request-id *correlation-id idempotency-key cache-control "
        "expires pragma prefer expect link via connection destination *location *-tagging *-tags *title "
        "*filename *file-name *-api-arg x-upload-* x-forwarded-host x-forwarded-for x-forwarded-proto "
        "forwarded";
static const char PLAIN_WORDS[] = "bearer token basic key api apikey access auth oauth x";
static const char COMPRESSION[] = "accept-encoding te sec-websocket-extensions";

/* The state of one call of inspect_request(). */
struct request_check {
        struct inspector *inspector;
        struct http_head *head;
        struct inspection *inspection;
        VECTOR(const struct secret *) secrets; /* those meant for this host */
        const struct rule *guard;
        const struct secret *outdated; /* one that the request needs, and whose refresh has failed */
};

static const char *find(struct span text, struct span part)
{
        return text.length ? memmem(text.data, text.length, part.data, part.length) : NULL;
}

/* field_name_fold() drops the start of a long name, which may be what marks it as metadata. */
static bool may_carry_secret(struct span name)
{
        return name.length < MAX_FIELD_NAME && !field_name_matches(name, NEVER_SUBSTITUTED);
}

int inspector_open(struct inspector *inspector, const struct policy *policy, const secret_list *secrets)
{
        *inspector = (struct inspector){ .policy = policy, .secrets = secrets };
        inspector->aws = (struct aws_signer){ .policy = policy, .secrets = secrets };
        TRY(aws_keys_find(policy, secrets, &inspector->aws.keys));
        return inspector_update(inspector);
}

int inspector_update(struct inspector *inspector)
{
        inspector->encodings.count = 0;
        arena_free(&inspector->encodings_arena);
        inspector->is_incomplete = true;
        vector_each(secret, inspector->secrets)
                TRY(secret_encodings_add(&inspector->encodings, &inspector->encodings_arena, secret));
        inspector->is_incomplete = false;
        return 0;
}

int inspection_update(struct inspection *inspection, const struct inspector *inspector)
{
        inspection->response.replacements.count = 0;
        vector_each(secret, &inspection->scrubbed)
                vector_each(encoding, &inspector->encodings)
                        if (encoding->secret == *secret)
                                TRY(rewriter_add(&inspection->response, encoding->replacement));
        if (inspection->signing.signature.to)
                TRY(rewriter_add(&inspection->response, inspection->signing.signature));
        return inspector->is_incomplete ? -ENOMEM : 0;
}

void inspector_close(struct inspector *inspector)
{
        vector_free(&inspector->encodings);
        vector_free(&inspector->aws.keys);
        vector_free(&inspector->learned_headers);
        arena_free(&inspector->arena);
        arena_free(&inspector->encodings_arena);
}

void inspection_free(struct inspection *inspection)
{
        rewriter_free(&inspection->request);
        rewriter_free(&inspection->response);
        vector_free(&inspection->scrubbed);
        arena_free(&inspection->arena);
        arena_free(&inspection->signing.arena);
        inspection->signing = (struct aws_signing){ 0 };
        inspection->substituted = NULL;
}

/* Consumes a fake token at the start of `text`, and returns its secret; or NULL. */
static const struct secret *take_fake_token(const struct request_check *check, struct span *text)
{
        vector_each(secret, &check->secrets)
                if (span_take_prefix(text, (*secret)->fake_token.data))
                        return *secret;
        return NULL;
}

/* Skips an authentication scheme such as "Bearer": any word of letters that is too short to be a token
 * itself. */
static struct span without_scheme(const struct request_check *check, struct span text)
{
        struct span rest = text, word;

        if (!span_take_until(&rest, ' ', &word) || word.length > MAX_SCHEME || take_fake_token(check, &word))
                return text;
        for (size_t i = 0; i < word.length; i++)
                if (!isalpha((unsigned char)word.data[i]))
                        return text;
        return rest;
}

/*
 * The secret whose fake token makes up a credential, apart from punctuation and words such as "token"; or
 * NULL. The extra bytes are limited so that they can't be an attacker's password for a server that
 * truncates, as bcrypt does.
 */
static const struct secret *sole_secret(const struct request_check *check, struct span text)
{
        const struct secret *found = NULL, *next;
        size_t others = 0;

        text = without_scheme(check, text);
        /* A masked variable may be ID:SECRET, say. */
        vector_each(secret, &check->secrets)
                if (find(text, (*secret)->fake_token) && find((*secret)->shown, text))
                        return *secret;
        while (text.length) {
                struct span word = { text.data, 0 };

                if ((next = take_fake_token(check, &text))) {
                        found = next;
                        continue;
                }
                while (word.length < text.length && isalnum((unsigned char)text.data[word.length]))
                        word.length++;
                if (word.length ? !field_name_matches(word, PLAIN_WORDS)
                                : !span_has(span_of(" =\":_-"), text.data[0]))
                        return NULL;
                span_take(&text, word.length ? word.length : 1, &word);
                others += word.length;
        }
        return others <= MAX_EXTRA_BYTES ? found : NULL;
}

static bool decode_basic(struct span value, struct span *digits, struct buffer *pair)
{
        if (!span_take_prefix_nocase(&value, "Basic "))
                return false;
        *digits = span_trim(value);
        return base64_decode(pair, *digits) && span_has(buffer_span(pair), ':');
}

static const struct secret *secret_in_credential(const struct request_check *check, struct span value)
{
        const struct secret *secret = sole_secret(check, value);
        scoped_buffer pair = { 0 };
        struct span digits, user;

        if (secret || !decode_basic(value, &digits, &pair))
                return secret;

        /* If the password is our secret, any user name is safe: it can't log in to an attacker's account. */
        struct span password = buffer_span(&pair);
        span_take_until(&password, ':', &user);
        secret = token_prefix_length(user) ? NULL : sole_secret(check, password);
        return secret ? secret : sole_secret(check, buffer_span(&pair));
}

static bool is_learned_header(const struct request_check *check, struct span name)
{
        vector_each(learned, &check->inspector->learned_headers)
                vector_each(secret, &check->secrets)
                        if (learned->secret == *secret && field_name_matches(name, learned->name))
                                return true;
        return false;
}

/* The first field with a credential that is not one of this host's secrets, or NULL. */
static const struct http_field *find_other_credential(struct request_check *check)
{
        struct inspector *inspector = check->inspector;
        const struct http_field *fields = check->head->fields, *end = fields + check->head->field_count;

        for (const struct http_field *field = fields; field < end; field++) {
                const struct secret *secret = secret_in_credential(check, field->value);
                const char *name;

                if (secret && !field_name_matches(field->name, CREDENTIALS) &&
                    may_carry_secret(field->name) && !field_name_matches(field->name, "cookie") &&
                    !is_learned_header(check, field->name) &&
                    inspector->learned_headers.count < MAX_LEARNED_HEADERS &&
                    (name = arena_string(&inspector->arena, field_name_fold(field->name).text)) &&
                    vector_push(&inspector->learned_headers, (struct learned_header){ secret, name }) < 0)
                        return field;
        }
        for (const struct http_field *field = fields; field < end; field++)
                if (field->value.length && !span_is_nocase(field->name, "Proxy-Authorization") &&
                    !(check->inspection->signing.is_passed_through &&
                      span_is_nocase(field->name, "Authorization")) &&
                    (field_name_matches(field->name, CREDENTIALS) || is_learned_header(check, field->name)) &&
                    !secret_in_credential(check, field->value))
                        return field;
        return NULL;
}

/* Returns whether anything was replaced. A secret with a line break goes only into base64: it would end
 * the field. */
static bool substitute_text(struct request_check *check, struct span text, bool is_encoded,
                            struct buffer *out)
{
        bool has_any = false, is_changed = false;

        vector_each(secret, &check->secrets)
                has_any = has_any || find(text, (*secret)->fake_token);
        while (has_any && text.length) {
                struct span rest = text, byte;
                const struct secret *secret = take_fake_token(check, &rest);

                if (secret && (is_encoded || http_is_text(secret->real)) &&
                    !aws_is_signing_key(&check->inspector->aws, secret->fake_token)) {
                        buffer_add_span(out, secret->real);
                        check->inspection->substituted = secret->rule;
                        if (secret->failure)
                                check->outdated = secret;
                        is_changed = true;
                        text = rest;
                } else if (span_take(&text, 1, &byte)) {
                        buffer_add_span(out, byte);
                }
        }
        return is_changed;
}

static int substitute_field(struct request_check *check, struct http_field *field)
{
        struct inspection *inspection = check->inspection;
        scoped_buffer value = { 0 };
        scoped_buffer pair = { 0 };
        scoped_buffer real_pair = { 0 };
        struct span digits = { 0 };

        if (!substitute_text(check, field->value, false, &value)) {
                if (!decode_basic(field->value, &digits, &pair) ||
                    !substitute_text(check, buffer_span(&pair), true, &real_pair))
                        return 0;
                buffer_free(&value);
                buffer_printf(&value, "Basic ");
                base64_encode(&value, buffer_span(&real_pair));
        }

        struct span substituted = buffer_span(&value);
        if (value.failed || real_pair.failed ||
            !(substituted.data = arena_copy(&inspection->arena, substituted.data, substituted.length)))
                return -ENOMEM;
        field->value = substituted;
        return 0;
}

static int substitute_in_body(struct inspection *inspection, const struct secret *secret)
{
        struct span fake = secret->fake_token;
        /* A copy, because the body may take longer than the value lasts. */
        struct span real = { arena_copy(&inspection->arena, secret->real.data, secret->real.length),
                             secret->real.length };
        struct replacement replacement = { .from = fake, .to = real.data, .lead = 1 };

        if (!real.data)
                return -ENOMEM;
        /* rewriter_flush() may send the first `lead` - 1 bytes unreplaced, so both values must share them. */
        if (token_prefix_length(real) <= fake.length &&
            !memcmp(real.data, fake.data, token_prefix_length(real)))
                replacement.lead = smaller(token_prefix_length(real) + 1, fake.length);
        if (real.length != fake.length)
                replacement.resized = real;
        inspection->request.may_resize = true;
        return rewriter_add(&inspection->request, replacement);
}

static int substitute_secrets(struct request_check *check)
{
        const struct policy *policy = check->inspector->policy;
        struct inspection *inspection = check->inspection;
        struct http_head *head = check->head;

        for (size_t i = 0; i < head->field_count; i++)
                if (may_carry_secret(head->fields[i].name))
                        TRY(substitute_field(check, &head->fields[i]));
        vector_each(secret, &check->secrets)
                if (policy_number(policy, SECRET_IN_BODY) && (*secret)->real.length >= MIN_SEARCHED_LENGTH &&
                    !(*secret)->failure && !aws_is_signing_key(&check->inspector->aws, (*secret)->fake_token))
                        TRY(substitute_in_body(inspection, *secret));
        return 0;
}

/* Needed even if this request has no secret: the server may have kept one from an earlier request. */
static int scrub_response(const struct request_check *check)
{
        struct http_head *head = check->head;
        size_t kept = 0;

        vector_each(secret, &check->secrets)
                TRY(vector_push(&check->inspection->scrubbed, *secret));
        TRY(inspection_update(check->inspection, check->inspector));
        for (size_t i = 0; i < head->field_count; i++)
                if (!field_name_matches(head->fields[i].name, COMPRESSION))
                        head->fields[kept++] = head->fields[i];
        head->field_count = kept;
        return 0;
}

static int refuse(struct request_verdict *verdict, const struct rule *rule, const char *why)
{
        *verdict = (struct request_verdict){ .is_allowed = false, .rule = rule };
        snprintf(verdict->why.text, sizeof(verdict->why.text), "%s", why);
        return 0;
}

static int check_secrets(struct request_check *check, bool is_secure, struct request_verdict *verdict)
{
        const struct policy *policy = check->inspector->policy;
        const struct http_head *head = check->head;
        const struct http_field *other;

        vector_each(secret, check->inspector->secrets)
                if (secret_goes_to(policy, secret->rule, &head->target)) {
                        if (secret->fake_token.length)
                                TRY(vector_push(&check->secrets, secret));
                        if (secret_guards(policy, secret->rule, &head->target))
                                check->guard = secret->rule;
                        /* One for `*` fails only the requests that use it; see substitute_text(). */
                        if (secret->failure && secret->rule->host.kind != HOST_ANY)
                                check->outdated = secret;
                }
        check->inspection->has_secret = check->secrets.count || check->guard;
        if (check->secrets.count && http_is_trace(head->method))
                return refuse(verdict, check->secrets.items[0]->rule,
                              "that method would have the server echo a secret");
        TRY(aws_inspect(&check->inspector->aws, check->head, is_secure, &check->inspection->signing,
                        verdict));
        if (!verdict->is_allowed)
                return 0;
        if (check->guard && (other = find_other_credential(check))) {
                *verdict = (struct request_verdict){ .is_allowed = false, .rule = check->guard };
                snprintf(verdict->why.text, sizeof(verdict->why.text),
                         "its %.*s header holds a credential other than this host's secret",
                         (int)smaller(other->name.length, MAX_FIELD_NAME), other->name.data);
                reason_add_remedy(&verdict->why, "--allow-other-credentials %s", head->target.host);
                return 0;
        }
        if (!check->secrets.count)
                return 0;
        if (is_secure || policy_number(policy, SECRET_IN_PLAINTEXT))
                TRY(substitute_secrets(check));
        if (!check->outdated)
                return scrub_response(check);
        return refuse(verdict, check->outdated->rule, check->outdated->failure);
}

static const char OVERRIDE_HEADERS[] =
        "x-method x-http-method -method *method-override x-original-ur* x-rewrite-url x-forwarded-host "
        "x-forwarded-server x-forwarded-ur* x-forwarded-prefix x-host x-http-host-override forwarded";

/* Rails, Laravel and Spring take _method for the method; PHP reads ".method" as that, and skips spaces. */
static bool query_overrides_method(struct span query)
{
        char name[MAX_FIELD_NAME];
        size_t length = 0;

        for (bool in_name = true; query.length;) {
                bool ends = query.data[0] == '&' || query.data[0] == ';';
                int byte = url_take_byte(&query);

                if (in_name && (byte == '=' || byte == '[') &&
                    field_name_matches((struct span){ name, length },
                                       "*-method -httpmethod *method-override") &&
                    (!isalnum((unsigned char)name[0]) || tolower((unsigned char)name[0]) == 'x'))
                        return true;
                in_name = ends || (in_name && byte != '=');
                if (ends)
                        length = 0;
                else if (in_name && length < sizeof(name) && (length || (byte != ' ' && byte != '+')))
                        name[length++] = (char)byte;
        }
        return false;
}

/* Names what would make a server act on another method, host or path than the rules saw; or NULL. */
static const char *find_method_override(const struct http_head *head, struct span query)
{
        for (size_t i = 0; i < head->field_count; i++) {
                struct span name = head->fields[i].name;

                if (field_name_matches(name, OVERRIDE_HEADERS))
                        return "a header that overrides the method, the host or the path";
                if (field_name_matches(name, "content-length transfer-encoding") && !span_has(name, '-'))
                        return "a header that is nearly Content-Length or Transfer-Encoding";
        }
        return query_overrides_method(query) ? "a parameter that overrides the method" : NULL;
}

int inspect_request(struct inspector *inspector, struct http_head *head, bool is_secure,
                    struct inspection *inspection, struct request_verdict *verdict)
{
        struct request_facts facts = { .target = &head->target,
                                       .method = head->method,
                                       .has_body = head->body.state != BODY_DONE,
                                       .opens_websocket = head->wants_websocket };
        struct request_check check = { .inspector = inspector, .head = head, .inspection = inspection };
        struct span query = head->path;

        if (!span_take_item(&query, '?', &facts.path) || !facts.path.length)
                facts.path = span_of("/");
        facts.method_override = find_method_override(head, query);
        decide_request(inspector->policy, &facts, verdict);

        int outcome = verdict->is_allowed ? check_secrets(&check, is_secure, verdict) : 0;
        vector_free(&check.secrets);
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
                        is_stripped |=
                                field_name_matches(field->name, field_name_fold(span_of(rule->text)).text);
                if (!is_stripped || field_name_matches(field->name, "content-length transfer-encoding"))
                        head->fields[kept++] = *field;
        }
        head->field_count = kept;
        return !is_encoded || head->body.state == BODY_DONE ||
               !(inspection->substituted || inspection->request.replacements.count);
}
