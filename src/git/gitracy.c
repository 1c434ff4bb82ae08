#include "git/gitracy.h"

#include <time.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/timespec.h"

enum {
        MAX_TICK_NS = 10000000,     /* file times come from a clock that lags by up to one tick */
        MAX_HASHED_SIZE = 128 << 20 /* the command can write the index, and so choose what is hashed */
};

struct check {
        const char *work_tree;
        struct timespec written;
        uint64_t hashed; /* bytes */
        bool is_unproven;
        struct error *error;
};

bool git_stat_is_current(const struct git_stat *entry, const struct stat *real)
{
        return entry->size == (uint32_t)real->st_size && timespec_equal(entry->modified, real->st_mtim) &&
               timespec_equal(entry->changed, real->st_ctim);
}

/* git marks an entry that it has found out of date by a size of 0. */
bool git_stat_is_doubted(const struct git_stat *entry, time_t written)
{
        return entry->modified.tv_sec >= written || (!entry->size && !entry->is_empty);
}

static int has_blob(const struct git_stat *entry, const char *path, struct error *error)
{
        bool is_link = S_ISLNK(entry->mode);
        scoped_fd file =
                open_canonical(path, is_link ? O_PATH | O_NOFOLLOW : O_RDONLY | O_NONBLOCK | O_NOCTTY);
        struct git_blob blob = git_blob_start(entry->size);
        unsigned char name[GIT_SHA1_SIZE];
        char part[PATH_MAX];

        if (!FOUND(probe(file >= 0, error)))
                return false;
        for (ssize_t left = entry->size, length; left > 0; left -= length) {
                length = is_link ? readlinkat(file, "", part, sizeof(part)) : read(file, part, sizeof(part));
                if (!length || !FOUND(probe(length > 0, error)))
                        break;
                git_blob_add(&blob, (struct span){ part, (size_t)length });
        }
        explicit_bzero(part, sizeof(part)); /* init is forked from this process, and the file may be hidden */
        git_blob_finish(&blob, name);
        explicit_bzero(&blob, sizeof(blob));
        return !memcmp(name, entry->blob, sizeof(name));
}

/* Checking the times first also keeps a forged entry from testing a guess at a hidden file's contents. */
int git_file_is_intact(const struct git_stat *entry, const char *path, const struct stat *real,
                       struct error *error)
{
        return git_stat_is_current(entry, real) && (S_ISREG(real->st_mode) || S_ISLNK(real->st_mode)) &&
               real->st_size <= MAX_HASHED_SIZE && FOUND(has_blob(entry, path, error));
}

static int check_entry(void *context, const char *name, const struct git_stat *entry)
{
        struct check *check = context;
        char path[PATH_MAX];
        struct stat real;

        if (entry->modified.tv_sec < check->written.tv_sec || (entry->mode & S_IFMT) == GIT_MODE_GITLINK)
                return 0;
        /* In a split index, an entry that replaces a shared one has no name. */
        if (!*name || !path_join(path, check->work_tree, name))
                return check->is_unproven = true;
        /* git notices these changes whatever the index's time. */
        if (!FOUND(probe_lstat(path, &real, check->error)) || entry->size != (uint32_t)real.st_size ||
            entry->modified.tv_sec != real.st_mtim.tv_sec)
                return 0;
        check->hashed += entry->size;
        check->is_unproven = check->hashed > MAX_HASHED_SIZE ||
                             !FOUND(git_file_is_intact(entry, path, &real, check->error));
        return check->is_unproven;
}

int git_index_settle(const char *work_tree, const char *index, time_t *written, struct error *error)
{
        struct check check = { .work_tree = work_tree, .error = error };
        scoped_fd file = open_canonical(index, O_RDONLY | O_NONBLOCK | O_NOCTTY);
        struct stat before = { 0 }, after;
        struct timespec now;

        if (!FOUND(probe(file >= 0 && fstat(file, &before) == 0, error)))
                return 0;
        check.written = before.st_mtim;

        /* Wait before checking: a file that is written after the check then has a later second. */
        const struct timespec later = { .tv_sec = before.st_mtim.tv_sec + 1, .tv_nsec = MAX_TICK_NS };
        clock_gettime(CLOCK_REALTIME, &now);
        if (now.tv_sec < before.st_mtim.tv_sec ||
            (timespec_before(now, later) &&
             clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &later, NULL) != 0))
                return 0;
        TRY(git_index_each(work_tree, check_entry, &check, error));
        if (!check.is_unproven && FOUND(probe_stat(index, &after, error)) && after.st_ino == before.st_ino &&
            FOUND(probe(futimens(file, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, later }) == 0, error)))
                *written = later.tv_sec;
        return 0;
}
