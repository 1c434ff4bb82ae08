#include "plan/git.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/path.h"
#include "plan/placeholder.h"

enum {
        DEEPEST_MODULE = 16
};

static bool has(const char *dir, const char *name)
{
        char path[PATH_MAX];

        return path_join(path, dir, name) && path_is_real(path);
}

bool git_is_directory(const char *dir)
{
        return has(dir, "HEAD") && ((has(dir, "objects") && has(dir, "refs")) || has(dir, "commondir"));
}

static bool resolve_from(const char *dir, const char *path, char *canonical)
{
        char joined[PATH_MAX];

        return path_join(joined, dir, path) && realpath(joined, canonical);
}

/* Follows a file that holds one path, behind a prefix. */
static bool follow_pointer(const char *dir, const char *name, const char *prefix, char *canonical)
{
        scoped_buffer text = { 0 };
        char path[PATH_MAX];
        struct span line = { "", 0 };

        if (!path_join(path, dir, name) || buffer_read_file(&text, AT_FDCWD, path, PATH_MAX) < 0)
                return false;

        struct span rest = buffer_span(&text);
        return span_take_prefix(&rest, prefix) && span_take_item(&rest, '\n', &line) &&
               span_to_string(span_trim(line), path, sizeof(path)) && resolve_from(dir, path, canonical);
}

bool git_directory_of(const char *work_tree, char *dir)
{
        return (follow_pointer(work_tree, ".git", "gitdir: ", dir) || resolve_from(work_tree, ".git", dir)) &&
               has(dir, "HEAD");
}

int git_read_config(struct git_config *config, const char *path)
{
        scoped_buffer text = { 0 };
        int outcome = buffer_read_file(&text, AT_FDCWD, path, LARGEST_GIT_CONFIG);

        if (outcome < 0)
                return outcome == -EFBIG || outcome == -ENOMEM ? outcome : 0;
        return git_config_parse(config, buffer_span(&text));
}

static bool is_submodule_of(const char *dir, const char *work_tree)
{
        scoped_git_config config = { 0 };
        char path[PATH_MAX];

        if (path_join(path, dir, "config") && git_read_config(&config, path) >= 0)
                vector_each(entry, &config.entries)
                        if (git_entry_is(entry, "core.worktree") && entry->value)
                                return resolve_from(dir, entry->value, path) && !strcmp(path, work_tree);
        return false;
}

bool git_shared_directory(const char *work_tree, char *shared)
{
        char own[PATH_MAX], back[PATH_MAX];

        if (!git_directory_of(work_tree, shared) || !path_join(own, work_tree, ".git"))
                return false;
        if (!strcmp(shared, own) || is_submodule_of(shared, work_tree))
                return git_is_directory(shared);
        /* By its place, and not by its commondir, which is one more pointer. */
        return follow_pointer(shared, "gitdir", "", back) && !strcmp(back, own) && path_strip_name(shared) &&
               !strcmp(path_name(shared), "worktrees") && path_strip_name(shared) && git_is_directory(shared);
}

static int visit_repository(const char *dir, unsigned depth, git_visitor *visit, void *context);

/* A submodule's name may hold slashes, so under modules/ there are plain directories too. */
static int visit_children(const char *parent, const char *name, enum git_role role, unsigned depth,
                          git_visitor *visit, void *context)
{
        char dir[PATH_MAX], child[PATH_MAX];
        scoped_dir listing = depth < DEEPEST_MODULE && path_join(dir, parent, name) ? opendir(dir) : NULL;

        for (const struct dirent *entry; listing && (entry = next_entry(listing));) {
                if (entry_type(listing, entry) != DT_DIR || !path_join(child, dir, entry->d_name))
                        continue;
                if (role == GIT_WORKTREE)
                        TRY(visit(context, child, role));
                else if (has(child, "HEAD") || has(child, "config"))
                        TRY(visit_repository(child, depth + 1, visit, context));
                else
                        TRY(visit_children(child, "", role, depth + 1, visit, context));
        }
        return 0;
}

static int visit_repository(const char *dir, unsigned depth, git_visitor *visit, void *context)
{
        TRY(visit(context, dir, GIT_REPOSITORY));
        TRY(visit_children(dir, "worktrees", GIT_WORKTREE, depth, visit, context));
        return visit_children(dir, "modules", GIT_REPOSITORY, depth, visit, context);
}

int git_each_directory(const char *dir, git_visitor *visit, void *context)
{
        char common[PATH_MAX];

        if (!follow_pointer(dir, "commondir", "", common) || !strcmp(common, dir))
                return visit_repository(dir, 0, visit, context);
        TRY(visit(context, dir, GIT_WORKTREE));
        TRY(visit_children(dir, "modules", GIT_REPOSITORY, 0, visit, context));
        return visit_repository(common, 0, visit, context);
}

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

int git_each_gitlink(const char *work_tree, int (*visit)(void *context, const char *path), void *context)
{
        enum {
                LARGEST_INDEX = 1 << 30,
                TYPE = 0170000,
                GITLINK = 0160000
        };
        scoped_buffer index = { 0 };
        scoped_buffer name = { 0 };
        uint32_t version, count, mode;
        char path[PATH_MAX];

        if (!git_directory_of(work_tree, path) || !path_append(path, "index") ||
            buffer_read_file(&index, AT_FDCWD, path, LARGEST_INDEX) < 0)
                return 0;

        struct span rest = buffer_span(&index);
        if (!span_take_prefix(&rest, "DIRC") || !span_take_number(&rest, 4, &version) ||
            !span_take_number(&rest, 4, &count))
                return 0;
        for (size_t hash = hash_size(work_tree);
             count && take_index_entry(&rest, version, hash, &mode, &name); count--) {
                const char *link = (mode & TYPE) == GITLINK ? buffer_string(&name) : NULL;

                if (link && link[0] != '/' && !strstr(link, "../") && path_join(path, work_tree, link))
                        TRY(visit(context, path));
        }
        return 0;
}
