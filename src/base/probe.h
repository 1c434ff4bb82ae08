/*
 * Looks at a file on the host, with three answers: found, absent, or failed. A file that this user can't
 * reach counts as absent, since the command can't reach it either. ENOMEM, EMFILE, ENFILE and a lease's
 * EAGAIN say nothing about the file: taken for "absent", they would leave a secret unhidden.
 */
#pragma once

#include <fcntl.h>
#include <glob.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/error.h"

/* Each function returns one of these, or a negative errno. After PROBE_ABSENT, errno has the reason. */
enum {
        PROBE_ABSENT,
        PROBE_FOUND
};

/* TRY for a call that answers yes or no: returns from the calling function if it failed. */
#ifdef __CPPCHECK__ /* it doesn't see what a call in a statement expression initialises */
#define FOUND(call) ((call) > 0)
#else
#define FOUND(call)                     \
        ({                              \
                int answer_ = (call);   \
                if (answer_ < 0)        \
                        return answer_; \
                answer_ > 0;            \
        })
#endif

/* Fills in the error message from errno, and returns errno. */
int probe_explain(struct error *error);

/* The answer of any call that sets errno when it doesn't succeed. Inline, so that analysers can follow it. */
static inline must_use int probe(bool has_succeeded, struct error *error)
{
        if (has_succeeded)
                return PROBE_FOUND;
        return errno == EAGAIN || is_resource_error(errno) ? as_failure(probe_explain(error)) : PROBE_ABSENT;
}

/* The same for one that returns a negative errno. */
int probe_outcome(int outcome, struct error *error) must_use;

/* `status` may be NULL. */
int probe_stat(const char *path, struct stat *status, struct error *error) must_use;
int probe_lstat(const char *path, struct stat *status, struct error *error) must_use;
int probe_access(const char *path, int mode, struct error *error) must_use;
/* path_resolve(), is_same_file() and buffer_read_file(). */
int probe_resolve(const char *path, char *canonical, struct error *error) must_use;
int probe_same(const char *a, const char *b, struct error *error) must_use;
int probe_read(struct buffer *text, const char *path, size_t limit, struct error *error) must_use;
int probe_glob(const char *pattern, int flags, glob_t *matches, struct error *error) must_use;
/* What follows #! on a script's first line, as far as the kernel reads it. */
struct shebang {
        char text[256];
};
int probe_shebang(const char *path, struct shebang *line, struct error *error) must_use;
/* opendir() and the next entry other than . and ..; a NULL listing has none. */
int probe_list(const char *path, DIR **listing, struct error *error) must_use;
int probe_next(DIR *listing, const struct dirent **entry, struct error *error) must_use;
int probe_is_link(DIR *listing, const struct dirent *entry, struct error *error) must_use;
