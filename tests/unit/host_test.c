/* Host names, the patterns that match them, and the URLs of proxies. */
#include "fixture.h"

static const char *spelling(const char *text, struct host_pattern *pattern, struct error *error)
{
        if (host_pattern_parse(pattern, span_of(text), &policy.arena, error) < 0)
                return NULL;
        return host_pattern_text(pattern, &policy.arena);
}

Test(host, a_target_has_one_spelling)
{
        static const char *const cases[][2] = {
                { "Example.TEST.:443", "example.test:443" }, { "under_score.test", "under_score.test:80" },
                { "192.0.2.1:8080", "192.0.2.1:8080" },      { "[::FFFF:192.0.2.1]", "192.0.2.1:80" },
                { "[2001:DB8:0::1]:1", "[2001:db8::1]:1" },  { "1.2.3.test:65535", "1.2.3.test:65535" },
        };
        struct target target;

        array_each(each, cases) {
                cr_assert(target_from_authority(&target, span_of((*each)[0]), 80), "%s", (*each)[0]);
                cr_expect_str_eq(target_text(&target).text, (*each)[1]);
        }
}

Test(host, what_a_resolver_might_read_otherwise_is_no_target)
{
        static const char *const cases[] = {
                "",
                ".",
                "a..test",
                ".a.test",
                "a.test..",
                "a b.test",
                "a.test/",
                "me@a.test",
                "a%2etest",
                "ä.test",
                "3221225985",
                "0xc0.0x201",
                "192.0.513",
                "0300.0.2.1",
                "192.0.2.1.",
                "a.0x",
                "a.test:",
                "a.test:0",
                "a.test:+80",
                "a.test:65536",
                "a.test:80:80",
                "2001:db8::1",
                "[2001:db8::1",
                "[192.0.2.1]",
                "[a.test]",
                "[2001:db8::1]80",
                "[2001:db8::1%eth0]",
        };
        struct target target;

        array_each(each, cases)
                cr_expect_not(target_from_authority(&target, span_of(*each), 80), "%s", *each);
        cr_expect_not(target_from_host(&target, BYTES("a.test\0.b.test"), 80));
        cr_expect_not(target_from_host(&target, BYTES("192.0.2.1\0.b.test"), 80));
}

Test(host, a_label_may_have_63_bytes_and_a_name_253)
{
        struct target target;
        char name[254];

        memset(name, 'a', sizeof(name));
        cr_expect(target_from_host(&target, (struct span){ name, 63 }, 80));
        cr_expect_not(target_from_host(&target, (struct span){ name, 64 }, 80));
        name[63] = name[127] = name[191] = '.';
        cr_expect(target_from_host(&target, (struct span){ name, 253 }, 80));
        cr_expect_not(target_from_host(&target, (struct span){ name, 254 }, 80));
}

Test(pattern, each_has_one_spelling)
{
        static const char *const cases[][2] = {
                { "A.Test.", "a.test" },
                { "*.A.test:443", "*.a.test:443" },
                { "*:22", "*:22" },
                { "192.0.2.77/24", "192.0.2.0/24" },
                { "192.0.2.0/24:443", "192.0.2.0/24:443" },
                { "::ffff:192.0.2.1", "192.0.2.1" },
                { "2001:db8::/32", "[2001:db8::/32]" },
                { "[2001:DB8::1]:443", "[2001:db8::1]:443" },
        };
        struct host_pattern pattern;
        struct error error;

        array_each(each, cases)
                cr_expect_str_eq(spelling((*each)[0], &pattern, &error) ?: error.message, (*each)[1]);
}

Test(pattern, a_bad_one_is_told_why)
{
        static const char *const cases[][2] = {
                { "https://a.test", "URL" },
                { "a.test/path", "URL" },
                { "a.*.test", "wildcard" },
                { "*a.test", "wildcard" },
                { ".a.test", "*.a.test" },
                { "a.test:0", "1 to 65535" },
                { "192.0.2.0/33", "CIDR" },
                { "*.192.0.2.1", "not a host name" },
                { "2001:db8::1:443", "[ADDRESS]:PORT" },
        };
        struct host_pattern pattern;
        struct error error;

        array_each(each, cases) {
                cr_assert_null(spelling((*each)[0], &pattern, &error), "%s", (*each)[0]);
                cr_expect(strstr(error.message, (*each)[1]), "%s", error.message);
        }
}

Test(pattern, each_matches_its_hosts_and_not_their_neighbours)
{
        static const char *const cases[][3] = {
                /* the pattern, what it matches, what it doesn't */
                { "a.test", "A.test.:1", "x.a.test:1" },
                { "a.test", "a.test:443", "a.test.b.test:443" },
                { "*.a.test", "x.a.test:1", "a.test:1" },
                { "*.a.test", "y.x.a.test:1", "xa.test:1" },
                { "a.test:443", "a.test:443", "a.test:4430" },
                { "a.test:443", "a.test", "b.test" },
                { "*:22", "192.0.2.1:22", "a.test:23" },
                { "192.0.2.1", "[::ffff:192.0.2.1]:1", "192.0.2.1.test:1" },
                { "192.0.2.64/27", "192.0.2.95:1", "192.0.2.96:1" },
                { "192.0.2.64/27", "192.0.2.64:1", "192.0.2.63:1" },
                { "0.0.0.0/0", "192.0.2.1:1", "[2001:db8::1]:1" },
                { "::/0", "[2001:db8::1]:1", "192.0.2.1:1" },
        };
        struct host_pattern pattern;
        struct error error;

        array_each(each, cases) {
                struct target inside = target_of((*each)[1]), outside = target_of((*each)[2]);

                cr_assert(spelling((*each)[0], &pattern, &error), "%s", error.message);
                cr_expect(host_pattern_matches(&pattern, &inside), "%s, %s", (*each)[0], (*each)[1]);
                cr_expect_not(host_pattern_matches(&pattern, &outside), "%s, %s", (*each)[0], (*each)[2]);
        }
}

Test(proxy_url, credentials_are_decoded_and_the_port_has_a_default)
{
        struct proxy_url url;
        struct error error;

        cr_assert_eq(proxy_url_parse(&url, span_of("socks5h://m%40e:p:@ss%2@P.test/"), &policy.arena, &error),
                     0);
        cr_expect_eq(url.kind, PROXY_SOCKS);
        cr_expect_str_eq(target_text(&url.target).text, "p.test:1080");
        cr_expect_str_eq(url.user, "m@e");
        cr_expect_str_eq(url.password, "p:@ss%2");

        cr_assert_eq(proxy_url_parse(&url, span_of("p.test:3128"), &policy.arena, &error), 0);
        cr_expect_eq(url.kind, PROXY_HTTP);
        cr_expect_null(url.user);
}

Test(proxy_url, an_error_does_not_quote_the_password)
{
        static const char *const cases[] = { "ftp://me:hunter2@p.test", "http://me:hunter2@p.test:0",
                                             "http://me:hunter2" };
        struct proxy_url url;
        struct error error;

        array_each(each, cases) {
                cr_assert_lt(proxy_url_parse(&url, span_of(*each), &policy.arena, &error), 0);
                cr_expect_null(strstr(error.message, "hunter2"));
        }
}
