#include "proxy/resolver.h"

#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "base/thread.h"

enum {
        MOST_THREADS = 64
};

struct resolver_queue {
        pthread_mutex_t mutex;
        struct list waiting, finished;
        size_t threads;
        int bell; /* -1 once the resolver has closed */
};

static void lookup_free(struct lookup *lookup)
{
        vector_free(&lookup->addresses);
        free(lookup);
}

/* Called with the mutex held. The last user of a closed queue frees it. */
static void leave(struct resolver_queue *queue)
{
        bool is_last = queue->bell < 0 && !queue->threads;

        for (struct link *link; is_last && (link = list_pop(&queue->finished));)
                lookup_free(holder_of(link, struct lookup, link));
        pthread_mutex_unlock(&queue->mutex);
        if (is_last)
                free(queue);
}

static void look_up(struct lookup *lookup)
{
        const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
        struct addrinfo *results;
        struct address address;

        lookup->code = getaddrinfo(lookup->host, NULL, &hints, &results);
        if (lookup->code)
                return;
        for (const struct addrinfo *result = results; result; result = result->ai_next)
                if (address_from_socket(result->ai_addr, &address, NULL) &&
                    vector_push(&lookup->addresses, address) < 0)
                        lookup->code = EAI_MEMORY;
        freeaddrinfo(results);
}

static void *work(void *argument)
{
        struct resolver_queue *queue = argument;

        pthread_mutex_lock(&queue->mutex);
        for (struct link *link; (link = list_pop(&queue->waiting));) {
                pthread_mutex_unlock(&queue->mutex);
                look_up(holder_of(link, struct lookup, link));
                pthread_mutex_lock(&queue->mutex);
                list_append(&queue->finished, link);
                if (queue->bell >= 0)
                        eventfd_write(queue->bell, 1);
        }
        queue->threads--;
        leave(queue);
        return NULL;
}

static void on_bell(struct watch *watch, uint32_t events)
{
        struct resolver_queue *queue = holder_of(watch, struct resolver, watch)->queue;
        eventfd_t rings;

        (void)events;
        eventfd_read(watch->fd, &rings);
        for (;;) {
                pthread_mutex_lock(&queue->mutex);
                struct link *link = list_pop(&queue->finished);
                pthread_mutex_unlock(&queue->mutex);
                if (!link)
                        return;

                struct lookup *lookup = holder_of(link, struct lookup, link);
                if (lookup->done)
                        lookup->done(lookup->context, lookup);
                lookup_free(lookup);
        }
}

static int open_queue(struct resolver *resolver, struct loop *loop)
{
        struct resolver_queue *queue = malloc(sizeof(*queue));

        if (!queue || watch_start(&resolver->watch, loop, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), EPOLLIN,
                                  on_bell) < 0) {
                free(queue);
                return -ENOMEM;
        }
        *queue = (struct resolver_queue){ .mutex = PTHREAD_MUTEX_INITIALIZER, .bell = resolver->watch.fd };
        resolver->queue = queue;
        return 0;
}

struct lookup *lookup_start(struct resolver *resolver, struct loop *loop, const char *host,
                            void (*done)(void *, const struct lookup *), void *context)
{
        struct lookup *lookup =
                resolver->queue || open_queue(resolver, loop) == 0 ? malloc(sizeof(*lookup)) : NULL;
        struct resolver_queue *queue = resolver->queue;

        if (!lookup)
                return NULL;
        *lookup = (struct lookup){ .done = done, .context = context };
        snprintf(lookup->host, sizeof(lookup->host), "%s", host);

        pthread_mutex_lock(&queue->mutex);
        if (queue->threads < MOST_THREADS && thread_start(work, queue) == 0)
                queue->threads++;
        if (queue->threads) {
                list_append(&queue->waiting, &lookup->link);
        } else {
                free(lookup);
                lookup = NULL;
        }
        pthread_mutex_unlock(&queue->mutex);
        return lookup;
}

void lookup_cancel(struct resolver *resolver, struct lookup *lookup)
{
        pthread_mutex_lock(&resolver->queue->mutex);
        lookup->done = NULL;
        if (lookup->link.list) {
                list_remove(&lookup->link);
                lookup_free(lookup);
        }
        pthread_mutex_unlock(&resolver->queue->mutex);
}

void resolver_close(struct resolver *resolver)
{
        if (!resolver->queue)
                return;
        pthread_mutex_lock(&resolver->queue->mutex);
        resolver->queue->bell = -1;
        leave(resolver->queue);
        watch_stop(&resolver->watch);
        resolver->queue = NULL;
}
