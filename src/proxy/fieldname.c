#include "proxy/fieldname.h"

#include <ctype.h>

#include "base/scoped.h"

struct folded name_fold(struct span name)
{
        struct folded folded = { "" };

        span_take(&name, name.length - smaller(name.length, sizeof(folded.text) - 1), NULL);
        for (size_t i = 0; i < name.length; i++)
                folded.text[i] =
                        (char)(isalnum((unsigned char)name.data[i]) ? tolower((unsigned char)name.data[i])
                                                                    : '-');
        return folded;
}

bool name_is_among(struct span name, const char *patterns)
{
        struct folded folded = name_fold(name);
        struct span rest = span_of(patterns), pattern, text = span_of(folded.text);

        while (span_take_item(&rest, ' ', &pattern)) {
                bool any_start = pattern.data[0] == '*', any_end = pattern.data[pattern.length - 1] == '*';
                struct span part = { pattern.data + any_start, pattern.length - any_start - any_end };

                if (part.length > text.length || (!any_start && !any_end && part.length < text.length))
                        continue;
                if (any_start && any_end ? memmem(text.data, text.length, part.data, part.length) != NULL
                                         : !memcmp(text.data + (any_start ? text.length - part.length : 0),
                                                   part.data, part.length))
                        return true;
        }
        return false;
}
