/* Framing for the JSON-lines control protocol, shared by cordon and libcordon: lines, descriptors passed
 * with SCM_RIGHTS, and strings that aren't UTF-8. docs/protocol.md describes the messages. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/packet.h"
#include "protocol/outline.h"

enum {
        PROTOCOL_VERSION = 1,
        WIRE_MAX_LINE = 1 << 20,
        WIRE_BATCH = 16 << 10 /* the most that wire_fill() reads */
};

#define scoped_json scoped(json_release) json_t *

static inline void json_release(json_t **json)
{
        json_decref(*json);
}

/* One connection's buffers. The caller owns the socket, which may be in its event loop, and passes it to
 * each call. */
struct wire {
        struct buffer input, outbox;
        struct fd_list arrived, leaving;
        bool is_skipping;       /* discarding the rest of an overlong line */
        struct outline outline; /* of that line */
        size_t searched;        /* how much of the input has no newline */
        unsigned line;          /* the number of the last one taken */
};

void wire_free(struct wire *wire);

/* One read, from a socket or anything else: the length, 0 at the end, or a negative errno. */
ssize_t wire_fill(struct wire *wire, int fd, int flags);
/* The next line that isn't blank, valid until the next call: 0, -EAGAIN if there is none, or -EMSGSIZE,
 * which leaves its outline. */
int wire_take_line(struct wire *wire, struct span *line);
/* The next received descriptor, or -1. They arrive in the order of their lines, and never after their
 * line. */
int wire_take_fd(struct wire *wire);

/* Duplicates `fd`, to be sent with the next line. */
int wire_attach(struct wire *wire, int fd);
/* Sends the whole outbox: 0, or a negative errno such as -EAGAIN. */
int wire_flush(struct wire *wire, int fd, int flags);
/* Appends a complete line or nothing. Steals the reference to `value`; NULL, from a failed allocation,
 * gives -ENOMEM. */
int line_add(struct buffer *outbox, json_t *value);

/* For a person to read: bytes that aren't UTF-8 are spelled \xNN. NULL gives null. */
json_t *json_text(const char *text);
/* A string, or {"base64": ...} where the bytes are not UTF-8. */
json_t *json_bytes(struct span bytes);
/* The same for a list that ends with NULL. */
json_t *json_strings(const char *const *list);
/* False if the value is neither form. */
bool json_get_bytes(const json_t *value, struct buffer *bytes);
/* The same as a C string, which lasts as long as both the value and the arena; NULL if it can't be one. */
const char *json_get_string(const json_t *value, struct arena *arena);

bool json_is_between(const json_t *value, json_int_t min, json_int_t max);

/* A member's text, or "". */
const char *message_text(const json_t *message, const char *key);
/* A member's number, or 0. */
json_int_t message_number(const json_t *message, const char *key);
bool message_is(const json_t *message, const char *type);
