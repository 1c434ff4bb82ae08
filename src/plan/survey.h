/* Turns the policy's rules about paths into rules at canonical paths. plan_survey() is the way in. */
#pragma once

#include "plan/plan.h"

/* Adds a rule at a path that is canonical already. It counts from the next survey_sort(). */
int survey_add(struct plan *plan, const char *path, enum setting_id setting, const struct rule *rule,
               struct error *error);
/* Adds a deny rule at wherever a path leads, and keeps the way there from being changed. */
int survey_deny(struct plan *plan, const char *path, const struct rule *rule, struct error *error);
/* Keeps a file or directory that stands in the way of a denied path from being replaced or opened up. */
int survey_keep_obstacle(struct plan *plan, const char *path, const struct rule *rule, struct error *error);
int survey_pin(struct plan *plan, const char *path, struct error *error);
void survey_sort(struct plan *plan);
