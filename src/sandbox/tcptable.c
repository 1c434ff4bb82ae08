#include "sandbox/tcptable.h"

#include <stdio.h>

#include "base/scoped.h"
#include "base/span.h"

enum {
        LOCAL = 1,
        REMOTE = 2,
        STATE = 3,
        INODE = 9
};

static void close_file(FILE **file)
{
        if (*file)
                fclose(*file);
}

static struct span take_field(struct span *line)
{
        struct span field = { "", 0 };

        while (span_take_item(line, ' ', &field) && !field.length)
                continue;
        return field;
}

static bool has_port(struct span field, uint16_t port)
{
        uint64_t number;

        return span_take_until(&field, ':', &(struct span){ 0 }) && span_to_number(field, 16, UINT16_MAX, &number) &&
               number == port;
}

bool tcp_table_all(uint16_t local, uint16_t remote, bool (*test)(const void *context, ino_t inode), const void *context)
{
        static const char *const tables[] = { "/proc/self/net/tcp", "/proc/self/net/tcp6" };
        bool any = false;

        array_each(path, tables) {
                scoped(close_file) FILE *table = fopen(*path, "re");
                struct span fields[INODE + 1];
                uint64_t inode;
                char text[256];

                if (!table && errno != ENOENT)
                        return false;
                while (table && fgets(text, sizeof(text), table)) {
                        struct span line = span_of(text);

                        array_each(field, fields)
                                *field = take_field(&line);
                        if (!span_to_number(fields[INODE], 10, UINT64_MAX, &inode))
                                continue;
                        /* The listeners come first. */
                        if (!remote && !span_is(fields[STATE], "0A"))
                                break;
                        if (!has_port(fields[LOCAL], local) || !has_port(fields[REMOTE], remote))
                                continue;
                        if (!test(context, inode))
                                return false;
                        any = true;
                }
                if (table && ferror(table))
                        return false;
        }
        return any;
}
