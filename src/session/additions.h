/*
 * Gives a running sandbox more hosts and ports: the "add" message. The supervisor can't listen: the peer that
 * wants a port published sends the listening sockets, or with --serve leaves that to the monitor.
 */
#pragma once

#include "protocol/wire.h"
#include "supervisor/gateway.h"

bool setting_can_be_added(enum setting_id setting);
/* The "add" message for all of a policy's hosts and ports; NULL if out of memory. */
json_t *additions_message(const struct policy *policy);
/* Adds the message's rules to a policy. No I/O. */
int additions_read(struct policy *policy, const json_t *message, struct error *error);
/* Applies it in full or not at all. It takes from the wire as many sockets as the message says, and appends
 * the ports that it has published to the array `ports`. */
int additions_take(struct gateway *gateway, json_t *message, struct wire *wire, json_t *ports,
                   struct error *error);
/* The session_rule_text() of each rule that a message has added. */
json_t *additions_list(const struct policy *policy);
