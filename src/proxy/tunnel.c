/* A tunnel: bytes both ways, untouched, once the server name in a TLS ClientHello has been checked. */
#include <stdio.h>

#include "proxy/connection.h"
#include "proxy/hello.h"

/* A shared address serves many sites, and the name in the hello picks one. */
static bool may_greet(struct connection *connection, const char *name)
{
        struct judgement judgement = { .why = { "the TLS ClientHello is malformed" } };
        struct target named = connection->order.target, parsed;
        char reason[sizeof(judgement.why.text) + 64];

        if (name && !name[0])
                return true;
        /* Under another's name, a host that is to be looked into must not be reached unread. */
        if (name && target_from_host(&parsed, span_of(name), named.port) && !target_equal(&parsed, &named) &&
            connection->proxy->tls) {
                struct sight_verdict sight = decide_sight(connection->proxy->policy, &parsed);

                if (sight.sight >= SIGHT_OF_ALL) {
                        proxy_report(connection->proxy,
                                     (struct decision){
                                             ACTION_DENY, &parsed, sight.rule,
                                             "as the TLS server name (SNI) in a tunnel to another host" });
                        return false;
                }
        }
        if (name && named.is_address)
                return true;
        if (name && target_from_host(&parsed, span_of(name), named.port)) {
                if (target_equal(&parsed, &named))
                        return true;
                named = parsed;
                judge_for(connection->proxy, &named, connection->way, connection->client.watch.fd,
                          &judgement);
                if (judgement.outcome == JUDGED_ALLOWED)
                        return true;
        }
        snprintf(reason, sizeof(reason), "as the TLS server name (SNI) in a tunnel: %s", judgement.why.text);
        proxy_report(connection->proxy, (struct decision){ ACTION_DENY, &named, judgement.rule, reason });
        return false;
}

/* Holds the client's first bytes back until it is clear what they are. */
static enum progress hear_hello(struct connection *connection)
{
        struct stream *client = &connection->client;
        bool changed = stream_fill(client, LARGEST_HELLO);
        char name[HOST_SIZE];
        enum parsed parsed = hello_find_name(buffer_span(&client->in), name);

        if (parsed == PARSE_MORE && !client->ended)
                return changed ? PROGRESS_AGAIN : PROGRESS_WAIT;
        if (parsed != PARSE_MORE && !may_greet(connection, parsed == PARSE_DONE ? name : NULL)) {
                stream_abort(client);
                return PROGRESS_END;
        }
        connection->awaits_hello = false;
        return PROGRESS_AGAIN;
}

enum progress tunnel_bytes(struct connection *connection)
{
        struct stream *client = &connection->client, *server = &connection->server;
        struct pipes *pipes = &connection->proxy->pipes;
        bool more =
                flow_move(&connection->down, server, client, connection->up.is_done && client->ended, pipes);

        if (connection->awaits_hello) {
                enum progress progress = hear_hello(connection);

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
