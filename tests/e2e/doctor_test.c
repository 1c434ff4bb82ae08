/* --doctor, on machines that lack one thing or another. */
#include "harness.h"

Test(doctor, finds_nothing_wrong_with_a_good_machine)
{
        allow_for_inner_cordon();
        prints("cordon --doctor | sed 's/.*: //' | uniq -c | xargs", "6 works");
        says("mkdir sub; cordon -C sub --doctor --json", "\"works\": true");
}

Test(doctor, names_the_flag_for_a_covered_proc)
{
        allow_for_inner_cordon();
        as_admin("mount --bind /dev/null /proc/uptime");
        expect_said(exits("cordon --doctor", 1, "a fresh /proc: cannot mount"), "Landlock: works");
        says("cordon --doctor --weak-proc", "a sandbox with your settings: works");
}

Test(doctor, says_what_a_failed_start_says)
{
        allow_for_inner_cordon();
        stops("probe without-landlock cordon true", "this kernel lacks Landlock");
        exits("probe without-landlock cordon --doctor", 1, "Landlock: this kernel lacks Landlock");
        exits("cordon cordon --doctor", 1, "--allow-nesting");
}
