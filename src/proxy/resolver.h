/* Looks names up on worker threads, which exist only while there are look-ups. All who ask for one name share
 * a look-up, and for a second afterwards its addresses. */
#pragma once

#include "base/loop.h"
#include "base/memory.h"
#include "policy/host.h"

struct findings {
        const char *failure; /* or NULL */
        bool is_unknown;     /* the failure is the name's or its servers', and not ours */
        const struct address *addresses;
        size_t count;
};

/* One who waits for a name. It starts zeroed. */
struct lookup {
        struct link link;
        void (*done)(struct lookup *lookup, const struct findings *findings);
};

/* It starts zeroed. */
struct resolver {
        struct watch watch;
        struct resolver_queue *queue; /* shared with the threads, which may outlive the resolver */
        struct query *recent[128];    /* by the name's hash; a newcomer takes the place over */
};

/* `done` is called once, on this thread, and perhaps from here. It must not start another look-up. */
void lookup_start(struct resolver *resolver, struct loop *loop, struct lookup *lookup, const char *host,
                  void (*done)(struct lookup *, const struct findings *));
/* Harmless if it isn't waiting. */
void lookup_cancel(struct resolver *resolver, struct lookup *lookup);
/* No one may be waiting. */
void resolver_close(struct resolver *resolver);
