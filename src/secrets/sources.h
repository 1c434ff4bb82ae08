/*
 * The commands and files that secrets come from, and that may give new values during a run. The fake tokens
 * stay the same, so a new value only has to be paired with the old one that it replaces.
 */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "plan/plan.h"

struct masker;

#define SOURCE_IS_EXPOSED                                                                                 \
        "a sandbox could have changed it; check it and start cordon again. To be followed, a file needs " \
        "one hard link, outside of projects and --allow-write paths"

struct secret_source {
        const struct rule *rule; /* the first that names it */
        size_t first, end;       /* its secrets, in the list of all */
        char failure[512];       /* what their `failure` points to */

        /* Of a file. */
        const char *path;
        int format;       /* enum text_format */
        struct stat seen; /* before it was last read */
        bool is_exposed;  /* a sandbox can write there, so no new value is ever taken from it */

        /* Of a command. Where several variables share one, only the first source has these. */
        struct buffer output; /* only while planning */
        int worker;           /* the worker's end of its socket to the supervisor, or -1 */
};

/* masker_mask_text() for the value of the current rule's command, which is run unless another rule has. */
int sources_mask_command(struct masker *masker);
/* The same for the text of a file, whose status was `seen` before it was read. */
int sources_mask_file(struct masker *masker, const char *path, const struct stat *seen);
/* Wipes what the commands have printed. */
void sources_forget_output(struct masks *masks);

/* The first source with this command. */
struct secret_source *source_of_command(const struct masks *masks, const char *command);
/* Whether a sandbox could replace the file at `path`, or write to it by another name; a probe. */
int source_could_be_written(const struct plan *plan, const char *path, const struct stat *status,
                            struct error *error) must_use;
/* Whether a file has changed since it was last read. */
bool source_is_outdated(const struct secret_source *source, const struct stat *now);

/*
 * Takes new values from a file's text or a command's output, and clears an earlier failure. Returns whether
 * any has changed; or fails, with an error that quotes none of the text.
 */
int source_update(struct masks *masks, const struct plan *plan, struct secret_source *source,
                  struct span text, struct error *error);
/* Has the proxy refuse the requests that need its secrets. Returns whether the reason is a new one. */
bool source_fail(struct masks *masks, struct secret_source *source, const char *reason);
