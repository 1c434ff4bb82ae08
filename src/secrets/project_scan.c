#include "secrets/project_scan.h"

#include "base/path.h"
#include "base/probe.h"
#include "base/walk.h"
#include "config/place.h"
#include "secrets/dotenv.h"

enum {
        LARGE_DIRECTORY = 8192, /* bytes: a few hundred names */
        MAX_EXTRA_DIRECTORIES = 256,
        MAX_NAMES = 64,
        MAX_DEPTH = 32 /* the scan goes at most twice as deep as search-depth says */
};

struct scan {
        const struct plan *plan;
        int (*visit)(void *context, const char *path);
        void *context;
        const char *names[MAX_NAMES];
        size_t name_count;
        size_t extra; /* directories listed below the search depth */
        struct error *error;
        int levels;          /* the search depth at the root */
        char path[PATH_MAX]; /* the directory that is being listed */
        /* For it and each directory above it, by depth. */
        struct level {
                int uncounted; /* how many of those above it don't count as a level */
                bool has_files;
        } ancestors[MAX_DEPTH + 2];
};

static int try_entry(struct scan *scan, const char *entry)
{
        size_t length = strlen(entry);
        char path[PATH_MAX];

        if (dotenv_is_named(entry) && scan->plan->policy->has_own_defaults &&
            path_join(path, scan->path, entry))
                return scan->visit(scan->context, path);
        /* Those in the working directory have their own rules, which also stand for the project's .git. */
        if (!strcmp(scan->path, scan->plan->policy->place.workdir) ||
            (!strcmp(scan->path, scan->plan->policy->place.project) && !strcmp(entry, ".git")))
                return 0;
        for (const char **name = scan->names; name < scan->names + scan->name_count; name++)
                if (!strncmp(*name, entry, length) && (!(*name)[length] || (*name)[length] == '/') &&
                    path_join(path, scan->path, *name))
                        TRY(scan->visit(scan->context, path));
        return 0;
}

static int on_entry(void *context, const struct walk_entry *entry)
{
        struct scan *scan = context;

        scan->ancestors[entry->depth - 1].has_files |=
                entry->type != DT_DIR && entry->name[0] != '.' && strncmp(entry->name, "README", 6) != 0;
        TRY(try_entry(scan, entry->name));
        return span_is_among(span_of(entry->name), ".git node_modules") ? WALK_PRUNE : WALK_ON;
}

/* A directory that only groups others, as a monorepo's packages/ does, does not count as a level. */
static bool is_within_depth(struct scan *scan, unsigned depth)
{
        int levels = scan->levels - (int)depth;
        struct level *own = &scan->ancestors[depth];

        *own = (struct level){ 0 };
        if (!depth)
                return true;
        own->uncounted = own[-1].uncounted + (!own[-1].has_files && levels >= 0);
        return levels + own->uncounted > 0 && (levels > 0 || ++scan->extra <= MAX_EXTRA_DIRECTORIES);
}

static int on_directory(void *context, const struct walk_entry *entry)
{
        struct scan *scan = context;
        const struct place *place = &scan->plan->policy->place;
        struct stat status;

        if (!is_within_depth(scan, entry->depth))
                return WALK_PRUNE;
        path_set(scan->path, entry->path);
        if (!strcmp(scan->path, place->project) || !strcmp(scan->path, place->workdir) ||
            !FOUND(probe(fstatat(entry->parent, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0,
                         scan->error)) ||
            status.st_nlink != 2 || status.st_size <= LARGE_DIRECTORY || !(status.st_mode & S_IRUSR))
                return WALK_ON;
        /* Listing a large directory without subdirectories is slow, so only the usual names are tried. */
        TRY(try_entry(scan, ".env"));
        TRY(try_entry(scan, ".env.local"));
        return WALK_PRUNE;
}

/* A directory that a command has made unlistable may hold anything, and gets hidden. */
static int on_unlistable(void *context, const struct walk_entry *entry)
{
        struct scan *scan = context;
        struct stat status;

        if (errno == EACCES && scan->plan->policy->has_own_defaults &&
            FOUND(probe_lstat(entry->path, &status, scan->error)) && status.st_uid == geteuid() &&
            status.st_mode & S_IXUSR)
                TRY(scan->visit(scan->context, entry->path));
        return WALK_ON;
}

static int scan_from(struct scan *scan, const char *dir, int levels)
{
        const struct walker walker = { .enter = on_directory,
                                       .visit = on_entry,
                                       .unlistable = on_unlistable,
                                       .context = scan,
                                       .max_depth = MAX_DEPTH,
                                       .max_entries = MAX_SEARCHED_FILES,
                                       .timeout_ms = SEARCH_TIMEOUT_MS,
                                       .remedy = "move it away, or lower --search-depth",
                                       .error = scan->error };

        scan->levels = levels;
        return plan_decide(scan->plan, dir).access >= ACCESS_READ ? walk_tree(&walker, dir) : 0;
}

int project_scan(const struct plan *plan, int (*visit)(void *context, const char *path), void *context,
                 struct error *error)
{
        const struct place *place = &plan->policy->place;
        struct scan scan = { .plan = plan, .visit = visit, .context = context, .error = error };
        int depth = (int)policy_number(plan->policy, SEARCH_DEPTH);
        char dir[PATH_MAX], outer[PATH_MAX];

        policy_each(rule, plan->policy->rules[BLANK_SECRETS])
                if (rule->origin.layer == LAYER_SECRETS && !rule->origin.literal &&
                    !rule->path.is_under_home && path_is_within(rule->text, place->workdir) &&
                    scan.name_count < MAX_NAMES)
                        scan.names[scan.name_count++] = path_below(rule->text, place->workdir);
        if (!scan.name_count || place_is_broad(place, place->project))
                return 0;
        TRY(scan_from(&scan, place->project, depth));
        if (strcmp(place->workdir, place->project) != 0)
                TRY(scan_from(&scan, place->workdir, depth));
        /* However deep it lies, git runs in each repository that the index lists. */
        vector_each(config, &plan->git.configs)
                if (!path_join(dir, place->project, ".git") || !path_is_within(*config, dir))
                        TRY(visit(context, *config));
        /* `git init` in a subdirectory makes that the next run's project, with the rest above it. */
        for (path_set(dir, place->project); path_strip_name(dir) && !place_is_broad(place, dir);)
                if (strcmp(dir, "/tmp") != 0)
                        TRY(scan_from(&scan, dir,
                                      FOUND(place_find_work_tree(place, dir, outer, error)) &&
                                                      !strcmp(outer, dir)
                                              ? depth
                                              : 0));
        return 0;
}
