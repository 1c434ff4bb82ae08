#include "proxy/connection.h"

enum {
        STAGE_TIMEOUT_MS = 60000,  /* for a request or a handshake */
        LINGER_TIMEOUT_MS = 5000,  /* for the client to read our last message */
        MAX_STEPS_PER_WAKEUP = 16, /* in a tunnel, each step may move a full pipe */
        MAX_AWAITING_REQUEST = 2048
};

static void advance(struct connection *connection);
static stage await_parent_handshake;

static void on_resume(struct timer *timer)
{
        advance(container_of(timer, struct connection, resume));
}

/* Handles the result of a step taken outside advance(), in a timer or a callback. */
static void apply_progress(struct connection *connection, enum progress progress)
{
        if (progress == PROGRESS_END)
                connection_end(connection);
        else
                advance(connection);
}

/* If it is the parent proxy or the server that timed out, the client gets an error message. */
static void on_deadline(struct timer *timer)
{
        struct connection *connection = container_of(timer, struct connection, deadline);

        if (connection->stage == forward_exchange)
                apply_progress(connection, forward_flush(connection));
        else if (connection->stage == await_parent_handshake || connection->stage == parent_tls_handshake)
                apply_progress(connection,
                               connection_fail(connection, ETIMEDOUT, "the parent proxy did not answer"));
        else if (connection->stage == server_tls_handshake)
                apply_progress(connection, connection_fail(connection, ETIMEDOUT,
                                                           "the server did not finish its TLS handshake"));
        else
                connection_end(connection);
}

static void on_client(struct stream *stream)
{
        advance(container_of(stream, struct connection, client));
}

static void on_server(struct stream *stream)
{
        advance(container_of(stream, struct connection, server));
}

static void advance(struct connection *connection)
{
        enum progress progress = PROGRESS_AGAIN;

        for (int steps = 0; progress == PROGRESS_AGAIN && steps < MAX_STEPS_PER_WAKEUP; steps++)
                progress = connection->stage(connection);
        if (progress == PROGRESS_END)
                connection_end(connection);
        else if (progress == PROGRESS_AGAIN && !timer_is_running(&connection->resume)) /* yield to others */
                timer_start(&connection->resume, connection->proxy->loop, 0, on_resume);
}

enum progress connection_enter(struct connection *connection, stage *next)
{
        list_remove(&connection->awaiting_request);
        timer_stop(&connection->deadline);
        connection->stage = next;
        return PROGRESS_AGAIN;
}

void connection_set_deadline(struct connection *connection, unsigned milliseconds)
{
        timer_start(&connection->deadline, connection->proxy->loop,
                    milliseconds ? milliseconds : STAGE_TIMEOUT_MS, on_deadline);
}

enum progress connection_enter_timed(struct connection *connection, stage *next, unsigned milliseconds)
{
        connection_enter(connection, next);
        connection_set_deadline(connection, milliseconds);
        return PROGRESS_AGAIN;
}

enum progress connection_await_request(struct connection *connection, stage *next)
{
        struct proxy *proxy = connection->proxy;

        connection_enter_timed(connection, next, 0);
        if (proxy->awaiting_request.count == MAX_AWAITING_REQUEST)
                connection_end(
                        container_of(proxy->awaiting_request.first, struct connection, awaiting_request));
        list_append(&proxy->awaiting_request, &connection->awaiting_request);
        return PROGRESS_AGAIN;
}

static bool is_published(const struct connection *connection)
{
        return connection->upstream.where == UPSTREAM_SANDBOX_LOOPBACK;
}

void connection_report(const struct connection *connection, struct decision decision)
{
        decision.caller = connection->caller;
        proxy_report(connection->proxy, decision);
}

/* Without --audit, no listener would have taken this connection. */
static bool came_by_audit(const struct connection *connection)
{
        const struct policy *policy = connection->proxy->policy;

        return connection->is_direct && connection->upstream.where == UPSTREAM_GUARDED &&
               policy_audit(policy) && !policy_opens_port(policy, connection->upstream.target.port);
}

static void report_allowed(struct connection *connection)
{
        struct authorization auth;

        if (is_published(connection))
                return;
        authorize_any_client(connection->proxy, &connection->upstream.target, connection->ingress, &auth);
        if (came_by_audit(connection))
                auth = allowed_by_audit(policy_audit(connection->proxy->policy));

        const char *reason = auth.outcome == AUTH_ALLOWED ? auth.why.text : "the answer was yes";
        connection_report(connection, (struct decision){ .action = ACTION_ALLOW,
                                                         .target = &connection->upstream.target,
                                                         .rule = auth.rule,
                                                         .reason = reason });
        connection->is_reported = true;
}

void connection_report_refusal(const struct connection *connection, const struct target *target,
                               const struct rule *rule, const char *why)
{
        connection_report(
                connection,
                (struct decision){ .action = ACTION_DENY, .target = target, .rule = rule, .reason = why });
}

void connection_drop_server(struct connection *connection, const char *reason)
{
        if (connection->is_reported)
                connection_report(connection, (struct decision){ .action = ACTION_CLOSE,
                                                                 .target = &connection->upstream.target,
                                                                 .reason = reason,
                                                                 .sent = connection->server.sent,
                                                                 .received = connection->server.received });
        connection->is_reported = connection->is_securing = connection->has_verified_server = false;
        if (connection->client.broken)
                stream_abort(&connection->server);
        stream_close(&connection->server);
}

/* A client that connects and exits at once may end the run before init has identified it. */
static void report_undecided(const struct connection *connection)
{
        const struct target *target = &connection->upstream.target;
        struct authorization auth;

        authorize_any_client(connection->proxy, target, INGRESS_DIRECT, &auth);
        if (auth.outcome != AUTH_ALLOWED)
                connection_report(connection, denial(target, auth.rule, &auth.why));
        report_if_audited(connection->proxy, target, &auth, NULL);
}

void connection_end(struct connection *connection)
{
        if (connection->is_undecided)
                report_undecided(connection);
        if (connection->connector) {
                report_allowed(connection);
                connector_cancel(connection->connector);
        }
        if (connection->server.broken)
                stream_abort(&connection->client);
        connection_drop_server(connection, "closed");
        stream_close(&connection->client);
        flow_close(&connection->up, &connection->proxy->pipes);
        flow_close(&connection->down, &connection->proxy->pipes);
        exchange_free(&connection->exchange);
        list_remove(&connection->terminated);
        list_remove(&connection->identity.link);
        timer_stop(&connection->deadline);
        timer_stop(&connection->resume);
        list_remove(&connection->awaiting_request);
        list_remove(&connection->link);
        proxy_connection_ended(connection->proxy);
        free(connection->caller);
        free(connection);
}

/* close() with unread input sends RST, which can discard our last message. So shut down writing, and drain
 * the input first. */
enum progress lingering_close(struct connection *connection)
{
        struct stream *client = &connection->client;
        int flushed = stream_flush(client);

        if (flushed <= 0)
                return flushed < 0 ? PROGRESS_END : PROGRESS_WAIT;
        if (!timer_is_running(&connection->deadline)) {
                if (!stream_shutdown(client))
                        return PROGRESS_WAIT;
                connection_set_deadline(connection, LINGER_TIMEOUT_MS);
        }

        buffer_free(&client->in);
        bool changed = stream_fill(client, HTTP_MAX_HEAD);
        return client->ended ? PROGRESS_END : changed ? PROGRESS_AGAIN : PROGRESS_WAIT;
}

enum progress connection_fail(struct connection *connection, int code, const char *why)
{
        scoped_buffer text = { 0 };

        connection_drop_server(connection, why);
        if (code == EPERM)
                buffer_printf(&text, "blocked %s: ", target_text(&connection->upstream.target).text);
        buffer_printf(&text, "%s", why);
        if (buffer_string(&text) && !is_published(connection))
                negotiate_send_error(connection, code, buffer_string(&text));
        if (buffer_length(&connection->client.out))
                return connection_enter(connection, lingering_close);
        stream_abort(&connection->client);
        return PROGRESS_END;
}

static enum progress refuse(struct connection *connection, const struct rule *rule, const struct reason *why)
{
        connection_report(connection, denial(&connection->upstream.target, rule, why));
        return connection_fail(connection, EPERM, why->text);
}

static enum inspect_level inspect_level_of(const struct connection *connection)
{
        const struct proxy *proxy = connection->proxy;

        return proxy->tls && !is_published(connection)
                       ? decide_inspect_level(proxy->policy, &connection->upstream.target).inspect_level
                       : INSPECT_NONE;
}

static enum progress begin_traffic(struct connection *connection)
{
        if ((connection->inner == INNER_TLS || connection->is_https_url) && !connection->has_verified_server)
                return connection_enter_timed(connection, server_tls_handshake, 0);
        if (connection->ingress == INGRESS_HTTP || connection->inner)
                return connection_enter(connection, forward_exchange);
        negotiate_send_success(connection);
        connection->awaits_client_hello = connection->upstream.where == UPSTREAM_GUARDED &&
                                          (!connection->upstream.target.is_address || connection->proxy->tls);
        if (inspect_level_of(connection) == INSPECT_NONE)
                return connection_enter(connection, tunnel_bytes);
        return connection_enter_timed(connection, detect_tunnel_protocol,
                                      policy_number(connection->proxy->policy, TLS_HANDSHAKE_TIMEOUT));
}

static enum progress await_parent_handshake(struct connection *connection)
{
        bool changed = stream_fill(&connection->server, HTTP_MAX_HEAD);
        struct description why;

        switch (parent_handshake(&connection->handshake, &connection->server, &connection->upstream.route,
                                 &connection->upstream.target, &why)) {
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

struct proxy_url connection_route(const struct connection *connection, const struct target *target,
                                  enum ingress ingress)
{
        return decide_tool_route(connection->proxy->policy, target,
                                 connection->is_https_url ? INGRESS_CONNECT : ingress,
                                 connection->tool_proxy);
}

bool connection_forwards_to_parent(const struct connection *connection)
{
        return connection->upstream.route.kind == PROXY_HTTP && connection->ingress == INGRESS_HTTP &&
               !connection->is_https_url;
}

enum progress connection_greet_parent(struct connection *connection)
{
        if (connection->upstream.route.kind == PROXY_NONE || connection_forwards_to_parent(connection))
                return begin_traffic(connection);
        connection->handshake = (struct handshake){ .stage = HANDSHAKE_START, .failure = EPROTO };
        return connection_enter_timed(connection, await_parent_handshake, 0);
}

static bool address_still_allowed(const struct connection *connection, const struct address *address,
                                  struct connector_result *guard)
{
        const struct upstream *upstream = &connection->upstream;

        return upstream->where != UPSTREAM_GUARDED || upstream->route.kind != PROXY_NONE ||
               guard_check_address(connection->proxy->policy, &connection->proxy->interfaces, address,
                                   upstream->target.port, guard);
}

static enum progress take_server(struct connection *connection, const struct connector_result *result)
{
        struct connector_result guard;

        /* The rules may have changed since the address was checked. */
        if (!result->failure && connection->was_rechecked &&
            !address_still_allowed(connection, &result->address, &guard))
                result = &guard;
        if (result->failure == EPERM)
                return refuse(connection, result->rule, &result->why);
        report_allowed(connection);
        if (result->failure)
                return connection_fail(connection, result->failure, result->why.text);
        connection->address = result->address;
        stream_move(result->server, &connection->server, on_server);
        if (!connection->upstream.route.has_tls)
                return connection_greet_parent(connection);
        return connection_enter_timed(connection, parent_tls_handshake, 0);
}

static void on_connector_done(void *context, const struct connector_result *result)
{
        struct connection *connection = context;

        connection->connector = NULL;
        apply_progress(connection, take_server(connection, result));
}

static enum progress await_server(struct connection *connection)
{
        return stream_flush(&connection->client) < 0 || connection->client.broken ? PROGRESS_END
                                                                                  : PROGRESS_WAIT;
}

static bool awaits_answer(const struct connection *connection)
{
        return connection->stage == await_server && !connection->connector;
}

static enum progress connect_upstream(struct connection *connection)
{
        connection->exchange.on_reused_server = stream_is_open(&connection->server);
        if (connection->exchange.on_reused_server) {
                report_allowed(connection);
                return begin_traffic(connection);
        }
        connection->connector =
                connector_start(connection->proxy, &connection->upstream, on_connector_done, connection);
        return connection->connector ? connection_enter(connection, await_server)
                                     : connection_fail(connection, ENOMEM, "out of memory");
}

static bool ask(const struct connection *connection)
{
        struct caller caller = connection->caller ? *connection->caller : (struct caller){ 0 };

        caller.command = (unsigned)connection->command;
        return ask_start(connection->proxy, &connection->upstream.target, &caller);
}

static enum progress apply_auth(struct connection *connection, const struct authorization *auth)
{
        enum inspect_level level = inspect_level_of(connection);

        if (auth->outcome == AUTH_ASK && ask(connection))
                return connection_enter(connection, await_server);
        if (auth->outcome != AUTH_ALLOWED)
                return refuse(connection, auth->rule, &auth->why);
        /* Refuse before connecting, while an SSH client can still be sent the reason. */
        if ((connection->ingress != INGRESS_HTTP || connection->is_https_url) &&
            (level == INSPECT_IMPOSSIBLE || (level == INSPECT_ALL && connection->upstream.target.port == 22)))
                return connection_fail(connection, EPERM,
                                       report_uninspectable(connection, "ssh can't be read").text);
        connection->allowed_by_answer = !auth->rule;
        connection->upstream.where =
                auth->rule && auth->rule->setting == HOST_PORT ? UPSTREAM_HOST_LOOPBACK : UPSTREAM_GUARDED;
        return connect_upstream(connection);
}

enum progress connection_open_target(struct connection *connection, const struct target *target,
                                     enum ingress ingress)
{
        struct authorization auth;

        if (ingress != INGRESS_HTTP || !target_equal(target, &connection->upstream.target))
                connection_drop_server(connection, "closed");
        connection->ingress = ingress;
        if (ingress != INGRESS_HTTP) {
                connection->is_https_url = false;
                list_remove(&connection->terminated);
        }
        connection->upstream.target = *target;
        connection->upstream.route = connection_route(connection, target, ingress);
        authorize_client(connection->proxy, target, ingress, connection->command, &auth);
        return apply_auth(connection, &auth);
}

enum progress connection_forward_inner(struct connection *connection)
{
        struct authorization auth;

        /* While the server is connected, connection_recheck() applies any change of rules. */
        if (stream_is_open(&connection->server)) {
                connection->exchange.on_reused_server = connection->server.received > 0;
                return begin_traffic(connection);
        }
        authorize_client(connection->proxy, &connection->upstream.target, connection->ingress,
                         connection->command, &auth);
        return connection->allowed_by_answer && !auth.rule ? connect_upstream(connection)
                                                           : apply_auth(connection, &auth);
}

void connection_apply_answer(struct connection *connection, const char *host,
                             const struct authorization *auth)
{
        if (!awaits_answer(connection) || strcmp(connection->upstream.target.host, host) != 0)
                return;
        /* Resume from the event loop: advance() could free other connections in the list that the caller
         * is walking. */
        if (apply_auth(connection, auth) == PROGRESS_END)
                connection_end(connection);
        else
                timer_start(&connection->resume, connection->proxy->loop, 0, on_resume);
}

void connection_recheck(struct connection *connection)
{
        const struct upstream *upstream = &connection->upstream;
        struct connector_result guard;
        struct authorization auth;

        if (is_published(connection) ||
            !(awaits_answer(connection) || connection->connector || stream_is_open(&connection->server)))
                return;
        authorize_client(connection->proxy, &upstream->target, connection->ingress, connection->command,
                         &auth);
        if (awaits_answer(connection)) {
                if (auth.outcome != AUTH_ASK)
                        connection_apply_answer(connection, upstream->target.host, &auth);
                return;
        }

        if (auth.outcome == AUTH_ALLOWED || (connection->allowed_by_answer && !auth.rule)) {
                connection->was_rechecked = true;
                if (connection->connector || address_still_allowed(connection, &connection->address, &guard))
                        return;
                auth = (struct authorization){ .outcome = AUTH_DENIED, .rule = guard.rule, .why = guard.why };
        }
        connection_report(connection, denial(&upstream->target, auth.rule, &auth.why));
        if (connection->connector)
                connector_cancel(connection->connector);
        connection->connector = NULL;
        connection_drop_server(connection, "no longer allowed");
        stream_abort(&connection->client);
        connection_end(connection);
}

static enum progress open_directly(struct connection *connection)
{
        struct target target = connection->upstream.target;

        connection->is_undecided = false;
        return connection_open_target(connection, &target, INGRESS_DIRECT);
}

static enum progress await_identity(struct connection *connection)
{
        if (connection->identity.link.list)
                return connection->client.broken ? PROGRESS_END : PROGRESS_WAIT;
        return connection->is_direct ? open_directly(connection)
                                     : connection_await_request(connection, detect_protocol);
}

static void on_identity(struct pending_reply *reply, int outcome)
{
        struct connection *connection = container_of(reply, struct connection, identity);
        const struct proxy_hooks *hooks = &connection->proxy->hooks;
        const struct caller *caller = outcome < 0 ? NULL : hooks->identified(hooks->context);

        connection->command = outcome;
        if (caller && (connection->caller = malloc(sizeof(*caller))))
                *connection->caller = *caller;
        apply_progress(connection, outcome < 0 ? PROGRESS_END : PROGRESS_AGAIN);
}

static enum progress identify(struct connection *connection)
{
        const struct proxy_hooks *hooks = &connection->proxy->hooks;

        connection->identity.arrived = on_identity;
        if (hooks->identify &&
            hooks->identify(hooks->context, connection->client.watch.fd, &connection->identity) < 0)
                return PROGRESS_END;
        return connection_enter(connection, await_identity);
}

static enum progress begin(struct connection *connection, enum service service, const struct address *asked,
                           uint16_t port)
{
        const struct proxy_hooks *hooks = &connection->proxy->hooks;
        union socket_address name;
        socklen_t size = sizeof(name);
        struct address address;

        if (service == SERVICE_PROXY) {
                connection->tool_proxy = hooks->tool_proxy ? hooks->tool_proxy(hooks->context, port) : NULL;
                return identify(connection);
        }
        if (service == SERVICE_DNS)
                return connection_await_request(connection, answer_dns_queries);
        if (service == SERVICE_PUBLISH) {
                connection->ingress = INGRESS_DIRECT;
                connection->upstream.where = UPSTREAM_SANDBOX_LOOPBACK;
                target_from_address(&connection->upstream.target, &loopback_v4, port);
                return connect_upstream(connection);
        }
        if (!asked && (getsockname(connection->client.watch.fd, &name.any, &size) < 0 ||
                       !address_from_socket(&name.any, &address, &port)))
                return PROGRESS_END;
        dns_stub_target(&connection->proxy->dns_stub, asked ? asked : &address, port,
                        &connection->upstream.target);
        connection->is_direct = connection->is_undecided = true;
        return identify(connection);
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
        apply_progress(connection, stream_open(&connection->client, proxy->loop, fd, on_client) < 0
                                           ? PROGRESS_END
                                           : begin(connection, service, asked, port));
}
