#include "proxy/authorize.h"

#include <limits.h>
#include <stdio.h>

#include "proxy/proxy_internal.h"

/* The command chooses the host names, so pending questions and remembered answers are both bounded. */
enum {
        MAX_PENDING_ASKS = 32,
        MAX_ASK_ENTRIES = 4096
};

struct ask_entry {
        struct link link;
        char host[HOST_SIZE];
        unsigned command;
        struct authorization auth;
};

/* The `command` of a remembered answer. */
#define EVERY_COMMAND UINT_MAX

static struct ask_entry *find(const struct proxy *proxy, const char *host, unsigned command)
{
        for (struct link *link = proxy->ask_cache.first; link; link = link->next) {
                struct ask_entry *entry = container_of(link, struct ask_entry, link);

                if (entry->command == command && !strcmp(entry->host, host))
                        return entry;
        }
        return NULL;
}

static void forget(struct ask_entry *entry)
{
        if (entry)
                list_remove(&entry->link);
        free(entry);
}

struct authorization allowed_by_audit(const struct rule *audit)
{
        return (struct authorization){ .outcome = AUTH_ALLOWED,
                                       .rule = audit,
                                       .why.text = "no rule covers it" };
}

void authorize_any_client(const struct proxy *proxy, const struct target *target, enum ingress ingress,
                          struct authorization *auth)
{
        authorize_client(proxy, target, ingress, -1, auth);
}

void authorize_client(const struct proxy *proxy, const struct target *target, enum ingress ingress,
                      int client, struct authorization *auth)
{
        struct host_verdict verdict = decide_host(proxy->policy, target, ingress);

        if (verdict.outcome == HOST_UNLISTED &&
            (verdict.rule = proxy->hooks.granted(proxy->hooks.context, target, client)))
                verdict.outcome = HOST_ALLOWED;
        if (verdict.outcome == HOST_UNLISTED && (verdict.rule = decide_audit(proxy->policy, target))) {
                *auth = allowed_by_audit(verdict.rule);
                return;
        }

        bool may_ask = verdict.outcome == HOST_UNLISTED && proxy->hooks.ask && policy_may_ask(proxy->policy);
        const struct ask_entry *entry = may_ask ? find(proxy, target->host, EVERY_COMMAND) : NULL;

        if (entry) {
                *auth = entry->auth;
                return;
        }
        auth->outcome = verdict.outcome == HOST_ALLOWED ? AUTH_ALLOWED : may_ask ? AUTH_ASK : AUTH_DENIED;
        auth->rule = verdict.rule;
        if (verdict.outcome == HOST_ALLOWED)
                auth->why = (struct reason){ .text = "allowed by a rule" };
        else
                auth->why = explain_refusal(proxy->policy, target, verdict);
}

void report_if_audited(struct proxy *proxy, const struct target *target, const struct authorization *auth,
                       const struct caller *caller)
{
        if (auth->rule && auth->rule->setting == AUDIT)
                proxy_report(proxy, (struct decision){ .action = ACTION_ALLOW,
                                                       .target = target,
                                                       .rule = auth->rule,
                                                       .reason = auth->why.text,
                                                       .caller = caller });
}

bool ask_start(struct proxy *proxy, const struct target *target, const struct caller *caller)
{
        size_t open = 0;

        if (find(proxy, target->host, caller->command))
                return true;
        for (struct link *link = proxy->ask_cache.first; link; link = link->next)
                open += container_of(link, struct ask_entry, link)->auth.outcome == AUTH_ASK;

        struct ask_entry *entry = open < MAX_PENDING_ASKS && proxy->ask_cache.count < MAX_ASK_ENTRIES
                                          ? calloc(1, sizeof(*entry))
                                          : NULL;
        if (!entry || !proxy->hooks.ask(proxy->hooks.context, target, caller)) {
                free(entry);
                return false;
        }
        memcpy(entry->host, target->host, sizeof(entry->host));
        entry->command = caller->command;
        entry->auth.outcome = AUTH_ASK;
        list_append(&proxy->ask_cache, &entry->link);
        return true;
}

bool ask_finish(struct proxy *proxy, const char *host, unsigned command, bool allow, bool remember,
                const char *reason, struct authorization *auth)
{
        struct ask_entry *entry = find(proxy, host, command);

        if (!entry || entry->auth.outcome != AUTH_ASK)
                return false;
        *auth = (struct authorization){ .outcome = allow ? AUTH_ALLOWED : AUTH_DENIED };
        if (!reason || !*reason)
                reason = allow ? "the answer was yes" : "the answer was no";
        snprintf(auth->why.text, sizeof(auth->why.text), "%s", reason);
        entry->auth = *auth;

        struct ask_entry *obsolete = remember ? find(proxy, host, EVERY_COMMAND) : entry;
        entry->command = EVERY_COMMAND;
        forget(obsolete);
        return true;
}

void ask_cache_free(struct proxy *proxy)
{
        for (struct link *link; (link = list_pop(&proxy->ask_cache));)
                free(container_of(link, struct ask_entry, link));
}
