/* The files that ~/.ssh/config names for the hosts of the ssh-agent rules. */
#pragma once

#include "plan/plan.h"

struct ssh_file {
        const char *path;
        const struct ssh_file *named_by; /* the config that names it; NULL for ~/.ssh/config */
        struct ssh_file *next;           /* in plan->ssh.known_hosts */
};

/*
 * Lists each UserKnownHostsFile in the plan. With cordon's own defaults it also allows reading those, each
 * Include, and each IdentityFile's .pub. It skips a config that a sandbox could have written, Match blocks,
 * and paths with tokens other than %d.
 */
int ssh_follow_user_config(struct plan *plan, struct policy *policy, struct error *error);
/* Whether an earlier run could have written a file, or a link on the way to it; a probe. */
int ssh_could_be_planted(const struct place *place, const char *path, struct error *error) must_use;
