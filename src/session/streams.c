#include "session/streams.h"

#include <fcntl.h>
#include <sys/ttydefaults.h>
#include <termios.h>

#include "protocol/data.h"
#include "session/control.h"
#include "session/spawn_request.h"

enum {
        /* In a long stream, a larger pipe saves context switches. */
        BULK_THRESHOLD = 8 << 20,
        BULK_CAPACITY = 1 << 20,
        MAX_PTY_CONTENT = 128 << 10 /* more than the kernel buffers */
};

static int number_of(const struct stream *stream)
{
        return (int)(stream - stream->streams->each);
}

static void drop(struct stream *stream)
{
        watch_stop(&stream->watch);
        list_remove(&stream->waiting);
        buffer_free(&stream->held);
        stream->is_open = false;
}

static void close_and_tell(struct stream *stream)
{
        const struct streams *streams = stream->streams;

        drop(stream);
        if (streams->window || !number_of(stream))
                peer_send(streams->peer, json_pack("{ss sI si}", "type", "closed", "id", streams->id, "fd",
                                                   number_of(stream)));
}

static void count_and_grow_pipe(struct stream *stream, size_t length)
{
        if (stream->total < BULK_THRESHOLD && (stream->total += length) >= BULK_THRESHOLD &&
            !stream->streams->is_pty)
                fcntl(stream->watch.fd, F_SETPIPE_SZ, BULK_CAPACITY);
}

/* --- Input --- */

static void write_input(struct stream *input)
{
        const struct streams *streams = input->streams;
        size_t before = buffer_length(&input->held);

        if (!streams->is_released || !input->watch.loop)
                return;

        int outcome = buffer_write(&input->held, input->watch.fd);
        /* A pty's Ctrl-D is ours, and so isn't acknowledged. */
        size_t written = smaller(before - buffer_length(&input->held), input->unacknowledged);

        input->unacknowledged -= written;
        count_and_grow_pipe(input, written);
        if (written)
                peer_send(streams->peer, json_pack("{ss sI si sI}", "type", "consumed", "id", streams->id,
                                                   "fd", STDIN_FILENO, "bytes", (json_int_t)written));
        if (outcome < 0 && outcome != -EAGAIN)
                close_and_tell(input);
        else if (!outcome && input->is_at_end)
                drop(input);
}

/* EPOLLERR: the command has closed its stdin. */
static void on_input(struct watch *watch, uint32_t events)
{
        struct stream *input = container_of(watch, struct stream, watch);

        if (!(events & EPOLLERR))
                write_input(input);
        else if (input->streams->is_released)
                close_and_tell(input);
        else
                input->is_paused = true;
}

int streams_take_input(struct streams *streams, struct span bytes, struct error *error)
{
        struct stream *input = &streams->each[STDIN_FILENO];

        if (!input->streams)
                return fail(error, EBADF, "that command was spawned without \"stdin\" or \"pty\"");
        if (input->is_at_end)
                return fail(error, EPIPE, "\"input\" can't follow \"close\"");
        if (!input->is_open || !bytes.length)
                return 0;
        if (bytes.length > INPUT_WINDOW - input->unacknowledged)
                return fail(error, ENOBUFS,
                            "more than 1 MiB of input would be unacknowledged; wait for \"consumed\"");
        buffer_add_span(&input->held, bytes);
        if (input->held.failed) {
                close_and_tell(input);
                return fail_memory(error);
        }
        input->unacknowledged += bytes.length;
        streams->is_mid_line = !span_has(span_of("\r\n"), bytes.data[bytes.length - 1]);
        write_input(input);
        return 0;
}

/* A pty can't be half closed. In the middle of a line, the first Ctrl-D only ends that line. */
static void end_input(struct stream *input)
{
        static const char keys[] = { CEOF, CEOF };

        if (input->streams->is_pty && !input->is_at_end)
                buffer_add(&input->held, keys, 1 + input->streams->is_mid_line);
        input->is_at_end = true;
        write_input(input);
}

/* --- Output --- */

static size_t room_of(const struct stream *output)
{
        size_t window = output->streams->window;

        return window ? smaller(window - output->unacknowledged, MAX_DATA_SIZE) : MAX_DATA_SIZE;
}

/* There must be room. Returns how many bytes it has passed on. */
static size_t relay(struct stream *output)
{
        const struct streams *streams = output->streams;
        struct span bytes = buffer_span(&output->held);
        char batch[MAX_DATA_SIZE];

        if (bytes.length) {
                bytes.length = smaller(bytes.length, room_of(output));
                buffer_consume(&output->held, bytes.length);
        } else {
                ssize_t length = output->watch.loop ? read(output->watch.fd, batch, room_of(output)) : 0;

                /* A master's EOF is EIO. */
                if (!length || (length < 0 && errno != EAGAIN))
                        close_and_tell(output);
                if (length <= 0)
                        return 0;
                bytes = (struct span){ batch, (size_t)length };
        }
        peer_send_output(streams->peer, streams->id, number_of(output), bytes);
        output->unacknowledged += streams->window ? bytes.length : 0;
        count_and_grow_pipe(output, bytes.length);
        return bytes.length;
}

/* Not reading blocks the command, as a pipe would. EPOLLHUP can't be masked, but then comes only once. */
static void set_paused(struct stream *output, bool is_paused)
{
        if (output->watch.loop && output->is_paused != is_paused)
                watch_change(&output->watch, is_paused ? EPOLLONESHOT : EPOLLIN);
        output->is_paused = is_paused;
}

/* Returns whether it may be relayed now. If not, whatever changes that calls advance(). */
static bool may_relay(struct stream *output)
{
        struct peer *peer = output->streams->peer;
        bool is_ready = output->streams->is_released && room_of(output);

        if (is_ready && peer_is_behind(peer) && !output->waiting.list)
                list_append(&peer->waiting, &output->waiting);
        set_paused(output, !is_ready || output->waiting.list);
        return !output->is_paused;
}

/* Relays what is in `held`, for which epoll gives no event. */
static void advance(struct stream *output)
{
        while (output->is_open && may_relay(output) && buffer_length(&output->held))
                relay(output);
}

static void relay_one_batch(struct stream *output)
{
        struct streams *streams = output->streams;

        if (may_relay(output))
                relay(output);
        if (buffer_length(&output->held))
                advance(output);
        if (!output->is_open)
                streams->on_close(streams);
}

static void on_output(struct watch *watch, uint32_t events)
{
        (void)events;
        relay_one_batch(container_of(watch, struct stream, watch));
}

/* In the order in which they have waited, so that one command's flood can't starve another. */
void streams_resume(struct peer *peer)
{
        while (peer->waiting.first && !peer_is_behind(peer))
                relay_one_batch(container_of(list_pop(&peer->waiting), struct stream, waiting));
}

/* How much has been written, and not relayed. FIONREAD sees only part of a pty's, so that is read now. */
static size_t measure(struct stream *output)
{
        int waiting = 0;

        if (output->watch.loop && output->streams->is_pty)
                buffer_read_all(&output->held, output->watch.fd, MAX_PTY_CONTENT);
        else if (output->watch.loop)
                ioctl(output->watch.fd, FIONREAD, &waiting);
        return buffer_length(&output->held) + (size_t)waiting;
}

/* --- All three --- */

static int watch_stream(struct stream *stream, int fd)
{
        struct loop *loop = stream->streams->loop;

        return number_of(stream) ? watch_start(&stream->watch, loop, fd, EPOLLIN, on_output)
                                 : watch_start(&stream->watch, loop, fd, EPOLLOUT | EPOLLET, on_input);
}

int streams_open_pipe(struct streams *streams, unsigned number)
{
        struct stream *stream = &streams->each[number];
        int ends[2];

        if (pipe2(ends, O_CLOEXEC) < 0)
                return -1;

        scoped_fd command_end = ends[number != STDIN_FILENO];
        *stream = (struct stream){ .streams = streams, .is_open = true };
        if (watch_stream(stream, ends[number == STDIN_FILENO]) < 0 ||
            fcntl(stream->watch.fd, F_SETFL, O_NONBLOCK) < 0)
                return -1;
        return take_fd(&command_end);
}

void streams_expect_pty(struct streams *streams)
{
        streams->is_pty = true;
        for (int number = STDIN_FILENO; number <= STDOUT_FILENO; number++)
                streams->each[number] = (struct stream){ .streams = streams, .is_open = true };
}

static void apply_size(const struct streams *streams)
{
        const struct watch *master = &streams->each[STDOUT_FILENO].watch;

        if (master->loop && streams->size.ws_row)
                ioctl(master->fd, TIOCSWINSZ, &streams->size);
}

int streams_attach_pty(struct streams *streams, int master)
{
        struct stream *input = &streams->each[STDIN_FILENO], *output = &streams->each[STDOUT_FILENO];

        output->is_paused = false;
        TRY(watch_stream(output, master));
        apply_size(streams);
        return input->is_open ? watch_stream(input, fcntl(master, F_DUPFD_CLOEXEC, 0)) : 0;
}

static void close_output(struct stream *output)
{
        struct streams *streams = output->streams;

        /* A pty hangs up only when every descriptor of its master is closed. */
        if (streams->is_pty && streams->each[STDIN_FILENO].is_open)
                close_and_tell(&streams->each[STDIN_FILENO]);
        close_and_tell(output);
        if (streams->is_pty)
                streams->on_hang_up(streams);
}

void streams_release(struct streams *streams)
{
        struct stream *input = &streams->each[STDIN_FILENO];

        streams->is_released = true;
        if (streams->each[STDOUT_FILENO].is_at_end)
                close_output(&streams->each[STDOUT_FILENO]);
        if (input->is_open && input->is_paused)
                close_and_tell(input);
        else if (input->is_open)
                write_input(input);
        advance(&streams->each[STDOUT_FILENO]);
        advance(&streams->each[STDERR_FILENO]);
}

void streams_finish(struct streams *streams, json_int_t pending[2])
{
        drop(&streams->each[STDIN_FILENO]);
        streams->is_released = true;
        for (int i = 0; i < 2; i++) {
                struct stream *output = &streams->each[STDOUT_FILENO + i];
                size_t left = measure(output), before = output->unacknowledged;

                for (size_t length = 1; !streams->window && left && length; left -= smaller(left, length))
                        length = relay(output);
                if (output->is_open && !output->watch.loop)
                        close_and_tell(output); /* it never had its pty */
                advance(output);
                pending[i] = (json_int_t)(left - (output->unacknowledged - before));
        }
}

bool streams_have_output(const struct streams *streams)
{
        return streams->each[STDOUT_FILENO].is_open || streams->each[STDERR_FILENO].is_open;
}

void streams_drop(struct streams *streams)
{
        array_each(stream, streams->each)
                drop(stream);
}

static int acknowledge(struct stream *output, const json_t *bytes, struct error *error)
{
        if (!number_of(output) || !json_is_between(bytes, 0, (json_int_t)output->unacknowledged))
                return fail(error, ERANGE, "\"bytes\" must be at most what \"window\" has let out on \"fd\"");
        output->unacknowledged -= (size_t)json_integer_value(bytes);
        advance(output);
        return 0;
}

int streams_take_message(struct streams *streams, const json_t *message, struct error *error)
{
        const json_t *number = json_object_get(message, "fd");

        if (message_is(message, "resize")) {
                if (!streams->is_pty)
                        return fail(error, ENOTTY, "that command was spawned without \"pty\"");
                TRY(read_terminal_size(message, &streams->size, error));
                apply_size(streams);
                return 0;
        }
        if (!json_is_between(number, STDIN_FILENO, STDERR_FILENO) ||
            !streams->each[json_integer_value(number)].streams)
                return fail(error, EBADF, "\"fd\" must be that of one of the command's streams");

        struct stream *stream = &streams->each[json_integer_value(number)];
        if (!stream->is_open)
                return 0;
        if (message_is(message, "consumed"))
                return acknowledge(stream, json_object_get(message, "bytes"), error);
        if (!number_of(stream))
                end_input(stream);
        else if (streams->is_pty && !streams->is_released)
                stream->is_at_end = true; /* the runner would fail to make it its terminal */
        else
                close_output(stream);
        return 0;
}
