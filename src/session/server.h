/* For sessions and --serve: a run whose sandbox outlives its commands, and takes them from peers. */
#pragma once

#include "init/launch.h"
#include "session/remotes.h"
#include "session/session.h"
#include "supervisor/gateway.h"
#include "supervisor/job.h"

struct server {
        /* Set by the caller. */
        int name;      /* a session's socket, from session_claim(); else -1 */
        json_t *rules; /* from session_list_rules(), or NULL */
        uint64_t digest;

        /* The parts of the run that it uses. */
        const struct policy *policy;
        const struct plan *plan;
        struct loop *loop;
        struct sandbox *sandbox;
        const struct monitor_link *monitor;
        struct list *jobs;
        struct gateway *gateway;
        const struct ui_ops *ui;

        int admitted, admitting; /* our end and the monitor's of the channel for clients, or -1 */
        struct control control;
        struct inheritance inheritance; /* for a command that brings none */
        int workdir;                    /* held so its inode isn't reused; <= 0 if not open */
        struct remotes remotes;
        struct watch clients, signals;
        struct timer idle, retry;
        bool has_tampered; /* as the last review found */
        bool is_ready, is_over;
};

/* Makes the run a server: it takes its jobs from the peers of its control channel. */
void server_attach(struct server *server, struct run *run);
/* Fails if no more commands should be run. */
int server_check(const struct server *server, struct error *error);
/* Call when a command has ended. */
void server_restart_idle_timer(struct server *server);
/* Frees the session's name, and has init end the commands; see sandbox_stop(). */
void server_stop(struct server *server, bool at_once);

json_t *server_greeting(const struct server *server);
json_t *server_status(const struct server *server);
