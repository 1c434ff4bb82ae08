/* A non-blocking socket with a buffer each way. Its readiness is edge-triggered, and remembered here. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"
#include "proxy/tls.h"

struct stream {
        struct watch watch;
        void (*woken)(struct stream *stream);
        struct tls_session *tls; /* its own, or NULL. The buffers and the counts are of what is inside. */
        struct buffer in, out;
        bool readable, writable;
        bool is_ending;  /* the peer has sent all that it will */
        bool ended;      /* nothing more will come */
        bool broken;     /* and that was not by a clean close */
        bool has_urgent; /* splice() can't get past an urgent byte, and read() can */
        bool is_wide;
        uint64_t received, sent;
};

/* Takes the socket over. */
int stream_open(struct stream *stream, struct loop *loop, int fd, void (*woken)(struct stream *));
/* Makes an open stream's socket another's, which must be closed. The buffers must be empty. */
void stream_hand_over(struct stream *stream, struct stream *heir, void (*woken)(struct stream *));
void stream_close(struct stream *stream);
/* Closes with a reset, so that the peer can't mistake what it got for the whole. */
void stream_abort(struct stream *stream);

static inline bool stream_is_open(const struct stream *stream)
{
        return stream->watch.loop;
}

/* Reads once, unless `in` holds `limit` bytes. True if anything changed: bytes came, or the end did. */
bool stream_fill(struct stream *stream, size_t limit);
/* Writes what it can of `out`: 1 if all is written, 0 if some must wait, or a negative errno. */
int stream_flush(struct stream *stream);
/* The same for bytes that stream_shut() will follow, so that they can leave in one packet with the end. */
int stream_flush_last(struct stream *stream);
/* Lets the peer get further ahead. For a fast one, whose bytes we have no trouble passing on. */
void stream_widen(struct stream *stream);
/* Sends what the kernel has been asked to hold back. */
void stream_push(const struct stream *stream);
/* Whether a third of the kernel's buffer is free. If not, the stream is woken when it is. */
bool stream_has_room(struct stream *stream);
/* Says that nothing more will be written; false if that must wait. */
bool stream_shut(struct stream *stream);
/* 1 when done, 0 to wait, or negative: -EKEYREJECTED if it was for the peer's certificate. */
int stream_shake_hands(struct stream *stream, struct description *why);
/* Drops the front of `in`, up to where a parser has left `rest`. */
void stream_consume_to(struct stream *stream, struct span rest);
/* Notes what a read's result means: its length, 0, or a negative errno. True as for stream_fill(). */
bool stream_note_read(struct stream *stream, ssize_t result);
/* The same for a write. It returns the errno, or else 0. */
int stream_note_write(struct stream *stream, ssize_t result);
