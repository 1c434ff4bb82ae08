#include "init/copies.h"

#include <fcntl.h>
#include <signal.h>

#include "base/path.h"
#include "base/process.h"
#include "base/sort.h"
#include "init/backend.h"
#include "init/ns/staging.h"

/* Init blocks every signal, so this one stays pending until sigtimedwait(). cover.c uses SIGRTMIN. */
#define COPY_READ (SIGRTMIN + 1)

/* Requests one signal. This fails on a kernel without dnotify, which loses only a report. */
static void arm(int directory)
{
        if (fcntl(directory, F_SETSIG, COPY_READ) == 0)
                fcntl(directory, F_NOTIFY, DN_ACCESS);
}

static int watch(watched_copies *copies, const struct init_spec *spec, int directory, const char *original,
                 struct error *error)
{
        scoped_fd owned = directory;

        if (!string_list_has(&spec->blanked, original))
                return 0;
        if (owned < 0 || vector_push(copies, (struct watched_copy){ owned, original }) < 0)
                return fail_errno(error, "cannot watch the copy of %s", original);
        arm(take_fd(&owned));
        return 0;
}

int copies_watch(watched_copies *copies, const struct init_spec *spec, int staging, struct error *error)
{
        const mount_list *mounts = &spec->view.mounts;
        char dir[PATH_MAX];

        vector_each(file, &spec->landlock_only.scratch_files)
                if (file->original && path_set(dir, file->path) && path_strip_name(dir))
                        TRY(watch(copies, spec, open_canonical(dir, O_RDONLY | O_DIRECTORY), file->original,
                                  error));
        vector_each(mount, mounts)
                if (mount->kind == MOUNT_TEXT && mount->bytes && spec->backend->has_view)
                        TRY(watch(copies, spec, staging_text_directory(staging, mounts, mount), mount->path,
                                  error));
        return 0;
}

void copies_collect(const watched_copies *copies, void (*on_read)(void *context, const char *original),
                    void *context)
{
        sigset_t only = signal_set_of(COPY_READ);
        siginfo_t signal;

        /* The command can flood us with this signal, hence the bound. It can't forge a positive si_code. */
        for (size_t left = 2 * copies->count;
             left && sigtimedwait(&only, &signal, &(struct timespec){ 0 }) > 0; left--)
                vector_each(copy, copies)
                        if (signal.si_code > 0 && signal.si_fd == copy->directory) {
                                on_read(context, copy->original);
                                arm(copy->directory);
                        }
}
