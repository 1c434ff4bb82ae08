#include "sandbox/listing.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/path.h"
#include "sandbox/observe.h"

static bool is_listable(const struct plan *plan, const struct stat *status)
{
        vector_each(dir, &plan->listable)
                if (dir->inode == status->st_ino && dir->device == status->st_dev)
                        return true;
        return false;
}

/* What is opened through that descriptor is still up to Landlock. */
int listing_on_open(struct init *init, const struct call *call)
{
        const uint64_t *arguments = call->arguments + !strcmp(call->name, "openat");
        int dir = arguments == call->arguments ? AT_FDCWD : (int)call->arguments[0],
            flags = (int)arguments[1];
        char path[PATH_MAX];
        struct stat status;

        if (notify_observes(init))
                observe_file_call(init, call);
        if ((flags & (O_DIRECTORY | O_PATH | O_ACCMODE | O_CREAT)) != (O_DIRECTORY | O_RDONLY) ||
            call_read_string(call, arguments[0], path, sizeof(path)) < 0 || !*path)
                return CALL_CONTINUE;

        scoped_fd found = call_open(call, dir, path, flags & (O_DIRECTORY | O_NOFOLLOW));
        if (found < 0 || fstat(found, &status) < 0 || !is_listable(init->plan, &status))
                return CALL_CONTINUE;

        scoped_fd opened = open(fd_path(found).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (opened < 0)
                return -errno;
        call_answer_with_fd(call, opened, flags & O_CLOEXEC);
        return CALL_ANSWERED;
}
