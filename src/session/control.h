/*
 * The control channel: the supervisor's end of the JSON-lines protocol. Its peers are --control-fd, and a
 * session's clients.
 */
#pragma once

#include "base/loop.h"
#include "policy/host.h"
#include "protocol/wire.h"

struct gateway;
struct monitor_link;
struct policy;
struct run;
struct server;
struct ui_ops;

/* Commands whose ids and numbers are both consecutive. */
struct id_run {
        json_int_t id;
        unsigned number, count;
};

struct peer {
        struct link link;
        struct control *control;
        struct watch watch;
        struct wire wire;
        bool is_socket;
        bool wants_events, wants_refusals, wants_questions;
        bool has_had_events;
        bool wants_warnings;           /* also while it has no command running */
        bool is_adding;                /* its "add" is pending, so it gets the warning if init can't listen */
        json_int_t lost;               /* events that it was too far behind for */
        json_t *deferred;              /* replies that wait until init has made the new listeners; or NULL */
        struct list waiting;           /* the output streams that wait for its outbox to drain */
        struct buffer data;            /* of the last "input" line */
        bool must_wipe;                /* its input buffer has held other lines, which may have secrets */
        VECTOR(struct id_run) history; /* its commands so far, to signal their leftover processes */
        bool has_lost_history;         /* `history` has overflowed, and dropped its older half */
};

struct control {
        struct run *run;
        const struct policy *policy;
        struct loop *loop;
        struct gateway *gateway;
        const struct ui_ops *ui;
        const struct monitor_link *monitor;
        struct server *server; /* NULL in a plain run */

        struct list peers;
        struct peer *owner; /* the one on --control-fd, while it is there */
        bool takes_questions;
        struct list questions;
        unsigned last_id;
        json_t *undelivered; /* warnings from when there was no peer */
};

#define peers_each(each, control) \
        for (struct peer *each = peer_at((control)->peers.first); each; each = peer_at(each->link.next))

static inline struct peer *peer_at(struct link *link)
{
        return link ? container_of(link, struct peer, link) : NULL;
}

/*
 * Makes this the run's control channel. Lines already waiting on --control-fd apply before the command
 * starts.
 */
void control_attach(struct control *control, struct run *run, struct server *server);
/* Adds a peer and sends it the greeting. Takes ownership of the socket. */
void control_admit(struct control *control, int socket);
/* The sandbox is ready for commands. */
void control_greet_owner(struct control *control);

void control_warn(struct control *control, const char *text);

/* Takes ownership of the value. It never waits for the peer, which may be NULL. */
void peer_send(struct peer *peer, json_t *message);
void peer_send_output(struct peer *peer, json_int_t id, int fd, struct span bytes);
void peer_warn(struct peer *peer, const char *text);
/* Sends it the warnings that arose while no peer was listening. */
void control_pass_warnings(struct peer *peer);
/* Whether its outbox is so full that more output should be held back. */
bool peer_is_behind(const struct peer *peer);
