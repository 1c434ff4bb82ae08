/*
 * When the host replaces a file by rename, as editors and git do, the kernel drops the mount that covered it.
 * Init watches the directories on the way to each denied path, and covers what turns up there.
 */
#pragma once

#include "base/loop.h"
#include "base/memory.h"

struct init;

struct watched_directory {
        int id; /* inotify's */
        const char *path;
        size_t length; /* of the prefix of `path` that is the directory */
};

struct coverer {
        struct watch watch;
        struct timer timer;
        VECTOR(struct watched_directory) directories; /* by id */
};

void cover_start(struct init *init);
