#include "secrets/host_command.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/kernel.h"
#include "base/loop.h"
#include "base/process.h"

enum {
        MAX_STDERR_TAIL = 1024,
        KILL_TIMEOUT_MS = 1000,
        STATUS_CANNOT_EXECUTE = 126,
        STATUS_NOT_FOUND = 127
};

static bool is_in_foreground(void)
{
        scoped_fd terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

        return terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
}

/* In a session of its own it can be killed with its children. To ask for a password it must stay in ours. */
static _Noreturn void exec_command(const struct host_command *command, int output, int errors)
{
        const char *const arguments[] = { "sh", "-c", command->line, NULL };
        int null = open("/dev/null", O_RDONLY);
        sigset_t none;

        sigemptyset(&none);
        if (((command->is_interactive && is_in_foreground()) || setsid() >= 0) &&
            prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && chdir("/") == 0 && dup2(null, STDIN_FILENO) >= 0 &&
            dup2(output, STDOUT_FILENO) >= 0 &&
            (command->is_interactive || dup2(errors, STDERR_FILENO) >= 0) &&
            close_all_but((int[]){ 0, 1, 2 }, 3) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
                execve(HOST_SHELL, (char *const *)arguments, (char *const *)command->environment.items);
        _exit(STATUS_CANNOT_EXECUTE);
}

/* Returns whether it has read anything. */
static bool read_pipe(struct pollfd *pipe, struct buffer *text)
{
        if (pipe->revents && buffer_read(text, pipe->fd, MAX_HOST_COMMAND_OUTPUT + 1) > 0)
                return true;
        if (pipe->revents)
                pipe->fd = -1;
        return false;
}

/* Reads until the process exits, not until EOF: a password manager may leave a daemon on the pipes. */
static int collect(struct host_command *command, int process, int output, int errors, struct error *error)
{
        struct pollfd watched[] = {
                { process, POLLIN }, { output, POLLIN }, { errors, POLLIN }, { command->cancel, POLLIN }
        };
        const int64_t millisecond = 1000000, deadline = loop_time() + command->timeout * millisecond;

        for (int64_t left; (left = deadline - loop_time()) > 0;) {
                if (poll(watched, COUNT(watched), (int)(left / millisecond) + 1) < 0)
                        continue;
                if (watched[3].revents)
                        return fail(error, ECANCELED, "the run has ended");

                bool has_more = read_pipe(&watched[1], &command->output);
                read_pipe(&watched[2], &command->stderr_tail);
                if (buffer_length(&command->stderr_tail) > MAX_STDERR_TAIL)
                        buffer_consume(&command->stderr_tail,
                                       buffer_length(&command->stderr_tail) - MAX_STDERR_TAIL);
                if (command->output.failed)
                        return fail_memory(error);
                if (buffer_length(&command->output) > MAX_HOST_COMMAND_OUTPUT)
                        return fail(error, EFBIG, "the command printed more than the limit of %d KiB",
                                    MAX_HOST_COMMAND_OUTPUT / 1024);
                if (watched[0].revents && !has_more)
                        return 0;
        }
        return fail(error, ETIMEDOUT, "the command did not finish within the limit of %u s",
                    command->timeout / 1000);
}

static int check_exit_status(int status, struct error *error)
{
        if (WIFSIGNALED(status))
                return fail(error, EIO, "the command was killed by signal %d", WTERMSIG(status));
        if (WEXITSTATUS(status) == STATUS_NOT_FOUND)
                return fail(error, ENOENT,
                            "the command's program was not found; it runs in /, and its PATH leaves out what "
                            "a sandbox can write");
        return status ? fail(error, EIO, "the command exited with status %d", WEXITSTATUS(status)) : 0;
}

static int open_pipe(int *reading, int *writing)
{
        int ends[2];

        if (pipe2(ends, O_CLOEXEC) < 0)
                return -1;
        *reading = ends[0];
        *writing = ends[1];
        return 0;
}

static int start_and_wait(struct host_command *command, struct error *error)
{
        scoped_fd output = -1;
        scoped_fd their_output = -1;
        scoped_fd errors = -1;
        scoped_fd their_errors = -1;
        pid_t child =
                open_pipe(&output, &their_output) < 0 || open_pipe(&errors, &their_errors) < 0 ? -1 : fork();
        int status = 0;

        if (child < 0)
                return fail_errno(error, "cannot start the command");
        if (child == 0)
                exec_command(command, their_output, their_errors);

        scoped_fd process = (int)syscall(SYS_pidfd_open, child, 0);
        int outcome = process < 0 ? fail_errno(error, "cannot wait for the command")
                                  : collect(command, process, output, errors, error);
        if (outcome < 0) {
                kill(child, SIGKILL);
                kill(-child, SIGKILL);
                /* Not for ever: a setuid program can't be killed. */
                poll(&(struct pollfd){ process, POLLIN }, 1, KILL_TIMEOUT_MS);
        }
        if (waitpid(child, &status, outcome < 0 ? WNOHANG : 0) < 0 && outcome >= 0)
                return fail_errno(error, "cannot wait for the command");
        return outcome < 0 ? outcome : check_exit_status(status, error);
}

int host_command_run(struct host_command *command, struct error *error)
{
        struct sigaction before;

        /* Where the caller ignores SIGCHLD, the kernel would throw the status away. */
        sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &before);

        int outcome = start_and_wait(command, error);
        sigaction(SIGCHLD, &before, NULL);
        return outcome;
}

void host_command_free(struct host_command *command)
{
        arena_free(&command->arena);
        vector_free(&command->environment);
        buffer_free(&command->output);
        buffer_free(&command->stderr_tail);
}
