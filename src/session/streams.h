/* Relays a command's stdin, stdout and stderr, or its pty, in the protocol's lines, with flow control. */
#pragma once

#include <sys/ioctl.h>

#include "base/buffer.h"
#include "base/loop.h"
#include "protocol/wire.h"

struct peer;

struct stream {
        struct streams *streams;
        struct watch watch;
        struct link waiting; /* in its peer's `waiting`, while the peer is behind */
        struct buffer held;  /* input that the command has not taken; or what a pty had at the exit */
        size_t unacknowledged, total;
        bool is_open; /* for a pty, also before its master has arrived */
        bool is_paused;
        bool is_at_end; /* the peer's "close" waits: for `held` to drain, or for a pty's command to start */
};

struct streams {
        /* Set by the owner. */
        struct loop *loop;
        struct peer *peer;
        json_int_t id;
        size_t window; /* for each output; 0 if the peer doesn't acknowledge */
        /* An output has closed by itself. May free the streams. */
        void (*on_close)(struct streams *streams);
        /* The peer has closed the pty. */
        void (*on_hang_up)(struct streams *streams);

        struct stream each[3];
        bool is_released;
        bool is_pty, is_mid_line;
        struct winsize size;
};

/* Returns the command's end of a pipe for descriptor 0, 1 or 2; or -1 and errno. */
int streams_open_pipe(struct streams *streams, unsigned number);
void streams_expect_pty(struct streams *streams);
/* Takes ownership of the master. */
int streams_attach_pty(struct streams *streams, int master);
/* The peer has been told of the start. Until then, nothing is relayed. */
void streams_release(struct streams *streams);
/*
 * The command has exited. Without a window, this relays all that it wrote. With one, `pending` gets how much
 * of that is still to come on descriptors 1 and 2.
 */
void streams_finish(struct streams *streams, json_int_t pending[2]);
bool streams_have_output(const struct streams *streams);
/* Closes them without telling the peer. */
void streams_drop(struct streams *streams);

int streams_take_input(struct streams *streams, struct span bytes, struct error *error);
/* Handles the messages "close", "consumed" and "resize". */
int streams_take_message(struct streams *streams, const json_t *message, struct error *error);
/* The peer has read some of its outbox. */
void streams_resume(struct peer *peer);
