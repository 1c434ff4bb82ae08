/*
 * The private directories that outlast a run: each project has its own /tmp and cache directory on the host,
 * and with --project-home a home directory, which its runs share.
 */
#pragma once

#include "plan/plan.h"

/* Decides which this run is to have, and adds the rules that they need. It changes nothing on the host. */
int kept_survey(struct plan *plan, struct policy *policy, struct error *error);
/* The same for the home directory, which takes the place of the hidden one. */
int kept_add_home(struct plan *plan, struct policy *policy, struct error *error);
/* Creates them on the host. One that can't be kept there is dropped, and so thrown away with the run. */
int kept_create(struct plan *plan, struct error *error);
/* Makes the mount points in them, after removing those of ended runs. Call it after mounts_plan(). */
int kept_add_mount_points(struct plan *plan, struct error *error);
/* The landlock level's counterpart: points $HOME at the kept home, and links to what is shown from there. */
int kept_link_home(struct plan *plan, struct error *error);

/* The one at exactly this path inside, or NULL. */
const struct kept_directory *kept_at(const struct home_plan *home, const char *path);
/* Where on the host a path inside is kept; false if it is not. */
bool kept_host_path(const struct plan *plan, const char *path, char *host);
/* Whether the directory of all projects' caches, or of their /tmp, has a file of another project's. */
int kept_store_has_others(const struct plan *plan, const char *store, struct error *error) must_use;
