#include "plan/etc.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/buffer.h"
#include "base/path.h"
#include "base/probe.h"
#include "plan/homes.h"
#include "plan/planted.h"
#include "plan/ssh_config.h"
#include "plan/system.h"
#include "policy/network.h"

enum {
        MAX_FILE_SIZE = 1 << 20
};

/* The mount goes on the name itself, without following it, so a symlink there makes no difference. */
static int add_text(struct plan *plan, const char *dir, const char *name, struct buffer *text,
                    struct error *error)
{
        struct mount mount = { .kind = MOUNT_TEXT, .access = ACCESS_READ };
        struct stat status;
        char path[PATH_MAX];

        if (!FOUND(probe_resolve(dir, path, error)) || !path_append(path, name) ||
            !FOUND(probe_lstat(path, &status, error)) || S_ISDIR(status.st_mode))
                return 0;

        /* A rule that hides all of /etc spares cordon's version; one that names the file does not. */
        struct path_verdict verdict = plan_decide(plan, path);
        if (verdict.access == ACCESS_HIDDEN && plan_decide(plan, dir).rule != verdict.rule)
                return 0;

        mount.path = arena_string(&plan->arena, path);
        mount.text = buffer_string(text) ? arena_string(&plan->arena, buffer_string(text)) : NULL;
        return !mount.path || !mount.text || vector_push(&plan->view.mounts, mount) < 0 ? fail_memory(error)
                                                                                        : 0;
}

static int add_nsswitch(struct plan *plan, struct error *error)
{
        scoped_buffer original = { 0 };
        scoped_buffer text = { 0 };
        struct span line, database;
        bool is_plain = false;

        if (!FOUND(probe_read(&original, "/etc/nsswitch.conf", MAX_FILE_SIZE, error)))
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

struct hosts_entry {
        struct span address, canonical_name;
};

/* The first line of a hosts(5) table that gives the name an address of this family; or an empty one. */
static struct hosts_entry look_up(struct span table, const char *name, bool is_ipv6)
{
        struct span line;

        while (span_take_item(&table, '\n', &line)) {
                struct span words = span_take_before_any(&line, "#");
                struct span address = span_take_word(&words), first = span_take_word(&words);

                for (struct span word = first; word.length; word = span_take_word(&words))
                        if (span_is_nocase(word, name) &&
                            is_ipv6 == !!memchr(address.data, ':', address.length))
                                return (struct hosts_entry){ address, first };
        }
        return (struct hosts_entry){ 0 };
}

/*
 * The machine's own names keep the loopback addresses that the host gives them, or a server that listens on
 * "localhost" could get ::1 and miss clients of 127.0.0.1. Every other name goes to the DNS stub, even one in
 * the host's /etc/hosts: its real address is of no use inside.
 */
static void write_hosts(struct buffer *text, struct span table)
{
        struct utsname machine = { 0 };
        bool is_ipv4_only = look_up(table, "localhost", false).address.length &&
                            !look_up(table, "localhost", true).address.length;

        buffer_printf(text, "127.0.0.1 localhost\n::1 %sip6-localhost ip6-loopback\n",
                      is_ipv4_only ? "" : "localhost ");
        uname(&machine);

        struct hosts_entry own = look_up(table, machine.nodename, false);
        if (span_take_prefix(&own.address, "127."))
                buffer_printf(text, "127.%.*s %.*s %s\n", SPAN_ARGS(own.address),
                              SPAN_ARGS(own.canonical_name), machine.nodename);
        else
                buffer_printf(text, "127.0.1.1 %s\n", machine.nodename);
}

static int add_resolver_files(struct plan *plan, struct error *error)
{
        scoped_buffer resolver = { 0 };
        scoped_buffer hosts = { 0 };
        scoped_buffer original = { 0 };
        bool has_original = FOUND(probe_read(&original, "/etc/hosts", MAX_FILE_SIZE, error));

        buffer_printf(&resolver, "nameserver 127.0.0.1\nsearch .\noptions ndots:0\n");
        write_hosts(&hosts, has_original ? buffer_span(&original) : span_of(""));
        TRY(add_text(plan, "/etc", "resolv.conf", &resolver, error));
        TRY(add_text(plan, "/etc", "hosts", &hosts, error));
        return add_nsswitch(plan, error);
}

static bool is_copied(const struct plan *plan, const char *path)
{
        vector_each(mount, &plan->view.mounts)
                if (mount->kind == MOUNT_TEXT && !strcmp(mount->path, path))
                        return true;
        return false;
}

/*
 * In the user namespace root's files belong to nobody, and ssh refuses those as the user's config, and as
 * anything that is included. It accepts a copy that the user owns.
 */
struct ssh_copier {
        struct plan *plan;
        const char *dir;         /* where a relative Include starts */
        bool adds_agent_options; /* dir/config gets AGENT_OPTIONS in front */
        unsigned files;          /* read so far: files can include each other */
        struct error *error;
};

/* ssh exits if it can't make its control socket, and can't reach another agent. The first value counts. */
static const char AGENT_OPTIONS[] =
        "ControlPath none # added by cordon\nIdentityAgent SSH_AUTH_SOCK # likewise\n";

static int copy_ssh_includes(struct ssh_copier *copier, struct span config, unsigned depth);

static int copy_ssh_file(struct ssh_copier *copier, const char *named, unsigned depth)
{
        struct plan *plan = copier->plan;
        char path[PATH_MAX], name[PATH_MAX];
        scoped_buffer text = { 0 };
        scoped_buffer adjusted = { 0 };
        struct stat status;

        /* Only what ssh would have accepted outside. Debian's lets the user's own group write. */
        if (++copier->files > MAX_SSH_FILES || !FOUND(probe_resolve(named, path, copier->error)) ||
            system_owns(path) || is_copied(plan, path) || plan_decide(plan, path).access < ACCESS_READ ||
            !FOUND(probe_stat(path, &status, copier->error)) ||
            (status.st_mode & (status.st_uid ? 002 : 022)) ||
            !FOUND(probe_read(&text, path, MAX_FILE_SIZE, copier->error)))
                return 0;
        path_set(name, path_name(path));
        path_strip_name(path);
        if (copier->adds_agent_options && !depth) {
                buffer_printf(&adjusted, "%s%.*s", AGENT_OPTIONS, SPAN_ARGS(buffer_span(&text)));
                TRY(add_text(plan, copier->dir, "config", &adjusted, copier->error));
        } else if (status.st_uid == 0 && geteuid() != 0) {
                TRY(add_text(plan, path, name, &text, copier->error));
        }
        return copy_ssh_includes(copier, buffer_span(&text), depth);
}

static int copy_ssh_includes(struct ssh_copier *copier, struct span config, unsigned depth)
{
        const char *home = copier->plan->policy->place.home;
        struct ssh_includes includes = { config };
        char pattern[PATH_MAX], path[PATH_MAX];

        while (depth < MAX_SSH_INCLUDE_DEPTH && copier->files < MAX_SSH_FILES &&
               ssh_take_include(&includes, pattern)) {
                scoped(globfree) glob_t found = { 0 };
                bool is_in_home = home && !strncmp(pattern, "~/", 2);

                if (!path_join(path, is_in_home ? home : copier->dir, pattern + (is_in_home ? 2 : 0)) ||
                    !FOUND(probe_glob(path, 0, &found, copier->error)))
                        continue;
                for (size_t i = 0; i < found.gl_pathc; i++)
                        TRY(copy_ssh_file(copier, found.gl_pathv[i], depth + 1));
        }
        return 0;
}

/* ssh finds ~/.ssh through /etc/passwd, whatever $HOME says. */
static int copy_users_ssh_config(struct plan *plan, struct error *error)
{
        const struct place *place = &plan->policy->place;
        const char *home = place->account_home ? place->account_home : place->home;
        char dir[PATH_MAX], path[PATH_MAX], real[PATH_MAX];

        if (!home || !path_join(dir, home, ".ssh") || home_lacks(plan, dir) ||
            !path_join(path, dir, "config"))
                return 0;

        /* Leave it unchanged if it is in the project or writable, or if root would read it for --user. */
        struct ssh_copier copier = { .plan = plan, .dir = dir, .error = error };
        copier.adds_agent_options = policy_rule(plan->policy, SSH_AGENT) && !place->user.is_other &&
                                    FOUND(probe_resolve(dir, real, error)) && path_append(real, "config") &&
                                    !is_in_project(place, real) &&
                                    plan_decide(plan, real).access == ACCESS_READ;
        return copy_ssh_file(&copier, path, 0);
}

/* While known_hosts lacks one of a server's keys, ssh would fail to add it, and say so, at each login. */
static int adjust_system_ssh_config(struct plan *plan, struct error *error)
{
        scoped_buffer original = { 0 };
        scoped_buffer text = { 0 };

        if (plan_decide(plan, "/etc/ssh/ssh_config").access != ACCESS_READ ||
            !FOUND(probe_read(&original, "/etc/ssh/ssh_config", MAX_FILE_SIZE, error)))
                return 0;
        buffer_printf(&text, "UpdateHostKeys no # added by cordon\n%.*s", SPAN_ARGS(buffer_span(&original)));
        return add_text(plan, "/etc/ssh", "ssh_config", &text, error);
}

int etc_add_mounts(struct plan *plan, struct error *error)
{
        bool shares_network = policy_number(plan->policy, NET) == NET_HOST;
        scoped_buffer ssh_config = { 0 };

        if (!shares_network)
                TRY(add_resolver_files(plan, error));
        if (policy_rule(plan->policy, SSH_AGENT))
                TRY(adjust_system_ssh_config(plan, error));
        if (geteuid() == 0)
                return policy_rule(plan->policy, SSH_AGENT) ? copy_users_ssh_config(plan, error) : 0;
        if ((shares_network || policy_may_have_network(plan->policy)) &&
            FOUND(probe_read(&ssh_config, "/etc/ssh/ssh_config", MAX_FILE_SIZE, error)))
                TRY(copy_ssh_includes(&(struct ssh_copier){ .plan = plan, .dir = "/etc/ssh", .error = error },
                                      buffer_span(&ssh_config), 0));
        return copy_users_ssh_config(plan, error);
}
