/* HTTP/1.1's syntax (RFC 9112): heads, and where a body ends.
 * Anything that two parsers could read differently is bad. */
#pragma once

#include "base/buffer.h"
#include "policy/host.h"
#include "proxy/parse.h"

enum {
        HTTP_LARGEST_HEAD = 32 * 1024,
        HTTP_MOST_FIELDS = 256
};

struct http_body {
        enum {
                BODY_DONE,
                BODY_COUNTED,
                BODY_UNTIL_CLOSE,
                BODY_CHUNK_SIZE,
                BODY_CHUNK,
                BODY_CHUNK_END,
                BODY_TRAILERS
        } state;
        uint64_t left;
};

/* Its spans point into the bytes that were parsed. */
struct http_head {
        struct span method, path; /* of a request; a path includes its query, and is empty for "*" */
        struct span authority;
        struct target target;
        unsigned status; /* of a response; 0 in a request */
        struct span phrase;
        bool is_old; /* HTTP/1.0 */
        bool wants_close, wants_websocket;
        struct http_body body;
        struct http_field {
                struct span name, value;
        } fields[HTTP_MOST_FIELDS];
        size_t field_count;
        const char *fault;     /* why it is bad */
        unsigned fault_status; /* with 403, `target` has the junk that it named */
};

/* Without a target, a request to a proxy: CONNECT, or any method with an http:// URL.
 * With one, a request as to a server, inside a tunnel that leads there. */
enum parsed http_parse_request(const struct target *target, struct span *bytes, struct http_head *head);
enum parsed http_parse_response(struct span *bytes, struct http_head *head, bool to_head_request);
/* Consumes as much as is known to be body. PARSE_DONE when that was its end. */
enum parsed http_scan_body(struct span *bytes, struct http_body *body);
/* The same, but it stops behind the first run of data, which it gives without its framing. */
enum parsed http_take_data(struct span *bytes, struct http_body *body, struct span *data);
/* Whether it may stand in a field's value. */
bool http_is_text(struct span text);
/* Whether a server answers it with the request itself. */
bool http_is_echoed(struct span method);
/* False if Max-Forwards makes us the request's last recipient. */
bool http_may_go_on(const struct http_head *head);

/* Writes the request line and Host, as a server or as another proxy expects them. */
void http_write_request_start(struct buffer *out, const struct http_head *head, bool to_proxy);
/* Writes the fields that are meant for the far end, leaving out those of this hop and Host. */
void http_write_fields(struct buffer *out, const struct http_head *head);
/* A whole response of our own. The text is cleaned for its places in the status line and the body. */
void http_write_error(struct buffer *out, unsigned status, const char *text);
