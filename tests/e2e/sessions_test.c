/* Sessions, from the command line. Whatever they leave running ends with the test's machine. */
#include "internet.h"

#define S "cordon --session s "
#define PID_OF_S                                                      \
        "$(cordon --sessions --json | python3 -c 'import json, sys; " \
        "print(json.load(sys.stdin)[0][\"pid\"])')"

Test(sessions, commands_share_tmp_and_loopback_with_each_other_alone)
{
        require_level(NAMESPACES);
        needs("curl");
        succeeds(S "sh -c 'echo hello >$TMPDIR/page; cd $TMPDIR; python3 -m http.server 3000 >/dev/null 2>&1 "
                   "&'");
        expect_stdout(eventually(S "curl -fsS localhost:3000/page"), "hello");
        fails("cordon --session other curl -fsS localhost:3000/page", "onnect");
        fails("cordon --session other cat /tmp/page", "No such file");
        fails("curl -fsS localhost:3000/page", "onnect");
        expect_absent("/tmp/page");
}

Test(sessions, each_command_has_its_own_stdio_directory_and_status)
{
        put("sub/file", "one\ntwo\n");
        expect_stderr(succeeds(S "true"), "");
        prints("echo piped | " S "cat", "piped");
        prints("{ " S "sh -c 'read line'; cat; } <sub/file", "two");
        prints("cd sub; " S "pwd", MACHINE_PROJECT "/sub");
        prints(S "-C sub sh -c 'echo $PWD'", MACHINE_PROJECT "/sub");
        prints("umask 027; ulimit -n 99; " S "-c 'umask; ulimit -n' | xargs", "0027 99");
        prints(S "--keep-fd 7 sh -c 'echo kept >&7; ls /proc/self/fd/ | grep -c .' 7>&1 | xargs", "kept 5");
        prints("X=$'\\xff' " S "sh -c 'printf %s%s \"$X\" \"$1\" | od -An -tx1' - $'\\xfe'", " ff fe");
        expect_stderr(exits(S "sh -c 'echo oops >&2; exit 7'", 7, ""), "oops");
        exits(S "sh -c 'kill -9 $$'", 137, "");
        exits(S "no-such-program", 127, "command not found");
        exits(S "./sub/file", 126, "Permission denied");
}

Test(sessions, later_commands_are_as_confined_as_the_first)
{
        if (!user_is_root())
                require_level(EMPTY_BOUNDING_SET);
        put("~/.ssh/id_rsa", "s3cret");
        put("~/notes", "mine");
        always_pass("--allow-read ~");
        succeeds(S "--deny-env PRIVATE true");
        fails(S "--deny-env PRIVATE cat ~/.ssh/id_rsa", hidden_error());
        fails(S "--deny-env PRIVATE touch ~/x", write_error());
        fails(S "--deny-env PRIVATE sh -c 'echo x >/proc/self/fd/0' <~/notes", write_error());
        expect_file("~/notes", "mine");
        fails("mkfifo ~/fifo; " S "--deny-env PRIVATE sh -c ': 1<>~/fifo'", "Permission denied");
        succeeds(S "--deny-env PRIVATE sh -c 'echo x >/dev/stdout' >~/log");
        fails(S "--deny-env PRIVATE sh -c 'echo y >~/log'", write_error());
        prints("PRIVATE=1 GITHUB_TOKEN=2 PUBLIC=3 " S
               "--deny-env PRIVATE -c 'echo $PRIVATE$GITHUB_TOKEN$PUBLIC'",
               "3");
        prints(S "--deny-env PRIVATE grep -E '^(CapEff|CapBnd|NoNewPrivs|Seccomp):' /proc/self/status | cut "
                 "-f2 | xargs",
               "0000000000000000 0000000000000000 1 2");
        stops(S "--deny-env PRIVATE --keep-fd 7 true 7<~", "is a directory");
}

Test(sessions, a_signal_reaches_only_its_own_command)
{
        struct job *first = start(
                "exec " S "sh -c 'trap \"echo got; exit 3\" USR1; echo up; while sleep 0.02; do :; done'");
        struct job *second = start("exec " S "sh -c 'echo up; cat'");

        await(first, "up");
        await(second, "up");
        send_signal(first, SIGUSR1);
        expect_said(finish(first, 3), "got");
        type(second, "alive\n");
        expect_said(finish(second, 0), "alive");
}

Test(sessions, a_command_dies_with_the_cordon_that_asked_for_it)
{
        struct job *job = start("exec " S "sh -c 'echo up; sleep 601; true'");

        await(job, "up");
        eventually("pgrep -fx 'sleep 601'");
        send_signal(job, SIGKILL);
        finish(job, KILLED_BY(SIGKILL));
        eventually("! pgrep -fx 'sleep 601'");
        succeeds(S "true");
}

Test(sessions, each_has_a_terminal_with_job_control)
{
        struct job *shell = start_shell();

        succeeds(S "true");
        type(shell, S "sh -c 'stty size; read line; echo got $line; read line'\n");
        await(shell, "24 80");
        type(shell, "\032");
        await(shell, "Stopped");
        type(shell, "fg\n");
        await(shell, "read line");
        type(shell, "this\n");
        await(shell, "got this");
        type(shell, "\003");
        await(shell, PROMPT);
        type(shell, "echo status=$?; " S "sh -c 'sleep 602 >/dev/null &'; echo left=$?\n");
        await(shell, "status=130");
        await(shell, "left=0");
        eventually("pgrep -fx 'sleep 602'");
}

Test(sessions, one_command_cannot_spoil_the_next)
{
        static const char *const signals[] = { "TERM", "STOP", "KILL" };

        array_each(name, signals) {
                /* Inside its own PID namespace, and that inside the test's. */
                run(text(S "sh -c '[ $PPID = 1 ] && kill -%s -1'", *name));
                expect_stdout(eventually(S "echo fine"), "fine");
        }
}

Test(sessions, a_time_limit_ends_one_command_and_all_that_it_started)
{
        succeeds(S "sh -c 'sleep 603 >/dev/null 2>&1 &'");
        exits(S "--timeout 500ms bash -c 'set -m; sleep 604 & sleep 605'", 124, "time limit");
        eventually("! pgrep -f '^sleep 60[45]'");
        succeeds("pgrep -fx 'sleep 603'");
}

Test(sessions, other_rules_are_an_error_that_names_one)
{
        succeeds(S "-a a.test -a b.test true");
        succeeds(S "-a b.test,a.test,a.test --quiet --timeout 1h true");
        stops(S "-a a.test touch ran", "also has \"allow-domain = b.test\"");
        stops(S "-a a.test -a b.test -w ~ touch ran", "lacks \"allow-write = /home/user\"");
        stops("mkdir ~/other; cd ~/other; " S "-a a.test -a b.test touch ran", "started in " MACHINE_PROJECT);
        put("sub/.cordon.ini", "deny-read = secret\n");
        stops("cd sub; " S "-a a.test -a b.test touch ran", "has other rules");
        put("~/.config/cordon/cordon.ini", "deny-read = ~/diary\n");
        stops(S "-a a.test -a b.test touch ran", "deny-read = /home/user/diary");
        prints("find ~ -name ran", "");
}

Test(sessions, are_listed_and_stopped)
{
        prints("cordon --sessions", "");
        succeeds("cordon --session b true");

        struct job *job = start("exec cordon --session a sh -c 'trap \"echo tidied; exit 9\" TERM; echo up; "
                                "sleep 600 & wait'");
        await(job, "up");
        prints("cordon --sessions | awk '{ print $1, $3, $4 }'",
               "NAME COMMANDS DIRECTORY\na 1 " MACHINE_PROJECT "\nb 0 " MACHINE_PROJECT);
        succeeds("cordon --stop a");
        expect_said(finish(job, 9), "tidied");
        succeeds("cordon --session b sh -c 'trap \"\" TERM; sleep 606 >/dev/null 2>&1 &'; cordon --stop b");
        prints("cordon --sessions; ls -A; pgrep -fx 'sleep 606' || true", "");
        exits("cordon --stop b", 1, "no session b");
        stops("cordon --session 'a b' true", "can't name a session");
}

Test(sessions, an_idle_one_ends_but_not_while_a_command_runs)
{
        prints(S "--idle-timeout 200ms sh -c 'touch $TMPDIR/mark; sleep 0.6; echo done'", "done");
        eventually("[ -z \"$(cordon --sessions)$(ls -A)\" ]");
        fails(S "-c 'ls $TMPDIR/mark'", "No such file");
        for (int i = 0; i < 10; i++)
                succeeds("cordon --session brief --idle-timeout 5ms true");
}

Test(sessions, racing_starts_make_one)
{
        succeeds("for i in $(seq 12); do " S
                 "sh -c 'touch $TMPDIR/$0' $i & pids+=($!); done; for p in ${pids[@]}; do wait $p; done");
        prints(S "sh -c 'ls $TMPDIR | wc -l'", "12");
}

Test(sessions, racing_starts_from_two_directories_of_a_project_agree)
{
        needs("git");
        succeeds("git init -q; mkdir sub; for i in 1 2 3 4; do (cd sub; cordon --session s$i true) & "
                 "cordon --session s$i true; wait $!; done");
}

Test(sessions, a_suspended_one_is_named_and_can_be_stopped)
{
        succeeds(S "true; echo " PID_OF_S " >/tmp/pid; cordon --session t true; kill -STOP $(cat /tmp/pid)");
        expect_said(says("cordon --sessions", "session s is suspended"), "\nt ");
        stops(S "touch ran", "kill -CONT");
        succeeds("kill -CONT $(cat /tmp/pid); " S "true; kill -STOP $(cat /tmp/pid)");
        succeeds("cordon --stop s");
        succeeds("kill -STOP $(pgrep -P " PID_OF_S "); cordon --stop t");
        prints("cordon --sessions; ls -A", "");
}

Test(sessions, a_crashed_one_leaves_nothing_in_the_way)
{
        struct job *job = start("exec " S "sh -c 'touch $TMPDIR/mark; echo up; sleep 607'");

        await(job, "up");
        succeeds("kill -9 " PID_OF_S);
        expect_said(finish(job, 125), "the session has ended");
        eventually("! pgrep -fx 'sleep 607'");
        fails(S "-c 'ls $TMPDIR/mark'", "No such file");
        prints("cordon --stop s; ls -A", "");
}

Test(sessions, one_whose_directory_is_replaced_runs_no_more)
{
        require_level(NESTED_DENY);
        put("work/.env", "old");
        always_pass("--session s --deny-read .env");
        succeeds("cd work; cordon true");
        stops("mv work old; mkdir work; cd work; echo s3cret >.env; cordon cat .env", "moved or replaced");
        succeeds("rm -r work; mv old work; cd work; cordon touch ran");
}

Test(sessions, all_of_a_limit_on_processes_is_the_commands)
{
        require_level(NAMESPACES);
        always_pass(text("--session s --pids 3%s", run("test -O /proc")->status ? "" : " --user user"));
        succeeds("cordon sh -c 'sleep 0.2; sleep 0.2 | sleep 0.2'");
        fails("cordon sh -c 'sleep 600 | sleep 600 | sleep 600'", "fork");
}

Test(sessions, a_failed_start_says_why_and_leaves_none)
{
        require_level(NAMESPACES);
        stops(S "--publish 61080 touch ran", "leads out of the sandbox");
        stops(S "--learn rules.ini touch ran", "--learn");
        prints("cordon --sessions; ls -A", "");
}

#define KNOCK                                                                            \
        "import socket, sys\n"                                                           \
        "s = socket.socket(socket.AF_UNIX); s.connect('\\0cordon/%s/s' % sys.argv[1])\n" \
        "print(s.makefile().readline())\n"

Test(sessions, only_its_user_can_join_and_not_from_a_sandbox)
{
        require_level(NAMESPACES);
        put("/tmp/knock", KNOCK);
        put("knock", KNOCK);
        succeeds(S "--unix-sockets all true");
        says("python3 knock $UID", "\"ready\"");
        fails(S "--unix-sockets all python3 knock $UID", "ConnectionRefused");
        fails("cordon --net host --unix-sockets all python3 knock $UID", "ConnectionRefused");
        says("setpriv --no-new-privs python3 knock $UID", "from outside any sandbox");
        stops("setpriv --no-new-privs " S "--unix-sockets all touch ran", "sandbox");
        expect_absent("ran");
        if (user_is_root())
                expect_said(finish(start_as(AS_SERVICE, "python3 /tmp/knock 0"), 0),
                            "only the user who started");
}

/* The client tries twice, and would take the name if the squatter had gone by then. */
Test(sessions, a_name_that_a_sandbox_has_taken_gets_no_command)
{
        put("squat",
            "import os, socket\n"
            "s = socket.socket(socket.AF_UNIX); s.bind('\\0cordon/%d/s' % os.getuid()); s.listen()\n"
            "print('up', flush=True); print('got', b''.join(s.accept()[0].recv(99) for _ in 'ab'))\n");

        struct job *job = start("exec setpriv --no-new-privs python3 squat");
        await(job, "up");
        stops(S "true", "choose another name");
        expect_said(finish(job, 0), "got b''");
}

NetworkTest(sessions, refusals_are_explained_and_approvals_shared)
{
        fails(S "--ask --deny-domain '*:81' curl -fsS other.test",
              "blocked other.test:80: not in the allowlist (to allow: --allow-domain other.test)");
        fails(S "--ask --deny-domain '*:81' curl -fsS other.test:81",
              "denied by deny-domain = *:81 (command line)");

        struct job *job = start_as(ON_TERMINAL, "exec " S "--ask --deny-domain '*:81' curl -fsS other.test");
        await(job, "[n]o: ");
        type(job, "r\n");
        expect_said(finish(job, 0), "hello from other.test");
        prints(S "--ask --deny-domain '*:81' curl -fsS other.test", "hello from other.test");
}

Test(sessions, what_a_command_plants_is_reported)
{
        succeeds(S "sh -c 'mkdir -p deep/.vscode; echo {} >deep/.vscode/tasks.json'");
        says("cordon --stop s", "review " MACHINE_PROJECT "/deep/.vscode");
}

Test(sessions, a_finding_is_told_once)
{
        needs("git");
        succeeds(S "sh -c 'git init -q deep; touch deep/.git/hooks/pre-push'");
        eventually(S "true 2>&1 | grep 'review .*/pre-push'");
        succeeds(S "--exclude-command 'docker *' touch deep/.git/hooks/pre-commit deep/.git/x 2>/tmp/said; "
                   "cordon --stop s 2>>/tmp/said");
        prints("grep -o 'pre-[a-z]*' /tmp/said", "pre-commit");
}

/* Imitates a cordon whose command has ended, and stays so past the search's timeout. */
Test(sessions, a_finding_is_not_lost_on_a_peer_that_no_longer_reads)
{
        needs("git python3");
        put("linger", "import json, os, socket, time\n"
                      "s = socket.socket(socket.AF_UNIX); s.connect('\\0cordon/%d/s' % os.getuid())\n"
                      "plant = ['sh', '-c', 'git init -q deep; touch deep/.git/hooks/pre-push']\n"
                      "s.sendall(json.dumps({'type': 'spawn', 'id': 1, 'argv': plant}).encode() + b'\\n')\n"
                      "next(line for line in s.makefile() if 'exited' in line)\n"
                      "time.sleep(1.5)\n");
        expect_not_said(succeeds(S "true"), "review");
        succeeds("python3 linger");
        says("cordon --stop s", "deep/.git/hooks/pre-push");
}

Test(sessions, only_the_command_that_met_a_limit_is_told)
{
        require_level(NAMESPACES);

        struct job *other = start("exec " S "--tmp-size 1M sh -c 'echo up; cat'");

        await(other, "up");
        fails(S "--tmp-size 1M sh -c 'head -c 2M /dev/zero >/tmp/a'", "at the limit tmp-size = 1M");
        expect_stderr(finish(other, 0), "");
}

/* Not by a low `ulimit -n`, which also bounds the descriptors that all of the user's processes have in
 * flight. */
Test(sessions, many_commands_leave_no_descriptor_or_process_behind)
{
        struct job *job = start("exec " S "sh -c 'echo up; cat; true'");

        await(job, "up");

        const char *pid = succeeds("printf %s " PID_OF_S)->out;
        /* The admin may be outside a container, and know the two by other numbers.
         * Only the real root can look into init. */
        const char *count = text("{ ls %s || true; } | wc -l",
                                 as_admin("init=$(ps -o ppid= -p $(pgrep -f '^sh -c echo up'));"
                                          "printf '/proc/%s/fd ' $init $(ps -o ppid= -p $init)")
                                         ->out);
        long before = strtol(as_admin(count)->out, NULL, 10);

        cr_assert_gt(before, 5);
        succeeds("for i in $(seq 20); do " S "cat </etc/passwd | " S "cat >copy; done; cmp copy /etc/passwd");
        finish(job, 0);
        eventually(text("[ $(pgrep -cP $(pgrep -d , -P %s)) = 1 ]", pid));
        cr_assert_leq(strtol(as_admin(count)->out, NULL, 10), before);
}

Test(sessions, a_command_ignores_the_signals_that_its_own_caller_does)
{
        static const char listing[] = "bash -c 'trap -p | grep -o \"SIGRT.*\"'";

        prints(text("trap '' RTMIN+1; " S "%s", listing), "SIGRTMIN+1");
        prints(text("trap '' RTMIN+2; " S "%s", listing), "SIGRTMIN+2");
}

Test(sessions, one_whose_monitor_is_killed_ends)
{
        needs("git");

        struct job *job = start("git init -q; exec " S "sh -c 'echo up; sleep 1000'");

        await(job, "up");
        succeeds("kill -9 $(pgrep -x cordon-monitor)");
        expect_said(finish(job, 125), "monitor has ended");
        eventually("! pgrep -x cordon");
        prints("cordon true; ls -A", ".git");
}

Test(sessions, variables_tell_a_prompt_that_it_is_inside)
{
        prints("cordon --clear-env -c 'echo $CORDON_SANDBOX ${CORDON_SESSION-none}'", "1 none");
        prints("CORDON_SANDBOX=0 CORDON_SESSION=other " S "-c 'echo $CORDON_SANDBOX $CORDON_SESSION'", "1 s");
}

NetworkTest(sessions, a_running_session_can_be_given_a_host)
{
        fails(S "curl -fsS allowed.test", "403");
        stops(S "-a allowed.test true", "cordon --add-to s --allow-domain 'allowed.test'");
        expect_stderr(succeeds("cordon --add-to s --allow-domain 'allowed.test'"), "");
        prints(S "curl -fsS allowed.test", "hello from allowed.test");
        prints(S "-a allowed.test curl -fsS allowed.test", "hello from allowed.test");
        if (!landlock_only())
                prints(S "unproxied curl -fsS allowed.test", "hello from allowed.test");
        fails(S "curl -fsS other.test", "403");

        start_host_server("127.0.0.1", 4000);
        fails(S "curl -fsS localhost:4000", "onnect");
        succeeds("cordon --add-to s --host-port 4000");
        says(S "curl -fsS localhost:4000", "hello from");
}

NetworkTest(sessions, a_port_of_the_hosts_loopback_can_be_added_for_other_hosts)
{
        require_level(NAMESPACES);
        start_host_server("127.0.0.1", 8080);
        says(S "-a 127.0.0.1:8080 curl -fsS 127.0.0.1:8080", "hello from");
        fails(S "-a 127.0.0.1:8080 unproxied curl -fsS " SERVER_IP ":8080", "curl: (7)");
        expect_stderr(succeeds("cordon --add-to s -a localhost:8080 -a " SERVER_IP ":8080"), "");
        prints(S "-a 127.0.0.1:8080 unproxied curl -fsS " SERVER_IP ":8080", "hello from " SERVER_IP ":8080");
        says(S "-a 127.0.0.1:8080 curl -fsS localhost:8080", "hello from");
        expect_not_said(stops("cordon --add-to s --publish 8081:8080", "leads out of the sandbox"), "veth");
}

Test(sessions, a_running_server_can_be_published_on_loopback)
{
        needs("curl ss");
        put("page", "hello");
        succeeds(S "sh -c 'python3 -m http.server -b 127.0.0.1 3000 >/dev/null 2>&1 &'");
        eventually(S "curl -fsS localhost:3000/page");
        fails("curl -fsS localhost:8080/page", "onnect");
        succeeds("cordon --add-to s --publish 8080:3000; cordon --add-to s --publish 8080:3000");
        prints("curl -fsS localhost:8080/page", "hello");
        prints("ss -Hltn4 sport = 8080 | awk '{ print $4 }'", "127.0.0.1:8080");
        stops("cordon --add-to s --publish 8080:3001", "cannot listen on the host's port 8080");
        /* All or nothing. */
        stops("cordon --add-to s --publish 8081:3000 --publish 8082:61080", "leads out of the sandbox");
        prints("cordon --stop s; ss -Hltn", "");
}

Test(sessions, an_addition_that_could_not_hold_is_an_error)
{
        stops("cordon --add-to s -a a.test", "there is no session s");
        succeeds(S "--deny-domain b.test true");
        stops("cordon --add-to s", "--add-to needs");
        stops("cordon --add-to s -a a.test -w /srv", "--allow-write can't be added");
        stops("cordon --add-to s -a a.test -w $'/srv/\\xff'", "--allow-write can't be added");
        stops("cordon --add-to s -a a.test,b.test", "b.test stays refused by deny-domain");
        stops(S "--deny-domain b.test -a a.test true", "lacks");
        succeeds("cordon --add-to s -a a.test; " S "--deny-domain b.test -a a.test true");
}

Test(sessions, a_write_that_landlock_refuses_points_at_report)
{
        use_plain_cordon();
        put("/srv/data/file", "");
        put("job", "echo new >/srv/data/file\n");
        says("probe without-namespaces cordon --isolation landlock --session s sh job 2>~/said || cat ~/said",
             "--report names the path");
        expect_file("/srv/data/file", "");
}

Test(sessions, a_published_socket_must_listen_on_loopback)
{
        put("add.py",
            "import json, os, socket, sys\n"
            "s = socket.socket(socket.AF_UNIX)\n"
            "s.connect('\\0cordon/%d/s' % os.geteuid())\n"
            "lines = s.makefile()\n"
            "lines.readline()\n"
            "own = socket.create_server((sys.argv[1], 8080))\n"
            "socket.send_fds(s, [b'{\"type\":\"add\",\"publish\":[\"8080:3000\"],\"sockets\":1}\\n'], "
            "[own.fileno()])\n"
            "print(json.loads(lines.readline())['type'])\n");
        succeeds(S "true");
        prints("python3 add.py 0.0.0.0", "error");
        prints("python3 add.py 127.0.0.1", "done");
}

Test(sessions, nothing_is_added_from_a_sandbox_or_past_a_lock)
{
        require_level(FULL_LEVEL_UNDER_A_LOCK);
        allow_for_inner_cordon();
        succeeds(S "--unix-sockets all true");
        stops(S "--unix-sockets all cordon --add-to s -a a.test", "there is no session s");
        stops("cordon --net host --unix-sockets all cordon --add-to s -a a.test", "session s");
        stops(S "--unix-sockets all -a a.test true", "lacks");

        put("/etc/cordon/managed.ini", "lock = network\n");
        stops("cordon --add-to s -a a.test", "lock the network");
        succeeds("cordon --session locked true");
        as_admin("rm /etc/cordon/managed.ini");
        stops("cordon --add-to locked --publish 8080", "lock the network");
        succeeds("cordon --add-to s -a a.test --publish 8080");
}
