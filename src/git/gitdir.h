/*
 * Finds a repository's git directories and hooks, by following git's pointer files. An earlier sandboxed
 * command may have forged any of them, so all are untrusted input.
 */
#pragma once

#include <limits.h>

#include "base/buffer.h"
#include "git/gitconfig.h"

/*
 * Those that answer yes or no are probes; see base/probe.h. They also fail, naming the file, if one is too
 * large or is a FIFO: git would go on to read it, and obey what cordon has not seen.
 */

/* Opens a regular file of git's. */
int git_open_file(const char *path, size_t limit, int *fd, size_t *size, struct error *error) must_use;
int git_read_file(struct buffer *text, const char *path, size_t limit, struct error *error) must_use;

/* Whether git would treat this directory as a git directory. */
int git_is_directory(const char *dir, struct error *error) must_use;
/* The canonical git directory of a work tree: its .git, or the target if that is a "gitdir:" file. */
int git_directory_of(const char *work_tree, char *dir, struct error *error) must_use;
/* Where the commondir file of a git directory leads, if that is elsewhere. */
int git_common_directory(const char *dir, char *common, struct error *error) must_use;
/*
 * The directory that git must write to for this work tree (its common directory). A "gitdir:" file is trusted
 * only if its target points back, which a command could forge only in a directory that it could already write
 * to.
 */
int git_shared_directory(const char *work_tree, char *shared, struct error *error) must_use;

enum {
        MAX_POINTER_SIZE = 8 << 10, /* of .git, commondir and gitdir */
        MAX_REPOSITORIES = 10000    /* nested in one project */
};

enum git_role {
        GIT_REPOSITORY,
        GIT_WORKTREE
};
typedef int git_visitor(void *context, const char *dir, enum git_role role);
/*
 * Visits a git directory, those of its linked worktrees, and recursively those of its submodules. If some are
 * nested too deep it fails, but only after visiting the others.
 */
int git_each_directory(const char *dir, git_visitor *visit, void *context, struct error *error);

/* Visits each file that git might run as a hook. An absent directory has none; an unreadable one: -EACCES. */
int git_each_hook(const char *hooks, int (*visit)(void *context, const char *path), void *context);
/* Whether a git directory has any, or they can't be listed. */
bool git_may_have_hooks(const char *dir);

/* A missing file gives no entries. Fails only as git_read_file() or git_config_parse() does. */
int git_read_config(struct git_config *config, const char *path);
/* The same with a message, and as a probe. */
int git_probe_config(struct git_config *config, const char *path, struct error *error) must_use;
