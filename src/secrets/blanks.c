#include "secrets/blanks.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/text.h"
#include "config/place.h"
#include "git/gitdir.h"
#include "plan/homes.h"
#include "plan/record.h"
#include "plan/system.h"
#include "secrets/dotenv.h"
#include "secrets/project_scan.h"

enum {
        MAX_COPIES = 256 /* each takes a mount, and a descriptor in init; further files are hidden */
};

/* A user's rule for the exact file overrides a built-in one. A write rule does too: the copy is read-only. */
static bool is_overridden(const struct masker *masker, const char *named, const char *path)
{
        bool may_write = !(masker->policy->locks & LOCKED_READ);

        if (!rule_is_built_in(masker->rule))
                return false;
        if (may_write && policy_number(masker->policy, ALLOW_GIT_CONFIG) &&
            span_is_among(span_of(path_name(path)), "config config.worktree"))
                return true;
        vector_each(entry, &masker->plan->rules)
                if (!rule_is_built_in(entry->rule) &&
                    (!strcmp(entry->path, path) || !strcmp(entry->path, named)) && !entry->base &&
                    (entry->setting == ALLOW_READ ||
                     (may_write && (entry->setting == ALLOW_WRITE || entry->setting == UNPROTECT))))
                        return true;
        return false;
}

/* Root can read more than its command, which has no capabilities. Any project may ask for a blanked copy. */
static int is_open_to_command(const struct user *user, const char *path, struct error *error)
{
        struct stat status;

        return geteuid() != 0 || (FOUND(probe_stat(path, &status, error)) &&
                                  status.st_mode & (status.st_uid == user->uid ? S_IRUSR : S_IROTH));
}

/* Unless the symlinks are pinned, the command could remove one, and read its target in the next run. */
static int pin_links(struct masker *masker, const char *named)
{
        scoped_resolved resolved = { 0 };

        TRY(resolve(&resolved, named, masker->error));
        return plan_pin_resolved(masker->plan, &resolved, masker->rule, masker->error);
}

/* The file may not even exist, so the rule names its unsearchable ancestor. */
static int hide_unreadable(struct masker *masker, const char *named)
{
        scoped_resolved resolved = { 0 };
        struct stat status;

        TRY(resolve(&resolved, named, masker->error));
        if (resolved.state != PATH_BLOCKED || resolved.links.count)
                return masker_hide(masker, named);
        resolved.path[resolved.blocker_length] = '\0';
        return masker_hide(masker, FOUND(probe_stat(resolved.path, &status, masker->error)) &&
                                                   plan_may_enter_unsearchable(masker->plan, &status)
                                           ? resolved.path
                                           : named);
}

/* Returns whether the text holds a secret; `shown` is then made of it. */
static int blank_text(struct masker *masker, const char *named)
{
        struct span text = buffer_span(&masker->text);
        bool is_dotenv = dotenv_is_named(path_name(named));

        if ((is_dotenv ? dotenv_find(path_name(named), text, &masker->matches)
                       : masker_find_in_settings(masker, named)) < 0)
                return fail_memory(masker->error);
        if (!masker->matches.count)
                return false;
        if (is_dotenv)
                dotenv_fake(text, &masker->matches, &masker->shown);
        else
                TRY(masker_replace_matches(masker));
        return masker->shown.failed ? fail_memory(masker->error) : true;
}

static bool is_utf16(struct span text)
{
        return span_take_prefix(&text, "\xff\xfe") || span_take_prefix(&text, "\xfe\xff");
}

static int blank_file(struct masker *masker, const char *named, bool is_git_config)
{
        const struct place *place = &masker->policy->place;
        bool is_projects = is_in_project(place, named);
        char path[PATH_MAX];
        struct stat status;

        masker_forget(masker);
        masker->format = is_git_config ? FORMAT_GIT_CONFIG : masker_format_of(named);
        if (home_lacks(masker->plan, named))
                return 0;
        /* A command could chmod an ancestor to 0, and back in a later run in which the file isn't masked. */
        if (!FOUND(probe_access(named, R_OK, masker->error)))
                return errno == EACCES && is_projects ? hide_unreadable(masker, named) : 0;
        if (!FOUND(probe_resolve(named, path, masker->error)) || system_owns(path) ||
            masks_file(masker->plan, path) || plan_decide(masker->plan, path).access < ACCESS_READ ||
            is_overridden(masker, named, path))
                return 0;

        int outcome = masker_read(masker, path);
        /* Some password managers serve .env through a FIFO. Reading it would wait for them, or drain it. */
        if (outcome == -EINVAL && is_projects && FOUND(probe_stat(path, &status, masker->error)) &&
            S_ISFIFO(status.st_mode))
                return masker_hide(masker, named);
        /* ENOENT: it was the placeholder of a run that has just ended. */
        if (outcome == -EINVAL || outcome == -EISDIR || outcome == -ENOENT)
                return 0;
        /* What can't be searched is hidden, unless the user has asked for just this file. */
        if (rule_is_built_in(masker->rule) &&
            ((outcome == -EFBIG &&
              (masker->rule->origin.layer == LAYER_HOME || (is_projects && !strstr(named, "/.git/")))) ||
             is_utf16(buffer_span(&masker->text))))
                return masker_hide(masker, named);
        TRY(outcome);
        if (is_utf16(buffer_span(&masker->text)))
                return fail(masker->error, EINVAL, "%s is in UTF-16; save it as UTF-8", path);
        TRY(outcome = blank_text(masker, named));
        if (!outcome)
                return masker->rule->origin.layer == LAYER_FLAGS && !strcmp(named, masker->rule->text)
                               ? masker_warn(
                                         masker,
                                         "cordon finds no secret in that file, so the command sees all of it")
                               : 0;
        if (strcmp(named, path) != 0)
                TRY(pin_links(masker, named));
        return FOUND(is_open_to_command(&place->user, path, masker->error)) &&
                               masker->masks->files.count < MAX_COPIES
                       ? masker_add_file(masker, path)
                       : masker_hide(masker, path);
}

static int blank_git_config(void *masker, const char *path, const struct git_config *config, bool is_included)
{
        (void)config;
        (void)is_included;
        return blank_file(masker, path, true);
}

static int walk_git_directory(void *walk, const char *dir, enum git_role role)
{
        char path[PATH_MAX];

        if (role == GIT_REPOSITORY && path_join(path, dir, "config"))
                TRY(git_each_config(walk, path));
        return path_join(path, dir, "config.worktree") ? git_each_config(walk, path) : 0;
}

/* Whether a path is WORK_TREE/.git/config, which stands for all the config that git reads there. */
static bool names_work_tree(const char *path, char *work_tree)
{
        return path_set(work_tree, path) && !strcmp(path_name(work_tree), "config") &&
               path_strip_name(work_tree) && !strcmp(path_name(work_tree), ".git") &&
               path_strip_name(work_tree);
}

int blanks_each_git_config(struct masker *masker, const char *named, config_file_visitor *visit,
                           void *context)
{
        const struct place *place = &masker->policy->place;
        struct git_config_walk walk = { .home = place->home,
                                        .includes = &masker->includes,
                                        .context = context,
                                        .visit = visit,
                                        .error = masker->error,
                                        .cache = &masker->plan->git.cache };
        char work_tree[PATH_MAX], dir[PATH_MAX];

        if (!named)
                return git_each_global_config(&walk);
        if (!names_work_tree(named, work_tree))
                return git_each_config(&walk, named);
        return FOUND(git_directory_of(strcmp(work_tree, place->workdir) ? work_tree : place->project, dir,
                                      masker->error))
                       ? git_each_directory(dir, walk_git_directory, &walk, masker->error)
                       : 0;
}

static int blank(struct masker *masker)
{
        const char *named = masker->rule->text;
        char work_tree[PATH_MAX];

        if (!names_work_tree(named, work_tree))
                return blank_file(masker, named, false);
        if (!strcmp(work_tree, masker->policy->place.workdir) && rule_is_built_in(masker->rule))
                TRY(blanks_each_git_config(masker, NULL, blank_git_config, masker));
        return blanks_each_git_config(masker, named, blank_git_config, masker);
}

struct sought_file {
        const char *path;
        bool is_found;
};

static int note_if_sought(void *context, const char *path, const struct git_config *config, bool is_included)
{
        struct sought_file *sought = context;

        (void)config;
        (void)is_included;
        sought->is_found |= is_same_file(path, sought->path);
        return 0;
}

int blanks_format_of(struct masker *masker, const char *path)
{
        const char *workdir = masker->policy->place.workdir;
        struct sought_file sought = { path };
        char work_tree[PATH_MAX];
        bool is_settings = false;

        TRY(blanks_each_git_config(masker, NULL, note_if_sought, &sought));
        policy_each(rule, masker->policy->rules[BLANK_SECRETS]) {
                /* The scan of the project looks for the working directory's names in other directories. */
                bool is_scanned = rule_is_built_in(rule) && path_is_within(rule->text, workdir) &&
                                  is_in_project(&masker->policy->place, path);

                if (names_work_tree(rule->text, work_tree))
                        TRY(blanks_each_git_config(masker, rule->text, note_if_sought, &sought));
                else
                        is_settings |= is_same_file(rule->text, path) ||
                                       (is_scanned && !strcmp(path_name(rule->text), path_name(path)));
        }
        if (sought.is_found)
                return FORMAT_GIT_CONFIG;
        return is_settings && !dotenv_is_named(path_name(path)) ? FORMAT_SETTINGS : FORMAT_UNKNOWN;
}

/* Asking for a blanked copy of a file in a hidden home is asking to see it; but not in a project's file. */
static int reveal_named_files(struct masker *masker)
{
        struct plan *plan = masker->plan;
        char path[PATH_MAX];
        struct stat status;

        policy_each(rule, masker->policy->rules[BLANK_SECRETS]) {
                if (rule_is_built_in(rule) || rule->origin.layer == LAYER_PROJECT ||
                    !FOUND(probe_outcome(plan_resolve_safely(plan, rule, path, masker->error),
                                         masker->error)) ||
                    !FOUND(probe_stat(path, &status, masker->error)) || !S_ISREG(status.st_mode) ||
                    !is_hidden_by_default(plan, path))
                        continue;
                TRY(plan_add(plan, path, ALLOW_READ, rule, masker->error));
                plan_sort(plan);
        }
        return 0;
}

int blanks_show_aws_config(struct masker *masker)
{
        struct rule named = *masker->rule;
        char config[PATH_MAX], path[PATH_MAX];

        if (!text_matches(span_of("*/.aws/credentials"), span_of(named.secret->source)) ||
            !path_set(path, named.secret->source) || !path_strip_name(path) ||
            !path_join(config, path, "config"))
                return 0;
        named.text = config;
        if (!FOUND(probe_outcome(plan_resolve_safely(masker->plan, &named, path, masker->error),
                                 masker->error)) ||
            masks_file(masker->plan, path))
                return 0;

        struct path_verdict verdict = plan_decide(masker->plan, path);
        if (verdict.access != ACCESS_HIDDEN || !verdict.rule || !rule_is_built_in(verdict.rule) ||
            !FOUND(probe_outcome(masker_read(masker, path), masker->error)) ||
            span_has(buffer_span(&masker->text), '\0'))
                return 0;

        const struct rule *blank = masker_derive_rule(masker, BLANK_SECRETS, path);
        if (!blank || masker_find_in_settings(masker, path) < 0)
                return fail_memory(masker->error);
        masker->rule = blank;
        TRY(masker_replace_matches(masker));
        TRY(masker_add_file(masker, path));
        plan_sort(masker->plan);
        return 0;
}

static int add_rule(void *context, const char *path)
{
        const struct origin origin = { .layer = LAYER_SECRETS,
                                       .file = "built-in secrets, in the project",
                                       .literal = true };
        struct masker *masker = context;

        return policy_add(masker->policy, BLANK_SECRETS, span_of(path), &origin, masker->error);
}

/* Once a file is recorded, no command can hide it from the scan, say by adding directories. */
int blanks_add(struct masker *masker)
{
        struct plan *plan = masker->plan;
        scoped_vector string_list recorded = { 0 };
        const struct rule *last_given = policy_rule(masker->policy, BLANK_SECRETS);
        bool is_from_scan = false;

        TRY(reveal_named_files(masker));
        TRY(project_scan(plan, add_rule, masker, masker->error));
        if (masker->policy->has_own_defaults)
                TRY(record_read(&plan->record, &masker->policy->place, masker->policy->place.project,
                                RECORD_SECRETS, &recorded, masker->error));
        vector_each(path, &recorded)
                TRY(add_rule(masker, *path));
        policy_each(rule, masker->policy->rules[BLANK_SECRETS]) {
                size_t count = masker->masks->files.count;

                TRY(masker_take_rule(masker, rule, blank));
                if (is_from_scan && masker->policy->has_own_defaults && masker->masks->files.count > count &&
                    !string_list_has(&recorded, rule->text))
                        TRY(record_note(&plan->record, RECORD_SECRETS, rule->text, masker->error));
                is_from_scan |= rule == last_given;
        }
        return 0;
}
