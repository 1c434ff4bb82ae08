#include "workspace/gitremote.h"

#include "base/path.h"
#include "base/sort.h"
#include "git/giturl.h"

typedef VECTOR(struct git_entry) entry_list;

/* The merged view of a repository's config files. Sorted, since a command can add very many entries. */
struct remotes {
        const struct plan *plan;
        entry_list entries;
        entry_list references;        /* keys whose value is a remote's name or a URL; sorted by value */
        entry_list rewrites;          /* insteadOf and pushInsteadOf */
        string_list always_rewritten; /* the prefixes of each unconditional insteadOf */
        string_list defined;          /* remotes with a URL that git is sure to read */
        string_list marked;           /* remotes with GIT_MARK */
        const struct git_entry *default_push; /* see pushes_without_upstream(); or NULL */
};

#define scoped_remotes scoped(remotes_free) struct remotes

static void remotes_free(struct remotes *remotes)
{
        vector_free(&remotes->entries);
        vector_free(&remotes->references);
        vector_free(&remotes->rewrites);
        vector_free(&remotes->always_rewritten);
        vector_free(&remotes->defined);
        vector_free(&remotes->marked);
}

static bool is_reference(const struct git_entry *entry)
{
        static const char *const keys[] = { "branch.*.remote", "branch.*.pushremote", "remote.pushdefault",
                                            NULL };

        return entry->value && git_entry_is_among(entry, keys);
}

static bool is_relevant(const struct git_entry *entry)
{
        static const char *const keys[] = {
                "remote.*.*",           "submodule.*.url", "url.*.*insteadof",          "push.default",
                "push.autosetupremote", "core.hookspath",  "extensions.worktreeconfig", NULL
        };

        return is_reference(entry) || git_entry_is_among(entry, keys);
}

static bool keep(struct arena *arena, const char **text)
{
        return !*text || (*text = arena_string(arena, *text));
}

int git_note_file(struct plan *plan, struct git_file file, const struct git_config *config)
{
        struct arena *arena = &plan->arena;
        struct git_file *copy = arena_alloc(arena, sizeof(*copy));
        size_t count = 0;

        vector_each(entry, &config->entries)
                count += is_relevant(entry);
        file.entries = arena_alloc(arena, (count + 1) * sizeof(*file.entries));
        if (!copy || !file.entries || !keep(arena, &file.path) || !keep(arena, &file.repository))
                return -ENOMEM;
        vector_each(entry, &config->entries)
                if (is_relevant(entry))
                        TRY(git_entry_copy(&file.entries[file.count++], entry, arena));
        file.next = plan->git.files;
        *copy = file;
        plan->git.files = copy;
        return 0;
}

static bool applies_to(const struct git_file *file, const char *config)
{
        return !file->repository || (path_is_within(config, file->repository) &&
                                     !strcmp(path_below(config, file->repository), "config"));
}

static bool is_own_config(const struct git_file *file, const char *config)
{
        return file->repository && applies_to(file, config) && file->path && !strcmp(file->path, config);
}

const struct git_file *git_noted_file(const struct git_plan *git, const char *path)
{
        const struct git_file *file = git->files;

        while (file && !is_own_config(file, path))
                file = file->next;
        return file;
}

/* Whether a plain `git push` then sends a branch that has no remote of its own. */
static bool pushes_without_upstream(const struct git_entry *entry)
{
        struct span value = span_of(entry->value ? entry->value : "true");

        if (git_entry_is(entry, "push.default"))
                return !span_is_among(value, "nothing simple upstream tracking");
        return (git_entry_is(entry, "push.autosetupremote") || git_entry_is(entry, "remote.*.push") ||
                git_entry_is(entry, "remote.*.mirror")) &&
               !span_is_among(value, "false no off 0");
}

static int add_file(struct remotes *remotes, const struct git_file *file)
{
        for (const struct git_entry *entry = file->entries; entry && entry < file->entries + file->count;
             entry++) {
                if (!is_relevant(entry))
                        continue;
                TRY(vector_push(&remotes->entries, *entry));
                if (pushes_without_upstream(entry))
                        remotes->default_push = entry;
                if (git_entry_is(entry, "remote.*." GIT_MARK))
                        TRY(vector_push(&remotes->marked, entry->subsection));
                if (!entry->value)
                        continue;
                if (is_reference(entry))
                        TRY(vector_push(&remotes->references, *entry));
                if (git_entry_is(entry, "url.*.*insteadof"))
                        TRY(vector_push(&remotes->rewrites, *entry));
                if (git_entry_is(entry, "url.*.insteadof") && !file->is_conditional)
                        TRY(vector_push(&remotes->always_rewritten, entry->value));
                /* Global files don't count: which of them git reads depends on the next shell's variables. */
                if (git_entry_is(entry, "remote.*.url") && *entry->value && file->repository &&
                    !file->is_conditional)
                        TRY(vector_push(&remotes->defined, entry->subsection));
        }
        return 0;
}

/* Every reference has a value. */
static int compare_values(const void *a, const void *b)
{
        return strcmp(((const struct git_entry *)a)->value, ((const struct git_entry *)b)->value);
}

/* `config` replaces the repository's own file at `path`. If NULL, the copy from start-up is used. */
static int gather(struct remotes *remotes, const char *path, const struct git_config *config)
{
        for (const struct git_file *file = remotes->plan->git.files; file; file = file->next)
                if (applies_to(file, path) && !(config && is_own_config(file, path)))
                        TRY(add_file(remotes, file));
        if (config)
                TRY(add_file(remotes, &(struct git_file){ .repository = path,
                                                          .entries = config->entries.items,
                                                          .count = config->entries.count }));
        vector_sort(&remotes->entries, git_entry_compare);
        vector_sort(&remotes->references, compare_values);
        vector_sort(&remotes->defined, compare_strings);
        vector_sort(&remotes->marked, compare_strings);
        return 0;
}

static const struct git_entry *find(const entry_list *list, const struct git_entry *entry,
                                    int (*compare)(const void *, const void *))
{
        return list->count ? bsearch(entry, list->items, list->count, sizeof(*entry), compare) : NULL;
}

static bool has_entry(const struct remotes *remotes, const struct git_entry *entry)
{
        return find(&remotes->entries, entry, git_entry_compare);
}

static bool has_name(const string_list *names, const char *name)
{
        return names->count && bsearch(&name, names->items, names->count, sizeof(name), compare_strings);
}

static bool has_url_anywhere(const struct remotes *remotes, const char *name)
{
        return find(&remotes->entries,
                    &(struct git_entry){ .section = "remote", .subsection = name, .name = "url" },
                    git_key_compare);
}

static const struct git_entry *reference_to(const struct remotes *remotes, const char *name)
{
        return find(&remotes->references, &(struct git_entry){ .value = name }, compare_values);
}

/* A branch without a remote defaults to origin, or in newer git to the only remote, if there is just one. */
static bool is_pushed_to(const struct remotes *remotes, const char *name)
{
        const string_list *defined = &remotes->defined;

        return reference_to(remotes, name) ||
               (remotes->default_push &&
                (!strcmp(name, "origin") ||
                 (defined->count && !strcmp(defined->items[0], defined->items[defined->count - 1]))));
}

/* Visits each insteadOf and pushInsteadOf rewrite of a URL, and the URL itself unless always rewritten. */
static int each_rewritten_url(const struct remotes *remotes, const char *url, git_path_visitor *visit,
                              void *context)
{
        bool is_used = true;

        vector_each(rewrite, &remotes->rewrites) {
                scoped_buffer rewritten = { 0 };
                struct span rest = span_of(url);

                if (!span_take_prefix(&rest, rewrite->value))
                        continue;
                buffer_printf(&rewritten, "%s%s", rewrite->subsection, rest.data);
                TRY(buffer_string(&rewritten) ? visit(context, buffer_string(&rewritten)) : -ENOMEM);
        }
        vector_each(prefix, &remotes->always_rewritten)
                is_used &= strncmp(url, *prefix, strlen(*prefix)) != 0;
        return is_used || git_url_parse(url).kind == GIT_URL_PATH ? visit(context, url) : 0;
}

struct classification {
        const struct plan *plan;
        enum git_reach worst;
};

static int classify_url(void *context, const char *url)
{
        struct classification *classification = context;
        enum git_reach reach = git_reach_of(classification->plan, url);

        if (reach > classification->worst)
                classification->worst = reach;
        return 0;
}

static enum git_reach classify_entry(const struct remotes *remotes, const struct git_entry *entry)
{
        struct classification classification = { remotes->plan, GIT_REACHABLE };

        return !entry->value || entry->spaced_value ||
                               each_rewritten_url(remotes, entry->value, classify_url, &classification) < 0
                       ? GIT_UNSAFE
                       : classification.worst;
}

/* git treats a name that matches no remote as a URL or a path. "." is the repository itself. */
static bool stands_for_url(const struct remotes *remotes, const struct git_entry *reference)
{
        return reference->spaced_value ||
               (strcmp(reference->value, ".") != 0 && !has_name(&remotes->defined, reference->value));
}

static bool is_defined_elsewhere(const struct git_plan *git, const char *path, const struct git_entry *url)
{
        for (const struct git_file *file = git->files; file; file = file->next)
                for (size_t i = 0; i < file->count && applies_to(file, path) && !is_own_config(file, path);
                     i++)
                        if (!git_key_compare(&file->entries[i], url))
                                return true;
        return false;
}

static void add_mark(struct buffer *marks, const char *name)
{
        /* The leading newline terminates a value whose last line ends in a backslash. */
        buffer_printf(marks, "\n[remote \"");
        for (; *name; name++)
                buffer_printf(marks, strchr("\"\\", *name) ? "\\%c" : "%c", *name);
        buffer_printf(marks, "\"]\n\t" GIT_MARK " = true\n");
}

static const struct git_entry *check_url(const struct remotes *old, const struct remotes *new,
                                         const struct git_entry *url, struct git_save *save)
{
        const char *name = url->subsection;
        bool is_new = !has_entry(old, url), is_remote = !strcmp(url->section, "remote");

        if (!is_new && !(is_remote && has_name(&old->marked, name)))
                return NULL;

        /* git pushes to all of a remote's URLs, so refuse a second one for a remote defined elsewhere. */
        enum git_reach reach = classify_entry(new, url);
        if (is_new && (reach == GIT_UNSAFE || is_defined_elsewhere(&new->plan->git, save->path, url)))
                return url;
        if (!is_remote || reach == GIT_REACHABLE)
                return NULL;
        /* If a branch already pushed to it before this save, the user has adopted the remote. */
        if (is_pushed_to(new, name) && (is_new || !is_pushed_to(old, name)))
                return is_new ? url : reference_to(new, name) ?: new->default_push;
        /* Any git command may fetch from a promisor remote, unasked. */
        const struct git_entry promisor = { .section = "remote", .subsection = name, .name = "promisor" },
                               filter = { .section = "remote",
                                          .subsection = name,
                                          .name = "partialclonefilter" };
        const struct git_entry *lazy = find(&new->entries, &promisor, git_key_compare)
                                               ?: find(&new->entries, &filter, git_key_compare);
        if (lazy && (is_new || !has_entry(old, lazy)))
                return lazy;
        if (!has_name(&new->marked, name))
                add_mark(save->marks, name);
        return NULL;
}

static const struct git_entry *check_entry(const struct remotes *old, const struct remotes *new,
                                           const struct git_entry *entry, struct git_save *save)
{
        if (git_entry_is_url(entry))
                return check_url(old, new, entry, save);
        /* Any key defines a remote, and `git fetch --all` uses the name of one without a URL as a path. */
        if (git_entry_is(entry, "remote.*.*"))
                return has_name(&new->defined, entry->subsection) ||
                                       (has_entry(old, entry) && !has_name(&old->defined, entry->subsection))
                               ? NULL
                               : entry;
        if (!is_reference(entry) || !stands_for_url(new, entry) ||
            (has_entry(old, entry) && stands_for_url(old, entry)))
                return NULL;

        /* `git branch -m` copies the user's own URL to the new branch name. */
        enum git_reach reach = classify_entry(new, entry);
        return reach == GIT_REACHABLE || (reach == GIT_UNREACHABLE && reference_to(old, entry->value))
                       ? NULL
                       : entry;
}

int git_check_save(const struct plan *plan, struct git_save *save)
{
        const struct git_entry *objection = git_config_objection(save->old, save->new, &save->own);
        scoped_remotes old = { plan };
        scoped_remotes new = { plan };

        TRY(gather(&old, save->path, save->old));
        TRY(gather(&new, save->path, save->new));
        vector_each(entry, &new.entries)
                if (!objection)
                        objection = check_entry(&old, &new, entry, save);
        if (objection)
                save->objection = *objection;
        return objection ? -EPERM : save->marks->failed ? -ENOMEM : 0;
}

int git_each_new_remote(const struct plan *plan, const char *path, const struct git_config *config,
                        git_remote_visitor *visit, void *context)
{
        scoped_remotes old = { plan };
        scoped_remotes new = { plan };

        TRY(gather(&old, path, NULL));
        TRY(gather(&new, path, config));
        vector_each(entry, &config->entries)
                if ((git_entry_is_url(entry) || (is_reference(entry) && stands_for_url(&new, entry))) &&
                    entry->value && !has_entry(&old, entry))
                        visit(context, entry, classify_entry(&new, entry));
        return 0;
}

struct local_search {
        git_path_visitor *visit;
        void *context;
        int outcome;
};

static int visit_if_local(void *context, const char *text)
{
        struct local_search *search = context;
        struct git_url url = git_url_parse(text);

        return search->outcome = url.kind == GIT_URL_PATH ? search->visit(search->context, url.path) : 0;
}

int git_each_local_remote(const struct plan *plan, const char *repository, git_path_visitor *visit,
                          void *context, struct error *error)
{
        struct local_search search = { visit, context };
        scoped_remotes remotes = { plan };
        char path[PATH_MAX];

        if (!path_join(path, repository, "config"))
                return 0;
        if (gather(&remotes, path, NULL) < 0)
                return fail_memory(error);
        vector_each(entry, &remotes.entries) {
                bool is_url = is_reference(entry) ? !has_url_anywhere(&remotes, entry->value)
                                                  : entry->value && git_entry_is(entry, "remote.*.*url");

                if (is_url && strcmp(entry->value, ".") != 0 &&
                    each_rewritten_url(&remotes, entry->value, visit_if_local, &search) < 0)
                        return search.outcome < 0 ? search.outcome : fail_memory(error);
        }
        return 0;
}
