/* A failure returns a negative errno and leaves a message for a person in the caller's error. */
#pragma once

#include "base/scoped.h"

struct error {
        char message[5120]; /* room for a path of PATH_MAX and what is said about it */
};

void error_set(struct error *error, const char *format, ...) printf_like(2, 3);
int error_set_errno(struct error *error, const char *format, ...) printf_like(2, 3);

/* Puts text in front of the message, such as the file and line that it is about. */
void error_prefix(struct error *error, const char *format, ...) printf_like(2, 3);

/* Lets the compiler and the analysers see that a failure is never mistaken for success. */
static inline int as_failure(int code)
{
        return code > 0 ? -code : -EIO;
}

#define fail(error, code, ...) (error_set(error, __VA_ARGS__), as_failure(code))
/* Ends the message with errno's own. */
#define fail_errno(error, ...) as_failure(error_set_errno(error, __VA_ARGS__))
#define fail_memory(error) fail(error, ENOMEM, "out of memory")

/* Returns from the calling function if the call failed. */
#define TRY(call)                        \
        do {                             \
                int outcome_ = (call);   \
                if (outcome_ < 0)        \
                        return outcome_; \
        } while (0)
