#include "plan/system.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/buffer.h"
#include "base/kernel.h"
#include "base/path.h"
#include "plan/ssh.h"
#include "policy/network.h"

enum {
        LARGEST_FILE = 1 << 20,
        DEEPEST_INCLUDE = 4
};

static const struct mount fixed[] = {
        { "/dev", MOUNT_EMPTY, ACCESS_HIDDEN, .is_directory = true },
        { "/dev/full", MOUNT_DEVICE, ACCESS_WRITE },
        { "/dev/null", MOUNT_DEVICE, ACCESS_WRITE },
        { "/dev/random", MOUNT_DEVICE, ACCESS_WRITE },
        { "/dev/tty", MOUNT_DEVICE, ACCESS_WRITE },
        { "/dev/urandom", MOUNT_DEVICE, ACCESS_WRITE },
        { "/dev/zero", MOUNT_DEVICE, ACCESS_WRITE },
        { "/dev/pts", MOUNT_PTS, ACCESS_WRITE, .is_directory = true },
        { "/dev/ptmx", MOUNT_LINK, ACCESS_WRITE, .text = "pts/ptmx" },
        { "/dev/fd", MOUNT_LINK, ACCESS_WRITE, .text = "/proc/self/fd" },
        { "/dev/stdin", MOUNT_LINK, ACCESS_WRITE, .text = "/proc/self/fd/0" },
        { "/dev/stdout", MOUNT_LINK, ACCESS_WRITE, .text = "/proc/self/fd/1" },
        { "/dev/stderr", MOUNT_LINK, ACCESS_WRITE, .text = "/proc/self/fd/2" },
        { "/proc", MOUNT_PROC, ACCESS_READ, .is_directory = true },
};

bool system_owns(const char *path)
{
        return path_is_within(path, "/proc") ||
               (path_is_within(path, "/dev") && !path_is_within(path, "/dev/shm"));
}

enum access system_access(const char *path)
{
        enum access access = ACCESS_HIDDEN;

        array_each(mount, fixed)
                if (path_is_within(path, mount->path))
                        access = mount->access;
        return strcmp(path, "/dev") ? access : ACCESS_READ;
}

int system_check_kernel(struct error *error)
{
        struct utsname machine = { 0 };
        char *rest;

        /* The newest of the calls that cordon can't do without. */
        if (syscall(SYS_mount_setattr, -1, "", -1, NULL, 0) == 0 || errno != ENOSYS)
                return 0;
        uname(&machine);

        long major = strtol(machine.release, &rest, 10), minor = *rest ? strtol(rest + 1, NULL, 10) : 0;
        if (major > 5 || (major == 5 && minor >= 12))
                return fail(
                        error, ENOSYS,
                        "a seccomp profile or an emulated kernel hides mount_setattr(); in a container, use "
                        "the profile of containers.md in cordon's manual");
        return fail(error, ENOSYS, "this is Linux %s, and cordon needs 5.12 or later; upgrade the kernel",
                    machine.release);
}

ino_t system_user_namespace(void)
{
        struct stat status;

        return stat("/proc/self/ns/user", &status) == 0 ? status.st_ino : 0;
}

/*
 * In WSL2, the kernel hands a Windows program to /init, which has it started outside through one of these
 * sockets. Hiding /init would do nothing: the kernel holds it open, and any program could talk as it does.
 */
static int hide_interop(struct policy *policy, struct error *error)
{
        const struct origin origin = { .layer = LAYER_BASE, .file = "WSL's interop" };

        if (access("/run/WSL", F_OK) < 0)
                return 0;
        TRY(policy_add(policy, DENY_ENV, span_of("WSL_INTEROP"), &origin, error));
        return policy_add(policy, DENY_READ, span_of("/run/WSL"), &origin, error);
}

int system_add_rules(struct policy *policy, struct error *error)
{
        const struct origin cache = { .layer = LAYER_BASE, .file = "the host's name cache" };

        TRY(hide_interop(policy, error));
        /* glibc asks nscd before anything else, and nscd would look the name up outside. */
        if (policy_unix_mode(policy) == UNIX_ALL && policy_number(policy, NET) != NET_HOST)
                return policy_add(policy, DENY_READ, span_of("/var/run/nscd"), &cache, error);
        return 0;
}

/* It goes over the name itself, so that it makes no difference where a symlink there leads. */
static int add_text(struct plan *plan, const char *dir, const char *name, struct buffer *text,
                    struct error *error)
{
        struct mount mount = { .kind = MOUNT_TEXT, .access = ACCESS_READ };
        struct stat status;
        char path[PATH_MAX];

        if (!realpath(dir, path) || !path_append(path, name) || lstat(path, &status) < 0 ||
            S_ISDIR(status.st_mode))
                return 0;

        /* A rule that hides all of /etc doesn't mean ours, but one that names the file does. */
        struct path_verdict verdict = plan_decide(plan, path);
        if (verdict.access == ACCESS_HIDDEN && plan_decide(plan, dir).rule != verdict.rule)
                return 0;

        mount.path = arena_string(&plan->arena, path);
        mount.text = buffer_string(text) ? arena_string(&plan->arena, buffer_string(text)) : NULL;
        buffer_free(text);
        return !mount.path || !mount.text || vector_push(&plan->mounts, mount) < 0 ? fail_memory(error) : 0;
}

static int add_nsswitch(struct plan *plan, struct error *error)
{
        scoped_buffer original = { 0 };
        scoped_buffer text = { 0 };
        struct span line, database;
        bool is_plain = false;

        if (buffer_read_file(&original, AT_FDCWD, "/etc/nsswitch.conf", LARGEST_FILE) < 0)
                return 0; /* glibc's default is then files and DNS */
        for (struct span rest = buffer_span(&original); span_take_item(&rest, '\n', &line);) {
                struct span services = line;

                if (span_take_until(&services, ':', &database) && span_is(span_trim(database), "hosts"))
                        is_plain = span_is(span_trim(services), "files dns");
                else
                        buffer_printf(&text, "%.*s\n", SPAN_ARGS(line));
        }
        buffer_printf(&text, "hosts: files dns\n");
        return is_plain ? 0 : add_text(plan, "/etc", "nsswitch.conf", &text, error);
}

/* Every name goes to the DNS stub, even one in the host's /etc/hosts:
 * its real address is of no use inside. */
static int add_resolver_files(struct plan *plan, struct error *error)
{
        scoped_buffer resolver = { 0 };
        scoped_buffer hosts = { 0 };
        struct utsname machine = { 0 };

        uname(&machine);
        buffer_printf(&resolver, "nameserver 127.0.0.1\nsearch .\noptions ndots:0\n");
        buffer_printf(&hosts, "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n127.0.1.1 %s\n",
                      machine.nodename);
        TRY(add_text(plan, "/etc", "resolv.conf", &resolver, error));
        TRY(add_text(plan, "/etc", "hosts", &hosts, error));
        return add_nsswitch(plan, error);
}

static int copy_ssh_includes(struct plan *plan, struct span config, unsigned depth, struct error *error);

static int copy_ssh_files(struct plan *plan, const char *pattern, unsigned depth, struct error *error)
{
        scoped(globfree) glob_t found = { 0 };
        char path[PATH_MAX], name[PATH_MAX];

        if (!path_join(path, "/etc/ssh", pattern) || glob(path, 0, NULL, &found))
                return 0;
        for (size_t i = 0; i < found.gl_pathc; i++) {
                scoped_buffer text = { 0 };
                struct stat status;

                /* Only what ssh would have accepted outside. */
                if (!realpath(found.gl_pathv[i], path) || plan_decide(plan, path).access < ACCESS_READ ||
                    stat(path, &status) < 0 || status.st_uid != 0 || (status.st_mode & 022) ||
                    buffer_read_file(&text, AT_FDCWD, path, LARGEST_FILE) < 0)
                        continue;
                TRY(copy_ssh_includes(plan, buffer_span(&text), depth + 1, error));
                path_set(name, path_name(path));
                path_strip_name(path);
                TRY(add_text(plan, path, name, &text, error));
        }
        return 0;
}

/* Inside, root's files belong to nobody, and ssh refuses to include those.
 * It accepts a copy that is the user's. */
static int copy_ssh_includes(struct plan *plan, struct span config, unsigned depth, struct error *error)
{
        struct ssh_includes includes = { config };
        char pattern[PATH_MAX];

        while (depth < DEEPEST_INCLUDE && ssh_take_include(&includes, pattern))
                TRY(copy_ssh_files(plan, pattern, depth, error));
        return 0;
}

int system_add_mounts(struct plan *plan, struct error *error)
{
        bool shares_network = policy_number(plan->policy, NET) == NET_HOST;
        scoped_buffer ssh_config = { 0 };

        array_each(mount, fixed)
                if ((mount->is_directory || plan_decide(plan, mount->path).access != ACCESS_HIDDEN) &&
                    vector_push(&plan->mounts, *mount) < 0)
                        return fail_memory(error);
        if (!shares_network)
                TRY(add_resolver_files(plan, error));
        if (geteuid() != 0 && (shares_network || policy_has_network(plan->policy)) &&
            buffer_read_file(&ssh_config, AT_FDCWD, "/etc/ssh/ssh_config", LARGEST_FILE) == 0)
                return copy_ssh_includes(plan, buffer_span(&ssh_config), 0, error);
        return 0;
}
