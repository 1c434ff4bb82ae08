#include "proxy/rewriter.h"

#include <ctype.h>

#include "base/base64.h"

/* 0 for bytes that occur in tokens or their encodings, 2 for CR and LF, 1 for the rest. */
static int byte_class(char byte)
{
        if (isalnum((unsigned char)byte) || span_has(span_of("-_.~+/=%\\"), byte))
                return 0;
        return byte == '\r' || byte == '\n' ? 2 : 1;
}

int rewriter_add(struct rewriter *rewriter, struct replacement replacement)
{
        for (size_t i = 0; i < replacement.from.length; i++)
                if (byte_class(replacement.from.data[i]) > rewriter->max_byte_class)
                        rewriter->max_byte_class = byte_class(replacement.from.data[i]);
        TRY(vector_push(&rewriter->replacements, replacement));

        struct replacement *place = &rewriter->replacements.items[rewriter->replacements.count - 1];
        for (; place > rewriter->replacements.items && place[-1].from.length < replacement.from.length;
             place--)
                *place = place[-1];
        *place = replacement;
        rewriter->has_resized |= replacement.resized.length > 0;
        return 0;
}

void rewriter_free(struct rewriter *rewriter)
{
        vector_free(&rewriter->replacements);
        buffer_free(&rewriter->held);
        *rewriter = (struct rewriter){ 0 };
}

/* RFC 4648 has two alphabets, which differ in their last two digits. -1 for a byte that is in neither. */
static int digit_value(char byte)
{
        const char *at = memchr(base64_digits, byte == '-' ? '+' : byte == '_' ? '/' : byte, 64);

        return at ? (int)(at - base64_digits) : -1;
}

static void replace_bits(char *digit, struct shared_digit shared)
{
        int value = shared.mask ? digit_value(*digit) : -1;

        if (value >= 0 && (value & shared.mask) != shared.bits)
                *digit = base64_digits[(value & ~shared.mask) | shared.bits];
}

/* Replaces the matches that begin in the first `starts` bytes. A shared digit counts as a beginning. */
static void replace_each(const struct replacement *replacement, char *text, size_t length, size_t starts)
{
        struct span from = replacement->from;
        char *end = text + length;

        for (char *at = text; (at = memmem(at, (size_t)(end - at), from.data, from.length));) {
                bool has_before = replacement->before.mask && at > text && digit_value(at[-1]) >= 0;

                if (at - has_before >= text + starts)
                        return;
                if (has_before)
                        replace_bits(at - 1, replacement->before);
                at = mempcpy(at, replacement->to, from.length);
                if (at < end)
                        replace_bits(at, replacement->after);
        }
}

/* The same with `resized`. Returns where those bytes end now, or the last match if that is later. */
static size_t resize_each(const struct replacement *replacement, struct buffer *text, size_t starts)
{
        struct span rest = buffer_span(text), from = replacement->from, before;
        struct buffer resized = { 0 };

        for (const char *at; (at = memmem(rest.data, rest.length, from.data, from.length)) &&
                             (size_t)(at - rest.data) < starts;) {
                span_take(&rest, (size_t)(at - rest.data), &before);
                span_take(&rest, from.length, NULL);
                buffer_add_span(&resized, before);
                buffer_add_span(&resized, replacement->resized);
                starts -= smaller(starts, before.length + from.length);
        }
        if (rest.length == buffer_length(text))
                return starts;
        starts += buffer_length(&resized);
        buffer_add_span(&resized, rest);
        buffer_free(text);
        *text = resized;
        return resized.failed ? 0 : starts;
}

static size_t replace_all(const struct rewriter *rewriter, struct buffer *text, size_t starts,
                          bool may_resize)
{
        vector_each(replacement, &rewriter->replacements)
                if (starts && may_resize && replacement->resized.length)
                        starts = resize_each(replacement, text, starts);
                else if (starts)
                        replace_each(replacement, text->bytes + text->start, buffer_length(text), starts);
        return starts;
}

void rewriter_apply(const struct rewriter *rewriter, struct buffer *text)
{
        replace_all(rewriter, text, buffer_length(text), true);
}

/*
 * The tail is held back if it could start any secret, not only if it is a prefix of ours. Otherwise the
 * delay is an oracle: a command that makes a server pause after chosen bytes could guess the secret byte
 * by byte. A complete line or server-sent event ends in a byte that no secret has, so it is forwarded at
 * once.
 */
struct span rewriter_feed(struct rewriter *rewriter, struct span data, bool is_last)
{
        struct buffer *held = &rewriter->held;

        if (!rewriter->replacements.count)
                return data;
        buffer_add_span(held, data);

        struct span all = buffer_span(held);
        /* A match with both of its shared digits, less the byte that would complete it. */
        size_t ready = all.length, max_held = is_last ? 0 : rewriter->replacements.items[0].from.length + 1;
        while (ready && all.length - ready < max_held &&
               byte_class(all.data[ready - 1]) <= rewriter->max_byte_class)
                ready--;
        ready = replace_all(rewriter, held, ready, rewriter->may_resize);
        all = buffer_span(held);
        buffer_consume(held, ready);

        size_t flushed = smaller(rewriter->flushed, ready);
        rewriter->flushed -= flushed;
        rewriter->may_flush = buffer_length(held) && (rewriter->may_flush || data.length);
        all.length = ready;
        span_take(&all, flushed, NULL);
        return all;
}

static void add_data(struct buffer *out, struct span data, bool is_chunked)
{
        if (is_chunked && data.length)
                buffer_printf(out, "%zx\r\n", data.length);
        buffer_add_span(out, data);
        buffer_add(out, "\r\n", is_chunked && data.length ? 2 : 0);
}

/*
 * Forwards everything up to the first complete lead (the secret's prefix; see rewriter.h). What follows a
 * lead is not looked at, so a command that makes the server pause, after guesses or in the middle of a
 * secret, learns the lead at most. The bytes stay in `held`: a secret that began in them is still found, and
 * the rest of it replaced.
 */
void rewriter_flush(struct rewriter *rewriter, const struct http_body *body, struct buffer *out)
{
        struct span held = buffer_span(&rewriter->held);
        size_t safe = held.length;

        if (!rewriter->may_flush)
                return;
        rewriter->may_flush = false;
        vector_each(replacement, &rewriter->replacements) {
                const char *at = memmem(held.data, held.length, replacement->from.data, replacement->lead);

                if (at)
                        safe = smaller(safe, (size_t)(at - held.data) -
                                                     (replacement->before.mask && at > held.data));
        }
        if (safe <= rewriter->flushed)
                return;
        add_data(out, (struct span){ held.data + rewriter->flushed, safe - rewriter->flushed },
                 body->state >= BODY_CHUNK_SIZE || rewriter->adds_chunks);
        rewriter->flushed = safe;
}

enum parsed rewriter_feed_body(struct rewriter *rewriter, struct span *bytes, struct http_body *body,
                               struct buffer *out)
{
        bool is_chunked = body->state >= BODY_CHUNK_SIZE || rewriter->adds_chunks;
        enum parsed parsed;
        struct span data;

        do {
                parsed = http_take_data(bytes, body, &data);
                if (parsed == PARSE_BAD)
                        return parsed;
                add_data(out, rewriter_feed(rewriter, data, parsed == PARSE_DONE), is_chunked);
        } while (parsed == PARSE_MORE && data.length);
        if (is_chunked && parsed == PARSE_DONE)
                buffer_printf(out, "0\r\n\r\n");
        out->failed |= rewriter->held.failed;
        return parsed;
}

/* True once the frame header is complete. */
static bool read_frame_header(struct rewriter *rewriter)
{
        const uint8_t *header = rewriter->frame.header;
        size_t length = header[1] & 0x7f, width = length == 127 ? 8 : length == 126 ? 2 : 0;

        if (rewriter->frame.header_length < 2 + width + (header[1] & 0x80 ? 4 : 0))
                return false;
        rewriter->frame.left = width ? 0 : length;
        for (size_t i = 0; i < width; i++)
                rewriter->frame.left = rewriter->frame.left << 8 | header[2 + i];
        return true;
}

void rewriter_feed_frames(struct rewriter *rewriter, struct span bytes, struct buffer *out)
{
        struct span part;

        while (bytes.length) {
                if (rewriter->frame.left) {
                        span_take(&bytes, smaller(bytes.length, rewriter->frame.left), &part);
                        rewriter->frame.left -= part.length;
                        buffer_add_span(out, rewriter_feed(rewriter, part, !rewriter->frame.left));
                        continue;
                }
                span_take(&bytes, 1, &part);
                buffer_add_span(out, part);
                rewriter->frame.header[rewriter->frame.header_length++] = (uint8_t)part.data[0];
                if (read_frame_header(rewriter))
                        rewriter->frame.header_length = 0;
        }
        out->failed |= rewriter->held.failed;
}
