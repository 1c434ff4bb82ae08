/* Stands in for base/buffer.c, so that a parser which reads its own file can be given any text. */
#define buffer_read_file read_real_file
#include "base/buffer.c" /* NOLINT(bugprone-suspicious-include) */
#undef buffer_read_file

#include "fuzz.h"

static const char *held_at = "";
static struct span held;

void files_hold(const char *start, struct span content)
{
        held_at = start;
        held = content;
}

int buffer_read_file(struct buffer *buffer, int dir, const char *path, size_t limit);

int buffer_read_file(struct buffer *buffer, int dir, const char *path, size_t limit)
{
        (void)dir;
        if (strncmp(path, held_at, strlen(held_at)) != 0)
                return 0;
        buffer_add_span(buffer, held);
        return held.length > limit ? -EFBIG : 0;
}
