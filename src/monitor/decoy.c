#include "monitor/decoy.h"

#include <signal.h>
#include <sys/signalfd.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/process.h"
#include "monitor/exposure.h"
#include "workspace/gitremote.h"
#include "workspace/placeholder.h"
#include "workspace/search.h"

enum {
        /* Also the delay before the first check, so that a short run sets up no watch. */
        PAUSE_MS = 20
};

static const char *const names[] = { "HEAD", "commondir", "objects", "refs", "config" };

enum {
        HEAD = 1 << 0,
        COMMONDIR = 1 << 1,
        OBJECTS_AND_REFS = 1 << 2 | 1 << 3,
        ALL_NAMES = (1 << COUNT(names)) - 1
};

/*
 * Returns those of `wanted` that are there. git is content with any directory for objects and refs, even one
 * that looks like a placeholder.
 */
static int find_names(const char *dir, unsigned wanted, struct error *error)
{
        char path[PATH_MAX];
        int found = 0;

        for (size_t i = 0; i < COUNT(names); i++) {
                unsigned bit = 1u << i;

                if (wanted & bit && path_join(path, dir, names[i]) &&
                    FOUND(bit & OBJECTS_AND_REFS ? probe_lstat(path, NULL, error)
                                                 : placeholder_probe_real(path, error)))
                        found |= (int)bit;
        }
        return found;
}

static int is_decoy(const struct decoy_site *site, struct error *error)
{
        int found = find_names(site->dir, site->is_git_directory ? COMMONDIR : HEAD, error);

        if (found <= 0 || site->is_git_directory)
                return found;
        found = find_names(site->dir, COMMONDIR | OBJECTS_AND_REFS, error);
        TRY(found);
        return found & COMMONDIR || found == OBJECTS_AND_REFS;
}

bool decoys_find(const struct decoys *decoys, struct error *why)
{
        vector_each(site, &decoys->sites) {
                int outcome = is_decoy(site, why);

                if (outcome < 0)
                        error_prefix(why, "the run fails: cannot check %.1000s: ", site->dir);
                else if (outcome)
                        error_set(why,
                                  "the run fails: %.1000s %s, so git would obey a config of the command's",
                                  site->dir,
                                  site->is_git_directory ? "has gained a commondir file"
                                                         : "was made to look like a bare repository");
                if (outcome)
                        return true;
        }
        return false;
}

void decoys_remove(const struct decoys *decoys, const struct finding_sink *sink)
{
        char path[PATH_MAX];
        struct error ignored;

        vector_each(site, &decoys->sites) {
                unsigned new = (site->is_git_directory ? COMMONDIR : ALL_NAMES) & ~site->old_names;

                if (is_decoy(site, &ignored) <= 0)
                        continue;
                for (size_t i = 0; i < COUNT(names); i++)
                        if (new & 1u << i && path_join(path, site->dir, names[i]) &&
                            find_names(site->dir, 1u << i, &ignored))
                                set_aside_and_report(&decoys->plan->policy->place, path,
                                                     "git would take it for part of the repository", sink);
        }
}

/* --- Watching --- */

static void look(struct timer *timer);

static void on_signal(struct watch *watch, uint32_t events)
{
        struct decoys *decoys = container_of(watch, struct decoys, on_signal);
        struct signalfd_siginfo signal;

        (void)events;
        if (read(watch->fd, &signal, sizeof(signal)) > 0 && !timer_is_running(&decoys->pause))
                timer_start(&decoys->pause, decoys->loop, PAUSE_MS, look);
}

/* Asks dnotify for one SIGIO, at the next name that appears in any of the directories. */
static bool arm(struct decoys *decoys)
{
        bool is_armed = true;
        sigset_t signals = signal_set_of(SIGIO);

        if (!decoys->on_signal.loop &&
            watch_start(&decoys->on_signal, decoys->loop, signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC),
                        EPOLLIN, on_signal) < 0)
                return false;
        vector_each(site, &decoys->sites) {
                if (site->fd < 0)
                        site->fd = open_canonical(site->dir, O_RDONLY | O_DIRECTORY);
                /* DN_MODIFY, because a file that passes for a placeholder can be written over. */
                is_armed &= site->fd >= 0 && fcntl(site->fd, F_NOTIFY, DN_CREATE | DN_MODIFY) == 0;
        }
        return is_armed;
}

static void look(struct timer *timer)
{
        struct decoys *decoys = container_of(timer, struct decoys, pause);
        struct error why;

        if (!arm(decoys))
                timer_start(timer, decoys->loop, PAUSE_MS, look);
        if (!decoys_find(decoys, &why))
                return;
        decoys_stop_watching(decoys);
        decoys->on_found(decoys, &why);
}

void decoys_stop_watching(struct decoys *decoys)
{
        timer_stop(&decoys->pause);
        watch_stop(&decoys->on_signal);
}

/* --- The start --- */

static int add_site(struct decoys *decoys, const char *dir, bool is_git_directory, struct error *error)
{
        struct decoy_site site = { arena_string(&decoys->arena, dir), is_git_directory, .fd = -1 };
        char path[PATH_MAX];

        if (!site.dir)
                return fail_memory(error);
        if (plan_decide(decoys->plan, dir).access != ACCESS_WRITE ||
            !path_join(path, dir, is_git_directory ? "commondir" : "HEAD") ||
            plan_is_unprotected(decoys->plan, path) || FOUND(is_decoy(&site, error)))
                return 0;

        int found = is_git_directory ? 0 : find_names(dir, ALL_NAMES, error);
        TRY(found);
        site.old_names = (unsigned)found;
        return vector_push(&decoys->sites, site) < 0 ? fail_memory(error) : 0;
}

/* `git init --bare` and `git clone --bare` are legitimate in an empty directory outside any work tree. */
static int add_root(struct decoys *decoys, const char *dir, struct error *error)
{
        char path[PATH_MAX];

        if (path_join(path, decoys->plan->policy->place.project, ".git") &&
            !FOUND(probe_lstat(path, NULL, error)) && !FOUND(placeholder_probe_others(dir, error)))
                return 0;
        return add_site(decoys, dir, false, error);
}

int decoys_open(struct decoys *decoys, struct error *error)
{
        const struct plan *plan = decoys->plan;
        const struct place *place = &plan->policy->place;
        char dir[PATH_MAX];

        if (!workspace_git_rule(plan->policy))
                return 0;
        TRY(add_root(decoys, place->project, error));
        if (strcmp(place->workdir, place->project) != 0)
                TRY(add_root(decoys, place->workdir, error));
        for (const struct git_file *file = plan->git.files; file; file = file->next)
                if (file->repository && file->path && path_join(dir, file->repository, "config") &&
                    !strcmp(dir, file->path))
                        TRY(add_site(decoys, file->repository, true, error));
        if (decoys->sites.count)
                timer_start(&decoys->pause, decoys->loop, PAUSE_MS, look);
        return 0;
}
