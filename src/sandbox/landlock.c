#include "sandbox/landlock.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/kernel.h"
#include "base/path.h"

/* From <linux/landlock.h>, which older systems lack. The calls have these numbers on every architecture. */
enum {
        CREATE_RULESET = 444,
        ADD_RULE = 445,
        RESTRICT_SELF = 446,
        QUERY_VERSION = 1,
        PATH_BENEATH = 1
};
enum {
        WRITE_FILE = 1 << 1,
        REFER = 1 << 13,
        TRUNCATE = 1 << 14
};

struct __attribute__((packed)) path_beneath {
        uint64_t access;
        int32_t fd;
};

static int allow(int ruleset, uint64_t handled, int fd, bool is_directory)
{
        /* Moving a file between directories is refused unless it is allowed by name. */
        struct path_beneath rule = { is_directory ? handled : handled & ~(uint64_t)REFER, fd };

        return (int)syscall(ADD_RULE, ruleset, PATH_BENEATH, &rule, 0);
}

static bool is_writable(const struct mount *mount)
{
        if (mount->kind == MOUNT_HOST)
                return mount->access == ACCESS_WRITE;
        return mount->access == ACCESS_PRIVATE || mount->kind == MOUNT_PROC || mount->kind == MOUNT_PTS ||
               mount->kind == MOUNT_DEVICE || mount->kind == MOUNT_OVERLAY;
}

static long version(void)
{
        return syscall(CREATE_RULESET, NULL, 0, QUERY_VERSION);
}

int landlock_check(struct init *init, struct error *error)
{
        const struct policy *policy = init->plan->policy;

        /* Under Landlock, nothing can be mounted. */
        if (policy_number(policy, ALLOW_NESTING))
                return 0;
        /* The first version refuses every move between directories, which few programs survive. */
        init->has_landlock = version() >= 2;
        if (init->has_landlock || policy_number(policy, WITHOUT_LANDLOCK))
                return 0;
        return fail(error, ENOTSUP,
                    "this kernel lacks Landlock (Linux 5.19, with landlock in its lsm= list), so the "
                    "command could write to the host's FIFOs; to accept that: --without-landlock");
}

int landlock_prepare(const struct command *command, int *ruleset, struct error *error)
{
        uint64_t handled = WRITE_FILE | REFER;

        /* Only where it is needed: it makes every open, even for reading, walk up to a rule. */
        vector_each(passed, &command->passed) {
                if (passed->is_exposed && command->init->has_landlock && version() >= 3)
                        handled |= TRUNCATE;
                else if (passed->is_exposed && !policy_number(command->init->plan->policy, WITHOUT_LANDLOCK))
                        return fail(
                                error, ENOTSUP,
                                "descriptor %d is a file that has no name here, and keeping the command from "
                                "changing it takes Linux 6.2, without --allow-nesting; pipe the file in, or "
                                "to "
                                "accept that: --without-landlock",
                                passed->number);
        }
        if (!command->init->has_landlock)
                return 0;
        *ruleset = (int)syscall(CREATE_RULESET, &handled, sizeof(handled), 0);
        if (*ruleset < 0)
                return fail_errno(error, "cannot create a Landlock ruleset");

        vector_each(mount, &command->init->plan->mounts) {
                scoped_fd fd = is_writable(mount) ? open_canonical(mount->path, O_PATH) : -1;

                if (is_writable(mount) && (fd < 0 || allow(*ruleset, handled, fd, mount->is_directory) < 0))
                        return fail_errno(error, "cannot let Landlock allow %s", mount->path);
        }
        /* For `> /dev/stdout`. Pipes and sockets have no path, so Landlock takes no rule, and needs none. */
        vector_each(passed, &command->passed)
                if ((fcntl(passed->fd, F_GETFL) & O_ACCMODE) != O_RDONLY &&
                    allow(*ruleset, handled, passed->fd, false) < 0 && errno != EBADFD)
                        return fail_errno(error, "cannot let Landlock allow descriptor %d", passed->number);
        return 0;
}

int landlock_enforce(int ruleset)
{
        return ruleset < 0 ? 0 : (int)syscall(RESTRICT_SELF, ruleset, 0);
}
