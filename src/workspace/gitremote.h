/*
 * Checks a command's changes to a repository's remotes and branch upstreams. On the host, a later push to a
 * path runs the hooks there, and a push to a host sends the user's code there. So a command may save a
 * destination only if it is harmless.
 */
#pragma once

#include "git/gitsafe.h"
#include "workspace/gitreach.h"

/* The entries about remotes and hooks that one config file had at start-up. */
struct git_file {
        struct git_file *next;
        const char *path;       /* NULL for the environment */
        const char *repository; /* the git directory that it applies to; NULL for all */
        bool is_conditional;    /* git may not read it, as under includeIf */
        struct git_entry *entries;
        size_t count;
};

/* Adds a file to plan->git.files. Its entries come from `config`. */
int git_note_file(struct plan *plan, struct git_file file, const struct git_config *config);
/* The record of a repository's own config, or NULL. */
const struct git_file *git_noted_file(const struct git_plan *git, const char *path);

typedef int git_path_visitor(void *context, const char *path);
/* Visits each local path, unexpanded, that a recorded repository's remotes and branches point to. */
int git_each_local_remote(const struct plan *plan, const char *repository, git_path_visitor *visit,
                          void *context, struct error *error);

struct git_save {
        const char *path; /* a repository's config */
        const struct git_config *old, *new;
        string_list own; /* see git_config_objection() */

        struct git_entry objection; /* set along with -EPERM */
        /*
         * Output: text to append, which sets GIT_MARK on each new remote whose host the command can't reach.
         * Without it, the next run would mistake that remote for one of the user's.
         */
        struct buffer *marks;
};

/* 0 if the new configuration may replace the old; else -EPERM, or -ENOMEM. */
int git_check_save(const struct plan *plan, struct git_save *save);

typedef void git_remote_visitor(void *context, const struct git_entry *entry, enum git_reach reach);
/* Visits the URLs added to a config since start-up, including those given directly as a branch's remote. */
int git_each_new_remote(const struct plan *plan, const char *path, const struct git_config *config,
                        git_remote_visitor *visit, void *context);
