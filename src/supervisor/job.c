#include "supervisor/job.h"

#include <poll.h>
#include <sys/signalfd.h>

static void resume(struct run *run)
{
        sandbox_continue(&run->sandbox, terminal_resume(&run->terminal));
}

static void on_signal(struct watch *watch, uint32_t events)
{
        struct run *run = holder_of(watch, struct run, signals);
        struct signalfd_siginfo signal;

        (void)events;
        while (read(watch->fd, &signal, sizeof(signal)) == sizeof(signal)) {
                int number = (int)signal.ssi_signo;

                run->is_stopping |= number == SIGTSTP;
                if (number == SIGINT && signal.ssi_code == SI_KERNEL)
                        run->interrupt = CTRL_C_SEEN_BY_ALL;
                if (number == SIGCONT)
                        resume(run);
                else if (number != SIGWINCH || !terminal_resize(&run->terminal))
                        /* A terminal signals the whole job, and kill() only the process. */
                        sandbox_signal(&run->sandbox, number,
                                       signal.ssi_code == SI_KERNEL || number == SIGTSTP);
        }
}

int job_take_signals(struct run *run, struct inheritance *inheritance, struct error *error)
{
        static const int taken[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                     SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH };
        sigset_t signals;

        sigemptyset(&signals);
        array_each(number, taken)
                sigaddset(&signals, *number);
        if (watch_start(&run->signals, &run->loop, signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC),
                        EPOLLIN, on_signal) < 0)
                return fail_errno(error, "cannot watch for signals");
        /* These two would only announce what a failed write says anyway. */
        sigaddset(&signals, SIGPIPE);
        sigaddset(&signals, SIGXFSZ);
        if (sigprocmask(SIG_BLOCK, &signals, &inheritance->signal_mask) < 0 ||
            getrlimit(RLIMIT_NOFILE, &inheritance->descriptors) < 0)
                return fail_errno(error, "cannot take the signals over");

        /* Each tunnel takes two descriptors. */
        const struct rlimit most = { inheritance->descriptors.rlim_max, inheritance->descriptors.rlim_max };
        setrlimit(RLIMIT_NOFILE, &most);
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

void job_stopped(struct run *run, int signal)
{
        struct terminal *terminal = &run->terminal;
        bool wants_terminal = terminal->callers >= 0 && (signal == SIGTTIN || signal == SIGTTOU);

        /* With no terminal, and unasked, nobody would continue us. */
        if (terminal->callers < 0 && !run->is_stopping)
                return;
        run->is_stopping = false;
        terminal->is_wanted |= wants_terminal;
        if (wants_terminal && terminal_is_ours(terminal)) {
                resume(run);
                return;
        }

        /* A Ctrl-Z that went to the command's terminal was meant for our whole job. */
        bool was_typed = terminal->typed == SIGTSTP;
        terminal->typed = 0;
        terminal_suspend(terminal);
        /* Otherwise on_signal() goes on, after any SIGTERM that came with the SIGCONT. */
        if (!stop_ourselves(wants_terminal ? signal : SIGTSTP, was_typed))
                sandbox_continue(&run->sandbox, terminal_resume(terminal) || wants_terminal);
}

bool job_await_writable(struct run *run, int fd)
{
        struct pollfd waits[] = { { fd, POLLOUT }, { run->signals.fd, POLLIN } };
        struct signalfd_siginfo signal;

        while (!run->is_abandoned && poll(waits, COUNT(waits), -1) > 0 && !waits[0].revents)
                if (read(run->signals.fd, &signal, sizeof(signal)) == sizeof(signal))
                        run->is_abandoned = signal.ssi_signo == SIGTERM || signal.ssi_signo == SIGINT ||
                                            signal.ssi_signo == SIGHUP;
        return !run->is_abandoned;
}
