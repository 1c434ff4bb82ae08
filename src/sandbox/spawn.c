#include "sandbox/spawn.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/kernel.h"
#include "base/path.h"
#include "sandbox/landlock.h"
#include "sandbox/notify.h"
#include "seccomp/filter.h"

/* In a group of its own the command can be stopped, and kill(0, ...) spares init. */
static int start_job(const struct init *init)
{
        if (setpgid(0, 0) < 0)
                return -1;
        return init->terminal >= 0 && init->config->foreground ? tcsetpgrp(init->terminal, getpid()) : 0;
}

static int mark_descriptors(const struct init *init)
{
        if (syscall(SYS_close_range, 3, ~0u, CLOSE_ON_EXEC_INSTEAD) < 0)
                return -1;
        vector_each(passed, &init->passed)
                if (fcntl(passed->number, F_SETFD, 0) < 0)
                        return -1;
        return 0;
}

/* Every set, and the securebits that would give them back to uid 0 at exec. */
static int drop_capabilities(const struct init *init)
{
        (void)init;
        return cap_set_mode(CAP_MODE_NOPRIV) < 0 ? -1 : prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

static int try_filter(unsigned features, unsigned flags)
{
        struct sock_fprog program = { filters[features].length,
                                      (struct sock_filter *)filters[features].program };

        return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

static int load_filter(const struct init *init)
{
        enum {
                WAIT_KILLABLE = 1 << 5
        }; /* Linux 5.19: no signal interrupts a call that init is carrying out */
        unsigned needed = notify_needed_features(init), features = needed | notify_wanted_features(init);

        if (!(features & FILTER_NOTIFY))
                return try_filter(features, 0);

        scoped_fd listener = try_filter(features, SECCOMP_FILTER_FLAG_NEW_LISTENER | WAIT_KILLABLE);
        if (listener < 0 && errno == EINVAL)
                listener = try_filter(features, SECCOMP_FILTER_FLAG_NEW_LISTENER);
        /* A process has at most one listener, and some container managers have taken it. */
        if (listener < 0 && errno == EBUSY && !(needed & FILTER_NOTIFY))
                return try_filter(needed, 0);
        return listener < 0 || init_tell(init, NEWS_LISTENER, 0, "", listener) < 0 ? -1 : 0;
}

static int restore_inheritance(const struct init *init)
{
        const struct inheritance *inheritance = &init->config->inheritance;

        if (init->ignores_children)
                signal(SIGCHLD, SIG_IGN);
        return setrlimit(RLIMIT_NOFILE, &inheritance->descriptors) < 0
                       ? -1
                       : sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
}

static const struct step {
        const char *name;
        int (*run)(const struct init *init);
} lockdown[] = {
        { "start the command's job", start_job }, /* while SIGTTOU is still blocked */
        { "close descriptors", mark_descriptors },
        { "drop capabilities", drop_capabilities },
        { "enforce Landlock", landlock_enforce }, /* this and the filter need no_new_privs */
        { "load the seccomp filter", load_filter },
        { "restore the caller's limits and signals", restore_inheritance },
};

/* execvp() says EACCES for a missing program too, if a directory on PATH can't be searched. */
static bool is_on_path(const char *program)
{
        const char *search = getenv("PATH");
        struct span rest = span_of(search ? search : "/bin:/usr/bin"), dir;
        char path[PATH_MAX];

        if (strchr(program, '/'))
                return true;
        while (span_take_item(&rest, ':', &dir))
                if (span_to_string(dir.length ? dir : span_of("."), path, sizeof(path)) &&
                    path_append(path, program) && access(path, F_OK) == 0)
                        return true;
        return false;
}

static int become_command(const struct init *init, struct error *error)
{
        char **arguments = init->config->arguments;

        array_each(step, lockdown)
                if (step->run(init) < 0) {
                        if (errno == EBUSY)
                                error_set(
                                        error,
                                        "an outer sandbox has taken seccomp's one listener, which --report, "
                                        "--learn and private Unix sockets need; do without those");
                        else
                                (void)fail_errno(error, "cannot %s", step->name);
                        return EXIT_CORDON;
                }

        environ = (char **)init->plan->environment.items;
        execvp(arguments[0], arguments);

        int code = errno;
        if (code == ENOENT || code == ENOTDIR || (code == EACCES && !is_on_path(arguments[0]))) {
                error_set(error, "%s: command not found", arguments[0]);
                return EXIT_NOT_FOUND;
        }
        error_set(error, "%s: %s", arguments[0], strerror(code));
        return EXIT_NOT_EXECUTABLE;
}

static _Noreturn __attribute__((noinline)) void run_child(const struct init *parent, int channel)
{
        struct init init = *parent;
        struct error error;

        init.news = channel;

        int status = become_command(&init, &error);
        init_tell(&init, NEWS_FAILED, status, error.message, -1);
        _exit(status);
}

/* As in posix_spawn(), the child borrows init's memory rather than copying it.
 * Of that, it changes only `environ`. */
static pid_t start_child(const struct init *init, int channel)
{
        pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

        if (child == 0)
                run_child(init, channel); /* NOLINT(clang-analyzer-unix.Vfork) */
        return child;
}

int spawn_command(struct init *init, struct error *error)
{
        int pair[2];

        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
                return fail_errno(error, "cannot make a socket pair");

        scoped_fd ours = pair[0];
        scoped_fd theirs = pair[1];
        init->command = start_child(init, theirs);
        return init->command < 0 ? fail_errno(error, "cannot start the command") : take_fd(&ours);
}
