/* The files in /etc of which a sandbox has its own versions: the resolver's, and those that ssh includes. */
#pragma once

#include "plan/plan.h"

/* Appends their mounts to the plan's, in no order. */
int etc_add_mounts(struct plan *plan, struct error *error);
