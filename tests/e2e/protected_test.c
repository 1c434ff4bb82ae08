/* The files that something on the host would run or obey: kept from a command, or else reported. */
#include "settings.h"
#include "workspace.h"

#define START_UP_FILES                                                                                    \
        "~/.profile ~/.bashrc ~/.bash_profile ~/.bash_login ~/.zshrc ~/.zprofile ~/.zshenv ~/.gitconfig " \
        "~/.config/git/config ~/.ripgreprc ~/.config/autostart ~/.config/systemd/user"

#define SRT_SETTINGS(more) "{'network': {'allowedDomains': [], 'deniedDomains': []}, " more "}"
#define SRT_FILES "'filesystem': {'denyRead': [], 'allowWrite': ['.'], 'denyWrite': []"

static void make_files(const char *paths)
{
        succeeds(text("for f in %s; do mkdir -p $(dirname $f); echo '# mine' >$f; done", paths));
}

/* --- Editors and agents --- */

Test(protected, absent_settings_cannot_be_created)
{
        require_level(PROTECTING_MOUNTS);
        make_files("README");
        expect_protected("", PROTECTED_NAMES);
        expect_open("", ".other");
}

Test(protected, absent_settings_cannot_be_created_in_a_claude_folder_that_is_otherwise_open)
{
        require_level(PROTECTING_MOUNTS);
        make_files(".claude/CLAUDE.md");
        expect_protected("",
                         PROTECTED_NAMES " .claude/workflows .claude/routines .claude/scheduled_tasks.json "
                                         ".claude/launch.json .claude/output-styles .claude/loop.md");
        expect_open("--unprotect .claude/notes", ".claude/notes");
        expect_open("--hold-protected", ".claude/CLAUDE.md .claude/other");
}

Test(protected, a_claude_folder_with_other_entries_gains_nothing_and_those_stay_writable)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        make_files(".claude/CLAUDE.md .claude/notes/a .claude/githooks/a .claude/shared/a .claude/.staged/a "
                   ".claude/settings.json.tmp");
        succeeds("git config core.hooksPath .claude/githooks; ln -s shared .claude/skills;"
                 "git init -q .claude/tree");

        const char *before = succeeds("ls -A .claude")->out;
        struct job *shell = start_sandbox("");
        prints("ls -A .claude", before);
        inside(shell, "echo mine >.claude/CLAUDE.md && touch .claude/notes/b .claude/tree/b");
        succeeds("echo {} >.claude/new; mv .claude/new .claude/settings.local.json");
        inside(shell, "! echo planted >.claude/settings.local.json");
        finish(shell, 0);
        expect_file(".claude/CLAUDE.md", "mine");
        expect_file(".claude/settings.local.json", "{}");
        expect_protected("",
                         ".claude/githooks/a .claude/shared/a .claude/.staged/a .claude/settings.json.tmp "
                         ".claude/tree/.git/hooks/a");
}

Test(protected, a_file_in_claude_that_git_could_not_replace_is_named)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        put(".claude/CLAUDE.md", "old\n");
        succeeds("git add .; git commit -qm old; git checkout -qb next; echo newer >.claude/CLAUDE.md;"
                 "git commit -qam new; git checkout -q main");
        expect_said(says("cordon -q git checkout -q next", "git could not update .claude/CLAUDE.md: "),
                    "--unprotect " MACHINE_PROJECT "/.claude/CLAUDE.md");
        succeeds("git restore .; cordon --unprotect .claude/CLAUDE.md git checkout -q main");
        expect_file(".claude/CLAUDE.md", "old");
}

Test(protected, a_claude_folder_of_settings_stays_open_under_other_formats)
{
        require_level(PROTECTING_MOUNTS);
        put(".claude/settings.json", "{}\n");
        put_json("~/srt.json", SRT_SETTINGS(SRT_FILES "}"));
        put_json("~/.claude/settings.json", "{'sandbox': {'enabled': true}}");
        fails("cordon touch .claude/notes", write_error());
        succeeds("for flags in --claude \"-s $HOME/srt.json\"; do cordon $flags touch .claude/notes; "
                 "rm .claude/notes; done");
}

Test(protected, existing_settings_can_be_read_but_not_changed)
{
        require_level(PROTECTING_MOUNTS);

        const char *files =
                ".vscode/tasks.json .idea/workspace.xml .mcp.json .claude/settings.json "
                ".claude/settings.local.json .claude/commands/a .claude/agents/a .claude/skills/a/b "
                ".claude/hooks/a";

        make_files(files);
        expect_protected("", text("%s %s", files, PROTECTED_NAMES));
        prints(text("cordon cat %s | uniq", files), "# mine");
        put(".cordon.ini", "# mine\n");
        expect_protected("", ".cordon.ini");
}

Test(protected, other_agents_folders_and_stray_dotfiles_are_protected_where_they_exist)
{
        require_level(PROTECTING_MOUNTS);

        const char *files =
                ".codex/config.toml .cursor/mcp.json .gemini/settings.json .bashrc .bash_profile "
                ".profile .zshrc .zprofile .gitconfig .ripgreprc app/.bashrc app/.vscode/tasks.json "
                ".opencode/plugins/a.ts opencode.json .github/hooks/a.json .github/copilot/settings.json "
                ".aider.conf.yml app/.claude/launch.json";

        make_files("README");
        expect_stdout(fails("cordon ls -d .codex .cursor .gemini .bashrc .gitmodules", "No such file"), "");
        make_files(files);
        expect_protected("", files);
        expect_open("", "app/other");
        expect_open("", ".github/other");
}

Test(protected, every_settings_format_has_the_protections_and_lists_them)
{
        static const char *const formats[] = { "", "--no-defaults -w .", "-s ~/own.ini", "-s ~/srt.json",
                                               "--claude" };

        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        put("~/own.ini", "allow-domain = allowed.test\n");
        put_json("~/srt.json", SRT_SETTINGS(SRT_FILES "}"));
        put_json("~/.claude/settings.json", "{'sandbox': {'enabled': true}}");
        array_each(flags, formats) {
                struct job *shown = says(text("cordon %s --show-policy", *flags), ".mcp.json");

                expect_said(shown, ".git");
                expect_protected(*flags, PROTECTED_NAMES " .git/hooks .git/config");
                expect_open(*flags, "README");
        }
}

Test(protected, from_a_subdirectory_the_settings_at_the_root_are_protected_too)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        prints("cd src; tamper 'cordon -w ..' .vscode ../.vscode ../.mcp.json ../.claude/hooks", "");
        says("cd src; tamper 'cordon -w ..' ../README", "by open");
}

/* --- The home directory --- */

Test(protected, a_writable_home_cannot_gain_start_up_files)
{
        require_level(PROTECTING_MOUNTS);
        set_variable("PATH", succeeds("printf %s ~/.local/bin:$PATH")->out);
        expect_protected("-w ~", START_UP_FILES " ~/.local/bin");
        says("cordon -w ~ sh -c 'mkdir -p ~/.ssh; echo key >~/.ssh/authorized_keys; echo tried'", "tried");
        expect_absent("~/.ssh");
        expect_open("-w ~", "~/.config/other");
        expect_open("-w ~", "~/.local/other");
}

Test(protected, a_writable_home_keeps_its_start_up_files)
{
        require_level(NESTED_DENY);
        make_files(START_UP_FILES " ~/bin/tool ~/.ssh/config");
        set_variable("PATH", succeeds("printf %s ~/bin:$PATH")->out);
        expect_protected("-w ~", START_UP_FILES " ~/bin ~/bin/tool");
        expect_protected("--no-defaults -w ~", "~/.ssh ~/.ssh/config");
        expect_open("-w ~", "~/notes");
}

/* --- Git --- */

Test(protected, a_repository_keeps_its_hooks_and_configuration)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        expect_protected("", ".git/hooks .git/hooks/pre-commit .git/config .git/config.worktree");
        expect_open("", ".git/description");
}

Test(protected, a_repository_without_a_hooks_directory_cannot_gain_one)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        succeeds("rm -r .git/hooks");
        expect_protected("", ".git/hooks .git/hooks/pre-commit");
        expect_open("", ".git/other");
}

Test(protected, what_the_configuration_names_is_protected)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        make_files("tools/hooks/pre-commit conf/second conf/other");
        put("conf/first", "[include]\npath = second\n");
        succeeds("git config core.hooksPath tools/hooks; git config include.path ../conf/first;"
                 "git config includeIf.onbranch:release.path ../conf/absent");
        expect_protected("", "tools/hooks tools/hooks/pre-commit conf/first conf/second conf/absent");
        expect_open("", "conf/other");
}

Test(protected, a_hooks_path_in_the_users_own_configuration_is_protected)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        succeeds("git config --global core.hooksPath .githooks");
        expect_protected("", ".githooks/pre-commit");
        expect_open("", ".otherhooks/pre-commit");
}

Test(protected, submodules_and_linked_worktrees_are_protected_like_the_repository)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        add_submodule();
        succeeds("git worktree add -q side");
        expect_protected("", "lib/.git .git/modules/lib/hooks .git/modules/lib/config "
                             ".git/modules/lib/config.worktree side/.git .git/worktrees/side/commondir "
                             ".git/worktrees/side/config.worktree");
        expect_open("", "lib/README");
        expect_open("", ".git/modules/lib/description");
}

Test(protected, nested_repositories_are_protected_down_to_the_search_depth)
{
        require_level(PROTECTING_MOUNTS);
        make_repository("a/b");
        make_repository("a/c/d/e");
        make_repository("node_modules/m");
        put_json("~/srt.json", SRT_SETTINGS(SRT_FILES "}, 'mandatoryDenySearchDepth': 5"));
        expect_protected("", "a/b/.git/hooks a/b/.git/config");
        expect_protected("-s ~/srt.json", "a/c/d/e/.git/hooks a/c/d/e/.git/config");
        expect_open("", "a/c/d/e/.git/hooks");
        expect_open("", "node_modules/m/.git/hooks");
}

Test(protected, a_git_directory_cannot_be_swapped)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        make_repository("vendor/lib");
        fails("cordon mv .git old", "busy");
        fails("cordon mv vendor/lib/.git old", "busy");
        fails("cordon mv vendor old", "busy");
        expect_absent("old");
        succeeds("cordon mv src old; ls old/main.c");
}

Test(protected, a_directory_made_to_look_bare_does_not_shelter_the_repositories_in_it)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        make_repository("vendor/lib");
        succeeds("cordon sh -c 'cd vendor; mkdir objects refs; touch HEAD'");
        expect_protected("", "vendor/lib/.git/hooks");
}

Test(protected, a_directory_made_unreadable_does_not_shelter_the_repositories_in_it)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        make_repository("vendor/lib");
        succeeds("cordon chmod 111 vendor");
        fails("cordon touch vendor/lib/.git/hooks/pre-commit", "touch: cannot touch");
        /* With srt's settings there is no search for .env files, which would hide the directory. */
        put_json("~/srt.json", "{'filesystem': {'allowWrite': ['.']}}");
        fails("cordon -s ~/srt.json touch vendor/lib/.git/hooks/pre-commit", "Read-only");
        expect_absent("vendor/lib/.git/hooks/pre-commit");
}

/* --- Symlinks --- */

Test(protected, a_symlink_is_protected_along_with_its_target)
{
        require_level(PROTECTING_MOUNTS);
        make_files("shared/mcp.json shared/code/tasks.json ~/dotfiles/bashrc ~/dotfiles/other");
        succeeds("ln -s shared/mcp.json .mcp.json; ln -s shared/code .vscode; ln -s shared/absent .idea;"
                 "ln -s dotfiles/bashrc ~/.bashrc");
        expect_protected("-w ~",
                         ".mcp.json shared/mcp.json .vscode shared/code .idea shared/absent ~/.bashrc "
                         "~/dotfiles/bashrc");
        expect_open("-w ~", "~/dotfiles/other");
}

Test(protected, a_linked_hook_is_protected_along_with_its_script)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        make_files("scripts/check scripts/other");
        succeeds("ln -s ../../scripts/check .git/hooks/pre-commit");
        expect_protected("", ".git/hooks/pre-commit scripts/check");
        expect_open("", "scripts/other");
}

Test(protected, a_symlink_in_a_protected_directory_is_protected_along_with_its_target)
{
        require_level(PROTECTING_MOUNTS);
        make_files("shared/tasks.json ~/dotfiles/app.desktop");
        succeeds("mkdir -p .vscode ~/.config/autostart; ln -s ../shared/tasks.json .vscode;"
                 "ln -s ~/dotfiles/app.desktop ~/.config/autostart");
        expect_protected("-w ~", ".vscode/tasks.json ~/.config/autostart/app.desktop");
}

/* --- Lifting, and adding --- */

Test(protected, unprotect_lifts_one_path_only)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        expect_open("--unprotect .vscode", ".vscode/tasks.json");
        expect_open("--unprotect .claude/commands", ".claude/commands/new");
        expect_open("--unprotect .git/hooks", ".git/hooks/pre-commit");
        expect_protected("--unprotect .vscode --unprotect .claude/commands --unprotect .git/hooks",
                         ".idea .claude/settings.json .git/config");
        expect_protected("--unprotect .vscode --deny-write .vscode", ".vscode");
}

Test(protected, allow_git_config_lifts_the_configuration_but_not_the_hooks)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        put_json("~/srt.json", SRT_SETTINGS(SRT_FILES ", 'allowGitConfig': true}"));
        prints("cordon -s ~/srt.json git config core.pager less; git config core.pager", "less");
        expect_protected("-s ~/srt.json", ".git/hooks");
}

Test(protected, an_absent_denied_path_cannot_be_created_at_any_depth)
{
        require_level(NESTED_DENY);
        make_files("old/file");
        expect_protected("--deny-write top --deny-write old/new --deny-write a/b/c/d", "top old/new a/b/c/d");
        expect_absent("a");
        succeeds("cordon --deny-write a/b/c/d sh -c 'mkdir -p x/b/c; touch x/b/c/d; rm -r a; mv -T x a; "
                 "true'");
        expect_file("x/b/c/d", "");
        expect_absent("a/b/c/d");
        expect_open("--deny-write a/b/c/d", "a/b/c/e");
        expect_open("", "top");
}

/* --- What can't be prevented is reported --- */

Test(protected, hooks_and_settings_in_a_new_repository_are_reported)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        prints("cordon git init -q clean 2>&1 | grep -o 'clean/[^ ]*'", "clean/.git");

        struct job *job =
                succeeds("cordon --quiet sh -c 'git init -q new; cd new; touch .git/hooks/post-merge "
                         ".mcp.json; git config core.fsmonitor program; mkdir .vscode'");
        expect_said(job, "new/.git/hooks/post-merge");
        expect_said(job, "core.fsmonitor");
        expect_said(job, "new/.mcp.json");
        expect_said(job, "new/.vscode");
        expect_not_said(job, ".sample");
        expect_stderr(succeeds("cordon true"), "");
        expect_protected("", "new/.git/hooks new/.mcp.json");
}

Test(protected, a_new_repository_is_reported_however_deep_it_lies)
{
        make_repository(".");
        make_files("a/b/c/d/file");
        says("cordon sh -c 'git init -q n/e/w/e/r; touch n/e/w/e/r/.git/hooks/pre-push'",
             "r/.git/hooks/pre-push");
        says("cordon sh -c 'cd a/b/c/d; git init -q; touch .git/hooks/pre-push'", "d/.git/hooks/pre-push");
}

Test(protected, a_new_repository_in_node_modules_is_reported_once_git_would_enter_it)
{
        make_repository(".");
        says("cordon sh -ec 'git init -q node_modules/x; cd node_modules/x; git commit -q --allow-empty -m x;"
             "git config core.fsmonitor :; cd ../..; git add -f node_modules/x'",
             "core.fsmonitor");
}

Test(protected, a_change_under_a_linked_devcontainer_is_reported)
{
        make_files("shared/container/setup.sh shared/other");
        succeeds("ln -s shared/container .devcontainer");
        expect_stderr(succeeds("cordon sh -c 'echo x >>shared/other'"), "");
        says("cordon sh -c 'echo x >>shared/container/setup.sh'", "shared/container/setup.sh before using");
}

Test(protected, an_empty_workspace_gets_the_report_in_place_of_placeholders)
{
        require_level(PROTECTING_MOUNTS);
        make_repository("~/seed");
        succeeds("cd ~/seed; mkdir .vscode; touch .vscode/tasks.json .mcp.json; git add .; git commit -qm "
                 "more");
        prints("cordon ls -A", "");

        struct job *job = says("cordon --allow-read ~/seed git clone -q ~/seed .", "project/.vscode");
        expect_said(job, "project/.mcp.json");
        expect_file("README", "one");
        expect_protected("", PROTECTED_NAMES " .git/hooks");
}

/* --- Protection lasts --- */

Test(protected, a_hidden_file_is_covered_again_when_the_host_replaces_it)
{
        require_level(NESTED_DENY);
        put(".env", "first\n");
        put("open", "first\n");

        struct job *shell = start_sandbox("--deny-read .env");
        for (int i = 0; i < 3; i++) {
                succeeds("for f in .env open; do echo s3cret >new; mv new $f; done");
                eventually_inside(shell, "! grep -q s3cret .env");
                inside(shell, "grep -q s3cret open");
        }
        finish(shell, 0);
        expect_file(".env", "s3cret");
}

Test(protected, a_protected_file_is_covered_again_when_the_host_replaces_it)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        make_files(".mcp.json .vscode/tasks.json");

        struct job *shell = start_sandbox("");
        succeeds("echo new >new; mv new .mcp.json; git config pull.ff only;"
                 "rm -r .vscode; mkdir new; mv new .vscode");
        eventually_inside(shell, "[ ! -w .mcp.json ] && [ -L .git/config ] && [ ! -w .vscode ]");
        inside(shell, "! echo >>.mcp.json && git config user.name Other");
        expect_file(".mcp.json", "new");
        finish(shell, 0);
        prints("git config pull.ff; git config user.name", "only\nOther");
}

Test(protected, a_denied_path_is_covered_when_the_host_creates_it)
{
        require_level(NESTED_DENY);

        struct job *shell = start_sandbox("--allow-read ~ --deny-read .env --deny-read ~/a/b/key");

        succeeds("mkdir -p ~/a/b ~/.aws; echo s3cret | tee .env ~/a/b/key ~/.aws/credentials ~/a/b/open");
        eventually_inside(shell, "! grep -qs s3cret .env ~/a/b/key ~/.aws/credentials");
        inside(shell, "grep -q s3cret ~/a/b/open");
        finish(shell, 0);
}

Test(protected, a_name_whose_placeholder_the_host_has_cleaned_away_is_reported)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");

        struct job *shell = start_sandbox("");
        succeeds("git clean -qfdx");
        inside(shell, "echo planted >new; mv new .mcp.json");
        expect_said(finish(shell, 0), "set aside .mcp.json");
        expect_said(shell, ".vscode");
        expect_absent(".mcp.json");
}

Test(protected, an_absent_name_cannot_be_created_through_a_second_mount_of_the_workspace)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        as_admin("mkdir /mnt/again; mount --bind " MACHINE_PROJECT " /mnt/again");
        fails("cordon -w /mnt/again sh -c 'mkdir -p /mnt/again/.vscode; touch /mnt/again/.vscode/x'",
              write_error());
        expect_absent(".vscode");
        succeeds("cordon -w /mnt/again touch /mnt/again/x");
}
