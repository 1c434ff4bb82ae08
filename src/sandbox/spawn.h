/* Starts a command, which locks itself down between fork and exec. */
#pragma once

#include "sandbox/init.h"

/*
 * Returns a socket on which the child reports as init does: NEWS_LISTENER with seccomp's listener, if it has
 * one; then NEWS_FAILED, or else the socket closes as the command starts.
 */
int spawn_command(struct init *init, struct error *error);
