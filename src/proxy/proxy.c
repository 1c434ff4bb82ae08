#include "proxy/proxy.h"

#include <netinet/tcp.h>
#include <sys/resource.h>

#include "proxy/connection.h"

enum {
        MAX_CONNECTIONS = 16384,
        SPARE_DESCRIPTORS = 192, /* for pipes, look-ups, and the rest of the supervisor */
        MAX_ACCEPTS_PER_WAKEUP = 32,
        ACCEPT_RETRY_MS = 100,
        KEEPALIVE_IDLE_SECONDS = 60
};

struct listener {
        struct link link;
        struct watch watch;
        struct proxy *proxy;
        enum service service;
        uint16_t port;
};

/* Each connection needs two descriptors: the client's and the server's. */
static size_t connection_limit(void)
{
        struct rlimit limit = { RLIM_INFINITY };

        getrlimit(RLIMIT_NOFILE, &limit);

        size_t descriptors = limit.rlim_cur > INT32_MAX ? INT32_MAX : (size_t)limit.rlim_cur;
        return smaller((descriptors - smaller(descriptors / 2, SPARE_DESCRIPTORS)) / 2, MAX_CONNECTIONS);
}

struct proxy *proxy_open(struct loop *loop, const struct policy *policy, const struct proxy_hooks *hooks)
{
        struct proxy *proxy = malloc(sizeof(*proxy));

        if (proxy)
                *proxy = (struct proxy){ .loop = loop,
                                         .policy = policy,
                                         .hooks = *hooks,
                                         .max_connections = connection_limit(),
                                         .resolver = { .open_file = hooks->open_resolver_file,
                                                       .context = hooks->context } };
        return proxy;
}

void proxy_close(struct proxy *proxy)
{
        if (!proxy)
                return;
        for (struct link *link; (link = list_pop(&proxy->connections));)
                connection_end(container_of(link, struct connection, link));
        for (struct link *link; (link = list_pop(&proxy->listeners));) {
                watch_stop(&container_of(link, struct listener, link)->watch);
                free(container_of(link, struct listener, link));
        }
        timer_stop(&proxy->retry_accepting);
        resolver_close(&proxy->resolver);
        interfaces_close(&proxy->interfaces);
        ask_cache_free(proxy);
        dns_stub_free(&proxy->dns_stub);
        pipes_close(&proxy->pipes);
        inspector_close(&proxy->inspector);
        tls_close(proxy->tls);
        tls_close(proxy->client_tls);
        free(proxy);
}

int proxy_inspect(struct proxy *proxy, struct tls *tls, const secret_list *secrets)
{
        proxy->tls = tls;
        return inspector_open(&proxy->inspector, proxy->policy, secrets);
}

struct tls *proxy_client_tls(struct proxy *proxy, struct error *error)
{
        if (!proxy->tls && !proxy->client_tls &&
            proxy->hooks.open_client_tls(proxy->hooks.context, &proxy->client_tls, error) < 0) {
                tls_close(proxy->client_tls);
                proxy->client_tls = NULL;
        }
        return proxy->tls ? proxy->tls : proxy->client_tls;
}

void proxy_report(struct proxy *proxy, struct decision decision)
{
        proxy->hooks.decided(proxy->hooks.context, &decision);
}

struct decision denial(const struct target *target, const struct rule *rule, const struct reason *why)
{
        return (struct decision){ .action = ACTION_DENY,
                                  .target = target,
                                  .rule = rule,
                                  .reason = why->text,
                                  .cause_length = why->cause_length,
                                  .names_rule = why->names_rule };
}

static void resume_accepting(struct timer *timer)
{
        struct proxy *proxy = container_of(timer, struct proxy, retry_accepting);

        for (struct link *link = proxy->listeners.first; link; link = link->next)
                watch_change(&container_of(link, struct listener, link)->watch, EPOLLIN);
}

void proxy_connection_ended(struct proxy *proxy)
{
        if (proxy->is_full)
                timer_start(&proxy->retry_accepting, proxy->loop, 0, resume_accepting);
        proxy->is_full = false;
}

/* New clients wait in the listen backlog. At our own limit, proxy_connection_ended() resumes; after EMFILE
 * and the like nothing notifies us, so retry on a timer. */
static void pause_accepting(struct listener *listener, bool is_full)
{
        struct proxy *proxy = listener->proxy;

        watch_change(&listener->watch, 0);
        proxy->is_full |= is_full;
        if (!is_full)
                timer_start(&proxy->retry_accepting, proxy->loop, ACCEPT_RETRY_MS, resume_accepting);
}

static void on_listener(struct watch *watch, uint32_t events)
{
        struct listener *listener = container_of(watch, struct listener, watch);
        struct proxy *proxy = listener->proxy;

        (void)events;
        if (listener->service == SERVICE_DNS) {
                dns_stub_serve(proxy, watch->fd);
                return;
        }
        for (int count = 0; count < MAX_ACCEPTS_PER_WAKEUP; count++) {
                bool is_full = proxy->connections.count >= proxy->max_connections;
                /* cppcheck-suppress nullPointer ; the address is optional */
                int fd = is_full ? -1 : accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

                if (fd < 0 && (is_full || (errno != EAGAIN && errno != ECONNABORTED)))
                        pause_accepting(listener, is_full);
                if (fd < 0)
                        return;
                connection_start(proxy, fd, listener->service, NULL, listener->port);
        }
}

/* Accepted sockets inherit these options. None is essential, so errors are ignored. */
static void tune(int listener)
{
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
        /* Clients are on this machine. Pacing what we send them, as BBR does, would only cost timers. */
        setsockopt(listener, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
        /* Until something is sent, a closed client looks like a half-closed one. Keepalive probes tell
         * them apart. */
        setsockopt(listener, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ KEEPALIVE_IDLE_SECONDS }, sizeof(int));
        setsockopt(listener, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
}

int proxy_serve(struct proxy *proxy, int fd, enum service service, uint16_t port)
{
        struct listener *listener = malloc(sizeof(*listener));

        if (!listener) {
                close(fd);
                return -ENOMEM;
        }
        *listener = (struct listener){ .proxy = proxy, .service = service, .port = port };
        list_append(&proxy->listeners, &listener->link);
        if (service != SERVICE_DNS)
                tune(fd);
        return watch_start(&listener->watch, proxy->loop, fd, EPOLLIN, on_listener);
}

void proxy_adopt_client(struct proxy *proxy, int fd, enum service service, const struct address *address,
                        uint16_t port)
{
        if (proxy->connections.count < proxy->max_connections)
                connection_start(proxy, fd, service, address, port);
        else
                close(fd);
}

void proxy_report_stray(struct proxy *proxy, const struct address *address, uint16_t port,
                        const struct caller *caller)
{
        struct authorization auth;
        struct target target;

        dns_stub_target(&proxy->dns_stub, address, port, &target);
        authorize_client(proxy, &target, INGRESS_DIRECT, (int)caller->command, &auth);
        if (auth.outcome != AUTH_DENIED) {
                auth = (struct authorization){ 0 };
                snprintf(auth.why.text, sizeof(auth.why.text),
                         "a program that ignores the proxy variables needs a rule that names the port, as "
                         "--allow-domain %s does",
                         target_text(&target).text);
        }

        struct decision decision = denial(&target, auth.rule, &auth.why);
        decision.caller = caller;
        proxy_report(proxy, decision);
}

void proxy_answer(struct proxy *proxy, const char *host, unsigned command, bool allow, bool remember,
                  const char *reason)
{
        struct authorization auth;

        if (!ask_finish(proxy, host, command, allow, remember, reason, &auth))
                return;
        for (struct link *link = proxy->connections.first, *next; link; link = next) {
                struct connection *connection = container_of(link, struct connection, link);

                next = link->next;
                if (connection->command == (int)command)
                        connection_apply_answer(connection, host, &auth);
        }
}

int proxy_update_secrets(struct proxy *proxy)
{
        int outcome = inspector_update(&proxy->inspector);

        for (struct link *link = proxy->connections.first, *next; link; link = next) {
                struct connection *connection = container_of(link, struct connection, link);
                struct inspection *inspection = &connection->exchange.inspection;

                next = link->next;
                /* A rewriter can't start in the middle of a body, so update only those that are in use. */
                if (inspection->response.replacements.count &&
                    inspection_update(inspection, &proxy->inspector) < 0)
                        connection_end(connection);
        }
        return outcome;
}

void proxy_recheck(struct proxy *proxy)
{
        for (struct link *link = proxy->connections.first, *next; link; link = next) {
                next = link->next;
                connection_recheck(container_of(link, struct connection, link));
        }
}
