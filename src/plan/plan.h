/*
 * A plan is a policy made concrete on this host: canonical paths, the mounts that show them, and an
 * environment.
 */
#pragma once

#include <sys/stat.h>

#include "git/gitscopes.h"
#include "plan/planted.h"
#include "plan/record.h"
#include "policy/access.h"
#include "spec/grant_table.h"
#include "spec/listener_table.h"
#include "spec/mount_table.h"

/* See kept.h. */
struct kept_directory {
        const char *path, *source; /* inside, and on the host */
        int lock;                  /* or -1 */
        dev_t device;
        ino_t inode;
};

struct placeholder {
        const char *path;
        size_t root_length; /* of the writable directory in `path`, at and above which nothing is removed */
        enum placeholder_kind kind;
        int lock;    /* or negative */
        int exclude; /* see workspace/gitexclude.h; or negative */
};

struct device {
        const char *path;
        const struct rule *rule;
        const char *target; /* if it is a link to the node */
};

/* Where a bounded search for a pattern stopped. */
struct unsearched {
        const struct rule *rule;
        const char *first;
        size_t directories;
};

/* The home directory, and the private directories that replace parts of it; see homes.h and kept.h. */
struct home_plan {
        string_list names; /* the top of the home directory, sorted; empty if it is not known */
        struct listed_directory {
                const char *path; /* NULL if its names are not known */
                string_list names;
        } listed[2];                 /* the same for ~/.config and ~/.local/share */
        const char *cache, *runtime; /* those XDG directories, where they are private; or NULL */
        VECTOR(struct kept_directory) kept;
};

/* What the repositories held at start-up, against which the command's changes are judged. */
struct git_plan {
        struct git_config_cache cache; /* until plan_prepare() */
        string_list configs;           /* protected, but harmless changes are let through */
        string_list made_inside;       /* paths that are left unprotected; see workspace/gitmade.h */
        const char *modules;           /* .gitmodules, if it is checked instead of protected; or NULL */
        struct git_copy *copies;       /* see changes/git_copies.h */
        struct git_file *files;        /* see workspace/gitremote.h */
        struct git_reached *reached;   /* see workspace/gitreach.h */
        size_t reached_size;           /* of that mapping */
        struct git_rebase *rebases;    /* see workspace/rebase.h */
};

/* What the host can enforce; see supervisor/level.h. */
struct level_plan {
        int landlock_abi;      /* the ABI version, or 0 if Landlock is not used */
        bool is_landlock_only; /* no namespaces; see grants.h */
        bool shares_pids;      /* no PID namespace: that level, and weak-proc */
};

/* What is created on the host to be mounted on; see workspace/placeholder.h. */
struct mount_point_plan {
        VECTOR(struct placeholder) placeholders; /* in the order of paths */
        int journal;
};

/* The command's variables; see tools/environment.h. */
struct environment_plan {
        string_list git_settings; /* KEY=VALUE, for git inside */
        string_list redirections; /* NAME=VALUE; see tools/redirect.h */
        string_list variables;    /* ends with NULL */
};

/* With an ssh-agent or ssh-sign rule; see ssh/ssh_plan.h. */
struct ssh_plan {
        const char *host_agent;       /* its socket's canonical path, or NULL if there is none */
        const char *socket;           /* the command's $SSH_AUTH_SOCK */
        struct ssh_file *known_hosts; /* those that the user's config names */
};

/* The rules at canonical paths, and what is derived from them. */
struct plan {
        struct arena arena;
        const struct policy *policy;
        struct masks *masks; /* see secrets/masks.h; or NULL */

        path_rules rules;
        size_t sorted; /* how many rules are sorted; plan_decide() sees only those */
        string_list unprotected;
        string_list writable;     /* the allow-write paths, canonical */
        string_list sockets;      /* the host's Unix sockets that may be reached */
        string_list noticed;      /* see workspace/search.h */
        string_list link_markers; /* see workspace/hardlinks.h */
        struct record record;
        string_list pending; /* in a dry run: the absent directories that a run would have created */
        VECTOR(struct device) devices;
        VECTOR(struct unsearched) unsearched;

        struct home_plan home;
        struct git_plan git;
        struct ssh_plan ssh;
        struct level_plan level;
        struct mount_point_plan mount_points;
        struct view_tables view;
        struct landlock_tables landlock_only;
        int scratch_lock; /* positive if there is a scratch directory; see scratch.h */
        struct environment_plan env;
};

#define scoped_plan scoped(plan_free) struct plan

void plan_free(struct plan *plan);
/* Appends a copy, in the plan's memory. */
int plan_append(struct plan *plan, string_list *list, const char *text, struct error *error);

/* Adds a rule at a canonical path. It takes effect at the next plan_sort(). */
int plan_add(struct plan *plan, const char *path, enum setting_id setting, const struct rule *rule,
             struct error *error);
/* The same for a rule that is in no policy, whose text is the path. Both are copied. */
int plan_add_rule(struct plan *plan, struct rule rule, struct error *error);
/* Resolves a path, adds a deny rule at the result, and pins the symlinks that lead there. */
int plan_deny(struct plan *plan, const char *path, const struct rule *rule, struct error *error);
/* Pins the symlinks on a path, and the component that blocks it, if any. */
int plan_pin_resolved(struct plan *plan, const struct resolved *resolved, const struct rule *rule,
                      struct error *error);
/* Keeps a file or unsearchable directory that blocks a denied path from being replaced or chmod'ed. */
int plan_guard_blocker(struct plan *plan, const char *path, const struct rule *rule, struct error *error);
int plan_pin(struct plan *plan, const char *path, struct error *error);
void plan_sort(struct plan *plan);

/* Whether no command will run: --explain, --show-policy or the hook. Planning must then create nothing. */
bool is_dry_run(const struct policy *policy);
/* Notes that a run would create a directory, at a canonical path, and its missing parents. */
int plan_add_pending(struct plan *plan, const char *path, struct error *error);
bool plan_is_pending(const struct plan *plan, const char *path);
/* Whether a run would create a directory anywhere under `dir`. */
bool plan_has_pending_in(const struct plan *plan, const char *dir);

/* Whether the command might get into a directory for which cordon got EACCES. */
bool plan_may_enter_unsearchable(const struct plan *plan, const struct stat *directory);

/* The verdict on a canonical path. */
struct path_verdict plan_decide(const struct plan *plan, const char *path);
/* The access to its parent; ACCESS_HIDDEN for /. */
enum access plan_access_above(const struct plan *plan, const char *path);
bool plan_is_unprotected(const struct plan *plan, const char *path);
/* The placeholder that is planned at a path, or NULL. */
const struct placeholder *plan_placeholder_at(const struct mount_point_plan *mount_points, const char *path);
/* Makes any path canonical as the sandbox would see it, and gives the verdict. */
int plan_explain(const struct plan *plan, const char *path, char *canonical, struct path_verdict *verdict,
                 struct error *error);
/* Makes a path canonical for cordon's own use, refusing a symlink that a command could have planted. */
int plan_resolve_safely(const struct plan *plan, const struct rule *rule, char *canonical,
                        struct error *error);
int plan_refuse_link(const struct rule *rule, const char *link, const char *target, struct error *error);
