/* Converts between a "spawn" message and a struct launch, in both directions. */
#pragma once

#include <sys/ioctl.h>

#include "init/launch.h"
#include "protocol/wire.h"

#include "base/error.h"

struct spawn_request {
        struct launch launch; /* its directory and environment are NULL where the message gives none */
        json_int_t id;
        bool captures;
        size_t window;            /* or 0 */
        const char *const *added; /* variables; or NULL */
        const json_t *message;
        struct arena arena;
        string_list environment; /* the message's, after the policy's filtering */
        struct fd_list owned;
};

#define scoped_spawn_request scoped(spawn_request_free) struct spawn_request

/* `spawn` points into the message. Of stdin, stdout and stderr, it passes only what the message gives. */
int spawn_request_read(struct spawn_request *spawn, json_t *message, struct wire *wire, struct error *error);
/* Passes `fd` to the command, and takes ownership of it. If it is -1, fails with errno. */
int spawn_request_pass(struct spawn_request *spawn, int fd, unsigned number, struct error *error);
bool spawn_request_passes(const struct spawn_request *spawn, unsigned number);
void spawn_request_free(struct spawn_request *spawn);

/* Reads the members "rows" and "columns". */
int read_terminal_size(const json_t *object, struct winsize *size, struct error *error);

int spawn_request_write(struct wire *wire, const struct launch *launch, json_int_t id);
