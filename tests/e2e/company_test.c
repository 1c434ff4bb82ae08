/* A company's network: the proxies and CAs in tools' own settings, an https:// parent, and https:// URLs. */
#include "secrets.h"

#define PARENT "http://alice:s3cret@127.0.0.1:3128"
#define SECURE_PARENT "https://alice:s3cret@other.test:3129"
#define PARENT_LOG "/srv/parent.log"
#define CLIENTS "/opt/e2e/npm/clients/node_modules"
#define NO_CA "unset CURL_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS SSL_CERT_FILE npm_config_cafile; "
/* What axios 1.7 does. */
#define GET_HTTPS(host, path) \
        CURL "--request-target https://" host path " -H 'Host: " host "' -x $http_proxy http://" host "/"

/* On the host's loopback, like cntlm or px. Inside, nothing listens there. */
static void start_parent(enum how where)
{
        needs("tinyproxy");
        put("/srv/tinyproxy.conf", "Port 3128\nListen 127.0.0.1\nLogLevel Connect\nLogFile \"" PARENT_LOG
                                   "\"\nBasicAuth alice s3cret\n");
        start_as(where, "exec tinyproxy -d -c /srv/tinyproxy.conf");
        await_port(where, 3128);
}

static void start_secure_parent(void)
{
        start_parent(ON_INTERNET);
        put("/srv/front.py", "import asyncio, ssl\n"
                             "async def copy(source, sink):\n"
                             "    while data := await source.read(65536):\n"
                             "        sink.write(data)\n"
                             "        await sink.drain()\n"
                             "    sink.close()\n"
                             "async def serve(source, sink):\n"
                             "    back = await asyncio.open_connection('127.0.0.1', 3128)\n"
                             "    await asyncio.gather(copy(source, back[1]), copy(back[0], sink))\n"
                             "async def main():\n"
                             "    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)\n"
                             "    tls.load_cert_chain('/srv/tls/cert', '/srv/tls/key')\n"
                             "    server = await asyncio.start_server(serve, '0.0.0.0', 3129, ssl=tls)\n"
                             "    print('ready', flush=True)\n"
                             "    await server.serve_forever()\n"
                             "asyncio.run(main())\n");
        await(start_as(ON_INTERNET, "exec python3 /srv/front.py"), "ready");
}

static void start_git_server(void)
{
        needs("git");
        start_internet();
        succeeds("git init -q --bare /srv/git/app.git");
}

static void needs_clients(void)
{
        needs("node npm");
        if (run("[ -d " CLIENTS " ]")->status != 0)
                unavailable("tests/e2e/npm/fetch has not been run");
}

#define LS_REMOTE(host) "git ls-remote http://" host "/git/app.git"
#define expect_parent_asked(part) expect_said(succeeds("cat " PARENT_LOG), part)
#define expect_parent_not_asked(part) expect_not_said(succeeds("cat " PARENT_LOG), part)

Test(company, gits_proxy_is_the_parent_for_git_alone_behind_the_rules)
{
        start_git_server();
        start_parent(0);
        succeeds("git config --global http.proxy " PARENT);
        expect_not_said(succeeds("cordon -a git.test -c '" LS_REMOTE("git.test") "; env; git config -l'"),
                        "s3cret");
        expect_parent_asked("GET http://git.test/git/app.git");
        fails("cordon -a git.test " LS_REMOTE("other.test"), "--allow-domain other.test");
        fails("cordon " LS_REMOTE("other.test"), "--allow-domain other.test");
        prints("cordon -a allowed.test curl -fsS allowed.test", "hello from allowed.test");
        expect_parent_not_asked("other.test");
        expect_parent_not_asked("allowed.test");
}

Test(company, gits_proxy_for_a_url_or_in_an_include_is_followed_too)
{
        start_git_server();
        start_parent(0);
        put("~/.gitconfig", "[include]\npath = company.inc\n[http \"http://direct.test\"]\nproxy =\n");
        put("~/company.inc",
            "[http]\nproxy = http://127.0.0.1:9\n[http \"http://git.test\"]\nproxy = " PARENT "\n");
        succeeds("cordon -a '*.test' -c '" LS_REMOTE("git.test") " && " LS_REMOTE("direct.test") "'");
        expect_parent_asked("git.test");
        expect_parent_not_asked("direct.test");
        /* As outside, a proxy that is down is not bypassed. */
        fails("cordon -a '*.test' " LS_REMOTE("other.test"), "cannot reach the parent proxy 127.0.0.1:9");
        expect_not_logged("other.test");
        succeeds("cordon -a '*.test' --parent-proxy none " LS_REMOTE("other.test"));
}

Test(company, a_proxy_in_a_file_that_a_command_can_write_is_never_connected_to)
{
        start_git_server();
        start_parent(0);
        succeeds("git init -q; git config http.proxy " PARENT "; cordon -a git.test " LS_REMOTE("git.test"));
        succeeds("git config --unset http.proxy; git config -f planted http.proxy " PARENT
                 "; git config --global "
                 "include.path $PWD/planted; cordon -a git.test " LS_REMOTE("git.test"));
        put("~/conf/pip.conf", "[global]\nproxy = " PARENT "\n");
        set_variable("PIP_CONFIG_FILE", "/home/user/conf/pip.conf");
        set_variable("FETCH", "curl -fsS -x $PIP_PROXY git.test");
        succeeds("cordon -a git.test -w ~/conf -c \"$FETCH\"");
        /* A later run that can't write there knows that an earlier one could. */
        succeeds("cordon -a git.test -c \"$FETCH\"");
        expect_parent_not_asked("git.test");
        succeeds(
                "cp ~/conf/pip.conf ~/pip.conf; PIP_CONFIG_FILE=~/pip.conf cordon -a git.test -c \"$FETCH\"");
        expect_parent_asked("git.test");
}

Test(company, a_managed_lock_keeps_a_tools_proxy_from_being_the_parent)
{
        require_level(FULL_LEVEL_UNDER_A_LOCK);
        start_git_server();
        start_parent(0);
        put("/etc/cordon/managed.ini", "lock = network\nallow-domain = git.test\n");
        succeeds("git config --global http.proxy " PARENT "; cordon " LS_REMOTE("git.test"));
        expect_parent_not_asked("git.test");
        as_admin("rm /etc/cordon/managed.ini");
        succeeds("cordon -a git.test " LS_REMOTE("git.test"));
        expect_parent_asked("git.test");
}

Test(company, tools_proxies_https_urls_and_additions_work_at_the_landlock_level)
{
        start_git_server();
        trust_internet();
        start_parent(0);
        use_plain_cordon();
        set_variable("L", "probe without-namespaces cordon --isolation landlock");
        succeeds("git config --global http.proxy " PARENT
                 "; $L --session s true; $L --add-to s -a '*.test' --publish 8080:3000");
        succeeds("$L --session s " LS_REMOTE("git.test"));
        expect_parent_asked("git.test");
        put("/srv/get", GET_HTTPS("allowed.test", "/"));
        prints("$L --session s sh /srv/get", "hello from allowed.test");
        succeeds("echo hello >page; $L --session s sh -c 'python3 -m http.server -b 127.0.0.1 3000 "
                 ">/dev/null 2>&1 &'");
        expect_stdout(eventually("curl -fsS localhost:8080/page"), "hello");
}

Test(company, a_curlrc_is_shown_with_cordons_proxy)
{
        require_level(MASKING_MOUNTS);
        start_internet();
        start_parent(0);
        put("~/.curlrc", "silent\r\n--proxy \"" PARENT "\"\r\n");
        expect_not_said(says("cordon --allow-read ~ -a allowed.test -c 'cat ~/.curlrc; curl -f allowed.test'",
                             "hello from allowed.test"),
                        "s3cret");
        expect_parent_asked("allowed.test");
        says("cat ~/.curlrc", PARENT);
        put("~/.wgetrc", "tries = 1\nhttp_proxy = http://proxy.test:8080/\n");
        prints("cordon cat ~/.wgetrc", "tries = 1\nhttp_proxy = http://127.0.0.1:61081");
        /* By default the file is hidden, and stays so. */
        fails("cordon -a allowed.test cat ~/.curlrc", hidden_error());
}

Test(company, pip_goes_through_its_proxy, HEAVY)
{
        start_internet();
        start_parent(0);
        succeeds("publish pip");
        put("~/.config/pip/pip.conf", "[global]\nproxy = " PARENT "\n");
        succeeds("cordon -a mirror.test python3 -m pip download --disable-pip-version-check "
                 "http://mirror.test/pip/greet/greet-1.0-py3-none-any.whl");
        expect_parent_asked("mirror.test/pip");
}

Test(company, cargo_goes_through_its_proxy, HEAVY)
{
        needs("cargo");
        start_git_server();
        start_parent(0);
        succeeds("publish cargo");
        put("~/.cargo/config.toml",
            "[http]\nproxy = \"" PARENT "\"\n[source.crates-io]\nreplace-with = \"own\"\n"
            "[source.own]\nregistry = \"http://mirror.test/git/index.git\"\n");
        put("Cargo.toml", "[package]\nname = \"app\"\nversion = \"1.0.0\"\n[dependencies]\ngreet = \"1\"\n");
        put("src/lib.rs", "");
        succeeds("cordon --preset rust cargo fetch");
        expect_parent_asked("mirror.test/cargo/greet");
}

Test(company, npm_and_yarn_go_through_their_proxies, HEAVY)
{
        needs_clients();
        start_internet();
        start_parent(0);
        succeeds("publish npm");
        put("package.json", "{}");
        put("~/.npmrc", "registry=http://mirror.test/npm\nupdate-notifier=false\nproxy=" PARENT
                        "\nhttps-proxy=" PARENT "\n");
        prints("cordon -a mirror.test npm view greet version", "1.0.0");
        expect_parent_asked("mirror.test/npm/greet");

        put("~/.yarnrc.yml",
            "httpProxy: \"" PARENT "\"\nnpmRegistryServer: http://berry.test/npm\n"
            "unsafeHttpWhitelist: [berry.test]\nenableTelemetry: false\nglobalFolder: .global\n");
        says("touch yarn.lock; cordon -a berry.test node " CLIENTS
             "/berry/bin/yarn.js npm info greet -f version",
             "1.0.0");
        expect_parent_asked("berry.test");

        put("~/.npmrc", "");
        put("~/.yarnrc", "registry \"http://classic.test/npm\"\nproxy \"" PARENT "\"\n");
        says("cordon -a classic.test node " CLIENTS "/yarn/bin/yarn.js info greet version", "1.0.0");
        expect_parent_asked("classic.test");
}

Test(company, the_private_registry_recipe_works_with_npms_cafile, HEAVY)
{
        needs("node npm");
        start_with_secret();
        start_parent(0);
        put("/srv/www/-/whoami", "{\"username\": \"me\"}");
        succeeds("cp /srv/tls/cert ~/company.pem");
        put("~/.npmrc",
            "registry=https://allowed.test/private/\n//allowed.test/private/:_authToken=" REAL
            "\nupdate-notifier=false\nfetch-retries=0\ncafile=${HOME}/company.pem\nhttps-proxy=" PARENT "\n");
        prints(NO_CA "cordon --preset node --secret-file ~/.npmrc@allowed.test npm whoami", "me");
        expect_parent_asked("CONNECT allowed.test:443");
}

Test(company, the_proxy_trusts_a_tools_ca_only_if_no_command_can_change_it)
{
        start_with_secret();
        set_variable("RUN", "cordon --tls-terminate -a allowed.test " CURL "https://allowed.test/");
        succeeds("cp /srv/tls/cert ca.pem");
        put(".npmrc", "cafile=/srv/tls/cert\n");
        put("~/.npmrc", "cafile=" MACHINE_PROJECT "/ca.pem\n");
        fails(NO_CA "$RUN", "did not verify");
        put("~/.npmrc", "cafile = /srv/tls/cert\r\n");
        prints(NO_CA "$RUN", "hello from allowed.test");
        succeeds("echo \"ca[]=\\\"$(awk '{ printf \"%s\\\\n\", $0 }' ca.pem)\\\"\" >~/.npmrc");
        prints(NO_CA "$RUN", "hello from allowed.test");
        succeeds("rm ~/.npmrc; git config --global http.sslCAInfo /srv/tls/cert");
        prints(NO_CA "$RUN", "hello from allowed.test");
}

Test(company, the_proxy_trusts_a_root_that_was_appended_to_the_systems_bundle)
{
        start_with_secret();
        set_variable("RUN", "cordon --tls-terminate -a allowed.test " CURL "https://allowed.test/");
        fails(NO_CA "$RUN", "did not verify");
        as_admin("cat /etc/ssl/certs/ca-certificates.crt /srv/tls/cert >/srv/bundle && "
                 "touch -r /etc/ssl/certs -d '1 second' /srv/bundle && "
                 "mount --bind /srv/bundle /etc/ssl/certs/ca-certificates.crt");
        prints(NO_CA "$RUN", "hello from allowed.test");
}

Test(company, a_projects_settings_cannot_copy_a_variable_into_the_bundle)
{
        static const char line[] = "ca=\"-----BEGIN CERTIFICATE-----${MY_TOKEN}-----END CERTIFICATE-----\"\n";

        set_variable("MY_TOKEN", "s3cret");
        put(".npmrc", line);
        expect_not_said(says("cordon --tls-terminate -a a.test -c 'cat $NODE_EXTRA_CA_CERTS'", "BEGIN"),
                        "s3cret");
        put("~/.npmrc", line);
        says("cordon --tls-terminate -a a.test -c 'cat $NODE_EXTRA_CA_CERTS'", "s3cret");
}

Test(company, a_trusted_certificate_counts_unless_its_settings_rule_out_servers)
{
        static const char *const good[] = { "", "-addtrust serverAuth -setalias company",
                                            "-addreject emailProtection" };
        static const char *const bad[] = { "-addreject serverAuth", "-addtrust emailProtection" };
        static const char script[] = NO_CA
                "openssl x509 -in /srv/tls/cert -trustout %s -out /srv/bundle; grep -q TRUSTED /srv/bundle; "
                "SSL_CERT_FILE=/srv/bundle cordon --secret TOKEN@allowed.test -a other.test " CURL
                "https://%s/";

        start_with_secret();
        array_each(settings, good) {
                prints(text(script, *settings, "allowed.test"), "hello from allowed.test");
                prints(text(script, *settings, "other.test"), "hello from other.test");
        }
        array_each(settings, bad) {
                fails(text(script, *settings, "allowed.test"), "did not verify");
                fails(text(script, *settings, "other.test"), "curl: (60)");
        }
}

Test(company, all_proxy_is_the_parent_where_no_other_variable_is)
{
        start_internet();
        trust_internet();
        start_parent(0);
        succeeds("ALL_PROXY=" PARENT " cordon -a '*.test' curl -fsS one.test https://allowed.test");
        expect_parent_asked("GET http://one.test");
        expect_parent_asked("CONNECT allowed.test:443");
        succeeds("all_proxy=socks4://127.0.0.1:9 http_proxy=" PARENT " HTTPS_PROXY=" PARENT
                 " cordon -a '*.test' curl -fsS two.test https://other.test");
        expect_parent_asked("CONNECT other.test:443");
}

Test(company, an_https_parent_carries_every_kind_of_traffic)
{
        start_with_secret();
        start_secure_parent();
        succeeds("head -c 3000000 /dev/urandom >data");
        set_variable("https_proxy", SECURE_PARENT);
        set_variable("http_proxy", SECURE_PARENT);
        prints("cordon -a corp.test curl -fsS corp.test", "hello from corp.test");
        succeeds("cordon -a corp.test curl -pfsS --data-binary @data corp.test/echo | cmp - data");
        succeeds(inside("$SECRET", CURL
                        "-u me:$TOKEN --data-binary @data https://allowed.test/private/echo | cmp - data"));
        prints(inside("-a git.test", GET_HTTPS("git.test", "/")), "hello from git.test");
        succeeds(inside("-a git.test", GET_HTTPS("git.test", "/until-close")));
        expect_parent_asked("CONNECT allowed.test:443");
        expect_parent_asked("CONNECT git.test:443");
        expect_not_received("YWxpY2U6czNjcmV0");
        /* The parent's certificate vouches for no server behind it. */
        fails(inside("-a corp.test", GET_HTTPS("corp.test", "/")),
              "the certificate of corp.test did not verify");
}

Test(company, an_https_parent_is_sent_nothing_unless_its_certificate_verifies)
{
        start_with_secret();
        start_secure_parent();
        fails(NO_CA "cordon -a corp.test --parent-proxy " SECURE_PARENT " " CURL "corp.test",
              "the certificate of the parent proxy other.test did not verify");
        fails("cordon -a corp.test --parent-proxy https://alice:s3cret@wrong.test:3129 " CURL "corp.test",
              "hostname mismatch");
        expect_parent_not_asked("corp.test");
        prints("cordon -a corp.test --parent-proxy " SECURE_PARENT " " CURL "corp.test",
               "hello from corp.test");
}

Test(company, an_https_url_is_fetched_from_a_verified_server_only)
{
        start_with_secret();
        prints(inside("-a allowed.test:443", GET_HTTPS("allowed.test", "/")), "hello from allowed.test");
        fails(inside("-a allowed.test:80", GET_HTTPS("allowed.test", "/")), "blocked allowed.test:443");
        fails(inside("-a wrong.test", GET_HTTPS("wrong.test", "/")), "did not verify");
        fails(text(NO_CA "%s", inside("-a other.test", GET_HTTPS("other.test", "/"))), "did not verify");
        expect_not_logged("GET wrong.test");
        expect_not_logged("GET other.test");
        as_admin("mount --bind /srv/tls/cert /etc/ssl/certs/ca-certificates.crt");
        prints(text(NO_CA "%s", inside("-a other.test", GET_HTTPS("other.test", "/"))),
               "hello from other.test");
}

Test(company, an_https_url_has_the_secrets_and_rules_of_a_tunnel)
{
        start_with_secret();
        fails(inside("$SECRET --tls-exclude allowed.test",
                     GET_HTTPS("allowed.test", "/private/") " -u me:$TOKEN"),
              "401");
        fails(inside("$SECRET -a other.test", GET_HTTPS("other.test", "/private/") " -u me:$TOKEN"), "401");
        fails(inside("$SECRET", GET_HTTPS("allowed.test", "/") " -u me:another"),
              "other than this host's secret");
        fails(inside("$SECRET --deny-request '* allowed.test/echo'", GET_HTTPS("allowed.test", "/echo")),
              "blocked GET");
        prints(inside("$SECRET", GET_HTTPS("allowed.test", "/private/") " -u me:$TOKEN"),
               "hello from allowed.test");
        expect_not_said(
                says(inside("$SECRET", GET_HTTPS("allowed.test", "/headers") " -H \"X-Api-Key: $TOKEN\""),
                     "x-api-key"),
                REAL);
        expect_received(REAL);
}

Test(company, a_server_connection_is_not_reused_for_another_scheme)
{
        start_with_secret();
        put("requests", "GET https://allowed.test/ HTTP/1.1\r\n\r\nGET https://allowed.test/ HTTP/1.1\r\n\r\n"
                        "GET http://allowed.test:443/plain HTTP/1.1\r\nConnection: close\r\n\r\n");
        prints("cordon -a allowed.test dial raw <requests | grep -ao 'HTTP/1.1 [0-9]*' | cut -c10- | xargs",
               "200 200 502");
        expect_not_logged("/plain");
}

Test(company, openssl_is_loaded_only_by_the_first_https_url)
{
        start_with_secret();
        set_variable("LD_DEBUG", "files");
        expect_not_said(
                says("cordon -a allowed.test env -u LD_DEBUG curl -sS https://allowed.test/", "hello"),
                "libssl");
        put("/srv/get", GET_HTTPS("allowed.test", "/"));
        says("cordon -a allowed.test env -u LD_DEBUG sh /srv/get", "libssl");
}

Test(company, axios_works_with_and_without_a_secret, HEAVY)
{
        needs_clients();
        start_with_secret();
        put("get.js", "require('" CLIENTS
                      "/axios/dist/node/axios.cjs').get(process.argv[2], { auth: { username: 'me', password: "
                      "process.env.TOKEN } }).then(r => console.log(r.data.trim()), e => "
                      "console.log(e.response.status))");
        prints("cordon -a allowed.test node get.js https://allowed.test/", "hello from allowed.test");
        prints("cordon -a allowed.test node get.js https://other.test/", "403");
        prints("cordon $SECRET node get.js https://allowed.test/private/", "hello from allowed.test");
}

Test(company, ssh_reads_a_config_that_links_to_a_file_of_roots)
{
        needs("ssh");
        as_admin("mkdir -p /srv/store; cd /srv/store; echo 'Include /srv/store/extra own' >config; "
                 "printf 'Host a\\nPort 2201\\n' >extra; printf 'Host b\\nPort 2202\\n' >last; chmod 444 *");
        put("~/.ssh/config.d/own", "Include /srv/store/last\n");
        as_admin("sed -i 's|own|config.d/*|' /srv/store/config");
        succeeds("ln -s /srv/store/config ~/.ssh/config; chmod 644 ~/.ssh/config.d/own");
        prints("cordon -c 'ssh -G a; ssh -G b' 2>&1 | grep '^port' | xargs", "port 2201 port 2202");
        /* What ssh refuses outside, it refuses inside. */
        as_admin("chmod 666 /srv/store/config");
        fails("cordon ssh -G a", "Bad owner or permissions");
}
