/* Secrets: what the command is shown in their place. */
#include "hosts.h"
#include "secrets.h"

/* --- Masking --- */

Test(masking, a_variable_holds_a_fake_token_of_the_same_shape_that_differs_each_run)
{
        set_variable("GH_TOKEN", REAL);
        const char *first = succeeds("cordon --secret GH_TOKEN@a.test --clear-env printenv GH_TOKEN")->out;
        const char *second = succeeds("cordon --secret GH_TOKEN@a.test printenv GH_TOKEN")->out;

        cr_assert(strlen(first) == strlen(REAL "\n") && !strncmp(first, "ghp_", 4));
        cr_assert(strcmp(first, second) != 0 && !strstr(first, &REAL[30]) && !strstr(second, &REAL[30]));
}

Test(masking, the_real_value_is_nowhere_inside_or_in_what_cordon_prints)
{
        require_level(NAMESPACES);
        set_variable("TOKEN", REAL);
        set_variable("COPY", "https://me:" REAL "@a.test/");
        put("/srv/token", REAL "\r\n");
        put("/srv/look",
            "env; echo \"$@\"; cat /srv/token /proc/*/environ /proc/*/cmdline /dev/cordon/* 2>&1 | tr "
            "-cd '[:print:]'");
        says("cordon --keep-env TOKEN,COPY sh /srv/look", "COPY=https://me:" REAL);

        set_variable(
                "FLAGS",
                "--secret TOKEN@a.test --secret-file /srv/token@a.test --events events --env ALSO=" REAL);
        expect_not_said(says("cordon $FLAGS --debug --report sh /srv/look $TOKEN; cat events",
                             "COPY=https://me:ghp_"),
                        REAL);
        expect_not_said(says("cordon $FLAGS --env TOKEN=$TOKEN --show-policy", "secret = TOKEN@a.test"),
                        REAL);
        expect_not_said(
                succeeds("cordon $FLAGS --show-policy -c \"echo $TOKEN\"; cordon $FLAGS --show-policy --json "
                         "echo $TOKEN; cordon $FLAGS --explain /srv/token"),
                REAL);
        expect_not_said(stops("cordon --secret $TOKEN@a.test true", "name, not its value"), REAL);
        prints("cordon $FLAGS -c 'stat -c %a /srv/token; printf \"$TOKEN\\r\\n\" | cmp - /srv/token'", "600");
}

Test(masking, the_supervisor_dumps_no_core_and_init_has_no_copy)
{
        require_level(NAMESPACES);
        needs("python3 pgrep");
        put("~/search.py",
            "import re, sys\n"
            "memory, wanted = open(sys.argv[1] + '/mem', 'rb'), open('/home/user/token', 'rb').read()[16:]\n"
            "ranges = re.findall(r'^(\\w+)-(\\w+) rw', open(sys.argv[1] + '/maps').read(), re.M)\n"
            "print(any(end - start < 1 << 26 and memory.seek(start) and wanted in memory.read(end - start)\n"
            "          for start, end in ((int(a, 16), int(b, 16)) for a, b in ranges)))\n");
        put("~/token", REAL);
        struct job *job = start("exec cordon --secret-file ~/token@a.test -c 'echo ready; read never || :'");
        await(job, "ready");
        if (user_is_root()) {
                prints("python3 ~/search.py /proc/$(pgrep -ox cordon)", "True");
                prints("python3 ~/search.py /proc/$(pgrep -nx cordon)", "False");
        } else {
                fails("cat /proc/$(pgrep -ox cordon)/environ", "Permission denied");
        }
        finish(job, 0);
}

Test(masking, a_secret_that_is_left_out_is_withheld_not_shown)
{
        require_level(NAMESPACES);
        /* Neither its name nor its value looks like a secret, so only the rule can withhold it. */
        const char *value = "rhubarb-crumble";

        set_variable("WORD", value);
        put("/srv/token", value);
        prints("cordon -c 'echo $WORD; cat /srv/token'", text("%s\n%s", value, value));
        put(".cordon.ini", "secret = WORD@a.test\nsecret-file = /srv/token@a.test\n");
        prints("cordon -c 'echo ${WORD-unset}; cat /srv/token || echo hidden'", "unset\nhidden");
        succeeds("cordon --trust");
        expect_not_said(says("cordon -c '[ $WORD = $(cat /srv/token) ] && echo got $WORD'", "got "), value);
        put(MANAGED_FILE, "deny-env = WORD\ndeny-read = /srv/token\n");
        prints("cordon -c 'echo ${WORD-unset}; cat /srv/token || echo hidden'", "unset\nhidden");
}

Test(masking, mistakes_are_named)
{
        set_variable("TOKEN", REAL);
        refuses("--secret TOKEN", "NAME@HOST");
        refuses("--secret TOKEN@https://a.test/", "is a URL");
        refuses("--secret 'TOKEN@*'", "name the hosts");
        refuses("--secret TOKEN@a.test --net host", "--net host");
        refuses("--secret 'TOKEN@a.test extract=x'", "needs a (group)");
        refuses("--secret 'TOKEN@a.test extract=(x'", "missing closing parenthesis");
        refuses("--secret-file ~@a.test", "directory");
        succeeds("ln -s /etc/passwd planted; head -c 2M /dev/zero >~/large");
        refuses("--secret-file planted@a.test", "could have planted");
        refuses("--secret-file ~/large@a.test", "limit of 1 MiB");
        says("cordon --secret ABSENT@a.test true", "not set");
}

Test(masking, a_file_stays_masked_under_another_mount_and_when_the_host_replaces_it)
{
        require_level(NAMESPACES);
        put("/srv/keys/token", REAL);
        as_admin("mount --bind /srv/keys /mnt");
        prints("cordon cat /mnt/token", REAL);
        fails("cordon --secret-file /srv/keys/token@a.test cat /mnt/token", "Permission denied");

        struct job *job = start("cordon --secret-file /srv/keys/token@a.test -c 'old=$(cat /srv/keys/token); "
                                "echo ready; read go;"
                                " until [ $(cat /srv/keys/token) = $old ]; do sleep 0.02; done'");
        await(job, "ready");
        succeeds("echo renewed >/srv/keys/new; mv /srv/keys/new /srv/keys/token");
        type(job, "go\n");
        finish(job, 0);
}

Test(masking, report_names_the_secrets_that_are_still_visible)
{
        set_variable("ACME_API_KEY", "0123456789abcdef");
        set_variable("DATABASE_URL", "postgres://me:hunter2@db/app");
        set_variable("TOKEN", REAL);
        set_variable("GH_TOKEN", REAL);
        set_variable("ACME_TOKEN_FILE", "/run/token");
        set_variable("KEEP", "--keep-env ACME_API_KEY,ACME_TOKEN_FILE,DATABASE_URL,TOKEN");
        struct job *job =
                says("cordon --report $KEEP true 2>&1 | grep 'look like' | tr -d , | tr ' ;' '\\n' | "
                     "grep '^[A-Z_]*$' | sort | xargs",
                     "");
        expect_stdout(job, "ACME_API_KEY DATABASE_URL NAME TOKEN");
        expect_not_said(succeeds("cordon --report --no-defaults --deny-env 'ACME_*,DATABASE_URL,GH_TOKEN' "
                                 "--secret TOKEN@a.test true"),
                        "look like");
        expect_not_said(succeeds("cordon --report true"), "can read");
        expect_stderr(succeeds("cordon $KEEP true"), "");
}

/* --- Settings with secrets among them --- */

Test(blanking, lines_may_end_in_a_carriage_return_alone)
{
        require_level(MASKING_MOUNTS);
        put("~/.pypirc", "[pypi]\rusername = me\rpassword = one\rrepository = https://p.test/\r");
        prints("cordon cat ~/.pypirc | tr '\\r' ,",
               "[pypi],username = me,password = ,repository = https://p.test/,");
}

Test(blanking, npmrc_and_pypirc_keep_their_settings)
{
        require_level(MASKING_MOUNTS);
        put("~/.npmrc",
            "registry=https://me:one@r.test/\r\n//r.test/:_authToken = \"two\"\r\n;_auth=three\r\n"
            "//s.test/:_authToken=${NPM_TOKEN}\r\nfund=false\r\n");
        put("~/.pypirc", "[pypi]\nusername: __token__\npassword: four=\n[b]\nPassword =\n  five\nrepository "
                         "= https://p.test/\n");
        prints("cordon cat ~/.npmrc ~/.pypirc | tr -d '\\r'",
               "registry=https://r.test/\n//r.test/:_authToken = "
               "\"\"\n;_auth=\n//s.test/:_authToken=${NPM_TOKEN}\nfund=false\n"
               "[pypi]\nusername: __token__\npassword: \n[b]\nPassword =\n  \nrepository = https://p.test/");
        fails("cordon -c 'cat ~/.npmrc; false'", "blanked the secrets in " MACHINE_HOME "/.npmrc");
        says("cordon --explain ~/.npmrc", "without the secrets");
        says("cordon --allow-read ~/.npmrc cat ~/.npmrc", "two");
        expect_not_said(says("cordon -w ~ cat ~/.npmrc", "fund"), "two");
        fails("cordon --deny-read ~/.npmrc cat ~/.npmrc", hidden_error());
}

Test(blanking, a_project_cannot_use_it_to_read_what_the_command_could_not)
{
        require_level(MASKING_MOUNTS);
        as_admin("printf 'other\\ntoken=1\\n' >/srv/closed; chmod 0 /srv/closed");
        put("~/.ssh/key", "other\ntoken=1\n");
        put(".cordon.ini",
            "blank-secrets = /srv/closed\nblank-secrets = ~/.ssh/key\nblank-secrets = /proc/1/environ\n");
        expect_not_said(
                fails("A_TOKEN=1 cordon --allow-read ~ cat /srv/closed ~/.ssh/key", "Permission denied"),
                "other");
        as_admin("chmod 644 /srv/closed");
        prints("cordon cat /srv/closed", "other\ntoken=");
}

Test(blanking, every_file_that_git_would_read_is_blanked)
{
        require_level(MASKING_MOUNTS);
        needs("git");
        succeeds("git init -q; git config include.path ~/1; for n in $(seq 10); do"
                 " git config -f ~/$n include.path $((n + 1)); git config -f ~/$n remote.$n.url "
                 "https://ci:token@a.test;"
                 "done; git config extensions.worktreeConfig true;"
                 "git config --worktree remote.own.url https://ci:token@a.test");
        prints("git config --list | grep -c ci:token@a.test", "11");
        prints("cordon git config --list | grep -c =https://a.test", "11");
        prints("cordon --allow-git-config git config remote.own.url", "https://ci:token@a.test");

        succeeds("deep=.git/modules/$(seq -s/ 60); mkdir -p $deep; cp ~/1 $deep/config");
        prints("cordon git config -f .git/modules/$(seq -s/ 60)/config remote.1.url", "https://a.test");

        succeeds("printf '[include]\\npath = 1\\n%.0s' 1 2 3 >>~/1");
        stops("cordon true", "does it include itself?");
}

Test(blanking, a_checkouts_token_is_gone_and_harmless_keys_are_still_saved)
{
        require_level(MASKING_MOUNTS);
        needs("git");
        succeeds("git init -q; git config http.https://a.test/.extraheader 'AUTHORIZATION: basic "
                 "b25lOm9uZQ==';"
                 "git remote add origin https://ci:two@a.test/app; git config include.path ~/included;"
                 "git config -f ~/included http.extraheader 'Authorization: Bearer three'; mkdir sub");
        const char *before = succeeds("cat .git/config")->out;

        prints("cordon -C sub git config --get-regexp 'http|url'",
               "http.https://a.test/.extraheader \nremote.origin.url https://a.test/app\nhttp.extraheader ");
        prints("cordon -c 'git config user.name Me && git config pull.ff only && git config user.name &&"
               " ! grep -e b25l -e two .git/config'",
               "Me");
        expect_file(".git/config", text("%s[user]\n\tname = Me\n[pull]\n\tff = only\n", before));

        before = succeeds("cat .git/config")->out;
        exits("cordon git config core.pager x", 125, "core.pager");
        put("/srv/move",
            "{ printf '[user]\\nemail = \\\\\\n'; grep extraheader .git/config; cat .git/config; } "
            ">/tmp/new; cat /tmp/new >.git/config");
        expect_file(".git/config", before);
        prints("cordon sh /srv/move; git config -f .git/config --get-all user.email", "extraheader =");
        says("git config http.https://a.test/.extraheader", "b25l");
}

Test(blanking, an_included_file_is_found_however_its_path_is_spelled)
{
        static const char *const paths[] = { "extra", "./extra", "~/./extra", "~//extra" };

        require_level(MASKING_MOUNTS);
        needs("git");
        succeeds("git config -f ~/extra remote.a.url https://ci:token@a.test");
        array_each(path, paths) {
                succeeds(text("git config --global include.path '%s'", *path));
                prints("git config remote.a.url", "https://ci:token@a.test");
                prints("cordon git config remote.a.url", "https://a.test");
                prints("cordon --allow-read ~ git config remote.a.url", "https://a.test");
        }
}

Test(blanking, a_git_credential_goes_however_it_is_quoted_or_continued)
{
        static const char *const cases[][2] = {
                { "[remote \"a\"]\nurl = https://ci:AAA\\\nBBB@a.test/x\n", "remote.a.url=https://a.test/x" },
                { "[remote \"a\"]\nurl = \"https:/\\\r\n/ci:AAA\"BBB@a.test\n",
                  "remote.a.url=https://a.test" },
                { "[http]\nextraHeader = \\\n \"Authoriz\\\nation: Bearer AAA\\\nBBB\" # note\n",
                  "http.extraheader=" },
                { "[sendemail] smtpPass = \"AAA\\\"\\\n;BBB\"\n", "sendemail.smtppass=" },
                { "[imap]\npass = AAA#BBB\n# pass = AAA\n;extraheader = X-Api-Key: BBB\n", "imap.pass=" },
                { "[url \"https://ci:AAA@a.test\"]\ninsteadOf = b\n", "url.https://a.test.insteadof=b" },
        };

        require_level(MASKING_MOUNTS);
        needs("git");
        succeeds("git init -q");
        array_each(each, cases) {
                put(".git/config", (*each)[0]);
                prints("cordon -c 'git config user.name Me && git config --local --list &&"
                       " ! grep -e AAA -e BBB .git/config'",
                       text("%s\nuser.name=Me", (*each)[1]));
                expect_file(".git/config", text("%s[user]\n\tname = Me\n", (*each)[0]));
        }
        put(".git/config", "[a]\nnot git's syntax\ntoken = AAA\n");
        prints("cordon cat .git/config", "[a]\nnot git's syntax\ntoken = ");
}

Test(blanking, allow_read_is_suggested_only_where_it_would_help)
{
        require_level(MASKING_MOUNTS);
        put(".env", "API_TOKEN=" REAL "\n");
        says("cordon cat .env", "to show the real ones: --allow-read");
        says("cordon --allow-read .env cat .env", REAL);
        for (int i = 0; i < 2; i++) {
                struct job *job =
                        says(text("cordon --blank-secrets .env %s cat .env", i ? "--allow-read .env" : ""),
                             "/.env, by blank-secrets = ");

                expect_not_said(job, "--allow-read");
                expect_not_said(job, REAL);
        }
        expect_not_said(stops("probe without-namespaces cordon --isolation landlock --blank-secrets .env "
                              "--allow-read .env true",
                              "drop the rule"),
                        "--allow-read");
}

Test(blanking, holds_under_an_overlay_and_where_root_works_as_the_checkouts_owner)
{
        require_level(NAMESPACES);

        const char *command = "git config http.extraheader";

        needs("git");
        succeeds("git init -q; git config http.extraheader 'Authorization: Bearer one'; chmod 600 "
                 ".git/config");
        prints(text("cordon --overlay . %s", command), "");
        if (is_real_root())
                succeeds("chown -R 1001:127 .");
        prints(text("cordon -c 'git config user.name Me && %s'", command), "");
        says("cat .git/config", "Bearer one\n[user]\n\tname = Me");
}
