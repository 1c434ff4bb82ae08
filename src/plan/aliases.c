#include "plan/aliases.h"

#include "base/path.h"
#include "plan/survey.h"
#include "plan/system.h"
#include "plan/table.h"

/* For a path that doesn't exist, the nearest directories above that do are compared. */
static bool is_same_place(const char *path, const char *alias)
{
        char a[PATH_MAX], b[PATH_MAX];

        path_set(a, path);
        path_set(b, alias);
        while (access(a, F_OK) < 0 && errno == ENOENT && !strcmp(path_name(a), path_name(b)) &&
               path_strip_name(a))
                path_strip_name(b);
        return is_same_file(a, b);
}

/* `holder` may be under another mount, and not what shows the path at all: then no alias is the same place.
 */
static int deny_elsewhere(struct plan *plan, const struct table *table, const struct host_mount *holder,
                          struct path_rule entry, struct error *error)
{
        char inside[PATH_MAX], alias[PATH_MAX];

        if (!path_join(inside, holder->root, path_below(entry.path, holder->path)))
                return 0;
        vector_each(mount, &table->mounts) {
                if (!mount->has_twin || strcmp(mount->device, holder->device) != 0 ||
                    !path_is_within(inside, mount->root) ||
                    !path_join(alias, mount->path, path_below(inside, mount->root)) ||
                    !strcmp(alias, entry.path) || system_owns(alias))
                        continue;

                enum access there = plan_decide(plan, alias).access;
                if (there < ACCESS_READ || there <= plan_decide(plan, entry.path).access ||
                    !is_same_place(entry.path, alias))
                        continue;
                TRY(survey_add(plan, alias, entry.setting, entry.rule, error));
                plan->rules.items[plan->rules.count - 1].placeholder = entry.placeholder;
        }
        return 0;
}

static int deny_all(struct plan *plan, struct policy *policy, const struct table *table, struct error *error)
{
        const struct origin origin = {
                .layer = LAYER_BASE, .file = "another mount of /proc", .literal = true, .firm = true
        };

        vector_each(holder, &table->mounts)
                for (size_t i = 0; holder->has_twin && i < plan->sorted; i++) {
                        struct path_rule entry = plan->rules.items[i];

                        if ((entry.setting == DENY_READ || entry.setting == DENY_WRITE) &&
                            path_is_within(entry.path, holder->path))
                                TRY(deny_elsewhere(plan, table, holder, entry, error));
                }
        vector_each(mount, &table->mounts) {
                if (strcmp(mount->type, "proc") != 0 || path_is_within(mount->path, "/proc"))
                        continue;
                TRY(policy_add(policy, DENY_READ, span_of(mount->path), &origin, error));
                TRY(survey_deny(plan, mount->path, policy_rule(policy, DENY_READ), error));
        }
        survey_sort(plan);
        return 0;
}

int aliases_deny(struct plan *plan, struct policy *policy, struct error *error)
{
        scoped_table table = { 0 };

        TRY(table_read(&table, error));
        return deny_all(plan, policy, &table, error);
}
