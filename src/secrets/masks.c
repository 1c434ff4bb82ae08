#include "secrets/masks.h"

#include <search.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/variables.h"
#include "plan/aliases.h"
#include "plan/system.h"
#include "policy/aws_keys.h"
#include "policy/request.h"
#include "secrets/blanks.h"
#include "secrets/masker.h"
#include "secrets/tracked.h"

/* A settings file serves many runs, and not all of them have the secret. */
static int note_absence(struct masker *masker, const char *problem)
{
        TRY(masker_keep_guard(masker));
        return masker->rule->origin.layer == LAYER_FLAGS && !masker->rule->origin.from_preset
                       ? masker_warn(masker, problem)
                       : 0;
}

static int mask_variable(struct masker *masker)
{
        const char *name = masker->rule->secret->source, *value = getenv(name), *assignment = NULL;
        const struct rule *deny = decide_variable(masker->policy, span_of(name)), *given = NULL;
        const char *command = masker->rule->secret->command;
        size_t length = strlen(name);

        policy_each(rule, masker->policy->rules[ENV])
                if (!strncmp(rule->text, name, length) && rule->text[length] == '=' &&
                    !(given && rule_outranks(given, rule))) {
                        given = rule;
                        value = rule->text + length + 1;
                }
        if (deny && deny->setting == DENY_ENV && rule_is_firm(deny))
                return note_absence(masker, "a firm deny-env removes that variable");
        if (command && !masker->masks->runs_commands)
                return masker_keep_guard(masker);
        if (!command && !value)
                return note_absence(masker, "that variable is not set, or not exported");
        if (!command)
                buffer_add_span(&masker->text, span_of(value));

        int is_shown = masker->text.failed ? fail_memory(masker->error)
                       : command           ? sources_mask_command(masker)
                                           : masker_mask_text(masker);
        TRY(is_shown);
        assignment =
                arena_printf(&masker->plan->arena, "%s=%.*s", name, SPAN_ARGS(buffer_span(&masker->shown)));
        if (!assignment || (is_shown && vector_push(&masker->masks->variables, assignment) < 0))
                return fail_memory(masker->error);
        return 0;
}

/* A file without a secret stays as it is, so that the landlock level need not hide it. */
static int mask_git_config(void *context, const char *named, const struct git_config *config,
                           bool is_included)
{
        struct masker *masker = context;
        char path[PATH_MAX];
        struct stat seen = { 0 };

        (void)config;
        masker_forget(masker);
        if (!FOUND(probe_resolve(named, path, masker->error)) || system_owns(path) ||
            masks_file(masker->plan, path) ||
            (is_included && plan_decide(masker->plan, path).access < ACCESS_READ))
                return 0;

        TRY(probe_stat(path, &seen, masker->error));

        /* Where an included file is absent, another run may have its placeholder. */
        int outcome = masker_read(masker, path);
        if (outcome == -ENOENT || outcome == -EISDIR || outcome == -EINVAL)
                return 0;
        TRY(outcome);
        masker->format = FORMAT_GIT_CONFIG;
        TRY(sources_mask_file(masker, path, &seen));
        return masker->matches.count ? masker_add_file(masker, path) : 0;
}

/* actions/checkout keeps its token in a file of its own, which .git/config includes. */
static int mask_git_configs(struct masker *masker, const char *named)
{
        size_t known = masker->masks->secrets.count;

        TRY(blanks_each_git_config(masker, named, mask_git_config, masker));
        return masker->masks->secrets.count > known
                       ? 0
                       : note_absence(
                                 masker,
                                 "neither that file nor one that it includes has a secret for that host");
}

/* Returns the format of the text that has been read, or fails. Replacing all of it would break its syntax. */
static int find_format(struct masker *masker, const char *path)
{
        int format = (int)masker_format_of(masker->rule->secret->source);

        if (format != FORMAT_UNKNOWN)
                return format;
        TRY(format = blanks_format_of(masker, path));
        masker->format = (enum text_format)format;
        if (format != FORMAT_UNKNOWN && masker_find_in_settings(masker, path) < 0)
                return fail_memory(masker->error);

        /* Otherwise a secret that cordon doesn't recognise would be shown. */
        bool has_secret = masker->matches.count;
        masker->matches.count = 0;
        return has_secret ? format : FORMAT_UNKNOWN;
}

static int mask_file(struct masker *masker)
{
        struct rule named = *masker->rule;
        char path[PATH_MAX];
        struct stat seen = { 0 };

        named.text = named.secret->source;
        TRY(plan_resolve_safely(masker->plan, &named, path, masker->error));
        if (system_owns(path))
                return fail(masker->error, EINVAL,
                            "nothing in /dev or /proc can be masked; pass the value in a variable");
        if (masks_file(masker->plan, path))
                return fail(masker->error, EINVAL, "another rule names %s otherwise; write both alike", path);

        struct path_verdict verdict = plan_decide(masker->plan, path);
        if (verdict.access == ACCESS_HIDDEN && verdict.rule && rule_is_firm(verdict.rule))
                return note_absence(masker, "a firm deny-read hides that file");
        TRY(probe_stat(path, &seen, masker->error));

        int outcome = masker_read(masker, path);
        /* In a linked worktree, .git is a file. */
        if (!named.secret->extract && masker_format_of(named.text) == FORMAT_GIT_CONFIG &&
            (outcome >= 0 || outcome == -ENOTDIR))
                return mask_git_configs(masker, named.text);
        if (outcome == -ENOENT) {
                TRY(note_absence(masker, "there is no such file"));
                return masker_hide(masker, path);
        }
        TRY(outcome);
        TRY(outcome = find_format(masker, path));
        masker->format = (enum text_format)outcome;
        TRY(outcome = sources_mask_file(masker, named.text, &seen));
        return outcome ? masker_add_file(masker, path) : masker_hide(masker, path);
}

static int mask_source(struct masker *masker)
{
        const struct rule *rule = masker->rule;
        const struct rule *const *first = tsearch(rule, &masker->sources, masker_compare_sources);

        if (!first)
                return fail_memory(masker->error);
        if (rule->setting != SECRET_FILE && !secret_has_one_source(masker->policy, rule))
                return fail(
                        masker->error, EINVAL, "%s takes that variable from elsewhere; drop one of the two",
                        rule_text(secret_of_variable(masker->policy, span_of(rule->secret->source))).text);
        if (*first == rule)
                return rule->setting == SECRET_FILE ? mask_file(masker) : mask_variable(masker);

        if (masker_masks_alike(rule, *first))
                return 0;
        return fail(masker->error, EINVAL, "%s has another extract pattern or jwt option",
                    origin_text(&(*first)->origin).text);
}

static int hide_source(struct masker *masker)
{
        const struct rule *rule = masker->rule;

        if (rule->setting == SECRET_FILE && tfind(rule, &masker->sources, masker_compare_sources))
                return 0;
        return masker_hide(masker, rule->setting == SECRET_FILE ? rule->secret->source : rule->text);
}

/* Turns the deny at each masked file into a read-only mount of the masked text. */
static int show_masked_files(struct masker *masker)
{
        struct plan *plan = masker->plan;

        vector_each(file, &masker->masks->files) {
                masker->rule = file->rule;

                const struct rule *seal = masker_derive_rule(masker, DENY_WRITE, file->path);
                struct mount mount = {
                        .path = file->path, .kind = MOUNT_TEXT, .access = ACCESS_READ, .bytes = file->shown
                };
                if (!seal || vector_push(&plan->view.mounts, mount) < 0)
                        return fail_memory(masker->error);
                vector_each(entry, &plan->rules)
                        if (entry->setting == DENY_READ && entry->rule->origin.firm &&
                            !strcmp(entry->path, file->path))
                                *entry = (struct path_rule){ file->path, DENY_WRITE, seal, PLACEHOLDER_NONE };
                TRY(plan_add(plan, file->path, ALLOW_READ, file->rule, masker->error));
                /* It may hold another rule's secret too. */
                if (file->rule->setting == BLANK_SECRETS)
                        secret_store_conceal(&masker->masks->secret_store, (char *)file->shown->data,
                                             file->shown->length);
        }
        plan_sort(plan);
        return 0;
}

/* A directory that can't be searched for secrets has been hidden. */
static int check_workdir(const struct plan *plan, struct error *error)
{
        const char *workdir = plan->policy->place.workdir;

        if (is_dry_run(plan->policy) || plan_decide(plan, workdir).access != ACCESS_HIDDEN ||
            FOUND(probe_access(workdir, R_OK | X_OK, error)) || errno != EACCES)
                return 0;
        return fail(error, EACCES,
                    "the working directory, %s, can't be searched for secrets: %s; use chmod u+rx on it, or "
                    "on the directory above that is closed",
                    workdir, strerror(EACCES));
}

/* Takes real values out of the env rules, which --show-policy prints. */
static int conceal_assignments(struct masker *masker, const struct list *rules)
{
        for (struct rule *rule = rule_at(rules->first); rule; rule = rule_at(rule->link.next)) {
                if (rule->setting != ENV)
                        continue;

                struct span name = variable_name(rule->text);
                secret_store_conceal(&masker->masks->secret_store, (char *)rule->text, strlen(rule->text));
                if (secret_of_variable(masker->policy, name) &&
                    !(rule->text = arena_printf(&masker->policy->arena, "%.*s=***", SPAN_ARGS(name))))
                        return fail_memory(masker->error);
        }
        return 0;
}

static void free_nothing(void *rule)
{
        (void)rule;
}

static void masker_free(struct masker *masker)
{
        tdestroy(masker->sources, free_nothing);
}

int masks_plan(struct masks *masks, struct plan *plan, struct policy *policy, struct error *error)
{
        scoped(masker_free) struct masker masker = {
                .masks = masks, .plan = plan, .policy = policy, .error = error
        };
        const struct rule *cause = policy_terminates_tls(policy), *key = policy_rule(policy, TLS_CA_KEY);
        size_t rules = plan->rules.count;

        plan->masks = masks;
        if (cause && policy_number(policy, NET) == NET_HOST)
                return fail(error, EINVAL,
                            "%s needs the proxy, which --net host goes round; drop one of the two",
                            rule_text(cause).text);
        each_secret_rule(rule, policy)
                TRY(masker_take_rule(&masker, rule, mask_source));
        sources_forget_output(masks);
        TRY(aws_keys_check(policy, &masks->secrets, error));
        policy_each(rule, policy->left_out)
                if (rule->setting == SECRET_FILE && rule_is_withheld(rule))
                        TRY(masker_take_rule(&masker, rule, hide_source));
        if (key)
                TRY(masker_take_rule(&masker, key, hide_source));
        plan_sort(plan);
        policy_each(rule, policy->rules[SECRET_FILE])
                TRY(masker_take_rule(&masker, rule, blanks_show_aws_config));
        TRY(blanks_add(&masker));
        if (plan->rules.count > rules) {
                plan_sort(plan);
                TRY(check_workdir(plan, error));
                TRY(aliases_deny(plan, policy, error));
                TRY(show_masked_files(&masker));
        }
        TRY(tracked_guard(plan, policy, error));
        TRY(conceal_assignments(&masker, &policy->rules[ENV]));
        TRY(conceal_assignments(&masker, &policy->left_out));
        return roots_plan(&masks->roots, plan, error);
}

void masks_free(struct masks *masks)
{
        sources_forget_output(masks);
        vector_free(&masks->sources);
        vector_each(secret, &masks->secrets)
                secret_store_release(&masks->secret_store, secret);
        secret_store_free(&masks->secret_store);
        vector_free(&masks->secrets);
        vector_free(&masks->variables);
        vector_free(&masks->files);
        vector_free(&masks->wiped);
        roots_free(&masks->roots);
}

void masks_conceal(const struct plan *plan, char *const *strings)
{
        for (; plan->masks && strings && *strings; strings++) {
                vector_each(secret, &plan->masks->secrets)
                        secret_store_conceal_rotated(secret, *strings, strlen(*strings));
                secret_store_conceal(&plan->masks->secret_store, *strings, strlen(*strings));
        }
}

const struct masked_file *masks_file(const struct plan *plan, const char *path)
{
        if (plan->masks)
                vector_each(file, &plan->masks->files)
                        if (!strcmp(file->path, path))
                                return file;
        return NULL;
}
