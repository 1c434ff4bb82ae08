#include "session/session.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/un.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/proc.h"
#include "base/sort.h"
#include "config/place.h"

enum {
        MAX_NAME_LENGTH = 64
};

struct prefix {
        char text[32];
};

static struct prefix own_prefix(void)
{
        struct prefix prefix;

        snprintf(prefix.text, sizeof(prefix.text), "cordon/%u/", geteuid());
        return prefix;
}

static bool is_valid(const char *name)
{
        size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");

        return length && length <= MAX_NAME_LENGTH && !name[length] && name[0] != '-';
}

static int open_socket(const char *name, bool claims, struct error *error)
{
        struct sockaddr_un address = { AF_UNIX };

        if (!is_valid(name))
                return fail(error, EINVAL,
                            "\"%.80s\" can't name a session: use 1 to %d letters, digits, dots, dashes and "
                            "underscores",
                            name, MAX_NAME_LENGTH);

        int length =
                snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s%s", own_prefix().text, name);
        socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
        scoped_fd fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd < 0 && errno == EPERM)
                return fail(error, EPERM,
                            "sessions need Unix sockets, which a sandbox around cordon refuses");
        if (fd < 0 || (claims ? bind(fd, (struct sockaddr *)&address, size)
                              : connect(fd, (struct sockaddr *)&address, size)) < 0)
                return fail_errno(error, "cannot %s the session %s", claims ? "start" : "reach", name);
        return take_fd(&fd);
}

int session_claim(const char *name, struct error *error)
{
        return open_socket(name, true, error);
}

static int connect_and_check(const char *name, struct error *error)
{
        scoped_fd fd = open_socket(name, false, error);

        TRY(fd);

        struct fingerprint ours = session_own_fingerprint();
        if (!session_trusts(fd, &ours, false) && poll(&(struct pollfd){ fd, POLLRDHUP }, 1, 0) == 0)
                return fail(error, EPERM,
                            "the session %s belongs to another user, or one of us is in a sandbox that the "
                            "other is not in; choose another name",
                            name);
        return take_fd(&fd);
}

/*
 * SO_PEERCRED names the process that last called listen(). Until a session's monitor has, that is its
 * supervisor, which may have confined itself by the time that it is checked. A second try finds the monitor.
 */
int session_connect(const char *name, struct error *error)
{
        int fd = connect_and_check(name, error);

        return fd == -EPERM ? connect_and_check(name, error) : fd;
}

static struct span status_field(pid_t process, const char *label, struct buffer *status)
{
        char path[64];

        snprintf(path, sizeof(path), "/proc/%d/status", process);
        return proc_field(proc_read(status, AT_FDCWD, path), label);
}

static bool is_stopped(pid_t process)
{
        scoped_buffer status = { 0 };
        struct span state = status_field(process, "State:", &status);

        return span_take_prefix_nocase(&state, "T");
}

pid_t session_stopped_peer(int socket)
{
        scoped_buffer status = { 0 };
        struct ucred listener;
        uint64_t parent = 0;

        if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &listener, &(socklen_t){ sizeof(listener) }) < 0)
                return 0;
        span_to_number(status_field(listener.pid, "PPid:", &status), 10, INT_MAX, &parent);
        return is_stopped((pid_t)parent) ? (pid_t)parent : is_stopped(listener.pid) ? listener.pid : 0;
}

int session_list(string_list *names, struct arena *arena, struct error *error)
{
        scoped_buffer table = { 0 };
        struct prefix prefix = own_prefix();
        struct span line, columns;

        if (buffer_read_file(&table, AT_FDCWD, "/proc/net/unix", 64 << 20) < 0)
                return fail_errno(error, "cannot read /proc/net/unix");
        for (struct span rest = buffer_span(&table); span_take_item(&rest, '\n', &line);) {
                /* Flags 00010000 are __SO_ACCEPTCON: the socket is listening. */
                if (!span_take_until(&line, '@', &columns) || !span_take_prefix(&line, prefix.text) ||
                    !memmem(columns.data, columns.length, " 00010000 ", 10))
                        continue;

                const char *name = arena_copy(arena, line.data, line.length);
                if (!name || (is_valid(name) && vector_push(names, name) < 0))
                        return fail_memory(error);
        }
        vector_sort(names, compare_strings);
        return 0;
}

/* Flags that only select settings files or presets are left out: they show in the rules that they load. */
static bool is_shared(const struct rule *rule)
{
        return (rule->setting == USER || !(settings[rule->setting].traits & (FLAG_ONLY | PER_COMMAND))) &&
               !(rule->origin.layer == LAYER_BASE && rule->origin.firm);
}

json_t *session_rule_text(const struct rule *rule)
{
        scoped_buffer text = { 0 };

        buffer_printf(&text, "%s = %s", settings[rule->setting].name, rule->text);
        return buffer_string(&text) ? json_text(buffer_string(&text)) : NULL;
}

json_t *session_list_rules(const struct policy *policy)
{
        scoped_json rules = json_array();

        array_each(list, policy->rules)
                policy_each(rule, *list)
                        if (is_shared(rule) && json_array_append_new(rules, session_rule_text(rule)) < 0)
                                return NULL;
        return json_incref(rules);
}

/* Only a fast path: if two digests differ, the lists are compared. */
uint64_t session_digest_rules(const struct policy *policy)
{
        uint64_t digest = HASH_START;

        array_each(list, policy->rules)
                policy_each(rule, *list)
                        if (is_shared(rule))
                                digest = hash_more(hash_more(digest, span_of(settings[rule->setting].name)),
                                                   (struct span){ rule->text, strlen(rule->text) + 1 });
        return digest;
}

static int see_same_file(const struct place *a, const struct place *b, const char *name, struct error *error)
{
        char first[PATH_MAX], second[PATH_MAX];
        bool has_one = FOUND(place_find_upward(a, name, first, error));

        return !has_one || (FOUND(place_find_upward(b, name, second, error)) && !strcmp(first, second));
}

int session_adopt_place(struct policy *policy, const json_t *greeting, struct error *error)
{
        static const char *const names[] = { ".cordon.ini", ".claude/settings.json",
                                             ".claude/settings.local.json" };
        const char *workdir = json_get_string(json_object_get(greeting, "directory"), &policy->arena);
        const char *project = json_get_string(json_object_get(greeting, "project"), &policy->arena);
        struct place theirs = policy->place;

        if (!workdir || !project || !strcmp(workdir, policy->place.workdir) ||
            !path_is_within(policy->place.workdir, project))
                return 0;
        if (!(theirs.workdir = arena_string(&policy->arena, workdir)) ||
            !(theirs.project = arena_string(&policy->arena, project)))
                return fail_memory(error);
        array_each(name, names)
                if (!FOUND(see_same_file(&policy->place, &theirs, *name, error)))
                        return 0;
        policy->place = theirs;
        return 0;
}
