/*
 * The JSON-lines protocol, as far as both ends share it: lines, the descriptors that travel with them, and
 * strings of any bytes. docs/protocol.md describes the messages.
 */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/packet.h"

enum {
        PROTOCOL_VERSION = 1,
        LONGEST_LINE = 1 << 20
};

#define scoped_json scoped(json_release) json_t *

static inline void json_release(json_t **json)
{
        json_decref(*json);
}

/* It has no descriptor of its own: the owner, who may be watching that, names it in each call. */
struct wire {
        struct buffer input, outbox;
        struct fd_list arrived, leaving;
        bool is_skipping; /* the rest of a line that is too long */
        unsigned line;    /* the number of the last one taken */
};

void wire_free(struct wire *wire);

/* One read, from a socket or anything else: the length, 0 at the end, or a negative errno. */
ssize_t wire_fill(struct wire *wire, int fd, int flags);
/* The next line that isn't blank, valid until the next call: 0, -EAGAIN if there is none, or -EMSGSIZE. */
int wire_take_line(struct wire *wire, struct span *line);
/* Descriptors arrive in the order of their lines, and no later. -1 if there is none. */
int wire_take_fd(struct wire *wire);

/* Has a copy of a descriptor go with the next line. */
int wire_attach(struct wire *wire, int fd);
/* Sends all that waits: 0, or a negative errno such as -EAGAIN. */
int wire_flush(struct wire *wire, int fd, int flags);
/* Adds a line whole or not at all. Takes the value over; NULL, from running out of memory, is allowed. */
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

/* A member's text, or "". */
const char *message_text(const json_t *message, const char *key);
/* A member's number, or 0. */
json_int_t message_number(const json_t *message, const char *key);
bool message_is(const json_t *message, const char *type);
