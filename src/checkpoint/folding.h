/* Lists a run's changes for the user. Those in .git, or in one ignored directory, are folded into one. */
#pragma once

#include "checkpoint/run_changes.h"

struct listed_change {
        const struct change *change; /* or NULL for a folded directory */
        const char *path;
        const struct change *folded; /* that directory's own, if it has one */
        bool is_git, is_relinked;
        size_t added, changed, deleted; /* in a folded directory */
};

struct listing {
        struct run_changes changes;
        VECTOR(struct listed_change) items;
};

#define scoped_listing scoped(listing_free) struct listing

int listing_read(struct listing *listing, struct store *store, const struct run_record *run,
                 struct error *error);
void listing_free(struct listing *listing);

enum {
        MAX_LISTED_SIZE = 64 << 20
};

/* Reads both sides' contents. Returns false if either is left out or larger than that, or fails. */
int listing_read_contents(const struct store *store, const struct change *change, struct buffer *old,
                          struct buffer *new, struct error *error);
