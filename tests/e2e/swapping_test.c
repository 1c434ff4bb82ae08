/* Secrets in the proxy: where the real value goes, and what comes back. */
#include "hosts.h"
#include "secrets.h"

#define BEARER "-H \"Authorization: Bearer $TOKEN\" "
#define PRIVATE "https://allowed.test/private/"

NetworkTest(swapping, the_named_host_gets_the_real_value_by_every_way_in)
{
        trust_internet();
        put("/srv/password", REAL);
        set_variable("TOKEN", REAL);
        prints(inside("--secret TOKEN@other.test,allowed.test",
                      CURL BEARER PRIVATE "\n" CURL "-x " SOCKS_PROXY " -u \"me:$TOKEN\" " PRIVATE "\n"
                                          "unproxied " CURL BEARER "https://other.test/private/\n"),
               "hello from allowed.test\nhello from allowed.test\nhello from other.test");
        fails(inside("--secret TOKEN@allowed.test", CURL PRIVATE), "401");
}

Test(swapping, no_other_host_gets_it_not_by_a_redirect_nor_in_the_clear)
{
        start_with_secret();
        succeeds(inside("$SECRET -a other.test --tls-terminate", CURL BEARER
                        "https://other.test/\n" CURL BEARER
                        "--location-trusted 'https://allowed.test/redirect?https://other.test/'\n" CURL BEARER
                        "http://allowed.test/\n" CURL BEARER "-p http://allowed.test/\n"
                        "unproxied " CURL BEARER "http://allowed.test/\n"));
        prints("grep -c Bearer " SERVER_HEADERS "; grep -c $TOKEN " SERVER_HEADERS, "6\n1");
        says(inside("$SECRET --secret-in-plaintext", CURL BEARER "http://allowed.test/private/"), "hello");
}

Test(swapping, host_and_sni_must_both_name_the_target)
{
        start_with_secret();
        fails(inside("$SECRET -a other.test", CURL BEARER "-H 'Host: other.test' https://allowed.test/"),
              "Host names another site");
        fails(inside("$SECRET -a other.test",
                     CURL BEARER "--connect-to ::allowed.test: -k https://other.test/"),
              "(SNI) is not the host");
        fails(inside("$SECRET -a other.test", CURL "--connect-to ::other.test: https://allowed.test/"),
              "in a tunnel to another host");
        fails(inside("$SECRET -a " SERVER_IP, CURL "--connect-to ::" SERVER_IP ": https://allowed.test/"),
              "in a tunnel to another host");
        fails(inside("$SECRET", CURL BEARER "--request-target https://other.test/ https://allowed.test/"),
              "400");
        expect_not_logged("GET");
        says(inside("$SECRET", CURL BEARER "-H 'Host: ALLOWED.test:443' " PRIVATE), "hello");
}

Test(swapping, a_certificate_that_does_not_verify_gets_nothing)
{
        start_with_secret();
        fails(inside("--secret TOKEN@impostor.test", CURL BEARER "https://impostor.test/"),
              "the certificate of impostor.test did not verify: hostname mismatch");
        fails(inside("--secret TOKEN@" SERVER_IP, CURL BEARER "https://" SERVER_IP "/"),
              "IP address mismatch");
        fails(text("env -u SSL_CERT_FILE -u CURL_CA_BUNDLE -u GIT_SSL_CAINFO -u NODE_EXTRA_CA_CERTS -u "
                   "npm_config_cafile %s",
                   inside("$SECRET --tls-extra-ca /srv/tls/cert", CURL BEARER "-k " PRIVATE)),
              "self-signed");
        expect_file(SERVER_HEADERS, "");
}

Test(swapping, bodies_paths_and_headers_that_servers_keep_are_left_alone)
{
        const char *script =
                "printf 'a=%s&' $TOKEN $TOKEN >body\n" CURL "-A $TOKEN -H{X-Amz-Meta-{A,$(printf %070d "
                "0)},X-Amz-Tagging,Cache-Control,X-Forwarded-Host}:$TOKEN"
                " --data-binary @body https://allowed.test/keep || :\n"
                "(printf ${TOKEN::9}; sleep 0.2; printf ${TOKEN:9}) | " CURL
                "-T- https://allowed.test/keep || :\n" CURL "https://allowed.test/?$TOKEN\n";

        start_with_secret();
        succeeds(inside("$SECRET", script));
        expect_not_said(says("cat /srv/kept " SERVER_HEADERS " " SERVER_LOG "; rm /srv/kept", "a=ghp_"),
                        REAL);
        succeeds(inside("$SECRET --secret-in-body", script));
        expect_file("/srv/kept", "a=" REAL "&a=" REAL "&" REAL);
}

Test(swapping, another_credential_is_refused)
{
        static const char *const others[] = {
                "-H 'Authorization: Bearer theirs'",
                "-u them:theirs",
                "-u \"them:------------------------$TOKEN\"",
                "-H \"Authorization: Bearer theirs, $TOKEN\"",
                BEARER "-H 'authorization: token theirs'",
                BEARER "-H 'X_API_KEY: theirs'",
                "-u \"$TOKEN:theirs\"",
                "-H \"X-Own: $TOKEN\" -H 'X-Own: theirs'",
        };

        start_with_secret();
        array_each(other, others)
                fails(inside("$SECRET", text(CURL "%s https://allowed.test/", *other)),
                      "a credential other than");
        fails(inside("$SECRET", CURL "-u them:theirs -p http://allowed.test/"), "a credential other than");
        fails(inside("$SECRET", CURL "-X TRACE https://allowed.test/"), "echo");
        fails(inside("$SECRET", "printf '\\0\\1' | dial connect allowed.test 7001; false"),
              "--allow-domain allowed.test:7001");
        expect_file(SERVER_HEADERS, "");
        prints(inside("$SECRET -a allowed.test:7001", "echo 1 | dial connect allowed.test 7001"), "1");
        succeeds(inside("$SECRET", CURL
                        "-u \"$TOKEN:x-oauth-basic\" -H \"X-Api-Key: $TOKEN\" https://allowed.test/\n" CURL
                        "-H \"Authorization: Token token=\\\"$TOKEN\\\"\" https://allowed.test/"));
        expect_received("X-Api-Key: " REAL);
        succeeds(inside("$SECRET --allow-other-credentials allowed.test",
                        CURL "-u them:theirs https://allowed.test/"));
}

Test(swapping, a_host_whose_secret_is_missing_is_no_more_open)
{
        static const char *const rules[] = {
                "--secret ABSENT@other.test,allowed.test",
                "--secret EMPTY@allowed.test",
                "--secret-file ~/absent@allowed.test",
                "--secret 'TOKEN@allowed.test unmatched=deny extract=nothing(.)'",
        };

        start_with_secret();
        set_variable("EMPTY", "");
        array_each(rule, rules) {
                fails(inside(*rule, CURL "-u them:theirs https://allowed.test/"), "a credential other than");
                says(inside(*rule, CURL "https://allowed.test/"), "hello");
        }
        succeeds("! grep -i Authorization " SERVER_HEADERS);
        succeeds(inside("--secret ABSENT@allowed.test --allow-other-credentials allowed.test",
                        CURL "-u them:theirs https://allowed.test/"));
        expect_received("Authorization: Basic dGhlbTp0aGVpcnM=");
}

Test(swapping, a_value_that_is_shown_as_it_is_can_be_used)
{
        require_level(NAMESPACES);
        start_with_secret();
        put(".npmrc", "//allowed.test/:_authToken=${TOKEN}\n");
        says(inside("--secret-file .npmrc@allowed.test --keep-env TOKEN",
                    CURL BEARER "https://allowed.test/private/"),
             "hello");
        says(inside("--secret 'TOKEN@allowed.test unmatched=warn extract=nothing(.)'",
                    CURL BEARER "https://allowed.test/private/"),
             "hello");
}

Test(swapping, an_echo_is_swapped_back)
{
        start_with_secret();
        const char *script =
                "for how in head chunks records plain; do\n"
                "  " CURL BEARER
                "--compressed -i https://allowed.test/leak/$how | grep -c $TOKEN; done\n" CURL
                "-u me:$TOKEN https://allowed.test/headers | grep -c $(printf me:$TOKEN | base64)\n" CURL
                        BEARER "https://allowed.test/leak/encoded | head -3 | while read line; do echo $line "
                "| base64 -d; done >forms\n" CURL BEARER "--raw -i https://allowed.test/leak/chunks >>forms";

        prints(inside("$SECRET", script), "2\n1\n1\n1\n1");
        expect_not_said(says("cat forms", "hp_"), "R3alValue");
        fails(inside("$SECRET", CURL BEARER "--compressed https://allowed.test/leak/gzip"),
              "compressed its response unasked");

        set_variable("TOKEN", "a/b+c\"d=0123456789");
        expect_not_said(succeeds(inside("$SECRET", CURL BEARER "https://allowed.test/leak/encoded")),
                        "0123456789");
        says(inside("-a allowed.test --keep-env TOKEN", CURL BEARER "https://allowed.test/leak/encoded"),
             "a%2Fb%2Bc%22d%3D0123456789");
}

Test(swapping, a_pause_in_a_stream_delivers_its_last_word_but_no_part_of_the_secret)
{
        start_with_secret();

        struct job *job =
                start(inside("$SECRET", CURL BEARER "-N https://allowed.test/leak/paused | tee seen\n"
                                                    "[ \"$(cat seen)\" = \"so long $TOKEN\" ]"));
        await(job, "so long");
        put("/srv/go-on", "");
        expect_not_said(finish(job, 0), "R3alV");
}

Test(swapping, a_continued_git_credential_is_sent_as_git_reads_it)
{
        require_level(MASKING_MOUNTS);
        needs("git");
        start_with_secret();
        succeeds("git init -q; printf '[http \"https://allowed.test\"]\\nextraHeader = \"Authorization: "
                 "Bearer "
                 "%s\\\\\\n%s\"\\n' ${TOKEN::9} ${TOKEN:9} >>.git/config");
        prints(inside("--secret-file .git/config@allowed.test",
                      "grep -e R3alV -e Inside .git/config ||\n" CURL
                      "-H \"$(git config http.https://allowed.test.extraHeader)\" " PRIVATE),
               "hello from allowed.test");
}

Test(swapping, a_short_value_and_one_with_a_line_end_work)
{
        start_with_secret();
        put("/srv/password", "pw");
        set_variable("TOKEN", "pw\r");
        says(inside("$SECRET", "TOKEN=${TOKEN%?}; [ ${#TOKEN} -gt 16 ]; " CURL "-u me:$TOKEN " PRIVATE),
             "hello");
        set_variable("TOKEN", "0123456789\r\nX-Smuggled: 1");
        says(inside("$SECRET", CURL BEARER "https://allowed.test/"), "several lines");
        expect_not_received("X-Smuggled");
}

Test(swapping, a_settings_file_lends_each_host_only_its_own_secret)
{
        require_level(NAMESPACES);
        start_with_secret();
        put("~/.netrc", "machine other.test login me password 0therSecret\nmachine allowed.test\n login me\n "
                        "password " REAL "\n");
        struct job *job = says(
                inside("--secret-file ~/.netrc@allowed.test", "cat ~/.netrc; " CURL "-n " PRIVATE), "hello");
        expect_said(job, "machine other.test login me password \n");
        expect_not_said(job, REAL);
}

Test(swapping, a_section_of_a_settings_file_says_whose_its_secret_is)
{
        require_level(NAMESPACES);
        set_variable("SHOW", "sed -E s/\\b[A-Za-z0-9]{12}\\b/FAKE/");
        put("~/.pypirc", "[pypi]\npassword = pypi-0000000\n[a]\npassword = mine-0000000\n"
                         "repository: https://a.test:8443/\r\n[b]\nrepository = https://b.test\n"
                         "password = them-0000000\n[c]\npassword = open-0000000\n");
        prints("cordon --secret-file ~/.pypirc@a.test grep password ~/.pypirc | $SHOW",
               "password = \npassword = FAKE\npassword = \npassword = FAKE");
        put("~/.gitconfig",
            "[http \"https://a.test/\"]\nextraheader = Authorization: basic mine-0000000 # CI\n"
            "extraheader = \"Authorization: Token a=\\\"1\\\"; b=222\" ; old\n"
            "[http \"https://b.test\"]\nextraheader = Authorization: basic them-0000000\n");
        prints("cordon --secret-file ~/.gitconfig@a.test grep extra ~/.gitconfig | $SHOW",
               "extraheader = Authorization: basic FAKE # CI\n"
               "extraheader = \"Authorization: Token FAKE\" ; old\nextraheader = ");
}

Test(swapping, a_password_in_a_url_is_sent_without_its_escapes)
{
        require_level(NAMESPACES);
        start_with_secret();
        put("/srv/password", "p@ss/word");
        put("~/.git-credentials", "https://me:p%40ss%2Fword@allowed.test\n");
        prints(inside("--secret-file ~/.git-credentials@allowed.test",
                      "! grep word ~/.git-credentials && " CURL "$(cat ~/.git-credentials)/private/"),
               "hello from allowed.test");
}

Test(swapping, each_command_of_a_session_gets_the_fake_token_whatever_it_brings)
{
        start_with_secret();
        put("/srv/fetch", "echo \"$TOKEN $COPY $1\"; " CURL BEARER PRIVATE);
        const char *first = says("COPY=$TOKEN cordon --session s $SECRET sh /srv/fetch $TOKEN", "hello")->out;

        cr_assert(!strstr(first, REAL));
        set_variable("FIRST", first);
        prints("grep -o ghp_ <<<$FIRST | wc -l", "3");
        prints("COPY=$TOKEN cordon --session s $SECRET sh /srv/fetch $TOKEN", first);
        prints("COPY=$TOKEN env -u TOKEN cordon --session s $SECRET sh /srv/fetch $TOKEN", first);
        succeeds("cordon --stop s");
}

/* --- srt's credentials --- */

#define MASKED(entries) \
        "{'network': {'allowedDomains': ['allowed.test', 'other.test']}, 'credentials': {" entries "}}"

Test(srt_credentials, a_mask_goes_to_every_allowed_host_unless_narrowed)
{
        const char *script = "for host in allowed other; do " CURL BEARER
                             "https://$host.test/private/ || :; done 2>&1 | grep -o 'hello.*'";

        start_with_secret();
        put_json("~/srt.json", MASKED("'envVars': [{'name': 'TOKEN', 'mode': 'mask'}]"));
        prints(inside("-s ~/srt.json", script), "hello from allowed.test\nhello from other.test");
        put_json("~/srt.json", MASKED("'envVars': [{'name': 'TOKEN', 'mode': 'mask', 'injectHosts': "
                                      "['other.test', 'git.test']}],"
                                      "'allowPlaintextInject': true"));
        prints(inside("-s ~/srt.json", script), "hello from other.test");
        says(inside("-s ~/srt.json", CURL BEARER "http://other.test/private/"), "hello");
        fails(inside("-s ~/srt.json", CURL "https://git.test/"), "not in the allowlist");
}

Test(srt_credentials, extract_masks_the_group_and_duplicates_the_rest)
{
        require_level(NAMESPACES);
        start_with_secret();
        put("~/hosts.yml", "user: me\r\ntoken: " REAL "\r\n# was " REAL "\r\n");
        set_variable("URL", "db://me:" REAL "@db/app");
        put_json("~/srt.json",
                 MASKED("'files': [{'path': '~/hosts.yml', 'mode': 'mask', 'extract': "
                        "'(?<=token:\\\\u0020)(.+)'}],"
                        "'envVars': [{'name': 'URL', 'mode': 'mask', 'extract': ':(\\\\w+)@'}]"));
        struct job *job =
                says(inside("-s ~/srt.json",
                            "cat ~/hosts.yml; [ $URL = db://me:$TOKEN@db/app ];"
                            "TOKEN=$(grep -o 'token: \\w*' ~/hosts.yml | cut -c8-); " CURL BEARER PRIVATE),
                     "hello");
        expect_said(job, "# was " REAL);
        expect_not_said(job, "token: " REAL);
        succeeds("sed -i 's/\"extract\"/\"maskDuplicates\": true, &/' ~/srt.json");
        expect_not_said(says("cordon -s ~/srt.json cat ~/hosts.yml", "# was ghp_"), REAL);
}

static void put_unmatched(const char *option)
{
        put_json("~/srt.json",
                 text(MASKED("'files': [{'path': '~/file', 'mode': 'mask', 'extract': 'x(y)'%s}],"
                             "'envVars': [{'name': 'TOKEN', 'mode': 'mask', 'extract': 'x(y)'%s}]"),
                      option, option));
}

Test(srt_credentials, no_match_warns_denies_or_stops)
{
        require_level(NAMESPACES);

        const char *command = "cordon -s ~/srt.json -c 'echo ${TOKEN-unset}; cat ~/file || echo hidden'";

        put("~/file", "plain");
        set_variable("TOKEN", "plain");
        put_unmatched("");
        expect_said(prints(command, "plain\nplain"), "matches nothing");
        put_unmatched(", 'onExtractNoMatch': 'deny'");
        prints(command, "unset\nhidden");
        put_unmatched(", 'onExtractNoMatch': 'error'");
        stops(command, "matches nothing");
}

Test(srt_credentials, what_is_not_supported_is_refused_by_name)
{
        static const char *const extras[][2] = {
                { "'decode': 'base64'", "decode must be" },
                { "'maskClaims': ['a']", "where there is maskClaims" },
                { "'decode': 'jwt', 'maskClaims': []", "not empty" },
                { "'injectHost': ['a.test']", "\"injectHost\"" },
                { "'injectHosts': []", "not empty" },
        };

        array_each(extra, extras) {
                put_json("~/srt.json",
                         text(MASKED("'envVars': [{'name': 'A', 'mode': 'mask', %s}]"), (*extra)[0]));
                refuses("-s ~/srt.json", (*extra)[1]);
        }
}
