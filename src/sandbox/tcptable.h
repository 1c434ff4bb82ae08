/* The kernel's lists of TCP sockets, in /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Whether there is a socket with these ports, and every one passes the test. With a remote port of 0, these
 * are the listeners.
 */
bool tcp_table_all(uint16_t local, uint16_t remote, bool (*test)(const void *context, ino_t inode),
                   const void *context);
