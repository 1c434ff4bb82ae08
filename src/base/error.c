#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(struct error *error, const char *text)
{
        size_t used = strlen(error->message);
        size_t length = smaller(strlen(text), sizeof(error->message) - used - 1);

        memcpy(error->message + used, text, length);
        error->message[used + length] = '\0';
}

void error_set(struct error *error, const char *format, ...)
{
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(error->message, sizeof(error->message), format, arguments);
        va_end(arguments);
}

int error_set_errno(struct error *error, const char *format, ...)
{
        int code = errno;
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(error->message, sizeof(error->message), format, arguments);
        va_end(arguments);
        append(error, ": ");
        append(error, strerror(code));
        return code;
}

void error_prefix(struct error *error, const char *format, ...)
{
        struct error cause = *error;
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(error->message, sizeof(error->message), format, arguments);
        va_end(arguments);
        append(error, cause.message);
}
