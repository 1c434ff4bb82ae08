#include "proxy/stream.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static void on_ready(struct watch *watch, uint32_t events)
{
        struct stream *stream = holder_of(watch, struct stream, watch);

        stream->readable |= (events & (EPOLLIN | EPOLLPRI | EPOLLERR | EPOLLHUP)) != 0;
        stream->has_urgent |= (events & EPOLLPRI) != 0;
        stream->writable |= (events & (EPOLLOUT | EPOLLERR | EPOLLHUP)) != 0;
        stream->broken |= (events & EPOLLERR) != 0;
        /* TLS may have to write in order to read, or the other way round. */
        if (stream->tls)
                stream->readable = stream->writable = true;
        stream->woken(stream);
}

int stream_open(struct stream *stream, struct loop *loop, int fd, void (*woken)(struct stream *))
{
        *stream = (struct stream){ .woken = woken, .readable = true, .writable = true };
        return watch_start(&stream->watch, loop, fd, EPOLLIN | EPOLLPRI | EPOLLOUT | EPOLLET, on_ready);
}

void stream_close(struct stream *stream)
{
        if (stream->tls)
                stream->tls->free(stream->tls);
        watch_stop(&stream->watch);
        buffer_free(&stream->in);
        buffer_free(&stream->out);
        *stream = (struct stream){ 0 };
}

void stream_abort(struct stream *stream)
{
        const struct linger at_once = { .l_onoff = 1 };
        int unsent = 0;

        /* A reset would also throw away what is still queued, such as the server's last words. */
        if (stream_is_open(stream) && ioctl(stream->watch.fd, SIOCOUTQNSD, &unsent) == 0 && !unsent)
                setsockopt(stream->watch.fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
        stream_close(stream);
}

bool stream_note_read(struct stream *stream, ssize_t result)
{
        if (result > 0)
                stream->received += (uint64_t)result;
        else
                stream->readable = false;
        if (result <= 0 && result != -EAGAIN) {
                stream->ended = true;
                stream->broken |= result < 0;
        }
        return result != -EAGAIN;
}

bool stream_fill(struct stream *stream, size_t limit)
{
        size_t held = buffer_length(&stream->in);
        char bytes[64 * 1024];

        if (!stream->readable || stream->ended || held >= limit)
                return false;

        /* By way of the stack, so that a connection holds only as much memory as it has bytes. */
        size_t size = smaller(limit - held, sizeof(bytes));
        ssize_t length = stream->tls ? stream->tls->read(stream->tls, bytes, size)
                                     : read(stream->watch.fd, bytes, size);
        if (length < 0)
                return stream_note_read(stream, stream->tls ? length : -errno);
        buffer_add(&stream->in, bytes, (size_t)length);
        return stream_note_read(stream, stream->in.failed ? -ENOMEM : length);
}

static int write_through_tls(struct stream *stream)
{
        while (buffer_length(&stream->out)) {
                ssize_t length = stream->tls->write(stream->tls, buffer_span(&stream->out));

                if (length < 0)
                        return (int)length;
                buffer_consume(&stream->out, (size_t)length);
        }
        return 0;
}

int stream_flush(struct stream *stream)
{
        size_t before = buffer_length(&stream->out);

        if (stream->out.failed)
                return -ENOMEM;
        if (!before || !stream->writable)
                return !before;

        int outcome = stream->tls ? write_through_tls(stream) : buffer_write(&stream->out, stream->watch.fd);
        stream->sent += before - buffer_length(&stream->out);
        stream->writable = outcome != -EAGAIN;
        return outcome == -EAGAIN ? 0 : outcome < 0 ? outcome : 1;
}

bool stream_shut(struct stream *stream)
{
        if (stream->tls && stream->tls->shut(stream->tls) == -EAGAIN)
                return false;
        shutdown(stream->watch.fd, SHUT_WR);
        return true;
}

int stream_shake_hands(struct stream *stream, struct description *why)
{
        stream->readable = stream->writable = true;
        return stream->tls->shake_hands(stream->tls, why);
}

void stream_consume_to(struct stream *stream, struct span rest)
{
        buffer_consume(&stream->in, buffer_length(&stream->in) - rest.length);
}
