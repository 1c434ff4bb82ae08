/* What the parts of libcordon share. It starts `cordon --serve`, and speaks docs/protocol.md to it. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "cordon.h"
#include "protocol/wire.h"

struct cordon_policy {
        struct arena arena;
        const char *program;
        VECTOR(struct policy_word {
                const char *text;
                bool is_settings; /* the contents of a file, not a flag */
        })
        words;
};

struct cordon_command {
        json_t *fields; /* of its "spawn" message */
        VECTOR(int) fds;
};

struct cordon_sandbox {
        pid_t supervisor;
        int socket;

        pthread_mutex_t sending;
        struct wire out;

        pthread_mutex_t lock; /* for all below */
        pthread_cond_t changed;
        struct wire in;
        bool is_polling; /* some thread waits on the socket, for all of them */
        bool has_ended;
        int last_id;
        json_t *replies; /* by id: the latest message about each open request, or null */
        json_t *events;
        json_int_t lost;
        int pollable; /* an epoll descriptor, over the socket and the bell */
        int bell;     /* an eventfd, which is readable while events wait */
        int nudge;    /* an eventfd, for the polling thread: another has read in its place */
};

/* Starts the supervisor, with this end of the socket and the log. */
int policy_launch(const struct cordon_policy *policy, int socket, int log, pid_t *supervisor,
                  struct error *error);

/* Takes the message over. `fds` may be NULL. */
int link_send(struct cordon_sandbox *sandbox, json_t *message, const int *fds, size_t count);
/* Sends a message under a new id, and returns that. */
int link_request(struct cordon_sandbox *sandbox, json_t *message, const int *fds, size_t count);
/* Waits for the last reply, which the caller releases, and forgets the id; or only for a command's start. */
int link_await(struct cordon_sandbox *sandbox, int id, bool accepts_start, json_t **reply,
               struct error *error);
/* Queues an event. The lock must be held. */
void link_add_event(struct cordon_sandbox *sandbox, json_t *event);

/* Sends a request, and waits until it has been done or its command runs. Returns its id. */
int lib_request(struct cordon_sandbox *sandbox, json_t *message, const int *fds, size_t count,
                struct cordon_error *error);
/* Copies the message of a failure, and returns the outcome. */
int lib_report(int outcome, const struct error *cause, struct cordon_error *error);
