#include "workspace/protect.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/probe.h"
#include "config/place.h"
#include "git/gitscopes.h"
#include "plan/homes.h"
#include "workspace/claude_folder.h"
#include "workspace/gitexclude.h"
#include "workspace/gitmade.h"
#include "workspace/gitnamed.h"
#include "workspace/gitremote.h"
#include "workspace/hardlinks.h"
#include "workspace/placeholder.h"
#include "workspace/rebase.h"
#include "workspace/search.h"

/* Config entries that name files, kept until the base directory of their relative paths is known. */
struct named_entries {
        struct arena arena;
        VECTOR(struct git_entry) entries; /* the global ones, then the current repository's */
        size_t global;
};

struct protector {
        struct plan *plan;
        const struct rule *git;
        bool only_existing; /* inside a work tree, where git would list a placeholder file */
        bool is_remote;     /* reached as another's remote, so its own remotes aren't followed */
        bool is_exempt;     /* the current repository or worktree stays unprotected; see gitmade.h */
        size_t includes;
        struct claude_folders *claude;
        struct error *error;

        const char *work_tree, *git_directory; /* of the current repository */
        /* The git directory whose config is being read; NULL for the global config. */
        const char *repository;
        unsigned conditions; /* see struct git_config_walk */
        struct named_entries *named;
        size_t first_local; /* index in `named` of this repository's first entry */
};

static bool is_writable(const struct plan *plan, const char *path)
{
        return plan_decide(plan, path).access == ACCESS_WRITE;
}

static int protect(struct protector *protector, const char *dir, const char *name, const struct rule *rule,
                   enum placeholder_kind kind)
{
        struct plan *plan = protector->plan;
        size_t count = plan->rules.count;
        char path[PATH_MAX];

        if (!path_join(path, dir, name))
                return fail(protector->error, ENAMETOOLONG, "cannot protect %s in %s: the path is too long",
                            name, dir);
        if (rule_is_built_in(rule) && plan_is_unprotected(plan, path))
                return 0;
        TRY(plan_deny(plan, path, rule, protector->error));
        if (plan->rules.count > count)
                plan->rules.items[plan->rules.count - 1].placeholder =
                        protector->only_existing ? PLACEHOLDER_NONE : kind;
        return 0;
}

/*
 * Also protects the targets of the symlinks in a directory, as installed by hook and dotfile managers. System
 * directories are not listed.
 */
static int protect_with_links(struct protector *protector, const char *path, const struct rule *rule,
                              enum placeholder_kind kind)
{
        const struct plan *plan = protector->plan;
        const char *home = plan->policy->place.home;

        TRY(protect(protector, path, "", rule, kind));
        if (kind != PLACEHOLDER_DIRECTORY || plan_is_unprotected(plan, path) || home_lacks(plan, path) ||
            !(rule == protector->git || is_writable(plan, path) || (home && path_is_within(path, home))))
                return 0;

        scoped_dir listing = NULL;
        TRY(probe_list(path, &listing, protector->error));
        for (const struct dirent *entry; FOUND(probe_next(listing, &entry, protector->error));)
                if (FOUND(probe_is_link(listing, entry, protector->error)))
                        TRY(protect(protector, path, entry->d_name, rule, PLACEHOLDER_DIRECTORY));
        return 0;
}

static int protect_hooks(struct protector *protector, const char *dir, const char *name)
{
        char hooks[PATH_MAX];

        if (!path_join(hooks, dir, name))
                return fail(protector->error, ENAMETOOLONG,
                            "cannot protect the hooks in %s: the path is too long", dir);
        TRY(protect_with_links(protector, hooks, protector->git, PLACEHOLDER_DIRECTORY));
        /* husky's hooks call the scripts one level up. */
        if (!plan_is_unprotected(protector->plan, hooks) && !strcmp(path_name(hooks), "_") &&
            path_strip_name(hooks) && !strcmp(path_name(hooks), ".husky"))
                return protect(protector, hooks, "", protector->git, PLACEHOLDER_DIRECTORY);
        return 0;
}

static int on_named(void *context, const char *path, enum git_named what)
{
        struct protector *protector = context;

        if (what == GIT_NAMES_HOOKS)
                return protect_hooks(protector, path, "");
        if (what == GIT_NAMES_DIRECTORY)
                return protect_with_links(protector, path, protector->git, PLACEHOLDER_DIRECTORY);
        /* Executing a directory fails as for an absent program, but git aborts if it has to read one. */
        return protect(protector, path, "", protector->git,
                       what == GIT_NAMES_FILE ? PLACEHOLDER_COMMENT : PLACEHOLDER_DIRECTORY);
}

static int protect_named(struct protector *protector, const struct git_entry *entry, const char *directory)
{
        const struct git_named_search search = { .home = protector->plan->policy->place.home,
                                                 .directory = directory,
                                                 .context = protector,
                                                 .visit = on_named,
                                                 .error = protector->error };

        return git_each_named(&search, entry);
}

static int on_config(void *context, const char *file, const struct git_config *config, bool is_included)
{
        struct protector *protector = context;
        struct named_entries *named = protector->named;
        const struct git_file note = { .path = file,
                                       .repository = protector->repository,
                                       .is_conditional = protector->conditions > 0 };

        if (file && (is_included || !protector->repository))
                TRY(protect(protector, file, "", protector->git, PLACEHOLDER_COMMENT));
        if (git_note_file(protector->plan, note, config) < 0)
                return fail_memory(protector->error);
        vector_each(entry, &config->entries) {
                struct git_entry copy;

                if (!git_entry_names_files(entry))
                        continue;
                TRY(protect_named(protector, entry, NULL));
                if (git_entry_copy(&copy, entry, &named->arena) < 0 || vector_push(&named->entries, copy) < 0)
                        return fail_memory(protector->error);
        }
        return 0;
}

static struct git_config_walk config_walk(struct protector *protector)
{
        return (struct git_config_walk){ .home = protector->plan->policy->place.home,
                                         .includes = &protector->includes,
                                         .context = protector,
                                         .visit = on_config,
                                         .error = protector->error,
                                         .directory = protector->plan->policy->place.project,
                                         .conditions = &protector->conditions,
                                         .cache = &protector->plan->git.cache };
}

static int protect_global_configs(struct protector *protector)
{
        const struct git_config_walk walk = config_walk(protector);

        TRY(git_each_global_config(&walk));
        TRY(git_each_environment_config(&walk));
        protector->first_local = protector->named->global = protector->named->entries.count;
        return 0;
}

static int protect_config(struct protector *protector, const char *dir, const char *name)
{
        const struct git_config_walk walk = config_walk(protector);
        struct plan *plan = protector->plan;
        char path[PATH_MAX];

        if (!policy_number(plan->policy, ALLOW_GIT_CONFIG))
                TRY(protect(protector, dir, name, protector->git, PLACEHOLDER_COMMENT));
        if (!path_join(path, dir, name))
                return 0;
        /* The new rules are not sorted into the plan yet, so this tests only the earlier ones. */
        if (!strcmp(name, "config") && is_writable(plan, path) &&
            !policy_number(plan->policy, ALLOW_GIT_CONFIG) && !plan_is_unprotected(plan, path))
                TRY(plan_append(plan, &plan->git.configs, path, protector->error));
        /* config.worktree applies to one work tree only, so treat it as conditional. */
        protector->conditions = strcmp(name, "config") != 0;
        return git_each_config(&walk, path);
}

static int protect_repository(struct protector *protector, const char *path);

/*
 * If a command corrupts .git, git treats a workspace with HEAD, objects and refs as a bare repository, and
 * obeys the config in it. It is enough to block one of those names, plus commondir, which can substitute for
 * objects and refs. HEAD is the last resort: while a file has that name, `git diff HEAD` is ambiguous.
 */
static int prevent_bare_repository(struct protector *protector, const char *dir)
{
        static const char *const needed[] = { "refs", "objects", "HEAD" };
        char path[PATH_MAX];

        array_each(name, needed)
                if (path_join(path, dir, *name) && !FOUND(placeholder_probe_real(path, protector->error))) {
                        TRY(protect(protector, dir, *name, protector->git, PLACEHOLDER_DIRECTORY));
                        return protect(protector, dir, "commondir", protector->git, PLACEHOLDER_DIRECTORY);
                }
        return 0;
}

/* Stops a later push to this path from running the command's code, whether or not it is a repository yet. */
static int protect_push_target(const struct protector *protector, const char *path)
{
        struct protector inner = *protector;
        scoped_resolved resolved = { 0 };
        char dot_git[PATH_MAX];
        struct stat status;

        inner.is_remote = true;
        inner.only_existing = false;
        inner.repository = NULL;
        inner.first_local = inner.named->entries.count;
        TRY(resolve(&resolved, path, inner.error));
        TRY(plan_pin_resolved(inner.plan, &resolved, inner.git, inner.error));
        if (!is_writable(inner.plan, resolved.path) || !path_join(dot_git, resolved.path, ".git"))
                return 0;
        if (!FOUND(placeholder_probe_real(resolved.path, inner.error)) ||
            !FOUND(probe_stat(resolved.path, &status, inner.error)) || !S_ISDIR(status.st_mode))
                return protect(&inner, path, "", inner.git, PLACEHOLDER_DIRECTORY);
        TRY(FOUND(placeholder_probe_real(dot_git, inner.error))
                    ? protect_repository(&inner, dot_git)
                    : protect(&inner, dot_git, "", inner.git, PLACEHOLDER_DIRECTORY));
        TRY(FOUND(workspace_is_git_directory(resolved.path, inner.error))
                    ? protect_repository(&inner, resolved.path)
                    : prevent_bare_repository(&inner, resolved.path));
        inner.named->entries.count = inner.first_local;
        return 0;
}

/* If PATH is not a repository, or has been corrupted, git tries PATH.git. */
static int protect_local_remote(void *context, const char *value)
{
        const struct protector *protector = context;
        char path[PATH_MAX];

        if (!FOUND(git_expand_path(value, protector->plan->policy->place.home, protector->work_tree, path,
                                   protector->error)))
                return 0;
        TRY(protect_push_target(protector, path));

        struct span stem = span_of(path);
        while (stem.length > 1 && stem.data[stem.length - 1] == '/')
                stem.length--;

        const char *other = arena_printf(&protector->named->arena, "%.*s.git", SPAN_ARGS(stem));
        return other ? protect_push_target(protector, other) : fail_memory(protector->error);
}

static int note_exempt(const struct protector *protector, const char *path)
{
        TRY(plan_append(protector->plan, &protector->plan->git.made_inside, path, protector->error));
        return true;
}

/* Whether a git directory goes unprotected, so that it can be removed. The audit then checks it. */
static int exempt_git_directory(const struct protector *protector, const char *dir)
{
        return !protector->is_remote && FOUND(git_is_made_inside(protector->plan, dir, protector->error)) &&
               FOUND(note_exempt(protector, dir));
}

/* A gitlink is never exempt: `git status` on the host runs git there without being asked. */
static int exempt_work_tree(const struct protector *protector, const char *work_tree)
{
        char dir[PATH_MAX];
        struct error *error = protector->error;

        return strcmp(work_tree, protector->plan->policy->place.project) != 0 &&
               FOUND(git_directory_of(work_tree, dir, error)) &&
               FOUND(exempt_git_directory(protector, dir)) &&
               FOUND(git_shared_directory(work_tree, dir, error)) && !FOUND(git_tracks(work_tree, error));
}

static int protect_git_directory(void *context, const char *dir, enum git_role role)
{
        struct protector *protector = context;
        struct named_entries *named = protector->named;
        /* A submodule's relative paths start from its own work tree, which is found through its .git. */
        bool is_this_trees = path_is_within(protector->git_directory, dir) || !strstr(dir, "/modules/");

        if (protector->is_exempt && path_is_within(dir, protector->git_directory))
                return 0;
        if (role == GIT_WORKTREE && strcmp(dir, protector->git_directory) != 0 &&
            FOUND(exempt_git_directory(protector, dir)))
                return 0;
        /* A linked worktree is visited after its repository, and shares that one's configuration. */
        if (role == GIT_REPOSITORY || !protector->repository) {
                named->entries.count = protector->first_local;
                if (!(protector->repository = arena_string(&named->arena, dir)))
                        return fail_memory(protector->error);
        }
        TRY(probe_outcome(rebase_note(protector->plan, dir, !strcmp(dir, protector->git_directory)),
                          protector->error));
        TRY(protect_config(protector, dir, "config.worktree"));
        TRY(protect(protector, dir, "commondir", protector->git, PLACEHOLDER_NONE));
        if (role == GIT_WORKTREE) {
                TRY(protect(protector, dir, "gitdir", protector->git, PLACEHOLDER_NONE));
        } else {
                char objects[PATH_MAX];

                if (path_join(objects, dir, GIT_OBJECTS))
                        TRY(plan_append(protector->plan, &protector->plan->link_markers, objects,
                                        protector->error));
                TRY(protect_hooks(protector, dir, "hooks"));
                TRY(protect_config(protector, dir, "config"));
                /* The legacy files that define remotes, which git reads for a name that has no URL. */
                TRY(protect(protector, dir, "remotes", protector->git, PLACEHOLDER_DIRECTORY));
                TRY(protect(protector, dir, "branches", protector->git, PLACEHOLDER_DIRECTORY));
        }
        for (size_t i = 0; i < named->entries.count; i++) {
                if (i >= named->global && i < protector->first_local)
                        continue;
                if (git_entry_names_hooks(&named->entries.items[i]))
                        TRY(protect_named(protector, &named->entries.items[i], dir));
                if (is_this_trees && i >= named->global)
                        TRY(protect_named(protector, &named->entries.items[i], protector->work_tree));
        }
        return role == GIT_REPOSITORY && is_this_trees && !protector->is_remote
                       ? git_each_local_remote(protector->plan, dir, protect_local_remote, protector,
                                               protector->error)
                       : 0;
}

/* `path` is a .git, or a bare repository. */
static int protect_repository(struct protector *protector, const char *path)
{
        struct protector inner = *protector;
        char work_tree[PATH_MAX], dir[PATH_MAX];
        struct stat status = { 0 };

        inner.work_tree = work_tree;
        inner.git_directory = dir;
        inner.is_exempt = false;
        path_set(work_tree, path);
        path_set(dir, path);
        if (strcmp(path_name(path), ".git") != 0) {
                inner.only_existing = strcmp(path, protector->plan->policy->place.workdir) != 0 &&
                                      !protector->is_remote &&
                                      FOUND(place_find_work_tree(&protector->plan->policy->place, path,
                                                                 (char[PATH_MAX]){ 0 }, inner.error));
        } else {
                path_strip_name(work_tree);
                inner.is_exempt = FOUND(exempt_work_tree(&inner, work_tree));
                if (!inner.is_exempt && FOUND(probe_stat(path, &status, inner.error)) &&
                    S_ISDIR(status.st_mode) && !plan_is_unprotected(inner.plan, path))
                        TRY(plan_pin(inner.plan, path, inner.error));
                else if (!inner.is_exempt)
                        TRY(protect(&inner, path, "", inner.git, PLACEHOLDER_NONE));
                /* Protect it even without HEAD: a command could remove that for one run, and restore it. */
                if (!FOUND(git_directory_of(work_tree, dir, inner.error)) &&
                    !(FOUND(probe(realpath(path, dir) && stat(dir, &status) == 0, inner.error)) &&
                      S_ISDIR(status.st_mode)))
                        inner.git_directory = NULL;
        }
        for (size_t i = 0; i < inner.named->global; i++)
                TRY(protect_named(&inner, &inner.named->entries.items[i], work_tree));
        return inner.git_directory ? git_each_directory(dir, protect_git_directory, &inner, inner.error) : 0;
}

/* Protecting the .vscode or .gitmodules of a command's clone would also keep it from being removed. */
static int exempt_name(const struct protector *protector, const char *path, const struct rule *rule)
{
        const struct place *place = &protector->plan->policy->place;
        char work_tree[PATH_MAX];

        return protector->git && rule_is_built_in(rule) && path_is_within(path, place->project) &&
               strcmp(path_below(path, place->project), rule->text) != 0 &&
               FOUND(place_find_work_tree_of(place, path, work_tree, protector->error)) &&
               FOUND(exempt_work_tree(protector, work_tree)) &&
               FOUND(git_made_can_audit(path, protector->error)) && FOUND(note_exempt(protector, path));
}

static int on_found(void *context, const char *path, const struct rule *rule)
{
        struct protector *protector = context;
        const char *project = protector->plan->policy->place.project;

        if (rule != protector->git)
                return FOUND(exempt_name(protector, path, rule))
                               ? 0
                               : protect_with_links(protector, path, rule, PLACEHOLDER_DIRECTORY);
        return path_is_within(path, project) && !strcmp(path_below(path, project), ".git")
                       ? 0
                       : protect_repository(protector, path);
}

static int on_unsearchable(void *context, const char *path)
{
        struct protector *protector = context;

        return protector->git ? plan_guard_blocker(protector->plan, path, protector->git, protector->error)
                              : 0;
}

static int on_noticed(void *context, const char *path)
{
        const struct protector *protector = context;

        return plan_append(protector->plan, &protector->plan->noticed, path, protector->error);
}

static int on_linked(void *context, const char *path)
{
        const struct protector *protector = context;

        return plan_append(protector->plan, &protector->plan->link_markers, path, protector->error);
}

static int protect_by_rule(struct protector *protector, const struct rule *rule)
{
        const char *workspace = rule->origin.base, *name = path_name(rule->text);
        enum placeholder_kind kind = PLACEHOLDER_DIRECTORY;

        if (workspace &&
            FOUND(claude_folder_covers(protector->claude, protector->plan, rule, protector->error)))
                return 0;
        if (!workspace && !rule->path.only_directories)
                kind = !strcmp(name, ".bash_profile") ? PLACEHOLDER_BASH_PROFILE
                       : !strcmp(name, ".bash_login") ? PLACEHOLDER_BASH_LOGIN
                                                      : PLACEHOLDER_COMMENT;
        return protect_with_links(protector, rule->text, rule, kind);
}

static int protect_search_path(struct policy *policy, struct error *error)
{
        const struct origin origin = { .layer = LAYER_PROTECTED, .file = "$PATH", .literal = true };
        const char *search = getenv("PATH");
        struct span rest = span_of(search ? search : ""), dir;

        while (span_take_item(&rest, ':', &dir)) {
                if (!dir.length || dir.data[0] != '/')
                        continue;
                TRY(policy_add(policy, DENY_WRITE, dir, &origin, error));
                rule_at(policy->rules[DENY_WRITE].last)->path.only_directories = true;
        }
        return 0;
}

/*
 * After --separate-git-dir, or behind a symlink, nothing points back at the work tree. So the pointer counts
 * only if it is older than the project's first run. cordon's own directories have no such record. And what
 * lies in a .git belongs to another work tree, which an unpacked archive could name.
 */
static int find_separate_directory(struct plan *plan, struct policy *policy, char *dir, struct error *error)
{
        const struct place *place = &policy->place;
        const struct exposure stores = { .place = place, .trees = EXPOSED_STORE };

        if (!FOUND(git_directory_of(place->project, dir, error)) || place_is_broad(place, dir) ||
            is_writable(plan, dir) || !FOUND(git_is_directory(dir, error)))
                return false;

        const struct rule *rule = plan_decide(plan, dir).rule;
        if (rule && rule->setting != ALLOW_READ && !rule_is_built_in(rule))
                return false;
        if (strcmp(path_name(dir), ".git") != 0 && !strstr(dir, "/.git/") &&
            !path_is_within(place->project, place_tmp_store().text) &&
            !FOUND(is_exposed(&stores, place->project, error)) &&
            FOUND(record_believe_pointer(&plan->record, place, dir, error))) {
                /* This gives it a record too, for the runs in its other worktrees. */
                TRY(plan_append(plan, &plan->writable, dir, error));
                return true;
        }
        TRY(policy_warn(
                policy, error,
                "git can't write to %s: .git names it, which a sandboxed command could have written; to "
                "allow: --allow-write %s",
                dir, dir));
        return false;
}

/* A commit from a subdirectory, a linked worktree or a submodule writes outside the working directory. */
static int share_git_directory(struct plan *plan, struct policy *policy, struct error *error)
{
        const struct origin origin = { .layer = LAYER_WORKDIR,
                                       .file = "this repository's git directory",
                                       .literal = true };
        char shared[PATH_MAX];

        if ((policy->locks & LOCKED_WRITE) || !is_writable(plan, policy->place.workdir) ||
            !(FOUND(git_shared_directory(policy->place.project, shared, error)) ||
              FOUND(find_separate_directory(plan, policy, shared, error))) ||
            place_is_broad(&policy->place, shared) || is_writable(plan, shared) ||
            plan_decide(plan, shared).access == ACCESS_HIDDEN)
                return 0;
        TRY(policy_add(policy, ALLOW_WRITE, span_of(shared), &origin, error));
        TRY(plan_add(plan, shared, ALLOW_WRITE, policy_rule(policy, ALLOW_WRITE), error));
        plan_sort(plan);
        return 0;
}

static int protect_all(struct protector *protector)
{
        struct plan *plan = protector->plan;
        const struct place *place = &plan->policy->place;
        /* In an empty directory, placeholders would break `git clone URL .`; the audit reports new files. */
        bool is_empty = !policy_rule(plan->policy, CLAUDE_HOOK) &&
                        !FOUND(placeholder_probe_others_but_git(place->workdir, protector->error)) &&
                        !plan_has_pending_in(plan, place->workdir);
        char path[PATH_MAX];

        policy_each(rule, plan->policy->rules[DENY_WRITE])
                if (rule->origin.layer == LAYER_PROTECTED &&
                    !(is_empty && rule->origin.base && !strcmp(rule->origin.base, place->workdir)))
                        TRY(protect_by_rule(protector, rule));
        if (protector->git) {
                TRY(protect_global_configs(protector));
                if (path_join(path, place->project, ".git") &&
                    FOUND(placeholder_probe_real(path, protector->error)))
                        TRY(protect_repository(protector, path));
        }
        return workspace_search(&(struct workspace_search){ .plan = plan,
                                                            .context = protector,
                                                            .found = on_found,
                                                            .noticed = on_noticed,
                                                            .linked = on_linked,
                                                            .unsearchable = on_unsearchable,
                                                            .error = protector->error });
}

/* See monitor/git_modules.c. srt's and Claude Code's settings promise that the file is read-only. */
static int exempt_gitmodules(struct plan *plan, struct error *error)
{
        const char *path = arena_printf(&plan->arena, "%s/.gitmodules", plan->policy->place.project);
        struct stat status;

        if (!path)
                return fail_memory(error);

        struct path_verdict verdict = plan_decide(plan, path);
        if (verdict.access != ACCESS_WRITE || !plan->policy->has_own_defaults ||
            (plan->policy->locks & LOCKED_WRITE) || plan_is_unprotected(plan, path) ||
            !FOUND(probe_lstat(path, &status, error)) || !S_ISREG(status.st_mode))
                return 0;
        plan->git.modules = path;
        return vector_push(&plan->unprotected, path) < 0 ? fail_memory(error) : 0;
}

int protect_plan(struct plan *plan, struct policy *policy, struct error *error)
{
        struct named_entries named = { 0 };
        struct claude_folders claude = { 0 };
        struct protector protector = { .plan = plan,
                                       .git = workspace_git_rule(policy),
                                       .claude = &claude,
                                       .error = error,
                                       .named = &named };

        TRY(share_git_directory(plan, policy, error));
        if (policy->place.home && is_writable(plan, policy->place.home))
                TRY(protect_search_path(policy, error));
        if (protector.git)
                TRY(exempt_gitmodules(plan, error));

        int outcome = protect_all(&protector);
        vector_free(&named.entries);
        arena_free(&named.arena);
        TRY(outcome);
        TRY(claude_folders_protect(&claude, plan, error));
        plan_sort(plan);
        return protector.git ? git_reached_open(&plan->git, error) : 0;
}
