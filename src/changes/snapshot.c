#include "changes/snapshot.h"

#include <fcntl.h>
#include <sys/fsuid.h>

#include "base/path.h"
#include "changes/held.h"
#include "changes/held_changes.h"
#include "workspace/gitremote.h"

enum {
        MAX_FILES = 200000,
        MAX_DEPTH = 64,
        MAX_READ_SIZE = 1 << 20,
        MAX_READ = 16 << 20,
        MAX_NAMED = 10,
        MAX_PASSES = 8 /* each gets through one more level of directories that were closed with chmod */
};

/* A writable path inside a protected directory was allowed on purpose. */
static bool is_writable(const void *plan, const char *path)
{
        return plan_decide(plan, path).access == ACCESS_WRITE;
}

/* The content of git's config is recorded whatever the total. */
static int record(struct manifest *manifest, const struct plan *plan, struct error *error)
{
        scoped_fd root = open_canonical("/", O_PATH);
        struct manifest_source source = { .root = root,
                                          .max_files = MAX_FILES,
                                          .max_depth = MAX_DEPTH,
                                          .max_file_size = MAX_READ_SIZE,
                                          .skips = is_writable,
                                          .context = plan };

        if (root < 0)
                return fail_errno(error, "cannot open /");
        vector_each(path, &plan->landlock_only.compared) {
                source.max_bytes = string_list_has(&plan->git.configs, *path) ? SIZE_MAX : MAX_READ;
                TRY(manifest_add_tree(manifest, &source, *path, error));
        }
        vector_each(path, &plan->landlock_only.compared_names)
                TRY(manifest_add_file(manifest, &source, *path, error));
        manifest_sort(manifest);
        return manifest_drop_placeholders(manifest, error);
}

int snapshot_take(struct snapshot *snapshot, const struct plan *plan, struct error *error)
{
        int outcome = record(&snapshot->manifest, plan, error);

        snapshot->is_taken = true;
        snapshot->is_partial = outcome < 0;
        vector_each(state, &snapshot->manifest.files)
                if (outcome >= 0 && state->problem == E2BIG)
                        outcome = fail(error, E2BIG, "%.1000s is too deep", state->path);
        if (outcome == -E2BIG)
                error_prefix(error, "a protected path is too deep or one of too many to compare; review it, "
                                    "and remove it or use --unprotect: ");
        return outcome;
}

/* Appends the marks to the snapshot's copy too, so that the next comparison notices their removal. */
static bool add_marks(struct file_state *config, struct buffer *marks, struct arena *arena)
{
        const char *text =
                arena_printf(arena, "%.*s%.*s", SPAN_ARGS(config->content), SPAN_ARGS(buffer_span(marks)));
        scoped_fd file = open_canonical(config->path, O_WRONLY | O_APPEND | O_NONBLOCK);
        struct stat status;

        if (!text || file < 0 || fstat(file, &status) < 0 || status.st_ino != config->inode ||
            buffer_write(marks, file) < 0)
                return false;
        config->content = span_of(text);
        return true;
}

/* Accepts the harmless config changes that the other isolation levels accept too. */
static bool accept_config(struct span before, struct file_state *after, const struct plan *plan,
                          struct arena *arena)
{
        scoped_git_config old = { 0 };
        scoped_git_config new = { 0 };
        scoped_buffer marks = { 0 };
        struct git_save save = { .path = after->path, .old = &old, .new = &new, .marks = &marks };

        return before.data && after->content.data && git_config_parse(&old, before) == 0 &&
               git_config_parse(&new, after->content) == 0 && git_check_save(plan, &save) == 0 &&
               (!buffer_length(&marks) || add_marks(after, &marks, arena));
}

/* A new hard link would let a later run write to the file, at any isolation level. */
static bool is_same(const struct file_state *before, struct file_state *after, const struct plan *plan,
                    struct arena *arena)
{
        return file_states_identical(before, after) ||
               (before->mode == after->mode && after->links <= before->links &&
                string_list_has(&plan->git.configs, before->path) &&
                accept_config(before->content, after, plan, arena));
}

/* A list of paths for a message. One that lies under the last is left out. */
struct names {
        struct buffer text;
        size_t count;
        const char *last;
};

static void names_free(struct names *names)
{
        buffer_free(&names->text);
}

static void names_add(struct names *names, const char *path)
{
        if (names->last && path_is_within(path, names->last))
                return;
        names->last = path;
        if (++names->count <= MAX_NAMED)
                buffer_printf(&names->text, "%s%.300s", names->count > 1 ? ", " : "", path);
        else if (names->count == MAX_NAMED + 1)
                buffer_printf(&names->text, " and more");
}

/* Lists the paths that differ. An accepted change is copied to `before`, which then points into `after`. */
static void name_changes(struct manifest *before, struct manifest *after, const struct plan *plan,
                         struct names *names)
{
        struct diff diff = { before, after };

        for (struct change change; diff_next(&diff, &change);) {
                /* is_same() may update the manifest's own entry. */
                struct file_state *now =
                        file_state_is_present(&change.new) ? &after->files.items[diff.next_new - 1] : NULL;

                if (now && is_same(&change.old, now, plan, &after->arena))
                        before->files.items[diff.next_old - 1] = *now;
                else
                        names_add(names, change.new.path);
        }
}

int snapshot_compare(struct snapshot *snapshot, const struct plan *plan, struct error *error)
{
        scoped(names_free) struct names names = { 0 };

        manifest_free(&snapshot->previous);
        snapshot->previous = snapshot->manifest;
        snapshot->was_partial = snapshot->is_partial;
        snapshot->manifest = (struct manifest){ 0 };

        TRY(snapshot_take(snapshot, plan, error));
        name_changes(&snapshot->previous, &snapshot->manifest, plan, &names);
        if (names.text.failed)
                return fail(error, EPERM, "protected files have changed, and can't be named: out of memory");
        return names.count ? fail(error, EPERM,
                                  "protected files have changed, which Landlock alone can't prevent: %.*s",
                                  SPAN_ARGS(buffer_span(&names.text)))
                           : 0;
}

/* --- Putting back --- */

struct restorer {
        const struct plan *plan;
        struct writer host;
        struct error problem; /* the last */
};

/* Whether a path is outside every compared tree. Such a directory may hold the command's other files. */
static bool is_only_pinned(const struct plan *plan, const char *path)
{
        vector_each(tree, &plan->landlock_only.compared)
                if (path_is_within(path, *tree))
                        return false;
        return true;
}

static bool needs_restoring(const struct plan *plan, const struct change *change)
{
        const struct file_state *old = &change->old, *new = &change->new;

        if (file_states_identical(old, new) ||
            (!old->mode && S_ISDIR(new->mode) && is_only_pinned(plan, new->path) && !new->problem))
                return false;
        return !file_states_equal(old, new) ||
               (S_ISDIR(old->mode) ? (old->mode ^ new->mode) & 0777 : new->links > old->links);
}

/* A command may have closed the directories above a file with chmod, to keep its version there. */
static void unlock_ancestors(const struct restorer *restorer, const char *path)
{
        char dir[PATH_MAX];

        if (!path_set(dir, path) || !path_strip_name(dir) || !dir[1] ||
            (plan_decide(restorer->plan, dir).access != ACCESS_WRITE && is_only_pinned(restorer->plan, dir)))
                return;
        unlock_ancestors(restorer, dir);

        scoped_fd parent = open_parent(restorer->host.root, dir);
        restore_owner_access(parent, path_name(dir));
}

/*
 * A run that starts after another's command has changed a file records that version. Once the other run has
 * put the original back and holds the command's version, this one must not undo it.
 */
static bool is_held(const struct restorer *restorer, const struct file_state *old)
{
        scoped_held_list list = { .store = NO_HELD_STORE };

        if (!S_ISDIR(old->mode) &&
            held_list_open(&list, &restorer->plan->policy->place, &(struct error){ 0 }) >= 0)
                vector_each(held, &list.changes)
                        if (!strcmp(held->change.new.path, old->path) &&
                            file_states_equal(&held->change.new, old))
                                return true;
        return false;
}

/*
 * What is there is moved and never overwritten, because the host may have written it. With --user, the rest
 * is done with that user's ids, but the held changes are the caller's.
 */
static int hold(const struct restorer *restorer, const struct change *change, struct error *error)
{
        gid_t group = (gid_t)setfsgid(getegid());
        uid_t user = (uid_t)setfsuid(geteuid());
        int outcome = 0;

        if (change->old.mode && is_held(restorer, &change->old))
                outcome = fail(error, EBUSY, "what %s was at the start is itself a held change",
                               change->old.path);
        else if (change->new.mode)
                outcome = held_set_aside(&restorer->plan->policy->place, change->new.path, error);
        setfsgid(group);
        setfsuid(user);
        return outcome;
}

static int restore(struct restorer *restorer, const struct change *change, struct error *error)
{
        const struct file_state *old = &change->old, *new = &change->new;
        const struct change creation = { { .path = old->path }, *old };

        unlock_ancestors(restorer, old->path);
        if (new->problem && !new->mode)
                return 0; /* it was out of reach, and the next pass sees it */
        if (S_ISDIR(old->mode) && S_ISDIR(new->mode)) {
                scoped_fd dir = open_canonical(old->path, O_PATH | O_DIRECTORY);

                return dir < 0 || chmod(fd_path(dir).text, old->mode & 07777) < 0
                               ? fail_errno(error, "cannot restore the mode of %s", old->path)
                               : 0;
        }
        if (!file_state_is_whole(old))
                return fail(error, EFBIG, "%s was too large to record, or no ordinary file", old->path);
        /* It only has a new hard link, which a new inode doesn't share. */
        if (file_states_equal(old, new))
                return writer_apply(&restorer->host, &(struct change){ *new, *old }, error);
        TRY(hold(restorer, change, error));
        return old->mode ? writer_apply(&restorer->host, &creation, error) : 0;
}

/* Lists what differs from `wanted`, and with `restores` deals with it. */
static void restore_all(struct restorer *restorer, const struct manifest *wanted, const struct manifest *now,
                        bool restores, struct names *left)
{
        struct diff diff = { wanted, now };
        const char *moved = NULL;

        for (struct change change; diff_next(&diff, &change);) {
                if ((moved && path_is_within(change.new.path, moved)) ||
                    !needs_restoring(restorer->plan, &change))
                        continue;
                names_add(left, change.new.path);
                if (restores && restore(restorer, &change, &restorer->problem) >= 0 &&
                    S_ISDIR(change.new.mode) && !S_ISDIR(change.old.mode))
                        moved = change.new.path;
        }
}

/*
 * The pass that finds no difference becomes the new snapshot. A later one could take in what a session's
 * processes have written since.
 */
int snapshot_put_back(struct snapshot *snapshot, const struct plan *plan, struct error *error)
{
        scoped_fd root = open_canonical("/", O_PATH);
        struct restorer restorer = { .plan = plan,
                                     .host = { .root = root, .drafts = -1, .is_durable = true },
                                     .problem = { "they keep changing" } };
        scoped_manifest compared = snapshot->manifest; /* `previous` points into it */

        (void)compared;
        snapshot->manifest = (struct manifest){ 0 };
        for (int pass = 0;; pass++) {
                scoped(names_free) struct names left = { 0 };

                manifest_free(&snapshot->manifest);
                snapshot->is_partial = true;
                TRY(record(&snapshot->manifest, plan, error));
                snapshot->is_partial = false;
                if (snapshot->was_partial)
                        return fail(error, EINVAL, "all, since the last record of them is incomplete");
                restore_all(&restorer, &snapshot->previous, &snapshot->manifest, pass < MAX_PASSES, &left);
                if (!left.count)
                        return 0;
                if (pass == MAX_PASSES)
                        return fail(error, EPERM, "%.*s (%.1000s)", SPAN_ARGS(buffer_span(&left.text)),
                                    restorer.problem.message);
        }
}
