#include "ssh/user_config.h"

#include <glob.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/text.h"
#include "plan/planted.h"
#include "plan/ssh_config.h"
#include "ssh/known_hosts.h"

struct walk {
        struct plan *plan;
        struct policy *policy;
        struct ssh_file **end; /* of plan->ssh.known_hosts */
        unsigned files;        /* read so far: files can include each other */
        struct error *error;
};

int ssh_could_be_planted(const struct place *place, const char *path, struct error *error)
{
        const struct exposure exposure = { .place = place,
                                           .trees = EXPOSED_RECORDED | EXPOSED_STORE | EXPOSED_UNKNOWN };

        return could_be_planted(&exposure, path, error);
}

static bool matches_host(struct span patterns, const char *host)
{
        char pattern[PATH_MAX];
        bool is_matched = false;

        while (ssh_take_argument(&patterns, pattern)) {
                bool is_negated = *pattern == '!';

                if (!text_matches(span_of(text_lower(pattern) + is_negated), span_of(host)))
                        continue;
                if (is_negated)
                        return false;
                is_matched = true;
        }
        return is_matched;
}

static bool starts_block(const struct ssh_line *line)
{
        return span_is_nocase(line->keyword, "Host") || span_is_nocase(line->keyword, "Match");
}

/* A block is for a host if its Host line matches that, or if it is an alias: its HostName does. */
static bool is_for_our_hosts(const struct policy *policy, struct ssh_line line, struct span rest)
{
        do {
                if (span_is_nocase(line.keyword, "Host") || span_is_nocase(line.keyword, "HostName"))
                        policy_each(rule, policy->rules[SSH_AGENT]) {
                                struct target target = ssh_rule_target(rule);

                                if (matches_host(line.arguments, target.host))
                                        return true;
                        }
        } while (ssh_take_line(&rest, &line) && !starts_block(&line));
        return false;
}

/* ssh takes the home directory from /etc/passwd. Only an Include is relative to ~/.ssh. */
static bool expand(const struct place *place, const char *named, bool is_include, char *path)
{
        const char *home = place->account_home ? place->account_home : place->home;
        struct span rest = span_of(named);

        if (*named == '/')
                return path_set(path, named);
        if (span_take_prefix(&rest, "~/") || span_take_prefix(&rest, "%d/"))
                return home && path_join(path, home, rest.data);
        return is_include && home && path_join(path, home, ".ssh") && path_append(path, named);
}

static struct ssh_file *new_file(struct walk *walk, const char *path, const struct ssh_file *named_by)
{
        struct ssh_file *file = arena_alloc(&walk->plan->arena, sizeof(*file));

        if (file)
                *file = (struct ssh_file){ .path = arena_string(&walk->plan->arena, path),
                                           .named_by = named_by };
        return file && file->path ? file : NULL;
}

/* Returns whether it is a regular file. */
static int show_file(struct walk *walk, const char *path)
{
        const struct origin origin = { .layer = LAYER_SECRETS, .file = "ssh's config", .literal = true };
        struct stat status;

        if (!FOUND(probe_stat(path, &status, walk->error)) || !S_ISREG(status.st_mode))
                return false;
        if (walk->policy->has_own_defaults &&
            !FOUND(ssh_could_be_planted(&walk->policy->place, path, walk->error)))
                TRY(policy_add(walk->policy, ALLOW_READ, span_of(path), &origin, walk->error));
        return true;
}

static int follow_include(struct walk *walk, const char *pattern, const struct ssh_file *config,
                          unsigned depth);

static int follow_line(struct walk *walk, struct ssh_line line, const struct ssh_file *config, unsigned depth)
{
        char named[PATH_MAX], path[PATH_MAX], public[PATH_MAX + sizeof(".pub")];

        while (ssh_take_argument(&line.arguments, named)) {
                if (span_is_nocase(line.keyword, "Include"))
                        TRY(follow_include(walk, named, config, depth + 1));
                if (!expand(&walk->policy->place, named, false, path))
                        continue;
                if (span_is_nocase(line.keyword, "UserKnownHostsFile") && FOUND(show_file(walk, path))) {
                        if (!(*walk->end = new_file(walk, path, config)))
                                return fail_memory(walk->error);
                        walk->end = &(*walk->end)->next;
                }
                snprintf(public, sizeof(public), "%s%s", path,
                         text_matches(span_of("*.pub"), span_of(path_name(path))) ? "" : ".pub");
                if (span_is_nocase(line.keyword, "IdentityFile"))
                        TRY(show_file(walk, public));
        }
        return 0;
}

static int follow_config(struct walk *walk, const struct ssh_file *config, unsigned depth)
{
        /* An included file is shown only if it has one of these, so that no pattern shows a private key. */
        static const char keywords[] = "Host HostName IdentityFile Include Port User UserKnownHostsFile";
        scoped_buffer text = { 0 };
        bool applies = true, is_needed = false;
        struct ssh_line line;

        if (!FOUND(probe_read(&text, config->path, MAX_SSH_FILE_SIZE, walk->error)) ||
            FOUND(ssh_could_be_planted(&walk->policy->place, config->path, walk->error)))
                return 0;
        for (struct span rest = buffer_span(&text); ssh_take_line(&rest, &line);) {
                if (starts_block(&line))
                        applies = is_for_our_hosts(walk->policy, line, rest);
                if (!applies || !span_is_among_nocase(line.keyword, keywords))
                        continue;
                is_needed = true;
                TRY(follow_line(walk, line, config, depth));
        }
        return depth && is_needed ? show_file(walk, config->path) : 0;
}

static int follow_include(struct walk *walk, const char *pattern, const struct ssh_file *config,
                          unsigned depth)
{
        scoped(globfree) glob_t found = { 0 };
        char path[PATH_MAX];

        if (depth > MAX_SSH_INCLUDE_DEPTH || walk->files > MAX_SSH_FILES ||
            !expand(&walk->policy->place, pattern, true, path) ||
            !FOUND(probe_glob(path, 0, &found, walk->error)))
                return 0;
        for (size_t i = 0; i < found.gl_pathc && ++walk->files <= MAX_SSH_FILES; i++) {
                const struct ssh_file *included = new_file(walk, found.gl_pathv[i], config);

                TRY(included ? follow_config(walk, included, depth) : fail_memory(walk->error));
        }
        return 0;
}

int ssh_follow_user_config(struct plan *plan, struct policy *policy, struct error *error)
{
        struct walk walk = { .plan = plan, .policy = policy, .end = &plan->ssh.known_hosts, .error = error };

        return policy_rule(policy, SSH_AGENT) ? follow_include(&walk, "config", NULL, 0) : 0;
}
