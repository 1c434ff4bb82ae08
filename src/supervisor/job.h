/* Signals and job control: to the caller's shell, cordon stops, continues and dies as the command does. */
#pragma once

#include "supervisor/run.h"

/* Takes the signals over and raises the limit on descriptors, noting how the command should find both. */
int job_take_signals(struct run *run, struct inheritance *inheritance, struct error *error);
void job_stopped(struct run *run, int signal);
/* For the last output, once the loop has ended. False if we were told to terminate meanwhile. */
bool job_await_writable(struct run *run, int fd);
