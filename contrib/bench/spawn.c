/*
 * spawn CORDON ROUNDS PAUSE: runs `true` through libcordon and by posix_spawn() in turns, each after a pause
 * of that many microseconds, and prints each round's two times in milliseconds.
 */
#include <cordon.h>
#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char **environ; /* NOLINT(readability-redundant-declaration): only with _GNU_SOURCE */

static const char *const arguments[] = { "/bin/true", NULL };

static double now(void)
{
        struct timespec time;

        clock_gettime(CLOCK_MONOTONIC, &time);
        return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static double inside(struct cordon_sandbox *sandbox, const struct cordon_command *command)
{
        struct cordon_error error = { "it has failed" };
        double start = now();
        int id = cordon_spawn(sandbox, command, &error);

        if (id < 0 || cordon_wait(sandbox, id, NULL, &error) != 0)
                errx(1, "true: %s", error.message);
        return now() - start;
}

static double outside(void)
{
        double start = now();
        pid_t child;
        int status;

        if (posix_spawn(&child, arguments[0], NULL, NULL, (char *const *)arguments, environ) != 0 ||
            waitpid(child, &status, 0) < 0 || status != 0)
                errx(1, "true has failed");
        return now() - start;
}

int main(int count, char **words)
{
        struct cordon_command *command = cordon_command_new(arguments);
        struct cordon_policy *policy = cordon_policy_new();
        struct cordon_error error = { "bad arguments" };
        struct cordon_sandbox *sandbox;

        if (count != 4 || !command || !policy || cordon_policy_set_program(policy, words[1]) < 0 ||
            cordon_start(policy, &sandbox, &error) < 0)
                errx(1, "%s", error.message);

        useconds_t pause = (useconds_t)strtoul(words[3], NULL, 10);
        for (long rounds = strtol(words[2], NULL, 10); rounds > 0; rounds--) {
                usleep(pause);
                printf("%f ", inside(sandbox, command));
                usleep(pause);
                printf("%f\n", outside());
        }
        cordon_close(sandbox);
        cordon_command_free(command);
        cordon_policy_free(policy);
        return 0;
}
