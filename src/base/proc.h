/* The files of /proc that hold one "Label: number" a line, such as status and fdinfo. */
#pragma once

#include <sys/types.h>

/* `label` ends with its colon, and is not the file's first. The number must not be negative; an errno is. */
long proc_read_number(const char *path, const char *label, int base);

/* /proc may be that of an outer PID namespace. This is the number that a pidfd's process has there. */
pid_t proc_number_of(int pidfd);

/* The inode of the socket that a link in /proc/PID/fd stands for; -ENOTSOCK, or -EBADF if there is no link.
 */
int proc_socket_inode(int dir, const char *link, ino_t *inode);
