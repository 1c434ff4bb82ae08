/* In place: lets the directories on the way to a hidden path be listed, which Landlock can't. */
#pragma once

#include "sandbox/notify.h"

/* For open() and openat(). Any other directory is left to Landlock. */
int listing_on_open(struct init *init, const struct call *call);
