#include "plan/aliases.h"

#include "base/mountinfo.h"
#include "base/path.h"
#include "base/probe.h"
#include "base/sort.h"
#include "plan/system.h"

/* The mounts of each file system that is mounted more than once. */
struct shared_mounts {
        struct arena arena;
        ancestry by_path;
        ancestry by_source; /* /DEVICE/ROOT: the part of the file system that it shows */
};

static void shared_mounts_free(struct shared_mounts *shared)
{
        vector_free(&shared->by_path);
        vector_free(&shared->by_source);
        arena_free(&shared->arena);
}

static bool source_of(const struct host_mount *mount, char *source)
{
        return path_join(source, "/", mount->device) &&
               path_append(source, mount->root + (mount->root[0] == '/'));
}

static int list_shared_mounts(struct shared_mounts *shared, const struct mountinfo *table)
{
        char source[PATH_MAX];

        vector_each(mount, &table->mounts) {
                if (!mount->has_twin || !source_of(mount, source))
                        continue;

                const char *copy = arena_string(&shared->arena, source);
                TRY(copy ? vector_push(&shared->by_source, (struct ancestor){ copy, mount }) : -ENOMEM);
                TRY(vector_push(&shared->by_path, (struct ancestor){ mount->path, mount }));
        }
        ancestry_sort(&shared->by_source);
        ancestry_sort(&shared->by_path);
        return 0;
}

/* For a path that doesn't exist, the nearest directories above that do are compared. */
static int is_same_place(const char *path, const char *alias, struct error *error)
{
        char a[PATH_MAX], b[PATH_MAX];

        path_set(a, path);
        path_set(b, alias);
        while (!FOUND(probe_access(a, F_OK, error)) && errno == ENOENT &&
               !strcmp(path_name(a), path_name(b)) && path_strip_name(a))
                path_strip_name(b);
        return probe_same(a, b, error);
}

/* If `holder` is itself mounted over, is_same_place() rejects every alias. */
static int deny_elsewhere(struct plan *plan, const struct shared_mounts *shared,
                          const struct host_mount *holder, struct path_rule entry, struct error *error)
{
        char inside[PATH_MAX], alias[PATH_MAX];

        if (!source_of(holder, inside) || !path_append(inside, path_below(entry.path, holder->path)))
                return 0;
        each_ancestor(source, &shared->by_source, inside) {
                const struct host_mount *mount = source->item;

                if (!path_join(alias, mount->path, path_below(inside, source->path)) ||
                    !strcmp(alias, entry.path) || system_owns(alias))
                        continue;

                enum access there = plan_decide(plan, alias).access;
                if (there < ACCESS_READ || there <= plan_decide(plan, entry.path).access ||
                    !FOUND(is_same_place(entry.path, alias, error)))
                        continue;
                TRY(plan_add(plan, alias, entry.setting, entry.rule, error));
                plan->rules.items[plan->rules.count - 1].placeholder = entry.placeholder;
        }
        return 0;
}

static int repeat_denies(struct plan *plan, const struct mountinfo *table, struct error *error)
{
        scoped(shared_mounts_free) struct shared_mounts shared = { 0 };

        if (list_shared_mounts(&shared, table) < 0)
                return fail_memory(error);
        for (size_t i = 0; i < plan->sorted; i++) {
                struct path_rule entry = plan->rules.items[i];

                if (entry.setting == DENY_READ || entry.setting == DENY_WRITE)
                        each_ancestor(holder, &shared.by_path, entry.path)
                                TRY(deny_elsewhere(plan, &shared, holder->item, entry, error));
        }
        return 0;
}

static int hide_other_procs(struct plan *plan, struct policy *policy, const struct mountinfo *table,
                            struct error *error)
{
        const struct origin origin = {
                .layer = LAYER_BASE, .file = "another mount of /proc", .literal = true, .firm = true
        };

        vector_each(mount, &table->mounts) {
                if (strcmp(mount->type, "proc") != 0 || path_is_within(mount->path, "/proc"))
                        continue;
                TRY(policy_add(policy, DENY_READ, span_of(mount->path), &origin, error));
                TRY(plan_deny(plan, mount->path, policy_rule(policy, DENY_READ), error));
        }
        return 0;
}

int aliases_deny(struct plan *plan, struct policy *policy, struct error *error)
{
        scoped_mountinfo table = { 0 };

        TRY(mountinfo_read(&table, error));
        TRY(repeat_denies(plan, &table, error));
        TRY(hide_other_procs(plan, policy, &table, error));
        plan_sort(plan);
        return 0;
}
