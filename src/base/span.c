#include "base/span.h"

#include <ctype.h>
#include <strings.h>

bool span_equal(struct span a, struct span b)
{
        return a.length == b.length && (!a.length || !memcmp(a.data, b.data, a.length));
}

bool span_is(struct span span, const char *text)
{
        return span_take_prefix(&span, text) && span.length == 0;
}

bool span_is_nocase(struct span span, const char *text)
{
        return span_take_prefix_nocase(&span, text) && span.length == 0;
}

bool span_is_among(struct span span, const char *words)
{
        for (struct span rest = span_of(words), word; span_take_item(&rest, ' ', &word);)
                if (span_equal(span, word))
                        return true;
        return false;
}

bool span_is_among_nocase(struct span span, const char *words)
{
        for (struct span rest = span_of(words), word; span_take_item(&rest, ' ', &word);)
                if (word.length == span.length && !strncasecmp(word.data, span.data, word.length))
                        return true;
        return false;
}

bool span_has(struct span span, char byte)
{
        return span.length && memchr(span.data, byte, span.length);
}

bool span_contains(struct span span, const char *text)
{
        return span_take_past(&span, text, NULL);
}

static bool is_blank(char byte)
{
        return byte == ' ' || byte == '\t' || byte == '\r';
}

struct span span_trim(struct span span)
{
        while (span.length && is_blank(span.data[0])) {
                span.data++;
                span.length--;
        }
        while (span.length && is_blank(span.data[span.length - 1]))
                span.length--;
        return span;
}

struct span span_unquote(struct span span)
{
        if (span.length > 1 && span_has(span_of("\"'"), span.data[0]) &&
            span.data[span.length - 1] == span.data[0])
                return (struct span){ span.data + 1, span.length - 2 };
        return span;
}

bool span_to_number(struct span span, unsigned base, uint64_t most, uint64_t *number)
{
        uint64_t value = 0;

        for (size_t i = 0; i < span.length; i++) {
                int byte = (unsigned char)span.data[i];
                unsigned digit = (unsigned)(isdigit(byte) ? byte - '0' : tolower(byte) - 'a' + 10);

                if (!isxdigit(byte) || digit >= base || digit > most || value > (most - digit) / base)
                        return false;
                value = value * base + digit;
        }
        *number = value;
        return span.length > 0;
}

bool span_to_string(struct span span, char *text, size_t size)
{
        if (span.length >= size || span_has(span, '\0'))
                return false;
        if (span.length)
                memcpy(text, span.data, span.length);
        text[span.length] = '\0';
        return true;
}

bool span_take(struct span *span, size_t length, struct span *taken)
{
        if (length > span->length)
                return false;
        if (taken)
                *taken = (struct span){ span->data, length };
        if (length) {
                span->data += length;
                span->length -= length;
        }
        return true;
}

bool span_take_prefix(struct span *span, const char *prefix)
{
        size_t length = 0;

        for (; prefix[length]; length++)
                if (length == span->length || span->data[length] != prefix[length])
                        return false;
        return span_take(span, length, NULL);
}

bool span_take_prefix_nocase(struct span *span, const char *prefix)
{
        size_t length = strlen(prefix);

        return length <= span->length && (!length || !strncasecmp(span->data, prefix, length)) &&
               span_take(span, length, NULL);
}

bool span_take_number(struct span *span, size_t width, uint32_t *number)
{
        struct span bytes;

        if (!span_take(span, width, &bytes))
                return false;
        *number = 0;
        for (size_t i = 0; i < width; i++)
                *number = *number << 8 | (unsigned char)bytes.data[i];
        return true;
}

bool span_take_counted(struct span *span, size_t width, struct span *taken)
{
        struct span rest = *span;
        uint32_t length;

        if (!span_take_number(&rest, width, &length) || !span_take(&rest, length, taken))
                return false;
        *span = rest;
        return true;
}

bool span_take_until(struct span *span, char separator, struct span *taken)
{
        const char *found = span->length ? memchr(span->data, separator, span->length) : NULL;

        return found && span_take(span, (size_t)(found - span->data), taken) && span_take(span, 1, NULL);
}

bool span_take_past(struct span *span, const char *separator, struct span *taken)
{
        size_t length = strlen(separator);
        const char *found = span->length ? memmem(span->data, span->length, separator, length) : NULL;

        return found && span_take(span, (size_t)(found - span->data), taken) && span_take(span, length, NULL);
}

bool span_take_item(struct span *span, char separator, struct span *taken)
{
        return span->length &&
               (span_take_until(span, separator, taken) || span_take(span, span->length, taken));
}

static struct span take_front(struct span *span, size_t length)
{
        struct span taken = { span->data, length };

        span_take(span, length, NULL);
        return taken;
}

struct span span_take_before_any(struct span *span, const char *stops)
{
        bool is_stop[UINT8_MAX + 1] = { false };
        size_t length = 0;

        for (; *stops; stops++)
                is_stop[(uint8_t)*stops] = true;
        while (length < span->length && !is_stop[(uint8_t)span->data[length]])
                length++;
        return take_front(span, length);
}

struct span span_take_digits(struct span *span)
{
        size_t length = 0;

        while (length < span->length && isdigit((uint8_t)span->data[length]))
                length++;
        return take_front(span, length);
}

struct span span_take_word(struct span *span)
{
        size_t length = 0;

        while (span->length && isblank((uint8_t)span->data[0]))
                span_take(span, 1, NULL);
        while (length < span->length && !isblank((uint8_t)span->data[length]))
                length++;
        return take_front(span, length);
}

struct span span_take_identifier(struct span *span)
{
        size_t length = 0;

        while (length < span->length && (isalnum((uint8_t)span->data[length]) || span->data[length] == '_'))
                length++;
        return take_front(span, length);
}

void span_skip_bom(struct span *span)
{
        span_take_prefix(span, "\xef\xbb\xbf");
}

uint64_t hash_more(uint64_t hash, struct span text)
{
        for (size_t i = 0; i < text.length; i++)
                hash = (hash ^ (unsigned char)text.data[i]) * 0x100000001b3;
        return hash;
}
