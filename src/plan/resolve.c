#include "plan/resolve.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/probe.h"

enum {
        MAX_LINKS = 40 /* the kernel's MAXSYMLINKS */
};

void resolved_free(struct resolved *resolved)
{
        vector_free(&resolved->links);
        arena_free(&resolved->arena);
}

int lstat_even_stale(const char *path, struct stat *status)
{
        if (lstat(path, status) == 0)
                return 0;
        if (errno == ENOENT || is_resource_error(errno))
                return -1;

        int code = errno;
        scoped_fd any = open_canonical(path, O_PATH);
        scoped_fd dir = any < 0 ? -1 : open_canonical(path, O_PATH | O_DIRECTORY);
        if (dir < 0 && is_resource_error(errno))
                return -1;
        *status = (struct stat){ .st_mode = dir < 0 ? S_IFREG : S_IFDIR,
                                 .st_uid = code == EACCES ? (uid_t)-1 : geteuid() };
        errno = code;
        return any < 0 ? -1 : 0;
}

int check_creatable(const char *path)
{
        char dir[PATH_MAX];

        for (bool more = path_set(dir, path); more; more = path_strip_name(dir)) {
                scoped_fd found = open_canonical(dir, O_PATH | O_DIRECTORY);

                if (found >= 0)
                        return strcmp(dir, path) ? access(dir, W_OK | X_OK) : 0;
                if (errno != ENOENT)
                        break;
        }
        return -1;
}

/* Replaces the link at the end of the path by its target, which goes in front of what is left to walk. */
static int follow(struct resolved *resolved, struct span *rest, struct error *error)
{
        char target[PATH_MAX];
        ssize_t length = readlink(resolved->path, target, sizeof(target));

        if (!FOUND(probe(length > 0, error)) || resolved->links.count == MAX_LINKS ||
            path_is_within(resolved->path, "/proc")) {
                resolved->state = PATH_NOWHERE;
                return 0;
        }

        const char *link = arena_string(&resolved->arena, resolved->path);
        const char *next = arena_printf(&resolved->arena, "%.*s/%.*s", (int)length, target, SPAN_ARGS(*rest));
        if (!link || !next || vector_push(&resolved->links, link) < 0)
                return fail_memory(error);
        *rest = span_of(next);
        path_strip_name(resolved->path);
        if (target[0] == '/')
                path_set(resolved->path, "/");
        return 0;
}

int resolve(struct resolved *resolved, const char *path, struct error *error)
{
        struct span rest = span_of(path), part;
        char name[PATH_MAX];

        bool exists;
        if (path_is_canonical(path, &exists) && path_set(resolved->path, path)) {
                resolved->state = exists ? PATH_FOUND : PATH_ABSENT;
                return 0;
        }
        resolved->state = PATH_FOUND;
        path_set(resolved->path, "/");
        while (span_take_item(&rest, '/', &part)) {
                size_t before = strlen(resolved->path);
                struct stat status;

                if (!part.length || span_is(part, "."))
                        continue;
                if (span_is(part, "..")) {
                        path_strip_name(resolved->path);
                        /* Back in the last directory that exists, or above the one that blocks. */
                        if (strlen(resolved->path) <
                            resolved->blocker_length + (resolved->state == PATH_ABSENT))
                                resolved->state = PATH_FOUND;
                        continue;
                }
                if (!span_to_string(part, name, sizeof(name)) || !path_append(resolved->path, name))
                        return fail(error, ENAMETOOLONG,
                                    "the path that %s leads to is longer than the limit of %d bytes", path,
                                    PATH_MAX - 1);
                if (resolved->state != PATH_FOUND)
                        continue;
                if (!FOUND(probe(lstat_even_stale(resolved->path, &status) == 0, error))) {
                        resolved->state = errno == ENOENT         ? PATH_ABSENT
                                          : errno == ENAMETOOLONG ? PATH_NOWHERE
                                                                  : PATH_BLOCKED;
                        resolved->blocker_length = before;
                } else if (S_ISLNK(status.st_mode)) {
                        TRY(follow(resolved, &rest, error));
                }
        }
        return 0;
}
