/* The step from a loaded policy to a plan, with what the user is told on the way. */
#pragma once

#include "plan/plan.h"

int survey_and_warn(struct plan *plan, struct policy *policy, struct error *error);
