#include "supervisor/console.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "supervisor/signals.h"

static void resume(struct console *console)
{
        console->line->resume(console, terminal_resume(&console->terminal));
}

static void on_signal(struct watch *watch, uint32_t events)
{
        struct console *console = holder_of(watch, struct console, signals);
        struct signalfd_siginfo signal;

        (void)events;
        while (read(watch->fd, &signal, sizeof(signal)) == sizeof(signal)) {
                int number = (int)signal.ssi_signo;

                console->is_stopping |= number == SIGTSTP;
                if (number == SIGINT && signal.ssi_code == SI_KERNEL)
                        console->interrupt = CTRL_C_SEEN_BY_ALL;
                if (number == SIGCONT)
                        resume(console);
                else if (number != SIGWINCH || !terminal_resize(&console->terminal))
                        /* A terminal signals the whole job, and kill() only the process. */
                        console->line->signal(console, number,
                                              signal.ssi_code == SI_KERNEL || number == SIGTSTP);
        }
}

/* cordon has opened descriptors of its own by now, and those are all close-on-exec. */
static int list_descriptors(const struct policy *policy, struct launch *launch, struct error *error)
{
        /* One that the caller left closed is only being kept free. */
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
                if (fcntl(fd, F_GETFD) == 0)
                        launch_pass(launch, fd, (unsigned)fd);
        policy_each(rule, policy->rules[KEEP_FD]) {
                if (fcntl((int)rule->number, F_GETFD) != 0)
                        return fail(error, EBADF, "--keep-fd %u: that descriptor is not open", rule->number);
                if (!launch_pass(launch, (int)rule->number, rule->number))
                        return fail(error, EMFILE,
                                    "--keep-fd: a command can be passed at most %d descriptors", MOST_PASSED);
        }
        return 0;
}

int console_open(struct console *console, bool may_ask, struct launch *launch, struct error *error)
{
        static const int taken[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1, SIGUSR2,
                                     SIGALRM, SIGTSTP, SIGCONT, SIGWINCH, 0 };

        array_each(output, console->outputs)
                *output = -1;
        console->status = EXIT_CORDON;
        inheritance_note(&launch->terms.inheritance);
        TRY(terminal_open(&console->terminal, console, error));
        TRY(list_descriptors(console->policy, launch, error));
        TRY(signals_take(&console->signals, console->loop, taken, on_signal, error));
        if (may_ask)
                TRY(gates_open(console->gates, console->loop, console->outputs, error));
        for (unsigned number = 0; number < COUNT(console->outputs); number++)
                if (console->outputs[number] >= 0)
                        launch_pass(launch, console->outputs[number], number);
        launch->terminal = console->terminal.callers;
        launch->terms.has_terminal = launch->terminal >= 0;
        launch->terms.foreground = console->terminal.is_wanted;
        launch->terms.timeout = policy_number(console->policy, TIMEOUT);
        return 0;
}

/* False if the kernel discarded the signal, as it does where no shell is left to continue us. */
static bool stop_ourselves(int signal, bool with_group)
{
        sigset_t only, before, pending;

        sigemptyset(&only);
        sigaddset(&only, signal);
        kill(with_group ? 0 : getpid(), signal);
        sigprocmask(SIG_UNBLOCK, &only, &before);
        sigprocmask(SIG_SETMASK, &before, NULL);
        return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT);
}

static void note_stop(struct console *console, int signal)
{
        struct terminal *terminal = &console->terminal;
        bool wants_terminal = terminal->callers >= 0 && (signal == SIGTTIN || signal == SIGTTOU);

        /* With no terminal, and unasked, nobody would continue us. */
        if (terminal->callers < 0 && !console->is_stopping)
                return;
        console->is_stopping = false;
        terminal->is_wanted |= wants_terminal;
        /* First: whoever sees the last of the output may answer it with `fg`. */
        terminal_suspend(terminal);
        if (wants_terminal && terminal_is_ours(terminal)) {
                resume(console);
                return;
        }

        /* A Ctrl-Z that went to the command's terminal was meant for our whole job. */
        bool was_typed = terminal->typed == SIGTSTP;
        terminal->typed = 0;
        /* Otherwise on_signal() goes on, after any SIGTERM that came with the SIGCONT. */
        if (!stop_ourselves(wants_terminal ? signal : SIGTSTP, was_typed))
                console->line->resume(console, terminal_resume(terminal) || wants_terminal);
}

/* Once the command has them, our copies would only keep a pipe's other end from seeing it close. */
static void let_go_of_descriptors(struct console *console)
{
        scoped_fd null = open("/dev/null", O_RDWR | O_CLOEXEC);

        array_each(output, console->outputs)
                close_fd(output);
        if (null < 0)
                return;
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
        policy_each(rule, console->policy->rules[KEEP_FD])
                dup2(null, (int)rule->number);
}

static void note_end(struct console *console, const struct news_head *head)
{
        console->is_over = true;
        console->timed_out = head->timed_out;
        console->status = news_exit_status(head);
        if (!WIFSIGNALED(head->value) || WTERMSIG(head->value) != SIGINT)
                console->interrupt = NOT_INTERRUPTED;
        else if (console->terminal.typed == SIGINT)
                console->interrupt = CTRL_C_SEEN_BY_COMMAND;
}

int console_hear(struct console *console, const struct news_head *head, const char *text, int fd,
                 struct error *error)
{
        switch (head->kind) {
        case NEWS_TERMINAL:
                return terminal_connect(&console->terminal, fd, error);
        case NEWS_STARTED:
                let_go_of_descriptors(console);
                return 0;
        case NEWS_STOPPED:
                note_stop(console, head->value);
                return 0;
        case NEWS_ENDED:
                note_end(console, head);
                return head->has_tampered ? fail(error, EPERM, "%s", text) : 0;
        default:
                console->status = head->value;
                return fail(error, ECHILD, "%s", text);
        }
}

void console_hold(struct console *console, bool held)
{
        terminal_hold(&console->terminal, held);
        gates_hold(console->gates, held);
}

void console_close(struct console *console)
{
        if (!console->terminal.console)
                return;
        array_each(output, console->outputs)
                close_fd(output);
        gates_close(console->gates, console);
        terminal_close(&console->terminal);
        watch_stop(&console->signals);
}

bool console_await_writable(struct console *console, int fd)
{
        struct pollfd waits[] = { { fd, POLLOUT }, { console->signals.fd, POLLIN } };
        struct signalfd_siginfo signal;

        while (!console->is_abandoned && poll(waits, COUNT(waits), -1) > 0 && !waits[0].revents)
                if (read(console->signals.fd, &signal, sizeof(signal)) == sizeof(signal))
                        console->is_abandoned = signal.ssi_signo == SIGTERM || signal.ssi_signo == SIGINT ||
                                                signal.ssi_signo == SIGHUP;
        return !console->is_abandoned;
}
