#include "session/domains.h"

#include "config/srt.h"

/* Lines repeat the rules in order, so the search resumes after `*last`, the previous match, and wraps. */
static bool is_in_force(const struct policy *policy, const struct rule *rule, const struct rule **last)
{
        const struct list *rules = &policy->rules[rule->setting];
        struct link *link = *last && (*last)->setting == rule->setting ? (*last)->link.next : NULL;

        for (size_t i = 0; i < rules->count; i++, link = link->next) {
                link = link ? link : rules->first;
                if (!strcmp(rule_at(link)->text, rule->text)) {
                        *last = rule_at(link);
                        return true;
                }
        }
        return false;
}

/* srt's lines repeat the whole settings, of which only the domain lists can change. */
static void warn_of_late_restrictions(struct gateway *gateway, const struct policy *update)
{
        static const enum setting_id fixed[] = { DENY_READ, DENY_WRITE, DENY_ENV, STRICT_ALLOWLIST };
        const struct rule *last = NULL;

        array_each(id, fixed)
                policy_each(rule, update->rules[*id])
                        if (!is_in_force(gateway->policy, rule, &last))
                                ui_warn(gateway->ui,
                                        "%s is not in force: only the domain lists can change while the "
                                        "command runs",
                                        rule_text(rule).text);
}

/* A line's secrets and request rules restrict the hosts that it allows, so new ones can't be ignored. */
static int refuse_late_inspection(const struct gateway *gateway, const struct policy *update,
                                  struct error *error)
{
        const struct rule *last = NULL;

        for (enum setting_id id = SECRET; id <= TLS_TERMINATE; id++)
                policy_each(rule, update->rules[id])
                        if (!is_in_force(gateway->policy, rule, &last))
                                return fail(error, ENOTSUP, "%s can't be added while the command runs",
                                            rule_text(rule).text);
        return 0;
}

int domains_take_settings(struct gateway *gateway, struct span line, unsigned number, struct error *error)
{
        const struct origin origin = { .layer = LAYER_CONTROL, .file = "control" };
        scoped_policy update = { .place = gateway->policy->place };
        scoped_document document = { 0 };

        TRY(document_parse(&document, line, "control", number, error));
        if (!node_member(&document.root, "network"))
                return fail(error, EINVAL, "control:%u: the line has no \"network\" section", number);
        TRY(srt_read(&update, &document.root, &origin, error));
        if (update.warnings.count)
                return fail(error, EINVAL, "%s", update.warnings.items[0]);
        TRY(refuse_late_inspection(gateway, &update, error));
        warn_of_late_restrictions(gateway, &update);
        if (policy_take_domains(gateway->policy, &update))
                ui_warn(gateway->ui,
                        "control:%u: left out allowedDomains: the managed settings lock the network", number);
        gateway_follow_rules(gateway, gateway->policy);
        return 0;
}

int domains_add(struct policy *policy, enum setting_id setting, const json_t *message, const char *field,
                const char *origin, struct error *error)
{
        const json_t *values = json_object_get(message, field);
        bool is_valid = !values || json_is_array(values);

        if (setting == ALLOW_DOMAIN && json_array_size(values) && policy->locks & LOCKED_NETWORK)
                return fail(error, EPERM, "no host can be allowed: the managed settings lock the network");
        for (size_t i = 0; is_valid && i < json_array_size(values); i++) {
                const char *value = json_string_value(json_array_get(values, i));

                if ((is_valid = value))
                        TRY(policy_add(policy, setting, span_of(value),
                                       &(struct origin){ .layer = LAYER_CONTROL, .file = origin }, error));
        }
        return is_valid ? 0 : fail(error, EINVAL, "\"%s\" must be an array of strings", field);
}

int domains_take_lists(struct gateway *gateway, json_t *message, struct error *error)
{
        scoped_policy update = { .place = gateway->policy->place, .locks = gateway->policy->locks };
        json_error_t problem;
        json_t *any;

        if (json_unpack_ex(message, &problem, JSON_STRICT, "{so s?o so so}", "type", &any, "id", &any,
                           "allow", &any, "deny", &any) < 0)
                return fail(error, EINVAL, "new domain lists need the arrays \"allow\" and \"deny\": %s",
                            problem.text);
        if (policy_number(gateway->policy, NET) == NET_HOST)
                return fail(error, ENOTSUP, "with --net host, nothing is filtered");
        TRY(domains_add(&update, ALLOW_DOMAIN, message, "allow", "control", error));
        TRY(domains_add(&update, DENY_DOMAIN, message, "deny", "control", error));
        policy_take_domains(gateway->policy, &update);
        gateway_follow_rules(gateway, gateway->policy);
        return 0;
}
