/* The host's table of mounts. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/memory.h"

struct host_mount {
        const char *device, *root, *path, *type; /* `root` is what it shows of its file system */
        bool has_twin;                           /* another mount shows the same file system */
};

struct table {
        struct arena arena;
        VECTOR(struct host_mount) mounts;
};

#define scoped_table scoped(table_free) struct table

int table_read(struct table *table, struct error *error);
void table_free(struct table *table);
