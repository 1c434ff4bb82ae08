/*
 * A note is an empty file in $XDG_STATE_HOME/cordon/repositories. Its name has the git directory's device,
 * inode and birth time, so a directory that reuses the inode doesn't inherit it. Its mtime is the end of the
 * last run.
 */
#include "workspace/gitmade.h"

#include <stdio.h>
#include <sys/syscall.h>

#include "base/kernel.h"
#include "base/path.h"
#include "base/probe.h"
#include "base/timespec.h"
#include "base/walk.h"
#include "config/place.h"
#include "git/gitdir.h"
#include "git/gitsafe.h"

#define NOTES "repositories"

enum {
        MAX_AUDITED_DEPTH = 16
};

struct identity_name {
        char text[96];
        struct timespec born;
};

struct check {
        const struct plan *plan;
        const char *top;
        bool is_users;
        struct error *error;
};

/* False on a file system that keeps no birth times. */
static int identify(const char *dir, struct identity_name *name, struct error *error)
{
        struct extended_status status;

        if (!FOUND(probe(syscall(SYS_statx, AT_FDCWD, dir, AT_SYMLINK_NOFOLLOW, HAS_INODE | HAS_BIRTH_TIME,
                                 &status) == 0,
                         error)) ||
            !(status.mask & HAS_BIRTH_TIME))
                return false;
        name->born = (struct timespec){ .tv_sec = status.born.seconds, .tv_nsec = status.born.nanoseconds };
        snprintf(name->text, sizeof(name->text), NOTES "/%x.%x.%jx.%jx.%x", status.device_major,
                 status.device_minor, (uintmax_t)status.inode, (uintmax_t)status.born.seconds,
                 status.born.nanoseconds);
        return true;
}

/* Every protected git directory has a rule for its commondir. */
static bool is_protected(const struct plan *plan, const char *dir)
{
        char path[PATH_MAX];

        return !path_join(path, dir, "commondir") || plan_decide(plan, path).access != ACCESS_WRITE ||
               plan_is_unprotected(plan, path);
}

/* Leaves out the index, which `git status` and editors rewrite unasked. */
static int was_used_since(const char *dir, const struct timespec *time, struct error *error)
{
        static const char *const names[] = { "config",    "config.worktree", "HEAD",
                                             "logs/HEAD", "FETCH_HEAD",      "hooks" };
        char path[PATH_MAX];
        struct stat status;

        array_each(name, names)
                if (!path_join(path, dir, *name) ||
                    (FOUND(probe_lstat(path, &status, error)) && timespec_before(*time, status.st_ctim)))
                        return true;
        return false;
}

static bool was_left_unprotected(const struct plan *plan, const char *dir)
{
        vector_each(each, &plan->git.made_inside)
                if (path_is_within(dir, *each))
                        return true;
        return false;
}

void git_made_note(const struct plan *plan, const char *dir, const struct timespec *started)
{
        struct identity_name name;
        struct error ignored;

        if (is_protected(plan, dir) || identify(dir, &name, &ignored) <= 0)
                return;

        bool is_new = !timespec_before(name.born, *started);
        if (!is_new && !was_left_unprotected(plan, dir))
                return;

        scoped_fd state = place_open_user_directory(&plan->policy->place, USER_STATE, &ignored);
        if (state >= 0 && is_new && (mkdirat(state, NOTES, 0700) == 0 || errno == EEXIST))
                mknodat(state, name.text, S_IFREG | 0600, 0);
        if (state >= 0)
                utimensat(state, name.text, NULL, AT_SYMLINK_NOFOLLOW);
}

static int is_noted(const struct plan *plan, const char *dir, struct error *error)
{
        struct identity_name name;
        char path[PATH_MAX];
        struct stat note;

        return FOUND(identify(dir, &name, error)) &&
               place_user_path(&plan->policy->place, USER_STATE, name.text, path) &&
               FOUND(probe_lstat(path, &note, error)) && !FOUND(was_used_since(dir, &note.st_mtim, error));
}

int git_has_foreign_commondir(const char *dir, struct error *error)
{
        char common[PATH_MAX], holder[PATH_MAX];

        return FOUND(git_common_directory(dir, common, error)) &&
               !(path_set(holder, dir) && path_strip_name(holder) &&
                 !strcmp(path_name(holder), "worktrees") && path_strip_name(holder) &&
                 !strcmp(holder, common));
}

static int has_active_config(const char *dir, const char *name)
{
        scoped_git_config config = { 0 };
        char path[PATH_MAX];

        return !path_join(path, dir, name) || git_read_config(&config, path) < 0 ||
               !git_config_is_inert(&config);
}

static int could_run_program(const char *dir, struct error *error)
{
        return has_active_config(dir, "config") || has_active_config(dir, "config.worktree") ||
               git_may_have_hooks(dir) || FOUND(git_has_foreign_commondir(dir, error));
}

static int check_directory(void *context, const char *dir, enum git_role role)
{
        struct check *check = context;

        (void)role;
        if (!check->is_users && path_is_within(dir, check->top))
                check->is_users = !FOUND(is_noted(check->plan, dir, check->error)) ||
                                  FOUND(could_run_program(dir, check->error));
        return 0;
}

int git_is_made_inside(const struct plan *plan, const char *dir, struct error *error)
{
        struct check check = { .plan = plan, .top = dir, .error = error };
        char own[PATH_MAX];

        if (!FOUND(is_noted(plan, dir, error)) ||
            (FOUND(git_directory_of(plan->policy->place.project, own, error)) && path_is_within(own, dir)))
                return false;
        TRY(git_each_directory(dir, check_directory, &check, error));
        return !check.is_users;
}

struct change_search {
        const struct timespec *since; /* or NULL */
        struct error *error;
};

static int stop_at_link_or_change(void *context, const struct walk_entry *entry)
{
        const struct change_search *search = context;
        struct stat status;

        return !FOUND(probe_lstat(entry->path, &status, search->error)) || S_ISLNK(status.st_mode) ||
                               (search->since && !timespec_before(status.st_ctim, *search->since)) ||
                               (S_ISDIR(status.st_mode) && entry->depth >= MAX_AUDITED_DEPTH)
                       ? WALK_STOP
                       : WALK_ON;
}

static int stop_unless_file(void *context, const struct walk_entry *entry)
{
        (void)context;
        (void)entry;
        return errno == ENOTDIR ? WALK_ON : WALK_STOP;
}

static int has_no_link_or_change(const char *path, const struct timespec *since, struct error *error)
{
        struct change_search search = { .since = since, .error = error };
        const struct walker walker = { .visit = stop_at_link_or_change,
                                       .unlistable = stop_unless_file,
                                       .context = &search,
                                       .max_depth = MAX_AUDITED_DEPTH,
                                       .max_entries = MAX_SEARCHED_FILES,
                                       .timeout_ms = SEARCH_TIMEOUT_MS,
                                       .error = error };
        char canonical[PATH_MAX];

        return FOUND(probe_resolve(path, canonical, error)) && !strcmp(path, canonical) &&
               !FOUND(stop_at_link_or_change(&search, &(struct walk_entry){ .path = path })) &&
               !FOUND(walk_tree(&walker, path));
}

int git_made_can_audit(const char *path, struct error *error)
{
        return has_no_link_or_change(path, NULL, error);
}

bool git_made_is_untouched(const struct plan *plan, const char *path, const struct rule *rule,
                           const struct timespec *started)
{
        struct error ignored;
        struct change_search search = { .since = started, .error = &ignored };
        char dir[PATH_MAX];

        if (!strcmp(rule->text, ".git") || !was_left_unprotected(plan, path) || !path_set(dir, path))
                return false;
        /* Renaming a directory to .claude changes no ctime in it. */
        for (const char *slash = rule->text; (slash = strchr(slash + 1, '/'));)
                if (!path_strip_name(dir) ||
                    stop_at_link_or_change(&search, &(struct walk_entry){ .path = dir }))
                        return false;
        return has_no_link_or_change(path, started, &ignored) > 0;
}
