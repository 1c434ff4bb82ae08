#include "base/powers.h"

#include <errno.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool powers_include(uint64_t wanted)
{
        struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
        struct __user_cap_data_struct halves[2];

        return syscall(SYS_capget, &header, halves) == 0 &&
               !(wanted & ~((uint64_t)halves[1].effective << 32 | halves[0].effective));
}

static int narrow(uint64_t set, bool for_good)
{
        struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
        struct __user_cap_data_struct halves[2];

        if (syscall(SYS_capget, &header, halves) < 0)
                return -1;
        for (int i = 0; i < 2; i++) {
                halves[i].effective = halves[i].permitted & (uint32_t)(set >> 32 * i);
                if (for_good)
                        halves[i] =
                                (struct __user_cap_data_struct){ halves[i].effective, halves[i].effective };
        }
        return (int)syscall(SYS_capset, &header, halves);
}

int powers_use(uint64_t set)
{
        return narrow(set, false);
}

int powers_keep(uint64_t set)
{
        return narrow(set, true);
}

/* Not libcap's cap_set_mode(), which passes over a failure to shrink the bounding set. */
int powers_renounce(void)
{
        const unsigned long bits = SECBIT_NOROOT | SECBIT_NOROOT_LOCKED | SECBIT_NO_SETUID_FIXUP |
                                   SECBIT_NO_SETUID_FIXUP_LOCKED | SECBIT_KEEP_CAPS_LOCKED |
                                   SECBIT_NO_CAP_AMBIENT_RAISE | SECBIT_NO_CAP_AMBIENT_RAISE_LOCKED;
        unsigned long power = 0;

        /* EPERM: they are locked, or there is no CAP_SETPCAP. no_new_privs holds either way. */
        if (prctl(PR_SET_SECUREBITS, bits) < 0 && errno != EPERM)
                return -1;
        while (prctl(PR_CAPBSET_DROP, power) == 0)
                power++;
        if (errno != EINVAL && errno != EPERM) /* EINVAL is the end */
                return -1;
        return powers_keep(0) < 0 ? -1 : prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}
