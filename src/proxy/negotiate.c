/* The first exchange with a client: reads its HTTP or SOCKS5 request, and replies in the same protocol. */
#include "proxy/connection.h"
#include "proxy/socks.h"

/* For a stage whose message is still incomplete. */
static enum progress read_more(struct connection *connection)
{
        if (stream_flush(&connection->client) < 0 || connection->client.ended)
                return connection_enter(connection, lingering_close);
        return stream_fill(&connection->client, HTTP_MAX_HEAD) ? PROGRESS_AGAIN : PROGRESS_WAIT;
}

static enum progress read_socks_request(struct connection *connection)
{
        struct span input = buffer_span(&connection->client.in);
        enum socks_reply reply;
        struct target target;
        enum parsed parsed = socks_parse_request(&input, &target, &reply);

        if (parsed == PARSE_MORE)
                return read_more(connection);
        if (parsed == PARSE_BAD) {
                if (reply == SOCKS_NOT_ALLOWED)
                        connection_report_refusal(connection, &target, NULL, "not a valid host and port");
                socks_write_reply(&connection->client.out, reply);
                return connection_enter(connection, lingering_close);
        }
        stream_consume_to(&connection->client, input);
        return connection_open_target(connection, &target, INGRESS_SOCKS);
}

static enum progress read_socks_methods(struct connection *connection)
{
        struct span input = buffer_span(&connection->client.in);
        enum parsed parsed = socks_parse_methods(&input);

        if (parsed == PARSE_MORE)
                return read_more(connection);
        stream_consume_to(&connection->client, input);
        buffer_add(&connection->client.out,
                   (uint8_t[]){ SOCKS_VERSION,
                                parsed == PARSE_DONE ? SOCKS_NO_AUTHENTICATION : SOCKS_NO_METHOD },
                   2);
        return parsed == PARSE_DONE ? connection_await_request(connection, read_socks_request)
                                    : connection_enter(connection, lingering_close);
}

enum progress read_request(struct connection *connection)
{
        struct span input = buffer_span(&connection->client.in);
        struct http_head head;

        /* An idle keep-alive server must send nothing, so drop it on data as well as on EOF. */
        if (stream_is_open(&connection->server) && stream_fill(&connection->server, 1))
                connection_drop_server(connection, "closed");

        if (connection->inner && span_take_prefix(&input, "PRI * HTTP/2.0\r\n"))
                return refuse_http2(connection);

        enum parsed parsed =
                http_parse_request(connection->inner ? &connection->upstream.target : NULL, &input, &head);
        if (parsed == PARSE_MORE)
                return read_more(connection);
        if (parsed == PARSE_BAD) {
                if (head.fault_status == 403)
                        connection_report_refusal(connection, &head.target, NULL, head.fault);
                else if (connection->inner)
                        report_uninspectable(connection, head.fault);
                http_write_error(&connection->client.out, head.fault_status, head.fault);
                return connection_enter(connection, lingering_close);
        }
        stream_consume_to(&connection->client, input); /* `head` stays valid until the next read */
        return span_is(head.method, "CONNECT")
                       ? connection_open_target(connection, &head.target, INGRESS_CONNECT)
                       : forward_request(connection, &head);
}

enum progress detect_protocol(struct connection *connection)
{
        struct span input = buffer_span(&connection->client.in);

        if (!input.length)
                return read_more(connection);
        return connection_await_request(connection,
                                        input.data[0] == SOCKS_VERSION ? read_socks_methods : read_request);
}

void negotiate_send_success(struct connection *connection)
{
        if (connection->ingress == INGRESS_CONNECT)
                buffer_add_span(&connection->client.out,
                                span_of("HTTP/1.1 200 Connection established\r\n\r\n"));
        else if (connection->ingress == INGRESS_SOCKS)
                socks_write_reply(&connection->client.out, SOCKS_SUCCEEDED);
}

/* An SSH server may send SSH_MSG_DISCONNECT before the key exchange, and ssh prints its reason (RFC 4253,
 * sections 6 and 11.1). */
static void write_ssh_disconnect(struct buffer *out, const char *text)
{
        enum {
                DISCONNECT = 1,
                NOT_ALLOWED = 1,
                MAX_REASON = 400
        };
        static const char zeros[16] = { 0 };
        scoped_buffer reason = { 0 };

        buffer_printf(&reason, "cordon: ");
        buffer_add_escaped(&reason, span_of(text));

        uint32_t length = (uint32_t)smaller(buffer_length(&reason), MAX_REASON),
                 payload = 1 + 4 + 4 + length + 4;
        uint8_t padding = (uint8_t)(4 + (8 - (4 + 1 + payload + 4) % 8) % 8);
        buffer_printf(out, "SSH-2.0-cordon\r\n");
        buffer_add(out, &(uint32_t){ htonl(1 + payload + padding) }, 4);
        buffer_add(out, (uint8_t[]){ padding, DISCONNECT }, 2);
        buffer_add(out, (uint32_t[]){ htonl(NOT_ALLOWED), htonl(length) }, 8);
        buffer_add(out, buffer_span(&reason).data, length);
        buffer_add(out, zeros, 4 + (size_t)padding);
}

void negotiate_send_error(struct connection *connection, int code, const char *text)
{
        struct buffer *out = &connection->client.out;
        uint16_t port = connection->upstream.target.port;

        if (connection->ingress == INGRESS_SOCKS && !connection->inner)
                socks_write_reply(out, socks_reply_for(code));
        else if (connection->ingress != INGRESS_DIRECT || connection->inner || (port == 80 && code == EPERM))
                http_write_error(out, code == EPERM ? 403 : code == ETIMEDOUT ? 504 : 502, text);
        else if (port == 22)
                write_ssh_disconnect(out, text);
}
