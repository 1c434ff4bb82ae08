#include "secrets/guess.h"

#include <ctype.h>

#include "policy/secret.h"

enum {
        MAX_NAME = 128,
        MIN_KEY = 8,
        MIN_OPAQUE = 16,
        MIN_EMBEDDED = 6,
        MIN_RANDOM = 24,
        MAX_COUNT_DIGITS = 9
};

/* How strongly a name suggests a secret, in rising order. */
enum name_kind {
        NAME_DESCRIPTIVE, /* where a secret is, or how it is used: TOKEN_FILE */
        NAME_PLAIN,
        NAME_NEAR_KEY,    /* AUTH_STRATEGY */
        NAME_NEAR_SECRET, /* TOKEN_FOR_DEPLOYS, PASSWORD_HASHER */
        NAME_KEY,         /* MAILGUN_KEY, but also QUEUE_KEY */
        NAME_TOKEN,
        NAME_PASSWORD /* may be a word, or a number */
};

static bool ends_with_any(struct span word, const char *endings)
{
        struct span rest = span_of(endings), ending;

        while (span_take_item(&rest, ' ', &ending))
                if (word.length >= ending.length &&
                    !memcmp(word.data + word.length - ending.length, ending.data, ending.length))
                        return true;
        return false;
}

/* Lower-case words with single spaces: "npm auth token" for npmAuthToken. Digits are dropped. */
static struct span split_words(struct span name, char words[2 * MAX_NAME])
{
        size_t length = 0;

        span_take(&name, name.length - smaller(name.length, MAX_NAME - 1), NULL);
        for (size_t i = 0; i < name.length; i++) {
                unsigned char letter = (unsigned char)name.data[i],
                              before = i ? (unsigned char)name.data[i - 1] : 'A';

                if (!isalpha(letter))
                        continue;
                if (length && (!isalpha(before) || (isupper(letter) && islower(before))))
                        words[length++] = ' ';
                words[length++] = (char)tolower(letter);
        }
        return (struct span){ words, length };
}

static enum name_kind classify_ending(struct span before, struct span last)
{
        static const char descriptive[] = "file files path dir directory url uri host port endpoint sock "
                                          "socket name user username id arn type "
                                          "method mode provider helper command cmd program header algorithm "
                                          "length size limit count ttl timeout "
                                          "expiry expiration expires lifetime region domain issuer audience "
                                          "prefix format policy backend store "
                                          "source version sha hash digest checksum fingerprint address";

        if (ends_with_any(last, "password passwd passphrase mnemonic") || span_is_among(last, "pass pw") ||
            (before.length && span_is(last, "pwd")) || (span_is(before, "seed") && span_is(last, "phrase")))
                return NAME_PASSWORD;
        if (ends_with_any(last, "token secret apikey accesskey secretkey privatekey") ||
            (span_is(last, "key") && span_is_among(before, "api access secret private master encryption")) ||
            (span_is(before, "secret") && span_is(last, "id")) ||
            (span_is(before, "api") && span_is(last, "hash")))
                return NAME_TOKEN;
        if (span_is_among(last, descriptive) ||
            (span_is(last, "key") &&
             span_is_among(before, "public pub publishable site sort primary partition cache config")))
                return NAME_DESCRIPTIVE;
        return span_is_among(last,
                             "key pk auth authorization pat credential credentials creds cookie salt pepper")
                       ? NAME_KEY
                       : NAME_PLAIN;
}

static enum name_kind classify(struct span name)
{
        static const char qualifiers[] = "prod production dev development stage staging test live local "
                                         "release debug ci old new base value";
        char text[2 * MAX_NAME];
        struct span rest = split_words(name, text), last = { "", 0 }, before = { "", 0 }, word;
        enum name_kind kind = NAME_PLAIN, near = NAME_PLAIN;

        while (span_take_item(&rest, ' ', &word)) {
                if (span_is_among(word, qualifiers))
                        continue;
                before = last;
                last = word;
                kind = classify_ending(before, last);
                if (kind >= NAME_KEY && near != NAME_NEAR_SECRET)
                        near = kind == NAME_KEY ? NAME_NEAR_KEY : NAME_NEAR_SECRET;
        }
        return kind == NAME_PLAIN ? near : kind;
}

bool guess_names_secret(struct span name)
{
        return name.length > 1 && classify(name) >= NAME_TOKEN;
}

bool guess_names_public(struct span name)
{
        static const char *const prefixes[] = { "VITE_",   "NEXT_PUBLIC_", "NUXT_PUBLIC_", "EXPO_PUBLIC_",
                                                "PUBLIC_", "GATSBY_",      "REACT_APP_",   "VUE_APP_",
                                                "NG_APP_", "STORYBOOK_" };

        array_each(prefix, prefixes)
                if (span_take_prefix(&name, *prefix))
                        return true;
        return false;
}

static int character_class(unsigned char byte)
{
        return isdigit(byte) ? 1 : islower(byte) ? 2 : isupper(byte) ? 4 : 0;
}

/* Random base64 changes between digits and either case at three characters in five; names, far less often. */
static bool is_random(struct span value)
{
        size_t changes = 0;
        int seen = 0, previous = 0;

        for (size_t i = 0; i < value.length; i++) {
                int class = character_class((unsigned char)value.data[i]);

                if (!class && !span_has(span_of("+/=_-"), value.data[i]))
                        return false;
                changes += class && previous && class != previous;
                seen |= previous = class;
        }
        return value.length >= MIN_RANDOM && seen == 7 && changes * 5 >= value.length * 2;
}

static bool has_any(struct span text, const char *bytes)
{
        return span_take_before_any(&text, bytes), text.length;
}

/* Random, but public: an Ethereum address, or the id of one of Stripe's objects. */
static bool is_identifier(struct span value)
{
        struct span kind;

        if (span_take_prefix(&value, "0x"))
                return value.length == 40;
        return span_take_until(&value, '_', &kind) &&
               span_is_among(kind, "price prod plan acct cus sub pk org proj team");
}

static bool is_path(struct span value)
{
        struct span rest = value;

        if (has_any(value, " +=") || is_random(value))
                return false;
        if (span_take_prefix(&rest, "/"))
                return span_has(rest, '/');
        return span_take_prefix(&rest, "~/") || span_take_prefix(&rest, "./") ||
               span_take_prefix(&rest, "../") ||
               ends_with_any(
                       value,
                       ".json .pem .key .p12 .pfx .p8 .crt .jks .keystore .gpg .asc .txt .yml .yaml .html");
}

/* A boolean, a reference to a variable, or a path. */
static bool is_setting(struct span value)
{
        struct span rest = value;

        if (!value.length ||
            span_is_among_nocase(
                    value,
                    "0 1 true false yes no on off none null auto required optional disabled enabled") ||
            span_take_prefix(&rest, "${") || span_take_prefix(&rest, "$(") || span_take_prefix(&rest, "{{"))
                return true;
        if (span_take_prefix(&rest, "$"))
                return !has_any(span_take_identifier(&rest), "abcdefghijklmnopqrstuvwxyz") && !rest.length;
        return is_path(value);
}

bool guess_is_secret(struct span name, struct span value)
{
        enum name_kind kind = classify(name);
        struct span rest = value;
        bool is_number = span_take_digits(&rest).length && !rest.length;
        bool is_one_word = !has_any(value, " @,:") && !is_number;

        if (guess_names_public(name) || kind == NAME_DESCRIPTIVE || is_setting(value))
                return false;
        if (kind >= NAME_TOKEN)
                return kind == NAME_PASSWORD || !is_number || value.length > MAX_COUNT_DIGITS;
        if (is_random(value) && !is_identifier(value))
                return true;
        if (kind == NAME_KEY)
                return value.length >= MIN_KEY && !span_contains(value, "://") &&
                       (!is_number || value.length > MAX_COUNT_DIGITS) &&
                       (!span_has(value, ':') || has_any(value, "0123456789"));
        return kind > NAME_PLAIN && is_one_word && value.length >= MIN_OPAQUE &&
               (kind == NAME_NEAR_SECRET || has_any(value, "0123456789"));
}

bool guess_is_issued(struct span value)
{
        return token_prefix_length(value) || is_random(value) || span_has(value, '\n') ||
               span_contains(value, "\\n");
}

bool guess_is_example(struct span value)
{
        static const char *const marks[] = { "change me", "changeme",   "change this",  "changethis",
                                             "changeit",  "replace me", "replace with", "placeholder",
                                             "your ",     " here" };
        char text[2 * MAX_NAME];
        struct span words = split_words(value, text), rest = value;
        size_t same = 0;

        while (same < value.length && value.data[same] == value.data[0])
                same++;
        if (same == value.length || (span_take_prefix(&rest, "<") && value.data[value.length - 1] == '>') ||
            span_is_among_nocase(value,
                                 "password pass secret token key test example dummy fake todo tbd postgres "
                                 "mysql root admin guest user dev"))
                return true;
        if (span_contains(words, FAKE_WORD) || (words.length > 4 && ends_with_any(words, "xxxx")))
                return true;
        array_each(mark, marks)
                if (span_contains(words, *mark) && !has_any(value, "0123456789"))
                        return true;
        return false;
}

static bool is_word_byte(char byte)
{
        return isalnum((unsigned char)byte) || byte == '_' || byte == '-' || byte == '.';
}

/* What follows a name in `password=x;`, `password = "x"` or `"password": "x"`. Prose has no such quotes. */
static struct span take_assigned(struct span *text)
{
        struct span rest = *text, quote;
        bool is_quoted_name = span_take_prefix(&rest, "\"") || span_take_prefix(&rest, "'");
        size_t before = rest.length;

        while (span_take_prefix(&rest, " "))
                continue;
        /* Groovy needs no =. */
        if (!span_take_prefix(&rest, "=") && !(is_quoted_name && span_take_prefix(&rest, ":")) &&
            (is_quoted_name || rest.length == before))
                return (struct span){ 0 };
        while (span_take_prefix(&rest, " "))
                continue;

        bool is_spaced = before - rest.length > 1 || rest.data[-1] == ' ';
        if (span_take_prefix(&rest, "\\\""))
                quote = span_of("\\\n");
        else if (span_take_prefix(&rest, "\""))
                quote = span_of("\"\n");
        else if (span_take_prefix(&rest, "'"))
                quote = span_of("'\n");
        else if (is_spaced)
                return (struct span){ 0 };
        else
                quote = span_of(" \t\r\n;&\"'\\");
        *text = rest;
        return span_take_before_any(text, quote.data);
}

/* Most words of a file are prose, and classify() is slow. */
static bool may_be_assigned(struct span text)
{
        bool is_spaced = false;

        while (span_take_prefix(&text, " "))
                is_spaced = true;
        return text.length && span_has(span_of(is_spaced ? "=\"'\\" : "=\"'"), text.data[0]);
}

/* user:PASSWORD@host:port and user:PASSWORD@tcp(host), as proxy settings and Go's drivers have them. */
static struct span take_bare_password(struct span *text)
{
        struct span rest = { text->data + 1, smaller(text->length - 1, 2 * MAX_NAME) };
        struct span password = span_take_before_any(&rest, "@:/ \t\r\n\"'");

        if (!span_take_prefix(&rest, "@") || !span_take_before_any(&rest, ":( \t\r\n\"'/").length ||
            !(span_take_prefix(&rest, "(") ||
              (span_take_prefix(&rest, ":") && span_take_digits(&rest).length &&
               !span_take_identifier(&rest).length)) ||
            is_setting(password))
                return (struct span){ 0 };
        span_take(text, 1 + password.length, NULL);
        return password;
}

/* Returns the secret that starts at, or belongs to, the word that has just been taken from the text. */
static struct span take_secret(struct span word, bool is_in_query, struct span *text)
{
        struct span value = { 0 };

        if (word.length >= 20 && token_prefix_length(word))
                return word;
        if (span_is_nocase(word, "authorization") && span_take_prefix(text, ": ")) {
                value = span_take_before_any(text, " \r\n\"'");
                if (span_take_prefix(text, " "))
                        value = span_take_before_any(text, " \r\n\"'\\");
        } else if ((span_is(word, "hooks.slack.com") && span_take_prefix(text, "/services/")) ||
                   (span_is(word, "discord.com") && span_take_prefix(text, "/api/webhooks/"))) {
                value = span_take_before_any(text, " \t\r\n\"'");
        } else if (text->length && text->data[0] == ':') {
                return take_bare_password(text);
        } else if (may_be_assigned(*text) &&
                   (guess_names_secret(word) || (is_in_query && span_is_among(word, "key sig signature")))) {
                value = take_assigned(text);
                if (!is_in_query && !guess_is_secret(word, value))
                        value.length = 0;
        }
        return value.length >= MIN_EMBEDDED && value.data[0] != '$' && !is_setting(value)
                       ? value
                       : (struct span){ 0 };
}

static int find_private_keys(struct span text, secret_matches *matches)
{
        for (struct span body; span_take_past(&text, "PRIVATE KEY", NULL);) {
                span_take_prefix(&text, " BLOCK");
                if (!span_take_prefix(&text, "-----"))
                        continue;
                if (!span_take_past(&text, "-----END", &body))
                        span_take(&text, text.length, &body);
                span_take_before_any(&text, "-");
                TRY(matches_add(matches, body));
        }
        return 0;
}

int guess_find_within(struct span text, secret_matches *matches)
{
        TRY(find_in_urls(text, matches));
        TRY(find_private_keys(text, matches));
        for (struct span word = span_of(" "); text.length;) {
                bool is_in_query = span_is(word, "?") || span_is(word, "&");
                size_t length = 0;

                while (length < text.length && is_word_byte(text.data[length]))
                        length++;
                span_take(&text, length ? length : 1, &word);
                if (length)
                        TRY(matches_add(matches, take_secret(word, is_in_query, &text)));
        }
        return 0;
}
