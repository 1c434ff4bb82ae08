/* Wildcards, escaping, and near misses. */
#include <fnmatch.h>

#include "base/text.h"
#include "fixture.h"

Test(wildcards, each_matches_what_it_should)
{
        static const char *const cases[][3] = {
                /* the pattern, what it matches, what it doesn't */
                { "*.pem", ".pem", "a.pem~" },
                { "a*b*c", "abbcbc", "acb" },
                { "?", "é", "" },
                { "*?", "語", "" },
                { "??", "\xff\xc3", "é" },
                { "[a-cx]", "x", "d" },
                { "[!a-c]", "é", "b" },
                { "[^a]", "b", "a" },
                { "[à-ü]", "é", "e" },
                { "[a-]", "-", "b" },
                { "[*]", "*", "a" },
                { "a", "a", "A" },
                { "[id]", "[id]", "id" },
                { "[a*", "[ab", "a" },
                { "[z-a]*", "[z-a]b", "m" },
        };

        array_each(each, cases) {
                struct span pattern = span_of((*each)[0]);

                cr_expect(text_matches(pattern, span_of((*each)[1])), "%s", (*each)[0]);
                cr_expect_not(text_matches(pattern, span_of((*each)[2])), "%s", (*each)[0]);
        }
}

/* Spells a number with these pieces as its digits, so that counting gives every sequence of them. */
static void spell(unsigned number, const char *const *pieces, unsigned count, char *text)
{
        for (*text = '\0'; number; number = (number - 1) / count)
                text = stpcpy(text, pieces[(number - 1) % count]);
}

Test(wildcards, every_short_pattern_agrees_with_fnmatch)
{
        static const char *const pieces[] = { "a", "b", "*", "?", "[!a]" };
        char pattern[32], name[32];

        for (unsigned i = 0; i < 4000; i++)
                for (unsigned j = 0; j < 127; j++) {
                        spell(i, pieces, COUNT(pieces), pattern);
                        spell(j, pieces, 2, name);
                        if (text_matches(span_of(pattern), span_of(name)) != !fnmatch(pattern, name, 0))
                                cr_assert_fail("%s, %s", pattern, name);
                }
}

Test(wildcards, many_stars_do_not_take_for_ever)
{
        char pattern[256] = "", name[256] = "";

        for (size_t i = 0; i < 255; i++) {
                pattern[i] = "*a"[i % 2];
                name[i] = 'a';
        }
        pattern[254] = 'b';
        cr_expect_not(text_matches(span_of(pattern), span_of(name)));
}

Test(escaping, only_what_could_steer_a_terminal_or_is_not_utf8_is_spelled_out)
{
        static const char *const cases[][2] = {
                { "plain, privé, 語 😀", "plain, privé, 語 😀" },
                { "a\nb\r\t\033[0m\177", "a\\x0ab\\x0d\\x09\\x1b[0m\\x7f" },
                { "\xc2\x9b", "\\xc2\\x9b" },                   /* the one-character escape sequence */
                { "\xe2\x80\xac", "\\xe2\\x80\\xac" },          /* a change of direction */
                { "\xc0\xaf", "\\xc0\\xaf" },                   /* overlong */
                { "\xed\xa0\x80", "\\xed\\xa0\\x80" },          /* a surrogate */
                { "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* past the last character */
                { "\xe2\x82z\xe2", "\\xe2\\x82z\\xe2" },        /* cut short */
        };
        scoped_buffer out = { 0 };

        array_each(each, cases) {
                buffer_add_escaped(&out, span_of((*each)[0]));
                expect_written(&out, span_of((*each)[1]));
        }
        buffer_add_escaped(&out, BYTES("a\0z"));
        expect_written(&out, BYTES("a\\x00z"));
}

Test(near_misses, case_and_separators_do_not_count)
{
        cr_expect_eq(text_distance("Allow_Write", "allowWrite"), 0);
        cr_expect_eq(text_distance("alow-wrote", "allow-write"), 2);
        cr_expect(text_is_near(2, "allow-write"));
        cr_expect_not(text_is_near(text_distance("colour", "tmpfs"), "tmpfs"));
}
