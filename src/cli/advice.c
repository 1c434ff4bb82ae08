#include "cli/advice.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "changes/held.h"
#include "config/load.h"
#include "config/place.h"
#include "plan/homes.h"
#include "policy/network.h"
#include "proxy/connector.h"
#include "secrets/dotenv.h"
#include "secrets/masks.h"

void adviser_free(struct adviser *adviser)
{
        policy_free(&adviser->secrets);
}

static bool propose(const struct adviser *adviser, struct advice *advice, enum setting_id setting,
                    const char *value)
{
        scoped_buffer shown = { 0 };

        /* The command chose this text. As a rule it must match only that file, and parse back unchanged. */
        buffer_add_escaped(&shown, span_of(value));
        advice->setting = setting;
        return !(adviser->plan->policy->locks & settings[setting].locks) &&
               span_is(span_trim(buffer_span(&shown)), value) && !strpbrk(value, "\"'\\") &&
               (settings[setting].type != VALUE_GLOB || !text_has_wildcard(span_of(value))) &&
               path_set(advice->value, value);
}

static bool advise_host(const struct adviser *adviser, const struct refusal *refusal, struct advice *advice)
{
        const struct policy *policy = adviser->plan->policy;
        struct connector_result guard;
        struct target target;
        char port[8];

        if (!refusal->host ||
            !target_from_host(&target, span_of(refusal->host), refusal->port ? refusal->port : 443))
                return false;

        /* A rule for the name localhost doesn't lead to the host's, so it is no reason to keep quiet. */
        struct host_verdict verdict = decide_host(policy, &target, INGRESS_CONNECT);
        if (refusal->kind == REFUSED_HOST_PORT ? verdict.outcome == HOST_DENIED
                                               : !refusal->is_audited && verdict.outcome != HOST_UNLISTED)
                return false;
        snprintf(port, sizeof(port), "%u", target.port);
        if (target_is_localhost(&target))
                return propose(adviser, advice, HOST_PORT, port);
        if (target.is_address ? !guard_allows_address(policy, &target.address, target.port, &guard)
                              : !strcmp(target.host, "metadata.google.internal"))
                return false;
        if (target.port == 80 || target.port == 443)
                target.port = 0;
        return propose(adviser, advice, ALLOW_DOMAIN, target_text(&target).text);
}

static bool any_name_matches(const char *path, const char *patterns)
{
        for (struct span names = span_of(path), name; span_take_item(&names, '/', &name);)
                if (text_matches_any(patterns, name))
                        return true;
        return false;
}

static bool overlaps(const char *path, const char *other)
{
        char canonical[PATH_MAX];

        if (!other || other[0] != '/')
                return false;
        return path_is_within(path, other) || path_is_within(other, path) ||
               (realpath(other, canonical) &&
                (path_is_within(path, canonical) || path_is_within(canonical, path)));
}

/* With `or_holds`, a directory that has a well-known secret somewhere under it counts too. */
static bool is_secret(struct adviser *adviser, const char *path, bool or_holds)
{
        static const char names[] =
                ".env .env.* *.env *.pem *.key *.p12 *.pfx *.jks *.kdbx id_* .npmrc .yarnrc* .pypirc .netrc "
                "*[Cc]redential* *[Ss]ecret* *[Tt]oken* *[Pp]assword* auth.json *_history";
        struct error error;

        if (!adviser->has_secrets) {
                adviser->secrets.place = adviser->plan->policy->place;
                if (policy_load_secrets(&adviser->secrets, &error) < 0)
                        return true;
                adviser->has_secrets = true;
        }
        policy_each(rule, adviser->secrets.rules[DENY_READ])
                if (or_holds ? overlaps(path, rule->text) : path_is_within(path, rule->text))
                        return true;
        vector_each(entry, &adviser->plan->rules)
                if (entry->setting == DENY_READ &&
                    (rule_is_firm(entry->rule) || entry->rule->origin.layer == LAYER_SECRETS) &&
                    (or_holds && rule_is_firm(entry->rule) ? overlaps(path, entry->path)
                                                           : path_is_within(path, entry->path)))
                        return true;
        return any_name_matches(path, names);
}

static bool touches_secret(struct adviser *adviser, const char *path)
{
        return is_secret(adviser, path, true);
}

/* Whether the host would later run, or obey, something that is written at or under a path. */
static bool touches_code(const struct adviser *adviser, const char *path)
{
        static const char *const command_files[] = {
                "GITHUB_ENV",          "GITHUB_PATH",       "GITHUB_OUTPUT", "GITHUB_STATE",
                "GITHUB_STEP_SUMMARY", "GITHUB_EVENT_PATH", "BASH_ENV",      "ENV",
                "BUILDKITE_ENV_FILE",  "CLAUDE_ENV_FILE"
        };
        static const char *const system[] = { "/bin", "/boot", "/etc", "/lib", "/lib64",
                                              "/run", "/sbin", "/sys", "/usr", "/var/spool" };
        const char *programs = getenv("PATH"), *home = adviser->plan->policy->place.home;
        struct span search = span_of(programs ? programs : ""), entry;
        char dir[PATH_MAX];

        array_each(variable, command_files)
                if (overlaps(path, getenv(*variable)))
                        return true;
        array_each(each, system)
                if (overlaps(path, *each))
                        return true;
        while (span_take_item(&search, ':', &entry))
                if (span_to_string(entry, dir, sizeof(dir)) && overlaps(path, dir))
                        return true;
        /* A hidden home shows where the links on PATH lead, by rules that name $PATH as their origin. */
        vector_each(rule, &adviser->plan->rules)
                if ((rule->setting == DENY_WRITE ||
                     (rule->rule && !strcmp(rule->rule->origin.file, "$PATH"))) &&
                    overlaps(path, rule->path))
                        return true;
        /* Another shell of the user's may have a longer PATH. */
        if (home && path_is_within(path, home) && *path_below(path, home) == '.' &&
            (any_name_matches(path_below(path, home), "bin") ||
             (path_join(dir, path, "bin") && access(dir, F_OK) == 0)))
                return true;
        policy_each(rule, adviser->plan->policy->rules[PROTECT_NAME]) {
                struct span name = span_of(rule->text), first;

                if (span_take_item(&name, '/', &first) && span_to_string(first, dir, sizeof(dir)) &&
                    any_name_matches(path, dir))
                        return true;
        }
        return any_name_matches(path, "_runner_file_commands _actions _npx");
}

static const char *const tool_roots[] = { ".cache/",       ".config/", ".local/share/",
                                          ".local/state/", ".local/",  "" };

/* The length of the prefix that is a tool's directory: ~/.tool, ~/.cache/tool, or else the file's own. */
static size_t sensible_length(const struct place *place, const char *path, bool is_directory)
{
        const char *below =
                place->home && path_is_within(path, place->home) ? path_below(path, place->home) : "";

        if (below[0] == '.')
                array_each(tool_root, tool_roots)
                        if (!strncmp(below, *tool_root, strlen(*tool_root)))
                                return (size_t)(strchrnul(below + strlen(*tool_root), '/') - path);
        if (path_is_within(path, place->workdir) && !place_is_broad(place, place->workdir))
                return strlen(place->workdir);
        return is_directory ? strlen(path) : (size_t)(strrchr(path, '/') - path);
}

/* Whether a name looks like one from mkstemp(), a pid, a hash or a UUID. Words and versions don't. */
static bool looks_random(struct span name)
{
        enum {
                MIN_RANDOM_LENGTH = 6,
                MIN_NUMBER_LENGTH = 4
        };

        for (struct span rest = name; rest.length; span_take(&rest, 1, NULL)) {
                struct span part = span_take_before_any(&rest, ".-_ ");
                size_t digits = 0, breaks = 0, capitals = 0;

                for (size_t i = 0; i < part.length; i++) {
                        int here = (unsigned char)part.data[i],
                            before = i ? (unsigned char)part.data[i - 1] : ' ';

                        digits += !!isdigit(here);
                        capitals += i && isupper(here);
                        breaks += isdigit(before) && isalpha(here);
                }
                /* JetBrains is a name; tool.aXbcde is not. */
                if (digits > MIN_NUMBER_LENGTH ||
                    (part.length >= MIN_RANDOM_LENGTH &&
                     (breaks || capitals > 1 || (part.data != name.data && (capitals || digits)))))
                        return true;
        }
        return false;
}

/* The length of a path up to its first component that is absent and looks random. */
static size_t stable_length(const char *path)
{
        char prefix[PATH_MAX];

        for (const char *slash = path, *end; *slash; slash = end) {
                end = strchrnul(slash + 1, '/');
                if (looks_random((struct span){ slash + 1, (size_t)(end - slash - 1) }) &&
                    span_to_string((struct span){ path, (size_t)(end - path) }, prefix, sizeof(prefix)) &&
                    access(prefix, F_OK) < 0)
                        return (size_t)(slash - path);
        }
        return strlen(path);
}

/* Starts from the tool's own directory, and goes deeper until no secret or code is under it. */
static bool advise_write(struct adviser *adviser, const char *path, bool is_directory, struct advice *advice)
{
        static const char *const temporary[] = { "/tmp", "/dev/shm" };
        const struct place *place = &adviser->plan->policy->place;
        char candidate[PATH_MAX];
        struct stat status;

        /* The landlock level has no private /tmp, and the names that a program uses there vary. */
        array_each(dir, temporary)
                if (adviser->plan->level.is_landlock_only && path_is_within(path, *dir) &&
                    plan_decide(adviser->plan, path).rule == plan_decide(adviser->plan, *dir).rule)
                        return propose(adviser, advice, ALLOW_WRITE, *dir);
        /* A fresh home has no ~/.cache. Once that exists, the next refusal tells what is wanted in it. */
        if (is_directory && place->home && path_is_within(path, place->home) &&
            (!plan_decide(adviser->plan, path).rule || is_hidden_by_default(adviser->plan, path)))
                array_each(tool_root, tool_roots)
                        if (**tool_root && span_is((struct span){ *tool_root, strlen(*tool_root) - 1 },
                                                   path_below(path, place->home)))
                                return propose(adviser, advice, CREATE_DIR, path);

        /* The next run would choose another name, so a rule for this one would not help. */
        size_t most = stable_length(path);
        for (size_t length = smaller(most, sensible_length(place, path, is_directory));;
             length = (size_t)(strchrnul(path + length + 1, '/') - path)) {
                span_to_string((struct span){ path, length }, candidate, sizeof(candidate));

                /* What is protected in the workspace stays so when that is made writable. */
                bool is_workspace =
                        !strcmp(candidate, place->workdir) && !plan_decide(adviser->plan, path).rule;
                if (length && !place_is_broad(place, candidate) && strcmp(candidate, "/tmp") != 0 &&
                    (is_workspace ||
                     (!touches_secret(adviser, candidate) && !touches_code(adviser, candidate)))) {
                        advice->needs_directory = lstat(candidate, &status) < 0;
                        return (!advice->needs_directory || path[length] || is_directory) &&
                               !touches_secret(adviser, path) &&
                               (!is_workspace || !touches_code(adviser, path)) &&
                               propose(adviser, advice, ALLOW_WRITE, candidate);
                }
                if (length >= most)
                        return false;
        }
}

/* Suggests nothing against a rule that names this exact file: the user meant to hide it. */
static bool advise_read(struct adviser *adviser, const char *path, struct advice *advice)
{
        const struct rule *rule = plan_decide(adviser->plan, path).rule;

        if (!rule || rule->path.wildcard_at || !strcmp(rule->text, path) || rule_is_firm(rule) ||
            touches_secret(adviser, path) || place_is_broad(&adviser->plan->policy->place, path))
                return false;
        return propose(adviser, advice, ALLOW_READ, path);
}

/* The user named this path, and the rules for secrets still apply below an --allow-read. */
bool advise_showing(struct adviser *adviser, const char *path, struct advice *advice)
{
        if (!adviser->plan->policy->hides_homes || !is_hidden_by_default(adviser->plan, path))
                return advise_read(adviser, path, advice);
        return !is_secret(adviser, path, false) && propose(adviser, advice, ALLOW_READ, path);
}

static bool advise_socket(struct adviser *adviser, const char *path, struct advice *advice)
{
        /* These sockets give access to keys, or can run anything on the host. */
        static const char names[] =
                "*agent* ssh* gnupg keyring* docker* podman* containerd* crio* libvirt* lxd* incus* snapd* "
                "systemd *dbus* bus tmux-* screen .X11-unix wayland-* vscode-* nscd WSL";

        return !any_name_matches(path, names) && !overlaps(path, getenv("SSH_AUTH_SOCK")) &&
               !host_service_at(&adviser->plan->policy->place, path) && !touches_secret(adviser, path) &&
               propose(adviser, advice, ALLOW_UNIX_SOCKET, path);
}

static void add_flag(struct buffer *line, enum setting_id setting, const char *value)
{
        buffer_printf(line, " --%s", settings[setting].name);
        shell_add_word(line, value);
}

void advise_service(const struct adviser *adviser, const struct host_service *service, const char *path,
                    struct buffer *line)
{
        const struct policy *policy = adviser->plan->policy;

        if (service->is_ssh_agent && policy_ssh_rule(policy))
                buffer_printf(line, " (cordon's own is at $SSH_AUTH_SOCK; drop ssh's IdentityAgent)");
        else if (service->is_ssh_agent && !(policy->locks & settings[SSH_AGENT].locks))
                buffer_printf(line,
                              " (to log in to one host with your keys: --ssh-agent HOST; to sign commits: "
                              "--ssh-sign)");
        if (policy->locks & settings[ALLOW_UNIX_SOCKET].locks)
                return;
        if (service->is_gpg_agent)
                buffer_printf(line, " (to sign without giving your keys away, follow \"gpg\" in git.md in "
                                    "cordon's manual)");
        if (!service->risk)
                return;
        buffer_printf(line, " (to let the command %s:", service->risk);
        add_flag(line, ALLOW_UNIX_SOCKET, path);
        buffer_printf(line, ")");
}

const struct rule *users_masking_rule(const struct policy *policy, const char *path)
{
        policy_each(rule, policy->rules[BLANK_SECRETS])
                if (!rule_is_built_in(rule) && is_same_file(rule->text, path))
                        return rule;
        policy_each(rule, policy->rules[SECRET_FILE])
                if (is_same_file(rule->secret->source, path))
                        return rule;
        return NULL;
}

bool advise(struct adviser *adviser, const struct refusal *refusal, struct advice *advice)
{
        const char *target = refusal->target;

        advice->needs_directory = false;
        switch (refusal->kind) {
        case REFUSED_HOST:
        case REFUSED_HOST_PORT:
                return advise_host(adviser, refusal, advice);
        case REFUSED_UNIX:
                return policy_unix_mode(adviser->plan->policy) == UNIX_NONE &&
                       propose(adviser, advice, UNIX_SOCKETS, "private");
        case REFUSED_SOCKET:
                return advise_socket(adviser, target, advice);
        case REFUSED_READ:
                return advise_read(adviser, target, advice);
        case REFUSED_CHECKOUT:
                return dotenv_is_named(path_name(target)) && masks_file(adviser->plan, target) &&
                       !users_masking_rule(adviser->plan->policy, target) &&
                       propose(adviser, advice, ALLOW_READ, target);
        case REFUSED_WRITE:
        case REFUSED_MKDIR:
                return (plan_decide(adviser->plan, target).access == ACCESS_READ ||
                        is_hidden_by_default(adviser->plan, target)) &&
                       advise_write(adviser, target, refusal->kind == REFUSED_MKDIR, advice);
        default:
                return false;
        }
}

void advise_read_only(const struct plan *plan, const char *path, struct buffer *line)
{
        struct path_verdict verdict = plan_decide(plan, path);
        const struct rule *rule = verdict.rule;
        bool is_locked = plan->policy->locks & LOCKED_WRITE;
        char above[PATH_MAX];

        if (verdict.access != ACCESS_READ || !rule ||
            (rule->setting != DENY_WRITE && rule->setting != PROTECT_NAME))
                return;
        /* Writes to these go to a copy, and the monitor says what it can't save. */
        if (string_list_has(&plan->git.configs, path))
                return;
        if (rule->origin.layer == LAYER_MANAGED) {
                buffer_printf(line, " (only the administrator can change that)");
        } else if (!is_locked && !policy_number(plan->policy, HOLD_PROTECTED) &&
                   held_is_possible(plan, path)) {
                buffer_printf(line, " (to write to a copy, and review that afterwards: --hold-protected)");
        } else if (!rule_is_built_in(rule)) {
                buffer_printf(line, " (to allow: drop that %s)",
                              rule->origin.from_preset ? "preset" : "rule");
        } else if (rule->origin.layer == LAYER_PROTECTED && path_set(above, path) && path_strip_name(above) &&
                   path_is_within(above, plan->policy->place.project)) {
                buffer_printf(line, " (make that change outside the sandbox)");
        }
}

bool describe_read_only(const struct plan *plan, const char *path, struct buffer *line)
{
        scoped_buffer advice = { 0 };

        /* At the landlock level the write has succeeded, and the monitor puts the file back. */
        if (plan->level.is_landlock_only || held_covers(plan, path))
                return false;
        advise_read_only(plan, path, &advice);
        if (buffer_length(&advice))
                buffer_printf(line, "%s is read-only, by %s%.*s", path,
                              rule_text(plan_decide(plan, path).rule).text, SPAN_ARGS(buffer_span(&advice)));
        return buffer_length(&advice);
}
