/* Searches the directories that the command can write to for repositories and protect-name matches. */
#pragma once

#include <time.h>

#include "plan/plan.h"

struct workspace_search {
        const struct plan *plan;
        /*
         * If set, the search continues below the search depth: into every directory changed since this time,
         * and a bounded number of unchanged ones.
         */
        const struct timespec *changed_since;
        void *context;
        /* `rule` is the protect-name rule. For ".git", a bare repository is found too, under its own name. */
        int (*found)(void *context, const char *path, const struct rule *rule);
        /* Called for each path that workspace_is_noticed(). */
        int (*noticed)(void *context, const char *path);
        /* Called for each entry that hardlinks_is_marker(); may be NULL. */
        int (*linked)(void *context, const char *path);
        /* Called for a directory that its mode makes unsearchable, but that the command could chmod. */
        int (*unsearchable)(void *context, const char *path);
        /* If NULL, a failure or a limit doesn't end the search: the place is reported as unsearchable. */
        struct error *error;
};

int workspace_search(const struct workspace_search *search);
/*
 * Whether tools run this file or directory on entering a directory or committing, as direnv does .envrc.
 * Editing one is ordinary work, so it stays writable, and a change is named at the end.
 */
bool workspace_is_noticed(const char *path);
/* The rule that protects repositories, or NULL. */
const struct rule *workspace_git_rule(const struct policy *policy);
/* Like git_is_directory(), for a workspace's root: placeholders named HEAD, objects or refs don't count. */
int workspace_is_git_directory(const char *dir, struct error *error) must_use;
