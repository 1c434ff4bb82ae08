/* The config keys that a command may change, because they can't make the host's git run anything. No I/O. */
#pragma once

#include "git/gitconfig.h"

/* The key with which cordon marks a remote added in a sandbox; see workspace/gitremote.h. git ignores it. */
#define GIT_MARK "added-in-sandbox"

/* Whether an entry in a new repository's config neither runs a program nor includes another file. */
bool git_entry_is_inert(const struct git_entry *entry);
bool git_config_is_inert(const struct git_config *config);

/* Whether `old` has a URL for this entry's remote, and `new` has none. */
bool git_remote_is_removed(const struct git_entry *entry, const struct git_config *old,
                           const struct git_config *new);
/* Whether a command may add or drop this entry of `old` or `new`; see git_config_objection(). */
bool git_entry_may_change(const struct git_entry *entry, const struct git_config *old,
                          const struct git_config *new, const string_list *own);
/*
 * The first entry that forbids saving `new` over `old`, or NULL if only harmless ones differ.
 * git_check_save() checks the URLs' destinations. `own` has the keys of the URLs that the command itself
 * added, which it may also change.
 */
const struct git_entry *git_config_objection(const struct git_config *old, const struct git_config *new,
                                             const string_list *own);
