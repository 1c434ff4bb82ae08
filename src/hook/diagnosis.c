#include "hook/diagnosis.h"

#include <glob.h>
#include <regex.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/shell.h"
#include "config/claude_scopes.h"
#include "config/place.h"
#include "git/gitdir.h"
#include "hook/installation.h"

/* A single value comes from the last file that sets it. */
struct value {
        json_t *json;
        const char *file;
        bool is_from_project;
};

struct diagnosis {
        struct arena arena;
        struct value prefix, no_hooks, only_managed_hooks, enabled;
        const char *hook_file;  /* that names the script as a hook */
        const char *alone_file; /* that names `cordon --claude-hook` */
        bool has_files, has_managed_hook, is_set_up;
        json_t *notes;
        struct error problem;
};

enum scope {
        SCOPE_USER,
        SCOPE_PROJECT,
        SCOPE_MANAGED
};

static void take(struct value *value, json_t *json, const char *file, enum scope scope)
{
        if (!json || json_is_null(json))
                return;
        json_decref(value->json);
        *value = (struct value){ .json = json_incref(json),
                                 .file = file,
                                 .is_from_project = scope == SCOPE_PROJECT };
}

/* A matcher is a list of tools' names, or else a regular expression. */
static bool matches_bash(const char *matcher)
{
        regex_t pattern;

        if (!*matcher || !strcmp(matcher, "*"))
                return true;
        if (!strpbrk(matcher, ".*+?()[]^$\\")) {
                for (struct span rest = span_of(matcher); rest.length; span_take(&rest, 1, NULL))
                        if (span_is(span_trim(span_take_before_any(&rest, "|,")), "Bash"))
                                return true;
                return false;
        }
        if (regcomp(&pattern, matcher, REG_EXTENDED | REG_NOSUB))
                return true; /* JavaScript's syntax is wider */

        bool matches = regexec(&pattern, "Bash", 0, NULL, 0) == 0;
        regfree(&pattern);
        return matches;
}

static int add_note(struct diagnosis *diagnosis, const char *text)
{
        return !text || json_array_append_new(diagnosis->notes, json_text(text)) < 0
                       ? fail_memory(&diagnosis->problem)
                       : 0;
}

static int read_hook(struct diagnosis *diagnosis, const json_t *hook, const char *file, enum scope scope)
{
        enum hook_owner owner = hook_owner_of(hook);
        const char *command = message_text(hook, "command");

        diagnosis->is_set_up |= owner != HOOK_OF_OTHERS;
        diagnosis->has_managed_hook |= owner == HOOK_OF_SCRIPT && scope == SCOPE_MANAGED;
        if (owner != HOOK_OF_OTHERS) {
                *(owner == HOOK_ALONE ? &diagnosis->alone_file : &diagnosis->hook_file) = file;
                return 0;
        }
        return add_note(
                diagnosis,
                arena_printf(&diagnosis->arena,
                             "%s has another PreToolUse hook, `%s`. It runs outside the sandbox, and may "
                             "approve or rewrite a call, which is confined all the same",
                             file, *command ? command : message_text(hook, "type")));
}

/* Claude Code would ignore the whole file, and so run its calls unconfined. */
static int refuse_null(const char *path, const json_t *document, struct error *error)
{
        for (size_t i = 0; i < json_array_size(document); i++)
                TRY(refuse_null(path, json_array_get(document, i), error));
        for (void *each = json_object_iter((json_t *)document); each;
             each = json_object_iter_next((json_t *)document, each)) {
                if (json_is_null(json_object_iter_value(each)))
                        return fail(error, EINVAL,
                                    "%s: \"%s\" is null, for which Claude Code ignores the whole file; "
                                    "cordon --setup claude removes it from your own",
                                    path, json_object_iter_key(each));
                TRY(refuse_null(path, json_object_iter_value(each), error));
        }
        return 0;
}

static int read_scope(struct diagnosis *diagnosis, const char *dir, const char *name, enum scope scope)
{
        const char *file = arena_printf(&diagnosis->arena, "%s%s", dir, name);
        scoped_json root = NULL;

        TRY(file ? read_settings(file, &root, &diagnosis->problem) : fail_memory(&diagnosis->problem));
        diagnosis->has_files |= json_object_size(root) > 0;
        take(&diagnosis->prefix, json_object_get(json_object_get(root, "env"), PREFIX_VARIABLE), file, scope);
        take(&diagnosis->no_hooks, json_object_get(root, "disableAllHooks"), file, scope);
        take(&diagnosis->enabled, json_object_get(json_object_get(root, "sandbox"), "enabled"), file, scope);
        if (scope == SCOPE_MANAGED)
                take(&diagnosis->only_managed_hooks, json_object_get(root, "allowManagedHooksOnly"), file,
                     scope);
        diagnosis->is_set_up |=
                !strcmp(path_name(json_string_value(diagnosis->prefix.json) ?: ""), SCRIPT_NAME);

        if (diagnosis->prefix.file == file)
                TRY(refuse_null(file, root, &diagnosis->problem));

        const json_t *groups = json_object_get(json_object_get(root, "hooks"), "PreToolUse");
        for (size_t i = 0; i < json_array_size(groups); i++) {
                const json_t *group = json_array_get(groups, i), *hooks = json_object_get(group, "hooks");

                for (size_t j = 0; j < json_array_size(hooks) && matches_bash(message_text(group, "matcher"));
                     j++)
                        TRY(read_hook(diagnosis, json_array_get(hooks, j), file, scope));
        }
        return 0;
}

static int read_scopes(struct diagnosis *diagnosis, const struct place *place, const char *user)
{
        static const char local[] = "/.claude/settings.local.json";
        scoped(globfree) glob_t more = { 0 };
        char dir[PATH_MAX];

        /* A file that doesn't parse can't say whether cordon is set up in it, but the script does. */
        if (read_scope(diagnosis, user, "/settings.json", SCOPE_USER) < 0) {
                struct error cause = diagnosis->problem;

                diagnosis->is_set_up |= path_join(dir, user, SCRIPT_NAME) && access(dir, F_OK) == 0;
                return fail(&diagnosis->problem, EINVAL, "%s%s", diagnosis->is_set_up ? "not confined: " : "",
                            cause.message);
        }
        if (!(path_join(dir, place->workdir, ".claude") && is_same_file(dir, user)))
                TRY(read_scope(diagnosis, place->workdir, "/.claude/settings.json", SCOPE_PROJECT));
        if (FOUND(git_shared_directory(place->project, dir, &(struct error){ 0 })) && path_strip_name(dir) &&
            strcmp(dir, place->project) != 0)
                TRY(read_scope(diagnosis, dir, local, SCOPE_PROJECT));
        if (strcmp(place->project, place->workdir) != 0)
                TRY(read_scope(diagnosis, place->project, local, SCOPE_PROJECT));
        TRY(read_scope(diagnosis, place->workdir, local, SCOPE_PROJECT));
        TRY(read_scope(diagnosis, "/etc/claude-code", "/managed-settings.json", SCOPE_MANAGED));
        glob("/etc/claude-code/managed-settings.d/*.json", 0, NULL, &more);
        for (size_t i = 0; i < more.gl_pathc; i++)
                TRY(read_scope(diagnosis, "", more.gl_pathv[i], SCOPE_MANAGED));
        return read_scope(diagnosis, user, "/remote-settings.json", SCOPE_MANAGED);
}

/* Runs one call as Claude Code would. It tries to write to the state directory, which no sandbox may. */
static int try_call(struct diagnosis *diagnosis, const struct place *place, const char *script)
{
        static const char simulation[] =
                "export CLAUDE_PID=$$ CLAUDE_CODE_SESSION_ID=doctor-$$; unset CLAUDE_PROJECT_DIR\n"
                "\"$1\" 'true 2>/dev/null >\"$CORDON_PROBE\"; echo started' 2>&1 </dev/null\n"
                "echo '{\"hook_event_name\": \"SessionEnd\", \"session_id\": \"doctor-'$$'\"}' | \"$1\" "
                ">/dev/null 2>&1";
        struct error *problem = &diagnosis->problem;
        scoped_fd state = place_open_user_directory(place, USER_STATE, problem);
        scoped_buffer command = { 0 };
        scoped_buffer output_text = { 0 };
        scoped_buffer quoted = { 0 };
        char probe[PATH_MAX];

        TRY(state);
        if (!place_user_path(place, USER_STATE, "probe", probe))
                return fail(problem, ENAMETOOLONG, "the path of cordon's state directory is too long");
        unlink(probe);
        buffer_printf(&command, "set --");
        shell_add_word(&command, script);
        buffer_printf(&command, "; export CORDON_PROBE=");
        shell_quote(&command, probe);
        buffer_printf(&command, "\n%s", simulation);

        /* NOLINTNEXTLINE(cert-env33-c): Claude Code starts the script from a shell too */
        FILE *output = buffer_string(&command) ? popen(buffer_string(&command), "re") : NULL;
        if (!output)
                return fail_errno(problem, "cannot try %s", script);
        buffer_read_all(&output_text, fileno(output), 1 << 20);
        pclose(output);
        if (unlink(probe) == 0)
                return fail(problem, EPERM, "a call through %s ran outside the sandbox; %s%s", script,
                            json_is_false(diagnosis->enabled.json) ? "sandbox.enabled is false in "
                                                                   : "look for hook-off in cordon's settings",
                            json_is_false(diagnosis->enabled.json) ? diagnosis->enabled.file : "");
        for (struct span rest = buffer_span(&output_text), line; span_take_item(&rest, '\n', &line);) {
                if (span_is(line, "started"))
                        return 0;
                buffer_printf(&quoted, " %.*s", SPAN_ARGS(line));
        }
        return fail(problem, EIO, "every call fails, and says:%.*s", SPAN_ARGS(buffer_span(&quoted)));
}

/* Returns why cordon's hook does not run, or NULL. */
static const char *why_no_hook(struct diagnosis *diagnosis)
{
        if (json_is_true(diagnosis->no_hooks.json))
                return arena_printf(&diagnosis->arena, "disableAllHooks in %s switches cordon's hook off",
                                    diagnosis->no_hooks.file);
        if (json_is_true(diagnosis->only_managed_hooks.json) && !diagnosis->has_managed_hook)
                return arena_printf(&diagnosis->arena,
                                    "allowManagedHooksOnly in %s switches cordon's hook off",
                                    diagnosis->only_managed_hooks.file);
        return diagnosis->hook_file || diagnosis->alone_file ? NULL : "no settings file names cordon's hook";
}

static int judge(struct diagnosis *diagnosis, const struct place *place)
{
        const char *prefix = json_string_value(diagnosis->prefix.json) ?: "",
                   *no_hook = why_no_hook(diagnosis);
        struct error *problem = &diagnosis->problem;

        if (!diagnosis->is_set_up)
                return fail(problem, ENOENT, "cordon is not set up; run cordon --setup claude");
        if (no_hook)
                TRY(add_note(
                        diagnosis,
                        arena_printf(&diagnosis->arena,
                                     "%s, so it approves no call, lets none out, and can't block one that "
                                     "misses the prefix",
                                     no_hook)));
        if (diagnosis->alone_file && (!no_hook || !*prefix))
                return fail(problem, EINVAL,
                            "%s has the hook `cordon --claude-hook`, which confines nothing and blocks every "
                            "call; run cordon --setup claude, and remove it from any other file",
                            diagnosis->alone_file);
        if (!diagnosis->prefix.file)
                return fail(problem, ENOENT, PREFIX_VARIABLE " is not set; run cordon --setup claude");
        /* A script that the project names is not run: a repository could have brought it. */
        if (diagnosis->prefix.is_from_project || strcmp(path_name(prefix), SCRIPT_NAME) != 0)
                return fail(problem, EPERM, "%s sets " PREFIX_VARIABLE " to \"%s\"; remove that",
                            diagnosis->prefix.file, prefix);
        TRY(try_call(diagnosis, place, prefix));
        if (json_is_true(diagnosis->enabled.json))
                return fail(
                        problem, EINVAL,
                        "sandbox.enabled in %s starts Claude Code's own sandbox if it finds bubblewrap, and "
                        "then every call fails; remove it",
                        diagnosis->enabled.file);
        return add_note(diagnosis, arena_printf(&diagnosis->arena,
                                                "cordon can't check Claude Code's schema: calls are not "
                                                "confined if `claude doctor` lists %s as invalid",
                                                diagnosis->prefix.file));
}

json_t *diagnose_claude(const struct place *place)
{
        struct diagnosis diagnosis = { .notes = json_array() };
        struct value *values[] = { &diagnosis.prefix, &diagnosis.no_hooks, &diagnosis.only_managed_hooks,
                                   &diagnosis.enabled };
        json_t *result = json_null();
        char user[PATH_MAX];

        if (claude_user_directory(place, user)) {
                int outcome = read_scopes(&diagnosis, place, user);

                if (outcome >= 0)
                        outcome = judge(&diagnosis, place);
                if (diagnosis.has_files || access(user, F_OK) == 0)
                        result = json_pack("{sb sb so sO}", "set_up", diagnosis.is_set_up, "confined",
                                           outcome >= 0, "problem",
                                           json_text(outcome < 0 ? diagnosis.problem.message : NULL), "notes",
                                           diagnosis.notes);
        }
        array_each(value, values)
                json_decref((*value)->json);
        json_decref(diagnosis.notes);
        arena_free(&diagnosis.arena);
        return result;
}
