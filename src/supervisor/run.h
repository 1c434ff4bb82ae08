/* One run: joins the plan, the sandbox and the proxy, and sees the command through. */
#pragma once

#include "proxy/proxy.h"
#include "sandbox/sandbox.h"
#include "supervisor/control.h"
#include "supervisor/events.h"
#include "supervisor/gate.h"
#include "supervisor/terminal.h"

/* The run's way to a person. The supervisor itself never prints. */
struct front {
        void *context;
        void (*warn)(void *context, const char *text);
        void (*event)(void *context, const struct event *event);
        /* Asks on the terminal, and later calls proxy_answer(). NULL if there is no terminal to ask on. */
        bool (*ask)(void *context, const struct target *target);
        /* The command has ended: give the terminal back. */
        void (*end)(void *context);
};

struct run {
        /* Set by the caller. */
        struct policy *policy;
        struct plan *plan; /* surveyed */
        char **arguments;
        char **command_line; /* the process's own arguments */
        struct front front;

        struct loop loop;
        struct sandbox sandbox;
        struct entrances entrances;
        struct proxy *proxy;
        struct watch news, signals;
        struct terminal terminal;
        struct gate gates[2];
        struct events events;
        struct control control;
        bool is_stopping; /* we have passed SIGTSTP on, and will stop when the command has */

        bool is_abandoned; /* told to terminate while waiting to write the last output */

        /* How it went. */
        bool is_over;
        int status; /* to exit with */
        enum interrupt {
                NOT_INTERRUPTED,
                CTRL_C_SEEN_BY_ALL,
                CTRL_C_SEEN_BY_COMMAND
        } interrupt; /* that killed it */
        struct error *error;
        int outcome;
};

/* Fails if the command could not be started, or not be watched to its end; `status` is set either way. */
int run_command(struct run *run, struct error *error);

/* For the supervisor's parts. */
void run_warn(struct run *run, const char *format, ...) printf_like(2, 3);
