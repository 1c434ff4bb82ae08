#include "base/loop.h"

#include <assert.h>
#include <time.h>

static const int64_t MILLISECOND = 1000000;

static int64_t now(void)
{
        struct timespec time;

        clock_gettime(CLOCK_MONOTONIC, &time);
        return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

int loop_open(struct loop *loop, struct error *error)
{
        *loop = (struct loop){ .epoll = epoll_create1(EPOLL_CLOEXEC) };
        return loop->epoll < 0 ? fail_errno(error, "cannot make an event loop") : 0;
}

void loop_close(struct loop *loop)
{
        close_fd(&loop->epoll);
}

static struct timer *next_timer(const struct loop *loop)
{
        struct timer *next = NULL;

        for (size_t i = 0; i < loop->queue_count; i++) {
                struct link *first = loop->queues[i].timers.first;

                if (first && (!next || holder_of(first, struct timer, link)->due < next->due))
                        next = holder_of(first, struct timer, link);
        }
        return next;
}

int loop_step(struct loop *loop, struct error *error)
{
        struct timer *timer = next_timer(loop);
        int64_t left = timer ? timer->due - now() : 0;
        int timeout = !timer ? -1 : left <= 0 ? 0 : (int)(left / MILLISECOND + 1);

        loop->event_count = epoll_wait(loop->epoll, loop->events, COUNT(loop->events), timeout);
        if (loop->event_count < 0 && errno != EINTR)
                return fail_errno(error, "cannot wait for events");
        for (int i = 0; i < loop->event_count; i++) {
                struct watch *watch = loop->events[i].data.ptr;

                if (watch)
                        watch->ready(watch, loop->events[i].events);
        }
        loop->event_count = 0;

        for (int64_t time = now(); (timer = next_timer(loop)) && timer->due < time;) {
                timer_stop(timer);
                timer->expired(timer);
        }
        return 0;
}

int watch_start(struct watch *watch, struct loop *loop, int fd, uint32_t events,
                void (*ready)(struct watch *, uint32_t))
{
        struct epoll_event event = { .events = events, .data.ptr = watch };

        if (fd < 0 || epoll_ctl(loop->epoll, EPOLL_CTL_ADD, fd, &event) < 0) {
                close_fd(&fd);
                return as_failure(errno);
        }
        *watch = (struct watch){ loop, fd, ready };
        return 0;
}

int watch_change(struct watch *watch, uint32_t events)
{
        struct epoll_event event = { .events = events, .data.ptr = watch };

        return epoll_ctl(watch->loop->epoll, EPOLL_CTL_MOD, watch->fd, &event) < 0 ? -errno : 0;
}

int watch_release(struct watch *watch)
{
        struct loop *loop = watch->loop;

        if (!loop)
                return -1;
        epoll_ctl(loop->epoll, EPOLL_CTL_DEL, watch->fd, NULL);
        for (int i = 0; i < loop->event_count; i++)
                if (loop->events[i].data.ptr == watch)
                        loop->events[i].data.ptr = NULL;
        watch->loop = NULL;
        return take_fd(&watch->fd);
}

void watch_stop(struct watch *watch)
{
        int fd = watch_release(watch);

        close_fd(&fd);
}

void timer_start(struct timer *timer, struct loop *loop, unsigned delay, void (*expired)(struct timer *))
{
        struct timer_queue *queue = loop->queues;

        while (queue < loop->queues + loop->queue_count && queue->delay != delay)
                queue++;
        if (queue == loop->queues + loop->queue_count) {
                assert(loop->queue_count < COUNT(loop->queues));
                loop->queues[loop->queue_count++].delay = delay;
        }
        timer_stop(timer);
        timer->due = now() + delay * MILLISECOND;
        timer->expired = expired;
        list_append(&queue->timers, &timer->link);
}

void timer_stop(struct timer *timer)
{
        list_remove(&timer->link);
}
