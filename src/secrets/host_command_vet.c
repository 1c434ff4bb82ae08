/* Checks that a host command, its PATH and its variables lead to nothing that a sandbox can write. */
#include "base/probe.h"
#include "base/shell.h"
#include "base/variables.h"
#include "secrets/host_command.h"

enum {
        MAX_DEPTH = 6 /* of interpreters, and of strings within strings */
};

static const char SEPARATORS[] = " \t\n\"'`;|&<>()=";

struct vetting {
        struct exposure exposure;
        struct buffer search_path;
        struct error *error;
};

static void vetting_free(struct vetting *vetting)
{
        buffer_free(&vetting->search_path);
}

/* A relative path starts at /, where the command runs. */
static int is_writable(struct vetting *vetting, struct span name, char *path)
{
        path[0] = '/';
        span_take_prefix(&name, "/");
        if (!span_to_string(name, path + 1, PATH_MAX - 1))
                return false;
        /* A directory that `..` leaves again could become a symlink. */
        for (char *up = strstr(path, "/.."); up; up = strstr(up + 1, "/..")) {
                *up = '\0';
                int is_left = up == path ? false : could_be_planted(&vetting->exposure, path, vetting->error);
                *up = '/';
                if (FOUND(is_left))
                        return true;
        }
        return could_be_planted(&vetting->exposure, path, vetting->error);
}

static int make_search_path(struct vetting *vetting)
{
        const char *all = getenv("PATH");
        struct buffer *kept = &vetting->search_path;
        char path[PATH_MAX];

        for (struct span rest = span_of(all ? all : "/usr/local/bin:/usr/bin:/bin"), dir;
             span_take_item(&rest, ':', &dir);)
                if (dir.length && dir.data[0] == '/' && !FOUND(is_writable(vetting, dir, path)))
                        buffer_printf(kept, "%s%.*s", buffer_length(kept) ? ":" : "", SPAN_ARGS(dir));
        if (!buffer_length(kept))
                buffer_printf(kept, "/nonexistent"); /* an empty one means "." */
        return kept->failed ? fail_memory(vetting->error) : 0;
}

/* A variable such as PYTHONPATH, NODE_OPTIONS, LD_PRELOAD or GIT_DIR would have the command load it. */
static int names_writable_path(struct vetting *vetting, struct span value)
{
        char path[PATH_MAX];

        if (value.length && value.data[0] == '/' && FOUND(is_writable(vetting, value, path)))
                return true;
        for (; value.length; span_take(&value, 1, NULL)) {
                struct span rest = value, item = span_take_before_any(&rest, ":");
                struct span part = span_take_before_any(&value, ":;,= \"'");

                if (span_has(part, '/') &&
                    (FOUND(is_writable(vetting, part, path)) || FOUND(is_writable(vetting, item, path))))
                        return true;
        }
        return false;
}

static int make_environment(struct vetting *vetting, struct host_command *command)
{
        const char *search_path =
                arena_printf(&command->arena, "PATH=%.*s", SPAN_ARGS(buffer_span(&vetting->search_path)));

        for (char **each = environ; each && *each; each++) {
                struct span name = variable_name(*each);

                if (!(*each)[name.length] || span_is(name, "PATH") ||
                    (!span_is(name, "HOME") &&
                     FOUND(names_writable_path(vetting, span_of(*each + name.length + 1)))))
                        continue;
                if (vector_push(&command->environment, *each) < 0)
                        return fail_memory(vetting->error);
        }
        if (!search_path || vector_push(&command->environment, search_path) < 0 ||
            vector_push(&command->environment, NULL) < 0)
                return fail_memory(vetting->error);
        return 0;
}

/* Adds a word, with a leading ~, $NAME or ${NAME} replaced. */
static void expand(struct span word, struct buffer *out)
{
        const char *start = NULL;
        char name[128];

        if (span_take_prefix(&word, "~")) {
                start = getenv("HOME");
        } else if (span_take_prefix(&word, "${") || span_take_prefix(&word, "$")) {
                start = span_to_string(span_take_identifier(&word), name, sizeof(name)) ? getenv(name) : NULL;
                span_take_prefix(&word, "}");
        }
        buffer_printf(out, "%s%.*s", start ? start : "", SPAN_ARGS(word));
}

static int vet_line(struct vetting *vetting, struct span line, int depth);

static int vet_file(struct vetting *vetting, struct span name, int depth)
{
        char path[PATH_MAX];
        struct shebang line;
        struct stat status;

        if (FOUND(is_writable(vetting, name, path)))
                return fail(vetting->error, EPERM,
                            "it uses %.200s, which a sandbox can write, or could earlier; keep that outside "
                            "of projects and of what --allow-write names",
                            path);
        if (!FOUND(probe_stat(path, &status, vetting->error)) || !S_ISREG(status.st_mode) ||
            !(status.st_mode & 0111) || !FOUND(probe_shebang(path, &line, vetting->error)))
                return 0;
        return vet_line(vetting, span_of(line.text), depth + 1);
}

/* Any word may be a program, as after `env` or `timeout 5`. */
static int vet_word(struct vetting *vetting, struct span word, int depth)
{
        scoped_buffer expanded = { 0 };
        char path[PATH_MAX];

        expand(word, &expanded);
        if (expanded.failed)
                return fail_memory(vetting->error);
        word = buffer_span(&expanded);
        if (span_has(word, '/'))
                return vet_file(vetting, word, depth);
        for (struct span rest = buffer_span(&vetting->search_path), dir;
             word.length && span_take_item(&rest, ':', &dir);)
                if (snprintf(path, sizeof(path), "%.*s/%.*s", SPAN_ARGS(dir), SPAN_ARGS(word)) < PATH_MAX &&
                    FOUND(probe_lstat(path, NULL, vetting->error)))
                        TRY(vet_file(vetting, span_of(path), depth));
        return 0;
}

/* Cutting at every separator finds the paths in redirections and options; unquoting, those with spaces. */
static int vet_line(struct vetting *vetting, struct span line, int depth)
{
        scoped_shell_line parsed = { 0 };

        if (depth > MAX_DEPTH)
                return fail(vetting->error, ELOOP, "its interpreters or quotes are nested too deeply");
        for (struct span rest = line; rest.length; span_take(&rest, 1, NULL))
                TRY(vet_word(vetting, span_take_before_any(&rest, SEPARATORS), depth));
        if (shell_read(&parsed, line) < 0)
                return fail_memory(vetting->error);
        vector_each(command, &parsed.commands)
                for (const char *const *word = command->words; *word; word++) {
                        TRY(vet_word(vetting, span_of(*word), depth));
                        if (strpbrk(*word, "\"'\\") && strlen(*word) < line.length)
                                TRY(vet_line(vetting, span_of(*word), depth + 1));
                }
        return 0;
}

struct exposure host_command_exposure(const struct plan *plan)
{
        return (struct exposure){ .place = &plan->policy->place,
                                  .trees = EXPOSED_PROGRAMS | EXPOSED_RECORDED,
                                  .writable = &plan->writable };
}

int host_command_vet(struct host_command *command, const struct plan *plan, struct error *error)
{
        scoped(vetting_free) struct vetting vetting = { .exposure = host_command_exposure(plan),
                                                        .error = error };

        TRY(make_search_path(&vetting));
        TRY(vet_file(&vetting, span_of(HOST_SHELL), 0));
        TRY(vet_line(&vetting, span_of(command->line), 0));
        return make_environment(&vetting, command);
}
