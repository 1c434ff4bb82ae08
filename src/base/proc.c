#include "base/proc.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
        LARGEST_FILE = 1 << 20 /* status lists every group */
};

long proc_read_number(const char *path, const char *label, int base)
{
        scoped_buffer text = { 0 };

        TRY(buffer_read_file(&text, AT_FDCWD, path, LARGEST_FILE));
        if (!buffer_string(&text))
                return -ENOMEM;
        for (const char *end = text.bytes; (end = strchr(end, '\n'));)
                if (!strncmp(++end, label, strlen(label))) {
                        long number = strtol(end + strlen(label), NULL, base);

                        return number < 0 ? -ESRCH : number; /* as in the pidfd of a process that has gone */
                }
        return -ESRCH;
}

pid_t proc_number_of(int pidfd)
{
        char path[64];

        snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", pidfd);
        return (pid_t)proc_read_number(path, "Pid:", 10);
}

int proc_socket_inode(int dir, const char *link, ino_t *inode)
{
        char text[64];
        ssize_t length = readlinkat(dir, link, text, sizeof(text));
        struct span target = { text, length < 0 ? 0 : (size_t)length }, digits;
        uint64_t number;

        if (!span_take_prefix(&target, "socket:[") || !span_take_until(&target, ']', &digits) ||
            !span_to_number(digits, 10, UINT64_MAX, &number))
                return length < 0 ? -EBADF : -ENOTSOCK;
        *inode = number;
        return 0;
}
