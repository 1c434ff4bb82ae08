#include "init/ports.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <stdio.h>

#include "base/address.h"
#include "base/proc.h"
#include "init/notify/call.h"

enum {
        IPV4_HEADER_SIZE = 20, /* the kernel's resets have no options */
        TCP_SEQUENCE_AT = 4,
        TCP_FLAGS_AT = 13,
        RESET_AND_ACK = 0x14,
        MAX_READ = 256,
        MAX_REPORTED = 4,
        FIRST_UNPRIVILEGED = 1024,
        FIRST_EPHEMERAL = 32768,
        ALTERNATIVE_PORTS = 8000,
        SETTLE_MS = 1000 /* by then, a test's server has exited or has had a client */
};

void ports_open_host_tables(struct ports *ports)
{
        tcp_tables_open(ports->host_tables);
        ports->has_host_tables = true;
}

void ports_note_refusal(struct ports *ports, uint16_t port)
{
        if (ports->refused || (ports->refused = calloc(1, sizeof(*ports->refused))))
                port_set_put(ports->refused, port, true);
}

/* A raw IPv6 socket gets no IP header. */
static unsigned tcp_offset(int family)
{
        return family == AF_INET ? IPV4_HEADER_SIZE : 0;
}

static void note_reset(struct ports *ports, const struct address *from, uint16_t port)
{
        const struct range *virtual = ports->virtual_addresses;

        if (address_equal(from, &loopback_v4) || address_equal(from, &loopback_v6)) {
                ports_note_refusal(ports, port);
        } else if (virtual && range_contains(virtual, from) && (from->bytes[14] || from->bytes[15] > 1)) {
                /* The range's first address stands for no name: it is the sandbox's own. */
                ports->virtual_address = *from;
                ports->virtual_port = port;
        }
}

static void read_resets(struct reset_watch *resets)
{
        for (int left = MAX_READ; resets->watch.loop && left; left--) {
                uint8_t packet[IPV4_HEADER_SIZE + TCP_FLAGS_AT + 1];
                const uint8_t *tcp = packet + tcp_offset(resets->family);
                union socket_address name;
                struct address from;
                uint16_t unused;
                ssize_t length = recvfrom(resets->watch.fd, packet, sizeof(packet), 0, &name.any,
                                          &(socklen_t){ sizeof(name) });

                if (length < 0)
                        return;
                /* A packet that came before the filter can be of any kind. */
                if (length > tcp - packet + TCP_FLAGS_AT && tcp[TCP_FLAGS_AT] == RESET_AND_ACK &&
                    address_from_socket(&name.any, &from, &unused))
                        note_reset(resets->ports, &from, (uint16_t)(tcp[0] << 8 | tcp[1]));
        }
}

static void on_reset(struct watch *watch, uint32_t events)
{
        (void)events;
        read_resets(container_of(watch, struct reset_watch, watch));
}

/* Unlike a notification on connect(), a raw socket makes no call wait for init. */
void ports_open_sockets(struct ports *ports)
{
        array_each(resets, ports->resets) {
                resets->ports = ports;
                resets->family = resets == ports->resets ? AF_INET : AF_INET6;
                watch_start(&resets->watch, ports->loop,
                            socket(resets->family, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_TCP),
                            EPOLLIN, on_reset);
        }
}

/* A closed port answers a SYN with RST and ACK, and sequence number 0 (RFC 9293, 3.10.7.1). */
void ports_filter_sockets(struct ports *ports)
{
        array_each(resets, ports->resets) {
                unsigned tcp = tcp_offset(resets->family);
                struct sock_filter steps[] = {
                        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, tcp + TCP_FLAGS_AT),
                        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, RESET_AND_ACK, 0, 3),
                        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, tcp + TCP_SEQUENCE_AT),
                        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
                        BPF_STMT(BPF_RET | BPF_K, tcp + TCP_FLAGS_AT + 1),
                        BPF_STMT(BPF_RET | BPF_K, 0),
                };
                const struct sock_fprog program = { .len = COUNT(steps), .filter = steps };

                if (resets->watch.loop &&
                    setsockopt(resets->watch.fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)) < 0)
                        watch_stop(&resets->watch);
        }
}

struct listing {
        const struct ports *ports;
        struct port_set *set;
};

static void note_hosts_listener(void *context, const struct tcp_row *row)
{
        const struct listing *listing = context;

        if (!row->is_listener || !row->is_on_loopback)
                return;
        array_each(own, listing->ports->own)
                if (*own == row->inode)
                        return;
        port_set_put(listing->set, row->local, true);
}

static void list_hosts_listeners(const struct ports *ports, struct port_set *set)
{
        *set = (struct port_set){ 0 };
        if (ports->has_host_tables)
                tcp_tables_each(ports->host_tables, note_hosts_listener, &(struct listing){ ports, set });
}

static void report(const struct ports *ports, enum refusal_kind kind, const char *text)
{
        outbox_queue(ports->outbox, (struct init_msg_head){ INIT_MSG_REFUSED, kind }, text, -1);
}

void ports_report(struct ports *ports)
{
        struct port_set hosts;
        char text[8];

        array_each(resets, ports->resets)
                read_resets(resets);
        if (ports->virtual_port)
                outbox_queue(ports->outbox, (struct init_msg_head){ INIT_MSG_ATTEMPT, ports->virtual_port },
                             address_text(&ports->virtual_address).text, -1);
        ports->virtual_port = 0;
        for (unsigned port = 1; ports->served && ports->refused && port <= UINT16_MAX; port++)
                if (port_set_has(ports->served, (uint16_t)port))
                        port_set_put(ports->refused, (uint16_t)port, false);
        free(ports->served);
        ports->served = NULL;
        if (!ports->refused)
                return;
        list_hosts_listeners(ports, &hosts);
        for (unsigned port = 1, left = MAX_REPORTED; port <= UINT16_MAX && left; port++) {
                if (!port_set_has(ports->refused, (uint16_t)port) || !port_set_has(&hosts, (uint16_t)port))
                        continue;
                snprintf(text, sizeof(text), "%u", port);
                report(ports, REFUSED_HOST_PORT, text);
                left--;
        }
        free(ports->refused);
        ports->refused = NULL;
}

struct usage {
        const struct ports *ports;
        struct port_set listening, connected;
};

static void count_socket(void *context, const struct tcp_row *row)
{
        struct usage *usage = context;

        if (!row->is_listener) {
                /* After a close, only one of the two ends stays in TIME_WAIT. */
                port_set_put(&usage->connected, row->local, true);
                port_set_put(&usage->connected, row->remote, true);
        }
        array_each(server, usage->ports->servers)
                if (row->is_listener && row->is_on_loopback && server->port && server->inode == row->inode)
                        port_set_put(&usage->listening, server->port, true);
}

/* Reports the value for --publish, with another port for the host if that can't use the same. */
static void report_server(const struct ports *ports, uint16_t inside)
{
        unsigned outside = inside < FIRST_UNPRIVILEGED ? inside + ALTERNATIVE_PORTS : inside;
        struct port_set hosts;
        char text[16];

        list_hosts_listeners(ports, &hosts);
        while (outside < UINT16_MAX && port_set_has(&hosts, (uint16_t)outside))
                outside++;
        if (outside == inside)
                snprintf(text, sizeof(text), "%u", inside);
        else
                snprintf(text, sizeof(text), "%u:%u", outside, inside);
        report(ports, REFUSED_SERVER, text);
}

static void on_settled(struct timer *timer)
{
        struct ports *ports = container_of(timer, struct ports, settled);
        struct usage usage = { .ports = ports };
        int tables[TCP_TABLES];

        tcp_tables_open(tables);
        tcp_tables_each(tables, count_socket, &usage);
        array_each(table, tables)
                close_fd(table);
        array_each(server, ports->servers) {
                if (port_set_has(&usage.listening, server->port) &&
                    !port_set_has(&usage.connected, server->port))
                        report_server(ports, server->port);
                port_set_put(&usage.listening, server->port, false);
                server->port = 0;
        }
}

void ports_note_listen(struct ports *ports, const struct call *call)
{
        int number = (int)call->arguments[0];
        union socket_address name;
        struct address address;
        uint16_t port;
        ino_t inode;

        if (!ports->has_host_tables ||
            proc_socket_inode(AT_FDCWD, call_proc_fd(call, "fd", number).text, &inode) < 0)
                return;
        ports->own[ports->next_own++ % COUNT(ports->own)] = inode;

        scoped_fd socket = call_get_fd(call, number);
        if (socket < 0 || getsockname(socket, &name.any, &(socklen_t){ sizeof(name) }) < 0 ||
            !address_from_socket(&name.any, &address, &port))
                return;
        /* A client that was refused on this port was waiting for this server, and not the host's. */
        if (ports->served || (ports->served = calloc(1, sizeof(*ports->served))))
                port_set_put(ports->served, port, true);
        /* --publish is no help without a network namespace, or for an ephemeral port. */
        if (!ports->resets[0].ports || !port || port >= FIRST_EPHEMERAL)
                return;
        ports->servers[ports->next_server++ % COUNT(ports->servers)] =
                (struct server){ .port = port, .inode = inode };
        timer_start(&ports->settled, ports->loop, SETTLE_MS, on_settled);
}
