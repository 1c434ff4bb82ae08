#include "protocol/wire.h"

#include <fcntl.h>

#include "base/base64.h"
#include "base/error.h"

void wire_free(struct wire *wire)
{
        buffer_free(&wire->input);
        wire->searched = 0;
        buffer_free(&wire->outbox);
        fd_list_close(&wire->arrived);
        fd_list_close(&wire->leaving);
}

ssize_t wire_fill(struct wire *wire, int fd, int flags)
{
        char bytes[WIRE_BATCH];
        ssize_t length = packet_receive_many(fd, bytes, sizeof(bytes), &wire->arrived, flags);

        if (length == -ENOTSOCK) {
                length = buffer_read(&wire->input, fd, WIRE_BATCH);
        } else if (length > 0) {
                buffer_add(&wire->input, bytes, (size_t)length);
                explicit_bzero(bytes, (size_t)length);
        }
        /* Accept a last line that has no newline. */
        if (length == 0)
                buffer_add(&wire->input, "\n", 1);
        return wire->input.failed ? -ENOMEM : length;
}

int wire_take_line(struct wire *wire, struct span *line)
{
        for (;;) {
                struct span rest = buffer_span(&wire->input);
                const char *end = memchr(rest.data + wire->searched, '\n', rest.length - wire->searched);

                *line = (struct span){ rest.data, end ? (size_t)(end - rest.data) : rest.length };
                if (!wire->is_skipping && line->length > WIRE_MAX_LINE) {
                        wire->is_skipping = true;
                        wire->outline = (struct outline){ 0 };
                }

                bool is_too_long = wire->is_skipping;
                if (is_too_long)
                        outline_add(&wire->outline, *line);
                wire->searched = end || is_too_long ? 0 : rest.length;
                buffer_consume(&wire->input, end ? line->length + 1 : rest.length - wire->searched);
                if (!end)
                        return -EAGAIN;
                wire->line++;
                wire->is_skipping = false;
                if (is_too_long || span_trim(*line).length)
                        return is_too_long ? -EMSGSIZE : 0;
        }
}

int wire_take_fd(struct wire *wire)
{
        struct fd_list *list = &wire->arrived;
        int fd = list->count ? list->fds[0] : -1;

        if (list->count)
                memmove(list->fds, list->fds + 1, --list->count * sizeof(int));
        return fd;
}

int wire_attach(struct wire *wire, int fd)
{
        if (wire->leaving.count == MAX_PACKET_FDS)
                return -EMFILE;

        int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
        if (copy < 0)
                return -errno;
        wire->leaving.fds[wire->leaving.count++] = copy;
        return 0;
}

int wire_flush(struct wire *wire, int fd, int flags)
{
        for (struct span rest; (rest = buffer_span(&wire->outbox)).length;) {
                ssize_t sent = packet_send_many(fd, rest.data, rest.length, &wire->leaving, flags);

                if (sent == -EINTR)
                        continue;
                if (sent < 0)
                        return (int)sent;
                fd_list_close(&wire->leaving);
                buffer_consume(&wire->outbox, (size_t)sent);
        }
        return 0;
}

int line_add(struct buffer *outbox, json_t *value)
{
        scoped_json owned = value;
        /* In ASCII, no control character can reach a terminal that shows the line. */
        scoped_text text = owned ? json_dumps(owned, JSON_COMPACT | JSON_ENSURE_ASCII) : NULL;

        if (!text)
                return -ENOMEM;

        size_t length = strlen(text);
        if (length > WIRE_MAX_LINE)
                return -EMSGSIZE;
        text[length] = '\n';
        buffer_add(outbox, text, length + 1);

        bool failed = outbox->failed;
        outbox->failed = false;
        return failed ? -ENOMEM : 0;
}

json_t *json_bytes(struct span bytes)
{
        json_t *text = span_has(bytes, '\0') ? NULL : json_stringn(bytes.data, bytes.length);
        scoped_buffer encoded = { 0 };

        if (text)
                return text;
        base64_encode(&encoded, bytes);
        return json_pack("{ss}", "base64", buffer_string(&encoded));
}

json_t *json_text(const char *text)
{
        scoped_buffer escaped = { 0 };
        json_t *json = text ? json_string(text) : json_null();

        if (json || !text)
                return json;
        buffer_add_escaped(&escaped, span_of(text));
        return json_string(buffer_string(&escaped));
}

json_t *json_strings(const char *const *list)
{
        scoped_json array = json_array();

        for (; list && *list; list++)
                if (json_array_append_new(array, json_bytes(span_of(*list))) < 0)
                        return NULL;
        return json_incref(array);
}

bool json_get_bytes(const json_t *value, struct buffer *bytes)
{
        const json_t *encoded = json_object_get(value, "base64");

        if (json_is_string(value))
                buffer_add(bytes, json_string_value(value), json_string_length(value));
        else if (!json_is_string(encoded) || !base64_decode(bytes, span_of(json_string_value(encoded))))
                return false;
        return !bytes->failed;
}

const char *json_get_string(const json_t *value, struct arena *arena)
{
        scoped_buffer bytes = { 0 };

        if (json_is_string(value))
                return json_string_value(value);
        if (!json_get_bytes(value, &bytes) || span_has(buffer_span(&bytes), '\0'))
                return NULL;
        return arena_copy(arena, buffer_span(&bytes).data, buffer_length(&bytes));
}

bool json_is_between(const json_t *value, json_int_t min, json_int_t max)
{
        return json_is_integer(value) && json_integer_value(value) >= min && json_integer_value(value) <= max;
}

const char *message_text(const json_t *message, const char *key)
{
        const char *text = json_string_value(json_object_get(message, key));

        return text ? text : "";
}

json_int_t message_number(const json_t *message, const char *key)
{
        return json_integer_value(json_object_get(message, key));
}

bool message_is(const json_t *message, const char *type)
{
        return !strcmp(message_text(message, "type"), type);
}
