/* Works out the fewest mounts that give each path the access that the rules say. */
#pragma once

#include "plan/plan.h"

int mounts_plan(struct plan *plan, struct error *error);
/* The deepest mount at or above a canonical path. */
const struct mount *mount_holding(const struct plan *plan, const char *path);
