#include "seccomp/filter.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

int filter_load(unsigned features, unsigned flags)
{
        for (const struct filter *filter = filters; filter->program; filter++)
                if (filter->features == features)
                        return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                                            &(struct sock_fprog){ filter->length,
                                                                  (struct sock_filter *)filter->program });
        errno = EINVAL;
        return -1;
}
