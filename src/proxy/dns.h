/* As much of DNS (RFC 1035) as a stub needs that answers each query by itself. */
#pragma once

#include "base/buffer.h"
#include "policy/host.h"
#include "proxy/parse.h"

enum {
        DNS_TYPE_A = 1,
        DNS_TYPE_ANY = 255
};
enum dns_code {
        DNS_FINE = 0,
        DNS_FORMAT_ERROR = 1,
        DNS_SERVER_FAILURE = 2,
        DNS_NO_SUCH_NAME = 3,
        DNS_NOT_IMPLEMENTED = 4
};

struct dns_query {
        uint32_t id, flags, type, class;
        struct span question;
        bool is_host; /* whether the name is one that a host could have */
        struct target target;
        enum dns_code fault; /* what to answer if it is bad; DNS_FINE for nothing at all */
};

/* A query is one datagram, so it is never PARSE_MORE. */
enum parsed dns_parse_query(struct span bytes, struct dns_query *query);
/* `address` is IPv4, or NULL for an answer with no record. */
void dns_write_answer(struct buffer *out, const struct dns_query *query, enum dns_code code,
                      const struct address *address);
