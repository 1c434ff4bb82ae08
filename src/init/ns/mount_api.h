/* The descriptor-based mount API: open_tree(), fsopen(), move_mount(). Failures return a negative errno. */
#pragma once

#include <stdbool.h>

#include "base/kernel.h"

enum {
        ATTR_INERT = ATTR_NO_SUID | ATTR_NO_DEVICES
};

/* A detached, recursive bind mount of a file or directory, with these ATTR_ flags added. */
int tree_copy(int dir, const char *name, unsigned attributes);
/* A detached new file system. `options` is name, value, ..., NULL; a flag's value is NULL. */
int tree_new(const char *type, const char *const *options, unsigned attributes);
/* Mounts a detached tree on an open file. If `tree` is a negative errno, returns that. */
int tree_move(int tree, int target);
/* The same, and closes `tree`. */
int tree_attach(int tree, int target);
/* Mounts a read-only copy of an open file or directory on top of itself. */
int tree_seal(int target);
/* 1 or 0, or a negative errno. */
int tree_is_mounted_on(int fd);
/* Changes one mount, and not its submounts. */
int tree_set_read_only(int tree, bool is_read_only);
