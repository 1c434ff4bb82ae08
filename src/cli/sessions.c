#include "cli/sessions.h"

#include <poll.h>

#include "cli/attendant.h"
#include "cli/print.h"
#include "cli/serve.h"
#include "policy/load.h"

enum {
        TRIES = 1000,
        PAUSE = 5
};

/* A racing start may hold the name, and not listen yet. */
static int find_or_start(struct policy *policy, struct visit *visit, const char *name, char **arguments,
                         struct error *error)
{
        for (int tries = 0; !visit->greeting; tries++) {
                int outcome = session_claim(name, error);

                if (outcome >= 0) {
                        outcome = serve_in_background(policy, outcome, arguments, error);
                        policy->warnings.count = 0; /* it has printed them */
                } else if (outcome == -EADDRINUSE) {
                        poll(NULL, 0, tries ? PAUSE : 0);
                        outcome = 0;
                }
                if (outcome)
                        return outcome;
                if ((outcome = visit_open(visit, name, error)) != -ECONNREFUSED)
                        TRY(outcome);
                if (tries == TRIES)
                        return fail(error, EADDRINUSE,
                                    "something that is not a session holds the name %s; choose another",
                                    name);
        }
        return 0;
}

int sessions_enter(struct policy *policy, struct visit *visit, char **arguments, struct error *error)
{
        const char *name = policy_rule(policy, SESSION)->text;

        if (policy_rule(policy, CONTROL_FD))
                return fail(error, EINVAL,
                            "--control-fd can't go with --session; steer a session through its own socket");

        int outcome = visit_open(visit, name, error);
        if (outcome != -ECONNREFUSED)
                TRY(outcome);
        TRY(session_adopt_place(policy, visit->greeting, error));
        TRY(policy_load(policy, error));
        outcome = find_or_start(policy, visit, name, arguments, error);
        if (outcome)
                return outcome;
        vector_each(warning, &policy->warnings)
                print_message("%s", *warning);
        policy->warnings.count = 0;
        return visit_compare_rules(visit, policy, name, error);
}

int sessions_run(struct policy *policy, struct plan *plan, struct visit *visit, char **command,
                 const char *directory, enum interrupt *interrupt, struct error *error)
{
        bool is_surveyed = plan->policy;
        scoped_attendant attendant = { 0 };

        plan->policy = policy;
        join_prepare(visit, policy);
        visit->front = attendant_open(&attendant, &visit->console, plan, command);
        if (join_command(visit, command, directory, error) < 0)
                print_message("%s", error->message);
        /* Advice needs the plan. */
        if (!is_surveyed && attendant.summary.refusals.count && plan_survey(plan, policy, error) < 0)
                print_message("%s", error->message);
        attendant_report(&attendant);
        *interrupt = visit->console.is_over ? visit->console.interrupt : NOT_INTERRUPTED;
        return visit->console.status;
}

static int add_status(json_t *sessions, const char *name, struct error *error)
{
        scoped_visit visit = { 0 };
        scoped_json status = NULL;

        TRY(visit_open(&visit, name, error));
        TRY(visit_request(&visit, "status", error));
        TRY(visit_receive(&visit, &status, error));
        return json_array_append_new(sessions, json_pack("{ss sI sI ss}", "name", name, "pid",
                                                         message_number(status, "pid"), "commands",
                                                         message_number(status, "commands"), "directory",
                                                         message_text(status, "directory"))) < 0
                       ? fail_memory(error)
                       : 0;
}

int sessions_list(const struct policy *policy, struct error *error)
{
        scoped(arena_free) struct arena arena = { 0 };
        scoped_json sessions = json_array();
        string_list names = { 0 };
        int outcome = session_list(&names, &arena, error), width = (int)strlen("NAME");

        vector_each(name, &names) {
                int problem = outcome < 0 ? 0 : add_status(sessions, *name, error);

                /* One may have ended just now. */
                if (problem < 0 && problem != -ECONNREFUSED && problem != -EPIPE)
                        print_message("%s", error->message);
                width = (int)strlen(*name) > width ? (int)strlen(*name) : width;
        }
        vector_free(&names);
        TRY(outcome);
        if (policy_number(policy, JSON))
                return print_json(json_incref(sessions), stdout, error);
        if (json_array_size(sessions))
                print_line(stdout, "%-*s  %7s  COMMANDS  DIRECTORY", width, "NAME", "PID");
        for (size_t i = 0; i < json_array_size(sessions); i++) {
                const json_t *session = json_array_get(sessions, i);

                print_line(stdout, "%-*s  %7lld  %8lld  %s", width, message_text(session, "name"),
                           message_number(session, "pid"), message_number(session, "commands"),
                           message_text(session, "directory"));
        }
        return 0;
}

int sessions_stop(const char *name, struct error *error)
{
        scoped_visit visit = { 0 };
        int outcome = visit_open(&visit, name, error);

        if (outcome == -ECONNREFUSED) {
                print_message("there is no session %s; cordon --sessions lists them", name);
                return 1;
        }
        TRY(outcome);
        /* It hangs up once all has ended, and it has tidied up. */
        for (outcome = visit_request(&visit, "stop", error); outcome >= 0;) {
                scoped_json message = NULL;

                outcome = visit_receive(&visit, &message, error);
                if (message_is(message, "warning"))
                        print_message("%s", message_text(message, "message"));
        }
        return outcome == -EPIPE ? 0 : outcome;
}
