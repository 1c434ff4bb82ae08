/* The allowlisting proxy, as the supervisor sees it. It serves the listening sockets that it is handed,
 * and knows nothing about namespaces. */
#pragma once

#include "base/loop.h"
#include "base/packet.h"
#include "policy/network.h"
#include "policy/secret.h"
#include "proxy/tls/tls.h"

struct proxy;

/* Who made a connection or a call, as init saw it. The command can choose the program's path. */
struct caller {
        int pid;          /* inside the sandbox; 0 if it isn't known */
        unsigned command; /* its number in a session, or 0 */
        char program[512];
};

struct decision {
        enum {
                ACTION_ALLOW,
                ACTION_DENY,
                ACTION_CLOSE
        } action;
        const struct target *target; /* the port is 0 for a DNS query */
        const struct rule *rule;     /* or NULL */
        const char *reason;
        uint64_t sent, received; /* of a connection that has ended */
        const char *request;     /* METHOD HOST:PORT/PATH, for an HTTP request */
        size_t cause_length;     /* these two are as in struct reason */
        bool names_rule;
        const struct caller *caller; /* or NULL */
};

struct proxy_hooks {
        void *context;
        void (*decided)(void *context, const struct decision *decision);
        /* Asks about a host; the answer comes later by proxy_answer(). False if there is no one to ask. */
        bool (*ask)(void *context, const struct target *target, const struct caller *caller);
        /* Asks for a socket in the sandbox's network namespace, for published ports. */
        int (*inner_socket)(void *context, int family, struct pending_reply *reply);
        /* Asks which command has made this connection: true, false if that doesn't matter, or a negative
         * errno. May be NULL. */
        int (*identify)(void *context, int client, struct pending_reply *reply);
        /* Valid in that reply's callback: the client's process, if it was asked for and found; or NULL. */
        const struct caller *(*identified)(void *context);
        /* A per-command rule that allows an unlisted target for the command so identified, or NULL. -1 means
         * any. */
        const struct rule *(*granted)(void *context, const struct target *target, int client);
        /* Opens one of resolver_files[], which the confined supervisor can't. May be NULL. */
        int (*open_resolver_file)(void *context, unsigned index);
        /* The parent proxy for the clients of one of the proxy's ports, or NULL. May be NULL. */
        const struct proxy_url *(*tool_proxy)(void *context, uint16_t port);
        /* Called before each request is inspected; may call proxy_update_secrets(). May be NULL. */
        void (*check_secrets)(void *context);
        /* Loads TLS for connections to servers, at the first that needs it. The proxy closes it. */
        int (*open_client_tls)(void *context, struct tls **tls, struct error *error);
};

enum service {
        SERVICE_PROXY,  /* HTTP and SOCKS5, told apart by the first byte */
        SERVICE_DIRECT, /* transparent: the destination address is the target */
        SERVICE_DNS,
        SERVICE_PUBLISH, /* to `port` on the sandbox's loopback */
};

/* SIGPIPE must be blocked or ignored. */
struct proxy *proxy_open(struct loop *loop, const struct policy *policy, const struct proxy_hooks *hooks);
void proxy_close(struct proxy *proxy);
/* Enables TLS termination; call it before serving any client. Takes ownership of `tls`. `secrets` is not
 * copied. */
int proxy_inspect(struct proxy *proxy, struct tls *tls, const secret_list *secrets);
/* Those secrets have new values: open responses are searched for these too. 0, or -ENOMEM. */
int proxy_update_secrets(struct proxy *proxy);
/* TLS for connections to servers and parent proxies, which is loaded if need be; or NULL. */
struct tls *proxy_client_tls(struct proxy *proxy, struct error *error);

/* Serves a listening (or, for DNS, UDP) socket, and takes ownership of it. */
int proxy_serve(struct proxy *proxy, int fd, enum service service, uint16_t port);
/* Takes ownership of a connection accepted elsewhere, whose original destination was this address and
 * port. */
void proxy_adopt_client(struct proxy *proxy, int fd, enum service service, const struct address *address,
                        uint16_t port);
/* Reports a connection to this address that no listener has taken. */
void proxy_report_stray(struct proxy *proxy, const struct address *address, uint16_t port,
                        const struct caller *caller);
/* Answers a command's question about a host: for its waiting connections, and with `remember` for every
 * later one of the run. */
void proxy_answer(struct proxy *proxy, const char *host, unsigned command, bool allow, bool remember,
                  const char *reason);
/* The policy's rules have changed: closes the connections that they no longer allow. */
void proxy_recheck(struct proxy *proxy);
