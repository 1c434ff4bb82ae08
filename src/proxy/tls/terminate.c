/* The stages of a tunnel that must be inspected: the proxy terminates the client's TLS, and opens its own
 * to the server. */
#include <stdio.h>

#include "proxy/connection.h"
#include "proxy/tls/client_hello.h"

enum {
        DEFAULT_MAX_TUNNELS = 1024
};

struct description report_uninspectable(const struct connection *connection, const char *what)
{
        const struct target *target = &connection->upstream.target;
        struct inspect_verdict verdict = decide_inspect_level(connection->proxy->policy, target);
        const char *name = verdict.rule ? settings[verdict.rule->setting].name : "";
        struct description why;

        if (verdict.inspect_level == INSPECT_IMPOSSIBLE)
                snprintf(why.text, sizeof(why.text),
                         "--%s has to read its requests, which --tls-exclude prevents; drop one of the two",
                         name);
        else if (verdict.inspect_level == INSPECT_ALL && verdict.rule && !verdict.rule->secret)
                snprintf(why.text, sizeof(why.text),
                         "%s, and --%s lets only HTTP/1.1 through; use that, or drop the rule", what, name);
        else if (verdict.inspect_level == INSPECT_ALL && !connection->inner && target->port != 80 &&
                 target->port != 443)
                snprintf(why.text, sizeof(why.text),
                         "%s, and could carry another credential to a secret's host; to let it: "
                         "--allow-domain %s",
                         what, target_text(target).text);
        else
                snprintf(why.text, sizeof(why.text),
                         "%s, and cordon reads only HTTP/1.1; use that, or pass it unread with "
                         "--tls-exclude %s",
                         what, target_text(target).text);
        connection_report_refusal(connection, target, verdict.rule, why.text);
        return why;
}

/* For when the client's protocol is unknown, so that no error message can be sent. */
static enum progress reset(struct connection *connection, const char *why)
{
        connection_drop_server(connection, why);
        stream_abort(&connection->client);
        return PROGRESS_END;
}

static enum progress refuse_and_reset(struct connection *connection, const struct rule *rule, const char *why)
{
        connection_report_refusal(connection, &connection->upstream.target, rule, why);
        return reset(connection, why);
}

static enum progress client_tls_handshake(struct connection *connection)
{
        struct description problem, why;
        int outcome = stream_tls_handshake(&connection->client, &problem);

        if (outcome >= 0)
                return outcome ? connection_await_request(connection, read_request) : PROGRESS_WAIT;
        /* Clients open spare connections and drop them. Only a TLS alert means that the certificate was
         * rejected. */
        if (outcome != -ECONNREFUSED)
                return PROGRESS_END;
        snprintf(why.text, sizeof(why.text),
                 "the client refused cordon's certificate (%.200s); have it trust $SSL_CERT_FILE, or leave "
                 "its TLS alone with --tls-exclude %s",
                 problem.text, connection->upstream.target.host);
        return refuse_and_reset(connection, NULL, why.text);
}

static enum progress terminate(struct connection *connection, const char *name, const struct rule *cause)
{
        const struct target *target = &connection->upstream.target;
        struct proxy *proxy = connection->proxy;
        struct stream *client = &connection->client;
        struct target named;

        if (name[0] &&
            !(target_from_host(&named, span_of(name), target->port) && target_is_alike(&named, target)))
                return refuse_and_reset(connection, cause,
                                        "the TLS server name (SNI) is not the host that was asked for");
        if (!tls_has_room(proxy))
                return refuse_and_reset(connection, policy_rule(proxy->policy, TLS_MAX_TUNNELS),
                                        TOO_MANY_TUNNELS);
        /* The client may have connected by address, but the certificate needs the name. */
        if (name[0] && target_is_localhost(target))
                connection->upstream.target = named;
        client->tls = tls_accept(proxy->tls, client->watch.fd, target, buffer_span(&client->in));
        if (!client->tls)
                return refuse_and_reset(connection, NULL, "cannot make a certificate for it");
        buffer_free(&client->in);
        list_append(&proxy->terminated, &connection->terminated);
        connection->inner = INNER_TLS;
        return connection_enter_timed(connection, client_tls_handshake,
                                      policy_number(proxy->policy, TLS_HANDSHAKE_TIMEOUT));
}

enum progress detect_tunnel_protocol(struct connection *connection)
{
        struct stream *client = &connection->client, *server = &connection->server;
        int flushed = stream_flush(client);

        if (flushed <= 0)
                return flushed < 0 ? PROGRESS_END : PROGRESS_WAIT;

        struct inspect_verdict verdict =
                decide_inspect_level(connection->proxy->policy, &connection->upstream.target);
        bool changed = stream_fill(client, MAX_CLIENT_HELLO);
        struct span input = buffer_span(&client->in);
        char name[HOST_SIZE];
        enum parsed parsed = client_hello_find_sni(input, name);

        changed |= stream_fill(server, 1);
        if (parsed == PARSE_MORE && (client->ended || server->ended))
                return verdict.inspect_level < INSPECT_ALL && !input.length
                               ? connection_enter(connection, tunnel_bytes)
                               : PROGRESS_END;
        if (parsed == PARSE_MORE && (input.length || !buffer_length(&server->in)))
                return changed ? PROGRESS_AGAIN : PROGRESS_WAIT;
        if (parsed == PARSE_BAD)
                return refuse_and_reset(connection, verdict.rule, "the TLS ClientHello is malformed");
        if (input.length && may_be_tls_record(input))
                return terminate(connection, name, verdict.rule);

        bool may_pass_unread = verdict.inspect_level < INSPECT_ALL && connection->upstream.target.port != 80;
        if (input.length && starts_like_http(input, may_pass_unread)) {
                connection->inner = INNER_PLAIN;
                return connection_await_request(connection, read_request);
        }
        if (may_pass_unread)
                return connection_enter(connection, tunnel_bytes);
        return reset(connection, report_uninspectable(connection, "this is not HTTP").text);
}

/* Advances TLS with the server or the parent proxy: 1 when done, 0 to wait, or negative with `why`. */
static int secure_upstream(struct connection *connection, const struct target *peer, const char *role,
                           struct description *why)
{
        struct stream *server = &connection->server;
        struct description problem = { "it did not wait for TLS" };
        struct error error;

        /* Plaintext received before the handshake must not be taken for a response (injection). */
        if (!connection->is_securing && !buffer_length(&server->in)) {
                struct tls *tls = proxy_client_tls(connection->proxy, &error);
                struct tls_session *session =
                        tls ? tls_connect(tls, server->watch.fd, peer, server->tls) : NULL;

                snprintf(problem.text, sizeof(problem.text), "%.200s", tls ? "out of memory" : error.message);
                connection->is_securing = session;
                server->tls = session ? session : server->tls;
        }

        int outcome = connection->is_securing ? stream_tls_handshake(server, &problem) : -EPROTO;
        connection->is_securing = outcome == 0;
        if (outcome < 0)
                snprintf(why->text, sizeof(why->text),
                         outcome == -EKEYREJECTED
                                 ? "the certificate of %s%s did not verify: %.200s; cordon trusts the "
                                   "system's roots and $SSL_CERT_FILE"
                                 : "TLS to %s%s failed: %.200s",
                         role, peer->host, problem.text);
        return outcome;
}

static enum progress fail_tls(struct connection *connection, const struct description *why)
{
        connection_report_refusal(connection, &connection->upstream.target, NULL, why->text);
        return connection_fail(connection, EPROTO, why->text);
}

enum progress server_tls_handshake(struct connection *connection)
{
        struct description why;
        int outcome = secure_upstream(connection, &connection->upstream.target, "", &why);

        if (outcome <= 0)
                return outcome ? fail_tls(connection, &why) : PROGRESS_WAIT;
        connection->has_verified_server = true;
        return connection_enter(connection, forward_exchange);
}

enum progress parent_tls_handshake(struct connection *connection)
{
        struct description why;
        int outcome =
                secure_upstream(connection, &connection->upstream.route.target, "the parent proxy ", &why);

        if (outcome <= 0)
                return outcome ? fail_tls(connection, &why) : PROGRESS_WAIT;
        return connection_greet_parent(connection);
}

bool tls_has_room(const struct proxy *proxy)
{
        unsigned limit = policy_number(proxy->policy, TLS_MAX_TUNNELS);

        return proxy->terminated.count < (limit ? limit : DEFAULT_MAX_TUNNELS);
}

/* An empty SETTINGS, and a GOAWAY with HTTP_1_1_REQUIRED and a text (RFC 9113, sections 3.4 and 6.8). */
enum progress refuse_http2(struct connection *connection)
{
        struct description why = report_uninspectable(connection, "the client insists on HTTP/2");
        struct buffer *out = &connection->client.out;
        size_t length = 8 + strlen("cordon: ") + strlen(why.text);

        buffer_add(out, (uint8_t[9]){ [3] = 0x4 }, 9);
        buffer_add(out, (uint8_t[17]){ 0, (uint8_t)(length >> 8), (uint8_t)length, 0x7, [16] = 0xd }, 17);
        buffer_printf(out, "cordon: %s", why.text);
        return connection_enter(connection, lingering_close);
}
