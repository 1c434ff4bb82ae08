/* SOCKS5's messages (RFC 1928, and RFC 1929 for passwords), for both ends. */
#pragma once

#include "base/buffer.h"
#include "policy/host.h"
#include "proxy/parse.h"

enum {
        SOCKS_VERSION = 5,
        SOCKS_NO_AUTHENTICATION = 0,
        SOCKS_PASSWORD = 2,
        SOCKS_NO_METHOD = 0xff
};

enum socks_reply {
        SOCKS_SUCCEEDED,
        SOCKS_FAILED,
        SOCKS_NOT_ALLOWED,
        SOCKS_NO_NETWORK,
        SOCKS_NO_HOST,
        SOCKS_REFUSED,
        SOCKS_BAD_COMMAND = 7,
        SOCKS_BAD_ADDRESS,
};

/* Bad if the client won't go on without authentication. */
enum parsed socks_parse_greeting(struct span *bytes);
/* If it is bad, `reply` says how; with SOCKS_NOT_ALLOWED, `target` has the junk that it named. */
enum parsed socks_parse_request(struct span *bytes, struct target *target, enum socks_reply *reply);
enum parsed socks_parse_reply(struct span *bytes, enum socks_reply *reply);

/* A failure's reply by its errno, where EPERM is a refusal by the rules; and the reverse. */
enum socks_reply socks_reply_for(int code);
int socks_errno_for(enum socks_reply reply);

void socks_write_request(struct buffer *out, const struct target *target);
void socks_write_reply(struct buffer *out, enum socks_reply reply);
