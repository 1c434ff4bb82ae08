/* What the other suites take for granted about the machine. */
#include "container.h"
#include "internet.h"

Test(harness, the_user_starts_in_an_empty_project_of_their_own)
{
        prints("pwd; ls -A ~ .; [ -O . ]", "/home/user/project\n.:\n\n/home/user:\nproject");
        prints("id -un", user_is_root() ? "root" : "user");
        prints("getent passwd $USER | cut -d: -f6", "/home/user");
}

Test(harness, the_real_system_is_out_of_reach)
{
        prints("cat /proc/1/comm", "cat");
        prints("tail -n +3 /proc/net/dev | grep -c ' lo:'; tail -n +2 /proc/net/route", "1");
        as_admin("[ ! -w /usr ] && [ ! -w /usr/bin ] && [ ! -w /sys ]");
        prints("stat -f -c %T / /etc /home /tmp | uniq", "tmpfs");
}

Test(harness, a_container_is_as_confined_as_an_engines)
{
        if (!in_container()) {
                succeeds("! grep ' /proc/sys ' /proc/self/mountinfo");
                return;
        }
        prints("grep -E '^(Seccomp|CapBnd|CapEff):' /proc/self/status | cut -f2 | xargs",
               user_is_root() ? "00000000a80425fb 00000000a80425fb 2"
                              : "0000000000000000 00000000a80425fb 2");
        prints("xargs </proc/self/uid_map", "0 0 4294967295");
        prints("findmnt -no VFS-OPTIONS /proc/sys | cut -d, -f1; stat -c %F /proc/keys",
               "ro\ncharacter special file");
        prints("findmnt -no VFS-OPTIONS / | cut -d, -f1",
               run("grep '\"readonly\": true' " CONTAINER_CONFIG)->status == 0 ? "ro" : "rw");
        fails("mount -t tmpfs disk /mnt", "mount: ");
}

Test(harness, the_admin_supplies_etc_and_mounts)
{
        put("/etc/cordon/managed.ini", "lock = network\n");
        prints("cat /etc/cordon/managed.ini", "lock = network");
        as_admin("mount -t tmpfs disk /mnt; echo here >/mnt/file");
        expect_file("/mnt/file", "here");
}

Test(harness, a_job_takes_input_and_signals)
{
        struct job *job = start("exec cat");

        type(job, "ping\n");
        await(job, "ping");
        send_signal(job, SIGTERM);
        finish(job, KILLED_BY(SIGTERM));
}

Test(harness, a_shell_has_a_terminal_and_job_control)
{
        struct job *shell = start_shell();

        resize(shell, 30, 100);
        type(shell, "sh -c 'stty size </dev/tty; exec cat'\n");
        await(shell, "30 100");
        type(shell, "\032");
        await(shell, "Stopped");
}

Test(harness, the_internet_answers_and_logs)
{
        start_internet();
        trust_internet();
        prints("curl -sS http://allowed.test/ https://other.test/",
               "hello from allowed.test\nhello from other.test");
        expect_logged("dns allowed.test");
        expect_logged("tcp " OTHER_IP ":443");
        expect_logged("GET other.test /");
        fails("curl -sS http://corp.test/", "Could not resolve host");
        expect_stdout(finish(start_as(ON_INTERNET, "curl -sS http://corp.test/"), 0), "hello from corp.test");
}
