#include "monitor/exposure.h"

#include "base/kernel.h"
#include "base/path.h"
#include "base/probe.h"
#include "base/sort.h"
#include "changes/diff.h"
#include "changes/held.h"
#include "changes/held_changes.h"
#include "workspace/gitremote.h"
#include "workspace/placeholder.h"

enum {
        STAT_DONT_SYNC = 0x4000, /* AT_STATX_DONT_SYNC */
        MAX_NAMED = 10,
        MAX_COMPARED_SIZE = 8 << 20
};

static int open_name(const char *path)
{
        return open_canonical(path, O_PATH | O_NOFOLLOW);
}

/* Changes to a repository's config are judged key by key, elsewhere. */
static bool needs_guard(const struct plan *plan, const struct cover *cover)
{
        return cover->kind == MOUNT_SEAL && !string_list_has(&plan->git.configs, cover->path) &&
               plan_access_above(plan, cover->path) == ACCESS_WRITE;
}

static int guard(struct exposures *exposures, const char *path, const struct cover *cover,
                 struct error *error)
{
        scoped_fd known = open_name(path);

        if (!FOUND(probe(known >= 0, error)) && !cover)
                return 0;
        /* What has appeared since the planning gets no mount, and so must count as new. */
        if (cover && cover_may_appear(&exposures->plan->view, cover))
                close_fd(&known);
        if (vector_push(&exposures->paths,
                        (struct guarded_path){
                                .path = path, .cover = cover, .known = known, .hosts = -1, .same = -1 }) < 0)
                return fail_memory(error);
        (void)take_fd(&known);
        return 0;
}

int exposures_open(struct exposures *exposures, const struct plan *plan, struct error *error)
{
        struct stat status;

        exposures->plan = plan;
        if (plan->level.is_landlock_only)
                return 0;
        vector_each(cover, &plan->view.covers)
                if (needs_guard(plan, cover))
                        TRY(guard(exposures, cover->path, cover, error));
        vector_each(pin, &plan->view.pins)
                if (FOUND(probe_lstat(pin->path, &status, error)) && S_ISLNK(status.st_mode))
                        TRY(guard(exposures, pin->path, NULL, error));
        return 0;
}

void exposures_close(struct exposures *exposures)
{
        vector_each(guarded, &exposures->paths) {
                close_fd(&guarded->known);
                close_fd(&guarded->hosts);
                close_fd(&guarded->same);
        }
        vector_free(&exposures->paths);
}

void exposures_note_hosts(struct exposures *exposures, size_t cover, int file)
{
        vector_each(guarded, &exposures->paths)
                if (guarded->cover &&
                    (size_t)(guarded->cover - exposures->plan->view.covers.items) == cover) {
                        close_fd(&guarded->hosts);
                        guarded->hosts = take_fd(&file);
                }
        close_fd(&file);
}

/* --- Judging --- */

/* Unlike fstat(), this doesn't ask the file system's server, which may be dead or refuse us. */
static bool identify(int file, struct extended_status *status)
{
        return file >= 0 && syscall(SYS_statx, file, "", AT_EMPTY_PATH | STAT_DONT_SYNC, 0, status) == 0;
}

static bool is_same_inode(int one, int other)
{
        struct extended_status a, b;

        return identify(one, &a) && identify(other, &b) && a.device_major == b.device_major &&
               a.device_minor == b.device_minor && a.inode == b.inode;
}

/* A file that has been unlinked can still be read through /proc. */
static bool read_state(int file, struct buffer *bytes, struct file_state *state)
{
        char target[PATH_MAX];
        struct stat status;

        if (file < 0 || fstat(file, &status) < 0 || status.st_nlink > 1)
                return false;
        if (S_ISLNK(status.st_mode)) {
                ssize_t length = readlinkat(file, "", target, sizeof(target));

                if (length < 0)
                        return false;
                buffer_add(bytes, target, (size_t)length);
        } else if (!S_ISREG(status.st_mode) ||
                   buffer_read_file(bytes, AT_FDCWD, fd_path(file).text, MAX_COMPARED_SIZE) < 0) {
                return false;
        }
        *state = (struct file_state){ .mode = status.st_mode, .content = buffer_span(bytes) };
        return !bytes->failed;
}

static bool is_as_before(int before, int now)
{
        scoped_buffer old_bytes = { 0 };
        scoped_buffer new_bytes = { 0 };
        struct file_state old, new;

        return read_state(before, &old_bytes, &old) && read_state(now, &new_bytes, &new) &&
               file_states_equal(&old, &new);
}

static bool has_protected_name(const struct policy *policy, const char *path)
{
        policy_each(rule, policy->rules[PROTECT_NAME])
                for (struct span rest = span_of(rule->text), part; span_take_item(&rest, '/', &part);)
                        if (span_is(part, path_name(path)))
                                return true;
        return false;
}

/* What --deny-write covers is often the user's work, and git can't do without a config file that it had. */
static bool may_set_aside(const struct plan *plan, const struct guarded_path *guarded)
{
        const struct rule *rule = plan_decide(plan, guarded->path).rule;

        if (!guarded->cover)
                return has_protected_name(plan->policy, guarded->path) || strstr(guarded->path, "/.git/");
        /* git removes .git/worktrees with the last worktree, and the next would break without it. */
        if (!strcmp(path_name(guarded->path), "worktrees"))
                return false;
        if (cover_may_appear(&plan->view, guarded->cover))
                return true;
        return rule && (rule->origin.layer == LAYER_PROTECTED || rule->setting == PROTECT_NAME) &&
               (!git_noted_file(&plan->git, guarded->path) ||
                plan_placeholder_at(&plan->mount_points, guarded->path));
}

/* Shortens a path that can't be opened without following a symlink to that symlink. */
static void find_link(char *path)
{
        do {
                scoped_fd file = open_name(path);

                if (file >= 0 || errno != ELOOP)
                        return;
        } while (path_strip_name(path));
}

static void report(const struct finding_sink *sink, enum finding_kind kind, const char *path,
                   const struct error *line)
{
        sink->take(sink->context, &(struct finding){ kind, path, line->message });
}

void set_aside_and_report(const struct place *place, const char *path, const char *why,
                          const struct finding_sink *sink)
{
        struct error line;
        int outcome = held_set_aside(place, path, &line);

        if (outcome == SET_ASIDE_NOTHING)
                error_set(&line, "%.1000s has gone again: %s", path, why);
        else if (outcome == SET_ASIDE_HELD)
                error_set(&line,
                          "set aside %.1000s: %s (to review: cordon --changes; to put it back: --accept)",
                          held_short_path(place, path), why);
        else
                error_prefix(&line, "review %.500s before using it outside: %s; ", path, why);
        report(sink, outcome < 0 ? FINDING_TAMPERED : FINDING_PLANTED, path, &line);
}

static void handle_suspect(const struct plan *plan, const struct guarded_path *guarded, const char *path,
                           const struct finding_sink *sink)
{
        const char *why = guarded->cover && cover_may_appear(&plan->view, guarded->cover)
                                  ? "it is protected, and appeared during the run"
                                  : "the host replaced or removed what was there, so the command may have "
                                    "written it";
        struct error line;

        if (may_set_aside(plan, guarded)) {
                set_aside_and_report(&plan->policy->place, path, why, sink);
                return;
        }
        error_set(&line, "review %.1000s before using it outside: %s", path, why);
        report(sink, FINDING_PLANTED, path, &line);
}

enum verdict {
        UNCHANGED,
        EMPTY, /* absent, or another run's placeholder */
        HOSTS,
        SAME_BYTES,
        SUSPECT,
        UNKNOWN /* out of memory or descriptors; errno says which */
};

/* `now` is the result of open_name(), with errno still set. */
static enum verdict judge(const struct guarded_path *guarded, int now)
{
        enum verdict if_empty = guarded->known < 0 ? UNCHANGED : EMPTY;

        if (now < 0 && (errno == ENOENT || errno == ENOTDIR))
                return if_empty;
        if (now < 0 && is_resource_error(errno))
                return UNKNOWN;
        if (now < 0)
                return guarded->known < 0 && errno != ELOOP ? UNCHANGED : SUSPECT;
        errno = 0;
        if (is_same_inode(guarded->known, now))
                return UNCHANGED;
        if (is_resource_error(errno))
                return UNKNOWN;
        if (!path_is_real(guarded->path))
                return if_empty;
        if (is_same_inode(guarded->hosts, now))
                return HOSTS;
        if (!is_as_before(guarded->known, now) && !is_as_before(guarded->hosts, now))
                return SUSPECT;
        return is_same_inode(guarded->same, now) ? UNCHANGED : SAME_BYTES;
}

/* Returns whether the path has lost its mount with no harm done. */
static bool review_path(const struct plan *plan, struct guarded_path *guarded,
                        const struct finding_sink *sink)
{
        scoped_fd now = open_name(guarded->path);
        enum verdict verdict = judge(guarded, now);
        char path[PATH_MAX];
        struct error line;

        /* Most likely it is the user's own, so it is not moved. */
        if (verdict == UNKNOWN) {
                error_set(&line, "review %.1000s before using it outside: it can't be checked: %s",
                          guarded->path, strerror(errno));
                report(sink, FINDING_TAMPERED, guarded->path, &line);
        }
        if (verdict == UNCHANGED || verdict == UNKNOWN)
                return false;
        close_fd(&guarded->same);
        /* A running command may still have it open, so it is compared again at each review. */
        if (verdict == SAME_BYTES) {
                guarded->same = take_fd(&now);
                return true;
        }
        close_fd(&guarded->hosts);
        if (verdict == SUSPECT) {
                path_set(path, guarded->path);
                find_link(path);
                handle_suspect(plan, guarded, path, sink);
        }
        close_fd(&guarded->known);
        if (verdict == HOSTS || (verdict == SUSPECT && !may_set_aside(plan, guarded)))
                guarded->known = take_fd(&now);
        return verdict != SUSPECT;
}

void exposures_review(struct exposures *exposures, const struct finding_sink *sink)
{
        scoped_buffer names = { 0 };
        struct error line;
        size_t count = 0;

        vector_each(guarded, &exposures->paths)
                if (review_path(exposures->plan, guarded, sink) && ++count <= MAX_NAMED)
                        buffer_printf(&names, "%s%.200s", count > 1 ? ", " : "",
                                      held_short_path(&exposures->plan->policy->place, guarded->path));
        if (!count)
                return;
        error_set(&line, "the host changed protected paths, which the command has not written to: %.*s%s",
                  SPAN_ARGS(buffer_span(&names)), count > MAX_NAMED ? " and more" : "");
        report(sink, FINDING_PLANTED, "", &line);
}
