/* Runs every variant of the filter in an interpreter:
 * a kernel without x32, or an old one, would answer the same by itself. */
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "fixture.h"
#include "seccomp/filter.h"

#ifdef __x86_64__
#define NATIVE AUDIT_ARCH_X86_64
#else
#define NATIVE AUDIT_ARCH_AARCH64
#endif

static uint32_t run(const struct filter *filter, struct seccomp_data call)
{
        uint32_t value = 0;

        /* What a prelude allows runs off its end. */
        for (const struct sock_filter *step = filter->program;; step++) {
                if (filter->features & FILTER_SHARED_PIDS && step == filter->program + filter->length)
                        return SECCOMP_RET_ALLOW;

                unsigned test = BPF_OP(step->code);

                if (step->code == (BPF_RET | BPF_K))
                        return step->k;
                if (step->code == (BPF_LD | BPF_W | BPF_ABS))
                        memcpy(&value, (const char *)&call + step->k, sizeof(value));
                else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
                        value &= step->k;
                else if (BPF_CLASS(step->code) != BPF_JMP)
                        cr_assert_fail("instruction %#x", step->code);
                else if (test == BPF_JA)
                        step += step->k;
                else
                        step += (test == BPF_JEQ    ? value == step->k
                                 : test == BPF_JGT  ? value > step->k
                                 : test == BPF_JSET ? (value & step->k) != 0
                                                    : value >= step->k)
                                        ? step->jt
                                        : step->jf;
        }
}

static uint32_t verdict(const struct filter *filter, uint32_t architecture, int number)
{
        return run(filter, (struct seccomp_data){ .nr = number, .arch = architecture });
}

Test(filter, every_variant_refuses_what_it_does_not_know)
{
        enum {
                X32 = 0x40000000,
                OPEN_TREE_ATTR = 467
        };

        cr_assert_not_null(filters[0].program);
        for (const struct filter *filter = filters; filter->program; filter++) {
                cr_expect_eq(verdict(filter, NATIVE, SYS_getpid), SECCOMP_RET_ALLOW);
                cr_expect_eq(verdict(filter, NATIVE, SYS_ptrace) == SECCOMP_RET_ALLOW,
                             !!(filter->features & FILTER_LEAK_CHECK));
                cr_expect_eq(verdict(filter, NATIVE, X32 | SYS_getpid), SECCOMP_RET_ERRNO | ENOSYS);
                cr_expect_eq(verdict(filter, NATIVE, OPEN_TREE_ATTR), SECCOMP_RET_ERRNO | ENOSYS);
                cr_expect_eq(verdict(filter, AUDIT_ARCH_ARM, SYS_getpid), SECCOMP_RET_KILL_PROCESS);
        }
}

/* What each rule is for, written down apart from the rules. Most calls would fail anyway for lack of a
 * capability. */
enum {
        ALLOWED = -1,
        TO_INIT = 0,
        PLAIN = 0,
        LISTENING = FILTER_NOTIFY,
        LANDLOCK_ONLY = FILTER_NOTIFY | FILTER_LANDLOCK_ONLY,
        SOCKETS = LANDLOCK_ONLY | FILTER_SOCKETS,
        SIGNALS = FILTER_NOTIFY | FILTER_SHARED_PIDS | FILTER_SIGNALS,
        SUPERVISOR = FILTER_SUPERVISOR,
};

struct calls {
        uint32_t architecture;
        int numbers[24]; /* up to a 0 */
};

#define CALLS(...) ((struct calls){ NATIVE, { __VA_ARGS__ } })
#ifdef __x86_64__
#define ON_X86(...) CALLS(__VA_ARGS__)
#define ON_I386(...) ((struct calls){ AUDIT_ARCH_I386, { __VA_ARGS__ } })
#else
#define ON_X86(...) CALLS(0)
#define ON_I386(...) CALLS(0)
#endif

/* The outcome is an errno, TO_INIT or ALLOWED; the calls' arguments follow. */
#define expect(features, calls, outcome, ...) \
        expect_at(__LINE__, features, calls, outcome, (struct seccomp_data){ .args = { __VA_ARGS__ } })

static void expect_at(int line, unsigned features, struct calls calls, int outcome, struct seccomp_data call)
{
        uint32_t wanted = outcome == ALLOWED   ? SECCOMP_RET_ALLOW
                          : outcome == TO_INIT ? SECCOMP_RET_USER_NOTIF
                                               : SECCOMP_RET_ERRNO | outcome;
        const struct filter *filter = features & FILTER_SHARED_PIDS ? process_preludes : filters;

        while (filter->program && filter->features != features)
                filter++;
        cr_assert_not_null(filter->program, "line %d: no such filter", line);
        call.arch = calls.architecture;
        for (const int *number = calls.numbers; (call.nr = *number); number++)
                cr_expect_eq(run(filter, call), wanted, "line %d: call %d gets %#x", line, call.nr,
                             run(filter, call));
}

Test(filter, every_command_is_refused_the_same)
{
        static const unsigned levels[] = { PLAIN, FILTER_NESTING, LISTENING | FILTER_GIT, SOCKETS };

        array_each(level, levels) {
                expect(*level, CALLS(SYS_ptrace), *level & LISTENING ? TO_INIT : EPERM, 0);
                expect(*level,
                       CALLS(SYS_process_vm_readv, SYS_process_vm_writev, SYS_process_madvise,
                             SYS_pidfd_getfd, SYS_kcmp, SYS_io_uring_setup, SYS_io_uring_enter,
                             SYS_io_uring_register, SYS_keyctl, SYS_add_key, SYS_request_key, SYS_bpf,
                             SYS_perf_event_open, SYS_userfaultfd, SYS_fanotify_init),
                       EPERM, 0);
                expect(*level,
                       CALLS(SYS_init_module, SYS_finit_module, SYS_delete_module, SYS_kexec_load,
                             SYS_kexec_file_load, SYS_reboot, SYS_swapon, SYS_swapoff, SYS_syslog, SYS_acct,
                             SYS_quotactl, 443 /* quotactl_fd */, SYS_open_by_handle_at),
                       EPERM, 0);
                expect(*level, ON_X86(SYS_iopl, SYS_ioperm, SYS_uselib), EPERM, 0);
                expect(*level, CALLS(SYS_clone3), ENOSYS, 0);
                expect(*level, CALLS(SYS_prlimit64), *level & LISTENING ? TO_INIT : EPERM, 1, 0, 0x1000);
                expect(*level, CALLS(SYS_prlimit64), ALLOWED, 0, 0, 0x1000);
                expect(*level, CALLS(SYS_prlimit64), ALLOWED, 1, 0, 0);
                expect(*level, CALLS(SYS_ioctl), EPERM, 0, TIOCSTI);
                expect(*level, CALLS(SYS_ioctl), EPERM, 0, TIOCLINUX);
                expect(*level, CALLS(SYS_ioctl), EPERM, 0, 0xaa00 /* USERFAULTFD_IOC_NEW */);
                expect(*level, CALLS(SYS_setsockopt), ENOENT, 0, IPPROTO_TCP, TCP_ULP);
                expect(*level, CALLS(SYS_setsockopt), ALLOWED, 0, IPPROTO_TCP, TCP_NODELAY);
                expect(*level, CALLS(SYS_ioctl), ALLOWED, 0, TIOCGWINSZ);
        }
        expect(PLAIN, ON_I386(113 /* vm86old */, 166 /* vm86 */), EPERM, 0);
        expect(PLAIN, ON_I386(102 /* socketcall */), ENOSYS, 0);
}

Test(filter, namespaces_and_mounts_need_nesting)
{
        static const unsigned kinds[] = { CLONE_NEWUSER, CLONE_NEWNS,  CLONE_NEWPID,   CLONE_NEWNET,
                                          CLONE_NEWIPC,  CLONE_NEWUTS, CLONE_NEWCGROUP };
        const struct calls mounting =
                CALLS(SYS_setns, SYS_mount, SYS_umount2, SYS_pivot_root, SYS_chroot, SYS_open_tree,
                      SYS_move_mount, SYS_fsopen, SYS_fsconfig, SYS_fsmount, SYS_fspick, SYS_mount_setattr);

        array_each(kind, kinds) {
                expect(PLAIN, CALLS(SYS_clone, SYS_unshare), EPERM, *kind | CLONE_FS);
                expect(FILTER_NESTING, CALLS(SYS_clone, SYS_unshare), ALLOWED, *kind);
        }
        expect(PLAIN, CALLS(SYS_unshare), EPERM, 0x80 /* CLONE_NEWTIME */);
        expect(PLAIN, CALLS(SYS_clone, SYS_unshare), ALLOWED, CLONE_FS);
        expect(PLAIN, mounting, EPERM, 0);
        expect(PLAIN, ON_I386(22 /* umount */), EPERM, 0);
        expect(FILTER_NESTING, mounting, ALLOWED, 0);
}

Test(filter, only_unix_ip_and_netlink_sockets_can_be_made)
{
        for (unsigned family = AF_UNIX; family < 64; family++)
                expect(FILTER_UNIX_OPEN, CALLS(SYS_socket, SYS_socketpair),
                       family == AF_UNIX || family == AF_INET || family == AF_INET6 || family == AF_NETLINK
                               ? ALLOWED
                               : EAFNOSUPPORT,
                       family);
        expect(PLAIN, CALLS(SYS_socket), EPROTONOSUPPORT, AF_INET, SOCK_STREAM, 256 /* IPPROTO_SMC */);
        expect(PLAIN, CALLS(SYS_socket), EPROTONOSUPPORT, AF_INET6, SOCK_STREAM, 256);
        expect(PLAIN, CALLS(SYS_socket), EAFNOSUPPORT, AF_INET, SOCK_PACKET | SOCK_CLOEXEC);
        expect(PLAIN, CALLS(SYS_socket), ALLOWED, AF_INET, SOCK_STREAM, IPPROTO_TCP);
        expect(PLAIN, CALLS(SYS_socket), EPERM, AF_UNIX);
        expect(LISTENING, CALLS(SYS_socket), TO_INIT, AF_UNIX);
        expect(PLAIN, CALLS(SYS_socketpair), EPERM, AF_UNIX, SOCK_DGRAM);
        expect(LISTENING, CALLS(SYS_socketpair), TO_INIT, AF_UNIX, SOCK_DGRAM);
        expect(PLAIN, CALLS(SYS_socketpair), EPERM, AF_UNIX, SOCK_RAW);
        expect(PLAIN, CALLS(SYS_socketpair), ALLOWED, AF_UNIX, SOCK_STREAM);
        expect(LISTENING | FILTER_UNIX_BROKER, CALLS(SYS_connect, SYS_listen), TO_INIT, 0);
        expect(LISTENING, CALLS(SYS_connect), ALLOWED, 0);
        expect(LISTENING, CALLS(SYS_listen), TO_INIT, 0); /* to tell of a server that the host can't reach */
}

Test(filter, private_sockets_need_init_for_less_where_landlock_guards_them)
{
        const unsigned brokered = LISTENING | FILTER_UNIX_BROKER;

        expect(brokered, CALLS(SYS_socket, SYS_socketpair), TO_INIT, AF_UNIX, SOCK_DGRAM);
        expect(SOCKETS, CALLS(SYS_socket, SYS_socketpair), TO_INIT, AF_UNIX, SOCK_DGRAM);
        expect(brokered | FILTER_UNIX_OPEN, CALLS(SYS_socket, SYS_socketpair), ALLOWED, AF_UNIX, SOCK_DGRAM);
        expect(brokered | FILTER_UNIX_OPEN, CALLS(SYS_connect, SYS_listen), TO_INIT, 0);
}

Test(filter, debugging_allows_its_own_calls_and_no_other)
{
        struct sock_filter program[BPF_MAXINSNS];
        const struct filter filter = { program };

        memcpy(program, debugging_prelude.program, debugging_prelude.length * sizeof(*program));
        program[debugging_prelude.length] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP);
        for (int number = 0; number < 1000; number++) {
                bool is_its = number == SYS_ptrace || number == SYS_process_vm_readv ||
                              number == SYS_process_vm_writev || number == SYS_process_madvise ||
                              number == SYS_pidfd_getfd || number == SYS_kcmp;

                cr_expect_eq(verdict(&filter, NATIVE, number), is_its ? SECCOMP_RET_ALLOW : SECCOMP_RET_TRAP);
                cr_expect_eq(verdict(&filter, AUDIT_ARCH_ARM, number), SECCOMP_RET_TRAP);
        }
}

Test(filter, init_sees_calls_on_paths_only_when_it_observes)
{
        const unsigned observing = LISTENING | FILTER_OBSERVE;

        expect(LISTENING, CALLS(SYS_renameat, SYS_renameat2, SYS_unlinkat), ALLOWED, AT_FDCWD);
        expect(LISTENING, ON_X86(SYS_rename, SYS_unlink), ALLOWED, 0);
        expect(LISTENING, CALLS(SYS_openat), ALLOWED, AT_FDCWD, 0, O_WRONLY | O_CREAT | O_EXCL, 0666);
        expect(observing,
               CALLS(SYS_openat, SYS_mkdirat, SYS_mknodat, SYS_linkat, SYS_symlinkat, SYS_unlinkat,
                     SYS_truncate, SYS_fchmodat, SYS_renameat2, SYS_ptrace),
               TO_INIT, 0);
        expect(observing,
               ON_X86(SYS_open, SYS_creat, SYS_mkdir, SYS_mknod, SYS_link, SYS_symlink, SYS_unlink, SYS_rmdir,
                      SYS_chmod),
               TO_INIT, 0);
        expect(LISTENING, CALLS(SYS_faccessat, SYS_statx, SYS_execve, SYS_chdir), ALLOWED, 0);
        expect(observing, CALLS(SYS_faccessat, SYS_newfstatat, SYS_statx, SYS_execve, SYS_chdir), TO_INIT, 0);
        expect(observing, ON_X86(SYS_access, SYS_stat, SYS_lstat), TO_INIT, 0);
}

Test(filter, init_sees_gits_rmdir_but_not_that_of_rm)
{
        const unsigned git = LISTENING | FILTER_GIT;

        expect(LISTENING, ON_X86(SYS_rmdir), ALLOWED, 0);
        expect(git, ON_X86(SYS_rmdir), TO_INIT, 0);
        expect(git, CALLS(SYS_unlinkat), TO_INIT, AT_FDCWD, 0, AT_REMOVEDIR);
        expect(git, CALLS(SYS_unlinkat), ALLOWED, AT_FDCWD, 0, 0);
        expect(git, CALLS(SYS_unlinkat), ALLOWED, 3, 0, AT_REMOVEDIR);
}

enum {
        FCHMODAT2 = 452
};

static void expect_no_setid(unsigned features, unsigned mode)
{
        static const unsigned creating[] = { O_CREAT, O_CREAT | O_WRONLY | O_EXCL, O_TMPFILE | O_RDWR };
        int refused = features & LISTENING ? TO_INIT : EPERM;

        expect(features, CALLS(SYS_fchmod), refused, 3, mode);
        expect(features, ON_X86(SYS_chmod, SYS_creat, SYS_mknod), refused, 0, mode);
        expect(features, ON_I386(15 /* chmod */, 94 /* fchmod */, 8 /* creat */, 14 /* mknod */), refused, 0,
               mode);
        expect(features, CALLS(SYS_fchmodat, SYS_mknodat), refused, 0, 0, mode);
        expect(features, ON_I386(306 /* fchmodat */, 297 /* mknodat */), refused, 0, 0, mode);
        expect(features, CALLS(FCHMODAT2), ENOSYS, 0, 0, mode);
        expect(features, ON_I386(FCHMODAT2), ENOSYS, 0, 0, mode);
        array_each(flags, creating) {
                expect(features, ON_X86(SYS_open), refused, 0, *flags, mode);
                expect(features, ON_I386(5 /* open */), refused, 0, *flags, mode);
                expect(features, CALLS(SYS_openat), refused, 0, 0, *flags, mode);
                expect(features, ON_I386(295 /* openat */), refused, 0, 0, *flags, mode);
        }
}

/* In every variant, because these rules overlap with others for the same calls. */
Test(filter, roots_command_gets_no_setid_bit_past_init)
{
        for (const struct filter *filter = filters; filter->program; filter++) {
                unsigned features = filter->features;
                int mapping = features & LISTENING ? TO_INIT : ALLOWED;

                if (!(features & FILTER_NO_SETID))
                        continue;
                expect_no_setid(features, S_ISUID | 0777);
                expect_no_setid(features, S_ISGID | 0700);
                expect(features, CALLS(SYS_openat2),
                       features & LISTENING && !(features & FILTER_LANDLOCK_ONLY) ? TO_INIT : ENOSYS, 0);
                expect(features, CALLS(SYS_mmap), mapping, 0, 1, PROT_READ, MAP_SHARED);
                expect(features, ON_I386(192 /* mmap2 */), mapping, 0, 1, PROT_READ,
                       MAP_SHARED | MAP_PRIVATE);
                expect(features, ON_I386(90 /* mmap */), ENOSYS, 0);
        }
}

Test(filter, ordinary_calls_on_files_do_not_wait_for_init)
{
        const unsigned root = LISTENING | FILTER_NO_SETID;

        expect(root, CALLS(SYS_fchmod), ALLOWED, 3, 01777);
        expect(root, ON_X86(SYS_chmod), ALLOWED, 0, 01777);
        expect(root, CALLS(SYS_fchmodat, FCHMODAT2), ALLOWED, 0, 0, 01777);
        expect(root, CALLS(SYS_openat), ALLOWED, 0, 0, O_CREAT | O_WRONLY, 0666);
        expect(root, CALLS(SYS_openat), ALLOWED, 0, 0, O_RDWR, 07777);
        expect(root, CALLS(SYS_mmap), ALLOWED, 0, 1, PROT_WRITE, MAP_PRIVATE);
        expect(root, CALLS(SYS_mmap), ALLOWED, 0, 1, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS);
        expect(LISTENING, CALLS(SYS_fchmodat, FCHMODAT2, SYS_openat2, SYS_fchownat), ALLOWED, 0, 0, 06755);
}

Test(filter, init_sees_chown_where_groups_are_unmapped)
{
        expect(LISTENING | FILTER_GROUPS, CALLS(SYS_fchown, SYS_fchownat), TO_INIT, 0);
        expect(LISTENING | FILTER_GROUPS, ON_X86(SYS_chown, SYS_lchown), TO_INIT, 0);
        expect(LISTENING | FILTER_GROUPS, ON_I386(198 /* lchown32 */, 207, 212), TO_INIT, 0);
        expect(LISTENING | FILTER_GROUPS, CALLS(SYS_setuid, SYS_setreuid, SYS_setresuid), TO_INIT, 0);
        expect(LISTENING | FILTER_GROUPS, CALLS(SYS_setgid, SYS_setregid, SYS_setresgid), TO_INIT, 0);
}

Test(filter, without_namespaces_nothing_is_shared_with_the_hosts_processes)
{
        const struct calls shared = CALLS(SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop,
                                          SYS_semtimedop, SYS_semctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv,
                                          SYS_msgctl, SYS_mq_open, SYS_mq_unlink, SYS_openat2);

        expect(LANDLOCK_ONLY, shared, ENOSYS, 0);
        expect(PLAIN, shared, ALLOWED, 0);
        expect(LANDLOCK_ONLY, ON_I386(117 /* ipc */, 420 /* semtimedop_time64 */), ENOSYS, 0);
        expect(LANDLOCK_ONLY, CALLS(SYS_socket), EPROTONOSUPPORT, AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK);
        expect(LANDLOCK_ONLY, CALLS(SYS_socket), ALLOWED, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
}

Test(filter, with_shared_pids_no_other_process_is_scheduled_unchecked)
{
        static const unsigned kinds[] = { FILTER_SHARED_PIDS, FILTER_SHARED_PIDS | LISTENING, SIGNALS };
        const struct calls scheduling =
                CALLS(SYS_sched_setaffinity, SYS_sched_setattr, SYS_sched_setparam, SYS_sched_setscheduler);

        array_each(kind, kinds) {
                int checked = *kind & LISTENING ? TO_INIT : EPERM;

                expect(*kind, scheduling, checked, 1);
                expect(*kind, scheduling, ALLOWED, 0);
                expect(*kind, CALLS(SYS_setpriority, SYS_ioprio_set), checked, 1, 1);
                expect(*kind, CALLS(SYS_setpriority, SYS_ioprio_set), ALLOWED, 1, 0);
                expect(*kind, CALLS(SYS_setpriority), checked, 2 /* PRIO_USER */, 0);
                expect(*kind, CALLS(SYS_ioprio_set), checked, 3 /* IOPRIO_WHO_USER */, 0);
        }
        for (const struct filter *prelude = process_preludes; prelude->program; prelude++)
                for (size_t i = 0; i < prelude->length; i++)
                        cr_expect(prelude->program[i].code != (BPF_RET | BPF_K) ||
                                  prelude->program[i].k != SECCOMP_RET_ALLOW);
}

Test(filter, without_namespaces_init_sees_directories_opened_and_files_opened_for_writing)
{
        static const unsigned seen[] = { O_DIRECTORY | O_CLOEXEC, O_WRONLY, O_RDWR, O_WRONLY | O_RDWR,
                                         O_RDONLY /* a shell's `<` */ };

        array_each(flags, seen) {
                expect(LANDLOCK_ONLY, ON_X86(SYS_open), TO_INIT, 0, *flags);
                expect(LANDLOCK_ONLY, CALLS(SYS_openat), TO_INIT, 0, 0, *flags);
        }
        expect(LANDLOCK_ONLY, CALLS(SYS_openat), TO_INIT, 0, 0, O_CLOEXEC | 0200000); /* O_DIRECTORY on x86 */
        expect(LANDLOCK_ONLY, CALLS(SYS_openat), TO_INIT, 0, 0, O_CLOEXEC | 040000);  /* and on Arm */
        expect(LANDLOCK_ONLY, CALLS(SYS_openat), ALLOWED, 0, 0, O_RDONLY | O_CLOEXEC);
        expect(LANDLOCK_ONLY | FILTER_READS, CALLS(SYS_openat), TO_INIT, 0, 0, O_RDONLY | O_CLOEXEC);
}

Test(filter, without_namespaces_init_serves_dev_shm_and_new_terminals)
{
        expect(LANDLOCK_ONLY, ON_X86(SYS_link, SYS_unlink, SYS_mkdir), TO_INIT, 0);
        expect(LANDLOCK_ONLY, CALLS(SYS_linkat, SYS_unlinkat, SYS_mkdirat), TO_INIT, AT_FDCWD);
        expect(LANDLOCK_ONLY, CALLS(SYS_linkat, SYS_unlinkat, SYS_mkdirat), ALLOWED, 3);
        expect(LANDLOCK_ONLY, CALLS(SYS_ioctl), ENOSYS, 0, 0x5441 /* TIOCGPTPEER */);
        expect(LISTENING, CALLS(SYS_ioctl), ALLOWED, 0, 0x5441);
}

Test(filter, without_namespaces_init_makes_every_connection)
{
        expect(SOCKETS, CALLS(SYS_socket), TO_INIT, AF_INET);
        expect(SOCKETS, CALLS(SYS_socket), TO_INIT, AF_INET6);
        expect(SOCKETS, CALLS(SYS_bind, SYS_listen, SYS_connect), TO_INIT, 0);
        expect(SOCKETS, CALLS(SYS_sendto, SYS_sendmmsg), EOPNOTSUPP, 0, 0, 0, MSG_FASTOPEN);
        expect(SOCKETS, CALLS(SYS_sendmsg), EOPNOTSUPP, 0, 0, MSG_FASTOPEN);
        expect(SOCKETS, CALLS(SYS_setsockopt), ENOPROTOOPT, 0, IPPROTO_TCP, TCP_FASTOPEN_CONNECT);
        expect(SOCKETS, CALLS(SYS_sendto, SYS_sendmmsg, SYS_sendmsg, SYS_setsockopt), ALLOWED, 0);
}

Test(filter, without_namespaces_init_can_check_every_signal)
{
        expect(SIGNALS, CALLS(SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo),
               TO_INIT, 0);
        expect(SIGNALS, CALLS(SYS_fcntl), TO_INIT, 0, F_SETOWN);
        expect(SIGNALS, ON_I386(221 /* fcntl64 */), TO_INIT, 0, F_SETOWN);
        expect(SIGNALS, CALLS(SYS_fcntl), EINVAL, 0, F_SETOWN_EX);
        expect(SIGNALS, ON_I386(221), EINVAL, 0, F_SETOWN_EX);
        expect(SIGNALS, CALLS(SYS_ioctl), ENOTTY, 0, FIOSETOWN);
        expect(SIGNALS, CALLS(SYS_ioctl), ENOTTY, 0, SIOCSPGRP);
        expect(SIGNALS, CALLS(SYS_pidfd_send_signal), ENOSYS, 0);
        expect(FILTER_SHARED_PIDS | LISTENING, CALLS(SYS_kill, SYS_pidfd_send_signal), ALLOWED, 0);
}

Test(filter, the_supervisor_starts_only_threads_and_changes_no_file)
{
        const struct calls changing =
                CALLS(SYS_execve, SYS_execveat, SYS_clone, SYS_listen, SYS_fchmod, SYS_fchmodat,
                      452 /* fchmodat2 */, SYS_fchown, SYS_fchownat, SYS_truncate, SYS_fallocate,
                      SYS_setxattr, SYS_fsetxattr, SYS_fremovexattr, SYS_utimensat, SYS_unlinkat,
                      SYS_renameat2, SYS_mkdirat, SYS_mknodat, SYS_linkat, SYS_symlinkat);
        static const unsigned writing[] = { O_WRONLY, O_RDWR, O_ACCMODE, O_CREAT, O_TRUNC };

        expect(SUPERVISOR, changing, EPERM, 0);
        expect(PLAIN, changing, ALLOWED, 0);
        expect(SUPERVISOR,
               ON_X86(SYS_fork, SYS_vfork, SYS_creat, SYS_chmod, SYS_chown, SYS_utime, SYS_unlink, SYS_rename,
                      SYS_mkdir, SYS_rmdir),
               EPERM, 0);
        expect(SUPERVISOR, CALLS(SYS_clone), ALLOWED, CLONE_THREAD | CLONE_VM);
        expect(SUPERVISOR, CALLS(SYS_clone), EPERM, CLONE_THREAD | CLONE_VM | CLONE_NEWNET);
        expect(SUPERVISOR, CALLS(SYS_clone), EPERM, CLONE_UNTRACED | CLONE_VM);
        expect(SUPERVISOR, CALLS(SYS_clone3, SYS_openat2), ENOSYS, 0);
        array_each(flag, writing) {
                expect(SUPERVISOR, CALLS(SYS_openat), EPERM, 0, 0, *flag);
                expect(SUPERVISOR, ON_X86(SYS_open), EPERM, 0, *flag);
        }
        expect(SUPERVISOR, CALLS(SYS_openat), ALLOWED, 0, 0, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        expect(SUPERVISOR, ON_X86(SYS_open), ALLOWED, 0, O_RDONLY | O_CLOEXEC);
}

Test(filter, the_supervisor_reaches_no_other_process)
{
        const struct calls signalling = CALLS(SYS_kill, SYS_tkill, SYS_tgkill);
        static const int others[] = { 0, -1, 1, -FILTER_OWN_PID };

        expect(SUPERVISOR, signalling, ALLOWED, FILTER_OWN_PID);
        array_each(other, others)
                expect(SUPERVISOR, signalling, EPERM, (uint32_t)*other);
        expect(SUPERVISOR,
               CALLS(SYS_ptrace, SYS_process_vm_readv, SYS_pidfd_open, SYS_pidfd_getfd, SYS_pidfd_send_signal,
                     SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_setpriority, SYS_sched_setaffinity,
                     SYS_shmget, SYS_keyctl, SYS_io_uring_setup, SYS_unshare, SYS_prctl, SYS_prlimit64),
               EPERM, 1);
        expect(SUPERVISOR, CALLS(SYS_fcntl), EPERM, 0, F_SETOWN);
        expect(SUPERVISOR, CALLS(SYS_fcntl), EPERM, 0, F_SETOWN_EX);
        expect(SUPERVISOR, CALLS(SYS_fcntl), ALLOWED, 0, F_SETFL);
        expect(SUPERVISOR, CALLS(SYS_ioctl), EPERM, 0, TIOCSTI);
        expect(SUPERVISOR, CALLS(SYS_ioctl), EPERM, 0, TIOCSPGRP);
        expect(SUPERVISOR, CALLS(SYS_ioctl), EPERM, 0, FIOSETOWN);
}

/* The table spells these numbers out, so compare them with the target's own headers. */
Test(filter, the_supervisor_keeps_its_ioctls)
{
        static const unsigned requests[] = { TCGETS,    TCSETS,   TCSBRK,      TCFLSH,       TIOCGDEV,
                                             TIOCGPGRP, TIOCGSID, TIOCGWINSZ,  TIOCSWINSZ,   TIOCPKT,
                                             TIOCSIG,   FIONREAD, SIOCOUTQNSD, SIOCGIFINDEX, SIOCGIFNAME };

        array_each(request, requests)
                expect(SUPERVISOR, CALLS(SYS_ioctl), ALLOWED, 0, *request);
}

Test(filter, the_supervisor_has_tcp_udp_and_routing_sockets)
{
        expect(SUPERVISOR, CALLS(SYS_socket), ALLOWED, AF_INET, SOCK_STREAM | SOCK_NONBLOCK);
        expect(SUPERVISOR, CALLS(SYS_socket), ALLOWED, AF_INET6, SOCK_DGRAM, IPPROTO_UDP);
        expect(SUPERVISOR, CALLS(SYS_socket), ALLOWED, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
        expect(SUPERVISOR, CALLS(SYS_socket), EPERM, AF_INET, SOCK_STREAM, IPPROTO_SCTP);
        expect(SUPERVISOR, CALLS(SYS_socket), EPERM, AF_INET, SOCK_RAW);
        expect(SUPERVISOR, CALLS(SYS_socket), EPERM, AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER);
        expect(SUPERVISOR, CALLS(SYS_socket), EPERM, AF_VSOCK, SOCK_STREAM);
        expect(SUPERVISOR, CALLS(SYS_setsockopt), EPERM, 0, IPPROTO_TCP, TCP_ULP);
        expect(SUPERVISOR, CALLS(SYS_socket, SYS_socketpair), EPERM, AF_UNIX, SOCK_STREAM);
        expect(SUPERVISOR | FILTER_UNIX_OPEN, CALLS(SYS_socket), ALLOWED, AF_UNIX, SOCK_STREAM);
}
