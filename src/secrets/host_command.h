/* Runs a line of shell on the host, and collects its output. It may use nothing that a sandbox can write. */
#pragma once

#include "base/buffer.h"
#include "plan/plan.h"
#include "plan/planted.h"

#define HOST_SHELL "/bin/sh"

enum {
        HOST_COMMAND_TIMEOUT_MS = 30 * 1000,
        MAX_HOST_COMMAND_OUTPUT = 32 * 1024
};

struct host_command {
        const char *line;
        unsigned timeout;    /* in milliseconds */
        int cancel;          /* ends the command by becoming readable; or -1 */
        bool is_interactive; /* it gets our stderr, and may ask on our terminal */

        struct arena arena;
        string_list environment; /* ends with NULL */
        struct buffer output;
        struct buffer stderr_tail; /* empty if it is interactive */
};

#define scoped_host_command scoped(host_command_free) struct host_command

/* The places that a sandbox can write, or could earlier. */
struct exposure host_command_exposure(const struct plan *plan);
/*
 * Makes `environment` from ours, without whatever leads to a place that a sandbox can write. Fails if the
 * line names such a place, directly or through a symlink or a script's interpreter.
 */
int host_command_vet(struct host_command *command, const struct plan *plan, struct error *error);
/* Runs it in /, waits for it, and fills `output`. The error quotes nothing that it has printed. */
int host_command_run(struct host_command *command, struct error *error);
void host_command_free(struct host_command *command);
