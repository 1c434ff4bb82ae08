/* The lines that carry a stream's bytes, "input" and "output". They are most of the traffic, and jansson
 * takes a byte at a time, so these are written and read without it. */
#pragma once

#include "protocol/wire.h"

enum {
        MAX_DATA_SIZE = 64 << 10, /* per line: at six bytes for an escape, it fits WIRE_MAX_LINE */
        INPUT_WINDOW = 1 << 20
};

/* Appends an "input" line for descriptor 0, and otherwise an "output" line. Fails with -ENOMEM. */
int data_line_add(struct buffer *outbox, json_int_t id, int fd, struct span bytes);

struct data_line {
        json_int_t id;
        int fd;
        struct span encoded; /* not checked: if it isn't base64, the line may be anything */
};

/* Takes apart a line with base64, in the form that data_line_add() gives it. Any other spelling gives false,
 * and is left to jansson. */
bool data_line_read(struct span line, struct data_line *data);
