#include "secrets/screen.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/variables.h"
#include "secrets/guess.h"
#include "secrets/masks.h"

static const char *value_in(char *const *callers, const char *name)
{
        size_t length = strlen(name);

        for (; callers && *callers; callers++)
                if (!strncmp(*callers, name, length) && (*callers)[length] == '=')
                        return *callers + length + 1;
        return NULL;
}

/*
 * Whether a value is a fake: an outer cordon's, by the hashes that it exports; one from a faked .env; or one
 * that --secret will replace.
 */
static bool is_fake(const struct policy *policy, char *const *callers, struct span value)
{
        const char *fakes = value_in(callers, FAKES_VARIABLE);
        char hash[17];

        policy_each(rule, policy->rules[SECRET]) {
                const char *real = getenv(rule->secret->source);

                if (real && value.length >= MIN_SEARCHED_LENGTH &&
                    span_equal(span_trim(span_of(real)), value))
                        return true;
        }
        snprintf(hash, sizeof(hash), "%016" PRIx64, hash_more(HASH_START, value));
        return (fakes && strstr(fakes, hash)) || span_contains(value, FAKE_WORD);
}

void screen_mark_fakes(const struct plan *plan, const char *outer, struct buffer *assignment)
{
        buffer_printf(assignment, FAKES_VARIABLE "=%s", outer ? outer : "");
        vector_each(secret, &plan->masks->secret_store.values)
                buffer_printf(assignment, "%016" PRIx64 ",", hash_more(HASH_START, secret->fake_token));
}

static void add_without(struct buffer *out, const char *assignment, const secret_matches *matches)
{
        const char *rest = assignment;

        vector_each(match, matches) {
                /* In a URL, the user's name stays, unless that is the token. */
                bool has_user = match->value.data > match->blank.data;
                const char *start = has_user ? match->value.data - 1 : match->blank.data;
                const struct span *gone = has_user ? &match->value : &match->blank;

                if (start > rest)
                        buffer_add(out, rest, (size_t)(start - rest));
                if (gone->data + gone->length > rest)
                        rest = gone->data + gone->length;
        }
        buffer_add_span(out, span_of(rest));
}

/* A list of options, as in CFLAGS, keeps the others. */
static bool can_be_trimmed(struct span value, const secret_matches *matches)
{
        struct span trimmed = span_trim(value);
        bool is_options = span_take_prefix(&trimmed, "-") && !span_take_prefix(&trimmed, "----");
        const char *url_end = value.data;

        vector_each(match, matches)
                if (match->is_escaped)
                        url_end = match->blank.data + match->blank.length;
                else if (match->blank.data >= url_end && !is_options)
                        return false;
        return true;
}

static int guess(const struct policy *policy, char *const *callers, const char *assignment,
                 struct buffer *trimmed)
{
        struct span name = variable_name(assignment), rest = name;
        struct span value = span_of(assignment + name.length + (assignment[name.length] == '='));
        /* git refuses to run if one of these is missing. */
        bool is_gits =
                span_take_prefix(&rest, "GIT_CONFIG_KEY_") || span_take_prefix(&rest, "GIT_CONFIG_VALUE_");
        scoped_vector secret_matches matches = { 0 };
        size_t kept = 0;

        if (guess_names_public(name))
                return VARIABLE_PASSES;
        if (!is_gits && guess_is_secret(name, value))
                return is_fake(policy, callers, value) ? VARIABLE_PASSES : VARIABLE_GUESSED;
        TRY(guess_find_within(value, &matches));
        vector_each(match, &matches)
                if (!is_fake(policy, callers, match->value) &&
                    !span_is(match->value, "changeit")) /* the default password of Java's cacerts */
                        matches.items[kept++] = *match;
        matches.count = kept;
        matches_sort(&matches);
        if (!matches.count)
                return VARIABLE_PASSES;
        if (!is_gits && !can_be_trimmed(value, &matches))
                return VARIABLE_GUESSED;
        if (trimmed && !can_be_trimmed(value, &matches))
                buffer_printf(trimmed, "%.*s=", SPAN_ARGS(name));
        else if (trimmed)
                add_without(trimmed, assignment, &matches);
        return VARIABLE_TRIMMED;
}

static bool is_kept(const struct policy *policy, struct span name)
{
        policy_each(rule, policy->rules[KEEP_ENV])
                if (text_matches(span_of(rule->text), name))
                        return true;
        return false;
}

int screen_variable(const struct policy *policy, char *const *callers, const char *assignment,
                    struct buffer *trimmed)
{
        struct span name = variable_name(assignment);
        const struct rule *deny = decide_variable(policy, name);

        if (secret_of_variable(policy, name) || variable_is_callers_proxy(policy, name))
                return VARIABLE_MASKED;
        if (deny && deny->origin.layer == LAYER_SECRETS && assignment[name.length] &&
            !policy_number(policy, CLEAR_ENV) && value_in(callers, FAKES_VARIABLE) &&
            is_fake(policy, callers, span_of(assignment + name.length + 1)))
                return VARIABLE_PASSES;
        if (deny)
                return VARIABLE_DENIED;
        return policy->has_own_defaults && !is_kept(policy, name)
                       ? guess(policy, callers, assignment, trimmed)
                       : VARIABLE_PASSES;
}

bool screen_is_visible_secret(const struct policy *policy, const char *assignment)
{
        return screen_variable(policy, environ, assignment, NULL) == VARIABLE_PASSES &&
               guess(policy, environ, assignment, NULL) > VARIABLE_PASSES;
}

int screen_list_visible(const struct policy *policy, struct buffer *names)
{
        int count = 0;

        for (char **entry = environ; entry && *entry; entry++)
                if (screen_is_visible_secret(policy, *entry))
                        buffer_printf(names, "%s%.*s", count++ ? ", " : "", SPAN_ARGS(variable_name(*entry)));
        return count;
}
