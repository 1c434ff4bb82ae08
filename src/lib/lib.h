/* libcordon's private declarations. The library spawns `cordon --serve`, and talks to it as
 * docs/protocol.md describes. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "cordon.h"
#include "protocol/wire.h"

enum {
        OUTPUT_WINDOW = 1 << 20
};

struct cordon_policy {
        struct arena arena;
        const char *program;
        VECTOR(struct policy_argument {
                const char *text;
                bool is_settings; /* the contents of a file, not a flag */
        })
        arguments;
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
        bool is_polling; /* one thread is in poll(), on behalf of all */
        bool has_ended;
        int last_id;
        bool has_wrapped; /* `last_id` has started again at 1 */
        VECTOR(struct lib_streams *) streams;
        json_t *replies; /* by id: the latest message about each open request, or null */
        json_t *events;
        json_int_t lost;
        int epoll_fd;       /* watches `socket` and `event_fd` */
        int event_fd;       /* readable while events are queued */
        int poller_wake_fd; /* an eventfd: wakes the polling thread when another has read the socket */
};

/* Spawns the supervisor, with `socket` as its control descriptor and `log` as its stderr. */
int policy_launch(const struct cordon_policy *policy, int socket, int log, pid_t *supervisor,
                  struct error *error);

/* A thread cancelled while holding the mutex would deadlock the others. Returns the state for
 * unlock_cancellable(). */
int lock_uncancellable(pthread_mutex_t *mutex);
void unlock_cancellable(pthread_mutex_t *mutex, int cancellation);

/* Steals the reference to `message`. `fds` may be NULL. */
int channel_send(struct cordon_sandbox *sandbox, json_t *message, const int *fds, size_t count);
int channel_send_input(struct cordon_sandbox *sandbox, int id, struct span bytes);
/* Sends a message under a new id, and returns that. */
int channel_request(struct cordon_sandbox *sandbox, json_t *message, const int *fds, size_t count);
/* Waits for the final reply, which the caller releases, and frees the id. With `accepts_start`, returns as
 * soon as the command has started. */
int channel_await(struct cordon_sandbox *sandbox, int id, bool accepts_start, json_t **reply,
                  struct error *error);

/* For these, the lock must be held. */
void channel_add_event(struct cordon_sandbox *sandbox, json_t *event);
/* Waits until this thread or another has read from the socket, or has called channel_wake_all(). */
void channel_await_change(struct cordon_sandbox *sandbox);
void channel_wake_all(struct cordon_sandbox *sandbox);
/* Makes room for the streams that a request asks for, if any. */
int lib_streams_add(struct cordon_sandbox *sandbox, int id, const json_t *request);
/* With 0, those of every command. */
void lib_streams_remove(struct cordon_sandbox *sandbox, int id);
/* Returns whether it was output in base64, which needs no jansson. */
bool lib_streams_take_line(struct cordon_sandbox *sandbox, struct span line);
/* Sees every other message. Returns whether it was only about a stream. */
bool lib_streams_take(struct cordon_sandbox *sandbox, const json_t *message);

/* Sends a request, and waits until it has been done or its command runs. Returns its id. If `done` isn't
 * NULL, it gets the reply to a request that is no command. */
int lib_request(struct cordon_sandbox *sandbox, json_t *message, const int *fds, size_t count, json_t **done,
                struct cordon_error *error);
/* Copies the message of a failure, and returns the outcome. */
int lib_report(int outcome, const struct error *cause, struct cordon_error *error);
