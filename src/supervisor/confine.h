/* The supervisor parses hostile bytes with the user's rights, so it gives up those that a run no longer
 * needs. */
#pragma once

#include "base/error.h"

struct run;

/* For good. Init must have been started, the placeholders made, and no other thread. */
int confine_supervisor(const struct run *run, struct error *error);
