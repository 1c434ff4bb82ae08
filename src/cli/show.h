/* --show-policy, --explain and --trust: what is in force, and why. Each returns the exit status, or fails. */
#pragma once

#include <stdio.h>

#include "plan/plan.h"

int show_policy(const struct plan *plan, FILE *stream, struct error *error);
int show_verdict(const struct plan *plan, const char *subject, struct error *error);
int show_and_record_trust(const struct policy *policy, struct error *error);
