#include "cli/sessions.h"

#include <poll.h>

#include "cli/arguments.h"
#include "cli/hints.h"
#include "cli/print.h"
#include "cli/reporter.h"
#include "cli/serve.h"
#include "config/load.h"
#include "session/session.h"
#include "supervisor/survey.h"

enum {
        MAX_TRIES = 1000,
        RETRY_DELAY_MS = 5
};

/* Returns a socket bound to the name; or -EISCONN, with the client connected to the session that has it. */
static int find_or_claim(struct client *client, const char *name, struct error *error)
{
        for (int tries = 0; tries < MAX_TRIES; tries++) {
                int outcome = client_open(client, name, error);

                if (outcome != -ECONNREFUSED)
                        return outcome < 0 ? outcome : -EISCONN;
                if ((outcome = session_claim(name, error)) != -EADDRINUSE)
                        return outcome;
                poll(NULL, 0, RETRY_DELAY_MS); /* a racing start holds the name, and doesn't listen yet */
        }
        return fail(error, EADDRINUSE, "something that is not a session holds the name %s; choose another",
                    name);
}

int sessions_enter(struct policy *policy, struct client *client, char **arguments, struct error *error)
{
        const char *name = policy_rule(policy, SESSION)->text;

        if (policy_rule(policy, CONTROL_FD))
                return fail(error, EINVAL,
                            "--control-fd can't go with --session; steer a session through its own socket");

        /*
         * Decide who starts it before loading the policy: the loser of a race must load it from the winner's
         * directory.
         */
        scoped_fd claim = find_or_claim(client, name, error);
        if (claim != -EISCONN)
                TRY(claim);
        TRY(session_adopt_place(policy, client->greeting, error));
        TRY(policy_load(policy, error));
        TRY(serve_check(policy, error));
        /* The loop repeats only if the session has ended before we could join it. */
        for (int tries = 0; claim != -EISCONN; tries++) {
                TRY(claim);
                if (tries == MAX_TRIES)
                        return fail(error, EPIPE, "the session %s keeps ending as soon as it has started",
                                    name);

                int status = serve_in_background(policy, take_fd(&claim), arguments, error);
                if (status)
                        return status;
                policy->warnings.count = 0; /* it has printed them */
                claim = find_or_claim(client, name, error);
        }
        vector_each(warning, &policy->warnings)
                print_message("%s", *warning);
        policy->warnings.count = 0;
        return client_compare_rules(client, policy, name, error);
}

int sessions_run(struct policy *policy, struct plan *plan, struct client *client, char **command,
                 char **words, const char *directory, enum interrupt *interrupt, struct error *error)
{
        bool is_surveyed = plan->policy;
        scoped_reporter reporter = { 0 };

        plan->policy = policy;
        client_prepare(client, policy);
        client->ui = reporter_open(&reporter, &client->console, plan, words);

        int outcome = client_run_command(client, command, directory, error);
        struct error unsurveyed;
        /* Advice needs the plan. */
        if (!is_surveyed &&
            (summary_needs_plan(&reporter.summary) ||
             hints_need_plan(&reporter.summary, client->console.status) ||
             arguments_need_plan(policy, words, client->console.status)) &&
            plan_survey(plan, policy, &unsurveyed) < 0)
                print_message("%s", unsurveyed.message);
        plan->level.is_landlock_only = json_is_true(json_object_get(client->greeting, "landlock_only"));
        if (outcome < 0) {
                arguments_explain_failure(&reporter.summary, client->console.status, error);
                print_message("%s", error->message);
        }

        struct finding_sink sink = reporter_sink(&reporter);
        arguments_report(&reporter.summary, client->console.status, &sink);
        reporter_report(&reporter);
        *interrupt = client->console.is_over ? client->console.interrupt : NOT_INTERRUPTED;
        return client->console.status;
}

static int add_status(json_t *sessions, const char *name, struct error *error)
{
        scoped_client client = { 0 };
        scoped_json status = NULL;

        TRY(client_open(&client, name, error));
        TRY(client_request(&client, "status", error));
        TRY(client_receive(&client, &status, error));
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
        scoped_vector string_list names = { 0 };
        int width = (int)strlen("NAME");

        TRY(session_list(&names, &arena, error));
        vector_each(name, &names) {
                int problem = add_status(sessions, *name, error);

                /* One may have ended just now. */
                if (problem < 0 && problem != -ECONNREFUSED && problem != -EPIPE)
                        print_message("%s", error->message);
                width = (int)strlen(*name) > width ? (int)strlen(*name) : width;
        }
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
        scoped_client client = { 0 };
        int outcome = client_open(&client, name, error);

        if (client.stopped && kill(client.stopped, SIGCONT) == 0)
                outcome = client_open(&client, name, error);
        if (outcome == -ECONNREFUSED) {
                print_message("there is no session %s; cordon --sessions lists them", name);
                return 1;
        }
        TRY(outcome);
        /* The session hangs up only after its last process has exited and it has cleaned up. */
        for (outcome = client_request(&client, "stop", error); outcome >= 0;) {
                scoped_json message = NULL;

                outcome = client_receive(&client, &message, error);
                if (message_is(message, "warning"))
                        print_message("%s", message_text(message, "message"));
        }
        return outcome == -EPIPE ? 0 : outcome;
}

/* The session knows the locks that there were when it started. One may have been set since. */
static int check_locks(const struct policy *flags, struct error *error)
{
        scoped_policy current = { .place = flags->place };

        TRY(policy_load(&current, error));
        return current.locks & LOCKED_NETWORK
                       ? fail(error, EPERM,
                              "no host or port can be added: the managed settings lock the network")
                       : 0;
}

int sessions_add(struct policy *flags, struct error *error)
{
        const char *name = policy_rule(flags, ADD_TO)->text;
        scoped_client client = { 0 };

        if (!policy_rule(flags, ALLOW_DOMAIN) && !policy_rule(flags, HOST_PORT) &&
            !policy_rule(flags, PUBLISH))
                return fail(error, EINVAL, "--add-to needs --allow-domain, --host-port or --publish");
        TRY(check_locks(flags, error));

        int outcome = client_open(&client, name, error);
        if (outcome == -ECONNREFUSED)
                return fail(error, ENOENT, "there is no session %s; cordon --sessions lists them", name);
        TRY(outcome);
        TRY(client_add_rules(&client, flags, error));
        for (;;) {
                scoped_json message = NULL;

                TRY(client_receive(&client, &message, error));
                if (message_is(message, "done"))
                        return 0;
                if (message_is(message, "error"))
                        return fail(error, EINVAL, "%s", message_text(message, "message"));
                if (message_is(message, "warning"))
                        print_message("%s", message_text(message, "message"));
        }
}
