#include "workspace/search.h"

#include <strings.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/text.h"
#include "base/timespec.h"
#include "base/walk.h"
#include "config/place.h"
#include "git/gitdir.h"
#include "git/gitindex.h"
#include "workspace/hardlinks.h"
#include "workspace/placeholder.h"

enum {
        LARGE_DIRECTORY = 8192, /* st_size; a few hundred entries */
        MAX_DEPTH = 64,         /* below the search depth */
        EXTRA_DIRECTORIES = 256
};

struct walk {
        const struct workspace_search *search;
        const struct list *names;
        const struct rule *git;
        int depth;
        size_t extra; /* unchanged directories listed below the search depth */
        struct error *error;

        /* The directory that is being listed. */
        char path[PATH_MAX];
        int levels;                       /* that are left of the search depth, this one included */
        bool is_top, is_checked, is_bare; /* see check_bare() */
};

const struct rule *workspace_git_rule(const struct policy *policy)
{
        policy_each(rule, policy->rules[PROTECT_NAME])
                if (!strcmp(rule->text, ".git"))
                        return rule;
        return NULL;
}

bool workspace_is_noticed(const char *path)
{
        static const struct {
                const char *parent, *patterns;
        } places[] = {
                { NULL,
                  ".envrc .envrc.* .devcontainer .devcontainer.json .pre-commit-config.y*ml prek.toml" },
                { NULL, "mise.toml mise.*.toml .mise.toml .mise.*.toml .mise .rtx.toml .rtx.*.toml" },
                { NULL, "lefthook.* lefthook-local.* .lefthook .lefthook.* .lefthook-local*" },
                { "/.config/", "mise mise.toml mise.*.toml lefthook*" },
                { "/mise/", "config.toml config.*.toml conf.d" },
        };
        const char *name = path_name(path);

        /* This runs for every name in the workspace. */
        if (!*name || !strchr(".clmp", *name))
                return false;
        array_each(place, places) {
                size_t length = place->parent ? strlen(place->parent) : 0;
                struct span rest = span_of(place->patterns), pattern;

                if (length &&
                    ((size_t)(name - path) < length || memcmp(name - length, place->parent, length) != 0))
                        continue;
                while (span_take_item(&rest, ' ', &pattern))
                        if (pattern.data[0] == *name && text_matches(pattern, span_of(name)))
                                return true;
        }
        return false;
}

int workspace_is_git_directory(const char *dir, struct error *error)
{
        static const char *const names[] = { "HEAD", "objects", "refs" };
        char path[PATH_MAX];

        array_each(name, names)
                if (!path_join(path, dir, *name) || !FOUND(placeholder_probe_real(path, error)))
                        return false;
        return true;
}

static bool has_changed(const struct workspace_search *search, const struct stat *status)
{
        return search->changed_since && !timespec_before(status->st_ctim, *search->changed_since);
}

/* Tries the protected names that start with `entry`, or all of them. Returns 1 if `entry` itself is one. */
static int try_names(struct walk *walk, const char *entry)
{
        size_t length = entry ? strlen(entry) : 0;
        char path[PATH_MAX];
        struct stat status;
        int is_one = 0;

        policy_each(rule, *walk->names) {
                if (entry && (rule->text[0] != entry[0] || strncmp(rule->text, entry, length) != 0 ||
                              (rule->text[length] && rule->text[length] != '/')))
                        continue;
                is_one |= !rule->text[length];
                /* Below the search depth nothing was protected, so report only what has changed. */
                if (path_join(path, walk->path, rule->text) &&
                    FOUND(probe_lstat(path, &status, walk->error)) &&
                    (walk->levels > 0 || has_changed(walk->search, &status)))
                        TRY(walk->search->found(walk->search->context, path, rule));
        }
        return is_one;
}

/* Reports a bare repository. To save system calls, it is called only once the listing suggests one. */
static int check_bare(struct walk *walk)
{
        if (walk->is_checked || !walk->git)
                return 0;
        walk->is_checked = true;
        walk->is_bare = FOUND(
                (walk->is_top ? workspace_is_git_directory : git_is_directory)(walk->path, walk->error));
        return walk->is_bare ? walk->search->found(walk->search->context, walk->path, walk->git) : 0;
}

static int on_entry(void *context, const struct walk_entry *entry)
{
        struct walk *walk = context;

        /* The file system may ignore case. */
        if (!strcasecmp(entry->name, "HEAD") || !strcmp(entry->name, "objects") ||
            !strcmp(entry->name, "node_modules"))
                TRY(check_bare(walk));
        if (workspace_is_noticed(entry->path))
                TRY(walk->search->noticed(walk->search->context, entry->path));
        if (walk->search->linked && hardlinks_is_marker(entry->name))
                TRY(walk->search->linked(walk->search->context, entry->path));
        return FOUND(try_names(walk, entry->name)) || (walk->levels <= 1 && !walk->search->changed_since) ||
                               !strcmp(entry->name, walk->is_bare ? "objects" : "node_modules")
                       ? WALK_PRUNE
                       : WALK_ON;
}

static int on_unlisted(void *context, const struct walk_entry *entry)
{
        static const char *const usual[] = { ".envrc", "mise.toml", ".mise.toml" };
        struct walk *walk = context;
        char path[PATH_MAX];

        TRY(check_bare(walk));
        TRY(try_names(walk, NULL));
        array_each(name, usual)
                if (path_join(path, entry->path, *name) && FOUND(probe_lstat(path, NULL, walk->error)))
                        TRY(walk->search->noticed(walk->search->context, path));
        return WALK_PRUNE;
}

static int on_directory(void *context, const struct walk_entry *entry)
{
        struct walk *walk = context;
        const struct workspace_search *search = walk->search;
        const struct place *place = &search->plan->policy->place;
        struct stat status;

        walk->levels = walk->depth - (int)entry->depth;
        if (!FOUND(probe(fstatat(entry->parent, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0,
                         walk->error)) ||
            !S_ISDIR(status.st_mode))
                return WALK_PRUNE;
        /* An unchanged ctime means no new entries, and st_nlink == 2 means no subdirectories. */
        bool is_leaf =
                status.st_nlink == 2 || (walk->levels <= 1 && !has_changed(search, &status) &&
                                         (!search->changed_since || ++walk->extra > EXTRA_DIRECTORIES));
        if (search->changed_since && !has_changed(search, &status) && is_leaf)
                return WALK_PRUNE;
        if (((~status.st_mode & (S_IRUSR | S_IXUSR)) && geteuid() != 0 && status.st_uid == geteuid()) ||
            (!search->error &&
             (walk->levels < -MAX_DEPTH || strlen(entry->path) >= PATH_MAX - 1 - NAME_MAX))) {
                TRY(search->unsearchable(search->context, entry->path));
                return WALK_PRUNE;
        }

        /* Descend into a bare repository too: a command could fake one to hide what is under it. */
        walk->is_top = !strcmp(entry->path, place->workdir) || !strcmp(entry->path, place->project);
        walk->is_checked = walk->is_bare = false;
        path_set(walk->path, entry->path);
        return is_leaf && !walk->is_top && status.st_size > LARGE_DIRECTORY ? on_unlisted(walk, entry)
                                                                            : WALK_ON;
}

static int report_failure(const struct workspace_search *search, int outcome, const char *path)
{
        return outcome < 0 && !search->error ? search->unsearchable(search->context, path) : outcome;
}

static int search_from(const struct workspace_search *search, const char *root, unsigned depth)
{
        const struct policy *policy = search->plan->policy;
        struct error ignored = { 0 }, *error = search->error ? search->error : &ignored;
        struct walk walk = { .search = search,
                             .names = &policy->rules[PROTECT_NAME],
                             .git = workspace_git_rule(policy),
                             .depth = (int)depth,
                             .error = error };
        const struct walker walker = { .enter = on_directory,
                                       .visit = on_entry,
                                       .unlistable = on_unlisted,
                                       .context = &walk,
                                       .max_depth = depth + MAX_DEPTH,
                                       .max_entries = MAX_SEARCHED_FILES,
                                       .timeout_ms = SEARCH_TIMEOUT_MS,
                                       .remedy = "move it away, or lower --search-depth",
                                       .error = error };

        return report_failure(search, walk_tree(&walker, root), root);
}

static int on_gitlink(void *context, const char *work_tree)
{
        const struct workspace_search *search = context;
        char path[PATH_MAX];
        struct error ignored;

        if (!path_join(path, work_tree, ".git") ||
            !FOUND(probe_lstat(path, NULL, search->error ? search->error : &ignored)))
                return 0;
        return search->found(search->context, path, workspace_git_rule(search->plan->policy));
}

/* `git status` runs git in every gitlink of the index, at any depth, even in node_modules. */
static int search_gitlinks(struct workspace_search *search)
{
        const char *project = search->plan->policy->place.project;
        struct error ignored;

        return report_failure(
                search,
                git_each_gitlink(project, on_gitlink, search, search->error ? search->error : &ignored),
                project);
}

int workspace_search(const struct workspace_search *search)
{
        const struct plan *plan = search->plan;
        const struct place *place = &plan->policy->place;
        unsigned depth = policy_number(plan->policy, SEARCH_DEPTH);
        struct workspace_search shallow = *search;

        if (plan_decide(plan, place->project).access == ACCESS_WRITE)
                TRY(search_from(search, place->project, depth));
        if (strcmp(place->workdir, place->project) != 0 &&
            plan_decide(plan, place->workdir).access == ACCESS_WRITE)
                TRY(search_from(search, place->workdir, depth));
        if (workspace_git_rule(plan->policy))
                TRY(search_gitlinks(&shallow));

        /* Other writable directories are often huge caches, so search only their top level. */
        shallow.changed_since = NULL;
        vector_each(root, &plan->writable)
                if (strcmp(*root, place->project) != 0 && strcmp(*root, place->workdir) != 0)
                        TRY(search_from(&shallow, *root, 1));
        if (place->home && strcmp(place->home, place->workdir) != 0 &&
            plan_decide(plan, place->home).access == ACCESS_WRITE)
                TRY(search_from(&shallow, place->home, 1));
        return 0;
}
