#include "plan/glob.h"

#include <fcntl.h>
#include <search.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/sort.h"
#include "base/text.h"
#include "config/place.h"
#include "plan/resolve.h"

struct progress {
        const struct pattern *pattern;
        const struct step *first;
        const struct step *contents; /* with `each_file`: takes all below a match, to find the links in it */
        bool is_bounded;
        bool skips_git;  /* a deny that does not name .git */
        size_t tried[2]; /* names, elsewhere and at home */
        struct unsearched unsearched;
};

/*
 * One component of a pattern. The walk is an NFA: each directory has the set of steps that its entries may
 * match.
 */
struct step {
        struct progress *progress;
        struct span name;
        size_t head, tail; /* the bytes at either end that must match as they are */
        bool is_literal, is_any_depth, is_last, is_srt_allow;
};

typedef VECTOR(const struct step *) step_set;

struct visit {
        const char *path;
        const struct step **steps;
        size_t count;
        bool is_unbounded;
        bool is_behind_link;
};

/* A step that has been taken into a symlink's target. Taking it only once ends every loop of links. */
struct crossing {
        const struct step *step;
        const char *target;
};

struct walk {
        struct plan *plan;
        struct arena arena;
        struct progress *progress;
        size_t count;
        string_list starts; /* sorted; each is queued at the outset, and not again from above */
        ancestry unbounded; /* the places that are searched without a bound */
        ancestry bases;     /* of each pattern, with its progress */
        VECTOR(struct visit) queue;
        step_set next;
        void *crossings; /* for tsearch() */
        struct error *error;
};

static int compile(struct progress *progress, struct arena *arena)
{
        const struct rule *rule = progress->pattern->rule;
        struct span rest = span_of(rule->text + rule->path.wildcard_at), name;
        size_t count = 2;

        for (size_t i = 0; i < rest.length; i++)
                count += rest.data[i] == '/';

        struct step *step = arena_alloc(arena, count * sizeof(*step));
        if (!step)
                return -ENOMEM;
        progress->first = step;
        progress->unsearched.rule = rule;
        progress->skips_git = !rule_widens(rule) && !strstr(rule->text, "/.git/");
        for (; span_take_item(&rest, '/', &name); step++) {
                *step = (struct step){ progress, name, .is_literal = !text_has_wildcard(name),
                                       .is_last = !rest.length };
                step->is_any_depth = span_is(name, "**") && !step->is_last;
                step->is_srt_allow = rule->setting == ALLOW_READ && rule->origin.dialect == DIALECT_SRT &&
                                     step != progress->first;
                progress->is_bounded |= step->is_any_depth;
                while (step->head < name.length && !strchr("*?[", name.data[step->head]))
                        step->head++;
                while (step->tail < name.length && !strchr("*?[]", name.data[name.length - step->tail - 1]))
                        step->tail++;
        }
        if (rule->origin.each_file) {
                *step = (struct step){ .progress = progress, .name = span_of("*"), .is_last = true };
                progress->contents = step;
                progress->is_bounded = true;
        }
        return 0;
}

static bool step_matches(const struct step *step, struct span name)
{
        if (step->is_literal)
                return span_equal(name, step->name);
        /* [id] also matches a file named "[id]"; in srt, only if no other wildcard comes before it. */
        if (step->is_srt_allow && span_has(name, ']') && span_equal(name, step->name))
                return false;
        return name.length >= step->head + step->tail && !memcmp(name.data, step->name.data, step->head) &&
               !memcmp(name.data + name.length - step->tail, step->name.data + step->name.length - step->tail,
                       step->tail) &&
               text_matches(step->name, name);
}

/* ** may match no directory at all, so the step after it is added too. A set is kept sorted. */
static int add_step(step_set *set, const struct step *step)
{
        for (;; step++) {
                bool present = false;

                for (size_t i = set->count; i && set->items[i - 1]->progress == step->progress; i--)
                        present |= set->items[i - 1] == step;
                if (!present)
                        TRY(vector_push(set, step));
                if (!step->is_any_depth)
                        return 0;
        }
}

/* Adds the steps that apply inside the directory `name`. */
static int advance(step_set *set, const struct step *const *steps, size_t count, struct span name)
{
        for (size_t i = 0; i < count; i++) {
                const struct step *next = steps[i]->is_last ? steps[i]->progress->contents : steps[i] + 1;

                if (steps[i]->is_any_depth)
                        TRY(add_step(set, steps[i]));
                else if (next && step_matches(steps[i], name))
                        TRY(add_step(set, next));
        }
        return 0;
}

/* Queues a directory with the steps in `walk->next`, and empties that. */
static int enqueue(struct walk *walk, const char *path, bool is_unbounded, bool is_behind_link)
{
        struct visit visit = { .count = walk->next.count,
                               .is_unbounded = is_unbounded,
                               .is_behind_link = is_behind_link };
        size_t size = visit.count * sizeof(const struct step *);

        walk->next.count = 0;
        if (!visit.count || path_is_within(path, "/proc") || path_is_within(path, "/sys"))
                return 0;
        visit.path = arena_string(&walk->arena, path);
        visit.steps = arena_alloc(&walk->arena, size);
        if (!visit.path || !visit.steps)
                return -ENOMEM;
        memcpy(visit.steps, walk->next.items, size);
        return vector_push(&walk->queue, visit);
}

static int add_steps_at(struct walk *walk, const struct progress *progress, const char *start)
{
        struct span rest = span_of(path_below(start, progress->pattern->base)), name;
        scoped_vector step_set here = { 0 };

        TRY(add_step(&here, progress->first));
        while (span_take_item(&rest, '/', &name)) {
                scoped_vector step_set above = here;

                here = (step_set){ 0 };
                TRY(advance(&here, above.items, above.count, name));
        }
        vector_each(step, &here)
                TRY(add_step(&walk->next, *step));
        return 0;
}

/* The unbounded places are starts of their own, since a bounded search from above may not reach them. */
static int list_starts(struct walk *walk)
{
        const struct place *place = &walk->plan->policy->place;

        vector_each(rule, &walk->plan->rules)
                if (rule->setting == ALLOW_WRITE)
                        TRY(vector_push(&walk->unbounded, (struct ancestor){ rule->path }));
        if (!place_is_broad(place, place->project))
                TRY(vector_push(&walk->unbounded, (struct ancestor){ place->project }));
        vector_each(each, &walk->unbounded)
                TRY(vector_push(&walk->starts, each->path));
        for (const struct progress *each = walk->progress; each < walk->progress + walk->count; each++) {
                TRY(vector_push(&walk->bases, (struct ancestor){ each->pattern->base, each }));
                TRY(vector_push(&walk->starts, each->pattern->base));
        }
        if (place->home)
                TRY(vector_push(&walk->starts, place->home));
        ancestry_sort(&walk->unbounded);
        ancestry_sort(&walk->bases);
        vector_sort(&walk->starts, compare_strings);
        return 0;
}

static int enqueue_starts(struct walk *walk)
{
        TRY(list_starts(walk));
        vector_each(start, &walk->starts) {
                if (start > walk->starts.items && !strcmp(start[-1], *start))
                        continue;
                each_ancestor(base, &walk->bases, *start)
                        TRY(add_steps_at(walk, base->item, *start));
                TRY(enqueue(walk, *start, ancestry_find(&walk->unbounded, *start), false));
        }
        return 0;
}

static int add_match(struct walk *walk, const struct pattern *pattern, const char *path, unsigned type)
{
        const struct rule *rule = pattern->rule;
        path_rules *rules = &walk->plan->rules;

        /* A link is denied along with its target, but allowed only as a link. */
        if (type == DT_LNK && !rule_widens(rule))
                return plan_deny(walk->plan, path, rule, walk->error);
        TRY(plan_add(walk->plan, path, type == DT_LNK ? ALLOW_READ : rule->setting, rule, walk->error));
        rules->items[rules->count - 1].base = pattern->base;
        rules->items[rules->count - 1].is_file = type != DT_DIR;
        return 0;
}

/* In a directory that can't be listed a deny pattern might match anything, so deny the whole directory. */
static int deny_unknown(struct walk *walk, const struct visit *visit)
{
        for (size_t i = 0; i < visit->count; i++)
                if (!rule_widens(visit->steps[i]->progress->pattern->rule))
                        TRY(add_match(walk, visit->steps[i]->progress->pattern, visit->path, DT_DIR));
        return 0;
}

/* For a directory that gave EACCES. Its owner could chmod it; another user's stays closed in the sandbox. */
static int deny_if_enterable(struct walk *walk, const struct visit *visit, int dir)
{
        struct stat status;

        return FOUND(probe(fstat(dir, &status) == 0, walk->error)) &&
                               plan_may_enter_unsearchable(walk->plan, &status)
                       ? deny_unknown(walk, visit)
                       : 0;
}

static bool is_srt_deny(const struct rule *rule)
{
        return rule->setting == DENY_READ && rule->origin.dialect == DIALECT_SRT;
}

static int compare_crossings(const void *first, const void *second)
{
        const struct crossing *a = first, *b = second;

        return a->step == b->step                        ? strcmp(a->target, b->target)
               : (uintptr_t)a->step < (uintptr_t)b->step ? -1
                                                         : 1;
}

/* Returns 1 if the step has yet to be taken into that target of a link in `dir`. */
static int cross(struct walk *walk, const struct step *step, const char *dir, const char *target)
{
        const struct progress *progress = step->progress;
        const char *base = progress->pattern->base;
        struct crossing key = { step, target }, *crossing;

        /* Like srt, follow no link to an ancestor. A leading ** needs no link within its base. */
        if (path_is_within(dir, target) || path_is_within(base, target) ||
            (progress->first->is_any_depth && step <= progress->first + 1 && path_is_within(target, base)) ||
            tfind(&key, &walk->crossings, compare_crossings))
                return 0;
        crossing = arena_alloc(&walk->arena, sizeof(*crossing));
        if (!crossing || !(key.target = arena_string(&walk->arena, target)))
                return -ENOMEM;
        *crossing = key;
        return tsearch(crossing, &walk->crossings, compare_crossings) ? 1 : -ENOMEM;
}

/* srt's denyRead patterns lead through symlinks to directories. No other pattern does. */
static int follow_link(struct walk *walk, const struct visit *visit, int dir, const char *name)
{
        scoped_resolved target = { 0 };
        char path[PATH_MAX];
        struct stat status;
        size_t kept = 0;

        for (size_t i = 0; i < visit->count; i++) {
                const struct rule *rule = visit->steps[i]->progress->pattern->rule;

                if (is_srt_deny(rule) && advance(&walk->next, &visit->steps[i], 1, span_of(name)) < 0)
                        return fail_memory(walk->error);
        }
        if (!walk->next.count ||
            (FOUND(probe(fstatat(dir, name, &status, 0) == 0, walk->error)) && !S_ISDIR(status.st_mode))) {
                walk->next.count = 0;
                return 0;
        }
        if (!path_join(path, visit->path, name)) {
                walk->next.count = 0;
                return deny_unknown(walk, visit);
        }
        TRY(resolve(&target, path, walk->error));
        vector_each(step, &walk->next) {
                int is_new = target.state == PATH_FOUND ? cross(walk, *step, visit->path, target.path) : 0;

                if (is_new < 0)
                        return fail_memory(walk->error);
                if (is_new)
                        walk->next.items[kept++] = *step;
        }
        walk->next.count = kept;
        return enqueue(walk, target.path, ancestry_find(&walk->unbounded, target.path), true) < 0
                       ? fail_memory(walk->error)
                       : 0;
}

enum git_part {
        GIT_OTHER,
        GIT_HISTORY, /* refs, logs and objects, whose names are those of branches, or hashes */
        GIT_NESTED   /* the git directory of a worktree or a submodule, which is named after that */
};

/* What the entry `name` of a directory is to git. */
static enum git_part git_part_of(const char *dir, struct span name, unsigned type)
{
        const char *git = strstr(dir, "/.git/");
        bool is_nested =
                git && (path_is_within(git, "/.git/worktrees") || path_is_within(git, "/.git/modules"));

        if (!is_nested && strcmp(path_name(dir), ".git") != 0)
                return GIT_OTHER;
        if (span_is_among(name, "refs packed-refs reftable logs objects"))
                return GIT_HISTORY;
        return is_nested && type == DT_DIR && !span_is_among(name, "hooks info") ? GIT_NESTED : GIT_OTHER;
}

static void drop_steps_that_skip_git(step_set *set)
{
        size_t kept = 0;

        vector_each(step, set)
                if (!(*step)->progress->skips_git)
                        set->items[kept++] = *step;
        set->count = kept;
}

static int examine(struct walk *walk, const struct visit *visit, int dir, const char *name, unsigned type)
{
        struct span text = span_of(name);
        bool is_unbounded = visit->is_unbounded;
        struct stat status;
        char path[PATH_MAX];
        const char *key = path;

        if (type == DT_UNKNOWN) {
                if (!FOUND(probe(fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) == 0, walk->error)))
                        return errno == EACCES ? deny_if_enterable(walk, visit, dir) : 0;
                type = IFTODT(status.st_mode);
        }

        enum git_part part = git_part_of(visit->path, text, type);
        for (size_t i = 0; i < visit->count; i++) {
                const struct step *step = visit->steps[i];

                if (!step->is_last || (part != GIT_OTHER && step->progress->skips_git) ||
                    !step_matches(step, text))
                        continue;

                const struct rule *rule = step->progress->pattern->rule;
                if (type != DT_LNK &&
                    (step == step->progress->contents || (rule->path.only_directories && type != DT_DIR)))
                        continue;
                TRY(path_join(path, visit->path, name) ? add_match(walk, step->progress->pattern, path, type)
                                                       : deny_unknown(walk, visit));
                is_unbounded |= rule->setting == ALLOW_WRITE;
        }
        if (type != DT_DIR)
                return type == DT_LNK ? follow_link(walk, visit, dir, name) : 0;
        if (!path_join(path, visit->path, name))
                return deny_unknown(walk, visit);
        if (!visit->is_behind_link &&
            bsearch(&key, walk->starts.items, walk->starts.count, sizeof(key), compare_strings))
                return 0;
        if (advance(&walk->next, visit->steps, visit->count, text) < 0)
                return fail_memory(walk->error);
        if (part == GIT_HISTORY)
                drop_steps_that_skip_git(&walk->next);
        return enqueue(walk, path, is_unbounded, visit->is_behind_link) < 0 ? fail_memory(walk->error) : 0;
}

static size_t *tried_in(const struct walk *walk, struct progress *progress, const char *path)
{
        const char *home = walk->plan->policy->place.home;

        return &progress->tried[home && path_is_within(path, home)];
}

static bool is_first_of_pattern(const struct visit *visit, size_t i)
{
        return !i || visit->steps[i - 1]->progress != visit->steps[i]->progress;
}

static void drop_patterns_over_bound(struct walk *walk, struct visit *visit)
{
        const struct progress *dropped = NULL;
        size_t kept = 0;

        for (size_t i = 0; i < visit->count; i++) {
                struct progress *progress = visit->steps[i]->progress;

                if (visit->is_unbounded || !progress->is_bounded ||
                    *tried_in(walk, progress, visit->path) < SEARCH_BOUND)
                        visit->steps[kept++] = visit->steps[i];
                else if (progress != dropped && (dropped = progress) && !progress->unsearched.directories++)
                        progress->unsearched.first = visit->path;
        }
        visit->count = kept;
}

static int list_directory(struct walk *walk, const struct visit *visit, int place)
{
        int fd = openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        scoped_dir dir = fd < 0 ? NULL : fdopendir(fd);
        size_t names = 0;

        if (!dir) {
                close_fd(&fd);
                TRY(probe(false, walk->error));
                return deny_if_enterable(walk, visit, place);
        }
        for (const struct dirent *entry; FOUND(probe_next(dir, &entry, walk->error)); names++)
                TRY(examine(walk, visit, fd, entry->d_name, entry->d_type));
        if (errno && errno != ENOENT)
                return deny_unknown(walk, visit);
        for (size_t i = 0; i < visit->count && !visit->is_unbounded; i++)
                if (is_first_of_pattern(visit, i))
                        *tried_in(walk, visit->steps[i]->progress, visit->path) += names;
        return 0;
}

/* srt denies what it can't list, and so the file in FILE/PATTERN. */
static int deny_file_as_base(struct walk *walk, const struct visit *visit)
{
        for (size_t i = 0; i < visit->count; i++) {
                const struct pattern *pattern = visit->steps[i]->progress->pattern;

                if (is_srt_deny(pattern->rule) && !strcmp(pattern->base, visit->path))
                        TRY(add_match(walk, pattern, visit->path, DT_REG));
        }
        return 0;
}

/* A dry run matches the directories that a run would have created by now. */
static int examine_pending(struct walk *walk, const struct visit *visit)
{
        vector_each(dir, &walk->plan->pending)
                if (path_is_within(*dir, visit->path) &&
                    !strcmp(path_below(*dir, visit->path), path_name(*dir)))
                        TRY(examine(walk, visit, -1, path_name(*dir), DT_DIR));
        return 0;
}

static int visit_directory(struct walk *walk, struct visit visit)
{
        char name[NAME_MAX + 1];
        bool must_list = false;

        drop_patterns_over_bound(walk, &visit);
        if (!visit.count)
                return 0;
        TRY(examine_pending(walk, &visit));

        scoped_fd dir = open_canonical(visit.path, O_PATH | O_DIRECTORY);
        if (!FOUND(probe(dir >= 0, walk->error)))
                return errno == ENOTDIR ? deny_file_as_base(walk, &visit) : 0;
        for (size_t i = 0; i < visit.count; i++)
                must_list |= !visit.steps[i]->is_literal;
        if (must_list)
                return list_directory(walk, &visit, dir);

        for (size_t i = 0; i < visit.count; i++) {
                struct visit one = visit;

                one.steps += i;
                one.count = 1;
                if (span_to_string(visit.steps[i]->name, name, sizeof(name)))
                        TRY(examine(walk, &one, dir, name, DT_UNKNOWN));
        }
        return 0;
}

static int search(struct walk *walk, const patterns *wanted)
{
        walk->progress = arena_alloc(&walk->arena, walk->count * sizeof(*walk->progress));
        if (!walk->progress)
                return fail_memory(walk->error);
        for (size_t i = 0; i < walk->count; i++) {
                walk->progress[i].pattern = &wanted->items[i];
                if (compile(&walk->progress[i], &walk->arena) < 0)
                        return fail_memory(walk->error);
        }
        if (enqueue_starts(walk) < 0)
                return fail_memory(walk->error);
        for (size_t i = 0; i < walk->queue.count; i++)
                TRY(visit_directory(walk, walk->queue.items[i]));

        for (size_t i = 0; i < walk->count; i++) {
                struct unsearched note = walk->progress[i].unsearched;

                if (note.directories && (!(note.first = arena_string(&walk->plan->arena, note.first)) ||
                                         vector_push(&walk->plan->unsearched, note) < 0))
                        return fail_memory(walk->error);
        }
        return 0;
}

static void leave_to_arena(void *crossing)
{
        (void)crossing;
}

int glob_search(struct plan *plan, const patterns *wanted, struct error *error)
{
        struct walk walk = { .plan = plan, .count = wanted->count, .error = error };
        int outcome = wanted->count ? search(&walk, wanted) : 0;

        vector_free(&walk.starts);
        vector_free(&walk.unbounded);
        vector_free(&walk.bases);
        vector_free(&walk.queue);
        vector_free(&walk.next);
        tdestroy(walk.crossings, leave_to_arena);
        arena_free(&walk.arena);
        return outcome;
}
