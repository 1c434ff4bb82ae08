/* Landlock behind the mounts. It stops what a read-only mount doesn't: writing to a FIFO of the host's. */
#pragma once

#include "sandbox/init.h"

/* Makes the ruleset, from inside the view. */
int landlock_prepare(struct init *init, struct error *error);
/* Puts the calling process under it. Like a system call, it returns -1 and sets errno. */
int landlock_enforce(const struct init *init);
