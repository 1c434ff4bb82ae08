#include "plan/grants.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/sort.h"
#include "config/load.h"
#include "plan/kept.h"
#include "plan/mounts.h"
#include "plan/system.h"

struct granter {
        struct plan *plan;
        string_list hidden, named; /* hidden paths, and every rule's path; both sorted */
        int (*probe_real)(const char *path, struct error *error);
        struct error *error;
        char path[PATH_MAX];
};

static int add(const struct granter *granter, const char *path, enum access access)
{
        struct plan *plan = granter->plan;
        const char *copy = arena_string(&plan->arena, path);

        return !copy || vector_push(&plan->landlock_only.grants, (struct grant){ copy, access }) < 0
                       ? fail_memory(granter->error)
                       : 0;
}

/* The first of a list that is at or under a path, or NULL. The others follow it. */
static const char **first_within(const string_list *paths, const char *path)
{
        size_t low = 0, high = paths->count;

        while (low < high) {
                size_t middle = low + (high - low) / 2;

                if (path_compare(paths->items[middle], path) < 0)
                        low = middle + 1;
                else
                        high = middle;
        }
        return low < paths->count && path_is_within(paths->items[low], path) ? &paths->items[low] : NULL;
}

static int show(struct granter *granter);

static int show_entry(struct granter *granter, const char *name)
{
        size_t length = strlen(granter->path);
        int outcome = path_append(granter->path, name) ? show(granter) : 0;

        granter->path[length] = '\0';
        return outcome;
}

/* In a directory that can't be listed, only the entries on some rule's path are known. */
static int show_known_entries(struct granter *granter)
{
        const string_list *named = &granter->named;
        char name[NAME_MAX + 1], last[NAME_MAX + 1] = "";
        struct span first;

        for (const char **path = first_within(named, granter->path);
             path && path < named->items + named->count && path_is_within(*path, granter->path); path++) {
                struct span rest = span_of(path_below(*path, granter->path));

                if (!span_take_item(&rest, '/', &first) || !span_to_string(first, name, sizeof(name)) ||
                    !strcmp(name, last))
                        continue;
                memcpy(last, name, sizeof(last));
                TRY(show_entry(granter, name));
        }
        return 0;
}

/* Grants read access to everything at or under granter->path that isn't hidden. */
static int show(struct granter *granter)
{
        const char **hidden = first_within(&granter->hidden, granter->path);
        struct stat status;

        if (hidden && !strcmp(*hidden, granter->path))
                return 0;
        if (!hidden)
                return add(granter, granter->path, ACCESS_READ);
        if (!FOUND(probe_lstat(granter->path, &status, granter->error)) || S_ISLNK(status.st_mode))
                return 0;
        if (!S_ISDIR(status.st_mode))
                return add(granter, granter->path, ACCESS_READ);
        if (vector_push(&granter->plan->landlock_only.listable,
                        (struct identity){ status.st_dev, status.st_ino }) < 0)
                return fail_memory(granter->error);

        scoped_dir listing = NULL;
        if (!FOUND(probe_list(granter->path, &listing, granter->error)))
                return show_known_entries(granter);
        for (const struct dirent *entry; FOUND(probe_next(listing, &entry, granter->error));)
                if (entry->d_type != DT_LNK)
                        TRY(show_entry(granter, entry->d_name));
        return 0;
}

static int refuse(const struct rule *rule, const char *path, const char *writable, struct error *error)
{
        return fail(error, ENOTSUP,
                    "%s: %s lies in %s, which is writable, and without namespaces nothing in there can be "
                    "held back; move it out, drop the rule, or allow less to be written",
                    rule_text(rule).text, path, writable);
}

/*
 * Handles a deny under a writable directory, which Landlock can't enforce. A path that cordon or a preset
 * protects by default is compared after the run instead. Any other rule, or a secret that exists, stops the
 * run.
 */
static int compare_or_refuse(const struct granter *granter, const char *path, struct path_verdict verdict,
                             const char *writable, struct error *error)
{
        struct plan *plan = granter->plan;
        const struct rule *events = policy_rule(plan->policy, EVENTS);

        if (verdict.rule->setting == BLANK_SECRETS && !rule_is_built_in(verdict.rule))
                return refuse(verdict.rule, path, writable, error);
        if (verdict.rule->setting == BLANK_SECRETS && strstr(path, "/.git/"))
                return fail(
                        error, ENOTSUP,
                        "%s holds a token, and without namespaces nothing in the writable %s can be hidden; "
                        "take it out (actions/checkout: v6 or persist-credentials: false; GitLab: "
                        "git remote set-url origin \"$CI_PROJECT_URL.git\"), or let the command see it: "
                        "--allow-read %s",
                        path, writable, path);
        if (verdict.rule->setting == SECRET_FILE)
                return fail(
                        error, ENOTSUP,
                        "%s: without namespaces nothing in the writable %s can be hidden; move the secret in "
                        "%s to a file outside, which git's config can name in include.path",
                        rule_text(verdict.rule).text, writable, path);
        if (verdict.rule->setting == BLANK_SECRETS)
                return fail(error, ENOTSUP,
                            "%s holds a secret, and without namespaces it can't be blanked in %s, which is "
                            "writable; take the secret out, or let the command see it: --allow-read %s",
                            path, writable, path);
        if (verdict.rule->origin.file && !strcmp(verdict.rule->origin.file, OTHER_PROJECTS))
                return !FOUND(kept_store_has_others(plan, path, error))
                               ? 0
                               : fail(error, ENOTSUP,
                                      "%s holds other projects' files, and without namespaces it can't be "
                                      "hidden in %s, which is writable; remove it, or let the command see "
                                      "it: --allow-read %s",
                                      path, writable, path);
        if (!rule_is_built_in(verdict.rule) && !verdict.rule->origin.from_preset)
                return refuse(verdict.rule, path, writable, error);
        if (verdict.access == ACCESS_HIDDEN && FOUND(granter->probe_real(path, error)))
                return refuse(verdict.rule, path, writable, error);
        if (events && FOUND(probe_same(events->text, path, error)))
                return refuse(events, path, writable, error);
        return vector_push(&plan->landlock_only.compared, path) < 0 ? fail_memory(error) : 0;
}

static int list_paths(struct granter *granter, struct error *error)
{
        const struct plan *plan = granter->plan;

        if (vector_push(&granter->hidden, "/dev") < 0)
                return fail_memory(error);
        vector_each(entry, &plan->rules) {
                struct path_verdict verdict = plan_decide(plan, entry->path);

                if (vector_push(&granter->named, entry->path) < 0)
                        return fail_memory(error);
                if (verdict.access != ACCESS_HIDDEN)
                        continue;
                if (path_is_within(entry->path, "/proc"))
                        return fail(error, ENOTSUP, "%s: hiding a part of /proc needs namespaces",
                                    rule_text(verdict.rule).text);
                /* A path in a hidden directory may lie in one that is shown again. */
                if (plan_access_above(plan, entry->path) != ACCESS_HIDDEN || !strcmp(entry->path, "/"))
                        if (vector_push(&granter->hidden, entry->path) < 0)
                                return fail_memory(error);
        }
        vector_sort(&granter->hidden, compare_paths);
        return 0;
}

static int show_from(struct granter *granter, const char *path)
{
        return path_set(granter->path, path) ? show(granter) : 0;
}

static int grant_all(struct granter *granter, struct error *error)
{
        struct plan *plan = granter->plan;
        const char *last = "", *writable = NULL;

        TRY(list_paths(granter, error));
        TRY(show_from(granter, "/"));
        vector_each(entry, &plan->rules) {
                struct path_verdict verdict = plan_decide(plan, entry->path);
                enum access above = plan_access_above(plan, entry->path);

                if (!strcmp(entry->path, last) || system_owns(entry->path) || verdict.access == above)
                        continue;
                last = entry->path;
                if (writable && path_is_within(entry->path, writable)) {
                        if (verdict.access < above)
                                TRY(compare_or_refuse(granter, entry->path, verdict, writable, error));
                        continue;
                }
                writable = verdict.access == ACCESS_WRITE ? entry->path : NULL;
                if (writable)
                        TRY(add(granter, writable, ACCESS_WRITE));
                if (verdict.access == ACCESS_READ && strcmp(entry->path, "/") != 0)
                        TRY(show_from(granter, entry->path));
        }
        return 0;
}

/* A denied path's ancestors and symlinks are compared too: replacing one replaces the path. */
static int note_pins_for_comparing(struct plan *plan)
{
        vector_each(pin, &plan->view.pins)
                if (plan_access_above(plan, pin->path) == ACCESS_WRITE)
                        TRY(vector_push(&plan->landlock_only.compared_names, pin->path));
        return 0;
}

int grants_plan(struct plan *plan, int (*probe_real)(const char *path, struct error *error),
                struct error *error)
{
        struct granter granter = { .plan = plan, .probe_real = probe_real, .error = error };

        plan->sorted = 0;
        plan_sort(plan);
        TRY(mounts_plan(plan, error));

        int outcome = grant_all(&granter, error);
        vector_free(&granter.hidden);
        vector_free(&granter.named);
        TRY(outcome);
        /* /dev/pts holds the user's other terminals. */
        vector_each(mount, &plan->view.mounts)
                if (mount->kind == MOUNT_DEVICE || mount->kind == MOUNT_PROC)
                        TRY(add(&granter, mount->path,
                                mount->kind == MOUNT_PROC ? ACCESS_READ : ACCESS_WRITE));
        return note_pins_for_comparing(plan) < 0 ? fail_memory(error) : 0;
}
