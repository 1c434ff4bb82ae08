/* Copies of this process that run no other program: making one, what it must shed, and its end. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Like fork(), but with no exit signal: the child can be waited for even if SIGCHLD is ignored. */
pid_t process_clone(unsigned long namespaces);
/* Sends such a child a signal, or 0, and waits for its end. Returns its wait status, or -1. */
int process_reap(pid_t child, int signal);

/* Closes all descriptors but these, which it sorts. Like a system call, it returns -1 and sets errno. */
int close_all_but(int *kept, size_t count);
/* For the arguments and the environment, which /proc shows to others. */
void wipe_strings(char **list);
