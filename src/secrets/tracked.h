/* Keeps git from seeing a masked or hidden file as changed, and from committing its fake or stub. */
#pragma once

#include "plan/plan.h"

/* The plan's masks must be known, and its rules sorted; they are so afterwards. */
int tracked_guard(struct plan *plan, struct policy *policy, struct error *error);
