/* Text as people write it: UTF-8, wildcards, and near misses. */
#pragma once

#include "base/span.h"

/* Consumes one character of a span that isn't empty. An invalid byte is consumed alone, and is negative. */
int32_t text_take_character(struct span *text);

bool text_is_ascii(struct span text);
/* In place. Returns the text, which may be NULL. */
char *text_lower(char *text);

bool text_has_wildcard(struct span text);
/* Matches `*`, `?` and `[…]` against one name. Every pattern also matches its own spelling. */
bool text_matches(struct span pattern, struct span name);

/* The edits between two names, apart from case, `-` and `_`. Large if either is long. */
unsigned text_distance(const char *typed, const char *known);
/* Whether that distance is small enough for one to be a slip for the other. */
bool text_is_near(unsigned distance, const char *known);
