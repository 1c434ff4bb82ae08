#include "proxy/dns_stub.h"

#include <search.h>
#include <stdio.h>

#include "proxy/connection.h"
#include "proxy/dns.h"

/* Of the range's 65,536 addresses, the first two and the last are reserved. */
enum {
        FIRST_VIRTUAL_ADDRESS = 2,
        MAX_NAMES = 65533,
        MAX_QUERY_SIZE = 512,
        MAX_QUERIES_PER_WAKEUP = 32
};

struct name_entry {
        const char *name;
        struct address address;
};

static int compare_entries(const void *a, const void *b)
{
        return strcmp(((const struct name_entry *)a)->name, ((const struct name_entry *)b)->name);
}

static struct address address_at(size_t index)
{
        struct address address = virtual_address_range.address;

        address.bytes[14] = (uint8_t)((index + FIRST_VIRTUAL_ADDRESS) >> 8);
        address.bytes[15] = (uint8_t)(index + FIRST_VIRTUAL_ADDRESS);
        return address;
}

static bool is_named_by_rule(const struct policy *policy, struct address address)
{
        each_host_rule(rule, policy)
                if (rule->host.kind == HOST_RANGE && rule->host.range.bits == 128 &&
                    address_equal(&rule->host.range.address, &address))
                        return true;
        return false;
}

static const struct address *virtual_address_for(struct proxy *proxy, const char *name)
{
        struct dns_stub *dns_stub = &proxy->dns_stub;
        struct name_entry *const *found =
                tfind(&(struct name_entry){ name }, &dns_stub->by_name, compare_entries);

        if (found)
                return &(*found)->address;
        while (dns_stub->by_address.count < MAX_NAMES &&
               is_named_by_rule(proxy->policy, address_at(dns_stub->by_address.count)))
                if (vector_push(&dns_stub->by_address, NULL) < 0)
                        return NULL;

        struct name_entry *entry =
                dns_stub->by_address.count < MAX_NAMES ? arena_alloc(&dns_stub->arena, sizeof(*entry)) : NULL;
        if (!entry)
                return NULL;
        *entry = (struct name_entry){ arena_string(&dns_stub->arena, name),
                                      address_at(dns_stub->by_address.count) };
        if (!entry->name || vector_push(&dns_stub->by_address, entry->name) < 0 ||
            !tsearch(entry, &dns_stub->by_name, compare_entries))
                return NULL;
        return &entry->address;
}

void dns_stub_target(const struct dns_stub *dns_stub, const struct address *address, uint16_t port,
                     struct target *target)
{
        size_t index = (size_t)(address->bytes[14] << 8 | address->bytes[15]) - FIRST_VIRTUAL_ADDRESS;

        if (range_contains(&virtual_address_range, address) && index < dns_stub->by_address.count &&
            dns_stub->by_address.items[index])
                target_from_host(target, span_of(dns_stub->by_address.items[index]), port);
        else
                target_from_address(target, address, port);
}

static bool is_under(const struct target *target, const char *domain)
{
        return !strcmp(target->host, domain) ||
               host_pattern_matches(&(struct host_pattern){ HOST_SUBDOMAINS, domain }, target);
}

static void report_refusal(struct proxy *proxy, const struct dns_query *query,
                           const struct authorization *auth)
{
        struct dns_stub *dns_stub = &proxy->dns_stub;

        if (!strcmp(dns_stub->last_refused, query->target.host) && dns_stub->last_type != query->type) {
                dns_stub->last_refused[0] = '\0';
                return;
        }
        memcpy(dns_stub->last_refused, query->target.host, sizeof(dns_stub->last_refused));
        dns_stub->last_type = query->type;
        proxy_report(proxy, denial(&query->target, auth->rule, &auth->why));
}

static void answer(struct proxy *proxy, const struct dns_query *query, struct buffer *out)
{
        const struct address *address = &loopback_v4; /* for *.localhost, as RFC 6761 has it */
        struct authorization auth;

        if (!query->is_host || is_under(&query->target, "in-addr.arpa") ||
            is_under(&query->target, "ip6.arpa")) {
                dns_write_answer(out, query, DNS_NXDOMAIN, NULL);
                return;
        }
        if (!is_under(&query->target, "localhost")) {
                /* A name that --ask would ask about resolves; the question is put when the command
                 * connects. */
                authorize_any_client(proxy, &query->target, INGRESS_DIRECT, &auth);
                if (auth.outcome == AUTH_DENIED) {
                        report_refusal(proxy, query, &auth);
                        dns_write_answer(out, query, DNS_NXDOMAIN, NULL);
                        return;
                }
                if (query->type == DNS_TYPE_A)
                        report_if_audited(proxy, &query->target, &auth, NULL);
                address = virtual_address_for(proxy, query->target.host);
        }
        dns_write_answer(out, query, address ? DNS_NOERROR : DNS_SERVFAIL,
                         query->type == DNS_TYPE_A || query->type == DNS_TYPE_ANY ? address : NULL);
}

/* Returns whether there is a reply. */
static bool reply_to(struct proxy *proxy, struct span bytes, struct buffer *out)
{
        struct dns_query query;

        if (dns_parse_query(bytes, &query) == PARSE_DONE)
                answer(proxy, &query, out);
        else if (query.fault)
                dns_write_answer(out, &query, query.fault, NULL);
        return buffer_length(out) && !out->failed;
}

/* Over TCP, each message has a two-byte length prefix. A client that doesn't read gets no more answers. */
enum progress answer_dns_queries(struct connection *connection)
{
        struct stream *client = &connection->client;
        struct span rest = buffer_span(&client->in), query;
        uint32_t length = 0;
        scoped_buffer reply = { 0 };
        int flushed = stream_flush(client);

        if (flushed <= 0)
                return flushed < 0 ? PROGRESS_END : PROGRESS_WAIT;

        bool has_length = span_take_number(&rest, 2, &length);
        if (length > MAX_QUERY_SIZE)
                return PROGRESS_END;
        if (!has_length || !span_take(&rest, length, &query)) {
                if (stream_fill(client, 2 + MAX_QUERY_SIZE))
                        return PROGRESS_AGAIN;
                return client->ended ? PROGRESS_END : PROGRESS_WAIT;
        }
        if (!reply_to(connection->proxy, query, &reply))
                return PROGRESS_END;
        buffer_add(&client->out, &(uint16_t){ htons((uint16_t)buffer_length(&reply)) }, 2);
        buffer_add_span(&client->out, buffer_span(&reply));
        stream_consume_to(client, rest);
        return client->out.failed ? PROGRESS_END : PROGRESS_AGAIN;
}

void dns_stub_serve(struct proxy *proxy, int fd)
{
        for (int count = 0; count < MAX_QUERIES_PER_WAKEUP; count++) {
                scoped_buffer out = { 0 };
                union socket_address client;
                socklen_t size = sizeof(client);
                char bytes[MAX_QUERY_SIZE];
                ssize_t length = recvfrom(fd, bytes, sizeof(bytes), 0, &client.any, &size);

                if (length < 0)
                        return;
                if (reply_to(proxy, (struct span){ bytes, (size_t)length }, &out))
                        sendto(fd, out.bytes, buffer_length(&out), 0, &client.any, size);
        }
}

static void free_nothing(void *entry)
{
        (void)entry; /* the arena owns it */
}

void dns_stub_free(struct dns_stub *dns_stub)
{
        tdestroy(dns_stub->by_name, free_nothing);
        vector_free(&dns_stub->by_address);
        arena_free(&dns_stub->arena);
}
