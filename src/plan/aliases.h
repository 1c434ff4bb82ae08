/* A bind mount, or a second mount of a file system, can expose a denied path under another name. */
#pragma once

#include "plan/plan.h"

/* Hides every other /proc, and repeats each deny wherever one of its ancestors is mounted a second time. */
int aliases_deny(struct plan *plan, struct policy *policy, struct error *error);
