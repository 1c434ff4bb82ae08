#include "sandbox/feed.h"

#include <fcntl.h>
#include <sys/ioctl.h>

/* A pipe of one page is writable only when it is empty, which tells us that all of a loan has been read. */
enum {
        LOAN = 4096
};

static void settle_loan(struct feed *feed, size_t unread)
{
        char bytes[LOAN];
        size_t used = feed->lent - smaller(feed->lent, unread);

        /* Not read(), which waits if another reader has been first, nor vmsplice(), which Podman refuses. */
        if (used && splice(feed->source.fd, NULL, feed->drain[1], NULL, used, SPLICE_F_NONBLOCK) > 0)
                (void)!read(feed->drain[0], bytes, sizeof(bytes));
        feed->lent = 0;
}

void feed_stop(struct feed *feed)
{
        int unread = 0;

        if (feed->sink.loop && ioctl(feed->sink.fd, FIONREAD, &unread) == 0)
                settle_loan(feed, (size_t)unread);
        watch_stop(&feed->source);
        watch_stop(&feed->sink);
        array_each(end, feed->drain)
                if (*end > 0)
                        close_fd(end);
}

static void lend(struct feed *feed)
{
        ssize_t length = tee(feed->source.fd, feed->sink.fd, LOAN, SPLICE_F_NONBLOCK);

        if (length > 0) {
                feed->lent = (size_t)length;
                watch_change(&feed->sink, EPOLLOUT | EPOLLONESHOT);
        } else if (length < 0 && errno == EAGAIN) {
                watch_change(&feed->source, EPOLLIN | EPOLLONESHOT);
        } else {
                feed_stop(feed);
        }
}

static void on_source(struct watch *watch, uint32_t events)
{
        struct feed *feed = holder_of(watch, struct feed, source);

        (void)events;
        watch_change(&feed->sink, EPOLLOUT | EPOLLONESHOT);
}

static void on_sink(struct watch *watch, uint32_t events)
{
        struct feed *feed = holder_of(watch, struct feed, sink);
        int unread = 0;

        if (events & EPOLLERR) {
                feed_stop(feed);
                return;
        }
        /* The command may have made its pipe larger. */
        if (ioctl(watch->fd, FIONREAD, &unread) == 0 && unread && fcntl(watch->fd, F_SETPIPE_SZ, LOAN) >= 0) {
                watch_change(watch, EPOLLOUT | EPOLLONESHOT);
                return;
        }
        settle_loan(feed, 0);
        lend(feed);
}

int feed_start(struct feed *feed, struct loop *loop, int source)
{
        int ends[2];

        if (pipe2(feed->drain, O_CLOEXEC) < 0 || pipe2(ends, O_CLOEXEC) < 0)
                return -errno;

        scoped_fd commands = ends[0];
        TRY(watch_start(&feed->sink, loop, ends[1], EPOLLONESHOT, on_sink));
        TRY(watch_start(&feed->source, loop, fcntl(source, F_DUPFD_CLOEXEC, 0), EPOLLIN | EPOLLONESHOT,
                        on_source));
        if (fcntl(commands, F_SETPIPE_SZ, LOAN) < 0 ||
            fcntl(commands, F_SETFL, fcntl(source, F_GETFL) & O_NONBLOCK) < 0)
                return -errno;
        return take_fd(&commands);
}
