#include "workspace/claude_folder.h"

#include "base/path.h"
#include "base/probe.h"
#include "policy/directories.h"
#include "workspace/placeholder.h"

/* Also an editor's temporary file for one: a rename() on the host would carry its mount to that name. */
static bool has_protected_name(const struct policy *policy, const char *dir, const char *name)
{
        policy_each(rule, policy->rules[DENY_WRITE]) {
                if (rule->origin.layer != LAYER_PROTECTED || !path_is_within(rule->text, dir))
                        continue;

                const char *own = path_below(rule->text, dir);
                if (!strcmp(name, own) || (strchr(own, '.') && strstr(name, own)))
                        return true;
        }
        return false;
}

static int has_only_protected_names(const struct policy *policy, const char *dir, struct error *error)
{
        scoped_dir listing = NULL;

        TRY(probe_list(dir, &listing, error));
        for (const struct dirent *entry; FOUND(probe_next(listing, &entry, error));)
                if (!has_protected_name(policy, dir, entry->d_name))
                        return false;
        return listing != NULL;
}

/*
 * srt's and Claude Code's settings promise that new files can be made there, and the landlock level would
 * fail the run for one. A held copy is one mount, so it can't have entries that are the host's.
 */
static int can_be_whole(const struct plan *plan, const struct claude_folder *folder, struct error *error)
{
        const struct policy *policy = plan->policy;
        char real[PATH_MAX];

        if (policy_rule(policy, CLAUDE_HOOK) && !place_is_broad(&policy->place, policy->place.workdir))
                return true;
        policy_each(lift, policy->rules[UNPROTECT])
                if (path_is_within(lift->text, folder->path))
                        return false;
        if (!folder->exists)
                return true;
        if (!policy->has_own_defaults || policy_isolation(policy) == ISOLATION_LANDLOCK ||
            !FOUND(probe_resolve(folder->path, real, error)) ||
            plan_decide(plan, real).access != ACCESS_WRITE)
                return false;
        vector_each(entry, &plan->rules)
                if (entry->rule->origin.layer != LAYER_PROTECTED && path_is_within(entry->path, real))
                        return false;
        if (policy_number(policy, HOLD_PROTECTED) ||
            place_is_broad(&policy->place, folder->rule->origin.base))
                return has_only_protected_names(policy, folder->path, error);
        return true;
}

int claude_folder_covers(struct claude_folders *folders, struct plan *plan, const struct rule *rule,
                         struct error *error)
{
        struct claude_folder *folder = folders->items;
        char dir[PATH_MAX];

        path_set(dir, rule->text);
        if (!path_strip_name(dir) || strcmp(path_name(dir), ".claude") != 0)
                return false;
        while (folder < folders->items + folders->count && strcmp(folder->path, dir) != 0)
                folder++;
        if (folder == folders->items + COUNT(folders->items))
                return false;
        if (!folder->path) {
                *folder = (struct claude_folder){ .rule = rule, .path = arena_string(&plan->arena, dir) };
                if (!folder->path)
                        return fail_memory(error);
                folders->count++;
                folder->exists = FOUND(placeholder_probe_real(dir, error));
                folder->is_whole = FOUND(can_be_whole(plan, folder, error));
        }
        return folder->is_whole && !(folder->exists && FOUND(probe_lstat(rule->text, NULL, error)));
}

static int reopen(struct plan *plan, const struct claude_folder *folder, const char *path,
                  struct error *error)
{
        struct rule rule = *folder->rule;

        rule.setting = ALLOW_WRITE;
        rule.text = path;
        rule.origin = (struct origin){
                .layer = LAYER_BASE, .file = "not protected in .claude", .literal = true, .reopens = true
        };
        return plan_add_rule(plan, rule, error);
}

/* The hidden subdirectories are Claude Code's own: it stages writes there. */
static int reopen_entries(struct plan *plan, const struct claude_folder *folder, struct error *error)
{
        scoped_dir listing = NULL;
        char dir[PATH_MAX], path[PATH_MAX];
        struct stat status;

        if (!FOUND(probe_resolve(folder->path, dir, error)))
                return 0;
        TRY(probe_list(dir, &listing, error));
        for (const struct dirent *entry; FOUND(probe_next(listing, &entry, error));)
                if (!has_protected_name(plan->policy, folder->path, entry->d_name) &&
                    path_join(path, dir, entry->d_name) && plan_decide(plan, path).access == ACCESS_WRITE &&
                    FOUND(probe_lstat(path, &status, error)) &&
                    (S_ISREG(status.st_mode) || (S_ISDIR(status.st_mode) && entry->d_name[0] != '.')))
                        TRY(reopen(plan, folder, path, error));
        return 0;
}

int claude_folders_protect(const struct claude_folders *folders, struct plan *plan, struct error *error)
{
        for (const struct claude_folder *folder = folders->items; folder < folders->items + folders->count;
             folder++) {
                if (!folder->is_whole || plan_is_unprotected(plan, folder->path))
                        continue;
                if (folder->exists) {
                        plan_sort(plan);
                        TRY(reopen_entries(plan, folder, error));
                }

                /* --explain and messages show a copy of the first rule, with the folder as its path. */
                struct rule *whole = arena_alloc(&plan->arena, sizeof(*whole));
                if (!whole)
                        return fail_memory(error);
                *whole = *folder->rule;
                whole->text = folder->path;
                TRY(plan_deny(plan, folder->path, whole, error));
        }
        return 0;
}
