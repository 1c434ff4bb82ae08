#include "git/gitmerge.h"

typedef VECTOR(const struct git_entry *) entry_refs;

const struct git_entry *git_keys_find(const git_keys *keys, const struct git_entry *key)
{
        return keys->count ? bsearch(key, keys->items, keys->count, sizeof(*key), git_key_compare) : NULL;
}

int git_keys_add(git_keys *keys, const struct git_entry *key)
{
        size_t at = keys->count;

        if (git_keys_find(keys, key))
                return 0;
        TRY(vector_push(keys, *key));
        for (; at && git_key_compare(&keys->items[at - 1], key) > 0; at--)
                keys->items[at] = keys->items[at - 1];
        keys->items[at] = *key;
        return 0;
}

void git_keys_remove(git_keys *keys, const struct git_entry *key)
{
        const struct git_entry *found = git_keys_find(keys, key);

        if (!found)
                return;

        size_t at = (size_t)(found - keys->items);
        memmove(keys->items + at, found + 1, (--keys->count - at) * sizeof(*found));
}

/* The entries of one key keep the order that they have in the file. */
static int compare_refs(const void *first, const void *second)
{
        const struct git_entry *a = *(const struct git_entry *const *)first,
                               *b = *(const struct git_entry *const *)second;

        return git_key_compare(a, b) ?: (a > b) - (a < b);
}

static int sort_entries(const struct git_config *config, entry_refs *refs)
{
        vector_each(entry, &config->entries)
                TRY(vector_push(refs, entry));
        vector_sort(refs, compare_refs);
        return 0;
}

static const struct git_entry *take_if_key(const entry_refs *refs, size_t *next, const struct git_entry *key)
{
        return *next < refs->count && !git_key_compare(refs->items[*next], key) ? refs->items[(*next)++]
                                                                                : NULL;
}

int git_changed_keys(const struct git_config *old, const struct git_config *new, git_keys *keys)
{
        scoped_vector entry_refs before = { 0 };
        scoped_vector entry_refs after = { 0 };

        TRY(sort_entries(old, &before));
        TRY(sort_entries(new, &after));
        for (size_t i = 0, j = 0; i < before.count || j < after.count;) {
                bool is_old_first =
                        j == after.count ||
                        (i < before.count && git_key_compare(before.items[i], after.items[j]) < 0);
                struct git_entry key = is_old_first ? *before.items[i] : *after.items[j];
                bool differs = false;

                for (;;) {
                        const struct git_entry *a = take_if_key(&before, &i, &key),
                                               *b = take_if_key(&after, &j, &key);

                        if (!a && !b)
                                break;
                        differs |= !a || !b || git_entry_compare(a, b);
                        if (b)
                                key = *b;
                }
                if (differs)
                        TRY(vector_push(keys, key));
        }
        return 0;
}

static void add_quoted(struct buffer *text, const char *value)
{
        buffer_add(text, "\"", 1);
        for (; *value; value++) {
                if (strchr("\"\\\n", *value))
                        buffer_add(text, "\\", 1);
                buffer_add(text, *value == '\n' ? "n" : value, 1);
        }
        buffer_add(text, "\"", 1);
}

static void add_value(struct buffer *text, const char *value)
{
        buffer_printf(text, " = ");
        if (strpbrk(value, "\"\\\n\r\t;#") || span_trim(span_of(value)).length != strlen(value))
                add_quoted(text, value);
        else
                buffer_add_span(text, span_of(value));
}

static bool has_same_header(const struct git_entry *a, const struct git_entry *b)
{
        struct git_entry renamed = *a;

        renamed.name = b->name;
        return !git_key_compare(&renamed, b);
}

void git_config_write(const struct git_config *config, const git_keys *keys, struct buffer *out)
{
        const struct git_entry *last = NULL;

        vector_each(entry, &config->entries) {
                if (!git_keys_find(keys, entry))
                        continue;
                if (!last || !has_same_header(last, entry)) {
                        buffer_printf(out, "[%s%s", entry->section, entry->subsection ? " " : "");
                        if (entry->subsection)
                                add_quoted(out, entry->subsection);
                        buffer_printf(out, "]\n");
                }
                last = entry;
                buffer_printf(out, "\t%s", entry->name);
                if (entry->value)
                        add_value(out, entry->value);
                buffer_printf(out, "\n");
        }
}

struct editor {
        const git_keys *keys;
        struct span rest; /* the part of the old text that has not been copied */
        struct buffer *out;
};

/* Removes the last line of the output if that is a section header with no entry left under it. */
static void drop_empty_section(struct editor *editor)
{
        struct span out = buffer_span(editor->out), next = span_trim(editor->rest);

        if (out.length < 3 || (next.length && *next.data != '[') || out.data[out.length - 1] != '\n')
                return;

        const char *newline = memrchr(out.data, '\n', out.length - 1),
                   *start = newline ? newline + 1 : out.data;
        size_t length = (size_t)(out.data + out.length - start);
        bool is_continued = newline && newline > out.data && strchr("\\\r", newline[-1]);

        if (*start == '[' && memchr(start, ']', length) == start + length - 2 && !is_continued)
                editor->out->end -= length;
}

/* `position` is just behind the first letter of the entry's name. */
static void drop_entry(void *context, const struct git_entry *entry, const char *position)
{
        struct editor *editor = context;
        struct span before;

        if (!entry->name || !git_keys_find(editor->keys, entry) ||
            !span_take(&editor->rest, (size_t)(position - 1 - editor->rest.data), &before))
                return;
        while (before.length && strchr(" \t", before.data[before.length - 1]))
                before.length--;
        buffer_add_span(editor->out, before);
        if (before.length && before.data[before.length - 1] != '\n')
                buffer_printf(editor->out, "\n"); /* it shared a line with its section */
        if (entry->source)
                span_take(&editor->rest, entry->source->whole.length, NULL);
        span_take_item(&editor->rest, '\n', NULL);
        drop_empty_section(editor);
}

/* The keys in which two configs differ, as far as they are (or are not) among `keys`. */
static int list_changes(const struct git_config *old, const struct git_config *new, const git_keys *keys,
                        bool is_among, git_keys *found)
{
        scoped_git_keys changed = { 0 };

        TRY(git_changed_keys(old, new, &changed));
        vector_each(key, &changed)
                if ((git_keys_find(keys, key) != NULL) == is_among)
                        TRY(vector_push(found, *key));
        return 0;
}

int git_config_edit(struct span text, const git_keys *keys, const struct git_config *wanted,
                    struct buffer *out)
{
        scoped_git_config old = { 0 };
        scoped_git_config new = { 0 };
        scoped_git_keys needed = { 0 };
        scoped_git_keys stray = { 0 };
        scoped_buffer added = { 0 };
        struct editor editor = { .keys = &needed, .rest = text, .out = out };

        TRY(git_config_parse(&old, text));
        TRY(list_changes(&old, wanted, keys, true, &needed));
        TRY(git_config_scan(text, drop_entry, &editor));
        buffer_add_span(out, editor.rest);
        git_config_write(wanted, &needed, &added);
        if (buffer_length(&added) && buffer_length(out) &&
            buffer_span(out).data[buffer_length(out) - 1] != '\n')
                buffer_printf(out, "\n");
        buffer_add_span(out, buffer_span(&added));
        if (out->failed || added.failed)
                return -ENOMEM;

        /* Check that no other key has changed: a final backslash would continue into the new lines. */
        TRY(git_config_parse(&new, buffer_span(out)));
        TRY(list_changes(&old, &new, &needed, false, &stray));
        return stray.count ? -EINVAL : 0;
}
