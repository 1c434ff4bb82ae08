/*
 * A session's identity: its name, and the rules that its commands must share.
 *
 * A session is an abstract Unix socket. So only one of two racing starts can bind a name, the kernel frees it
 * when the session dies, and a sandbox with its own network namespace can't see it. But any other process
 * could connect or bind a name, so each end checks the other.
 */
#pragma once

#include "config/json.h"
#include "monitor/admission.h"
#include "policy/policy.h"

/* A socket that holds the name, and has yet to listen; -EADDRINUSE if another does. */
int session_claim(const char *name, struct error *error);
/* -ECONNREFUSED if there is none. */
int session_connect(const char *name, struct error *error);
/* The PID of the session's supervisor or monitor, if a signal or a debugger has stopped it; else 0. */
pid_t session_stopped_peer(int socket);
/* The names of the user's sessions, in order. */
int session_list(string_list *names, struct arena *arena, struct error *error);

/* "SETTING = VALUE", as in the "status" message. NULL if out of memory. */
json_t *session_rule_text(const struct rule *rule);
/* The rules that all commands of a session must agree on, from a policy that has just been loaded. */
json_t *session_list_rules(const struct policy *policy);
uint64_t session_digest_rules(const struct policy *policy);
/*
 * Makes the policy load as if from the session's directory, if we are in its project and see the same
 * settings files.
 */
int session_adopt_place(struct policy *policy, const json_t *greeting, struct error *error);
