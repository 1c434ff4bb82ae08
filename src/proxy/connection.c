#include "proxy/connection.h"

/* In milliseconds: for a client to say what it wants or a parent to answer,
 * and for a last message to be read. */
enum {
        PATIENCE = 60000,
        FAREWELL = 5000
};
enum {
        STEPS_AT_ONCE = 16, /* in a tunnel, each may move a pipeful */
        MOST_UNHEARD = 2048
};

static void advance(struct connection *connection);
static stage shake_hands;

static void on_resume(struct timer *timer)
{
        advance(holder_of(timer, struct connection, resume));
}

/* Acts on progress that was made outside of advance(). */
static void go_on(struct connection *connection, enum progress progress)
{
        if (progress == PROGRESS_END)
                connection_end(connection);
        else
                advance(connection);
}

/* A client that has been waiting for someone else is told so. */
static void on_deadline(struct timer *timer)
{
        struct connection *connection = holder_of(timer, struct connection, deadline);

        if (connection->stage == shake_hands)
                go_on(connection, connection_fail(connection, ETIMEDOUT, "the parent proxy did not answer"));
        else if (connection->stage == secure_server)
                go_on(connection,
                      connection_fail(connection, ETIMEDOUT, "the server did not finish its TLS handshake"));
        else
                connection_end(connection);
}

static void on_client(struct stream *stream)
{
        advance(holder_of(stream, struct connection, client));
}

static void on_server(struct stream *stream)
{
        advance(holder_of(stream, struct connection, server));
}

static void advance(struct connection *connection)
{
        enum progress progress = PROGRESS_AGAIN;

        for (int steps = 0; progress == PROGRESS_AGAIN && steps < STEPS_AT_ONCE; steps++)
                progress = connection->stage(connection);
        if (progress == PROGRESS_END)
                connection_end(connection);
        else if (progress == PROGRESS_AGAIN && !timer_is_running(&connection->resume))
                timer_start(&connection->resume, connection->proxy->loop, 0,
                            on_resume); /* the others' turn */
}

enum progress connection_enter(struct connection *connection, stage *next)
{
        list_remove(&connection->unheard);
        timer_stop(&connection->deadline);
        connection->stage = next;
        return PROGRESS_AGAIN;
}

void connection_set_deadline(struct connection *connection, unsigned milliseconds)
{
        timer_start(&connection->deadline, connection->proxy->loop, milliseconds ? milliseconds : PATIENCE,
                    on_deadline);
}

enum progress connection_listen(struct connection *connection, stage *next)
{
        struct proxy *proxy = connection->proxy;

        connection_enter(connection, next);
        if (proxy->unheard.count == MOST_UNHEARD)
                connection_end(holder_of(proxy->unheard.first, struct connection, unheard));
        list_append(&proxy->unheard, &connection->unheard);
        connection_set_deadline(connection, 0);
        return PROGRESS_AGAIN;
}

static bool is_published(const struct connection *connection)
{
        return connection->order.where == DIAL_INNER_LOOPBACK;
}

static void report_allowed(struct connection *connection)
{
        struct judgement judgement;

        if (is_published(connection))
                return;
        judge(connection->proxy, &connection->order.target, connection->way, &judgement);
        proxy_report(connection->proxy,
                     (struct decision){ ACTION_ALLOW, &connection->order.target, judgement.rule,
                                        judgement.outcome == JUDGED_ALLOWED ? judgement.why.text
                                                                            : "the answer was yes" });
        connection->is_reported = true;
}

void connection_report_refusal(const struct connection *connection, const struct rule *rule, const char *why)
{
        proxy_report(connection->proxy,
                     (struct decision){ ACTION_DENY, &connection->order.target, rule, why });
}

void connection_drop_server(struct connection *connection, const char *reason)
{
        if (connection->is_reported)
                proxy_report(connection->proxy,
                             (struct decision){ ACTION_CLOSE, &connection->order.target, NULL, reason,
                                                connection->server.sent, connection->server.received });
        connection->is_reported = false;
        if (connection->client.broken)
                stream_abort(&connection->server);
        stream_close(&connection->server);
}

void connection_end(struct connection *connection)
{
        if (connection->dial) {
                report_allowed(connection);
                dial_cancel(connection->dial);
        }
        if (connection->server.broken)
                stream_abort(&connection->client);
        connection_drop_server(connection, "closed");
        stream_close(&connection->client);
        flow_close(&connection->up, &connection->proxy->pipes);
        flow_close(&connection->down, &connection->proxy->pipes);
        exchange_free(&connection->exchange);
        list_remove(&connection->terminated);
        timer_stop(&connection->deadline);
        timer_stop(&connection->resume);
        list_remove(&connection->unheard);
        list_remove(&connection->link);
        proxy_note_room(connection->proxy);
        free(connection);
}

/* Closing with input unread would reset the connection, and the client might never see the last message. */
enum progress say_goodbye(struct connection *connection)
{
        struct stream *client = &connection->client;
        int flushed = stream_flush(client);

        if (flushed <= 0)
                return flushed < 0 ? PROGRESS_END : PROGRESS_WAIT;
        if (!timer_is_running(&connection->deadline)) {
                if (!stream_shut(client))
                        return PROGRESS_WAIT;
                connection_set_deadline(connection, FAREWELL);
        }

        buffer_free(&client->in);
        bool changed = stream_fill(client, HTTP_LARGEST_HEAD);
        return client->ended ? PROGRESS_END : changed ? PROGRESS_AGAIN : PROGRESS_WAIT;
}

enum progress connection_fail(struct connection *connection, int code, const char *why)
{
        scoped_buffer text = { 0 };

        connection_drop_server(connection, why);
        if (code == EPERM)
                buffer_printf(&text, "blocked %s: ", target_text(&connection->order.target).text);
        buffer_printf(&text, "%s", why);
        if (buffer_string(&text) && !is_published(connection))
                greeting_refuse(connection, code, buffer_string(&text));
        if (buffer_length(&connection->client.out))
                return connection_enter(connection, say_goodbye);
        stream_abort(&connection->client);
        return PROGRESS_END;
}

static enum progress refuse(struct connection *connection, const struct rule *rule, const char *why)
{
        connection_report_refusal(connection, rule, why);
        return connection_fail(connection, EPERM, why);
}

static struct sight_verdict sight_into(const struct connection *connection)
{
        const struct proxy *proxy = connection->proxy;

        return proxy->tls && !is_published(connection)
                       ? decide_sight(proxy->policy, &connection->order.target)
                       : (struct sight_verdict){ SIGHT_NONE };
}

static enum progress begin_traffic(struct connection *connection)
{
        if (connection->inner == INNER_TLS && !connection->server.tls) {
                connection_enter(connection, secure_server);
                connection_set_deadline(connection, 0);
                return PROGRESS_AGAIN;
        }
        if (connection->way == WAY_HTTP || connection->inner)
                return connection_enter(connection, forward_exchange);
        greeting_confirm(connection);
        connection->awaits_hello = connection->order.where == DIAL_GUARDED &&
                                   (!connection->order.target.is_address || connection->proxy->tls);
        if (sight_into(connection).sight == SIGHT_NONE)
                return connection_enter(connection, tunnel_bytes);
        connection_enter(connection, hear_opening);
        connection_set_deadline(connection, policy_number(connection->proxy->policy, TLS_HANDSHAKE_TIMEOUT));
        return PROGRESS_AGAIN;
}

static enum progress shake_hands(struct connection *connection)
{
        bool changed = stream_fill(&connection->server, HTTP_LARGEST_HEAD);
        struct description why;

        switch (parent_shake_hands(&connection->handshake, &connection->server, &connection->order.route,
                                   &connection->order.target, &why)) {
        case PARSE_DONE:
                connection->server.sent = 0;
                connection->server.received = buffer_length(&connection->server.in);
                return begin_traffic(connection);
        case PARSE_BAD:
                return connection_fail(connection, connection->handshake.failure, why.text);
        default:
                return changed ? PROGRESS_AGAIN : PROGRESS_WAIT;
        }
}

static bool may_stay(const struct connection *connection, const struct address *address,
                     struct dial_result *guard)
{
        const struct dial_order *order = &connection->order;

        return order->where != DIAL_GUARDED || order->route.kind != PROXY_NONE ||
               dial_guard(connection->proxy->policy, &connection->proxy->interfaces, address,
                          order->target.port, guard);
}

static enum progress take_server(struct connection *connection, const struct dial_result *result)
{
        const struct proxy_url *route = &connection->order.route;
        struct dial_result guard;

        /* The rules may have changed since the address was checked. */
        if (!result->failure && connection->was_reviewed && !may_stay(connection, &result->address, &guard))
                result = &guard;
        if (result->failure == EPERM)
                return refuse(connection, result->rule, result->why.text);
        report_allowed(connection);
        if (result->failure)
                return connection_fail(connection, result->failure, result->why.text);
        connection->address = result->address;
        stream_hand_over(result->server, &connection->server, on_server);
        if (route->kind == PROXY_NONE || (route->kind == PROXY_HTTP && connection->way == WAY_HTTP))
                return begin_traffic(connection);

        connection->handshake = (struct handshake){ HANDSHAKE_START, EPROTO };
        connection_enter(connection, shake_hands);
        connection_set_deadline(connection, 0);
        return PROGRESS_AGAIN;
}

static void on_dialled(void *context, const struct dial_result *result)
{
        struct connection *connection = context;

        connection->dial = NULL;
        go_on(connection, take_server(connection, result));
}

static enum progress await_server(struct connection *connection)
{
        return stream_flush(&connection->client) < 0 || connection->client.broken ? PROGRESS_END
                                                                                  : PROGRESS_WAIT;
}

static bool awaits_answer(const struct connection *connection)
{
        return connection->stage == await_server && !connection->dial;
}

static enum progress dial(struct connection *connection)
{
        connection->exchange.on_reused_server = stream_is_open(&connection->server);
        if (connection->exchange.on_reused_server) {
                report_allowed(connection);
                return begin_traffic(connection);
        }
        connection->dial = dial_start(connection->proxy, &connection->order, on_dialled, connection);
        return connection->dial ? connection_enter(connection, await_server)
                                : connection_fail(connection, ENOMEM, "out of memory");
}

static enum progress act_on(struct connection *connection, const struct judgement *judgement)
{
        struct sight_verdict sight = sight_into(connection);
        struct description why;

        if (judgement->outcome == JUDGED_OPEN && answers_ask(connection->proxy, &connection->order.target))
                return connection_enter(connection, await_server);
        if (judgement->outcome != JUDGED_ALLOWED)
                return refuse(connection, judgement->rule, judgement->why.text);
        /* ssh can still be told why. */
        if (connection->way != WAY_HTTP &&
            (sight.sight == SIGHT_IMPOSSIBLE ||
             (sight.sight == SIGHT_OF_ALL && connection->order.target.port == 22))) {
                describe_opaque(connection, sight, "ssh can't be read", &why);
                return refuse(connection, sight.rule, why.text);
        }
        connection->is_answered = !judgement->rule;
        connection->order.where =
                judgement->rule && judgement->rule->setting == HOST_PORT ? DIAL_HOST_LOOPBACK : DIAL_GUARDED;
        return dial(connection);
}

enum progress connection_head_for(struct connection *connection, const struct target *target, enum way_in way)
{
        struct judgement judgement;

        if (way != WAY_HTTP || !target_equal(target, &connection->order.target))
                connection_drop_server(connection, "closed");
        connection->way = way;
        connection->order.target = *target;
        connection->order.route = decide_route(connection->proxy->policy, target, way);
        judge_for(connection->proxy, target, way, connection->client.watch.fd, &judgement);
        return act_on(connection, &judgement);
}

enum progress connection_carry_on(struct connection *connection)
{
        struct judgement judgement;

        /* While there is a server, connection_review() keeps up with the rules. */
        if (stream_is_open(&connection->server)) {
                connection->exchange.on_reused_server = connection->server.received > 0;
                return begin_traffic(connection);
        }
        judge_for(connection->proxy, &connection->order.target, connection->way, connection->client.watch.fd,
                  &judgement);
        return connection->is_answered && !judgement.rule ? dial(connection) : act_on(connection, &judgement);
}

void connection_take_answer(struct connection *connection, const char *host,
                            const struct judgement *judgement)
{
        if (!awaits_answer(connection) || strcmp(connection->order.target.host, host) != 0)
                return;
        /* The rest is left to the loop:
         * advancing here could end other connections under the caller's feet. */
        if (act_on(connection, judgement) == PROGRESS_END)
                connection_end(connection);
        else
                timer_start(&connection->resume, connection->proxy->loop, 0, on_resume);
}

void connection_review(struct connection *connection)
{
        const struct dial_order *order = &connection->order;
        struct dial_result guard;
        struct judgement judgement;

        if (is_published(connection) ||
            !(awaits_answer(connection) || connection->dial || stream_is_open(&connection->server)))
                return;
        judge_for(connection->proxy, &order->target, connection->way, connection->client.watch.fd,
                  &judgement);
        if (awaits_answer(connection)) {
                if (judgement.outcome != JUDGED_OPEN)
                        connection_take_answer(connection, order->target.host, &judgement);
                return;
        }

        if (judgement.outcome == JUDGED_ALLOWED || (connection->is_answered && !judgement.rule)) {
                connection->was_reviewed = true;
                if (connection->dial || may_stay(connection, &connection->address, &guard))
                        return;
                judgement = (struct judgement){ JUDGED_REFUSED, guard.rule, guard.why };
        }
        connection_report_refusal(connection, judgement.rule, judgement.why.text);
        if (connection->dial)
                dial_cancel(connection->dial);
        connection->dial = NULL;
        connection_drop_server(connection, "no longer allowed");
        stream_abort(&connection->client);
        connection_end(connection);
}

static enum progress begin(struct connection *connection, enum service service, const struct address *asked,
                           uint16_t port)
{
        union socket_address name;
        socklen_t size = sizeof(name);
        struct address address;
        struct target target;

        if (service == SERVICE_PROXY)
                return connection_listen(connection, hear_first_byte);
        if (service == SERVICE_PUBLISH) {
                connection->way = WAY_DIRECT;
                connection->order.where = DIAL_INNER_LOOPBACK;
                target_from_address(&connection->order.target, &loopback_v4, port);
                return dial(connection);
        }
        if (!asked && (getsockname(connection->client.watch.fd, &name.any, &size) < 0 ||
                       !address_from_socket(&name.any, &address, &port)))
                return PROGRESS_END;
        names_target(&connection->proxy->names, asked ? asked : &address, port, &target);
        return connection_head_for(connection, &target, WAY_DIRECT);
}

void connection_start(struct proxy *proxy, int fd, enum service service, const struct address *asked,
                      uint16_t port)
{
        struct connection *connection = calloc(1, sizeof(*connection));

        if (!connection) {
                close(fd);
                return;
        }
        connection->proxy = proxy;
        list_append(&proxy->connections, &connection->link);
        go_on(connection, stream_open(&connection->client, proxy->loop, fd, on_client) < 0
                                  ? PROGRESS_END
                                  : begin(connection, service, asked, port));
}
