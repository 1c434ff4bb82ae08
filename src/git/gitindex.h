/* Parses git's index, to list a work tree's tracked files and nested repositories (gitlinks). */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/error.h"
#include "git/gitblob.h"

enum {
        GIT_MODE_GITLINK = 0160000
};

/* What an entry says of the file in the work tree. */
struct git_stat {
        uint32_t mode, size;
        struct timespec changed, modified;
        unsigned char blob[GIT_SHA1_SIZE]; /* its name, or the start of a longer one */
        bool is_unfinished;                /* one side of a conflict, or from `git add -N` */
        bool is_empty;                     /* its blob */
        bool is_sparse;                    /* skip-worktree: git expects no file */
        bool is_shared; /* from the second file of a split index, so the first may override it */
};

/* An iterator over one index file; see gitformat-index(5). */
struct git_index {
        struct span rest;
        uint32_t version, left;
        size_t hash_size;
        struct buffer name; /* of the current entry, with its terminating byte */
        struct git_stat stat;
        bool is_gitlink;
};

#define scoped_git_index scoped(git_index_free) struct git_index

/* `hash_size` is 20 or 32. Bytes that are not an index yield no entries. */
struct git_index git_index_open(struct span bytes, size_t hash_size);
/* Moves to the next entry. False at the end, or at an entry that git would reject too. */
bool git_index_next(struct git_index *index);
void git_index_free(struct git_index *index);

typedef int gitlink_visitor(void *context, const char *work_tree);

/* Visits the work tree of each gitlink in the index, recursively. Past a limit it fails, naming the index. */
int git_each_gitlink(const char *work_tree, gitlink_visitor *visit, void *context, struct error *error);

struct git_query {
        struct span name; /* relative to the work tree */
        bool is_listed;
        struct git_stat stat; /* if so */
};

/* Finds out which of these paths the index lists, in one pass. */
int git_index_look_up(const char *work_tree, struct git_query *queries, size_t count, struct error *error);

/* Returns 1 to end the reading. */
typedef int git_stat_visitor(void *context, const char *name, const struct git_stat *entry);

/* Visits each entry. A name is unchecked: it may be empty, absolute, or have a "..". */
int git_index_each(const char *work_tree, git_stat_visitor *visit, void *context, struct error *error);
