/* Parses git's config syntax (git-config(1)). No I/O. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"

enum {
        MAX_GIT_CONFIG_SIZE = 1 << 20,
        MAX_CONFIG_KEY_LENGTH = 1024
};

/* Where an entry is written in the text. */
struct git_source {
        struct span whole;          /* from its name to the end of its value, without a comment */
        VECTOR(const char *) bytes; /* where each byte of the value, or its escape, starts */
};

struct git_entry {
        const char *section, *name; /* in lower case */
        const char *subsection;     /* or NULL */
        const char *value;          /* NULL for a bare name, which means true */
        /* The value as older git reads it, with unquoted tabs as spaces; NULL if that is the same. */
        const char *spaced_value;
        /* Only while a visitor has an entry with a value; see git_value_source(). */
        const struct git_source *source;
};

struct git_config {
        struct arena arena;
        VECTOR(struct git_entry) entries;
        VECTOR(struct git_entry) urls; /* copies of the remote and submodule URLs, sorted */
};

#define scoped_git_config scoped(git_config_free) struct git_config

/* -EINVAL where git would reject the text, or might parse it differently. Earlier entries are kept. */
int git_config_parse(struct git_config *config, struct span text);
void git_config_free(struct git_config *config);

/* `position` is on the entry's first line in the text. The entry's strings last until the scan ends. */
typedef void git_config_visitor(void *context, const struct git_entry *entry, const char *position);
/* The same parser, as a stream. Each [section "subsection"] header is visited too, with a NULL name. */
int git_config_scan(struct span text, git_config_visitor *visit, void *context);

/* The text that stands for a non-empty part of a visited entry's value. */
struct span git_value_source(const struct git_entry *entry, struct span part);
/*
 * Splits such a text into the bytes that it stands for, and the quotes and line continuations among them,
 * which must stay if those bytes are taken out. Either buffer may be NULL.
 */
void git_source_split(struct span source, struct buffer *value, struct buffer *syntax);

/* `key` is "section.name", or "section.*.name" for one in any subsection; it may hold wildcards. */
bool git_entry_is(const struct git_entry *entry, const char *key);
/* The same for a list that ends with NULL. */
bool git_entry_is_among(const struct git_entry *entry, const char *const *keys);
/* The full key, such as "remote.origin.url". */
const char *git_entry_key(const struct git_entry *entry, struct arena *arena);
/* A deep copy, with its strings in `arena`. */
int git_entry_copy(struct git_entry *copy, const struct git_entry *entry, struct arena *arena);
/* Orders two `struct git_entry` by section, subsection and name; the second also by value. */
int git_key_compare(const void *first, const void *second);
int git_entry_compare(const void *first, const void *second);

/* Whether it is a remote's or a submodule's URL; and one that `old` lacks. */
bool git_entry_is_url(const struct git_entry *entry);
bool git_entry_is_new_url(const struct git_entry *entry, const struct git_config *old);
