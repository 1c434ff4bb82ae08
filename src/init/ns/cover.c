#include "init/ns/cover.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/kernel.h"
#include "base/path.h"
#include "init/ns/mount_api.h"
#include "init/ns/staging.h"
#include "init/ns/stub_files.h"

/*
 * A pause follows each scan, so that creating many files doesn't wake us for each. A
 * directory that can't be watched is polled.
 */
enum {
        PAUSE_MS = 1,
        POLL_INTERVAL_MS = 100,
        MAX_SAVE_SECONDS = 2
};

/* --- Whose file is it? --- */

static bool is_before(int64_t seconds, long nanoseconds, const struct timespec *time)
{
        return seconds != time->tv_sec ? seconds < time->tv_sec : nanoseconds < time->tv_nsec;
}

/*
 * The command may have written to an editor's temporary file and then gone to sleep, all before the rename().
 * An older file is one that the user has chosen to move there.
 */
static bool was_born_just_before(int file, const struct timespec *time)
{
        struct extended_status status;

        return syscall(SYS_statx, file, "", AT_EMPTY_PATH, HAS_BIRTH_TIME, &status) == 0 &&
               status.mask & HAS_BIRTH_TIME && status.born.seconds >= time->tv_sec - MAX_SAVE_SECONDS &&
               is_before(status.born.seconds, (long)status.born.nanoseconds, time);
}

/* A second link would be a way around the mount. */
static bool appeared_while_idle(const struct coverer *coverer, int file, const struct stat *status)
{
        const struct timespec *since = &coverer->idle.since;

        return !is_before(status->st_ctim.tv_sec, status->st_ctim.tv_nsec, since) &&
               (S_ISDIR(status->st_mode) || status->st_nlink == 1) && !was_born_just_before(file, since) &&
               idle_period(&coverer->idle);
}

/*
 * The command may have opened an editor's temporary file in advance, and that descriptor would outlast the
 * mount. A read lease is refused while anyone has the file open for writing.
 */
static bool has_no_writer(int file)
{
        struct stat status;

        if (fstat(file, &status) == 0 && !S_ISREG(status.st_mode))
                return true;

        scoped_fd reader = open(fd_path(file).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        return reader >= 0 && fcntl(reader, F_SETLEASE, F_RDLCK) == 0;
}

static void confirm(struct coverer *coverer)
{
        size_t kept = 0;

        vector_each(each, &coverer->unconfirmed) {
                bool is_closed = has_no_writer(each->file),
                     is_idle = idle_period(&coverer->idle) == each->period;

                if (is_idle && is_closed)
                        coverer->on_hosts_file(coverer, (size_t)(each->cover - coverer->tables->covers.items),
                                               each->file);
                if (is_idle && !is_closed)
                        coverer->unconfirmed.items[kept++] = *each;
                else
                        close_fd(&each->file);
        }
        coverer->unconfirmed.count = kept;
}

/* --- Mounting again --- */

static int seal_again(struct coverer *coverer, struct path_node *node, int *target, const struct stat *status)
{
        bool is_hosts = status->st_ino != node->suspect && appeared_while_idle(coverer, *target, status);

        /* A mount that came at a random moment would fail some writes and not others. */
        if (!is_hosts && cover_may_appear(coverer->tables, node->cover)) {
                node->suspect = status->st_ino;
                return 0;
        }
        TRY(tree_seal(*target));
        if (is_hosts &&
            vector_push(&coverer->unconfirmed,
                        (struct unconfirmed){ node->cover, *target, coverer->idle.period }) >= 0) {
                *target = -1;
                confirm(coverer);
                if (coverer->unconfirmed.count)
                        idle_keep_sampling(&coverer->idle);
        }
        return 0;
}

static void cover_again(struct coverer *coverer, struct path_node *node)
{
        const struct cover *cover = node->cover;
        scoped_fd target = open_canonical(cover->path, O_PATH | O_NOFOLLOW);
        int outcome = target < 0 ? as_failure(errno) : tree_is_mounted_on(target);
        struct stat status;

        if (target < 0 ? errno == ENOTDIR || errno == ELOOP || errno == EACCES || errno == ENAMETOOLONG
                       : outcome > 0)
                return;
        if (outcome < 0 || fstat(target, &status) < 0)
                outcome = as_failure(errno);
        else if (cover->kind == MOUNT_SEAL)
                outcome = seal_again(coverer, node, &target, &status);
        else if (cover->kind == MOUNT_TEXT)
                outcome = tree_attach(staging_text(coverer->staging, cover->mount), target);
        else if ((outcome = stub_files_cover(coverer->tables, coverer->staging, cover->path,
                                             S_ISDIR(status.st_mode))) != -ENOENT)
                outcome = tree_attach(outcome, target);
        else
                outcome = tree_attach(S_ISDIR(status.st_mode) ? staging_empty_directory(coverer->staging)
                                                              : staging_blank_file(coverer->staging),
                                      target);

        /* A path that is absent, or has been replaced once more, will raise another event. */
        if (outcome < 0 && outcome != -ENOENT && outcome != -ESTALE && outcome != -ENOTCONN &&
            (cover->kind != MOUNT_TEXT || coverer->tables->mounts.items[cover->mount].bytes)) {
                struct error error;

                error_set(&error, "ended the command, because %s was replaced and can't be covered again: %s",
                          cover->path, strerror(-outcome));
                coverer->on_failure(coverer, &error);
        }
}

static void on_poll(struct timer *timer);

static bool note_fd(struct coverer *coverer, struct path_node *directory)
{
        while (coverer->by_fd.count <= (size_t)directory->fd)
                if (vector_push(&coverer->by_fd, NULL) < 0)
                        return false;
        coverer->by_fd.items[directory->fd] = directory;
        return true;
}

static void poll_later(struct coverer *coverer)
{
        if (!timer_is_running(&coverer->poll))
                timer_start(&coverer->poll, coverer->loop, POLL_INTERVAL_MS, on_poll);
}

bool is_remote_directory(int directory)
{
        static const uint32_t types[] = {
                0x65735546, /* FUSE, and virtiofs */
                0x6969,     /* NFS */
                0x01021997, /* 9p */
                0xff534d42, /* CIFS */
                0xfe534d42, /* SMB 2 and 3 */
                0x00c36400, /* Ceph */
                0x786f4256, /* vboxsf */
                0x6b414653, /* AFS */
                0x5346414f, /* OpenAFS */
                0x0bd00bd0, /* Lustre */
                0x47504653, /* GPFS */
                0x01161970, /* GFS2 */
                0x7461636f, /* OCFS2 */
        };
        struct statfs system;

        if (fstatfs(directory, &system) < 0)
                return true;
        array_each(type, types)
                if ((uint32_t)system.f_type == *type)
                        return true;
        return false;
}

/* Asks for one signal, at the next name that is created in the directory or moved into it. */
static void watch_directory(struct coverer *coverer, struct path_node *directory)
{
        struct rlimit limit;

        if (directory->fd < 0) {
                directory->fd = open_canonical(directory->path, O_RDONLY | O_DIRECTORY);
                directory->is_remote = directory->fd >= 0 && is_remote_directory(directory->fd);
        }
        /* Leave half of the descriptors for mounting. */
        if (directory->fd >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
            (rlim_t)directory->fd > limit.rlim_max / 2) {
                close_fd(&directory->fd);
                errno = EMFILE;
        }
        /* The user's programs replace no files in a directory that they can't list, like /home. */
        if (directory->fd < 0 && (errno == EACCES || errno == ENOENT))
                return;
        /* overlayfs raises no events for changes to its lower directory. */
        if (directory->fd < 0 || directory->is_remote || !note_fd(coverer, directory) ||
            fcntl(directory->fd, F_SETSIG, SIGRTMIN) < 0 || fcntl(directory->fd, F_NOTIFY, DN_CREATE) < 0 ||
            mount_containing(&coverer->tables->mounts, directory->path)->kind == MOUNT_OVERLAY)
                poll_later(coverer);
}

/* The watch is armed before the scan, so that no change can fall between the two. */
static void scan(struct coverer *coverer, struct path_node *directory, bool recursively)
{
        watch_directory(coverer, directory);
        for (struct path_node *entry = directory->first; entry; entry = entry->next) {
                struct stat status = { 0 };

                if (entry->cover)
                        cover_again(coverer, entry);
                if (entry->first && lstat(entry->path, &status) < 0 && is_resource_error(errno))
                        poll_later(coverer);
                if (!S_ISDIR(status.st_mode))
                        continue;

                bool is_new = entry->fd < 0 || status.st_ino != entry->inode;
                if (is_new)
                        close_fd(&entry->fd);
                entry->inode = status.st_ino;
                if (is_new || recursively)
                        scan(coverer, entry, true);
        }
}

/* Covers are found by their paths, and in a kept home any of the project's runs can rename a directory. */
static void check_kept_home(struct coverer *coverer)
{
        const struct view_tables *tables = coverer->tables;
        const struct mount *last = NULL;
        struct stat status;
        struct error error;

        vector_each(cover, &tables->covers) {
                if (!tables->kept_home || !path_is_within(cover->path, tables->kept_home))
                        continue;

                const struct mount *mount = mount_containing(&tables->mounts, cover->path);
                while (mount != tables->mounts.items &&
                       tables->mounts.items[mount->parent].kind != MOUNT_EMPTY)
                        mount = &tables->mounts.items[mount->parent];
                if (mount == last || mount->kind != MOUNT_HOST || !mount->is_directory)
                        continue;
                last = mount;

                scoped_fd dir = open_canonical(mount->path, O_PATH);
                if (dir < 0 ? errno != ENOENT && errno != ENOTDIR && errno != ELOOP
                            : fstat(dir, &status) < 0 ||
                                      (status.st_dev == mount->device && status.st_ino == mount->inode))
                        continue;
                error_set(&error,
                          "ended the command, because %s was moved, and the files in it can't be kept "
                          "hidden or read-only",
                          mount->path);
                coverer->on_failure(coverer, &error);
        }
}

static void on_poll(struct timer *timer)
{
        struct coverer *coverer = container_of(timer, struct coverer, poll);

        check_kept_home(coverer);
        scan(coverer, &coverer->root, true);
}

static void on_pause_over(struct timer *timer)
{
        watch_change(&container_of(timer, struct coverer, pause)->watch, EPOLLIN | EPOLLONESHOT);
}

static void take_signals(struct coverer *coverer)
{
        struct signalfd_siginfo signals[32];
        ssize_t length = read(coverer->watch.fd, signals, sizeof(signals));
        bool is_unreliable = length == sizeof(signals); /* more may be waiting */

        check_kept_home(coverer);
        for (ssize_t i = 0; i < length / (ssize_t)sizeof(signals[0]); i++) {
                size_t fd = (size_t)signals[i].ssi_fd;

                /* The real-time signal queue overflowed, or the command is flooding it to delay dnotify's. */
                if (signals[i].ssi_signo == SIGIO || signals[i].ssi_code <= 0)
                        is_unreliable = true;
                else if (fd < coverer->by_fd.count && coverer->by_fd.items[fd])
                        scan(coverer, coverer->by_fd.items[fd], false);
        }
        if (is_unreliable)
                on_poll(&coverer->poll);
}

static void on_signals(struct watch *watch, uint32_t events)
{
        struct coverer *coverer = container_of(watch, struct coverer, watch);

        (void)events;
        take_signals(coverer);
        timer_start(&coverer->pause, watch->loop, PAUSE_MS, on_pause_over);
}

/* --- Samples --- */

static void catch_up(struct idle_tracker *idle)
{
        struct coverer *coverer = container_of(idle, struct coverer, idle);

        take_signals(coverer);
        if (timer_is_running(&coverer->poll))
                on_poll(&coverer->poll);
        confirm(coverer);
}

void cover_note_launch(struct coverer *coverer)
{
        if (!coverer->idle.loop)
                return;
        catch_up(&coverer->idle);
        idle_start(&coverer->idle);
}

void cover_note_end(struct coverer *coverer)
{
        if (coverer->idle.loop)
                idle_sample_now(&coverer->idle);
}

int cover_idle_period(struct coverer *coverer)
{
        if (coverer->idle.loop)
                catch_up(&coverer->idle);
        return idle_period(&coverer->idle);
}

/* --- Start-up --- */

/* Covers are sorted by path, so if an ancestor has a node already, it is the first child of its parent. */
static int add_nodes(struct coverer *coverer, const struct cover *cover)
{
        struct path_node *here = &coverer->root;

        for (const char *end = cover->path; *end;) {
                end = strchrnul(end + 1, '/');

                struct span path = { cover->path, (size_t)(end - cover->path) };
                if (!here->first || !span_is(path, here->first->path)) {
                        struct path_node *entry = arena_alloc(&coverer->arena, sizeof(*entry));
                        const char *copy = arena_copy(&coverer->arena, path.data, path.length);

                        if (!entry || !copy)
                                return -ENOMEM;
                        *entry = (struct path_node){ copy, .next = here->first, .fd = -1 };
                        here->first = entry;
                }
                here = here->first;
        }
        here->cover = cover;
        return 0;
}

int cover_start(struct coverer *coverer, struct error *error)
{
        sigset_t signals;

        coverer->root = (struct path_node){ "/", .fd = -1 };
        vector_each(cover, &coverer->tables->covers)
                if (add_nodes(coverer, cover) < 0)
                        return fail_memory(error);

        sigemptyset(&signals);
        sigaddset(&signals, SIGRTMIN);
        sigaddset(&signals, SIGIO);
        if (watch_start(&coverer->watch, coverer->loop, signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC),
                        EPOLLIN | EPOLLONESHOT, on_signals) < 0)
                return fail_errno(error, "cannot watch the denied paths");
        on_poll(&coverer->poll);
        coverer->idle.loop = coverer->loop;
        coverer->idle.catch_up = catch_up;
        idle_start(&coverer->idle);
        return 0;
}
