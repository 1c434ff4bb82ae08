#include "plan/environment.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/path.h"
#include "plan/mounts.h"

static struct span name_of(const char *assignment)
{
        return (struct span){ assignment, strcspn(assignment, "=") };
}

static const char **find(const struct plan *plan, struct span name)
{
        vector_each(entry, &plan->environment)
                if (!strncmp(*entry, name.data, name.length) && (*entry)[name.length] == '=')
                        return entry;
        return NULL;
}

static const char *value_of(const struct plan *plan, const char *name)
{
        const char **entry = find(plan, span_of(name));

        return entry ? *entry + strlen(name) + 1 : NULL;
}

static int assign(struct plan *plan, const char *assignment)
{
        if (!assignment)
                return -ENOMEM;

        const char **entry = find(plan, name_of(assignment));
        if (!entry)
                return vector_push(&plan->environment, assignment);
        *entry = assignment;
        return 0;
}

/* The caller's proxies can't be reached from inside, and their URLs may hold passwords. */
static bool names_a_proxy(struct span name)
{
        static const char *const endings[] = { "http_proxy", "https_proxy", "all_proxy", "ftp_proxy",
                                               "npm_config_proxy" };

        array_each(ending, endings) {
                struct span tail = name;

                if (span_take(&tail, name.length - smaller(name.length, strlen(*ending)), NULL) &&
                    span_is_nocase(tail, *ending) && (tail.data == name.data || tail.data[-1] == '_'))
                        return true;
        }
        return false;
}

static int point_at_proxy(struct plan *plan)
{
        static const struct {
                const char *name, *scheme;
        } variables[] = {
                { "HTTP_PROXY", "http" },  { "http_proxy", "http" },   { "HTTPS_PROXY", "http" },
                { "https_proxy", "http" }, { "ALL_PROXY", "socks5h" }, { "all_proxy", "socks5h" },
        };

        array_each(each, variables)
                TRY(assign(plan, arena_printf(&plan->arena, "%s=%s://127.0.0.1:%d", each->name, each->scheme,
                                              PROXY_PORT)));
        TRY(assign(plan, "NO_PROXY=localhost,127.0.0.1,::1"));
        return assign(plan, "no_proxy=localhost,127.0.0.1,::1");
}

static bool is_writable_inside(const struct plan *plan, const char *dir)
{
        char path[PATH_MAX];
        struct stat status;

        if (!dir || dir[0] != '/' || !(realpath(dir, path) || path_set(path, dir)))
                return false;

        const struct mount *mount = mount_holding(plan, path);
        if (mount->access == ACCESS_PRIVATE)
                return !strcmp(mount->path, path);
        return mount->access >= ACCESS_OVERLAY && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int set_tmpdir(struct plan *plan)
{
        const char *candidates[] = { value_of(plan, "TMPDIR"), plan->policy->as_srt ? "/tmp/claude" : NULL,
                                     "/tmp", "/dev/shm" };

        array_each(dir, candidates)
                if (is_writable_inside(plan, *dir))
                        return assign(plan, arena_printf(&plan->arena, "TMPDIR=%s", *dir));
        return 0;
}

/* These tools give up when they can't write to their cache. They get one that lasts for the run. */
static int lend_caches(struct plan *plan)
{
        static const struct {
                const char *variable, *usual;
        } caches[] = { { "npm_config_cache", ".npm" }, { "GOCACHE", ".cache/go-build" } };
        const char *home = plan->policy->place.home, *temporary = "/tmp";
        char path[PATH_MAX], canonical[PATH_MAX];

        /* Not TMPDIR, which may be the host's. */
        if (mount_holding(plan, temporary)->access != ACCESS_PRIVATE)
                temporary = "/dev/shm";
        array_each(cache, caches) {
                const char *chosen = value_of(plan, cache->variable);

                if (chosen ? path_join(path, plan->policy->place.workdir, chosen)
                           : home && path_join(path, home, cache->usual)) {
                        enum access access =
                                plan_decide(plan, realpath(path, canonical) ? canonical : path).access;

                        if (access >= ACCESS_OVERLAY || access == ACCESS_PRIVATE)
                                continue;
                }
                TRY(assign(plan,
                           arena_printf(&plan->arena, "%s=%s/%s", cache->variable, temporary, cache->usual)));
        }
        return 0;
}

static int add_git_settings(struct plan *plan)
{
        const char *inherited = value_of(plan, "GIT_CONFIG_COUNT");
        uint64_t count = 0;

        if (inherited)
                span_to_number(span_of(inherited), 10, UINT16_MAX, &count);
        policy_each(rule, plan->policy->rules[GIT_SAFE_DIRECTORY]) {
                unsigned index = (unsigned)count++;

                TRY(assign(plan, arena_printf(&plan->arena, "GIT_CONFIG_KEY_%u=safe.directory", index)));
                TRY(assign(plan, arena_printf(&plan->arena, "GIT_CONFIG_VALUE_%u=%s", index, rule->text)));
                TRY(assign(plan, arena_printf(&plan->arena, "GIT_CONFIG_COUNT=%u", index + 1)));
        }
        return 0;
}

static int name_the_user(struct plan *plan)
{
        static const char *const variables[] = { "USER", "LOGNAME" };
        const struct user *user = &plan->policy->place.user;
        const char *options = value_of(plan, "TAR_OPTIONS");

        array_each(variable, variables)
                if (user->is_other && value_of(plan, *variable))
                        TRY(assign(plan,
                                   user->name ? arena_printf(&plan->arena, "%s=%s", *variable, user->name)
                                              : arena_printf(&plan->arena, "%s=%u", *variable, user->uid)));
        /* To tar, root may give files to their owners in the archive. The command has no such capability. */
        if (user->uid == 0)
                TRY(assign(plan, arena_printf(&plan->arena, "TAR_OPTIONS=--no-same-owner%s%s",
                                              options ? " " : "", options ? options : "")));
        return 0;
}

static bool is_final_value(const struct policy *policy, const struct rule *rule)
{
        struct span name = name_of(rule->text);
        const struct rule *deny = decide_variable(policy, name);

        policy_each(other, policy->rules[ENV])
                if (rule_outranks(other, rule) && !strncmp(other->text, rule->text, name.length + 1))
                        return false;
        return !deny || !rule_is_firm(deny);
}

static int build(struct plan *plan, char *const *callers)
{
        const struct policy *policy = plan->policy;
        bool has_proxy = policy_number(policy, NET) != NET_HOST;

        /* Copies, because init wipes the originals. */
        for (char *const *entry = callers; entry && *entry; entry++) {
                if (decide_variable(policy, name_of(*entry)) || (has_proxy && names_a_proxy(name_of(*entry))))
                        continue;

                const char *copy = arena_string(&plan->arena, *entry);
                TRY(copy ? vector_push(&plan->environment, copy) : -ENOMEM);
        }
        if (has_proxy)
                TRY(point_at_proxy(plan));
        if (policy_rule(policy, CHDIR) && value_of(plan, "PWD"))
                TRY(assign(plan, arena_printf(&plan->arena, "PWD=%s", policy->place.workdir)));
        TRY(name_the_user(plan));
        TRY(set_tmpdir(plan));
        TRY(lend_caches(plan));

        policy_each(rule, policy->rules[ENV])
                if (is_final_value(policy, rule))
                        TRY(assign(plan, rule->text));
        TRY(add_git_settings(plan));
        return vector_push(&plan->environment, NULL);
}

int environment_for(const struct plan *plan, char *const *callers, struct arena *arena, string_list *out,
                    struct error *error)
{
        struct plan copy = *plan;

        copy.arena = *arena;
        copy.environment = *out;

        int outcome = build(&copy, callers);
        *arena = copy.arena;
        *out = copy.environment;
        return outcome < 0 ? fail_memory(error) : 0;
}

int environment_plan(struct plan *plan, struct error *error)
{
        return build(plan, environ) < 0 ? fail_memory(error) : 0;
}
