/*
 * Landlock. Behind the mounts, it stops what a read-only mount doesn't: writing to a FIFO of the host's. In
 * place, it is all that guards the files.
 */
#pragma once

#include "sandbox/init.h"

/* The ABI's, or negative. */
int landlock_version(void);
/* Fails if the kernel lacks it, and the policy doesn't accept that. */
int landlock_check(struct init *init, struct error *error);
/* In place: whether it keeps a command's signals inside. */
bool landlock_scopes_signals(const struct init *init);
/* The part of the next command's ruleset that can be made ahead of it, or -1. */
int landlock_draft(const struct init *init);
/* Makes a command's ruleset inside the view, from a draft or -1. It stays -1 where there is to be none. */
int landlock_prepare(const struct command *command, int *ruleset, struct error *error);
/* Puts the calling process under it. Like a system call, it returns -1 and sets errno. */
int landlock_enforce(int ruleset);
