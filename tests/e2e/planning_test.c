/* Planning only reads: --explain, --show-policy and the hook create nothing, and still describe a real run.
 */
#include "harness.h"

/* Every setting that has a run create something. */
#define CREATING "--preset rust,java,python,claude --create-dir ~/out/new -w ~/out/new "
#define LIST "find ~ /tmp -printf '%p %y\\n' | sort"
#define HOOK_CALL                                                                                        \
        "echo '{\"hook_event_name\": \"PreToolUse\", \"tool_name\": \"Bash\", \"session_id\": \"one\", " \
        "\"cwd\": \"'$PWD'\", "                                                                          \
        "\"tool_input\": {\"command\": \"true\"}}' | CLAUDE_PID=$$ CLAUDE_CODE_SHELL_PREFIX=/script "

Test(planning, explain_show_policy_and_the_hook_create_nothing)
{
        put("~/.gradle/gradle.properties", "");

        const char *before = succeeds(LIST)->out;
        says("cordon " CREATING "--show-policy", "CARGO_HOME=" MACHINE_HOME "/.cache/cordon/project-");
        says("cordon " CREATING "--explain ~/out/new/file", "writable");
        says(HOOK_CALL "cordon --claude-hook --hook-prompt=no --exclude-command ls " CREATING "-- /script",
             "\"allow\"");
        prints(LIST, before);

        succeeds("cordon " CREATING "touch ~/out/new/file");
        succeeds("ls ~/out/new/file ~/.cache/cordon/*/GRADLE*/gradle.properties ~/.local/share/cordon/*/*");
}

Test(planning, only_a_run_records_npms_answer)
{
        put("~/bin/npm",
            "#!/bin/sh\necho '{\"userconfig\": \"/none\", \"registry\": \"https://one.test\"}'\n");
        succeeds("chmod +x ~/bin/npm");

        const char *before = succeeds(LIST)->out;
        says("PATH=~/bin:$PATH cordon --preset node --show-policy", "one.test:443");
        prints(LIST, before);
        succeeds("PATH=~/bin:$PATH cordon --preset node true");
        says("cat ~/.local/state/cordon/npm-registries", "one.test:443");
}

Test(planning, the_answers_are_the_same_before_and_after_the_directories_exist)
{
        const char *ask = "c() { cordon " CREATING "--create-dir ~/out/new/key --deny-read '~/out/*/k*' "
                          "--create-dir sub \"$@\" 2>&1 || true; }; c --show-policy; "
                          "for path in ~/out ~/out/new/file ~/out/new/key .git/hooks .vscode "
                          "$(c --show-policy | sed -n 's/^allow-write = \\([^ ]*\\).*/\\1/p'); do "
                          "c --explain $path; done";
        struct job *first = succeeds(ask);

        expect_said(first, "/out/new/key: hidden");
        expect_said(first, "/CARGO_HOME: writable");
        succeeds("cordon " CREATING "true; mkdir sub ~/out/new/key");
        prints(ask, first->out);
}

Test(planning, a_directory_that_could_not_be_created_is_still_an_error)
{
        put("file", "");
        stops("cordon --create-dir file/new --show-policy", "Not a directory");
        stops("cordon --create-dir file/new true", "Not a directory");
        succeeds("rm file; cordon --create-dir file/new --show-policy");
        expect_absent("file");
}

Test(planning, a_parent_that_is_named_by_dots_must_exist_too)
{
        says("cordon --allow-write /srv/out/x/.. --explain /srv/out", "/srv/out: read-only");
        succeeds("mkdir /srv/out");
        says("cordon --allow-write /srv/out/x/.. --explain /srv/out", "/srv/out: writable");
}
