/*
 * A record is a file with the same name as the project's cache. A second, empty file is named by the
 * directory's device and inode, and so survives a `mv`. Each entry is its kind's letter, a path, and a NUL.
 */
#include "plan/record.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/path.h"
#include "base/probe.h"
#include "config/place.h"
#include "git/gitdir.h"
#include "plan/planted.h"

enum {
        MAX_RECORD_SIZE = 4 << 20,
        BUSY_OFFSET = 1 /* an idle session unlocks its file in RECORD_USES from this byte on */
};

void record_free(struct record *record)
{
        if (record->use_lock > 0)
                close_fd(&record->use_lock);
        vector_free(&record->unsaved);
        arena_free(&record->arena);
}

static bool locate(const struct place *place, const char *dir, char *path)
{
        return place_user_path(place, USER_STATE, "projects", path) &&
               path_append(path, place_project_name(place, dir).text);
}

static int locate_by_inode(const struct place *place, const char *dir, char *path, struct error *error)
{
        struct stat status;
        char name[64];

        return FOUND(probe_stat(dir, &status, error)) &&
               snprintf(name, sizeof(name), "projects/%jx.%jx", (uintmax_t)status.st_dev,
                        (uintmax_t)status.st_ino) > 0 &&
               place_user_path(place, USER_STATE, name, path);
}

int record_find_written(const struct place *place, const char *path, char *dir, struct error *error)
{
        char record[PATH_MAX];

        for (path_set(dir, path); !place_is_broad(place, dir); path_strip_name(dir))
                if (locate(place, dir, record) && FOUND(probe_access(record, F_OK, error)))
                        return true;
        return false;
}

int record_read(struct record *record, const struct place *place, const char *dir, enum record_kind kind,
                string_list *paths, struct error *error)
{
        scoped_buffer text = { 0 };
        char path[PATH_MAX];
        int outcome =
                locate(place, dir, path) ? buffer_read_file(&text, AT_FDCWD, path, MAX_RECORD_SIZE) : -ENOENT;

        if (outcome == -ENOENT || outcome == -ENOTDIR || outcome == -EACCES)
                return FOUND(locate_by_inode(place, dir, path, error)) &&
                       FOUND(probe_access(path, F_OK, error));
        TRY(probe_outcome(outcome, error));
        if (outcome < 0)
                return fail(error, -outcome, "cannot read %s: %s; remove it", path, strerror(-outcome));

        for (struct span rest = buffer_span(&text), entry; span_take_until(&rest, '\0', &entry);) {
                const char *copy =
                        entry.data[0] == (char)kind ? arena_string(&record->arena, entry.data + 1) : "";

                if (!copy || (copy[0] == '/' && vector_push(paths, copy) < 0))
                        return fail_memory(error);
        }
        return true;
}

/* A linked worktree's commands write to the git directory of the main one. */
static int find_main_work_tree(const struct place *place, char *dir, struct error *error)
{
        return FOUND(git_shared_directory(place->project, dir, error)) &&
               !path_is_within(dir, place->project) &&
               (strcmp(path_name(dir), ".git") != 0 || path_strip_name(dir));
}

/* Returns whether `dir` or one of its ancestors has a record. */
static int read_upward(struct record *record, const struct place *place, char *dir, string_list *paths,
                       struct error *error)
{
        bool has_run = false;

        for (bool more = true; more && !place_is_broad(place, dir); more = path_strip_name(dir))
                has_run |= FOUND(record_read(record, place, dir, RECORD_POINTER, paths, error));
        return has_run;
}

int record_believe_pointer(struct record *record, const struct place *place, const char *path,
                           struct error *error)
{
        scoped_vector string_list known = { 0 };
        char dir[PATH_MAX];

        path_set(dir, place->project);

        bool has_run = FOUND(read_upward(record, place, dir, &known, error));
        if (FOUND(find_main_work_tree(place, dir, error)))
                has_run |= FOUND(read_upward(record, place, dir, &known, error));
        if (has_run)
                return string_list_has(&known, path);
        TRY(record_note(record, RECORD_POINTER, path, error));
        return true;
}

int record_note(struct record *record, enum record_kind kind, const char *path, struct error *error)
{
        const char *entry = arena_printf(&record->arena, "%c%s", kind, path);

        return !entry || vector_push(&record->unsaved, entry) < 0 ? fail_memory(error) : 0;
}

static int create(const struct place *place, const char *dir, const char *path)
{
        scoped_fd state = place_open_user_directory(place, USER_STATE, &(struct error){ 0 });
        char by_inode[PATH_MAX];

        TRY(state);
        if (mkdirat(state, "projects", 0700) < 0 && errno != EEXIST)
                return -errno;
        if (FOUND(locate_by_inode(place, dir, by_inode, &(struct error){ 0 })) &&
            mknod(by_inode, S_IFREG | 0600, 0) < 0 && errno != EEXIST)
                return -errno;

        int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
        return file < 0 ? -errno : file;
}

static int append(const struct place *place, const char *dir, const string_list *entries)
{
        scoped_buffer text = { 0 };
        char path[PATH_MAX];

        if (!locate(place, dir, path))
                return -ENOENT;

        scoped_fd file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        if (file < 0)
                TRY(file = errno == ENOENT ? create(place, dir, path) : -errno);
        vector_each(entry, entries)
                buffer_add(&text, *entry, strlen(*entry) + 1);
        return text.failed ? -ENOMEM : buffer_write(&text, file);
}

/* Skips the project, which is recorded anyway, and cordon's caches, which no other project sees. */
static bool is_worth_recording(const struct place *place, const char *root)
{
        return !place_is_broad(place, root) && !strstr(root, "/cordon/") && !is_in_project(place, root);
}

static bool locate_use(const struct place *place, const char *name, char *path)
{
        return place_user_path(place, USER_STATE, RECORD_USES, path) && path_append(path, name);
}

/*
 * Not flock(): a command that can read the file could take that exclusively, and hold up every later run. A
 * write lock needs a descriptor for writing.
 */
static int lock_as_used(struct record *record, const struct place *place)
{
        char path[PATH_MAX];
        struct stat status = { 0 };

        if (!locate_use(place, place_project_name(place, place->project).text, path))
                return -ENOENT;
        /* --prune may have removed the file while we waited for it. */
        while (!status.st_nlink) {
                scoped_fd file = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

                if (file < 0 && errno == ENOENT) {
                        scoped_fd state = place_open_user_directory(place, USER_STATE, &(struct error){ 0 });

                        TRY(state);
                        if (mkdirat(state, RECORD_USES, 0700) == 0 || errno == EEXIST)
                                file = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
                }
                if (file < 0 || fcntl(file, F_OFD_SETLKW, &(struct flock){ .l_type = F_RDLCK }) < 0 ||
                    fstat(file, &status) < 0)
                        return -errno;
                if (status.st_nlink)
                        record->use_lock = take_fd(&file);
        }

        /* A path can be chosen to have another's hash, which would give it that project's home and logins. */
        ssize_t length = pread(record->use_lock, path, sizeof(path), 0);
        if (length > 0 && memchr(path, 0, (size_t)length) && strcmp(path, place->project) != 0)
                return -ENOTUNIQ;
        return write(record->use_lock, place->project, strlen(place->project) + 1) < 0 ? -errno : 0;
}

int record_read_use(const struct place *place, const char *name, char *path, time_t *used,
                    struct error *error)
{
        scoped_buffer text = { 0 };
        char file[PATH_MAX];
        struct stat status;
        struct span project;

        if (!locate_use(place, name, file) || !FOUND(probe_stat(file, &status, error)) ||
            !FOUND(probe_read(&text, file, PATH_MAX, error)))
                return false;
        *used = status.st_mtime;

        struct span rest = buffer_span(&text);
        return span_take_until(&rest, '\0', &project) && span_to_string(project, path, PATH_MAX) &&
               path[0] == '/';
}

static int lock_use(const struct place *place, const char *name, off_t start)
{
        char path[PATH_MAX];

        if (!locate_use(place, name, path))
                return -ENOENT;

        scoped_fd file = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
        if (file < 0 || fcntl(file, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK, .l_start = start }) < 0)
                return -errno;
        return take_fd(&file);
}

int record_lock_use(const struct place *place, const char *name)
{
        return lock_use(place, name, 0);
}

int record_lock_busy(const struct place *place, const char *name)
{
        return lock_use(place, name, BUSY_OFFSET);
}

int record_set_busy(const struct record *record, bool is_busy)
{
        struct flock lock = { .l_type = is_busy ? F_RDLCK : F_UNLCK, .l_start = BUSY_OFFSET };

        return record->use_lock > 0 && fcntl(record->use_lock, F_OFD_SETLK, &lock) < 0 ? -errno : 0;
}

int record_save(struct record *record, const struct place *place, const string_list *writable,
                struct error *error)
{
        char dir[PATH_MAX];
        /* Nothing is kept for a directory that is no project, unless it has a `cache` rule. */
        int outcome =
                place_is_broad(place, place->project) && !writable->count ? 0 : lock_as_used(record, place);

        if (outcome == -ENOTUNIQ)
                return fail(
                        error, ENOTUNIQ,
                        "another project's files are kept under this one's name, %s; rename this directory",
                        place_project_name(place, place->project).text);
        /* Without that file, --prune goes by the times of the project's other files. */
        if (outcome < 0 && !is_resource_error(-outcome))
                outcome = 0;
        if (outcome >= 0 && !place_is_broad(place, place->project))
                outcome = append(place, place->project, &record->unsaved);
        if (outcome >= 0 && FOUND(find_main_work_tree(place, dir, error)))
                outcome = append(place, dir, &record->unsaved);
        vector_each(root, writable)
                if (outcome >= 0 && is_worth_recording(place, *root))
                        outcome = append(place, *root, &(string_list){ 0 });
        if (outcome < 0 && is_resource_error(-outcome))
                return fail(error, -outcome, "cannot write the project's record: %s", strerror(-outcome));
        /* Where there can be no record, as in a read-only home, each run would pass for the first. */
        vector_each(entry, &record->unsaved)
                if (outcome < 0 && **entry == RECORD_POINTER)
                        return fail(
                                error, -outcome,
                                "the repository names %s, which is hidden, and cordon cannot record that in "
                                "$XDG_STATE_HOME: %s; if it should be seen: --allow-read %s",
                                *entry + 1, strerror(-outcome), *entry + 1);
        return 0;
}
