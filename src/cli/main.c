#include <fcntl.h>
#include <stdio.h>
#include <time.h>

#include "cli/doctor.h"
#include "cli/flags.h"
#include "cli/help.h"
#include "cli/hook.h"
#include "cli/learn.h"
#include "cli/outside.h"
#include "cli/print.h"
#include "cli/prompt.h"
#include "cli/show.h"
#include "policy/load.h"
#include "supervisor/run.h"
#include "supervisor/tools.h"

struct session {
        struct run run;
        struct prompt prompt;
        struct summary summary;
};

static void on_warning(void *context, const char *text)
{
        (void)context;
        print_message("%s", text);
}

static void on_event(void *context, const struct event *event)
{
        struct session *session = context;

        summary_add(&session->summary, event);
        if (policy_number(session->run.policy, DEBUG))
                print_message("%s %s %s: %s", event->action, event->kind, event->target, event->reason);
}

static bool on_question(void *context, const struct target *target)
{
        return prompt_ask(&((struct session *)context)->prompt, target);
}

static void on_end(void *context)
{
        prompt_close(&((struct session *)context)->prompt);
}

static int run_sandboxed(struct policy *policy, struct plan *plan, char **command, char **arguments,
                         enum interrupt *interrupt)
{
        struct session session = { .run = { policy, plan, command, arguments } };
        struct run *run = &session.run;
        struct timespec started;
        struct error error;
        scoped_fd lessons = learn_open(plan, &error);

        if (lessons < 0 && lessons != -ENODATA) {
                print_message("%s", error.message);
                return EXIT_CORDON;
        }
        clock_gettime(CLOCK_REALTIME_COARSE, &started);
        run_prepare(run);
        summary_open(&session.summary, plan, command);
        run->front =
                (struct front){ &session, on_warning, on_event,
                                prompt_open(&session.prompt, &run->console) ? on_question : NULL, on_end };
        if (run_command(run, &error) < 0)
                print_message("%s", error.message);
        if (run->console.timed_out)
                print_message("ended the command at its time limit: %s",
                              rule_text(policy_rule(policy, TIMEOUT)).text);
        if (run->console.is_over)
                summary_print(&session.summary, run->console.status, &started);
        if (run->console.is_over && lessons >= 0 && learn_write(lessons, &session.summary, &error) < 0) {
                print_message("%s", error.message);
                run->console.status = EXIT_CORDON;
        }
        summary_free(&session.summary);
        *interrupt = run->console.is_over ? run->console.interrupt : NOT_INTERRUPTED;
        return run->console.status;
}

static int print_about(const struct policy *policy)
{
        if (policy_number(policy, HELP))
                print_help();
        else if (policy_number(policy, VERSION))
                printf("cordon %s\n", PACKAGE_VERSION);
        else
                print_presets();
        return 0;
}

/* Returns the exit status, or fails. */
static int act(int count, char **arguments, enum interrupt *interrupt, struct error *error)
{
        scoped_policy policy = { 0 };
        scoped_plan plan = { 0 };
        char **command = NULL;
        int first = flags_read(&policy, count, arguments, error);

        if (first < 0 ? hook_is_wanted(count, arguments) : policy_number(&policy, CLAUDE_HOOK))
                return hook_answer(count, arguments);
        TRY(first);
        if (policy_number(&policy, HELP) || policy_number(&policy, VERSION) ||
            policy_number(&policy, LIST_PRESETS))
                return print_about(&policy);

        if (policy_number(&policy, DOCTOR)) {
                if (first < count || policy_rule(&policy, COMMAND) || policy_number(&policy, TRUST) ||
                    policy_number(&policy, SHOW_POLICY) || policy_rule(&policy, EXPLAIN))
                        return fail(error, EINVAL, "--doctor takes settings, but no command or other action");
                return doctor(&policy, arguments, count, error);
        }

        bool only_shows = policy_number(&policy, SHOW_POLICY) || policy_rule(&policy, EXPLAIN);
        if (policy_number(&policy, JSON) && !only_shows)
                return fail(error, EINVAL, "--json goes with --show-policy, --explain or --doctor");
        if (policy_number(&policy, TRUST) && (only_shows || first < count || policy_rule(&policy, COMMAND)))
                return fail(error, EINVAL, "--trust runs nothing; give it alone, and read what it prints");
        if (!only_shows && !policy_number(&policy, TRUST))
                TRY(flags_command(&policy, arguments + first, &command, error));

        TRY(policy_load(&policy, error));
        if (policy_number(&policy, TRUST))
                return show_and_record_trust(&policy, error);
        TRY(tools_apply(&policy, error));

        int outcome = plan_survey(&plan, &policy, error);
        vector_each(warning, &policy.warnings)
                print_message("%s", *warning);
        TRY(outcome);

        if (policy_rule(&policy, EXPLAIN))
                return show_verdict(&plan, policy_rule(&policy, EXPLAIN)->text, error);
        if (only_shows)
                return show_policy(&plan, stdout, error);
        if (policy_number(&policy, DEBUG))
                TRY(show_policy(&plan, stderr, error));

        int status = outside_run(&plan, arguments + first, command, error);
        return status ? status : run_sandboxed(&policy, &plan, command, arguments, interrupt);
}

/* A script that called us stops only if it too saw the Ctrl-C, and we die of it as the command did. */
static void die_of_interrupt(bool with_group)
{
        sigset_t interrupt;

        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        kill(with_group ? 0 : getpid(), SIGINT);
        sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}

int main(int count, char **arguments)
{
        enum interrupt interrupt = NOT_INTERRUPTED;
        struct error error;

        /* A closed standard descriptor must not be handed out for something else.
         * The command finds it closed. */
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
                if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) != fd)
                        return EXIT_CORDON;

        int status = act(count, arguments, &interrupt, &error);
        if (status >= 0 && (fflush(stdout) || ferror(stdout)))
                status = fail_errno(&error, "cannot write the output");
        if (status < 0)
                print_message("%s", error.message);
        if (interrupt != NOT_INTERRUPTED)
                die_of_interrupt(interrupt == CTRL_C_SEEN_BY_COMMAND);
        return status < 0 ? EXIT_CORDON : status;
}
