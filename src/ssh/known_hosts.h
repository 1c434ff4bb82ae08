/* The keys that known_hosts files give the hosts of the ssh-agent rules; see sshd(8) for the format. */
#pragma once

#include <time.h>

#include "policy/policy.h"
#include "ssh/ssh_crypto.h"

struct known_key {
        enum key_marker {
                MARKER_NONE,
                MARKER_AUTHORITY,
                MARKER_REVOKED
        } marker;
        const struct rule *rule; /* NULL if revoked: that counts for every host */
        bool lacks_port;         /* the rule's port isn't 22, and the line names only its host */
        struct host_key key;
};

struct known_hosts {
        /* Set by the owner. */
        const struct policy *policy;
        const struct openssl *ssl;

        struct arena arena;
        VECTOR(struct known_key) keys;
};

void known_hosts_free(struct known_hosts *known);

/* Skips the lines that ssh would. In an untrusted file only @revoked counts. Returns 0 or -ENOMEM. */
int known_hosts_add(struct known_hosts *known, struct span text, bool is_trusted);
bool known_hosts_lists(const struct known_hosts *known, const struct rule *rule);
bool known_hosts_revokes(const struct known_hosts *known, const struct host_key *key);
/* Whether the rule's host has this key, by a line of its own or by a certificate that is valid `now`. */
bool known_hosts_vouches(const struct known_hosts *known, const struct rule *rule, const struct host_key *key,
                         const struct host_certificate *certificate, time_t now);

/* The host and port of an ssh-agent rule. */
struct target ssh_rule_target(const struct rule *rule);
