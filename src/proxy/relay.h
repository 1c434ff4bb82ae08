/* Moves bytes from one stream to another: in bulk through a pipe, so that they stay in the kernel. */
#pragma once

#include "proxy/filter.h"
#include "proxy/stream.h"

/* A flow borrows a pipe only while bytes are in it.
 * When all are lent, it copies through its streams' buffers. */
enum {
        MOST_PIPES = 16
};

struct pipes {
        int spare[MOST_PIPES][2];
        size_t spare_count, count;
};

/* One direction of a tunnel. It starts zeroed. */
struct flow {
        int pipe[2];
        size_t piped;
        struct filter *frames; /* for what a WebSocket's server sends; or NULL */
        bool is_bulk;          /* it last had so much to move that a pipe is worth its extra system call */
        bool expects_more;     /* so the kernel has been asked to hold back a packet that isn't full */
        bool is_done;
};

/* Moves one batch; true if there may be more to do at once. The end is passed on as a half-close, unless
 * `is_last` says that the caller will then close both streams. */
bool flow_move(struct flow *flow, struct stream *from, struct stream *to, bool is_last, struct pipes *pipes);
void flow_close(struct flow *flow, struct pipes *pipes);
void pipes_close(struct pipes *pipes);
