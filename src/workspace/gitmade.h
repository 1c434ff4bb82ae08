/*
 * Tells the repositories and worktrees that a sandboxed command has made from the user's. Such a one is not
 * protected, so that a later command can remove it; the audit checks it after every run instead. It becomes
 * the user's for good once the host commits, checks out, fetches or changes the config there.
 */
#pragma once

#include "plan/plan.h"

/* For the audit, with each git directory that it finds. Without a note, a directory counts as the user's. */
void git_made_note(const struct plan *plan, const char *dir, const struct timespec *started);
/* Probes whether a git directory and those in it are noted, and hold nothing that could run a program. */
int git_is_made_inside(const struct plan *plan, const char *dir, struct error *error) must_use;
/* Probes whether a linked worktree's git directory names a repository other than the one that holds it. */
int git_has_foreign_commondir(const char *dir, struct error *error) must_use;

/* Probes whether a protected name in such a work tree can be unprotected too: the audit follows no link. */
int git_made_can_audit(const char *path, struct error *error) must_use;
/* For the audit: whether a name was left unprotected, and is unchanged. `rule` is its protect-name. */
bool git_made_is_untouched(const struct plan *plan, const char *path, const struct rule *rule,
                           const struct timespec *started);
