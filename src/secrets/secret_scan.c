#include "secrets/secret_scan.h"

#include <ctype.h>

#include "git/gitconfig.h"
#include "policy/secret.h"
#include "secrets/guess.h"

static struct span before_any(struct span text, const char *stops)
{
        return span_take_before_any(&text, stops);
}

static bool ends_with_nocase(struct span text, const char *ending)
{
        return span_take(&text, text.length - smaller(text.length, strlen(ending)), NULL) &&
               span_is_nocase(text, ending);
}

static struct span skip_space(struct span text)
{
        while (text.length && isspace((unsigned char)text.data[0]))
                span_take(&text, 1, NULL);
        return text;
}

/* ${TOKEN} only says where the secret is. */
static bool is_literal(struct span value)
{
        return value.length && !span_take_prefix(&value, "${");
}

static bool could_be_secret(struct span value)
{
        return is_literal(value) && !span_is_among(value, "true false { [");
}

/* The host of the first URL in a text. */
static struct span host_in(struct span text)
{
        if (!span_take_past(&text, "://", NULL))
                return span_of("");
        text = before_any(text, "/ \t\r\n\"");
        while (span_take_until(&text, '@', NULL))
                continue;
        if (span_take_prefix(&text, "["))
                return before_any(text, "]");
        return span_has(text, '*') ? span_of("") : before_any(text, ":");
}

/* A slash in a password ends the authority early. What follows the colon is then no port. */
static const char *end_of_unescaped_password(struct span authority, struct span text)
{
        text.length = smaller(text.length, 256);
        text = before_any(text, " \t\r\n\"");
        if (span_take_prefix(&authority, "[") || !span_take_until(&authority, ':', NULL) ||
            span_has(authority, '$'))
                return NULL;
        span_take_digits(&authority);
        return authority.length ? memchr(text.data, '@', text.length) : NULL;
}

int find_in_urls(struct span text, secret_matches *matches)
{
        for (struct span start = text; span_take_past(&text, "://", NULL); start = text) {
                struct span authority = before_any(text, "/ \t\r\n\""), user;
                const char *at = memrchr(authority.data, '@', authority.length);
                if (!at && !(at = end_of_unescaped_password(authority, text)))
                        continue;

                struct secret_match match = { .blank = { text.data, (size_t)(at + 1 - text.data) },
                                              .host = host_in(start),
                                              .is_escaped = true };
                match.value = (struct span){ text.data, match.blank.length - 1 };

                /* GitHub and GitLab also take a token as the user name. */
                bool has_password = span_take_until(&match.value, ':', &user);
                if (has_password && (!match.value.length || span_is(match.value, "x-oauth-basic")))
                        match.value = user;
                if (is_literal(match.value) &&
                    (has_password ||
                     (match.value.length >= 16 &&
                      before_any(match.value, "0123456789").length < match.value.length) ||
                     match.value.length >= 32 || token_prefix_length(match.value)))
                        TRY(vector_push(matches, match));
        }
        return 0;
}

static bool names_a_secret(struct span key)
{
        static const char *const endings[] = { "token",  "password", "passwd",  "secret",   "_auth",
                                               "apikey", "api_key",  "api-key", "smtppass", "access-tokens" };

        array_each(ending, endings)
                if (ends_with_nocase(key, *ending))
                        return true;
        return span_is(key, "key") /* npm's, for a client certificate */ || guess_names_secret(key) ||
               ends_with_nocase(key, "authident");
}

/* npm's keys hold colons, and Python's may end at one. */
static bool split_setting(struct span line, struct span *key, struct span *value)
{
        bool has_slash = false;

        line = span_trim(line);
        for (struct span rest = line, mark;;) {
                has_slash |= span_has(span_take_before_any(&rest, "=:"), '/');
                if (!span_take(&rest, 1, &mark))
                        return false;
                *key = span_unquote(span_trim((struct span){ line.data, (size_t)(mark.data - line.data) }));
                if (mark.data[0] == '=' || (!has_slash && key->length < 128 && names_a_secret(*key))) {
                        *value = span_trim(rest);
                        return true;
                }
        }
}

/* Yarn 1 writes `key "value"`, and Java's properties may be `a.key value`. */
static bool split_spaced_setting(struct span line, struct span *key, struct span *value)
{
        *key = span_unquote(span_take_word(&line));
        *value = span_trim(line);
        return span_unquote(*value).length < value->length ||
               (span_has(*key, '.') && value->length && !span_has(*value, ' '));
}

/* In TOML, YAML and JSON a comment or a comma may follow a quoted value, and must not go with it. */
static struct span before_comment(struct span value)
{
        for (size_t i = 1; i < value.length && strchr("\"'", value.data[0]); i++) {
                struct span rest = span_trim((struct span){ value.data + i + 1, value.length - i - 1 });

                if (value.data[i] == value.data[0])
                        return rest.length && span_has(span_of("#,}"), rest.data[0])
                                       ? (struct span){ value.data, i + 1 }
                                       : value;
                i += value.data[i] == '\\';
        }
        return value;
}

/* Takes the further lines of a value from the text: behind a backslash, or up to TOML's closing quotes. */
static struct span with_continuation(struct span value, struct span *text)
{
        struct span rest = value, line;
        const char *quotes = span_take_prefix(&rest, "\"\"\"") ? "\"\"\""
                             : span_take_prefix(&rest, "'''")  ? "'''"
                                                               : NULL;
        const char *end =
                quotes ? memmem(rest.data, (size_t)(text->data + text->length - rest.data), quotes, 3) : NULL;

        if (end) {
                if (end >= text->data)
                        span_take(text, (size_t)(end - text->data), NULL);
                return (struct span){ rest.data, (size_t)(end - rest.data) };
        }
        while (value.length && value.data[value.length - 1] == '\\' && span_take_item(text, '\n', &line)) {
                line = span_trim(line);
                value.length = (size_t)(line.data + line.length - value.data);
        }
        return value;
}

/* To npm, whose keys start with // or _, a comment may follow. To Python that would be part of the value. */
static struct secret_match secret_in(struct span key, struct span value, struct span host)
{
        bool is_npms = span_take_prefix(&key, "_");
        struct span bare = span_unquote(before_comment(value));

        if (!is_npms && span_take_prefix(&key, "//")) {
                is_npms = true;
                host = before_any(key, ":/");
        }
        if (!is_npms || bare.length < value.length || span_has(value, '\\') ||
            !before_any(value, "#;").length)
                return (struct secret_match){ bare, bare, host };
        return (struct secret_match){ span_unquote(span_trim(before_any(value, "#;"))), value, host };
}

/* git's http.extraHeader, in which CI checkouts leave "AUTHORIZATION: basic ...". */
static int find_in_header(struct span header, struct span host, secret_matches *matches)
{
        struct span value = header, name;

        if (!span_take_until(&value, ':', &name) ||
            !(ends_with_nocase(name, "authorization") || names_a_secret(name)))
                return 0;
        value = span_trim(value);
        if (ends_with_nocase(name, "authorization"))
                span_take_until(&value, ' ', NULL); /* the scheme */
        value = span_trim(value);
        return value.length ? vector_push(matches, (struct secret_match){ value, header, host }) : 0;
}

static bool is_heading(struct span line)
{
        line = span_trim(line);
        return span_take_prefix(&line, "[");
}

/* git has the host in the heading, as in [http "URL"], and a .pypirc among the lines that follow. */
static struct span host_of_section(struct span heading, struct span rest)
{
        struct span line;

        while (span_take_item(&rest, '\n', &line) && !is_heading(line))
                if (span_is_nocase(span_trim(before_any(line, "=:")), "repository"))
                        return host_in(line);
        if (span_is(span_trim(heading), "[pypi]"))
                return span_of("upload.pypi.org");
        return host_in(before_any(heading, "]"));
}

/* In git's config, an alias may have any name, and user.signingKey is only an id. */
static bool is_secret_setting(struct span heading, struct span key, struct span value)
{
        if (span_is_nocase(heading, "alias"))
                return false;
        return names_a_secret(key) ||
               (!span_is_nocase(heading, "user") && !ends_with_nocase(key, "extraheader") &&
                !span_has(key, ' ') && guess_is_secret(key, span_unquote(before_comment(value))));
}

/* `section` is the host that the lines in front of the first heading are for. */
static int find_in_lines(struct span text, struct span section, secret_matches *matches)
{
        struct span line, key, value, heading = { "", 0 };
        char line_end = span_has(text, '\n') ? '\n' : '\r';

        for (bool awaits_value = false; span_take_item(&text, line_end, &line);) {
                bool is_setting =
                        split_setting(line, &key, &value) || split_spaced_setting(line, &key, &value);
                bool is_secret = is_setting && is_secret_setting(heading, key, value);
                bool goes_on =
                        awaits_value && line.length && isblank((unsigned char)line.data[0]) && !is_setting;

                if (is_heading(line)) {
                        section = host_of_section(line, text);
                        heading = before_any(span_trim(line), " ]");
                        span_take_prefix(&heading, "[");
                }
                /* YAML's | and > start a block of indented lines. */
                awaits_value =
                        goes_on ||
                        (is_secret && (!span_unquote(value).length || span_is_among(value, "| |- > >-")));
                if (goes_on || (is_secret && !awaits_value)) {
                        struct secret_match match =
                                goes_on ? secret_in(span_of(""), span_trim(line), section)
                                        : secret_in(key, with_continuation(value, &text), section);

                        if (could_be_secret(match.value))
                                TRY(vector_push(matches, match));
                } else if (is_setting && ends_with_nocase(key, "extraheader")) {
                        value = span_unquote(before_comment(with_continuation(value, &text)));
                        TRY(find_in_header(value, section, matches));
                }
        }
        return 0;
}

static struct span tag_name(struct span tag)
{
        return before_any(tag, " \t\r\n/");
}

/* The sample passwords in the settings.xml that Maven ships, which people copy. */
static bool is_mavens_sample(struct span content)
{
        return span_is_among(content, "proxypass repopwd") ||
               span_is(content, "optional; leave empty if not used.");
}

/* Maven's <password> and <deploy.token>, and the <value> of a header whose <name> is a secret's. */
static int find_in_xml(struct span text, secret_matches *matches)
{
        bool is_named_secret = false;

        for (struct span tag; span_take_until(&text, '<', NULL);) {
                /* A server that is commented out still has its password. */
                if (span_take_prefix(&text, "!--") || !span_take_until(&text, '>', &tag))
                        continue;

                struct span rest = text, name = tag_name(tag), content = span_trim(before_any(text, "<"));
                bool is_attribute = span_take_past(&tag, "Password\" value=\"", NULL); /* NuGet's */

                span_take_before_any(&rest, "<");
                if (span_take_prefix(&rest, "<![CDATA[")) {
                        if (!span_take_past(&rest, "]]>", &content))
                                span_take(&rest, rest.length, &content);
                        text = rest;
                }
                content = skip_space(is_attribute ? before_any(tag, "\"") : content);
                if (span_is(name, "name"))
                        is_named_secret =
                                ends_with_nocase(content, "authorization") || names_a_secret(content);
                else if (is_literal(content) && !is_mavens_sample(content) &&
                         !span_is(name, "privateKey") /* a path */ && !span_is(name, "key") &&
                         (is_attribute || names_a_secret(name) || span_is(name, "master") ||
                          (is_named_secret && span_is(name, "value"))))
                        TRY(matches_add(matches, content));
        }
        return 0;
}

/* A quote ends with its line, so that a stray one in a comment hides no password. */
static struct span take_netrc_word(struct span *text)
{
        bool is_quoted = span_take_prefix(text, "\"");
        struct span word = span_take_before_any(text, is_quoted ? "\"\\\n" : " \t\r\n");

        while (is_quoted && span_take_prefix(text, "\\")) {
                span_take(text, text->length && text->data[0] != '\n', NULL);
                span_take_before_any(text, "\"\\\n");
                word.length = (size_t)(text->data - word.data);
        }
        span_take(text, 1, NULL);
        return word;
}

/* curl takes the keywords in any case. */
static int find_in_netrc(struct span text, secret_matches *matches)
{
        struct span previous = { 0 }, host = { 0 };

        while (text.length) {
                struct span word = take_netrc_word(&text);

                if (!word.length)
                        continue;
                if (span_is_nocase(previous, "machine"))
                        host = word;
                else if (span_is_nocase(previous, "password") || span_is_nocase(previous, "account"))
                        TRY(vector_push(matches, (struct secret_match){ word, word, host }));
                else if (span_is_nocase(word, "default") && !span_is_nocase(previous, "login"))
                        host = (struct span){ 0 };
                previous = word;
        }
        return 0;
}

static int compare_matches(const void *first, const void *second)
{
        const struct span *a = &((const struct secret_match *)first)->blank,
                          *b = &((const struct secret_match *)second)->blank;

        if (a->data != b->data)
                return a->data < b->data ? -1 : 1;
        return (a->length < b->length) - (a->length > b->length);
}

void matches_sort(secret_matches *matches)
{
        vector_sort(matches, compare_matches);
}

int matches_add(secret_matches *matches, struct span value)
{
        return value.length ? vector_push(matches, (struct secret_match){ .value = value, .blank = value })
                            : 0;
}

/*
 * A match by the format outranks a guess at the same place, because it knows the host. Both lists are sorted.
 */
static int add_guesses(struct span text, secret_matches *matches)
{
        scoped_vector secret_matches guesses = { 0 };
        size_t next = 0, known = matches->count;
        const char *covered = text.data;

        TRY(guess_find_within(text, &guesses));
        matches_sort(&guesses);
        vector_each(guess, &guesses) {
                const char *end = guess->blank.data + guess->blank.length;

                for (; next < known && matches->items[next].blank.data <= guess->blank.data; next++)
                        if (matches->items[next].blank.data + matches->items[next].blank.length > covered)
                                covered = matches->items[next].blank.data + matches->items[next].blank.length;
                if (guess->blank.data < covered)
                        continue;
                covered = end;
                TRY(vector_push(matches, *guess));
        }
        matches_sort(matches);
        return 0;
}

int find_in_settings(struct span text, bool is_netrc, secret_matches *matches)
{
        span_skip_bom(&text);
        if (is_netrc)
                return find_in_netrc(text, matches);

        struct span start = skip_space(text);
        TRY(span_take_prefix(&start, "<") ? find_in_xml(text, matches)
                                          : find_in_lines(text, (struct span){ 0 }, matches));
        matches_sort(matches);
        return add_guesses(text, matches);
}

struct git_search {
        struct span rest;       /* what follows the last entry that was visited */
        const char *subsection; /* of the last heading that had one */
        struct span host;       /* that it names */
        struct span rest_host;  /* the host of the section in which `rest` starts */
        secret_matches *matches;
        int outcome;
};

/* Searches the headings and comments between two entries. */
static int find_between_entries(struct git_search *search, size_t length)
{
        scoped_vector secret_matches found = { 0 };
        struct span text;

        span_take(&search->rest, length, &text);
        TRY(find_in_lines(text, search->rest_host, &found));
        matches_sort(&found);
        TRY(add_guesses(text, &found));
        vector_each(match, &found)
                TRY(vector_push(search->matches, *match));
        return 0;
}

/* Of `password = one#two` git reads only the first half, but whoever wrote it meant both. */
static int find_in_comment(struct git_search *search)
{
        struct span comment = span_trim(before_any(search->rest, "\n")), mark;

        if (!span_take(&comment, 1, &mark) || !comment.length)
                return 0;
        span_take_before_any(&search->rest, "\n");
        /* The # or ; matches no rule's host, so this is blanked even where a secret gets a fake token. */
        return vector_push(search->matches, (struct secret_match){ comment, comment, .host = mark });
}

static int find_in_entry(struct git_search *search, const struct git_entry *entry)
{
        struct span name = span_of(entry->name), value = { entry->value, entry->source->bytes.count };
        struct span whole = entry->source->whole;
        bool is_secret = is_secret_setting(span_of(entry->section), name, value);
        scoped_vector secret_matches found = { 0 };

        TRY(find_between_entries(search, (size_t)(whole.data - search->rest.data)));
        span_take(&search->rest, whole.length, NULL);
        search->rest_host = entry->subsection == search->subsection ? search->host : (struct span){ 0 };

        if (is_secret && could_be_secret(value))
                TRY(matches_add(&found, value));
        else if (ends_with_nocase(name, "extraheader"))
                TRY(find_in_header(value, (struct span){ 0 }, &found));

        const char *by_key = found.count ? found.items[0].value.data : NULL;
        TRY(add_guesses(value, &found));
        vector_each(match, &found) {
                struct secret_match written = *match;

                written.value = git_value_source(entry, match->value);
                written.blank = git_value_source(entry, match->blank);
                written.has_git_syntax = true;
                if (match->value.data == by_key)
                        written.host = search->rest_host;
                else if (match->host.length)
                        written.host = git_value_source(entry, match->host);
                else
                        written.host = (struct span){ 0 };
                TRY(vector_push(search->matches, written));
        }
        return is_secret && by_key ? find_in_comment(search) : 0;
}

static void visit_git_entry(void *context, const struct git_entry *entry, const char *position)
{
        struct git_search *search = context;
        const char *end = search->rest.data + search->rest.length;

        if (!entry->name) {
                search->subsection = entry->subsection;
                search->host = host_in(before_any((struct span){ position, (size_t)(end - position) }, "]"));
        } else if (entry->value && search->outcome >= 0) {
                search->outcome = find_in_entry(search, entry);
        }
}

int find_in_git_config(struct span text, secret_matches *matches)
{
        struct git_search search = { .rest = text, .matches = matches };

        span_skip_bom(&search.rest);
        if (git_config_scan(text, visit_git_entry, &search) == -ENOMEM)
                return -ENOMEM;
        TRY(search.outcome);
        TRY(find_between_entries(&search, search.rest.length));
        matches_sort(matches);
        return 0;
}
