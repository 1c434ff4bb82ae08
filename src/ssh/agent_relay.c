#include "ssh/agent_relay.h"

enum {
        MAX_CLIENTS = 256,
        MAX_MESSAGE_SIZE = 256 << 10, /* as in ssh-agent */
        LENGTH_SIZE = 4
};

struct client {
        struct link link;
        struct agent_relay *relay;
        struct watch command, agent;
        enum stage {
                READING_REQUEST,
                WRITING_REQUEST,
                READING_REPLY,
                WRITING_REPLY
        } stage;
        struct buffer message; /* with its length in front */
        struct binding binding;
        struct agent_verdict verdict; /* on the request that is under way */
        struct caller caller;
};

static void close_client(struct client *client)
{
        list_remove(&client->link);
        watch_stop(&client->command);
        watch_stop(&client->agent);
        buffer_free(&client->message);
        binding_free(&client->binding);
        free(client);
}

static void report(const struct client *client)
{
        const struct agent_hooks *hooks = &client->relay->hooks;

        if (client->verdict.target[0])
                hooks->decided(hooks->context, &client->verdict, &client->caller);
}

/* Reports a failure that is not the filter's verdict. */
static void report_failure(struct client *client, const char *reason, const char *remedy)
{
        struct agent_verdict *verdict = &client->verdict;

        if (!verdict->target[0])
                strcpy(verdict->target, "request");
        snprintf(verdict->reason, sizeof(verdict->reason), "%s%s%s", reason, remedy ? "; " : "",
                 remedy ? remedy : "");
        verdict->passes = false;
        verdict->rule = NULL;
        report(client);
}

static struct span body_of(const struct client *client)
{
        struct span body = buffer_span(&client->message);

        span_take(&body, LENGTH_SIZE, NULL);
        return body;
}

/* Returns 0 once the message is whole. It never reads into the next, so epoll tells when there is one. */
static int read_message(struct buffer *message, int fd)
{
        for (;;) {
                struct span bytes = buffer_span(message);
                uint32_t length = 0;

                if (span_take_number(&bytes, LENGTH_SIZE, &length) && length > MAX_MESSAGE_SIZE)
                        return -EMSGSIZE;

                size_t missing = LENGTH_SIZE + length - buffer_length(message);
                if (!missing)
                        return 0;

                ssize_t count = buffer_read(message, fd, missing);
                if (count <= 0)
                        return count ? (int)count : -EPIPE;
        }
}

static void answer_with_failure(struct client *client)
{
        buffer_consume(&client->message, buffer_length(&client->message));
        buffer_add(&client->message, (uint8_t[]){ 0, 0, 0, 1, AGENT_FAILURE }, LENGTH_SIZE + 1);
        client->stage = WRITING_REPLY;
}

static void on_agent(struct watch *watch, uint32_t events);

static int connect_to_agent(struct client *client)
{
        const struct agent_relay *relay = client->relay;

        if (client->agent.loop)
                return 0;

        int fd = relay->plan->ssh.host_agent ? relay->hooks.connect(relay->hooks.context) : -ENOENT;
        return fd < 0 ? fd : watch_start(&client->agent, relay->loop, fd, 0, on_agent);
}

static void take_request(struct client *client)
{
        client->verdict = agent_decide(&client->relay->known, &client->binding, body_of(client), time(NULL));

        int outcome = client->verdict.passes ? connect_to_agent(client) : 0;
        if (outcome == -ENOENT || outcome == -ECONNREFUSED)
                report_failure(client, "the host has no ssh-agent at $SSH_AUTH_SOCK", START_AN_AGENT);
        else if (outcome < 0)
                report_failure(client, "cannot reach the host's ssh-agent", strerror(-outcome));
        else
                report(client);
        client->stage = WRITING_REQUEST;
        if (!client->verdict.passes)
                answer_with_failure(client);
}

static void take_reply(struct client *client)
{
        static const char no_keys[] = { AGENT_IDENTITIES_ANSWER, 0, 0, 0, 0 };
        const char *problem = agent_check_reply(body_of(client));

        client->stage = WRITING_REPLY;
        if (span_equal(body_of(client), (struct span){ no_keys, sizeof(no_keys) }))
                report_failure(client, "the host's ssh-agent holds no key", "run ssh-add outside");
        if (problem) {
                report_failure(client, problem, NULL);
                answer_with_failure(client);
        }
}

/* Stops at the next request, so that one client can't hold up the event loop. */
static int advance(struct client *client)
{
        if (client->stage == READING_REQUEST) {
                client->verdict.target[0] = '\0';
                TRY(read_message(&client->message, client->command.fd));
                take_request(client);
        }
        if (client->stage == WRITING_REQUEST) {
                TRY(buffer_write(&client->message, client->agent.fd));
                client->stage = READING_REPLY;
        }
        if (client->stage == READING_REPLY) {
                TRY(read_message(&client->message, client->agent.fd));
                take_reply(client);
        }
        TRY(buffer_write(&client->message, client->command.fd));
        client->stage = READING_REQUEST;
        return 0;
}

static int await_stage(struct client *client)
{
        static const struct {
                uint32_t command, agent;
        } events[] = { [READING_REQUEST] = { .command = EPOLLIN },
                       [WRITING_REQUEST] = { .agent = EPOLLOUT },
                       [READING_REPLY] = { .agent = EPOLLIN },
                       [WRITING_REPLY] = { .command = EPOLLOUT } };

        TRY(watch_change(&client->command, events[client->stage].command));
        return client->agent.loop ? watch_change(&client->agent, events[client->stage].agent) : 0;
}

/* epoll reports a hang-up whatever was asked for. */
static void serve(struct client *client, uint32_t events)
{
        int outcome = events & (EPOLLIN | EPOLLOUT) ? advance(client) : -EPIPE;

        if (outcome == -EMSGSIZE)
                report_failure(client, "the message is longer than 256 KiB", NULL);
        if ((outcome < 0 && outcome != -EAGAIN) || await_stage(client) < 0)
                close_client(client);
}

static void on_command(struct watch *watch, uint32_t events)
{
        serve(container_of(watch, struct client, command), events);
}

static void on_agent(struct watch *watch, uint32_t events)
{
        serve(container_of(watch, struct client, agent), events);
}

void agent_relay_adopt(struct agent_relay *relay, int fd, const struct caller *caller)
{
        struct client *client = fd >= 0 && relay->ssl ? calloc(1, sizeof(*client)) : NULL;

        if (!client) {
                close_fd(&fd);
                return;
        }
        client->relay = relay;
        client->caller = *caller;
        list_append(&relay->clients, &client->link);
        if (watch_start(&client->command, relay->loop, fd, EPOLLIN, on_command) < 0) {
                close_client(client);
        } else if (relay->clients.count > MAX_CLIENTS) {
                report_failure(client, "the agent has 256 connections already", NULL);
                close_client(client);
        }
}

int agent_relay_open(struct agent_relay *relay, struct error *error)
{
        return policy_rule(relay->plan->policy, SSH_AGENT)
                       ? ssh_read_known_hosts(relay->plan, &relay->files, error)
                       : 0;
}

/* ssh gives up on a server that it doesn't know before it asks the agent, so no refusal would say this. */
static void warn_of_unknown(const struct agent_relay *relay, const struct rule *rule, const char *distrusted)
{
        struct target target = ssh_rule_target(rule);
        struct error warning;

        if (distrusted)
                error_set(&warning,
                          "no login to %s will be signed: a sandbox could have written %s, and no other "
                          "known_hosts has its key; check the key, and add it to ~/.ssh/known_hosts2 or "
                          "/etc/ssh/ssh_known_hosts",
                          rule->text, distrusted);
        else
                error_set(&warning,
                          "no login to %s will be signed: known_hosts has no key for it; outside, run "
                          "ssh -p %u %s and check the key (for an alias, give --ssh-agent its HostName)",
                          rule->text, target.port, target.host);
        relay->hooks.warn(relay->hooks.context, warning.message);
}

int agent_relay_start(struct agent_relay *relay, struct error *error)
{
        const struct policy *policy = relay->plan->policy;
        const struct rule *cause = policy_ssh_rule(policy);
        const char *distrusted = NULL;

        if (!cause)
                return 0;
        if (ssh_crypto_open(&relay->ssl, error) < 0) {
                error_prefix(error, "%s needs OpenSSL: ", rule_text(cause).text);
                return -ENOTSUP;
        }
        relay->known = (struct known_hosts){ .policy = policy, .ssl = relay->ssl };
        vector_each(file, &relay->files) {
                if (known_hosts_add(&relay->known, buffer_span(&file->text), file->is_trusted) < 0)
                        return fail_memory(error);
                if (!distrusted && !file->is_trusted)
                        distrusted = file->path;
                buffer_free(&file->text);
        }
        policy_each(rule, policy->rules[SSH_AGENT])
                if (!known_hosts_lists(&relay->known, rule) && !policy_number(policy, QUIET))
                        warn_of_unknown(relay, rule, distrusted);
        return 0;
}

void agent_relay_close(struct agent_relay *relay)
{
        for (struct link *link; (link = list_pop(&relay->clients));)
                close_client(container_of(link, struct client, link));
        vector_each(file, &relay->files)
                buffer_free(&file->text);
        vector_free(&relay->files);
        known_hosts_free(&relay->known);
        free(relay->ssl);
}
