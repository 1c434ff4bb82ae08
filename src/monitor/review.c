#include "monitor/review.h"

#include <grp.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>

#include "base/kernel.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/sort.h"
#include "changes/audit.h"
#include "changes/checkout.h"
#include "changes/held.h"
#include "changes/overlay_diff.h"
#include "changes/writer.h"
#include "init/messages.h"
#include "plan/scratch.h"
#include "workspace/placeholder.h"
#include "workspace/rebase.h"

enum {
        MAX_SHOWN = 20,
        MAX_COUNTED = 1000,
        MAX_REMEMBERED = 4096,
        MAX_CHILDREN_SIZE = 4096,
        MAX_SWEEPS = 500,
        SWEEP_DELAY_US = 10000
};

static printf_like(4, 5) void report(const struct review *review, enum finding_kind kind, const char *path,
                                     const char *format, ...)
{
        struct error line;
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(line.message, sizeof(line.message), format, arguments);
        va_end(arguments);
        review->sink.take(review->sink.context, &(struct finding){ kind, path, line.message });
}

/*
 * With --user, the command's files are changed with the command's rights and not root's, and what is created
 * is that user's. A non-zero fsuid also suspends root's capabilities over files.
 */
static void use_commands_ids(const struct review *review, bool is_on)
{
        const struct user *user = &review->plan->policy->place.user;

        if (!user->is_other)
                return;
        setfsgid(is_on ? user->gid : getegid());
        setfsuid(is_on ? user->uid : geteuid());
}

int review_open(struct review *review, struct error *error)
{
        const struct user *user = &review->plan->policy->place.user;

        TRY(audit_begin(&review->audited, review->plan, error));
        review->reviewed = review->audited.time;
        TRY(placeholders_hold(&review->plan->mount_points, error));
        TRY(exposures_open(&review->exposures, review->plan, error));
        TRY(decoys_open(&review->decoys, error));
        if (user->is_other && setgroups(user->group_count, user->groups) < 0)
                return fail(error, errno, "cannot become user %u: %s; to stay root: --user root", user->uid,
                            strerror(errno));
        if (!review->plan->level.is_landlock_only)
                return 0;
        use_commands_ids(review, true);

        int outcome = snapshot_take(&review->snapshot, review->plan, error);
        use_commands_ids(review, false);
        review->snapshot.is_taken = outcome >= 0;
        review->is_idle = review->snapshot.is_taken && review->is_session;
        return outcome;
}

static void on_held(void *review, const char *line)
{
        report(review, FINDING_HELD, "", "%s", line);
}

/*
 * Init adopts whatever a command leaves running. Its spare runner, which a command can kill, is the only
 * child that is still in init's session.
 */
static bool has_no_process(const struct review *review)
{
        scoped_buffer children = { 0 };
        pid_t init = proc_number_of(review->init);
        char path[64];
        uint64_t child;

        snprintf(path, sizeof(path), "/proc/%d/task/%d/children", init, init);
        if (buffer_read_file(&children, AT_FDCWD, path, MAX_CHILDREN_SIZE) < 0)
                return false;
        for (struct span rest = buffer_span(&children), word; span_take_item(&rest, ' ', &word);)
                if (span_to_number(word, 10, INT_MAX, &child) && getsid((pid_t)child) != getsid(init))
                        return false;
        return true;
}

/* What changes while nothing runs in a session is the host's doing, so it is only named. */
static void end_idle_period(struct review *review)
{
        struct error changes;

        if (review->is_idle && snapshot_compare(&review->snapshot, review->plan, &changes) < 0)
                review->idle_changes = changes;
        review->is_idle = false;
}

/* Returns whether the run fails. */
static bool put_back(struct review *review, const struct error *changes)
{
        bool fails = !policy_number(review->plan->policy, HOLD_PROTECTED);
        struct error left;

        if (snapshot_put_back(&review->snapshot, review->plan, &left) < 0) {
                report(review, FINDING_TAMPERED, "",
                       "the run fails: %.2000s; these could not be put back, so review them before using "
                       "anything here outside: %.2500s",
                       changes->message, left.message);
                return true;
        }
        report(review, fails ? FINDING_TAMPERED : FINDING_HELD, "",
               "%s%.4000s; they are put back, and the changed versions are held (to review: cordon "
               "--changes)",
               fails ? "the run fails: " : "", changes->message);
        return fails;
}

/* Returns whether the run fails. */
static bool review_protected(struct review *review)
{
        struct error changes;

        end_idle_period(review);

        bool fails = review->idle_changes.message[0];
        if (fails)
                report(review, FINDING_TAMPERED, "",
                       "the run fails: %.4000s; no command was running, so they stay; review them before "
                       "using anything here outside",
                       review->idle_changes.message);
        review->idle_changes.message[0] = '\0';
        if (snapshot_compare(&review->snapshot, review->plan, &changes) < 0)
                fails |= put_back(review, &changes);
        review->is_idle = review->is_session && has_no_process(review);
        return fails;
}

void review_refresh(struct review *review)
{
        use_commands_ids(review, true);
        end_idle_period(review);
        use_commands_ids(review, false);
        held_refresh(review->plan->policy, on_held, review);
}

void review_report_decoy(struct review *review, const struct error *why)
{
        review->has_reported_decoy = true;
        report(review, FINDING_TAMPERED, "", "%s", why->message);
}

void review_mount_points(struct review *review, bool is_last)
{
        struct error why;

        if (decoys_find(&review->decoys, &why)) {
                /* A session's command needs a finding of its own, to fail. */
                if (!is_last || !review->has_reported_decoy)
                        report(review, FINDING_TAMPERED, "", "%s", why.message);
                decoys_remove(&review->decoys, &review->sink);
        }
        exposures_review(&review->exposures, &review->sink);
}

static void on_armed(void *context, const char *path, const struct span *disarmed)
{
        const struct review *review = context;
        scoped_fd root = open_canonical("/", O_PATH);
        struct file_state file = { .path = path, .mode = S_IFREG | 0644 };

        if (disarmed) {
                file.content = *disarmed;
                if (writer_put(&(struct writer){ .root = root, .drafts = -1 }, &file, &(struct error){ 0 }) ==
                    0)
                        return;
        }
        set_aside_and_report(&review->plan->policy->place, path,
                             "it may name a program for git to run on --continue", &review->sink);
}

static void review_checkout(struct review *review)
{
        const struct timespec since = review->reviewed;
        scoped_buffer line = { 0 };

        clock_gettime(CLOCK_REALTIME_COARSE, &review->reviewed);
        checkout_review(review->plan, &since, &line);
        if (buffer_length(&line))
                report(review, FINDING_HELD, "", "%.*s", SPAN_ARGS(buffer_span(&line)));
}

int review_command(struct review *review, int status)
{
        use_commands_ids(review, true);
        rebase_disarm(review->plan, on_armed, review);

        bool has_tampered = review->snapshot.is_taken && review_protected(review);
        use_commands_ids(review, false);
        held_review(review->plan->policy, on_held, review);
        review_checkout(review);
        return has_tampered ? EXIT_CORDON : status;
}

void review_tidy_up(struct review *review)
{
        decoys_stop_watching(&review->decoys);
        /* First, so that init's exit can free some of the placeholders' blocks in parallel. */
        exposures_close(&review->exposures);
        if (!review->has_survivors)
                placeholders_release(&review->plan->mount_points);
        if (!review->plan->landlock_only.scratch)
                return;
        use_commands_ids(review, true);
        scratch_remove(review->plan->landlock_only.scratch);
        use_commands_ids(review, false);
}

/* --- Processes that have outlived init --- */

/* The kernel shows a namespace's owner every process that has called execve() in it, dumpable or not. */
static int is_in_namespace(pid_t process, int userns)
{
        char path[32];

        snprintf(path, sizeof(path), "/proc/%d/ns/user", process);

        scoped_fd current = open(path, O_RDONLY | O_CLOEXEC);
        while (current >= 0 && !is_same_file(fd_path(current).text, fd_path(userns).text)) {
                scoped_fd child = take_fd(&current);

                current = ioctl(child, NS_GET_PARENT);
        }
        return current >= 0 ? true : is_resource_error(errno) ? -errno : false;
}

/* Returns whether any process may still run there. The pidfd keeps a reused number from being signalled. */
static bool sweep(int userns)
{
        scoped_dir proc = opendir("/proc");
        bool has_any = !proc;

        for (pid_t number; (number = proc_next_number(proc)) > 0;) {

                scoped_fd process = (int)syscall(SYS_pidfd_open, number, 0);
                int is_inside = process < 0 ? -is_resource_error(errno) : is_in_namespace(number, userns);

                /* A zombie stays if the container's first process reaps none. */
                if (!is_inside || poll(&(struct pollfd){ process, POLLIN }, 1, 0) > 0)
                        continue;
                has_any = true;
                if (is_inside > 0)
                        syscall(SYS_pidfd_send_signal, process, SIGKILL, NULL, 0);
        }
        return has_any;
}

/* A sweep misses a fork() if the pids wrap around just then, so two in a row must find nothing. */
void review_end_survivors(struct review *review)
{
        int clean = review->userns < 0 ? 2 : 0;

        for (int sweeps = 0; sweeps < MAX_SWEEPS && clean < 2; sweeps++) {
                clean = sweep(review->userns) ? 0 : clean + 1;
                if (!clean)
                        usleep(SWEEP_DELAY_US);
        }
        review->has_survivors = clean < 2;
        if (review->has_survivors)
                report(review, FINDING_TAMPERED, "",
                       "init was killed, and some of the command's processes could not be ended; the "
                       "placeholders stay until the next run, so stop the container before that");
}

/* --- Resources --- */

/* Whether a counter has gone up since the last look. */
static bool has_risen(const struct cgroup *cgroup, enum controller controller, const char *file,
                      const char *key, uint64_t *seen)
{
        uint64_t before = *seen;

        if (cgroup->controllers & controller)
                *seen = cgroup_count(cgroup, file, key);
        return *seen > before;
}

static bool is_full(int staging)
{
        struct statvfs room;

        return staging >= 0 && fstatvfs(staging, &room) == 0 && (!room.f_bavail || !room.f_favail);
}

static void on_change(void *review, const char *verb, const char *path, bool is_directory)
{
        report(review, FINDING_OVERLAY, path, "overlay: %s %s%s", verb, path, is_directory ? "/" : "");
}

/* The kernel keeps no count of failures caused by an rlimit. */
static void suspect_rlimit(const struct review *review, enum setting_id setting, enum controller controller)
{
        const struct policy *policy = review->plan->policy;

        if (policy_number(policy, setting) && !(review->cgroup->controllers & controller))
                report(review, FINDING_LIMIT, "",
                       "the command may have met the limit %s; only a cgroup could tell",
                       rule_text(policy_rule(policy, setting)).text);
}

void review_resources(struct review *review, int status)
{
        const struct policy *policy = review->plan->policy;
        const struct cgroup *cgroup = review->cgroup;
        bool was_killed = has_risen(cgroup, CONTROLS_MEMORY, "memory.events", "oom_kill ", &review->killed);
        bool was_refused = has_risen(cgroup, CONTROLS_PIDS, "pids.events", "max ", &review->refused_forks);
        const struct rule *space = policy_rule(policy, policy_rule(policy, TMP_SIZE) ? TMP_SIZE : MEMORY);

        if (policy_number(policy, REPORT) && review->staging >= 0)
                overlay_diff(&review->plan->view, review->staging, on_change, review);
        if (policy_number(policy, QUIET) || (!status && !policy_number(policy, REPORT)))
                return;
        if (was_killed)
                report(review, FINDING_LIMIT, "", "a process was killed at the limit %s",
                       rule_text(policy_rule(policy, MEMORY)).text);
        if (was_refused)
                report(review, FINDING_LIMIT, "", "a new process or thread was refused at the limit %s",
                       rule_text(policy_rule(policy, PIDS)).text);
        if (space && is_full(review->staging)) {
                report(review, FINDING_LIMIT, "", "the private directories are full, at the limit %s",
                       rule_text(space).text);
        } else if (status && status != EXIT_TIMED_OUT && status != EXIT_CORDON && status != EXIT_NOT_FOUND) {
                suspect_rlimit(review, MEMORY, CONTROLS_MEMORY);
                suspect_rlimit(review, PIDS, CONTROLS_PIDS);
        }
}

/* --- The audit --- */

struct search {
        struct review *review;
        struct arena arena;
        string_list found; /* one repository can be found in two ways */
        size_t count;
};

/* Without memory a finding may be repeated, but is not lost. */
static void on_planted(void *context, const char *path, const char *what, const char *detail)
{
        struct search *search = context;
        struct review *review = search->review;
        struct description line = audit_describe(path, what, detail);

        if (search->count == MAX_COUNTED || string_list_has(&review->told, line.text))
                return;

        const char *key = arena_printf(&search->arena, "%s %s", path, detail ? detail : "");
        if (key && string_list_has(&search->found, key))
                return;
        if (key)
                vector_push(&search->found, key);

        const char *copy =
                review->told.count < MAX_REMEMBERED ? arena_string(&review->arena, line.text) : NULL;
        if (copy)
                vector_push(&review->told, copy);
        if (++search->count <= MAX_SHOWN)
                report(review, FINDING_PLANTED, path, "%s", line.text);
}

void review_audit(struct review *review)
{
        struct search search = { review };

        audit_workspace(review->plan, &review->audited, on_planted, &search);
        if (search.count > MAX_SHOWN)
                report(review, FINDING_PLANTED, "", "and %zu%s more such files", search.count - MAX_SHOWN,
                       search.count == MAX_COUNTED ? " or" : "");
        vector_free(&search.found);
        arena_free(&search.arena);
}
