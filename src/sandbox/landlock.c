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
        READ_FILE = 1 << 2,
        READ_DIR = 1 << 3,
        MAKE_DEVICES = 1 << 6 | 1 << 11,
        CHANGE_ENTRIES = (1 << 13) - (1 << 4), /* removing and making every kind */
        REFER = 1 << 13,                       /* moving a file between directories */
        TRUNCATE = 1 << 14,                    /* from version 3 */
        BEHIND_MOUNTS = WRITE_FILE | REFER,
        FOR_FILES = WRITE_FILE | READ_FILE | TRUNCATE,

        CONNECT_TCP = 1 << 1,  /* from version 4 */
        SCOPE_SIGNAL = 1 << 1, /* from version 6 */
};

struct handled {
        uint64_t files, network, scopes;
};

struct __attribute__((packed)) path_beneath {
        uint64_t access;
        int32_t fd;
};

struct ruleset {
        int fd;
        struct handled handled;
};

/* The kernel takes no right for a file that makes sense only for a directory. */
static int allow(const struct ruleset *ruleset, int fd, uint64_t access)
{
        struct stat status;

        /* What can't be looked at is the top of a stale mount. */
        if (fstat(fd, &status) < 0)
                status.st_mode = S_IFDIR;

        struct path_beneath rule = {
                access & ruleset->handled.files & (S_ISDIR(status.st_mode) ? UINT64_MAX : FOR_FILES), fd
        };
        return rule.access ? (int)syscall(ADD_RULE, ruleset->fd, PATH_BENEATH, &rule, 0) : 0;
}

static uint64_t rights_of(enum access access)
{
        return access == ACCESS_READ ? READ_FILE | READ_DIR : ~(uint64_t)MAKE_DEVICES;
}

int landlock_version(void)
{
        return (int)syscall(CREATE_RULESET, NULL, 0, QUERY_VERSION);
}

int landlock_check(struct init *init, struct error *error)
{
        const struct policy *policy = init->plan->policy;

        /* Under Landlock, nothing can be mounted. */
        if (policy_number(policy, ALLOW_NESTING))
                return 0;
        /* The first version refuses every move between directories, which few programs survive. */
        init->landlock = landlock_version() >= 2 ? landlock_version() : 0;
        if (init->landlock || policy_number(policy, WITHOUT_LANDLOCK))
                return 0;
        return fail(error, ENOTSUP,
                    "this kernel lacks Landlock (Linux 5.19, with landlock in its lsm= list), so the "
                    "command could write to the host's FIFOs; to accept that: --without-landlock");
}

/* Each command has a domain of its own, and those of a session must be able to signal each other. */
bool landlock_scopes_signals(const struct init *init)
{
        return init->landlock >= 6 && !init->config->is_lasting;
}

static struct handled choose_handled(const struct command *command)
{
        const struct init *init = command->init;
        struct handled handled = { BEHIND_MOUNTS };
        bool truncates = init->plan->is_in_place;

        /* Only where it is needed: it makes every open, even for reading, walk up to a rule. */
        vector_each(passed, &command->passed)
                truncates |= passed->is_exposed;
        handled.files |= truncates && init->landlock >= 3 ? TRUNCATE : 0;
        if (!init->plan->is_in_place)
                return handled;
        handled.files |= READ_FILE | READ_DIR | CHANGE_ENTRIES;
        /* A second wall: every connection that is to be made, init makes. */
        handled.network =
                init->landlock >= 4 && policy_number(init->plan->policy, NET) != NET_HOST ? CONNECT_TCP : 0;
        handled.scopes = landlock_scopes_signals(init) ? SCOPE_SIGNAL : 0;
        return handled;
}

static bool is_writable(const struct mount *mount)
{
        if (mount->kind == MOUNT_HOST)
                return mount->access == ACCESS_WRITE;
        return mount->access == ACCESS_PRIVATE || mount->kind == MOUNT_PROC || mount->kind == MOUNT_PTS ||
               mount->kind == MOUNT_DEVICE || mount->kind == MOUNT_OVERLAY;
}

static int allow_mounts(const struct ruleset *ruleset, const struct plan *plan, struct error *error)
{
        vector_each(mount, &plan->mounts) {
                scoped_fd fd = is_writable(mount) ? open_canonical(mount->path, O_PATH) : -1;

                if (is_writable(mount) && (fd < 0 || allow(ruleset, fd, rights_of(ACCESS_WRITE)) < 0))
                        return fail_errno(error, "cannot let Landlock allow %s", mount->path);
        }
        return 0;
}

/* What has gone, or can't be opened, just stays closed. */
static int allow_grants(const struct ruleset *ruleset, const struct plan *plan, struct error *error)
{
        scoped_fd program = open("/proc/self/exe", O_PATH | O_CLOEXEC);

        vector_each(grant, &plan->grants) {
                scoped_fd fd = open_canonical(grant->path, O_PATH);

                if (fd < 0 ? errno == EMFILE || errno == ENFILE || errno == ENOMEM
                           : allow(ruleset, fd, rights_of(grant->access)) < 0 && errno == ENOMEM)
                        return fail_errno(error, "cannot let Landlock allow %s", grant->path);
        }
        allow(ruleset, program, READ_FILE); /* for --doctor, wherever cordon lies */
        return 0;
}

static int create(struct ruleset *ruleset, const struct plan *plan, struct error *error)
{
        ruleset->fd = (int)syscall(CREATE_RULESET, &ruleset->handled, sizeof(ruleset->handled), 0);
        if (ruleset->fd < 0)
                return fail_errno(error, "cannot create a Landlock ruleset");

        int outcome =
                plan->is_in_place ? allow_grants(ruleset, plan, error) : allow_mounts(ruleset, plan, error);
        if (outcome < 0)
                close_fd(&ruleset->fd);
        return outcome;
}

/* Not in place, where a rule would miss a file that is replaced meanwhile. */
int landlock_draft(const struct init *init)
{
        struct ruleset ruleset = { -1, { BEHIND_MOUNTS } };

        if (init->landlock && !init->plan->is_in_place)
                create(&ruleset, init->plan, &(struct error){ 0 });
        return ruleset.fd;
}

/* In place, no file is safe from that on such a kernel, which is part of accepting the level. */
static int check_truncation(const struct command *command, struct error *error)
{
        const struct init *init = command->init;

        if (init->landlock >= 3 || init->plan->is_in_place ||
            policy_number(init->plan->policy, WITHOUT_LANDLOCK))
                return 0;
        vector_each(passed, &command->passed)
                if (passed->is_exposed)
                        return fail(
                                error, ENOTSUP,
                                "descriptor %d is a file that has no name here, and keeping the command "
                                "from changing it takes Linux 6.2, without --allow-nesting; pipe the file "
                                "in, or to accept that: --without-landlock",
                                passed->number);
        return 0;
}

int landlock_prepare(const struct command *command, int *fd, struct error *error)
{
        TRY(check_truncation(command, error));
        if (!command->init->landlock)
                return 0;

        struct ruleset ruleset = { *fd, choose_handled(command) };
        if (*fd < 0 || ruleset.handled.files != BEHIND_MOUNTS) {
                close_fd(fd);
                TRY(create(&ruleset, command->init->plan, error));
                *fd = ruleset.fd;
        }

        /* For `> /dev/stdout`. Pipes and sockets have no path, so Landlock takes no rule, and needs none. */
        vector_each(passed, &command->passed) {
                int flags = fcntl(passed->fd, F_GETFL), mode = flags & O_ACCMODE;
                uint64_t access =
                        (mode == O_WRONLY ? 0 : READ_FILE) | (mode == O_RDONLY ? 0 : WRITE_FILE | TRUNCATE);

                if (!(flags & O_PATH) && allow(&ruleset, passed->fd, access) < 0 && errno != EBADFD)
                        return fail_errno(error, "cannot let Landlock allow descriptor %d", passed->number);
        }
        return 0;
}

int landlock_enforce(int ruleset)
{
        return ruleset < 0 ? 0 : (int)syscall(RESTRICT_SELF, ruleset, 0);
}
