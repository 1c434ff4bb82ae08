#include "plan/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/walk.h"

enum {
        MAX_REMOVAL_DEPTH = 8
};

#define PREFIX "cordon-run."

static int open_with_chmod(int dir, const char *name)
{
        scoped_fd handle = open_beneath(dir, name, O_PATH | O_DIRECTORY);

        return handle >= 0 && chmod(fd_path(handle).text, S_IRWXU) == 0 ? take_fd(&handle) : -1;
}

/* The command may have chmod'ed it to 0. */
static void remove_if_unlocked(int parent, const char *name, const char *path)
{
        scoped_fd dir = open_beneath(parent, name, O_RDONLY | O_DIRECTORY);

        if (dir < 0 && errno == EACCES) {
                scoped_fd handle = open_with_chmod(parent, name);

                dir = open_beneath(handle, "", O_RDONLY | O_DIRECTORY);
        }
        if (dir >= 0 && flock(dir, LOCK_EX | LOCK_NB) == 0)
                scratch_remove(path);
}

/* Removes the directories of runs whose monitor was killed, with the rights that their command had. */
static void remove_stale(const char *parent, const struct user *user)
{
        uid_t owner = user->is_other ? user->uid : geteuid();
        scoped_dir listing = opendir(parent);
        char path[PATH_MAX];
        struct stat status;

        for (const struct dirent *entry; listing && (entry = next_entry(listing));) {
                if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0 ||
                    strlen(entry->d_name) != strlen(PREFIX "XXXXXX") ||
                    !path_join(path, parent, entry->d_name) || lstat(path, &status) < 0 ||
                    status.st_uid != owner)
                        continue;
                setfsuid(owner);
                remove_if_unlocked(dirfd(listing), entry->d_name, path);
                setfsuid(geteuid());
        }
}

/* Returns the locked directory, or fails like a system call. */
static int make_locked(const char *parent, char *path)
{
        struct stat status;

        while (path_join(path, parent, PREFIX "XXXXXX") && mkdtemp(path)) {
                scoped_fd dir = open_canonical(path, O_RDONLY | O_DIRECTORY);
                bool is_locked = dir >= 0 && flock(dir, LOCK_SH) == 0 && fstat(dir, &status) == 0;
                int code = errno;

                /* Until it was locked, another run could take it for a stale one and remove it. */
                if (is_locked && status.st_nlink)
                        return take_fd(&dir);
                if (!is_locked && code != ENOENT) {
                        rmdir(path);
                        errno = code;
                        break;
                }
        }
        return -1;
}

/* In /tmp first, which other sandboxes hide. */
static int make_directory(struct plan *plan, char *path, struct error *error)
{
        const char *const parents[] = { "/tmp", "/dev/shm", getenv("TMPDIR") };
        char canonical[PATH_MAX];

        array_each(parent, parents)
                if (*parent && FOUND(probe(realpath(*parent, canonical) &&
                                                   (plan->scratch_lock = make_locked(canonical, path)) >= 0,
                                           error))) {
                        remove_stale(canonical, &plan->policy->place.user);
                        return true;
                }
        return false;
}

/* In the managed layer, so that no `lock` setting removes these rules. */
static int allow_writing(struct plan *plan, const char *path, const char *why, struct error *error)
{
        return plan_add_rule(plan,
                             (struct rule){ .setting = ALLOW_WRITE,
                                            .origin = { .layer = LAYER_MANAGED, .file = why },
                                            .text = path },
                             error);
}

const char *scratch_add_directory(struct plan *plan, const char *name)
{
        const char *path = arena_printf(&plan->arena, "%s/%s", plan->landlock_only.scratch, name);

        return path && vector_push(&plan->landlock_only.scratch_files, (struct scratch_file){ path }) == 0
                       ? path
                       : NULL;
}

int scratch_add_private_directories(struct plan *plan, struct error *error)
{
        if (plan->home.runtime) {
                const char *dir = scratch_add_directory(plan, "XDG_RUNTIME_DIR");

                if (!dir || !(dir = arena_printf(&plan->arena, "XDG_RUNTIME_DIR=%s", dir)) ||
                    vector_push(&plan->env.redirections, dir) < 0)
                        return fail_memory(error);
        }
        /* These replace the caches that another user can't reach. */
        policy_each(rule, plan->policy->rules[CACHE])
                if (plan->policy->place.user.is_other && !scratch_add_directory(plan, rule->text))
                        return fail_memory(error);
        return 0;
}

int scratch_make(struct plan *plan, struct error *error)
{
        const struct user *user = &plan->policy->place.user;
        char *path = arena_alloc(&plan->arena, PATH_MAX);

        if (!path)
                return fail_memory(error);
        if (!FOUND(make_directory(plan, path, error)))
                return fail_errno(error, "cannot make a private directory in /tmp, /dev/shm or $TMPDIR");
        plan->landlock_only.scratch = path;
        if (user->is_other && lchown(path, user->uid, user->gid) < 0)
                return fail_errno(error, "cannot give %s to user %u", path, user->uid);
        TRY(allow_writing(plan, path, "the private TMPDIR", error));
        vector_each(kept, &plan->home.kept)
                TRY(allow_writing(plan, kept->source, "the project's own", error));
        return 0;
}

struct remover {
        int top;
        unsigned long serial;
        bool has_changed;
};

static int remove_entry(void *context, const struct walk_entry *entry)
{
        struct remover *remover = context;

        if (!entry->depth ||
            unlinkat(entry->parent, entry->name, entry->type == DT_DIR ? AT_REMOVEDIR : 0) < 0)
                return WALK_ON;
        remover->has_changed = true;
        return WALK_PRUNE;
}

/* A directory that is too deep is moved to the top, for the next pass. So any depth works. */
static int enter_or_move(void *context, const struct walk_entry *entry)
{
        struct remover *remover = context;
        scoped_fd dir = entry->depth ? open_with_chmod(entry->parent, entry->name) : -1;
        char fresh[32];

        (void)dir; /* opening it has given us the right to list it */
        if (entry->depth <= MAX_REMOVAL_DEPTH)
                return WALK_ON;
        do
                snprintf(fresh, sizeof(fresh), "%lu", ++remover->serial);
        while (faccessat(remover->top, fresh, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
        remover->has_changed |= renameat(entry->parent, entry->name, remover->top, fresh) == 0;
        return WALK_PRUNE;
}

void scratch_remove(const char *path)
{
        scoped_fd root = open_canonical("/", O_PATH);
        scoped_fd top = open_with_chmod(root, path);
        struct remover remover = { .top = top };
        struct error ignored;
        const struct walker walker = { .enter = enter_or_move,
                                       .visit = remove_entry,
                                       .leave = remove_entry,
                                       .context = &remover,
                                       .max_depth = MAX_REMOVAL_DEPTH,
                                       .max_entries = SIZE_MAX,
                                       .error = &ignored };

        do {
                remover.has_changed = false;
                walk_at(&walker, top, ".", "/");
        } while (rmdir(path) < 0 && remover.has_changed);
}
