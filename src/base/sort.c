#include "base/sort.h"

#include <string.h>

#include "base/path.h"

int compare_strings(const void *a, const void *b)
{
        return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int compare_paths(const void *a, const void *b)
{
        return path_compare(*(const char *const *)a, *(const char *const *)b);
}

static int compare_ancestors(const void *a, const void *b)
{
        return path_compare(((const struct ancestor *)a)->path, ((const struct ancestor *)b)->path);
}

/* In path_compare() order, a path's nearest ancestor is the previous entry or an ancestor of that. */
static const struct ancestor *nearest_ancestor(const struct ancestor *before, const char *path)
{
        while (before && !path_is_within(path, before->path))
                before = before->outer;
        return before;
}

void ancestry_sort(ancestry *paths)
{
        vector_sort(paths, compare_ancestors);
        vector_each(each, paths) {
                each->next = nearest_ancestor(each == paths->items ? NULL : each - 1, each->path);
                each->outer =
                        each->next && !strcmp(each->next->path, each->path) ? each->next->outer : each->next;
        }
}

const struct ancestor *ancestry_find(const ancestry *paths, const char *path)
{
        size_t low = 0, high = paths->count;

        while (low < high) {
                size_t middle = low + (high - low) / 2;

                if (path_compare(paths->items[middle].path, path) <= 0)
                        low = middle + 1;
                else
                        high = middle;
        }
        return nearest_ancestor(low ? &paths->items[low - 1] : NULL, path);
}
