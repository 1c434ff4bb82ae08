#include "proxy/connector.h"

#include <netinet/tcp.h>
#include <stdio.h>

enum {
        ATTEMPT_DELAY_MS = 200,    /* before the next address is tried in parallel */
        CONNECT_TIMEOUT_MS = 60000 /* for all attempts together */
};

struct attempt {
        struct stream stream;
        struct connector *connector;
        struct address address;
        struct pending_reply inner_socket;
};

struct connector {
        struct proxy *proxy;
        struct upstream upstream;
        void (*done)(void *context, const struct connector_result *result);
        void *context;

        bool is_precheck; /* resolving only for the address guard; the parent proxy connects */
        struct lookup lookup;
        struct attempt *attempts;
        size_t count, started, running;
        struct timer next, deadline;
        struct connector_result result;
};

void connector_cancel(struct connector *connector)
{
        lookup_cancel(&connector->proxy->resolver, &connector->lookup);
        for (size_t i = 0; i < connector->started; i++) {
                stream_close(&connector->attempts[i].stream);
                list_remove(&connector->attempts[i].inner_socket.link);
        }
        timer_stop(&connector->next);
        timer_stop(&connector->deadline);
        free(connector->attempts);
        free(connector);
}

static void finish(struct connector *connector)
{
        connector->done(connector->context, &connector->result);
        connector_cancel(connector);
}

static const struct target *next_hop(const struct connector *connector)
{
        return connector->upstream.route.kind == PROXY_NONE || connector->is_precheck
                       ? &connector->upstream.target
                       : &connector->upstream.route.target;
}

static void note_failure(struct connector *connector, int code, const char *cause)
{
        bool is_parent = next_hop(connector) != &connector->upstream.target;

        connector->result.failure = code == EPERM ? EACCES : code;
        connector->result.rule = NULL;
        connector->result.why = (struct reason){ 0 };
        snprintf(connector->result.why.text, sizeof(connector->result.why.text), "cannot reach %s%s: %s",
                 is_parent ? "the parent proxy " : "", target_text(next_hop(connector)).text,
                 cause ? cause : strerror(code));
}

static void finish_with_error(struct connector *connector, int code, const char *cause)
{
        note_failure(connector, code, cause);
        finish(connector);
}

bool guard_check_address(const struct policy *policy, struct interfaces *interfaces,
                         const struct address *address, uint16_t port, struct connector_result *result)
{
        struct address_verdict verdict = decide_address(policy, address, port, true);

        if (!verdict.refusal) /* allowed even if local, so skip getifaddrs() */
                return true;

        int is_own = interfaces_have(interfaces, address);
        if (is_own <= 0)
                verdict = decide_address(policy, address, port, false);
        if (is_own < 0 && !verdict.refusal) {
                *result = (struct connector_result){ .failure = is_own == -EPERM ? EACCES : -is_own,
                                                     .address = *address };
                snprintf(result->why.text, sizeof(result->why.text),
                         "cannot tell whether %s is this machine: %s", address_text(address).text,
                         strerror(-is_own));
                return false;
        }
        if (verdict.refusal)
                *result = (struct connector_result){ .failure = EPERM,
                                                     .address = *address,
                                                     .rule = verdict.rule,
                                                     .why = explain_address_refusal(address, port, verdict) };
        return !verdict.refusal;
}

bool guard_allows_address(const struct policy *policy, const struct address *address, uint16_t port,
                          struct connector_result *result)
{
        scoped(interfaces_close) struct interfaces interfaces = { 0 };

        return guard_check_address(policy, &interfaces, address, port, result);
}

static void try_next(struct timer *timer);

static bool passes_guard(struct connector *connector, const struct address *address)
{
        return guard_check_address(connector->proxy->policy, &connector->proxy->interfaces, address,
                                   connector->upstream.target.port, &connector->result);
}

static void on_connected(struct stream *stream)
{
        struct attempt *attempt = container_of(stream, struct attempt, stream);
        struct connector *connector = attempt->connector;
        socklen_t size = sizeof(int);
        int code = 0;

        if (stream->broken)
                getsockopt(stream->watch.fd, SOL_SOCKET, SO_ERROR, &code, &size);
        /* ECONNRESET and EPIPE mean that connect() succeeded, and the server may have sent an error
         * message first. */
        if (!stream->broken || code == ECONNRESET || code == EPIPE) {
                connector->result =
                        (struct connector_result){ .address = attempt->address, .server = stream };
                finish(connector);
                return;
        }
        note_failure(connector, code ? code : ECONNRESET, NULL);
        stream_close(stream);
        connector->running--;
        try_next(&connector->next);
}

/* Takes ownership of the socket. */
static int connect_attempt(struct attempt *attempt, int socket)
{
        union socket_address name;
        socklen_t length = address_to_socket(&attempt->address, next_hop(attempt->connector)->port, &name);
        scoped_fd fd = socket;

        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
        if (connect(fd, &name.any, length) < 0 && errno != EINPROGRESS)
                return -errno;
        return stream_open(&attempt->stream, attempt->connector->proxy->loop, take_fd(&fd), on_connected);
}

static void on_inner_socket(struct pending_reply *reply, int fd)
{
        struct attempt *attempt = container_of(reply, struct attempt, inner_socket);
        struct connector *connector = attempt->connector;
        int outcome = fd < 0 ? fd : connect_attempt(attempt, fd);

        if (outcome >= 0)
                return;
        note_failure(connector, -outcome, NULL);
        connector->running--;
        try_next(&connector->next);
}

static int start_attempt(struct connector *connector, struct attempt *attempt)
{
        const struct proxy_hooks *hooks = &connector->proxy->hooks;
        int family = address_is_v4(&attempt->address) ? AF_INET : AF_INET6;

        if (connector->upstream.where == UPSTREAM_SANDBOX_LOOPBACK) {
                attempt->inner_socket.arrived = on_inner_socket;
                return hooks->inner_socket(hooks->context, family, &attempt->inner_socket);
        }

        int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        return fd < 0 ? -errno : connect_attempt(attempt, fd);
}

static void try_next(struct timer *timer)
{
        struct connector *connector = container_of(timer, struct connector, next);

        timer_stop(timer);
        while (connector->started < connector->count) {
                int outcome = start_attempt(connector, &connector->attempts[connector->started++]);

                if (outcome >= 0) {
                        connector->running++;
                        if (connector->started < connector->count)
                                timer_start(timer, connector->proxy->loop, ATTEMPT_DELAY_MS, try_next);
                        return;
                }
                /* Keep an earlier error: "no route" for one address family says less than how the other
                 * failed. */
                if (!connector->result.failure || connector->result.failure == EPERM)
                        note_failure(connector, -outcome, NULL);
        }
        if (!connector->running)
                finish(connector);
}

/* Keeps getaddrinfo()'s order but alternates IPv4 and IPv6, so that a broken family costs one
 * ATTEMPT_DELAY_MS. */
static void interleave(struct attempt *attempts, size_t count)
{
        for (size_t i = 1; i < count; i++) {
                size_t other = i;

                while (other < count &&
                       address_is_v4(&attempts[other].address) == address_is_v4(&attempts[i - 1].address))
                        other++;
                if (other == count)
                        return;

                struct attempt moved = attempts[other];
                memmove(attempts + i + 1, attempts + i, (other - i) * sizeof(*attempts));
                attempts[i] = moved;
        }
}

/* Connects to the addresses that were checked, with no second look-up, which defeats DNS rebinding. */
static void try_addresses(struct connector *connector, const struct address *addresses, size_t count)
{
        bool is_guarded =
                connector->upstream.where == UPSTREAM_GUARDED && connector->upstream.route.kind == PROXY_NONE;

        connector->attempts = count ? calloc(count, sizeof(*connector->attempts)) : NULL;
        if (!connector->attempts) {
                finish_with_error(connector, count ? ENOMEM : EHOSTUNREACH, NULL);
                return;
        }
        for (size_t i = 0; i < count; i++)
                if (!is_guarded || passes_guard(connector, &addresses[i]))
                        connector->attempts[connector->count++] =
                                (struct attempt){ .connector = connector, .address = addresses[i] };
        interleave(connector->attempts, connector->count);
        try_next(&connector->next);
}

static void begin(struct timer *timer);

static void on_addresses(struct connector *connector, const struct address *addresses, size_t count)
{
        if (!connector->is_precheck) {
                try_addresses(connector, addresses, count);
                return;
        }
        /* The parent may pick any of them. */
        for (size_t i = 0; i < count; i++)
                if (!passes_guard(connector, &addresses[i])) {
                        finish(connector);
                        return;
                }
        connector->is_precheck = false;
        timer_start(&connector->next, connector->proxy->loop, 0, begin);
}

static void on_lookup(struct lookup *lookup, const struct lookup_result *result)
{
        struct connector *connector = container_of(lookup, struct connector, lookup);

        if (result->failure && !(connector->is_precheck && result->is_unknown))
                finish_with_error(connector, EHOSTUNREACH, result->failure);
        else
                on_addresses(connector, result->addresses, result->count);
}

static void begin(struct timer *timer)
{
        struct connector *connector = container_of(timer, struct connector, next);
        const struct address loopback[] = { loopback_v4, loopback_v6 };
        const struct target *hop = next_hop(connector);

        if (connector->upstream.where != UPSTREAM_GUARDED)
                on_addresses(connector, loopback, COUNT(loopback));
        else if (hop->is_address)
                on_addresses(connector, &hop->address, 1);
        else
                lookup_start(&connector->proxy->resolver, connector->proxy->loop, &connector->lookup,
                             hop->host, on_lookup);
}

static void on_deadline(struct timer *timer)
{
        finish_with_error(container_of(timer, struct connector, deadline), ETIMEDOUT, NULL);
}

struct connector *connector_start(struct proxy *proxy, const struct upstream *upstream,
                                  void (*done)(void *, const struct connector_result *), void *context)
{
        struct connector *connector = malloc(sizeof(*connector));

        if (!connector)
                return NULL;
        *connector =
                (struct connector){ .proxy = proxy, .upstream = *upstream, .done = done, .context = context };
        /* Behind a parent proxy, names often don't resolve locally, so resolve only if a --deny-address
         * rule needs it. */
        connector->is_precheck = upstream->route.kind != PROXY_NONE &&
                                 (upstream->target.is_address || proxy->policy->rules[DENY_ADDRESS].count);
        timer_start(&connector->next, proxy->loop, 0, begin);
        timer_start(&connector->deadline, proxy->loop, CONNECT_TIMEOUT_MS, on_deadline);
        return connector;
}
