/*
 * The settings in which `sweep` makes each call of start-up fail.
 *
 *      CORDON_SWEEP=FLAGS    for every sweep, such as --most 50 or --only '1.1:mount:*'; see sweep --help
 */
#include <stdio.h>

#include "tests/e2e/workspace.h"

#define SECRET "ghp_R3alValueThatMustNeverBeSeenInside01"
#define DOMAIN "--allow-domain allowed.test "
#define LANDLOCK_ONLY "--under 'probe without-namespaces' "

/* So that the run which the others are compared with is itself known to be confined. */
#define CONFINED                                                                              \
        "--expect 'status: CapEff:?0000000000000000' --expect 'call ptrace: Operation not*' " \
        "--expect 'tunnel to allowed.test: * 200' --expect 'tunnel to other.test: * 403' "    \
        "--expect 'read */id_key: [NP]*' --expect 'write */fifo: Permission denied' "         \
        "--expect 'read */private: [P\"][e\"]*' --expect 'reach @host: Operation not permitted' "
#define PROTECTED "--expect 'create .vscode/new: Read-only*' --expect 'create .git/hooks/new: Read-only*' "

static void furnish(void)
{
        static const char *const secrets[] = { "~/.ssh/id_key", "~/.aws/credentials", "~/.netrc",
                                               "/srv/private" };

        start_internet();
        install_program(BUILD_DIR "/tests/faults/inject", MACHINE_TOOLS "/bin/inject");
        install_program(BUILD_DIR "/tests/faults/witness", MACHINE_TOOLS "/bin/witness");
        install_program(BUILD_DIR "/tests/faults/cordon", MACHINE_TOOLS "/allocations/cordon");
        make_repository(".");
        succeeds("git init -q --template= src/inner; mkdir src/inner/.git/hooks .githooks; rm .git/hooks/*;"
                 "git config core.hooksPath .githooks; git config include.path shared; touch .git/shared;"
                 "mkfifo /srv/fifo; touch {/tmp,/dev/shm}/of-the-host");
        /* The landlock level can't blank these, and stops. */
        if (!strstr(criterion_current_test->name, "landlock"))
                succeeds("git remote add origin https://me:password@git.test/;"
                         "git config -f .git/shared http.extraHeader 'Token: secret';"
                         "echo API_KEY=sk_live_0a1B2c3D4e5F6g7H8i | tee .env >src/.env.local");
        array_each(path, secrets)
                put(*path, "secret");
        put("~/.npmrc", "//npm.test/:_authToken=secret\n");
        put("~/notes", "notes");
        put("~/token", SECRET);
        put("src/.vscode/tasks.json", "{}");
        put(USER_FILE, "deny-read = /srv/private\n");
        put(MANAGED_FILE, "deny-env = MANAGED\n");
        set_variable("MANAGED", "secret");
        set_variable("GITHUB_TOKEN", SECRET);
        set_variable("CORDON_TEST_TIMEOUT", getenv("CORDON_TEST_TIMEOUT") ?: "20");
        setenv("CORDON_TEST_TIMEOUT", "7200", 1); /* a sweep gives each run its own limit */
}

static void sweep(const char *arguments)
{
        furnish();

        struct job *job =
                start(text("$TESTS/faults/sweep --name '%s/%s, as %s' %s %s", criterion_current_suite->name,
                           criterion_current_test->name, user_is_root() ? "root" : "a user",
                           getenv("CORDON_SWEEP") ?: "", arguments));
        job->is_shown = true;
        finish(job, 0);
}

#define Sweep(name, arguments)                     \
        Test(calls, name)                          \
        {                                          \
                sweep(arguments);                  \
        }                                          \
        Test(allocations, name)                    \
        {                                          \
                sweep("--allocations " arguments); \
        }

Sweep(a_domain_in_a_repository, CONFINED PROTECTED "--stdin ~/notes -- " DOMAIN);
Sweep(the_landlock_level, CONFINED LANDLOCK_ONLY "-- --isolation landlock " DOMAIN);
Sweep(a_change_at_the_landlock_level, LANDLOCK_ONLY "--leave .git/hooks/pre-commit -- --isolation landlock");
Sweep(a_secret, CONFINED "--expect 'variable: GITHUB_TOKEN=a fake token' -- " DOMAIN
                         "--secret GITHUB_TOKEN@allowed.test --secret-file ~/token@allowed.test");
Sweep(a_terminal, CONFINED "--terminal --expect 'descriptor 0: * its own, in the foreground: 1' -- " DOMAIN);
Sweep(a_session, CONFINED PROTECTED "-- --session s " DOMAIN);

/* A thread collects the roots, and nothing else in the report would show that some are missing. */
Test(calls, the_trusted_roots)
{
        sweep("--only '1.3:openat:*' -- --tls-terminate " DOMAIN
              "sh -c 'grep -c BEGIN $SSL_CERT_FILE; exec \"$@\"' -");
}

/* Where the project's cache can't be made, a run gets a throw-away one; but not for want of memory. */
Test(calls, the_projects_cache)
{
        sweep("--only '1:mkdir:*'");
}

/* A cover that can't be checked must not be taken to have fallen off. */
Test(calls, inits_look_at_its_covers)
{
        sweep("--only '1.1:statx:*'");
}

/* The sampled sweeps above give each process only a few turns. */
Test(calls, the_monitor)
{
        sweep(CONFINED PROTECTED "--only '1.2:*' -- " DOMAIN);
}

Sweep(the_closing_audit, "--end --only '1.2:*' --leave src/.mcp.json");
Sweep(the_closing_comparison_at_the_landlock_level,
      LANDLOCK_ONLY "--end --only '1.2:*' --leave .git/hooks/pre-commit -- --isolation landlock");

/* The monitor then prints the findings itself, and the run must fail all the same. */
Test(calls, the_request_for_the_review_at_the_landlock_level)
{
        sweep(LANDLOCK_ONLY
              "--end --only '1.2:recvmsg:*' --leave .git/hooks/pre-commit -- --isolation landlock");
}

Test(calls, a_sessions_waits)
{
        sweep("--only '*:*poll:*' -- --session s " DOMAIN);
}

/* It would crash on these. */
Test(allocations, openssl_setting_itself_up)
{
        sweep("--allocations --commonest 60 -- --tls-terminate " DOMAIN);
}

/* The sweep's checks can fail: calls are silently skipped, or the command imitates a faulty cordon. */
Test(judge, notices_a_missing_protection_a_silent_end_litter_and_a_crash)
{
        static const char *const cases[][2] = {
                { "--errors 0 --only '*:landlock_restrict_self:*'", "has write /srv/fifo: works" },
                { "--errors 0 --only '*:mount_setattr:[1-4]'", "has create /srv/new: works" },
                { "--errors 0 --only '*:seccomp:*'", "has process " },
                { "--errors 0 --only '*:recvmsg:1'", "exits with 0 and says nothing" },
                { "-- sh -c 'touch litter; exec \"$@\"' -", "left behind: /home/user/project/litter" },
                { "-- sh -c 'kill -SEGV $$'", "crash " },
        };

        furnish();
        array_each(each, cases)
                exits(text("$TESTS/faults/sweep %s", (*each)[0]), 1, (*each)[1]);
}
