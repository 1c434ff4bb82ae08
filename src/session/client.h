/* The client's end of the protocol: queries a session, and runs one command in it. */
#pragma once

#include "supervisor/console.h"
#include "supervisor/events.h"

struct client {
        struct watch watch;
        struct wire wire;
        json_t *greeting;
        bool has_started;
        bool is_open;  /* `watch.fd` is ours to close: the watch has not been started */
        pid_t stopped; /* the session's stopped process, if client_open() failed on that */

        /* For client_run_command(). */
        struct ui_ops ui;
        struct loop loop;
        struct console console;
        json_t *questions; /* by host, an array of ids: each command asks for itself */
        struct error *error;
        int outcome;
};

#define scoped_client scoped(client_close) struct client

/* -ECONNREFUSED if there is no such session, or it has just ended. */
int client_open(struct client *client, const char *name, struct error *error);
void client_close(struct client *client);

/* Sends a message that has only a type. */
int client_request(struct client *client, const char *type, struct error *error);
/* Waits for the next message, which is the caller's to release. -EPIPE if the session has ended. */
int client_receive(struct client *client, json_t **message, struct error *error);
/* Fails, naming a rule that differs, unless the policy is the session's. */
int client_compare_rules(struct client *client, const struct policy *policy, const char *name,
                         struct error *error);
/* Asks the session to add the hosts and ports among these flags. "done" or "error" follows. */
int client_add_rules(struct client *client, struct policy *flags, struct error *error);

/* Sets up the console, which the user interface may need. */
void client_prepare(struct client *client, const struct policy *policy);
/* Like run_command(). */
int client_run_command(struct client *client, char **arguments, const char *directory, struct error *error);
