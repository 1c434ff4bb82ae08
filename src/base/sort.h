/* Comparing and finding strings and paths, and a sorted index for finding a path's ancestors. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* For sorting or searching a string_list: as strcmp() does, and as path_compare() does. */
int compare_strings(const void *a, const void *b);
int compare_paths(const void *a, const void *b);

struct ancestor {
        const char *path;
        const void *item;
        const struct ancestor *next;  /* another at this path, or else `outer` */
        const struct ancestor *outer; /* the nearest above this path */
};

/* Push each path with its item, and then sort. The paths are absolute, and stay the caller's. */
typedef VECTOR(struct ancestor) ancestry;

void ancestry_sort(ancestry *paths);
/* The deepest that is at or above a path, or NULL. Its `next` leads through all the others. */
const struct ancestor *ancestry_find(const ancestry *paths, const char *path);

#define each_ancestor(each, paths, path) \
        for (const struct ancestor *each = ancestry_find(paths, path); each; each = each->next)
