/* --ssh-agent and --ssh-sign. A second ssh-agent holds the servers' keys, so most tests need no sshd. */
#include <fcntl.h>

#include "base/buffer.h"
#include "settings.h"

#define AGENT "cordon --ssh-agent git.test "
#define AS_SERVER "SSH_AUTH_SOCK=/tmp/agents/server "
#define KNOWN_HOSTS "~/.ssh/known_hosts"

/* The user's key is ~/.ssh/key, and is in their agent. */
static void start_agent(const char *type)
{
        needs("ssh ssh-agent ssh-add ssh-keygen python3");
        set_variable("SSH_AUTH_SOCK", "/tmp/agents/user");
        await(start("mkdir -p /tmp/agents; exec ssh-agent -D -a $SSH_AUTH_SOCK"), "Agent pid");
        succeeds(text("mkdir -pm 700 ~/.ssh; ssh-keygen -qt %s -N '' -C mine -f ~/.ssh/key; ssh-add -q "
                      "~/.ssh/key",
                      type));
}

/* Makes NAME.pub, and a key exchange of that server's in NAME.proof. */
static void make_server(const char *name, const char *type)
{
        succeeds(text("n=%s; ssh-keygen -qt %s -N '' -C '' -f $n; export " AS_SERVER "; ssh-add -q $n;"
                      "agent-client prove $n.pub $n.pub >$n.proof",
                      name, type));
}

static void start_agents(const char *type)
{
        start_agent(type);
        await(start("exec ssh-agent -D -a /tmp/agents/server"), "Agent pid");
        make_server("git", "ed25519");
        make_server("other", "ed25519");
        succeeds("{ echo git.test $(cat git.pub); echo other.test $(cat other.pub); } >" KNOWN_HOSTS);
}

#define login_with(flags, name) text("cordon %s agent-client bind:%s.proof login:%s.proof", flags, name, name)
#define logs_in(flags, name) quietly_prints(login_with(flags, name), "ok ok")
#define is_refused(flags, name, why) expect_said(prints(login_with(flags, name), "refused refused"), why)

Test(ssh, a_login_is_signed_for_the_named_hosts_alone)
{
        start_agents("ed25519");
        logs_in("--ssh-agent git.test", "git");
        is_refused("--ssh-agent git.test -a other.test", "other", "no allowed host of --ssh-agent");
        logs_in("--ssh-agent GIT.test,other.test", "other");
        is_refused("--ssh-agent git.test,other.test --deny-domain other.test", "other", "no allowed host");
        is_refused("--ssh-sign", "git", "(to allow: --ssh-agent HOST)");
}

Test(ssh, a_login_must_be_for_the_session_that_was_proved)
{
        static const char *const cases[][3] = {
                { "bind:git.proof hostbound:git.proof:git.proof", "ok ok", "" },
                { "login:git.proof", "refused", "OpenSSH 8.9" },
                { "bind:git.proof login:other.proof", "ok refused", "another session" },
                { "bind:git.proof hostbound:git.proof:other.proof", "ok refused", "another server" },
                { "bind:git.proof otherkey:git.proof", "ok refused", "another key" },
                { "bind:git.proof text:anything", "ok refused", "neither a login nor" },
                { "bind:git.proof bind:git.proof login:git.proof", "ok refused refused", "two sessions" },
                { "bind:forged.proof login:forged.proof", "refused refused", "signature is invalid" },
                { "forward:git.proof login:git.proof type:11 sshsig:git", "refused refused refused refused",
                  "ForwardAgent" },
                { "forward:git.proof bind:git.proof login:git.proof", "refused refused refused",
                  "ForwardAgent" },
                { "huge:", "refused", "256 KiB" },
        };

        start_agents("ed25519");
        succeeds(AS_SERVER "agent-client prove other.pub git.pub >forged.proof");
        array_each(each, cases)
                expect_said(prints(text(AGENT "--ssh-sign agent-client %s", (*each)[0]), (*each)[1]),
                            (*each)[2]);
}

Test(ssh, each_type_of_host_key_is_verified)
{
        static const char *const types[] = { "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521", "rsa -b 2048" };

        start_agents("ed25519");
        array_each(type, types) {
                succeeds("rm -f real* fake*");
                make_server("real", *type);
                make_server("fake", *type);
                succeeds("echo git.test $(cat real.pub) >" KNOWN_HOSTS "; " AS_SERVER
                         "agent-client prove fake.pub real.pub >fake.proof");
                logs_in("--ssh-agent git.test", "real");
                is_refused("--ssh-agent git.test", "fake", "signature is invalid");
        }
}

Test(ssh, sha1_proves_nothing_and_signs_nothing)
{
        start_agents("rsa -b 2048");
        make_server("rsa", "rsa -b 2048");
        succeeds("echo git.test $(cat rsa.pub) >>" KNOWN_HOSTS "; export " AS_SERVER ";"
                 "agent-client prove rsa.pub rsa.pub 2 >sha256.proof;"
                 "agent-client prove rsa.pub rsa.pub 0 >sha1.proof;"
                 "agent-client prove git.pub git.pub 0 20 >short.proof");
        logs_in("--ssh-agent git.test", "sha256");
        is_refused("--ssh-agent git.test", "sha1", "SHA-1");
        is_refused("--ssh-agent git.test", "short", "SHA-1");
        prints("agent-client sha1:git.proof", "ok");
        expect_said(
                prints(AGENT "--events ~/events agent-client bind:git.proof sha1:git.proof", "ok refused"),
                "SHA-1");
        expect_not_said(succeeds("grep '\"ssh\"' ~/events"), "\"allow\"");
}

Test(ssh, known_hosts_is_read_as_ssh_reads_it)
{
        static const struct {
                const char *host, *lines; /* for printf(1), with the key for each %s */
                bool is_known;
        } cases[] = {
                { "git.test", "\\xef\\xbb\\xbf a.test,GIT.Test\\t%s comment\\r\\n", true },
                { "git.test", "garbage\\n|1|x\\n@odd git.test\\n*.te?t,!other.test %s", true },
                { "git.test", "*.test,!git.* %s", false },
                { "git.test", "#,git.test %s", false },
                { "git.test", "agit.test,git.test.evil,[g]it.test %s", false },
                { "git.test", "@cert-authority git.test %s", false },
                { "git.test", "git.test %s\\n@revoked * %s", false },
                { "git.test", "[git.test]:2222 %s", false },
                { "git.test:2222", "[git.test]:2222 %s", true },
                { "git.test:2222", "[*.test]:2222 %s", true },
                { "git.test:2222", "[git.test]:2223 %s", false },
                { "git.test:2222", "git.test %s", true },
                { "git.test:2222", "git.test %s\\n[git.test]:2222 $(cat other.pub)", false },
                { "203.0.113.10", "203.0.113.10 %s", true },
                { "'[2001:db8::10]:2222'", "[2001:db8::10]:2222 %s", true },
        };

        start_agents("ed25519");
        array_each(each, cases) {
                succeeds(text("k=$(cat git.pub); f=\"%s\"; printf \"${f//%%s/$k}\" >" KNOWN_HOSTS,
                              each->lines));
                prints(login_with(text("--ssh-agent %s", each->host), "git"),
                       each->is_known ? "ok ok" : "refused refused");
        }
}

Test(ssh, hashed_and_system_wide_entries_count)
{
        start_agents("ed25519");
        succeeds("echo [port.test]:2222 $(cat git.pub) >>" KNOWN_HOSTS "; ssh-keygen -qH -f " KNOWN_HOSTS
                 "; rm " KNOWN_HOSTS ".old; ! grep -F .test " KNOWN_HOSTS);
        logs_in("--ssh-agent git.test", "git");
        logs_in("--ssh-agent port.test:2222", "git");
        is_refused("--ssh-agent git.test", "other", "no allowed host");
        put("/etc/ssh/ssh_known_hosts", succeeds("cat " KNOWN_HOSTS "; rm " KNOWN_HOSTS)->out);
        logs_in("--ssh-agent git.test", "git");
}

Test(ssh, a_certificate_needs_its_authority_its_host_and_its_time)
{
        static const struct {
                const char *options;
                bool is_valid;
        } cases[] = {
                { "-s ca -h -n other.test", false },
                { "-s ca -h", false },
                { "-s ca -n git.test", false },
                { "-s ca -h -n git.test -V -2d:-1d", false },
                { "-s ca -h -n git.test -V +1d:+2d", false },
                { "-s ca -h -n git.test -O critical:odd", false },
                { "-s other -h -n git.test", false },
                { "-s ca -h -n a.test,git.test -V -1d:+1d", true },
        };
        const char *prove = AS_SERVER "agent-client prove git.pub git-cert.pub >cert.proof";

        start_agents("ed25519");
        succeeds("ssh-keygen -qt ecdsa -N '' -f ca; echo @cert-authority '*.test' $(cat ca.pub) "
                 ">" KNOWN_HOSTS);
        array_each(each, cases) {
                succeeds(text("ssh-keygen -q -I name %s git.pub; %s", each->options, prove));
                prints(login_with("--ssh-agent git.test", "cert"),
                       each->is_valid ? "ok ok" : "refused refused");
        }
        succeeds("LC_ALL=C sed s/a.test/b.test/ cert.proof >altered.proof");
        is_refused("--ssh-agent git.test", "altered", "no allowed host");
        succeeds("echo @revoked '*' $(cat ca.pub) >>" KNOWN_HOSTS);
        is_refused("--ssh-agent git.test", "cert", "@revoked");
        succeeds("echo git.test $(cat git.pub) >" KNOWN_HOSTS);
        logs_in("--ssh-agent git.test", "cert");
}

Test(ssh, a_known_hosts_that_a_sandbox_could_write_only_revokes)
{
        start_agents("ed25519");
        logs_in("--ssh-agent git.test", "git");
        succeeds("mkdir ~/dotfiles; mv " KNOWN_HOSTS " ~/dotfiles; ln -s ~/dotfiles/known_hosts ~/.ssh");
        prints(login_with("--ssh-agent git.test", "git"), "ok ok");
        succeeds("cordon -C ~/dotfiles true");
        is_refused("--ssh-agent git.test", "git", "a sandbox could have written /home/user/.ssh/known_hosts");
        succeeds("echo git.test $(cat git.pub) >" KNOWN_HOSTS "2");
        prints(login_with("--ssh-agent git.test", "git"), "ok ok");
        succeeds("echo @revoked '*' $(cat git.pub) >>" KNOWN_HOSTS);
        is_refused("--ssh-agent git.test", "git", "@revoked");
}

Test(ssh, nor_does_one_count_that_this_run_can_write)
{
        require_level(NESTED_DENY);
        start_agents("ed25519");
        prints(login_with("-w ~ --ssh-agent git.test", "git"), "ok ok");
        succeeds("cordon --no-defaults -w ~ --unprotect ~/.ssh touch " KNOWN_HOSTS);
        is_refused("--no-defaults -w ~ --unprotect ~/.ssh --ssh-agent git.test", "git",
                   "a sandbox could have written");
        is_refused("-w " KNOWN_HOSTS " --ssh-agent git.test", "git", "a sandbox could have written");
}

Test(ssh, nor_does_one_that_a_writable_config_names)
{
        start_agents("ed25519");
        put("~/.ssh/config", "Include ~/dotfiles/ssh\n");
        put("~/dotfiles/ssh", "Include more\n");
        put("~/.ssh/more", "UserKnownHostsFile ~/hosts\n");
        succeeds("mv " KNOWN_HOSTS " ~/hosts");
        logs_in("--ssh-agent git.test", "git");
        is_refused("-w ~/dotfiles --ssh-agent git.test", "git", "no allowed host");
}

Test(ssh, a_known_hosts_that_the_config_names_counts_for_its_hosts)
{
        static const struct {
                const char *config;
                bool counts;
        } cases[] = {
                { "UserKnownHostsFile /dev/null ~/.ssh/hosts", true },
                { "Host a *.TEST\r\n\tuserknownhostsfile=\"%d/.ssh/hosts\" # mine\r\n", true },
                { "Host alias\nUserKnownHostsFile ~/.ssh/hosts\nHostName git.test", true },
                { "Include config\nInclude ~/.ssh/mo*", true },
                { "Host other.test\nInclude more", false },
                { "Host * !git.test\nUserKnownHostsFile ~/.ssh/hosts", false },
                { "Host a\nUserKnownHostsFile ~/.ssh/hosts\nHost b\nHostName git.test", false },
                { "Host git.test\nMatch user root\nUserKnownHostsFile ~/.ssh/hosts", false },
        };

        start_agents("ed25519");
        succeeds("mv " KNOWN_HOSTS " ~/.ssh/hosts");
        put("~/.ssh/more", "UserKnownHostsFile ~/.ssh/hosts\n");
        array_each(each, cases) {
                put("~/.ssh/config", each->config);
                prints(login_with("--ssh-agent git.test", "git"), each->counts ? "ok ok" : "refused refused");
                prints(AGENT "-c 'head -c 8 ~/.ssh/hosts || :'", each->counts ? "git.test" : "");
        }
}

Test(ssh, the_config_shows_no_private_key_and_nothing_that_a_sandbox_chose)
{
        start_agents("ed25519");
        put("~/.ssh/config",
            "Include k* ~/dotfiles/ssh\nIdentityFile ~/.ssh/key\nIdentityFile ~/dotfiles/id\n");
        put("~/dotfiles/ssh", "UserKnownHostsFile ~/hosts\n");
        put("~/private", "private");
        succeeds("mv " KNOWN_HOSTS " ~/hosts; ln -s ~/private ~/dotfiles/id.pub");
        logs_in("--ssh-agent git.test", "git");
        succeeds(AGENT "cat ~/hosts ~/private");
        fails(AGENT "cat ~/.ssh/key", "cat: ");
        fails(AGENT "--deny-read ~/hosts cat ~/hosts", "cat: ");
        succeeds("cordon -C ~/dotfiles true");
        is_refused("--ssh-agent git.test", "git", "no allowed host");
        fails(AGENT "cat ~/hosts", "cat: ");
        fails(AGENT "cat ~/private", "cat: ");
}

Test(ssh, ssh_does_not_try_to_update_the_read_only_known_hosts)
{
        const char *options = "ssh -G git.test 2>&1 | grep -e ^updatehostkeys -e ^port\\  | sort";

        require_level(PROTECTING_MOUNTS);
        start_agents("ed25519");
        put("/etc/ssh/ssh_config", "Host *\n Port 2222\n UpdateHostKeys yes\n");
        prints(text("cordon %s", options), "port 2222\nupdatehostkeys true");
        prints(text(AGENT "%s", options), "port 2222\nupdatehostkeys false");
}

Test(ssh, the_config_is_adjusted_only_where_that_changes_no_file)
{
        const char *path = "ssh -G git.test 2>&1 | grep -i ^controlpath || :";

        require_level(PROTECTING_MOUNTS);
        start_agents("ed25519");
        put("ssh/config", "ControlPath /tmp/control\n");
        succeeds("ln -s $PWD/ssh/config ~/.ssh");
        prints(text("cordon %s", path), "controlpath /tmp/control");
        prints(text(AGENT "%s", path), "");
        prints(AGENT "cat ssh/config", "ControlPath /tmp/control");
        succeeds("mv ~/.ssh ~/old; ln -s $PWD/ssh ~/.ssh");
        prints(AGENT "cat ssh/config", "ControlPath /tmp/control");
        succeeds("rm ~/.ssh; mkdir ~/.ssh; echo SetEnv TOKEN=ghp_$(printf a1B2%.0s {1..9}) >~/.ssh/config");
        says(AGENT "cat ~/.ssh/config", "a1B2a1B2");
        expect_not_said(says(AGENT "--blank-secrets ~/.ssh/config cat ~/.ssh/config", "SetEnv"), "a1B2a1B2");
        fails(AGENT "--deny-read ~/.ssh/config cat ~/.ssh/config", "cat: ");
}

Test(ssh, the_run_stops_without_openssl)
{
        start_agents("ed25519");
        succeeds("cordon --ssh-sign true");
        as_admin("for f in /usr/lib*/{,*/}libssl.so.?; do ! test -e $f || mount --bind /dev/null $f; done");
        succeeds("cordon true");
        stops("cordon --ssh-sign touch ran", "needs OpenSSL");
        stops("cordon --session s --ssh-sign touch ran", "needs OpenSSL");
        expect_absent("ran");
}

Test(ssh, the_run_stops_under_another_seccomp_listener)
{
        require_level(NAMESPACES);
        allow_for_inner_cordon();
        start_agents("ed25519");
        /* Root may not nest. */
        const char *outer = user_is_root() ? "cordon --user 4321" : "cordon";
        succeeds(text("%s --allow-nesting --ssh-sign cordon true", outer));
        expect_said(
                stops(text("%s --allow-nesting --ssh-sign cordon --ssh-sign true", outer), "one listener"),
                "--ssh-sign");
}

Test(ssh, keys_are_never_added_removed_or_locked)
{
        start_agents("ed25519");
        says(AGENT "ssh-add -l", "mine");
        fails(AGENT "ssh-add other", "blocked ssh add");
        fails(AGENT "ssh-add -d ~/.ssh/key.pub", "blocked ssh remove");
        expect_said(run(AGENT "ssh-add -D"), "blocked ssh remove");
        put("ask", "#!/bin/sh\necho password\n");
        fails("chmod +x ask; SSH_ASKPASS_REQUIRE=force SSH_ASKPASS=./ask " AGENT "ssh-add -x",
              "blocked ssh lock");
        prints("ssh-add -l | cut -d' ' -f3", "mine");
}

Test(ssh, the_agents_own_limits_on_a_key_still_hold)
{
        start_agents("ed25519");
        succeeds("ssh-add -qD; ssh-add -q -H " KNOWN_HOSTS " -h git.test ~/.ssh/key");
        logs_in("--ssh-agent git.test,other.test", "git");
        prints(login_with("--ssh-agent git.test,other.test", "other"), "ok refused");
}

Test(ssh, no_other_unix_socket_opens)
{
        const char *connect =
                "python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])'";
        const char *listen =
                "python3 -c 'import socket; socket.create_server(\"own\", family=socket.AF_UNIX)'";

        start_agents("ed25519");
        await(start("exec ssh-agent -D -a $PWD/host.sock"), "Agent pid");
        succeeds(AGENT "-c 'test -S $SSH_AUTH_SOCK'");
        fails(text(AGENT "%s host.sock", connect), "blocked connecting to");
        fails(text(AGENT "%s $SSH_AUTH_SOCK", connect), "Error");
        fails(text(AGENT "%s", listen), "--unix-sockets private");
        fails(AGENT "python3 -c 'import socket; socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)'",
              "permitted");
        succeeds(text("rm own; " AGENT "--unix-sockets private %s", listen));
        logs_in("--ssh-agent git.test --unix-sockets private", "git");
        logs_in("--ssh-agent git.test --net host", "git");
}

Test(ssh, the_hosts_agent_is_hidden_even_where_all_sockets_open)
{
        require_level(NESTED_DENY);
        start_agents("ed25519");
        await(start("exec ssh-agent -D -a $PWD/agent"), "Agent pid");
        set_variable("SSH_AUTH_SOCK", MACHINE_PROJECT "/agent");
        succeeds("ssh-add -q ~/.ssh/key; cordon --unix-sockets all ssh-add -l");
        logs_in("--ssh-agent git.test --unix-sockets all", "git");
        fails(AGENT "--unix-sockets all env SSH_AUTH_SOCK=$PWD/agent ssh-add -l", "connecting to agent");
        fails(AGENT "rm agent", "busy");
}

Test(ssh, git_signs_with_a_public_key_in_the_hidden_home)
{
        static const char *const keys[] = { "~/.ssh/key.pub", "~/.ssh/key", "~/.ssh/work/key.pub",
                                            "~/keys/key.pub", "key::$(cat ~/.ssh/key.pub)" };

        needs("git");
        start_agent("ed25519");
        put("~/.gitconfig", "[user]\nname = User\nemail = user@git.test\n[gpg]\nformat = ssh\n"
                            "[gpg \"ssh\"]\nallowedSignersFile = ~/.ssh/allowed_signers\n");
        succeeds("git init -q; echo user@git.test $(cat ~/.ssh/key.pub) >~/.ssh/allowed_signers;"
                 "install -D ~/.ssh/key.pub ~/.ssh/work/key.pub; install -D ~/.ssh/key.pub ~/keys/key.pub");
        array_each(key, keys) {
                succeeds(text("git config --global user.signingkey \"%s\"", *key));
                quietly_prints(
                        "cordon --ssh-sign git commit -qS --allow-empty -m signed; git log -1 --format=%G?",
                        "G");
        }
        succeeds("cordon --ssh-sign -c 'git tag -sm tag v1 && git verify-tag v1 && ! cat ~/.ssh/key'");
        fails("cordon git commit -qS --allow-empty -m plain", "--ssh-sign");
        fails("cordon -q --ssh-agent git.test git commit -qS --allow-empty -m login", "refused");
        fails(AGENT "git commit -qS --allow-empty -m login", "(to allow: --ssh-sign)");
        fails("cordon --ssh-sign ssh-keygen -Y sign -n file -f ~/.ssh/key.pub </dev/null",
              "the namespace git");
}

Test(ssh, each_use_is_an_event)
{
        start_agents("ed25519");
        succeeds(AGENT "--ssh-sign --events ~/events agent-client bind:git.proof login:git.proof sshsig:git "
                       "sshsig:$'\\e[2J' type:19 2>~/said; ! grep $'\\e' ~/said");
        prints("python3 -c 'import json, sys\n"
               "for e in map(json.loads, sys.stdin):\n"
               "    if e[\"kind\"] == \"ssh\": print(e[\"action\"], ascii(e[\"target\"]), e[\"rule\"], "
               "\"pid\" in e)'"
               " <~/events",
               "allow 'login git@git.test:22' ssh-agent = git.test:22 (command line) True\n"
               "allow 'signature git' ssh-sign = yes (command line) True\n"
               "deny 'signature \\x1b[2J' None True\n"
               "deny 'remove' None True");
        succeeds("grep -F $(ssh-add -l | cut -d' ' -f2) ~/events");
}

Test(ssh, the_message_says_what_to_do)
{
        start_agents("ed25519");
        stops("env -u SSH_AUTH_SOCK " AGENT "true", "eval \"$(ssh-agent)\"");
        stops("SSH_AUTH_SOCK=/tmp/gone cordon --ssh-sign true", "names no socket");
        says("cordon --ssh-agent new.test:2222 true", "run ssh -p 2222 new.test");
        refuses("--ssh-agent '*.test'", "not one host");
        refuses("--ssh-agent 10.0.0.0/8", "not one host");
        refuses("--ssh-agent git@git.test", "--ssh-agent");
        put(USER_FILE, "ssh-sign = yes\n");
        quietly_prints("env -u SSH_AUTH_SOCK cordon true", "");
        fails("env -u SSH_AUTH_SOCK cordon ssh-add -l", "eval \"$(ssh-agent)\"");
        fails("ssh-add -qD; cordon ssh-add -l", "run ssh-add outside");
}

Test(ssh, a_session_serves_each_command)
{
        start_agents("ed25519");
        logs_in("--session s --ssh-agent git.test", "git");
        is_refused("--session s --ssh-agent git.test", "other", "no allowed host");
        logs_in("--session s --ssh-agent git.test", "git");
        stops("cordon --session s --ssh-agent other.test true", "--stop");
        says("cordon --session t --ssh-agent new.test true", "has no key for it");
}

Test(ssh, it_needs_trust_and_yields_to_locks)
{
        require_level(FULL_LEVEL_UNDER_A_LOCK);
        start_agents("ed25519");
        put(".cordon.ini", "ssh-agent = git.test\nssh-sign = yes\n");
        fails("cordon ssh-add -l", "connecting to agent");
        succeeds("cordon --trust");
        logs_in("", "git");
        put(MANAGED_FILE, "lock = network\n");
        is_refused("", "git", "no allowed host");
        exits("cordon --explain git.test:22", 1, "blocked");
        put(MANAGED_FILE, "lock = network\nallow-domain = git.test\n");
        prints(login_with("", "git"), "ok ok");
        put(MANAGED_FILE, "lock = read\n");
        says(AGENT "--explain git.test:22 || true", "left out --ssh-agent");
        succeeds("cordon --show-policy | grep 'ssh-sign.*locked'");
}

/* Serves git@git.test with the key /srv/git_key, and git@other.test with another. */
static void start_sshd(const char *type)
{
        needs("sshd git");
        as_admin("sed -n 's/^user:/git:/p' /etc/passwd >>/etc/passwd");
        succeeds("install -m 644 ~/.ssh/key.pub /srv/keys");
        put("/etc/ssh/sshd_config", "AuthorizedKeysFile /srv/keys\nStrictModes no\nPidFile none\n");
        put("/etc/ssh/ssh_config", "BatchMode yes\nKexAlgorithms curve25519-sha256\n");
        for (int i = 0; i < 2; i++) {
                const char *name = i ? "other" : "git";

                await(start_as(
                              ON_INTERNET | AS_SERVICE,
                              text("k=/srv/%s_key; ssh-keygen -qt %s -N '' -f $k; git init -q --bare -b main "
                                   "/srv/app.git; exec $(type -P sshd) -De -h $k -o ListenAddress=%s",
                                   name, type, i ? OTHER_IP : SERVER_IP)),
                      "listening on");
                succeeds(text("echo %s.test $(cat /srv/%s_key.pub) >>" KNOWN_HOSTS, name, name));
        }
        succeeds("ssh-keygen -qH -f " KNOWN_HOSTS);
}

NetworkTest(ssh, git_clones_signs_and_pushes_with_no_other_flag, HEAVY)
{
        start_agent("rsa -b 2048");
        start_sshd("ed25519");
        put("~/.gitconfig", "[user]\nname = User\nemail = user@git.test\nsigningkey = ~/.ssh/key.pub\n"
                            "[gpg]\nformat = ssh\n");
        succeeds(AGENT "git clone -q git@git.test:/srv/app.git");
        succeeds("cd app; cordon --ssh-sign git commit -qS --allow-empty -m signed");
        quietly_prints("cd app; " AGENT "git push -qu origin HEAD:main; cat /srv/app.git/refs/heads/main",
                       succeeds("git -C app rev-parse HEAD")->out);
        fails(AGENT "cat ~/.ssh/key", "cat: ");
        exits(AGENT "--explain git.test:443", 1, "blocked");
        prints("A_TOKEN=secret-value " AGENT "--secret A_TOKEN@git.test ssh git@git.test echo in", "in");
}

Test(ssh, a_real_server_gets_no_login_that_is_not_for_it, HEAVY)
{
        start_internet();
        start_agent("ed25519");
        start_sshd("rsa -b 2048");
        prints("cordon --ssh-agent other.test ssh git@other.test echo in", "in");
        expect_said(fails(AGENT "-a other.test ssh git@other.test true", "Permission denied"),
                    "no allowed host of --ssh-agent");
        fails("cordon --ssh-sign -a git.test ssh git@git.test true", "(to allow: --ssh-agent HOST)");
        prints(AGENT "ssh -o PubkeyAuthentication=unbound git@git.test echo in", "in");
        says("ssh -A git@git.test ssh-add -l", "mine");
        expect_not_said(fails(AGENT "ssh -A git@git.test ssh-add -l", "ForwardAgent"), "mine");
}

/* As docs/git.md says for the level that has no mounts. */
#define FOR_LANDLOCK "ssh -o ControlPath=none -o IdentityAgent=SSH_AUTH_SOCK"

NetworkTest(ssh, git_pushes_with_what_is_usual_in_ssh_config, HEAVY)
{
        start_agent("ed25519");
        start_sshd("ed25519");
        put("~/.gitconfig", "[user]\nname = User\nemail = user@git.test\n");
        put("~/.ssh/config", "Include conf.d/*\nHost *\n ControlMaster auto\n ControlPath ~/.ssh/%C\n"
                             " ControlPersist 10m\n IdentityAgent /tmp/agents/user\n AddKeysToAgent yes\n");
        put("~/.ssh/conf.d/work", "Host work\n User git\n IdentitiesOnly yes\n IdentityFile ~/keys/work\n"
                                  " UserKnownHostsFile ~/.ssh/work_hosts\n HostName git.test\n");
        succeeds("mkdir ~/keys; mv ~/.ssh/key ~/keys/work; rm ~/.ssh/key.pub; mv " KNOWN_HOSTS
                 " ~/.ssh/work_hosts");
        if (landlock_only()) {
                set_variable("GIT_SSH_COMMAND", FOR_LANDLOCK);
                always_pass("--allow-read /home/user/.ssh/conf.d");
        }
        fails(AGENT "git clone -q work:/srv/app.git", "/home/user/keys/work");
        succeeds("ssh-keygen -yf ~/keys/work >~/keys/work.pub");
        expect_not_said(succeeds(AGENT "git clone -q work:/srv/app.git"), "blocked");
        succeeds("git -C app commit -q --allow-empty -m new");
        quietly_prints("cd app; " AGENT "git push -qu origin HEAD:main; cat /srv/app.git/refs/heads/main",
                       succeeds("git -C app rev-parse HEAD")->out);
        fails(AGENT "cat ~/keys/work", "cat: ");
        succeeds("sed -i /IdentityFile/d ~/.ssh/conf.d/work; cp ~/keys/work* ~/.ssh");
        if (!landlock_only()) /* there ssh can stat the key, and goes on to its .pub */
                fails(AGENT FOR_LANDLOCK " -i ~/.ssh/work work true", "Permission denied");
        prints(AGENT FOR_LANDLOCK " -i ~/.ssh/work.pub work echo in", "in");
}

/* The recipe is taken from docs/git.md. */
static void follow_gpg_recipe(void)
{
        scoped_buffer page = { 0 };

        needs("git gpg gpg-agent gpgconf");
        cr_assert_eq(buffer_read_file(&page, AT_FDCWD, SOURCE_DIR "/docs/git.md", 1 << 20), 0);
        put("~/git.md", buffer_string(&page));
        put("~/.gitconfig", "[user]\nname = User\nemail = me@gpg.test\n");
        succeeds("git init -q; touch file; git add file; sed -n '/^gpgconf --launch/,/^```/p' ~/git.md | sed "
                 "'$d' >~/recipe; gpg -q --batch --passphrase '' --quick-gen-key 'User <me@gpg.test>' "
                 "ed25519");
        prints(". ~/recipe >/dev/null; git log -1 --format=%G?", "G");
        says("gpg --batch -a --export-secret-keys", "PRIVATE KEY");
        expect_not_said(run("sed -i 's/git commit[^\\x27]*/gpg --batch -a --export-secret-keys/' ~/recipe; . "
                            "~/recipe"),
                        "PRIVATE KEY");
        expect_said(run(". ~/recipe"), "Forbidden");
}

Test(ssh, gpg_signs_through_its_restricted_socket_and_exports_nothing)
{
        follow_gpg_recipe();
}

Test(ssh, so_it_does_with_its_sockets_in_the_runtime_directory)
{
        const char *dir = text("/run/user/%ld", strtol(succeeds("id -u")->out, NULL, 10));

        as_admin(text("mkdir -p /run/user; install -dm 700 -o $(stat -c %%u /home/user) %s", dir));
        set_variable("XDG_RUNTIME_DIR", dir);
        follow_gpg_recipe();
        says("gpgconf --list-dirs agent-extra-socket", dir);
}
