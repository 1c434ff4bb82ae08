/* Works out the command's environment. */
#pragma once

#include "plan/plan.h"

/* The plan's mounts must be known: TMPDIR has to name a place that exists inside. */
int environment_plan(struct plan *plan, struct error *error);
