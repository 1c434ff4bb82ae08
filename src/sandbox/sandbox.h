/* Enforces a plan: starts init in new namespaces, and is the supervisor's line to it. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "plan/entrances.h"
#include "plan/plan.h"

/* What the command should find as the caller left it, although cordon changes its own. */
struct inheritance {
        sigset_t signal_mask;
        struct rlimit descriptors;
};

struct sandbox_config {
        const struct plan *plan;
        const struct entrances *entrances;
        char **arguments; /* copies: not the process's own */
        struct inheritance inheritance;
        char **command_line; /* the process's own arguments, which get wiped */
        int terminal;        /* the caller's, which the command's own stands in for; or -1 */
        bool foreground;     /* whether the command starts as its terminal's foreground job */
        int outputs[3];      /* by number: what replaces stdout or stderr, or -1 */
};

struct sandbox {
        pid_t init;
        int news;     /* readable when sandbox_receive() has something */
        int requests; /* each gets one reply, at once */
};

enum news_kind {
        NEWS_LISTENER, /* `fd` is the socket of entrance number `value` */
        NEWS_TERMINAL, /* `fd` is the master of the command's terminal */
        NEWS_STARTED,
        NEWS_STOPPED, /* by signal `value` */
        NEWS_REFUSED, /* `value` is an enum refusal_kind, and `text` its target */
        NEWS_ENDED,   /* `value` is the wait status. Nothing runs inside any more. */
        NEWS_FAILED,  /* `value` is the exit status to give, and `text` the reason */
};

enum refusal_kind {
        REFUSED_HOST,   /* by the proxy; init reports the rest */
        REFUSED_UNIX,   /* making a Unix socket */
        REFUSED_SOCKET, /* connecting to one */
        REFUSED_READ,
        REFUSED_WRITE,
        REFUSED_MKDIR,
        REFUSED_CHECKOUT, /* a write of git's, to a protected file */
        REFUSED_GIT_KEY,
        REFUSED_CALL,
};

enum {
        EXIT_CORDON = 125,
        EXIT_NOT_EXECUTABLE = 126,
        EXIT_NOT_FOUND = 127
};

struct news {
        enum news_kind kind;
        int value;
        char text[sizeof(struct error)];
};

/* The process must have no other threads yet. */
int sandbox_start(struct sandbox *sandbox, const struct sandbox_config *config, struct error *error);
/* Lets init build the view, and start the command. The plan's placeholders must exist by now. */
void sandbox_proceed(const struct sandbox *sandbox);
/* Kills whatever still runs, and waits until it is gone. */
void sandbox_end(struct sandbox *sandbox);

int sandbox_receive(const struct sandbox *sandbox, struct news *news, int *fd, struct error *error);

/* Signals the command, or its whole job as a terminal would. */
void sandbox_signal(const struct sandbox *sandbox, int signal, bool whole_job);
/* Lets the command's job go on, in the foreground of its terminal or in the background. */
void sandbox_continue(const struct sandbox *sandbox, bool in_foreground);

/* These return a descriptor or 0, or a negative errno. */
int sandbox_listen(const struct sandbox *sandbox, const struct entrance *entrance);
int sandbox_route(const struct sandbox *sandbox, const struct range *range);
/* A non-blocking TCP socket in the command's network namespace. */
int sandbox_socket(const struct sandbox *sandbox, int family);
