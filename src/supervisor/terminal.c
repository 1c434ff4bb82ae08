#include "supervisor/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/path.h"
#include "supervisor/console.h"

enum {
        BATCH = 4096,
        UNREAD_DELAY = 200
};

bool terminal_is_ours(const struct terminal *terminal)
{
        pid_t foreground = tcgetpgrp(terminal->callers);

        return foreground <= 0 ||
               foreground == getpgrp(); /* no job control, if it isn't our controlling one */
}

static bool is_same_terminal(int a, int b)
{
        unsigned first, second;

        return isatty(a) && ioctl(a, TIOCGDEV, &first) == 0 && ioctl(b, TIOCGDEV, &second) == 0 &&
               first == second;
}

/* Opened afresh it can be non-blocking without that affecting the caller.
 * After su, it may not be ours to open. */
static int reopen(int fd)
{
        const struct fd_path own = fd_path(fd);
        const char *const names[] = { "/dev/tty", own.text };

        array_each(name, names) {
                scoped_fd copy = open(*name, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

                if (copy >= 0 && is_same_terminal(copy, fd))
                        return take_fd(&copy);
        }
        return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static int find_terminal(const struct policy *policy)
{
        static const int standard[] = { STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO };

        array_each(fd, standard)
                if (isatty(*fd))
                        return *fd;
        policy_each(rule, policy->rules[KEEP_FD])
                if (isatty((int)rule->number))
                        return (int)rule->number;
        return -1;
}

int terminal_open(struct terminal *terminal, struct console *console, struct error *error)
{
        int fd = find_terminal(console->policy);

        *terminal = (struct terminal){ .console = console, .callers = fd < 0 ? -1 : reopen(fd) };
        if (fd < 0)
                return 0;
        if (terminal->callers < 0)
                return fail_errno(error, "cannot open the terminal");
        terminal->is_stdin = is_same_terminal(STDIN_FILENO, fd);
        terminal->is_alone = terminal->is_stdin && fd == STDOUT_FILENO;
        terminal->is_wanted = terminal->is_alone && terminal_is_ours(terminal);
        return 0;
}

static void update_interest(struct terminal *terminal)
{
        uint32_t outer = 0, inner = 0;

        if (!terminal->inner.loop)
                return;
        if (!terminal->is_held) {
                outer = (buffer_length(&terminal->keys) || timer_is_running(&terminal->unread) ? 0
                                                                                               : EPOLLIN) |
                        (buffer_length(&terminal->output) ? EPOLLOUT : 0);
                inner = (buffer_length(&terminal->output) ? 0 : EPOLLIN) |
                        (buffer_length(&terminal->keys) ? EPOLLOUT : 0);
        }
        watch_change(&terminal->outer, outer);
        watch_change(&terminal->inner, inner);
}

/* Someone else may have set other modes since, such as a pager or a second cordon. Those are left alone. */
static void give_back(struct terminal *terminal)
{
        struct termios now;

        if (terminal->is_taken && terminal_is_ours(terminal) && tcgetattr(terminal->callers, &now) == 0 &&
            now.c_lflag == terminal->ours.c_lflag && now.c_iflag == terminal->ours.c_iflag &&
            now.c_oflag == terminal->ours.c_oflag)
                tcsetattr(terminal->callers, TCSANOW, &terminal->found);
        terminal->is_taken = false;
}

bool terminal_resume(struct terminal *terminal)
{
        if (!terminal->inner.loop)
                return terminal->is_wanted;
        give_back(terminal);
        terminal_resize(terminal);

        bool is_commands = terminal->is_wanted && terminal_is_ours(terminal);
        if (is_commands && !terminal->is_held && tcgetattr(terminal->callers, &terminal->found) == 0) {
                terminal->ours = terminal->found;
                cfmakeraw(&terminal->ours);
                terminal->ours.c_cflag = terminal->found.c_cflag;
                /* The rest of a pipeline still needs its newlines mapped, and its Ctrl-C. */
                if (!terminal->is_alone) {
                        terminal->ours.c_oflag = terminal->found.c_oflag;
                        terminal->ours.c_lflag |= terminal->found.c_lflag & ISIG;
                }
                terminal->is_taken = tcsetattr(terminal->callers, TCSANOW, &terminal->ours) == 0;
                timer_stop(&terminal->unread);
        }
        update_interest(terminal);
        return is_commands;
}

bool terminal_resize(const struct terminal *terminal)
{
        struct winsize size;

        return terminal->inner.loop && ioctl(terminal->callers, TIOCGWINSZ, &size) == 0 &&
               ioctl(terminal->inner.fd, TIOCSWINSZ, &size) == 0 && terminal->is_taken;
}

/* Unless we have made it raw, the caller's terminal puts the CR in front of each LF itself. */
static void drop_carriage_returns(struct terminal *terminal)
{
        struct buffer *output = &terminal->output;
        size_t kept = output->start;
        struct termios modes;

        if ((terminal->is_taken && terminal->is_alone) || tcgetattr(terminal->callers, &modes) < 0 ||
            (~modes.c_oflag & (OPOST | ONLCR)))
                return;
        for (size_t i = output->start; i < output->end; i++)
                if (output->bytes[i] != '\r' || i + 1 == output->end || output->bytes[i + 1] != '\n')
                        output->bytes[kept++] = output->bytes[i];
        output->end = kept;
}

/* Returns whether there was any. */
static bool fetch_output(struct terminal *terminal)
{
        if (!buffer_length(&terminal->output) &&
            buffer_read(&terminal->output, terminal->inner.fd, BATCH) > 0)
                drop_carriage_returns(terminal);
        return buffer_length(&terminal->output);
}

/* The caller's terminal has gone, so the command's goes too. */
static void hang_up(struct terminal *terminal)
{
        timer_stop(&terminal->unread);
        watch_release(&terminal->outer);
        watch_stop(&terminal->inner);
}

static void show_output(struct terminal *terminal)
{
        int outcome = buffer_write(&terminal->output, terminal->callers);

        if (outcome < 0 && outcome != -EAGAIN)
                buffer_free(&terminal->output);
}

/* A terminal holds only so much, and the bound ends this where a child of a stopped command keeps writing. */
static void drain(struct terminal *terminal)
{
        for (int rounds = 0; rounds < 256 && terminal->inner.loop && fetch_output(terminal); rounds++)
                for (show_output(terminal); buffer_length(&terminal->output); show_output(terminal))
                        if (!terminal->console->is_over ||
                            !console_await_writable(terminal->console, terminal->callers))
                                return;
}

void terminal_suspend(struct terminal *terminal)
{
        if (!terminal->is_held)
                drain(terminal);
        give_back(terminal);
}

/*
 * A program that waits in poll() before it reads is never stopped for reading. So a line that was typed, with
 * echo, and that nobody else has read after a moment, is taken to be for the command.
 */
static void on_unread(struct timer *timer)
{
        struct terminal *terminal = holder_of(timer, struct terminal, unread);
        struct termios modes;
        int waiting = 0;

        if (terminal_is_ours(terminal) && ioctl(terminal->callers, FIONREAD, &waiting) == 0 && waiting &&
            tcgetattr(terminal->callers, &modes) == 0 &&
            (terminal->is_wanted || (terminal->is_stdin && !(~modes.c_lflag & (ICANON | ECHO))))) {
                terminal->is_wanted = true;
                terminal->console->line->resume(terminal->console, terminal_resume(terminal));
        }
        update_interest(terminal);
}

static void read_keys(struct terminal *terminal)
{
        struct termios modes;

        if (!terminal->is_taken) {
                timer_start(&terminal->unread, terminal->outer.loop, UNREAD_DELAY, on_unread);
                return;
        }
        if (buffer_read(&terminal->keys, terminal->callers, BATCH) <= 0 ||
            tcgetattr(terminal->inner.fd, &modes) < 0)
                return;

        cc_t last = (cc_t)terminal->keys.bytes[terminal->keys.end - 1];
        terminal->typed = last == _POSIX_VDISABLE     ? 0
                          : last == modes.c_cc[VINTR] ? SIGINT
                          : last == modes.c_cc[VSUSP] ? SIGTSTP
                                                      : 0;
        buffer_write(&terminal->keys, terminal->inner.fd);
}

static void on_outer(struct watch *watch, uint32_t events)
{
        struct terminal *terminal = holder_of(watch, struct terminal, outer);

        if (events & (EPOLLHUP | EPOLLERR))
                hang_up(terminal);
        else if (terminal->is_held)
                return;
        else if (events & EPOLLIN)
                read_keys(terminal);
        else
                show_output(terminal);
        update_interest(terminal);
}

static void on_inner(struct watch *watch, uint32_t events)
{
        struct terminal *terminal = holder_of(watch, struct terminal, inner);

        if (terminal->is_held)
                return;
        if (events & EPOLLOUT)
                buffer_write(&terminal->keys, watch->fd);
        if (fetch_output(terminal))
                show_output(terminal);
        update_interest(terminal);
}

int terminal_connect(struct terminal *terminal, int master, struct error *error)
{
        struct loop *loop = terminal->console->loop;

        if (watch_start(&terminal->inner, loop, master, 0, on_inner) < 0)
                return fail_errno(error, "cannot relay the terminal");
        if (watch_start(&terminal->outer, loop, terminal->callers, 0, on_outer) < 0) {
                terminal->callers = -1;
                return fail_errno(error, "cannot relay the terminal");
        }
        terminal_resume(terminal);
        return 0;
}

void terminal_hold(struct terminal *terminal, bool held)
{
        if (held)
                terminal_suspend(terminal);
        timer_stop(&terminal->unread);
        terminal->is_held = held;
        terminal_resume(terminal);
}

void terminal_close(struct terminal *terminal)
{
        terminal->is_held = false;
        terminal_suspend(terminal);
        hang_up(terminal);
        close_fd(&terminal->callers);
        buffer_free(&terminal->keys);
        buffer_free(&terminal->output);
}

struct termios terminal_modes_for_asking(struct termios modes)
{
        modes.c_iflag &= ~(tcflag_t)(IGNCR | INLCR); /* with these, no key would end the line */
        modes.c_iflag |= ICRNL;
        modes.c_oflag |= OPOST | ONLCR;
        modes.c_lflag |= ICANON | ECHO | ISIG;
        return modes;
}
