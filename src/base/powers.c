#include "base/powers.h"

bool powers_include(uint64_t wanted)
{
        struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
        struct __user_cap_data_struct halves[2];

        return capget(&header, halves) == 0 &&
               !(wanted & ~((uint64_t)halves[1].effective << 32 | halves[0].effective));
}

int powers_use(uint64_t set)
{
        struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
        struct __user_cap_data_struct halves[2];

        if (capget(&header, halves) < 0)
                return -1;
        halves[0].effective = halves[0].permitted & (uint32_t)set;
        halves[1].effective = halves[1].permitted & (uint32_t)(set >> 32);
        return capset(&header, halves);
}
