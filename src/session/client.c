#include "session/client.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "session/additions.h"
#include "session/session.h"
#include "session/spawn_request.h"

enum {
        COMMAND_ID = 1,
        GREETING_POLL_MS = 250
};

static int fail_ended(struct error *error)
{
        return fail(error, EPIPE, "the session has ended, and the command with it");
}

/* -EAGAIN if there is no whole line yet. */
static int take_message(struct client *client, json_t **message, struct error *error)
{
        struct span line;
        int outcome = wire_take_line(&client->wire, &line);

        *message = outcome < 0 ? NULL : json_read(line, 0, NULL);
        if (outcome != -EAGAIN && !*message)
                return fail(error, EPROTO, "the session has sent something that is not JSON");
        return outcome;
}

int client_receive(struct client *client, json_t **message, struct error *error)
{
        int outcome;

        while ((outcome = take_message(client, message, error)) == -EAGAIN)
                if (wire_fill(&client->wire, client->watch.fd, 0) <= 0)
                        return fail_ended(error);
        return outcome;
}

int client_open(struct client *client, const char *name, struct error *error)
{
        client_close(client);
        client->watch.fd = session_connect(name, error);
        TRY(client->watch.fd);
        client->is_open = true;
        /* Keep waiting for a session that is only slow, or still starting. */
        while (poll(&(struct pollfd){ client->watch.fd, POLLIN }, 1, GREETING_POLL_MS) == 0)
                if ((client->stopped = session_stopped_peer(client->watch.fd)))
                        return fail(error, EAGAIN,
                                    "the session %s is suspended; go on with kill -CONT %d, or end it with "
                                    "cordon --stop %s",
                                    name, client->stopped, name);

        int outcome = client_receive(client, &client->greeting, error);
        if (outcome == -EPIPE)
                return -ECONNREFUSED;
        TRY(outcome);
        if (!message_is(client->greeting, "ready"))
                return fail(error, EPERM, "cannot join the session %s: %s", name,
                            message_text(client->greeting, "message"));
        return 0;
}

void client_close(struct client *client)
{
        if (client->is_open)
                close_fd(&client->watch.fd);
        wire_free(&client->wire);
        json_decref(client->greeting);
        *client = (struct client){ 0 };
}

static int send_message(struct client *client, json_t *message)
{
        TRY(line_add(&client->wire.outbox, message));
        return wire_flush(&client->wire, client->watch.fd, 0);
}

int client_request(struct client *client, const char *type, struct error *error)
{
        return send_message(client, json_pack("{ss}", "type", type)) < 0 ? fail_ended(error) : 0;
}

/* The first of `rules` that isn't among `others`, or NULL. */
static const char *first_missing(const json_t *rules, const json_t *others)
{
        scoped_json known = json_object();

        for (size_t i = 0; i < json_array_size(others); i++)
                json_object_set_new(known, json_string_value(json_array_get(others, i)), json_true());
        for (size_t i = 0; i < json_array_size(rules); i++)
                if (!json_object_get(known, json_string_value(json_array_get(rules, i))))
                        return json_string_value(json_array_get(rules, i));
        return NULL;
}

static json_t *rules_in_force(const json_t *status)
{
        scoped_json rules = json_copy(json_object_get(status, "rules"));
        json_t *added = json_object_get(status, "added");

        return added && json_array_extend(rules, added) < 0 ? NULL : json_incref(rules);
}

/* Drops duplicates and the rules that the session has: a port can't be published twice. */
static int drop_known_rules(struct client *client, struct policy *flags, struct error *error)
{
        scoped_json status = NULL;

        TRY(client_request(client, "status", error));
        TRY(client_receive(client, &status, error));

        scoped_json known = rules_in_force(status);
        array_each(list, flags->rules)
                for (struct rule *rule = rule_at(list->first), *next; rule; rule = next) {
                        scoped_json one = json_pack("[o]", session_rule_text(rule));

                        next = rule_at(rule->link.next);
                        if (!known || !one)
                                return fail_memory(error);
                        if (rule->setting == ADD_TO || settings[rule->setting].traits & PER_COMMAND)
                                continue;
                        if (!first_missing(one, known))
                                list_remove(&rule->link);
                        else if (!setting_can_be_added(rule->setting))
                                return fail(error, EINVAL,
                                            "--%s can't be added to a running session: only --allow-domain, "
                                            "--host-port and --publish can",
                                            settings[rule->setting].name);
                        else if (json_array_extend(known, one) < 0)
                                return fail_memory(error);
                }
        return 0;
}

int client_add_rules(struct client *client, struct policy *flags, struct error *error)
{
        TRY(drop_known_rules(client, flags, error));
        policy_each(rule, flags->rules[PUBLISH])
                TRY(publish_listen(rule, &client->wire.leaving, error));

        scoped_json message = additions_message(flags);
        if (json_object_set_new(message, "sockets", json_integer((json_int_t)client->wire.leaving.count)) < 0)
                return fail_memory(error);
        return send_message(client, json_incref(message)) < 0 ? fail_ended(error) : 0;
}

int client_compare_rules(struct client *client, const struct policy *policy, const char *name,
                         struct error *error)
{
        scoped_json status = NULL;
        char digest[20];

        snprintf(digest, sizeof(digest), "%" PRIx64, session_digest_rules(policy));
        if (!strcmp(digest, message_text(client->greeting, "digest")))
                return 0;
        TRY(client_request(client, "status", error));
        TRY(client_receive(client, &status, error));

        scoped_json ours = session_list_rules(policy);
        const json_t *theirs = json_object_get(status, "rules");
        scoped_json in_force = rules_in_force(status);
        if (!ours || !in_force)
                return fail_memory(error);

        /* A command may repeat what has been added, but need not. */
        const char *extra = first_missing(ours, in_force), *missing = first_missing(theirs, ours);
        if (!extra && !missing)
                return 0;

        struct span value = span_of(extra ? extra : ""), setting = span_take_word(&value);
        int id = setting_find(setting, error);
        if (!missing && id >= 0 && setting_can_be_added(id) && span_take_prefix(&value, " = "))
                return fail(error, EINVAL,
                            "the session %s, started in %s, has other rules: it lacks \"%s\"; to add that: "
                            "cordon --add-to %s --%s '%.*s'",
                            name, message_text(status, "directory"), extra, name, settings[id].name,
                            SPAN_ARGS(value));
        return fail(error, EINVAL,
                    "the session %s, started in %s, has other rules: it %s \"%s\"; give the same settings, "
                    "choose another name, or run cordon --stop %s",
                    name, message_text(status, "directory"), extra ? "lacks" : "also has",
                    extra ? extra : missing, name);
}

static struct client *client_of(struct console *console)
{
        return container_of(console, struct client, console);
}

/* A failed send needs no handling: the loop is about to see the hang-up. */
static void pass_signal(struct console *console, int signal, bool whole_job)
{
        send_message(client_of(console), json_pack("{ss si si sb}", "type", "signal", "id", COMMAND_ID,
                                                   "signal", signal, "group", whole_job));
}

static void pass_continue(struct console *console, bool in_foreground)
{
        send_message(client_of(console), json_pack("{ss si sb}", "type", "continue", "id", COMMAND_ID,
                                                   "foreground", in_foreground));
}

static void send_answer(struct client *client, json_int_t id, bool allow, bool remember)
{
        send_message(client, json_pack("{ss sI sb sb}", "type", "answer", "id", id, "allow", allow,
                                       "remember", remember));
}

/* The prompt answers a host's questions in the order in which they came. */
static void pass_answer(struct console *console, const char *host, bool allow, bool remember)
{
        struct client *client = client_of(console);
        json_t *ids = json_object_get(client->questions, host);

        send_answer(client, json_integer_value(json_array_get(ids, 0)), allow, remember);
        json_array_remove(ids, 0);
}

void client_prepare(struct client *client, const struct policy *policy)
{
        static const struct console_ops ops = { pass_signal, pass_continue, pass_answer };

        client->console = (struct console){
                .policy = policy, .loop = &client->loop, .ops = &ops, .status = EXIT_CORDON
        };
}

static void handle_question(struct client *client, const json_t *message)
{
        const char *host = message_text(message, "host");
        const struct caller caller = caller_from_message(message);
        struct target target;

        if (!json_object_get(client->questions, host))
                json_object_set_new(client->questions, host, json_array());
        if (!target_from_host(&target, span_of(host), (uint16_t)message_number(message, "port")) ||
            !client->ui.ask(client->ui.context, &target, &caller))
                send_answer(client, message_number(message, "id"), false, false);
        else
                json_array_append(json_object_get(client->questions, host), json_object_get(message, "id"));
}

static int handle(struct client *client, const json_t *message)
{
        int signal = (int)message_number(message, "signal"), status = (int)message_number(message, "status");
        struct init_msg_head head = { .timed_out = json_is_true(json_object_get(message, "timed_out")) };
        int fd = -1;

        if (message_is(message, "started")) {
                head.kind = INIT_MSG_STARTED;
                client->has_started = true;
        } else if (message_is(message, "terminal")) {
                head.kind = INIT_MSG_TERMINAL;
                fd = wire_take_fd(&client->wire);
        } else if (message_is(message, "stopped")) {
                head = (struct init_msg_head){ INIT_MSG_STOPPED, signal };
        } else if (message_is(message, "exited")) {
                head.kind = INIT_MSG_ENDED;
                head.value = signal ? signal : status << 8;
        } else if (message_is(message, "error") && strcmp(message_text(message, "request"), "signal") != 0 &&
                   (message_number(message, "id") == COMMAND_ID || !client->has_started)) {
                /* It has no id if the session could not read our request. */
                head = (struct init_msg_head){ INIT_MSG_FAILED, status };
        } else {
                struct event event;

                if (message_is(message, "question"))
                        handle_question(client, message);
                else if (message_is(message, "event") && event_from_message(&event, message))
                        client->ui.event(client->ui.context, &event);
                else if (message_is(message, "warning"))
                        client->ui.warn(client->ui.context, message_text(message, "message"));
                return 0;
        }
        return console_handle(&client->console, &head, message_text(message, "message"), fd, client->error);
}

static void on_message(struct watch *watch, uint32_t events)
{
        struct client *client = container_of(watch, struct client, watch);
        ssize_t length = wire_fill(&client->wire, watch->fd, MSG_DONTWAIT);

        (void)events;
        while (client->outcome >= 0 && !client->console.is_over) {
                scoped_json message = NULL;
                int outcome = take_message(client, &message, client->error);

                if (outcome == -EAGAIN && (length > 0 || length == -EAGAIN))
                        return;
                client->outcome = outcome == -EAGAIN ? fail_ended(client->error)
                                  : outcome < 0      ? outcome
                                                     : handle(client, message);
        }
}

static int start(struct client *client, struct launch *launch, struct error *error)
{
        inheritance_note(&launch->params.inheritance, true);
        TRY(loop_open(&client->loop, error));
        TRY(console_open(&client->console, client->ui.ask, launch, error));
        TRY(console_start(&client->console, launch, error));

        int outcome = line_add(&client->wire.outbox,
                               json_pack("{ss sb sb sb}", "type", "subscribe", "refusals", true, "events",
                                         policy_number(client->console.policy, DEBUG), "questions",
                                         client->ui.ask != NULL));
        if (outcome >= 0)
                outcome = spawn_request_write(&client->wire, launch, COMMAND_ID);
        if (outcome >= 0)
                outcome = wire_flush(&client->wire, client->watch.fd, 0);
        if (outcome == -EPIPE || outcome == -ECONNRESET)
                return fail_ended(error);
        if (outcome == -EMSGSIZE)
                return fail(error, E2BIG,
                            "in a session, the arguments and the environment are limited to 1 MiB");
        if (outcome < 0)
                return fail(error, -outcome, "cannot hand the command over: %s", strerror(-outcome));
        client->is_open = false; /* the watch owns the socket now */
        return watch_start(&client->watch, &client->loop, client->watch.fd, EPOLLIN, on_message) < 0
                       ? fail_errno(error, "cannot listen to the session")
                       : 0;
}

int client_run_command(struct client *client, char **arguments, const char *directory, struct error *error)
{
        struct launch launch = { .directory = directory,
                                 .arguments = (const char *const *)arguments,
                                 .environment = (const char *const *)environ };
        scoped_json questions = json_object();

        client->questions = questions;
        client->error = error;
        client->outcome = start(client, &launch, error);
        while (client->outcome >= 0 && !client->console.is_over)
                if (loop_step(&client->loop, error) < 0)
                        client->outcome = -EIO;
        client->ui.end(client->ui.context);
        watch_stop(&client->watch);
        console_close(&client->console);
        loop_close(&client->loop);
        return client->outcome;
}
