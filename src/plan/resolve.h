/* Resolves a path on the host as the kernel would, and lists the symlinks that it crosses. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "policy/policy.h"

enum path_state {
        PATH_FOUND,
        PATH_ABSENT,
        PATH_BLOCKED, /* by a directory that can't be searched, or a file where a directory should be */
        PATH_NOWHERE, /* a loop of links, or a process's own part of /proc */
};

struct resolved {
        enum path_state state;
        char path[PATH_MAX];   /* canonical as far as it exists */
        size_t blocker_length; /* of the prefix that blocks, or that exists */
        string_list links;
        struct arena arena;
};

#define scoped_resolved scoped(resolved_free) struct resolved

/*
 * lstat() that also works on a mount point whose file system fails it, such as a stale NFS or FUSE mount.
 * There it learns only the type: st_ino is 0, and st_uid is the caller's unless the error was EACCES, because
 * a stale mount may come back.
 */
int lstat_even_stale(const char *path, struct stat *status);

/* `path` is absolute. */
int resolve(struct resolved *resolved, const char *path, struct error *error);
void resolved_free(struct resolved *resolved);
/* Whether `mkdir -p` of a canonical path would succeed, without trying. Returns 0, or -1 with errno set. */
int check_creatable(const char *path);
