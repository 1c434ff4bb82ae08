/* The command's side of a git config: its copy, and what is saved from that. */
#include "base/path.h"
#include "changes/held_git.h"
#include "git/gitsafe.h"
#include "monitor/git_config_state.h"
#include "monitor/git_files.h"
#include "monitor/git_vet.h"

enum {
        MAX_OWN_URLS = 1024, /* further remotes can be added, but not changed again */
        MAX_NAMED_KEYS = 20,
        READERS_TIMEOUT_MS = 10
};

/* The copy as it is now, and the keys in which it differs from the base. */
struct edits {
        struct buffer text;
        struct git_config base, wanted;
        git_keys keys;
};

static void edits_free(struct edits *edits)
{
        buffer_free(&edits->text);
        git_config_free(&edits->base);
        git_config_free(&edits->wanted);
        vector_free(&edits->keys);
}

#define scoped_edits scoped(edits_free) struct edits

/* Reading a blanked copy would be reported as the command's doing, so an untouched one is not read. */
static int read_edits(const struct synced_config *config, struct edits *edits)
{
        const struct timespec *given = &config->copy->like.st_mtim;
        scoped_fd dir = git_sync_copy_dir(config);
        struct stat status;

        TRY(dir);
        if (fstatat(dir, config->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mtim.tv_sec == given->tv_sec && status.st_mtim.tv_nsec == given->tv_nsec)
                return git_sync_set(&edits->text, buffer_span(&config->base));
        TRY(git_file_read(dir, config->name, &edits->text, &status));
        if (span_equal(buffer_span(&edits->text), buffer_span(&config->base)))
                return 0;
        TRY(git_config_parse(&edits->base, buffer_span(&config->base)));
        TRY(git_sync_parse(&edits->wanted, buffer_span(&edits->text)));
        TRY(git_changed_keys(&edits->base, &edits->wanted, &edits->keys));
        return edits->keys.count > MAX_CHANGED_KEYS ? -EFBIG : 0;
}

static int carry_keys(struct buffer *text, const git_keys *keys, const struct git_config *wanted)
{
        scoped_buffer edited = { 0 };

        TRY(git_config_edit(buffer_span(text), keys, wanted, &edited));
        return git_sync_set(text, buffer_span(&edited));
}

static bool is_own(const struct synced_config *config, const char *key)
{
        vector_each(own, &config->own)
                if (!strcmp(*own, key))
                        return true;
        return false;
}

/* Records the URLs that the command has added, and names the user's remotes that it has removed. */
static int note_urls(struct synced_config *config, const struct git_proposal *proposal, const git_keys *saved)
{
        scoped(arena_free) struct arena arena = { 0 };

        vector_each(entry, saved) {
                const char *key = git_entry_key(entry, &arena);

                if (!key)
                        return -ENOMEM;
                if (is_own(config, key))
                        continue;
                if (git_entry_is(entry, "remote.*.url") &&
                    git_remote_is_removed(entry, proposal->host, proposal->wanted))
                        git_sync_note(config->sync, "the command removed the remote %.100s from %s",
                                      entry->subsection, config->copy->path);
                if (config->own.count < MAX_OWN_URLS && git_entry_is_new_url(entry, proposal->host))
                        TRY((key = arena_string(&config->sync->arena, key)) ? vector_push(&config->own, key)
                                                                            : -ENOMEM);
        }
        return 0;
}

/*
 * Under the lock, the file must still be what was vetted against. Replacing it costs every sandbox its cover
 * for a moment, so the command gets that only once, by ending.
 */
static int write_host(struct synced_config *config, struct span text, bool has_ended)
{
        scoped_fd dir = git_sync_host_dir(config);
        scoped_git_lock lock = { 0 };

        TRY(dir);
        git_lock_tidy(dir, config->name);
        TRY(git_lock_take(&lock, dir, config->name));
        if (!git_host_is_current(config, dir))
                return config->is_absent ? -ENOENT : -EEXIST;

        int outcome = git_lock_overwrite(&lock, text, buffer_span(&config->host));
        if (!has_ended)
                return outcome;
        for (int waited = 0; outcome == -EAGAIN && waited < READERS_TIMEOUT_MS; waited++) {
                usleep(1000);
                outcome = git_lock_overwrite(&lock, text, buffer_span(&config->host));
        }
        return outcome == -EAGAIN ? git_host_replace(config, dir, text) : outcome;
}

static int note_saved(struct synced_config *config, const struct edits *edits, const git_keys *saved,
                      struct span result, bool has_held_keys)
{
        scoped_buffer few = { 0 };

        if (has_held_keys)
                git_sync_hold(config->sync, config->copy->path, saved, NULL, &few, &(struct error){ 0 });
        if (config->copy->is_masked)
                TRY(carry_keys(&config->shown, saved, &edits->wanted));
        TRY(git_host_adopt(config, result));
        return saved->count == edits->keys.count ? git_sync_set(&config->base, buffer_span(&edits->text))
                                                 : carry_keys(&config->base, saved, &edits->wanted);
}

int git_saver_save(struct synced_config *config, bool has_ended)
{
        scoped_edits edits = { 0 };
        scoped_git_config host = { 0 };
        scoped_git_config shown = { 0 };
        scoped_git_keys saved = { 0 };
        scoped_buffer result = { 0 };

        TRY(read_edits(config, &edits));
        if (!edits.keys.count)
                return 0;
        TRY(git_config_parse(&host, buffer_span(&config->host)));
        TRY(git_config_parse(&shown, buffer_span(&config->shown)));
        vector_each(key, &edits.keys)
                TRY(vector_push(&saved, *key));

        bool is_plain = span_equal(buffer_span(&config->base), buffer_span(&config->host));
        const struct git_proposal proposal = { .plan = config->sync->plan,
                                               .path = config->copy->path,
                                               .host = &host,
                                               .shown = &shown,
                                               .host_text = buffer_span(&config->host),
                                               .wanted = &edits.wanted,
                                               .wanted_text = is_plain ? buffer_span(&edits.text)
                                                                       : (struct span){ 0 },
                                               .own = config->own,
                                               .may_remove = has_ended };
        TRY(git_vet_save(&proposal, &saved, &result));
        if (!saved.count)
                return 0;
        if (!span_equal(buffer_span(&result), buffer_span(&config->host)))
                TRY(write_host(config, buffer_span(&result), has_ended));
        TRY(note_urls(config, &proposal, &saved));
        return note_saved(config, &edits, &saved, buffer_span(&result),
                          !is_plain && policy_number(config->sync->plan->policy, HOLD_PROTECTED));
}

static const char *describe(int outcome)
{
        return outcome == -EEXIST ? "its lock file exists; if nothing is writing to it, remove that"
               : outcome == -EFBIG
                       ? "the new text is over the limit of 1 MiB, 20000 entries or 2048 changed keys"
               : outcome == -EINVAL ? "it is not a file in git's syntax"
                                    : strerror(-outcome);
}

static void report_refusals(const struct synced_config *config, const git_keys *keys)
{
        const struct finding_sink *sink = &config->sync->sink;
        scoped(arena_free) struct arena arena = { 0 };

        for (size_t i = 0; i < smaller(keys->count, MAX_NAMED_KEYS); i++) {
                const char *key = git_entry_key(&keys->items[i], &arena);
                const char *target = key ? arena_printf(&arena, "%s in %s", key, config->copy->path) : NULL;

                if (target)
                        sink->take(sink->context,
                                   &(struct finding){ FINDING_GIT_KEY, config->copy->path, target });
        }
}

bool git_saver_settle(struct synced_config *config, int save_outcome)
{
        const char *path = config->copy->path;
        scoped_edits edits = { 0 };
        scoped_buffer few = { 0 };
        struct error error;
        int outcome = read_edits(config, &edits);

        config->is_stale |= outcome < 0 || edits.keys.count ||
                            !span_equal(buffer_span(&config->base), buffer_span(&config->shown));
        config->is_unusable = outcome < 0;
        if (outcome < 0) {
                git_sync_note(config->sync, "the command's change to %s was not saved: %s", path,
                              describe(outcome));
                return true;
        }
        if (!edits.keys.count)
                return false;

        bool is_held = git_sync_hold(config->sync, config->copy->path, &edits.keys, &edits.wanted, &few,
                                     &error) == 0;
        git_sync_set(&config->base, buffer_span(&edits.text));
        /* held_review() names the file. */
        if (is_held && save_outcome == 0 && policy_number(config->sync->plan->policy, HOLD_PROTECTED))
                return false;
        if (save_outcome == 0)
                report_refusals(config, &edits.keys);
        git_sync_note(
                config->sync, "not saved in %s: %s%s%s (%s%s%s)", path, buffer_string(&few) ?: "",
                save_outcome ? ": " : "", save_outcome ? describe(save_outcome) : "",
                is_held ? "to review and save: cordon --changes" : "nor held: ", is_held ? "" : error.message,
                save_outcome ? "" : "; to allow any key: --allow-git-config");
        return true;
}

/* The lock is held only for a moment, and only after a change on the host: git inside doesn't wait for it. */
int git_saver_refresh(struct synced_config *config)
{
        scoped_fd dir = git_sync_copy_dir(config);
        scoped_git_lock lock = { 0 };
        scoped_edits edits = { 0 };
        scoped_buffer base = { 0 };
        scoped_buffer text = { 0 };
        struct stat like = config->copy->like;

        TRY(dir);
        TRY(held_git_show(config->sync->plan->policy, config->copy->path, buffer_span(&config->shown),
                          &base));
        if (config->is_unusable || !span_equal(buffer_span(&base), buffer_span(&config->base))) {
                TRY(git_lock_take(&lock, dir, config->name));

                int outcome = read_edits(config, &edits);
                if (outcome < 0 && !config->is_unusable)
                        return outcome;
                TRY(git_sync_set(&text, buffer_span(&base)));
                if (outcome == 0 && edits.keys.count) {
                        TRY(carry_keys(&text, &edits.keys, &edits.wanted));
                        like.st_mtim.tv_sec = 0;
                }
                TRY(git_file_replace(dir, config->name, buffer_span(&text), &like));
                TRY(git_sync_set(&config->base, buffer_span(&base)));
        }
        config->is_stale = config->is_unusable = false;
        return 0;
}
