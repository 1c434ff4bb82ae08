#include "cli/show.h"

#include <sys/stat.h>

#include "base/path.h"
#include "changes/held.h"
#include "cli/print.h"
#include "config/trust.h"
#include "config/user.h"
#include "plan/glob.h"
#include "plan/kept.h"
#include "policy/network.h"
#include "policy/request.h"
#include "policy/value.h"
#include "proxy/connector.h"
#include "supervisor/self_exec.h"
#include "supervisor/survey.h"
#include "tools/tools.h"

static const char *const layer_names[LAYER_COUNT] = {
        [LAYER_BASE] = "base",
        [LAYER_HOME] = "home",
        [LAYER_WORKDIR] = "defaults",
        [LAYER_SECRETS] = "secrets",
        [LAYER_PROTECTED] = "protected",
        [LAYER_SYSTEM] = "system",
        [LAYER_ENVIRONMENT] = "environment",
        [LAYER_USER] = "user",
        [LAYER_PROJECT] = "project",
        [LAYER_FILE] = "settings",
        [LAYER_FLAGS] = "flags",
        [LAYER_CONTROL] = "control",
        [LAYER_MANAGED] = "managed",
};

static bool is_shown(const struct rule *rule)
{
        return !(settings[rule->setting].traits & FLAG_ONLY);
}

static void print_rule(FILE *stream, const char *prefix, const struct rule *rule)
{
        int width = 56 - (int)smaller(56, strlen(prefix) + strlen(settings[rule->setting].name));

        print_line(stream, "%s%s = %-*s  # %s%s%s", prefix, settings[rule->setting].name, width, rule->text,
                   origin_text(&rule->origin).text, rule->left_out ? ", " : "",
                   rule->left_out ? rule->left_out : "");
}

static void print_policy(const struct plan *plan, FILE *stream)
{
        const struct policy *policy = plan->policy;

        for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
                size_t count = 0;

                array_each(list, policy->rules)
                        policy_each(rule, *list) {
                                if (rule->origin.layer != layer || !is_shown(rule))
                                        continue;
                                if (!count++)
                                        print_line(stream, "# Layer: %s", layer_names[layer]);
                                print_rule(stream, "", rule);
                        }
                if (count)
                        print_line(stream, "%s", "");
        }
        policy_each(rule, policy->left_out)
                if (is_shown(rule))
                        print_rule(stream, "# Left out: ", rule);
        vector_each(entry, &plan->rules)
                if (entry->rule->setting == PROTECT_NAME)
                        print_line(stream, "# Protected: %s, by protect-name = %s", entry->path,
                                   entry->rule->text);
        vector_each(note, &plan->unsearched)
                print_line(stream,
                           "# Not searched for %s, past the bound of %d names: %s and %zu more directories",
                           note->rule->text, SEARCH_BOUND, note->first, note->directories - 1);
}

static json_t *rule_json(const struct rule *rule)
{
        if (!rule)
                return json_null();
        return json_pack("{ss so ss so so ss*}", "setting", settings[rule->setting].name, "value",
                         json_text(rule->text), "layer", layer_names[rule->origin.layer], "file",
                         json_text(rule->origin.file), "line",
                         rule->origin.line ? json_integer(rule->origin.line) : json_null(), "why",
                         rule->left_out);
}

static int append_rules(json_t *array, const struct list *rules)
{
        policy_each(rule, *rules)
                if (is_shown(rule))
                        TRY(json_array_append_new(array, rule_json(rule)));
        return 0;
}

static json_t *policy_json(const struct plan *plan)
{
        scoped_json rules = json_array();
        scoped_json left_out = json_array();
        scoped_json unsearched = json_array();
        scoped_json protected = json_array();
        int outcome = append_rules(left_out, &plan->policy->left_out);

        array_each(list, plan->policy->rules)
                outcome |= append_rules(rules, list);
        vector_each(entry, &plan->rules)
                if (entry->rule->setting == PROTECT_NAME)
                        outcome |= json_array_append_new(protected, json_text(entry->path));
        vector_each(note, &plan->unsearched)
                outcome |= json_array_append_new(unsearched,
                                                 json_pack("{so so sI}", "rule", rule_json(note->rule),
                                                           "first", json_text(note->first), "directories",
                                                           (json_int_t)note->directories));
        return outcome ? NULL
                       : json_pack("{so sO sO sO sO}", "workdir", json_text(plan->policy->place.workdir),
                                   "rules", rules, "left_out", left_out, "protected", protected,
                                   "not_searched", unsearched);
}

int show_policy(const struct plan *plan, FILE *stream, struct error *error)
{
        if (policy_number(plan->policy, JSON))
                return print_json(policy_json(plan), stream, error);
        print_policy(plan, stream);
        return 0;
}

struct verdict {
        const char *word;
        bool is_open;
        char subject[PATH_MAX];
        const struct rule *rule;
        struct description reason;
};

/* An absent path that is only hidden gets no placeholder, which would get in the way on the host. */
static bool can_be_created(const struct plan *plan, const char *path)
{
        char existing[PATH_MAX];
        struct stat status;

        vector_each(entry, &plan->rules)
                if (entry->setting == DENY_WRITE && path_is_within(path, entry->path))
                        return false;
        for (path_set(existing, path);
             lstat(existing, &status) < 0 && !plan_is_pending(plan, existing) && path_strip_name(existing);)
                continue;
        return plan_decide(plan, existing).access >= ACCESS_OVERLAY;
}

/* The command has no capabilities, so file modes apply to it even as root. */
static bool mode_allows_writing(const struct user *user, const char *path, const struct stat *status)
{
        unsigned wanted = S_ISDIR(status->st_mode) ? W_OK | X_OK : W_OK;

        if (geteuid() != 0)
                return access(path, (int)wanted) == 0 || errno != EACCES;
        return user_has_access(user, status, wanted);
}

/* A path that is absent is judged by the directory in which it would be created. */
static bool is_closed_by_mode(const struct plan *plan, const char *path, struct description *reason)
{
        char existing[PATH_MAX];
        struct stat status;

        for (path_set(existing, path); stat(existing, &status) < 0;)
                if (plan_is_pending(plan, existing) || !path_strip_name(existing))
                        return false;
        if (system_owns(existing) || mode_allows_writing(&plan->policy->place.user, existing, &status))
                return false;
        snprintf(reason->text, sizeof(reason->text),
                 "the rules allow writing, but %.900s has mode %03o and owner %u", existing,
                 status.st_mode & 0777, status.st_uid);
        return true;
}

static int judge_path(const struct plan *plan, const char *subject, struct verdict *verdict,
                      struct error *error)
{
        static const char *const words[] = { [ACCESS_HIDDEN] = "hidden",
                                             [ACCESS_PRIVATE] = "private",
                                             [ACCESS_READ] = "read-only",
                                             [ACCESS_OVERLAY] = "overlaid",
                                             [ACCESS_WRITE] = "writable" };
        /* The setting only selects the parser: any whose value is one path would do. */
        struct rule typed = { .setting = TMPFS, .origin.literal = true };
        scoped_policy scratch = { .place = plan->policy->place };
        struct path_verdict found;
        char host[PATH_MAX];

        TRY(value_parse(&typed, span_of(subject), &scratch, error));
        if (!typed.text)
                return fail_memory(error);
        TRY(plan_explain(plan, typed.text, verdict->subject, &found, error));
        verdict->word = words[found.access];
        verdict->is_open = found.access >= ACCESS_READ;
        verdict->rule = found.rule;

        const struct masked_file *masked = masks_file(plan, verdict->subject);
        if (masked) {
                verdict->rule = masked->rule;
                verdict->reason = (struct description){ "the command sees a copy without the secrets" };
        } else if (held_covers(plan, verdict->subject)) {
                verdict->word = "held";
                verdict->reason =
                        (struct description){ "what is written there goes to a copy; see cordon --changes" };
        } else if (found.access >= ACCESS_OVERLAY &&
                   is_closed_by_mode(plan, verdict->subject, &verdict->reason)) {
                verdict->word = words[ACCESS_READ];
        } else if (kept_host_path(plan, verdict->subject, host))
                snprintf(verdict->reason.text, sizeof(verdict->reason.text),
                         "the host's is out of sight; the project's own is kept as %.900s", host);
        else if (found.access == ACCESS_PRIVATE)
                verdict->reason = (struct description){
                        "the host's is out of sight, and what is written there is thrown away"
                };
        else if (found.access == ACCESS_OVERLAY)
                verdict->reason = (struct description){ "what is written there is thrown away" };
        else if (found.access == ACCESS_HIDDEN && can_be_created(plan, verdict->subject))
                verdict->reason = (struct description){
                        "it does not exist; it can be created, and is covered as soon as it is"
                };
        else if (!found.rule && found.access == ACCESS_READ)
                verdict->reason = (struct description){ "no rule makes it writable" };
        else if (!found.rule)
                verdict->reason = (struct description){ "the sandbox has its own minimal /dev" };
        return 0;
}

/* Whether the guard refuses all its addresses, as far as those are known without a look-up. */
static bool is_guarded(const struct policy *policy, const struct target *target, const struct rule *allowing,
                       struct connector_result *guard)
{
        if (target->is_address)
                return allowing->setting != HOST_PORT &&
                       !guard_allows_address(policy, &target->address, target->port, guard);
        return allowing->setting == ALLOW_DOMAIN && target_is_localhost(target) &&
               !guard_allows_address(policy, &loopback_v6, target->port, guard) &&
               !guard_allows_address(policy, &loopback_v4, target->port, guard);
}

static int judge_host(const struct policy *policy, const char *subject, struct verdict *verdict,
                      struct error *error)
{
        scoped(arena_free) struct arena arena = { 0 };
        struct host_pattern pattern;
        struct connector_result guard;
        struct target target;

        TRY(host_pattern_parse(&pattern, span_of(subject), &arena, error));
        if (pattern.kind == HOST_RANGE && pattern.range.bits == 128)
                target_from_address(&target, &pattern.range.address, pattern.port);
        else if (pattern.kind != HOST_EXACT ||
                 !target_from_host(&target, span_of(pattern.name), pattern.port))
                return fail(error, EINVAL, "give one host, not a pattern");

        struct host_verdict found = decide_host(policy, &target, INGRESS_CONNECT);
        struct inspect_verdict inspect_level = decide_inspect_level(policy, &target);
        if (found.outcome == HOST_UNLISTED && (found.rule = decide_audit(policy, &target)))
                found.outcome = HOST_ALLOWED;
        path_set(verdict->subject, target_text(&target).text);
        verdict->is_open = found.outcome == HOST_ALLOWED;
        verdict->rule = found.rule;
        if (policy_number(policy, NET) == NET_HOST) {
                verdict->is_open = true;
                verdict->rule = policy_rule(policy, NET);
        } else if (!verdict->is_open) {
                memcpy(verdict->reason.text, explain_refusal(policy, &target, found).text,
                       sizeof(verdict->reason.text));
        } else if (is_guarded(policy, &target, found.rule, &guard)) {
                verdict->is_open = false;
                verdict->rule = guard.rule;
                memcpy(verdict->reason.text, guard.why.text, sizeof(verdict->reason.text));
        } else if (inspect_level.inspect_level == INSPECT_IMPOSSIBLE) {
                verdict->is_open = false;
                verdict->rule = inspect_level.rule;
                verdict->reason =
                        (struct description){ "its requests have to be read, which tls-exclude prevents" };
        } else if (inspect_level.inspect_level != INSPECT_NONE) {
                snprintf(verdict->reason.text, sizeof(verdict->reason.text),
                         "cordon reads its requests%s, for %.900s",
                         inspect_level.inspect_level == INSPECT_ALL ? ", and lets nothing else through" : "",
                         rule_text(inspect_level.rule).text);
        } else if (!target.is_address && found.rule->setting != HOST_PORT) {
                verdict->reason = (struct description){
                        "unless it resolves to a denied or guarded address, such as loopback"
                };
        }
        verdict->word = verdict->is_open ? "reachable" : "blocked";
        return 0;
}

/* HOST:PORT; a URL counts too, so that it gets an error about hosts. A leading ./ makes anything a path. */
static bool looks_like_host(const char *subject)
{
        const char *colon = strrchr(subject, ':');

        return strstr(subject, "://") ||
               (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] && !strchr(subject, '/'));
}

int show_verdict(const struct plan *plan, const char *subject, struct error *error)
{
        struct verdict verdict = { 0 };
        int outcome = looks_like_host(subject) ? judge_host(plan->policy, subject, &verdict, error)
                                               : judge_path(plan, subject, &verdict, error);

        if (outcome < 0) {
                error_prefix(error, "--explain: ");
                return outcome;
        }
        if (policy_number(plan->policy, JSON)) {
                TRY(print_json(json_pack("{so ss so so}", "target", json_text(verdict.subject), "verdict",
                                         verdict.word, "rule", rule_json(verdict.rule), "reason",
                                         json_text(verdict.reason.text[0] ? verdict.reason.text : NULL)),
                               stdout, error));
                return !verdict.is_open;
        }
        print_line(stdout, "%s: %s", verdict.subject, verdict.word);
        if (verdict.rule)
                print_line(stdout, "  by %s", rule_text(verdict.rule).text);
        if (verdict.reason.text[0])
                print_line(stdout, "  %s", verdict.reason.text);
        if (*subject != '.' && strchr(subject, '.') && !strpbrk(subject, "/:") &&
            access(verdict.subject, F_OK) < 0)
                print_message("%s was taken for a file; for a host, add a port: %s:443", subject, subject);
        return !verdict.is_open;
}

static size_t print_widening(const struct list *rules)
{
        size_t count = 0;

        policy_each(rule, *rules)
                if (rule_needs_trust(rule)) {
                        print_line(stdout, "trusted: %s = %s (%s%s%s)", settings[rule->setting].name,
                                   rule->text, origin_text(&rule->origin).text,
                                   rule->origin.profile ? ", profile " : "",
                                   rule->origin.profile ? rule->origin.profile : "");
                        count++;
                }
        return count;
}

int show_and_record_trust(const struct policy *policy, struct error *error)
{
        if (!policy->project_files.count)
                return fail(error, ENOENT,
                            "--trust: this project has no .cordon.ini, and no .claude/settings.json");
        TRY(trust_record(policy, error));

        size_t count = print_widening(&policy->left_out);
        array_each(list, policy->rules)
                count += print_widening(list);
        if (!count)
                print_line(stdout, "this project's settings only narrow, so there is nothing to trust");
        return 0;
}

int survey_and_warn(struct plan *plan, struct masks *masks, struct policy *policy, struct error *error)
{
        TRY(tools_apply(policy, run_self, error));

        int outcome = plan_survey(plan, policy, error);
        if (outcome >= 0)
                outcome = masks_plan(masks, plan, policy, error);
        vector_each(warning, &policy->warnings)
                print_message("%s", *warning);
        TRY(outcome);
        if (policy_number(policy, DEBUG) && !policy_number(policy, SHOW_POLICY) &&
            !policy_rule(policy, EXPLAIN))
                return show_policy(plan, stderr, error);
        return 0;
}
