#include "workspace/gitnamed.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/shell.h"
#include "base/text.h"
#include "git/gitscopes.h"
#include "workspace/placeholder.h"

enum {
        MAX_SHELL_DEPTH = 4 /* nesting of sh -c */
};

enum syntax {
        NO_PATH,
        HOOKS,
        DIRECTORY,
        FILE_PATH,
        PROGRAM, /* run without a shell */
        COMMAND_LINE,
        AFTER_BANG, /* a command line if it starts with ! */
};

/* From git-config(1) and git-lfs-config(5). Keys whose files only affect git's output are omitted. */
/* clang-format off */
static const char *const *const keys[] = {
        [HOOKS] = (const char *const[]){ "core.hookspath", NULL },
        [DIRECTORY] = (const char *const[]){
                "init.templatedir", "http.sslcapath", "http.*.sslcapath", "instaweb.modulepath", NULL },
        [FILE_PATH] = (const char *const[]){
                "core.attributesfile", "core.excludesfile", "commit.template", "format.signaturefile",
                "gpg.*.allowedsignersfile", "gpg.*.revocationfile", "sendemail.aliasesfile", "sendemail.*.aliasesfile",
                "http.*sslcainfo", "http.*.*sslcainfo", "http.*sslcert", "http.*.*sslcert", "http.*sslkey",
                "http.*.*sslkey", "http.cookiefile", "http.*.cookiefile", NULL },
        [PROGRAM] = (const char *const[]){
                "core.askpass", "gpg.program", "gpg.*.program", "browser.*.path", "difftool.*.path", "man.*.path",
                "mergetool.*.path", "sendemail.smtpserver", "sendemail.*.smtpserver", NULL },
        [COMMAND_LINE] = (const char *const[]){
                "core.fsmonitor", "core.editor", "core.pager", "core.sshcommand", "core.gitproxy",
                "core.alternaterefscommand", "hook.*.command", "credential.helper", "credential.*.helper",
                "diff.external", "diff.*.command", "diff.*.textconv", "filter.*.clean", "filter.*.smudge",
                "filter.*.process", "merge.*.driver", "gpg.*.defaultkeycommand", "gc.recentobjectshook",
                "sequence.editor", "interactive.difffilter", "pager.*", "browser.*.cmd", "difftool.*.cmd",
                "guitool.*.cmd", "man.*.cmd", "mergetool.*.cmd", "trailer.*.cmd", "trailer.*.command",
                "remote.*.uploadpack", "remote.*.receivepack", "uploadpack.packobjectshook", "sendemail.*cmd",
                "sendemail.*.*cmd", "imap.tunnel", "instaweb.httpd", "tar.*.command", "lfs.*.path", "lfs.*.clean",
                "lfs.*.smudge", NULL },
        [AFTER_BANG] = (const char *const[]){ "alias.*", "alias.*.*", "submodule.*.update", NULL },
};
/* clang-format on */

static enum syntax syntax_of(const struct git_entry *entry)
{
        for (enum syntax syntax = HOOKS; entry->value && *entry->value && syntax < COUNT(keys); syntax++)
                if (git_entry_is_among(entry, keys[syntax]))
                        return syntax == AFTER_BANG && entry->value[0] != '!' ? NO_PATH : syntax;
        return NO_PATH;
}

bool git_entry_names_files(const struct git_entry *entry)
{
        return syntax_of(entry) != NO_PATH;
}

bool git_entry_names_hooks(const struct git_entry *entry)
{
        return git_entry_is(entry, "core.hookspath") || git_entry_is(entry, "hook.*.command");
}

static int locate(const struct git_named_search *search, const char *value, char *path)
{
        bool is_absolute = FOUND(git_expand_path(value, search->home, NULL, path, search->error));

        if (!search->directory)
                return is_absolute;
        return is_absolute ? false : git_expand_path(value, NULL, search->directory, path, search->error);
}

static int visit_pathname(const struct git_named_search *search, const char *value, enum git_named what)
{
        char path[PATH_MAX];

        if (FOUND(locate(search, value, path)))
                TRY(search->visit(search->context, path, what));
        /* git before 2.52 doesn't know ":(optional)", and reads it as the start of a relative path. */
        if (search->directory && !strncmp(value, GIT_OPTIONAL, strlen(GIT_OPTIONAL)) &&
            path_join(path, search->directory, value))
                TRY(search->visit(search->context, path, what));
        return 0;
}

enum word_role {
        RUN,      /* the shell would run it */
        SCRIPT,   /* it follows an interpreter */
        ARGUMENT, /* it may be what a wrapper such as env or npx runs */
};

/* Returns 1 if the word was treated as a program. */
static int visit_word(const struct git_named_search *search, const char *word, enum word_role role)
{
        struct span rest = span_of(word), variable;
        char value[PATH_MAX], path[PATH_MAX];
        struct stat status;

        /* Treat any leading expansion but $HOME as ".": it is usually $(git rev-parse --show-toplevel). */
        path_set(value, "");
        if (word[0] == '$' && span_take_until(&rest, '/', &variable))
                path_set(value, span_is_among(variable, "$HOME ${HOME}") ? "~" : ".");
        if (!*word || strpbrk(rest.data, "$*?") || (role != SCRIPT && !strchr(word, '/')) ||
            !(*value ? path_append(value, rest.data) : path_set(value, word)) ||
            !FOUND(locate(search, value, path)))
                return 0;

        /* A word with a % is no program: git replaces %A, %O and so on by a driver's input files. */
        bool is_program =
                FOUND(placeholder_probe_real(path, search->error)) &&
                                FOUND(probe_stat(path, &status, search->error))
                        ? S_ISREG(status.st_mode) && (role != ARGUMENT || (status.st_mode & S_IXUSR))
                        : role != ARGUMENT && strpbrk(word, "./") && !strpbrk(value + 1, "%=");
        if (is_program)
                TRY(search->visit(search->context, path, GIT_NAMES_PROGRAM));
        return is_program;
}

static bool is_shell(const char *word)
{
        return span_is_among(span_of(path_name(word)), "sh bash dash zsh ksh ash fish");
}

static bool is_interpreter(const char *word, bool is_first)
{
        struct span name = span_of(path_name(word));

        return is_shell(word) || (is_first && span_is_among(span_of(word), ". source")) ||
               span_is_among(
                       span_take_before_any(&name, "0123456789"),
                       "python pypy node nodejs deno bun tsx ts-node perl ruby php lua luajit tclsh pwsh "
                       "Rscript java uv");
}

static int visit_line(const struct git_named_search *search, const char *text, unsigned depth);

static int visit_command(const struct git_named_search *search, const char *const *words, unsigned depth)
{
        const char *interpreter = NULL;

        for (const char *const *word = words; *word; word++) {
                if (**word != '-') {
                        int found = visit_word(search, *word,
                                               word == words ? RUN
                                               : interpreter ? SCRIPT
                                                             : ARGUMENT);

                        TRY(found);
                        interpreter = is_interpreter(*word, word == words) ? *word
                                      : found                              ? NULL
                                                                           : interpreter;
                } else if (interpreter && is_shell(interpreter)) {
                        if ((*word)[1] != '-' && strchr(*word, 'c') && word[1])
                                return visit_line(search, word[1], depth + 1);
                } else if (span_is_among(span_of(*word), "-c -m -e -E -p -ne -pe --eval")) {
                        interpreter = NULL; /* inline code or a module name follows, not a script */
                }
        }
        return 0;
}

static int visit_line(const struct git_named_search *search, const char *text, unsigned depth)
{
        scoped_shell_line line = { 0 };

        if (depth > MAX_SHELL_DEPTH)
                return 0;
        if (shell_read(&line, span_of(text)) < 0)
                return fail_memory(search->error);
        vector_each(command, &line.commands)
                TRY(visit_command(search, command->words, depth));
        return 0;
}

static int visit_value(const struct git_named_search *search, const struct git_entry *entry,
                       const char *value)
{
        enum syntax syntax = syntax_of(entry);
        char expanded[PATH_MAX];

        if (syntax == HOOKS || syntax == DIRECTORY)
                return visit_pathname(search, value, syntax == HOOKS ? GIT_NAMES_HOOKS : GIT_NAMES_DIRECTORY);
        /* git reads these two from a work tree regardless of its config. */
        if (syntax == FILE_PATH)
                return span_is_among(span_of(value), ".gitignore .gitattributes")
                               ? 0
                               : visit_pathname(search, value, GIT_NAMES_FILE);
        if (syntax == PROGRAM)
                return strchr(value, '/') ? visit_pathname(search, value, GIT_NAMES_PROGRAM) : 0;
        /* git expands this value as a path first, and then passes it to the shell. */
        if (git_entry_is(entry, "core.fsmonitor")) {
                if (!strncmp(value, GIT_OPTIONAL, strlen(GIT_OPTIONAL)))
                        value += strlen(GIT_OPTIONAL);
                if (FOUND(git_expand_path(value, search->home, NULL, expanded, search->error)))
                        value = expanded;
        }
        return syntax == NO_PATH ? 0 : visit_line(search, value + (*value == '!'), 0);
}

int git_each_named(const struct git_named_search *search, const struct git_entry *entry)
{
        if (entry->value)
                TRY(visit_value(search, entry, entry->value));
        return entry->spaced_value ? visit_value(search, entry, entry->spaced_value) : 0;
}
