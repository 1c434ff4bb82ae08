#include "base/powers.h"

bool powers_include(uint64_t wanted)
{
        struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
        struct __user_cap_data_struct halves[2];

        return capget(&header, halves) == 0 &&
               !(wanted & ~((uint64_t)halves[1].effective << 32 | halves[0].effective));
}

static int narrow(uint64_t set, bool for_good)
{
        struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
        struct __user_cap_data_struct halves[2];

        if (capget(&header, halves) < 0)
                return -1;
        for (int i = 0; i < 2; i++) {
                halves[i].effective = halves[i].permitted & (uint32_t)(set >> 32 * i);
                if (for_good)
                        halves[i] =
                                (struct __user_cap_data_struct){ halves[i].effective, halves[i].effective };
        }
        return capset(&header, halves);
}

int powers_use(uint64_t set)
{
        return narrow(set, false);
}

int powers_keep(uint64_t set)
{
        return narrow(set, true);
}
