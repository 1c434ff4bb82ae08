/* Reads the command line into a policy. */
#pragma once

#include "policy/policy.h"

/* Also finds the policy's place, after any --chdir. Returns the index of the command's first word. */
int flags_read(struct policy *policy, int count, char **arguments, struct error *error);
/* The command to run, in the policy's memory: from -c, or from the words left over. */
int flags_command(struct policy *policy, char **words, char ***command, struct error *error);
