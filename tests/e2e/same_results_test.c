/* What a program finds out about the system, and cordon doesn't refuse, is the same inside as outside. */
#include "harness.h"

static void expect_as_outside(const char *script)
{
        set_variable("SCRIPT", script);

        const char *outside = succeeds("sh -ec \"$SCRIPT\"")->out;
        cr_assert_str_not_empty(outside);
        cr_assert_str_eq(succeeds("cordon sh -ec \"$SCRIPT\"")->out, outside);
        cr_assert_str_eq(succeeds("cordon --session s sh -ec \"$SCRIPT\"")->out, outside);
        succeeds("cordon --stop s");
}

/* The paths alone would also agree in a new namespace, if the tests ran in the root cgroup. */
Test(same_results, a_runtime_finds_its_cgroup)
{
        expect_as_outside("cat /proc/self/cgroup; readlink /proc/self/ns/cgroup");
}

Test(same_results, the_machines_own_names_have_the_addresses_that_the_host_gives_them)
{
        static const char *const tables[] = {
                "127.0.0.1 localhost\n127.0.1.1 machine.example.test machine\n::1 ip6-localhost "
                "ip6-loopback\n",
                "127.0.0.1\tlocalhost machine\n#::1 localhost\n::1 ip6-localhost # not localhost\n",
                "127.0.0.1 localhost\n\n127.0.0.2 machine\n  ::1\tip6-localhost LocalHost\n",
        };

        require_level(NAMESPACES);
        needs("python3");
        put("names.py", "from socket import *\n"
                        "for name in 'localhost', gethostname():\n"
                        "    found = getaddrinfo(name, 80, flags=AI_CANONNAME)\n"
                        "    print(found[0][3].lower(), sorted({each[4][0] for each in found}))\n"
                        "try:\n"
                        "    print(getaddrinfo('localhost', 80, AF_INET6)[0][4][0])\n"
                        "except gaierror:\n"
                        "    print('no IPv6')\n");
        array_each(table, tables) {
                set_variable("TABLE", *table);
                as_admin("printf %s \"$TABLE\" >/etc/hosts");
                expect_as_outside("python3 names.py");
        }

        /* An address on the host's network is unreachable inside. */
        as_admin("echo 192.0.2.1 machine >/etc/hosts");
        prints("cordon try 'print(gethostbyname(\"machine\"), gethostbyname(\"localhost\"))'",
               "127.0.1.1 127.0.0.1\nok");
}

Test(same_results, posix_message_queues_work_and_are_the_sandboxs_own)
{
        require_level(NAMESPACES);
        needs("python3");
        set_variable("SEND",
                     "queue = libc.mq_open(b'/jobs', os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600, None)\n"
                     "checked(queue); checked(libc.mq_send(queue, b'hello', 5, 0))");
        set_variable("RECEIVE",
                     "queue = libc.mq_open(b'/jobs', os.O_RDWR | os.O_NONBLOCK); checked(queue)\n"
                     "got = ctypes.create_string_buffer(1 << 16)\n"
                     "checked(libc.mq_receive(queue, got, len(got), None)); print(got.value.decode())\n"
                     "checked(libc.mq_unlink(b'/jobs'))");
        expect_as_outside("try \"$SEND\"; try \"$RECEIVE\"");

        prints("try \"$SEND\"", "ok");
        prints("cordon try \"$RECEIVE\"", "ENOENT");
        prints("try \"$RECEIVE\"", "hello\nok");
        prints("cordon sh -c 'try \"$SEND\"; ls /dev/mqueue'", "ok\njobs");
        prints("try \"$RECEIVE\"", "ENOENT");
}

/* Modes are tried on the ptmx of the machine's own devpts: its other devices are the real ones. */
Test(same_results, a_device_can_be_touched_by_all_but_its_owner_who_could_change_its_mode)
{
        require_level(HOST_DEV);
        as_admin("mount --bind /dev/pts/ptmx /dev/full");
        succeeds("touch -c /dev/full");
        if (run("test -O /dev/full")->status == 0) {
                succeeds("chmod 666 /dev/full");
                fails("cordon chmod 600 /dev/full", write_error());
        } else {
                succeeds("cordon touch -c /dev/full; cordon touch /dev/null");
                fails("cordon chmod 600 /dev/full", "Operation not permitted");
        }
        prints("stat -c %a /dev/full", "666");
}

/* The kernel's answer for an id that the user namespace doesn't map is EINVAL, which few programs expect. */
Test(same_results, only_root_can_take_another_id_or_give_a_file_away)
{
        if (getuid() != 0)
                unavailable("needs the real root, to have other ids");
        needs("python3");
        put("ids.py", "from os import *\n"
                      "import errno\n"
                      "def show(call, *arguments):\n"
                      "    try: call(*arguments); print('ok')\n"
                      "    except OSError as error: print(errno.errorcode[error.errno])\n"
                      "for own, *calls in (getuid(), setuid, setreuid, setresuid), "
                      "(getgid(), setgid, setregid, setresgid):\n"
                      "    for count, call in enumerate(calls):\n"
                      "        show(call, *[-1] * count, 77); show(call, *[-1] * count, own)\n"
                      "for path, *ids in ('ids.py', 77, -1), ('ids.py', -1, 77), ('none', 77, -1), "
                      "('ids.py', getuid(), -1):\n"
                      "    show(chown, path, *ids)\n");

        const char *answers = "EPERM ok EPERM ok EPERM ok EPERM ok EPERM ok EPERM ok EPERM EPERM ENOENT ok";
        prints("cordon python3 ids.py | xargs", answers);
        prints("cordon --session s python3 ids.py | xargs; cordon --stop s", answers);
}

Test(same_results, a_nested_user_namespace_uses_its_own_numbers_for_the_users_ids)
{
        require_level(NAMESPACES);
        needs("python3");
        if (user_is_root()) {
                stops("cordon --allow-nesting true", "ordinary user");
                return;
        }
        put("ids.py",
            "import os; os.setgid(7); os.setuid(7); os.chown('ids.py', 7, 7); print(os.getuid())\n");
        prints("cordon --allow-nesting unshare --map-user 7 --map-group 7 python3 ids.py", "7");
        fails("cordon --allow-nesting python3 ids.py", "Operation not permitted");
}
