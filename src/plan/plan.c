#include "plan/plan.h"

#include "base/path.h"
#include "plan/devices.h"
#include "plan/environment.h"
#include "plan/grants.h"
#include "plan/mounts.h"
#include "plan/placeholder.h"
#include "plan/resolve.h"
#include "plan/system.h"

int plan_prepare(struct plan *plan, struct error *error)
{
        if (policy_isolation(plan->policy) != ISOLATION_FULL)
                plan->callers_user_namespace = system_user_namespace();
        if (plan->is_in_place) {
                TRY(grants_plan(plan, error));
        } else {
                TRY(placeholders_plan(plan, error));
                TRY(mounts_plan(plan, error));
        }
        return environment_plan(plan, error);
}

void plan_free(struct plan *plan)
{
        /* Init removes it, if it has been started. */
        if (plan->scratch)
                rmdir(plan->scratch);
        vector_free(&plan->grants);
        vector_free(&plan->listable);
        vector_free(&plan->compared);
        vector_free(&plan->compared_names);
        vector_free(&plan->rules);
        vector_free(&plan->unprotected);
        vector_free(&plan->git_configs);
        vector_free(&plan->git_urls);
        vector_free(&plan->covers);
        vector_free(&plan->writable);
        vector_free(&plan->sockets);
        vector_free(&plan->devices);
        vector_free(&plan->unsearched);
        vector_free(&plan->mounts);
        vector_free(&plan->pins);
        vector_free(&plan->placeholders);
        vector_free(&plan->environment);
        arena_free(&plan->arena);
}

/* Its owner could chmod it open, or with nesting just walk in. And NFS may let in others than root. */
bool plan_fears_closed(const struct plan *plan, const struct stat *directory)
{
        return directory->st_uid == geteuid() || plan->policy->place.user.is_other;
}

struct path_verdict plan_decide(const struct plan *plan, const char *path)
{
        const path_rules sorted = { plan->rules.items, plan->sorted, plan->sorted };
        struct path_verdict verdict = decide_path(plan->policy, &sorted, path);

        if (!system_owns(path) || (verdict.access == ACCESS_HIDDEN && system_owns(verdict.rule->text)))
                return verdict;

        const struct rule *device = devices_rule(plan, path);
        return (struct path_verdict){ device ? ACCESS_WRITE : system_access(path), device };
}

bool plan_is_unprotected(const struct plan *plan, const char *path)
{
        vector_each(lifted, &plan->unprotected)
                if (path_is_within(path, *lifted))
                        return true;
        return false;
}

int plan_explain(const struct plan *plan, const char *path, char *canonical, struct path_verdict *verdict,
                 struct error *error)
{
        scoped_resolved resolved = { 0 };

        TRY(resolve(&resolved, path, error));
        path_set(canonical, resolved.path);
        *verdict = plan_decide(plan, canonical);

        /* A symlink that is hidden leads nowhere. */
        vector_each(link, &resolved.links) {
                struct path_verdict on_link = plan_decide(plan, *link);

                if (on_link.access < ACCESS_READ && !system_owns(*link)) {
                        *verdict = on_link;
                        path_set(canonical, *link);
                        break;
                }
        }
        return 0;
}
