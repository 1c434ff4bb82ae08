#include "plan/snapshot.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/path.h"
#include "plan/git.h"
#include "plan/placeholder.h"

enum {
        MOST_IMPRINTS = 200000,
        DEEPEST = 64,
        LARGEST_READ = 1 << 20,
        RECENT = 3, /* seconds: longer than any file system's tick */
        MOST_NAMED = 10
};

struct walk {
        struct snapshot *snapshot;
        const struct plan *plan;
        char path[PATH_MAX];
};

void snapshot_free(struct snapshot *snapshot)
{
        vector_free(&snapshot->imprints);
        arena_free(&snapshot->arena);
}

static bool is_git_config(const struct walk *walk)
{
        vector_each(config, &walk->plan->git_configs)
                if (!strcmp(*config, walk->path))
                        return true;
        return false;
}

/*
 * No command can set a ctime back. But a file that was written just before the snapshot could be written
 * again within the same tick, so then its text counts too.
 */
static int imprint_file(struct walk *walk, const struct stat *status, struct imprint *imprint)
{
        bool is_config = is_git_config(walk);
        scoped_buffer text = { 0 };

        imprint->digest = hash_more(imprint->digest,
                                    (struct span){ (const char *)&status->st_ctim, sizeof(status->st_ctim) });
        if (!S_ISREG(status->st_mode) || !(is_config || status->st_ctime + RECENT >= walk->snapshot->taken) ||
            buffer_read_file(&text, AT_FDCWD, walk->path, LARGEST_READ) < 0)
                return 0;

        struct span bytes = buffer_span(&text);
        imprint->contents = hash_more(HASH_START, bytes);
        if (is_config)
                imprint->config = (struct span){ arena_copy(&walk->snapshot->arena, bytes.data, bytes.length),
                                                 bytes.length };
        return is_config && !imprint->config.data ? -ENOMEM : 0;
}

/* A depth below 0 is for the name alone. */
static int imprint_tree(struct walk *walk, int depth)
{
        struct snapshot *snapshot = walk->snapshot;
        size_t length = strlen(walk->path);
        struct stat status;

        /* Another run's placeholder comes and goes, and what is writable in here is so on purpose. */
        if (lstat(walk->path, &status) < 0 || !path_is_real(walk->path) ||
            (depth > 0 && plan_decide(walk->plan, walk->path).access == ACCESS_WRITE))
                return 0;
        if (snapshot->imprints.count == MOST_IMPRINTS || depth > DEEPEST)
                return -E2BIG;

        const uint64_t facts[] = { status.st_dev, status.st_ino, status.st_mode };
        struct imprint imprint = { arena_string(&snapshot->arena, walk->path),
                                   hash_more(HASH_START,
                                             (struct span){ (const char *)facts, sizeof(facts) }) };
        if (!S_ISDIR(status.st_mode))
                TRY(imprint_file(walk, &status, &imprint));
        TRY(imprint.path ? vector_push(&snapshot->imprints, imprint) : -ENOMEM);

        scoped_dir listing = S_ISDIR(status.st_mode) && depth >= 0 ? opendir(walk->path) : NULL;
        for (const struct dirent *entry; listing && (entry = next_entry(listing)); walk->path[length] = '\0')
                TRY(path_append(walk->path, entry->d_name) ? imprint_tree(walk, depth + 1) : -E2BIG);
        return 0;
}

static int compare_imprints(const void *a, const void *b)
{
        return path_compare(((const struct imprint *)a)->path, ((const struct imprint *)b)->path);
}

static int take(struct snapshot *snapshot, const struct plan *plan, struct error *error)
{
        struct walk walk = { snapshot, plan };
        int outcome = 0;

        vector_each(path, &plan->compared)
                if (outcome >= 0 && path_set(walk.path, *path))
                        outcome = imprint_tree(&walk, 0);
        vector_each(path, &plan->compared_names)
                if (outcome >= 0 && path_set(walk.path, *path))
                        outcome = imprint_tree(&walk, -1);
        vector_sort(&snapshot->imprints, compare_imprints);
        if (outcome == -E2BIG)
                return fail(error, E2BIG,
                            "%.1000s is protected, and too deep or one of too many to compare; review it, "
                            "and remove "
                            "it or use --unprotect",
                            walk.path);
        return outcome < 0 ? fail_memory(error) : 0;
}

int snapshot_take(struct snapshot *snapshot, const struct plan *plan, struct error *error)
{
        snapshot->taken = time(NULL);
        return take(snapshot, plan, error);
}

/* As at the other levels, git may save what can do no harm. */
static bool is_same(const struct imprint *before, const struct imprint *after, const struct plan *plan)
{
        scoped_git_config old = { 0 };
        scoped_git_config new = { 0 };

        if (before->digest == after->digest && before->contents == after->contents)
                return true;
        return before->config.data && after->config.data && git_config_parse(&old, before->config) == 0 &&
               git_config_parse(&new, after->config) == 0 &&
               !git_save_objection(plan, &old, &new, &(string_list){ 0 });
}

static size_t name_changes(const struct snapshot *before, const struct snapshot *after,
                           const struct plan *plan, struct buffer *names)
{
        const char *named = NULL;
        size_t count = 0;

        for (size_t i = 0, j = 0; i < before->imprints.count || j < after->imprints.count;) {
                const struct imprint *old = i < before->imprints.count ? &before->imprints.items[i] : NULL;
                const struct imprint *new = j < after->imprints.count ? &after->imprints.items[j] : NULL;
                int order = !old ? 1 : !new ? -1 : compare_imprints(old, new);
                const char *path = order <= 0 ? old->path : new->path;

                i += order <= 0;
                j += order >= 0;
                if ((!order && is_same(old, new, plan)) || (named && path_is_within(path, named)))
                        continue;
                named = path;
                if (++count <= MOST_NAMED)
                        buffer_printf(names, "%s%.300s", count > 1 ? ", " : "", path);
        }
        return count;
}

int snapshot_compare(struct snapshot *snapshot, const struct plan *plan, struct error *error)
{
        scoped(snapshot_free) struct snapshot before = *snapshot;
        scoped_buffer names = { 0 };

        /* The same files are read as before, and those that have changed since. */
        *snapshot = (struct snapshot){ .taken = before.taken };
        TRY(take(snapshot, plan, error));

        size_t count = name_changes(&before, snapshot, plan, &names);
        if (!count)
                return 0;
        return fail(error, EPERM,
                    "the run fails: protected files have changed, which Landlock alone can't prevent; review "
                    "them "
                    "before using anything here outside: %.*s%s",
                    SPAN_ARGS(buffer_span(&names)), count > MOST_NAMED ? " and more" : "");
}
