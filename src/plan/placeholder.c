#include "plan/placeholder.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/buffer.h"
#include "base/path.h"
#include "plan/survey.h"
#include "plan/system.h"

enum {
        MOST_TRIES = 2000
};

static const char MARKER[] = ".gitignore";
static const char MARKER_TEXT[] =
        "# A running cordon keeps this name from being created, and removes it afterwards.\n*\n";

bool is_placeholder(const struct stat *status)
{
        return (status->st_mode & S_ISVTX) && !(status->st_mode & S_IWOTH) && status->st_uid == geteuid();
}

/* Counts a directory's entries, and how many of them are placeholders. */
static size_t count_entries(int fd, size_t *placeholders)
{
        int copy = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        scoped_dir dir = copy < 0 ? NULL : fdopendir(copy);
        struct stat status;
        size_t count = 0;

        *placeholders = 0;
        for (const struct dirent *entry; dir && (entry = readdir(dir));)
                if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
                        count++;
                        *placeholders += fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                                         is_placeholder(&status);
                }
        return count;
}

/* Creates what is missing of a path. If that fails, `path` is left at the directory that refused. */
static int create(char *path)
{
        char name[NAME_MAX + 1];

        if (!span_to_string(span_of(path_name(path)), name, sizeof(name)))
                return -ENAMETOOLONG;
        path_strip_name(path);

        scoped_fd parent = open_canonical(path, O_PATH | O_DIRECTORY);
        if (parent < 0 && errno == ENOENT) {
                TRY(create(path));
                parent = open_canonical(path, O_PATH | O_DIRECTORY);
        }
        if (parent < 0 || (mkdirat(parent, name, S_ISVTX | 0775) < 0 && errno != EEXIST))
                return -errno;
        path_append(path, name);
        return 0;
}

static int mark(int dir)
{
        size_t placeholders;

        if (count_entries(dir, &placeholders))
                return 0;

        scoped_fd marker = openat(dir, MARKER, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
        if (marker < 0)
                return errno == EEXIST ? 0 : -errno;
        return write(marker, MARKER_TEXT, strlen(MARKER_TEXT)) < 0 ? -errno : 0;
}

/* Locks the placeholder at a path, making it if need be. -EEXIST if the user's own file is there. */
static int try_to_hold(char *path)
{
        struct stat status, locked;

        if (lstat(path, &status) < 0)
                TRY(errno == ENOENT ? create(path) : -EEXIST);
        else if (!is_placeholder(&status) || !S_ISDIR(status.st_mode))
                return -EEXIST;

        scoped_fd fd = open_canonical(path, O_RDONLY | O_DIRECTORY);
        if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB) < 0 || fstat(fd, &locked) < 0 || lstat(path, &status) < 0)
                return errno == ENOTDIR ? -EEXIST : -errno;
        if (locked.st_ino != status.st_ino || !locked.st_nlink)
                return -EAGAIN; /* the last one out removed it just before we had the lock */
        TRY(mark(fd));
        return take_fd(&fd);
}

static int hold(struct plan *plan, struct path_rule entry, struct error *error)
{
        char path[PATH_MAX];
        int fd = -EAGAIN;

        for (int tries = 0; tries < MOST_TRIES && (fd == -EAGAIN || fd == -ENOENT); tries++) {
                if (tries)
                        usleep(1000);
                path_set(path, entry.path);
                fd = try_to_hold(path);
        }
        /* What we can't create, the command can't either, as long as the obstacle stays. */
        if (fd == -EEXIST || fd == -EROFS || fd == -ENAMETOOLONG)
                return 0;
        if (fd == -EACCES || fd == -EPERM)
                return survey_keep_obstacle(plan, path, entry.rule, error);
        if (fd < 0)
                return fail(error, -fd, "cannot keep %s from being created: %s", entry.path, strerror(-fd));
        if (vector_push(&plan->placeholders, (struct placeholder){ entry.path, fd }) < 0) {
                close(fd);
                return fail_memory(error);
        }
        return 0;
}

int placeholders_hold(struct plan *plan, struct error *error)
{
        size_t count = plan->rules.count;
        char parent[PATH_MAX];

        for (size_t i = 0; i < count; i++) {
                const path_rules sorted = { plan->rules.items, count, count };
                struct path_rule entry = plan->rules.items[i];
                size_t held = plan->placeholders.count;

                if ((entry.setting != DENY_WRITE && entry.setting != TMPFS) || system_owns(entry.path) ||
                    (held && !strcmp(plan->placeholders.items[held - 1].path, entry.path)))
                        continue;
                path_set(parent, entry.path);
                if (path_strip_name(parent) &&
                    decide_path(plan->policy, &sorted, parent).access == ACCESS_WRITE)
                        TRY(hold(plan, entry, error));
        }
        if (plan->rules.count > count)
                path_rules_sort(&plan->rules);
        return 0;
}

/* Removes a directory of ours if it is empty. One that now holds real files becomes the user's. */
static void retire(const char *path, int fd)
{
        size_t placeholders;
        struct stat status;
        char above[PATH_MAX];

        if (fstat(fd, &status) < 0 || !is_placeholder(&status) || !status.st_nlink ||
            !path_set(above, path) || !path_strip_name(above))
                return;

        scoped_fd parent = open_canonical(above, O_PATH | O_DIRECTORY);
        if (unlinkat(parent, path_name(path), AT_REMOVEDIR) == 0)
                return;
        if (count_entries(fd, &placeholders) > placeholders)
                fchmod(fd, status.st_mode & 07777 & ~(mode_t)S_ISVTX);
}

static bool lock_as_last(int fd)
{
        return flock(fd, LOCK_UN) == 0 && flock(fd, LOCK_EX | LOCK_NB) == 0;
}

static void release(const struct placeholder *placeholder)
{
        scoped_fd fd = placeholder->lock;
        scoped_buffer marker = { 0 };
        char path[PATH_MAX];

        if (!lock_as_last(fd))
                return;
        if (buffer_read_file(&marker, fd, MARKER, sizeof(MARKER_TEXT)) == 0 &&
            (span_is(buffer_span(&marker), MARKER_TEXT) || !buffer_length(&marker)))
                unlinkat(fd, MARKER, 0);

        /* The directories that were made on the way to it go too. */
        path_set(path, placeholder->path);
        retire(path, fd);
        for (struct stat status;
             path_strip_name(path) && lstat(path, &status) == 0 && is_placeholder(&status);) {
                close_fd(&fd);
                fd = open_canonical(path, O_RDONLY | O_DIRECTORY);
                if (fd < 0 || !lock_as_last(fd))
                        break;
                retire(path, fd);
        }
}

void placeholders_release(struct plan *plan)
{
        while (plan->placeholders.count)
                release(&plan->placeholders.items[--plan->placeholders.count]);
}
