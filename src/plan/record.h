/*
 * What cordon remembers of a project between runs, in $XDG_STATE_HOME/cordon/projects, which no sandbox can
 * write. A command can forge or hide anything in the project, but not what was recorded before it ran.
 */
#pragma once

#include <time.h>

#include "policy/policy.h"

/* In the state directory: for each project a file with its path, which each run rewrites and locks. */
#define RECORD_USES "used"

enum record_kind {
        RECORD_POINTER = 'p', /* a path outside that the repository named before any command ran in it */
        RECORD_SECRETS = 's', /* a file in the project that has been seen to hold secrets */
};

/* Starts zeroed. */
struct record {
        struct arena arena;
        string_list unsaved; /* each is its kind's letter and a path */
        int use_lock;        /* positive once the run has marked the project as in use */
};

void record_free(struct record *record);

/* Whether a path that the repository's own files name was named before the first run: 1, 0, or a failure. */
int record_believe_pointer(struct record *record, const struct place *place, const char *path,
                           struct error *error);
/* Finds the nearest directory at or above a path that some command has been able to write. */
int record_find_written(const struct place *place, const char *path, char *dir, struct error *error) must_use;
/* Lists such a directory's entries of one kind, in `record`'s memory. Returns whether it has a record. */
int record_read(struct record *record, const struct place *place, const char *dir, enum record_kind kind,
                string_list *paths, struct error *error);
/* Adds an entry, for record_save(). */
int record_note(struct record *record, enum record_kind kind, const char *path, struct error *error);
/*
 * Writes the entries, marks the project and each `writable` path as written, and the project as in use until
 * record_free(). Call it before the command runs.
 */
int record_save(struct record *record, const struct place *place, const string_list *writable,
                struct error *error);

/* The path of the project with this place_project_name(), and when its last run started; a probe. */
int record_read_use(const struct place *place, const char *name, char *path, time_t *used,
                    struct error *error);
/* Returns a descriptor that keeps its runs from starting; -EAGAIN during a run, -ENOENT if it had none. */
int record_lock_use(const struct place *place, const char *name);
/* The same, but an idle session doesn't count, and can start no command meanwhile. */
int record_lock_busy(const struct place *place, const char *name);
/* A run is busy from record_save() on, until this says otherwise. -EAGAIN during record_lock_busy(). */
int record_set_busy(const struct record *record, bool is_busy);
