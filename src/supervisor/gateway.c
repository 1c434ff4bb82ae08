#include "supervisor/gateway.h"

#include <pthread.h>
#include <sys/prctl.h>

#include "policy/request.h"
#include "secrets/masks.h"
#include "supervisor/job.h"

static void on_decision(void *context, const struct decision *decision)
{
        events_record_decision(((struct gateway *)context)->events, decision);
}

static bool ask(void *context, const struct target *target, const struct caller *caller)
{
        const struct gateway *gateway = context;
        const struct control_ops *control = gateway->control;

        return control->takes_questions(control->context)
                       ? control->ask(control->context, target, caller)
                       : gateway->ui->ask(gateway->ui->context, target, caller);
}

static int inner_socket(void *context, int family, struct pending_reply *reply)
{
        return sandbox_socket(((struct gateway *)context)->sandbox, family, reply);
}

static bool wants_caller(const struct gateway *gateway)
{
        const struct policy *policy = gateway->policy;

        return policy_watches_connections(policy) || policy_rule(policy, EVENTS) || policy_may_ask(policy) ||
               gateway->control->takes_events(gateway->control->context);
}

static const struct caller *identified(void *context)
{
        const struct caller *caller = &((struct gateway *)context)->events->caller;

        return caller->pid ? caller : NULL;
}

static int identify(void *context, int client, struct pending_reply *reply)
{
        struct gateway *gateway = context;
        union socket_address ours, theirs;
        struct tcp_ends ends;
        bool names_caller = wants_caller(gateway);

        if (!(names_caller || jobs_have_grants(gateway->jobs)) ||
            getsockname(client, &ours.any, &(socklen_t){ sizeof(ours) }) < 0 ||
            getpeername(client, &theirs.any, &(socklen_t){ sizeof(theirs) }) < 0 ||
            !address_from_socket(&ours.any, &ends.remote, &ends.remote_port) ||
            !address_from_socket(&theirs.any, &ends.local, &ends.local_port))
                return false;
        TRY(names_caller ? sandbox_describe(gateway->sandbox, &ends, reply)
                         : sandbox_identify(gateway->sandbox, ends.local_port, ends.remote_port, reply));
        return true;
}

static const struct rule *granted(void *context, const struct target *target, int client)
{
        return jobs_granted(((struct gateway *)context)->jobs, target, client);
}

static int open_resolver_file(void *context, unsigned index)
{
        return monitor_ask(((struct gateway *)context)->monitor, MONITOR_OPEN_RESOLVER_FILE, index, 0);
}

static const struct proxy_url *tool_proxy(void *context, uint16_t port)
{
        return tool_proxies_at(&((struct gateway *)context)->tool_proxies, port);
}

static void check_secrets(void *context)
{
        refresher_check_files(&((struct gateway *)context)->refresher);
}

static int open_client_tls(void *context, struct tls **tls, struct error *error)
{
        struct roots *roots = &((struct gateway *)context)->plan->masks->roots;

        TRY(tls_open(tls, NULL, NULL, NULL, error));
        TRY(roots_read_deferred(roots, error));
        if (!buffer_string(&roots->directories))
                return fail_memory(error);
        tls_trust(*tls, buffer_span(&roots->certificates), buffer_string(&roots->directories));
        return 0;
}

int gateway_serve(struct gateway *gateway, const struct listener *listener, int fd)
{
        enum service service = listener->kind == LISTENER_PROXY ? SERVICE_PROXY
                               : listener->kind == LISTENER_DNS ? SERVICE_DNS
                                                                : SERVICE_DIRECT;

        return fd < 0 ? fd : proxy_serve(gateway->proxy, fd, service, listener->port);
}

void gateway_admit(struct gateway *gateway, int fd, const char *address, uint16_t port)
{
        struct address asked;

        if (fd >= 0 && !*address)
                proxy_adopt_client(gateway->proxy, take_fd(&fd), SERVICE_DNS, NULL, port);
        if (fd >= 0 && address_parse(span_of(address), &asked))
                proxy_adopt_client(gateway->proxy, take_fd(&fd),
                                   port == PROXY_PORT || tool_proxy(gateway, port) ? SERVICE_PROXY
                                                                                   : SERVICE_DIRECT,
                                   &asked, port);
        close_fd(&fd);
}

static bool has_direct_listener(const struct gateway *gateway, uint16_t port)
{
        vector_each(listener, &gateway->listeners.sockets)
                if (listener->kind == LISTENER_DIRECT && listener->port == port)
                        return true;
        return false;
}

void gateway_add_port(struct gateway *gateway, int fd, uint16_t port)
{
        const struct listener listener = { LISTENER_DIRECT, port };

        if (!policy_audit(gateway->policy) || has_direct_listener(gateway, port) ||
            vector_push(&gateway->listeners.sockets, listener) < 0)
                close_fd(&fd);
        else if (fd >= 0 && gateway_serve(gateway, &listener, fd) < 0)
                gateway->listeners.sockets.count--;
}

static bool is_routed(const struct gateway *gateway, const struct address *address)
{
        vector_each(route, &gateway->listeners.routes)
                if (range_contains(route, address) &&
                    address_is_v4(address) == address_is_v4(&route->address))
                        return true;
        return policy_number(gateway->policy, NET) == NET_VETH ||
               range_contains(&virtual_address_range, address);
}

void gateway_note_attempt(struct gateway *gateway, const char *address, uint16_t port)
{
        struct address asked;

        if (address_parse(span_of(address), &asked) &&
            !(has_direct_listener(gateway, port) && is_routed(gateway, &asked)))
                proxy_report_stray(gateway->proxy, &asked, port, &gateway->events->caller);
}

/* A listener or a route that init has been asked for. */
struct change {
        struct pending_reply reply;
        struct gateway *gateway;
        bool is_route;
        size_t index; /* in the gateway's list of those */
};

static void apply_change(const struct change *change, int outcome)
{
        struct gateway *gateway = change->gateway;

        if (change->is_route) {
                if (outcome < 0)
                        ui_warn(gateway->ui, "%s can be reached only through the proxy",
                                address_text(&gateway->listeners.routes.items[change->index].address).text);
                return;
        }

        const struct listener *listener = &gateway->listeners.sockets.items[change->index];
        outcome = gateway_serve(gateway, listener, outcome);
        if (outcome < 0 && outcome != -EAFNOSUPPORT)
                ui_warn(gateway->ui, "port %u can be reached only through the proxy: %s", listener->port,
                        strerror(-outcome));
}

static void on_change_made(struct pending_reply *reply, int outcome)
{
        struct change *change = container_of(reply, struct change, reply);
        struct gateway *gateway = change->gateway;

        if (outcome != -ECANCELED) {
                apply_change(change, outcome);
                if (!--gateway->pending_changes)
                        gateway->control->rules_applied(gateway->control->context);
        }
        free(change);
}

static void request_change(struct gateway *gateway, bool is_route, size_t index)
{
        const struct listeners *listeners = &gateway->listeners;
        const struct change wanted = {
                .reply.arrived = on_change_made, .gateway = gateway, .is_route = is_route, .index = index
        };
        struct change *change = malloc(sizeof(*change));
        int outcome = -ENOMEM;

        if (change) {
                *change = wanted;
                outcome = is_route ? sandbox_route(gateway->sandbox, &listeners->routes.items[index],
                                                   &change->reply)
                                   : sandbox_listen(gateway->sandbox, &listeners->sockets.items[index],
                                                    &change->reply);
        }
        if (outcome >= 0) {
                gateway->pending_changes++;
                return; /* NOLINT(clang-analyzer-unix.Malloc): the sandbox holds it */
        }
        free(change);
        apply_change(&wanted, outcome);
}

void gateway_follow_rules(struct gateway *gateway, const struct policy *rules)
{
        size_t sockets = gateway->listeners.sockets.count, routes = gateway->listeners.routes.count;
        struct error error;

        if (!gateway->sandbox->init)
                return;
        proxy_recheck(gateway->proxy);
        if (listeners_add(&gateway->listeners, rules, &error) < 0)
                ui_warn(gateway->ui, "%s", error.message);
        for (; routes < gateway->listeners.routes.count; routes++)
                request_change(gateway, true, routes);
        for (; sockets < gateway->listeners.sockets.count; sockets++)
                request_change(gateway, false, sockets);
}

static int listen_on_host(bool is_v6, uint16_t port, struct fd_list *sockets)
{
        scoped_fd fd = loopback_listen(is_v6, port);

        if (fd < 0)
                return is_v6 && loopback_lacks_v6(fd) ? 0 : fd;
        if (sockets->count == MAX_PACKET_FDS)
                return -EMFILE;
        sockets->fds[sockets->count++] = take_fd(&fd);
        return 0;
}

int publish_listen(const struct rule *rule, struct fd_list *sockets, struct error *error)
{
        int outcome = listen_on_host(false, rule->ports.outside, sockets);

        if (outcome >= 0)
                outcome = listen_on_host(true, rule->ports.outside, sockets);
        if (outcome < 0)
                return fail(error, -outcome,
                            "--publish %s: cannot listen on the host's port %u: %s; choose another with "
                            "HOSTPORT:PORT",
                            rule->text, rule->ports.outside, strerror(-outcome));
        return 0;
}

int gateway_check_publish(const struct gateway *gateway, const struct rule *rule, struct error *error)
{
        struct target host;

        /* A port of the host's loopback is taken inside with a veth pair too. */
        target_from_address(&host, &loopback_v4, rule->ports.inside);
        bool is_hosts = decide_host(gateway->policy, &host, INGRESS_DIRECT).outcome == HOST_ALLOWED;

        vector_each(listener, &gateway->listeners.sockets)
                if (listener->port == rule->ports.inside && listener->kind != LISTENER_DNS &&
                    (listener->kind != LISTENER_DIRECT || policy_number(gateway->policy, NET) != NET_VETH))
                        return fail(
                                error, EADDRINUSE,
                                "--publish %s: inside, port %u leads out of the sandbox; serve on another%s",
                                rule->text, listener->port,
                                listener->kind == LISTENER_DIRECT && !is_hosts ? ", or use --net veth" : "");
        return 0;
}

static int publish(struct gateway *gateway, const struct rule *rule, struct error *error)
{
        scoped(fd_list_close) struct fd_list sockets = { 0 };

        if (policy_number(gateway->policy, NET) == NET_HOST)
                return rule->ports.inside == rule->ports.outside
                               ? 0
                               : fail(error, EINVAL, "--publish %s: with --net host, a port can't be moved",
                                      rule->text);
        for (const struct rule *earlier = rule; (earlier = rule_at(earlier->link.previous));)
                if (!memcmp(&earlier->ports, &rule->ports, sizeof(rule->ports)))
                        return 0;
        TRY(gateway_check_publish(gateway, rule, error));
        TRY(publish_listen(rule, &sockets, error));
        while (sockets.count) {
                int outcome = proxy_serve(gateway->proxy, sockets.fds[--sockets.count], SERVICE_PUBLISH,
                                          rule->ports.inside);

                if (outcome < 0)
                        return fail(error, -outcome, "--publish %s: %s", rule->text, strerror(-outcome));
        }
        return 0;
}

int gateway_open(struct gateway *gateway, struct error *error)
{
        bool can_ask = gateway->control->takes_questions(gateway->control->context) || gateway->ui->ask;
        struct proxy_hooks hooks = { .context = gateway,
                                     .decided = on_decision,
                                     .ask = can_ask ? ask : NULL,
                                     .inner_socket = inner_socket,
                                     .identify = identify,
                                     .identified = identified,
                                     .granted = granted,
                                     .open_resolver_file = open_resolver_file,
                                     .tool_proxy = tool_proxy,
                                     .check_secrets = check_secrets,
                                     .open_client_tls = open_client_tls };

        gateway->proxy = proxy_open(gateway->loop, gateway->policy, &hooks);
        if (!gateway->proxy)
                return fail_memory(error);
        gateway->refresher = (struct refresher){ .plan = gateway->plan,
                                                 .loop = gateway->loop,
                                                 .monitor = gateway->monitor,
                                                 .events = gateway->events,
                                                 .proxy = gateway->proxy };
        TRY(tool_proxies_find(&gateway->tool_proxies, gateway->plan, error));
        TRY(listeners_add_proxies(&gateway->listeners, gateway->tool_proxies.count, error));
        TRY(listeners_add(&gateway->listeners, gateway->policy, error));
        policy_each(rule, gateway->policy->rules[PUBLISH])
                TRY(publish(gateway, rule, error));
        return 0;
}

static int connect_to_agent(void *context)
{
        return monitor_ask(((struct gateway *)context)->monitor, MONITOR_CONNECT_SSH_AGENT, 0, 0);
}

static void on_agent_verdict(void *context, const struct agent_verdict *verdict, const struct caller *caller)
{
        events_record_ssh(((struct gateway *)context)->events, verdict, caller);
}

static void on_agent_warning(void *context, const char *text)
{
        ui_warn(((struct gateway *)context)->ui, "%s", text);
}

int gateway_open_agent(struct gateway *gateway, struct error *error)
{
        gateway->agent = (struct agent_relay){ .plan = gateway->plan,
                                               .loop = gateway->loop,
                                               .hooks = { .context = gateway,
                                                          .connect = connect_to_agent,
                                                          .decided = on_agent_verdict,
                                                          .warn = on_agent_warning } };
        return agent_relay_open(&gateway->agent, error);
}

struct gathering {
        const struct plan *plan;
        int outcome;
        struct error error;
};

static void *gather_roots(void *argument)
{
        struct gathering *gathering = argument;

        gathering->outcome = roots_gather(&gathering->plan->masks->roots, gathering->plan, &gathering->error);
        return NULL;
}

/* Loading OpenSSL and reading the root certificates each take milliseconds, so they run in parallel. */
static int open_tls(const struct plan *plan, struct tls **tls, struct error *error)
{
        const struct rule *certificate = policy_rule(plan->policy, TLS_CA_CERT),
                          *key = policy_rule(plan->policy, TLS_CA_KEY);
        struct roots *roots = &plan->masks->roots;
        struct gathering gathering = { plan };
        scoped_buffer own = { 0 };
        pthread_t thread;

        if (!certificate != !key)
                return fail(error, EINVAL, "give both --tls-ca-cert and --tls-ca-key, or neither");

        /* A limit on processes counts threads too. */
        bool has_thread = pthread_create(&thread, NULL, gather_roots, &gathering) == 0;
        int outcome = tls_open(tls, key ? certificate->text : NULL, key ? key->text : NULL, &own, error);
        if (has_thread)
                pthread_join(thread, NULL);
        else
                gather_roots(&gathering);
        TRY(outcome);
        if (gathering.outcome < 0)
                return fail(error, -gathering.outcome, "%s", gathering.error.message);
        TRY(roots_complete(roots, &own, error));
        tls_trust(*tls, buffer_span(&roots->certificates), buffer_string(&roots->directories));
        return 0;
}

/* OpenSSL waits for the first https:// URL, except for a parent, without which nothing would connect. */
static int prepare_client_tls(struct gateway *gateway, struct error *error)
{
        static const enum setting_id parents[] = { PARENT_PROXY, PARENT_HTTPS_PROXY };
        const struct policy *policy = gateway->policy;

        if (!policy_may_have_network(policy) && !policy_rule(policy, HOST_PORT))
                return 0;
        TRY(roots_defer(&gateway->plan->masks->roots, gateway->plan, error));
        array_each(id, parents) {
                const struct rule *parent = policy_rule(policy, *id);

                if (parent && parent->proxy->has_tls && !proxy_client_tls(gateway->proxy, error)) {
                        error_prefix(error, "%s needs TLS: ", rule_text(parent).text);
                        return -ENOTSUP;
                }
        }
        return 0;
}

int gateway_secure(struct gateway *gateway, struct error *error)
{
        const struct plan *plan = gateway->plan;
        const struct rule *cause = policy_terminates_tls(gateway->policy);
        struct tls *tls = NULL;

        if (!cause)
                return prepare_client_tls(gateway, error);
        /*
         * No core dump, and no ptrace except by root. Not earlier: init would inherit the flag, and we could
         * not write its uid_map.
         */
        if (prctl(PR_SET_DUMPABLE, 0) < 0)
                return fail_errno(error, "cannot close the supervisor's memory");

        int outcome = open_tls(plan, &tls, error);
        if (outcome < 0)
                error_prefix(error, "%s needs TLS termination: ", rule_text(cause).text);
        return proxy_inspect(gateway->proxy, tls, &plan->masks->secrets) < 0 ? fail_memory(error) : outcome;
}
