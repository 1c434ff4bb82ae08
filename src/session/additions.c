#include "session/additions.h"

#include <fcntl.h>

#include "session/domains.h"
#include "session/session.h"
#include "supervisor/monitor_link.h"

enum {
        MAX_PORT_TRIES = 16
};

static const char ADDED[] = "added to the session";

static const struct {
        enum setting_id setting;
        const char *field;
} kinds[] = { { ALLOW_DOMAIN, "allow" }, { HOST_PORT, "host_ports" }, { PUBLISH, "publish" } };

bool setting_can_be_added(enum setting_id setting)
{
        array_each(kind, kinds)
                if (kind->setting == setting)
                        return true;
        return false;
}

json_t *additions_message(const struct policy *policy)
{
        scoped_json message = json_pack("{ss}", "type", "add");

        array_each(kind, kinds) {
                json_t *values = json_array();

                if (json_object_set_new(message, kind->field, values) < 0)
                        return NULL;
                policy_each(rule, policy->rules[kind->setting])
                        if (json_array_append_new(values, json_text(rule->text)) < 0)
                                return NULL;
        }
        return json_incref(message);
}

json_t *additions_list(const struct policy *policy)
{
        scoped_json rules = json_array();

        array_each(kind, kinds)
                policy_each(rule, policy->rules[kind->setting])
                        if (rule->origin.file == ADDED &&
                            json_array_append_new(rules, session_rule_text(rule)) < 0)
                                return NULL;
        return json_incref(rules);
}

int additions_read(struct policy *policy, const json_t *message, struct error *error)
{
        array_each(kind, kinds)
                TRY(domains_add(policy, kind->setting, message, kind->field, ADDED, error));
        return 0;
}

/* The publish rule whose port this socket listens on, on loopback only; or NULL. */
static const struct rule *rule_of_socket(const struct policy *update, int fd)
{
        union socket_address name;
        struct address address;
        uint16_t port;
        int listens = false;

        if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){ sizeof(listens) }) < 0 ||
            !listens || getsockname(fd, &name.any, &(socklen_t){ sizeof(name) }) < 0 ||
            !address_from_socket(&name.any, &address, &port) ||
            !(address_equal(&address, &loopback_v4) || address_equal(&address, &loopback_v6)))
                return NULL;
        policy_each(rule, update->rules[PUBLISH])
                if (rule->ports.outside == port)
                        return rule;
        return NULL;
}

static int check_sockets(const struct gateway *gateway, const struct policy *update,
                         const struct fd_list *sockets, struct error *error)
{
        for (size_t i = 0; i < sockets->count; i++)
                if (!rule_of_socket(update, sockets->fds[i]) ||
                    fcntl(sockets->fds[i], F_SETFL, O_NONBLOCK) < 0)
                        return fail(error, EINVAL,
                                    "each socket must listen on the loopback port of a \"publish\" entry");
        policy_each(rule, update->rules[PUBLISH]) {
                bool has_socket = false;

                for (size_t i = 0; i < sockets->count; i++)
                        has_socket |= rule_of_socket(update, sockets->fds[i]) == rule;
                if (!has_socket)
                        return fail(error, EINVAL, "--publish %s: no listening socket came with it",
                                    rule->text);
                TRY(gateway_check_publish(gateway, rule, error));
        }
        return 0;
}

/* Adds a socket for each family that the host has. Returns their port, which is a free one if `port` is 0. */
static int listen_by_monitor(const struct monitor_link *monitor, uint16_t port, struct fd_list *sockets)
{
        union socket_address name;
        struct address address;

        if (sockets->count + 2 > MAX_PACKET_FDS)
                return -EMFILE;

        scoped_fd v4 = monitor_ask(monitor, MONITOR_LISTEN, port, false);
        TRY(v4);
        if (getsockname(v4, &name.any, &(socklen_t){ sizeof(name) }) < 0 ||
            !address_from_socket(&name.any, &address, &port) || port < MIN_LISTEN_PORT)
                return -EADDRNOTAVAIL;

        int v6 = monitor_ask(monitor, MONITOR_LISTEN, port, true);
        if (v6 < 0 && !loopback_lacks_v6(v6))
                return v6;
        sockets->fds[sockets->count++] = take_fd(&v4);
        if (v6 >= 0)
                sockets->fds[sockets->count++] = v6;
        return port;
}

/* Rewrites a host port of 0 in the message. An entry that makes no sense is left to additions_read(). */
static int listen_for_entry(const struct monitor_link *monitor, json_t *entries, size_t index,
                            struct fd_list *sockets, struct error *error)
{
        const char *text = json_string_value(json_array_get(entries, index));
        struct span inside = span_trim(span_of(text ? text : "")), outside = inside;
        uint16_t port = 0, inner;

        span_take_until(&inside, ':', &outside);
        if (!port_parse(inside, &inner) || !(span_is(outside, "0") || port_parse(outside, &port)))
                return 0;
        if (port && port < MIN_LISTEN_PORT)
                return fail(
                        error, EACCES,
                        "--publish %s: a host port below %d needs a listening socket sent with it; or choose "
                        "another with HOSTPORT:PORT",
                        text, MIN_LISTEN_PORT);

        /* A port that is free on 127.0.0.1 may be taken on ::1. */
        int outcome = -EADDRINUSE;
        for (int tries = port ? 1 : MAX_PORT_TRIES; tries && outcome == -EADDRINUSE; tries--)
                outcome = listen_by_monitor(monitor, port, sockets);
        if (outcome < 0)
                return fail(error, -outcome,
                            "--publish %s: cannot listen on the host's port %u: %s; choose another with "
                            "HOSTPORT:PORT",
                            text, port, strerror(-outcome));
        return !port && json_array_set_new(entries, index, json_sprintf("%d:%u", outcome, inner)) < 0
                       ? fail_memory(error)
                       : 0;
}

/* A deny rule wins over the new one, so the reply must be an error, and not "done". */
static int check_hosts(const struct policy *policy, const struct policy *update, struct error *error)
{
        policy_each(rule, update->rules[ALLOW_DOMAIN]) {
                struct target target;

                if (rule->host.kind != HOST_EXACT ||
                    !target_from_host(&target, span_of(rule->host.name), rule->host.port))
                        continue;

                struct host_verdict verdict = decide_host(policy, &target, INGRESS_CONNECT);
                if (verdict.outcome == HOST_DENIED)
                        return fail(error, EPERM, "%s stays refused by %s", rule->text,
                                    rule_text(verdict.rule).text);
        }
        return 0;
}

static int check_fields(json_t *message, struct error *error)
{
        json_error_t problem;
        json_int_t count;
        json_t *any;

        if (json_unpack_ex(message, &problem, JSON_STRICT, "{so s?o s?o s?o s?o s?I}", "type", &any, "id",
                           &any, "allow", &any, "host_ports", &any, "publish", &any, "sockets", &count) < 0)
                return fail(error, EINVAL, "not an addition: %s", problem.text);
        return 0;
}

int additions_take(struct gateway *gateway, json_t *message, struct wire *wire, json_t *ports,
                   struct error *error)
{
        scoped(fd_list_close) struct fd_list sockets = { 0 };
        json_t *entries = json_object_get(message, "publish");
        struct policy *policy = gateway->policy;
        scoped_policy update = { .place = policy->place };

        for (json_int_t left = message_number(message, "sockets"); left > 0 && wire->arrived.count; left--)
                sockets.fds[sockets.count++] = wire_take_fd(wire);
        TRY(check_fields(message, error));
        if (policy->locks & LOCKED_NETWORK)
                return fail(error, EPERM,
                            "no host or port can be added: the managed settings lock the network");
        if (policy_number(policy, NET) == NET_HOST)
                return fail(error, ENOTSUP, "with --net host, every host and port can be reached already");
        if (gateway->monitor->listens && !json_object_get(message, "sockets"))
                for (size_t i = 0; i < json_array_size(entries); i++)
                        TRY(listen_for_entry(gateway->monitor, entries, i, &sockets, error));
        TRY(additions_read(&update, message, error));
        TRY(check_hosts(policy, &update, error));
        TRY(check_sockets(gateway, &update, &sockets, error));
        policy_each(rule, update.rules[PUBLISH])
                if (json_array_append_new(ports, json_pack("{si si}", "port", rule->ports.inside, "host_port",
                                                           rule->ports.outside)) < 0)
                        return fail_memory(error);

        /* From here on, only a lack of memory can fail. */
        while (sockets.count) {
                int fd = sockets.fds[--sockets.count];
                const struct rule *rule = rule_of_socket(&update, fd);

                if (!rule)
                        close(fd); /* the peer has shut it down since */
                else if (proxy_serve(gateway->proxy, fd, SERVICE_PUBLISH, rule->ports.inside) < 0)
                        return fail_memory(error);
        }
        TRY(additions_read(policy, message, error));
        gateway_follow_rules(gateway, policy);
        return 0;
}
