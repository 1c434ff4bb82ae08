#include "supervisor/tools.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/path.h"
#include "policy/place.h"

/* FNV-1a. A project can't choose its own path, so there is no one to defend against. */
static uint64_t hash(const char *text)
{
        uint64_t value = 0xcbf29ce484222325;

        for (; *text; text++)
                value = (value ^ (unsigned char)*text) * 0x100000001b3;
        return value;
}

/* Each project has caches of its own, so that one can't poison another's, and the host's tools use none of
 * them. */
static int add_cache(struct policy *policy, const struct rule *rule, struct error *error)
{
        const char *project = policy->place.project;
        struct origin origin = rule->origin;
        scoped_buffer assignment = { 0 };
        char name[PATH_MAX], path[PATH_MAX];
        scoped_fd root = place_open_user_directory(&policy->place, USER_CACHE, error);

        TRY(root);
        snprintf(name, sizeof(name), "%.64s-%016" PRIx64 "/%.255s", path_name(project), hash(project),
                 rule->text);

        scoped_fd cache = make_directories(root, name, 0700);
        if (cache < 0 || !fd_location(cache, path))
                return fail_errno(error, "cannot create the cache for %s", rule->text);
        buffer_printf(&assignment, "%s=%s", rule->text, path);
        if (assignment.failed)
                return fail_memory(error);
        origin.literal = true;
        origin.needs_trust = false;
        TRY(policy_add(policy, ALLOW_WRITE, span_of(path), &origin, error));
        return policy_add(policy, ENV, buffer_span(&assignment), &origin, error);
}

int tools_apply(struct policy *policy, struct error *error)
{
        const struct rule *registry = policy_rule(policy, ALLOW_REGISTRY);

        policy_each(rule, policy->rules[CACHE])
                TRY(add_cache(policy, rule, error));
        return registry ? fail(error, ENOTSUP, "%s: cordon does not know that tool", rule_text(registry).text)
                        : 0;
}
