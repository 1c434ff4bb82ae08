/*
 * Without a PID namespace, the sandbox is init's descendants: it is their subreaper, so none can leave. This
 * keeps their signals, and their changes to scheduling, among themselves.
 */
#pragma once

#include "sandbox/notify.h"

/* Returns whether there was any. */
bool kin_signal_all(int signal);
/* Returns once there is none left. */
void kin_kill_all(void);

/* For the calls that name another process. */
int kin_on_call(struct init *init, const struct call *call);
