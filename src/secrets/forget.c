#include "secrets/forget.h"

#include "base/text.h"
#include "base/variables.h"
#include "policy/request.h"
#include "secrets/masks.h"
#include "secrets/screen.h"
#include "workspace/gitremote.h"

/* Paths and options that are read after the start, even where the command doesn't get them. */
static bool is_read_later(struct span name)
{
        static const char names[] =
                /* By libc and OpenSSL. */
                "HOSTALIASES LOCALDOMAIN RES_OPTIONS RESOLV_HOST_CONF SSL_CERT_DIR SSL_CERT_FILE TZ "
                /* By the jobserver's relay, and for our own directories. */
                "MAKEFLAGS HOME XDG_*_HOME XDG_RUNTIME_DIR "
                /* By the summary, so that it never suggests allowing these paths. */
                "BASH_ENV BUILDKITE_ENV_FILE CLAUDE_ENV_FILE ENV GITHUB_ENV GITHUB_EVENT_PATH GITHUB_OUTPUT "
                "GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY PATH SSH_AUTH_SOCK";

        return text_matches_any(names, name);
}

/* The proxy holds its value anyway, and a session's server looks for it in its clients' variables. */
static bool is_swapped(const struct policy *policy, struct span name)
{
        const struct rule *deny = decide_variable(policy, name);

        return secret_of_variable(policy, name) && !(deny && deny->setting == DENY_ENV && rule_is_firm(deny));
}

/* Much cheaper than screening it again. The command's variables keep the caller's order. */
static bool is_passed_on(const string_list *passed, const char *entry, size_t *next)
{
        for (size_t i = *next; i < passed->count && passed->items[i]; i++)
                if (!strcmp(passed->items[i], entry)) {
                        *next = i + 1;
                        return true;
                }
        return false;
}

static void wipe_text(const char *text)
{
        if (text)
                explicit_bzero((char *)text, strlen(text));
}

/* These URLs may hold passwords. Only the monitor needs them, to check a config that it saves. */
static void forget_git_urls(struct plan *plan)
{
        for (const struct git_file *file = plan->git.files; file; file = file->next)
                for (size_t i = 0; i < file->count; i++) {
                        wipe_text(file->entries[i].subsection);
                        wipe_text(file->entries[i].value);
                        wipe_text(file->entries[i].spaced_value);
                }
        plan->git.files = NULL;
}

int forget_secrets(struct plan *plan, struct error *error)
{
        size_t next = 0;

        for (char **entry = environ; entry && *entry; entry++) {
                struct span name = variable_name(*entry);

                if (!(*entry)[name.length] || is_passed_on(&plan->env.variables, *entry, &next) ||
                    is_read_later(name) || is_swapped(plan->policy, name))
                        continue;

                struct wiped_variable wiped = { *entry,
                                                screen_variable(plan->policy, environ, *entry, NULL) };
                if (wiped.screening < 0 ||
                    (wiped.screening != VARIABLE_PASSES && vector_push(&plan->masks->wiped, wiped) < 0))
                        return fail_memory(error);
        }
        /* Only now, because one variable's screening can depend on another's value. */
        vector_each(wiped, &plan->masks->wiped)
                wipe_text(strchr(wiped->entry, '=') + 1);
        forget_git_urls(plan);
        wipe_stack();
        return 0;
}

int recall_screening(const struct plan *plan, const char *entry)
{
        if (plan->masks)
                vector_each(wiped, &plan->masks->wiped)
                        if (wiped->entry == entry)
                                return wiped->screening;
        return screen_variable(plan->policy, environ, entry, NULL);
}
