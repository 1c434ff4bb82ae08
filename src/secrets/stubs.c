#include "secrets/stubs.h"

#include "base/path.h"
#include "base/probe.h"
#include "base/timespec.h"
#include "git/gitracy.h"

enum {
        MAX_STUBS = 100000
};

struct hidden_entry {
        const char *path;
        struct git_stat stat;
};

struct collector {
        struct stub_search *search;
        VECTOR(struct hidden_entry) entries;
        bool has_racy;
};

/* The command can write the index, and init creates these names. */
static bool is_safe_name(const char *name)
{
        struct span part;

        for (struct span rest = span_of(name); span_take_item(&rest, '/', &part);)
                if (!part.length || part.length > NAME_MAX || span_is_among(part, ". .. .git"))
                        return false;
        return *name && name[strlen(name) - 1] != '/';
}

static int collect(void *context, const char *name, const struct git_stat *entry)
{
        struct collector *collector = context;
        const struct stub_search *search = collector->search;
        char path[PATH_MAX];

        if (entry->is_sparse || !path_join(path, search->work_tree, name) ||
            !ancestry_find(search->hidden, path) || !is_safe_name(name) ||
            plan_decide(search->plan, path).access >= ACCESS_READ)
                return 0;
        if (collector->entries.count == MAX_STUBS)
                return fail(
                        search->error, E2BIG,
                        "cannot hide %s from git: more than the limit of %d tracked files are hidden; hide "
                        "fewer, or leave them out with git sparse-checkout",
                        ancestry_find(search->hidden, path)->path, MAX_STUBS);

        const char *copy = arena_string(&search->plan->arena, path);
        collector->has_racy |= S_ISREG(entry->mode) && entry->modified.tv_sec >= search->written;
        return !copy || vector_push(&collector->entries, (struct hidden_entry){ copy, *entry }) < 0
                       ? fail_memory(search->error)
                       : 0;
}

/*
 * git would commit any other target without an error, since no filter applies to links. The real one is shown
 * only if git has it too. Otherwise the stub stays a file, which git fails to read.
 */
static int fill_link(const struct stub_search *search, const struct git_stat *entry, struct stub *stub)
{
        scoped_fd link = open_canonical(stub->path, O_PATH | O_NOFOLLOW);
        char target[PATH_MAX];
        struct stat real = { 0 };

        if (!FOUND(probe(link >= 0 && fstat(link, &real) == 0, search->error)) ||
            real.st_size != entry->size || !timespec_equal(real.st_mtim, entry->modified))
                return 0;

        ssize_t length = readlinkat(link, "", target, sizeof(target));
        if (!FOUND(probe(length > 0, search->error)))
                return 0;
        stub->mode = S_IFLNK;
        stub->target = arena_copy(&search->plan->arena, target, (size_t)length);
        return stub->target ? 0 : fail_memory(search->error);
}

/* Returns whether a stub is needed. */
static int fill_file(const struct stub_search *search, const struct git_stat *entry, struct stub *stub)
{
        bool is_doubted = git_stat_is_doubted(entry, search->written);
        struct stat real;

        stub->mode |= entry->mode & S_IXUSR;
        if (is_doubted || span_is_among(span_of(path_name(stub->path)), ".gitignore .gitattributes"))
                stub->mode |= S_IRUSR | S_IRGRP | S_IROTH;
        /* A build may write the file anew. It still can't read zeros where the host has something else. */
        if (plan_decide(search->plan, stub->path).access == ACCESS_PRIVATE)
                stub->mode |= entry->is_empty ? S_IRUSR | S_IWUSR : S_IWUSR;
        if (!is_doubted && !entry->is_shared)
                return true;

        bool exists = FOUND(probe_lstat(stub->path, &real, search->error));
        /* A split index may have replaced or removed this entry; then the real file is the best guess. */
        if (entry->is_shared && exists) {
                stub->size = real.st_size;
                stub->modified = real.st_mtim;
        } else if (!exists || !FOUND(git_file_is_intact(entry, stub->path, &real, search->error))) {
                stub->size = entry->size || entry->is_empty ? entry->size : exists ? real.st_size : 1;
                stub->modified = UNMATCHED_TIME;
        }
        return exists || !entry->is_shared;
}

static void collector_free(struct collector *collector)
{
        vector_free(&collector->entries);
}

int stubs_plan(struct stub_search *search)
{
        scoped(collector_free) struct collector collector = { .search = search };
        struct plan *plan = search->plan;

        TRY(git_index_each(search->work_tree, collect, &collector, search->error));
        if (collector.has_racy && plan_decide(plan, search->index).access == ACCESS_WRITE)
                TRY(git_index_settle(search->work_tree, search->index, &search->written, search->error));
        vector_each(entry, &collector.entries) {
                struct stub stub = { .path = entry->path,
                                     .mode = S_IFREG,
                                     .size = entry->stat.size,
                                     .modified = entry->stat.modified };

                /* An empty directory is a submodule that is not checked out. */
                if ((entry->stat.mode & S_IFMT) == GIT_MODE_GITLINK)
                        stub.mode = S_IFDIR | 0755;
                else if (S_ISLNK(entry->stat.mode))
                        TRY(fill_link(search, &entry->stat, &stub));
                else if (!FOUND(fill_file(search, &entry->stat, &stub)))
                        continue;
                if (vector_push(&plan->view.stubs, stub) < 0)
                        return fail_memory(search->error);
        }
        return 0;
}
