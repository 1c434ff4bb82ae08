#include "ssh/ssh_plan.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/path.h"
#include "base/probe.h"
#include "ssh/user_config.h"

enum {
        MAX_KNOWN_HOSTS_SIZE = 64 << 20
};

const char START_AN_AGENT[] =
        "start one outside, with eval \"$(ssh-agent)\" and ssh-add, and run cordon again";

/* ssh and ssh-keygen pick a key of the agent's by its .pub file. Every run sees those right in ~/.ssh. */
int ssh_add_rules(struct plan *plan, struct policy *policy, struct error *error)
{
        const struct origin origin = { .layer = LAYER_SECRETS, .file = "public keys" };

        if (policy_ssh_rule(policy) && policy->has_own_defaults)
                TRY(policy_add(policy, ALLOW_READ, span_of("~/.ssh/*/**/*.pub"), &origin, error));
        return ssh_follow_user_config(plan, policy, error);
}

/* The command could bypass the filter with `unix-sockets = all`, or swap the socket where it can write. */
static int hide_agent(struct plan *plan, struct policy *policy, struct error *error)
{
        const struct origin origin = {
                .layer = LAYER_BASE, .file = "the host's ssh-agent", .literal = true, .firm = true
        };
        const char *path = plan->ssh.host_agent;
        enum access access = plan_decide(plan, path).access;

        vector_each(allowed, &plan->sockets)
                if (path_is_within(path, *allowed))
                        return 0;
        if (access < ACCESS_READ || (access != ACCESS_WRITE && policy_unix_mode(policy) != UNIX_ALL))
                return 0;
        TRY(policy_add(policy, DENY_READ, span_of(path), &origin, error));
        TRY(plan_deny(plan, path, policy_rule(policy, DENY_READ), error));
        plan_sort(plan);
        return 0;
}

int ssh_survey(struct plan *plan, struct policy *policy, struct error *error)
{
        const struct rule *rule = policy_ssh_rule(policy);
        const char *named = getenv("SSH_AUTH_SOCK");
        char path[PATH_MAX];
        struct stat status;

        if (!rule)
                return 0;
        if (!named || named[0] != '/' || !FOUND(probe_stat(named, &status, error)) ||
            !S_ISSOCK(status.st_mode)) {
                /* A rule in a file also applies to runs that never use ssh. The others get a refusal. */
                if (rule->origin.layer != LAYER_FLAGS || is_dry_run(policy))
                        return 0;
                return fail(error, ENOENT, "--%s: there is no ssh-agent, since SSH_AUTH_SOCK %s; %s",
                            settings[rule->setting].name, named ? "names no socket" : "is not set",
                            START_AN_AGENT);
        }

        struct rule socket_rule = *rule;
        socket_rule.text = named;
        TRY(plan_resolve_safely(plan, &socket_rule, path, error));
        if (!(plan->ssh.host_agent = arena_string(&plan->arena, path)))
                return fail_memory(error);
        return hide_agent(plan, policy, error);
}

static int read_file(struct plan *plan, const char *path, known_hosts_files *files, struct error *error)
{
        char canonical[PATH_MAX];

        if (!FOUND(probe_resolve(path, canonical, error)))
                return 0;
        vector_each(earlier, files)
                if (!strcmp(earlier->path, path))
                        return 0;

        /* The record leaves out directories as broad as home. */
        bool is_trusted = !FOUND(ssh_could_be_planted(&plan->policy->place, path, error)) &&
                          plan_decide(plan, canonical).access != ACCESS_WRITE;
        struct known_hosts_file file = { .path = arena_string(&plan->arena, path), .is_trusted = is_trusted };
        if (!file.path || vector_push(files, file) < 0)
                return fail_memory(error);

        int outcome = buffer_read_file(&files->items[files->count - 1].text, AT_FDCWD, canonical,
                                       MAX_KNOWN_HOSTS_SIZE);
        /* EINVAL is a link to /dev/null. Any other file that is skipped could have revoked a key. */
        if (outcome < 0 && outcome != -EINVAL)
                return fail(error, -outcome, "--ssh-agent: cannot read %s: %s", path, strerror(-outcome));
        return 0;
}

int ssh_read_known_hosts(struct plan *plan, known_hosts_files *files, struct error *error)
{
        const struct place *place = &plan->policy->place;
        const char *usual[][2] = {
                { place->account_home, ".ssh/known_hosts" }, { place->account_home, ".ssh/known_hosts2" },
                { place->home, ".ssh/known_hosts" },         { place->home, ".ssh/known_hosts2" },
                { "/etc/ssh", "ssh_known_hosts" },           { "/etc/ssh", "ssh_known_hosts2" },
        };
        char path[PATH_MAX];

        array_each(each, usual)
                if ((*each)[0] && path_join(path, (*each)[0], (*each)[1]))
                        TRY(read_file(plan, path, files, error));
        for (const struct ssh_file *file = plan->ssh.known_hosts; file; file = file->next) {
                const struct ssh_file *config = file->named_by;

                /* The configs were checked before the record had this run's writable paths. */
                while (config && !FOUND(ssh_could_be_planted(place, config->path, error)))
                        config = config->named_by;
                if (!config)
                        TRY(read_file(plan, file->path, files, error));
        }
        return 0;
}

/* Connects through an O_PATH descriptor, so that no new symlink can lead to another socket. */
int ssh_connect_to_agent(const struct plan *plan)
{
        scoped_fd file = open_canonical(plan->ssh.host_agent, O_PATH);
        scoped_fd agent = file < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        struct sockaddr_un address = { AF_UNIX };

        if (agent < 0)
                return -errno;
        snprintf(address.sun_path, sizeof(address.sun_path), "%s", fd_path(file).text);
        return connect(agent, (struct sockaddr *)&address, sizeof(address)) < 0 ? -errno : take_fd(&agent);
}
