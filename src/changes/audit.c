#include "changes/audit.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/probe.h"
#include "changes/diff.h"
#include "git/gitdir.h"
#include "plan/resolve.h"
#include "workspace/gitmade.h"
#include "workspace/gitnamed.h"
#include "workspace/gitremote.h"
#include "workspace/placeholder.h"
#include "workspace/rebase.h"
#include "workspace/search.h"

enum {
        MAX_NOTICED_FILES = 10000,
        MAX_NOTICED_DEPTH = 16,
        MAX_NOTICED_SIZE = 1 << 20,
        MAX_NOTICED_BYTES = 16 << 20
};

struct audit {
        const struct plan *plan;
        audit_finding *found;
        void *context;
        const struct timespec *started;
        const char *config; /* the file being checked */
        bool names_all_remotes;
        struct manifest *noticed;
};

/* Protected paths can't have changed, and those under --unprotect are the user's responsibility. */
static bool was_writable(const struct audit *audit, const char *path)
{
        return plan_decide(audit->plan, path).access == ACCESS_WRITE &&
               !plan_is_unprotected(audit->plan, path) && path_is_real(path);
}

static int on_hook(void *context, const char *path)
{
        const struct audit *audit = context;

        audit->found(audit->context, path, "a git hook", NULL);
        return 0;
}

static int audit_hooks(void *context, const char *hooks, enum git_named what)
{
        const struct audit *audit = context;

        (void)what;
        if (was_writable(audit, hooks) && git_each_hook(hooks, on_hook, context) < 0)
                audit->found(audit->context, hooks, "git hooks", NULL);
        return 0;
}

/* A relative core.hooksPath in the user's global config applies to a new repository too. */
static void audit_global_hooks(struct audit *audit, const char *directory)
{
        struct error ignored;
        const struct git_named_search search = { .directory = directory,
                                                 .context = audit,
                                                 .visit = audit_hooks,
                                                 .home = audit->plan->policy->place.home,
                                                 .error = &ignored };

        for (const struct git_file *file = audit->plan->git.files; file; file = file->next)
                for (size_t i = 0; !file->repository && i < file->count; i++)
                        if (git_entry_is(&file->entries[i], "core.hookspath"))
                                git_each_named(&search, &file->entries[i]);
}

static void on_remote(void *context, const struct git_entry *entry, enum git_reach reach)
{
        const struct audit *audit = context;
        bool is_remote = git_entry_is(entry, "remote.*.url");
        const char *scheme = strstr(entry->value, "://"), *host = scheme ? scheme + 3 : entry->value;
        const char *at = scheme ? memrchr(host, '@', strcspn(host, "/#?\\")) : NULL;
        char detail[128];

        /* Omit the URL's userinfo: it may be a token, or long enough to push the host out of the line. */
        snprintf(detail, sizeof(detail), "%.30s at %.*s%s",
                 entry->subsection ? entry->subsection : entry->name,
                 (int)smaller((size_t)(host - entry->value), 16), entry->value, at ? at + 1 : host);
        if (reach != GIT_REACHABLE || (is_remote && audit->names_all_remotes))
                audit->found(audit->context, audit->config,
                             is_remote                                ? "a new remote"
                             : git_entry_is(entry, "submodule.*.url") ? "a new submodule"
                                                                      : "a branch with a URL for its remote",
                             detail);
}

static bool has_changed(const struct audit *audit, const char *path)
{
        return path_changed_since(path, audit->started);
}

/* Every clone has a remote, so in a new nested repository report only those that the run couldn't reach. */
static void audit_remotes(const struct audit *audit, const char *path, bool is_new_repository)
{
        const char *project = audit->plan->policy->place.project;
        struct audit inner = *audit;
        scoped_git_config config = { 0 };

        inner.config = path;
        inner.names_all_remotes = !is_new_repository || (path_is_within(path, project) &&
                                                         !strcmp(path_below(path, project), ".git/config"));
        if (has_changed(audit, path) && git_read_config(&config, path) != -ENOMEM)
                git_each_new_remote(audit->plan, path, &config, on_remote, &inner);
}

static void audit_old_remotes(const struct audit *audit, const char *dir, const char *name)
{
        char path[PATH_MAX];

        if (path_join(path, dir, name) && was_writable(audit, path) && placeholder_has_others(path))
                audit->found(audit->context, path, "a remote in git's old format", NULL);
}

static void on_rebase(void *context, const char *path, const char *line, bool is_disarmed)
{
        const struct audit *audit = context;

        if (plan_decide(audit->plan, path).access == ACCESS_WRITE && (!line || has_changed(audit, path)))
                audit->found(audit->context, path,
                             !line         ? "an unfinished rebase that can't be checked"
                             : is_disarmed ? "a program for git to run on --continue, now disarmed,"
                                           : "a program for git to run on --continue",
                             line);
}

static void audit_config(const struct audit *audit, const char *dir, const char *name)
{
        scoped_git_config config = { 0 };
        char path[PATH_MAX];

        if (!path_join(path, dir, name) || policy_number(audit->plan->policy, ALLOW_GIT_CONFIG) ||
            !was_writable(audit, path))
                return;
        if (git_read_config(&config, path) < 0)
                audit->found(audit->context, path, "git settings that can't be checked", NULL);
        vector_each(entry, &config.entries)
                if (!git_entry_is_inert(entry))
                        audit->found(audit->context, path, "a git setting that may run a program",
                                     git_entry_key(entry, &config.arena));
}

static int audit_git_directory(void *context, const char *dir, enum git_role role)
{
        const struct audit *audit = context;
        char path[PATH_MAX];

        rebase_review(audit->plan, dir, on_rebase, context);
        git_made_note(audit->plan, dir, audit->started);
        if (role == GIT_WORKTREE && path_join(path, dir, "commondir") && was_writable(audit, path) &&
            git_has_foreign_commondir(dir, &(struct error){ 0 }))
                audit->found(audit->context, path, "a pointer to another repository", NULL);
        audit_config(audit, dir, "config.worktree");
        if (role != GIT_REPOSITORY)
                return 0;
        audit_config(audit, dir, "config");
        if (path_join(path, dir, "hooks"))
                audit_hooks(context, path, GIT_NAMES_HOOKS);
        audit_global_hooks(context, dir);
        audit_old_remotes(audit, dir, "remotes");
        audit_old_remotes(audit, dir, "branches");
        if (path_join(path, dir, "config") && !git_noted_file(&audit->plan->git, path) &&
            was_writable(audit, path))
                audit_remotes(audit, path, true);
        return 0;
}

/* A symlink is never itself under a mount. It counts if it is new, or leads to something writable. */
static int is_new_name(const struct audit *audit, const char *path)
{
        scoped_resolved resolved = { 0 };

        if (!was_writable(audit, path))
                return false;
        TRY(resolve(&resolved, path, &(struct error){ 0 }));
        vector_each(link, &resolved.links)
                if (has_changed(audit, *link))
                        return true;
        return was_writable(audit, resolved.path) && resolved.state != PATH_NOWHERE;
}

/*
 * A later run that starts in a nested repository takes that for the project's root. A clone, which has a
 * remote, is everyday work and is not reported.
 */
static void audit_new_root(const struct audit *audit, const char *work_tree, const char *git)
{
        const char *project = audit->plan->policy->place.project;
        scoped_git_config config = { 0 };
        char path[PATH_MAX];

        if (!path_is_within(work_tree, project) || !strcmp(work_tree, project) ||
            !path_join(path, git, "config") || git_noted_file(&audit->plan->git, path) ||
            !was_writable(audit, path) || !has_changed(audit, path))
                return;
        if (git_read_config(&config, path) >= 0)
                vector_each(entry, &config.entries)
                        if (git_entry_is(entry, "remote.*.url"))
                                return;
        audit->found(audit->context, git, "a repository inside the project", NULL);
}

static int audit_found(void *context, const char *path, const struct rule *rule)
{
        const struct audit *audit = context;
        char work_tree[PATH_MAX], dir[PATH_MAX];
        struct error ignored;

        if (git_made_is_untouched(audit->plan, path, rule, audit->started))
                return 0;
        if (strcmp(rule->text, ".git") != 0) {
                if (is_new_name(audit, path))
                        audit->found(audit->context, path, "a protected kind of file", NULL);
                return 0;
        }
        if (strcmp(path_name(path), ".git") != 0)
                return git_each_directory(path, audit_git_directory, context, &ignored);

        path_set(work_tree, path);
        path_strip_name(work_tree);
        audit_new_root(audit, work_tree, path);
        audit_global_hooks(context, work_tree);
        if (!FOUND(git_shared_directory(work_tree, dir, &ignored)) &&
            FOUND(git_directory_of(work_tree, dir, &ignored)) && strcmp(dir, path) != 0 &&
            was_writable(audit, path) &&
            (strcmp(work_tree, audit->plan->policy->place.project) != 0 || has_changed(audit, path)))
                audit->found(audit->context, path, "a pointer to another repository", NULL);
        return FOUND(git_directory_of(work_tree, dir, &ignored))
                       ? git_each_directory(dir, audit_git_directory, context, &ignored)
                       : 0;
}

static int on_found(void *context, const char *path, const struct rule *rule)
{
        const struct audit *audit = context;

        if (audit_found(context, path, rule) < 0)
                audit->found(audit->context, path, "a repository that can't be checked", NULL);
        return 0;
}

static int on_unsearchable(void *context, const char *path)
{
        const struct audit *audit = context;

        if (was_writable(audit, path))
                audit->found(audit->context, path, "a directory that can't be searched", NULL);
        return 0;
}

/* A symlink's target is what the tool runs, so it is recorded too: in the project, with all under it. */
static int record_noticed(struct manifest *manifest, const struct plan *plan, const char *path,
                          struct error *error)
{
        scoped_fd root = open_canonical("/", O_PATH);
        const struct manifest_source source = { .root = root,
                                                .max_files = MAX_NOTICED_FILES,
                                                .max_depth = MAX_NOTICED_DEPTH,
                                                .max_file_size = MAX_NOTICED_SIZE,
                                                .max_bytes = MAX_NOTICED_BYTES };
        char target[PATH_MAX];

        if (root < 0)
                return fail_errno(error, "cannot open /");
        TRY(manifest_add_tree(manifest, &source, path, error));
        if (!FOUND(probe_resolve(path, target, error)) || !strcmp(path, target))
                return 0;
        return path_is_within(target, plan->policy->place.project) && !path_is_within(path, target)
                       ? manifest_add_tree(manifest, &source, target, error)
                       : manifest_add_file(manifest, &source, target, error);
}

int audit_begin(struct audit_base *base, const struct plan *plan, struct error *error)
{
        clock_gettime(CLOCK_REALTIME_COARSE, &base->time);
        vector_each(path, &plan->noticed) {
                int outcome = record_noticed(&base->noticed, plan, *path, error);

                /* The audit will say that it can't be checked. */
                if (outcome != -E2BIG)
                        TRY(outcome);
        }
        manifest_sort(&base->noticed);
        return 0;
}

static int on_noticed(void *context, const char *path)
{
        const struct audit *audit = context;

        if (record_noticed(audit->noticed, audit->plan, path, &(struct error){ 0 }) < 0)
                audit->found(audit->context, path, "settings that can't be checked", NULL);
        return 0;
}

/* Renaming a directory into place changes no ctime but its own. */
static bool is_in_new_directory(const struct audit *audit, const char *path)
{
        char dir[PATH_MAX];

        for (path_set(dir, path); path_strip_name(dir);)
                if (workspace_is_noticed(dir))
                        return has_changed(audit, dir);
        return false;
}

/* The base lacks what lies below the search depth. There the ctime decides. */
static bool is_real_change(const struct audit *audit, const struct change *change)
{
        if (file_state_is_present(&change->old))
                return !file_states_equal(&change->old, &change->new) &&
                       !file_states_identical(&change->old, &change->new);
        return change->new.problem || file_state_changed_since(&change->new, audit->started) ||
               is_in_new_directory(audit, change->new.path);
}

static void compare_noticed(struct audit *audit, struct manifest *before)
{
        struct diff diff = { before, audit->noticed };

        manifest_sort(audit->noticed);
        for (struct change change; diff_next(&diff, &change);)
                if ((change.new.problem || (change.new.mode && !S_ISDIR(change.new.mode))) &&
                    is_real_change(audit, &change) && was_writable(audit, change.new.path))
                        audit->found(audit->context, change.new.path,
                                     "a change to what tools run on entering a directory or committing",
                                     NULL);
        manifest_free(before);
        *before = *audit->noticed;
}

int audit_workspace(const struct plan *plan, struct audit_base *base, audit_finding *found, void *context)
{
        const struct timespec started = base->time;
        struct manifest noticed = { 0 };
        struct audit audit = {
                .plan = plan, .found = found, .context = context, .started = &started, .noticed = &noticed
        };
        const struct rule *git = workspace_git_rule(plan->policy);
        char path[PATH_MAX];

        clock_gettime(CLOCK_REALTIME_COARSE, &base->time);
        for (const struct git_file *file = plan->git.files; file; file = file->next)
                if (file->repository && !strcmp(path_name(file->path), "config") &&
                    git_noted_file(&plan->git, file->path) == file)
                        audit_remotes(&audit, file->path, false);
        /* The git directory may be writable, and have new submodules, even if the work tree's root is not. */
        if (git && plan_decide(plan, plan->policy->place.project).access != ACCESS_WRITE &&
            path_join(path, plan->policy->place.project, ".git"))
                on_found(&audit, path, git);
        /* The search skips a directory that has no new entry, where a file may still have been written. */
        vector_each(state, &base->noticed.files)
                if (workspace_is_noticed(state->path))
                        on_noticed(&audit, state->path);

        int outcome = workspace_search(&(struct workspace_search){ .plan = plan,
                                                                   .changed_since = &started,
                                                                   .context = &audit,
                                                                   .found = on_found,
                                                                   .noticed = on_noticed,
                                                                   .unsearchable = on_unsearchable });
        compare_noticed(&audit, &base->noticed);
        return outcome;
}

struct description audit_describe(const char *path, const char *what, const char *detail)
{
        enum {
                KEPT = 100 /* at either end of a long path */
        };
        size_t length = strlen(path);
        bool is_long = length > 2 * KEPT;
        struct description line;

        snprintf(line.text, sizeof(line.text),
                 "review %.*s%s%s before using it outside: %s appeared during the run%s%.100s",
                 is_long ? KEPT : 2 * KEPT, path, is_long ? "..." : "", is_long ? path + length - KEPT : "",
                 what, detail ? ": " : "", detail ? detail : "");
        return line;
}
