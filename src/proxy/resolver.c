#include "proxy/resolver.h"

#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "base/process.h"
#include "base/resolver_files.h"

enum {
        MAX_THREADS = 64,
        CACHE_TTL_NS = 1000 * 1000 * 1000 /* getaddrinfo() doesn't tell the time to live */
};

struct query {
        /* A worker owns these from taking the query off `waiting` until it puts it on `finished`. */
        struct link link;
        char host[HOST_SIZE];
        struct replaced_files files;
        int code, system_code; /* getaddrinfo()'s, and errno */
        VECTOR(struct address) addresses;

        struct list lookups;
        int64_t answered; /* when the event loop got the result; 0 until then */
};

struct resolver_queue {
        pthread_mutex_t mutex;
        struct list waiting, finished;
        size_t threads;
        int event_fd; /* -1 once the resolver has closed */
};

static void query_free(struct query *query)
{
        replaced_files_close(&query->files);
        vector_free(&query->addresses);
        free(query);
}

/* Called with the mutex held. The last user of a closed queue frees it. */
static void unlock_queue(struct resolver_queue *queue)
{
        bool is_last = queue->event_fd < 0 && !queue->threads;

        for (struct link *link; is_last && (link = list_pop(&queue->finished));)
                query_free(container_of(link, struct query, link));
        pthread_mutex_unlock(&queue->mutex);
        if (is_last)
                free(queue);
}

static void call_getaddrinfo(void *argument)
{
        struct query *query = argument;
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

static void look_up(struct query *query)
{
        int outcome = replaced_files_use(&query->files, call_getaddrinfo, query);

        replaced_files_close(&query->files);
        if (outcome < 0) {
                query->code = EAI_SYSTEM;
                query->system_code = -outcome;
        }
}

static void *work(void *argument)
{
        struct resolver_queue *queue = argument;

        pthread_mutex_lock(&queue->mutex);
        for (struct link *link; (link = list_pop(&queue->waiting));) {
                pthread_mutex_unlock(&queue->mutex);
                look_up(container_of(link, struct query, link));
                pthread_mutex_lock(&queue->mutex);
                list_append(&queue->finished, link);
                if (queue->event_fd >= 0)
                        eventfd_write(queue->event_fd, 1);
        }
        queue->threads--;
        unlock_queue(queue);
        return NULL;
}

static struct query **cache_slot(struct resolver *resolver, const char *host)
{
        return &resolver->cache[hash_more(HASH_START, span_of(host)) % COUNT(resolver->cache)];
}

/* A query in progress is freed later, by on_event_fd(). */
static void evict(struct query **slot)
{
        if (*slot && (*slot)->answered)
                query_free(*slot);
        *slot = NULL;
}

static void drop(struct resolver *resolver, struct query *query)
{
        struct query **slot = cache_slot(resolver, query->host);

        if (*slot == query)
                *slot = NULL;
        query_free(query);
}

static void deliver(struct lookup *lookup, const struct query *query)
{
        struct lookup_result result = { .addresses = query->addresses.items,
                                        .count = query->addresses.count };
        int cause = query->code == EAI_MEMORY ? ENOMEM : query->system_code;

        /* If it can't open its configuration (EMFILE), glibc may return EAI_NONAME, so check errno too. */
        bool is_our_fault = is_resource_error(cause) || cause == ENOBUFS;
        bool has_errno = is_our_fault || query->code == EAI_SYSTEM;
        if (query->code)
                result = (struct lookup_result){ .failure = has_errno ? strerror(cause)
                                                                      : gai_strerror(query->code),
                                                 .is_unknown = !is_our_fault };
        lookup->done(lookup, &result);
}

static void on_event_fd(struct watch *watch, uint32_t events)
{
        struct resolver *resolver = container_of(watch, struct resolver, watch);
        struct resolver_queue *queue = resolver->queue;
        eventfd_t count;

        (void)events;
        eventfd_read(watch->fd, &count);
        for (;;) {
                pthread_mutex_lock(&queue->mutex);
                struct link *link = list_pop(&queue->finished);
                pthread_mutex_unlock(&queue->mutex);
                if (!link)
                        return;

                struct query *query = container_of(link, struct query, link);
                query->answered = loop_time();
                while ((link = list_pop(&query->lookups)))
                        deliver(container_of(link, struct lookup, link), query);
                if (query->code || *cache_slot(resolver, query->host) != query)
                        drop(resolver, query);
        }
}

static int open_queue(struct resolver *resolver, struct loop *loop)
{
        TRY(watch_start(&resolver->watch, loop, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), EPOLLIN,
                        on_event_fd));
        if (!(resolver->queue = malloc(sizeof(*resolver->queue)))) {
                watch_stop(&resolver->watch);
                return -ENOMEM;
        }
        *resolver->queue =
                (struct resolver_queue){ .mutex = PTHREAD_MUTEX_INITIALIZER, .event_fd = resolver->watch.fd };
        return 0;
}

static int start_query(struct resolver *resolver, struct loop *loop, const char *host, struct query **slot)
{
        if (!resolver->queue)
                TRY(open_queue(resolver, loop));

        struct resolver_queue *queue = resolver->queue;
        struct query *query = calloc(1, sizeof(*query));
        if (!query)
                return -ENOMEM;
        snprintf(query->host, sizeof(query->host), "%s", host);

        int outcome = replaced_files_fetch(&query->files, resolver->open_file, resolver->context);
        if (outcome < 0) {
                query_free(query);
                return outcome;
        }
        pthread_mutex_lock(&queue->mutex);
        if (queue->threads < MAX_THREADS && thread_start(work, queue) == 0)
                queue->threads++;
        if (queue->threads) {
                list_append(&queue->waiting, &query->link);
                *slot = query;
        } else {
                query_free(query);
        }
        pthread_mutex_unlock(&queue->mutex);
        return *slot ? 0 : -EAGAIN;
}

void lookup_start(struct resolver *resolver, struct loop *loop, struct lookup *lookup, const char *host,
                  void (*done)(struct lookup *, const struct lookup_result *))
{
        struct query **slot = cache_slot(resolver, host);

        if (*slot && (strcmp((*slot)->host, host) != 0 ||
                      ((*slot)->answered && loop_time() - (*slot)->answered > CACHE_TTL_NS)))
                evict(slot);

        int outcome = *slot ? 0 : start_query(resolver, loop, host, slot);
        lookup->done = done;
        if (outcome < 0)
                done(lookup, &(struct lookup_result){ .failure = strerror(-outcome) });
        else if ((*slot)->answered)
                deliver(lookup, *slot);
        else
                list_append(&(*slot)->lookups, &lookup->link);
}

void lookup_cancel(struct resolver *resolver, struct lookup *lookup)
{
        if (!lookup->link.list)
                return;

        struct query *query = container_of(lookup->link.list, struct query, lookups);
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
        array_each(slot, resolver->cache)
                evict(slot);
        pthread_mutex_lock(&resolver->queue->mutex);
        resolver->queue->event_fd = -1;
        unlock_queue(resolver->queue);
        watch_stop(&resolver->watch);
        resolver->queue = NULL;
}
