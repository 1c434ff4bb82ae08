#include "git/gitdir.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/path.h"
#include "base/probe.h"
#include "base/walk.h"

enum {
        MAX_MODULE_DEPTH = 64 /* path components below modules/ */
};

static int refuse_size(const char *path, size_t limit, struct error *error)
{
        bool is_large = limit >= 1 << 20;

        return fail(error, EFBIG,
                    "cannot read %s, to protect what it names: it is too large, over the limit of %zu %s; "
                    "shorten or remove it",
                    path, limit >> (is_large ? 20 : 10), is_large ? "MiB" : "KiB");
}

/* The caller's own pipe is allowed, as in GIT_CONFIG_GLOBAL=<(...). */
static int refuse_fifo(const char *path, const struct stat *status, struct error *error)
{
        if (!S_ISFIFO(status->st_mode) || path_is_within(path, "/dev/fd") || path_is_within(path, "/proc"))
                return 0;
        return fail(error, EINVAL, "cannot read %s, to protect what it names: it is a FIFO; remove it", path);
}

int git_open_file(const char *path, size_t limit, int *fd, size_t *size, struct error *error)
{
        struct stat status;

        *fd = open_to_read(AT_FDCWD, path);
        if (!FOUND(probe(*fd >= 0, error)) || !FOUND(probe(fstat(*fd, &status) == 0, error)))
                return false;
        if (!S_ISREG(status.st_mode))
                return refuse_fifo(path, &status, error);
        *size = (size_t)status.st_size;
        return (uint64_t)status.st_size > limit ? refuse_size(path, limit, error) : true;
}

int git_read_file(struct buffer *text, const char *path, size_t limit, struct error *error)
{
        int outcome = buffer_read_file(text, AT_FDCWD, path, limit);
        struct stat status;

        if (outcome == -EFBIG)
                return refuse_size(path, limit, error);
        if (outcome == -EINVAL)
                return FOUND(probe_stat(path, &status, error)) ? refuse_fifo(path, &status, error) : false;
        return probe_outcome(outcome, error);
}

static int has(const char *dir, const char *name, struct error *error)
{
        char path[PATH_MAX];

        return path_join(path, dir, name) ? probe_lstat(path, NULL, error) : false;
}

static int has_objects_and_refs(const char *dir, struct error *error)
{
        return (FOUND(has(dir, "objects", error)) && FOUND(has(dir, "refs", error))) ||
               FOUND(has(dir, "commondir", error));
}

int git_is_directory(const char *dir, struct error *error)
{
        return FOUND(has(dir, "HEAD", error)) && FOUND(has_objects_and_refs(dir, error));
}

static int resolve_from(const char *dir, const char *path, char *canonical, struct error *error)
{
        char joined[PATH_MAX];

        return path_join(joined, dir, path) ? probe_resolve(joined, canonical, error) : false;
}

/*
 * Resolves a pointer file, such as .git or commondir: a prefix, and then one path. As in git, only the line
 * ends at the very end are dropped, and the path stops at a NUL. Blanks and inner newlines are part of it.
 */
static int follow_pointer(const char *dir, const char *name, const char *prefix, char *canonical,
                          struct error *error)
{
        scoped_buffer text = { 0 };
        char path[PATH_MAX];

        if (!path_join(path, dir, name) || !FOUND(git_read_file(&text, path, MAX_POINTER_SIZE, error)))
                return false;

        struct span rest = buffer_span(&text);
        while (rest.length && span_has(span_of("\r\n"), rest.data[rest.length - 1]))
                rest.length--;
        rest.length = strnlen(rest.data, rest.length);
        return span_take_prefix(&rest, prefix) && rest.length && span_to_string(rest, path, sizeof(path)) &&
               FOUND(resolve_from(dir, path, canonical, error));
}

int git_directory_of(const char *work_tree, char *dir, struct error *error)
{
        /* The usual case, in one call: a directory, with no symlink on the way. */
        scoped_fd plain = path_is_normal(work_tree) && path_join(dir, work_tree, ".git")
                                  ? open_canonical(dir, O_PATH | O_DIRECTORY)
                                  : -1;

        return (plain >= 0 || FOUND(follow_pointer(work_tree, ".git", "gitdir: ", dir, error)) ||
                FOUND(resolve_from(work_tree, ".git", dir, error))) &&
               FOUND(has(dir, "HEAD", error));
}

int git_common_directory(const char *dir, char *common, struct error *error)
{
        return FOUND(follow_pointer(dir, "commondir", "", common, error)) && strcmp(common, dir) != 0;
}

int git_each_hook(const char *hooks, int (*visit)(void *context, const char *path), void *context)
{
        scoped_dir listing = opendir(hooks);
        char path[PATH_MAX];

        if (!listing)
                return errno == ENOENT && lstat(hooks, &(struct stat){ 0 }) < 0 && errno == ENOENT ? 0
                                                                                                   : -EACCES;
        /* No hook has a dot in its name, which is why git's *.sample files never run. */
        for (const struct dirent *entry; (entry = next_entry(listing));)
                if (!strchr(entry->d_name, '.') && path_join(path, hooks, entry->d_name))
                        TRY(visit(context, path));
        return errno ? -EACCES : 0;
}

static int stop_at_hook(void *context, const char *path)
{
        (void)context;
        (void)path;
        return -EEXIST;
}

bool git_may_have_hooks(const char *dir)
{
        char hooks[PATH_MAX];

        return !path_join(hooks, dir, "hooks") || git_each_hook(hooks, stop_at_hook, NULL) < 0;
}

int git_probe_config(struct git_config *config, const char *path, struct error *error)
{
        scoped_buffer text = { 0 };

        if (!FOUND(git_read_file(&text, path, MAX_GIT_CONFIG_SIZE, error)))
                return false;

        int outcome = git_config_parse(config, buffer_span(&text));
        return outcome == -ENOMEM ? fail(error, ENOMEM, "cannot read %s, to protect what it names: %s", path,
                                         strerror(ENOMEM))
                                  : outcome >= 0;
}

int git_read_config(struct git_config *config, const char *path)
{
        scoped_buffer text = { 0 };
        struct error ignored;

        return FOUND(git_read_file(&text, path, MAX_GIT_CONFIG_SIZE, &ignored))
                       ? git_config_parse(config, buffer_span(&text))
                       : 0;
}

static int is_submodule_of(const char *dir, const char *work_tree, struct error *error)
{
        scoped_git_config config = { 0 };
        char path[PATH_MAX];

        if (path_join(path, dir, "config") && FOUND(git_probe_config(&config, path, error)))
                vector_each(entry, &config.entries)
                        if (git_entry_is(entry, "core.worktree") && entry->value)
                                return FOUND(resolve_from(dir, entry->value, path, error)) &&
                                       !strcmp(path, work_tree);
        return false;
}

int git_shared_directory(const char *work_tree, char *shared, struct error *error)
{
        char own[PATH_MAX], back[PATH_MAX];

        if (!FOUND(git_directory_of(work_tree, shared, error)) || !path_join(own, work_tree, ".git"))
                return false;
        if (!strcmp(shared, own) || FOUND(is_submodule_of(shared, work_tree, error)))
                return has_objects_and_refs(shared, error);
        /* Derive the main directory from the path. commondir is one more pointer that could be forged. */
        return FOUND(follow_pointer(shared, "gitdir", "", back, error)) && !strcmp(back, own) &&
               path_strip_name(shared) && !strcmp(path_name(shared), "worktrees") &&
               path_strip_name(shared) && FOUND(git_is_directory(shared, error));
}

struct directories {
        git_visitor *visit;
        void *context;
        unsigned depth; /* of the current repository, in path components below modules/ */
        size_t count;
        char too_deep[PATH_MAX];
        struct error *error;
};

static int visit_repository(struct directories *all, const char *dir);

static int on_worktree(void *context, const struct walk_entry *entry)
{
        const struct directories *all = context;

        if (entry->type == DT_DIR)
                TRY(all->visit(all->context, entry->path, GIT_WORKTREE));
        return WALK_PRUNE;
}

/* A submodule's name may contain slashes, so modules/ also has intermediate directories. */
static int on_module(void *context, const struct walk_entry *entry)
{
        struct directories *all = context;

        if (!entry->depth)
                return WALK_ON;
        if (all->depth + entry->depth > MAX_MODULE_DEPTH || strlen(entry->path) > PATH_MAX - 2 * NAME_MAX) {
                path_set(all->too_deep, entry->path);
                return WALK_PRUNE;
        }
        if (!FOUND(has(entry->path, "HEAD", all->error)) && !FOUND(has(entry->path, "config", all->error)))
                return WALK_ON;
        all->depth += entry->depth;
        TRY(visit_repository(all, entry->path));
        all->depth -= entry->depth;
        return WALK_PRUNE;
}

static int visit_children(struct directories *all, const char *parent, enum git_role role)
{
        const struct walker walker = { .enter = role == GIT_REPOSITORY ? on_module : NULL,
                                       .visit = role == GIT_WORKTREE ? on_worktree : NULL,
                                       .context = all,
                                       .max_depth = MAX_MODULE_DEPTH,
                                       .max_entries = MAX_SEARCHED_FILES,
                                       .timeout_ms = SEARCH_TIMEOUT_MS,
                                       .error = all->error };
        char dir[PATH_MAX], inside[PATH_MAX];

        /* As git does, follow a symlink of that name. */
        return path_join(dir, parent, role == GIT_WORKTREE ? "worktrees" : "modules") &&
                               path_join(inside, dir, ".")
                       ? walk_at(&walker, AT_FDCWD, inside, dir)
                       : 0;
}

static int visit_repository(struct directories *all, const char *dir)
{
        if (++all->count > MAX_REPOSITORIES)
                return fail(
                        all->error, E2BIG,
                        "%s is past the limit of %d submodules; remove it, or the symlink that leads to it",
                        dir, MAX_REPOSITORIES);
        TRY(all->visit(all->context, dir, GIT_REPOSITORY));
        TRY(visit_children(all, dir, GIT_WORKTREE));
        return visit_children(all, dir, GIT_REPOSITORY);
}

int git_each_directory(const char *dir, git_visitor *visit, void *context, struct error *error)
{
        struct directories all = { .visit = visit, .context = context, .error = error };
        char common[PATH_MAX];
        bool is_linked = FOUND(git_common_directory(dir, common, error));

        if (is_linked) {
                TRY(visit(context, dir, GIT_WORKTREE));
                TRY(visit_children(&all, dir, GIT_REPOSITORY));
        }
        TRY(visit_repository(&all, is_linked ? common : dir));
        if (all.too_deep[0])
                return fail(error, E2BIG,
                            "cannot search %s for submodules: it is nested more than %d directories deep, or "
                            "its path is too long; remove it",
                            all.too_deep, MAX_MODULE_DEPTH);
        return 0;
}
