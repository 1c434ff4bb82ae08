/* What the fuzz targets share. Each defines the one function that libFuzzer, or else replay.c, calls. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "policy/policy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Not assert(), which NDEBUG would turn off. */
#define require(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))
_Noreturn void broken(const char *file, int line, const char *condition);

bool spans_equal(struct span a, struct span b);

/* A target holds nothing that could end a line or a field, and reads back as itself. */
void require_sound_target(const struct target *target);

#define SAMPLE_PLACE                                                                                   \
        {                                                                                              \
                .workdir = "/home/user/project", .home = "/home/user", .project = "/home/user/project" \
        }
#define SAMPLE_FILE "sample"

/*
 * Checks what a reader has made of SAMPLE_FILE, and describes it, so that two readings can be compared.
 * `first_line` is the number that the description calls 1.
 */
void describe_reading(struct buffer *out, struct policy *policy, int outcome, const struct error *error,
                      unsigned first_line);
