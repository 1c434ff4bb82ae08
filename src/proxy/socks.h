/* Parses and writes SOCKS5 (RFC 1928, and RFC 1929 for passwords), as server and as client. No I/O. */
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

/* PARSE_BAD unless the client offers "no authentication". */
enum parsed socks_parse_methods(struct span *bytes);
/* On PARSE_BAD, `reply` is the code to send; with SOCKS_NOT_ALLOWED, `target` is what was asked for. */
enum parsed socks_parse_request(struct span *bytes, struct target *target, enum socks_reply *reply);
enum parsed socks_parse_reply(struct span *bytes, enum socks_reply *reply);

/* Convert between errno and reply code. EPERM is a refusal by the rules. */
enum socks_reply socks_reply_for(int code);
int socks_errno_for(enum socks_reply reply);

void socks_write_request(struct buffer *out, const struct target *target);
void socks_write_reply(struct buffer *out, enum socks_reply reply);
