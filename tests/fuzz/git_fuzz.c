/* What is read of git's config and index reads the same when written anew, and a save changes no more than it
 * may. */
#include <limits.h>

#include "fuzz.h"
#include "git/gitdir.h"
#include "git/gitindex.h"
#include "git/gitmerge.h"
#include "git/gitsafe.h"
#include "git/giturl.h"

static void write_quoted(struct buffer *out, const char *text)
{
        buffer_printf(out, "\"");
        for (; *text; text++)
                buffer_printf(out, *text == '\n' ? "\\n" : strchr("\"\\", *text) ? "\\%c" : "%c", *text);
        buffer_printf(out, "\"");
}

static void write_entry(struct buffer *out, const struct git_entry *entry)
{
        buffer_printf(out, "[%s%s", entry->section, entry->subsection ? " " : "");
        if (entry->subsection)
                write_quoted(out, entry->subsection);
        buffer_printf(out, "]\r\n\t%s%s", entry->name, entry->value ? " = " : "");
        if (entry->value)
                write_quoted(out, entry->value);
        buffer_printf(out, "\r\n");
}

static void check_config(struct span text)
{
        const string_list none = { 0 };
        scoped_git_config config = { 0 };
        scoped_git_config again = { 0 };
        scoped_buffer written = { 0 };
        scoped_buffer rewritten = { 0 };

        if (git_config_parse(&config, text) < 0)
                return;
        require(!git_config_objection(&config, &config, &none));
        vector_each(entry, &config.entries)
                write_entry(&written, entry);
        require(git_config_parse(&again, buffer_span(&written)) == 0);
        vector_each(entry, &again.entries)
                write_entry(&rewritten, entry);
        require(span_equal(buffer_span(&written), buffer_span(&rewritten)));
}

/* Some of what runs a program or pulls a file in, listed here apart from the product's own list of the rest.
 */
static void write_dangers(struct buffer *out, const struct git_config *config, const struct git_config *next)
{
        static const char *const sections[] = {
                "alias", "include", "includeif", "filter", "url", "credential"
        };
        static const char *const names[] = { "fsmonitor", "hookspath", "pager",  "editor",    "sshcommand",
                                             "pushurl",   "program",   "update", "uploadpack" };

        vector_each(entry, &config->entries) {
                bool is_danger = !strcmp(entry->section, "remote") && !strcmp(entry->name, "url") &&
                                 entry->value && !strncmp(entry->value, "ext::", strlen("ext::"));

                array_each(section, sections)
                        is_danger |= !strcmp(entry->section, *section);
                array_each(name, names)
                        is_danger |= !strcmp(entry->name, *name) && !strcmp(entry->section, "core");
                require(!is_danger || !git_entry_is_inert(entry));
                /* `git remote remove` takes the remote's keys away, whatever they are. */
                if (is_danger && !(next && git_remote_is_removed(entry, config, next)))
                        write_entry(out, entry);
        }
}

static void check_save(struct span before, struct span after)
{
        const string_list none = { 0 };
        scoped_git_config old = { 0 };
        scoped_git_config new = { 0 };
        scoped_buffer old_dangers = { 0 };
        scoped_buffer new_dangers = { 0 };

        if (git_config_parse(&old, before) < 0 || git_config_parse(&new, after) < 0)
                return;
        write_dangers(&old_dangers, &old, &new);
        write_dangers(&new_dangers, &new, NULL);
        require(git_config_objection(&old, &new, &none) ||
                span_equal(buffer_span(&old_dangers), buffer_span(&new_dangers)));
}

/* Carrying over every key that differs leaves none that does. */
static void check_edit(struct span before, struct span after)
{
        scoped_git_config old = { 0 };
        scoped_git_config new = { 0 };
        scoped_git_config edited = { 0 };
        scoped_git_keys keys = { 0 };
        scoped_git_keys left = { 0 };
        scoped_buffer text = { 0 };

        if (git_config_parse(&old, before) < 0 || git_config_parse(&new, after) < 0 ||
            git_changed_keys(&old, &new, &keys) < 0 || git_config_edit(before, &keys, &new, &text) < 0)
                return;
        require(git_config_parse(&edited, buffer_span(&text)) == 0);
        require(git_changed_keys(&edited, &new, &left) == 0);
        /* An unquoted tab, which has two readings, is written with the newer. */
        vector_each(entry, &new.entries)
                if (entry->spaced_value)
                        git_keys_remove(&left, entry);
        require(!left.count);
}

static void write_number(struct buffer *out, size_t number, unsigned width)
{
        while (width--)
                buffer_add(out, &(uint8_t){ (uint8_t)(number >> 8 * width) }, 1);
}

/* Version 2, with SHA-1, and names of their stated length. */
static void write_index_entry(struct buffer *out, struct span name, bool is_gitlink)
{
        static const char zeros[32] = { 0 };

        buffer_add(out, zeros, 24);
        write_number(out, is_gitlink ? 0160000 : 0100644, 4);
        buffer_add(out, zeros, 32);
        write_number(out, smaller(name.length, 0xfff), 2);
        buffer_add_span(out, name);
        buffer_add(out, zeros, 8 - (62 + name.length) % 8);
}

static void rewrite_index(struct buffer *out, struct span bytes, size_t hash_size)
{
        scoped_git_index index = git_index_open(bytes, hash_size);
        scoped_buffer entries = { 0 };
        size_t count = 0;

        for (; git_index_next(&index); count++) {
                require(lies_in(index.rest, bytes) && buffer_length(&index.name) <= bytes.length);
                write_index_entry(&entries, span_of(buffer_string(&index.name)), index.is_gitlink);
        }
        buffer_printf(out, "DIRC");
        write_number(out, 2, 4);
        write_number(out, count, 4);
        buffer_add_span(out, buffer_span(&entries));
}

static void check_index(struct span bytes, size_t hash_size)
{
        scoped_buffer written = { 0 };
        scoped_buffer rewritten = { 0 };

        rewrite_index(&written, bytes, hash_size);
        rewrite_index(&rewritten, buffer_span(&written), 20);
        require(span_equal(buffer_span(&written), buffer_span(&rewritten)));
}

/* A .git file can lead anywhere, but only to a git directory. */
static void check_pointer(struct span text)
{
        char dir[PATH_MAX];

        files_hold("", text);
        if (git_directory_of("/nonexistent", dir, &(struct error){ 0 }) > 0)
                require(span_take_prefix(&text, "gitdir: ") && dir[0] == '/' && !strstr(dir, "/../"));
}

/* A URL that is taken for a host's is no path to git, and names no helper. */
static void check_url(struct span input)
{
        char text[PATH_MAX];

        if (!span_to_string(input, text, sizeof(text)))
                return;

        struct git_url url = git_url_parse(text);
        size_t front = strcspn(text, ":/");
        if (url.kind == GIT_URL_PATH)
                require(text[front] != ':' || !strncmp(text, "file:///", strlen("file:///")));
        else if (url.kind != GIT_URL_UNCLEAR)
                require(text[front] == ':' && text[front + 1] != ':' && text[0] != '-');
}

void fuzz_git(struct span input)
{
        struct span second = input, first = take_part(&second);

        check_config(first);
        check_save(first, second);
        check_edit(first, second);
        check_index(input, 20);
        check_index(input, 32);
        check_pointer(input);
        check_url(input);
}
