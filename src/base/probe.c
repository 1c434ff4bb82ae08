#include "base/probe.h"

#include <string.h>

#include "base/path.h"

int probe_explain(struct error *error)
{
        int code = errno;

        error_set(error, "cannot tell which files there are to protect: %s; %s", strerror(code),
                  code == EMFILE ? "raise ulimit -n" : "try again");
        return code;
}

int probe_outcome(int outcome, struct error *error)
{
        if (outcome < 0)
                errno = -outcome;
        return probe(outcome >= 0, error);
}

int probe_stat(const char *path, struct stat *status, struct error *error)
{
        return probe(stat(path, status ? status : &(struct stat){ 0 }) == 0, error);
}

int probe_lstat(const char *path, struct stat *status, struct error *error)
{
        return probe(lstat(path, status ? status : &(struct stat){ 0 }) == 0, error);
}

int probe_access(const char *path, int mode, struct error *error)
{
        return probe(access(path, mode) == 0, error);
}

int probe_resolve(const char *path, char *canonical, struct error *error)
{
        return probe(path_resolve(path, canonical), error);
}

int probe_same(const char *a, const char *b, struct error *error)
{
        return probe(is_same_file(a, b), error);
}

int probe_read(struct buffer *text, const char *path, size_t limit, struct error *error)
{
        return probe_outcome(buffer_read_file(text, AT_FDCWD, path, limit), error);
}

int probe_shebang(const char *path, struct shebang *line, struct error *error)
{
        scoped_fd file = open_to_read(AT_FDCWD, path);
        char head[sizeof(line->text)] = "";

        if (!FOUND(probe(file >= 0 && pread(file, head, sizeof(head) - 1, 0) >= 0, error)) ||
            strncmp(head, "#!", 2) != 0)
                return PROBE_ABSENT;
        return span_to_string((struct span){ head + 2, strcspn(head + 2, "\n") }, line->text,
                              sizeof(line->text));
}

static int ends_glob(const char *path, int code)
{
        (void)path;
        return is_resource_error(code);
}

int probe_glob(const char *pattern, int flags, glob_t *matches, struct error *error)
{
        int outcome = glob(pattern, flags, ends_glob, matches);

        if (outcome && outcome != GLOB_NOMATCH)
                return probe_outcome(is_resource_error(errno) ? -errno : -ENOMEM, error);
        return outcome ? PROBE_ABSENT : PROBE_FOUND;
}

int probe_list(const char *path, DIR **listing, struct error *error)
{
        return probe((*listing = opendir(path)), error);
}

int probe_next(DIR *listing, const struct dirent **entry, struct error *error)
{
        return listing ? probe((*entry = next_entry(listing)), error) : PROBE_ABSENT;
}

int probe_is_link(DIR *listing, const struct dirent *entry, struct error *error)
{
        errno = 0;
        return probe(entry_type(listing, entry) == DT_LNK, error);
}
