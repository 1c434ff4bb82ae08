#include "plan/audit.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/path.h"
#include "plan/git.h"
#include "plan/placeholder.h"
#include "plan/workspace.h"

struct audit {
        const struct plan *plan;
        audit_finding *found;
        void *context;
};

/* What the plan protects is as it was, and what the user has lifted is their own affair. */
static bool was_open(const struct audit *audit, const char *path)
{
        return plan_decide(audit->plan, path).access == ACCESS_WRITE &&
               !plan_is_unprotected(audit->plan, path) && path_is_real(path);
}

static void audit_hooks(const struct audit *audit, const char *dir)
{
        char hooks[PATH_MAX], path[PATH_MAX];
        struct stat status;

        if (!path_join(hooks, dir, "hooks") || !was_open(audit, hooks) || lstat(hooks, &status) < 0)
                return;

        scoped_dir listing = opendir(hooks);
        if (!listing)
                audit->found(audit->context, hooks, "git hooks", NULL);
        for (const struct dirent *entry; listing && (entry = next_entry(listing));) {
                const char *extension = strrchr(entry->d_name, '.');

                /* No hook has a dot in its name, which is how git's samples stay off. */
                if (!extension && path_join(path, hooks, entry->d_name))
                        audit->found(audit->context, path, "a git hook", NULL);
        }
}

static void audit_config(const struct audit *audit, const char *dir, const char *name)
{
        scoped_git_config config = { 0 };
        char path[PATH_MAX];

        if (!path_join(path, dir, name) || policy_number(audit->plan->policy, ALLOW_GIT_CONFIG) ||
            !was_open(audit, path))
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
        audit_config(context, dir, "config.worktree");
        if (role == GIT_REPOSITORY) {
                audit_config(context, dir, "config");
                audit_hooks(context, dir);
        }
        return 0;
}

static int on_found(void *context, const char *path, const struct rule *rule)
{
        const struct audit *audit = context;
        char work_tree[PATH_MAX], dir[PATH_MAX];

        if (strcmp(rule->text, ".git") != 0) {
                if (was_open(audit, path))
                        audit->found(audit->context, path, "a protected kind of file", NULL);
                return 0;
        }
        if (strcmp(path_name(path), ".git") != 0)
                return git_each_directory(path, audit_git_directory, context);

        path_set(work_tree, path);
        path_strip_name(work_tree);
        if (!git_shared_directory(work_tree, dir) && git_directory_of(work_tree, dir) &&
            strcmp(dir, path) != 0 && was_open(audit, path))
                audit->found(audit->context, path, "a pointer to another repository", NULL);
        return git_directory_of(work_tree, dir) ? git_each_directory(dir, audit_git_directory, context) : 0;
}

static int on_closed(void *context, const char *path)
{
        const struct audit *audit = context;

        if (was_open(audit, path))
                audit->found(audit->context, path, "a directory that can't be searched", NULL);
        return 0;
}

int audit_workspace(const struct plan *plan, const struct timespec *started, audit_finding *found,
                    void *context)
{
        struct audit audit = { plan, found, context };
        const struct rule *git = workspace_git_rule(plan->policy);
        char path[PATH_MAX];

        /* If the host removes a placeholder, as `git clean -x` does, the command may be first to the name. */
        vector_each(placeholder, &plan->placeholders)
                if (placeholder->was_displaced)
                        found(context, placeholder->path, "a file in place of a removed placeholder", NULL);
        /* Its git directory may be writable, and have new submodules,
         * although the work tree's root is not. */
        if (git && plan_decide(plan, plan->policy->place.project).access != ACCESS_WRITE &&
            path_join(path, plan->policy->place.project, ".git"))
                TRY(on_found(&audit, path, git));
        return workspace_search(&(struct workspace_search){ plan, started, &audit, on_found, on_closed });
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
