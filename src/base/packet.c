#include "base/packet.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union rights {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
};

int packet_send(int socket, const void *data, size_t length, int fd)
{
        struct iovec part = { (void *)data, length };
        struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
        union rights rights = { .bytes = { 0 } };

        if (fd >= 0) {
                rights.header.cmsg_len = CMSG_LEN(sizeof(fd));
                rights.header.cmsg_level = SOL_SOCKET;
                rights.header.cmsg_type = SCM_RIGHTS;
                memcpy(rights.bytes + CMSG_LEN(0), &fd, sizeof(fd));
                message.msg_control = &rights;
                message.msg_controllen = sizeof(rights);
        }
        return sendmsg(socket, &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

ssize_t packet_receive(int socket, void *data, size_t size, int *fd)
{
        struct iovec part = { data, size };
        union rights rights;
        struct msghdr message = {
                .msg_iov = &part,
                .msg_iovlen = 1,
                .msg_control = &rights,
                .msg_controllen = sizeof(rights),
        };
        ssize_t length;

        *fd = -1;
        /* A peer that left without reading its mail is reported once, ahead of what it had sent. */
        do
                length = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
        while (length < 0 && (errno == EINTR || errno == ECONNRESET));
        if (length < 0)
                return -errno;
        if (message.msg_controllen >= CMSG_LEN(sizeof(*fd)) && rights.header.cmsg_type == SCM_RIGHTS)
                memcpy(fd, rights.bytes + CMSG_LEN(0), sizeof(*fd));
        return length;
}
