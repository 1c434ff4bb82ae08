/* In `cordon --ask ... | tee`, the command reaches the screen through a pipe.
 * A gate lets us hold that back too. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"

struct console;

struct gate {
        struct watch from, to;
        struct buffer bytes;
        bool is_held;
};

/* Puts a gate on each of stdout and stderr that is a pipe.
 * `outputs`, by number, gets the ends for the command. */
int gates_open(struct gate gates[2], struct loop *loop, int outputs[3], struct error *error);
void gates_hold(struct gate gates[2], bool held);
/* Passes on what is left. The command must have ended. */
void gates_close(struct gate gates[2], struct console *console);
