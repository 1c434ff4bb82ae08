#include "workspace/gitreach.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/path.h"
#include "base/probe.h"
#include "config/place.h"
#include "git/gitsafe.h"
#include "git/gitscopes.h"
#include "git/giturl.h"
#include "policy/network.h"
#include "workspace/placeholder.h"

enum {
        MAX_REACHED = 1024
};

/* Shared with init; only the supervisor writes. execve() unmaps it, so a command never has it. */
struct git_reached {
        atomic_size_t count;
        struct target targets[MAX_REACHED];
};

static bool is_never_writable(const struct plan *plan, const char *path)
{
        if (plan_decide(plan, path).access != ACCESS_READ ||
            path_is_within(path, plan->policy->place.project))
                return false;
        /* What is only protected or denied inside a writable directory may be writable in the next run. */
        vector_each(entry, &plan->rules)
                if (entry->setting == ALLOW_WRITE &&
                    (path_is_within(path, entry->path) || path_is_within(entry->path, path)))
                        return false;
        return true;
}

/* Checks for hooks and unsafe config, since an earlier run may have had write access there. */
static bool has_nothing_to_run(const char *dir)
{
        scoped_git_config config = { 0 };
        char path[PATH_MAX];

        return path_join(path, dir, "commondir") && !path_is_real(path) &&
               path_join(path, dir, "config.worktree") && !path_is_real(path) && !git_may_have_hooks(dir) &&
               path_join(path, dir, "config") && git_read_config(&config, path) >= 0 &&
               config.entries.count && git_config_is_inert(&config);
}

/*
 * Rejects relative paths, which depend on the work tree that git runs in: a command can add work trees. Also
 * rejects a path that is absent, hidden, or inside another project: some other run could plant a repository
 * there.
 */
static bool is_safe_path(const struct plan *plan, const char *value)
{
        const struct place *place = &plan->policy->place;
        scoped_resolved resolved = { 0 };
        char path[PATH_MAX], dir[PATH_MAX], work_tree[PATH_MAX];
        struct error ignored;
        struct stat status;

        if (!(value[0] == '/' || !strncmp(value, "~/", 2)) || strstr(value, "/..") ||
            git_expand_path(value, place->home, NULL, path, &ignored) <= 0 ||
            resolve(&resolved, path, &ignored) < 0 || resolved.state != PATH_FOUND ||
            !is_never_writable(plan, resolved.path) ||
            resolved_suspect_link(&resolved, place, &plan->writable, &(const char *){ NULL }, &ignored) != 0)
                return false;
        vector_each(link, &resolved.links)
                if (plan_decide(plan, *link).access != ACCESS_READ)
                        return false;

        /* git tries PATH/.git first, then PATH, then PATH.git. */
        if (!path_join(dir, resolved.path, ".git"))
                return false;

        int found = probe_lstat(dir, &status, &ignored);
        if (!found)
                path_set(dir, resolved.path);
        else if (found < 0 || !S_ISDIR(status.st_mode))
                return false;
        found = place_find_work_tree(place, dir, work_tree, &ignored);
        if (found < 0 || (found && strcmp(path_below(dir, work_tree), ".git") != 0))
                return false;
        return git_is_directory(dir, &ignored) > 0 && plan_decide(plan, dir).access == ACCESS_READ &&
               has_nothing_to_run(dir);
}

static bool is_this_machine(const struct target *target)
{
        static const struct range own[] = { IPV4_RANGE(127, 0, 0, 0, 8),
                                            IPV4_RANGE(0, 0, 0, 0, 8),
                                            { .bits = 127 } };
        struct span name = span_of(target->host);
        struct span label = span_take_before_any(&name, ".");
        struct utsname system;

        array_each(range, own)
                if (target->is_address && range_contains(range, &target->address))
                        return true;
        return span_is(label, "localhost") || strstr(target->host, ".localhost") ||
               (uname(&system) == 0 && !strcasecmp(target->host, system.nodename));
}

/* cordon can't tell what the user's own proxy lets through. */
static bool is_delegated(const struct rule *rule)
{
        return rule && (rule->setting == HTTP_PROXY_PORT || rule->setting == SOCKS_PROXY_PORT);
}

/* Port 0 matches any port. */
static bool was_reached(const struct git_reached *reached, const char *host, uint16_t port)
{
        for (size_t i = 0, count = reached ? smaller(atomic_load(&reached->count), MAX_REACHED) : 0;
             i < count; i++)
                if (!strncmp(reached->targets[i].host, host, HOST_SIZE) &&
                    (!port || reached->targets[i].port == port))
                        return true;
        return false;
}

int git_reached_open(struct git_plan *git, struct error *error)
{
        void *shared =
                mmap(NULL, sizeof(*git->reached), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

        if (shared == MAP_FAILED)
                return fail_memory(error);
        git->reached = shared;
        git->reached_size = sizeof(*git->reached);
        return 0;
}

void git_note_reached(const struct git_plan *git, const struct target *target, const struct rule *rule)
{
        struct git_reached *reached = git->reached;
        size_t count = reached ? atomic_load(&reached->count) : MAX_REACHED;

        if (count >= MAX_REACHED || is_delegated(rule) || was_reached(reached, target->host, target->port))
                return;
        reached->targets[count] = *target;
        atomic_store(&reached->count, count + 1);
}

static bool may_reach(const struct plan *plan, struct target target, uint16_t port)
{
        target.port = port;

        struct host_verdict verdict = decide_host(plan->policy, &target, INGRESS_CONNECT);
        return (verdict.outcome == HOST_ALLOWED && !is_delegated(verdict.rule)) ||
               was_reached(plan->git.reached, target.host, port);
}

enum git_reach git_reach_of(const struct plan *plan, const char *text)
{
        const struct policy *policy = plan->policy;
        struct git_url url = git_url_parse(text);

        if (url.kind == GIT_URL_PATH)
                return is_safe_path(plan, url.path) ? GIT_REACHABLE : GIT_UNSAFE;
        if (url.kind == GIT_URL_UNCLEAR || (url.kind == GIT_URL_SSH && is_this_machine(&url.target)))
                return GIT_UNSAFE;
        /* Users fetch over HTTPS and push over ssh, so for a default port any allowed port counts. */
        return policy_number(policy, NET) == NET_HOST ||
                               (url.kind != GIT_URL_SSH_ALIAS &&
                                (may_reach(plan, url.target, url.target.port) ||
                                 (url.has_usual_port && may_reach(plan, url.target, 0))))
                       ? GIT_REACHABLE
                       : GIT_UNREACHABLE;
}
