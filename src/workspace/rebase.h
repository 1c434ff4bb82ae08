/*
 * An unfinished rebase or cherry-pick names programs that the host's `git rebase --continue` would run: the
 * exec lines of its to-do list, and its merge strategy. This module comments out ("disarms") those that a
 * command wrote.
 */
#pragma once

#include "plan/plan.h"

/* Records such lines at start-up. They are the user's, and are left alone. */
int rebase_note(struct plan *plan, const char *dir, bool is_top);

/* Must replace the file's text. If `disarmed` is NULL, or if that fails, it must move the file away. */
typedef void rebase_rewrite(void *context, const char *path, const struct span *disarmed);
/* Called after a command. rebase_review() reports whatever it could not disarm. */
void rebase_disarm(const struct plan *plan, rebase_rewrite *rewrite, void *context);

typedef void rebase_finding(void *context, const char *path, const char *line, bool is_disarmed);
/* Visits the new lines that name a program. `line` is NULL for a file that can't be checked. */
void rebase_review(const struct plan *plan, const char *dir, rebase_finding *found, void *context);
