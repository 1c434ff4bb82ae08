/*
 * Either end of a pipe can be opened from the other through /proc/self/fd, and no mount or Landlock rule has
 * a say. With `curl ... | sh`, the command could so write the rest of the script that called it. So a piped
 * stdin is fed to it through a pipe of our own. The caller's loses only what the command has really read.
 */
#pragma once

#include "base/loop.h"

struct feed {
        struct watch source, sink;
        size_t lent;  /* copied to the sink, and still in the source */
        int drain[2]; /* a pipe through which bytes leave the source; or zeros */
};

/* Returns the command's end of the new pipe. */
int feed_start(struct feed *feed, struct loop *loop, int source);
void feed_stop(struct feed *feed);
