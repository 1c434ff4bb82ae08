#include "cli/arguments.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/shell.h"
#include "cli/hints.h"
#include "hook/exclusion.h"
#include "plan/homes.h"
#include "plan/kept.h"
#include "plan/mounts.h"
#include "plan/system.h"

enum {
        MAX_CANDIDATES = 1000,
        MAX_LINES = 5
};

struct search {
        const struct policy *policy;
        int status;
        /* `is_guess` for a word of a shell's command string, which need not be meant as a path. */
        void (*visit)(struct search *search, const char *path, bool is_guess);
        struct summary *summary;
        const struct finding_sink *sink;
        bool runs_writer;    /* a program such as touch */
        bool is_redirection; /* the word in hand follows a ">" */
        size_t candidates;
        string_list reported;
        bool has_found;
        char directory[PATH_MAX];
};

static bool find_program(const char *directory, const char *name, char *path)
{
        const char *all = getenv("PATH");
        struct span rest = span_of(all ? all : ""), entry;
        char dir[PATH_MAX];

        if (strchr(name, '/'))
                return path_join(path, directory, name);
        while (*name && span_take_item(&rest, ':', &entry))
                if (span_to_string(entry, dir, sizeof(dir)) && path_join(path, directory, dir) &&
                    path_append(path, name) && access(path, X_OK) == 0)
                        return true;
        return false;
}

static void try_word(struct search *search, struct span word, bool is_guess)
{
        const char *start = search->directory, *home = search->policy->place.home;
        char name[PATH_MAX], path[PATH_MAX];
        struct span rest = word;

        if (is_guess && home && (span_take_prefix(&rest, "~") || span_take_prefix(&rest, "$HOME")) &&
            (!rest.length || span_take_prefix(&rest, "/"))) {
                start = home;
                word = rest;
        }
        if (is_guess && (span_take_prefix(&rest, "$TMPDIR") || span_take_prefix(&rest, "${TMPDIR}")) &&
            (!rest.length || span_take_prefix(&rest, "/"))) {
                start = "/tmp";
                word = rest;
        }
        if ((!word.length && start == search->directory) || ++search->candidates > MAX_CANDIDATES ||
            !span_to_string(word, name, sizeof(name)))
                return;
        if (path_join(path, start, name))
                search->visit(search, path, is_guess);
        if (is_guess && search->status == EXIT_NOT_FOUND && !strchr(name, '/') &&
            find_program(start, name, path))
                search->visit(search, path, true);
}

/* -c, as sh takes it, or at the end of -ec or -lc. */
static bool is_command_option(const char *word)
{
        size_t length = strlen(word);

        return word[0] == '-' && word[1] != '-' && length <= 4 && word[length - 1] == 'c';
}

static void search_script(struct search *search, struct span rest)
{
        for (struct span separator; rest.length;) {
                struct span word = span_take_before_any(&rest, " \t\n;|&<>()'\"`=");

                try_word(search, word, true);
                search->is_redirection &= !word.length;
                search->is_redirection |= span_take(&rest, 1, &separator) && span_is(separator, ">");
        }
        search->is_redirection = false;
}

static bool is_written_to(const struct search *search)
{
        return search->runs_writer || search->is_redirection;
}

static void search_words(struct search *search, char **command)
{
        char path[PATH_MAX];

        if (!getcwd(search->directory, sizeof(search->directory)))
                return;
        if (find_program(search->directory, command[0], path))
                search->visit(search, path, false);
        search->runs_writer =
                search->status &&
                (command_has_word(command, "chmod cp ln mkdir mktemp mv rm rmdir tee touch truncate") ||
                 (command_has_word(command, "sed") && command_has_word(command, "-i")));
        for (char **word = command + 1; *word; word++) {
                struct span rest = span_of(*word);

                if (word[0][0] == '-' ||
                    (strchr(*word, '=') && strncmp(*word, "HOME=", strlen("HOME=")) != 0))
                        try_word(search, span_take_until(&rest, '=', NULL) ? rest : span_of(""), false);
                if (word[0][0] != '-')
                        try_word(search, span_of(*word), false);
                else if (word[0][1] && word[0][2] == '/') /* as in sort -o/tmp/sorted */
                        try_word(search, span_of(*word + 2), false);
                if (is_command_option(word[-1]))
                        search_script(search, span_of(*word));
        }
}

/* For a path such as /dev/fd/63: the descriptor, if cordon has inherited it and the command has not; or 0. */
static unsigned withheld_descriptor(const struct policy *policy, const char *path)
{
        struct span rest = span_of(path);
        uint64_t number;

        if (!(span_take_prefix(&rest, "/dev/fd/") || span_take_prefix(&rest, "/proc/self/fd/")) ||
            !span_to_number(rest, 10, INT_MAX, &number) || number <= STDERR_FILENO ||
            number == policy_number(policy, CONTROL_FD))
                return 0;
        policy_each(rule, policy->rules[KEEP_FD])
                if (rule->number == number)
                        return 0;
        return fcntl((int)number, F_GETFD) == 0 ? (unsigned)number : 0;
}

/* A rule for an absent path is skipped. Settings files list many on purpose, so only flags are reported. */
static bool is_absent_flag(const struct rule *rule)
{
        return rule->origin.layer == LAYER_FLAGS && !rule->origin.from_preset && !rule->path.wildcard_at &&
               access(rule->text, F_OK) < 0 && errno == ENOENT;
}

static void check_rules(struct search *search, const char *path, bool is_guess)
{
        const struct place *place = &search->policy->place;
        char canonical[PATH_MAX];
        bool exists = path_resolve(path, canonical);

        if (!exists)
                path_set(canonical, path);
        search->has_found |= withheld_descriptor(search->policy, path) != 0;
        if (search->status && !path_is_within(canonical, place->project) && is_written_to(search))
                search->has_found = true;
        if (path_is_within(canonical, place->project) && !search->status)
                return;
        policy_each(rule, search->policy->rules[TMPFS])
                search->has_found |= path_is_within(canonical, rule->text);
        policy_each(rule, search->policy->rules[DENY_WRITE])
                search->has_found |= search->status && path_is_within(canonical, rule->text);
        search->has_found |= search->status && strstr(canonical, "/.git/hooks");
        if (!exists || (is_guess && !search->status))
                return;
        search->has_found |=
                search->policy->hides_homes && place->home && path_is_within(canonical, place->home);
        policy_each(rule, search->policy->rules[DENY_READ])
                search->has_found |= path_is_within(canonical, rule->text);
}

bool arguments_need_plan(const struct policy *policy, char **command, int status)
{
        struct search search = { policy, status, check_rules };

        policy_each(rule, policy->rules[ALLOW_WRITE])
                search.has_found |= is_absent_flag(rule);
        if (!policy_number(policy, QUIET) || status == EXIT_NOT_FOUND || status == EXIT_NOT_EXECUTABLE)
                search_words(&search, command);
        return search.has_found || status == EXIT_NOT_FOUND;
}

static void describe_hidden(struct summary *summary, const char *path, const struct rule *rule,
                            struct buffer *line)
{
        struct advice advice;

        buffer_printf(line, "%s is hidden, by %s", path, rule_text(rule).text);
        if (advise_showing(&summary->adviser, path, &advice)) {
                buffer_printf(line, " (to show it: --allow-read");
                shell_add_word(line, advice.value);
                buffer_printf(line, ")");
        }
}

/* The rule that hides a path that the host has, or NULL. */
static const struct rule *hiding_rule(const struct plan *plan, const char *path, char *canonical)
{
        struct path_verdict verdict;

        return plan_explain(plan, path, canonical, &verdict, &(struct error){ 0 }) == 0 &&
                               verdict.access < ACCESS_READ && !system_owns(canonical) &&
                               access(path, F_OK) == 0
                       ? verdict.rule
                       : NULL;
}

/* The outermost mount at or below a path; or NULL. */
static const struct mount *mount_within(const struct plan *plan, const char *path)
{
        vector_each(mount, &plan->view.mounts)
                if (path_is_within(mount->path, path))
                        return mount;
        return NULL;
}

/* `name` in `dir` is the sandbox's `path`. Mount points and their parents are not the command's files. */
static bool holds_something(const struct plan *plan, const char *path, int dir, const char *name)
{
        scoped_fd fd = open_beneath(dir, name, O_PATH | O_NOFOLLOW);
        scoped_dir listing = fd < 0 ? NULL : opendir(fd_path(fd).text);
        char inside[PATH_MAX];

        if (!listing)
                return fd >= 0;
        for (const struct dirent *entry; (entry = next_entry(listing));) {
                const struct mount *mount =
                        path_join(inside, path, entry->d_name) ? mount_within(plan, inside) : NULL;

                if (!mount || (strcmp(mount->path, inside) != 0 &&
                               holds_something(plan, inside, dirfd(listing), entry->d_name)))
                        return true;
        }
        return false;
}

/* Whether the command has left something in a private directory. If that is kept, `host` says where. */
static bool has_private_file(const struct summary *summary, const char *path, char *host)
{
        const struct plan *plan = summary->adviser.plan;
        char staged[PATH_MAX];

        if (kept_host_path(plan, path, host)) {
                scoped_fd root = open_canonical("/", O_PATH);

                return holds_something(plan, path, root, host);
        }
        *host = '\0';
        if (summary->staging <= 0)
                return false;

        const struct mount *mount = mount_containing(&plan->view.mounts, path);
        return snprintf(staged, sizeof(staged), "%zu/%s", (size_t)(mount - plan->view.mounts.items),
                        path_below(path, mount->path)) < PATH_MAX &&
               holds_something(plan, path, summary->staging, staged);
}

static void describe_private(const struct search *search, const char *path, const struct rule *rule,
                             struct buffer *line)
{
        const struct summary *summary = search->summary;
        char host[PATH_MAX], inside[PATH_MAX];

        /* A session's client can't look into the session's private directories. */
        if (policy_rule(search->policy, SESSION) && !policy_rule(search->policy, CLAUDE_HOOK)) {
                if (!strcmp(path, rule->text) || (!search->status && access(path, F_OK) < 0))
                        buffer_printf(line,
                                      "what is written to %s is in the session's own %s, and is discarded "
                                      "when that ends",
                                      path, rule->text);
                return;
        }
        /* `mv FILE DIR` is about DIR/FILE. */
        for (char **word = summary->words + 1; *word; word++)
                if (*path_name(*word) && **word != '-' && path_join(inside, path, path_name(*word)) &&
                    strcmp(path_name(*word), "..") != 0 && strcmp(path_name(*word), ".") != 0 &&
                    has_private_file(summary, inside, host)) {
                        path = inside;
                        break;
                }
        if (!has_private_file(summary, path, host))
                return;
        if (!strcmp(path, rule->text))
                buffer_printf(line,
                              *host ? "%s is this project's own; on the host it is %s"
                                    : "%s was this run's own, and its files have been discarded%s",
                              path, host);
        else if (*host)
                buffer_printf(line, "%s is in this project's own %s; on the host it is %s", path, rule->text,
                              host);
        else
                buffer_printf(line, "%s was in this run's own %s, and has been discarded", path, rule->text);
}

static bool is_reported(struct search *search, const char *path)
{
        return string_list_has(&search->reported, path) || summary_ignores(search->summary, span_of(path));
}

static void report_line(struct search *search, const char *path, struct buffer *line)
{
        const char *copy = buffer_length(line) && buffer_string(line)
                                   ? arena_string(&search->summary->arena, path)
                                   : NULL;

        if (copy && vector_push(&search->reported, copy) == 0)
                search->sink->take(search->sink->context,
                                   &(struct finding){ FINDING_ARGUMENT, copy, buffer_string(line) });
}

static void report_descriptor(struct search *search, const char *path, bool is_guess)
{
        unsigned fd = withheld_descriptor(search->policy, path);
        scoped_buffer line = { 0 };

        if (!fd || (is_guess && !search->status) || search->reported.count == MAX_LINES ||
            is_reported(search, path))
                return;
        buffer_printf(&line, "%s is not passed on to the command", path);
        if (!(search->policy->locks & settings[KEEP_FD].locks))
                buffer_printf(&line, " (to allow: --keep-fd %u)", fd);
        report_line(search, path, &line);
}

static void report_absent_flags(struct search *search)
{
        policy_each(rule, search->policy->rules[ALLOW_WRITE]) {
                scoped_buffer line = { 0 };
                struct path_verdict verdict;
                char canonical[PATH_MAX];

                if (!is_absent_flag(rule) || search->reported.count == MAX_LINES ||
                    is_reported(search, rule->text) ||
                    plan_explain(search->summary->adviser.plan, rule->text, canonical, &verdict,
                                 &(struct error){ 0 }) < 0 ||
                    verdict.access >= ACCESS_OVERLAY)
                        continue;
                buffer_printf(&line,
                              "%s had no effect: there is no such directory (to create it: --create-dir",
                              rule_text(rule).text);
                shell_add_word(&line, rule->text);
                buffer_printf(&line, ")");
                report_line(search, rule->text, &line);
        }
}

/* Which of its arguments a program writes to is not known, so this only points at --report. */
static bool may_have_written(const struct search *search, const char *path, struct path_verdict verdict)
{
        struct stat status;

        return search->status && search->status < EXIT_TIMED_OUT && verdict.access != ACCESS_PRIVATE &&
               verdict.access <= ACCESS_READ && !system_owns(path) && is_written_to(search) &&
               (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR));
}

/* Tools are meant to use the project's home. Only a file that the user has put there needs finding again. */
static bool is_ordinary_use_of_home(const struct search *search, const char *path, const struct rule *rule)
{
        const char *home = search->summary->adviser.plan->view.kept_home;
        char host[PATH_MAX];

        return !search->status && home && rule_is_built_in(rule) && path_is_within(path, home) &&
               !command_has_word(search->summary->words, "cp mv rsync") &&
               has_private_file(search->summary, path, host);
}

/* Nothing watches the command's writes, so its words have to tell a failed `touch` from a failed `grep`. */
static bool seems_to_write(char **command)
{
        for (char **word = command; *word; word++)
                for (struct span rest = span_of(*word); rest.length; span_take(&rest, 1, NULL)) {
                        if (span_is_among(
                                    span_take_before_any(&rest, " \t\n;|&<>()'\"`/"),
                                    "chmod cp install ln mkdir mv patch rm rmdir sed tee touch truncate"))
                                return true;

                        struct span next = rest;
                        if (span_take_prefix(&next, ">") && !span_take_prefix(&next, "&") &&
                            !span_is(span_take_word(&next), "/dev/null"))
                                return true;
                }
        return false;
}

static void report_path(struct search *search, const char *path, bool is_guess)
{
        const struct plan *plan = search->summary->adviser.plan;
        scoped_buffer line = { 0 };
        struct path_verdict verdict;
        char canonical[PATH_MAX];

        report_descriptor(search, path, is_guess);
        if (search->reported.count == MAX_LINES ||
            plan_explain(plan, path, canonical, &verdict, &(struct error){ 0 }) < 0)
                return;
        search->summary->names_unwritable |= may_have_written(search, canonical, verdict);
        if (verdict.access > ACCESS_READ || !verdict.rule || system_owns(canonical) ||
            is_reported(search, canonical) ||
            (verdict.access == ACCESS_PRIVATE && is_ordinary_use_of_home(search, canonical, verdict.rule)))
                return;
        /* With --report, a refused write is known for certain. */
        if (verdict.access == ACCESS_READ && search->status) {
                if (!policy_number(plan->policy, REPORT) && seems_to_write(search->summary->words))
                        describe_read_only(plan, canonical, &line);
        } else if (verdict.access == ACCESS_PRIVATE) {
                describe_private(search, canonical, verdict.rule, &line);
        } else if (search->status && verdict.rule->setting == TMPFS &&
                   !strcmp(canonical, verdict.rule->text)) {
                buffer_printf(
                        &line,
                        "%s is closed without namespaces; $TMPDIR names a directory that can be written",
                        canonical);
        }
        /* After a success, report only what is hidden by default: the user knows their own rules. */
        if (verdict.access < ACCESS_READ && !buffer_length(&line) && access(path, F_OK) == 0 &&
            !(verdict.access == ACCESS_PRIVATE && !strcmp(canonical, verdict.rule->text)) &&
            (search->status || (!is_guess && is_hidden_by_default(plan, canonical))))
                describe_hidden(search->summary, canonical, verdict.rule, &line);
        report_line(search, canonical, &line);
}

void arguments_report(struct summary *summary, int status, const struct finding_sink *sink)
{
        struct search search = { summary->adviser.plan->policy, status, report_path, summary, sink };

        if (!policy_number(search.policy, QUIET) && summary->adviser.plan->sorted) {
                report_absent_flags(&search);
                search_words(&search, summary->words);
        }
        vector_free(&search.reported);
        hints_report(summary, status, sink);
}

void arguments_explain_failure(struct summary *summary, int status, struct error *error)
{
        const struct plan *plan = summary->adviser.plan;
        char directory[PATH_MAX], program[PATH_MAX], canonical[PATH_MAX];
        scoped_buffer line = { 0 };

        if ((status != EXIT_NOT_FOUND && status != EXIT_NOT_EXECUTABLE) ||
            !getcwd(directory, sizeof(directory)) || !find_program(directory, summary->words[0], program))
                return;

        const struct rule *rule = hiding_rule(plan, program, canonical);
        buffer_printf(&line, "cannot run %s: ", summary->words[0]);
        /* `#!/usr/bin/env NAME` fails later, as a command that has run. */
        if (!rule && find_interpreter(program, &(struct error){ 0 }) > 0 && program[0] == '/' &&
            (rule = hiding_rule(plan, program, canonical)))
                buffer_printf(&line, "its interpreter ");
        if (rule)
                describe_hidden(summary, canonical, rule, &line);
        if (rule && buffer_string(&line))
                error_set(error, "%s", buffer_string(&line));
}
