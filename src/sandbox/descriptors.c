#include "sandbox/descriptors.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>

#include "base/path.h"
#include "sandbox/tree.h"

static bool is_kept(const struct init *init, int fd)
{
        vector_each(passed, &init->passed)
                if (passed->number == fd)
                        return true;
        return fd <= STDERR_FILENO || fd == init->news || fd == init->requests ||
               fd == init->config->terminal;
}

int descriptors_collect(struct init *init, struct error *error)
{
        int highest = init->news > init->requests ? init->news : init->requests;

        highest = init->config->terminal > highest ? init->config->terminal : highest;
        for (int fd = 0; fd <= STDERR_FILENO; fd++) {
                if (init->config->outputs[fd] >= 0 && dup2(init->config->outputs[fd], fd) < 0)
                        return fail_errno(error, "cannot redirect descriptor %d", fd);
                /* One that the caller left closed is only being kept free. */
                if (fcntl(fd, F_GETFD) == 0 && vector_push(&init->passed, (struct passed_fd){ fd, -1 }) < 0)
                        return fail_memory(error);
        }
        policy_each(rule, init->plan->policy->rules[KEEP_FD]) {
                int fd = (int)rule->number;

                if (!is_kept(init, fd) && vector_push(&init->passed, (struct passed_fd){ fd, -1 }) < 0)
                        return fail_memory(error);
                highest = fd > highest ? fd : highest;
        }
        for (int fd = 0; fd < highest; fd++)
                if (!is_kept(init, fd))
                        close(fd);
        return syscall(SYS_close_range, highest + 1, ~0u, 0) < 0
                       ? fail_errno(error, "cannot close the caller's descriptors")
                       : 0;
}

/*
 * A descriptor keeps the mount that it was opened on, and the host's is writable. Through /proc/self/fd it
 * could be opened again for writing, or truncated, and its owner could chmod it. A read-only mount ends all
 * that.
 */
static int reopen_read_only(struct passed_fd *passed, const struct stat *status, int flags,
                            struct error *error)
{
        char path[PATH_MAX];
        struct stat found;

        /* A file that can't be found by its name is left to Landlock. */
        passed->is_exposed = status->st_nlink > 0;
        scoped_fd file = fd_location(passed->number, path) ? open_canonical(path, O_PATH) : -1;
        if (file < 0 || fstat(file, &found) < 0 || found.st_dev != status->st_dev ||
            found.st_ino != status->st_ino ||
            (found.st_uid != geteuid() && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0))
                return 0;

        scoped_fd tree = tree_copy(file, "", ATTR_READ_ONLY | ATTR_NO_SUID);
        scoped_fd copy =
                tree < 0 ? -1
                         : open(fd_path(tree).text, (flags & (O_PATH | O_NONBLOCK)) | O_RDONLY | O_CLOEXEC);
        if (copy < 0 || (passed->original = fcntl(passed->number, F_DUPFD_CLOEXEC, 0)) < 0 ||
            dup2(copy, passed->number) < 0)
                return fail_errno(error, "cannot make descriptor %d, %s, read-only", passed->number, path);
        passed->is_exposed = false;
        lseek(copy, lseek(passed->original, 0, SEEK_CUR), SEEK_SET);
        return 0;
}

static bool is_null_device(int fd)
{
        struct stat status;

        return fstat(fd, &status) == 0 && S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
}

int descriptors_make_safe(struct init *init, struct error *error)
{
        vector_each(passed, &init->passed) {
                int flags = fcntl(passed->number, F_GETFL);
                struct stat status;

                if (flags < 0 || fstat(passed->number, &status) < 0)
                        return fail_errno(error, "cannot pass descriptor %d on", passed->number);
                if (S_ISDIR(status.st_mode))
                        return fail(error, EISDIR,
                                    "descriptor %d is a directory, from which all of the host could be "
                                    "reached; close it",
                                    passed->number);
                if ((flags & O_ACCMODE) != O_RDONLY)
                        continue;
                /* Of the devices, only those without a state of their own can be opened again. */
                if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) ||
                    (S_ISCHR(status.st_mode) && major(status.st_rdev) == 1 &&
                     !is_null_device(passed->number)))
                        TRY(reopen_read_only(passed, &status, flags, error));
                if (S_ISFIFO(status.st_mode) && passed->number == STDIN_FILENO &&
                    feed_start(&init->feed, &init->loop) < 0)
                        return fail_errno(error, "cannot pass the piped stdin on");
        }
        return 0;
}

static int open_terminal(struct init *init, struct error *error)
{
        scoped_fd master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
        int callers = init->config->terminal;
        struct termios modes;
        struct winsize size;

        if (master < 0 || unlockpt(master) < 0 ||
            (init->terminal = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 ||
            ioctl(init->terminal, TIOCSCTTY, 0) < 0)
                return fail_errno(error, "cannot open a terminal for the command");
        /* Raw modes may be a pager's, or those of the shell's prompt while we are in the background. */
        if (tcgetattr(callers, &modes) == 0 && (init->config->foreground || modes.c_lflag & ICANON))
                tcsetattr(init->terminal, TCSANOW, &modes);
        if (ioctl(callers, TIOCGWINSZ, &size) == 0)
                ioctl(init->terminal, TIOCSWINSZ, &size);
        return init_tell(init, NEWS_TERMINAL, 0, "", master) < 0
                       ? fail_errno(error, "cannot hand the terminal over")
                       : 0;
}

int descriptors_replace_devices(struct init *init, struct error *error)
{
        unsigned callers = 0, device;

        if (init->config->terminal >= 0) {
                if (ioctl(init->config->terminal, TIOCGDEV, &callers) < 0)
                        return fail_errno(error, "cannot identify the terminal");
                TRY(open_terminal(init, error));
                close(init->config->terminal);
        }
        vector_each(passed, &init->passed) {
                /* The view's /dev/null is on a read-only mount, where root can't chmod it. */
                scoped_fd null = is_null_device(passed->number) ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
                bool is_terminal = init->terminal >= 0 && isatty(passed->number) &&
                                   ioctl(passed->number, TIOCGDEV, &device) == 0 && device == callers;

                if ((is_terminal || null >= 0) &&
                    dup2(is_terminal ? init->terminal : null, passed->number) < 0)
                        return fail_errno(error, "cannot replace descriptor %d", passed->number);
        }
        return 0;
}

void descriptors_release(struct init *init)
{
        /* The numbers stay taken, by something harmless. */
        vector_each(passed, &init->passed)
                if (passed->original < 0)
                        dup3(init->loop.epoll, passed->number, O_CLOEXEC);
}

void descriptors_hand_back(struct init *init)
{
        feed_stop(&init->feed);
        vector_each(passed, &init->passed)
                if (passed->original >= 0)
                        lseek(passed->original, lseek(passed->number, 0, SEEK_CUR), SEEK_SET);
}
