#include "plan/mounts.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/mountinfo.h"
#include "base/path.h"
#include "base/probe.h"
#include "plan/devices.h"
#include "plan/etc.h"
#include "plan/kept.h"
#include "plan/resolve.h"
#include "plan/system.h"

static int compare_mounts(const void *a, const void *b)
{
        return path_compare(((const struct mount *)a)->path, ((const struct mount *)b)->path);
}

static bool has_tmpfs_rule(const struct path_rule *entry)
{
        return entry && entry->setting == TMPFS; /* it sorts first on its path */
}

static bool must_exist(const struct plan *plan, const struct path_rule *entry)
{
        for (const struct path_rule *each = entry;
             each < plan->rules.items + plan->rules.count && !strcmp(each->path, entry->path); each++)
                if (each->setting == CREATE_DIR)
                        return true;
        return false;
}

/* A MOUNT_EMPTY shows nothing of the host's, so a well-known secret under it needs no mount. */
static bool needs_no_mount(const struct plan *plan, const struct path_rule *entry, const struct mount *parent,
                           struct path_verdict verdict)
{
        if (verdict.access == ACCESS_HIDDEN && parent->kind == MOUNT_EMPTY && verdict.rule &&
            verdict.rule->origin.layer == LAYER_SECRETS)
                return true;
        if (verdict.access != parent->access)
                return false;
        if (verdict.access == ACCESS_HIDDEN)
                return !must_exist(plan, entry);
        return !(verdict.access == ACCESS_PRIVATE && has_tmpfs_rule(entry));
}

/* Fills in the mount that a path needs on top of `parent`: 1 if it needs one, 0 if not. */
static int choose(struct plan *plan, const struct path_rule *entry, const struct mount *parent,
                  struct mount *mount, struct error *error)
{
        struct path_verdict verdict = plan_decide(plan, mount->path);
        bool parent_is_empty = parent && parent->kind == MOUNT_EMPTY;
        struct stat status;
        char target[PATH_MAX];

        mount->access = verdict.access;
        if (parent && (!parent->is_directory ||
                       (system_owns(mount->path) && (verdict.access != ACCESS_HIDDEN || parent_is_empty))))
                return 0;
        if (parent && needs_no_mount(plan, entry, parent, verdict))
                return 0;
        if (lstat_even_stale(mount->path, &status) < 0) {
                if (errno != ENOENT && errno != ENOTDIR && errno != EACCES && errno != ELOOP &&
                    errno != ENAMETOOLONG)
                        return fail_errno(error, "cannot look at %s", mount->path);

                const struct placeholder *placeholder = plan_placeholder_at(&plan->mount_points, mount->path);
                /* In a MOUNT_EMPTY, a mount point can be created even if the host has no such path. */
                if ((!parent_is_empty || verdict.access >= ACCESS_READ ||
                     verdict.rule->setting == DENY_READ) &&
                    !placeholder)
                        return 0;
                status = (struct stat){ .st_mode = placeholder && placeholder->kind != PLACEHOLDER_DIRECTORY
                                                           ? S_IFREG
                                                           : S_IFDIR };
        }

        mount->is_directory = S_ISDIR(status.st_mode);
        mount->device = status.st_dev;
        mount->inode = status.st_ino;
        if (S_ISLNK(status.st_mode)) {
                ssize_t length = parent_is_empty && verdict.access >= ACCESS_READ
                                         ? readlink(mount->path, target, sizeof(target))
                                         : 0;

                if (!length || !FOUND(probe(length > 0, error)))
                        return 0;
                mount->kind = MOUNT_LINK;
                mount->text = arena_copy(&plan->arena, target, (size_t)length);
                return mount->text ? 1 : fail_memory(error);
        }
        if (verdict.access == ACCESS_PRIVATE && !mount->is_directory)
                return has_tmpfs_rule(entry) ? fail(error, ENOTDIR, "%s: that is not a directory",
                                                    rule_text(entry->rule).text)
                                             : 0;

        const struct kept_directory *kept =
                verdict.access == ACCESS_PRIVATE ? kept_at(&plan->home, mount->path) : NULL;
        if (kept) {
                mount->source = kept->source;
                mount->device = kept->device;
                mount->inode = kept->inode;
        }
        if (verdict.access < ACCESS_READ)
                mount->kind = mount->is_directory ? MOUNT_EMPTY : MOUNT_BLANK;
        else if (verdict.access == ACCESS_OVERLAY && mount->is_directory)
                mount->kind = MOUNT_OVERLAY;
        else
                mount->kind = parent && parent->access == ACCESS_WRITE ? MOUNT_SEAL : MOUNT_HOST;
        return 1;
}

static int add_mount(struct plan *plan, struct mount mount, const struct path_rule *entry, bool is_fixed,
                     struct error *error)
{
        const struct mount *parent = NULL;

        if (plan->view.mounts.count) {
                parent = mount_containing(&plan->view.mounts, mount.path);
                mount.parent = (size_t)(parent - plan->view.mounts.items);
                if (!strcmp(parent->path, mount.path))
                        return 0;
        }

        int needed = is_fixed ? 1 : choose(plan, entry, parent, &mount, error);
        if (needed <= 0)
                return needed;
        return vector_push(&plan->view.mounts, mount) < 0 ? fail_memory(error) : 0;
}

/* Merges two sorted lists: the system's mounts, and the paths that rules name. */
static int merge(struct plan *plan, const struct mount *fixed, size_t count, struct error *error)
{
        const struct mount *end = fixed + count;
        const struct path_rule *first = plan->rules.items;

        TRY(add_mount(plan, (struct mount){ .path = "/" }, NULL, false, error));
        vector_each(entry, &plan->rules) {
                for (; fixed < end && path_compare(fixed->path, entry->path) <= 0; fixed++)
                        TRY(add_mount(plan, *fixed, NULL, true, error));
                if (entry == first || strcmp(entry[-1].path, entry->path) != 0)
                        TRY(add_mount(plan, (struct mount){ .path = entry->path }, entry, false, error));
        }
        for (; fixed < end; fixed++)
                TRY(add_mount(plan, *fixed, NULL, true, error));
        return 0;
}

static int compare_pins(const void *first, const void *second)
{
        const struct pin *a = first, *b = second;

        return a->mount != b->mount ? (a->mount < b->mount ? -1 : 1) : path_compare(b->path, a->path);
}

/* Pins the directories between a path and the writable mount that it is in. */
static int pin_ancestors(struct plan *plan, const char *path, const char *previous, struct error *error)
{
        char dir[PATH_MAX];

        path_set(dir, path);
        while (path_strip_name(dir) && !(path_is_within(previous, dir) && strcmp(previous, dir) != 0)) {
                const struct mount *holder = mount_containing(&plan->view.mounts, dir);

                if (holder->access != ACCESS_WRITE || !strcmp(holder->path, dir))
                        break;
                TRY(plan_pin(plan, dir, error));
        }
        return 0;
}

/* rename() of a directory would carry the mounts under it away from the paths that they protect. */
static int plan_pins(struct plan *plan, struct error *error)
{
        size_t kept = 0;

        for (size_t i = 0, count = plan->view.pins.count; i < count; i++)
                TRY(pin_ancestors(plan, plan->view.pins.items[i].path, "/", error));
        for (size_t i = 1; i < plan->view.mounts.count; i++)
                TRY(pin_ancestors(plan, plan->view.mounts.items[i].path, plan->view.mounts.items[i - 1].path,
                                  error));

        vector_each(pin, &plan->view.pins)
                pin->mount =
                        (size_t)(mount_containing(&plan->view.mounts, pin->path) - plan->view.mounts.items);
        vector_sort(&plan->view.pins, compare_pins);
        vector_each(pin, &plan->view.pins) {
                const struct mount *holder = mount_containing(&plan->view.mounts, pin->path);

                if (holder->kind == MOUNT_HOST && holder->access == ACCESS_WRITE &&
                    strcmp(holder->path, pin->path) != 0 &&
                    (!kept || compare_pins(pin, &plan->view.pins.items[kept - 1])))
                        plan->view.pins.items[kept++] = *pin;
        }
        plan->view.pins.count = kept;
        return 0;
}

static int compare_covers(const void *a, const void *b)
{
        return path_compare(((const struct cover *)a)->path, ((const struct cover *)b)->path);
}

/* Every denied path that has less access than its directory, whether or not it exists today. */
static int plan_covers(struct plan *plan)
{
        const char *last = "/";

        vector_each(entry, &plan->rules) {
                if ((entry->setting != DENY_READ && entry->setting != DENY_WRITE) ||
                    !strcmp(entry->path, last) || system_owns(entry->path))
                        continue;
                last = entry->path;

                enum access access = plan_decide(plan, entry->path).access,
                            around = plan_access_above(plan, entry->path);
                if (around >= ACCESS_READ && access < around && access != ACCESS_PRIVATE &&
                    mount_containing(&plan->view.mounts, entry->path)->kind != MOUNT_TEXT)
                        TRY(vector_push(&plan->view.covers,
                                        (struct cover){ entry->path, access == ACCESS_HIDDEN ? MOUNT_BLANK
                                                                                             : MOUNT_SEAL }));
        }
        vector_each(mount, &plan->view.mounts)
                if (mount->kind == MOUNT_TEXT)
                        TRY(vector_push(&plan->view.covers,
                                        (struct cover){ mount->path, MOUNT_TEXT,
                                                        (size_t)(mount - plan->view.mounts.items) }));
        vector_sort(&plan->view.covers, compare_covers);
        return 0;
}

static int check_workdir(const struct plan *plan, struct error *error)
{
        const char *workdir = plan->policy->place.workdir;
        struct path_verdict verdict = plan_decide(plan, workdir);

        if (verdict.access >= ACCESS_READ || !verdict.rule)
                return 0;
        vector_each(mount, &plan->view.mounts)
                if (path_is_within(mount->path, workdir))
                        return 0;
        return fail(error, ENOENT, "the working directory is hidden by %s; %sstart somewhere else",
                    rule_text(verdict.rule).text,
                    rule_is_firm(verdict.rule) ? "" : "add --allow-read ., or ");
}

/*
 * overlayfs would expose what submounts cover, so in a user namespace the kernel refuses such a lower
 * directory.
 */
static int check_overlays(const struct plan *plan, struct error *error)
{
        scoped_mountinfo table = { 0 };

        if (policy_rule(plan->policy, OVERLAY))
                TRY(mountinfo_read(&table, error));
        vector_each(ours, &plan->view.mounts)
                vector_each(theirs, &table.mounts)
                        if (ours->kind == MOUNT_OVERLAY && path_is_within(theirs->path, ours->path) &&
                            strcmp(theirs->path, ours->path) != 0)
                                return fail(error, EINVAL,
                                            "cannot overlay %s: another file system is mounted in it, at %s; "
                                            "name directories that hold no mount",
                                            ours->path, theirs->path);
        return 0;
}

int mounts_plan(struct plan *plan, struct error *error)
{
        TRY(system_add_mounts(plan, error));
        TRY(etc_add_mounts(plan, error));
        TRY(devices_add_mounts(plan, error));
        vector_sort(&plan->view.mounts, compare_mounts);

        scoped_vector mount_list fixed = plan->view.mounts;
        plan->view.mounts = (mount_list){ 0 };
        TRY(merge(plan, fixed.items, fixed.count, error));
        TRY(check_workdir(plan, error));
        TRY(check_overlays(plan, error));
        TRY(plan_pins(plan, error));
        return plan_covers(plan) < 0 ? fail_memory(error) : 0;
}
