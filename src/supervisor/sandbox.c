#include "supervisor/sandbox.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/process.h"
#include "init/backend.h"
#include "init/descriptors.h"
#include "init/ns/diagnose.h"
#include "init/startup.h"
#include "supervisor/spec_builder.h"

enum {
        MAX_BACKLOG = 16384,
        REQUEST_BUFFER_SIZE = 6 << 10, /* 6 launches, or some 16 small requests */
        RESEND_DELAY_MS = 10
};

struct queued_request {
        struct link link;
        struct request request;
        struct fd_list fds;
};

static void queued_request_free(struct link *link)
{
        struct queued_request *queued = container_of(link, struct queued_request, link);

        list_remove(link);
        fd_list_close(&queued->fds);
        free(queued);
}

/* ETOOMANYREFS: the descriptors that init has not received yet count against RLIMIT_NOFILE. */
static int try_to_send(const struct sandbox *sandbox, const struct request *request,
                       const struct fd_list *fds)
{
        ssize_t sent = packet_send_many(sandbox->requests, request, sizeof(*request), fds, MSG_DONTWAIT);

        return sent >= 0 ? 0 : sent == -ETOOMANYREFS ? -EAGAIN : (int)sent;
}

/* After a request is lost. If init is dead, its last message says why. If not, it must see EOF. */
static void hang_up(const struct sandbox *sandbox)
{
        shutdown(sandbox->requests, SHUT_WR);
}

static void resend(struct timer *timer)
{
        struct sandbox *sandbox = container_of(timer, struct sandbox, resend);

        while (sandbox->backlog.first) {
                const struct queued_request *queued =
                        container_of(sandbox->backlog.first, struct queued_request, link);
                int outcome = try_to_send(sandbox, &queued->request, &queued->fds);

                if (outcome == -EAGAIN) {
                        timer_start(timer, sandbox->loop, RESEND_DELAY_MS, resend);
                        return;
                }
                if (outcome < 0)
                        hang_up(sandbox);
                queued_request_free(list_pop(&sandbox->backlog));
        }
}

static int enqueue(struct list *queue, const struct request *request, const struct fd_list *fds)
{
        struct queued_request *queued = calloc(1, sizeof(*queued));

        if (!queued)
                return -ENOMEM;
        queued->request = *request;
        list_append(queue, &queued->link);
        for (; queued->fds.count < fds->count; queued->fds.count++) {
                size_t at = queued->fds.count;

                if ((queued->fds.fds[at] = fcntl(fds->fds[at], F_DUPFD_CLOEXEC, 0)) < 0) {
                        queued_request_free(&queued->link);
                        return -EMFILE;
                }
        }
        return 0;
}

static int send_or_queue(struct sandbox *sandbox, const struct request *request, const struct fd_list *fds)
{
        int outcome = sandbox->backlog.count ? -EAGAIN : try_to_send(sandbox, request, fds);

        if (outcome != -EAGAIN)
                return outcome;
        TRY(enqueue(&sandbox->backlog, request, fds));
        if (!timer_is_running(&sandbox->resend))
                timer_start(&sandbox->resend, sandbox->loop, RESEND_DELAY_MS, resend);
        return 0;
}

/* For a request without a reply. */
static void send_request(struct sandbox *sandbox, struct request request)
{
        if (send_or_queue(sandbox, &request, &(struct fd_list){ 0 }) < 0)
                hang_up(sandbox);
}

/* Each connection may cause one of these, so the backlog has a limit for them. */
static int ask(struct sandbox *sandbox, struct request request, struct pending_reply *reply)
{
        if (sandbox->backlog.count >= MAX_BACKLOG)
                return -ENOBUFS;
        reply->serial = request.command = ++sandbox->last_serial;
        reply->is_descriptor = request.kind == REQUEST_LISTEN || request.kind == REQUEST_SOCKET;
        TRY(send_or_queue(sandbox, &request, &(struct fd_list){ 0 }));
        list_append(&sandbox->pending, &reply->link);
        return 0;
}

void hide_command_line(const struct policy *policy, char **command_line)
{
        if (policy_isolation(policy) != ISOLATION_FULL)
                wipe_strings(command_line + 1);
}

int sandbox_start(struct sandbox *sandbox, const struct sandbox_config *config, struct error *error)
{
        scoped(spec_free) struct init_spec spec = { 0 };
        scoped_fd messages = -1;
        scoped_fd requests = -1;

        TRY(spec_build(&spec, config, error));
        *sandbox = (struct sandbox){ .messages = -1,
                                     .requests = -1,
                                     .backend = spec.backend,
                                     .context = { .listener_count = config->listeners->sockets.count,
                                                  .is_session = config->is_session },
                                     .loop = config->loop };
        if (spec.allows_nesting && spec.user.uid == 0)
                return fail(error, EPERM,
                            "--allow-nesting leaves /proc/sys uncovered, where root could change the "
                            "machine; run cordon as an ordinary user, or add --user NAME");
        if (packet_pair(&sandbox->messages, &messages) < 0 || packet_pair(&sandbox->requests, &requests) < 0)
                return fail_errno(error, "cannot make a socket pair");
        /* Descriptors in flight count against the RLIMIT_NOFILE of each of the user's processes that sends
         * one. */
        if (config->is_session && setsockopt(sandbox->requests, SOL_SOCKET, SO_SNDBUF,
                                             &(int){ REQUEST_BUFFER_SIZE }, sizeof(int)) < 0)
                return fail_errno(error, "cannot limit the queue of requests");

        pid_t init = spec.backend->clone_init();
        if (init == 0)
                startup_main(&spec, messages, requests);
        if (init < 0)
                return diagnose_namespaces(fail_errno(error, "cannot create the namespaces"), error);
        sandbox->init = init;
        hide_command_line(config->plan->policy, config->command_line);
        return spec.backend->map_ids(init, error);
}

void sandbox_proceed(struct sandbox *sandbox)
{
        send_request(sandbox, (struct request){ REQUEST_GO, sandbox->init });
}

void sandbox_end(struct sandbox *sandbox)
{
        close_fd(&sandbox->messages);
        close_fd(&sandbox->requests);
        timer_stop(&sandbox->resend);
        for (struct link *link; (link = list_pop(&sandbox->backlog));)
                queued_request_free(link);
        for (struct link *link; (link = list_pop(&sandbox->pending));) {
                struct pending_reply *reply = container_of(link, struct pending_reply, link);

                reply->arrived(reply, -ECANCELED);
        }
        if (sandbox->init > 0)
                process_reap(sandbox->init, sandbox->backend->processes->end_signal);
        sandbox->init = 0;
}

int sandbox_receive(struct sandbox *sandbox, struct init_msg *message, int *fd, struct error *error)
{
        scoped(fd_list_close) struct fd_list fds = { 0 };
        ssize_t length = packet_receive_many(sandbox->messages, message, sizeof(*message), &fds, MSG_TRUNC);
        const struct init_msg_head *head = &message->head;

        if (length <= 0)
                return fail(error, EPIPE, "the sandbox's init was killed, %s",
                            sandbox->backend->processes->has_pid_namespace ? "and the command with it"
                            : sandbox->backend->has_view                   ? "so the monitor ends the command"
                                                         : "and the command may still be running");
        if (!init_msg_is_valid(message, (size_t)length, fds.count, &sandbox->context))
                return fail(error, EPROTO, "the sandbox's init sent an invalid message");
        if (!fds.count && (head->kind == INIT_MSG_LISTENER || head->kind == INIT_MSG_TERMINAL))
                return fail(error, EMFILE, "cannot take over the sandbox's descriptors: too many are open");
        sandbox->context.is_ready |= head->kind == INIT_MSG_STARTED && !head->command;
        *fd = fds.count ? take_fd(&fds.fds[0]) : -1;
        return 0;
}

void sandbox_take_reply(struct sandbox *sandbox, const struct init_msg_head *head, int fd)
{
        struct link *first = sandbox->pending.first;
        struct pending_reply *reply = first ? container_of(first, struct pending_reply, link) : NULL;
        scoped_fd owned = fd;

        /* Replies come in order, so any other is to a request that has been cancelled. */
        if (!reply || reply->serial != head->command)
                return;
        list_remove(first);
        if (head->value < 0 || !reply->is_descriptor)
                reply->arrived(reply, head->value);
        else /* the kernel drops a descriptor that there is no room for */
                reply->arrived(reply, owned < 0 ? -EMFILE : take_fd(&owned));
}

int init_msg_exit_status(const struct init_msg_head *head)
{
        if (head->timed_out)
                return EXIT_TIMED_OUT;
        return WIFSIGNALED(head->value) ? 128 + WTERMSIG(head->value) : WEXITSTATUS(head->value);
}

bool sandbox_needs_host_tree(const struct launch *launch)
{
        for (size_t i = 0; i < launch->params.passed_count; i++)
                if (descriptor_needs_reopening(launch->passed[i]))
                        return true;
        return false;
}

int sandbox_launch(struct sandbox *sandbox, unsigned command, const struct launch *launch,
                   struct list *deferred, struct error *error)
{
        struct request request = { REQUEST_LAUNCH, .command = command, .params = launch->params };
        scoped_fd strings = launch_write_strings(launch, &request.params);
        struct fd_list list = { 1 + launch->params.passed_count, { strings } };

        memcpy(list.fds + 1, launch->passed, launch->params.passed_count * sizeof(int));
        if (launch->params.has_terminal)
                list.fds[list.count++] = launch->terminal;

        int outcome = strings < 0 ? strings
                      : deferred  ? enqueue(deferred, &request, &list)
                                  : send_or_queue(sandbox, &request, &list);
        if (outcome < 0 && outcome != -EPIPE && outcome != -ECONNRESET)
                return fail(error, -outcome, "cannot hand the command over: %s", strerror(-outcome));
        return 0;
}

bool sandbox_send_deferred(struct sandbox *sandbox, struct list *deferred)
{
        if (sandbox->is_stopping)
                return false;
        list_append(&sandbox->backlog, list_pop(deferred));
        resend(&sandbox->resend);
        return true;
}

void sandbox_drop_deferred(struct list *deferred)
{
        if (deferred->first)
                queued_request_free(deferred->first);
}

void sandbox_signal(struct sandbox *sandbox, unsigned command, int signal, bool whole_job)
{
        send_request(sandbox,
                     (struct request){ whole_job ? REQUEST_SIGNAL_JOB : REQUEST_SIGNAL, signal, command });
}

void sandbox_signal_all(struct sandbox *sandbox, unsigned command, int signal)
{
        send_request(sandbox, (struct request){ REQUEST_SIGNAL_ALL, signal, command });
}

void sandbox_continue(struct sandbox *sandbox, unsigned command, bool in_foreground)
{
        send_request(sandbox, (struct request){ REQUEST_CONTINUE, in_foreground, command });
}

void sandbox_stop(struct sandbox *sandbox, bool at_once)
{
        sandbox->is_stopping = true;
        send_request(sandbox, (struct request){ REQUEST_STOP, at_once });
}

int sandbox_identify(struct sandbox *sandbox, uint16_t from, uint16_t to, struct pending_reply *reply)
{
        return ask(sandbox, (struct request){ REQUEST_IDENTIFY, from, .listener.port = to }, reply);
}

int sandbox_describe(struct sandbox *sandbox, const struct tcp_ends *ends, struct pending_reply *reply)
{
        return ask(sandbox, (struct request){ REQUEST_DESCRIBE, .ends = *ends }, reply);
}

int sandbox_listen(struct sandbox *sandbox, const struct listener *listener, struct pending_reply *reply)
{
        return ask(sandbox, (struct request){ REQUEST_LISTEN, .listener = *listener }, reply);
}

int sandbox_route(struct sandbox *sandbox, const struct range *range, struct pending_reply *reply)
{
        return ask(sandbox, (struct request){ REQUEST_ROUTE, .range = *range }, reply);
}

int sandbox_socket(struct sandbox *sandbox, int family, struct pending_reply *reply)
{
        return ask(sandbox, (struct request){ REQUEST_SOCKET, family }, reply);
}
