#include "plan/gitindex.h"

#include <fcntl.h>

#include "base/buffer.h"
#include "base/path.h"
#include "plan/git.h"

enum {
        LARGEST_INDEX = 1 << 30,
        MOST_INDEXES = 1000,
        TYPE = 0170000,
        GITLINK = 0160000
};

struct reader {
        gitlink_visitor *visit;
        void *context;
        size_t indexes; /* a repository can list itself */
};

static size_t hash_size(const char *work_tree)
{
        scoped_git_config config = { 0 };
        char dir[PATH_MAX];

        if (git_shared_directory(work_tree, dir) && path_append(dir, "config") &&
            git_read_config(&config, dir) >= 0)
                vector_each(entry, &config.entries)
                        if (git_entry_is(entry, "extensions.objectformat") && entry->value &&
                            !strcmp(entry->value, "sha256"))
                                return 32;
        return 20;
}

/* See gitformat-index(5). From version 4, `name` starts as the entry before's, and some of that is kept. */
static bool take_index_entry(struct span *rest, uint32_t version, size_t hash, uint32_t *mode,
                             struct buffer *name)
{
        enum {
                BEFORE_MODE = 24,
                AFTER_MODE = 12,
                HAS_MORE_FLAGS = 0x4000,
                MORE_FOLLOWS = 0x80
        };
        size_t start = rest->length, dropped = buffer_length(name);
        uint32_t flags, byte = MORE_FOLLOWS;
        struct span added;

        if (!span_take(rest, BEFORE_MODE, NULL) || !span_take_number(rest, 4, mode) ||
            !span_take(rest, AFTER_MODE + hash, NULL) || !span_take_number(rest, 2, &flags) ||
            !span_take(rest, flags & HAS_MORE_FLAGS ? 2 : 0, NULL))
                return false;
        if (version >= 4)
                for (dropped = SIZE_MAX; byte & MORE_FOLLOWS && span_take_number(rest, 1, &byte);)
                        dropped = (dropped + 1) << 7 | (byte & 0x7f);
        if (dropped > buffer_length(name) || !span_take_until(rest, '\0', &added))
                return false;
        name->end -= dropped;
        buffer_add_span(name, added);
        return version >= 4 || span_take(rest, (8 - (start - rest->length) % 8) % 8, NULL);
}

static int read_work_tree(struct reader *reader, const char *work_tree);

static int read_index(struct reader *reader, const char *work_tree, int dir, const char *file)
{
        scoped_buffer index = { 0 };
        scoped_buffer name = { 0 };
        uint32_t version, count, mode;
        char path[PATH_MAX];

        if (++reader->indexes > MOST_INDEXES || buffer_read_file(&index, dir, file, LARGEST_INDEX) < 0)
                return 0;

        struct span rest = buffer_span(&index);
        if (!span_take_prefix(&rest, "DIRC") || !span_take_number(&rest, 4, &version) ||
            !span_take_number(&rest, 4, &count))
                return 0;
        for (size_t hash = hash_size(work_tree);
             count && take_index_entry(&rest, version, hash, &mode, &name); count--) {
                const char *link = (mode & TYPE) == GITLINK ? buffer_string(&name) : NULL;

                if (!link || !*link || *link == '/' || !path_join(path, work_tree, link) ||
                    strstr(path, "/../") || !strcmp(path_name(path), ".."))
                        continue;
                TRY(reader->visit(reader->context, path));
                TRY(read_work_tree(reader, path));
        }
        return 0;
}

/* A split index keeps most of its entries in a second file. */
static int read_work_tree(struct reader *reader, const char *work_tree)
{
        char dir[PATH_MAX];
        scoped_dir listing = git_directory_of(work_tree, dir) ? opendir(dir) : NULL;

        for (const struct dirent *entry; listing && (entry = next_entry(listing));)
                if (!strcmp(entry->d_name, "index") ||
                    !strncmp(entry->d_name, "sharedindex.", strlen("sharedindex.")))
                        TRY(read_index(reader, work_tree, dirfd(listing), entry->d_name));
        return 0;
}

int git_each_gitlink(const char *work_tree, gitlink_visitor *visit, void *context)
{
        return read_work_tree(&(struct reader){ visit, context }, work_tree);
}
