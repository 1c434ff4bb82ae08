/* The proxy under load, and when what it depends on gives out. */
#include "internet.h"

#define CORDON "cordon -a allowed.test "
#define FETCH "curl -fsS allowed.test\n"
#define HELLO "hello from allowed.test"
#define SUPERVISOR "$(cat ~/pid)"

static void start_servers(void)
{
        start_internet();
        await(start_as(ON_INTERNET, "exec crowd serve"), "ready");
}

/* A shell in a sandbox, which is ready. */
static struct job *start_sandbox(const char *flags)
{
        struct job *job = start(text("echo $$ >~/pid; exec " CORDON "%s sh", flags));

        type(job, "echo started\n");
        await(job, "started");
        return job;
}

static void expect_answer(struct job *job, const char *command, const char *part)
{
        type(job, command);
        await(job, part);
}

/* --- Connections and descriptors --- */

/* A tunnel takes two descriptors. Under a hard limit of less than 20,192, the last few wait their turn. */
Test(endurance, ten_thousand_connections_are_held)
{
        require_level(LISTEN_BACKLOG);

        long limit = strtol(succeeds("ulimit -Hn")->out, NULL, 10);
        size_t at_once = smaller(10000, (size_t)(limit - 192) / 2);

        if (limit < 16384)
                unavailable("the hard limit on descriptors is too low");
        start_servers();
        prints(text(CORDON "crowd hold 10000 %zu </dev/null", at_once),
               text("%zu tunnels at once\nall served", at_once));
}

Test(endurance, clients_for_which_there_are_no_descriptors_wait_their_turn)
{
        require_level(LISTEN_BACKLOG);
        start_servers();
        prints("ulimit -n 200; " CORDON "crowd hold 180 50 </dev/null", "50 tunnels at once\nall served");
}

Test(endurance, more_stalled_tunnels_than_there_are_pipes_lose_nothing)
{
        start_internet();
        prints(CORDON "crowd bulk 20", "20 intact");
}

#define WAKE_UPS \
        "$(cat /proc/" SUPERVISOR "/task/*/status | awk '/ctxt_switches/ { n += $2 } END { print n }')"

Test(endurance, a_proxy_that_is_full_of_idle_tunnels_sleeps)
{
        require_level(LISTEN_BACKLOG);
        start_servers();
        struct job *job = start("ulimit -n 200; echo $$ >~/pid; exec " CORDON "crowd hold 60 50");

        await(job, "50 tunnels at once");
        eventually("before=" WAKE_UPS "; sleep 0.3; [ " WAKE_UPS " = $before ]");
        finish(job, 0);
}

/* Lowers the supervisor's limit so that it can open this many more. */
static void leave_descriptors(int count)
{
        succeeds(text("free=0; while [ -L /proc/" SUPERVISOR "/fd/$free ]; do free=$((free + 1)); done\n"
                      "prlimit --pid " SUPERVISOR " --nofile=$((free + %d)):",
                      count));
}

#define restore_descriptors() succeeds("prlimit --pid " SUPERVISOR " --nofile=1024:")

Test(endurance, a_client_that_cannot_be_accepted_is_served_once_there_are_descriptors_again)
{
        require_level(LISTEN_BACKLOG);
        start_internet();
        struct job *job = start_sandbox("");

        leave_descriptors(0);
        expect_answer(job, "curl -v allowed.test\n", "Accept: */*");
        expect_file(SERVER_LOG, "");
        restore_descriptors();
        await(job, HELLO);
}

Test(endurance, running_out_of_descriptors_on_the_way_out_is_named_and_passes)
{
        start_internet();
        struct job *job = start_sandbox("-a " OTHER_IP ",10.1.0.0/16");

        leave_descriptors(1);
        expect_answer(job, "curl -s allowed.test\n", "cannot reach allowed.test:80: Too many open files");
        expect_answer(job, "curl -s " OTHER_IP "\n", "cannot reach " OTHER_IP ":80: Too many open files");
        restore_descriptors();
        expect_answer(job, FETCH, HELLO);
        expect_not_said(finish(job, 0), "blocked");
}

/* --- The resolver --- */

#define THREADS "$(ls /proc/" SUPERVISOR "/task | wc -l)"

Test(endurance, clients_that_wait_for_one_hung_name_share_a_look_up)
{
        start_internet();
        as_admin("echo options timeout:30 attempts:5 >>/etc/resolv.conf");
        struct job *job = start_sandbox("-a slow.test");

        expect_answer(job, "sleep 99 | crowd ask slow.test 200 &\n", "asked 200");
        expect_answer(job, FETCH, HELLO);
        eventually("[ " THREADS " = 2 ]");
        finish(job, 0);
}

Test(endurance, with_every_look_up_hung_addresses_work_and_the_run_can_end)
{
        start_internet();
        as_admin("echo options timeout:30 attempts:5 >>/etc/resolv.conf");
        struct job *job = start_sandbox("-a '*.slow.test' -a " SERVER_IP);

        expect_answer(job, "sleep 99 | crowd ask 'n#.slow.test' 200 &\n", "asked 200");
        expect_answer(job, "curl -fsS " SERVER_IP "\n", "hello from " SERVER_IP);
        eventually("[ " THREADS " = 65 ]");
        type(job, "exit 7\n");
        finish(job, 7);
}

Test(endurance, a_look_up_that_times_out_is_reported_and_tried_afresh)
{
        start_internet();
        as_admin("echo options timeout:1 attempts:1 >>/etc/resolv.conf");
        struct job *job = start_sandbox("-a slow.test");

        expect_answer(job, "curl -s slow.test\n", "cannot reach slow.test:80: Temporary failure");
        as_admin("echo " SERVER_IP " slow.test >>/etc/hosts");
        expect_answer(job, "curl -s slow.test\n", "hello from slow.test");
}

Test(endurance, a_name_that_moves_is_followed_and_guarded_again)
{
        start_internet();
        struct job *job = start_sandbox("-a changing.test");

        expect_answer(job, "curl -s changing.test\n", "hello from changing.test");
        expect_answer(job,
                      "while curl -fs changing.test >/dev/null; do sleep 0.2; done; curl -s changing.test\n",
                      "resolves to a loopback address");
}

Test(endurance, an_address_that_the_machine_gains_is_guarded_from_then_on)
{
        start_internet();
        struct job *job = start_sandbox("");

        expect_answer(job, FETCH, HELLO);
        as_admin("ip address add " SERVER_IP "/32 dev lo");
        expect_answer(job, "curl -s allowed.test\n", "an address of this machine");
        as_admin("ip address del " SERVER_IP "/32 dev lo");
        expect_answer(job, FETCH, HELLO);
}

/* --- Resets --- */

Test(endurance, a_reset_at_either_end_reaches_the_other_as_a_reset)
{
        start_servers();
        struct job *job = start_sandbox("");

        expect_answer(job, "crowd hold 1 1 </dev/null\n", "all served");
        expect_answer(job, "crowd reset server\n", "a reset");
        expect_not_logged("reset");
        type(job, "crowd reset client\n");
        eventually("grep reset " SERVER_LOG);
}

#define SOCKETS "$(ls -l /proc/" SUPERVISOR "/fd | grep -c socket:)"

/* LeakSanitizer judges the memory. The benchmark does the same with a million requests. */
Test(endurance, requests_and_resets_of_every_kind_leave_nothing_behind)
{
        start_servers();
        struct job *job = start_sandbox("-a missing.test --events ~/events");

        succeeds("echo " SOCKETS " >~/before");
        expect_answer(job, "crowd churn 30\n", "churned");
        eventually("[ " SOCKETS " -le $(($(cat ~/before) + 1)) ]"); /* netlink, for address changes */
        expect_answer(job, FETCH, HELLO);
        finish(job, 0);
        succeeds("[ $(grep -c '\"close\"' ~/events) -ge 150 ]");
}

/* --- A full disk under the events file --- */

#define EVENTS "/mnt/small/events"
/* With their connection's closing event, the command's two and the existing line, that makes 44 lines. */
#define MANY_FETCHES "curl -fsS 'allowed.test/?[1-40]' | grep -c hello\n"
/* Fails on a truncated line. */
#define COUNT_EVENTS "python3 -c 'import json, sys; print(len([*map(json.loads, sys.stdin)]))' <" EVENTS

/* There is one page left for the events. */
static void start_with_small_disk(void)
{
        start_internet();
        as_admin("mkdir /mnt/small; mount -t tmpfs -o nr_blocks=32,mode=777 small /mnt/small");
        succeeds("head -c $((31 * $(getconf PAGESIZE))) /dev/zero >/mnt/small/filler");
        succeeds("printf '\"%*s\"\\n' $(($(getconf PAGESIZE) - 1000)) '' >" EVENTS);
}

Test(endurance, events_wait_for_room_on_the_disk_and_traffic_does_not)
{
        start_with_small_disk();
        struct job *job = start_sandbox("--events " EVENTS);

        expect_answer(job, MANY_FETCHES, "\n40\n");
        await(job, "cannot write events: No space left on device");
        succeeds("rm /mnt/small/filler");
        expect_not_said(finish(job, 0), "lost");
        prints(COUNT_EVENTS, "44");
}

Test(endurance, a_disk_that_stays_full_is_left_with_whole_lines_and_the_loss_is_told)
{
        start_with_small_disk();
        struct job *job = says(CORDON "--events " EVENTS " " MANY_FETCHES, "40\n");

        expect_said(job, text("%ld events were lost: No space left on device",
                              44 - strtol(succeeds(COUNT_EVENTS)->out, NULL, 10)));
}

Test(endurance, a_limit_on_the_size_of_files_costs_only_events)
{
        start_internet();
        expect_said(says("ulimit -f 4; " CORDON "--events ~/events " MANY_FETCHES, "40\n"),
                    "events were lost: File too large");
}

Test(endurance, a_backlog_that_overflows_is_owned_up_to)
{
        require_level(STUB_RESOLVER);
        succeeds("mkfifo ~/events");
        start_internet();
        struct job *job = start("exec cordon --events ~/events -a allowed.test python3 -c '\n"
                                "import socket\n"
                                "name = b\"\".join(bytes([60]) + b\"x\" * 60 for _ in range(4))\n"
                                "stub = socket.socket(type=socket.SOCK_DGRAM)\n"
                                "for _ in range(8000):\n"
                                "    stub.sendto(b\"id\\1\\0\\0\\1\" + bytes(6) + name + "
                                "b\"\\0\\0\\1\\0\\1\", (\"127.0.0.1\", 53))\n"
                                "    stub.recv(512)\n"
                                "print(\"asked\", flush=True)\n"
                                "input()'");

        await(job, "asked");
        /* The "lost" line comes before the command's end or after it, whenever there is room. */
        struct job *reader = start("exec python3 -c 'import json, sys; print(\"open\", flush=True)\n"
                                   "lines = [*map(json.loads, sys.stdin)]\n"
                                   "print(*[line[\"kind\"] for line in lines if \"count\" in line],\n"
                                   "      sum(line.get(\"count\", 1) for line in lines))' <~/events");
        await(reader, "open");
        type(job, "\n");
        finish(job, 0);
        await(reader, "lost 8002");
}
