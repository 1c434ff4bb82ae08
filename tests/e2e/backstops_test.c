/* Protections that stand behind others, so that an attempt is stopped with or without them: each by itself.
 */
#include <inttypes.h>

#include "base/caps.h"
#include "hosts.h"
#include "init/landlock/ruleset.h"
#include "internet.h"
#include "workspace.h"

#define L "probe without-namespaces cordon --isolation landlock "

/* The supervisor's only child, of the sandbox that start_sandbox() has started. */
#define INIT "/proc/$(pgrep -xP $(pgrep -ox cordon) cordon)"

/* Prints those of the paths whose mounts lack the flag. */
#define LACKING(flag, paths) \
        "try 'print(*[p for p in \"" paths "\".split() if not os.statvfs(p).f_flag & os." flag "])'"

static struct job *start_landlock_only(void)
{
        struct job *shell = start("exec " L "sh");

        inside(shell, "true");
        return shell;
}

static void preload_meddler(void)
{
        needs("gcc");
        succeeds("gcc -shared -fPIC -o /srv/meddler.so $TESTS/e2e/meddler.c");
        set_variable("MEDDLED", "env LD_PRELOAD=/srv/meddler.so ASAN_OPTIONS=verify_asan_link_order=0");
}

/* --- Init and the runner --- */

Test(backstops, init_keeps_nothing_of_the_callers)
{
        if (getuid() != 0)
                unavailable("needs the real root, to look into a non-dumpable process");
        needs("pgrep");
        set_variable("PASSED_ON", "s3cret"); /* the supervisor wipes its own copy of a removed one */

        struct job *shell = start_sandbox("--env WORD=hush 7>~/left-open");
        expect_not_said(as_admin("tr '\\0' ' ' <" INIT "/cmdline"), "hush");
        expect_not_said(as_admin("tr '\\0' ' ' <" INIT "/environ"), "s3cret");
        expect_not_said(as_admin("ls -l " INIT "/fd/"), "left-open");
        expect_said(as_admin("cat /proc/$(pgrep -ox cordon)/environ; ls -l /proc/$(pgrep -ox cordon)/fd/"),
                    "s3cret");
        succeeds("[ $(ps -o sid= $(pgrep -xP $(pgrep -ox cordon) cordon)) != $(ps -o sid= $(pgrep -ox "
                 "cordon)) ]");
        if (!user_is_root())
                fails("cat " INIT "/environ", "Permission denied");
        finish(shell, 0);
}

Test(backstops, without_namespaces_init_has_no_capabilities_and_outlasts_a_signal)
{
        needs("pgrep");

        struct job *shell = start_landlock_only();
        prints("awk '/^Cap(Prm|Eff)/ { print $2 }' " INIT "/status | uniq", "0000000000000000");
        succeeds(
                "for signal in TERM HUP INT; do kill -$signal $(pgrep -xP $(pgrep -ox cordon) cordon); done");
        inside(shell, "true");
        finish(shell, 0);
}

/* Init has exactly these as its permitted and effective sets, and nothing in the other three. */
static void expect_caps_of_init(const char *flags, uint64_t more)
{
        uint64_t set = CAP_BIT(CAP_DAC_OVERRIDE) | CAP_BIT(CAP_SYS_PTRACE) | CAP_BIT(CAP_SYS_ADMIN) | more;
        struct job *shell = start_sandbox(flags);

        prints("for pid in $(pgrep -x cordon); do cmp -s /proc/{$pid,self}/mountinfo || "
               "awk '/^Cap/ && $2 !~ /^0+$/ { print $1, $2 }' /proc/$pid/status; done",
               text("CapPrm: %016" PRIx64 "\nCapEff: %016" PRIx64, set, set));
        finish(shell, 0);
}

Test(backstops, init_keeps_only_the_capabilities_that_the_run_needs)
{
        const uint64_t admin = CAP_BIT(CAP_NET_ADMIN), bind = CAP_BIT(CAP_NET_BIND_SERVICE);

        require_level(NAMESPACES);
        needs("pgrep");
        expect_caps_of_init("", 0);
        expect_caps_of_init("--allow-domain a.test --report", 0);
        expect_caps_of_init("--unix-sockets private", admin);
        expect_caps_of_init("--control-fd 3 3</dev/null", admin | bind);
        expect_caps_of_init("--control-fd 3 --net host 3</dev/null", 0);
        expect_caps_of_init("--session s", admin | bind);
}

NetworkTest(backstops, init_can_still_add_a_route_and_a_low_port)
{
        static const char *const nets[] = { "socketpair", "veth" };

        require_level(NAMESPACES);
        put("~/line", "{\"network\": {\"allowedDomains\": [\"" SERVER_IP ":81\"]}}\n");
        succeeds("mkfifo ~/control");
        set_variable("CONNECT", "create_connection((\"" SERVER_IP "\", 81))");
        array_each(net, nets) {
                struct job *shell = start_sandbox(text("--net %s --control-fd 3 3<>~/control", *net));

                inside(shell, "[ $(try \"$CONNECT\") != ok ]");
                succeeds("cat ~/line >~/control");
                eventually_inside(shell, "[ $(try \"$CONNECT\") = ok ]");
                expect_not_said(finish(shell, 0), "only through the proxy");
        }
}

/* 4 is PR_SET_DUMPABLE. */
Test(backstops, init_serves_a_command_that_is_not_dumpable)
{
        require_level(NAMESPACES);
        prints("cordon --unix-sockets private try 'libc.prctl(4, 0); server = socket(AF_UNIX); "
               "server.bind(\"s\"); server.listen(); socket(AF_UNIX).connect(\"s\")'",
               "ok");
        /* Since Linux 7.1 Landlock does that without init. For a report, init still reads the path. */
        says("cordon --report try 'libc.prctl(4, 0); open(\"/srv/new\", \"w\")'", "--allow-write /srv");
}

Test(backstops, a_closed_directory_does_not_keep_a_cover_off)
{
        require_level(NESTED_DENY);
        needs("pgrep");
        put("dir/key", "old");

        struct job *shell = start_sandbox("--deny-read dir/key");
        inside(shell, "chmod 0 dir");
        as_admin("cd /home/user/project; echo s3cret >dir/new; chown --reference=dir dir/new; mv dir/new "
                 "dir/key");
        eventually("grep -q ' /home/user/project/dir/key ' " INIT "/mountinfo");
        inside(shell, "chmod 700 dir && ! grep s3cret dir/key");
        finish(shell, 0);
}

Test(backstops, a_waiting_runner_holds_only_its_own_channel)
{
        if (getuid() != 0)
                unavailable("needs the real root, to look into a non-dumpable process");
        needs("pgrep");
        succeeds("cordon --session s true");
        as_admin("for try in $(seq 2000); do [ $(ls /proc/$(pgrep -nx cordon)/fd/ | wc -l) != 1 ] || exit 0; "
                 "sleep .01; done; false");
}

/* execve() would clear them, but with a terminal the runner stays beside the command, and executes nothing.
 */
Test(backstops, a_runner_that_leads_a_terminal_has_no_capabilities)
{
        require_level(NAMESPACES);
        needs("pgrep");
        await(start_as(ON_TERMINAL, "exec cordon -c 'echo ready; read never'"), "ready");
        prints("awk '/^Cap/ { print $2 }' /proc/$(ps -o ppid= $(pgrep -nf '[r]ead never') | xargs)/status | "
               "uniq",
               "0000000000000000");
}

/* O_CLOEXEC is not enough: execve() resolves /proc/self/fd/N before it closes anything. */
Test(backstops, no_descriptor_but_its_channel_is_open_as_the_command_is_looked_for)
{
        prints("for fd in $(seq 3 18); do cordon /proc/self/fd/$fd || echo $?; done | grep -cx 126", "1");
}

/* With a terminal, the runner stays on beside the command. */
Test(backstops, no_runner_stays_in_a_directory_of_the_hosts)
{
        needs("pgrep");
        put("~/.ssh/id_rsa", "s3cret");
        await(start_as(ON_TERMINAL, "exec cordon -c 'echo ready; read never'"), "ready");
        set_variable("KEY", "cwd/../.ssh/id_rsa");
        as_admin("[ -e /proc/$(pgrep -ox cordon)/$KEY ] && [ ! -e /proc/$(pgrep -nx cordon)/$KEY ]");
}

Test(backstops, the_securebits_keep_capabilities_from_uid_0)
{
        prints("cordon try 'print(hex(libc.prctl(27)))'", "0xef\nok");
}

Test(backstops, another_user_gets_none_of_roots_groups)
{
        if (!is_real_root())
                return;
        says("setpriv --groups 5 id -G", " 5");
        prints("setpriv --groups 5 cordon --user 4321 id -G", "4321");
}

/* A running init would see EOF on its socket, so stop it: only PR_SET_PDEATHSIG is left. */
Test(backstops, even_a_stopped_init_dies_with_the_supervisor)
{
        require_level(NAMESPACES);
        needs("pgrep");

        struct job *shell = start_sandbox("");
        succeeds("pgrep -xP $(pgrep -ox cordon) cordon >~/init; kill -STOP $(cat ~/init)");
        succeeds("kill -STOP $(pgrep -x cordon-monitor)"); /* it would kill init too */
        eventually("ps -o state= $(cat ~/init) | grep T");
        send_signal(shell, SIGKILL);
        eventually("! ps -o state= $(cat ~/init) | grep -v Z");
}

Test(backstops, init_goes_no_further_if_the_supervisor_died_before_they_were_tied)
{
        require_level(NAMESPACES);
        needs("pgrep strace");
        allow_for_inner_cordon();
        for (int is_killed = 0; is_killed < 2; is_killed++) {
                struct job *tracer = start("exec strace -f -o ~/calls -e inject=setsid:signal=STOP:when=1 "
                                           "-e trace=setsid,sendmsg,move_mount cordon --net host true");

                /* The monitor, which would kill init too, stops at its own setsid(). */
                eventually("test $(grep -c 'stopped by SIGSTOP' ~/calls) = 2 && test $(grep -c ' sendmsg(' "
                           "~/calls) -ge 2");
                succeeds("pgrep -xP $(pgrep -ox cordon) cordon >~/init");
                if (is_killed) {
                        succeeds("kill -KILL $(pgrep -ox cordon)");
                        eventually("grep 'killed by SIGKILL' ~/calls");
                }
                succeeds("kill -CONT $(cat ~/init)");
                if (is_killed)
                        eventually("! ps -o state= $(cat ~/init) | grep -v Z");
                succeeds("kill -CONT $(pgrep -x cordon-monitor)");
                finish(tracer, is_killed ? KILLED_BY(SIGKILL) : 0);
                prints("grep -q move_mount ~/calls && echo on || echo off; rm ~/calls",
                       is_killed ? "off" : "on");
        }
}

Test(backstops, secrets_are_in_no_core_dump_and_what_was_read_is_wiped)
{
        if (getuid() != 0)
                unavailable("needs the real root, to look into a non-dumpable process");
        needs("pgrep");
        set_variable("TOKEN", "ghp_R3alValueThatMustNeverBeSeenInside01");
        succeeds("{ printf '# %s\\n' $(seq 9000); printf '_authToken=was-%s\\n' read; } >~/.npmrc");
        put("~/search.py", "import re, sys\n"
                           "memory, found = open(sys.argv[1] + '/mem', 'rb'), set()\n"
                           "for start, end in re.findall(r'^(\\w+)-(\\w+) rw.*\\[(?:heap|stack)', "
                           "open(sys.argv[1] + '/maps').read(), re.M):\n"
                           "    memory.seek(int(start, 16))\n"
                           "    found.update(re.findall(rb'was-read|/project', memory.read(int(end, 16) - "
                           "int(start, 16))))\n"
                           "print(*sorted(found))\n");

        struct job *shell = start_sandbox("--secret TOKEN@a.test");
        as_admin("grep '^VmFlags:.* wf' /proc/$(pgrep -ox cordon)/smaps | grep -w dd");
        expect_stdout(as_admin("python3 ~/search.py " INIT), "b'/project'");
        finish(shell, 0);
}

Test(backstops, the_command_leads_a_group_and_without_namespaces_a_session)
{
        prints("cordon try 'print(os.getpgrp() == os.getpid())'", "True\nok");
        prints(L "try 'print(os.getsid(0) == os.getpid())'", "True\nok");
}

/* --- The view --- */

Test(backstops, no_mount_honours_setuid_or_devices)
{
        require_level(NAMESPACES);
        put("~/file", "");
        prints("cordon " LACKING("ST_NOSUID", "/ . .. /srv /usr /tmp /dev/shm /dev/null /dev/pts /proc"),
               "\nok");
        prints("cordon " LACKING("ST_NODEV", "/ . .. /srv /usr /tmp /dev/shm /dev/null /proc"),
               "/dev/null\nok");
}

Test(backstops, covers_and_devices_cannot_be_given_other_modes)
{
        require_level(NAMESPACES);
        put("~/.npmrc", "_authToken=s3cret\n");
        put("hidden", "");
        prints("cordon --deny-read hidden " LACKING("ST_RDONLY", ". hidden ../.npmrc /etc/hosts"), ".\nok");
        /* Only its owner could change a device's mode. */
        prints("cordon " LACKING("ST_RDONLY", "/dev/zero /dev/stdin"),
               run("test -O /dev/zero")->status == 0 ? "\nok" : "/dev/zero /dev/stdin\nok");
}

Test(backstops, nor_can_the_covers_that_come_later)
{
        require_level(NAMESPACES);
        put("token", "ghp_R3alValueThatMustNeverBeSeenInside01");

        struct job *shell = start_sandbox("--deny-read later --secret-file token@a.test");
        succeeds("mkdir new; touch new/file; mv new later; cp token new; mv new token");
        eventually_inside(shell, "[ ! -e later/file ] && ! grep -q R3al token");
        inside(shell, "! chmod 777 later && ! chmod 666 token");
        finish(shell, 0);
}

Test(backstops, a_file_that_cannot_be_covered_again_ends_the_run)
{
        require_level(NESTED_DENY);
        needs("pgrep");
        put(".env", "s3cret");

        struct job *shell = start_sandbox("--deny-read .env");
        eventually("[ $(ps -o state= $(pgrep -xP $(pgrep -ox cordon) cordon)) = S ]");
        succeeds("prlimit --nofile=3:3 --pid $(pgrep -xP $(pgrep -ox cordon) cordon); echo newer >new; mv "
                 "new .env");
        await(shell, "can't be covered again");
        finish(shell, 125);
}

Test(backstops, the_old_root_is_not_above_the_new)
{
        put("~/.ssh/id_rsa", "s3cret");
        says("cordon --allow-read ~/.ssh cat /../home/user/.ssh/id_rsa", "s3cret");
        fails("cordon cat /../home/user/.ssh/id_rsa", hidden_error());
}

Test(backstops, the_kernels_lists_of_keys_and_timers_are_covered)
{
        require_level(NAMESPACES);
        succeeds("for list in /proc/keys /proc/timer_list; do [ -e $list ] || continue;"
                 "[ $(stat -c %a $list) != 0 ]; [ $(cordon stat -c %a $list) = 0 ]; done");
}

Test(backstops, a_directory_that_is_replaced_after_the_planning_is_not_bound)
{
        require_level(NAMESPACES);
        preload_meddler();
        put("README", "");
        succeeds("mkdir /srv/out; $MEDDLED cordon -w /srv/out touch /srv/out/first");
        stops("REPLACE=/srv/out $MEDDLED cordon -w /srv/out touch /srv/out/second", "was replaced");
        expect_absent("/srv/out/second");
}

/* --- The plan --- */

Test(backstops, a_lack_of_descriptors_does_not_pass_for_a_lack_of_files)
{
        require_level(PROTECTING_MOUNTS);
        set_variable("ASAN_OPTIONS", "detect_leaks=0"); /* LeakSanitizer needs descriptors too */
        put("a/b/.vscode/tasks.json", "");
        fails("cordon touch a/b/.vscode/new", write_error());
        stops("ulimit -Sn 5; cordon touch a/b/.vscode/new", "raise ulimit -n");
        expect_absent("a/b/.vscode/new");
}

Test(backstops, a_second_proc_of_the_hosts_is_hidden)
{
        require_level(NAMESPACES);
        as_admin("mount -t proc proc /mnt");
        says("ls /mnt", "uptime");
        prints("cordon ls /mnt", "");
}

Test(backstops, nscd_is_hidden_where_its_socket_could_be_reached)
{
        require_level(NAMESPACES);
        put("/run/nscd/socket", "");
        prints("cordon --unix-sockets all --net host ls /run/nscd", "socket");
        prints("cordon --unix-sockets all ls /run/nscd", "");
}

Test(backstops, the_accounts_secrets_are_hidden_whatever_home_is)
{
        put("~/.ssh/id_rsa", "s3cret");
        says("HOME=/srv cordon --allow-read ~/.ssh cat ~/.ssh/id_rsa", "s3cret");
        put("~/notes", "mine");
        prints("HOME=/srv cordon --allow-read ~ cat ~/notes", "mine");
        fails("HOME=/srv cordon --allow-read ~ cat ~/.ssh/id_rsa", hidden_error());
}

Test(backstops, a_directory_that_takes_no_placeholder_cannot_be_opened_up)
{
        require_level(NESTED_DENY);
        set_variable("MAKE", "chmod 755 closed && touch closed/name");
        fails("mkdir -m 555 closed; cordon --deny-write closed/name -c \"$MAKE\"", write_error());
        expect_absent("closed/name");
        succeeds("cordon -c \"$MAKE\"");
}

Test(backstops, a_named_socket_stays_and_no_other_can_take_its_name)
{
        require_level(NESTED_DENY);
        await(start("exec unix-socket serve other"), "ready");
        prints("cordon --allow-unix-socket other unix-socket call other", "served");
        fails("cordon --allow-unix-socket other mv other moved", "busy");
        fails("cordon --allow-unix-socket agent -c 'mv other agent; unix-socket call agent'", "refused");
}

Test(backstops, chdir_follows_no_link_out_of_a_workspace)
{
        succeeds("mkdir sub ~/other; ln -s sub near; ln -s ~/other far; cordon -C near true; cordon -C "
                 "~/other true");
        stops("cordon -C far touch ran", "could have planted");
        expect_absent("~/other/ran");
}

Test(backstops, a_link_in_a_writable_path_outside_the_project_widens_nothing)
{
        succeeds("mkdir ~/out ~/other; ln -s ~/other ~/out/link; cordon -w ~/out/link touch ~/other/first");
        stops("cordon -w ~/out -w ~/out/link touch ~/other/second", "could have planted");
        expect_absent("~/other/second");
}

Test(backstops, a_closed_directory_with_a_hidden_file_stays_closed)
{
        put("closed/secret", "s3cret");
        succeeds("chmod 0 closed");
        /* Root can search the directory, and hides the file. The defaults would hide all of it, for .env. */
        if (!user_is_root())
                fails("cordon --no-defaults -w . --unprotect closed --deny-read closed/secret chmod 700 "
                      "closed",
                      write_error());
        succeeds("cordon --no-defaults -w . --unprotect closed chmod 700 closed");
}

Test(backstops, a_link_in_the_workspace_is_suspect_even_if_this_run_cannot_write_there)
{
        succeeds("mkdir ~/other; ln -s ~/other near; ln -s ~/other ~/far; cordon --no-defaults -w ~/far "
                 "touch ~/other/first");
        stops("cordon --no-defaults -w near touch ~/other/second", "could have planted");
        expect_absent("~/other/second");
}

Test(backstops, a_worktrees_way_back_and_huskys_scripts_are_protected)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        succeeds("git worktree add -q side; mkdir -p .husky/_; touch .husky/pre-commit");
        expect_open("", ".husky/pre-commit");
        succeeds("git config core.hooksPath .husky/_");
        expect_protected("", ".git/worktrees/side/gitdir .husky/pre-commit");
}

Test(backstops, a_submodule_that_is_not_checked_out_keeps_its_hooks)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        add_submodule();
        succeeds("git submodule -q deinit lib");
        expect_protected("", ".git/modules/lib/hooks .git/modules/lib/config");
        expect_open("", ".git/modules/lib/description");
}

Test(backstops, under_a_lock_on_writing_a_subdirectory_does_not_bring_the_git_directory)
{
        require_level(FULL_LEVEL_UNDER_A_LOCK);
        make_repository(".");
        succeeds("cordon -C src touch ../.git/first");
        put(MANAGED_FILE, "lock = write\nallow-write = " MACHINE_PROJECT "/src\n");
        fails("cordon -C src sh -c 'touch new; touch ../.git/second'", write_error());
        expect_file("src/new", "");
}

Test(backstops, the_systems_settings_cannot_be_created)
{
        require_level(PROTECTING_MOUNTS);
        as_admin("chmod 777 /etc");
        succeeds("cordon -w /etc mkdir -p /etc/other/new");
        fails("cordon -w /etc mkdir -p /etc/cordon/new", write_error());
        expect_absent("/etc/cordon");
}

Test(backstops, a_settings_file_in_use_is_read_only_even_if_unprotected)
{
        require_level(PROTECTING_MOUNTS);
        put(".cordon.ini", "deny-env = X\n");
        put(".mcp.json", "{}");
        succeeds("cordon --unprotect .mcp.json touch .mcp.json");
        fails("cordon --unprotect .cordon.ini touch .cordon.ini", write_error());
}

/* --- The proxy --- */

/* Any HTTP server can act as a parent proxy for an absolute-form request. */
#define PARENT "--parent-proxy http://me:s3cret@" OTHER_IP ":80 "

Test(backstops, a_denied_address_is_not_reached_by_name_nor_through_a_parent)
{
        start_internet();
        fails("cordon -a allowed.test --deny-domain " SERVER_IP " curl -fsS allowed.test/first", "403");
        fails("cordon -a allowed.test --deny-address " SERVER_IP " " PARENT "curl -fsS allowed.test/second",
              "403");
        succeeds("cordon -a allowed.test --deny-address " PRIVATE_IP " " PARENT
                 "curl -sS allowed.test/third");
        expect_logged("/third");
        expect_not_logged("/first");
        expect_not_logged("/second");
}

Test(backstops, no_parent_gets_to_echo_its_password)
{
        start_internet();
        says("cordon -a allowed.test " PARENT "curl -sS -X TRACE allowed.test", "not passed to a parent");
        expect_not_said(succeeds("cordon -a allowed.test --parent-proxy http://" OTHER_IP
                                 ":80 curl -sS -X TRACE allowed.test"),
                        "not passed");
}

/* --- The supervisor --- */

Test(backstops, the_control_channel_cannot_be_kept_for_the_command)
{
        succeeds("mkfifo ~/control; cordon --control-fd 7 --keep-fd 8 true 7<>~/control 8</dev/null");
        stops("cordon --control-fd 7 --keep-fd 7 touch ran 7<>~/control", "could allow itself");
        expect_absent("ran");
}

/* It has no filter and no_new_privs is off, so only its namespaces tell it apart. */
Test(backstops, a_session_is_not_joined_from_other_namespaces)
{
        require_level(UNSHARE_COMMAND);
        put("knock", "s = socket(AF_UNIX); s.connect(f'\\0cordon/{sys.argv[2]}/s'); print(s.recv(999))");
        succeeds("cordon --session s true");
        says("try \"$(cat knock)\" $UID", "\"ready\"");
        says("unshare -Urm try \"$(cat knock)\" $UID", "from outside any sandbox");
}

Test(backstops, a_line_too_many_does_not_answer_the_next_question)
{
        start_internet();
        succeeds("mkfifo go");

        struct job *job = start_as(
                ON_TERMINAL,
                "exec cordon --ask -c 'curl -s one.test >one & cat go; curl -sv two.test >two 2>log; wait'");
        await(job, "one.test:80");
        succeeds(": >go");
        eventually("grep '> GET' log");
        type(job, "n\no\n");
        await(job, "two.test:80");
        type(job, "n\n");
        finish(job, 0);
        says("cat two", "the answer was no");
        expect_not_logged("two.test");
}

/* --- In place --- */

Test(backstops, without_namespaces_another_process_cannot_connect_to_the_proxy_first)
{
        start_internet();
        preload_meddler();
        prints("touch /srv/intrude; $MEDDLED " L
               "--deny-env LD_PRELOAD -a allowed.test curl -m 30 -fsS allowed.test",
               "hello from allowed.test");
        succeeds("[ -d /srv/intruded ]");
        expect_not_logged("stranger");
}

Test(backstops, without_namespaces_a_server_of_its_own_opens_no_other_hosts_port)
{
        start_internet();
        prints(L "try 's = create_server((\"\", 7001)); create_connection((\"127.0.0.1\", 7001)); "
                 "print(\"own\")\n"
                 "create_connection((\"" SERVER_IP "\", 7001), 5)'",
               "own\nENETUNREACH");
}

Test(backstops, without_namespaces_a_link_on_the_way_to_a_protected_file_is_a_change)
{
        put("sub/.vscode/tasks.json", "");
        succeeds(L "touch sub/other");
        stops(L "sh -c 'mv sub moved; ln -s moved sub'", "/sub");

        /* Neither the protected link nor its old target changes here. */
        succeeds("mkdir -p real/settings other/settings; ln -s real way; ln -s way/settings .vscode");
        succeeds(L "touch real/other");
        stops(L "ln -sfn other way", "/way");
}

Test(backstops, without_namespaces_no_file_is_truncated_and_no_device_made)
{
        put("/srv/old", "mine");
        set_variable("TRUNCATE", "os.truncate('/srv/old', 2)");
        /* Landlock covers that from Linux 6.2. */
        prints(L "try \"$TRUNCATE\"", landlock_version() >= 3 ? "EACCES" : "ok");
        prints(L "-w /srv/old try \"$TRUNCATE\"", "ok");
        /* EACCES shows that Landlock refused; a missing capability would give EPERM. */
        prints(L "try 'os.mknod(\"null\", 0o20600, os.makedev(1, 3))'", "EACCES");
        prints(L "try 'os.mkfifo(\"fifo\")'", "ok");
}

/* Signal 0 only tests permission. In a session, init checks signals, not Landlock. */
Test(backstops, without_namespaces_there_is_no_signal_to_all)
{
        prints("sleep 600 >/dev/null 2>&1 & try 'os.kill(-1, 0)'", "ok");
        prints(L "--session s try 'os.kill(-1, 0)'", "EPERM");
}
