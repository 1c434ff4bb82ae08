/* Builds the plan's mounts into a new root, and moves init into it. */
#pragma once

#include "plan/plan.h"

/* What init needs to cover a path again later. It is mounted in the view, but buried under /proc. */
struct props {
        int dir;
        bool has_pivoted;  /* and so moved every process into the view; chroot() moves only the caller */
        bool borrows_proc; /* /proc is the container's, and numbers processes as that does */
};

int view_enter(const struct plan *plan, struct props *props, struct error *error);

/* Detached copies of what hides a path. Like system calls, they return -1 and set errno. */
int props_edit_text(const struct props *props, size_t mount); /* no mount: the file, open for writing */
int props_blank_file(const struct props *props);
int props_empty_directory(const struct props *props);
/* The file of a MOUNT_TEXT, by its index in the plan. */
int props_text(const struct props *props, size_t mount);
