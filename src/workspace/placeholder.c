#include "workspace/placeholder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/kernel.h"
#include "base/path.h"
#include "base/probe.h"
#include "base/text.h"
#include "base/walk.h"
#include "config/place.h"
#include "config/user.h"
#include "plan/system.h"
#include "workspace/gitexclude.h"
#include "workspace/gitremote.h"
#include "workspace/journal.h"

enum {
        MAX_TRIES = 2000,
        MAX_PARENT_TRIES = 100,
        MAX_TEXT_LENGTH = 256,
        /* A tree with more than this is a command's, whatever its modes. */
        MAX_DEPTH = 32,
        MAX_ENTRIES = 100000
};

#define NOTE "# A running cordon keeps this name from being created, and removes it afterwards.\n"
/* Every file format ignores blank lines. This sequence of lengths identifies them as ours. */
#define BLANK_LINES "\n \n   \n \n\n"
#define THEN_PROFILE "if [ -r ~/.profile ]; then . ~/.profile; fi\n"

/* Marks a directory where the file system keeps no modes, as on FAT or SMB. It makes git ignore itself. */
static const char MARKER[] = ".gitignore";

/* bash reads only the first of its three profiles that exists, so a placeholder must source the next. */
static const char *const texts[] = {
        [PLACEHOLDER_DIRECTORY] = NOTE "/.gitignore\n",
        [PLACEHOLDER_COMMENT] = NOTE,
        [PLACEHOLDER_LASTING] = "",
        [PLACEHOLDER_BASH_PROFILE] = NOTE "if [ -r ~/.bash_login ]; then . ~/.bash_login; el" THEN_PROFILE,
        [PLACEHOLDER_BASH_LOGIN] = NOTE THEN_PROFILE,
        [PLACEHOLDER_BLANK] = BLANK_LINES,
        [PLACEHOLDER_JSON] = ("{}" BLANK_LINES),
};

/*
 * Concurrent runs create and remove placeholders, so a path that has just vanished must not be mistaken for
 * the user's file.
 */
enum owner {
        OWNER_NONE,
        OWNER_CORDON,
        OWNER_USER
};

bool placeholder_has_text(struct span bytes)
{
        array_each(known, texts)
                if (**known && span_is(bytes, *known))
                        return true;
        return false;
}

/* This and owner_of() return an enum owner, or a negative errno if memory or descriptors have run out. */
static int owner_of_file(int dir, const char *name)
{
        scoped_buffer text = { 0 };
        int outcome = buffer_read_file(&text, dir, name, MAX_TEXT_LENGTH);

        if (outcome == 0 && placeholder_has_text(buffer_span(&text)))
                return OWNER_CORDON;
        return outcome == -ENOENT ? OWNER_NONE : is_resource_error(-outcome) ? outcome : OWNER_USER;
}

/*
 * A placeholder is marked by its mode, which mkdir() and open() set atomically. Nothing else uses these
 * modes: a sticky directory that only its owner can write, with fewer rights for its group than for others;
 * and a sticky file, until its text is written.
 */
enum {
        OUR_MODE = S_ISVTX | 0715,
        UNWRITTEN_MODE = S_ISVTX | 0644
};

static bool has_our_mode(const struct stat *status)
{
        return S_ISDIR(status->st_mode) && (status->st_mode & (S_ISVTX | 0777)) == OUR_MODE &&
               (status->st_uid == geteuid() || geteuid() == 0);
}

static int owner_of(const char *path, struct stat *status)
{
        char marker[PATH_MAX];

        if (lstat(path, status) < 0)
                return errno == ENOENT            ? OWNER_NONE
                       : is_resource_error(errno) ? as_failure(errno)
                                                  : OWNER_USER;
        if (S_ISREG(status->st_mode) && !status->st_size)
                return status->st_mode == (S_IFREG | UNWRITTEN_MODE) ? OWNER_CORDON : OWNER_USER;
        if (!S_ISDIR(status->st_mode))
                return S_ISREG(status->st_mode) && status->st_size <= MAX_TEXT_LENGTH
                               ? owner_of_file(AT_FDCWD, path)
                               : OWNER_USER;
        if (has_our_mode(status))
                return OWNER_CORDON;

        int owner = path_join(marker, path, MARKER) ? owner_of_file(AT_FDCWD, marker) : OWNER_NONE;
        return owner == OWNER_NONE ? OWNER_USER : owner;
}

struct others_search {
        bool ignores_git;
        struct error *error;
};

static int stop_at_real(void *context, const struct walk_entry *entry)
{
        const struct others_search *search = context;
        struct stat status = { 0 };

        if (search->ignores_git && entry->depth == 1 && !strcmp(entry->name, ".git"))
                return WALK_PRUNE;

        int owner = owner_of(entry->path, &status);
        TRY(probe_outcome(owner, search->error));
        return owner == OWNER_USER && status.st_mode ? WALK_STOP
               : owner == OWNER_CORDON               ? WALK_ON
                                                     : WALK_PRUNE;
}

static int stop_unless_gone(void *context, const struct walk_entry *entry)
{
        (void)context;
        (void)entry;
        return errno == ENOENT ? WALK_ON : WALK_STOP;
}

static int find_others(const char *dir, struct others_search search)
{
        const struct walker walker = { .visit = stop_at_real,
                                       .unlistable = stop_unless_gone,
                                       .context = &search,
                                       .max_depth = MAX_DEPTH,
                                       .max_entries = MAX_ENTRIES,
                                       .error = search.error };
        int outcome = walk_tree(&walker, dir);

        return outcome == -E2BIG || FOUND(outcome);
}

int placeholder_probe_others(const char *dir, struct error *error)
{
        return find_others(dir, (struct others_search){ .error = error });
}

int placeholder_probe_others_but_git(const char *dir, struct error *error)
{
        return find_others(dir, (struct others_search){ .ignores_git = true, .error = error });
}

int placeholder_probe_real(const char *path, struct error *error)
{
        struct stat status = { 0 };
        int owner = owner_of(path, &status);

        TRY(probe_outcome(owner, error));
        if (owner == OWNER_CORDON)
                return S_ISDIR(status.st_mode) ? placeholder_probe_others(path, error) : false;
        return owner == OWNER_USER && status.st_mode;
}

bool placeholder_has_others(const char *dir)
{
        struct error ignored;

        return placeholder_probe_others(dir, &ignored) != 0;
}

bool path_is_real(const char *path)
{
        struct error ignored;

        return placeholder_probe_real(path, &ignored) != 0;
}

static mode_t with_umask(mode_t mode)
{
        mode_t mask = umask(0);

        umask(mask);
        return mode & ~mask;
}

/* This and create_directory() fail like a system call. */
static int create_file(int dir, const char *name, const char *text)
{
        mode_t mask = umask(0), usual = 0644 & ~mask;
        scoped_fd file =
                openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, *text ? UNWRITTEN_MODE : usual);

        umask(mask);
        if (file < 0)
                return -1;
        user_inherit_owner(dir, file);
        if (write(file, text, strlen(text)) < 0)
                return -1;
        fchmod(file, usual); /* refused only where there are no modes */
        return 0;
}

static int create_directory(int parent, const char *name)
{
        mode_t mask = umask(0);
        int outcome = user_make_directory(parent, name, OUR_MODE);
        struct stat status;

        umask(mask);
        if (outcome < 0 || fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
                return -1;
        if (has_our_mode(&status))
                return 0;

        /* A default ACL masks the mode as a umask does. */
        scoped_fd dir = open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
        if (dir < 0)
                return -1;
        return fchmod(dir, (status.st_mode & S_ISGID) | OUR_MODE) == 0 && fstat(dir, &status) == 0 &&
                               has_our_mode(&status)
                       ? 0
                       : create_file(dir, MARKER, texts[PLACEHOLDER_DIRECTORY]);
}

/* Creates a placeholder and its missing parents. */
static int create(const char *placeholder, enum placeholder_kind kind)
{
        const char *name = path_name(placeholder);
        char path[PATH_MAX];

        path_set(path, placeholder);
        path_strip_name(path);

        scoped_fd parent = open_canonical(path, O_PATH | O_DIRECTORY);
        if (parent < 0 && errno == ENOENT) {
                TRY(create(path, PLACEHOLDER_DIRECTORY));
                parent = open_canonical(path, O_PATH | O_DIRECTORY);
        }
        if (parent < 0 || ((kind == PLACEHOLDER_DIRECTORY ? create_directory(parent, name)
                                                          : create_file(parent, name, texts[kind])) < 0 &&
                           errno != EEXIST))
                return -errno;
        return 0;
}

static int open_and_lock(const char *path, int how, struct stat *status)
{
        scoped_fd fd = open_canonical(path, O_RDONLY | O_NONBLOCK);
        struct stat named;

        if (fd < 0 || flock(fd, how | LOCK_NB) < 0 || fstat(fd, status) < 0 || lstat(path, &named) < 0)
                return as_failure(errno);
        /* Its last user may have unlinked it between our open() and flock(). */
        return named.st_ino == status->st_ino && status->st_nlink ? take_fd(&fd) : -EAGAIN;
}

/*
 * Takes a shared lock on a placeholder, creating it if needed. A file of the user's that has appeared there
 * serves as the mount point too.
 */
static int try_to_hold(struct placeholder *placeholder)
{
        const char *path = placeholder->path;
        struct stat status;
        int owner = owner_of(path, &status);
        bool is_new = owner == OWNER_NONE;

        TRY(owner);
        if (owner == OWNER_USER || (is_new && placeholder->kind == PLACEHOLDER_NONE))
                return 0;
        if (is_new)
                TRY(create(path, placeholder->kind));
        if (is_new && placeholder->kind == PLACEHOLDER_LASTING)
                return 0;
        placeholder->lock = open_and_lock(path, LOCK_SH, &status);
        return placeholder->lock < 0 ? placeholder->lock : 0;
}

/* git doesn't list an empty directory. A file needs a line in info/exclude before it is created. */
static int exclude_from_git(struct placeholder *placeholder)
{
        if (placeholder->kind == PLACEHOLDER_DIRECTORY || placeholder->kind == PLACEHOLDER_NONE)
                return 0;
        placeholder->exclude = git_exclude_open(placeholder->path, true);
        if (placeholder->exclude == -ENOENT)
                return 0;

        int outcome = placeholder->exclude < 0 ? placeholder->exclude
                                               : git_exclude_add(placeholder->exclude, placeholder->path);
        /*
         * Without the exclusion the file could be committed, so use a directory, even if its readers then
         * fail. Files that git itself must read are the exception.
         */
        if (outcome < 0 && (placeholder->kind == PLACEHOLDER_BLANK || placeholder->kind == PLACEHOLDER_JSON))
                placeholder->kind = PLACEHOLDER_DIRECTORY;
        return outcome;
}

/* Steps from a placeholder to the next directory above it that may have been created for it. */
static bool step_up(const struct placeholder *placeholder, char *path)
{
        return path_strip_name(path) && strlen(path) > placeholder->root_length;
}

int placeholders_hold(struct mount_point_plan *mount_points, struct error *error)
{
        scoped_buffer paths = { 0 };
        char path[PATH_MAX];

        vector_each(placeholder, &mount_points->placeholders)
                for (bool more = path_set(path, placeholder->path); more; more = step_up(placeholder, path))
                        buffer_add(&paths, path, strlen(path) + 1);
        if (buffer_length(&paths))
                mount_points->journal = journal_open(&paths);

        vector_each(placeholder, &mount_points->placeholders) {
                TRY(probe_outcome(exclude_from_git(placeholder), error));

                int outcome = try_to_hold(placeholder);
                for (int tries = 0; tries < MAX_TRIES && (outcome == -EAGAIN || outcome == -ENOENT);
                     tries++) {
                        close_fd(&placeholder->lock);
                        usleep(1000);
                        outcome = try_to_hold(placeholder);
                }
                if (outcome < 0)
                        return fail(error, -outcome, "cannot keep %s from being created: %s",
                                    placeholder->path, strerror(-outcome));
                /* A run that was exiting meanwhile may have removed the line again. */
                if (placeholder->exclude >= 0)
                        git_exclude_add(placeholder->exclude, placeholder->path);
        }
        return 0;
}

/* Removes one file or directory, if it is ours and no run holds it. */
static void remove_if_unused(const char *path, bool is_leaf)
{
        struct stat status = { 0 };
        scoped_fd fd = open_and_lock(path, LOCK_EX, &status);
        char above[PATH_MAX];

        /*
         * A lock on a placeholder's parent is usually held by another exiting run, which came too early to
         * remove the directory. Wait for it.
         */
        for (int tries = 0; !is_leaf && fd == -EAGAIN && tries < MAX_PARENT_TRIES; tries++) {
                usleep(1000);
                fd = open_and_lock(path, LOCK_EX, &status);
        }
        if (fd < 0 || !path_set(above, path) || !path_strip_name(above) ||
            (!has_our_mode(&status) && owner_of(path, &status) != OWNER_CORDON))
                return;

        scoped_fd parent = open_canonical(above, O_PATH | O_DIRECTORY);
        if (unlinkat(parent, path_name(path), S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0) == 0 ||
            !S_ISDIR(status.st_mode))
                return;
        if (owner_of_file(fd, MARKER) == OWNER_CORDON && unlinkat(fd, MARKER, 0) == 0 &&
            unlinkat(parent, path_name(path), AT_REMOVEDIR) == 0)
                return;
        /* A directory that now contains real files is kept, with a normal mode. */
        if (has_our_mode(&status) && placeholder_has_others(path))
                fchmod(fd, (status.st_mode & S_ISGID) | with_umask(0777));
}

/* Removes a placeholder, and the parents that were created for it. */
static void remove_with_parents(const struct placeholder *placeholder)
{
        char path[PATH_MAX];
        struct stat status;

        remove_if_unused(placeholder->path, true);
        for (bool more = path_set(path, placeholder->path); more && step_up(placeholder, path);)
                if (lstat(path, &status) == 0 && (more = has_our_mode(&status)))
                        remove_if_unused(path, false);
}

static bool is_placeholder(const char *path)
{
        return owner_of(path, &(struct stat){ 0 }) == OWNER_CORDON;
}

static void remove_after_killed_run(const char *placeholder)
{
        scoped_fd exclude = git_exclude_open(placeholder, false);

        remove_if_unused(placeholder, true);
        if (exclude >= 0)
                git_exclude_remove(exclude, placeholder, is_placeholder);
}

/* Guesses by name, since the path doesn't exist. A rule can specify a directory with a trailing slash. */
static bool is_named_like_file(const char *name)
{
        static const char *const directories[] = { "*.d",   "*.git",   "*.app",       "*.egg-info",
                                                   "*.xc*", "*.[0-9]", "*.[0-9][0-9]" };
        static const char *const files[] = { "?*.?*",       ".env*",          ".*env",         ".*rc",
                                             ".*ignore",    ".*config",       ".*file",        "[A-Z]*file",
                                             ".*-version*", ".gitattributes", ".gitmodules",   ".*_history",
                                             ".htaccess",   ".pgpass",        ".*-credentials" };

        if (span_is_among(span_of(name),
                          ".venv .virtualenv .direnv .devenv .pyenv .rbenv .nodenv .goenv .jenv .config"))
                return false;
        array_each(pattern, directories)
                if (text_matches(span_of(*pattern), span_of(name)))
                        return false;
        array_each(pattern, files)
                if (text_matches(span_of(*pattern), span_of(name)))
                        return true;
        return false;
}

/*
 * git tests for a config file, opens it, and aborts if it has gone in between. So one that git looks for in
 * its own directory is never removed. It looks for config.worktree only where an extension says so.
 */
static bool must_last(const struct plan *plan, const char *path)
{
        if (!strcmp(path_name(path), "attributes")) /* git opens this one without a test */
                return false;
        for (const struct git_file *file = plan->git.files; file; file = file->next) {
                if (!file->repository || !path_is_within(path, file->repository))
                        continue;
                if (strcmp(path_name(path), "config.worktree") != 0)
                        return true;
                for (size_t i = 0; i < file->count; i++)
                        if (git_entry_is(&file->entries[i], "extensions.worktreeconfig"))
                                return true;
        }
        return false;
}

/* A deleted tracked file gets no placeholder file, which git would commit as its new content. */
static int kind_for(const struct plan *plan, const struct path_rule *entry, struct error *error)
{
        const char *name = path_name(entry->path);
        /*
         * During a conversation, Claude Code saves "don't ask again" in the first, and it or git reads the
         * others. Outside a work tree those stay directories, which `git init; git add -A` skips.
         */
        bool is_claude_file = policy_rule(plan->policy, CLAUDE_HOOK) &&
                              (!strcmp(name, "settings.local.json") ||
                               (span_is_among(span_of(name),
                                              "settings.json launch.json scheduled_tasks.json .gitmodules") &&
                                FOUND(place_find_work_tree(&plan->policy->place, entry->path,
                                                           (char[PATH_MAX]){ 0 }, error))));

        if (entry->placeholder == PLACEHOLDER_COMMENT && must_last(plan, entry->path))
                return PLACEHOLDER_LASTING;
        /* git warns of a directory there. */
        if (entry->setting == DENY_WRITE && strstr(entry->path, "/objects/info/alternates"))
                return PLACEHOLDER_COMMENT;
        if (entry->setting != DENY_WRITE || (rule_is_built_in(entry->rule) && !is_claude_file) ||
            entry->rule->path.only_directories || !is_named_like_file(name) ||
            FOUND(git_tracks(entry->path, error)))
                return (int)entry->placeholder;
        return text_matches(span_of("*.json*"), span_of(name)) && !strstr(name, ".jsonl") ? PLACEHOLDER_JSON
                                                                                          : PLACEHOLDER_BLANK;
}

/* The length of the topmost directory from which everything down to `path`'s parent is writable. */
static size_t writable_root_length(const struct plan *plan, const char *path)
{
        char dir[PATH_MAX];
        size_t length = strlen(path);

        for (path_set(dir, path); path_strip_name(dir) && plan_decide(plan, dir).access == ACCESS_WRITE;)
                length = strlen(dir);
        return length;
}

static int plan_one(struct plan *plan, struct path_rule entry, struct error *error)
{
        char dir[PATH_MAX];
        struct stat status;
        int owner = owner_of(entry.path, &status);

        TRY(probe_outcome(owner, error));
        if (owner == OWNER_USER || (owner == OWNER_NONE && entry.placeholder == PLACEHOLDER_NONE))
                return 0;
        if (owner == OWNER_NONE && plan->view.has_no_placeholders)
                return entry.setting != TMPFS
                               ? 0
                               : fail(error, ENOENT, "%s: with --no-placeholders, it must exist",
                                      rule_text(entry.rule).text);

        /*
         * If we can't create it, neither can the command, as long as the blocking directory stays. The
         * exception is another user on NFS with root_squash; then creating the placeholder fails with an
         * error.
         */
        for (path_set(dir, entry.path);
             path_strip_name(dir) &&
             !FOUND(probe(faccessat(AT_FDCWD, dir, W_OK | X_OK, AT_EACCESS) == 0, error));)
                if (errno != ENOENT && !(errno == EACCES && plan->policy->place.user.is_other))
                        return errno == EROFS ? 0 : plan_guard_blocker(plan, dir, entry.rule, error);

        int kind = kind_for(plan, &entry, error);
        TRY(kind);

        const struct placeholder placeholder = { .path = entry.path,
                                                 .root_length = writable_root_length(plan, entry.path),
                                                 .kind = (enum placeholder_kind)kind,
                                                 .lock = -1,
                                                 .exclude = -1 };
        return vector_push(&plan->mount_points.placeholders, placeholder) < 0 ? fail_memory(error) : 0;
}

int placeholders_plan(struct plan *plan, struct error *error)
{
        const char *last = "/";

        plan->view.has_no_placeholders = policy_number(plan->policy, NO_PLACEHOLDERS);
        journal_recover(remove_after_killed_run);
        for (size_t i = 0; i < plan->sorted; i++) {
                struct path_rule entry = plan->rules.items[i];

                if ((entry.setting != DENY_WRITE && entry.setting != TMPFS) || system_owns(entry.path) ||
                    (!strcmp(entry.path, last) && plan_placeholder_at(&plan->mount_points, last)))
                        continue;
                last = entry.path;
                if (plan_access_above(plan, entry.path) == ACCESS_WRITE &&
                    plan_decide(plan, entry.path).access != ACCESS_WRITE)
                        TRY(plan_one(plan, entry, error));
        }
        plan_sort(plan);
        return 0;
}

void placeholders_release(struct mount_point_plan *mount_points)
{
        for (size_t i = mount_points->placeholders.count; i; i--) {
                struct placeholder *placeholder = &mount_points->placeholders.items[i - 1];

                /* A child that was just forked may still share the descriptor, and so the lock. */
                if (placeholder->lock >= 0)
                        flock(placeholder->lock, LOCK_UN);
                close_fd(&placeholder->lock);
                remove_with_parents(placeholder);
                if (placeholder->exclude >= 0)
                        git_exclude_remove(placeholder->exclude, placeholder->path, is_placeholder);
                close_fd(&placeholder->exclude);
        }
        journal_close(&mount_points->journal);
}
