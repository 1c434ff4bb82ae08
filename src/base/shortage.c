#include "base/shortage.h"

#include <string.h>

static _Thread_local int shortage;

void shortage_note(void)
{
        if (errno == ENOMEM || errno == EMFILE || errno == ENFILE)
                shortage = errno;
}

int shortage_check(struct error *error)
{
        int code = shortage;

        shortage = 0;
        return code ? fail(error, code, "cannot tell which files there are to protect: %s; %s",
                           strerror(code), code == EMFILE ? "raise ulimit -n" : "try again")
                    : 0;
}
