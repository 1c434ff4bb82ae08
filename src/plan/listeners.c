#include "plan/listeners.h"

#include "policy/network.h"

enum {
        MAX_ROUTES = 64
};

static bool has(const struct listeners *listeners, enum listener_kind kind, uint16_t port)
{
        vector_each(listener, &listeners->sockets)
                if (listener->kind == kind && listener->port == port)
                        return true;
        return false;
}

static int add(struct listeners *listeners, enum listener_kind kind, uint16_t port)
{
        if (has(listeners, kind, port) || has(listeners, LISTENER_PROXY, port))
                return 0;
        return vector_push(&listeners->sockets, (struct listener){ kind, port });
}

static int add_route(struct listeners *listeners, const struct range *range)
{
        vector_each(route, &listeners->routes)
                if (range_is_within(range, route) &&
                    address_is_v4(&range->address) == address_is_v4(&route->address))
                        return 0;
        /* A route only leads to the proxy, which makes the decision, so one wide route can replace many. */
        if (listeners->routes.count >= MAX_ROUTES)
                range = &everywhere[!address_is_v4(&range->address)];
        return vector_push(&listeners->routes, *range);
}

static int add_loopback(struct listeners *listeners, const struct policy *policy, uint16_t port)
{
        /*
         * Without a veth pair, a socket on every address has loopback too. One on loopback alone would make
         * bind() fail with EADDRINUSE for a later rule that names this port.
         */
        if (policy_number(policy, NET) == NET_SOCKETPAIR)
                return add(listeners, LISTENER_DIRECT, port);
        TRY(add(listeners, LISTENER_LOOPBACK, port));
        return add(listeners, LISTENER_LOOPBACK_V6, port);
}

static bool is_loopback(const struct host_pattern *host)
{
        return host->kind == HOST_RANGE && host->range.bits == 128 &&
               (address_equal(&host->range.address, &loopback_v4) ||
                address_equal(&host->range.address, &loopback_v6));
}

static int add_all(struct listeners *listeners, const struct policy *policy)
{
        static const uint16_t usual_ports[] = { 22, 80, 443 };

        TRY(add(listeners, LISTENER_PROXY, PROXY_PORT));
        TRY(add(listeners, LISTENER_DNS, 53));
        if (policy_has_network(policy))
                array_each(port, usual_ports)
                        TRY(add(listeners, LISTENER_DIRECT, *port));

        /* When the user or a controller is asked, any address might be allowed. */
        if (policy_may_ask(policy) || policy_audit(policy) || policy_rule(policy, HTTP_PROXY_PORT) ||
            policy_rule(policy, SOCKS_PROXY_PORT))
                array_each(range, everywhere)
                        TRY(add_route(listeners, range));
        each_host_rule(rule, policy) {
                if (rule->host.port)
                        TRY(is_loopback(&rule->host) ? add_loopback(listeners, policy, rule->host.port)
                                                     : add(listeners, LISTENER_DIRECT, rule->host.port));
                if (rule->host.kind == HOST_RANGE && !is_loopback(&rule->host))
                        TRY(add_route(listeners, &rule->host.range));
        }
        policy_each(rule, policy->rules[HOST_PORT])
                TRY(add_loopback(listeners, policy, (uint16_t)rule->number));
        return 0;
}

int listeners_add(struct listeners *listeners, const struct policy *policy, struct error *error)
{
        return policy_number(policy, NET) != NET_HOST && add_all(listeners, policy) < 0 ? fail_memory(error)
                                                                                        : 0;
}

int listeners_add_proxies(struct listeners *listeners, size_t count, struct error *error)
{
        for (size_t i = 1; i <= count; i++)
                if (add(listeners, LISTENER_PROXY, (uint16_t)(PROXY_PORT + i)) < 0)
                        return fail_memory(error);
        return 0;
}

void listeners_free(struct listeners *listeners)
{
        vector_free(&listeners->sockets);
        vector_free(&listeners->routes);
}
