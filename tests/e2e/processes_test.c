/* What the command is, what it can see of other processes, and how it starts and ends. */
#include "harness.h"

Test(processes, the_command_keeps_its_ids_and_umask)
{
        prints("umask 027; cordon -c 'id -u; id -g; umask'", succeeds("id -u; id -g; echo 0027")->out);
}

Test(processes, the_command_has_no_capabilities_and_cannot_gain_any)
{
        if (!user_is_root())
                require_level(EMPTY_BOUNDING_SET);
        prints("cordon awk '/^Cap/ { print $2 }' /proc/self/status | uniq", "0000000000000000");
        says("cordon cat /proc/self/status", "NoNewPrivs:\t1");
}

Test(processes, file_modes_bind_even_root)
{
        put("closed", "content");
        prints("cordon cat closed", "content");
        fails("chmod 000 closed; cordon cat closed", "Permission denied");
}

Test(processes, every_namespace_is_new)
{
        require_level(NAMESPACES);
        set_variable("LIST", "cd /proc/self/ns; readlink ipc mnt net pid user uts");
        prints("{ sh -c \"$LIST\"; cordon -c \"$LIST\"; } | sort -u | wc -l",
               in_container() ? "11" : "12"); /* weak-proc has no PID namespace */
}

Test(processes, host_processes_can_be_neither_seen_nor_signalled)
{
        require_level(NAMESPACES);
        needs("ps");
        struct job *host = start("echo $$ >~/pid; echo ready; exec sleep 1001");

        await(host, "ready");
        eventually("ps -e -o args | grep -x 'sleep 1001'");
        expect_not_said(says("cordon ps -e -o args", "ps -e"), "sleep 1001");
        /* Signal 0 only tests permission, and the PID is too high to be in use inside. */
        fails("for i in $(seq 20); do /bin/true; done; cordon /bin/kill -0 $$; exit", "No such process");
        succeeds("/bin/kill $(cat ~/pid)");
        finish(host, KILLED_BY(SIGTERM));
}

Test(processes, signalling_the_process_group_stays_inside)
{
        prints("cat /proc/1/comm", "cat"); /* the machine's init, so this is the test's own PID namespace */
        set_variable("SIGNAL_GROUP", "trap 'echo inside' WINCH && kill -WINCH 0");
        prints("trap 'echo outside' WINCH; sh -c \"$SIGNAL_GROUP\"; true", "inside\noutside");
        prints("trap 'echo outside' WINCH; cordon -c \"$SIGNAL_GROUP\"; true", "inside");
}

Test(processes, a_removed_variable_is_nowhere_in_proc)
{
        set_variable("MY_KEY", "s3cret");
        set_variable("DUMP",
                     "cat /proc/[0-9]*/environ /proc/[0-9]*/task/*/environ /proc/[0-9]*/cmdline || true");
        says("cordon -c \"$DUMP\"", "MY_KEY=s3cret");
        expect_not_said(says("cordon --deny-env MY_KEY -c \"$DUMP\"", "HOME="), "s3cret");
        fails("cordon --deny-env MY_KEY -c 'exec 3</proc/1/mem'", "Permission denied");
}

Test(processes, arguments_pass_unchanged)
{
        prints("cordon printf '[%s]' '' 'a  b' '$HOME' '*' \"'\\\"\" $'x\\ny' '\\' '!' $'\\xff'",
               "[][a  b][$HOME][*]['\"][x\ny][\\][!][\xff]");
        prints("cordon sh -c 'echo $#' sh $(seq 20000)", "20000");
}

Test(processes, bytes_pass_unchanged_on_separate_streams)
{
        succeeds("head -c 3000000 /dev/urandom >~/data; cat ~/data | cordon cat | cmp - ~/data");
        succeeds("cordon -c 'cat >&2' <~/data 2>~/copy; cmp ~/data ~/copy");
        expect_stderr(prints("cordon -c 'echo out; echo err >&2'", "out"), "err");
}

Test(processes, input_that_the_command_leaves_is_there_for_the_next)
{
        prints("printf 'one\\ntwo\\n' | { cordon -c 'read line; echo got $line'; cat; }", "got one\ntwo");
}

Test(processes, a_closed_stdin_is_not_taken_for_something_else)
{
        prints("cordon -a allowed.test -c 'readlink /proc/self/fd/0 | grep -v /dev/null; echo ran' <&-",
               "ran");
}

Test(processes, the_exit_status_is_the_commands)
{
        static const int statuses[] = { 0, 1, 42, 125, 255 };

        array_each(status, statuses)
                exits(text("cordon -c 'echo ran; exit %d'", *status), *status, "ran");
        exits("exec cordon -c 'kill -TERM $$'", 128 + SIGTERM, "");
        exits("exec cordon -c 'kill -KILL $$'", 128 + SIGKILL, "");
        exits("exec cordon -c 'kill -INT $$'", 128 + SIGINT, "");
}

Test(processes, a_command_that_cannot_be_run_has_the_shells_statuses)
{
        exits("cordon no-such-program", 127, "no-such-program");
        put("script", "#!/bin/sh\necho ran\n");
        exits("cordon ./script", 126, "Permission denied");
        prints("chmod +x script; cordon ./script", "ran");
}

Test(processes, a_broken_pipe_ends_the_command)
{
        prints("set +eo pipefail; cordon yes | head -1; echo ${PIPESTATUS[0]}", "y\n141");
}

Test(processes, ignored_and_blocked_signals_are_the_callers)
{
        const char *outside = succeeds("trap '' HUP; grep -E 'Sig(Blk|Ign)' /proc/self/status")->out;

        prints("trap '' HUP; cordon grep -E 'Sig(Blk|Ign)' /proc/self/status", outside);
}

Test(processes, a_caller_that_ignores_sigchld_gets_the_status)
{
        exits("exec env --ignore-signal=CHLD cordon -c 'exit 7'", 7, "");
}

Test(processes, a_signal_reaches_the_command_once_and_it_cleans_up)
{
        static const int signals[] = { SIGTERM, SIGINT, SIGHUP };

        needs("python3");
        array_each(number, signals) {
                struct job *job = start("exec cordon count-signals");

                await(job, "ready");
                send_signal(job, *number);
                await(job, "caught");
                type(job, "done\n");
                expect_said(finish(job, 0), text("signals: [%d]", *number));
        }
}

Test(processes, a_signal_to_the_callers_group_reaches_the_command_once)
{
        needs("python3");
        struct job *job = start("echo $$ >~/group; exec cordon count-signals");

        await(job, "ready");
        succeeds("kill -TERM -- -$(cat ~/group)");
        await(job, "caught");
        type(job, "done\n");
        expect_said(finish(job, 0), "signals: [15]");
}

Test(processes, a_signal_that_is_not_caught_ends_the_command)
{
        struct job *job = start("exec cordon -c 'echo ready; exec sleep 1000'");

        await(job, "ready");
        send_signal(job, SIGTERM);
        finish(job, 128 + SIGTERM);
}

static struct job *start_with_daemon(void)
{
        needs("pgrep setsid");
        struct job *job = start("exec cordon -c '(trap \"\" TERM HUP; setsid sleep 1002 &); read line'");

        eventually("pgrep -xf 'sleep 1002'");
        return job;
}

Test(processes, nothing_outlives_the_command)
{
        struct job *job = start_with_daemon();

        type(job, "end\n");
        finish(job, 0);
        prints("pgrep -lx 'sleep|cordon' || true", "");
}

Test(processes, nothing_outlives_a_killed_cordon)
{
        struct job *job = start_with_daemon();

        send_signal(job, SIGKILL);
        eventually("! pgrep -x 'sleep|sh|cordon'");
        finish(job, KILLED_BY(SIGKILL));
}

Test(processes, orphans_are_reaped)
{
        succeeds("cordon -c 'orphan=$(true & echo $!); while [ -e /proc/$orphan ]; do sleep 0.01; done'");
}

Test(processes, cordon_starts_no_helper_program)
{
        prints("PATH=/nowhere " MACHINE_TOOLS "/bin/cordon -a allowed.test /bin/echo ran", "ran");
        needs("ps");
        await(start("exec cordon -a allowed.test sh -c 'echo ready; read never'"), "ready");
        prints("ps -e -o comm= | grep -vxE 'bash|cat|ps|grep|sort|cordon.*'", "sh");
}

Test(processes, a_compiler_works)
{
        needs("cc");
        put("hello.c", "#include <stdio.h>\nint main(void) { puts(\"compiled\"); }\n");
        prints("cordon -c 'cc -o hello hello.c && ./hello'; ./hello", "compiled\ncompiled");
}

Test(processes, python_multiprocessing_works)
{
        require_level(PRIVATE_TMP);
        needs("python3");
        put("pool.py", "import asyncio, multiprocessing\n"
                       "if __name__ == '__main__':\n"
                       "    for method in 'fork', 'spawn':\n"
                       "        with multiprocessing.get_context(method).Pool(2) as pool:\n"
                       "            print(pool.map(abs, [-1, -2]))\n"
                       "    print(asyncio.run(asyncio.sleep(0, 'async')))\n");
        prints("cordon python3 pool.py", "[1, 2]\n[1, 2]\nasync");
}

Test(processes, node_child_processes_work, HEAVY)
{
        needs("node");
        put("fork.js",
            "const children = require('child_process');\n"
            "if (process.send) process.send(children.execSync('echo from a grandchild').toString());\n"
            "else children.fork(__filename).on('message', text => process.stdout.write(text));\n");
        prints("cordon node fork.js", "from a grandchild");
}

Test(processes, the_command_can_set_its_own_limits_but_not_inits)
{
        prints("cordon sh -c 'ulimit -n 100; ulimit -n'", "100");
        fails("cordon prlimit --pid 1 --nofile=0:0", "Operation not permitted");
}

Test(processes, a_child_gets_to_clean_up_when_a_signal_kills_its_shell)
{
        put("child", "trap 'sleep 0.1; touch cleaned; exit' TERM; echo ready; while :; do sleep 0.02; done");

        struct job *job = start("exec cordon sh -c 'sh child; :'");
        await(job, "ready");
        send_signal(job, SIGTERM);
        finish(job, 128 + SIGTERM);
        expect_file("cleaned", "");
}

Test(processes, only_variables_that_name_a_proxy_are_replaced)
{
        prints("INSTALL_PROXY=1 YARN_HTTP_PROXY=2 cordon sh -c 'echo "
               "$INSTALL_PROXY${YARN_HTTP_PROXY#$HTTP_PROXY}'",
               "1");
        /* cordon has no value of its own for this one. */
        prints("TOOL_HTTPS_PROXY=http://proxy.test cordon sh -c 'echo ${TOOL_HTTPS_PROXY-gone}'", "gone");
}
