/* What git needs of a hidden home: the repository's other directories, and the files its config names. */
#include <fcntl.h>

#include "base/buffer.h"
#include "base/path.h"
#include "base/probe.h"
#include "base/text.h"
#include "git/gitdir.h"
#include "plan/homes.h"
#include "tools/reveal.h"

enum {
        MAX_ALTERNATES_DEPTH = 5, /* as in git */
        MAX_ALTERNATES_SIZE = 1 << 16
};

struct follower {
        struct revealer *revealer;
        bool is_repositorys; /* the current file is one that a command could have written */
        size_t includes;
};

/* Returns an enum revealed. */
static int follow(struct follower *follower, const char *path, const char *named_by)
{
        struct revealer *revealer = follower->revealer;
        char canonical[PATH_MAX];

        if (!follower->is_repositorys)
                return reveal_settings(revealer, path, false);

        int outcome = reveal_pointer(revealer, path, named_by, canonical);
        return outcome == REVEALED_NOW ? reveal_settings(revealer, canonical, false) : outcome;
}

/* git silently skips a hook that is a dangling symlink. A command could have made these links. */
static int follow_hooks(struct follower *follower, const char *dir, const char *named_by)
{
        struct follower links = { follower->revealer, .is_repositorys = true };
        struct error *error = follower->revealer->error;
        char path[PATH_MAX];
        int outcome = follow(&links, dir, named_by);
        scoped_dir listing = NULL;

        if (outcome == REVEALED_ALREADY)
                TRY(probe_list(dir, &listing, error));
        for (const struct dirent *entry; FOUND(probe_next(listing, &entry, error));)
                if (FOUND(probe_is_link(listing, entry, error)) && path_join(path, dir, entry->d_name))
                        TRY(follow(&links, path, path));
        return outcome;
}

/* With blockReadsOutsideWorkingDirectories only the first two count, as in Claude Code. */
static bool names_a_path(const struct policy *policy, const struct git_entry *entry)
{
        static const char *const keys[] = {
                "core.excludesfile",
                "core.attributesfile",
                "core.hookspath",
                "core.fsmonitor",
                "commit.template",
                "init.templatedir",
                "blame.ignorerevsfile",
                "diff.orderfile",
                "mailmap.file",
                "format.signaturefile",
                "gpg.*.allowedsignersfile",
                "gpg.*.revocationfile",
                "http.sslcainfo",
                "http.*.sslcainfo",
                "http.sslcapath",
                "http.*.sslcapath",
                "fsck.skiplist",
        };

        if (policy_number(policy, SSH_SIGN) && git_entry_is(entry, "user.signingkey"))
                return entry->value && text_matches(span_of("*.pub"), span_of(entry->value));
        array_each(key, keys)
                if ((policy->has_own_defaults || key < keys + 2) && git_entry_is(entry, *key))
                        return entry->value && *entry->value;
        return false;
}

/*
 * actions/checkout names a new file in each job, so no record of an earlier run has it. A command that names
 * it gains only the blanked copy.
 */
static bool is_checkouts_token_file(const char *file, struct error *error)
{
        const char *temp = getenv("RUNNER_TEMP");
        char dir[PATH_MAX];
        struct stat status;

        return temp && text_matches(span_of("git-credentials-*.config"), span_of(path_name(file))) &&
               path_set(dir, file) && path_strip_name(dir) && !strcmp(dir, temp) &&
               FOUND(probe_lstat(file, &status, error)) && S_ISREG(status.st_mode);
}

static int follow_config(void *context, const char *file, const struct git_config *config, bool is_included)
{
        struct follower *follower = context;
        const struct place *place = &follower->revealer->policy->place;
        struct error *error = follower->revealer->error;
        char path[PATH_MAX];

        if (is_included && is_checkouts_token_file(file, error))
                TRY(reveal_settings(follower->revealer, file, false));
        else if (is_included || !follower->is_repositorys)
                TRY(follow(follower, file, "the repository's config"));
        vector_each(entry, &config->entries) {
                if (!names_a_path(follower->revealer->policy, entry))
                        continue;

                bool is_absolute = FOUND(git_expand_path(entry->value, place->home, NULL, path, error));
                if (!is_absolute &&
                    !FOUND(git_expand_path(entry->value, place->home, place->project, path, error)))
                        continue;
                /* A relative one lies in the project, whichever file names it. */
                if (git_entry_is(entry, "core.hookspath") && (follower->is_repositorys || !is_absolute))
                        TRY(follow_hooks(follower, path, file));
                else
                        TRY(follow(is_absolute ? follower : &(struct follower){ follower->revealer, true },
                                   path, file));
        }
        return 0;
}

static struct git_config_walk config_walk(struct follower *follower)
{
        struct revealer *revealer = follower->revealer;

        return (struct git_config_walk){ .home = revealer->policy->place.home,
                                         .includes = &follower->includes,
                                         .context = follower,
                                         .visit = follow_config,
                                         .error = revealer->error,
                                         .cache = &revealer->plan->git.cache };
}

static int follow_alternates(struct follower *follower, const char *objects, unsigned depth)
{
        scoped_buffer text = { 0 };
        char file[PATH_MAX], named[PATH_MAX], path[PATH_MAX];
        struct span line;

        if (depth > MAX_ALTERNATES_DEPTH || !path_join(file, objects, "info/alternates") ||
            !FOUND(git_read_file(&text, file, MAX_ALTERNATES_SIZE, follower->revealer->error)))
                return 0;
        for (struct span rest = buffer_span(&text); span_take_item(&rest, '\n', &line);) {
                if (!line.length || line.data[0] == '#' || !span_to_string(line, named, sizeof(named)) ||
                    !path_join(path, objects, named) || ++follower->includes > 100)
                        continue;

                int outcome = reveal_pointer(follower->revealer, path, file, named);
                TRY(outcome);
                if (outcome >= REVEALED_ALREADY)
                        TRY(follow_alternates(follower, path, depth + 1));
        }
        return 0;
}

/* git treats a worktree whose .git it can't see as deleted, and `git gc` prunes its index and its HEAD. */
static int reveal_other_worktree(struct follower *follower, const char *dir)
{
        scoped_buffer text = { 0 };
        char path[PATH_MAX], named[PATH_MAX], back[PATH_MAX];
        struct error *error = follower->revealer->error;
        struct stat status;

        if (!path_join(path, dir, "gitdir") || !FOUND(git_read_file(&text, path, MAX_POINTER_SIZE, error)))
                return 0;

        struct span rest = buffer_span(&text);
        if (!span_to_string(span_take_before_any(&rest, "\r\n"), named, sizeof(named)) ||
            !path_join(path, dir, named) || strcmp(path_name(path), ".git") != 0 ||
            !FOUND(probe_lstat(path, &status, error)) || !S_ISREG(status.st_mode) || !path_set(named, path) ||
            !path_strip_name(named) || !FOUND(git_directory_of(named, back, error)) || strcmp(back, dir) != 0)
                return 0;
        return reveal_path(follower->revealer, path, back);
}

static int follow_directory(void *context, const char *dir, enum git_role role)
{
        struct follower *follower = context;
        const struct git_config_walk walk = config_walk(follower);
        char path[PATH_MAX];

        if (path_join(path, dir, "config.worktree"))
                TRY(git_each_config(&walk, path));
        if (role == GIT_WORKTREE)
                return reveal_other_worktree(follower, dir);
        if (path_join(path, dir, "config"))
                TRY(git_each_config(&walk, path));
        if (path_join(path, dir, "hooks"))
                TRY(follow_hooks(follower, path, path));
        if (path_join(path, dir, "info/exclude"))
                TRY(follow(follower, path, path));
        return path_join(path, dir, "objects") ? follow_alternates(follower, path, 0) : 0;
}

int reveal_git_paths(struct revealer *revealer)
{
        const struct place *place = &revealer->policy->place;
        struct follower follower = { revealer };
        const struct git_config_walk walk = config_walk(&follower);
        char dir[PATH_MAX], canonical[PATH_MAX];

        revealer->origin = (struct origin){ .file = "git's config" };
        TRY(git_each_global_config(&walk));
        follower.is_repositorys = true;
        revealer->origin = (struct origin){ .file = "this repository" };
        if (FOUND(git_shared_directory(place->project, dir, revealer->error)))
                TRY(reveal_path(revealer, dir, canonical));
        else if (!FOUND(git_directory_of(place->project, dir, revealer->error)))
                return 0;
        plan_sort(revealer->plan);

        /* Without a pointer back, as after --separate-git-dir, it is one more path that the project names. */
        int outcome = reveal_pointer(revealer, dir, ".git", canonical);
        if (outcome < REVEALED_ALREADY)
                return outcome;
        plan_sort(revealer->plan);
        return git_each_directory(dir, follow_directory, &follower, revealer->error);
}
