/* Replaces the domain lists while the sandbox runs. A message applies in full or not at all. */
#pragma once

#include "supervisor/gateway.h"

/* A line of srt's settings. */
int domains_take_settings(struct gateway *gateway, struct span line, unsigned number, struct error *error);
/* A message of the type "domains". */
int domains_take_lists(struct gateway *gateway, json_t *message, struct error *error);
/* Adds each string of a message's array `field`, if it has one, as a rule of that origin. */
int domains_add(struct policy *policy, enum setting_id setting, const json_t *message, const char *field,
                const char *origin, struct error *error);
