/* Packets on a Unix socket, each with at most one descriptor. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* `fd` may be -1. The sender keeps its copy. */
int packet_send(int socket, const void *data, size_t length, int fd);
/* The packet's length, 0 when the other end has gone, or a negative errno. `*fd` is -1 if none came. */
ssize_t packet_receive(int socket, void *data, size_t size, int *fd);
