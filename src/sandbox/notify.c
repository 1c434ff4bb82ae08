#include "sandbox/notify.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "base/buffer.h"
#include "base/kernel.h"
#include "base/path.h"
#include "sandbox/kin.h"
#include "sandbox/landlock.h"
#include "sandbox/listing.h"
#include "sandbox/observe.h"
#include "sandbox/unix.h"
#include "seccomp/filter.h"

/* Each command has a filter of its own, which what it leaves behind keeps. */
struct listener {
        struct watch watch;
        struct init *init;
};

/* The first that the filter has the features for. */
static const struct handler {
        const char *names;
        int (*handle)(struct init *init, const struct call *call);
        unsigned features;
} handlers[] = {
        { "socket", sockets_on_socket, FILTER_SOCKETS },
        { "bind", sockets_on_bind, FILTER_SOCKETS },
        { "listen", sockets_on_listen, FILTER_SOCKETS },
        { "connect", sockets_on_connect, FILTER_SOCKETS },
        { "socket", unix_on_socket },
        { "listen", unix_on_listen },
        { "connect", unix_on_connect },
        { "open openat", listing_on_open, FILTER_IN_PLACE },
        { "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo fcntl fcntl64", kin_on_call, FILTER_SIGNALS },
        { "sched_setaffinity sched_setattr sched_setparam sched_setscheduler setpriority ioprio_set",
          kin_on_call, FILTER_IN_PLACE },
};

bool notify_observes(const struct init *init)
{
        return policy_number(init->plan->policy, REPORT) || policy_rule(init->plan->policy, LEARN);
}

static unsigned unix_features(const struct policy *policy)
{
        switch (policy_unix_mode(policy)) {
        case UNIX_PRIVATE:
                return FILTER_NOTIFY | FILTER_UNIX_BROKER;
        case UNIX_ALL:
                return policy_number(policy, NET) == NET_HOST ? FILTER_NOTIFY : FILTER_UNIX_OPEN;
        default:
                return 0;
        }
}

static unsigned in_place_features(const struct init *init)
{
        return FILTER_NOTIFY | FILTER_IN_PLACE | (landlock_scopes_signals(init) ? 0 : FILTER_SIGNALS) |
               (policy_number(init->plan->policy, NET) == NET_HOST ? 0 : FILTER_SOCKETS);
}

unsigned notify_needed_features(const struct init *init)
{
        return (init->plan->is_in_place ? in_place_features(init) : unix_features(init->plan->policy)) |
               (notify_observes(init) ? FILTER_NOTIFY | FILTER_OBSERVE : 0) |
               (policy_number(init->plan->policy, ALLOW_NESTING) ? FILTER_NESTING : 0);
}

/* Without these, refused Unix sockets go unreported, and git can't save its configuration. */
unsigned notify_wanted_features(const struct init *init)
{
        if (init->plan->git_configs.count && !init->plan->is_in_place)
                return FILTER_NOTIFY | FILTER_GIT;
        return policy_unix_mode(init->plan->policy) == UNIX_NONE ? FILTER_NOTIFY : 0;
}

void call_answer(const struct call *call, int result)
{
        struct seccomp_notif_resp response = { .id = call->id };

        if (result == CALL_CONTINUE)
                response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
        else if (result < 0)
                response.error = result;
        else
                response.val = result;
        /* This fails only if the caller no longer waits. */
        ioctl(call->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void call_answer_with_fd(const struct call *call, int fd, bool close_on_exec)
{
        struct seccomp_notif_addfd gift = { .id = call->id,
                                            .srcfd = (uint32_t)fd,
                                            .newfd_flags = close_on_exec ? O_CLOEXEC : 0 };
        int number = ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);

        call_answer(call, number < 0 ? -errno : number);
}

int call_replace_fd(const struct call *call, int number, int fd, bool close_on_exec)
{
        struct seccomp_notif_addfd gift = { call->id, SECCOMP_ADDFD_FLAG_SETFD, (uint32_t)fd,
                                            (uint32_t)number, close_on_exec ? O_CLOEXEC : 0 };

        return ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) < 0 ? -errno : 0;
}

/* If the call still waits, its thread id has not gone to another since it was used. */
static bool still_waits(const struct call *call)
{
        return ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) == 0;
}

int call_read(const struct call *call, uint64_t address, void *bytes, size_t length)
{
        struct iovec here = { bytes, length };
        struct iovec there = { (void *)(uintptr_t)address, length }; /* NOLINT(performance-no-int-to-ptr) */
        ssize_t count = process_vm_readv(call->thread, &here, 1, &there, 1, 0);
        char path[64];

        /* The default profile of an older Docker refuses that call. */
        if (count < 0 && (errno == EPERM || errno == ENOSYS)) {
                snprintf(path, sizeof(path), "%s/mem", call->proc);

                scoped_fd memory = open(path, O_RDONLY | O_CLOEXEC);
                count = pread(memory, bytes, length, (off_t)address);
        }
        return count == (ssize_t)length && still_waits(call) ? 0 : -EFAULT;
}

int call_read_string(const struct call *call, uint64_t address, char *text, size_t size)
{
        enum {
                PIECE = 256
        }; /* aligned, so that none runs into a page that isn't there */

        for (size_t done = 0, length; done < size; done += length) {
                length = smaller(size - done, PIECE - (address + done) % PIECE);
                TRY(call_read(call, address + done, text + done, length));
                if (memchr(text + done, '\0', length))
                        return 0;
        }
        return -ENAMETOOLONG;
}

/* The number behind a label in a file of /proc, or -1. */
static pid_t read_number(const char *path, const char *label)
{
        scoped_buffer text = { 0 };

        if (buffer_read_file(&text, AT_FDCWD, path, 1 << 20) < 0 || !buffer_string(&text))
                return -1;

        const char *line = strstr(buffer_string(&text), label);
        return line ? (pid_t)strtol(line + strlen(label), NULL, 10) : -1;
}

/* A pidfd. Only from Linux 6.9 can it be for a thread; before, its process mostly has a number just below. */
static int open_caller(pid_t thread)
{
        enum {
                OF_THREAD = O_EXCL
        };
        int fd = (int)syscall(SYS_pidfd_open, thread, OF_THREAD);

        for (pid_t process = thread; fd < 0 && errno != EMFILE && process > 1; process--)
                if (syscall(SYS_tgkill, process, thread, 0) == 0)
                        return (int)syscall(SYS_pidfd_open, process, 0);
        return fd;
}

static void locate_caller(const struct init *init, struct call *call)
{
        scoped_fd caller = init->props.borrows_proc ? open_caller(call->thread) : -1;
        char path[64];

        snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", caller);
        snprintf(call->proc, sizeof(call->proc), "/proc/%d",
                 init->props.borrows_proc ? read_number(path, "\nPid:") : call->thread);
}

int call_get_fd(const struct call *call, int fd)
{
        scoped_fd process = open_caller(call->thread);
        char status[64];

        /* Numbers wrap, so the process may have a higher one than its thread. */
        snprintf(status, sizeof(status), "%s/status", call->proc);
        if (process < 0)
                process = (int)syscall(SYS_pidfd_open, read_number(status, "\nTgid:"), 0);
        if (process < 0 || !still_waits(call))
                return -ESRCH;

        int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
        return copy < 0 ? -errno : copy;
}

int call_open(const struct call *call, int dir, const char *path, int flags)
{
        struct span rest = span_of(path);
        char start[64];

        /* Init's idea of "self" is not the caller's; nor, with nesting, is its root. */
        if (span_take_prefix(&rest, "/proc/self/"))
                snprintf(start, sizeof(start), "%s", call->proc);
        else if (span_take_prefix(&rest, "/"))
                snprintf(start, sizeof(start), "%s/root", call->proc);
        else if (dir == AT_FDCWD)
                snprintf(start, sizeof(start), "%s/cwd", call->proc);
        else
                snprintf(start, sizeof(start), "%s/fd/%d", call->proc, dir);

        scoped_fd base = open(start, O_PATH | O_CLOEXEC);
        int fd = base < 0 ? -1 : openat(base, rest.length ? rest.data : ".", flags | O_PATH | O_CLOEXEC);
        return fd < 0 ? -errno : fd;
}

static int dispatch(struct init *init, struct call *call, const struct seccomp_data *data)
{
        const struct notified_call *known = notified_calls;

        while (known->name && (known->architecture != data->arch || known->number != data->nr))
                known++;
        if (!known->name)
                return -ENOSYS;
        call->name = known->name;
        locate_caller(init, call);
        if (known->refusal) {
                init_tell(init, NEWS_REFUSED, REFUSED_CALL, known->name, -1);
                return -known->refusal;
        }

        unsigned features = notify_needed_features(init);
        array_each(handler, handlers)
                for (struct span rest = span_of(handler->names), name; span_take_item(&rest, ' ', &name);)
                        if (span_is(name, known->name) && !(handler->features & ~features))
                                return handler->handle(init, call);
        return observe_file_call(init, call);
}

static void on_notification(struct watch *watch, uint32_t events)
{
        struct listener *listener = holder_of(watch, struct listener, watch);
        struct seccomp_notif notification = { 0 };

        /* Once no process is left under the filter, the listener reports a hang-up for ever. */
        if (!(events & EPOLLIN)) {
                watch_stop(watch);
                free(listener);
                return;
        }
        if (ioctl(watch->fd, SECCOMP_IOCTL_NOTIF_RECV, &notification) < 0)
                return;

        struct call call = { watch->fd, notification.id, (pid_t)notification.pid,
                             .instruction = notification.data.instruction_pointer };
        memcpy(call.arguments, notification.data.args, sizeof(call.arguments));

        int result = dispatch(listener->init, &call, &notification.data);
        if (result != CALL_ANSWERED)
                call_answer(&call, result);
}

int notify_start(struct init *init, int fd, struct error *error)
{
        struct listener *listener = calloc(1, sizeof(*listener));

        if (!listener) {
                close_fd(&fd);
                return fail_memory(error);
        }
        listener->init = init;
        /* From Linux 6.6, the caller's processor can be handed straight to init and back. */
        ioctl(fd, SECCOMP_IOW(4, uint64_t), 1);
        if (watch_start(&listener->watch, &init->loop, fd, EPOLLIN, on_notification) == 0)
                return 0; /* NOLINT(clang-analyzer-unix.Malloc): the loop holds it */
        free(listener);
        return fail_errno(error, "cannot listen to the seccomp filter");
}
