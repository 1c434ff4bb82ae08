#include "plan/srt_allows.h"

#include "base/path.h"
#include "plan/resolve.h"

/* srt binds a link's target back at the link's name, and only if no other deny is in or around the target. */
static bool link_meets_deny(const struct plan *plan, const char *link, const char *target)
{
        const char *around = NULL;

        vector_each(deny, &plan->rules) {
                if (deny->setting != DENY_READ || deny->rule->origin.dialect == DIALECT_CORDON)
                        continue;
                if (path_is_within(deny->path, target))
                        return true;
                if (!path_is_within(target, deny->path))
                        continue;
                if (!path_is_within(link, deny->path) || (around && strcmp(around, deny->path) != 0))
                        return true;
                around = deny->path;
        }
        return false;
}

static int examine(const struct plan *plan, struct path_rule *allow, struct error *error)
{
        const struct rule *rule = allow->rule;
        scoped_resolved whole = { 0 };
        scoped_resolved parent = { 0 };
        char path[PATH_MAX];
        struct stat status;

        if (lstat_even_stale(allow->path, &status) < 0)
                return fail_errno(error, "cannot look at %s", allow->path);
        allow->is_file = !S_ISDIR(status.st_mode);
        TRY(resolve(&whole, rule->text, error));
        if (!whole.links.count)
                return 0;

        path_set(path, rule->text);
        path_strip_name(path);
        TRY(resolve(&parent, path, error));
        /* srt skips a write path that has a symlink anywhere in it. */
        allow->yields = rule->setting == ALLOW_WRITE ||
                        !path_join(path, parent.path, path_name(rule->text)) ||
                        (strcmp(path, whole.path) != 0 && link_meets_deny(plan, path, whole.path));
        return 0;
}

int srt_allows_examine(struct plan *plan, struct error *error)
{
        vector_each(entry, &plan->rules) {
                const struct rule *rule = entry->rule;

                if (rule->origin.dialect == DIALECT_SRT &&
                    (rule->setting == ALLOW_READ || rule->setting == ALLOW_WRITE) && !rule->path.wildcard_at)
                        TRY(examine(plan, entry, error));
        }
        return 0;
}
