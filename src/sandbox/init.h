/* PID 1 of the sandbox: what its parts share. It keeps its capabilities, in the new user namespace only. */
#pragma once

#include "base/loop.h"
#include "sandbox/cover.h"
#include "sandbox/feed.h"
#include "sandbox/network.h"
#include "sandbox/sandbox.h"
#include "sandbox/unix.h"
#include "sandbox/view.h"

struct request {
        enum {
                REQUEST_GO,
                REQUEST_SIGNAL,
                REQUEST_SIGNAL_JOB,
                REQUEST_CONTINUE,
                REQUEST_LISTEN,
                REQUEST_ROUTE,
                REQUEST_SOCKET
        } kind;
        int value;
        struct entrance entrance;
        struct range range;
};

/* A descriptor that the command gets. */
struct passed_fd {
        int number;
        int original;    /* of a file that was opened again read-only, to hand the offset back; or -1 */
        bool is_exposed; /* a read-only file that could not be */
};

struct init {
        const struct sandbox_config *config;
        const struct plan *plan;
        int news, requests;
        struct loop loop;
        struct watch on_request, on_child, on_spawn, on_notification;

        struct network network;
        struct props props;
        VECTOR(struct passed_fd) passed;
        int terminal; /* the slave, or -1 */
        int ruleset;  /* Landlock's, or -1 */
        struct unix_broker unix_broker;
        struct coverer coverer;
        struct feed feed;
        struct arena arena;
        string_list *own_urls; /* for each of the plan's git_configs, the remotes that the command added */

        pid_t command;
        int sent_to_command; /* the last signal that the rest of its job did not get */
        int status;
        struct timer grace;
        bool has_ids, ignores_children;
};

void wipe_strings(char **list);

_Noreturn void init_main(const struct sandbox_config *config, int news, int requests);

/* Best effort where the supervisor is not reading: it must never be able to stall init for long. */
int init_tell(const struct init *init, enum news_kind kind, int value, const char *text, int fd);
/* Ends the command, because something can no longer be enforced. */
_Noreturn void init_abort(struct init *init, const struct error *error);
