/* libcordon's sandboxes: starting, closing, and changing network rules at run time. */
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/lib.h"

enum {
        READY_ID = 0 /* the "ready" message has no id */
};

int lib_report(int outcome, const struct error *cause, struct cordon_error *error)
{
        scoped_buffer text = { 0 };

        if (outcome >= 0 || !error)
                return outcome;
        buffer_add_escaped(&text, span_of(cause->message));
        snprintf(error->message, sizeof(error->message), "%.*s", SPAN_ARGS(buffer_span(&text)));
        return outcome;
}

static int make_pollable(struct cordon_sandbox *sandbox)
{
        struct epoll_event readable = { .events = EPOLLIN };

        if ((sandbox->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
            (sandbox->poller_wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
            (sandbox->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
            epoll_ctl(sandbox->epoll_fd, EPOLL_CTL_ADD, sandbox->event_fd, &readable) < 0)
                return -1;
        return epoll_ctl(sandbox->epoll_fd, EPOLL_CTL_ADD, sandbox->socket, &readable);
}

/* Before "ready", cordon reports on stderr: warnings, and then the cause if it failed. */
static void read_log(struct cordon_sandbox *sandbox, int log, bool has_failed, struct error *error)
{
        scoped_buffer text = { 0 };
        struct span line;

        if (lseek(log, 0, SEEK_SET) < 0 || buffer_read_all(&text, log, WIRE_MAX_LINE) < 0)
                return;
        for (struct span rest = buffer_span(&text); span_take_item(&rest, '\n', &line);) {
                span_take_prefix(&line, "cordon: ");

                scoped_json warning = json_pack("{ss so}", "type", "warning", "message", json_bytes(line));
                if (has_failed)
                        error_set(error, "%.*s", SPAN_ARGS(line));
                else
                        channel_add_event(sandbox, warning);
        }
}

static int start(struct cordon_sandbox *sandbox, const struct cordon_policy *policy, struct error *error)
{
        scoped_fd log = memfd_create("cordon", MFD_CLOEXEC);
        scoped_json ready = NULL;
        int pair[2];

        sandbox->events = json_array();
        sandbox->replies = json_pack("{sn}", "0");
        if (!sandbox->events || !sandbox->replies)
                return fail_memory(error);
        if (log < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
                return fail_errno(error, "cannot make a socket pair");
        sandbox->socket = pair[0];

        int outcome = make_pollable(sandbox) < 0
                              ? fail_errno(error, "cannot make a descriptor to poll")
                              : policy_launch(policy, pair[1], log, &sandbox->supervisor, error);
        close(pair[1]);
        TRY(outcome);
        channel_send(sandbox, json_pack("{ss sb}", "type", "subscribe", "events", true), NULL, 0);
        outcome = channel_await(sandbox, READY_ID, false, &ready, error);
        read_log(sandbox, log, outcome < 0, error);
        return outcome == -EPIPE ? -EINVAL : outcome;
}

int cordon_start(const struct cordon_policy *policy, struct cordon_sandbox **sandbox,
                 struct cordon_error *error)
{
        struct cordon_sandbox *made = malloc(sizeof(*made));
        struct error cause;

        *sandbox = NULL;
        if (!made)
                return lib_report(fail_memory(&cause), &cause, error);
        *made = (struct cordon_sandbox){ .socket = -1,
                                         .epoll_fd = -1,
                                         .event_fd = -1,
                                         .poller_wake_fd = -1,
                                         .sending = PTHREAD_MUTEX_INITIALIZER,
                                         .lock = PTHREAD_MUTEX_INITIALIZER,
                                         .changed = PTHREAD_COND_INITIALIZER };

        int outcome = start(made, policy, &cause);
        if (outcome < 0)
                cordon_close(made);
        else
                *sandbox = made;
        return lib_report(outcome, &cause, error);
}

void cordon_close(struct cordon_sandbox *sandbox)
{
        if (!sandbox)
                return;
        /*
         * Not close(): a child of fork() may hold the socket too. And only a half-close gives background
         * processes their grace period.
         */
        shutdown(sandbox->socket, SHUT_WR);
        while (sandbox->supervisor > 0 && waitpid(sandbox->supervisor, NULL, 0) < 0 && errno == EINTR)
                continue;
        close_fd(&sandbox->socket);
        close_fd(&sandbox->epoll_fd);
        close_fd(&sandbox->event_fd);
        close_fd(&sandbox->poller_wake_fd);
        lib_streams_remove(sandbox, 0);
        vector_free(&sandbox->streams);
        wire_free(&sandbox->in);
        wire_free(&sandbox->out);
        json_decref(sandbox->replies);
        json_decref(sandbox->events);
        free(sandbox);
}

int lib_request(struct cordon_sandbox *sandbox, json_t *message, const int *fds, size_t count, json_t **done,
                struct cordon_error *error)
{
        int id = channel_request(sandbox, message, fds, count);
        scoped_json reply = NULL;
        struct error cause;

        errno = -id;

        int outcome = id == -EMSGSIZE ? fail(&cause, E2BIG, "the request is longer than the limit of 1 MiB")
                      : id < 0        ? fail_errno(&cause, "cannot send the request to the sandbox")
                                      : channel_await(sandbox, id, true, &reply, &cause);
        if (done)
                *done = json_incref(reply);
        return lib_report(outcome < 0 ? outcome : id, &cause, error);
}

int cordon_set_domains(struct cordon_sandbox *sandbox, const char *const *allow, const char *const *deny,
                       struct cordon_error *error)
{
        TRY(lib_request(sandbox,
                        json_pack("{ss so so}", "type", "domains", "allow", json_strings(allow), "deny",
                                  json_strings(deny)),
                        NULL, 0, NULL, error));
        return 0;
}

int cordon_publish(struct cordon_sandbox *sandbox, unsigned short host_port, unsigned short port,
                   struct cordon_error *error)
{
        scoped_json done = NULL;
        char entry[16];

        snprintf(entry, sizeof(entry), "%u:%u", host_port, port);
        TRY(lib_request(sandbox, json_pack("{ss s[s]}", "type", "add", "publish", entry), NULL, 0, &done,
                        error));
        return (int)message_number(json_array_get(json_object_get(done, "ports"), 0), "host_port");
}

int cordon_answer(struct cordon_sandbox *sandbox, int id, enum cordon_verdict verdict, const char *reason)
{
        json_t *message =
                json_pack("{ss si sb sb ss*}", "type", "answer", "id", id, "allow",
                          verdict == CORDON_ALLOW_ONCE || verdict == CORDON_ALLOW_HOST, "remember",
                          verdict == CORDON_DENY_HOST || verdict == CORDON_ALLOW_HOST, "reason", reason);

        return message ? channel_send(sandbox, message, NULL, 0) : -EINVAL;
}
