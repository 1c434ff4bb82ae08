/* The names of header fields, compared as loosely as any server might. */
#pragma once

#include "base/span.h"

enum {
        LONGEST_NAME = 64
};

struct folded {
        char text[LONGEST_NAME];
};

/* CGI and its heirs can't tell - from _ or a dot. Of a long name, the end is kept. */
struct folded name_fold(struct span name);
/* The patterns are folded, and separated by spaces. A * may stand at either end of one. */
bool name_is_among(struct span name, const char *patterns);
