#include "plan/devices.h"

#include <glob.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/walk.h"
#include "plan/system.h"

const struct rule *devices_rule(const struct plan *plan, const char *path)
{
        vector_each(device, &plan->devices)
                if (!strcmp(device->path, path))
                        return device->rule;
        return NULL;
}

enum {
        MAX_DEVICE_DEPTH = 16
};

struct adder {
        struct plan *plan;
        const struct rule *rule;
        size_t count;
        struct error *error;
};

static int keep(const struct adder *adder, const char *path, const char *target)
{
        struct plan *plan = adder->plan;
        struct device device = { arena_string(&plan->arena, path), adder->rule,
                                 target ? arena_string(&plan->arena, target) : NULL };

        if (devices_rule(plan, path) || system_access(path) != ACCESS_HIDDEN)
                return 0;
        return !device.path || (target && !device.target) || vector_push(&plan->devices, device) < 0
                       ? fail_memory(adder->error)
                       : 0;
}

/* The sandbox has its own devpts, and only root can have created a name in the rest of /dev. */
static bool is_addable(const char *path)
{
        return path_is_within(path, "/dev") && system_owns(path) && strcmp(path, "/dev") != 0 &&
               !path_is_within(path, "/dev/pts") && !path_is_within(path, "/dev/fd");
}

/* Adds a node, or a link to one. Returns whether `path` is a directory to list. Its parent is canonical. */
static int add_node(struct adder *adder, const char *path)
{
        char node[PATH_MAX];
        struct stat status;

        if (!is_addable(path) || !FOUND(probe(realpath(path, node), adder->error)) || !is_addable(node) ||
            !FOUND(probe_stat(node, &status, adder->error)))
                return false;
        if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
                TRY(keep(adder, node, NULL));
                TRY(keep(adder, path, node));
                adder->count++;
        }
        return S_ISDIR(status.st_mode) && !strcmp(path, node);
}

static int on_entry(void *adder, const struct walk_entry *entry)
{
        return FOUND(add_node(adder, entry->path)) ? WALK_ON : WALK_PRUNE;
}

/* Adds a node, a link to one, or all those under a directory. */
static int add(struct adder *adder, const char *named)
{
        const struct walker walker = { .visit = on_entry,
                                       .context = adder,
                                       .max_depth = MAX_DEVICE_DEPTH,
                                       .max_entries = MAX_SEARCHED_FILES,
                                       .error = adder->error };
        char path[PATH_MAX], above[PATH_MAX];

        if (!path_set(above, named) || !path_strip_name(above) ||
            !FOUND(probe(realpath(above, path), adder->error)) || !path_append(path, path_name(named)))
                return 0;
        return FOUND(add_node(adder, path)) ? walk_tree(&walker, path) : 0;
}

/* Returns whether there are any. */
static int add_matches(struct plan *plan, const struct rule *rule, struct error *error)
{
        scoped(globfree) glob_t matches = { 0 };
        struct adder adder = { .plan = plan, .rule = rule, .error = error };

        /* With GLOB_NOESCAPE, since udev writes a space in a label as \x20. */
        if (!rule->path.wildcard_at)
                TRY(add(&adder, rule->text));
        else
                TRY(probe_glob(rule->text, GLOB_NOESCAPE, &matches, error));
        for (size_t i = 0; i < matches.gl_pathc; i++)
                TRY(add(&adder, matches.gl_pathv[i]));
        return adder.count > 0;
}

int devices_survey(struct plan *plan, struct policy *policy, struct error *error)
{
        const struct rule *preset = NULL;
        bool preset_has_any = false;

        policy_each(rule, policy->rules[DEVICE]) {
                bool has_any = FOUND(add_matches(plan, rule, error));

                if (rule->origin.from_preset) {
                        preset = rule;
                        preset_has_any |= has_any;
                } else if (!has_any) {
                        TRY(policy_warn(policy, error, "%s has no effect: %s", rule_text(rule).text,
                                        is_addable(rule->text)
                                                ? "there is no such device"
                                                : "name a device under /dev, outside pts and shm"));
                }
        }
        return preset && !preset_has_any
                       ? policy_warn(policy, error, "%s: this machine has none of its devices",
                                     preset->origin.file)
                       : 0;
}

int devices_add_mounts(struct plan *plan, struct error *error)
{
        vector_each(device, &plan->devices)
                if (plan_decide(plan, device->path).access == ACCESS_WRITE &&
                    vector_push(&plan->view.mounts,
                                (struct mount){ device->path, device->target ? MOUNT_LINK : MOUNT_DEVICE,
                                                ACCESS_WRITE, .text = device->target }) < 0)
                        return fail_memory(error);
        return 0;
}
