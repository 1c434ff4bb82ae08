/* --timeout. Nothing here measures how long anything takes. */
#include "harness.h"

Test(timeout, ends_the_command_with_124_and_says_so)
{
        exits("cordon --timeout 100ms sleep 600", 124, "time limit: timeout = 100ms (command line)");
        expect_stderr(exits("cordon --timeout 10m sh -c 'exit 3'", 3, ""), "");
        expect_stderr(exits("cordon --timeout 10m sh -c 'exit 124'", 124, ""), "");
        succeeds("cordon --timeout 0 sleep 0.1");
}

Test(timeout, terminates_everything_first_and_then_kills)
{
        put("tidy", "trap 'echo tidied >$1; exit' TERM; sleep 600 & wait\n");
        exits("cordon --timeout 2 sh -c 'setsid sh tidy apart & trap \"\" TERM; sleep 600'", 124,
              "time limit");
        expect_file("apart", "tidied");
        exits("cordon --timeout 2s sh tidy own", 124, "time limit");
        expect_file("own", "tidied");
        exits("cordon --timeout 100ms sh -c 'kill -STOP $$'", 124, "time limit");
}

Test(timeout, holds_on_a_terminal)
{
        struct job *shell = start_shell();

        type(shell, "cordon --timeout 200ms cat; echo status=$?\n");
        await(shell, "status=124");
}

Test(timeout, durations_are_read_as_people_write_them)
{
        static const char *const good[] = { "90", "1h30m", "1H 30M", " 10 m ", "24d" };
        static const char *const bad[] = { "m", "1x", "1m30", "-1", "1.5h", "10min" };

        array_each(value, good)
                succeeds(text("cordon --timeout '%s' true", *value));
        array_each(value, bad)
                stops(text("cordon --timeout '%s' true", *value), "is not a duration");
        stops("cordon --timeout 25d true", "limit of 24 days");
}
