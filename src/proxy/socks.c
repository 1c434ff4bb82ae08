#include "proxy/socks.h"

enum {
        CONNECT = 1
};
enum {
        ADDRESS_V4 = 1,
        ADDRESS_NAME = 3,
        ADDRESS_V6 = 4
};

/* Requests and replies have the same shape. */
struct message {
        uint32_t version, code, type, port;
        struct span address;
};

enum parsed socks_parse_methods(struct span *bytes)
{
        struct span rest = *bytes, methods;
        uint32_t version;

        if (!span_take_number(&rest, 1, &version) || !span_take_counted(&rest, 1, &methods))
                return PARSE_MORE;
        if (version != SOCKS_VERSION || !span_has(methods, SOCKS_NO_AUTHENTICATION))
                return PARSE_BAD;
        *bytes = rest;
        return PARSE_DONE;
}

static enum parsed take_message(struct span *bytes, struct message *message)
{
        struct span rest = *bytes;

        if (!span_take_number(&rest, 1, &message->version) || !span_take_number(&rest, 1, &message->code) ||
            !span_take(&rest, 1, NULL) || !span_take_number(&rest, 1, &message->type))
                return PARSE_MORE;
        if (message->version != SOCKS_VERSION ||
            (message->type != ADDRESS_V4 && message->type != ADDRESS_NAME && message->type != ADDRESS_V6))
                return PARSE_BAD;
        if (!(message->type == ADDRESS_NAME
                      ? span_take_counted(&rest, 1, &message->address)
                      : span_take(&rest, message->type == ADDRESS_V4 ? 4 : 16, &message->address)) ||
            !span_take_number(&rest, 2, &message->port))
                return PARSE_MORE;
        *bytes = rest;
        return PARSE_DONE;
}

enum parsed socks_parse_request(struct span *bytes, struct target *target, enum socks_reply *reply)
{
        struct message message = { 0 };
        struct address address;
        enum parsed parsed = take_message(bytes, &message);

        *reply = message.version == SOCKS_VERSION ? SOCKS_BAD_ADDRESS : SOCKS_FAILED;
        if (parsed != PARSE_DONE)
                return parsed;
        *reply = message.code == CONNECT ? SOCKS_NOT_ALLOWED : SOCKS_BAD_COMMAND;
        if (message.code != CONNECT)
                return PARSE_BAD;

        uint16_t port = (uint16_t)message.port;
        if (message.type != ADDRESS_NAME) {
                if (message.type == ADDRESS_V4)
                        address = address_from_v4(message.address.data);
                else
                        memcpy(address.bytes, message.address.data, sizeof(address.bytes));
                target_from_address(target, &address, port);
        } else if (!target_from_host(target, message.address, port)) {
                target_from_invalid_host(target, message.address, port);
                return PARSE_BAD;
        }
        return port ? PARSE_DONE : PARSE_BAD;
}

enum parsed socks_parse_reply(struct span *bytes, enum socks_reply *reply)
{
        struct message message = { 0 };
        enum parsed parsed = take_message(bytes, &message);

        *reply = parsed == PARSE_DONE ? message.code : SOCKS_FAILED;
        return parsed;
}

static const struct {
        enum socks_reply reply;
        int code;
} failures[] = {
        { SOCKS_NOT_ALLOWED, EPERM }, { SOCKS_NO_NETWORK, ENETUNREACH }, { SOCKS_NO_HOST, EHOSTUNREACH },
        { SOCKS_NO_HOST, ETIMEDOUT }, { SOCKS_REFUSED, ECONNREFUSED },
};

enum socks_reply socks_reply_for(int code)
{
        array_each(failure, failures)
                if (failure->code == code)
                        return failure->reply;
        return SOCKS_FAILED;
}

int socks_errno_for(enum socks_reply reply)
{
        array_each(failure, failures)
                if (failure->reply == reply)
                        return failure->code;
        return EPROTO;
}

void socks_write_request(struct buffer *out, const struct target *target)
{
        bool v4 = target->is_address && address_is_v4(&target->address);
        uint16_t port = htons(target->port);

        buffer_add(out,
                   (uint8_t[]){ SOCKS_VERSION, CONNECT, 0,
                                v4                   ? ADDRESS_V4
                                : target->is_address ? ADDRESS_V6
                                                     : ADDRESS_NAME },
                   4);
        if (target->is_address)
                buffer_add(out, target->address.bytes + (v4 ? 12 : 0), v4 ? 4 : 16);
        else
                buffer_printf(out, "%c%s", (int)strlen(target->host), target->host);
        buffer_add(out, &port, sizeof(port));
}

void socks_write_reply(struct buffer *out, enum socks_reply reply)
{
        /* BND.ADDR is 0.0.0.0:0, so as not to reveal the host's address to the sandbox. */
        const uint8_t message[10] = { SOCKS_VERSION, (uint8_t)reply, 0, ADDRESS_V4 };

        buffer_add(out, message, sizeof(message));
}
