/* The descriptors that the command inherits, and making sure that none is a way out. */
#pragma once

#include "sandbox/init.h"

/* Closes all but those to pass on. Init is a copy of the supervisor, and has whatever that had. */
int descriptors_collect(struct init *init, struct error *error);
/* Needs the host's tree. */
int descriptors_make_safe(struct init *init, struct error *error);
/* Needs the view: gives the command a terminal of its own in place of the caller's. */
int descriptors_replace_devices(struct init *init, struct error *error);

/* Drops init's copies, so that a pipe's other end sees the command close it. */
void descriptors_release(struct init *init);
/* Leaves the caller's files, and a piped stdin, at the point to which the command read them. */
void descriptors_hand_back(struct init *init);
