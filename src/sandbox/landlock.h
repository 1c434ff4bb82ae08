/* Landlock behind the mounts. It stops what a read-only mount doesn't: writing to a FIFO of the host's. */
#pragma once

#include "sandbox/init.h"

/* Fails if the kernel lacks it, and the policy doesn't accept that. */
int landlock_check(struct init *init, struct error *error);
/* Makes a command's ruleset, from inside the view. That stays -1 where there is to be none. */
int landlock_prepare(const struct command *command, int *ruleset, struct error *error);
/* Puts the calling process under it. Like a system call, it returns -1 and sets errno. */
int landlock_enforce(int ruleset);
