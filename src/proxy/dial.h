/* Connects outward: looks the name up, guards the addresses, and tries them side by side (RFC 8305). */
#pragma once

#include "proxy/state.h"

struct dial_order {
        struct target target;
        struct proxy_url route;
        enum {
                DIAL_GUARDED,
                DIAL_HOST_LOOPBACK,  /* the target's port on the host's loopback, whatever its name */
                DIAL_INNER_LOOPBACK, /* the same on the command's */
        } where;
};

struct dial_result {
        int fd; /* or a negative errno; -EPERM means that the guard refused */
        struct address address;
        const struct rule *rule;
        struct description why;
};

struct dial;

/* `done` is called from the loop, never from here, and the dial has been freed by then.
 * NULL if out of memory. */
struct dial *dial_start(struct proxy *proxy, const struct dial_order *order,
                        void (*done)(void *, const struct dial_result *), void *context);
void dial_cancel(struct dial *dial);

/* The guard's verdict on one address. False, with the result filled in, if it refuses. */
bool dial_may_reach(const struct policy *policy, const struct address *address, uint16_t port,
                    struct dial_result *result);
