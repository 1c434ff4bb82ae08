/* Protections that stand behind others, so that an attempt is stopped with or without them: each by itself.
 */
#include "hosts.h"
#include "workspace.h"

#define L "probe without-namespaces cordon --isolation landlock "

/* The supervisor's only child, of the sandbox that start_sandbox() has started. */
#define INIT "/proc/$(pgrep -P $(pgrep -ox cordon))"

/* Prints those of the paths whose mounts lack the flag. */
#define LACKING(flag, paths) \
        "try 'print(*[p for p in \"" paths "\".split() if not os.statvfs(p).f_flag & os." flag "])'"

static struct job *start_in_place(void)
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
        needs("pgrep");
        set_variable("GITHUB_TOKEN", "s3cret");

        struct job *shell = start_sandbox("--env WORD=hush 7>~/left-open");
        expect_not_said(as_admin("tr '\\0' ' ' <" INIT "/cmdline"), "hush");
        expect_not_said(as_admin("tr '\\0' ' ' <" INIT "/environ"), "s3cret");
        expect_not_said(as_admin("ls -l " INIT "/fd/"), "left-open");
        expect_said(as_admin("cat /proc/$(pgrep -ox cordon)/environ; ls -l /proc/$(pgrep -ox cordon)/fd/"),
                    "s3cret");
        succeeds("[ $(ps -o sid= $(pgrep -P $(pgrep -ox cordon))) != $(ps -o sid= $(pgrep -ox cordon)) ]");
        if (!user_is_root())
                fails("cat " INIT "/environ", "Permission denied");
        finish(shell, 0);
}

Test(backstops, init_in_place_has_no_capabilities_and_outlasts_a_signal)
{
        needs("pgrep");

        struct job *shell = start_in_place();
        prints("awk '/^Cap(Prm|Eff)/ { print $2 }' " INIT "/status | uniq", "0000000000000000");
        succeeds("for signal in TERM HUP INT; do kill -$signal $(pgrep -P $(pgrep -ox cordon)); done");
        inside(shell, "true");
        finish(shell, 0);
}

Test(backstops, a_waiting_runner_holds_only_its_own_channel)
{
        needs("pgrep");
        succeeds("cordon --session s true");
        as_admin("for try in $(seq 2000); do [ $(ls /proc/$(pgrep -nx cordon)/fd/ | wc -l) != 1 ] || exit 0; "
                 "sleep .01; done; false");
}

/* They are all closed at exec, but the path of the program is followed before that. */
Test(backstops, no_descriptor_but_its_channel_is_open_as_the_command_is_looked_for)
{
        prints("for fd in $(seq 3 12); do cordon /proc/self/fd/$fd || echo $?; done | grep -cx 126", "1");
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

/* --- The view --- */

Test(backstops, no_mount_honours_setuid_or_devices)
{
        put("~/file", "");
        prints("cordon " LACKING("ST_NOSUID", "/ . .. /usr /tmp /dev/shm /dev/null /dev/pts /proc"), "\nok");
        prints("cordon " LACKING("ST_NODEV", "/ . .. /usr /tmp /dev/shm /dev/null /proc"), "/dev/null\nok");
}

Test(backstops, covers_and_devices_cannot_be_given_other_modes)
{
        put("~/.npmrc", "_authToken=s3cret\n");
        put("hidden", "");
        prints("cordon --deny-read hidden " LACKING("ST_RDONLY",
                                                    ". hidden ../.npmrc /etc/hosts /dev/zero /dev/stdin"),
               ".\nok");
}

Test(backstops, nor_can_the_covers_that_come_later)
{
        put("token", "ghp_R3alValueThatMustNeverBeSeenInside01");

        struct job *shell = start_sandbox("--deny-read later --secret-file token@a.test");
        succeeds("mkdir new; touch new/file; mv new later; cp token new; mv new token");
        eventually_inside(shell, "[ ! -e later/file ] && ! grep -q R3al token");
        inside(shell, "! chmod 777 later && ! chmod 666 token");
        finish(shell, 0);
}

Test(backstops, a_file_that_cannot_be_covered_again_ends_the_run)
{
        needs("pgrep");
        put(".env", "s3cret");

        struct job *shell = start_sandbox("--deny-read .env");
        eventually("[ $(ps -o state= $(pgrep -P $(pgrep -ox cordon))) = S ]");
        succeeds("prlimit --nofile=3:3 --pid $(pgrep -P $(pgrep -ox cordon)); echo newer >new; mv new .env");
        await(shell, "can't be covered again");
        finish(shell, 125);
}

Test(backstops, the_old_root_is_not_above_the_new)
{
        put("~/.ssh/id_rsa", "s3cret");
        says("cordon --allow-read ~/.ssh cat /../home/user/.ssh/id_rsa", "s3cret");
        fails("cordon cat /../home/user/.ssh/id_rsa", "No such file");
}

Test(backstops, the_kernels_lists_of_keys_and_timers_are_covered)
{
        succeeds("for list in /proc/keys /proc/timer_list; do [ -e $list ] || continue;"
                 "[ $(stat -c %a $list) != 0 ]; [ $(cordon stat -c %a $list) = 0 ]; done");
}

Test(backstops, a_directory_that_is_replaced_after_the_planning_is_not_bound)
{
        preload_meddler();
        put("README", "");
        succeeds("mkdir /srv/out; $MEDDLED cordon -w /srv/out touch /srv/out/first");
        stops("REPLACE=/srv/out $MEDDLED cordon -w /srv/out touch /srv/out/second", "was replaced");
        expect_absent("/srv/out/second");
}

/* --- The plan --- */

Test(backstops, a_lack_of_descriptors_does_not_pass_for_a_lack_of_files)
{
        put("a/b/.vscode/tasks.json", "");
        fails("cordon touch a/b/.vscode/new", "Read-only file system");
        stops("ulimit -Sn 5; cordon touch a/b/.vscode/new", "raise ulimit -n");
        expect_absent("a/b/.vscode/new");
}

Test(backstops, a_second_proc_of_the_hosts_is_hidden)
{
        as_admin("mount -t proc proc /mnt");
        says("ls /mnt", "uptime");
        prints("cordon ls /mnt", "");
}

Test(backstops, nscd_is_hidden_where_its_socket_could_be_reached)
{
        put("/run/nscd/socket", "");
        prints("cordon --unix-sockets all --net host ls /run/nscd", "socket");
        prints("cordon --unix-sockets all ls /run/nscd", "");
}

Test(backstops, the_accounts_secrets_are_hidden_whatever_home_is)
{
        put("~/.ssh/id_rsa", "s3cret");
        says("HOME=/srv cordon --allow-read ~/.ssh cat ~/.ssh/id_rsa", "s3cret");
        fails("HOME=/srv cordon cat ~/.ssh/id_rsa", "No such file");
}

Test(backstops, a_directory_that_takes_no_placeholder_cannot_be_opened_up)
{
        set_variable("MAKE", "chmod 755 closed && touch closed/name");
        fails("mkdir -m 555 closed; cordon --deny-write closed/name -c \"$MAKE\"", "Read-only file system");
        expect_absent("closed/name");
        succeeds("cordon -c \"$MAKE\"");
}

Test(backstops, a_named_socket_stays_and_no_other_can_take_its_name)
{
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

/* --- In place --- */

Test(backstops, in_place_a_stranger_at_the_door_does_not_get_the_proxy)
{
        start_internet();
        preload_meddler();
        prints("touch /srv/intrude; $MEDDLED " L
               "--deny-env LD_PRELOAD -a allowed.test curl -m 30 -fsS allowed.test",
               "hello from allowed.test");
        succeeds("[ -d /srv/intruded ]");
        expect_not_logged("stranger");
}

Test(backstops, in_place_a_server_of_its_own_opens_no_other_hosts_port)
{
        start_internet();
        prints(L "try 's = create_server((\"\", 7001)); create_connection((\"127.0.0.1\", 7001)); "
                 "print(\"own\")\n"
                 "create_connection((\"" SERVER_IP "\", 7001), 5)'",
               "own\nENETUNREACH");
}

Test(backstops, in_place_a_link_on_the_way_to_a_protected_file_is_a_change)
{
        put("sub/.vscode/tasks.json", "");
        succeeds(L "touch sub/other");
        stops(L "sh -c 'mv sub moved; ln -s moved sub'", "/sub");
}
