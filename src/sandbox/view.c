/*
 * Everything that isn't the host's comes from one tmpfs, the props: mount number N has the entry "N" there.
 * So a directory of ours can be shown read-only at once, and still be given mount points from behind.
 */
#include "sandbox/view.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/path.h"
#include "plan/system.h"
#include "policy/amount.h"
#include "sandbox/diagnose.h"
#include "sandbox/overlay.h"
#include "sandbox/tree.h"

enum {
        INERT = ATTR_NO_SUID | ATTR_NO_DEVICES
};

struct view {
        const struct plan *plan;
        struct props props; /* on the host's /proc, the one place that nothing is ever taken from */
        int root;
        int proc; /* made at the outset, while the host's can still be copied */
        bool borrows_proc;
        struct props *backstage;
        const struct pin *next_pin;
        struct error *error;
        VECTOR(int) overlays; /* by mount, if there is any; -1 for the other kinds */
};

struct prop_name {
        char text[32];
};

static struct prop_name numbered(size_t index)
{
        struct prop_name name;

        snprintf(name.text, sizeof(name.text), "%zu", index);
        return name;
}

static struct prop_name prop_name(const struct view *view, const struct mount *mount)
{
        return numbered((size_t)(mount - view->plan->mounts.items));
}

int props_text(const struct props *props, size_t mount)
{
        return tree_copy(props->dir, numbered(mount).text, ATTR_READ_ONLY);
}

int props_edit_text(const struct props *props, size_t mount)
{
        return openat(props->dir, numbered(mount).text, O_RDWR | O_CLOEXEC);
}

int props_blank_file(const struct props *props)
{
        return tree_copy(props->dir, "blank", ATTR_READ_ONLY);
}

int props_empty_directory(const struct props *props)
{
        return tree_copy(props->dir, "empty", ATTR_READ_ONLY);
}

/* A descriptor from before the clone can't be mounted from, so the path is opened again, and compared. */
static int copy_from_host(const struct mount *mount, unsigned attributes)
{
        scoped_fd source = open_canonical(mount->path, O_PATH);
        struct stat status = { 0 }; /* as the planner has it of a stale mount */

        if (source < 0 || (fstat(source, &status) < 0 && mount->inode))
                return -1;
        if (mount->kind == MOUNT_HOST && (status.st_dev != mount->device || status.st_ino != mount->inode)) {
                errno = ESTALE;
                return -1;
        }
        return tree_copy(source, "", attributes);
}

static int make_directory(const struct view *view, const struct mount *mount)
{
        bool is_shared = !strcmp(mount->path, "/tmp") || !strcmp(mount->path, "/dev/shm");
        mode_t mode = mount->access != ACCESS_PRIVATE ? 0555 : is_shared ? 01777 : 0755;

        if (mkdirat(view->props.dir, prop_name(view, mount).text, mode) < 0)
                return -1;
        return tree_copy(view->props.dir, prop_name(view, mount).text,
                         mount->access == ACCESS_PRIVATE ? 0 : ATTR_READ_ONLY);
}

static struct span text_of(const struct mount *mount)
{
        return mount->bytes ? *mount->bytes : span_of(mount->text);
}

static int make_text(const struct view *view, const struct mount *mount)
{
        struct span text = text_of(mount);
        scoped_fd file = openat(view->props.dir, prop_name(view, mount).text, O_WRONLY | O_CREAT | O_CLOEXEC,
                                mount->bytes ? 0600 : 0644);

        if (file < 0 || write(file, text.data, text.length) != (ssize_t)text.length)
                return -1;
        return tree_copy(file, "", ATTR_READ_ONLY);
}

static int make_tree(const struct view *view, const struct mount *mount, int target)
{
        static const char *const pts_options[] = { "ptmxmode", "0666", "mode", "0620", NULL };

        switch (mount->kind) {
        case MOUNT_HOST:
                return copy_from_host(mount, mount->access == ACCESS_WRITE ? INERT : INERT | ATTR_READ_ONLY);
        case MOUNT_SEAL:
                return tree_copy(target, "", ATTR_READ_ONLY);
        case MOUNT_EMPTY:
                return make_directory(view, mount);
        case MOUNT_TEXT:
                return make_text(view, mount);
        case MOUNT_DEVICE: /* it can still be written, but root can't chmod the host's */
                return copy_from_host(mount, ATTR_READ_ONLY | ATTR_NO_SUID | ATTR_NO_EXEC);
        case MOUNT_PROC:
                return fcntl(view->proc, F_DUPFD_CLOEXEC, 0);
        case MOUNT_OVERLAY:
                return view->overlays.items ? take_fd(&view->overlays.items[mount - view->plan->mounts.items])
                                            : -1;
        case MOUNT_PTS:
                return tree_new("devpts", pts_options, ATTR_NO_SUID | ATTR_NO_EXEC);
        default:
                return props_blank_file(&view->props);
        }
}

/* Makes a mount point, or a link, in a directory of ours. */
static int make_entry(const struct view *view, const struct mount *mount)
{
        const struct mount *parent = &view->plan->mounts.items[mount->parent];
        const char *name = path_name(mount->path);
        char above[PATH_MAX];

        if (!path_join(above, prop_name(view, parent).text, path_below(mount->path, parent->path)))
                return errno = ENAMETOOLONG, -1;
        path_strip_name(above);

        scoped_fd dir = open_beneath(view->props.dir, above, O_PATH | O_DIRECTORY);
        if (dir < 0 && errno == ENOENT)
                dir = make_directories(view->props.dir, above, 0755);
        if (dir < 0)
                return -1;
        if (mount->kind == MOUNT_LINK)
                return symlinkat(mount->text, dir, name);
        return mount->is_directory ? mkdirat(dir, name, 0755) : mknodat(dir, name, S_IFREG, 0);
}

/*
 * What isn't about a process is the machine's, and guarded by ownership alone: root could write or chmod it.
 * That is some sixty mounts. A bind inherits its flags, so while /proc itself is read-only each takes one
 * call.
 */
static int seal_machine_entries(int proc)
{
        static const char *const controls[] = { "sys", "sysrq-trigger", "irq", "bus" };
        scoped_dir listing = fchdir(proc) == 0 && tree_set_read_only(proc, true) == 0 ? opendir(".") : NULL;
        const struct dirent *entry;

        if (!listing)
                return -1;
        if (geteuid() != 0) {
                array_each(name, controls)
                        if (mount(*name, *name, NULL, MS_BIND, NULL) < 0 && errno != ENOENT)
                                return -1;
                return tree_set_read_only(proc, false);
        }
        while ((errno = 0, entry = next_entry(listing)))
                if (entry->d_type != DT_LNK && !isdigit((unsigned char)entry->d_name[0]) &&
                    mount(entry->d_name, entry->d_name, NULL, MS_BIND, NULL) < 0)
                        return -1;
        return errno ? -1 : tree_set_read_only(proc, false);
}

static int guard_proc(const struct view *view)
{
        static const char *const revealing[] = { "keys", "timer_list" };
        scoped_fd proc = open_beneath(view->root, "proc", O_PATH);

        if (proc < 0)
                return -1;
        /* With no capabilities, not even root's servers could take a low port.
         * This network is the command's own. */
        if (policy_number(view->plan->policy, NET) != NET_HOST && !view->borrows_proc) {
                scoped_fd setting = open_beneath(proc, "sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY);

                if (setting < 0 || write(setting, "0", 1) < 0)
                        return -1;
        }
        /* Any cover would keep an inner sandbox from having a fresh /proc. */
        if (policy_number(view->plan->policy, ALLOW_NESTING))
                return 0;
        array_each(name, revealing) {
                scoped_fd entry = open_beneath(proc, *name, O_PATH);

                if (entry >= 0 ? tree_attach(props_blank_file(&view->props), entry) < 0 : errno != ENOENT)
                        return -1;
        }
        return view->borrows_proc ? 0 : seal_machine_entries(proc);
}

static int fail_to_mount(const struct view *view, const struct mount *mount)
{
        if (errno == ESTALE || errno == ELOOP)
                return fail(view->error, ESTALE,
                            "%s was replaced while the sandbox was being set up; try again", mount->path);
        if (errno == ENOENT && system_owns(mount->path))
                return fail(view->error, ENOENT,
                            "this system has no %s; as root, run mount -t devtmpfs devtmpfs /dev",
                            mount->path);
        if (errno == ENOSPC)
                return fail(view->error, ENOSPC,
                            "cannot mount %s: the rules need more mounts than fs.mount-max allows; name "
                            "folders, not each file",
                            mount->path);
        return fail_errno(view->error, "cannot mount %s", mount->path);
}

static int apply(struct view *view, const struct mount *mount)
{
        if (view->plan->mounts.items[mount->parent].kind == MOUNT_EMPTY && make_entry(view, mount) < 0)
                return fail_to_mount(view, mount);
        if (mount->kind == MOUNT_LINK)
                return 0;

        scoped_fd target = open_beneath(view->root, mount->path, O_PATH | O_NOFOLLOW);
        if (target < 0 && errno == ENOENT && mount->access == ACCESS_HIDDEN)
                return 0; /* it has just gone, so there is nothing to hide */
        if (target < 0)
                return fail_to_mount(view, mount);
        if (mount->kind == MOUNT_PROC &&
            tree_attach(fcntl(view->backstage->dir, F_DUPFD_CLOEXEC, 0), target) < 0)
                return fail_to_mount(view, mount);
        if (tree_attach(make_tree(view, mount, target), target) < 0 ||
            (mount->kind == MOUNT_PROC && guard_proc(view) < 0))
                return fail_to_mount(view, mount);
        return 0;
}

/*
 * A name can't be renamed or removed while it is a mount point anywhere in the namespace. So the pins go on
 * a second copy of the writable tree, backstage, and the copy in view stays one mount that files can move in.
 */
static int pin_names(struct view *view, const struct mount *mount)
{
        const struct plan *plan = view->plan;
        const struct pin *end = plan->pins.items + plan->pins.count;
        scoped_fd tree = copy_from_host(mount, INERT | ATTR_READ_ONLY);
        scoped_fd stand = make_directories(view->backstage->dir, prop_name(view, mount).text, 0755);

        if (tree < 0 || stand < 0 || tree_attach(fcntl(tree, F_DUPFD_CLOEXEC, 0), stand) < 0)
                return fail_to_mount(view, mount);
        for (; view->next_pin < end && &plan->mounts.items[view->next_pin->mount] == mount;
             view->next_pin++) {
                scoped_fd name = open_beneath(tree, path_below(view->next_pin->path, mount->path),
                                              O_PATH | O_NOFOLLOW);
                struct stat status;

                if (name < 0 && errno == ENOENT)
                        continue;

                /* What can't be looked at is the top of a stale mount. */
                bool is_file = name >= 0 && fstat(name, &status) == 0 && !S_ISDIR(status.st_mode);
                if (name < 0 ||
                    tree_attach(tree_copy(view->props.dir, is_file ? "blank" : "empty", 0), name) < 0)
                        return fail_errno(view->error, "cannot keep %s from being renamed",
                                          view->next_pin->path);
        }
        return 0;
}

/* The kernel refuses a fresh /proc where parts of the present one are covered, as they are in a container. */
static int make_proc(struct view *view)
{
        view->proc = tree_new("proc", NULL, INERT | ATTR_NO_EXEC);
        view->borrows_proc = view->proc < 0 && errno == EPERM;
        if (view->borrows_proc && policy_isolation(view->plan->policy) == ISOLATION_FULL)
                return fail(view->error, ENOTSUP,
                            "cannot mount a fresh /proc, because parts of this one are covered, as in a "
                            "container; "
                            "to accept that the command can list the container's processes: --weak-proc");
        /* It is a user namespace that closes the memory of the container's processes to the command. */
        if (view->borrows_proc && system_user_namespace() == view->plan->callers_user_namespace)
                return fail(view->error, ENOTSUP,
                            "--weak-proc needs user namespaces; allow those, or leave /proc uncovered");
        /* All of it read-only: the files of the user's other processes would be the command's to write.
         * But an inner sandbox has to write its id maps. */
        if (view->borrows_proc)
                view->proc = tree_copy(AT_FDCWD, "/proc",
                                       policy_number(view->plan->policy, ALLOW_NESTING) ? 0 : ATTR_READ_ONLY);
        return view->proc < 0
                       ? diagnose_namespaces(fail_errno(view->error, "cannot mount /proc"), view->error)
                       : 0;
}

/* overlayfs takes paths. The props have one until the new root covers them. */
static int make_overlays(struct view *view)
{
        char store[64];

        if (!policy_rule(view->plan->policy, OVERLAY))
                return 0;
        vector_each(mount, &view->plan->mounts) {
                snprintf(store, sizeof(store), "/proc/%s", prop_name(view, mount).text);

                scoped_fd tree = mount->kind == MOUNT_OVERLAY ? overlay_make(mount, store, view->error) : -1;
                TRY(mount->kind == MOUNT_OVERLAY ? tree : 0);
                if (vector_push(&view->overlays, tree) < 0)
                        return fail_memory(view->error);
                take_fd(&tree);
        }
        return 0;
}

/* The limit is for the command, so cordon's own files come on top. Empty files take memory too. */
static int make_props(const struct plan *plan)
{
        const struct policy *policy = plan->policy;
        uint64_t room = policy_size(policy, policy_rule(policy, TMP_SIZE) ? TMP_SIZE : MEMORY);
        uint64_t page = (uint64_t)getpagesize(), own = 0;
        char size[32], inodes[32];

        vector_each(mount, &plan->mounts)
                own += mount->kind == MOUNT_TEXT ? (text_of(mount).length + page - 1) / page * page : 0;
        snprintf(size, sizeof(size), "%" PRIu64, room + own);
        snprintf(inodes, sizeof(inodes), "%" PRIu64, room / 1024 + 16 * plan->mounts.count);
        return tree_new("tmpfs",
                        (const char *const[]){ "mode", "0755", room ? "size" : NULL, size, "nr_inodes",
                                               inodes, NULL },
                        INERT);
}

static int set_the_stage(struct view *view)
{
        const struct mount *root = view->plan->mounts.items;
        scoped_fd place = open_canonical("/proc", O_PATH);

        /* Or what the host mounts later would arrive here, writable. */
        if (place < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
                return errno == EINVAL ? fail(view->error, EINVAL,
                                              "this is a chroot whose root is no mount point; before you "
                                              "enter it, run "
                                              "mount --rbind DIR DIR")
                                       : diagnose_namespaces(
                                                 fail_errno(view->error, "cannot make the mounts private"),
                                                 view->error);

        TRY(make_proc(view));
        view->props.dir = make_props(view->plan);
        if (view->props.dir < 0 || tree_attach(fcntl(view->props.dir, F_DUPFD_CLOEXEC, 0), place) < 0 ||
            mknodat(view->props.dir, "blank", S_IFREG, 0) < 0 ||
            mkdirat(view->props.dir, "empty", 0555) < 0 ||
            (view->backstage->dir = tree_copy(view->props.dir, "", 0)) < 0)
                return fail_errno(view->error, "cannot mount a tmpfs");
        TRY(make_overlays(view));

        view->root = make_tree(view, root, -1);
        if (view->root < 0 || tree_attach(fcntl(view->root, F_DUPFD_CLOEXEC, 0), place) < 0)
                return fail_to_mount(view, root);
        return 0;
}

static int change_root(const struct view *view)
{
        if (fchdir(view->root) < 0)
                return fail_errno(view->error, "cannot enter the new root");
        /* The old root ends up on top of the new one, from where it can be dropped. */
        view->backstage->has_pivoted = syscall(SYS_pivot_root, ".", ".") == 0;
        if (view->backstage->has_pivoted)
                return umount2(".", MNT_DETACH) < 0 ? fail_errno(view->error, "cannot drop the old root") : 0;
        if (errno != EINVAL)
                return fail(view->error, errno,
                            "cannot change the root: %s; in a container, use the seccomp profile of "
                            "containers.md in cordon's manual",
                            strerror(errno));

        /* An initramfs can't be moved, nor can a chroot in a shared mount. To get out of a chroot of our own
         * takes a capability, or a descriptor of a directory outside, and the command has neither. */
        if (policy_number(view->plan->policy, ALLOW_NESTING))
                return fail(view->error, EINVAL,
                            "--allow-nesting can't work in an initramfs or a chroot; switch_root first");
        return chroot(".") < 0 ? fail_errno(view->error, "cannot change the root") : 0;
}

static int build(struct view *view)
{
        const struct plan *plan = view->plan;

        TRY(set_the_stage(view));
        for (size_t i = 1; i < plan->mounts.count; i++)
                TRY(apply(view, &plan->mounts.items[i]));
        while (plan->pins.count && view->next_pin < plan->pins.items + plan->pins.count)
                TRY(pin_names(view, &plan->mounts.items[view->next_pin->mount]));

        TRY(change_root(view));
        if (chdir(plan->policy->place.workdir) < 0)
                return fail_errno(view->error, "cannot enter %s", plan->policy->place.workdir);
        return 0;
}

int view_enter(const struct plan *plan, struct props *props, struct error *error)
{
        struct view view = { plan, { -1 }, -1, -1, false, props, plan->pins.items, error };
        mode_t mask = umask(0);
        int outcome = build(&view);

        umask(mask);
        close_fd(&view.props.dir);
        close_fd(&view.root);
        close_fd(&view.proc);
        vector_each(overlay, &view.overlays)
                close_fd(overlay);
        vector_free(&view.overlays);
        props->borrows_proc = view.borrows_proc;
        return outcome;
}
