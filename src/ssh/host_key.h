/* Parses a server's public key or certificate: RFC 4253, 5656 and 8709, and OpenSSH's PROTOCOL.certkeys. */
#pragma once

#include "base/span.h"

struct key_type {
        const char *name;
        enum {
                KEY_ED25519,
                KEY_ECDSA,
                KEY_RSA
        } family;
        const char *curve, *digest; /* of ECDSA, by OpenSSL's names */
};

/* The spans point into the blob that was parsed. */
struct host_key {
        const struct key_type *type;
        struct span parameter; /* RSA's exponent, or ECDSA's curve */
        struct span value;     /* the modulus, or the point */
};

struct host_certificate {
        struct host_key authority; /* its type is NULL if the blob was a plain key */
        struct span principals;    /* a series of strings */
        uint64_t valid_after, valid_before;
        struct span signed_part, signature;
};

/* A `string` of RFC 4251. */
static inline bool ssh_take_string(struct span *span, struct span *taken)
{
        return span_take_counted(span, 4, taken);
}

/*
 * False for an unknown type, a user's certificate, and one with a critical option. If `certificate` is NULL,
 * only a plain key passes.
 */
bool host_key_parse(struct span blob, struct host_key *key, struct host_certificate *certificate);
bool host_key_equal(const struct host_key *a, const struct host_key *b);
