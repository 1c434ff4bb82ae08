#include "plan/plan.h"

#include <sys/mman.h>

#include "base/path.h"
#include "base/probe.h"
#include "plan/devices.h"
#include "plan/homes.h"
#include "plan/system.h"

void plan_free(struct plan *plan)
{
        /* This is for an early failure: once the monitor has started, that removes the directory. */
        if (plan->landlock_only.scratch)
                rmdir(plan->landlock_only.scratch);
        if (plan->scratch_lock > 0)
                close_fd(&plan->scratch_lock);
        vector_each(kept, &plan->home.kept)
                close_fd(&kept->lock);
        vector_free(&plan->home.kept);
        vector_free(&plan->env.git_settings);
        vector_free(&plan->home.names);
        array_each(listed, plan->home.listed)
                vector_free(&listed->names);
        record_free(&plan->record);
        vector_free(&plan->pending);
        vector_free(&plan->landlock_only.scratch_files);
        vector_free(&plan->env.redirections);
        vector_free(&plan->landlock_only.grants);
        vector_free(&plan->landlock_only.listable);
        vector_free(&plan->landlock_only.compared);
        vector_free(&plan->landlock_only.compared_names);
        vector_free(&plan->rules);
        vector_free(&plan->unprotected);
        git_config_cache_clear(&plan->git.cache);
        vector_free(&plan->git.configs);
        if (plan->git.reached)
                munmap(plan->git.reached, plan->git.reached_size);
        plan->git.reached = NULL;
        vector_free(&plan->git.made_inside);
        vector_free(&plan->view.covers);
        vector_free(&plan->view.stubs);
        vector_free(&plan->writable);
        vector_free(&plan->sockets);
        vector_free(&plan->noticed);
        vector_free(&plan->link_markers);
        vector_free(&plan->devices);
        vector_free(&plan->unsearched);
        vector_free(&plan->view.mounts);
        vector_free(&plan->view.pins);
        vector_free(&plan->mount_points.placeholders);
        vector_free(&plan->env.variables);
        arena_free(&plan->arena);
}

int plan_append(struct plan *plan, string_list *list, const char *text, struct error *error)
{
        const char *copy = arena_string(&plan->arena, text);

        return !copy || vector_push(list, copy) < 0 ? fail_memory(error) : 0;
}

bool is_dry_run(const struct policy *policy)
{
        return policy_rule(policy, EXPLAIN) || policy_number(policy, SHOW_POLICY) ||
               policy_number(policy, CLAUDE_HOOK);
}

int plan_add_pending(struct plan *plan, const char *path, struct error *error)
{
        char dir[PATH_MAX];

        for (bool more = path_set(dir, path);
             more && !plan_is_pending(plan, dir) && !FOUND(probe_access(dir, F_OK, error)) && errno == ENOENT;
             more = path_strip_name(dir))
                TRY(plan_append(plan, &plan->pending, dir, error));
        return 0;
}

bool plan_is_pending(const struct plan *plan, const char *path)
{
        return string_list_has(&plan->pending, path);
}

bool plan_has_pending_in(const struct plan *plan, const char *dir)
{
        vector_each(each, &plan->pending)
                if (path_is_within(*each, dir) && strcmp(*each, dir) != 0)
                        return true;
        return false;
}

/*
 * Its owner could chmod it, or enter it with CAP_DAC_OVERRIDE in a nested user namespace. And NFS with
 * root_squash may admit another user where it refuses root.
 */
bool plan_may_enter_unsearchable(const struct plan *plan, const struct stat *directory)
{
        return directory->st_uid == geteuid() || plan->policy->place.user.is_other;
}

struct path_verdict plan_decide(const struct plan *plan, const char *path)
{
        const path_rules sorted = { plan->rules.items, plan->sorted, plan->sorted };
        struct path_verdict verdict = decide_path(plan->policy, &sorted, path);

        if (!system_owns(path) || (verdict.access == ACCESS_HIDDEN && system_owns(verdict.rule->text)))
                return verdict;

        const struct rule *device = devices_rule(plan, path);
        return (struct path_verdict){ device ? ACCESS_WRITE : system_access(path), device };
}

enum access plan_access_above(const struct plan *plan, const char *path)
{
        char above[PATH_MAX];

        return path_set(above, path) && path_strip_name(above) ? plan_decide(plan, above).access
                                                               : ACCESS_HIDDEN;
}

bool plan_is_unprotected(const struct plan *plan, const char *path)
{
        vector_each(lifted, &plan->unprotected)
                if (path_is_within(path, *lifted))
                        return true;
        return false;
}

static int compare_with_placeholder(const void *path, const void *placeholder)
{
        return path_compare(path, ((const struct placeholder *)placeholder)->path);
}

const struct placeholder *plan_placeholder_at(const struct mount_point_plan *mount_points, const char *path)
{
        return mount_points->placeholders.count
                       ? bsearch(path, mount_points->placeholders.items, mount_points->placeholders.count,
                                 sizeof(struct placeholder), compare_with_placeholder)
                       : NULL;
}

int plan_explain(const struct plan *plan, const char *path, char *canonical, struct path_verdict *verdict,
                 struct error *error)
{
        scoped_resolved resolved = { 0 };

        TRY(resolve(&resolved, path, error));
        path_set(canonical, resolved.path);
        *verdict = plan_decide(plan, canonical);

        /* A hidden symlink can't be followed inside. */
        vector_each(link, &resolved.links) {
                struct path_verdict on_link = plan_decide(plan, *link);

                if (on_link.access < ACCESS_READ && !system_owns(*link)) {
                        *verdict = on_link;
                        path_set(canonical, *link);
                        break;
                }
        }
        return 0;
}

int plan_add(struct plan *plan, const char *path, enum setting_id setting, const struct rule *rule,
             struct error *error)
{
        const char *copy = arena_string(&plan->arena, path);

        return !copy || vector_push(&plan->rules, (struct path_rule){ copy, setting, rule }) < 0
                       ? fail_memory(error)
                       : 0;
}

int plan_add_rule(struct plan *plan, struct rule rule, struct error *error)
{
        struct rule *copy = arena_alloc(&plan->arena, sizeof(*copy));

        if (!copy || !(rule.text = arena_string(&plan->arena, rule.text)))
                return fail_memory(error);
        *copy = rule;
        return plan_add(plan, rule.text, rule.setting, copy, error);
}

void plan_sort(struct plan *plan)
{
        if (plan->sorted < plan->rules.count)
                path_rules_sort(&plan->rules);
        plan->sorted = plan->rules.count;
}

int plan_pin(struct plan *plan, const char *path, struct error *error)
{
        const char *copy = arena_string(&plan->arena, path);

        return !copy || vector_push(&plan->view.pins, (struct pin){ copy }) < 0 ? fail_memory(error) : 0;
}

int plan_guard_blocker(struct plan *plan, const char *path, const struct rule *rule, struct error *error)
{
        struct stat status;

        if (FOUND(probe(lstat_even_stale(path, &status) == 0, error)) && S_ISDIR(status.st_mode) &&
            plan_may_enter_unsearchable(plan, &status))
                return plan_add(plan, path, rule->setting == DENY_READ ? DENY_READ : DENY_WRITE, rule, error);
        return plan_pin(plan, path, error);
}

int plan_pin_resolved(struct plan *plan, const struct resolved *resolved, const struct rule *rule,
                      struct error *error)
{
        char blocker[PATH_MAX];

        vector_each(link, &resolved->links)
                TRY(plan_pin(plan, *link, error));
        if (resolved->state != PATH_BLOCKED)
                return 0;
        path_set(blocker, resolved->path);
        blocker[resolved->blocker_length] = '\0';
        return plan_guard_blocker(plan, blocker, rule, error);
}

int plan_deny(struct plan *plan, const char *path, const struct rule *rule, struct error *error)
{
        scoped_resolved resolved = { 0 };

        if (rule_is_built_in(rule) && home_lacks(plan, path) && path_set(resolved.path, path))
                resolved.state = PATH_ABSENT;
        else
                TRY(resolve(&resolved, path, error));
        TRY(plan_pin_resolved(plan, &resolved, rule, error));
        /* A link to /dev/null switches a file off. Denying it must not hide /dev/null. */
        if (resolved.state == PATH_NOWHERE ||
            (system_owns(resolved.path) && (resolved.links.count || rule_is_built_in(rule))))
                return 0;
        return plan_add(plan, resolved.path,
                        rule->setting == DENY_READ || rule->setting == TMPFS ? rule->setting : DENY_WRITE,
                        rule, error);
}

int plan_refuse_link(const struct rule *rule, const char *link, const char *target, struct error *error)
{
        return fail(
                error, ELOOP,
                "%s: %s is a symlink that a sandboxed command could have planted; if you mean %s, name that",
                rule_text(rule).text, link, target);
}

int plan_resolve_safely(const struct plan *plan, const struct rule *rule, char *canonical,
                        struct error *error)
{
        scoped_resolved resolved = { 0 };

        TRY(resolve(&resolved, rule->text, error));

        const char *suspect;
        if (FOUND(resolved_suspect_link(&resolved, &plan->policy->place, &plan->writable, &suspect, error)))
                return plan_refuse_link(rule, suspect, resolved.path, error);
        path_set(canonical, resolved.path);
        return 0;
}
