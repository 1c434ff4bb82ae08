/*
 * Decides which of the command's requests reach the host's ssh-agent. No I/O. The formats are those of RFC
 * 4252 and of OpenSSH's PROTOCOL.agent, PROTOCOL (host-bound logins) and PROTOCOL.sshsig.
 */
#pragma once

#include "base/buffer.h"
#include "ssh/known_hosts.h"

enum agent_message {
        AGENT_FAILURE = 5,
        AGENT_SUCCESS = 6,
        AGENT_REQUEST_IDENTITIES = 11,
        AGENT_IDENTITIES_ANSWER = 12,
        AGENT_SIGN_REQUEST = 13,
        AGENT_SIGN_RESPONSE = 14,
        AGENT_EXTENSION = 27,
};

/* What a connection has proved by session-bind@openssh.com. Starts zeroed. */
struct binding {
        bool is_attempted, is_forwarded;
        const struct rule *rule; /* of the server's host; NULL unless its signature verified */
        struct buffer host_key, session;
        char problem[400]; /* why `rule` is NULL */
};

struct agent_verdict {
        bool passes;
        /* For the event. `target` is empty where there is none: a listing that passes, and a binding. */
        char target[400], reason[400];
        const struct rule *rule;
};

void binding_free(struct binding *binding);

/* `request` is one message, without its length. */
struct agent_verdict agent_decide(const struct known_hosts *known, struct binding *binding,
                                  struct span request, time_t now);
/* Why the agent's reply is to be withheld, or NULL. */
const char *agent_check_reply(struct span reply);
