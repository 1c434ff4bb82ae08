/* Runs every variant of the filter in an interpreter:
 * a kernel without x32, or an old one, would answer the same by itself. */
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "fixture.h"
#include "seccomp/filter.h"

#ifdef __x86_64__
#define NATIVE AUDIT_ARCH_X86_64
#else
#define NATIVE AUDIT_ARCH_AARCH64
#endif

static uint32_t verdict(const struct filter *filter, uint32_t architecture, int number)
{
        const struct seccomp_data call = { .nr = number, .arch = architecture };
        uint32_t value = 0;

        for (const struct sock_filter *step = filter->program;; step++) {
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
                        step += (test == BPF_JEQ   ? value == step->k
                                 : test == BPF_JGT ? value > step->k
                                                   : value >= step->k)
                                        ? step->jt
                                        : step->jf;
        }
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
