#include "sandbox/ids.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/buffer.h"
#include "sandbox/diagnose.h"

static int write_proc_file(pid_t process, const char *name, struct span text)
{
        char path[64];

        snprintf(path, sizeof(path), "/proc/%d/%s", process, name);
        scoped_fd fd = open(path, O_WRONLY | O_CLOEXEC);
        return fd < 0 || write(fd, text.data, text.length) < 0 ? -errno : 0;
}

/* Maps every id that exists here to itself, so that root sees the real owners of files.
 * It takes CAP_SETUID. */
static int map_all_ids(pid_t process, const char *name)
{
        scoped_buffer ours = { 0 };
        scoped_buffer map = { 0 };
        char path[64];

        snprintf(path, sizeof(path), "/proc/self/%s", name);
        TRY(buffer_read_file(&ours, AT_FDCWD, path, 1 << 16));
        if (!buffer_string(&ours))
                return -ENOMEM;
        for (char *line = ours.bytes; line[strspn(line, " \n")];) {
                unsigned long first = strtoul(line, &line, 10);

                strtoul(line, &line, 10);
                buffer_printf(&map, "%lu %lu %lu\n", first, first, strtoul(line, &line, 10));
        }
        return map.failed ? -ENOMEM : write_proc_file(process, name, buffer_span(&map));
}

static int map_ids(pid_t process, const char *name, unsigned own)
{
        char line[64];

        if (geteuid() == 0 && map_all_ids(process, name) == 0)
                return 0;
        if (!strcmp(name, "gid_map"))
                TRY(write_proc_file(process, "setgroups", span_of("deny")));
        snprintf(line, sizeof(line), "%u %u 1\n", own, own);
        return write_proc_file(process, name, span_of(line));
}

int ids_map(pid_t init, struct error *error)
{
        int outcome = map_ids(init, "uid_map", geteuid());

        if (outcome >= 0)
                outcome = map_ids(init, "gid_map", getegid());
        if (outcome < 0)
                return diagnose_namespaces(
                        fail(error, -outcome, "cannot map the user's ids: %s", strerror(-outcome)), error);
        return 0;
}
