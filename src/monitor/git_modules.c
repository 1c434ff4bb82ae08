/*
 * git saves .gitmodules by rename() too, but refuses to commit a symlink of that name. So the project's own
 * is left writable, and is checked after each command: submodules may come and go, but none is redirected.
 */
#include "base/path.h"
#include "changes/held.h"
#include "git/gitsafe.h"
#include "monitor/git_config_state.h"
#include "monitor/git_files.h"

static int open_project(const struct git_sync *sync)
{
        int dir = open_canonical(sync->plan->policy->place.project, O_PATH | O_DIRECTORY);

        return dir < 0 ? as_failure(errno) : dir;
}

int git_modules_open(struct git_sync *sync)
{
        scoped_fd dir = open_project(sync);

        return dir < 0 ? dir : git_file_read(dir, ".gitmodules", &sync->modules, &(struct stat){ 0 });
}

static bool has_control(const char *text)
{
        while (text && *text && (unsigned char)*text >= ' ')
                text++;
        return text && *text;
}

/* Several versions of git have run a program for such a name, path or URL. */
static bool is_dangerous(const struct git_entry *entry, const struct git_config *old)
{
        if (!git_entry_is(entry, "submodule.*.*") || strstr(entry->subsection, "..") ||
            has_control(entry->subsection) || has_control(entry->value))
                return true;
        if (git_entry_is(entry, "submodule.*.url"))
                return !git_entry_is_inert(entry) || !git_entry_is_new_url(entry, old);
        return entry->value && (*entry->value == '!' || *entry->value == '-' || strstr(entry->value, ".."));
}

static int set_aside(struct git_sync *sync, int dir, struct buffer *text, const struct git_config *old,
                     const struct git_config *new, const git_keys *keys)
{
        scoped_buffer cleaned = { 0 };
        scoped_buffer few = { 0 };
        struct stat status;

        TRY(git_config_edit(buffer_span(text), keys, old, &cleaned));
        TRY(git_sync_hold(sync, sync->plan->git.modules, keys, new, &few, &(struct error){ 0 }));
        if (fstatat(dir, ".gitmodules", &status, AT_SYMLINK_NOFOLLOW) < 0)
                return -errno;
        TRY(git_file_replace(dir, ".gitmodules", buffer_span(&cleaned),
                             &(struct stat){ .st_mode = status.st_mode }));
        git_sync_note(
                sync,
                "set aside %s, which changed in %s during the run (to review and save: cordon --changes; "
                "to allow: --unprotect .gitmodules)",
                buffer_string(&few), sync->plan->git.modules);
        return git_sync_set(text, buffer_span(&cleaned));
}

static int vet(struct git_sync *sync, int dir, struct buffer *text)
{
        scoped_git_config old = { 0 };
        scoped_git_config new = { 0 };
        scoped_git_keys changed = { 0 };
        scoped_git_keys dangers = { 0 };

        if (git_config_parse(&old, buffer_span(&sync->modules)) == -ENOMEM)
                return -ENOMEM;
        TRY(git_sync_parse(&new, buffer_span(text)));
        TRY(git_changed_keys(&old, &new, &changed));
        if (changed.count > MAX_CHANGED_KEYS)
                return -EFBIG;
        vector_each(entry, &new.entries)
                if (git_keys_find(&changed, entry) && is_dangerous(entry, &old))
                        TRY(git_keys_add(&dangers, entry));
        if (dangers.count)
                TRY(set_aside(sync, dir, text, &old, &new, &dangers));
        if (changed.count > dangers.count)
                git_sync_note(sync, "review %s before using it outside: it changed during the run",
                              sync->plan->git.modules);
        return 0;
}

void git_modules_check(struct git_sync *sync)
{
        scoped_fd dir = open_project(sync);
        scoped_buffer text = { 0 };
        int outcome = dir < 0 ? dir : git_file_read(dir, ".gitmodules", &text, &(struct stat){ 0 });

        if (outcome == 0 && span_equal(buffer_span(&text), buffer_span(&sync->modules)))
                return;
        if (outcome == 0 && (outcome = vet(sync, dir, &text)) == 0)
                outcome = git_sync_set(&sync->modules, buffer_span(&text));
        if (outcome < 0)
                git_sync_note(sync,
                              "review %s before using it outside: it changed during the run, and can't be "
                              "checked: %s",
                              sync->plan->git.modules, strerror(-outcome));
}
