/*
 * pnpm, Bun, uv and conda hard-link a project's files to a store that all projects share, and a local
 * `git clone` links to its source. No mount or Landlock rule can tell such a file from its neighbours, so
 * it gets a copy of its own before the command can write to it.
 */
#pragma once

#include "plan/plan.h"

/* The marker in a git directory. The name is too common to be one elsewhere. */
#define GIT_OBJECTS "objects"

/* Whether an entry of this name shows that such a tool may have been at work. */
bool hardlinks_is_marker(const char *name);
/*
 * For each of `plan->link_markers`; call it before plan_prepare(). `warn` is called if it takes long, and for
 * what it has to make read-only instead.
 */
int hardlinks_break(struct plan *plan, void (*warn)(void *context, const char *message), void *context,
                    struct error *error);
