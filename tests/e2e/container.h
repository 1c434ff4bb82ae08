/*
 * Under tests/container/run, a machine also runs a container, with runc, and the user's commands run in that.
 * The two share their files and their network. The admin and the servers stay outside.
 */
#pragma once

#include "machine.h"

#define CONTAINER_CONFIG MACHINE_TOOLS "/config.json"
#define CONTAINER_PLAIN MACHINE_TOOLS "/plain" /* holds a cordon that isn't given --isolation */

/* Has the machine's admin start it. If that fails, `why` holds what was said. */
bool container_start(struct machine *machine, char *why, size_t size);

struct process container_spawn(const struct machine *machine, enum how how, const int stdio[3],
                               char *const *argv, char *const *environment);
