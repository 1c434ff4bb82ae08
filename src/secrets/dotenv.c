#include "secrets/dotenv.h"

#include <ctype.h>

#include "policy/secret.h"
#include "secrets/guess.h"

enum {
        MIN_HEX_KEY = 32
};

bool dotenv_is_named(const char *name)
{
        const char *ending = strrchr(name, '.');

        if (!strncmp(name, ".env", 4) && (!name[4] || strchr(".-_~", name[4]) || !strcmp(name, ".envrc")))
                return true;
        return ending && (!strcmp(ending, ".env") || !strncmp(name, ".dev.vars", strlen(".dev.vars")));
}

/* Takes `[#] [export] NAME =` off the text: one that is commented out is as secret as the others. */
static bool take_name(struct span *text, struct span *name, bool *is_comment)
{
        struct span rest = *text, line = span_take_before_any(&rest, "=:\r\n");

        if (!span_take_prefix(&rest, "=") && !span_take_prefix(&rest, ": "))
                return false;
        *is_comment = false;
        for (line = span_trim(line); span_take_prefix(&line, "#"); line = span_trim(line))
                *is_comment = true;
        span_take_prefix(&line, "export ");
        *name = span_trim(line);
        if (!name->length || span_has(*name, ' '))
                return false;
        while (span_take_prefix(&rest, " ") || span_take_prefix(&rest, "\t"))
                continue;
        *text = rest;
        return true;
}

/* A quoted value may go on over several lines. False if it is not quoted, or the quote is never closed. */
static bool take_quoted(struct span *text, bool is_comment, struct span *value)
{
        if (!text->length || !span_has(span_of("\"'`"), text->data[0]))
                return false;
        for (size_t i = 1; i < text->length && !(is_comment && text->data[i] == '\n'); i++) {
                if (text->data[i] == text->data[0]) {
                        *value = (struct span){ text->data + 1, i - 1 };
                        return span_take(text, i + 1, NULL);
                }
                i += text->data[i] == '\\' && text->data[0] == '"';
        }
        return false;
}

/* To most readers a # starts a comment only behind a blank. */
static struct span take_bare(struct span *text)
{
        struct span rest = *text, value = span_take_before_any(&rest, "\r\n");

        for (size_t i = 0; i < value.length; i++)
                if (value.data[i] == '#' && isblank((unsigned char)value.data[(ptrdiff_t)i - 1]))
                        value.length = i;
        span_take(text, value.length, NULL);
        return span_trim(value);
}

static void drop_examples(secret_matches *matches, bool is_template)
{
        size_t kept = 0;

        vector_each(match, matches)
                if (!guess_is_example(match->value) && (!is_template || guess_is_issued(match->value)))
                        matches->items[kept++] = *match;
        matches->count = kept;
}

int dotenv_find(const char *name, struct span text, secret_matches *matches)
{
        bool is_template = strstr(name, "example") || strstr(name, "sample") || strstr(name, "template") ||
                           strstr(name, ".dist"),
             is_comment;
        struct span variable, value;

        span_skip_bom(&text);

        /* What is not a whole secret, nor public, is searched in one piece: a private key spans lines. */
        struct span unsearched = text;
        while (text.length) {
                if (take_name(&text, &variable, &is_comment)) {
                        if (!take_quoted(&text, is_comment, &value))
                                value = take_bare(&text);

                        bool is_public = guess_names_public(variable);
                        bool is_secret = !is_public && guess_is_secret(variable, value) &&
                                         !span_contains(value, "-----BEGIN");
                        if (is_secret)
                                TRY(matches_add(matches, value));
                        if (is_secret || is_public) {
                                unsearched.length = (size_t)(variable.data - unsearched.data);
                                TRY(guess_find_within(unsearched, matches));
                                unsearched = text;
                        }
                }
                span_take_before_any(&text, "\r\n");
                span_take(&text, text.length > 0, NULL);
        }
        TRY(guess_find_within(unsearched, matches));
        drop_examples(matches, is_template);
        matches_sort(matches);
        return 0;
}

static bool is_hex_key(struct span value)
{
        for (size_t i = 0; i < value.length; i++)
                if (!isxdigit((unsigned char)value.data[i]))
                        return false;
        return value.length >= MIN_HEX_KEY;
}

/* An application may check a key's prefix, or decode it as hexadecimal or base64, before it boots. */
static void overwrite(char *text, struct span value)
{
        struct span rest = value;
        size_t start = span_take_prefix(&rest, "base64:") || span_take_prefix(&rest, "0x")
                               ? value.length - rest.length
                               : token_prefix_length(value);
        size_t end = value.length;
        const char *word = is_hex_key(rest)                  ? "deadbeef"
                           : end - start < strlen(FAKE_WORD) ? "fake"
                                                             : FAKE_WORD;

        for (int padding = 0; padding < 2 && end > start + MIN_HEX_KEY && value.data[end - 1] == '=';
             padding++)
                end--;
        for (size_t i = start; i < end; i++)
                text[i] = word[(i - start) % strlen(word)];
}

void dotenv_fake(struct span text, const secret_matches *matches, struct buffer *out)
{
        size_t start = out->end;

        buffer_add_span(out, text);
        vector_each(match, matches)
                if (!out->failed)
                        overwrite(out->bytes + start + (match->value.data - text.data), match->value);
}
