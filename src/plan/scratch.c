#include "plan/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/path.h"

/* In /tmp first, which other sandboxes hide. */
static bool make_directory(char *path)
{
        const char *const parents[] = { "/tmp", "/dev/shm", getenv("TMPDIR") };

        array_each(parent, parents)
                if (*parent && realpath(*parent, path) && path_append(path, "cordon-XXXXXX") && mkdtemp(path))
                        return true;
        return false;
}

int scratch_make(struct plan *plan, struct error *error)
{
        const struct user *user = &plan->policy->place.user;
        struct rule *rule = arena_alloc(&plan->arena, sizeof(*rule));
        char *path = arena_alloc(&plan->arena, PATH_MAX);

        if (!rule || !path)
                return fail_memory(error);
        if (!make_directory(path))
                return fail_errno(error, "cannot make a private directory in /tmp, /dev/shm or $TMPDIR");
        plan->scratch = path;
        if (user->is_other && lchown(path, user->uid, user->gid) < 0)
                return fail_errno(error, "cannot give %s to user %u", path, user->uid);
        /* No lock is meant to take this away. */
        *rule = (struct rule){ .setting = ALLOW_WRITE, { LAYER_MANAGED, "the private TMPDIR" }, path };
        return plan_add(plan, path, ALLOW_WRITE, rule, error);
}

int scratch_furnish(const struct plan *plan, struct error *error)
{
        const struct user *user = &plan->policy->place.user;
        char path[PATH_MAX];

        /* They stand in for caches that another user can't reach. */
        policy_each(rule, plan->policy->rules[CACHE])
                if (user->is_other && path_join(path, plan->scratch, rule->text) &&
                    (mkdir(path, 0700) == 0 ? lchown(path, user->uid, user->gid) < 0 : errno != EEXIST))
                        return fail_errno(error, "cannot make %s", path);
        vector_each(mount, &plan->mounts) {
                if (mount->kind != MOUNT_TEXT || !path_is_within(mount->path, "/dev") ||
                    !path_join(path, plan->scratch, path_name(mount->path)))
                        continue;

                scoped_fd file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
                if (file < 0 ||
                    write(file, mount->bytes->data, mount->bytes->length) != (ssize_t)mount->bytes->length)
                        return fail_errno(error, "cannot write %s", path);
        }
        return 0;
}

static bool remove_entry(int dir, const char *name)
{
        return unlinkat(dir, name, 0) == 0 || unlinkat(dir, name, AT_REMOVEDIR) == 0;
}

static DIR *open_up(int dir, const char *name)
{
        scoped_fd handle = open_beneath(dir, name, O_PATH | O_DIRECTORY);

        return handle >= 0 && chmod(fd_path(handle).text, S_IRWXU) == 0 ? opendir(fd_path(handle).text)
                                                                        : NULL;
}

/* Moves what it can't remove to the top, so that no depth is too great. Returns whether anything was done. */
static bool empty_into(DIR *top, const char *name, unsigned long *serial)
{
        scoped_dir listing = open_up(dirfd(top), name);
        bool has_changed = false;
        char fresh[32];

        for (const struct dirent *entry; listing && (entry = next_entry(listing));) {
                bool is_gone = remove_entry(dirfd(listing), entry->d_name);
                scoped_dir opened = is_gone ? NULL : open_up(dirfd(listing), entry->d_name);

                do
                        snprintf(fresh, sizeof(fresh), "%lu", ++*serial);
                while (opened && faccessat(dirfd(top), fresh, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
                has_changed |= is_gone ||
                               (opened && renameat(dirfd(listing), entry->d_name, dirfd(top), fresh) == 0);
        }
        return has_changed;
}

void scratch_remove(const char *path)
{
        scoped_fd root = open_canonical("/", O_PATH);
        scoped_dir top = open_up(root, path);
        unsigned long serial = 0;

        for (bool has_changed = top; has_changed;) {
                has_changed = false;
                rewinddir(top);
                for (const struct dirent *entry; (entry = next_entry(top));)
                        has_changed |= remove_entry(dirfd(top), entry->d_name) ||
                                       empty_into(top, entry->d_name, &serial);
        }
        rmdir(path);
}
