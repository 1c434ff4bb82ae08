/*
 * Unix sockets. With `private`, init makes every connection on the command's behalf, from its own copy of the
 * address and through the very inode that it checked, so a racing thread has nothing to swap.
 */
#pragma once

#include <stdatomic.h>

#include <sys/types.h>

#include "base/memory.h"

struct call;
struct init;
struct made_socket;

/* The file of a socket that the command listens on. Holding it keeps its inode from being reused. */
struct own_socket {
        int fd;
        dev_t device;
        ino_t inode;
};

struct unix_broker {
        VECTOR(struct own_socket) own;
        atomic_int namespace; /* with --net host: where Unix sockets are made; 0 until the first */
};

/* Refuses, and reports, a socket() of a kind that the policy doesn't allow. */
int unix_check_socket(struct init *init, const struct call *call);
/* In place, for a listen(). Returns as a handler does. */
int unix_note_listener(struct init *init, const struct call *call, const struct made_socket *made);

int unix_on_socket(struct init *init, const struct call *call);
int unix_on_listen(struct init *init, const struct call *call);
int unix_on_connect(struct init *init, const struct call *call);
