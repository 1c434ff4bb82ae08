#include "sandbox/unix.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>

#include "base/buffer.h"
#include "base/path.h"
#include "base/powers.h"
#include "base/thread.h"
#include "sandbox/notify.h"

enum {
        MOST_THREADS = 512,
        OPEN_SOCKET_FILE = SIOCPROTOPRIVATE /* SIOCUNIXFILE */
};

/* What a thread needs to finish a call. */
struct errand {
        struct unix_broker *broker;
        struct call call;
        int socket, file;
        union {
                struct sockaddr any;
                struct sockaddr_un local;
                char bytes[sizeof(struct sockaddr_storage) + 1];
        } address;
        socklen_t length;
};

static void errand_close(struct errand *errand)
{
        close_fd(&errand->socket);
        close_fd(&errand->file);
}

static void *errand_end(struct errand *errand)
{
        errand->broker->threads--;
        close_fd(&errand->call.listener);
        errand_close(errand);
        free(errand);
        return NULL;
}

static int send_on_errand(struct errand *errand, void *(*work)(void *))
{
        struct errand *copy = errand->broker->threads < MOST_THREADS ? malloc(sizeof(*copy)) : NULL;

        if (!copy)
                return -EAGAIN;
        *copy = *errand;
        errand->socket = errand->file = -1;
        errand->broker->threads++;
        copy->call.listener = fcntl(errand->call.listener, F_DUPFD_CLOEXEC, 0);
        if (copy->call.listener >= 0 && thread_start(work, copy) == 0)
                return CALL_ANSWERED;
        errand_end(copy);
        return -EAGAIN;
}

/* Only the calling thread changes its namespace. */
static int enter_own_namespace(struct unix_broker *broker)
{
        if (!broker->namespace) {
                scoped_fd made = unshare(CLONE_NEWNET) < 0
                                         ? -1
                                         : open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
                int none = 0;

                if (made < 0)
                        return -1;
                if (atomic_compare_exchange_strong(&broker->namespace, &none, made))
                        take_fd(&made);
        }
        return setns(broker->namespace, CLONE_NEWNET);
}

/* Abstract names belong to the network namespace that a socket was made in, wherever it is used. */
static void *make_socket_elsewhere(void *argument)
{
        struct errand *errand = argument;
        int type = (int)errand->call.arguments[1];

        if (enter_own_namespace(errand->broker) < 0 ||
            (errand->socket = socket(AF_UNIX, type | SOCK_CLOEXEC, (int)errand->call.arguments[2])) < 0)
                call_answer(&errand->call, -errno);
        else
                call_answer_with_fd(&errand->call, errand->socket, type & SOCK_CLOEXEC);
        return errand_end(errand);
}

/*
 * glibc tries nscd's socket before it looks any user or host up, and does without. Reporting that would put a
 * line under every failed command. Its call is known by its flags, and on x86-64 by returning to the same
 * library.
 */
static bool is_looking_for_nscd(const struct call *call)
{
        if ((int)call->arguments[1] != (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC))
                return false;
#ifdef __x86_64__
        enum {
                NEARBY = 400 * 1024,
                STACK_FIELD = 7
        };
        scoped_buffer registers = { 0 };
        uint64_t stack = 0, caller;
        char path[64];

        snprintf(path, sizeof(path), "%s/syscall", call->proc);
        if (buffer_read_file(&registers, AT_FDCWD, path, 1024) < 0 || !buffer_string(&registers))
                return true;

        char *field = registers.bytes;
        for (int i = 0; i <= STACK_FIELD; i++)
                stack = strtoull(field, &field, 0);
        return !stack || (call_read(call, stack, &caller, sizeof(caller)) == 0 &&
                          caller > call->instruction && caller - call->instruction < NEARBY);
#else
        return true;
#endif
}

int unix_on_socket(struct init *init, const struct call *call)
{
        enum unix_mode mode = policy_unix_mode(init->plan->policy);
        int type = (int)call->arguments[1] & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);

        /* A datagram names its address in every send, so there is no one connection to check. */
        if (mode == UNIX_NONE || (mode == UNIX_PRIVATE && type != SOCK_STREAM && type != SOCK_SEQPACKET)) {
                if (!is_looking_for_nscd(call))
                        init_tell(init, NEWS_REFUSED, REFUSED_UNIX,
                                  mode == UNIX_NONE ? "socket(AF_UNIX)" : "socket(AF_UNIX, SOCK_DGRAM)", -1);
                return -EPERM;
        }
        if (init->network.mode != NET_HOST)
                return CALL_CONTINUE; /* decided on registers alone */
        return send_on_errand(&(struct errand){ &init->unix_broker, *call, -1, -1 }, make_socket_elsewhere);
}

static bool is_unix(int socket)
{
        int domain = 0;
        socklen_t size = sizeof(domain);

        return getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 && domain == AF_UNIX;
}

static bool is_own(const struct unix_broker *broker, const struct stat *status)
{
        vector_each(own, &broker->own)
                if (own->device == status->st_dev && own->inode == status->st_ino)
                        return true;
        return false;
}

static void forget_removed(struct unix_broker *broker)
{
        size_t kept = 0;

        vector_each(own, &broker->own) {
                struct stat status;

                if (fstat(own->fd, &status) == 0 && status.st_nlink)
                        broker->own.items[kept++] = *own;
                else
                        close(own->fd);
        }
        broker->own.count = kept;
}

/* A socket that the command holds is the command's, so the call may go on,
 * whichever it then turns out to be for. */
int unix_on_listen(struct init *init, const struct call *call)
{
        struct unix_broker *broker = &init->unix_broker;
        scoped_fd socket = call_get_fd(call, (int)call->arguments[0]);
        scoped_fd file = socket >= 0 && is_unix(socket) ? ioctl(socket, OPEN_SOCKET_FILE) : -1;
        struct stat status;

        if (file < 0 || fstat(file, &status) < 0 || is_own(broker, &status))
                return CALL_CONTINUE;
        if (broker->own.count == broker->own.room)
                forget_removed(broker);
        TRY(vector_push(&broker->own, (struct own_socket){ file, status.st_dev, status.st_ino }));
        take_fd(&file);
        return CALL_CONTINUE;
}

static int check_socket_file(struct init *init, int file)
{
        char path[PATH_MAX];
        struct statvfs mount;
        struct stat status;

        if (fstat(file, &status) < 0 || !fd_location(file, path))
                return -EACCES;
        if (!S_ISSOCK(status.st_mode))
                return -ECONNREFUSED;
        if (is_own(&init->unix_broker, &status))
                return 0;

        /* Where it can write, the command could have moved any socket to an allowed name; with nesting,
         * mounted one there. */
        scoped_fd in_view = open_canonical(path, O_PATH);
        bool is_read_only = in_view >= 0 && fstatvfs(in_view, &mount) == 0 && mount.f_flag & ST_RDONLY;
        vector_each(allowed, &init->plan->sockets)
                if (is_same_file(fd_path(in_view).text, fd_path(file).text) &&
                    path_is_within(path, *allowed) && (is_read_only || strcmp(path, *allowed) != 0))
                        return 0;
        init_tell(init, NEWS_REFUSED, REFUSED_SOCKET, path, -1);
        /* There, too, it may be a leftover of its own, which programs expect to refuse the connection. */
        return is_read_only ? -EACCES : -ECONNREFUSED;
}

static void *connect_and_wait(void *argument)
{
        struct errand *errand = argument;
        /* Without a user namespace, init's capabilities would count on the host's netlink groups. */
        int result = powers_use(geteuid() == 0 ? POWER(CAP_DAC_OVERRIDE) : 0) < 0 ||
                                     connect(errand->socket, &errand->address.any, errand->length) < 0
                             ? -errno
                             : 0;

        errand_close(errand); /* first, so that the command's own close() is the last */
        call_answer(&errand->call, result);
        return errand_end(errand);
}

/* Other families go the same way: the descriptor could be swapped for a Unix socket after any check. */
int unix_on_connect(struct init *init, const struct call *call)
{
        scoped(errand_close) struct errand errand = { &init->unix_broker, *call, .file = -1,
                                                      .length = (socklen_t)call->arguments[2] };
        struct sockaddr_un *local = &errand.address.local;

        errand.socket = call_get_fd(call, (int)call->arguments[0]);
        TRY(errand.socket);
        if (errand.length > sizeof(struct sockaddr_storage))
                return -EINVAL;
        TRY(call_read(call, call->arguments[1], &errand.address, errand.length));

        if (local->sun_family == AF_UNIX && local->sun_path[0]) {
                errand.file = call_open(call, AT_FDCWD,
                                        errand.address.bytes + offsetof(struct sockaddr_un, sun_path), 0);
                TRY(errand.file);
                TRY(check_socket_file(init, errand.file));
                snprintf(local->sun_path, sizeof(local->sun_path), "%s", fd_path(errand.file).text);
                errand.length = sizeof(*local);
        }
        /* Always on a thread: the command can make the socket blocking at any moment. */
        return send_on_errand(&errand, connect_and_wait);
}
