/* The allowlisting proxy.
 * It serves whatever sockets it is given, and knows nothing of where they came from. */
#pragma once

#include "base/loop.h"
#include "policy/network.h"
#include "policy/secret.h"
#include "proxy/tls.h"

struct proxy;

struct decision {
        enum {
                ACTION_ALLOW,
                ACTION_DENY,
                ACTION_CLOSE
        } action;
        const struct target *target; /* the port is 0 for a look-up */
        const struct rule *rule;     /* or NULL */
        const char *reason;
        uint64_t sent, received; /* of a connection that has ended */
        const char *request;     /* METHOD HOST:PORT/PATH, if it is about one */
};

struct proxy_hooks {
        void *context;
        void (*decided)(void *context, const struct decision *decision);
        /* Puts a question that proxy_answer() will settle, later. False if there is no one to ask. */
        bool (*ask)(void *context, const struct target *target);
        /* A socket on the command's side, for published ports; or a negative errno. */
        int (*inner_socket)(void *context, int family);
        /* A rule that allows an unlisted target for this client alone, or NULL. With -1: for any client. */
        const struct rule *(*granted)(void *context, const struct target *target, int client);
};

enum service {
        SERVICE_PROXY,  /* HTTP and SOCKS5, told apart by the first byte */
        SERVICE_DIRECT, /* the address connected to says where to go */
        SERVICE_DNS,
        SERVICE_PUBLISH, /* to `port` on the command's loopback */
};

/* SIGPIPE must be blocked or ignored. */
struct proxy *proxy_open(struct loop *loop, const struct policy *policy, const struct proxy_hooks *hooks);
void proxy_close(struct proxy *proxy);
/* For a policy that terminates TLS, before any client is served. Takes `tls` over. The secrets must last. */
int proxy_inspect(struct proxy *proxy, struct tls *tls, const secret_list *secrets);

/* Takes the socket over. */
int proxy_serve(struct proxy *proxy, int fd, enum service service, uint16_t port);
/* Takes over a client that someone else has accepted, and that had asked for this address and port. */
void proxy_admit(struct proxy *proxy, int fd, enum service service, const struct address *address,
                 uint16_t port);
/* Settles the question about a host, for the connections that wait or for the rest of the run. */
void proxy_answer(struct proxy *proxy, const char *host, bool allow, bool remember, const char *reason);
/* The policy's rules have changed: closes the connections that they no longer allow. */
void proxy_review(struct proxy *proxy);
