/*
 * Makes a project's .claude read-only as a whole, and its other entries writable again. The protected names
 * in it then need no placeholders, and the mount outlasts Claude Code's rename() over settings.local.json.
 */
#pragma once

#include "plan/plan.h"

struct claude_folder {
        const struct rule *rule; /* the first that names something in it */
        const char *path;
        bool exists, is_whole;
};

/* The working directory's, and the repository root's. */
struct claude_folders {
        struct claude_folder items[2];
        size_t count;
};

/* Whether a rule of the workspace names an absent path that claude_folders_protect() will cover. */
int claude_folder_covers(struct claude_folders *folders, struct plan *plan, const struct rule *rule,
                         struct error *error);
/* Call it last: an entry is made writable again only if no other protection covers it. */
int claude_folders_protect(const struct claude_folders *folders, struct plan *plan, struct error *error);
