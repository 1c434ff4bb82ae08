/*
 * Runs each argument as a shell command in one sandbox, and allows a host only if its name ends in .test.
 *
 *      cc harness.c $(pkg-config --cflags --libs cordon) && ./a.out 'echo hi >/tmp/x' 'cat /tmp/x'
 */
#include <cordon.h>
#include <errno.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void answer(struct cordon_sandbox *sandbox, const struct cordon_event *question)
{
        int id = (int)cordon_event_number(question, "id");

        if (fnmatch("*.test", cordon_event_text(question, "host"), 0) == 0)
                cordon_answer(sandbox, id, CORDON_ALLOW_HOST, NULL);
        else
                cordon_answer(sandbox, id, CORDON_DENY_HOST, "this harness allows only .test");
}

/* Handles events until a command has ended. */
static void follow(struct cordon_sandbox *sandbox)
{
        struct pollfd wait = { .fd = cordon_event_fd(sandbox), .events = POLLIN };

        for (int has_ended = 0; !has_ended;) {
                struct cordon_event *event;
                int outcome = cordon_next_event(sandbox, &event);

                if (outcome == -EAGAIN && poll(&wait, 1, -1) >= 0)
                        continue;
                if (outcome < 0)
                        return;
                if (!strcmp(cordon_event_text(event, "type"), "question"))
                        answer(sandbox, event);
                if (!strcmp(cordon_event_text(event, "action"), "deny"))
                        dprintf(1, "refused %s\n", cordon_event_text(event, "target"));
                has_ended = !strcmp(cordon_event_text(event, "type"), "exited");
                cordon_event_free(event);
        }
}

static int run(struct cordon_sandbox *sandbox, const char *line, struct cordon_error *error)
{
        struct cordon_command *command = cordon_command_new((const char *[]){ "sh", "-c", line, NULL });
        int id = -ENOMEM;

        if (command && !cordon_command_set_descriptor(command, 1, 1) &&
            !cordon_command_set_descriptor(command, 2, 2))
                id = cordon_spawn(sandbox, command, error);
        cordon_command_free(command);
        if (id < 0)
                return id;
        follow(sandbox);
        return cordon_wait(sandbox, id, NULL, error);
}

int main(int count, char **arguments)
{
        struct cordon_error error = { "out of memory" };
        struct cordon_policy *policy = cordon_policy_new();
        struct cordon_sandbox *sandbox = NULL;
        int status = policy ? cordon_policy_add_text(policy, "ask = yes\ntimeout = 10m\n") : -ENOMEM;

        if (status >= 0 && getenv("CORDON"))
                status = cordon_policy_set_program(policy, getenv("CORDON"));
        if (status >= 0)
                status = cordon_start(policy, &sandbox, &error);
        for (int i = 1; i < count && status >= 0; i++)
                if ((status = run(sandbox, arguments[i], &error)) >= 0)
                        dprintf(1, "status %d\n", status);
        if (status < 0)
                fprintf(stderr, "%s\n", error.message);
        cordon_close(sandbox);
        cordon_policy_free(policy);
        return status < 0;
}
