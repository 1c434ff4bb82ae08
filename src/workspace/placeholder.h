/*
 * A read-only mount needs a mount point, so a path that must not be created gets a placeholder on the host
 * for the duration of the run.
 *
 * Usually that is an empty directory, which git and npm skip, marked by its mode. Where a reader would fail
 * on a directory, it is a file of only comments or blanks, listed in git's info/exclude.
 * Concurrent runs share a placeholder under flock(). The last to exit removes it, unless the user has put
 * real content there meanwhile.
 */
#pragma once

#include "plan/plan.h"

/* Lists the placeholders that the plan needs, after removing any that a killed run has left. */
int placeholders_plan(struct plan *plan, struct error *error);
/* Creates and locks them, sharing those that other runs have created. */
int placeholders_hold(struct mount_point_plan *mount_points, struct error *error);
/* Unlocks them, and removes those that no other run uses. All commands must have ended. */
void placeholders_release(struct mount_point_plan *mount_points);

/* Whether a file with these bytes is one. */
bool placeholder_has_text(struct span bytes);
/* Probes whether a directory holds anything but placeholders. */
int placeholder_probe_others(const char *dir, struct error *error) must_use;
/* The same, not counting its .git: scaffolders take such a directory for empty. */
int placeholder_probe_others_but_git(const char *dir, struct error *error) must_use;
/* Probes whether a path exists, and is not just a placeholder. */
int placeholder_probe_real(const char *path, struct error *error) must_use;
/* The same where the safe answer is yes, which a failure gives too. Not for planning. */
bool placeholder_has_others(const char *dir);
bool path_is_real(const char *path);
