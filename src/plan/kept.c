#include "plan/kept.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/vfs.h>

#include "base/buffer.h"
#include "base/path.h"
#include "base/probe.h"
#include "base/walk.h"
#include "config/place.h"
#include "config/user.h"
#include "plan/homes.h"

enum {
        MAX_LIST_SIZE = 16 << 20,
        MAX_EMPTY_DEPTH = 8 /* directories nested deeper count as files */
};

/* Beside each directory, where no command can reach it: the mount points that runs have made in it. */
static const char LIST_SUFFIX[] = ".mounts";

const struct kept_directory *kept_at(const struct home_plan *home, const char *path)
{
        vector_each(kept, &home->kept)
                if (path && !strcmp(kept->path, path))
                        return kept;
        return NULL;
}

bool kept_host_path(const struct plan *plan, const char *path, char *host)
{
        struct path_verdict verdict = plan_decide(plan, path);
        const struct kept_directory *kept =
                verdict.access == ACCESS_PRIVATE ? kept_at(&plan->home, verdict.rule->text) : NULL;

        return kept && path_join(host, kept->source, path_below(path, kept->path));
}

static int keep(struct plan *plan, const char *path, const char *source, struct error *error)
{
        struct path_verdict verdict = plan_decide(plan, path);

        if (verdict.access != ACCESS_PRIVATE || !rule_is_built_in(verdict.rule))
                return 0;
        policy_each(rule, plan->policy->rules[DENY_WRITE])
                if (source && !rule_is_built_in(rule) && path_is_within(source, rule->text))
                        return 0;
        return !source || vector_push(&plan->home.kept, (struct kept_directory){ path, source, -1 }) < 0
                       ? fail_memory(error)
                       : 0;
}

/* Without a cgroup, only a tmpfs of our own, with size=, can keep writes to /tmp within --memory. */
static bool is_tmp_limited(const struct policy *policy)
{
        struct statfs system;

        return policy_rule(policy, TMP_SIZE) ||
               (policy_number(policy, MEMORY) &&
                (statfs("/tmp", &system) < 0 || system.f_type == TMPFS_MAGIC));
}

/* For a project in /tmp/a/b, /tmp/a would be a directory of the private /tmp, and `mv f ..` would lose f. */
static int hide_project_ancestors(struct plan *plan, struct policy *policy, struct error *error)
{
        /* Use the layer of the hidden homes, which any allow rule overrides. */
        const struct origin origin = { .layer = LAYER_HOME,
                                       .file = "built-in: above the project",
                                       .literal = true };
        char dir[PATH_MAX], top[PATH_MAX] = "";

        for (path_set(dir, policy->place.project); path_strip_name(dir); path_set(top, dir)) {
                struct path_verdict verdict = plan_decide(plan, dir);

                if (verdict.access != ACCESS_PRIVATE ||
                    !(rule_is_built_in(verdict.rule) || !strcmp(verdict.rule->text, "/tmp")) ||
                    !strcmp(verdict.rule->text, dir))
                        break;
        }
        if (!top[0])
                return 0;
        TRY(policy_add(policy, DENY_READ, span_of(top), &origin, error));
        TRY(plan_add(plan, top, DENY_READ, policy_rule(policy, DENY_READ), error));
        plan_sort(plan);
        return 0;
}

int kept_survey(struct plan *plan, struct policy *policy, struct error *error)
{
        const struct place *place = &policy->place;
        struct short_name name = place_project_name(place, place->project);

        if (place_is_broad(place, place->project))
                return 0;
        TRY(hide_project_ancestors(plan, policy, error));
        if (policy->locks & LOCKED_WRITE)
                return 0;
        /* A conversation of Claude Code's moves from session to session, and must keep its files. */
        if ((!policy_rule(policy, SESSION) || policy_rule(policy, CLAUDE_HOOK)) &&
            !policy_number(policy, SERVE) && !is_tmp_limited(policy))
                TRY(keep(plan, "/tmp", arena_printf(&plan->arena, "%s/%s", place_tmp_store().text, name.text),
                         error));
        if (plan->home.cache)
                TRY(keep(plan, plan->home.cache,
                         arena_printf(&plan->arena, "%s/cordon/%s/XDG_CACHE_HOME", plan->home.cache,
                                      name.text),
                         error));
        return 0;
}

/* A home that is visible, by the user's rule or without the defaults, stays as it is. */
int kept_add_home(struct plan *plan, struct policy *policy, struct error *error)
{
        const struct origin origin = { .layer = LAYER_HOME,
                                       .file = "built-in: the project's home",
                                       .literal = true };
        const struct place *place = &policy->place;
        char store[PATH_MAX];

        if (!policy_number(policy, PROJECT_HOME) || !place->home || place_is_broad(place, place->project) ||
            !is_hidden_by_default(plan, place->home) || kept_at(&plan->home, place->home) ||
            !place_user_path(place, USER_CACHE, place_project_name(place, place->project).text, store))
                return 0;
        TRY(policy_add(policy, TMPFS, span_of(place->home), &origin, error));
        TRY(plan_add(plan, place->home, TMPFS, policy_rule(policy, TMPFS), error));
        plan_sort(plan);
        TRY(keep(plan, place->home, arena_printf(&plan->arena, "%s/HOME", store), error));
        if (kept_at(&plan->home, place->home))
                plan->view.kept_home = place->home;
        /* The project's ancestors become mount points, so that no run can rename them. */
        return hide_project_ancestors(plan, policy, error);
}

/* Anyone can make a name in /tmp, so what is there must be the user's own, and closed to others. */
static int open_tmp_store(void)
{
        const struct short_name path = place_tmp_store();
        struct stat status;

        if (mkdir(path.text, 0700) < 0 && errno != EEXIST)
                return -1;

        scoped_fd store = open_canonical(path.text, O_PATH | O_DIRECTORY);
        if (store < 0 || fstat(store, &status) < 0)
                return -1;
        errno = EACCES;
        return status.st_uid == geteuid() && !(status.st_mode & 077) ? take_fd(&store) : -1;
}

/* Like a system call, it returns -1 and sets errno. A command may have changed the directory's mode. */
static int create(struct plan *plan, struct kept_directory *kept)
{
        const struct place *place = &plan->policy->place;
        bool is_tmp = kept->path != plan->home.cache && kept->path != plan->view.kept_home;
        mode_t mode = is_tmp ? 01777 : 0700;
        scoped_fd store = is_tmp ? open_tmp_store()
                                 : place_open_user_directory(place, USER_CACHE, &(struct error){ 0 });
        char name[PATH_MAX], path[PATH_MAX];
        struct stat status;

        if (store < 0)
                return is_tmp ? -1 : (errno = -store, -1);
        path_set(name, place_project_name(place, place->project).text);
        if (!is_tmp)
                path_append(name, path_name(kept->source));

        scoped_fd dir = open_beneath(store, name, O_PATH | O_DIRECTORY);
        if (dir < 0 && errno == ENOENT)
                dir = make_directories(store, name, 0700);
        if (dir < 0 || fstat(dir, &status) < 0 || !fd_location(dir, path) ||
            ((status.st_mode & 07777) != mode && chmod(fd_path(dir).text, mode) < 0) ||
            (place->user.is_other &&
             fchownat(dir, "", place->user.uid, place->user.gid, AT_EMPTY_PATH) < 0) ||
            access(path, W_OK) < 0)
                return -1;
        /* Without a bind mount, the command needs search permission on each ancestor. */
        int can_reach = plan->level.is_landlock_only && place->user.is_other
                                ? user_can_reach(&place->user, path, &(struct error){ 0 })
                                : true;
        if (can_reach <= 0)
                return errno = can_reach ? -can_reach : EACCES, -1;
        kept->device = status.st_dev;
        kept->inode = status.st_ino;
        return (kept->source = arena_string(&plan->arena, path)) ? 0 : (errno = ENOMEM, -1);
}

int kept_create(struct plan *plan, struct error *error)
{
        size_t count = 0;

        vector_each(kept, &plan->home.kept)
                if (create(plan, kept) == 0)
                        plan->home.kept.items[count++] = *kept;
                else if (is_resource_error(errno))
                        return fail_errno(error, "cannot create the project's own %s", kept->path);
        plan->home.kept.count = count;
        return 0;
}

/* What a command has put in a mount point's place, or into it, stays. */
static void remove_mount_point(int dir, const char *name)
{
        char above[PATH_MAX];
        struct stat status;

        if (!path_join(above, "/", name) || !path_strip_name(above))
                return;

        scoped_fd parent = open_beneath(dir, above, O_PATH | O_DIRECTORY);
        if (parent >= 0 && fstatat(parent, path_name(name), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            (!S_ISREG(status.st_mode) || (!status.st_size && !(status.st_mode & 0777))))
                unlinkat(parent, path_name(name), S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0);
}

static int compare_with_mount(const void *dir, const void *mount)
{
        const char *path = ((const struct mount *)mount)->path;

        return path_is_within(path, dir) ? 0 : path_compare(dir, path);
}

/* Whether this run would create the directory again. Keeping it saves a slow rmdir() and mkdir(). */
static bool is_still_needed(const struct plan *plan, const struct kept_directory *kept, int dir,
                            const char *name)
{
        const mount_list *mounts = &plan->view.mounts;
        char path[PATH_MAX];

        if (plan->level.is_landlock_only || !path_join(path, kept->path, name))
                return false;

        const struct mount *mount =
                bsearch(path, mounts->items, mounts->count, sizeof(*mount), compare_with_mount);
        scoped_fd found = mount && (mount->is_directory || strcmp(mount->path, path) != 0)
                                  ? open_beneath(dir, name, O_PATH | O_DIRECTORY)
                                  : -1;
        return found >= 0;
}

/* Removing a mount point would unmount what another run has on it, so each holds a shared lock. */
static int remove_mount_points(const struct plan *plan, const struct kept_directory *kept, int dir)
{
        scoped_buffer text = { 0 };
        scoped_buffer needed = { 0 };
        scoped_vector string_list unneeded = { 0 };

        if (flock(kept->lock, LOCK_EX | LOCK_NB) < 0)
                return errno == EWOULDBLOCK ? 0 : -errno;

        int outcome = buffer_read_all(&text, kept->lock, MAX_LIST_SIZE);
        for (struct span rest = buffer_span(&text), name;
             outcome >= 0 && span_take_until(&rest, '\0', &name);)
                if (is_still_needed(plan, kept, dir, name.data))
                        buffer_add(&needed, name.data, name.length + 1);
                else
                        outcome = vector_push(&unneeded, name.data);
        while (outcome >= 0 && unneeded.count)
                remove_mount_point(dir, unneeded.items[--unneeded.count]);
        if (outcome < 0 || buffer_length(&needed) == buffer_length(&text))
                return outcome;
        return ftruncate(kept->lock, 0) < 0 ? -errno : buffer_write(&needed, kept->lock);
}

static bool is_usable_mount_point(int parent, const char *name, const struct mount *mount)
{
        char target[PATH_MAX];
        struct stat status;

        if (mount && mount->kind == MOUNT_LINK) {
                ssize_t length = readlinkat(parent, name, target, sizeof(target));

                return length > 0 && span_is((struct span){ target, (size_t)length }, mount->text);
        }
        return fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
               (!mount || mount->is_directory ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode));
}

/* A kept directory in which mount points are being made. */
struct opened {
        const struct kept_directory *kept;
        int dir;
        bool is_home;
};

/* Like a system call, it returns -1 and sets errno. */
static int make_mount_point(int parent, const char *name, const struct mount *mount)
{
        return !mount || mount->is_directory ? user_make_directory(parent, name, 0755)
               : mount->kind == MOUNT_LINK   ? symlinkat(mount->text, parent, name)
                                             : mknodat(parent, name, S_IFREG, 0);
}

/* Renames it to the first free NAME.moved-N. A symlink is not followed. */
static int move_aside(int parent, const char *name)
{
        char fresh[NAME_MAX + 1];
        unsigned number = 0;

        do
                snprintf(fresh, sizeof(fresh), "%.200s.moved-%u", name, ++number);
        while (faccessat(parent, fresh, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
        return renameat(parent, name, parent, fresh);
}

/* A command may have removed the owner's permissions. */
static void restore_access(int dir)
{
        struct stat status;

        if (fstat(dir, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
                chmod(fd_path(dir).text, (status.st_mode & 07777) | S_IRWXU);
}

/*
 * `name` is relative to the directory. With no `mount`, it is an ancestor of one. In a home, a tool may have
 * created a name that later appears on the host too, so a file that is in the way is renamed.
 */
static int add_mount_point(const struct opened *in, const char *name, const struct mount *mount)
{
        const char *last = path_name(name);
        char above[PATH_MAX];

        span_to_string((struct span){ name, last == name ? 0 : (size_t)(last - name - 1) }, above,
                       sizeof(above));
        if (above[0])
                TRY(add_mount_point(in, above, NULL));

        scoped_fd parent = open_beneath(in->dir, above, O_PATH | O_DIRECTORY);
        if (parent >= 0 && in->is_home)
                restore_access(parent);

        int outcome = parent < 0 ? -1 : make_mount_point(parent, last, mount);
        if (outcome < 0 && errno == EEXIST) {
                if (is_usable_mount_point(parent, last, mount))
                        return 0;
                if (!in->is_home)
                        return -EEXIST;
                outcome = move_aside(parent, last) < 0 ? -1 : make_mount_point(parent, last, mount);
        }
        return outcome < 0 || write(in->kept->lock, name, strlen(name) + 1) < 0 ? -errno : 0;
}

static int show(const struct opened *in, const char *path, const struct mount *mount, struct error *error)
{
        const char *below = path_below(path, in->kept->path);
        int outcome = add_mount_point(in, below, mount);

        if (outcome >= 0)
                return 0;
        return fail(
                error, -outcome,
                "cannot show %s in the project's own %s: %s; move away %s/%s, or what is on the way to it",
                path, in->kept->path, strerror(-outcome), in->kept->source, below);
}

/* Takes the lock, removes the mount points of runs that have ended, and returns the directory. */
static int open_kept(struct plan *plan, struct kept_directory *kept, struct error *error)
{
        const char *name = arena_printf(&plan->arena, "%s%s", kept->source, LIST_SUFFIX);
        scoped_fd dir = open_canonical(kept->source, O_PATH | O_DIRECTORY);

        if (!name)
                return fail_memory(error);
        kept->lock = dir < 0 ? -1 : open_canonical(name, O_RDWR | O_APPEND | O_CREAT);

        int outcome = kept->lock < 0 ? -errno : remove_mount_points(plan, kept, dir);
        if (outcome < 0 || flock(kept->lock, LOCK_SH) < 0)
                return fail(error, EIO, "cannot use %s: %s; remove it, or to do without: --tmpfs %s", name,
                            strerror(outcome < 0 ? -outcome : errno), kept->path);
        return take_fd(&dir);
}

static bool is_below(const char *path, const char *dir)
{
        return path_is_within(path, dir) && strcmp(path, dir) != 0;
}

static int add_mount_points(struct plan *plan, struct kept_directory *kept, struct error *error)
{
        const mount_list *mounts = &plan->view.mounts;
        scoped_fd dir = open_kept(plan, kept, error);
        const struct opened in = { kept, dir, kept->path == plan->view.kept_home };

        TRY(dir);
        vector_each(mount, mounts)
                if (is_below(mount->path, kept->path) && mounts->items[mount->parent].source == kept->source)
                        TRY(show(&in, mount->path, mount, error));
        /* Such as a directory that a .. on PATH passes through. */
        vector_each(entry, &plan->rules)
                if (in.is_home && entry->setting == CREATE_DIR && is_below(entry->path, kept->path) &&
                    mount_containing(mounts, entry->path)->source == kept->source)
                        TRY(show(&in, entry->path, NULL, error));
        return 0;
}

int kept_add_mount_points(struct plan *plan, struct error *error)
{
        vector_each(kept, &plan->home.kept)
                TRY(add_mount_points(plan, kept, error));
        return 0;
}

/* The planned mounts are not made at this level, but they say what is visible. */
static int add_links(struct plan *plan, struct kept_directory *kept, struct error *error)
{
        scoped_fd dir = open_kept(plan, kept, error);
        const struct opened in = { kept, dir, true };
        char store[PATH_MAX];
        const char *linked = NULL;

        TRY(dir);
        path_set(store, kept->source);
        path_strip_name(store);
        vector_each(mount, &plan->view.mounts) {
                if (mount->access < ACCESS_READ || !is_below(mount->path, kept->path) ||
                    path_is_within(mount->path, store) || (linked && path_is_within(mount->path, linked)))
                        continue;
                linked = mount->path;
                TRY(show(&in, linked, &(struct mount){ .kind = MOUNT_LINK, .text = linked }, error));
        }
        return 0;
}

int kept_link_home(struct plan *plan, struct error *error)
{
        vector_each(kept, &plan->home.kept) {
                if (kept->path != plan->view.kept_home)
                        continue;

                const char *assignment = arena_printf(&plan->arena, "HOME=%s", kept->source);
                if (!assignment || vector_push(&plan->env.redirections, assignment) < 0)
                        return fail_memory(error);
                TRY(add_links(plan, kept, error));
        }
        return 0;
}

static int stop_at_file(void *own_name, const struct walk_entry *entry)
{
        const char *suffix = strrchr(entry->name, '.');

        if ((entry->depth == 1 && !strcmp(entry->name, own_name)) || (suffix && !strcmp(suffix, LIST_SUFFIX)))
                return WALK_PRUNE;
        return entry->type != DT_DIR || entry->depth > MAX_EMPTY_DEPTH ? WALK_STOP : WALK_ON;
}

static int stop_unless_absent(void *context, const struct walk_entry *entry)
{
        (void)context;
        (void)entry;
        return errno == ENOENT ? WALK_ON : WALK_STOP;
}

int kept_store_has_others(const struct plan *plan, const char *store, struct error *error)
{
        const struct place *place = &plan->policy->place;
        struct short_name own = place_project_name(place, place->project);
        const struct walker walker = { .visit = stop_at_file,
                                       .unlistable = stop_unless_absent,
                                       .context = own.text,
                                       .max_depth = MAX_EMPTY_DEPTH,
                                       .max_entries = MAX_SEARCHED_FILES,
                                       .error = error };

        return FOUND(walk_tree(&walker, store));
}
