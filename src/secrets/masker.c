#include "secrets/masker.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/text.h"
#include "git/gitconfig.h"
#include "policy/aws_keys.h"
#include "policy/request.h"
#include "policy/urlpath.h"
#include "secrets/extract.h"
#include "secrets/jwt.h"

enum {
        MAX_MATCHES = 10000,
        MAX_UNESCAPED_LENGTH = 4096
};

void masker_forget(struct masker *masker)
{
        buffer_free(&masker->text);
        buffer_free(&masker->shown);
        vector_free(&masker->matches);
        masker->format = FORMAT_UNKNOWN;
}

int masker_warn(struct masker *masker, const char *problem)
{
        return policy_warn(masker->policy, masker->error, "%s: %s", rule_text(masker->rule).text, problem);
}

const struct rule *masker_derive_rule(struct masker *masker, enum setting_id setting, const char *path)
{
        struct rule *rule = arena_alloc(&masker->plan->arena, sizeof(*rule));
        const char *text = arena_string(&masker->plan->arena, path);

        if (!rule || !text)
                return NULL;
        *rule = (struct rule){ .setting = setting, .origin = masker->rule->origin, .text = text };
        rule->origin.firm = true;
        return rule;
}

int masker_hide(struct masker *masker, const char *path)
{
        const struct rule *deny = masker_derive_rule(masker, DENY_READ, path);

        return deny ? plan_deny(masker->plan, path, deny, masker->error) : fail_memory(masker->error);
}

/* The deny also covers other mounts of the file. show_masked_files() lifts it at this path. */
int masker_add_file(struct masker *masker, const char *path)
{
        struct arena *arena = &masker->plan->arena;
        struct masked_file file = { .path = arena_string(arena, path),
                                    .rule = masker->rule,
                                    .shown = arena_alloc(arena, sizeof(struct span)),
                                    .is_git_config = masker->format == FORMAT_GIT_CONFIG };
        struct span shown = buffer_span(&masker->shown);

        if (!file.path || !file.shown || !(shown.data = arena_copy(arena, shown.data, shown.length)) ||
            vector_push(&masker->masks->files, file) < 0)
                return fail_memory(masker->error);
        *file.shown = shown;
        return masker_hide(masker, path);
}

int masker_read(struct masker *masker, const char *path)
{
        int outcome = buffer_read_file(&masker->text, AT_FDCWD, path, MAX_MASKED_SIZE);

        return outcome >= 0 ? 0
                            : fail(masker->error, -outcome, "cannot read %s: %s", path,
                                   outcome == -EFBIG    ? "it is larger than the limit of 1 MiB"
                                   : outcome == -EINVAL ? "it is not a regular file"
                                                        : strerror(-outcome));
}

int masker_take_rule(struct masker *masker, const struct rule *rule, int (*take)(struct masker *))
{
        masker->rule = rule;
        masker->includes = 0;

        int outcome = take(masker);
        masker_forget(masker);
        if (outcome < 0)
                error_prefix(masker->error, "%s: ", rule_text(rule).text);
        return outcome;
}

int masker_compare_sources(const void *first, const void *second)
{
        const struct rule *a = first, *b = second;

        return a->setting == b->setting ? strcmp(a->secret->source, b->secret->source)
                                        : (int)a->setting - (int)b->setting;
}

static bool is_same_text(const char *a, const char *b)
{
        return a && b ? !strcmp(a, b) : a == b;
}

bool masker_masks_alike(const struct rule *rule, const struct rule *other)
{
        const struct secret_rule *a = rule->secret, *b = other->secret;

        return is_same_text(a->extract, b->extract) && a->is_jwt == b->is_jwt &&
               is_same_text(a->claims, b->claims);
}

int masker_keep_guard(struct masker *masker)
{
        each_secret_rule(rule, masker->policy)
                if (!masker_compare_sources(rule, masker->rule) &&
                    vector_push(&masker->masks->secrets, (struct secret){ rule }) < 0)
                        return fail_memory(masker->error);
        return 0;
}

static bool is_for_host(const struct rule *rule, const struct secret_match *match)
{
        struct target target;

        return !match->host.length ||
               (target_from_host(&target, match->host, 0) && host_pattern_means(&rule->host, &target));
}

/* A client percent-decodes a URL's password before sending it, so the proxy must swap in the decoded one. */
static int keep_unescaped(struct masker *masker, struct span value, bool is_escaped, struct secret *secret)
{
        struct span rest = value;
        char plain[MAX_UNESCAPED_LENGTH];
        size_t length = 0;
        int byte = 0;

        while (is_escaped && rest.length && length < sizeof(plain) && (byte = url_take_byte(&rest)) >= 0)
                plain[length++] = (char)byte;

        int outcome = secret_store_keep(&masker->masks->secret_store,
                                        rest.length || byte < 0 ? value : (struct span){ plain, length },
                                        secret, masker->error);
        explicit_bzero(plain, length);
        return outcome;
}

static int keep_value(struct masker *masker, const struct secret_match *match, struct secret *secret)
{
        scoped_buffer value = { 0 };

        if (!match->has_git_syntax)
                return keep_unescaped(masker, match->value, match->is_escaped, secret);
        git_source_split(match->value, &value, NULL);
        return value.failed ? fail_memory(masker->error)
                            : keep_unescaped(masker, buffer_span(&value), match->is_escaped, secret);
}

static int bind_value(struct masker *masker, const struct secret_match *match, bool is_jwt,
                      struct span *fake_token);

static int bind_claim(void *masker, struct span value, struct span *fake_token)
{
        return bind_value(masker, &(struct secret_match){ value, value }, false, fake_token);
}

/* Replaces the secret's fake token by one that is a JWT. */
static int shape_as_jwt(struct masker *masker, struct secret *secret)
{
        struct masks *masks = masker->masks;
        struct span random_text = secret->fake_token;
        scoped_buffer fake = { 0 };

        vector_each(known, &masks->secrets)
                if (known->real.data == secret->real.data &&
                    !masker_compare_sources(known->rule, masker->rule)) {
                        secret->fake_token = known->fake_token;
                        return 0;
                }
        /* It is a JWT already if another variable or file holds the token too. */
        while (span_take_until(&random_text, '.', NULL))
                continue;
        span_take(&random_text, token_prefix_length(random_text), NULL);
        TRY(jwt_fake(secret->real, masker->rule->secret->claims, random_text, bind_claim, masker, &fake,
                     masker->error));
        secret->fake_token = buffer_span(&fake);
        if (!(secret->fake_token.data =
                      arena_copy(&masks->secret_store.fake_tokens, fake.bytes, buffer_length(&fake))))
                return fail_memory(masker->error);
        secret_store_set_fake_token(&masks->secret_store, secret);
        return 0;
}

/* `fake_token` is left alone if the value is for none of its rules' hosts. */
static int bind_value(struct masker *masker, const struct secret_match *match, bool is_jwt,
                      struct span *fake_token)
{
        struct masks *masks = masker->masks;
        struct secret secret;

        each_secret_rule(rule, masker->policy) {
                bool is_known = false;

                if (masker_compare_sources(rule, masker->rule) || !is_for_host(rule, match))
                        continue;
                TRY(keep_value(masker, match, &secret));
                if (is_jwt)
                        TRY(shape_as_jwt(masker, &secret));
                secret.rule = rule;
                *fake_token = secret.fake_token;
                vector_each(known, &masks->secrets)
                        is_known |= known->rule == rule && span_equal(known->fake_token, secret.fake_token);
                if (!is_known && vector_push(&masks->secrets, secret) < 0)
                        return fail_memory(masker->error);
        }
        return 0;
}

static int find_duplicates(struct masker *masker)
{
        for (size_t i = 0, count = masker->matches.count; i < count; i++) {
                struct span value = masker->matches.items[i].value, rest = buffer_span(&masker->text),
                            duplicate;

                for (const char *at; (at = memmem(rest.data, rest.length, value.data, value.length));) {
                        span_take(&rest, (size_t)(at - rest.data), NULL);
                        span_take(&rest, value.length, &duplicate);
                        if (masker->matches.count > MAX_MATCHES)
                                return fail(masker->error, E2BIG,
                                            "the secrets occur more than the limit of %d times", MAX_MATCHES);
                        if (matches_add(&masker->matches, duplicate) < 0)
                                return fail_memory(masker->error);
                }
        }
        return 0;
}

int masker_replace_matches(struct masker *masker)
{
        struct span rest = buffer_span(&masker->text), before;

        matches_sort(&masker->matches);
        vector_each(match, &masker->matches) {
                struct span fake_token = { 0 };

                if (match->blank.data + match->blank.length <= rest.data)
                        continue;
                if (masker->rule->setting != BLANK_SECRETS)
                        TRY(bind_value(masker, match, masker->rule->secret->is_jwt, &fake_token));

                struct span gone = fake_token.length ? match->value : match->blank;
                span_take(&rest, gone.data > rest.data ? (size_t)(gone.data - rest.data) : 0, &before);
                span_take(&rest, (size_t)(gone.data + gone.length - rest.data), &gone);
                buffer_add_span(&masker->shown, before);
                buffer_add_span(&masker->shown, fake_token);
                /* Without its quotes and continuations, git would parse the rest differently. */
                if (match->has_git_syntax)
                        git_source_split(gone, NULL, &masker->shown);
                else
                        while (!fake_token.length && span_take_until(&gone, '\n', NULL))
                                buffer_add(&masker->shown, "\n", 1);
        }
        buffer_add_span(&masker->shown, rest);
        return masker->shown.failed ? fail_memory(masker->error) : 0;
}

enum text_format masker_format_of(const char *path)
{
        if (text_matches_any("*/.gitconfig */.git/config", span_of(path)))
                return FORMAT_GIT_CONFIG;
        return span_is_among(span_of(path_name(path)), ".npmrc .pypirc .netrc .git-credentials")
                       ? FORMAT_SETTINGS
                       : FORMAT_UNKNOWN;
}

int masker_find_in_settings(struct masker *masker, const char *path)
{
        struct span text = buffer_span(&masker->text);

        return masker->format == FORMAT_GIT_CONFIG
                       ? find_in_git_config(text, &masker->matches)
                       : find_in_settings(text, !strcmp(path_name(path), ".netrc"), &masker->matches);
}

/* A key's id is masked too: it tells the proxy which key to sign with. */
static int find_in_aws_profiles(struct masker *masker)
{
        struct span rest = buffer_span(&masker->text), value;

        TRY(masker_find_in_settings(masker, masker->rule->secret->source));
        while (rest.length)
                if (aws_take_line(&rest, &value) != AWS_PARTS && !strchr("\"'", value.data[0]))
                        TRY(matches_add(&masker->matches, value));
        return 0;
}

struct span masker_trim(struct span value)
{
        struct span blanks = span_of(" \t\r\n");

        span_skip_bom(&value);
        while (value.length && span_has(blanks, value.data[0]))
                span_take(&value, 1, NULL);
        while (value.length && span_has(blanks, value.data[value.length - 1]))
                value.length--;
        return value;
}

static int find_whole(struct masker *masker)
{
        struct span value = masker_trim(buffer_span(&masker->text));

        if (span_has(value, '\n') && !policy_number(masker->policy, SECRET_IN_BODY))
                TRY(masker_warn(
                        masker,
                        "a value of several lines fits in no header; pick the secret out with extract="));
        if (!value.length)
                return masker_keep_guard(masker);
        return matches_add(&masker->matches, value) < 0 ? fail_memory(masker->error) : 0;
}

/* Of the candidates, keeps the tokens that the rule can mask. */
static int find_jwts(struct masker *masker)
{
        const struct secret_rule *secret = masker->rule->secret;
        struct span value = masker_trim(buffer_span(&masker->text));
        secret_matches *matches = &masker->matches;
        bool is_any_shown = false;
        size_t kept = 0;

        if (secret->extract)
                TRY(find_by_pattern(buffer_span(&masker->text), secret->extract, matches, masker->error));
        else if ((jwt_is_valid(value, NULL) ? matches_add(matches, value) : jwt_find(value, matches)) < 0)
                return fail_memory(masker->error);
        vector_each(match, matches)
                if (jwt_is_valid(match->value, secret->claims))
                        matches->items[kept++] = *match;
                else
                        is_any_shown = is_any_shown || jwt_is_valid(match->value, NULL);
        matches->count = kept;
        return kept && is_any_shown
                       ? masker_warn(masker, "a JWT has none of those claims, so the command sees it")
                       : 0;
}

static int find_secrets(struct masker *masker)
{
        const struct secret_rule *secret = masker->rule->secret;

        if (secret->is_jwt)
                return find_jwts(masker);
        if (secret->extract)
                return find_by_pattern(buffer_span(&masker->text), secret->extract, &masker->matches,
                                       masker->error);
        if (masker->rule->setting == SECRET_FILE && masker->format != FORMAT_GIT_CONFIG &&
            aws_has_profiles(buffer_span(&masker->text)))
                return find_in_aws_profiles(masker) < 0 ? fail_memory(masker->error) : 0;
        if (masker->format == FORMAT_UNKNOWN)
                return find_whole(masker);
        return masker_find_in_settings(masker, secret->source) < 0 ? fail_memory(masker->error) : 0;
}

int masker_mask_text(struct masker *masker)
{
        const struct secret_rule *secret = masker->rule->secret;
        const char *problem = secret->claims   ? "it holds no JWT with one of those claims as a string"
                              : secret->is_jwt ? "it holds no JWT"
                                               : "the extract pattern matches nothing";
        bool picks_parts = secret->extract || secret->is_jwt;
        size_t first = masker->masks->secrets.count;

        TRY(find_secrets(masker));
        if (picks_parts && !masker->matches.count) {
                if (secret->unmatched == UNMATCHED_ERROR)
                        return fail(masker->error, EINVAL, "%s", problem);
                if (secret->unmatched == UNMATCHED_DENY) {
                        TRY(masker_keep_guard(masker));
                        return false;
                }
                TRY(policy_warn(masker->policy, masker->error, "%s: %s, so the command sees all of it",
                                rule_text(masker->rule).text, problem));
        }
        if (picks_parts && secret->masks_duplicates)
                TRY(find_duplicates(masker));
        TRY(masker_replace_matches(masker));

        struct span shown = buffer_span(&masker->shown);
        if (!(shown.data = arena_copy(&masker->plan->arena, shown.data, shown.length)))
                return fail_memory(masker->error);
        for (size_t i = first; i < masker->masks->secrets.count; i++)
                masker->masks->secrets.items[i].shown = shown;
        return true;
}
