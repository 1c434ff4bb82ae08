/*
 * A plan for Landlock alone, which can only grant. To hide a path, everything beside the way to it is granted
 * instead of the directories on that way. Under a writable directory nothing can be held back at all.
 */
#pragma once

#include "plan/plan.h"

/* Where the plan has npm's settings without their secrets. Like all of /dev/cordon, it goes into scratch. */
#define NPMRC_COPY "/dev/cordon/npmrc"

/* Takes the place of placeholders and mounts. Also makes the plan's scratch directory. */
int grants_plan(struct plan *plan, struct error *error);
