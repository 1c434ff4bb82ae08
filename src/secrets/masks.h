/* What the command sees instead of secrets: fake tokens in variables and files, and blanks in settings. */
#pragma once

#include "plan/plan.h"
#include "secrets/ca_bundle.h"
#include "secrets/secret_store.h"
#include "secrets/sources.h"

struct masked_file {
        const char *path;
        const struct rule *rule;
        struct span *shown;
        bool is_git_config;
};

struct wiped_variable {
        const char *entry; /* in `environ`, where only NAME= is left */
        int screening;
};

struct masks {
        bool runs_commands; /* set by the caller; otherwise a secret from a command counts as absent */
        struct secret_store secret_store;
        secret_list secrets;
        VECTOR(struct secret_source) sources;
        string_list variables; /* NAME=VALUE, as the command gets them */
        VECTOR(struct masked_file) files;
        struct roots roots;
        VECTOR(struct wiped_variable) wiped; /* see forget.h */
};

#define scoped_masks scoped(masks_free) struct masks

/*
 * Reads the secrets, and adds the files that replace them to a surveyed plan, which keeps a pointer to
 * `masks`. Pass that zeroed, except for `runs_commands`.
 */
int masks_plan(struct masks *masks, struct plan *plan, struct policy *policy, struct error *error);
void masks_free(struct masks *masks);

/* Replaces real values by fake tokens: the caller's shell may have expanded one into an argument. */
void masks_conceal(const struct plan *plan, char *const *strings);
/* The file at a canonical path, if it is masked; or NULL. */
const struct masked_file *masks_file(const struct plan *plan, const char *path);
