/*
 * Each run lists its placeholders in a locked file in /dev/shm, so that the next can remove those of one that
 * was killed. Without that file, they go with the next run that needs the same ones.
 */
#pragma once

/* `*journal` starts as 0, and is opened for the first path. */
void journal_note(int *journal, const char *path);
void journal_close(int *journal);
/* Calls `tidy` for each path that a dead run of this user has listed. */
void journal_recover(void (*tidy)(const char *path));
