/* Finds the "id" and "type" of a line that is too long to keep, or that jansson refuses, so that the error
 * can name its request. It takes the line in pieces, in constant memory. */
#pragma once

#include <jansson.h>

#include "base/span.h"

/* It starts zeroed. */
struct outline {
        size_t depth;
        bool is_in_string, is_escaped;
        char member[64]; /* the outer object's current one, without white space */
        size_t length;   /* of `member`; sizeof(member) means that it overflowed */
        bool has_id;
        json_int_t id;
        char type[16];
};

void outline_add(struct outline *outline, struct span piece);
/* An object with those of the two members that were found; NULL if memory ran out. */
json_t *outline_message(const struct outline *outline);
