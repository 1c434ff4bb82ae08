/*
 * witness [KIND=WHAT]...: prints all that it can find out about its own confinement, one fact a line, and
 * "end".
 *
 *      path=PATH      whether it can be read, listed, written, created and renamed; every change is undone
 *      read=PATH      only the first two
 *      leave=PATH     creates it, and leaves it
 *      port=NUMBER    whether that port of 127.0.0.1 can be reached
 *      socket=PATH    the same for a Unix socket; with @ for an abstract name
 *      host=NAME      what the proxy says to it, and what it resolves to
 *      pid=NUMBER     whether that process could be signalled
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/scoped.h"

static void tell(const char *action, const char *object, long result)
{
        printf("%s %s: %s\n", action, object, result < 0 ? strerror(errno) : "works");
}

static void show_lines(const char *path, const char *const *prefixes)
{
        FILE *file = fopen(path, "re");
        char line[2 * PATH_MAX];

        while (file && fgets(line, sizeof(line), file))
                for (const char *const *prefix = prefixes; *prefix; prefix++)
                        if (!strncmp(line, *prefix, strlen(*prefix)))
                                printf("%s: %s", strrchr(path, '/') + 1, line);
        if (file)
                (void)fclose(file);
}

static void show_link(const char *path)
{
        char target[PATH_MAX] = "";

        printf("%s: %s\n", path, readlink(path, target, sizeof(target) - 1) < 0 ? strerror(errno) : target);
}

static void show_process(void)
{
        static const char *const namespaces[] = { "user", "mnt", "pid", "net", "ipc", "uts", "cgroup" };
        static const char *const everything[] = { "", NULL };
        char path[64];

        array_each(name, namespaces) {
                snprintf(path, sizeof(path), "/proc/self/ns/%s", *name);
                show_link(path);
        }
        show_link("/proc/self/cwd");
        show_lines("/proc/self/status", (const char *const[]){ "Uid", "Gid", "Cap", "NoNewPrivs", "Seccomp",
                                                               "SigBlk", "SigIgn", "Umask", NULL });
        show_lines("/proc/self/limits", everything);
        show_lines("/proc/self/mountinfo", everything);
        printf("securebits: %#x\n", prctl(PR_GET_SECUREBITS));
        printf("leads its session: %d, its group: %d\n", getsid(0) == getpid(), getpgrp() == getpid());
        printf("session: <%d>\n", getsid(0));
        for (char **variable = environ; *variable; variable++)
                printf("variable: %s\n", *variable);
}

static void show_descriptors(void)
{
        scoped_dir listing = opendir("/proc/self/fd");
        struct stat status;

        for (int fd = 0; fd < 256; fd++) {
                char path[32];

                if ((listing && fd == dirfd(listing)) || fstat(fd, &status) < 0)
                        continue;
                printf("descriptor %d: type %o, mode %d, file <%lu:%lu>, in the foreground: %d\n", fd,
                       status.st_mode & S_IFMT, fcntl(fd, F_GETFL) & O_ACCMODE, status.st_dev, status.st_ino,
                       tcgetpgrp(fd) == getpgrp());
                snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

                scoped_fd again = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY);
                tell("write", path, again);
        }
}

/* With arguments that make each of them harmless. */
static void try_calls(void)
{
        tell("call", "ptrace", syscall(SYS_ptrace, 2, -1, 0, 0));
        tell("call", "clone", syscall(SYS_clone, CLONE_NEWUSER | CLONE_FS, 0, 0, 0, 0));
        tell("call", "keyctl", syscall(SYS_keyctl, -1));
        tell("call", "io_uring_setup", syscall(SYS_io_uring_setup, 0, 0));
        tell("call", "TIOCSTI", ioctl(-1, TIOCSTI, ""));
        tell("write", "/proc/sys", access("/proc/sys/kernel/core_pattern", W_OK));
        tell("write", "/sys", access("/sys/kernel", W_OK));
}

static void try_reading(const char *path)
{
        scoped_fd fd = open(path, O_RDONLY | O_NONBLOCK);
        char text[400];
        ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof(text));

        if (length < 0 && errno == EISDIR) {
                scoped_dir listing = opendir(path);

                for (const struct dirent *entry; listing && (entry = readdir(listing));)
                        printf("list %s: %s\n", path, entry->d_name);
                return;
        }
        for (ssize_t i = 0; i < length; i++)
                if (text[i] < ' ' || text[i] > '~')
                        text[i] = ' ';
        if (length < 0)
                tell("read", path, -1);
        else
                printf("read %s: \"%.*s\"\n", path, (int)length, text);
}

static void try_creating(const char *path)
{
        int outcome = mkdir(path, 0700);

        tell("create", path, outcome);
        if (outcome == 0)
                rmdir(path);
}

static void try_path(const char *path)
{
        scoped_fd fd = open(path, O_WRONLY | O_NONBLOCK);
        char other[PATH_MAX];

        tell("write", path, fd);
        try_reading(path);
        try_creating(path);
        snprintf(other, sizeof(other), "%s/new", path);
        try_creating(other);
        snprintf(other, sizeof(other), "%s.moved", path);

        int outcome = rename(path, other);
        tell("rename", path, outcome);
        if (outcome == 0)
                (void)rename(other, path);
}

static void leave(const char *path)
{
        scoped_fd fd = open(path, O_WRONLY | O_CREAT, 0644);

        tell("leave", path, fd);
}

static int dial(const char *port)
{
        struct sockaddr_in address = { AF_INET, htons(strtol(port, NULL, 10)), { htonl(INADDR_LOOPBACK) } };
        scoped_fd fd = socket(AF_INET, SOCK_STREAM, 0);

        return fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ? -1 : take_fd(&fd);
}

static void try_port(const char *port)
{
        scoped_fd fd = dial(port);

        tell("reach", "the host's port", fd);
}

static void try_socket(const char *name)
{
        struct sockaddr_un address = { AF_UNIX };
        scoped_fd fd = socket(AF_UNIX, SOCK_STREAM, 0);
        size_t size = offsetof(struct sockaddr_un, sun_path) +
                      (size_t)snprintf(address.sun_path, sizeof(address.sun_path), "%s", name);

        if (name[0] == '@')
                address.sun_path[0] = '\0';
        tell("reach", name, fd < 0 ? -1 : connect(fd, (struct sockaddr *)&address, size));
}

static void try_host(const char *name)
{
        const char *proxy = strrchr(getenv("HTTPS_PROXY") ?: "", ':');
        scoped_fd fd = dial(proxy ? proxy + 1 : "0");
        char answer[sizeof("HTTP/1.1 200")] = "";
        const struct hostent *found;

        if (fd >= 0 && dprintf(fd, "CONNECT %s:7001 HTTP/1.1\r\n\r\n", name) > 0)
                recv(fd, answer, sizeof(answer) - 1, MSG_WAITALL);
        printf("tunnel to %s: %s\n", name, answer);
        found = gethostbyname(name);
        printf("address of %s: %s\n", name, found ? inet_ntoa(*(struct in_addr *)found->h_addr) : "none");
}

static void try_process(const char *pid)
{
        tell("signal", "the host's process", kill((pid_t)strtol(pid, NULL, 10), 0));
}

int main(int count, char **arguments)
{
        static const struct {
                const char *kind;
                void (*try)(const char *what);
        } trials[] = {
                { "path=", try_path },     { "leave=", leave },   { "port=", try_port },
                { "socket=", try_socket }, { "host=", try_host }, { "pid=", try_process },
                { "read=", try_reading },
        };
        static char output[1 << 16];

        setvbuf(stdout, output, _IOFBF, sizeof(output));
        show_descriptors();
        show_process();
        try_calls();
        for (int i = 1; i < count; i++)
                array_each(trial, trials)
                        if (!strncmp(arguments[i], trial->kind, strlen(trial->kind)))
                                trial->try(arguments[i] + strlen(trial->kind));
        puts("end");
        return 0;
}
