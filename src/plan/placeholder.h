/*
 * A mount needs something to sit on, so a path that must not be created gets a placeholder for the run.
 *
 * It is a directory holding only a .gitignore of "*", which git and npm can't see. The sticky bit marks it as
 * ours from the moment that it exists. Runs that overlap share it under flock(), and the last one out removes
 * it.
 */
#pragma once

#include <sys/stat.h>

#include "plan/plan.h"

int placeholders_hold(struct plan *plan, struct error *error);
void placeholders_release(struct plan *plan);

bool is_placeholder(const struct stat *status);
