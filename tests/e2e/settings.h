/* What the tests of settings share. helpers/access, reach and agree try a policy out in a real sandbox. */
#pragma once

#include <string.h>

#include "internet.h"

#define MANAGED_FILE "/etc/cordon/managed.ini"
#define SYSTEM_FILE "/etc/cordon/cordon.ini"
#define USER_FILE "~/.config/cordon/cordon.ini"
#define TRUST_RECORD "~/.local/state/cordon/trust"

/* Lets JSON be written with ' for ". */
static inline const char *double_quoted(const char *json)
{
        char *copy = (char *)text("%s", json);

        for (char *quote = copy; (quote = strchr(quote, '\''));)
                *quote = '"';
        return copy;
}

#define put_json(path, json) put(path, double_quoted(json))

/* Prints exactly this, and there is no warning. */
#define quietly_prints(command, output) expect_stderr(prints(command, output), "")

/* cordon with these flags stops, says this, and has not run the command. */
#define refuses(flags, part) (stops(text("cordon -w . %s touch ran", flags), part), expect_absent("ran"))
