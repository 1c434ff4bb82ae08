/* Standard input behaves as it does outside, and cannot be written to. */
#include "ways.h"

/* bash's wait fails for a process substitution that it has already reaped. */
#define AWAIT_WRITER "wait $! || :; "

Test(stdin, a_read_gets_all_that_the_pipe_holds)
{
        succeeds("head -c 20M /dev/urandom >big");
        each_way() {
                prints("{ cat big || :; } | $RUN dd bs=64k count=10 status=none | wc -c", "655360");
                /* Past 8 MiB, where init enlarges the pipes. */
                succeeds("cat big | $RUN dd bs=64k count=320 status=none | cmp - big");
        }
}

/* Touching process.stdin makes it non-blocking, so the end has to be there with the last byte. */
Test(stdin, node_reads_it_whole, HEAVY)
{
        needs("node");
        set_variable("READ", "console.log(require('fs').readFileSync(process.stdin.fd).length)");
        each_way()
                prints("for i in 1 2 3 4 5; do exec < <(seq 3000); " AWAIT_WRITER
                       "$RUN node -e \"$READ\"; done | "
                       "uniq",
                       "13893");
}

Test(stdin, what_arrives_later_joins_what_is_unread)
{
        needs("python3");
        put("read.py", "import os, select\n"
                       "print('ready', flush=True)\n"
                       "end = select.poll(); end.register(0, 0); end.poll()\n"
                       "os.set_blocking(0, False); print(os.read(0, 99), os.read(0, 99))\n");
        each_way() {
                struct job *job = start("cat | $RUN python3 read.py");

                type(job, "one ");
                await(job, "ready");
                type(job, "two");
                expect_said(finish(job, 0), "b'one two' b''");
        }
}

/* A write that finds the pipe non-empty and then blocks doesn't wake the reader. */
Test(stdin, a_large_write_after_a_small_one_arrives)
{
        succeeds("head -c 1M /dev/zero >big; mkfifo go");
        each_way()
                prints("{ echo small; cat go big; } | $RUN sh -c 'read line; : >go; wc -c'", "1048576");
}

Test(stdin, what_is_not_read_is_left_for_the_next_reader)
{
        static const char *const amounts[] = { "0", "1", "4097", "65536", "100001", "9000001" };

        succeeds("seq 1500000 >big");
        each_way() {
                array_each(amount, amounts)
                        succeeds(text("cat big | { $RUN head -c %s; cat; } | cmp - big", *amount));
                prints("seq 5000 | { $RUN sh -c 'for i in $(seq 4998); do read n; done; echo $n'; cat; }",
                       "4998\n4999\n5000");
        }
}

Test(stdin, the_callers_pipe_is_not_written_to_after_its_end_either)
{
        set_variable("PLANT", "read a; echo planted >/proc/self/fd/0");
        prints("exec < <(seq 2); " AWAIT_WRITER "sh -c \"$PLANT\"; cat", "2\nplanted");
        each_way_inside() {
                struct job *job = succeeds("exec < <(seq 2); " AWAIT_WRITER "$RUN sh -c \"$PLANT\"; cat");

                expect_said(job, "2");
                expect_not_said(job, "planted");
        }
}

Test(stdin, works_where_a_rule_hides_dev_null)
{
        succeeds("seq 100000 >big; cat big | { cordon --deny-read /dev/null head -c 200000; cat; } | cmp - "
                 "big");
}

Test(stdin, the_writer_sees_the_command_close_it)
{
        succeeds("mkfifo go");
        each_way()
                prints("{ yes || echo closed >go; } | exec $RUN sh -c 'exec <&-; cat go'", "closed");
}

Test(stdin, a_named_fifo_can_have_a_second_writer)
{
        succeeds("mkfifo in");
        each_way() {
                struct job *job =
                        start("$RUN sh -c 'cat; echo end; until read b; do sleep 0.01; done; echo $b' <in");

                succeeds("echo first >in");
                await(job, "first\nend");
                succeeds("echo second >in");
                expect_said(finish(job, 0), "second");
        }
}

Test(stdin, workers_that_share_a_file_each_get_a_part)
{
        succeeds("seq -w 20000 >jobs; mkfifo both");
        each_way() {
                succeeds("{ $RUN sh -c ': >both; dd bs=6 status=none' <&0 >a &"
                         "  $RUN sh -c ': <both; dd bs=6 status=none' >b; wait $!; } <jobs");
                succeeds("sort a b | cmp - jobs");
        }
}

Test(stdin, a_protected_file_in_the_project_stays_protected)
{
        put("input", "original");
        set_variable("CHANGE", "echo changed >/proc/self/fd/0");
        succeeds("cordon -c \"$CHANGE\" <input");
        expect_file("input", "changed");
        put("~/input", "original");
        succeeds("chmod 600 ~/input; ln ~/input link");
        fails("cordon -c \"$CHANGE\" <~/input", "/proc/self/fd/0");
        if (!landlock_only())
                fails("cordon --deny-write link chmod 666 /proc/self/fd/0 <link", write_error());
        prints("stat -c %a link; cat link", "600\noriginal");
}

Test(stdin, a_command_that_reads_nothing_does_not_rewind_its_callers_file)
{
        put("~/jobs", "1\n2\n3\n");
        succeeds("mkfifo go");
        each_way()
                prints("{ $RUN sh -c ': >go; : <go' <&0 & : <go; read a; : >go; wait $!; cat; } <~/jobs",
                       "2\n3");
}

/* As inetd does: the command's three descriptors are one connection, whose other end sends our stdin. */
static void put_inetd(void)
{
        needs("python3");
        put("inetd", "import socket, subprocess, sys, threading\n"
                     "server = socket.create_server(('127.0.0.1', 7000))\n"
                     "client = socket.create_connection(server.getsockname())\n"
                     "with server.accept()[0] as s: job = subprocess.Popen(sys.argv[1:], stdin=s, stdout=s, "
                     "stderr=s)\n"
                     "def send(): client.sendall(sys.stdin.buffer.read()); client.shutdown(socket.SHUT_WR)\n"
                     "threading.Thread(target=send).start()\n"
                     "try: sys.stdout.buffer.write(client.makefile('rb').read())\n"
                     "finally: sys.exit(job.wait())\n");
}

Test(stdin, a_tcp_connection_is_relayed_whole_and_what_is_unread_stays)
{
        put_inetd();
        succeeds("head -c 3M /dev/urandom >big");
        each_way() {
                succeeds("python3 -IS inetd $RUN cat <big | cmp - big");
                prints("printf 'one\\ntwo\\n' | python3 -IS inetd sh -c '$RUN sh -c \"read x; echo got \\$x "
                       ">&2\"; cat'",
                       "got one\ntwo");
        }
}

/* connect(AF_UNSPEC) disconnects a socket, which stays in the host's network namespace. */
Test(stdin, a_tcp_connection_cannot_be_used_for_another)
{
        put_inetd();
        put("reuse", "import ctypes, socket\n"
                     "libc, reached = ctypes.CDLL(None), 0\n"
                     "for fd in 0, 1, 2:\n"
                     "    libc.connect(fd, bytes(16), 16)\n"
                     "    reached += not libc.connect(fd, b'\\2\\0' + (7000).to_bytes(2, 'big') + "
                     "socket.inet_aton('127.0.0.1') + bytes(8), 16)\n"
                     "open('reached', 'w').write(str(reached))\n");
        each_way() {
                succeeds("rm -f reached; python3 -IS inetd $RUN python3 -IS reuse");
                expect_file("reached", way ? "0" : "3");
        }
}

Test(stdin, no_other_network_socket_is_passed_on_without_the_hosts_network)
{
        needs("python3");
        put("pass", "import os, sys\nfrom socket import *\n"
                    "s = eval(sys.argv[1]); os.dup2(s.fileno(), int(sys.argv[2])); os.execvp(sys.argv[3], "
                    "sys.argv[3:])\n");
        each_way_inside() {
                stops("$RUN touch ran </dev/udp/127.0.0.1/9", "descriptor 0 is a network socket");
                stops("$RUN touch ran >/dev/udp/127.0.0.1/9", "descriptor 1 is a network socket");
                stops("$RUN --keep-fd 7 touch ran 7</dev/udp/127.0.0.1/9", "--net host");
        }
        stops("python3 -IS pass 'create_server((\"127.0.0.1\", 0))' 0 cordon touch ran", "--publish");
        stops("python3 -IS pass 'socket()' 7 cordon --keep-fd 7 touch ran", "network socket");
        stops("python3 -IS pass 'socket(AF_UNIX, SOCK_DGRAM)' 0 cordon touch ran", "datagram");
        expect_absent("ran");
        succeeds("python3 -IS pass 'socket(AF_UNIX, SOCK_DGRAM)' 7 cordon --keep-fd 7 test -S /dev/fd/7");
        succeeds("cordon --net host --keep-fd 7 test -S /dev/fd/7 7</dev/udp/127.0.0.1/9");
}
