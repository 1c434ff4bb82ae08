/* The supervisor goes on serving while init is stopped, and what it has asked of init happens afterwards. */
#include "internet.h"

/* `status` is answered by the loop alone, so a reply shows that nothing before it has blocked. */
#define PRELUDE                                                                               \
        "from talk import *\nimport os, signal\n"                                             \
        "def stop_init():\n"                                                                  \
        "    global init\n"                                                                   \
        "    box.spawn(0, '', argv=['sleep', '607']); box.next('started')\n"                  \
        "    init = int(subprocess.getoutput('ps -o ppid= $(pgrep -xf \"sleep 607\")'))\n"    \
        "    os.kill(init, signal.SIGSTOP)\n"                                                 \
        "    while ') T' not in open(f'/proc/{init}/stat').read(): pass\n"                    \
        "def next_after_status():\n"                                                          \
        "    box.send({'type': 'status'}); print(json.loads(box.lines.readline())['type'])\n" \
        "def continue_init(): os.kill(init, signal.SIGCONT)\n"

static const char *command_for(const char *flags, const char *script)
{
        needs("pgrep python3");
        put("/tmp/script.py", text("%sbox = Box('%s')\n%sbox.close()\n", PRELUDE, flags, script));
        return "PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$TESTS/e2e/helpers python3 /tmp/script.py";
}

static void talk(const char *flags, const char *script, const char *output)
{
        prints(command_for(flags, script), output);
}

Test(stopped_init, more_requests_than_the_socket_holds_wait_in_order)
{
        talk("",
             "stop_init()\n"
             "for _ in range(2000): box.send({'type': 'continue', 'id': 0})\n"
             "box.spawn(1, 'cat', input='late'); box.send({'type': 'signal', 'id': 0, 'signal': 9})\n"
             "next_after_status(); continue_init(); print(box.wait(1), box.wait(0)[0])\n",
             "status\n(0, b'late', b'') 137");
}

/* They count against the RLIMIT_NOFILE of all the user's processes. Each request has four. */
Test(stopped_init, a_burst_of_commands_leaves_few_descriptors_in_flight)
{
        struct job *job = start(
                command_for("", "stop_init()\n"
                                "for i in range(1, 61): box.spawn(i, '', argv=['true'], capture=False)\n"
                                "next_after_status(); print(flush=True); input(); continue_init()\n"
                                "assert all(box.wait(i)[0] == 0 for i in range(1, 61))\n"));

        await(job, "status");
        /* scm_fds is the number that wait in a Unix socket's receive queue. */
        as_admin(
                "most=$(grep -sh ^scm_fds /proc/[0-9]*/fdinfo/* | tr -dc '0-9\\n' | sort -n | tail -1) || :\n"
                "echo $most; test $most -gt 0 -a $most -le 120");
        type(job, "\n");
        finish(job, 0);
}

Test(stopped_init, new_rules_are_confirmed_once_their_ports_are_open)
{
        start_internet();
        talk("",
             "stop_init()\n"
             "box.send({'type': 'domains', 'allow': ['" SERVER_IP ":8080'], 'deny': []})\n"
             "box.send({'type': 'domains', 'allow': 1})\n"
             "next_after_status(); continue_init(); box.next('done'); box.next('error')\n"
             "print(box.run('unproxied curl -fs " SERVER_IP ":8080')[1][:5])\n",
             "status\nb'hello'");
}

Test(stopped_init, a_connection_waits_until_its_command_is_known)
{
        require_level(NAMESPACES); /* without them, init itself makes the connection */
        start_internet();
        put("client.py", "import os, socket, sys\n"
                         "proxy = socket.socket(); print(flush=True); sys.stdin.read()\n"
                         "proxy.connect(('127.0.0.1', 61080))\n"
                         "proxy.send(b'CONNECT allowed.test:80 HTTP/1.1\\r\\n\\r\\n'); print(flush=True)\n"
                         "print(proxy.recv(12).decode(), end='')\n");
        talk("",
             "go, stdin = socket.socketpair()\n"
             "line = {'type': 'spawn', 'id': 1, 'argv': ['python3', 'client.py'], 'capture': True, 'fds': "
             "[0],\n"
             "        'allow': ['allowed.test']}\n"
             "socket.send_fds(box.socket, [json.dumps(line).encode() + b'\\n'], [stdin.fileno()])\n"
             "box.next('output'); stop_init(); go.close(); box.next('output')\n"
             "next_after_status(); next_after_status(); continue_init(); print(box.wait(1)[1])\n",
             "status\nstatus\nb'\\n\\nHTTP/1.1 200'");
}

Test(stopped_init, a_published_port_waits_for_its_socket)
{
        require_level(NAMESPACES);
        put("server.py", "import socket\n"
                         "server = socket.create_server(('127.0.0.1', 8000)); print(flush=True)\n"
                         "while True: server.accept()[0].send(b'hello')\n");
        talk("--publish 8000",
             "box.spawn(1, 'exec python3 server.py'); box.next('output'); stop_init()\n"
             "gone, client = (socket.create_connection(('127.0.0.1', 8000)) for _ in range(2))\n"
             "next_after_status(); next_after_status()\n"
             "gone.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes([1] + [0] * 7)); gone.close()\n"
             "next_after_status(); continue_init(); print(client.recv(5))\n",
             "status\nstatus\nstatus\nb'hello'");
}
