/* Streaming search and replace. It finds matches that span two reads. No I/O. */
#pragma once

#include "proxy/http.h"

/* A base64 digit next to a match, which has some bits of the secret and some of its neighbour. */
struct shared_digit {
        uint8_t mask; /* the secret's bits; 0 if there is no such digit */
        uint8_t bits; /* what to put in their place */
};

struct replacement {
        struct span from;
        const char *to;      /* as long as `from` */
        struct span resized; /* if set, it is used instead of `to` wherever the length may change */
        struct shared_digit before, after;
        size_t lead; /* how many bytes at the start of `from` the receiver may learn; see rewriter_flush() */
};

/* It starts zeroed. */
struct rewriter {
        VECTOR(struct replacement) replacements; /* the longest first */
        int max_byte_class;                      /* the highest byte_class() in any of them */
        bool has_resized;                        /* any of them has `resized` */
        bool may_resize;                         /* set by the caller, if the body's framing allows it */
        bool adds_chunks;                        /* likewise: a counted body goes out chunked */
        struct buffer held;
        size_t flushed; /* bytes at the start of `held` that have gone out, and are kept only to match */
        bool may_flush; /* rewriter_flush() has not seen what is held now */
        struct {
                uint8_t header[14];
                size_t header_length;
                uint64_t left;
        } frame;
};

/* The strings are not copied. 0, or -ENOMEM. */
int rewriter_add(struct rewriter *rewriter, struct replacement replacement);
void rewriter_free(struct rewriter *rewriter);

/* Replaces in a complete text, whose length may change. */
void rewriter_apply(const struct rewriter *rewriter, struct buffer *text);
/* Feeds in more data, and returns what is safe to forward, valid until the next call. */
struct span rewriter_feed(struct rewriter *rewriter, struct span data, bool is_last);
/* Consumes an HTTP body like http_scan_body(), and writes the result to `out`. A chunked body is
 * re-chunked, without extensions or trailers. */
enum parsed rewriter_feed_body(struct rewriter *rewriter, struct span *bytes, struct http_body *body,
                               struct buffer *out);
/* For when the sender has paused in a body: writes out what is held back, as far as that is safe. */
void rewriter_flush(struct rewriter *rewriter, const struct http_body *body, struct buffer *out);
/* The same for WebSocket frames from the server (RFC 6455, section 5.2), one frame at a time. */
void rewriter_feed_frames(struct rewriter *rewriter, struct span bytes, struct buffer *out);
