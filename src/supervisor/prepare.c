#include "supervisor/prepare.h"

#include "base/path.h"
#include "base/probe.h"
#include "changes/git_copies.h"
#include "config/load.h"
#include "config/place.h"
#include "plan/grants.h"
#include "plan/kept.h"
#include "plan/mounts.h"
#include "plan/record.h"
#include "plan/scratch.h"
#include "secrets/masks.h"
#include "tools/environment.h"
#include "tools/host_packages.h"
#include "tools/redirect.h"
#include "tools/stores.h"
#include "workspace/placeholder.h"

/* Without a bind mount a file can't be shown with other contents, so it is hidden. */
static int hide_masked_file(struct plan *plan, const struct masked_file *file, struct error *error)
{
        struct rule *firm = arena_alloc(&plan->arena, sizeof(*firm));
        int is_copied = redirect_to_copy(plan, file, error);

        TRY(is_copied);
        /* No variable moves a repository's config, and git stops at an included file that it can't open. */
        if (!is_copied && (file->rule->setting != BLANK_SECRETS || file->is_git_config))
                TRY(redirect_through_init(plan, file, error));
        if (!firm)
                return fail_memory(error);
        *firm = *file->rule;
        firm->origin.firm = true;
        return plan_add(plan, file->path, DENY_READ, firm, error);
}

static int prepare_landlock_only(struct plan *plan, struct error *error)
{
        /* No tmpfs can be mounted, so a private directory is just hidden. */
        vector_each(entry, &plan->rules)
                if (entry->setting == TMPFS)
                        entry->setting = DENY_READ;
        TRY(scratch_make(plan, error));
        if (plan->home.cache) {
                const struct kept_directory *cache = kept_at(&plan->home, plan->home.cache);

                TRY(redirect_cache(
                        plan, cache ? cache->source : scratch_add_directory(plan, "XDG_CACHE_HOME"), error));
        }
        TRY(scratch_add_private_directories(plan, error));
        if (plan->masks)
                vector_each(file, &plan->masks->files)
                        TRY(hide_masked_file(plan, file, error));
        TRY(grants_plan(plan, placeholder_probe_real, error));
        return kept_link_home(plan, error);
}

static int add_agent_socket(struct plan *plan, struct error *error)
{
        const struct mount socket = { "/dev/cordon/ssh-agent", MOUNT_SOCKET, ACCESS_READ };

        if (!policy_ssh_rule(plan->policy))
                return 0;
        if (plan->level.is_landlock_only)
                plan->ssh.socket = arena_printf(&plan->arena, "%s/ssh-agent", plan->landlock_only.scratch);
        else if (vector_push(&plan->view.mounts, socket) == 0)
                plan->ssh.socket = socket.path;
        return plan->ssh.socket ? 0 : fail_memory(error);
}

/*
 * If the command can see the state directory, a store that appeared there later could be opened before a
 * mount covers it. So each is created now. Landlock grants no path that is hidden, present or not.
 */
static void reserve_private_stores(const struct plan *plan)
{
        const struct place *place = &plan->policy->place;

        /* The sandbox in which a dry run asks npm for its settings must create nothing. */
        if (!strcmp(place->workdir, "/") && !plan->writable.count)
                return;
        vector_each(entry, &plan->rules) {
                const char *origin = entry->rule ? entry->rule->origin.file : NULL;

                if ((origin != CHECKPOINT_STORES && origin != HELD_STORES) || entry->setting != DENY_READ ||
                    plan_access_above(plan, entry->path) < ACCESS_READ || access(entry->path, F_OK) == 0)
                        continue;

                /* Where this fails, nothing can be stored either. */
                scoped_fd state = place_open_user_directory(place, USER_STATE, &(struct error){ 0 });
                if (state >= 0)
                        mkdirat(state, path_name(entry->rule->text), 0700);
        }
}

int plan_prepare(struct plan *plan, struct error *error)
{
        git_config_cache_clear(&plan->git.cache);
        TRY(record_save(&plan->record, &plan->policy->place, &plan->writable, error));
        if (!plan->level.is_landlock_only)
                reserve_private_stores(plan);
        TRY(kept_create(plan, error));
        TRY(host_packages_link(plan, error));
        TRY(stores_mount(plan, error));
        if (plan->level.is_landlock_only) {
                TRY(prepare_landlock_only(plan, error));
                TRY(add_agent_socket(plan, error));
        } else {
                TRY(placeholders_plan(plan, error));
                TRY(git_copies_plan(plan, error));
                TRY(add_agent_socket(plan, error));
                TRY(mounts_plan(plan, error));
                TRY(kept_add_mount_points(plan, error));
        }
        return environment_plan(plan, error);
}
