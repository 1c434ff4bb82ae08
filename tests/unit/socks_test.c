/* SOCKS5's messages. */
#include "fixture.h"
#include "proxy/socks.h"

Test(socks, a_greeting_must_offer_to_go_without_authentication)
{
        cr_expect_eq(socks_parse_methods(&BYTES("\5\2\2\0")), PARSE_DONE);
        cr_expect_eq(socks_parse_methods(&BYTES("\5\2\2")), PARSE_MORE);
        cr_expect_eq(socks_parse_methods(&BYTES("\5\1\2")), PARSE_BAD);
        cr_expect_eq(socks_parse_methods(&BYTES("\5\0")), PARSE_BAD);
        cr_expect_eq(socks_parse_methods(&BYTES("\4\1\0")), PARSE_BAD);
}

Test(socks, each_kind_of_address_is_read_once_whole_and_written_alike)
{
        const struct {
                struct span bytes;
                const char *target;
        } cases[] = {
                { BYTES("\5\1\0\1\300\0\2\1\0\120"), "192.0.2.1:80" },
                { BYTES("\5\1\0\3\6a.test\1\273"), "a.test:443" },
                { BYTES("\5\1\0\4\x20\1\xd\xb8\0\0\0\0\0\0\0\0\0\0\0\1\377\377"), "[2001:db8::1]:65535" },
        };
        scoped_buffer out = { 0 };
        enum socks_reply reply;
        struct target target;

        array_each(each, cases) {
                for (size_t length = 0; length <= each->bytes.length; length++)
                        cr_assert_eq(socks_parse_request(&(struct span){ each->bytes.data, length }, &target,
                                                         &reply),
                                     length < each->bytes.length ? PARSE_MORE : PARSE_DONE);
                cr_expect_str_eq(target_text(&target).text, each->target);
                socks_write_request(&out, &target);
                expect_written(&out, each->bytes);
        }
}

Test(socks, an_address_sent_as_a_name_is_an_address)
{
        enum socks_reply reply;
        struct target target;

        cr_assert_eq(socks_parse_request(&BYTES("\5\1\0\3\011192.0.2.1\0\120"), &target, &reply), PARSE_DONE);
        cr_expect(target.is_address);
}

Test(socks, an_address_with_port_0_is_refused_and_reported_as_an_address)
{
        enum socks_reply reply;
        struct target target;

        cr_assert_eq(socks_parse_request(&BYTES("\5\1\0\1\300\0\2\1\0\0"), &target, &reply), PARSE_BAD);
        cr_expect_eq(reply, SOCKS_NOT_ALLOWED);
        cr_expect_str_eq(target.host, "192.0.2.1");
}

Test(socks, a_bad_request_gets_the_reply_that_fits)
{
        struct {
                struct span bytes;
                enum socks_reply reply;
        } cases[] = {
                { BYTES("\5\2\0\3\6a.test\0\120"), SOCKS_BAD_COMMAND },
                { BYTES("\5\3\0\3\6a.test\0\120"), SOCKS_BAD_COMMAND },
                { BYTES("\5\1\0\2"), SOCKS_BAD_ADDRESS },
                { BYTES("\4\1\0\1"), SOCKS_FAILED },
                { BYTES("\5\1\0\3\6a.test\0\0"), SOCKS_NOT_ALLOWED },
                { BYTES("\5\1\0\3\0\0\120"), SOCKS_NOT_ALLOWED },
                { BYTES("\5\1\0\3\10b\0a.test\0\120"), SOCKS_NOT_ALLOWED },
        };
        enum socks_reply reply;
        struct target target;

        array_each(each, cases) {
                cr_expect_eq(socks_parse_request(&each->bytes, &target, &reply), PARSE_BAD);
                cr_expect_eq(reply, each->reply, "case %d", (int)(each - cases));
        }
}

Test(socks, our_reply_names_no_address)
{
        scoped_buffer out = { 0 };

        socks_write_reply(&out, SOCKS_REFUSED);
        expect_written(&out, BYTES("\5\5\0\1\0\0\0\0\0\0"));
}

Test(socks, a_parents_reply_leaves_the_bytes_behind_it)
{
        struct span bytes = BYTES("\5\0\0\3\1x\0\0SSH");
        enum socks_reply reply;

        cr_assert_eq(socks_parse_reply(&bytes, &reply), PARSE_DONE);
        cr_expect_eq(reply, SOCKS_SUCCEEDED);
        expect_span(bytes, "SSH");
}

Test(socks, a_malformed_reply_is_no_success)
{
        enum socks_reply reply;

        cr_expect_eq(socks_parse_reply(&BYTES("\4\0\0\1\0\0\0\0\0\0"), &reply), PARSE_BAD);
        cr_expect_eq(reply, SOCKS_FAILED);
}

Test(socks, a_parents_reason_reaches_the_client_and_our_own_trouble_is_not_blamed_on_the_host)
{
        for (enum socks_reply reply = SOCKS_FAILED; reply <= SOCKS_REFUSED; reply++)
                cr_expect_eq(socks_reply_for(socks_errno_for(reply)), reply);
        cr_expect_eq(socks_reply_for(ETIMEDOUT), SOCKS_NO_HOST);
        cr_expect_eq(socks_reply_for(EMFILE), SOCKS_FAILED);
}
