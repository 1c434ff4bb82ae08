/* libcordon's streams: a command's stdin, output or terminal, carried in the protocol's lines. */
#include "base/base64.h"
#include "lib/lib.h"
#include "protocol/data.h"

/* One command's streams, kept until all three are done. The sandbox's lock guards them. */
struct lib_streams {
        int id;
        size_t unacknowledged; /* of the input */
        struct lib_stream {
                struct buffer unread;
                size_t owed;    /* what the caller has read, and cordon has not been told of */
                bool is_closed; /* by cordon */
                bool is_done;   /* the caller has seen its end, or has closed it; or it never was one */
        } each[3];
};

static struct lib_streams *find(const struct cordon_sandbox *sandbox, json_int_t id)
{
        vector_each(streams, &sandbox->streams)
                if ((*streams)->id == id)
                        return *streams;
        return NULL;
}

static struct lib_stream *find_open(const struct cordon_sandbox *sandbox, json_int_t id, json_int_t number)
{
        struct lib_streams *streams = number >= 0 && number <= STDERR_FILENO ? find(sandbox, id) : NULL;

        return streams && !streams->each[number].is_done ? &streams->each[number] : NULL;
}

static bool passes(const json_t *spawn, int number)
{
        const json_t *numbers = json_object_get(spawn, "fds");

        for (size_t i = 0; i < json_array_size(numbers); i++)
                if (json_integer_value(json_array_get(numbers, i)) == number)
                        return true;
        return false;
}

int lib_streams_add(struct cordon_sandbox *sandbox, int id, const json_t *request)
{
        bool has_pty = json_object_get(request, "pty"), has_output = json_object_get(request, "window");
        bool has_input = has_pty || json_object_get(request, "stdin");
        bool has_stdout = has_output && !passes(request, STDOUT_FILENO);
        bool has_stderr = has_output && !passes(request, STDERR_FILENO) && !has_pty;

        if (!has_input && !has_stdout && !has_stderr)
                return 0;

        struct lib_streams *streams = calloc(1, sizeof(*streams));
        if (!streams || vector_push(&sandbox->streams, streams) < 0) {
                free(streams);
                return -ENOMEM;
        }
        streams->id = id;
        streams->each[STDIN_FILENO].is_done = !has_input;
        streams->each[STDOUT_FILENO].is_done = !has_stdout;
        streams->each[STDERR_FILENO].is_done = !has_stderr;
        /* cppcheck-suppress memleak ; vector_push() has kept the pointer */
        return 0;
}

void lib_streams_remove(struct cordon_sandbox *sandbox, int id)
{
        for (size_t i = sandbox->streams.count; i--;) {
                struct lib_streams *streams = sandbox->streams.items[i];

                if (id && streams->id != id)
                        continue;
                array_each(stream, streams->each)
                        buffer_free(&stream->unread);
                free(streams);
                sandbox->streams.items[i] = sandbox->streams.items[--sandbox->streams.count];
        }
}

static void finish(struct cordon_sandbox *sandbox, int id, int number)
{
        struct lib_streams *streams = find(sandbox, id);

        if (!streams)
                return;
        streams->each[number].is_done = true;
        buffer_free(&streams->each[number].unread);
        if (streams->each[0].is_done && streams->each[1].is_done && streams->each[2].is_done)
                lib_streams_remove(sandbox, id);
        channel_wake_all(sandbox);
}

bool lib_streams_take_line(struct cordon_sandbox *sandbox, struct span line)
{
        struct data_line data;

        if (!data_line_read(line, &data) || !data.fd)
                return false;

        struct lib_stream *stream = find_open(sandbox, data.id, data.fd);
        if (stream && !base64_decode(&stream->unread, data.encoded))
                stream->unread.failed = true;
        return true;
}

bool lib_streams_take(struct cordon_sandbox *sandbox, const json_t *message)
{
        int id = (int)message_number(message, "id");
        json_int_t number = message_number(message, "fd");
        struct lib_stream *stream = find_open(sandbox, id, number);

        if (message_is(message, "output")) {
                if (stream && !json_get_bytes(json_object_get(message, "data"), &stream->unread))
                        stream->unread.failed = true;
        } else if (message_is(message, "consumed")) {
                if (stream)
                        find(sandbox, id)->unacknowledged -= (size_t)message_number(message, "bytes");
        } else if (message_is(message, "closed")) {
                if (stream && number == STDIN_FILENO)
                        finish(sandbox, id, STDIN_FILENO);
                else if (stream)
                        stream->is_closed = true;
        } else {
                if (message_is(message, "exited"))
                        finish(sandbox, id, STDIN_FILENO);
                return false;
        }
        return true;
}

/* Waits until some of the window is free, and takes at most `wanted` bytes of it. */
static ssize_t reserve_input(struct cordon_sandbox *sandbox, int id, size_t wanted)
{
        for (; find_open(sandbox, id, STDIN_FILENO) && !sandbox->has_ended; channel_await_change(sandbox)) {
                struct lib_streams *streams = find(sandbox, id);
                size_t length = smaller(wanted, INPUT_WINDOW - streams->unacknowledged);

                streams->unacknowledged += length;
                if (length)
                        return (ssize_t)length;
        }
        return -EPIPE;
}

int cordon_write(struct cordon_sandbox *sandbox, int id, const void *bytes, size_t length)
{
        struct span rest = { bytes, length }, part;

        while (rest.length) {
                int cancellation = lock_uncancellable(&sandbox->lock);
                ssize_t room = reserve_input(sandbox, id, smaller(rest.length, MAX_DATA_SIZE));

                unlock_cancellable(&sandbox->lock, cancellation);
                if (room < 0)
                        return (int)room;
                span_take(&rest, (size_t)room, &part);
                TRY(channel_send_input(sandbox, id, part));
        }
        return 0;
}

/* Sets `owed` if it is time to acknowledge. */
static ssize_t take_output(struct cordon_sandbox *sandbox, int id, int number, void *bytes, size_t size,
                           size_t *owed)
{
        for (struct lib_stream *stream; (stream = find_open(sandbox, id, number));
             channel_await_change(sandbox)) {
                size_t length = smaller(size, buffer_length(&stream->unread));

                if (stream->unread.failed)
                        return -ENOMEM;
                if (length) {
                        memcpy(bytes, buffer_span(&stream->unread).data, length);
                        buffer_consume(&stream->unread, length);
                        stream->owed += length;
                        *owed = stream->owed >= OUTPUT_WINDOW / 4 && !stream->is_closed ? stream->owed : 0;
                        stream->owed -= *owed;
                        return (ssize_t)length;
                }
                if (stream->is_closed) {
                        finish(sandbox, id, number);
                        return 0;
                }
                if (sandbox->has_ended)
                        return -EPIPE;
        }
        return -EBADF;
}

ssize_t cordon_read(struct cordon_sandbox *sandbox, int id, int number, void *bytes, size_t size)
{
        size_t owed = 0;

        if (number == STDIN_FILENO || !size)
                return -EINVAL;

        int cancellation = lock_uncancellable(&sandbox->lock);
        ssize_t length = take_output(sandbox, id, number, bytes, size, &owed);
        unlock_cancellable(&sandbox->lock, cancellation);

        /* Without that, the stream would stall. If the sandbox has ended, a later call says so. */
        if (owed && channel_send(sandbox,
                                 json_pack("{ss si si sI}", "type", "consumed", "id", id, "fd", number,
                                           "bytes", (json_int_t)owed),
                                 NULL, 0) == -ENOMEM)
                return -ENOMEM;
        return length;
}

int cordon_close_stream(struct cordon_sandbox *sandbox, int id, int number)
{
        if (number < STDIN_FILENO || number > STDERR_FILENO)
                return -EBADF;

        int cancellation = lock_uncancellable(&sandbox->lock);
        bool is_open = find_open(sandbox, id, number);
        finish(sandbox, id, number);
        unlock_cancellable(&sandbox->lock, cancellation);
        if (!is_open)
                return 0;
        return channel_send(sandbox, json_pack("{ss si si}", "type", "close", "id", id, "fd", number), NULL,
                            0);
}

int cordon_resize(struct cordon_sandbox *sandbox, int id, unsigned short rows, unsigned short columns)
{
        if (!rows || !columns)
                return -EINVAL;
        return channel_send(
                sandbox,
                json_pack("{ss si si si}", "type", "resize", "id", id, "rows", rows, "columns", columns),
                NULL, 0);
}
