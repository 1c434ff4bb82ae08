#include "sandbox/cover.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/path.h"
#include "sandbox/init.h"
#include "sandbox/tree.h"

/*
 * In milliseconds. Closing an inotify instance takes the kernel longer than most commands run, so none is
 * made for those. After each batch of events comes a rest, so that making many files doesn't wake us for
 * each. A user has only 128 instances; without one, we look regularly.
 */
enum {
        START_DELAY = 10,
        REST = 1,
        POLL_INTERVAL = 100
};

static void cover_again(struct init *init, const struct cover *cover)
{
        scoped_fd target = open_canonical(cover->path, O_PATH | O_NOFOLLOW);
        struct stat status;
        int outcome;

        if (target < 0 ? errno == ENOTDIR || errno == ELOOP || errno == EACCES || errno == ENAMETOOLONG
                       : tree_is_mounted_on(target))
                return;
        if (target < 0 || fstat(target, &status) < 0)
                outcome = -1;
        else if (cover->kind == MOUNT_SEAL)
                outcome = tree_seal(target);
        else if (cover->kind == MOUNT_TEXT)
                outcome = tree_attach(props_text(&init->props, cover->mount), target);
        else
                outcome = tree_attach(S_ISDIR(status.st_mode) ? props_empty_directory(&init->props)
                                                              : props_blank_file(&init->props),
                                      target);

        /* What is absent, or has been replaced once more, will be another event. */
        if (outcome < 0 && errno != ENOENT && errno != ESTALE && errno != ENOTCONN &&
            cover->kind != MOUNT_TEXT) {
                struct error error;

                (void)fail_errno(&error,
                                 "ended the command, because %s was replaced and can't be covered again",
                                 cover->path);
                init_abort(init, &error);
        }
}

/* False if the kernel has no room for more watches. */
static bool watch_the_way(struct coverer *coverer, const char *path, const char *previous)
{
        char dir[PATH_MAX];

        for (path_set(dir, path); path_strip_name(dir) && !(previous && path_is_within(previous, dir));) {
                int id = inotify_add_watch(coverer->watch.fd, dir,
                                           IN_CREATE | IN_MOVED_TO | IN_ONLYDIR | IN_DONT_FOLLOW);
                size_t count = coverer->directories.count;

                if (id < 0 && (errno == ENOSPC || errno == ENOMEM))
                        return false;
                /* A directory that is watched already gets its old id, and new ids only grow. */
                if (id > (count ? coverer->directories.items[count - 1].id : 0) &&
                    vector_push(&coverer->directories, (struct watched_directory){ id, path, strlen(dir) }) <
                            0)
                        return false;
        }
        return true;
}

static void on_poll(struct timer *timer);

static void check_within(struct init *init, const char *path)
{
        const struct plan *plan = init->plan;
        struct coverer *coverer = &init->coverer;
        size_t first = 0, end = plan->covers.count;

        while (first < end) {
                size_t middle = first + (end - first) / 2;

                if (path_compare(plan->covers.items[middle].path, path) < 0)
                        first = middle + 1;
                else
                        end = middle;
        }
        for (size_t i = first; i < plan->covers.count && path_is_within(plan->covers.items[i].path, path);
             i++) {
                const struct cover *cover = &plan->covers.items[i];

                if (coverer->watch.loop && strcmp(cover->path, path) != 0 &&
                    !watch_the_way(coverer, cover->path, i > first ? cover[-1].path : NULL))
                        watch_stop(&coverer->watch);
                cover_again(init, cover);
        }
        if (!coverer->watch.loop)
                timer_start(&coverer->timer, &init->loop, POLL_INTERVAL, on_poll);
}

static struct init *init_of(struct coverer *coverer)
{
        return holder_of(coverer, struct init, coverer);
}

static void on_poll(struct timer *timer)
{
        check_within(init_of(holder_of(timer, struct coverer, timer)), "/");
}

static int compare_ids(const void *a, const void *b)
{
        return ((const struct watched_directory *)a)->id - ((const struct watched_directory *)b)->id;
}

static void take_event(struct coverer *coverer, const struct inotify_event *event)
{
        const struct watched_directory *dir =
                !coverer->directories.count
                        ? NULL
                        : bsearch(&(struct watched_directory){ event->wd }, coverer->directories.items,
                                  coverer->directories.count, sizeof(*dir), compare_ids);
        char path[PATH_MAX];

        if (event->mask & IN_Q_OVERFLOW)
                check_within(init_of(coverer), "/");
        else if (dir && event->len &&
                 span_to_string((struct span){ dir->path, dir->length }, path, sizeof(path)) &&
                 path_append(path, event->name))
                check_within(init_of(coverer), path);
}

static void on_rested(struct timer *timer)
{
        watch_change(&holder_of(timer, struct coverer, timer)->watch, EPOLLIN | EPOLLONESHOT);
}

static void on_events(struct watch *watch, uint32_t events)
{
        struct coverer *coverer = holder_of(watch, struct coverer, watch);
        _Alignas(struct inotify_event) char bytes[32 * 1024];
        ssize_t length = read(watch->fd, bytes, sizeof(bytes));

        (void)events;
        for (const char *next = bytes; next < bytes + (length > 0 ? length : 0);) {
                const struct inotify_event *event = (const void *)next;

                take_event(coverer, event);
                next += sizeof(*event) + event->len;
        }
        if (watch->loop)
                timer_start(&coverer->timer, watch->loop, REST, on_rested);
}

static void on_start(struct timer *timer)
{
        struct coverer *coverer = holder_of(timer, struct coverer, timer);

        watch_start(&coverer->watch, &init_of(coverer)->loop, inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
                    EPOLLIN | EPOLLONESHOT, on_events);
        on_poll(timer);
}

void cover_start(struct init *init)
{
        timer_start(&init->coverer.timer, &init->loop, START_DELAY, on_start);
}
