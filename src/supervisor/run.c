#include "supervisor/run.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>

#include "plan/placeholder.h"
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

static void record(struct run *run, const struct event *event)
{
        events_write(&run->events, event);
        run->front.event(run->front.context, event);
}

static void on_decision(void *context, const struct decision *decision)
{
        static const char *const actions[] = {
                [ACTION_ALLOW] = "allow", [ACTION_DENY] = "deny", [ACTION_CLOSE] = "close"
        };
        char target[sizeof(struct target_text) + 2];

        snprintf(target, sizeof(target), "%s%s", target_text(decision->target).text,
                 decision->target->port ? "" : ":0");
        record(context, &(struct event){ "network", actions[decision->action], target, decision->rule,
                                         decision->reason, decision->sent, decision->received,
                                         decision->action == ACTION_CLOSE });
}

static void record_refusal(struct run *run, enum refusal_kind kind, const char *target)
{
        static const struct event kinds[] = {
                [REFUSED_UNIX] = { "syscall", .reason = "Unix sockets are off" },
                [REFUSED_SOCKET] = { "file", .access = "connect",
                                     .reason = "not one of the command's own sockets" },
                [REFUSED_READ] = { "file", .access = "read" },
                [REFUSED_WRITE] = { "file", .access = "write" },
                [REFUSED_MKDIR] = { "file", .access = "write" },
                [REFUSED_CHECKOUT] = { "file", .access = "write" },
                [REFUSED_GIT_KEY] = { "file", .access = "write",
                                      .reason = "the file is protected, and that key could run a program or "
                                                "redirect a remote" },
                [REFUSED_CALL] = { "syscall", .reason = "the seccomp filter never allows it" },
        };
        struct event event = kinds[kind];

        event.action = "deny";
        event.target = target;
        event.refusal = kind;
        if (kind == REFUSED_UNIX && policy_unix_mode(run->policy) != UNIX_NONE)
                event.reason = "a datagram could be sent to any of the host's sockets";
        if (!event.reason) {
                struct path_verdict verdict = plan_decide(run->plan, target);

                /* Programs look for many files that they don't need. Only one that the host has was refused.
                 */
                if (kind == REFUSED_READ && access(target, F_OK) < 0)
                        return;
                event.rule = verdict.rule && !rule_widens(verdict.rule) ? verdict.rule
                             : verdict.access == ACCESS_PRIVATE         ? verdict.rule
                                                                        : NULL;
                event.reason = verdict.access < ACCESS_READ   ? "hidden"
                               : !event.rule                  ? "no rule makes it writable"
                               : rule_is_built_in(event.rule) ? "protected"
                                                              : "read-only";
        }
        record(run, &event);
}

static bool ask(void *context, const struct target *target)
{
        struct run *run = context;

        return run->control.is_socket ? control_ask(&run->control, target)
                                      : run->front.ask(run->front.context, target);
}

static int inner_socket(void *context, int family)
{
        return sandbox_socket(&((struct run *)context)->sandbox, family);
}

static int serve_entrance(struct run *run, const struct entrance *entrance, int fd)
{
        enum service service = entrance->kind == ENTRANCE_PROXY ? SERVICE_PROXY
                               : entrance->kind == ENTRANCE_DNS ? SERVICE_DNS
                                                                : SERVICE_DIRECT;

        return fd < 0 ? fd : proxy_serve(run->proxy, fd, service, entrance->port);
}

void run_follow_rules(struct run *run)
{
        size_t sockets = run->entrances.sockets.count, routes = run->entrances.routes.count;
        struct error error;

        if (!run->sandbox.init)
                return;
        proxy_review(run->proxy);
        if (entrances_add(&run->entrances, run->policy, &error) < 0)
                run_warn(run, "%s", error.message);
        for (; routes < run->entrances.routes.count; routes++)
                if (sandbox_route(&run->sandbox, &run->entrances.routes.items[routes]) < 0)
                        run_warn(run, "%s can be reached only through the proxy",
                                 address_text(&run->entrances.routes.items[routes].address).text);
        for (; sockets < run->entrances.sockets.count; sockets++) {
                const struct entrance *entrance = &run->entrances.sockets.items[sockets];
                int outcome = serve_entrance(run, entrance, sandbox_listen(&run->sandbox, entrance));

                if (outcome < 0 && outcome != -EAFNOSUPPORT)
                        run_warn(run, "port %u can be reached only through the proxy: %s", entrance->port,
                                 strerror(-outcome));
        }
}

static int listen_on_host(struct run *run, const struct rule *rule, const struct address *address)
{
        union socket_address name;
        socklen_t length = address_to_socket(address, rule->ports.outside, &name);
        scoped_fd fd = socket(name.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

        if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
            bind(fd, &name.any, length) < 0 || listen(fd, SOMAXCONN) < 0)
                return !address_is_v4(address) && (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL) ? 0
                                                                                                    : -errno;
        return proxy_serve(run->proxy, take_fd(&fd), SERVICE_PUBLISH, rule->ports.inside);
}

static int publish(struct run *run, const struct rule *rule, struct error *error)
{
        if (policy_number(run->policy, NET) == NET_HOST)
                return rule->ports.inside == rule->ports.outside
                               ? 0
                               : fail(error, EINVAL, "--publish %s: with --net host, a port can't be moved",
                                      rule->text);
        for (const struct rule *earlier = rule; (earlier = rule_at(earlier->link.previous));)
                if (!memcmp(&earlier->ports, &rule->ports, sizeof(rule->ports)))
                        return 0;
        vector_each(entrance, &run->entrances.sockets)
                if (entrance->port == rule->ports.inside && entrance->kind != ENTRANCE_DNS &&
                    (entrance->kind != ENTRANCE_DIRECT || policy_number(run->policy, NET) != NET_VETH))
                        return fail(
                                error, EADDRINUSE,
                                "--publish %s: inside, port %u leads out of the sandbox; serve on another%s",
                                rule->text, entrance->port,
                                entrance->kind == ENTRANCE_DIRECT ? ", or use --net veth" : "");

        int outcome = listen_on_host(run, rule, &loopback_v4);
        if (outcome >= 0)
                outcome = listen_on_host(run, rule, &loopback_v6);
        if (outcome < 0)
                return fail(error, -outcome,
                            "--publish %s: cannot listen on the host's port %u: %s; choose another with "
                            "HOSTPORT:PORT",
                            rule->text, rule->ports.outside, strerror(-outcome));
        return 0;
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
                return serve_entrance(run, &run->entrances.sockets.items[news->value], fd) < 0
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
                record_refusal(run, news->value, news->text);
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

static int open_proxy(struct run *run, struct error *error)
{
        struct proxy_hooks hooks = { run, on_decision, run->control.is_socket || run->front.ask ? ask : NULL,
                                     inner_socket };

        run->proxy = proxy_open(&run->loop, run->policy, &hooks);
        if (!run->proxy)
                return fail_memory(error);
        TRY(entrances_add(&run->entrances, run->policy, error));
        policy_each(rule, run->policy->rules[PUBLISH])
                TRY(publish(run, rule, error));
        return 0;
}

static int start(struct run *run, struct error *error)
{
        struct sandbox_config config = {
                .plan = run->plan,
                .entrances = &run->entrances,
                .arguments = run->arguments,
                .command_line = run->command_line,
                .command_line_size = run->command_line_size,
                .outputs = { -1, -1, -1 },
        };

        TRY(check_kept_descriptors(run, error));
        TRY(loop_open(&run->loop, error));
        TRY(control_open(&run->control, run, error));
        TRY(job_take_signals(run, &config.inheritance, error));
        TRY(events_open(&run->events, run, error));
        TRY(terminal_open(&run->terminal, run, error));
        TRY(open_proxy(run, error));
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
        /* After a proper end nothing runs inside, and tidying need not wait for the kernel to take the view
         * down. */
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
