/* One client of the proxy, from its first byte to its last. */
#pragma once

#include "proxy/answers.h"
#include "proxy/dial.h"
#include "proxy/http.h"
#include "proxy/parent.h"

struct connection;

/* A stage does what it can without waiting, and may name the next. */
enum progress {
        PROGRESS_END = -1,
        PROGRESS_WAIT,
        PROGRESS_AGAIN
};
typedef enum progress stage(struct connection *connection);

/* One HTTP request, and its response. */
struct exchange {
        struct buffer head; /* the request's, until there is a server to send it to */
        struct http_body request, response;
        bool is_head, is_old, wants_websocket, on_reused_server;
        bool has_response, closes_client, closes_server;

        bool is_inspected;
        struct inspection inspection;
        struct buffer subject; /* of the event that says it is allowed, until it is sent */
        const struct rule *rule;
};

struct connection {
        struct link link, unheard, terminated;
        struct proxy *proxy;
        stage *stage;
        struct timer deadline, resume;
        struct stream client, server;

        enum way_in way;
        enum {
                INNER_UNREAD,
                INNER_PLAIN,
                INNER_TLS
        } inner; /* whether a tunnel carries requests that we read, and how */
        struct dial_order order;
        struct dial *dial;
        struct handshake handshake;
        struct address address; /* the server's */
        bool is_answered;       /* allowed by an answer, not by a rule */
        bool was_reviewed;
        bool is_reported; /* as allowed, so its end is to be reported too */

        struct exchange exchange;
        struct flow up, down;
        bool awaits_hello;
};

/* Takes the socket over. Without `asked`, the client asked for the socket's own address. */
void connection_start(struct proxy *proxy, int fd, enum service service, const struct address *asked,
                      uint16_t port);
void connection_end(struct connection *connection);
/* Acts on the answer about a host, if that is what it waits for. */
void connection_take_answer(struct connection *connection, const char *host,
                            const struct judgement *judgement);
/* Ends it if the rules no longer allow it. */
void connection_review(struct connection *connection);

/* For the stages, which are in greeting.c, forward.c, tunnel.c and terminate.c as well as here. */
stage hear_first_byte, hear_request, forward_exchange, tunnel_bytes, say_goodbye;
stage hear_opening, secure_server, refuse_http2;

enum progress connection_enter(struct connection *connection, stage *next);
/* Waits for the client to say what it wants, but not for ever. */
enum progress connection_listen(struct connection *connection, stage *next);
/* Ends it unless it enters another stage in time. 0 is the usual time. */
void connection_set_deadline(struct connection *connection, unsigned milliseconds);
/* The client has named its target: judge it, and connect or refuse. */
enum progress connection_head_for(struct connection *connection, const struct target *target,
                                  enum way_in way);
/* A request has come in a tunnel: it goes where that leads. */
enum progress connection_carry_on(struct connection *connection);
/* Tells the client in its own protocol, and ends. `code` is an errno, EPERM for a refusal. */
enum progress connection_fail(struct connection *connection, int code, const char *why);
void connection_report_refusal(const struct connection *connection, const struct rule *rule, const char *why);
void connection_drop_server(struct connection *connection, const char *reason);

/* Has a request judged, and sent on once there is a server. */
enum progress forward_request(struct connection *connection, struct http_head *head);
void exchange_free(struct exchange *exchange);
/* Why a tunnel that can't be read is refused, and the way out. `what` says what it carries. */
void describe_opaque(const struct connection *connection, struct sight_verdict sight, const char *what,
                     struct description *why);
/* Tells the client that its tunnel is open. */
void greeting_confirm(struct connection *connection);
void greeting_refuse(struct connection *connection, int code, const char *text);
