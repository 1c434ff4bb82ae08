/* Decides whether a client may reach a target: by the policy's rules, by a grant to one command, or by the
 * answer that the user or a harness gave under --ask. */
#pragma once

#include "policy/network.h"

struct caller;
struct proxy;

struct authorization {
        enum {
                AUTH_DENIED,
                AUTH_ALLOWED,
                AUTH_ASK /* no rule matches, and --ask applies */
        } outcome;
        const struct rule *rule;
        struct reason why;
};

/* `client` is the number of the client's command, for per-command grants. */
void authorize_client(const struct proxy *proxy, const struct target *target, enum ingress ingress,
                      int client, struct authorization *auth);
/* Counts the grants of every command. For DNS queries and reports, where the client isn't known. */
void authorize_any_client(const struct proxy *proxy, const struct target *target, enum ingress ingress,
                          struct authorization *auth);
struct authorization allowed_by_audit(const struct rule *audit);
/* Reports a target that only --audit allows, where no connection follows that would report it. */
void report_if_audited(struct proxy *proxy, const struct target *target, const struct authorization *auth,
                       const struct caller *caller);
/* Asks about the host, unless the caller's command is waiting for that answer. False if it can't be asked. */
bool ask_start(struct proxy *proxy, const struct target *target, const struct caller *caller);
/* Records the answer about a host, and fills in `auth` for the waiting connections. False if no question
 * was pending. */
bool ask_finish(struct proxy *proxy, const char *host, unsigned command, bool allow, bool remember,
                const char *reason, struct authorization *auth);
void ask_cache_free(struct proxy *proxy);
