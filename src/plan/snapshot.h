/* What Landlock alone can't protect is compared before and after a command. */
#pragma once

#include <time.h>

#include "base/buffer.h"
#include "plan/plan.h"

struct imprint {
        const char *path;
        uint64_t digest, contents;
        struct span config; /* the text, of a git configuration that may take harmless changes */
};

struct snapshot {
        struct arena arena;
        time_t taken;
        VECTOR(struct imprint) imprints; /* in the order of paths */
};

int snapshot_take(struct snapshot *snapshot, const struct plan *plan, struct error *error);
/* Fails if anything has changed, and names that. Either way, the snapshot is then of the present. */
int snapshot_compare(struct snapshot *snapshot, const struct plan *plan, struct error *error);
void snapshot_free(struct snapshot *snapshot);
