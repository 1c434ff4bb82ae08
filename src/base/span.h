/* A span is a pointer and a length into unvalidated bytes. All reads through these functions are bounded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct span {
        const char *data;
        size_t length;
};

/* For printf's "%.*s". */
#define SPAN_ARGS(span) (int)(span).length, (span).data

static inline struct span span_of(const char *text)
{
        return (struct span){ text, strlen(text) };
}

bool span_equal(struct span a, struct span b);
bool span_is(struct span span, const char *text);
bool span_is_nocase(struct span span, const char *text);
/* Whether it equals one of the space-separated `words`. */
bool span_is_among(struct span span, const char *words);
bool span_is_among_nocase(struct span span, const char *words);
bool span_has(struct span span, char byte);
bool span_contains(struct span span, const char *text);
/* Without the spaces, tabs and carriage returns at either end. */
struct span span_trim(struct span span);
/* Without a pair of single or double quotes around it. */
struct span span_unquote(struct span span);
/* Parses the whole span in a base of at most 16. False if the number exceeds `most`. */
bool span_to_number(struct span span, unsigned base, uint64_t most, uint64_t *number);
/* Makes a C string of it; false if it doesn't fit or holds a NUL. */
bool span_to_string(struct span span, char *text, size_t size);

/* These consume the front of a span. One that returns false has consumed nothing. */
bool span_take(struct span *span, size_t length, struct span *taken);
bool span_take_prefix(struct span *span, const char *prefix);
bool span_take_prefix_nocase(struct span *span, const char *prefix);
/* A big-endian number of `width` bytes. */
bool span_take_number(struct span *span, size_t width, uint32_t *number);
/* A big-endian length of `width` bytes, and then that many bytes. */
bool span_take_counted(struct span *span, size_t width, struct span *taken);
/* What comes before a separator that must be there. The separator is dropped. */
bool span_take_until(struct span *span, char separator, struct span *taken);
/* The same for a separator of several bytes. */
bool span_take_past(struct span *span, const char *separator, struct span *taken);
/* The next item of a list, where the last needs no separator; false once the span is empty. */
bool span_take_item(struct span *span, char separator, struct span *taken);

/* These can't fail, but may return an empty span. */
struct span span_take_before_any(struct span *span, const char *stops);
struct span span_take_digits(struct span *span);
/* After any spaces and tabs, up to the next. */
struct span span_take_word(struct span *span);
/* Letters, digits and underscores. */
struct span span_take_identifier(struct span *span);
/* UTF-8's byte order mark. */
void span_skip_bom(struct span *span);

#define HASH_START UINT64_C(0xcbf29ce484222325)
/* FNV-1a. Not collision-resistant: an attacker who chooses the text can choose the hash. */
uint64_t hash_more(uint64_t hash, struct span text);
