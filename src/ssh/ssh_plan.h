/* Finds the host's ssh-agent and the known_hosts files. It doesn't parse them. */
#pragma once

#include "base/buffer.h"
#include "plan/plan.h"

struct known_hosts_file {
        const char *path;
        struct buffer text;
        bool is_trusted; /* no sandbox can have written it */
};

typedef VECTOR(struct known_hosts_file) known_hosts_files;

/* What to do about a missing agent. */
extern const char START_AN_AGENT[];

/* Adds to the policy, before any rule is surveyed, and fills in plan->ssh.known_hosts. */
int ssh_add_rules(struct plan *plan, struct policy *policy, struct error *error);
/* Fills in plan->ssh.host_agent. The plan's rules must be sorted. */
int ssh_survey(struct plan *plan, struct policy *policy, struct error *error);
/* Call it after record_save(), so that this run's writes count too. */
int ssh_read_known_hosts(struct plan *plan, known_hosts_files *files, struct error *error);
/* For the monitor: a non-blocking connection to the host's agent, or a negative errno. */
int ssh_connect_to_agent(const struct plan *plan);
