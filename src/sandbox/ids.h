/* Which users and groups exist in the sandbox's user namespace. */
#pragma once

#include "base/error.h"

int ids_map(pid_t init, struct error *error);
