#include "changes/held.h"

#include "base/path.h"
#include "base/probe.h"
#include "changes/held_changes.h"
#include "config/user.h"
#include "git/gitdir.h"
#include "plan/mounts.h"
#include "policy/directories.h"
#include "workspace/placeholder.h"

enum {
        MAX_NAMED = 5
};

/* Whether a rule's paths may be held: not for --deny-write, cordon's own files, or a managed rule. */
static bool is_protection(const struct rule *rule)
{
        return rule && rule->origin.layer != LAYER_MANAGED &&
               (rule->origin.layer == LAYER_PROTECTED || rule->setting == PROTECT_NAME);
}

/*
 * An absent path has only its name to go by. No legitimate program creates the names below, which are blocked
 * so that git doesn't take a directory for a repository, or read a remote from a file.
 */
static int is_directory(const char *path, struct error *error)
{
        const char *name = path_name(path);
        struct stat status;

        if (span_is_among(span_of(name), ".git HEAD branches commondir config gitdir objects refs remotes"))
                return false;
        if (!FOUND(placeholder_probe_real(path, error)))
                return !strchr(name + 1, '.');
        return FOUND(probe_lstat(path, &status, error)) && S_ISDIR(status.st_mode);
}

static int is_of_project(const struct place *place, const char *path, struct error *error)
{
        char shared[PATH_MAX];

        return !place_is_broad(place, place->project) &&
               (path_is_within(path, place->project) ||
                (FOUND(git_shared_directory(place->project, shared, error)) &&
                 !place_is_broad(place, shared) && path_is_within(path, shared)));
}

/* The copy is one mount, so no other rule may apply in it. */
static int can_hold(const struct plan *plan, const char *dir, struct error *error)
{
        struct path_verdict verdict = plan_decide(plan, dir);

        if (verdict.access != ACCESS_READ || !is_protection(verdict.rule) ||
            plan_access_above(plan, dir) != ACCESS_WRITE)
                return false;
        vector_each(entry, &plan->rules)
                if (path_is_within(entry->path, dir) && entry->setting != ALLOW_READ &&
                    !is_protection(entry->rule))
                        return false;
        return FOUND(is_directory(dir, error)) && FOUND(is_of_project(&plan->policy->place, dir, error));
}

bool held_is_possible(const struct plan *plan, const char *path)
{
        char dir[PATH_MAX];

        for (bool more = path_set(dir, path); more; more = path_strip_name(dir))
                if (can_hold(plan, dir, &(struct error){ 0 }) > 0)
                        return true;
        return false;
}

static bool is_held(const struct mount *mount)
{
        return mount->kind == MOUNT_HOST && mount->source;
}

bool held_is_mounted(const struct plan *plan, const char *path)
{
        return plan->view.mounts.count && is_held(mount_containing(&plan->view.mounts, path));
}

bool held_covers(const struct plan *plan, const char *path)
{
        if (plan->view.mounts.count || plan->level.is_landlock_only)
                return held_is_mounted(plan, path);
        return policy_number(plan->policy, HOLD_PROTECTED) && held_is_possible(plan, path);
}

/* A file that is masked has a mount but no rule. Mounts are sorted, so one inside would be the next. */
static int is_candidate(const struct plan *plan, const struct mount *mount, struct error *error)
{
        const struct mount *next = mount + 1;

        return mount->kind == MOUNT_SEAL && mount->is_directory &&
               !(next < plan->view.mounts.items + plan->view.mounts.count &&
                 path_is_within(next->path, mount->path)) &&
               FOUND(can_hold(plan, mount->path, error));
}

static int mount_copy(struct plan *plan, const struct held_store *store, struct manifest *base,
                      struct mount *mount, struct error *error)
{
        scoped_fd copy = open_beneath(store->copy, mount->path, O_PATH | O_DIRECTORY);
        struct stat status;

        if (copy < 0 && errno == ENOENT)
                copy = make_directories(store->copy, mount->path, 0755);
        if (copy < 0 || fstat(copy, &status) < 0 || user_give_directory(&plan->policy->place.user, copy) < 0)
                return fail_errno(error, "cannot open its copy in %s", store->path);

        int has_changed = held_store_update(store, base, mount->path, error);
        TRY(has_changed);
        mount->source = arena_printf(&plan->arena, "%s/copy%s", store->path, mount->path);
        if (!mount->source)
                return fail_memory(error);
        mount->kind = MOUNT_HOST;
        mount->access = ACCESS_WRITE;
        mount->device = status.st_dev;
        mount->inode = status.st_ino;
        return has_changed;
}

/* Adds this run's roots, in place of any that overlap them. */
static int save_roots(struct held_store *store, const struct plan *plan, struct error *error)
{
        scoped_buffer roots = { 0 };
        struct span old, root;

        TRY(held_store_read(store, "roots", &old, error));
        for (struct span rest = old; span_take_until(&rest, '\0', &root);) {
                bool is_replaced = false;

                vector_each(mount, &plan->view.mounts)
                        is_replaced |= is_held(mount) && (path_is_within(mount->path, root.data) ||
                                                          path_is_within(root.data, mount->path));
                if (!is_replaced)
                        buffer_add(&roots, root.data, root.length + 1);
        }
        vector_each(mount, &plan->view.mounts)
                if (is_held(mount))
                        buffer_add(&roots, mount->path, strlen(mount->path) + 1);
        return span_equal(old, buffer_span(&roots)) ? 0 : held_store_write(store, "roots", &roots, error);
}

int held_plan(struct plan *plan, held_listener *warn, void *context, struct error *error)
{
        const struct rule *flag = policy_rule(plan->policy, HOLD_PROTECTED);
        scoped_held_store store = NO_HELD_STORE;
        scoped_manifest base = { 0 };
        bool has_changed = false, has_candidate = false;

        if (!flag || !flag->number || plan->level.is_landlock_only)
                return 0;
        vector_each(mount, &plan->view.mounts)
                has_candidate = has_candidate || FOUND(is_candidate(plan, mount, error));
        if (!has_candidate)
                return 0;

        int outcome = held_store_open(&store, &plan->policy->place, true, error);
        /* A preset must work where home is read-only, as in another sandbox, so it does without copies. */
        if (flag->origin.from_preset && (outcome == -EROFS || outcome == -EACCES || outcome == -ENOENT))
                return 0;
        if (outcome < 0 || (outcome = held_store_load(&store, "base", &base, error)) < 0) {
                error_prefix(error, "protected directories stay read-only: ");
                if (!is_resource_error(-outcome))
                        warn(context, error->message);
                return is_resource_error(-outcome) ? outcome : 0;
        }
        vector_each(mount, &plan->view.mounts) {
                outcome = FOUND(is_candidate(plan, mount, error))
                                  ? mount_copy(plan, &store, &base, mount, error)
                                  : 0;
                has_changed |= outcome > 0;
                if (outcome >= 0)
                        continue;
                if (is_resource_error(-outcome))
                        return outcome;
                error_prefix(error, "%s can't be held, and stays read-only: ", mount->path);
                warn(context, error->message);
        }
        TRY(save_roots(&store, plan, error));
        return has_changed ? held_store_save(&store, "base", &base, error) : 0;
}

void held_refresh(const struct policy *policy, held_listener *warn, void *context)
{
        scoped_held_store store = NO_HELD_STORE;
        struct error error;
        int outcome = policy_number(policy, HOLD_PROTECTED)
                              ? held_store_open(&store, &policy->place, false, &error)
                              : 0;

        if (outcome > 0)
                outcome = held_store_update_all(&store, "/", &error);
        if (outcome < 0) {
                error_prefix(&error, "the copies of the protected directories may be out of date: ");
                warn(context, error.message);
        }
}

void held_review(const struct policy *policy, held_listener *say, void *context)
{
        scoped_held_list list = { .store = NO_HELD_STORE };
        scoped_buffer line = { 0 };
        struct error error;
        size_t count = 0;

        if (!policy_number(policy, HOLD_PROTECTED))
                return;
        if (held_list_open(&list, &policy->place, &error) < 0) {
                error_prefix(&error, "cannot tell which changes are held: ");
                say(context, error.message);
                return;
        }
        /* The listener may block on a terminal. */
        close_fd(&list.store.dir);
        buffer_printf(&line, "held back from the host: ");
        vector_each(held, &list.changes)
                if (++count <= MAX_NAMED)
                        buffer_printf(&line, "%s%.200s", count > 1 ? ", " : "",
                                      held_short_path(&policy->place, held->change.new.path));
        if (count > MAX_NAMED)
                buffer_printf(&line, " and %zu more", count - MAX_NAMED);
        buffer_printf(&line, " (to review: cordon --changes)");
        if (count)
                say(context, buffer_string(&line) ? buffer_string(&line) : "out of memory");
}
