/* Each refusal gets a line without --report, the line's advice works, and other failures get none. */
#include "workspace.h"

#define FETCH "curl -sf "
#define POINTER "--report names the path"
#define SERVE "python3 -IS ~/serve.py "

/* The command fails and says `part`; with the flags that its last advice ends in, it succeeds. */
static struct job *follow(const char *flags, const char *command, const char *part)
{
        fails(text("cordon %s %s 2>&1 | tee ~/said", flags, command), part);

        const char *advice =
                succeeds("sed -n 's/^cordon: .*: \\(--.*\\))$/\\1/p' ~/said | tr '\\n' ' '")->out;
        cr_assert_neq(*advice, '\0', "no advice for %s", command);

        struct job *job = succeeds(text("cordon %s %s %s", flags, advice, command));
        expect_not_said(job, "cordon:");
        return job;
}

static void put_server(void)
{
        put("~/serve.py", "import socket, sys\n"
                          "family = socket.AF_INET6 if ':' in sys.argv[1] else socket.AF_INET\n"
                          "server = socket.create_server((sys.argv[1], int(sys.argv[2])), family=family)\n"
                          "print('ready', flush=True)\n"
                          "while True:\n"
                          "    with server.accept()[0] as peer:\n"
                          "        peer.recv(4096)\n"
                          "        peer.sendall(b'HTTP/1.0 200 OK\\r\\n\\r\\n' + sys.argv[3].encode())\n");
        always_pass("--allow-read ~/serve.py");
}

Test(advice, a_refused_host_is_named_after_a_success)
{
        start_internet();
        put("job", FETCH "other.test || true\n");
        says("cordon sh job", "(to allow: --allow-domain other.test)");
        says("cordon --session s sh job", "(to allow: --allow-domain other.test)");
        quietly_prints("cordon -q sh job", "");
        quietly_prints("cordon --allow-domain other.test sh job", "hello from other.test");
}

NetworkTest(advice, so_is_a_port_that_no_rule_names)
{
        static const char *const flags[] = { "", "--net veth", "--session s", "--report" };

        require_level(NAMESPACES);
        array_each(flag, flags)
                prints(text("! cordon %s -a allowed.test unproxied " FETCH "allowed.test:8080 2>~/said; "
                            "grep -c 'allowed.test:8080: .* names the port.*domain allowed.test:8080 ' "
                            "~/said",
                            *flag),
                       "1");
        quietly_prints("cordon --session s -a allowed.test true", "");
        expect_stderr(fails("cordon -a allowed.test unproxied " FETCH "198.18.0.1:8080", ""), "");
        quietly_prints("cordon -a allowed.test:8080 unproxied " FETCH "allowed.test:8080",
                       "hello from allowed.test:8080");
}

Test(advice, a_session_is_told_how_to_take_a_host)
{
        start_internet();
        fails("cordon --session s " FETCH "other.test", "cordon --add-to s FLAG");
        succeeds("cordon --add-to s --allow-domain other.test");
        quietly_prints("cordon --session s " FETCH "other.test", "hello from other.test");
}

Test(advice, a_pipeline_does_not_hide_a_refusal)
{
        set_variable("GITHUB_TOKEN", "s3cret");
        expect_not_said(
                says("cordon -c 'unix-socket own own 2>&1 | tail'", "(to allow: --unix-sockets private)"),
                "GITHUB_TOKEN");
        says("cordon bash -lc 'unix-socket own own 2>&1 | tail'", "--unix-sockets private");
        quietly_prints("cordon --unix-sockets private -c 'unix-socket own own 2>&1 | tail'", "own");
        /* A program that has done without the socket. */
        put("job", "unix-socket own other 2>/dev/null || true\n");
        quietly_prints("cordon sh job", "");
}

Test(advice, ptrace_is_reported)
{
        needs("strace");
        fails("cordon strace -o /dev/null true", "(to allow: --allow-debugging)");
        fails("cordon --session s strace -o /dev/null true", "(to allow: --allow-debugging)");
        fails("cordon --learn ~/learned.ini strace -o /dev/null true", "blocked the system call ptrace");
        expect_file("~/learned.ini", "");
}

Test(advice, the_advice_for_ptrace_works)
{
        needs("strace gcc");
        require_level(NAMESPACES);
        follow("", "strace -o /dev/null true", "blocked the system call ptrace");
        succeeds("echo 'int main(void) { return 0; }' | gcc -fsanitize=address -xc - -o clean");
        /* The harness would take its complaint for one about cordon. */
        put("job", "exec env -u ASAN_OPTIONS -u LSAN_OPTIONS ./clean 2>/dev/null\n");
        follow("", "sh job", "leak check need");
}

Test(advice, a_port_on_which_only_the_host_listens)
{
        needs("curl");
        put_server();
        await(start("exec " SERVE "127.0.0.1 5432 host"), "ready");
        expect_stdout(follow("", FETCH "localhost:5432", "(to allow: --host-port 5432)"), "host");
        expect_stdout(follow("-a localhost", FETCH "localhost:5432", "(to allow: --host-port 5432)"), "host");
        exits("cordon -a localhost --explain localhost:5432", 1, "loopback");
        says("cordon -a localhost --host-port 5432 --explain localhost:5432", "reachable");
        says("cordon -a localhost -a [::1]:5432 --explain localhost:5432", "reachable");
        fails("cordon --session s " FETCH "127.0.0.1:5432", "(to allow: --host-port 5432)");
        expect_stderr(fails("cordon --session s false", ""), "");
        expect_stderr(fails("cordon " FETCH "localhost:5433", ""), "");
        fails("cordon --learn ~/learned.ini " FETCH "localhost:5432", "added 1 rule");
        quietly_prints("cordon -s ~/learned.ini " FETCH "localhost:5432", "host");
}

Test(advice, so_is_one_that_is_asked_for_by_ipv6)
{
        needs("curl");
        put_server();
        await(start("exec " SERVE "::1 5432 host"), "ready");
        expect_stdout(follow("", FETCH "'http://[::1]:5432'", "(to allow: --host-port 5432)"), "host");
}

Test(advice, waiting_for_a_server_inside_is_no_refusal)
{
        needs("curl");

        const char *script = "-c '" FETCH "localhost:3000; " SERVE "127.0.0.1 3000 own >/dev/null 2>&1 & "
                             "until " FETCH "localhost:3000; do sleep 0.01; done'";

        put_server();
        if (!landlock_only())
                await(start("exec " SERVE "127.0.0.1 3000 host"), "ready");
        quietly_prints(text("cordon --session s %s", script), "own");
}

Test(advice, a_server_that_the_host_cannot_reach_is_named_once_on_a_terminal)
{
        needs("curl");
        require_level(NAMESPACES);
        put_server();

        struct job *piped = start("exec cordon " SERVE "127.0.0.1 3000 inner");
        await(piped, "ready");

        struct job *job = start_as(ON_TERMINAL, "exec cordon -c '" SERVE "127.0.0.1 3000 inner & " SERVE
                                                "0.0.0.0 3001 inner'");
        await(job, "the host can't reach the server on port 300");
        fails(FETCH "localhost:3000", "");
        send_signal(job, SIGTERM);
        finish(job, 128 + SIGTERM);
        cr_assert_null(strstr(strstr(job->out, "--publish") + 1, "--publish"), "%s", job->out);
        send_signal(piped, SIGTERM);
        expect_not_said(finish(piped, 128 + SIGTERM), "--publish");
        await(start("exec cordon --publish 3000 " SERVE "127.0.0.1 3000 inner"), "ready");
        prints(FETCH "localhost:3000", "inner");
}

Test(advice, a_server_that_is_published_or_has_a_client_inside_is_not_named)
{
        needs("curl");
        require_level(NAMESPACES);
        put_server();
        await(start("exec " SERVE "127.0.0.1 3002 host"), "ready");
        put("job",
            SERVE "127.0.0.1 3000 a & " SERVE "127.0.0.1 3001 b & " SERVE "127.0.0.1 0 c &\n"
                  "until " FETCH "localhost:3001; do sleep 0.01; done\n" SERVE "127.0.0.1 3002 inner\n");
        /* The host's own 3002 is taken. */
        await(start_as(ON_TERMINAL, "exec cordon --session s --publish 3000 sh job"),
              "the server on port 3002 (to allow: cordon --add-to s --publish 3003:3002)");
        await(start("exec cordon --publish 3003:3002 " SERVE "127.0.0.1 3002 inner"), "ready");
        prints(FETCH "localhost:3003", "inner");
}

Test(advice, process_substitution)
{
        expect_stdout(follow("", "cat <(echo a)", "/dev/fd/63 is not passed on"), "a");
        follow("", "cmp <(echo a) <(echo a)", "--keep-fd 62");
        follow("--session s", "cat <(echo a)", "--keep-fd 63");
        quietly_prints("cordon bash -c 'cat <(echo a)'", "a");
        expect_not_said(fails("cordon cat /dev/fd/7", ""), "cordon:");
}

Test(advice, w_for_a_directory_that_does_not_exist)
{
        put("job", "mkdir -p ~/out; echo made >~/out/file\n");
        follow("-w ~/out", "sh job", "had no effect: there is no such directory");
        expect_file("~/out/file", "made");
        fails("cordon --session s -w ~/other false", "--create-dir");
        /* The project is writable anyway, and a settings file may list what some machines lack. */
        put("own.ini", "allow-write = ~/absent\n");
        expect_stderr(fails("cordon -w build -s own.ini false", ""), "");
}

Test(advice, a_denied_file_in_the_project)
{
        require_level(NESTED_DENY);
        put(".env", "API_TOKEN=ghp_0123456789abcdefghijABCDEFGHIJ012345\n");
        put("build", "cat .env\n");
        put("test", "exit 1\n");
        put("own.ini", "deny-read = .env\n");
        fails("cordon --deny-read .env sh build",
              "replace that rule by: --blank-secrets " MACHINE_PROJECT "/.env)");
        fails("cordon --session s -s own.ini sh build", "/.env can't be opened, by deny-read");
        expect_not_said(says("cordon --blank-secrets " MACHINE_PROJECT "/.env sh build", "API_TOKEN="),
                        "0123456789abcdefghij");
        expect_stderr(fails("cordon --deny-read .env grep absent build", ""), "");
        expect_stderr(fails("cordon -s own.ini sh test", ""), "");
        /* Where the output can be read back, that decides. */
        put("test", "cat .env\n");
        says("cordon -s own.ini sh test 2>~/said || cat ~/said", "can't be opened");
        put("build", "exit 1\n");
        prints("cordon --deny-read .env sh build 2>~/said || cat ~/said", "");
}

Test(advice, a_refused_write_points_at_report)
{
        put("/srv/data/file", "");
        put("job", "echo new >/srv/data/file\n");
        fails("cordon touch /srv/data/new", POINTER);
        fails("cordon --session s touch /srv/data/new", POINTER);
        fails("cordon -c 'echo new > /srv/data/file'", POINTER);
        fails("cordon sh job install", POINTER);
        says("cordon sh job 2>~/said || cat ~/said", POINTER);
        says("cordon --session s -c 'sh job 2>&1 | tail' &>~/said; cat ~/said", POINTER);
        expect_said(finish(start_as(ON_TERMINAL, "cordon sh job"), 2), POINTER);
        expect_not_said(fails("cordon -q touch /srv/data/new", ""), "cordon:");
        follow("--report", "sh job", "blocked writing /srv/data/file");
        expect_file("/srv/data/file", "new");
}

Test(advice, an_ordinary_failure_gets_no_line)
{
        static const char *const commands[] = { "grep absent /srv/data/file",
                                                "false",
                                                "make test",
                                                "make install check",
                                                "-c 'grep absent /srv/data/file >out'",
                                                "-c 'sed 1d /srv/data/file | grep absent'",
                                                "cp absent here",
                                                "/bin/rm absent" };

        needs("make");
        put("/srv/data/file", "");
        put("Makefile", "test install check:\n\t@false\n");
        array_each(command, commands)
                expect_not_said(fails(text("cordon %s", *command), ""), "cordon:");
        /* An earlier command's error in the same log doesn't count. */
        put("~/log", "touch: Read-only file system\n");
        expect_not_said(succeeds("cordon make install 2>>~/log || cat ~/log"), "cordon:");
        expect_not_said(finish(start_as(ON_TERMINAL, "cordon make install"), 2), "cordon:");
}

Test(advice, a_checkout_across_a_protected_file)
{
        require_level(PROTECTING_MOUNTS);
        put(".vscode/settings.json", "old\n");
        make_repository(".");
        succeeds("git checkout -qb topic; echo newer >.vscode/settings.json; git commit -qam new; git "
                 "checkout -q main");
        quietly_prints("cordon git checkout -qb same", "");
        for (int i = 0; i < 2; i++) {
                expect_said(
                        run(i ? "cordon --session s git checkout -q topic" : "cordon git checkout -q topic"),
                        "git restore PATH (to allow: --hold-protected)");
                succeeds("cordon --stop s || true; git checkout -qf main");
        }
        says("cordon --allow-git-config git checkout -q topic; git checkout -qf main",
             "git could not update");
        prints("cordon --hold-protected -c 'git checkout -q topic && cat .vscode/settings.json'", "newer");
}

Test(advice, huskys_install)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        put(".husky/_/h", "same\n");
        put("bin/husky", "#!/bin/sh\necho same >.husky/_/h\n");
        succeeds("chmod +x bin/husky; git config core.hooksPath .husky/_");
        says("cordon bin/husky 2>~/said || cat ~/said", "--hold-protected");
        follow("", "bin/husky", "/.husky");
}

Test(advice, ssh_agent)
{
        needs("ssh-agent ssh-add ssh-keygen");
        start("mkdir /tmp/ssh-Xa1b2c; exec ssh-agent -D -a /tmp/ssh-Xa1b2c/agent.1");
        set_variable("SSH_AUTH_SOCK", "/tmp/ssh-Xa1b2c/agent.1");
        succeeds("ssh-keygen -qt ed25519 -N '' -C mine -f ~/key");
        eventually("ssh-add ~/key");
        expect_not_said(fails("cordon --learn ~/learned.ini ssh-add -l", "--ssh-agent HOST"), "private");
        expect_file("~/learned.ini", "");
        expect_said(follow("", "ssh-add -l", "--ssh-sign"), "mine");
        follow("--unix-sockets private", "ssh-add -l", "the host's ssh-agent");
        if (!landlock_only())
                follow("--unix-sockets all", "ssh-add -l", "the host's ssh-agent");
}

Test(advice, gpg_agent)
{
        needs("gpg gpg-agent");
        require_level(PRIVATE_TMP);
        succeeds("gpg -q --batch --passphrase '' --quick-gen-key me@gpg.test ed25519 >/dev/null 2>&1; echo "
                 "text >file");
        expect_not_said(fails("cordon gpg -q --batch --clearsign -o - file", "the host's gpg-agent"),
                        "private");
        expect_not_said(fails("cordon gpg -q --batch --clearsign -o - file", "\"gpg\" in git.md"), "--allow");
        expect_not_said(fails("cordon --tmpfs ~/.gnupg --allow-read ~/.gnupg/pubring.kbx gpg -q --batch "
                              "--clearsign -o - file",
                              "the host's gpg-agent"),
                        "--unix-sockets");
}

Test(advice, the_session_bus)
{
        const char *call =
                "dbus-send --session --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetId";

        needs("dbus-daemon dbus-send");
        put("~/bus.conf", "<busconfig><listen>unix:path=/tmp/bus</listen><policy context='default'>"
                          "<allow send_destination='*'/><allow receive_sender='*'/></policy></busconfig>\n");
        await(start("exec dbus-daemon --config-file ~/bus.conf --print-address"), "unix:path");
        set_variable("DBUS_SESSION_BUS_ADDRESS", "unix:path=/tmp/bus");
        expect_not_said(fails(text("cordon %s", call), "run programs outside the sandbox"), "private");
        expect_said(follow("", call, "the host's D-Bus"), "method return");
}

Test(advice, never_opens_a_directory_that_holds_a_program_on_path)
{
        put("~/.bun/bin/bun", "");
        put("~/.tool/versions/1/tool", "");
        succeeds("mkdir -p ~/.bun/install/cache ~/.tool/cache ~/.local/bin; ln -s ~/.tool/versions/1/tool "
                 "~/.local/bin");
        set_variable("PATH", succeeds("printf %s ~/.local/bin:$PATH")->out);
        follow("--report", "touch ~/.bun/install/cache/x", "--allow-write /home/user/.bun/install)");
        follow("--report", "touch ~/.tool/cache/x", "--allow-write /home/user/.tool/cache)");
        expect_not_said(
                fails("cordon --report touch ~/.tool/versions/1/tool ~/.bun/bin/bun", "blocked writing"),
                "to allow");
}

Test(advice, never_names_a_random_path)
{
        static const char *const names[] = { "tmp.Xk3PqzA1bC", ".cache-12345", "build-a1b2c3", ".tmpAbCdef",
                                             "550e8400-e29b-41d4-a716-446655440000" };

        succeeds("mkdir /srv/data");
        follow("--report", "mktemp -d /srv/data/tmp.XXXXXXXXXXXXXXXX", "--allow-write /srv/data)");
        array_each(name, names)
                expect_not_said(fails(text("cordon --report mkdir ~/%s", *name), "blocked creating"),
                                "to allow");
        follow("--report", "mkdir -p /srv/data/JetBrains-2024.1", "--create-dir /srv/data/JetBrains-2024.1");
}

Test(advice, report_sees_fchmodat2)
{
        require_level(READ_ONLY_MOUNTS);
        put("/srv/data/file", "");
        /* ENOSYS is a kernel before 6.6. */
        put("change.py",
            "import ctypes, sys\nlibc = ctypes.CDLL(None, use_errno=True)\n"
            "failed = libc.syscall(452, -100, b'/srv/data/file', 0o600, 0)\n"
            "sys.exit(failed and (ctypes.get_errno() != 38 or libc.access(b'/srv/data/file', 2)))\n");
        follow("--report", "python3 -IS change.py", "blocked writing /srv/data/file");
}

Test(advice, npm_does_not_look_for_its_own_update, HEAVY)
{
        needs("node npm");
        put_json("package.json",
                 "{'name': 'app', 'version': '1.0.0', 'scripts': {'test': 'sleep 1; false'}}");
        expect_not_said(fails("cordon npm test", ""), "cordon:");
        fails("npm_config_update_notifier=true cordon npm test", "registry.npmjs.org");
}
