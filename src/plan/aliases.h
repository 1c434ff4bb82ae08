/* The host's other mounts can show again what the sandbox hides in its usual place. */
#pragma once

#include "plan/plan.h"

/* Hides every other /proc,
 * and repeats each deny wherever a directory above its path is mounted a second time. */
int aliases_deny(struct plan *plan, struct policy *policy, struct error *error);
