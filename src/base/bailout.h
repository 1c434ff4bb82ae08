/* For libraries that don't survive a failed allocation. They are given an allocator that never comes back
 * empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Outside bailout_call(), these are malloc() and realloc(). */
void *bailout_malloc(size_t size);
void *bailout_realloc(void *memory, size_t size);

/* False if one of those failed. The work was then left where it stood, with all that it held. */
bool bailout_call(void (*work)(void *context), void *context);
