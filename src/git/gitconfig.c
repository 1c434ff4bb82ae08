#include "git/gitconfig.h"

#include <ctype.h>

#include "base/text.h"

enum {
        END = -1
};

struct parser {
        struct span rest;
        struct git_config *config;
        struct buffer word;
        struct git_source source; /* of the current entry; its bytes are noted only for a visitor */
        const char *section, *subsection;
        git_config_visitor *visit; /* or NULL */
        void *context;
};

static int next(struct parser *parser)
{
        struct span byte;

        if (span_take_prefix(&parser->rest, "\r\n"))
                return '\n';
        return span_take(&parser->rest, 1, &byte) ? (unsigned char)byte.data[0] : END;
}

static void add(struct parser *parser, int byte)
{
        buffer_add(&parser->word, &(char){ (char)byte }, 1);
}

static int keep_word(struct parser *parser, const char **word)
{
        struct span text = buffer_span(&parser->word);

        *word = parser->word.failed ? NULL : arena_copy(&parser->config->arena, text.data, text.length);
        buffer_consume(&parser->word, text.length);
        return *word ? 0 : -ENOMEM;
}

static bool is_blank(int byte)
{
        return byte == ' ' || byte == '\t' || byte == '\r';
}

static int read_section(struct parser *parser)
{
        const char *start = parser->rest.data;
        int byte = next(parser);

        for (; isalnum(byte) || byte == '-' || byte == '.'; byte = next(parser))
                add(parser, tolower(byte));

        bool is_quoted = is_blank(byte);
        if (is_quoted) {
                while (is_blank(byte))
                        byte = next(parser);
                if (byte != '"')
                        return -EINVAL;
                add(parser, '.');
                while ((byte = next(parser)) != '"') {
                        byte = byte == '\\' ? next(parser) : byte;
                        if (byte == '\n' || byte == END)
                                return -EINVAL;
                        add(parser, byte);
                }
                byte = next(parser);
        }
        if (byte != ']' || !buffer_length(&parser->word) ||
            buffer_length(&parser->word) > MAX_CONFIG_KEY_LENGTH / 2)
                return -EINVAL;
        TRY(keep_word(parser, &parser->section));

        /* [a.b] is the deprecated syntax for [a "b"]. */
        char *dot = strchr(parser->section, '.');
        parser->subsection = dot ? dot + 1 : NULL;
        if (dot)
                *dot = '\0';
        if (parser->visit && is_quoted)
                parser->visit(
                        parser->context,
                        &(struct git_entry){ .section = parser->section, .subsection = parser->subsection },
                        start);
        return 0;
}

static int keep_value(struct parser *parser, struct git_entry *entry, struct buffer *spaced)
{
        bool differs = !span_equal(buffer_span(spaced), buffer_span(&parser->word));
        const char *text = buffer_string(spaced);

        if (!text || (differs && !(entry->spaced_value = arena_string(&parser->config->arena, text))))
                return -ENOMEM;
        return keep_word(parser, &entry->value);
}

/* The byte that a backslash and this one stand for, or END. */
static int unescape(int byte)
{
        return byte == 't'                   ? '\t'
               : byte == 'b'                 ? '\b'
               : byte == 'n'                 ? '\n'
               : byte == '\\' || byte == '"' ? byte
                                             : END;
}

static int add_to_value(struct parser *parser, int byte, const char *source)
{
        add(parser, byte);
        return parser->visit ? vector_push(&parser->source.bytes, source) : 0;
}

static int read_value(struct parser *parser, struct git_entry *entry)
{
        bool in_quotes = false, in_comment = false;
        struct span *whole = &parser->source.whole;
        scoped_buffer spaced = { 0 };
        size_t blanks = 0; /* just in front of this byte; they count only if the value goes on */

        parser->source.bytes.count = 0;
        whole->length = (size_t)(parser->rest.data - whole->data);
        for (int byte; (byte = next(parser)) != '\n' && byte != END;) {
                const char *at = parser->rest.data - 1;

                in_comment |= !in_quotes && (byte == ';' || byte == '#');
                if (in_comment)
                        continue;
                if (is_blank(byte) && !in_quotes) {
                        blanks += buffer_length(&parser->word) > 0;
                        continue;
                }
                for (; blanks; blanks--) {
                        TRY(add_to_value(parser, *(at - blanks), at - blanks));
                        buffer_add(&spaced, " ", 1);
                }

                bool is_escaped = byte == '\\';
                byte = is_escaped ? next(parser) : byte;
                whole->length = (size_t)(parser->rest.data - whole->data);
                if (byte == (is_escaped ? '\n' : '"')) {
                        in_quotes ^= !is_escaped;
                        continue;
                }
                if (is_escaped && (byte = unescape(byte)) == END)
                        return -EINVAL;
                TRY(add_to_value(parser, byte, at));
                buffer_add(&spaced, &(char){ (char)byte }, 1);
        }
        return in_quotes ? -EINVAL : keep_value(parser, entry, &spaced);
}

static int read_entry(struct parser *parser, int byte)
{
        struct git_entry entry = { parser->section, .subsection = parser->subsection };
        const char *start = parser->rest.data;

        parser->source.whole.data = start - 1;
        if (!isalpha(byte) || !parser->section)
                return -EINVAL;
        for (; isalnum(byte) || byte == '-'; byte = next(parser))
                add(parser, tolower(byte));
        if (buffer_length(&parser->word) >= MAX_CONFIG_KEY_LENGTH / 2)
                return -EINVAL;
        TRY(keep_word(parser, &entry.name));
        while (byte == ' ' || byte == '\t')
                byte = next(parser);
        if (byte != '\n' && byte != END)
                TRY(byte == '=' ? read_value(parser, &entry) : -EINVAL);
        if (!parser->visit)
                return vector_push(&parser->config->entries, entry);
        entry.source = entry.value ? &parser->source : NULL;
        parser->visit(parser->context, &entry, start);
        return 0;
}

static int compare_texts(const char *a, const char *b)
{
        return a && b ? strcmp(a, b) : !!a - !!b;
}

int git_key_compare(const void *first, const void *second)
{
        const struct git_entry *a = first, *b = second;

        return strcmp(a->section, b->section) ?: compare_texts(a->subsection, b->subsection) ?: strcmp(a->name, b->name);
}

int git_entry_compare(const void *first, const void *second)
{
        const struct git_entry *a = first, *b = second;

        return git_key_compare(a, b) ?: compare_texts(a->value, b->value) ?: compare_texts(a->spaced_value, b->spaced_value);
}

bool git_entry_is_url(const struct git_entry *entry)
{
        return git_entry_is(entry, "remote.*.url") || git_entry_is(entry, "submodule.*.url");
}

bool git_entry_is_new_url(const struct git_entry *entry, const struct git_config *old)
{
        return git_entry_is_url(entry) &&
               !(old->urls.count &&
                 bsearch(entry, old->urls.items, old->urls.count, sizeof(*entry), git_key_compare));
}

static int list_urls(struct git_config *config)
{
        vector_each(entry, &config->entries)
                if (git_entry_is_url(entry))
                        TRY(vector_push(&config->urls, *entry));
        vector_sort(&config->urls, git_key_compare);
        return 0;
}

static int parse(struct git_config *config, struct span text, git_config_visitor *visit, void *context)
{
        struct parser parser = { .rest = text, .config = config, .visit = visit, .context = context };
        int outcome = 0;

        span_skip_bom(&parser.rest);
        for (int byte; outcome >= 0 && (byte = next(&parser)) != END;)
                if (byte == '#' || byte == ';')
                        span_take_item(&parser.rest, '\n', NULL);
                else if (byte == '[')
                        outcome = read_section(&parser);
                else if (byte != '\n' && !is_blank(byte))
                        outcome = read_entry(&parser, byte);
        /* A word that is cut short must not pass for a syntax error, which callers take for git's verdict. */
        if (parser.word.failed)
                outcome = -ENOMEM;
        buffer_free(&parser.word);
        vector_free(&parser.source.bytes);
        TRY(list_urls(config));
        /* git truncates a key at a NUL in its subsection, and so would see a different key than we do. */
        return outcome >= 0 && span_has(text, '\0') ? -EINVAL : outcome;
}

int git_config_parse(struct git_config *config, struct span text)
{
        return parse(config, text, NULL, NULL);
}

int git_config_scan(struct span text, git_config_visitor *visit, void *context)
{
        scoped_git_config config = { 0 };

        return parse(&config, text, visit, context);
}

struct span git_value_source(const struct git_entry *entry, struct span part)
{
        const char *const *bytes = entry->source->bytes.items + (part.data - entry->value);
        const char *last = bytes[part.length - 1];

        return (struct span){ bytes[0], (size_t)(last - bytes[0]) + (*last == '\\' ? 2 : 1) };
}

void git_source_split(struct span source, struct buffer *value, struct buffer *syntax)
{
        for (struct parser parser = { .rest = source }; parser.rest.length;) {
                const char *at = parser.rest.data;
                int byte = next(&parser);
                bool is_escaped = byte == '\\';

                byte = is_escaped ? next(&parser) : byte;
                if (byte != (is_escaped ? '\n' : '"')) {
                        char plain = (char)(is_escaped ? unescape(byte) : byte);

                        if (value)
                                buffer_add(value, &plain, 1);
                } else if (syntax) {
                        buffer_add(syntax, at, (size_t)(parser.rest.data - at));
                }
        }
}

void git_config_free(struct git_config *config)
{
        vector_free(&config->entries);
        vector_free(&config->urls);
        arena_free(&config->arena);
}

bool git_entry_is(const struct git_entry *entry, const char *key)
{
        struct span rest = span_of(key), section;

        return span_take_until(&rest, '.', &section) && span_is(section, entry->section) &&
               span_take_prefix(&rest, "*.") == (entry->subsection != NULL) &&
               text_matches(rest, span_of(entry->name));
}

const char *git_entry_key(const struct git_entry *entry, struct arena *arena)
{
        return arena_printf(arena, "%s.%s%s%s", entry->section, entry->subsection ? entry->subsection : "",
                            entry->subsection ? "." : "", entry->name);
}

int git_entry_copy(struct git_entry *copy, const struct git_entry *entry, struct arena *arena)
{
        const char **const texts[] = { &copy->section, &copy->subsection, &copy->name, &copy->value,
                                       &copy->spaced_value };

        *copy = *entry;
        copy->source = NULL;
        array_each(text, texts)
                if (**text && !(**text = arena_string(arena, **text)))
                        return -ENOMEM;
        return 0;
}

bool git_entry_is_among(const struct git_entry *entry, const char *const *keys)
{
        for (; *keys; keys++)
                if (git_entry_is(entry, *keys))
                        return true;
        return false;
}
