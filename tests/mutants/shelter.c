/* shelter ARG...: runs $CORDON_BINARY on a machine of the harness's, so that a mutant's unit tests do too. */
#include <stdio.h>
#include <sys/wait.h>

#include "tests/e2e/machine.h"

int main(int count, char **arguments)
{
        static char program[] = MACHINE_TOOLS "/bin/cordon", home[] = "HOME=" MACHINE_HOME;
        struct machine machine = { 0 };
        char why[512] = "";
        int status;

        if (count < 1 || machine_boot(&machine, why, sizeof(why)) != BOOTED) {
                fprintf(stderr, "shelter: cannot boot a machine: %s\n", why);
                return 125;
        }
        arguments[0] = program;

        struct process process =
                machine_spawn(&machine, 0, (int[]){ 0, 1, 2 }, arguments, (char *[]){ home, NULL });
        return process.pid > 0 && process_wait(&process, &status) && WIFEXITED(status) ? WEXITSTATUS(status)
                                                                                       : 125;
}
