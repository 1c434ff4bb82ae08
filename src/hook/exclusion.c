#include "hook/exclusion.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/probe.h"
#include "config/place.h"
#include "hook/command_rules.h"
#include "plan/resolve.h"

enum {
        MAX_INTERPRETERS = 4 /* as in the kernel */
};

/*
 * Whether a sandboxed command could have written there. An earlier run may have had other rules, so a path
 * that is protected only in this one counts too.
 */
static bool is_untrusted(const struct plan *plan, const char *path)
{
        const struct exposure exposure = { .place = &plan->policy->place,
                                           .trees = EXPOSED_PROGRAMS,
                                           .writable = &plan->writable };

        /* A directory that `..` leaves again could become a symlink. */
        return strstr(path, "/..") || could_be_planted(&exposure, path, &(struct error){ 0 }) != 0;
}

int find_interpreter(char *path, struct error *error)
{
        struct shebang line;

        if (!FOUND(probe_shebang(path, &line, error)))
                return false;

        struct span rest = span_of(line.text);
        return span_to_string(span_take_word(&rest), path, PATH_MAX);
}

static int is_program(const char *path, struct error *error)
{
        struct stat status;

        return FOUND(probe_stat(path, &status, error)) && S_ISREG(status.st_mode) &&
               FOUND(probe_access(path, X_OK, error));
}

/* The program is the one that a shell would find, even if a safer one comes later. */
static int search(struct exclusion *exclusion, const struct plan *plan, const char *name, struct error *error)
{
        const char *all = getenv("PATH");
        char dir[PATH_MAX], path[PATH_MAX];

        if (strchr(name, '/') && FOUND(is_program(name, error)))
                path_set(exclusion->program, name);
        for (const char *next = all ? all : "/usr/local/bin:/usr/bin:/bin"; next;) {
                struct span item = { next, strcspn(next, ":") };

                next = next[item.length] ? next + item.length + 1 : NULL;
                if (!span_to_string(item, dir, sizeof(dir)) || !item.length)
                        path_set(dir, ".");
                if (!exclusion->program[0] && !strchr(name, '/') && path_join(path, dir, name) &&
                    FOUND(is_program(path, error)))
                        path_set(exclusion->program, path);
                if (is_untrusted(plan, dir))
                        exclusion->is_path_cut = true;
                else
                        buffer_printf(&exclusion->search_path, "%s%s",
                                      buffer_length(&exclusion->search_path) ? ":" : "", dir);
        }
        if (!buffer_length(&exclusion->search_path))
                buffer_printf(&exclusion->search_path, "/nonexistent"); /* an empty one means "." */
        return 0;
}

static int keep_sandboxed(struct exclusion *exclusion, const struct rule *rule, const char *path,
                          const char *why)
{
        snprintf(exclusion->note.text, sizeof(exclusion->note.text),
                 "sandboxed in spite of %.400s: %.400s%.160s", rule_text(rule).text, path, why);
        return 0;
}

int exclusion_of_words(struct exclusion *exclusion, const struct plan *plan, const char *const *words,
                       struct error *error)
{
        const struct rule *rule = command_exclusion(plan->policy, words);
        char path[PATH_MAX];

        if (!rule) {
                rule = command_bare_exclusion(plan->policy, words[0]);
                return rule ? keep_sandboxed(exclusion, rule, "",
                                             "to cover arguments too, end it with \" *\"")
                            : 0;
        }
        exclusion->is_named = true;
        TRY(search(exclusion, plan, words[0], error));
        if (!buffer_string(&exclusion->search_path))
                return fail_memory(error);
        if (!exclusion->program[0])
                return 0;

        path_set(path, exclusion->program);
        for (int depth = 0; depth == 0 || FOUND(find_interpreter(path, error)); depth++)
                if (depth > MAX_INTERPRETERS || is_untrusted(plan, path))
                        return keep_sandboxed(exclusion, rule, path,
                                              " is where a sandboxed command could have put it");
        exclusion->words = words;
        return 0;
}

/* Joining stdout and stderr opens no file, so it is the one redirection that is safe outside. */
static struct span without_merge(struct exclusion *exclusion, struct span line)
{
        static const char *const merges[] = { " 2>&1", " 1>&2", " >&2" };

        array_each(merge, merges) {
                size_t length = strlen(*merge);

                if (line.length > length && !memcmp(line.data + line.length - length, *merge, length)) {
                        exclusion->merged = merge == merges ? STDERR_FILENO : STDOUT_FILENO;
                        return (struct span){ line.data, line.length - length };
                }
        }
        return line;
}

int exclusion_of_line(struct exclusion *exclusion, const struct plan *plan, const char *line,
                      struct error *error)
{
        if (!policy_rule(plan->policy, EXCLUDE_COMMAND))
                return 0;
        if (shell_read(&exclusion->line, without_merge(exclusion, span_of(line))) < 0)
                return fail_memory(error);
        vector_each(command, &exclusion->line.commands) {
                if (exclusion->line.is_plain)
                        return exclusion_of_words(exclusion, plan, command->words, error);

                const struct rule *rule = command_exclusion(plan->policy, command->words);
                if (rule)
                        return keep_sandboxed(
                                exclusion, rule, "",
                                "only a command by itself runs outside, with no variable, wildcard, "
                                "substitution or redirection");
        }
        return 0;
}

void exclusion_free(struct exclusion *exclusion)
{
        buffer_free(&exclusion->search_path);
        shell_line_free(&exclusion->line);
}
