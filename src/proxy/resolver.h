/* Looks names up on worker threads, which exist only while there are look-ups. */
#pragma once

#include "base/loop.h"
#include "base/memory.h"
#include "policy/host.h"

struct lookup {
        struct link link;
        char host[HOST_SIZE];
        int code; /* getaddrinfo()'s */
        VECTOR(struct address) addresses;
        /* Called on the loop's thread. The look-up is freed when it returns. */
        void (*done)(void *context, const struct lookup *lookup);
        void *context;
};

struct resolver {
        struct watch watch;
        struct resolver_queue *queue; /* shared with the threads, which may outlive the resolver */
};

/* The resolver starts zeroed. NULL if no look-up could be started. */
struct lookup *lookup_start(struct resolver *resolver, struct loop *loop, const char *host,
                            void (*done)(void *, const struct lookup *), void *context);
void lookup_cancel(struct resolver *resolver, struct lookup *lookup);
void resolver_close(struct resolver *resolver);
