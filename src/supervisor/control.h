/* The control channel: JSON lines that change the domain lists,
 * and on a socket, questions and their answers. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"
#include "policy/host.h"

struct run;

struct control {
        struct run *run;
        struct watch watch;
        bool is_socket;
        struct buffer input, outbox;
        bool is_skipping; /* the rest of a line that is too long */
        unsigned line;
        struct list questions;
        unsigned last_id;
};

/* Lines that are waiting already count from the start. */
int control_open(struct control *control, struct run *run, struct error *error);
bool control_ask(struct control *control, const struct target *target);
void control_close(struct control *control);
