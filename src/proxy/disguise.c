#include "proxy/disguise.h"

#include <ctype.h>

#include "policy/urlpath.h"
#include "proxy/fieldname.h"

static const char DISGUISES[] =
        "x-method x-http-method -method *method-override x-original-ur* x-rewrite-url x-forwarded-host "
        "x-forwarded-server x-forwarded-ur* "
        "x-forwarded-prefix x-host x-http-host-override forwarded";

/* Rails, Laravel and Spring take _method for the method; PHP reads ".method" as that, and skips spaces. */
static bool query_overrides_method(struct span query)
{
        char name[LONGEST_NAME];
        size_t length = 0;

        for (bool in_name = true; query.length;) {
                bool ends = query.data[0] == '&' || query.data[0] == ';';
                int byte = url_take_byte(&query);

                if (in_name && (byte == '=' || byte == '[') &&
                    name_is_among((struct span){ name, length }, "*-method -httpmethod *method-override") &&
                    (!isalnum((unsigned char)name[0]) || tolower((unsigned char)name[0]) == 'x'))
                        return true;
                in_name = ends || (in_name && byte != '=');
                if (ends)
                        length = 0;
                else if (in_name && length < sizeof(name) && (length || (byte != ' ' && byte != '+')))
                        name[length++] = (char)byte;
        }
        return false;
}

const char *find_disguise(const struct http_head *head, struct span query)
{
        for (size_t i = 0; i < head->field_count; i++) {
                struct span name = head->fields[i].name;

                if (name_is_among(name, DISGUISES))
                        return "a header that overrides the method, the host or the path";
                if (name_is_among(name, "content-length transfer-encoding") && !span_has(name, '-'))
                        return "a header that is nearly Content-Length or Transfer-Encoding";
        }
        return query_overrides_method(query) ? "a parameter that overrides the method" : NULL;
}
