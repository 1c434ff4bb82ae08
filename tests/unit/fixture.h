/* Policies and targets from a line of text. Each test has a process, and so a policy, of its own. */
#pragma once

#include <criterion/criterion.h>

#include "base/buffer.h"
#include "policy/policy.h"

/* A string literal that may hold NULs. */
#define BYTES(literal) ((struct span){ literal, sizeof(literal) - 1 })

#define expect_span(span, text) \
        cr_expect(span_is(span, text), "\"%.*s\" is not \"%s\"", SPAN_ARGS(span), text)

/* It works in /home/user/project. */
extern struct policy policy;

/* Adds the lines of an INI file to the policy, in that layer, and settles it. */
void given(enum layer layer, const char *ini);
/* Starts again with only these lines, given as flags would be. */
void given_only(const char *ini);

/* HOST:PORT, or HOST for a port of 0. */
struct target target_of(const char *authority);

/* Compares all that a buffer holds, and empties it. */
void expect_written(struct buffer *buffer, struct span wanted);
