#include "proxy/stream.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
        LARGE_WINDOW = 8 << 20
};

static void on_ready(struct watch *watch, uint32_t events)
{
        struct stream *stream = container_of(watch, struct stream, watch);

        stream->readable |= (events & (EPOLLIN | EPOLLPRI | EPOLLERR | EPOLLHUP)) != 0;
        stream->is_ending |= (events & (EPOLLRDHUP | EPOLLHUP)) != 0;
        stream->has_urgent |= (events & EPOLLPRI) != 0;
        stream->writable |= (events & (EPOLLOUT | EPOLLERR | EPOLLHUP)) != 0;
        stream->broken |= (events & EPOLLERR) != 0;
        /* TLS may have to write in order to read, or the other way round. */
        if (stream->tls)
                stream->readable = stream->writable = true;
        stream->on_event(stream);
}

int stream_open(struct stream *stream, struct loop *loop, int fd, void (*on_event)(struct stream *))
{
        *stream = (struct stream){ .on_event = on_event, .writable = true };
        return watch_start(&stream->watch, loop, fd, EPOLLIN | EPOLLPRI | EPOLLRDHUP | EPOLLOUT | EPOLLET,
                           on_ready);
}

void stream_move(struct stream *stream, struct stream *destination, void (*on_event)(struct stream *))
{
        *destination = *stream;
        destination->on_event = on_event;
        watch_move(&stream->watch, &destination->watch, on_ready);
}

void stream_close(struct stream *stream)
{
        if (stream->tls)
                stream->tls->free(stream->tls);
        watch_stop(&stream->watch);
        buffer_discard(&stream->in);
        buffer_discard(&stream->out);
        *stream = (struct stream){ 0 };
}

void stream_abort(struct stream *stream)
{
        const struct linger at_once = { .l_onoff = 1 };
        int unsent = 0;

        /* RST discards unsent data, such as the server's final error message, so close normally if there
         * is any. */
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

        /* Read into a stack buffer, so that a connection's heap buffer is no larger than its data. */
        size_t size = smaller(limit - held, sizeof(bytes));
        ssize_t length = stream->tls ? stream->tls->read(stream->tls, bytes, size)
                                     : recv(stream->watch.fd, bytes, size, 0);
        if (length < 0)
                return stream_note_read(stream, stream->tls ? length : -errno);
        buffer_add(&stream->in, bytes, (size_t)length);
        stream_note_read(stream, stream->in.failed ? -ENOMEM : length);
        /* A short read has drained the socket, so skip the read that would return EAGAIN. */
        if ((size_t)length < size && !stream->tls && !stream->has_urgent && !stream->broken) {
                stream->readable = false;
                stream->ended |= stream->is_ending;
        }
        return true;
}

int stream_note_write(struct stream *stream, ssize_t result)
{
        stream->sent += result > 0 ? (uint64_t)result : 0;
        stream->writable = result != -EAGAIN;
        /* The kernel reports a reset only once; a later read() would return 0, like a clean close. */
        stream->broken |= result == -ECONNRESET || result == -ETIMEDOUT;
        return result < 0 && result != -EAGAIN ? (int)result : 0;
}

static int flush(struct stream *stream, int flags)
{
        if (stream->out.failed)
                return -ENOMEM;
        while (buffer_length(&stream->out) && stream->writable) {
                struct span bytes = buffer_span(&stream->out);
                ssize_t length = stream->tls ? stream->tls->write(stream->tls, bytes)
                                             : send(stream->watch.fd, bytes.data, bytes.length, flags);

                TRY(stream_note_write(stream, length < 0 && !stream->tls ? -errno : length));
                buffer_consume(&stream->out, length > 0 ? (size_t)length : 0);
        }
        return !buffer_length(&stream->out);
}

int stream_flush(struct stream *stream)
{
        return flush(stream, 0);
}

int stream_flush_last(struct stream *stream)
{
        return flush(stream, MSG_MORE);
}

/* Receive autotuning sizes the window for one RTT, but with many streams a turn of our event loop takes
 * longer. Raising SO_RCVLOWAT grows the buffer to fit, and unlike SO_RCVBUF leaves autotuning on. */
void stream_grow_window(struct stream *stream)
{
        if (stream->has_large_window)
                return;
        stream->has_large_window = true;
        setsockopt(stream->watch.fd, SOL_SOCKET, SO_RCVLOWAT, &(int){ LARGE_WINDOW }, sizeof(int));
        setsockopt(stream->watch.fd, SOL_SOCKET, SO_RCVLOWAT, &(int){ 1 }, sizeof(int));
}

void stream_push(const struct stream *stream)
{
        setsockopt(stream->watch.fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

bool stream_has_room(struct stream *stream)
{
        stream->writable = stream->writable && poll(&(struct pollfd){ stream->watch.fd, POLLOUT }, 1, 0) != 0;
        return stream->writable;
}

bool stream_shutdown(struct stream *stream)
{
        if (stream->tls && stream->tls->close_notify(stream->tls) == -EAGAIN)
                return false;
        shutdown(stream->watch.fd, SHUT_WR);
        return true;
}

int stream_tls_handshake(struct stream *stream, struct description *why)
{
        stream->readable = stream->writable = true;
        return stream->tls->handshake(stream->tls, why);
}

void stream_consume_to(struct stream *stream, struct span rest)
{
        buffer_consume(&stream->in, buffer_length(&stream->in) - rest.length);
}
