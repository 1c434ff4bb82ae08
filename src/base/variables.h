/* An environment: NAME=VALUE strings in the order in which their names first came, indexed by name. */
#pragma once

#include "base/memory.h"
#include "base/span.h"

/* It starts zeroed, and can be read as a vector. The strings stay the caller's. */
struct variables {
        const char **items;
        size_t count, room;
        size_t *slots, slot_count; /* a hash table of places in `items`, plus one */
};

struct span variable_name(const char *assignment);

/* The value, or NULL. */
const char *variables_get(const struct variables *variables, struct span name);
/* Adds an assignment, or replaces that of the same name. -ENOMEM, also for the NULL of a failed allocation.
 */
int variables_set(struct variables *variables, const char *assignment);
void variables_free(struct variables *variables);
