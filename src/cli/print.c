#include "cli/print.h"

#include <stdarg.h>
#include <stdio.h>
#include <termios.h>

#include "base/buffer.h"

static printf_like(3, 0) void print(int fd, const char *prefix, const char *format, va_list arguments)
{
        scoped_buffer line = { 0 };
        struct termios modes;
        char text[16 * 1024];
        bool is_raw = fd == STDERR_FILENO && tcgetattr(fd, &modes) == 0 && !(modes.c_oflag & OPOST);

        vsnprintf(text, sizeof(text), format, arguments);
        buffer_add_span(&line, span_of(prefix));
        buffer_add_escaped(&line, span_of(text));
        buffer_add_span(&line, span_of(is_raw ? "\r\n" : "\n"));
        if (line.failed)
                dprintf(fd, "cordon: out of memory\n");
        else
                buffer_write(&line, fd);
}

void print_message(const char *format, ...)
{
        va_list arguments;

        va_start(arguments, format);
        print(STDERR_FILENO, "cordon: ", format, arguments);
        va_end(arguments);
}

void print_line(int fd, const char *format, ...)
{
        va_list arguments;

        va_start(arguments, format);
        print(fd, "", format, arguments);
        va_end(arguments);
}
