#include "plan/aliases.h"

#include <fcntl.h>

#include "base/buffer.h"
#include "base/path.h"
#include "plan/survey.h"
#include "plan/system.h"

enum {
        LARGEST_TABLE = 64 << 20
};

struct host_mount {
        const char *device, *root, *path, *type; /* `root` is what it shows of its file system */
        bool has_twin;
};

typedef VECTOR(struct host_mount) host_mounts;

/* Spaces and the like are written as \ooo. */
static const char *take_field(struct span *line, struct arena *arena)
{
        struct span field = { "", 0 };

        span_take_item(line, ' ', &field);

        char *text = arena_alloc(arena, field.length + 1), *end = text;
        for (size_t i = 0; text && i < field.length; i++) {
                const char *byte = field.data + i;
                bool is_escape = *byte == '\\' && i + 3 < field.length;

                *end++ = (char)(is_escape ? (byte[1] - '0') << 6 | (byte[2] - '0') << 3 | (byte[3] - '0')
                                          : *byte);
                i += is_escape ? 3 : 0;
        }
        return text;
}

static int compare_devices(const void *a, const void *b)
{
        return strcmp(((const struct host_mount *)a)->device, ((const struct host_mount *)b)->device);
}

static int read_mounts(host_mounts *mounts, struct arena *arena)
{
        scoped_buffer table = { 0 };
        struct span line, field;

        TRY(buffer_read_file(&table, AT_FDCWD, "/proc/self/mountinfo", LARGEST_TABLE));
        for (struct span rest = buffer_span(&table); span_take_item(&rest, '\n', &line);) {
                struct host_mount mount = { 0 };

                span_take_item(&line, ' ', NULL);
                span_take_item(&line, ' ', NULL);
                mount.device = take_field(&line, arena);
                mount.root = take_field(&line, arena);
                mount.path = take_field(&line, arena);
                while (span_take_item(&line, ' ', &field) && !span_is(field, "-"))
                        continue;
                mount.type = take_field(&line, arena);
                TRY(mount.device && mount.root && mount.path && mount.type ? vector_push(mounts, mount)
                                                                           : -ENOMEM);
        }
        vector_sort(mounts, compare_devices);
        for (size_t i = 1; i < mounts->count; i++)
                if (!compare_devices(&mounts->items[i - 1], &mounts->items[i]))
                        mounts->items[i - 1].has_twin = mounts->items[i].has_twin = true;
        return 0;
}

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
static int deny_elsewhere(struct plan *plan, const host_mounts *mounts, const struct host_mount *holder,
                          struct path_rule entry, struct error *error)
{
        char inside[PATH_MAX], alias[PATH_MAX];

        if (!path_join(inside, holder->root, path_below(entry.path, holder->path)))
                return 0;
        vector_each(mount, mounts) {
                if (!mount->has_twin || compare_devices(mount, holder) ||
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

static int deny_all(struct plan *plan, struct policy *policy, const host_mounts *mounts, struct error *error)
{
        const struct origin origin = {
                .layer = LAYER_BASE, .file = "another mount of /proc", .literal = true, .firm = true
        };

        vector_each(holder, mounts)
                for (size_t i = 0; holder->has_twin && i < plan->sorted; i++) {
                        struct path_rule entry = plan->rules.items[i];

                        if ((entry.setting == DENY_READ || entry.setting == DENY_WRITE) &&
                            path_is_within(entry.path, holder->path))
                                TRY(deny_elsewhere(plan, mounts, holder, entry, error));
                }
        vector_each(mount, mounts) {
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
        scoped(arena_free) struct arena arena = { 0 };
        host_mounts mounts = { 0 };
        int outcome = read_mounts(&mounts, &arena);

        if (outcome < 0)
                error_set(error, "cannot list the host's mounts: %s; as root, run mount -t proc proc /proc",
                          strerror(-outcome));
        else
                outcome = deny_all(plan, policy, &mounts, error);
        vector_free(&mounts);
        return outcome;
}
