#include "supervisor/run.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>

#include "plan/placeholder.h"
#include "supervisor/gateway.h"
#include "supervisor/job.h"

void run_warn(struct run *run, const char *format, ...)
{
        struct error warning;
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(warning.message, sizeof(warning.message), format, arguments);
        va_end(arguments);
        run->front.warn(run->front.context, warning.message);
}

/* Once the command has them, our copies would only keep a pipe's other end from seeing it close. */
static void let_go_of_descriptors(const struct run *run)
{
        scoped_fd null = open("/dev/null", O_RDWR | O_CLOEXEC);

        if (null < 0)
                return;
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
        policy_each(rule, run->policy->rules[KEEP_FD])
                dup2(null, (int)rule->number);
}

static int take_news(struct run *run, const struct news *news, int fd)
{
        switch (news->kind) {
        case NEWS_LISTENER:
                return gateway_serve(run, &run->entrances.sockets.items[news->value], fd) < 0
                               ? fail_errno(run->error, "cannot start the proxy")
                               : 0;
        case NEWS_TERMINAL:
                return terminal_connect(&run->terminal, fd, run->error);
        case NEWS_STARTED:
                let_go_of_descriptors(run);
                break;
        case NEWS_STOPPED:
                job_stopped(run, news->value);
                break;
        case NEWS_REFUSED:
                events_record_refusal(run, news->value, news->text);
                break;
        case NEWS_ENDED:
                run->is_over = true;
                run->status =
                        WIFSIGNALED(news->value) ? 128 + WTERMSIG(news->value) : WEXITSTATUS(news->value);
                if (!WIFSIGNALED(news->value) || WTERMSIG(news->value) != SIGINT)
                        run->interrupt = NOT_INTERRUPTED;
                else if (run->terminal.typed == SIGINT)
                        run->interrupt = CTRL_C_SEEN_BY_COMMAND;
                break;
        case NEWS_FAILED:
                run->status = news->value;
                return fail(run->error, ECHILD, "%s", news->text);
        }
        return 0;
}

static void on_news(struct watch *watch, uint32_t events)
{
        struct run *run = holder_of(watch, struct run, news);
        struct news news;
        int fd;

        (void)events;
        run->outcome = sandbox_receive(&run->sandbox, &news, &fd, run->error);
        if (run->outcome >= 0)
                run->outcome = take_news(run, &news, fd);
}

/* cordon has opened descriptors of its own by now, and those are all close-on-exec. */
static int check_kept_descriptors(const struct run *run, struct error *error)
{
        policy_each(rule, run->policy->rules[KEEP_FD]) {
                if (fcntl((int)rule->number, F_GETFD) != 0)
                        return fail(error, EBADF, "--keep-fd %u: that descriptor is not open", rule->number);
                if (rule->number == policy_number(run->policy, CONTROL_FD))
                        return fail(error, EINVAL,
                                    "--keep-fd %u: with the control channel, the command could allow itself "
                                    "any host",
                                    rule->number);
        }
        return 0;
}

static int start(struct run *run, struct error *error)
{
        struct sandbox_config config = {
                .plan = run->plan,
                .entrances = &run->entrances,
                .arguments = run->arguments,
                .command_line = run->command_line,
                .outputs = { -1, -1, -1 },
        };

        TRY(check_kept_descriptors(run, error));
        TRY(loop_open(&run->loop, error));
        TRY(control_open(&run->control, run, error));
        TRY(job_take_signals(run, &config.inheritance, error));
        TRY(events_open(&run->events, run, error));
        TRY(terminal_open(&run->terminal, run, error));
        TRY(gateway_open(run, error));
        if (run->front.ask && !run->control.is_socket)
                TRY(gates_open(run->gates, &run->loop, config.outputs, error));
        config.terminal = run->terminal.callers;
        config.foreground = run->terminal.is_wanted;

        int outcome = plan_prepare(run->plan, error);
        if (outcome >= 0)
                outcome = sandbox_start(&run->sandbox, &config, error);
        array_each(output, config.outputs)
                close_fd(output);
        TRY(outcome);
        if (watch_start(&run->news, &run->loop, run->sandbox.news, EPOLLIN, on_news) < 0) {
                run->sandbox.news = -1;
                return fail_errno(error, "cannot listen to init");
        }
        TRY(placeholders_hold(run->plan, error));
        sandbox_proceed(&run->sandbox);
        return 0;
}

int run_command(struct run *run, struct error *error)
{
        run->error = error;
        run->status = EXIT_CORDON;
        run->loop.epoll = run->sandbox.news = run->sandbox.requests = run->terminal.callers = run->events.fd =
                -1;

        run->outcome = start(run, error);
        while (run->outcome >= 0 && !run->is_over)
                if (loop_step(&run->loop, error) < 0)
                        run->outcome = -EIO;

        watch_release(&run->news);
        /* After a proper end nothing runs inside,
         * and tidying need not wait for the kernel to take the view down. */
        if (!run->is_over)
                sandbox_end(&run->sandbox);
        placeholders_release(run->plan);
        run->front.end(run->front.context);
        proxy_close(run->proxy);
        control_close(&run->control);
        gates_close(run->gates, run);
        terminal_close(&run->terminal);
        events_close(&run->events);
        watch_stop(&run->signals);
        entrances_free(&run->entrances);
        loop_close(&run->loop);
        sandbox_end(&run->sandbox);
        return run->outcome;
}
