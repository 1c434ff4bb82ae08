#include "supervisor/survey.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/probe.h"
#include "config/place.h"
#include "config/user.h"
#include "plan/aliases.h"
#include "plan/devices.h"
#include "plan/glob.h"
#include "plan/homes.h"
#include "plan/kept.h"
#include "plan/resolve.h"
#include "plan/srt_allows.h"
#include "plan/system.h"
#include "ssh/ssh_plan.h"
#include "tools/reveal.h"
#include "tools/tools.h"
#include "workspace/protect.h"

struct survey {
        struct plan *plan;
        struct policy *policy;
        patterns patterns;
        VECTOR(const struct rule *) linked; /* allow rules whose paths hold a symlink */
        struct error *error;
};

/* The whole path of a plain rule; of a pattern, the directory in front of its first wildcard. */
static void fixed_part(const struct rule *rule, char *path)
{
        size_t at = rule->path.wildcard_at;

        path_set(path, rule->text);
        if (at)
                path[at > 1 ? at - 1 : 1] = '\0';
}

/* resolve(), but a directory that a run would have created counts as found. */
static int resolve_planned(const struct plan *plan, struct resolved *resolved, const char *path,
                           struct error *error)
{
        TRY(resolve(resolved, path, error));
        if (resolved->state == PATH_ABSENT && plan_is_pending(plan, resolved->path))
                resolved->state = PATH_FOUND;
        return 0;
}

static int add_pattern(struct survey *survey, const struct rule *rule, const char *base)
{
        const char *copy = arena_string(&survey->plan->arena, base);

        return !copy || vector_push(&survey->patterns, (struct pattern){ rule, copy }) < 0
                       ? fail_memory(survey->error)
                       : 0;
}

/* Finds syntax that a shell or Windows would have expanded, and returns why cordon doesn't; or NULL. */
static const char *unexpanded_part(const char *path)
{
        const char *brace = strchr(path, '{');

        for (const char *dollar = path; (dollar = strchr(dollar, '$')); dollar++)
                if (dollar[1] == '{' ||
                    (isupper((unsigned char)dollar[1]) && isupper((unsigned char)dollar[2])))
                        return "a variable is expanded only at the start of a path";
        if (brace && strchr(brace, ',') && strchr(strchr(brace, ','), '}'))
                return "braces are not expanded; give each path by itself";
        if (strchr(path, '\\') || strchr(path, '%') != strrchr(path, '%'))
                return "a backslash or %NAME% stands for itself";
        return NULL;
}

/* Such a name may be real. If there is no such file, the rule more likely misses what it was meant for. */
static int check_spelling(struct survey *survey, const struct rule *rule)
{
        const char *workdir = survey->policy->place.workdir;
        const char *problem = rule->origin.literal || rule_is_built_in(rule)
                                      ? NULL
                                      : unexpanded_part(path_is_within(rule->text, workdir)
                                                                ? path_below(rule->text, workdir)
                                                                : rule->text);

        if (!problem || FOUND(probe_access(rule->text, F_OK, survey->error)) ||
            plan_is_pending(survey->plan, rule->text))
                return 0;
        return policy_warn(survey->policy, survey->error, "%s names nothing that exists: %s",
                           rule_text(rule).text, problem);
}

static bool is_absent_secret(const struct plan *plan, const struct rule *rule)
{
        return rule->origin.layer == LAYER_SECRETS && !rule->path.wildcard_at &&
               home_lacks_top(plan, rule->text);
}

/*
 * Most of the well-known secret paths don't exist. In a hidden home they need no rule: what the host creates
 * later is hidden anyway.
 */
static int add_absent_secrets(struct plan *plan, struct error *error)
{
        const char *home = plan->policy->place.home;

        if (!home || (plan_decide(plan, home).access == ACCESS_HIDDEN && !policy_rule(plan->policy, EXPLAIN)))
                return 0;
        policy_each(rule, plan->policy->rules[DENY_READ])
                if (is_absent_secret(plan, rule))
                        TRY(plan_add(plan, rule->text, DENY_READ, rule, error));
        plan_sort(plan);
        return 0;
}

static int add_deny(struct survey *survey, const struct rule *rule)
{
        scoped_resolved base = { 0 };
        char path[PATH_MAX];

        TRY(check_spelling(survey, rule));
        if (!rule->path.wildcard_at)
                return plan_deny(survey->plan, rule->text, rule, survey->error);
        fixed_part(rule, path);
        TRY(resolve_planned(survey->plan, &base, path, survey->error));
        TRY(plan_pin_resolved(survey->plan, &base, rule, survey->error));
        return base.state == PATH_FOUND ? add_pattern(survey, rule, base.path) : 0;
}

static int grant(struct survey *survey, const struct rule *rule, const struct resolved *resolved)
{
        if (system_owns(resolved->path)) {
                if (system_access(resolved->path) != ACCESS_HIDDEN || rule_is_built_in(rule))
                        return 0;
                return policy_warn(survey->policy, survey->error,
                                   "%s has no effect: the sandbox has its own minimal /dev; see --device",
                                   rule_text(rule).text);
        }
        if (rule->path.wildcard_at)
                return add_pattern(survey, rule, resolved->path);
        return plan_add(survey->plan, resolved->path, rule->setting, rule, survey->error);
}

/*
 * An absent overlay is an error. If it were skipped like an allow rule, the command might create the
 * directory on the host.
 */
static int check_overlay(const struct rule *rule, const char *path, struct error *error)
{
        scoped_fd dir = open_canonical(path, O_PATH | O_DIRECTORY);

        if (dir < 0 && errno == ENOENT)
                return fail(error, ENOENT,
                            "%s: there is no such directory; use --tmpfs, or --create-dir first",
                            rule_text(rule).text);
        if (dir >= 0 && system_owns(path))
                return fail(error, EINVAL, "%s: the sandbox has its own /dev and /proc",
                            rule_text(rule).text);
        return dir < 0 ? fail_errno(error, "%s", rule_text(rule).text) : 0;
}

static int add_allow(struct survey *survey, const struct rule *rule)
{
        scoped_resolved resolved = { 0 };
        char path[PATH_MAX];

        TRY(check_spelling(survey, rule));
        fixed_part(rule, path);
        TRY(resolve_planned(survey->plan, &resolved, path, survey->error));
        if (rule->setting == OVERLAY && !plan_is_pending(survey->plan, resolved.path))
                TRY(check_overlay(rule, resolved.path, survey->error));
        if (resolved.state != PATH_FOUND)
                return 0;
        if (rule->setting == ALLOW_WRITE)
                TRY(plan_append(survey->plan, &survey->plan->writable, resolved.path, survey->error));
        if (!resolved.links.count)
                return grant(survey, rule, &resolved);
        return vector_push(&survey->linked, rule) < 0 ? fail_memory(survey->error) : 0;
}

/* Only rules without symlinks are sorted so far. A suspect link may lead to what those allow anyway. */
static int add_linked_allow(struct survey *survey, const struct rule *rule)
{
        struct plan *plan = survey->plan;
        scoped_resolved resolved = { 0 };
        char path[PATH_MAX];

        fixed_part(rule, path);
        TRY(resolve(&resolved, path, survey->error));

        const char *suspect;
        bool is_suspect = FOUND(resolved_suspect_link(&resolved, &plan->policy->place, &plan->writable,
                                                      &suspect, survey->error));
        enum access wanted = rule->setting == ALLOW_WRITE ? ACCESS_WRITE : ACCESS_READ;
        if (is_suspect && (rule->setting == OVERLAY || plan_decide(plan, resolved.path).access < wanted))
                return rule_is_built_in(rule) ? 0
                                              : plan_refuse_link(rule, suspect, resolved.path, survey->error);

        /* The links must be visible too, in case they are in a hidden directory. */
        vector_each(link, &resolved.links)
                TRY(plan_add(plan, *link, ALLOW_READ, rule, survey->error));
        return is_suspect ? 0 : grant(survey, rule, &resolved);
}

/* A socket that is allowed must also be seen, though it may lie in the host's /tmp. */
static int add_socket(struct plan *plan, const struct rule *rule, struct error *error)
{
        scoped_resolved resolved = { 0 };
        char path[PATH_MAX];
        struct stat status;

        TRY(plan_resolve_safely(plan, rule, path, error));
        TRY(resolve_planned(plan, &resolved, rule->text, error));
        vector_each(link, &resolved.links)
                TRY(plan_add(plan, *link, ALLOW_READ, rule, error));
        if (resolved.state == PATH_FOUND && strcmp(path, "/tmp") != 0)
                TRY(plan_add(plan, path, ALLOW_READ, rule, error));
        /* As a read-only mount, it can't be swapped for another of the host's sockets. */
        if (FOUND(probe_stat(path, &status, error)) && !S_ISDIR(status.st_mode))
                TRY(plan_add(plan, path, DENY_WRITE, rule, error));

        return plan_append(plan, &plan->sockets, path, error);
}

/* The last component is not followed: as a symlink that one run left, it could unprotect anything. */
static int add_unprotect(struct plan *plan, const struct rule *rule, struct error *error)
{
        const char *name = strcmp(path_name(rule->text), "..") ? path_name(rule->text) : "";
        struct rule parent = *rule;
        char above[PATH_MAX], path[PATH_MAX];

        path_set(above, rule->text);
        if (*name)
                path_strip_name(above);
        parent.text = above;
        TRY(plan_resolve_safely(plan, &parent, path, error));
        path_append(path, name);
        TRY(plan_add(plan, path, UNPROTECT, rule, error));
        return vector_push(&plan->unprotected, plan->rules.items[plan->rules.count - 1].path) < 0
                       ? fail_memory(error)
                       : 0;
}

/*
 * `mkdir -p`. Returns 1 if it created the directory, 0 if that existed, or -1. Each new one gets its parent's
 * owner.
 */
static int create_with_parents(const char *path)
{
        scoped_fd found = open_canonical(path, O_PATH | O_DIRECTORY);
        char above[PATH_MAX];

        if (found >= 0 || errno != ENOENT)
                return found < 0 ? -1 : 0;
        path_set(above, path);
        path_strip_name(above);

        scoped_fd parent = create_with_parents(above) < 0 ? -1 : open_canonical(above, O_PATH | O_DIRECTORY);
        if (parent >= 0 && user_make_directory(parent, path_name(path), 0777) == 0)
                return 1;
        return parent >= 0 && errno == EEXIST ? 0 : -1;
}

static int create_directory(struct plan *plan, const struct rule *rule, struct error *error)
{
        const struct user *user = &plan->policy->place.user;
        char path[PATH_MAX];

        TRY(plan_resolve_safely(plan, rule, path, error));
        if (is_dry_run(plan->policy)) {
                if (check_creatable(path) < 0)
                        return fail_errno(error, "%s", rule_text(rule).text);
                TRY(plan_add_pending(plan, path, error));
                return plan_add(plan, path, CREATE_DIR, rule, error);
        }

        int is_new = create_with_parents(path);
        scoped_fd dir = is_new < 0 ? -1 : open_canonical(path, O_PATH | O_DIRECTORY);
        if (dir < 0 || (is_new && user_give_directory(user, dir) < 0))
                return fail_errno(error, "%s", rule_text(rule).text);
        return plan_add(plan, path, CREATE_DIR, rule, error);
}

/*
 * With --user, mounts a tmpfs over each ancestor of `path` that the user can't search, typically /root. The
 * command could read nothing in it anyway, and can now pass through.
 */
static int cover_closed_ancestors(struct survey *survey, const char *path)
{
        const struct origin origin = { .layer = LAYER_BASE,
                                       .file = "closed to the command's user",
                                       .literal = true };
        struct plan *plan = survey->plan;
        char dir[PATH_MAX];
        struct stat status;

        for (const char *end = path; end && *end;) {
                end = strchrnul(end + 1, '/');
                span_to_string((struct span){ path, (size_t)(end - path) }, dir, sizeof(dir));

                bool is_home = !*end && path == survey->policy->place.home;
                struct path_verdict verdict = plan_decide(plan, dir);
                if ((!*end && !is_home) || !FOUND(probe_stat(dir, &status, survey->error)) ||
                    user_has_access(&survey->policy->place.user, &status, X_OK) ||
                    (verdict.access < ACCESS_READ &&
                     !(is_home && verdict.rule && verdict.rule->origin.layer == LAYER_HOME)))
                        continue;
                TRY(policy_add(survey->policy, TMPFS, span_of(dir), &origin, survey->error));
                TRY(plan_deny(plan, dir, policy_rule(survey->policy, TMPFS), survey->error));
                plan_sort(plan);
        }
        return 0;
}

static int cover_all_closed_ancestors(struct survey *survey)
{
        const struct place *place = &survey->policy->place;

        if (!place->user.is_other)
                return 0;
        TRY(cover_closed_ancestors(survey, place->home));
        TRY(cover_closed_ancestors(survey, place->workdir));
        vector_each(path, &survey->plan->writable)
                TRY(cover_closed_ancestors(survey, *path));
        return 0;
}

static int add_rules(struct survey *survey)
{
        struct plan *plan = survey->plan;
        const struct list *rules = survey->policy->rules;

        if (is_dry_run(plan->policy))
                TRY(tools_add_pending(plan, survey->error));
        policy_each(rule, rules[CREATE_DIR])
                TRY(create_directory(plan, rule, survey->error));
        policy_each(rule, rules[DENY_READ])
                if (!is_absent_secret(plan, rule))
                        TRY(add_deny(survey, rule));
        policy_each(rule, rules[DENY_WRITE])
                if (rule->origin.layer != LAYER_PROTECTED)
                        TRY(add_deny(survey, rule));
        policy_each(rule, rules[TMPFS])
                TRY(add_deny(survey, rule));
        policy_each(rule, rules[ALLOW_WRITE])
                TRY(add_allow(survey, rule));
        policy_each(rule, rules[OVERLAY])
                TRY(add_allow(survey, rule));
        policy_each(rule, rules[ALLOW_READ])
                TRY(add_allow(survey, rule));

        if (survey->linked.count)
                plan_sort(plan);
        vector_each(rule, &survey->linked)
                TRY(add_linked_allow(survey, *rule));
        policy_each(rule, rules[ALLOW_UNIX_SOCKET])
                TRY(add_socket(plan, rule, survey->error));
        policy_each(rule, rules[UNPROTECT])
                TRY(add_unprotect(plan, rule, survey->error));
        TRY(glob_search(plan, &survey->patterns, survey->error));
        return srt_allows_examine(plan, survey->error);
}

/*
 * Shows what tools need from a hidden home, and the symlinks in $HOME and $PWD, by which the caller names
 * those directories.
 */
static int reveal_all(struct plan *plan, struct policy *policy, struct error *error)
{
        static const char *const variables[] = { "$HOME", "$PWD" };
        struct revealer revealer = { plan, policy, .error = error };

        if (!policy->hides_homes)
                return 0;
        array_each(variable, variables) {
                const char *value = getenv(*variable + 1);

                revealer.origin.file = *variable;
                if (value && value[0] == '/' &&
                    FOUND(probe_same(value,
                                     variable == variables ? policy->place.home : policy->place.workdir,
                                     error)))
                        TRY(reveal_whole(&revealer, value));
        }
        if (policy->has_own_defaults) {
                TRY(reveal_toolchains(&revealer));
                TRY(reveal_dotfiles(&revealer));
        } else {
                TRY(reveal_each_listed(&revealer, "claude_home", reveal_whole));
        }
        TRY(reveal_git_paths(&revealer));
        plan_sort(plan);
        return 0;
}

int plan_survey(struct plan *plan, struct policy *policy, struct error *error)
{
        struct survey survey = { .plan = plan, .policy = policy, .error = error };

        plan->policy = policy;

        int outcome = system_add_rules(policy, error);
        if (outcome >= 0)
                outcome = ssh_add_rules(plan, policy, error);
        if (outcome >= 0)
                outcome = homes_hide(plan, policy, error);
        if (outcome >= 0)
                outcome = add_rules(&survey);
        vector_free(&survey.patterns);
        vector_free(&survey.linked);
        TRY(outcome);
        plan_sort(plan);
        TRY(add_absent_secrets(plan, error));
        TRY(cover_all_closed_ancestors(&survey));
        TRY(homes_add_private_directories(plan, policy, error));
        TRY(kept_survey(plan, policy, error));
        TRY(reveal_all(plan, policy, error));
        TRY(kept_add_home(plan, policy, error)); /* after reveal_all(), which searches hidden directories */
        TRY(ssh_survey(plan, policy, error));
        TRY(devices_survey(plan, policy, error));
        TRY(protect_plan(plan, policy, error));
        TRY(aliases_deny(plan, policy, error));

        const char *workdir = policy->place.workdir;
        bool is_settled = !policy->workdir_withheld || (plan_decide(plan, workdir).access != ACCESS_READ &&
                                                        !is_hidden_by_default(plan, workdir));
        vector_each(entry, &plan->rules)
                is_settled = is_settled || (!rule_is_built_in(entry->rule) && !strcmp(entry->path, workdir));
        if (!is_settled)
                return policy_warn(policy, error,
                                   "the working directory, %s, is too wide to be writable by default; to "
                                   "allow: --allow-write .",
                                   workdir);
        return 0;
}
