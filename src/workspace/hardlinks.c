#include "workspace/hardlinks.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <time.h>

#include "base/loop.h"
#include "base/path.h"
#include "base/probe.h"
#include "base/timespec.h"
#include "base/walk.h"
#include "config/place.h"

#define STAMPS "unlinked" /* in the state directory: for each tree, a file with its last walk's `newest` */
#define TEMPORARY_PREFIX ".cordon-copy-"

enum {
        MAX_DEPTH = 64,
        MAX_READ_ONLY = 4, /* paths in one tree; after that, the whole tree is made read-only */
        MAX_TRIES = 3,
        LOCK_TIMEOUT_MS = 10000,
        SETTLE_SECONDS = 1,
        NOTICE_BYTES = 10 << 20
};

/*
 * Walking a tree at each start would be slow. So it is walked only if the ctime of one of its `triggers` has
 * changed: paths that the tool writes whenever it adds links. A command can neither prevent that write nor
 * set a ctime.
 */
static const struct layout {
        const char *marker;
        const char *tree;     /* relative to the marker's directory */
        const char *triggers; /* relative to the tree; one `*` may stand for a name */
} LAYOUTS[] = {
        { "node_modules", "node_modules", ".modules.yaml .pnpm .yarn-state.yml .bun .deno" },
        { "pyvenv.cfg", "", "lib/*/site-packages" },
        { "conda-meta", "", "conda-meta" },
        { ".pixi", ".pixi", "envs/*/conda-meta" },
        { GIT_OBJECTS, GIT_OBJECTS, "info" },
};

struct breaker {
        struct plan *plan;
        char tree[PATH_MAX];
        struct timespec newest; /* of the triggers' ctimes; zero if there is none */
        off_t copied;
        unsigned read_only_count;
        bool is_partial; /* a link was left that another run's rules may expose */
        void (*warn)(void *context, const char *message);
        void *context;
        struct error *error;
};

static const struct layout *find_layout(const char *marker)
{
        array_each(layout, LAYOUTS)
                if (!strcmp(marker, layout->marker))
                        return layout;
        return NULL;
}

bool hardlinks_is_marker(const char *name)
{
        return find_layout(name) && strcmp(name, GIT_OBJECTS) != 0;
}

/* Short of the limits at which a walk fails. */
static bool is_too_deep(const struct walk_entry *entry)
{
        return entry->depth > MAX_DEPTH || strlen(entry->path) >= PATH_MAX - 1 - NAME_MAX;
}

/* --- Triggers --- */

static int note_trigger(struct breaker *breaker, const char *path)
{
        struct stat status;

        if (!FOUND(probe_stat(path, &status, breaker->error)))
                return false;
        if (timespec_before(breaker->newest, status.st_ctim))
                breaker->newest = status.st_ctim;
        return true;
}

static int note_triggers(struct breaker *breaker, struct span pattern)
{
        char dir[PATH_MAX], name[PATH_MAX], path[PATH_MAX];
        scoped_dir listing = NULL;

        if (!span_to_string(pattern, name, sizeof(name)))
                return 0;

        char *star = strchr(name, '*');
        if (star)
                *star = '\0';
        if (!path_join(dir, breaker->tree, name))
                return 0;
        if (!star)
                return note_trigger(breaker, dir);
        TRY(probe_list(dir, &listing, breaker->error));
        for (const struct dirent *entry; FOUND(probe_next(listing, &entry, breaker->error));)
                if (path_join(path, dir, entry->d_name) && path_append(path, star + 2))
                        TRY(note_trigger(breaker, path));
        return 0;
}

/* Bun writes only where it puts a package: in a node_modules at any depth, or in an @scope of one. */
static int note_package_directory(void *context, const struct walk_entry *entry)
{
        char path[PATH_MAX];

        if (entry->type != DT_DIR || is_too_deep(entry))
                return WALK_PRUNE;
        if (entry->name[0] == '@' || !strcmp(entry->name, "node_modules"))
                return FOUND(note_trigger(context, entry->path)) ? WALK_ON : WALK_PRUNE;
        return path_join(path, entry->path, "node_modules") && FOUND(note_trigger(context, path))
                       ? WALK_ON
                       : WALK_PRUNE;
}

static int note_bun_triggers(struct breaker *breaker)
{
        static const char *const locks[] = { "bun.lock", "bun.lockb" };
        const struct walker walker = { .visit = note_package_directory,
                                       .context = breaker,
                                       .max_depth = MAX_DEPTH,
                                       .max_entries = SIZE_MAX,
                                       .error = breaker->error };
        char dir[PATH_MAX], path[PATH_MAX];

        /* A workspace's lock file is in its root. */
        for (bool more = path_set(dir, breaker->tree) && path_strip_name(dir); more;
             more = path_strip_name(dir) && path_is_within(dir, breaker->plan->policy->place.project))
                array_each(lock, locks)
                        if (path_join(path, dir, *lock) && FOUND(probe_access(path, F_OK, breaker->error)))
                                return FOUND(note_trigger(breaker, breaker->tree)) &&
                                                       path_join(path, breaker->tree, ".")
                                               ? walk_at(&walker, AT_FDCWD, path, breaker->tree)
                                               : 0;
        return 0;
}

/* --- Copying --- */

/* Fails with -1 and errno. It keeps holes, because a command can make a sparse file of any size. */
static int fill_copy(int copy, int original, const struct stat *status)
{
        off_t at = 0;

        while (at < status->st_size && (at = lseek(original, at, SEEK_DATA)) >= 0) {
                off_t end = lseek(original, at, SEEK_HOLE);
                ssize_t length = end < 0 || lseek(copy, at, SEEK_SET) < 0
                                         ? -1
                                         : sendfile(copy, original, &at, (size_t)smaller(end - at, 1 << 30));

                if (!length)
                        errno = EAGAIN; /* it has shrunk */
                if (length <= 0)
                        return -1;
        }
        if (at < 0 && (errno != ENXIO || ftruncate(copy, status->st_size) < 0))
                return -1;
        /* Only root can give a file away, and others only to their own groups. */
        if (fchown(copy, geteuid() ? (uid_t)-1 : status->st_uid, status->st_gid) < 0 && !geteuid())
                return -1;
        return fchmod(copy, status->st_mode & 0777) < 0
                       ? -1
                       : futimens(copy, (struct timespec[]){ status->st_atim, status->st_mtim });
}

/*
 * Another run may have replaced it meanwhile, and that run's command have written to the new file. The lock
 * on the original keeps that run from coming between the test and the rename(). A command can hold it too.
 */
static int rename_if_unchanged(const struct walk_entry *entry, const char *temporary, int original,
                               const struct stat *before)
{
        struct stat now;

        for (int waited = 0; flock(original, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK; waited++) {
                if (waited == LOCK_TIMEOUT_MS)
                        return -EBUSY;
                usleep(1000);
        }
        if (fstatat(entry->parent, entry->name, &now, AT_SYMLINK_NOFOLLOW) < 0 ||
            now.st_ino != before->st_ino || now.st_size != before->st_size ||
            !timespec_equal(now.st_mtim, before->st_mtim))
                return -EAGAIN;
        if (renameat(entry->parent, temporary, entry->parent, entry->name) < 0)
                return errno == ENOENT ? -EAGAIN : -errno;
        return 0;
}

/* One rename() replaces it, so a kill leaves a whole file. -EAGAIN if another process came in between. */
static int replace_with_copy(const struct walk_entry *entry)
{
        scoped_fd original =
                openat(entry->parent, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        struct stat status;
        char temporary[48];

        if (original < 0 || fstat(original, &status) < 0)
                return errno == ENOENT ? 0 : -errno;
        if (!S_ISREG(status.st_mode) || status.st_nlink == 1)
                return 0;
        /* Not the process id, which is the same for each run in a container. */
        snprintf(temporary, sizeof(temporary), TEMPORARY_PREFIX "%" PRIx64, (uint64_t)loop_time());

        scoped_fd copy = openat(entry->parent, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (copy < 0)
                return -errno;
        flock(copy, LOCK_EX | LOCK_NB);

        int outcome = fill_copy(copy, original, &status) < 0
                              ? -errno
                              : rename_if_unchanged(entry, temporary, original, &status);
        if (outcome < 0)
                unlinkat(entry->parent, temporary, 0);
        return outcome;
}

/* A temporary file that no run has locked was left by a killed one. */
static void remove_stale_temporary(const struct walk_entry *entry)
{
        scoped_fd temporary =
                openat(entry->parent, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

        if (temporary >= 0 && flock(temporary, LOCK_SH | LOCK_NB) == 0)
                unlinkat(entry->parent, entry->name, 0);
}

/* --- Walking --- */

static bool may_be_written(const struct plan *plan, const char *path)
{
        return plan_decide(plan, path).access == ACCESS_WRITE && !plan_is_unprotected(plan, path);
}

/* The command has no capabilities, and may be another user. An ACL's mask shows in the group's bits. */
static bool mode_allows(const struct plan *plan, const struct walk_entry *entry, const struct stat *status,
                        int access)
{
        const struct place *place = &plan->policy->place;

        return status->st_uid == (place->user.is_other ? place->user.uid : geteuid()) ||
               (status->st_mode & (mode_t)(access << 3 | access) &&
                (place->user.is_other || faccessat(entry->parent, entry->name, access, 0) == 0 ||
                 errno != EACCES));
}

/*
 * Makes a path read-only, if it may hold a link that can't be replaced. Failing instead would let one command
 * block all later runs.
 */
static int make_read_only(struct breaker *breaker, const char *path, const char *why)
{
        struct plan *plan = breaker->plan;
        struct error notice;

        breaker->is_partial = true;
        if (!may_be_written(plan, path))
                return WALK_PRUNE;
        if (plan->level.is_landlock_only)
                return fail(breaker->error, ENOTSUP,
                            "cannot replace the hard links at %s with copies: %s; mend or remove it, or let "
                            "the command change other projects' files through it: --unprotect %s",
                            path, why, path);
        if (++breaker->read_only_count > MAX_READ_ONLY)
                path = breaker->tree;

        const struct origin origin = { .layer = LAYER_BASE, .file = "built-in: hard links", .firm = true };
        TRY(plan_add_rule(plan, (struct rule){ .setting = DENY_WRITE, .origin = origin, .text = path },
                          breaker->error));
        plan_sort(plan);
        error_set(&notice, "%s is read-only in this run: cannot replace the hard links there with copies: %s",
                  path, why);
        breaker->warn(breaker->context, notice.message);
        return breaker->read_only_count > MAX_READ_ONLY ? WALK_STOP : WALK_PRUNE;
}

static int break_link(void *context, const struct walk_entry *entry)
{
        struct breaker *breaker = context;
        struct error notice;
        struct stat status;

        if (entry->type != DT_REG)
                return WALK_ON;
        if (!strncmp(entry->name, TEMPORARY_PREFIX, strlen(TEMPORARY_PREFIX)) &&
            may_be_written(breaker->plan, entry->path))
                remove_stale_temporary(entry);
        if (!FOUND(probe(fstatat(entry->parent, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0,
                         breaker->error)) ||
            status.st_nlink == 1 || !mode_allows(breaker->plan, entry, &status, W_OK))
                return WALK_ON;
        if (!may_be_written(breaker->plan, entry->path)) {
                breaker->is_partial = true;
                return WALK_ON;
        }
        if (breaker->copied <= NOTICE_BYTES &&
            (breaker->copied += (off_t)smaller(status.st_size, NOTICE_BYTES + 1)) > NOTICE_BYTES) {
                error_set(&notice,
                          "copying the hard links in %s, once, so that the command can't change other "
                          "projects' files",
                          breaker->tree);
                breaker->warn(breaker->context, notice.message);
        }

        int outcome = -EAGAIN;
        for (int tries = 0; outcome == -EAGAIN && tries < MAX_TRIES; tries++)
                outcome = replace_with_copy(entry);
        breaker->is_partial |= outcome < 0;
        return outcome < 0 && outcome != -EROFS ? make_read_only(breaker, entry->path, strerror(-outcome))
                                                : WALK_ON;
}

/* The command can chmod a directory of its own, and open names in one that it can't list. */
static int check_directory(void *context, const struct walk_entry *entry)
{
        struct breaker *breaker = context;
        struct stat status;

        if (is_too_deep(entry))
                return make_read_only(breaker, entry->path, "it is nested too deep");
        if (FOUND(probe(faccessat(entry->parent, entry->name, R_OK | X_OK, 0) == 0, breaker->error)))
                return WALK_ON;
        return FOUND(probe(fstatat(entry->parent, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0,
                           breaker->error)) &&
                               S_ISDIR(status.st_mode) && mode_allows(breaker->plan, entry, &status, X_OK)
                       ? make_read_only(breaker, entry->path, strerror(EACCES))
                       : WALK_PRUNE;
}

/* Any part of the tree's path may be a command's symlink, so the rules are asked about where it leads. */
static int break_links(struct breaker *breaker)
{
        const struct walker walker = { .enter = check_directory,
                                       .visit = break_link,
                                       .context = breaker,
                                       .max_depth = MAX_DEPTH,
                                       .max_entries = SIZE_MAX,
                                       .error = breaker->error };
        char path[PATH_MAX];

        if (!FOUND(probe_resolve(breaker->tree, path, breaker->error)) ||
            !may_be_written(breaker->plan, path) || !path_set(breaker->tree, path) || !path_strip_name(path))
                return false;

        scoped_fd parent = open_canonical(path, O_PATH | O_DIRECTORY);
        if (!FOUND(probe(parent >= 0, breaker->error)))
                return false;
        TRY(walk_at(&walker, parent, path_name(breaker->tree), breaker->tree));
        return !breaker->is_partial;
}

/* --- Stamps --- */

/* Without a stamp, the next run only walks the tree again. */
static void save_stamp(const struct breaker *breaker, const char *name)
{
        scoped_fd state =
                place_open_user_directory(&breaker->plan->policy->place, USER_STATE, &(struct error){ 0 });
        scoped_fd stamps = state < 0 ? -1 : make_directories(state, STAMPS, 0700);
        scoped_fd stamp = stamps < 0 ? -1 : openat(stamps, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

        if (stamp >= 0)
                futimens(stamp, (struct timespec[]){ breaker->newest, breaker->newest });
}

static int break_if_changed(struct breaker *breaker, const struct layout *layout)
{
        const struct place *place = &breaker->plan->policy->place;
        const struct short_name name = place_project_name(place, breaker->tree);
        char path[PATH_MAX];
        struct stat stamp;

        for (struct span rest = span_of(layout->triggers), each; span_take_item(&rest, ' ', &each);)
                TRY(note_triggers(breaker, each));
        if (!strcmp(layout->marker, "node_modules"))
                TRY(note_bun_triggers(breaker));
        if (!breaker->newest.tv_sec ||
            (place_user_path(place, USER_STATE, STAMPS, path) && path_append(path, name.text) &&
             FOUND(probe_stat(path, &stamp, breaker->error)) &&
             timespec_equal(stamp.st_mtim, breaker->newest)))
                return 0;

        /* An installer that is still at work may add links, and not touch a trigger again. */
        bool has_settled = time(NULL) - breaker->newest.tv_sec > SETTLE_SECONDS;
        if (FOUND(break_links(breaker)) && has_settled)
                save_stamp(breaker, name.text);
        return 0;
}

/*
 * The search sees no marker at or above a writable root. A node_modules is its own marker. A root inside one,
 * or in site-packages, is walked at each start.
 */
static int check_writable_root(struct breaker breaker, const char *root)
{
        if (!path_set(breaker.tree, root) || plan_access_above(breaker.plan, root) == ACCESS_WRITE)
                return 0;
        if (!strcmp(path_name(root), "node_modules"))
                return break_if_changed(&breaker, find_layout("node_modules"));
        for (struct span rest = span_of(root), name; span_take_item(&rest, '/', &name);)
                if (span_is_among(name, "node_modules site-packages"))
                        return break_links(&breaker);
        return 0;
}

int hardlinks_break(struct plan *plan, void (*warn)(void *context, const char *message), void *context,
                    struct error *error)
{
        const struct breaker fresh = { .plan = plan, .warn = warn, .context = context, .error = error };

        vector_each(marker, &plan->link_markers) {
                const struct layout *layout = find_layout(path_name(*marker));
                struct breaker breaker = fresh;

                if (path_set(breaker.tree, *marker) && path_strip_name(breaker.tree) &&
                    (!*layout->tree || path_append(breaker.tree, layout->tree)) &&
                    may_be_written(plan, breaker.tree))
                        TRY(break_if_changed(&breaker, layout));
        }
        vector_each(root, &plan->writable)
                TRY(check_writable_root(fresh, *root));
        return 0;
}
