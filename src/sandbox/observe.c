#include "sandbox/observe.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/path.h"
#include "plan/placeholder.h"
#include "plan/system.h"
#include "sandbox/gitsave.h"

enum {
        NO = -1
};

enum effect {
        OPENS,   /* reads or writes, as its flags say */
        CREATES, /* fails anyway if the name exists */
        REMOVES,
        CHANGES, /* follows a symlink */
        MOVES,   /* removes this path and replaces the next */
};

/* Which arguments hold the directory, the path and the flags. */
static const struct file_call {
        const char *name;
        enum effect effect;
        int dir, path, flags;
} file_calls[] = {
        { "open", OPENS, NO, 0, 1 },     { "openat", OPENS, 0, 1, 2 },    { "creat", OPENS, NO, 0, NO },
        { "mkdir", CREATES, NO, 0 },     { "mkdirat", CREATES, 0, 1 },    { "mknod", CREATES, NO, 0 },
        { "mknodat", CREATES, 0, 1 },    { "link", CREATES, NO, 1 },      { "linkat", CREATES, 2, 3 },
        { "symlink", CREATES, NO, 1 },   { "symlinkat", CREATES, 1, 2 },  { "unlink", REMOVES, NO, 0 },
        { "unlinkat", REMOVES, 0, 1 },   { "rmdir", REMOVES, NO, 0 },     { "truncate", CHANGES, NO, 0 },
        { "chmod", CHANGES, NO, 0 },     { "fchmodat", CHANGES, 0, 1 },   { "rename", MOVES, NO, 0, NO },
        { "renameat", MOVES, 0, 1, NO }, { "renameat2", MOVES, 0, 1, 4 },
};

/* Makes a path canonical as far as it exists. Returns how many names are missing, or a negative errno. */
static int locate(const struct call *call, const struct call_path *named, bool follow, char *path,
                  struct stat *status)
{
        char front[PATH_MAX];
        size_t length = strlen(named->text);

        path_set(front, named->text);
        for (int missing = 0;; missing++) {
                scoped_fd fd =
                        call_open(call, named->dir, length ? front : ".", follow || missing ? 0 : O_NOFOLLOW);
                const char *rest = named->text + length;

                if (fd >= 0) {
                        if (fstat(fd, status) < 0 || !fd_location(fd, path) || path[0] != '/' ||
                            strstr(rest, "..") || !path_append(path, rest))
                                return -EINVAL;
                        for (length = strlen(path); length > 1 && path[length - 1] == '/';)
                                path[--length] = '\0';
                        return missing;
                }
                if (fd != -ENOENT || !length)
                        return fd;
                while (length && front[length - 1] == '/')
                        length--;
                while (length && front[length - 1] != '/')
                        length--;
                front[length] = '\0';
        }
}

static bool is_git(const struct call *call)
{
        scoped_buffer name = { 0 };
        char path[64];

        snprintf(path, sizeof(path), "%s/comm", call->proc);
        return buffer_read_file(&name, AT_FDCWD, path, 64) == 0 && span_is(buffer_span(&name), "git\n");
}

static void observe(struct init *init, const struct call *call, const struct call_path *named,
                    enum effect effect, int flags)
{
        bool writes = effect != OPENS || (flags & O_ACCMODE) != O_RDONLY || flags & O_CREAT;
        bool creates = effect == CREATES || (effect == OPENS && flags & O_CREAT);
        struct stat status;
        char path[PATH_MAX];
        int missing = locate(call, named, effect == OPENS || effect == CHANGES, path, &status);

        if (missing < 0 || system_owns(path) || flags & O_PATH)
                return;

        struct path_verdict verdict = plan_decide(init->plan, path);
        if (!writes && (verdict.access == ACCESS_HIDDEN || (verdict.access == ACCESS_PRIVATE && missing)))
                init_tell(init, NEWS_REFUSED, REFUSED_READ, path, -1);
        if (!writes || verdict.access >= ACCESS_OVERLAY || verdict.access == ACCESS_PRIVATE)
                return;
        /* In place, these are not refused, but compared afterwards. */
        vector_each(open, &init->plan->compared)
                if (path_is_within(path, *open))
                        return;
        /* What would have failed anyway is no refusal. */
        if (verdict.access == ACCESS_READ &&
            (missing > creates || (!missing && (effect == CREATES || flags & O_EXCL))))
                return;

        /* To put a file where a placeholder is, git starts with the marker in it. */
        if (verdict.rule && path_is_within(path, verdict.rule->text) &&
            placeholder_is_planned(init->plan, verdict.rule->text) && !strcmp(path_name(path), ".gitignore"))
                path_strip_name(path);
        if (verdict.rule && rule_is_built_in(verdict.rule) && is_git(call))
                init_tell(init, NEWS_REFUSED, REFUSED_CHECKOUT, path, -1);
        else if (notify_observes(init))
                init_tell(init, NEWS_REFUSED,
                          !strncmp(call->name, "mkdir", 5) ? REFUSED_MKDIR : REFUSED_WRITE, path, -1);
}

static int read_path(const struct call *call, int dir, int path, struct call_path *named)
{
        named->dir = dir == NO ? AT_FDCWD : (int)call->arguments[dir];
        return call_read_string(call, call->arguments[path], named->text, sizeof(named->text));
}

int observe_file_call(struct init *init, const struct call *call)
{
        const struct file_call *known = file_calls;
        struct call_path first, second;

        while (strcmp(known->name, call->name) != 0)
                if (++known == file_calls + COUNT(file_calls))
                        return -ENOSYS;
        if (read_path(call, known->dir, known->path, &first) < 0)
                return CALL_CONTINUE;

        if (known->effect != MOVES) {
                int flags = known->effect != OPENS ? 0
                            : known->flags == NO   ? O_WRONLY | O_CREAT
                                                   : (int)call->arguments[known->flags];

                if (notify_observes(init) || (!init->plan->is_in_place && is_git(call)))
                        observe(init, call, &first, known->effect, flags);
                return CALL_CONTINUE;
        }

        if (read_path(call, known->dir == NO ? NO : 2, known->dir == NO ? 1 : 3, &second) < 0)
                return CALL_CONTINUE;

        int result = !init->plan->is_in_place && (known->flags == NO || !call->arguments[known->flags])
                             ? git_save_config(init, call, &first, &second)
                             : CALL_CONTINUE;
        if (result == CALL_CONTINUE && notify_observes(init)) {
                observe(init, call, &first, REMOVES, 0);
                observe(init, call, &second, OPENS, O_WRONLY | O_CREAT | O_NOFOLLOW);
        }
        return result;
}
