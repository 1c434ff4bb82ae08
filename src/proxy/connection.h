/* The state machine of one client connection, from accept() to close(). */
#pragma once

#include "proxy/authorize.h"
#include "proxy/connector.h"
#include "proxy/http.h"
#include "proxy/parent.h"
#include "proxy/proxy.h"

#define TOO_MANY_TUNNELS "too many TLS connections are open; --tls-max-tunnels raises the limit"

struct connection;

/* A stage is one state. It does what it can without blocking, and may switch to another with
 * connection_enter(). */
enum progress {
        PROGRESS_END = -1,
        PROGRESS_WAIT,
        PROGRESS_AGAIN
};
typedef enum progress stage(struct connection *connection);

/* One HTTP request, and its response. */
struct exchange {
        struct buffer head; /* the request head, held until the server is connected */
        struct http_body request, response;
        bool is_head, is_http_1_0, wants_websocket, on_reused_server;
        bool has_response, closes_client, closes_server;

        bool rewrites_request; /* its body, which then loses its trailers */
        bool holds_body;       /* all of it is read before the head is finished */
        struct inspection inspection;
        struct buffer subject; /* "METHOD HOST:PORT/PATH" for the allow event, until that is reported */
        const struct rule *rule;

        struct target target; /* the request's */
        struct buffer body;   /* see hold_body() */
        size_t held;          /* its length, until the exchange ends */
};

struct connection {
        struct link link, awaiting_request, terminated;
        struct proxy *proxy;
        stage *stage;
        struct timer deadline, resume;
        struct stream client, server;

        struct pending_reply identity;
        int command;           /* the client's, from the `identify` hook; or 0 */
        struct caller *caller; /* NULL unless the run wants to know */
        bool is_undecided;     /* it is direct, and waits for its identity */
        bool is_direct;        /* the client has connected to the target's address, and not to the proxy */

        enum ingress ingress;
        enum {
                INNER_UNREAD,
                INNER_PLAIN,
                INNER_TLS
        } inner;           /* whether the proxy parses HTTP inside the tunnel */
        bool is_https_url; /* the client has sent an https:// URL to the proxy, and left TLS to it */
        const struct proxy_url *tool_proxy; /* the parent proxy for the port that the client used; or NULL */
        struct upstream upstream;
        bool is_securing;         /* a TLS handshake with the server or the parent proxy has begun */
        bool has_verified_server; /* `server.tls` alone may be the parent proxy's */
        struct connector *connector;
        struct handshake handshake;
        struct address address; /* the server's */
        bool allowed_by_answer; /* under --ask, rather than by a rule */
        bool was_rechecked;
        bool is_reported; /* an allow event went out, so a close event must follow */

        struct exchange exchange;
        struct flow up, down;
        bool awaits_client_hello;
};

/* Takes ownership of `fd`. `asked` is the destination that the client connected to; NULL means
 * getsockname(). */
void connection_start(struct proxy *proxy, int fd, enum service service, const struct address *asked,
                      uint16_t port);
void connection_end(struct connection *connection);
/* Applies the --ask answer about `host`, if the connection is waiting for it. */
void connection_apply_answer(struct connection *connection, const char *host,
                             const struct authorization *auth);
/* Closes the connection if the rules no longer allow it. */
void connection_recheck(struct connection *connection);

/* The rest is shared by the stages, in connection.c, negotiate.c, forward.c, tunnel.c and tls/terminate.c. */
stage detect_protocol, read_request, forward_exchange, tunnel_bytes, lingering_close;
stage detect_tunnel_protocol, parent_tls_handshake, server_tls_handshake, refuse_http2;
stage answer_dns_queries; /* in dns_stub.c */

enum progress connection_enter(struct connection *connection, stage *next);
/* Enters a stage, and calls connection_set_deadline(). */
enum progress connection_enter_timed(struct connection *connection, stage *next, unsigned milliseconds);
/* Enters a stage that waits for a request, with a timeout and a limit on how many connections may wait. */
enum progress connection_await_request(struct connection *connection, stage *next);
/* Closes the connection unless it enters another stage in time; in forward_exchange it calls forward_flush()
 * instead. 0 means STAGE_TIMEOUT_MS. */
void connection_set_deadline(struct connection *connection, unsigned milliseconds);
/* Authorizes the target that the client named, and connects to it or refuses. */
enum progress connection_open_target(struct connection *connection, const struct target *target,
                                     enum ingress ingress);
/* Which parent proxy, if any, leads to a target. */
struct proxy_url connection_route(const struct connection *connection, const struct target *target,
                                  enum ingress ingress);
/* Whether requests go to the parent proxy as they are, rather than through a tunnel. */
bool connection_forwards_to_parent(const struct connection *connection);
/* Goes on once the next hop is connected and, if it is an https:// parent, verified. */
enum progress connection_greet_parent(struct connection *connection);
/* Forwards a request read inside a tunnel to the tunnel's target, reconnecting if necessary. */
enum progress connection_forward_inner(struct connection *connection);
/* Sends an error in the client's protocol, and closes. `code` is an errno; EPERM means refused by policy. */
enum progress connection_fail(struct connection *connection, int code, const char *why);
/* Reports a decision, with the client as its caller. */
void connection_report(const struct connection *connection, struct decision decision);
void connection_report_refusal(const struct connection *connection, const struct target *target,
                               const struct rule *rule, const char *why);
void connection_drop_server(struct connection *connection, const char *reason);

/* Checks an HTTP request against the rules, and forwards it once the server is connected. */
enum progress forward_request(struct connection *connection, struct http_head *head);
/* Neither side has sent anything for a while: forwards what the rewriters can stop holding back. */
enum progress forward_flush(struct connection *connection);
void exchange_free(struct exchange *exchange);
/* Reports the refusal of a tunnel that must be inspected but can't be, and returns the reason with its
 * remedy. `what` describes the traffic. */
struct description report_uninspectable(const struct connection *connection, const char *what);
/* Whether --tls-max-tunnels allows one more. */
bool tls_has_room(const struct proxy *proxy);
/* Sends the success reply to CONNECT or to a SOCKS5 request. */
void negotiate_send_success(struct connection *connection);
void negotiate_send_error(struct connection *connection, int code, const char *text);
