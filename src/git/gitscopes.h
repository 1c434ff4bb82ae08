/* Visits the config files of git's scopes (system, global, local, command), and those that they include. */
#pragma once

#include "git/gitdir.h"

#define GIT_OPTIONAL ":(optional)"

/*
 * Expands a config value of type "pathname" (~/, ~user/, %(prefix)/, :(optional), or relative) to an absolute
 * path of up to PATH_MAX bytes. False if that is impossible, as for a relative path when `relative_to` is
 * NULL.
 */
int git_expand_path(const char *value, const char *home, const char *relative_to, char *path,
                    struct error *error) must_use;

/* What one walk has found out, for the other walks of the same start. It starts zeroed. */
struct git_config_cache {
        bool knows_prefix;
        char prefix[PATH_MAX]; /* where git is installed; empty if it is not */
        size_t count;
        struct cached_git_config {
                const char *path;
                struct git_config config;
        } files[16];
};
void git_config_cache_clear(struct git_config_cache *cache);

struct git_config_walk {
        const char *home;
        size_t *includes; /* counts the includes followed, to bound them */
        void *context;
        int (*visit)(void *context, const char *path, const struct git_config *config, bool is_included);
        struct git_config_cache *cache;
        struct error *error;
        /* These may be NULL. */
        const char *directory; /* where git runs, for a relative GIT_CONFIG_GLOBAL or GIT_CONFIG_SYSTEM */
        unsigned *conditions;  /* during a visit, the number of enclosing includeIf */
};
/* Visits a file and all that it includes, existing or not, and regardless of includeIf conditions. */
int git_each_config(const struct git_config_walk *walk, const char *path);
/* The same for the system's files and the user's, in the order in which git reads them. */
int git_each_global_config(const struct git_config_walk *walk);
/* Visits the settings in the environment, with a NULL path, and the files that those include. */
int git_each_environment_config(const struct git_config_walk *walk);
