/* The events file: one JSON line for each decision. docs/refusals.md describes the format. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"
#include "sandbox/sandbox.h"

struct run;

struct event {
        const char *kind, *action, *target;
        const struct rule *rule; /* or NULL */
        const char *reason;
        uint64_t sent, received;
        bool has_counts;
        enum refusal_kind refusal;
        const char *access; /* of a file: "read", "write" or "connect" */
};

struct events {
        struct run *run;
        int fd; /* or -1 */
        struct buffer outbox;
        struct timer retry;
        uint64_t lost;
        bool has_warned;
};

int events_open(struct events *events, struct run *run, struct error *error);
void events_write(struct events *events, const struct event *event);
void events_close(struct events *events);
