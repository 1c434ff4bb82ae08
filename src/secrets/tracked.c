/*
 * Each masked file in a work tree gets a clean filter (gitattributes(5)) that answers with what the index
 * has, and so fails for a file that is not tracked. It is named in info/attributes, which outranks the
 * project's own filters, such as git-crypt's. A tracked file's copy also gets the size and time that the
 * index has, so that git mostly doesn't even look, and `reset --hard` and `stash` leave it alone. A hidden
 * file gets a stub.
 */
#include "secrets/tracked.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/text.h"
#include "config/place.h"
#include "git/gitdir.h"
#include "git/gitracy.h"
#include "plan/system.h"
#include "secrets/masks.h"
#include "secrets/stubs.h"
#include "workspace/placeholder.h"

enum {
        MAX_LIST_SIZE = 1 << 20
};

static const char *const filter_settings[] = {
        /* git quotes a filter that has failed, so its comment tells the user why. */
        ("filter.cordon.clean=git cat-file blob :0:%f 2>/dev/null # cordon hides its secrets, so add it "
         "outside"),
        "filter.cordon.smudge=cat",
        "filter.cordon.required=true",
};
/* The copy has another inode and ctime. */
static const char *const stat_settings[] = { "core.checkStat=minimal", "core.trustctime=false" };

/* A masked file, or the top of what is hidden. */
struct guarded {
        const char *work_tree, *path;
        const struct masked_file *masked; /* or NULL */
        bool is_directory;
};

struct guard {
        struct plan *plan;
        struct policy *policy;
        VECTOR(struct guarded) files;
        bool has_filter, has_tracked;
        struct error *error;

        /* For the current work tree. */
        const char *work_tree;
        const struct guarded *first, *end;
        time_t written; /* the index's mtime */
        struct buffer gitignore, attributes, excludes;
        VECTOR(struct git_query) queries;
        ancestry hidden;
        string_list stubbed;
        bool lacks_mount_point;
};

/* Anchored, and with a ? for each byte that a pattern or a line would take for something else. */
static void add_pattern(struct buffer *out, const char *name)
{
        buffer_printf(out, "\n/");
        for (; *name; name++)
                buffer_add(out, (unsigned char)*name <= ' ' || strchr("*[\\\"", *name) ? "?" : name, 1);
}

/* Saves a mount over info/exclude in the commonest case: the top .gitignore has a pattern for the name. */
static bool is_plainly_ignored(struct span gitignore, const char *name)
{
        bool is_ignored = false;
        struct span line;

        while (span_take_item(&gitignore, '\n', &line)) {
                bool is_negated = span_take_prefix(&line, "!"), is_anchored = span_take_prefix(&line, "/");

                /* git drops a CR and then spaces from the end. Any other blank is part of the pattern. */
                line.length -= line.length && line.data[line.length - 1] == '\r';
                while (line.length && line.data[line.length - 1] == ' ')
                        line.length--;
                if (text_matches(line, span_of(path_name(name))) && !(is_anchored && strchr(name, '/')))
                        is_ignored = !is_negated;
        }
        return is_ignored;
}

static void exclude(struct guard *guard, const char *name)
{
        if (!is_plainly_ignored(buffer_span(&guard->gitignore), name))
                add_pattern(&guard->excludes, name);
}

static void add_filter(struct guard *guard, const char *name, const char *encoding)
{
        add_pattern(&guard->attributes, name);
        buffer_printf(&guard->attributes, " filter=cordon -text -ident !eol %s", encoding);
        guard->has_filter = true;
}

/* Gives a tracked file's masked copy the size and mtime at which git takes it for unchanged. */
static int match_index_entry(struct guard *guard, const struct masked_file *file,
                             const struct git_stat *entry)
{
        struct plan *plan = guard->plan;
        struct stat *like = arena_alloc(&plan->arena, sizeof(*like));

        if (!like)
                return fail_memory(guard->error);
        if (stat(file->path, like) < 0)
                return fail_errno(guard->error, "cannot look at %s", file->path);

        bool is_doubted = git_stat_is_doubted(entry, guard->written);
        if (!entry->is_shared &&
            !(is_doubted ? FOUND(git_file_is_intact(entry, file->path, like, guard->error))
                         : git_stat_is_current(entry, like))) {
                bool fits = entry->size >= file->shown->length && entry->size <= MAX_LIST_SIZE;

                like->st_size = fits ? entry->size : like->st_size;
                like->st_mtim = fits && !is_doubted ? entry->modified : UNMATCHED_TIME;
                like->st_mode = (like->st_mode & ~(mode_t)S_IXUSR) | (entry->mode & S_IXUSR);
        }
        if ((size_t)like->st_size > file->shown->length && like->st_size <= MAX_LIST_SIZE) {
                char *padded = arena_alloc(&plan->arena, (size_t)like->st_size);

                if (!padded)
                        return fail_memory(guard->error);
                memcpy(memset(padded, '\n', (size_t)like->st_size), file->shown->data, file->shown->length);
                *file->shown = (struct span){ padded, (size_t)like->st_size };
        }
        vector_each(mount, &plan->view.mounts)
                if (mount->bytes == file->shown)
                        mount->like = like;
        guard->has_tracked = true;
        return 0;
}

static bool has_mount(const struct plan *plan, const char *path)
{
        vector_each(mount, &plan->view.mounts)
                if (!strcmp(mount->path, path))
                        return true;
        return false;
}

static int show_text(struct guard *guard, const char *path, struct buffer *text)
{
        struct arena *arena = &guard->plan->arena;
        const struct mount mount = { .path = arena_string(arena, path),
                                     .kind = MOUNT_TEXT,
                                     .access = ACCESS_READ,
                                     .text = buffer_string(text) ? arena_string(arena, buffer_string(text))
                                                                 : NULL };

        return !mount.path || !mount.text || vector_push(&guard->plan->view.mounts, mount) < 0
                       ? fail_memory(guard->error)
                       : 0;
}

/*
 * With --no-placeholders an absent file of info/ has no mount point. So a read-only directory of ours takes
 * the place of info/, with copies of what git reads there.
 */
static int replace_info(struct guard *guard, const char *dir)
{
        static const char *const names[] = { "attributes", "exclude", "grafts", "sparse-checkout" };
        struct plan *plan = guard->plan;
        const struct mount info = { .path = arena_printf(&plan->arena, "%s/info", dir),
                                    .kind = MOUNT_EMPTY,
                                    .access = ACCESS_READ,
                                    .is_directory = true };
        char path[PATH_MAX];
        struct stat status;

        if (!info.path)
                return fail_memory(guard->error);
        if (!FOUND(probe_lstat(info.path, &status, guard->error)) || !S_ISDIR(status.st_mode))
                return fail(guard->error, ENOENT,
                            "cannot keep hidden and masked files out of commits: with --no-placeholders, the "
                            "directory %s must exist",
                            info.path);
        array_each(name, names) {
                scoped_buffer text = { 0 };

                if (path_join(path, info.path, *name) && !has_mount(plan, path) &&
                    plan_decide(plan, path).access >= ACCESS_READ &&
                    FOUND(probe_lstat(path, &status, guard->error)) && S_ISREG(status.st_mode) &&
                    FOUND(probe_read(&text, path, MAX_LIST_SIZE, guard->error)))
                        TRY(show_text(guard, path, &text));
        }
        return vector_push(&plan->view.mounts, info) < 0 ? fail_memory(guard->error) : 0;
}

/* Shows a file of the git directory with more lines. The host's stays as it is. */
static int extend(struct guard *guard, const char *dir, const char *name, struct buffer *lines)
{
        const struct origin origin = { .layer = LAYER_BASE,
                                       .file = "keeping masked files out of commits",
                                       .literal = true };
        struct plan *plan = guard->plan;
        scoped_resolved resolved = { 0 };
        scoped_buffer text = { 0 };
        char path[PATH_MAX];

        if (!buffer_length(lines) || !path_join(path, dir, name))
                return lines->failed ? fail_memory(guard->error) : 0;
        TRY(resolve(&resolved, path, guard->error));

        int outcome = buffer_read_file(&text, AT_FDCWD, resolved.path, MAX_LIST_SIZE);
        TRY(probe_outcome(outcome, guard->error));
        if ((outcome < 0 && outcome != -ENOENT) || plan_decide(plan, resolved.path).access < ACCESS_READ ||
            (resolved.links.count && (outcome < 0 || masks_file(plan, resolved.path))))
                return fail(guard->error, EINVAL,
                            "cannot use %s to keep masked files out of commits; move it away", path);
        /* What can't be created here can't be committed to either. */
        if (outcome < 0 && (plan_decide(plan, resolved.path).access != ACCESS_WRITE ||
                            !FOUND(probe_access(dir, W_OK, guard->error))))
                return 0;
        buffer_add_span(&text, buffer_span(lines));
        buffer_printf(&text, "\n");
        TRY(policy_add(guard->policy, DENY_WRITE, span_of(path), &origin, guard->error));
        TRY(plan_deny(plan, path, policy_rule(guard->policy, DENY_WRITE), guard->error));

        struct path_rule *entry = &plan->rules.items[plan->rules.count - 1];
        entry->placeholder = PLACEHOLDER_COMMENT;
        guard->lacks_mount_point |= outcome < 0 && policy_number(guard->policy, NO_PLACEHOLDERS);
        return lines->failed ? fail_memory(guard->error) : show_text(guard, entry->path, &text);
}

static int guard_masked_files(struct guard *guard)
{
        size_t asked = 0;

        for (const struct guarded *file = guard->first; file < guard->end; file++)
                if (file->masked &&
                    vector_push(&guard->queries,
                                (struct git_query){
                                        .name = span_of(path_below(file->path, guard->work_tree)) }) < 0)
                        return fail_memory(guard->error);
        if (guard->queries.count)
                TRY(git_index_look_up(guard->work_tree, guard->queries.items, guard->queries.count,
                                      guard->error));
        for (const struct guarded *file = guard->first; file < guard->end && asked < guard->queries.count;
             file++) {
                if (!file->masked)
                        continue;

                const struct git_query *query = &guard->queries.items[asked++];
                if (query->is_listed) {
                        add_filter(guard, query->name.data, "!working-tree-encoding");
                        TRY(match_index_entry(guard, file->masked, &query->stat));
                } else {
                        /* The unknown encoding also stops a git whose environment lacks the filter. */
                        add_filter(guard, query->name.data, "working-tree-encoding=hidden-by-cordon");
                        exclude(guard, query->name.data);
                }
        }
        return 0;
}

static int guard_hidden_files(struct guard *guard, const char *index, bool has_attributes)
{
        struct view_tables *view = &guard->plan->view;
        size_t first = view->stubs.count;
        struct stub_search search = { .plan = guard->plan,
                                      .work_tree = guard->work_tree,
                                      .index = index,
                                      .written = guard->written,
                                      .hidden = &guard->hidden,
                                      .error = guard->error };

        for (const struct guarded *file = guard->first; file < guard->end; file++)
                if (!file->masked && vector_push(&guard->hidden, (struct ancestor){ .path = file->path }) < 0)
                        return fail_memory(guard->error);
        if (!guard->hidden.count)
                return 0;
        ancestry_sort(&guard->hidden);
        TRY(stubs_plan(&search));
        guard->written = search.written;
        for (size_t i = first; i < view->stubs.count; i++) {
                struct stub *stub = &view->stubs.items[i];

                /* Without the filter, git would take a readable stub's zeros for the contents. */
                if (S_ISREG(stub->mode) && !has_attributes)
                        stub->mode &= S_IFMT | S_IWUSR | S_IXUSR;
                if (S_ISREG(stub->mode) && stub->mode & S_IRUSR)
                        add_filter(guard, path_below(stub->path, guard->work_tree), "!working-tree-encoding");
                if (vector_push(&guard->stubbed, stub->path) < 0)
                        return fail_memory(guard->error);
                guard->has_tracked = true;
        }
        vector_sort(&guard->stubbed, compare_strings);
        /* `git add -A` fails on an untracked file that it can't read. */
        for (const struct guarded *file = guard->first; file < guard->end; file++)
                if (!file->masked && !file->is_directory &&
                    !(guard->stubbed.count && bsearch(&file->path, guard->stubbed.items, guard->stubbed.count,
                                                      sizeof(file->path), compare_strings)))
                        exclude(guard, path_below(file->path, guard->work_tree));
        return 0;
}

static int guard_work_tree(struct guard *guard)
{
        struct plan *plan = guard->plan;
        const char *work_tree = guard->work_tree;
        char own[PATH_MAX], dir[PATH_MAX], path[PATH_MAX];
        struct stat index;

        if (!FOUND(git_directory_of(work_tree, own, guard->error)) ||
            plan_decide(plan, own).access < ACCESS_READ)
                return 0;
        if (!FOUND(git_shared_directory(work_tree, dir, guard->error)))
                path_set(dir, own);

        bool can_commit = plan_decide(plan, dir).access >= ACCESS_OVERLAY;
        if (can_commit && path_join(path, work_tree, ".gitignore"))
                TRY(probe_read(&guard->gitignore, path, MAX_LIST_SIZE, guard->error));
        if (!path_join(path, own, "index"))
                return fail(guard->error, ENAMETOOLONG, "cannot read the index in %s: the path is too long",
                            own);
        guard->written = FOUND(probe_stat(path, &index, guard->error)) ? index.st_mtim.tv_sec : 0;
        TRY(guard_hidden_files(guard, path, can_commit));
        if (!can_commit)
                return 0;
        TRY(guard_masked_files(guard));
        /* A placeholder's own line goes into the host's info/exclude, which is about to be covered. */
        vector_each(entry, &plan->rules)
                if (buffer_length(&guard->excludes) && entry->setting == DENY_WRITE &&
                    !rule_is_built_in(entry->rule) && path_is_within(entry->path, work_tree) &&
                    !FOUND(placeholder_probe_real(entry->path, guard->error)))
                        add_pattern(&guard->excludes, path_below(entry->path, work_tree));
        TRY(extend(guard, dir, "info/attributes", &guard->attributes));
        TRY(extend(guard, dir, "info/exclude", &guard->excludes));
        return guard->lacks_mount_point ? replace_info(guard, dir) : 0;
}

static bool are_siblings(const char *a, const char *b)
{
        size_t length = (size_t)(path_name(a) - a);

        return (size_t)(path_name(b) - b) == length && !memcmp(a, b, length);
}

/* Skips a file that is in no work tree. */
static int add_file(struct guard *guard, struct guarded file)
{
        const struct guarded *last = guard->files.count ? &guard->files.items[guard->files.count - 1] : NULL;
        char work_tree[PATH_MAX];

        if (last && are_siblings(last->path, file.path)) {
                file.work_tree = last->work_tree;
        } else {
                if (!FOUND(place_find_work_tree_of(&guard->policy->place, file.path, work_tree,
                                                   guard->error)))
                        return 0;
                file.work_tree = arena_string(&guard->plan->arena, work_tree);
        }
        return !file.work_tree || vector_push(&guard->files, file) < 0 ? fail_memory(guard->error) : 0;
}

/* Only in the project, and where the command can write: elsewhere nothing can be committed. */
static int find_hidden_files(struct guard *guard)
{
        const struct plan *plan = guard->plan;
        const struct place *place = &guard->policy->place;
        const char *last = "";
        char above[PATH_MAX];
        struct stat status;

        vector_each(entry, &plan->rules) {
                bool is_tmpfs = entry->setting == TMPFS && !rule_is_built_in(entry->rule);

                if ((entry->setting != DENY_READ && !is_tmpfs) || !strcmp(entry->path, last) ||
                    system_owns(entry->path) || !path_set(above, entry->path) || !path_strip_name(above) ||
                    place_is_broad(place, above))
                        continue;
                last = entry->path;
                if (plan_decide(plan, above).access >=
                            (is_in_project(place, above) ? ACCESS_READ : ACCESS_OVERLAY) &&
                    plan_decide(plan, entry->path).access < ACCESS_READ &&
                    FOUND(probe_lstat(entry->path, &status, guard->error)))
                        TRY(add_file(guard, (struct guarded){ .path = entry->path,
                                                              .is_directory = S_ISDIR(status.st_mode) }));
        }

        const struct guarded whole = { .work_tree = place->project,
                                       .path = place->project,
                                       .is_directory = true };
        return is_in_project(place, place->project) &&
                               plan_decide(plan, place->project).access == ACCESS_HIDDEN &&
                               vector_push(&guard->files, whole) < 0
                       ? fail_memory(guard->error)
                       : 0;
}

static int compare_files(const void *first, const void *second)
{
        const struct guarded *a = first, *b = second;
        int order = strcmp(a->work_tree, b->work_tree);

        return order ? order : strcmp(a->path, b->path);
}

static void forget_work_tree(struct guard *guard)
{
        buffer_free(&guard->gitignore);
        buffer_free(&guard->attributes);
        buffer_free(&guard->excludes);
        vector_free(&guard->queries);
        vector_free(&guard->hidden);
        vector_free(&guard->stubbed);
        guard->lacks_mount_point = false;
}

static void guard_free(struct guard *guard)
{
        forget_work_tree(guard);
        vector_free(&guard->files);
}

int tracked_guard(struct plan *plan, struct policy *policy, struct error *error)
{
        scoped(guard_free) struct guard guard = { .plan = plan, .policy = policy, .error = error };
        int outcome = 0;

        vector_each(file, &plan->masks->files)
                TRY(add_file(&guard, (struct guarded){ .path = file->path, .masked = file }));
        if (!is_dry_run(policy))
                TRY(find_hidden_files(&guard));
        vector_sort(&guard.files, compare_files);
        for (size_t i = 0; i < guard.files.count;) {
                guard.first = &guard.files.items[i];
                guard.work_tree = guard.first->work_tree;
                while (i < guard.files.count && !strcmp(guard.files.items[i].work_tree, guard.work_tree))
                        i++;
                guard.end = guard.files.items + i;
                TRY(guard_work_tree(&guard));
                forget_work_tree(&guard);
        }
        array_each(setting, filter_settings)
                outcome |= guard.has_filter ? vector_push(&plan->env.git_settings, *setting) : 0;
        array_each(setting, stat_settings)
                outcome |= guard.has_tracked ? vector_push(&plan->env.git_settings, *setting) : 0;
        plan_sort(plan);
        return outcome < 0 ? fail_memory(error) : 0;
}
