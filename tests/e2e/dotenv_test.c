/* The project's own secrets: fakes in .env files, blanks in settings, and git's view of both. */
#include "workspace.h"

#define LANDLOCK "probe without-namespaces cordon --isolation landlock"
#define ENV "PORT=3000\nAPP_SECRET=S3CRET-0123456789\n"
#define FAKED "PORT=3000\nAPP_SECRET=cordonfakecordonf\n"
#define NOTE "the secrets in /home/user/"

Test(dotenv, secret_values_become_the_same_fakes_in_every_run)
{
        require_level(MASKING_MOUNTS);
        put(".env",
            "\xef\xbb\xbfPORT=3000\r\nexport STRIPE_KEY = \"sk_live_S3CRET0123456789ab\" # live\r\n"
            "DATABASE_URL=postgres://me:S3CRET@db.test/app\r\n# OLD_TOKEN=S3CRET\r\nDB_PASSWORD=changeme\r\n"
            "VITE_API_KEY=AIzaPublic0123456789abcdef\r\nsmtp_pass='a b "
            "S3CRET'\r\nCOPY_SECRET=${DB_PASSWORD}\r\n"
            "AES_KEY=0123456789abcdef0123456789abcdef\r\n"
            "PEM=\"-----BEGIN PRIVATE KEY-----\nS3CRET\n-----END PRIVATE KEY-----\"\r\n");
        for (int run = 0; run < 2; run++)
                prints("cordon cat .env",
                       "\xef\xbb\xbfPORT=3000\r\nexport STRIPE_KEY = \"sk_live_cordonfakecordonfa\" # "
                       "live\r\n"
                       "DATABASE_URL=postgres://me:fakefa@db.test/app\r\n# "
                       "OLD_TOKEN=fakefa\r\nDB_PASSWORD=changeme\r\n"
                       "VITE_API_KEY=AIzaPublic0123456789abcdef\r\nsmtp_pass='cordonfake'\r\nCOPY_SECRET=${"
                       "DB_PASSWORD}\r\n"
                       "AES_KEY=deadbeefdeadbeefdeadbeefdeadbeef\r\n"
                       "PEM=\"-----BEGIN PRIVATE KEY-----fakefake-----END PRIVATE KEY-----\"\r\n");
        says("cordon --allow-read .env cat .env", "S3CRET");
        expect_not_said(succeeds("cordon --allow-read '*' -w './.*' cat .env"), "S3CRET");
}

Test(dotenv, an_application_still_boots, HEAVY)
{
        require_level(MASKING_MOUNTS);
        needs("node");
        put(".env", ENV);
        prints("cordon node --env-file=.env -p 'process.env.PORT + \" \" + process.env.APP_SECRET'",
               "3000 cordonfakecordonf");
}

Test(dotenv, each_in_the_project_is_found)
{
        static const char *const files[] = { ".env.local", ".env.production", "apps/web/.env",
                                             "packages/services/api/.env" };

        require_level(MASKING_MOUNTS);
        make_repository(".");
        array_each(file, files)
                put(*file, ENV);
        put(".env.example", "API_TOKEN=abc123\nAPP_SECRET=your-secret-here\n");
        prints("grep -rl S3CRET . | wc -l", "4");
        exits("cordon grep -rl S3CRET .", 1, "");
        exits("cd src; cordon grep -rl S3CRET ..", 1, "");
        exits("cordon --overlay . grep -rl S3CRET .", 1, "");
        prints("cordon sh -c 'echo >>.env.example; head -1 .env.example'", "API_TOKEN=abc123");
}

Test(dotenv, one_that_cannot_be_searched_is_hidden)
{
        require_level(NESTED_DENY);
        succeeds("printf '\\xff\\xfeA\\0=\\0' >.env");
        fails("cordon cat .env", "Permission denied");
        fails("cordon truncate -s 2M .env.large; cordon cat .env.large", "Permission denied");
        succeeds("for i in {1..1100}; do echo TOKEN=S3CRET >.env.$i; done; ulimit -n 1024");
        exits("ulimit -n 1024; cordon -q grep -rsl S3CRET .", 2, "");
}

Test(dotenv, no_run_can_show_the_real_values_to_the_next)
{
        require_level(MASKING_MOUNTS);
        make_repository(".");
        put("a/b/c/d/.env", ENV);
        put("real", ENV);
        put(".env", ENV);
        succeeds("ln -s real .env.linked; echo '.env*' >.gitignore");
        prints("cordon sh -c 'mv .env x; ln .env y; rm .env.linked; mv real z; mv a w; git add -f .env; git "
               "commit -qm x >&2;"
               "touch a/file a/b/file a/b/c/file; chmod 100 a; git init -q src; echo tried'",
               "tried");
        expect_not_said(says("cordon sh -c 'chmod 700 a; cat a/b/c/d/.env .env real; true'", FAKED FAKED),
                        "S3CRET");
        prints("chmod 700 a; cordon cat a/b/c/d/.env", FAKED);
        exits("cordon sh -c 'git log -p --all | grep S3CRET || grep -rs S3CRET . || exit 1'", 1, "");
        expect_not_said(run("cd src; cordon --allow-read ~ cat ../.env"), "S3CRET");
        prints("cd src; cordon --allow-read ~ cat ../.env", FAKED);
}

Test(dotenv, git_never_adds_an_untracked_one)
{
        require_level(MASKING_MOUNTS);
        make_repository(".");
        put("sub dir/.env", ENV);
        put("new", "");
        succeeds("cp .git/info/exclude /srv/exclude; cordon git add -A");
        prints("git ls-files | xargs", "README new src/main.c");
        fails("cordon git add -f 'sub dir/.env'", "add it outside");
        fails("cordon env -i git add -f 'sub dir/.env'", "hidden-by-cordon");
        succeeds("cmp .git/info/exclude /srv/exclude; ! git ls-files | grep env");
        expect_absent(".git/info/attributes");
}

Test(dotenv, a_line_of_gitignore_with_blanks_is_read_as_git_reads_it)
{
        static const char *const lines[] = { "  .env\n", ".env\t\n", ".env\r \n", ".env \r\n" };

        require_level(MASKING_MOUNTS);
        make_repository(".");
        put(".env", ENV);
        array_each(line, lines) {
                put(".gitignore", *line);
                prints("cordon git add -A && git ls-files | xargs", ".gitignore README src/main.c");
        }
}

Test(dotenv, git_takes_a_tracked_one_for_unchanged)
{
        require_level(MASKING_MOUNTS);
        make_repository(".");
        put(".env", ENV);
        put(".npmrc", "//a.test/:_authToken=S3CRET\n");
        put(".gitattributes", ".env filter=rot13\n");
        succeeds("git config filter.rot13.clean 'tr A-Z N-ZA-M'; git config filter.rot13.smudge 'tr A-Z "
                 "N-ZA-M';"
                 "git add .; git commit -qm secrets; git rev-parse HEAD:.env HEAD:.npmrc >/srv/ids");
        prints("cordon sh -ec 'git status -s; git diff; echo two >README; git stash -q; git stash pop -q; "
               "git add -A;"
               "git add --renormalize .; git commit -qam second; git reset -q --hard HEAD; git status -s'",
               "");
        succeeds("git rev-parse HEAD:.env HEAD:.npmrc | cmp - /srv/ids");
        prints("git status -s", "");

        /* The user's change is not committed with fake values, and the host still sees it. */
        succeeds("echo MORE_TOKEN=S3CRET >>.env; echo three >README; cordon git commit -qam third");
        succeeds("git rev-parse HEAD:.env HEAD:.npmrc | cmp - /srv/ids");
        prints("git status -s", " M .env");
}

Test(dotenv, without_namespaces_a_real_secret_stops_the_run)
{
        put(".env", "PORT=3000\nDB_PASSWORD=changeme\n");
        succeeds(LANDLOCK " cat .env");
        put(".env", ENV);
        stops(LANDLOCK " cat .env", "--allow-read /home/user/project/.env");
        prints(LANDLOCK " --allow-read .env cat .env", ENV);
}

Test(dotenv, blanking_covers_the_projects_settings_and_nested_repositories)
{
        require_level(MASKING_MOUNTS);
        make_repository(".");
        make_repository("vendor/lib");
        put(".npmrc", "save-exact=true\n//a.test/:_authToken=S3CRET\n");
        put("web/.npmrc", "_auth=S3CRET\n");
        put("gradle.properties", "signing.password=S3CRET\\\n  S3CRET\norg.gradle.parallel=true\n");
        put(".cargo/config.toml", "[registries]\na = { index = \"x\", token = \"S3CRET\" "
                                  "}\n[registry]\ntoken = \"S3CRET\" # mine\n");
        succeeds("git -C vendor/lib remote add origin https://me:S3CRET@a.test/r");
        prints("grep -rl S3CRET . | wc -l", "5");
        exits("cordon grep -rl S3CRET .", 1, "");
        prints("cordon cat .cargo/config.toml",
               "[registries]\na = { index = \"x\", token = \"\" }\n[registry]\ntoken = \"\" # mine");
        prints("cordon git -C vendor/lib remote get-url origin", "https://a.test/r");
}

Test(dotenv, blank_secrets_holds_beside_allow_read_and_says_when_it_finds_nothing)
{
        require_level(MASKING_MOUNTS);
        put("~/settings.xml",
            "<settings>\n<!-- <password>S3CRET</password> -->\n<server><username>me</username>\n"
            "<password>\n S3CRET\n</password><passphrase><![CDATA[S3<CRET]]></passphrase>\n"
            "<property><name>Private-Token</name><value>S3CRET</value></property></server></settings>\n");
        put("mail.conf", "SMTP_HOST=a.test\nSMTP_PASS=S3CRET\n");
        put("plain", "nothing\n");
        expect_not_said(
                says("cordon --blank-secrets ~/settings.xml --allow-read ~/settings.xml cat ~/settings.xml",
                     "<username>me<"),
                "S3");
        says("cordon --blank-secrets ~/settings.xml cat ~/settings.xml", "<passphrase><![CDATA[]]>");
        prints("cordon --blank-secrets mail.conf cat mail.conf", "SMTP_HOST=a.test\nSMTP_PASS=");
        says("cordon --blank-secrets plain true", "finds no secret");
        /* A project's file can't use blank-secrets to show a hidden file. */
        put(".cordon.ini", "blank-secrets = ~/settings.xml\n");
        fails("cordon cat ~/settings.xml", hidden_error());
}

Test(dotenv, blanking_is_told_of_when_and_only_when_the_file_was_read)
{
        require_level(MASKING_MOUNTS);
        put("~/.npmrc", "_auth=S3CRET\n");
        put(".env", ENV);
        expect_stderr(exits("cordon false", 1, ""), "");
        expect_stderr(succeeds("cordon sh -c 'ls -l .env; cat ~/.npmrc'"), "");
        expect_not_said(fails("cordon sh -c 'cat ~/.npmrc; false'", NOTE ".npmrc"), ".env");
        says("cordon cat .env", NOTE "project/.env");
        expect_stderr(succeeds("cordon -q cat .env"), "");
        for (int command = 0; command < 2; command++) {
                says("cordon --session s cat .env", NOTE "project/.env");
                expect_stderr(exits("cordon --session s false", 1, ""), "");
        }
        succeeds("cordon --stop s; rm .env");
        expect_stderr(exits(LANDLOCK " false", 1, ""), "");
        fails(LANDLOCK " sh -c 'cat $NPM_CONFIG_USERCONFIG; false'", NOTE ".npmrc");
}

Test(dotenv, an_absent_one_can_be_denied_both_ways)
{
        require_level(NESTED_DENY);
        put("file", "");
        fails("cordon --deny-read .env --deny-write .env sh -c 'echo x >.env'", ".env");
        expect_absent(".env");
}

Test(dotenv, ordinary_settings_beside_a_secrets_name_stay)
{
        put(".env", "ACCESS_TOKEN_EXPIRE_SECONDS=31536000\nSESSION_TOKEN_TTL_MS=86400000\nJWT_TOKEN_EXPIRES_"
                    "IN=15minutes\n"
                    "MAX_TOKEN=128000\nAUTH_STRATEGY=database\nAUTH_USER_MODEL=accounts.User\n"
                    "AUTH0_SCOPE=\"openid profile "
                    "email\"\nPASSWORD_HASHER=argon2id\nPASSWORD_RESET_EMAIL=noreply@example.com\n"
                    "REDIS_QUEUE_KEY=jobs:default\nGOOGLE_APPLICATION_CREDENTIALS=service-account.json\n"
                    "JWT_PRIVATE_KEY=keys/private.pem\nCONTRACT=0x6B175474E89094C44Da98b954EedeAC495271d0F\n"
                    "PRICE=price_1Qz7Lp2Xk9Vb4Nc8Rt1Ky6Hd\nIMAGE=node:20@sha256:0123abcd\nAPI_KEY=your-api-"
                    "key-here\n");
        put(".env.example", "DATABASE_URL=postgresql://johndoe:randompassword@localhost/db\n");
        expect_stderr(succeeds("cordon sh -c 'cat .env .env.example' | cmp - <(cat .env .env.example)"), "");
}

Test(dotenv, secrets_in_rarer_forms_and_files_are_found_too)
{
        require_level(MASKING_MOUNTS);
        put("prod.env",
            "DB_PASSWORD_PROD=LEAK\nPASSWORD1=$uperLEAK9\nPASSWORD2=/LEAKLEAK\nPW=LEAK\nMNEMONIC=\"a LEAK "
            "b\"\n"
            "ADMIN_PASSWORD=Your-LEAK-2024\nDSN=me:LEAK@tcp(db:3306)/app\nMAP=https://a.test/?key=LEAKLEAK\n"
            "DB=postgres://me:a/LEAK@db/app\nVAULT_SECRET_ID=LEAK\n");
        put(".envrc", "export ACME_TOKEN=LEAK\n");
        put("gradle.properties",
            "gpr.key=LEAKLEAK\nsigningKey=LEAKLEAK\nKEYSTORE_PASSWORD_RELEASE=LEAK\nsigning.password LEAK\n");
        put("~/.gradle/init.gradle", "credentials { password \"LEAKLEAK\" }\n");
        put("~/.gitconfig", "[http]\nproxy = me:LEAK@proxy.test:80\n[alias]\npass = log\n[user]\nsigningKey "
                            "= 0123456789ABCDEF\n");
        prints("cordon grep -rh LEAK ~ || true", "");
        says("cordon cat ~/.gitconfig", "pass = log\n[user]\nsigningKey = 0123456789ABCDEF");
}
