/* Reads from git's index which other repositories a work tree holds. */
#pragma once

typedef int gitlink_visitor(void *context, const char *work_tree);

/* Visits the work tree of each submodule or other repository that the index lists, and of those that theirs
 * list. */
int git_each_gitlink(const char *work_tree, gitlink_visitor *visit, void *context);
