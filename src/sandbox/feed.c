#include "sandbox/feed.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

/* A pipe of one page is writable only when it is empty, which tells us that all of a loan has been read. */
enum {
        LOAN = 4096
};

static void settle_loan(struct feed *feed, size_t unread)
{
        char bytes[LOAN];
        struct iovec read = { bytes, feed->lent - smaller(feed->lent, unread) };

        /* Like read(), but it never waits: another reader of the caller's pipe may have been first. */
        if (read.iov_len)
                vmsplice(feed->source.fd, &read, 1, SPLICE_F_NONBLOCK);
        feed->lent = 0;
}

void feed_stop(struct feed *feed)
{
        int unread = 0;

        if (feed->sink.loop && ioctl(feed->sink.fd, FIONREAD, &unread) == 0)
                settle_loan(feed, (size_t)unread);
        watch_stop(&feed->source);
        watch_stop(&feed->sink);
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

        if (pipe2(ends, O_CLOEXEC) < 0)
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
