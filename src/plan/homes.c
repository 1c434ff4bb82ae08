#include "plan/homes.h"

#include "base/mountinfo.h"
#include "base/path.h"
#include "base/probe.h"
#include "base/sort.h"
#include "config/place.h"

/* System accounts, and containers' users, are given such a directory as their home. */
static bool is_system_directory(const char *dir)
{
        static const char *const trees[] = { "/bin",   "/boot", "/dev",  "/etc",  "/lib", "/lib32",
                                             "/lib64", "/nix",  "/proc", "/sbin", "/sys", "/usr" };
        static const char tops[] = "/ /mnt /opt /run /srv /tmp /var /var/cache /var/lib /var/run /var/tmp";

        array_each(tree, trees)
                if (path_is_within(dir, *tree) && !path_is_within(dir, "/usr/home"))
                        return true;
        return span_is_among(span_of(dir), tops);
}

static int hide(struct policy *policy, const char *dir, const char *why, struct error *error)
{
        const struct origin origin = { .layer = LAYER_HOME, .file = why, .literal = true };

        return is_system_directory(dir) ? 0 : policy_add(policy, DENY_READ, span_of(dir), &origin, error);
}

static bool is_hidden_already(const struct policy *policy, const char *dir)
{
        policy_each(rule, policy->rules[DENY_READ])
                if (rule->origin.layer == LAYER_HOME && path_is_within(dir, rule->text))
                        return true;
        return false;
}

static int hide_other_home(struct policy *policy, const char *dir, struct error *error)
{
        const struct place *place = &policy->place;
        char canonical[PATH_MAX];

        if (!dir || dir[0] != '/' || is_hidden_already(policy, dir) ||
            !FOUND(probe_resolve(dir, canonical, error)) || is_in_project(place, canonical))
                return 0;
        return hide(policy, canonical, "built-in: another home directory", error);
}

static int hide_accounts(struct policy *policy, struct error *error)
{
        const char *home = policy->place.home;
        char dir[PATH_MAX], above[PATH_MAX];

        for (struct span rest = policy->place.account_homes, each; span_take_item(&rest, ':', &each);)
                if (span_to_string(each, dir, sizeof(dir)))
                        TRY(hide_other_home(policy, dir, error));
        /* A directory service's accounts are not in that file, but their homes lie beside the caller's. */
        if (home && path_set(above, home) && path_strip_name(above) &&
            span_is_among(span_of(path_name(above)), "home homes users Users"))
                return hide_other_home(policy, above, error);
        return 0;
}

/* WSL mounts each drive, by default at /mnt/LETTER: WSL2 by 9p or virtiofs, and WSL1 by drvfs. */
static int hide_windows_profiles(struct policy *policy, struct error *error)
{
        scoped_mountinfo table = { 0 };
        char path[PATH_MAX];

        TRY(hide_other_home(policy, "/mnt/c/Users", error));
        if (!FOUND(probe_access("/run/WSL", F_OK, error)))
                return 0;
        TRY(mountinfo_read(&table, error));
        vector_each(mount, &table.mounts)
                if (span_is_among(span_of(mount->type), "9p virtiofs drvfs") &&
                    path_join(path, mount->path, "Users"))
                        TRY(hide_other_home(policy, path, error));
        return 0;
}

/* Returns whether the listing is complete. */
static int list_names(struct plan *plan, const char *dir, string_list *names, struct error *error)
{
        scoped_dir listing = NULL;

        TRY(probe_list(dir, &listing, error));
        for (const struct dirent *entry; FOUND(probe_next(listing, &entry, error));)
                TRY(plan_append(plan, names, entry->d_name, error));

        bool is_whole = !errno;
        if (!is_whole)
                names->count = 0;
        vector_sort(names, compare_strings);
        return is_whole;
}

static int list_home(struct plan *plan, const char *home, struct error *error)
{
        /* Dozens of the well-known paths are in each. */
        static const char *const crowded[COUNT(plan->home.listed)] = { ".config", ".local/share" };

        TRY(list_names(plan, home, &plan->home.names, error));
        for (size_t i = 0; i < COUNT(crowded); i++) {
                struct listed_directory *listed = &plan->home.listed[i];
                char dir[PATH_MAX];
                bool exists;

                if (path_join(dir, home, crowded[i]) && !home_lacks_top(plan, dir) &&
                    path_is_canonical(dir, &exists) &&
                    (!exists || FOUND(list_names(plan, dir, &listed->names, error))) &&
                    !(listed->path = arena_string(&plan->arena, dir)))
                        return fail_memory(error);
        }
        return 0;
}

static bool lacks(const char *dir, const string_list *names, const char *path)
{
        char name[NAME_MAX + 1];
        const char *key = name;

        if (!path_is_within(path, dir) || !path_is_normal(path))
                return false;

        struct span rest = span_of(path_below(path, dir)), first = span_take_before_any(&rest, "/");
        return first.length && span_to_string(first, name, sizeof(name)) &&
               !(names->count && bsearch(&key, names->items, names->count, sizeof(key), compare_strings));
}

bool home_lacks_top(const struct plan *plan, const char *path)
{
        return plan->home.names.count && lacks(plan->policy->place.home, &plan->home.names, path);
}

bool home_lacks(const struct plan *plan, const char *path)
{
        array_each(listed, plan->home.listed)
                if (listed->path && lacks(listed->path, &listed->names, path))
                        return true;
        return home_lacks_top(plan, path);
}

int homes_hide(struct plan *plan, struct policy *policy, struct error *error)
{
        const char *home = policy->place.home;

        if (home)
                TRY(list_home(plan, home, error));
        if (!policy->hides_homes)
                return 0;
        if (home) {
                TRY(hide(policy, home, "built-in: the home directory", error));
                TRY(plan_add(plan, home, CREATE_DIR, policy_rule(policy, DENY_READ), error));
        }
        TRY(hide_other_home(policy, policy->place.user.home, error));
        TRY(hide_accounts(policy, error));
        return hide_windows_profiles(policy, error);
}

bool is_hidden_by_default(const struct plan *plan, const char *path)
{
        struct path_verdict verdict = plan_decide(plan, path);

        return verdict.access < ACCESS_READ && verdict.rule &&
               (verdict.rule->origin.layer == LAYER_HOME ||
                (verdict.rule->origin.layer == LAYER_BASE && verdict.rule->setting == TMPFS));
}

/* A directory that is writable, or that a rule of the user's covers, is left as it is. */
static int make_private(struct plan *plan, struct policy *policy, const char *dir, const char *why,
                        const char **canonical, struct error *error)
{
        const struct origin origin = { .layer = LAYER_HOME, .file = why, .literal = true };
        scoped_resolved resolved = { 0 };

        TRY(resolve(&resolved, dir, error));

        struct path_verdict verdict = plan_decide(plan, resolved.path);
        struct stat status = { .st_mode = S_IFDIR };
        if (resolved.state > PATH_ABSENT || verdict.access > ACCESS_READ ||
            (verdict.rule && verdict.rule->origin.layer > LAYER_HOME) ||
            (is_system_directory(resolved.path) && !path_is_within(resolved.path, "/dev/shm")) ||
            place_is_broad(&policy->place, resolved.path) || is_in_project(&policy->place, resolved.path) ||
            FOUND(resolved_suspect_link(&resolved, &policy->place, &plan->writable, &(const char *){ NULL },
                                        error)) ||
            (FOUND(probe_lstat(resolved.path, &status, error)) && !S_ISDIR(status.st_mode)))
                return 0;
        TRY(policy_add(policy, TMPFS, span_of(resolved.path), &origin, error));

        const struct rule *rule = policy_rule(policy, TMPFS);
        vector_each(link, &resolved.links)
                TRY(plan_add(plan, *link, ALLOW_READ, rule, error));
        *canonical = rule->text;
        return plan_add(plan, resolved.path, TMPFS, rule, error);
}

int homes_add_private_directories(struct plan *plan, struct policy *policy, struct error *error)
{
        const char *runtime = getenv("XDG_RUNTIME_DIR");
        char cache[PATH_MAX];

        if (!policy->hides_homes)
                return 0;
        if (place_xdg_directory(&policy->place, USER_CACHE, cache))
                TRY(make_private(plan, policy, cache, "built-in: the cache directory", &plan->home.cache,
                                 error));
        /*
         * `unix-sockets = all` asks for the user's sockets, which are there. An absent directory can't be a
         * mount point.
         */
        if (runtime && runtime[0] == '/' && policy_unix_mode(policy) != UNIX_ALL)
                TRY(make_private(plan, policy,
                                 FOUND(probe_access(runtime, F_OK, error)) ? runtime : "/dev/shm/runtime",
                                 "built-in: $XDG_RUNTIME_DIR", &plan->home.runtime, error));
        plan_sort(plan);
        return 0;
}
