#include "sandbox/diagnose.h"

#include <fcntl.h>

#include "base/buffer.h"

static const struct cause {
        const char *file, *value, *remedy;
} causes[] = {
        { "/proc/sys/user/max_user_namespaces", "0\n",
          "user namespaces are switched off; as root, run sysctl user.max_user_namespaces=15000" },
        { "/proc/sys/kernel/unprivileged_userns_clone", "0\n",
          "user namespaces are for root only; as root, run sysctl kernel.unprivileged_userns_clone=1" },
        { "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n",
          "AppArmor grants user namespaces only to programs with a profile; load the one in cordon's "
          "contrib/apparmor" },
};

static const char *remedy_for(int code)
{
        array_each(cause, causes) {
                scoped_buffer value = { 0 };

                if (buffer_read_file(&value, AT_FDCWD, cause->file, 64) == 0 &&
                    span_is(buffer_span(&value), cause->value))
                        return cause->remedy;
        }
        if (code == ENOSPC)
                return "a limit in /proc/sys/user has been reached, or namespaces are nested 32 deep";
        if (code == EINVAL || code == ENOSYS)
                return "cordon needs Linux 5.12 or later, built with user namespaces";
        return "user namespaces are forbidden here; a container needs a seccomp profile that allows them, an "
               "outer cordon needs --allow-nesting, and a chroot can't have them";
}

int diagnose_namespaces(int outcome, struct error *error)
{
        struct error symptom = *error;

        if (outcome == -EPERM || outcome == -EACCES || outcome == -ENOSPC || outcome == -EINVAL ||
            outcome == -ENOSYS)
                error_set(error, "%.1024s: %s", symptom.message, remedy_for(-outcome));
        return outcome;
}
