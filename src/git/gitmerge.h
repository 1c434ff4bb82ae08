/* Compares git config files key by key, and carries keys from one into another. No I/O. */
#pragma once

#include "git/gitconfig.h"

/* Sorted by git_key_compare(), each key once. The strings belong to the configs that they came from. */
typedef VECTOR(struct git_entry) git_keys;

#define scoped_git_keys scoped_vector git_keys

/* The set's own entry for that key, or NULL. */
const struct git_entry *git_keys_find(const git_keys *keys, const struct git_entry *key);
int git_keys_add(git_keys *keys, const struct git_entry *key);
void git_keys_remove(git_keys *keys, const struct git_entry *key);

/* The keys whose values, or their order, differ. Each is its last entry in `new`, or else in `old`. */
int git_changed_keys(const struct git_config *old, const struct git_config *new, git_keys *keys);
/* Appends the text that gives these keys the values that they have in `config`. */
void git_config_write(const struct git_config *config, const git_keys *keys, struct buffer *out);
/*
 * Fills `out` with `text`, changed so that these keys have the values that they have in `wanted`. All other
 * lines stay as they are. -EINVAL if the text can't be parsed, or edited safely.
 */
int git_config_edit(struct span text, const git_keys *keys, const struct git_config *wanted,
                    struct buffer *out);
