/* --device: the host's nodes that are added to the sandbox's own /dev. */
#pragma once

#include "plan/plan.h"

/* Fills in the plan's devices. */
int devices_survey(struct plan *plan, struct policy *policy, struct error *error);
/* The rule that adds a node, or NULL. */
const struct rule *devices_rule(const struct plan *plan, const char *path);
/* Appends their mounts to the plan's, in no order. */
int devices_add_mounts(struct plan *plan, struct error *error);
