#include "supervisor/outbox.h"

enum {
        LARGEST_BACKLOG = 4 << 20
};

bool outbox_add(struct buffer *outbox, json_t *line)
{
        scoped_json owned = line;
        /* In ASCII, no control character can reach a terminal that shows the line. */
        scoped_text text = owned && buffer_length(outbox) < LARGEST_BACKLOG
                                   ? json_dumps(owned, JSON_COMPACT | JSON_ENSURE_ASCII)
                                   : NULL;

        if (text)
                buffer_printf(outbox, "%s\n", text);

        bool added = text && !outbox->failed;
        outbox->failed = false; /* a line is added whole or not at all */
        return added;
}
