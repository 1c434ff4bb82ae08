/* JSON lines on their way to a reader that may be slow. Nothing here ever waits for it. */
#pragma once

#include "base/buffer.h"
#include "policy/json.h"

/* Takes the value over; NULL, from running out of memory, is allowed. False if the line was dropped. */
bool outbox_add(struct buffer *outbox, json_t *line);
