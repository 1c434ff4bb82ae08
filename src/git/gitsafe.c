#include "git/gitsafe.h"

#include <stdio.h>

/* Any other scheme, and "helper::", makes git run a git-remote-* helper program. */
static bool is_plain_url(const char *url)
{
        static const char *const schemes[] = { "https://", "http://", "ssh://", "git://", "file://" };
        struct span rest = span_of(url ? url : "");
        bool has_scheme = false;

        array_each(scheme, schemes)
                has_scheme = has_scheme || span_take_prefix(&rest, *scheme);
        return rest.length && rest.data[0] != '-' && !span_has(rest, '\n') &&
               (has_scheme || (!strstr(url, "::") && !strstr(url, "://")));
}

static bool is_harmless(const struct git_entry *entry)
{
        /* clang-format off */
        static const char *const keys[] = {
                "branch.*.merge", "branch.*.rebase", "branch.*.description", "branch.*.*-merge-base",
                "remote.*.fetch", "remote.*.tagopt", "remote.*.prune", "remote.*.gh-resolved", "submodule.*.active",
                ("remote.*." GIT_MARK),
                "user.name", "user.email", "commit.gpgsign", "tag.gpgsign", "init.defaultbranch",
                "core.filemode", "core.autocrlf", "core.eol", "core.safecrlf", "core.quotepath", "core.whitespace",
                "pull.rebase", "pull.ff", "push.default", "push.autosetupremote", "push.followtags", "fetch.prune",
                "merge.ff", "merge.conflictstyle", "rebase.autostash", "rebase.autosquash", "rerere.enabled",
                "gc.auto", "gc.autodetach", "maintenance.auto", "lfs.repositoryformatversion",
                "core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse", "extensions.worktreeconfig",
                "remote.*.promisor", "remote.*.partialclonefilter",
                "advice.*", "color.*", "color.*.*", NULL,
        };
        /* clang-format on */

        /* sparse-checkout and --filter raise it. Any other version would keep git out of the repository. */
        if (git_entry_is(entry, "core.repositoryformatversion"))
                return entry->value && span_is_among(span_of(entry->value), "0 1");
        return git_entry_is(entry, "branch.*.remote") ? is_plain_url(entry->value)
                                                      : git_entry_is_among(entry, keys);
}

bool git_entry_is_inert(const struct git_entry *entry)
{
        /* clang-format off */
        static const char *const written_by_git[] = {
                "core.repositoryformatversion", "core.bare", "core.logallrefupdates", "core.symlinks", "core.ignorecase",
                "core.worktree", "core.sharedrepository", "extensions.*", "remote.*.mirror", "submodule.active", "receive.deny*", NULL,
        };
        /* clang-format on */

        return git_entry_is_url(entry) ? is_plain_url(entry->value)
                                       : is_harmless(entry) || git_entry_is_among(entry, written_by_git);
}

bool git_config_is_inert(const struct git_config *config)
{
        vector_each(entry, &config->entries)
                if (!git_entry_is_inert(entry))
                        return false;
        return true;
}

/*
 * A remote with such a name would capture pushes to that URL or path. git ignores a name that starts with a
 * slash.
 */
static bool is_like_url(const char *name)
{
        return !*name || strchr("/.~-", *name) || strchr(name, ':');
}

static bool has_lost_url(const char *remote, const struct git_config *old, const struct git_config *new)
{
        const struct git_entry url = { .section = "remote", .subsection = remote, .name = "url" };

        return remote && git_entry_is_new_url(&url, new) && !git_entry_is_new_url(&url, old);
}

bool git_remote_is_removed(const struct git_entry *entry, const struct git_config *old,
                           const struct git_config *new)
{
        return !strcmp(entry->section, "remote") && has_lost_url(entry->subsection, old, new);
}

/* `git remote remove` drops all of a remote's keys, and those that name it. */
static bool goes_with_remote(const struct git_entry *entry, const struct git_config *old,
                             const struct git_config *new)
{
        if ((uintptr_t)entry - (uintptr_t)old->entries.items >= old->entries.count * sizeof(*entry))
                return false;
        return git_entry_is(entry, "remote.pushdefault") || git_entry_is(entry, "branch.*.pushremote")
                       ? has_lost_url(entry->value, old, new)
                       : git_remote_is_removed(entry, old, new);
}

bool git_entry_may_change(const struct git_entry *entry, const struct git_config *old,
                          const struct git_config *new, const string_list *own)
{
        char key[MAX_CONFIG_KEY_LENGTH + 2];

        if (goes_with_remote(entry, old, new))
                return true;
        if (!git_entry_is_url(entry))
                return is_harmless(entry);
        if (!is_plain_url(entry->value) ||
            (!strcmp(entry->section, "remote") && is_like_url(entry->subsection)))
                return false;
        if (git_entry_is_new_url(entry, old))
                return true;
        snprintf(key, sizeof(key), "%s.%s.%s", entry->section, entry->subsection, entry->name);
        return string_list_has(own, key);
}

const struct git_entry *git_config_objection(const struct git_config *old, const struct git_config *new,
                                             const string_list *own)
{
        /* The other entries must be identical, in order too: git uses a key's last value. */
        for (size_t i = 0, j = 0;; i++, j++) {
                while (i < old->entries.count && git_entry_may_change(&old->entries.items[i], old, new, own))
                        i++;
                while (j < new->entries.count && git_entry_may_change(&new->entries.items[j], old, new, own))
                        j++;

                const struct git_entry *before = i < old->entries.count ? &old->entries.items[i] : NULL;
                const struct git_entry *after = j < new->entries.count ? &new->entries.items[j] : NULL;
                if (!before || !after)
                        return before ? before : after;
                if (git_entry_compare(before, after))
                        return new->entries.count < old->entries.count ? before : after;
        }
}
