/* The stage of an uninspected tunnel: checks the SNI of a TLS ClientHello, then relays bytes both ways
 * unchanged. */
#include <stdio.h>

#include "proxy/connection.h"
#include "proxy/tls/client_hello.h"

/* A host that must be inspected must not be reachable by SNI through a tunnel to another host. */
static bool evades_inspection(const struct connection *connection, const struct target *named)
{
        if (!connection->proxy->tls)
                return false;

        struct inspect_verdict verdict = decide_inspect_level(connection->proxy->policy, named);
        if (verdict.inspect_level < INSPECT_ALL)
                return false;
        connection_report_refusal(connection, named, verdict.rule,
                                  "as the TLS server name (SNI) in a tunnel to another host");
        return true;
}

/* One address may serve many sites and SNI picks among them, so SNI must be allowed too. NULL is a
 * malformed ClientHello. */
static bool sni_is_allowed(struct connection *connection, const char *name)
{
        static const char context[] = "as the TLS server name (SNI) in a tunnel: ";
        const struct target *target = &connection->upstream.target;
        struct authorization auth = { .why.text = "the TLS ClientHello is malformed" };
        char reason[sizeof(context) + sizeof(auth.why.text)];
        struct target named;

        if (name && !name[0])
                return true;

        bool is_host = name && target_from_host(&named, span_of(name), target->port);
        if (is_host && target_equal(&named, target))
                return true;
        if (is_host && evades_inspection(connection, &named))
                return false;
        if (name && target->is_address)
                return true;
        if (is_host) {
                authorize_client(connection->proxy, &named, connection->ingress, connection->command, &auth);
                report_if_audited(connection->proxy, &named, &auth, connection->caller);
                if (auth.outcome == AUTH_ALLOWED)
                        return true;
        }

        size_t cause_length = auth.why.cause_length ? strlen(context) + auth.why.cause_length : 0;
        snprintf(reason, sizeof(reason), "%s%s", context, auth.why.text);
        connection_report(connection, (struct decision){ .action = ACTION_DENY,
                                                         .target = is_host ? &named : target,
                                                         .rule = auth.rule,
                                                         .reason = reason,
                                                         .cause_length = cause_length });
        return false;
}

/* Holds back the client's first bytes until they parse as a ClientHello, or clearly aren't one. */
static enum progress check_client_hello(struct connection *connection)
{
        struct stream *client = &connection->client;
        bool changed = stream_fill(client, MAX_CLIENT_HELLO);
        char name[HOST_SIZE];
        enum parsed parsed = client_hello_find_sni(buffer_span(&client->in), name);

        if (parsed == PARSE_MORE && !client->ended)
                return changed ? PROGRESS_AGAIN : PROGRESS_WAIT;
        if (parsed != PARSE_MORE && !sni_is_allowed(connection, parsed == PARSE_DONE ? name : NULL)) {
                stream_abort(client);
                return PROGRESS_END;
        }
        connection->awaits_client_hello = false;
        return PROGRESS_AGAIN;
}

enum progress tunnel_bytes(struct connection *connection)
{
        struct stream *client = &connection->client, *server = &connection->server;
        struct pipes *pipes = &connection->proxy->pipes;
        bool more =
                flow_move(&connection->down, server, client, connection->up.is_done && client->ended, pipes);

        if (connection->awaits_client_hello) {
                enum progress progress = check_client_hello(connection);

                if (progress == PROGRESS_END)
                        return progress;
                more |= progress == PROGRESS_AGAIN;
        } else {
                more |= flow_move(&connection->up, client, server, connection->down.is_done && server->ended,
                                  pipes);
        }

        if ((connection->up.is_done && (connection->down.is_done || client->broken)) ||
            (connection->down.is_done && (server->broken || client->broken)))
                return PROGRESS_END;
        return more ? PROGRESS_AGAIN : PROGRESS_WAIT;
}
