/*
 * Crash recovery for placeholders. Each run lists its own in a flock()ed file in /dev/shm, so that the next
 * run can remove those of one that was killed. Without a journal, they stay until a run that needs the same
 * ones ends.
 */
#pragma once

#include "base/buffer.h"

#define JOURNAL_DIRECTORY "/dev/shm"

/* Each path ends in a NUL, and comes before its parent. Returns the descriptor, or 0 on failure. */
int journal_open(struct buffer *paths);
void journal_close(int *journal);
/* The next path, or NULL. Ignores a last path without its NUL, from an interrupted write. */
const char *journal_take_path(struct span *journal);
/* Calls `clean_up` for each path that a dead run of this user has listed. */
void journal_recover(void (*clean_up)(const char *path));
