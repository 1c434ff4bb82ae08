#include "proxy/resolver.h"

#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "base/shortage.h"
#include "base/thread.h"

enum {
        MOST_THREADS = 64,
        FRESH_FOR = 1000 * 1000 * 1000 /* getaddrinfo() doesn't tell the time to live */
};

struct query {
        /* A thread has these to itself between taking the query off one list and putting it on the other. */
        struct link link;
        char host[HOST_SIZE];
        int code, system_code; /* getaddrinfo()'s, and errno */
        VECTOR(struct address) addresses;

        struct list lookups;
        int64_t answered; /* when; 0 until the loop has heard */
};

struct resolver_queue {
        pthread_mutex_t mutex;
        struct list waiting, finished;
        size_t threads;
        int bell; /* -1 once the resolver has closed */
};

static void query_free(struct query *query)
{
        vector_free(&query->addresses);
        free(query);
}

/* Called with the mutex held. The last user of a closed queue frees it. */
static void leave(struct resolver_queue *queue)
{
        bool is_last = queue->bell < 0 && !queue->threads;

        for (struct link *link; is_last && (link = list_pop(&queue->finished));)
                query_free(holder_of(link, struct query, link));
        pthread_mutex_unlock(&queue->mutex);
        if (is_last)
                free(queue);
}

static void look_up(struct query *query)
{
        const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
        struct addrinfo *results;
        struct address address;

        errno = 0;
        query->code = getaddrinfo(query->host, NULL, &hints, &results);
        query->system_code = errno;
        if (query->code)
                return;
        for (const struct addrinfo *result = results; result; result = result->ai_next)
                if (address_from_socket(result->ai_addr, &address, NULL) &&
                    vector_push(&query->addresses, address) < 0)
                        query->code = EAI_MEMORY;
        freeaddrinfo(results);
}

static void *work(void *argument)
{
        struct resolver_queue *queue = argument;

        pthread_mutex_lock(&queue->mutex);
        for (struct link *link; (link = list_pop(&queue->waiting));) {
                pthread_mutex_unlock(&queue->mutex);
                look_up(holder_of(link, struct query, link));
                pthread_mutex_lock(&queue->mutex);
                list_append(&queue->finished, link);
                if (queue->bell >= 0)
                        eventfd_write(queue->bell, 1);
        }
        queue->threads--;
        leave(queue);
        return NULL;
}

static struct query **place_for(struct resolver *resolver, const char *host)
{
        return &resolver->recent[hash_more(HASH_START, span_of(host)) % COUNT(resolver->recent)];
}

/* One that is under way is freed when it comes back. */
static void vacate(struct query **place)
{
        if (*place && (*place)->answered)
                query_free(*place);
        *place = NULL;
}

static void drop(struct resolver *resolver, struct query *query)
{
        struct query **place = place_for(resolver, query->host);

        if (*place == query)
                *place = NULL;
        query_free(query);
}

static void tell(struct lookup *lookup, const struct query *query)
{
        struct findings findings = { .addresses = query->addresses.items, .count = query->addresses.count };
        int cause = query->code == EAI_MEMORY ? ENOMEM : query->system_code;

        /* Without a descriptor to read its settings by, glibc may say that there is no such name. */
        bool is_our_fault = is_shortage(cause) || cause == ENOBUFS;
        if (query->code)
                findings = (struct findings){ is_our_fault || query->code == EAI_SYSTEM
                                                      ? strerror(cause)
                                                      : gai_strerror(query->code),
                                              !is_our_fault };
        lookup->done(lookup, &findings);
}

static void on_bell(struct watch *watch, uint32_t events)
{
        struct resolver *resolver = holder_of(watch, struct resolver, watch);
        struct resolver_queue *queue = resolver->queue;
        eventfd_t rings;

        (void)events;
        eventfd_read(watch->fd, &rings);
        for (;;) {
                pthread_mutex_lock(&queue->mutex);
                struct link *link = list_pop(&queue->finished);
                pthread_mutex_unlock(&queue->mutex);
                if (!link)
                        return;

                struct query *query = holder_of(link, struct query, link);
                query->answered = loop_time();
                while ((link = list_pop(&query->lookups)))
                        tell(holder_of(link, struct lookup, link), query);
                if (query->code || *place_for(resolver, query->host) != query)
                        drop(resolver, query);
        }
}

static int open_queue(struct resolver *resolver, struct loop *loop)
{
        TRY(watch_start(&resolver->watch, loop, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), EPOLLIN, on_bell));
        if (!(resolver->queue = malloc(sizeof(*resolver->queue)))) {
                watch_stop(&resolver->watch);
                return -ENOMEM;
        }
        *resolver->queue =
                (struct resolver_queue){ .mutex = PTHREAD_MUTEX_INITIALIZER, .bell = resolver->watch.fd };
        return 0;
}

static int start_query(struct resolver *resolver, struct loop *loop, const char *host, struct query **place)
{
        if (!resolver->queue)
                TRY(open_queue(resolver, loop));

        struct resolver_queue *queue = resolver->queue;
        struct query *query = calloc(1, sizeof(*query));
        if (!query)
                return -ENOMEM;
        snprintf(query->host, sizeof(query->host), "%s", host);

        pthread_mutex_lock(&queue->mutex);
        if (queue->threads < MOST_THREADS && thread_start(work, queue) == 0)
                queue->threads++;
        if (queue->threads) {
                list_append(&queue->waiting, &query->link);
                *place = query;
        } else {
                free(query);
        }
        pthread_mutex_unlock(&queue->mutex);
        return *place ? 0 : -EAGAIN;
}

void lookup_start(struct resolver *resolver, struct loop *loop, struct lookup *lookup, const char *host,
                  void (*done)(struct lookup *, const struct findings *))
{
        struct query **place = place_for(resolver, host);

        if (*place && (strcmp((*place)->host, host) != 0 ||
                       ((*place)->answered && loop_time() - (*place)->answered > FRESH_FOR)))
                vacate(place);

        int outcome = *place ? 0 : start_query(resolver, loop, host, place);
        lookup->done = done;
        if (outcome < 0)
                done(lookup, &(struct findings){ strerror(-outcome) });
        else if ((*place)->answered)
                tell(lookup, *place);
        else
                list_append(&(*place)->lookups, &lookup->link);
}

void lookup_cancel(struct resolver *resolver, struct lookup *lookup)
{
        if (!lookup->link.list)
                return;

        struct query *query = holder_of(lookup->link.list, struct query, lookups);
        list_remove(&lookup->link);
        pthread_mutex_lock(&resolver->queue->mutex);
        if (!query->lookups.count && query->link.list == &resolver->queue->waiting) {
                list_remove(&query->link);
                drop(resolver, query);
        }
        pthread_mutex_unlock(&resolver->queue->mutex);
}

void resolver_close(struct resolver *resolver)
{
        if (!resolver->queue)
                return;
        array_each(place, resolver->recent)
                vacate(place);
        pthread_mutex_lock(&resolver->queue->mutex);
        resolver->queue->bell = -1;
        leave(resolver->queue);
        watch_stop(&resolver->watch);
        resolver->queue = NULL;
}
