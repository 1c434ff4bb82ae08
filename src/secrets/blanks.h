/* blank-secrets: shows files of settings without their secrets, and .env files with fakes for theirs. */
#pragma once

#include "secrets/masker.h"

/* Adds a masked file for each that holds a secret. The plan's rules must be sorted. */
int blanks_add(struct masker *masker);
/* If the current rule masks ~/.aws/credentials, shows the config beside it, blanked: that has the region. */
int blanks_show_aws_config(struct masker *masker);

typedef int config_file_visitor(void *context, const char *path, const struct git_config *config,
                                bool is_included);
/*
 * Visits a git config and what it includes. WORK_TREE/.git/config stands for the files of that repository and
 * its submodules, wherever they are, and NULL for the system's and the user's.
 */
int blanks_each_git_config(struct masker *masker, const char *named, config_file_visitor *visit,
                           void *context);
/* The enum text_format in which blanks_add() would read the file at a canonical path; or fails. */
int blanks_format_of(struct masker *masker, const char *path);
