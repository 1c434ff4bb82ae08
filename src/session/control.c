#include "session/control.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/base64.h"
#include "protocol/data.h"
#include "session/additions.h"
#include "session/control_socket.h"
#include "session/domains.h"
#include "session/server.h"
#include "session/streams.h"
#include "session/subscribers.h"
#include "supervisor/run.h"

enum {
        BATCHES_AT_START = 1024,
        BATCHES_AT_ONCE = 16,
        MAX_BACKLOG_SIZE = 1 << 20,
        MAX_UNDELIVERED = 32,
        MAX_ECHOED = 1024,
        FLUSH_TIMEOUT_MS = 1000
};

bool peer_is_behind(const struct peer *peer)
{
        return buffer_length(&peer->wire.outbox) > MAX_BACKLOG_SIZE;
}

/* The descriptor may be shared with the caller, so it is not made non-blocking. */
static void flush(struct peer *peer, bool was_waiting)
{
        int outcome = wire_flush(&peer->wire, peer->watch.fd, MSG_DONTWAIT);

        if (outcome < 0 && outcome != -EAGAIN) {
                buffer_free(&peer->wire.outbox);
                shutdown(peer->watch.fd, SHUT_WR); /* or the peer would wait for the lost lines */
        }
        if (was_waiting != (outcome == -EAGAIN))
                watch_change(&peer->watch, EPOLLIN | (was_waiting ? 0 : EPOLLOUT));
}

/* `outcome` is that of adding a line to the outbox. With `was_waiting`, EPOLLOUT will send it. */
static void send_line(struct peer *peer, bool was_waiting, int outcome)
{
        /* A peer that misses a reply would wait for ever. */
        if (outcome < 0)
                shutdown(peer->watch.fd, SHUT_RDWR);
        if (!was_waiting)
                flush(peer, false);
}

void peer_send(struct peer *peer, json_t *message)
{
        if (!peer || !peer->is_socket) {
                json_decref(message);
                return;
        }

        bool was_waiting = buffer_length(&peer->wire.outbox);
        send_line(peer, was_waiting, line_add(&peer->wire.outbox, message));
}

void peer_send_output(struct peer *peer, json_int_t id, int fd, struct span bytes)
{
        bool was_waiting = buffer_length(&peer->wire.outbox);

        send_line(peer, was_waiting, data_line_add(&peer->wire.outbox, id, fd, bytes));
}

/* After "done", the command must be able to connect. Errors wait too, which keeps these replies in order. */
static void reply_once_applied(struct peer *peer, json_t *reply)
{
        if (!peer->control->gateway->pending_changes) {
                peer_send(peer, reply);
                return;
        }
        peer->deferred = peer->deferred ? peer->deferred : json_array();
        if (json_array_append_new(peer->deferred, reply) < 0)
                peer_send(peer, NULL);
}

static void send_deferred_replies(void *context)
{
        peers_each(peer, (struct control *)context) {
                for (size_t i = 0; i < json_array_size(peer->deferred); i++)
                        peer_send(peer, json_incref(json_array_get(peer->deferred, i)));
                json_array_clear(peer->deferred);
                peer->is_adding = false;
        }
}

static int take_domains(struct peer *peer, json_t *message, struct error *error)
{
        TRY(domains_take_lists(peer->control->gateway, message, error));
        reply_once_applied(peer, json_pack("{ss sO?}", "type", "done", "id", json_object_get(message, "id")));
        return 0;
}

static int take_additions(struct peer *peer, json_t *message, struct error *error)
{
        scoped_json ports = json_array();

        TRY(additions_take(peer->control->gateway, message, &peer->wire, ports, error));
        peer->is_adding = peer->control->gateway->pending_changes;
        reply_once_applied(peer, json_pack("{ss sO? sO}", "type", "done", "id",
                                           json_object_get(message, "id"), "ports", ports));
        return 0;
}

static int take_status(struct peer *peer, json_t *message, struct error *error)
{
        (void)message;
        (void)error;
        peer_send(peer, server_status(peer->control->server));
        return 0;
}

static int take_stop(struct peer *peer, json_t *message, struct error *error)
{
        (void)message;
        (void)error;
        control_pass_warnings(peer);
        peer->wants_warnings = true;
        server_stop(peer->control->server, false);
        return 0;
}

static const struct handler {
        const char *type;
        int (*take)(struct peer *peer, json_t *message, struct error *error);
        bool needs_server;
} handlers[] = {
        { "answer", subscribers_take_answer },
        { "subscribe", subscribers_take_subscription },
        { "domains", take_domains },
        /* With --serve, or in a session. */
        { "spawn", remotes_spawn, true },
        { "signal", remotes_signal, true },
        { "continue", remotes_signal, true },
        { "input", remotes_stream, true },
        { "close", remotes_stream, true },
        { "consumed", remotes_stream, true },
        { "resize", remotes_stream, true },
        { "add", take_additions, true },
        { "status", take_status, true },
        { "stop", take_stop, true },
};

static int take_message(struct peer *peer, json_t *message, struct error *error)
{
        array_each(handler, handlers)
                if (message_is(message, handler->type))
                        return handler->needs_server && !peer->control->server
                                       ? fail(error, ENOTSUP, "\"%s\" needs --serve or a session",
                                              handler->type)
                                       : handler->take(peer, message, error);
        return fail(error, EINVAL, "no message has the type \"%.40s\"", message_text(message, "type"));
}

/* An answer's id is a question's, and could be mistaken for a command's. */
static void reply_with_error(struct peer *peer, const json_t *request, const struct error *error)
{
        const char *type = message_text(request, "type");
        json_t *id = message_is(request, "answer") ? NULL : json_object_get(request, "id");
        /* What is echoed must leave the reply within a line's limit. */
        bool is_short = json_is_number(id) || (json_is_string(id) && json_string_length(id) <= MAX_ECHOED);
        json_t *reply = json_pack("{ss sO? ss* si so}", "type", "error", "id", is_short ? id : NULL,
                                  "request", *type && strlen(type) <= MAX_ECHOED ? type : NULL, "status",
                                  EXIT_CORDON, "message", json_text(error->message));

        if (message_is(request, "domains"))
                reply_once_applied(peer, reply);
        else
                peer_send(peer, reply);
}

/* Returns false for any other line. */
static bool take_data_line(struct peer *peer, struct span line)
{
        struct error error;
        struct data_line data;

        buffer_consume(&peer->data, buffer_length(&peer->data));
        if (!peer->control->server || !data_line_read(line, &data) || data.fd ||
            !base64_decode(&peer->data, data.encoded) || peer->data.failed)
                return false;
        if (remotes_input(peer, data.id, buffer_span(&peer->data), &error) < 0) {
                scoped_json request = json_pack("{ss sI}", "type", "input", "id", data.id);

                reply_with_error(peer, request, &error);
        }
        return true;
}

static void take_line(struct peer *peer, int outcome, struct span line)
{
        bool is_too_long = outcome < 0;
        scoped_json message = is_too_long ? NULL : json_read(line, JSON_REJECT_DUPLICATES, NULL);
        bool is_typed = json_object_get(message, "type");
        struct error error;

        peer->must_wipe = true;
        if (is_too_long)
                error_set(&error, "control:%u: the line is longer than the limit of 1 MiB", peer->wire.line);
        else if (!is_typed)
                outcome = domains_take_settings(peer->control->gateway, line, peer->wire.line, &error);
        else if ((outcome = take_message(peer, message, &error)) < 0 && !peer->control->server)
                error_prefix(&error, "control:%u: ", peer->wire.line);
        if (outcome >= 0)
                return;
        if (!message) {
                struct outline outline = { 0 };

                /* We can't tell which descriptors came with a line that doesn't parse, so close them all. */
                fd_list_close(&peer->wire.arrived);
                if (!is_too_long)
                        outline_add(&outline, line);
                message = outline_message(is_too_long ? &peer->wire.outline : &outline);
        }
        if (peer->control->server || message_is(message, "domains"))
                reply_with_error(peer, message, &error);
        else
                ui_warn(peer->control->ui, "%s; nothing was changed", error.message);
}

/* Returns what wire_fill() does. */
static ssize_t read_batch(struct peer *peer)
{
        ssize_t length = wire_fill(&peer->wire, peer->watch.fd, MSG_DONTWAIT);
        struct span line = { 0 };

        for (int outcome; (outcome = wire_take_line(&peer->wire, &line)) != -EAGAIN;)
                if (outcome < 0 || !take_data_line(peer, line))
                        take_line(peer, outcome, line);
        /* Descriptors that no line has claimed must not be mistaken for a later line's. */
        if (!buffer_length(&peer->wire.input))
                fd_list_close(&peer->wire.arrived);
        return length;
}

/* Returns whether more may come. */
static bool read_lines(struct peer *peer)
{
        ssize_t length = read_batch(peer);

        /* A server's peer is a socket, so this doesn't block. */
        for (int i = 1; peer->control->server && length == WIRE_BATCH && i < BATCHES_AT_ONCE; i++)
                length = read_batch(peer);
        /* A spawn request carries its client's environment, secrets included. */
        if (peer->must_wipe) {
                peer->must_wipe = buffer_length(&peer->wire.input);
                if (!peer->must_wipe)
                        buffer_free(&peer->wire.input);
                wipe_stack();
        }
        return length > 0 || length == -EAGAIN;
}

static void free_peer(struct peer *peer)
{
        list_remove(&peer->link);
        watch_stop(&peer->watch);
        wire_free(&peer->wire);
        json_decref(peer->deferred);
        buffer_free(&peer->data);
        vector_free(&peer->history);
        free(peer);
}

/* POLLHUP: the owner has closed both directions. For a graceful end it sends "stop", or half-closes. */
static bool has_abandoned_sandbox(const struct peer *peer)
{
        const struct control *control = peer->control;

        return peer == control->owner && !control->server->sandbox->is_stopping &&
               poll(&(struct pollfd){ peer->watch.fd }, 1, 0) > 0;
}

static void drop_peer(struct peer *peer)
{
        struct control *control = peer->control;
        bool is_abandoned = control->server && has_abandoned_sandbox(peer);

        subscribers_leave(peer);
        if (control->server)
                remotes_disown(peer, !is_abandoned);
        if (peer == control->owner) {
                control->owner = NULL;
                if (control->server)
                        server_stop(control->server, is_abandoned);
                else if (policy_rule(control->policy, CONTROL_SOCKET) && control->run->outcome >= 0)
                        control->run->outcome = fail(control->run->error, EPIPE,
                                                     "the program on --control-socket has gone, so the "
                                                     "command ends too");
        }
        free_peer(peer);
}

static void on_ready(struct watch *watch, uint32_t events)
{
        struct peer *peer = container_of(watch, struct peer, watch);

        if (events & EPOLLOUT) {
                flush(peer, true);
                streams_resume(peer);
        }
        if (events != EPOLLOUT && !read_lines(peer))
                drop_peer(peer);
}

static struct peer *add_peer(struct control *control, int fd, bool is_socket)
{
        struct peer *peer = calloc(1, sizeof(*peer));

        if (!peer) {
                close(fd);
                return NULL;
        }
        peer->control = control;
        peer->watch.fd = fd;
        peer->is_socket = is_socket;
        list_append(&control->peers, &peer->link);
        return peer;
}

static json_t *warning(const char *text)
{
        return json_pack("{ss so}", "type", "warning", "message", json_text(text));
}

void peer_warn(struct peer *peer, const char *text)
{
        peer_send(peer, warning(text));
}

void control_admit(struct control *control, int socket)
{
        struct peer *peer = add_peer(control, socket, true);

        if (peer && watch_start(&peer->watch, control->loop, socket, EPOLLIN, on_ready) < 0)
                free_peer(peer);
        else
                peer_send(peer, server_greeting(control->server));
}

void control_greet_owner(struct control *control)
{
        peer_send(control->owner, server_greeting(control->server));
}

void control_pass_warnings(struct peer *peer)
{
        json_t *undelivered = peer->control->undelivered;

        for (size_t i = 0; i < json_array_size(undelivered); i++)
                peer_send(peer, json_incref(json_array_get(undelivered, i)));
        json_array_clear(undelivered);
}

/* A client whose commands have ended may have stopped reading, although it has not hung up. */
static bool is_listening(const struct peer *peer)
{
        return peer->wants_warnings || peer->is_adding || remotes_run_for(peer);
}

void control_warn(struct control *control, const char *text)
{
        bool was_sent = false;

        peers_each(peer, control)
                if (is_listening(peer)) {
                        peer_warn(peer, text);
                        was_sent = true;
                }
        if (!was_sent && !control->undelivered)
                control->undelivered = json_array();
        if (!was_sent && json_array_size(control->undelivered) < MAX_UNDELIVERED)
                json_array_append_new(control->undelivered, warning(text));
}

static int open_control(void *context, struct error *error)
{
        struct control *control = context;
        int fd = (int)policy_number(control->policy, CONTROL_FD);
        struct stat status;

        control->takes_questions = control->server;
        if (!fd)
                return 0;
        if (fcntl(fd, F_GETFD) != 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY ||
            fstat(fd, &status) < 0 || S_ISDIR(status.st_mode))
                return fail(error, EBADF, "--control-fd %d: that descriptor is not open for reading", fd);
        if (control->server && !S_ISSOCK(status.st_mode))
                return fail(error, ENOTSOCK, "--control-fd %d: with --serve, that must be a socket", fd);

        struct peer *peer = add_peer(control, fd, S_ISSOCK(status.st_mode));
        if (!peer)
                return fail_memory(error);
        control->owner = peer;
        control->takes_questions = peer->wants_questions = peer->is_socket;
        peer->wants_warnings = control->server;
        peer->wants_refusals = policy_rule(control->policy, CONTROL_SOCKET);

        /* epoll refuses a regular file, which is read to its end below anyway. */
        bool is_watched = !S_ISREG(status.st_mode) && !(S_ISCHR(status.st_mode) && !isatty(fd));
        if (is_watched && watch_start(&peer->watch, control->loop, fd, EPOLLIN, on_ready) < 0)
                return fail_errno(error, "--control-fd %d: cannot wait for lines", fd);

        bool is_open = true;
        for (int i = 0; is_open && !control->server && i < BATCHES_AT_START &&
                        poll(&(struct pollfd){ fd, POLLIN }, 1, 0) > 0;
             i++)
                is_open = read_lines(peer);
        if (!is_watched)
                close(fd);
        if (!is_watched && is_open)
                return fail(error, EFBIG, "--control-fd %d: the file is larger than the limit of 16 MiB", fd);
        if (!is_open)
                drop_peer(peer);
        return control->run->outcome;
}

static void close_control(void *context)
{
        struct control *control = context;

        for (struct link *link; (link = list_pop(&control->peers));) {
                struct peer *peer = peer_at(link);
                bool drains = peer->has_had_events && policy_rule(control->policy, CONTROL_SOCKET);

                while ((control->server || drains) &&
                       wire_flush(&peer->wire, peer->watch.fd, MSG_DONTWAIT) == -EAGAIN &&
                       poll(&(struct pollfd){ peer->watch.fd, POLLOUT }, 1, FLUSH_TIMEOUT_MS) > 0)
                        continue;
                if (drains)
                        control_socket_drain(peer->watch.fd);
                free_peer(peer);
        }
        subscribers_free(control);
        /* A session that ends by itself has no peer left to warn, so use syslog. */
        for (size_t i = 0; i < json_array_size(control->undelivered); i++)
                monitor_tell(control->monitor, MONITOR_LOG,
                             message_text(json_array_get(control->undelivered, i), "message"),
                             &(struct error){ 0 });
        json_decref(control->undelivered);
}

void control_attach(struct control *control, struct run *run, struct server *server)
{
        *control = (struct control){ .run = run,
                                     .policy = run->policy,
                                     .loop = &run->loop,
                                     .gateway = &run->gateway,
                                     .ui = &run->ui,
                                     .monitor = &run->monitor,
                                     .server = server };
        run->control = (struct control_ops){ .context = control,
                                             .start = open_control,
                                             .takes_questions = subscribers_take_questions,
                                             .ask = subscribers_ask,
                                             .takes_events = subscribers_take_events,
                                             .event = subscribers_publish,
                                             .rules_applied = send_deferred_replies,
                                             .close = close_control };
}
