#include "proxy/tls/client_hello.h"

#include <ctype.h>

enum {
        CHANGE_CIPHER = 20,
        ALERT = 21,
        HANDSHAKE = 22,
        HELLO_REQUEST = 0,
        CLIENT_HELLO = 1,
        SERVER_NAME = 0,
        HOST_NAME = 0,
        MAX_RECORD = 16384
};

static enum parsed read_server_name(struct span extension, char name[HOST_SIZE])
{
        struct span list, host;
        uint32_t type;

        /* Reject a second name: the server might pick another than we do. */
        if (name[0] || !span_take_counted(&extension, 2, &list) || extension.length ||
            !span_take_number(&list, 1, &type) || type != HOST_NAME || !span_take_counted(&list, 2, &host) ||
            list.length || !host.length)
                return PARSE_BAD;
        return span_to_string(host, name, HOST_SIZE) ? PARSE_DONE : PARSE_BAD;
}

static enum parsed read_client_hello(struct span hello, char name[HOST_SIZE])
{
        struct span extensions, extension;
        uint32_t type;

        /* Skip legacy_version and random, the session id, the cipher suites and the compression methods. */
        if (!span_take(&hello, 2 + 32, NULL) || !span_take_counted(&hello, 1, NULL) ||
            !span_take_counted(&hello, 2, NULL) || !span_take_counted(&hello, 1, NULL))
                return PARSE_BAD;
        if (!hello.length)
                return PARSE_DONE;
        if (!span_take_counted(&hello, 2, &extensions) || hello.length)
                return PARSE_BAD;
        while (extensions.length)
                if (!span_take_number(&extensions, 2, &type) ||
                    !span_take_counted(&extensions, 2, &extension) ||
                    (type == SERVER_NAME && read_server_name(extension, name) == PARSE_BAD))
                        return PARSE_BAD;
        return PARSE_DONE;
}

bool may_be_tls_record(struct span bytes)
{
        const uint8_t *header = (const uint8_t *)bytes.data;

        return (bytes.length < 1 || (header[0] >= CHANGE_CIPHER && header[0] <= HANDSHAKE)) &&
               (bytes.length < 2 || header[1] < 0x10) && (bytes.length < 4 || header[3] <= MAX_RECORD >> 8) &&
               (bytes.length < 5 || header[0] == HANDSHAKE || (!header[3] && header[4] <= 2));
}

enum parsed client_hello_find_sni(struct span bytes, char name[HOST_SIZE])
{
        struct span rest = { bytes.data, smaller(bytes.length, MAX_CLIENT_HELLO) }, fragment, hello;
        char joined[MAX_CLIENT_HELLO];
        size_t length = 0;
        uint32_t type;

        name[0] = '\0';
        if (!may_be_tls_record(rest) ||
            (rest.length > 5 && rest.data[0] == HANDSHAKE && (rest.data[3] || rest.data[4]) &&
             (uint8_t)rest.data[5] > CLIENT_HELLO))
                return PARSE_DONE;
        /* Servers skip an alert or an empty record in front of the hello,
         * so those must not end the search. */
        while (may_be_tls_record(rest)) {
                if (!span_take_number(&rest, 1, &type) || !span_take(&rest, 2, NULL) ||
                    !span_take_counted(&rest, 2, &fragment))
                        return bytes.length >= MAX_CLIENT_HELLO ? PARSE_BAD : PARSE_MORE;
                if (type != HANDSHAKE || !fragment.length)
                        continue;
                memcpy(joined + length, fragment.data, fragment.length);
                length += fragment.length;
                /* Of the other handshake messages, servers skip only HelloRequest. */
                if (joined[0] != CLIENT_HELLO)
                        return joined[0] == HELLO_REQUEST ? PARSE_BAD : PARSE_DONE;
                if (span_take_counted(&(struct span){ joined + 1, length - 1 }, 3, &hello))
                        return read_client_hello(hello, name);
        }
        return PARSE_BAD;
}

bool starts_like_http(struct span bytes, bool must_be_sure)
{
        while (bytes.length && isalpha((unsigned char)bytes.data[0]))
                span_take(&bytes, 1, NULL);
        return must_be_sure ? span_take_prefix(&bytes, " /") : !bytes.length || bytes.data[0] == ' ';
}

bool alpn_find_protocol(struct span offered, const char *wanted, struct span *name)
{
        while (span_take_counted(&offered, 1, name))
                if (span_is(*name, wanted))
                        return true;
        return false;
}
