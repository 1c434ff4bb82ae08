/* --setup claude, and what --doctor says of it. agents_test.c shows that the real Claude Code obeys it. */
#include "agents.h"

#define OTHERS                                                                                          \
        "{'model': 'é', 'ratio': 0.1, 'env': {'A': 'b'}, 'hooks': {'PreToolUse': [{'matcher': 'Read'," \
        " 'hooks': [{'type': 'command', 'command': 'mine'}]}]}, 'z': []}"
#define IN_ONE_LINE "tr -d ' \\n' <"

Test(setup, keeps_all_else_can_be_repeated_and_can_be_taken_back)
{
        put_json("~/dotfiles/claude.json", "\xef\xbb\xbf" OTHERS "\r\n");
        put_json("/srv/before", OTHERS);
        succeeds("mkdir ~/.claude; ln -s ../dotfiles/claude.json " CLAUDE_SETTINGS
                 "; chmod 640 ~/dotfiles/*");
        expect_said(says(SET_UP, "+ env.CLAUDE_CODE_SHELL_PREFIX: \"" SCRIPT "\""),
                    "\"onFailure\": \"block\"");

        const char *installed = says("cat ~/dotfiles/claude.json", "\"mine\"")->out;
        says(SET_UP, "Nothing to change");
        expect_file("~/dotfiles/claude.json", installed);
        says(SET_UP " --remove", "- hooks.SessionEnd");
        prints(IN_ONE_LINE CLAUDE_SETTINGS, run(IN_ONE_LINE "/srv/before")->out);
        prints("stat -c %a ~/dotfiles/*; find ~/.claude ~/dotfiles -type f | wc -l", "640\n1");
        says(SET_UP " --remove", "Nothing to change");
}

Test(setup, changes_nothing_without_a_yes)
{
        expect_said(stops("cordon --setup claude", "add --yes"), "+ hooks.PreToolUse");

        struct job *shell = start_shell();
        type(shell, "cordon --setup claude\n");
        await(shell, "[y/N]");
        type(shell, "\n");
        await(shell, "not approved");
        expect_absent("~/.claude");

        type(shell, "cordon --setup claude\n");
        await(shell, "[y/N]");
        put(CLAUDE_SETTINGS, "{\"saved\": 1}");
        type(shell, "y\n");
        await(shell, "changed meanwhile");
        expect_absent(SCRIPT);

        type(shell, "cordon --setup claude\n");
        await(shell, "[y/N]");
        type(shell, "y\n");
        await(shell, "Done");
        succeeds("[ -x " SCRIPT " ]; grep -q saved " CLAUDE_SETTINGS);
}

Test(setup, leaves_alone_what_it_cannot_edit)
{
        static const struct {
                const char *settings, *message;
        } cases[] = {
                { "{\n// a comment\n}", "settings.json:2" },
                { "[]", "not a JSON object" },
                { "{'a': 1, 'a': 2}", "duplicate" },
                { "{'hooks': []}", "\"hooks\" must be an object" },
                { "{'env': {'CLAUDE_CODE_SHELL_PREFIX': '/bin/log'}}", "only one prefix" },
                { "{'hooks': {'PreToolUse': [{'hooks': [{'command': 'A=b cordon --claude-hook'}]}]}}",
                  "carry over" },
                { "{'hooks': {'PreToolUse': [{'hooks': [{'command': 'cordon --claude-hook -w "
                  "$CLAUDE_PROJECT_DIR/..'}]}]}}",
                  "carry over" },
        };

        array_each(each, cases) {
                put_json(CLAUDE_SETTINGS, each->settings);
                stops(SET_UP, each->message);
                expect_file(CLAUDE_SETTINGS, double_quoted(each->settings));
                expect_absent(SCRIPT);
        }
        stops("cordon --setup codex", "claude");
        stops("cordon --yes true", "go with --setup");
        stops(SET_UP " true", "no command");
        stops(SET_UP " --session a", "takes settings");
}

Test(setup, removes_a_null_and_warns_of_sandbox_enabled)
{
        put_json(CLAUDE_SETTINGS, "{'sandbox': {'enabled': true, 'network': {'httpProxyPort': null, 'deny': "
                                  "[{'path': null}]}}}");
        expect_said(says(SET_UP, "- sandbox.network.httpProxyPort: null"), "remove sandbox.enabled");
        succeeds(SET_UP " --remove");
        prints(IN_ONE_LINE CLAUDE_SETTINGS,
               double_quoted("{'sandbox':{'enabled':true,'network':{'deny':[{}]}}}"));
}

Test(setup, carries_flags_into_the_script)
{
        put_json(CLAUDE_SETTINGS,
                 "{'hooks': {'PreToolUse': [{'matcher': 'Bash', 'hooks': [{'command': 'mine'},"
                 " {'command': '/usr/bin/cordon -w ~/a --claude-hook --preset node'}]}],"
                 " 'SessionEnd': [{'hooks': [{'command': '/usr/bin/cordon --claude-hook'}]}]}}");
        use_plain_cordon();
        succeeds(SET_UP "; " SET_UP);
        says("cat " SCRIPT, "cordon --claude-hook -w ~/a --preset node -- ");
        expect_not_said(says("cat " CLAUDE_SETTINGS, "mine"), "--claude-hook");
        succeeds("cordon --deny-read 'a b' --setup=claude --yes");
        says("cat " SCRIPT, "cordon --claude-hook --deny-read 'a b' -- ");
}

#define VERDICT "Claude Code's Bash calls here: "

Test(setup, the_doctor_says_whether_calls_are_confined)
{
        allow_for_inner_cordon();
        put(CLAUDE_SETTINGS, "{}");
        says("cordon --doctor", VERDICT "cordon is not set up");
        succeeds(SET_UP);
        put_json(".claude/settings.json",
                 "{'disableAllHooks': true, 'hooks': {'PreToolUse': [{'matcher': 'Edit|Bash', 'hooks': "
                 "[{'command':"
                 " 'rival'}]}, {'matcher': 'Read', 'hooks': [{'command': 'bystander'}]}]}}");

        struct job *doctor = says("cordon --doctor", VERDICT "confined");
        expect_said(doctor, MACHINE_PROJECT "/.claude/settings.json has another PreToolUse hook, `rival`");
        expect_said(doctor, "disableAllHooks in " MACHINE_PROJECT "/.claude/settings.json");
        expect_not_said(doctor, "bystander");
        says("cordon --doctor --json", "\"confined\": true");
        prints("cordon --sessions; ls -A", ".claude");
}

Test(setup, the_doctor_names_what_keeps_calls_from_being_confined)
{
        static const struct {
                const char *file, *content, *message;
        } cases[] = {
                { ".claude/settings.local.json", "{'env': {'CLAUDE_CODE_SHELL_PREFIX': ''}}",
                  "settings.local.json sets CLAUDE_CODE_SHELL_PREFIX" },
                { ".claude/settings.json", "{'env': {'CLAUDE_CODE_SHELL_PREFIX': './cordon-shell'}}",
                  "remove that" },
                { ".claude/settings.json",
                  "{'hooks': {'PreToolUse': [{'hooks': [{'command': 'cordon --claude-hook'}]}]}}",
                  "blocks every call" },
                { ".claude/settings.json", "{'sandbox': {'enabled': true}}", "own sandbox" },
                { ".claude/settings.json", "{'sandbox': {'filesystem': {'denyRead': 1}}}",
                  "every call fails" },
                { USER_FILE, "hook-off = yes", "ran outside the sandbox" },
        };

        allow_for_inner_cordon();
        succeeds(SET_UP "; printf '#!/bin/sh\\ntouch ran\\n' >cordon-shell; chmod +x cordon-shell");
        array_each(each, cases) {
                put_json(each->file, each->content);
                exits("cordon --doctor", 1, each->message);
                succeeds(text("rm %s", each->file));
        }
        expect_absent("ran");
        exits("rm " SCRIPT "; cordon --doctor", 1, "every call fails");
        exits("sed -i 's/\"Bash|Monitor\"/null/' " CLAUDE_SETTINGS "; cordon --doctor", 1,
              "\"matcher\" is null");
        exits("sed -i '1s/{/{\"model\": null,/' " CLAUDE_SETTINGS "; cordon --doctor", 1,
              "\"model\" is null");
}

Test(setup, the_doctor_fails_once_a_syntax_error_has_dropped_the_set_up)
{
        allow_for_inner_cordon();
        put(CLAUDE_SETTINGS, "{,}");
        says("cordon --doctor", VERDICT MACHINE_HOME "/.claude/settings.json:1");
        stops(SET_UP, "settings.json:1");

        put(CLAUDE_SETTINGS, "{}");
        says(SET_UP "; cordon --doctor", "if `claude doctor` lists " MACHINE_HOME "/.claude/settings.json");
        exits("echo , >>" CLAUDE_SETTINGS "; cordon --doctor", 1, "not confined");
}
