#include "checkpoint/folding.h"

#include "base/path.h"
#include "base/probe.h"
#include "checkpoint/contents.h"
#include "checkpoint/patterns.h"

enum {
        MAX_RULES_SIZE = 256 << 10
};

/* A directory on the way to the current path, and its .gitignore. */
struct level {
        size_t length; /* of its path; 0 for the project */
        struct span rules;
};

struct fold_walk {
        const struct store *store;
        struct run_changes *changes;
        VECTOR(struct level) levels;
        char path[PATH_MAX]; /* of the deepest */
        struct error *error;
};

void listing_free(struct listing *listing)
{
        vector_free(&listing->items);
        run_changes_free(&listing->changes);
}

static void walk_free(struct fold_walk *walk)
{
        vector_free(&walk->levels);
}

static int read_content(const struct store *store, const struct file_state *state, struct buffer *bytes,
                        struct error *error)
{
        int outcome = content_read(store, &state->stored, bytes);

        return outcome == -EILSEQ ? fail(error, EILSEQ, "%s is damaged in the store", state->path + 1)
               : outcome < 0
                       ? fail(error, -outcome, "cannot read from %s: %s", store->path, strerror(-outcome))
                       : 0;
}

int listing_read_contents(const struct store *store, const struct change *change, struct buffer *old,
                          struct buffer *new, struct error *error)
{
        if (change->new.problem || change->old.stored.length > MAX_LISTED_SIZE ||
            change->new.stored.length > MAX_LISTED_SIZE)
                return false;
        TRY(read_content(store, &change->old, old, error));
        TRY(read_content(store, &change->new, new, error));
        return true;
}

/* Reads the ignore file as it was before the run, so that a command can't hide a change by editing it. */
static int add_level(struct fold_walk *walk, size_t length, const char *name)
{
        struct level level = { length, span_of("") };
        scoped_buffer bytes = { 0 };
        char path[PATH_MAX + 32];

        memcpy(path, walk->path, length);
        memcpy(path + length, name, strlen(name) + 1);

        const struct change *change = run_changes_find(walk->changes, path);
        const struct file_state *state = !change            ? manifest_find(&walk->store->tree, path)
                                         : change->old.mode ? &change->old
                                                            : &change->new;
        if (state && S_ISREG(state->mode) && state->stored.length <= MAX_RULES_SIZE &&
            content_read(walk->store, &state->stored, &bytes) == 0)
                level.rules = (struct span){ arena_copy(&walk->changes->arena, buffer_span(&bytes).data,
                                                        buffer_length(&bytes)),
                                             buffer_length(&bytes) };
        return !level.rules.data || vector_push(&walk->levels, level) < 0 ? fail_memory(walk->error) : 0;
}

/* A virtual environment or a cache has a .gitignore of its own, which names everything. */
static bool ignores_itself(struct span rules)
{
        bool is_all = false;

        for (struct span line; span_take_item(&rules, '\n', &line);)
                is_all = span_is(span_trim(line), "*") || (is_all && !span_take_prefix(&line, "!"));
        return is_all;
}

/* Returns the length of the outermost directory at or above a change that is to be folded; or 0. */
static int find_fold(struct fold_walk *walk, const struct change *change)
{
        const char *path = change->new.path;
        size_t length = walk->levels.items[walk->levels.count - 1].length;

        while (length && (strncmp(path, walk->path, length) != 0 || path[length] != '/'))
                length = walk->levels.items[--walk->levels.count - 1].length;
        while (path[length] && path[1]) {
                bool is_ignored = false;

                length = (size_t)(strchrnul(path + length + 1, '/') - path);
                if (!path[length] && !S_ISDIR(change->new.mode ? change->new.mode : change->old.mode))
                        break;
                memcpy(walk->path, path, length);
                walk->path[length] = '\0';
                vector_each(level, &walk->levels)
                        is_ignored = patterns_match(level->rules, walk->path + level->length + 1, true,
                                                    is_ignored);
                if (is_ignored || !strcmp(path_name(walk->path), ".git"))
                        return (int)length;
                TRY(add_level(walk, length, "/.gitignore"));
                if (ignores_itself(walk->levels.items[walk->levels.count - 1].rules)) {
                        walk->levels.count--;
                        return (int)length;
                }
        }
        return 0;
}

static int add_item(struct listing *listing, struct fold_walk *walk, const struct change *change)
{
        struct run_changes *changes = &listing->changes;
        struct listed_change item = { change, change->new.path,
                                      .is_relinked = changes->is_relinked[change - changes->all.items] };
        int length = find_fold(walk, change);

        TRY(length);
        if (length)
                item = (struct listed_change){ .path = arena_copy(&changes->arena, item.path,
                                                                  (size_t)length) };
        if (!item.path)
                return fail_memory(walk->error);
        item.folded = length ? run_changes_find(changes, item.path) : NULL;
        item.is_git = !strcmp(path_name(item.path), ".git");
        return vector_push(&listing->items, item) < 0 ? fail_memory(walk->error) : 0;
}

static bool is_in_last_fold(const struct listing *listing, const char *path)
{
        const struct listed_change *last =
                listing->items.count ? &listing->items.items[listing->items.count - 1] : NULL;

        return last && !last->change && path_is_within(path, last->path);
}

int listing_read(struct listing *listing, struct store *store, const struct run_record *run,
                 struct error *error)
{
        scoped(walk_free) struct fold_walk walk = { .store = store,
                                                    .changes = &listing->changes,
                                                    .error = error };

        TRY(store_load_tree(store, error));
        if (!run->changed)
                return 0; /* its steps may have been dropped */
        TRY(run_changes_read(&listing->changes, store, run, error));
        TRY(add_level(&walk, 0, "/.git/info/exclude"));
        TRY(add_level(&walk, 0, "/.gitignore"));
        vector_each(change, &listing->changes.all) {
                if (!run_changes_lists(&listing->changes, change))
                        continue;
                if (!is_in_last_fold(listing, change->new.path))
                        TRY(add_item(listing, &walk, change));

                struct listed_change *last = &listing->items.items[listing->items.count - 1];
                ++*(!change->old.mode ? &last->added : !change->new.mode ? &last->deleted : &last->changed);
        }
        return 0;
}
