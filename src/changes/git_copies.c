#include "changes/git_copies.h"

#include "base/path.h"
#include "base/probe.h"
#include "changes/held_git.h"
#include "workspace/gitremote.h"
#include "workspace/placeholder.h"
#include "workspace/search.h"

static struct mount *planned_mount(const struct plan *plan, const char *path)
{
        vector_each(mount, &plan->view.mounts)
                if (!strcmp(mount->path, path))
                        return mount;
        return NULL;
}

/* The config of the repository that a file belongs to, if the command may save that; or NULL. */
static const char *savable_config(const struct plan *plan, const char *path)
{
        char dir[PATH_MAX], config[PATH_MAX];

        path_set(dir, path);
        path_strip_name(dir);
        /* A linked worktree's is two levels up. */
        for (int level = 0; level <= 2 && path_join(config, dir, "config"); level++, path_strip_name(dir)) {
                vector_each(savable, &plan->git.configs)
                        if (!strcmp(*savable, config))
                                return *savable;
                if (!strcmp(path_name(path), "config"))
                        break;
        }
        return NULL;
}

/* Whether git's protection is all that restricts a path. */
static bool is_only_protected(const struct plan *plan, const char *path)
{
        struct path_verdict verdict = plan_decide(plan, path);

        return verdict.access == ACCESS_READ && verdict.rule && rule_is_built_in(verdict.rule);
}

/*
 * The copies go into a private directory mounted on .git/branches, which is protected anyway and which git no
 * longer uses. A relative link to that still works after `cp -a` of the project, and in an inner sandbox.
 */
static int can_use_branches(const struct plan *plan, const char *path, struct error *error)
{
        struct stat status;

        if (planned_mount(plan, path))
                return true;
        if (!is_only_protected(plan, path))
                return false;
        if (!FOUND(probe_lstat(path, &status, error)))
                return plan_placeholder_at(&plan->mount_points, path) != NULL;
        return S_ISDIR(status.st_mode) && !FOUND(placeholder_probe_others(path, error)) &&
               (plan_placeholder_at(&plan->mount_points, path) || FOUND(placeholder_probe_real(path, error)));
}

static int add_mounts(struct plan *plan, struct git_copy *copy, const char *config, struct error *error)
{
        struct arena *arena = &plan->arena;
        int length = (int)(path_name(config) - config);
        const char *holder = arena_printf(arena, "%.*sbranches", length, config);
        struct mount link = { .path = copy->path,
                              .kind = MOUNT_TEXT,
                              .access = ACCESS_READ,
                              .bytes = &copy->given,
                              .like = &copy->like };

        if (!holder)
                return fail_memory(error);

        bool is_relative = FOUND(can_use_branches(plan, holder, error));
        holder = is_relative ? holder : "/dev/.git";
        if (!planned_mount(plan, holder) &&
            vector_push(&plan->view.mounts, (struct mount){ .path = holder,
                                                            .kind = MOUNT_EMPTY,
                                                            .access = ACCESS_PRIVATE,
                                                            .is_directory = true }) < 0)
                return fail_memory(error);

        size_t number = 0;
        for (const struct git_copy *earlier = copy->next; earlier; earlier = earlier->next)
                number++;
        link.text = link.copy =
                arena_printf(arena, "%s/.cordon-%zu/%s", holder, number, path_name(copy->path));
        if (link.copy && is_relative)
                link.text = arena_printf(arena, "%s%s", strchr(copy->path + length, '/') ? "../../" : "",
                                         link.copy + length);
        if (!link.text)
                return fail_memory(error);
        copy->is_shown = true;
        if (copy->is_masked)
                *planned_mount(plan, copy->path) = link;
        return copy->is_masked || vector_push(&plan->view.mounts, link) == 0 ? 0 : fail_memory(error);
}

static int keep_text(struct plan *plan, const struct buffer *text, struct span *kept, struct error *error)
{
        *kept = (struct span){ arena_copy(&plan->arena, buffer_span(text).data, buffer_length(text)),
                               buffer_length(text) };
        return kept->data ? 0 : fail_memory(error);
}

/* Returns whether there is, or will be, a regular file to mount the link on. */
static int read_text(struct plan *plan, struct git_copy *copy, struct error *error)
{
        const struct mount *masked = planned_mount(plan, copy->path);
        scoped_buffer text = { 0 };

        copy->like.st_mode = 0644;
        copy->shown = span_of("");
        if (plan_placeholder_at(&plan->mount_points, copy->path))
                return true;
        if (!FOUND(probe_lstat(copy->path, &copy->like, error)) || !S_ISREG(copy->like.st_mode))
                return false;
        if (masked) {
                copy->is_masked = true;
                copy->shown = *masked->bytes;
                return true;
        }
        if (!FOUND(probe_read(&text, copy->path, MAX_GIT_CONFIG_SIZE, error)))
                return false;
        TRY(keep_text(plan, &text, &copy->shown, error));
        return true;
}

static int add_copy(struct plan *plan, const char *path, struct error *error)
{
        struct git_copy *copy = arena_alloc(&plan->arena, sizeof(*copy));
        const char *config = savable_config(plan, path);
        scoped_buffer given = { 0 };

        if (!copy)
                return fail_memory(error);
        *copy = (struct git_copy){ .next = plan->git.copies, .path = path };
        plan->git.copies = copy;
        /* Claude Code's own sandbox saves no key. */
        if (policy_rule(plan->policy, CLAUDE_HOOK) && !policy_number(plan->policy, HOLD_PROTECTED))
                return 0;
        if (!config || !(planned_mount(plan, path) || is_only_protected(plan, path)) ||
            !FOUND(read_text(plan, copy, error)))
                return 0;
        /* Any write replaces this older mtime, so the monitor need not read a copy that still has it. */
        copy->like.st_mtim.tv_sec = copy->like.st_mtim.tv_sec > 1 ? copy->like.st_mtim.tv_sec - 1 : 1;
        if (held_git_show(plan->policy, path, copy->shown, &given) < 0)
                return fail(error, ENOMEM, "cannot read the keys held for %s: out of memory or descriptors",
                            path);
        TRY(keep_text(plan, &given, &copy->given, error));
        return add_mounts(plan, copy, config, error);
}

static bool is_repository_config(const struct plan *plan, const char *path)
{
        return !strcmp(path_name(path), "config.worktree") ||
               (!strcmp(path_name(path), "config") &&
                (git_noted_file(&plan->git, path) || savable_config(plan, path)));
}

int git_copies_plan(struct plan *plan, struct error *error)
{
        const struct rule *git = workspace_git_rule(plan->policy);
        char dir[PATH_MAX];

        vector_each(entry, &plan->rules)
                if (git && entry->rule == git && entry->setting == DENY_WRITE &&
                    is_repository_config(plan, entry->path) &&
                    !(plan->git.copies && !strcmp(plan->git.copies->path, entry->path)) &&
                    path_set(dir, entry->path) && path_strip_name(dir) &&
                    plan_decide(plan, dir).access == ACCESS_WRITE)
                        TRY(add_copy(plan, entry->path, error));
        return 0;
}
