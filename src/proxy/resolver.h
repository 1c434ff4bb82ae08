/* Runs getaddrinfo() on worker threads, which exist only while there are look-ups. Concurrent callers for
 * one name share a look-up, and its addresses are cached for a second. */
#pragma once

#include "base/loop.h"
#include "base/memory.h"
#include "policy/host.h"

struct lookup_result {
        const char *failure; /* or NULL */
        bool is_unknown;     /* DNS failed, rather than a local resource */
        const struct address *addresses;
        size_t count;
};

/* One caller's pending look-up. It starts zeroed. */
struct lookup {
        struct link link;
        void (*done)(struct lookup *lookup, const struct lookup_result *result);
};

/* Zero-initialise it, and set `open_file` and `context`. */
struct resolver {
        int (*open_file)(void *context, unsigned index); /* see replaced_files_fetch(); may be NULL */
        void *context;
        struct watch watch;
        struct resolver_queue *queue; /* shared with the threads, which may outlive the resolver */
        struct query *cache[128];     /* by the name's hash; a collision evicts */
};

/* `done` is called once, on this thread, possibly before this returns. It must not start another look-up. */
void lookup_start(struct resolver *resolver, struct loop *loop, struct lookup *lookup, const char *host,
                  void (*done)(struct lookup *, const struct lookup_result *));
/* Does nothing if the look-up isn't pending. */
void lookup_cancel(struct resolver *resolver, struct lookup *lookup);
/* No look-up may be pending. */
void resolver_close(struct resolver *resolver);
