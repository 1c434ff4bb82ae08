/* Git at its everyday work in a sandbox, and what it is kept from saving. */
#include "workspace.h"

/* --- Everyday work --- */

/* `dir` is in a clone of `remote`, and is the only part of the work tree that changes. */
static void expect_git_works(const char *dir, const char *remote)
{
        put("/srv/work.sh", "base=$(git branch --show-current)\n"
                            "echo a >a; git add a; git commit -qm a\n"
                            "git branch left; git switch -qc right; echo b >b; git add b; git commit -qm b\n"
                            "git switch -q left; echo c >c; git add c; git commit -qm c\n"
                            "git rebase -q right; git switch -q $base; git merge -q --no-ff -m merged left\n"
                            "echo changed >a; touch d; git stash -qu; [ ! -e d ]; git stash pop -q\n"
                            "git branch -qd right; git branch -m left renamed; git tag v1\n"
                            "git fetch -q; git gc -q; git add -A; git commit -qm last\n");
        succeeds(text("git -C %s branch fetched", remote));
        quietly_prints(text("cd %s; cordon --allow-read %s sh -e /srv/work.sh", dir, remote), "");
        prints(text("cd %s; git log -5 --topo-order --format=%%s | xargs; git status --porcelain --ignored;"
                    "git fsck --no-dangling; git log -1 --format=%%s origin/fetched",
                    dir),
               "last merged c b a\nfirst");
}

Test(git, works_at_the_root)
{
        clone_repository();
        expect_git_works(".", "~/origin");
}

Test(git, works_from_a_subdirectory)
{
        require_level(PROTECTING_MOUNTS);
        clone_repository();
        expect_git_works("src", "~/origin");
        prints("cd src; tamper cordon ../.git/hooks ../.git/config ../README", "");
}

Test(git, works_in_a_linked_worktree)
{
        require_level(PROTECTING_MOUNTS);
        clone_repository();
        succeeds("git worktree add -q ~/side; git worktree add -q ~/other");
        expect_git_works("~/side", "~/origin");
        prints("cd ~/side; tamper cordon .git ../project/README ../project/.git/{hooks,config} "
               "../project/.git/worktrees/{side,other}/{commondir,gitdir,config.worktree}",
               "");
}

Test(git, works_in_a_worktree_of_a_bare_repository)
{
        require_level(PROTECTING_MOUNTS);
        make_repository("~/seed");
        succeeds("git clone -q --bare ~/seed ~/bare; git -C ~/bare worktree add -q ~/side");
        prints("cd ~/side; cordon git commit -q --allow-empty -m second; git log -1 --format=%s", "second");
        prints("cd ~/side; tamper cordon ~/bare/hooks ~/bare/config", "");
}

Test(git, works_in_a_submodule)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        add_submodule();
        expect_git_works("lib", "~/library");
        prints("cd lib; tamper cordon .git ../.git/modules/lib/{hooks,config} ../.git/HEAD "
               "../README",
               "");
}

Test(git, checks_out_and_updates_submodules)
{
        make_repository("~/seed");
        make_repository("~/library");
        succeeds("cd ~/seed; git submodule -q add ~/library lib; git commit -qm submodule; cd -;"
                 "git clone -q ~/seed .");
        quietly_prints("cordon --allow-read ~/library git submodule -q update --init", "");
        expect_file("lib/README", "one");
        succeeds("git -C ~/library commit -q --allow-empty -m second");
        prints("cordon --allow-read ~/library git submodule -q update --remote; git -C lib log -1 "
               "--format=%s",
               "second");
}

Test(git, adds_a_worktree)
{
        make_repository(".");
        quietly_prints("cordon git worktree add -q side; git -C side status --porcelain", "");
        expect_file("side/README", "one");
}

Test(git, makes_a_repository_of_the_workspace)
{
        set_up_git();
        put("README", "one\n");
        quietly_prints("cordon sh -ec 'git init -q; git add -A; git commit -qm first'; git ls-files",
                       "README");
        quietly_prints("cordon git init -q; ls -A | xargs", ".git README");
}

Test(git, clones_into_the_workspace)
{
        make_repository("~/seed");
        prints("cordon --allow-read ~/seed git clone -q ~/seed .; ls -A | xargs", ".git README src");
        quietly_prints("cordon --allow-read ~/seed git clone -q ~/seed inner; cat inner/README", "one");
}

Test(git, a_checkout_that_a_protected_file_blocks_is_named_by_report)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        succeeds("git switch -qc adds; mkdir .vscode; echo one | tee .mcp.json .vscode/tasks.json; git add .;"
                 "git commit -qm adds; git switch -qc changes; echo two >.mcp.json; git commit -qam changes;"
                 "git switch -q adds");
        expect_said(run("cordon --report git switch changes"),
                    "blocked git from changing " MACHINE_PROJECT "/.mcp.json");
        expect_file(".mcp.json", "one");

        succeeds("git switch -qf main");
        expect_said(run("cordon --report git switch adds"),
                    "blocked git from changing " MACHINE_PROJECT "/.mcp.json");
        expect_absent(".mcp.json");

        succeeds("git switch -qf adds");
        quietly_prints("cordon --unprotect .mcp.json git switch -q changes; cat .mcp.json", "two");
}

/* --- Saving settings --- */

Test(git, saves_remotes_and_upstreams)
{
        clone_repository();
        quietly_prints(
                "cordon sh -ec 'git switch -qc new; git switch -q topic; git switch -qc stacked --track new'",
                "");
        says("cordon --allow-read ~/seed git remote add fork ~/seed",
             "a new remote appeared during the run: fork at ");
        succeeds("cordon -w ~/origin git push -qu origin new");
        prints("git config branch.new.merge; git config remote.fork.url; git config branch.topic.remote",
               "refs/heads/new\n" MACHINE_HOME "/seed\norigin");
        prints("cordon git branch -qD new; git config --get-regexp ^branch.new || echo gone", "gone");
        expect_absent(".git/config.lock");
}

Test(git, saves_settings_from_a_subdirectory_a_worktree_and_a_submodule)
{
        clone_repository();
        add_submodule();
        succeeds("git worktree add -q ~/side");
        prints("for d in src ~/side lib; do (cd $d; cordon git remote add ${d##*/} "
               "https://git.test/a); done;"
               "git remote | xargs; git -C lib remote | xargs",
               "origin side src\nlib origin");
}

Test(git, does_not_save_a_key_that_runs_a_program)
{
        static const char *const keys[] = {
                "core.pager",
                "core.editor",
                "core.fsmonitor",
                "core.hooksPath",
                "core.sshCommand",
                "core.askPass",
                "alias.st",
                "credential.helper",
                "diff.external",
                "diff.x.textconv",
                "filter.x.clean",
                "merge.x.driver",
                "gpg.program",
                "include.path",
                "includeIf.onbranch:main.path",
                "pager.log",
                "remote.origin.uploadpack",
                "remote.origin.vcs",
                "sequence.editor",
                "submodule.lib.update",
        };

        require_level(PROTECTING_MOUNTS);
        clone_repository();
        succeeds("cp .git/config ~/before");
        array_each(key, keys)
                stops(text("cordon git config %s program", *key), "blocked saving ");
        stops("cordon git remote add new 'ext::program'", "blocked saving remote.new.url");
        succeeds("cmp .git/config ~/before");
        expect_absent(".git/config.lock");
        prints("cordon git config user.name Other; git config user.name", "Other");
        prints("cordon --unprotect .git/config git config core.pager less; git config core.pager", "less");
}

Test(git, does_not_redirect_an_existing_remote)
{
        static const char *const commands[] = {
                "git remote set-url origin https://other.test/",
                "git remote set-url --add origin https://other.test/",
                "git remote set-url --push origin https://other.test/",
                "git config url.https://other.test/.insteadOf /home",
                "git config remote.origin.proxy other.test",
                "git config http.proxy other.test",
                "sh -c 'git config --remove-section remote.origin; git remote add origin /other'",
                "sh -c 'git config --rename-section remote.origin remote.old; git remote add origin /other'",
        };

        require_level(PROTECTING_MOUNTS);
        clone_repository();
        succeeds("cp .git/config ~/before");
        array_each(command, commands)
                stops(text("cordon -a other.test %s", *command), "blocked saving ");
        succeeds("cmp .git/config ~/before");
        prints("cordon sh -ec 'git remote add new git.test:typo; git remote set-url new git.test:right';"
               "git remote get-url new",
               "git.test:right");
}

Test(git, does_not_redirect_a_remote_that_an_included_file_defines)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        put("~/remotes", "[remote \"origin\"]\nurl = https://git.test/app\n");
        succeeds("git config include.path ~/remotes");
        run("cordon git config remote.origin.url https://other.test/app");
        prints("git remote get-url --push --all origin", "https://git.test/app");
        succeeds("cordon git remote add fork https://other.test/app");
}

Test(git, keeps_the_users_own_settings_when_it_saves)
{
        require_level(PROTECTING_MOUNTS);
        clone_repository();
        succeeds("git config alias.hello '!echo \"a;b\" # c'; echo '# a comment' >>.git/config; chmod 600 "
                 ".git/config");
        succeeds("cordon --allow-read ~/seed git remote add fork ~/seed");
        prints("git hello; grep -c 'a comment' .git/config; stat -c %a .git/config", "a;b\n1\n600");
        stops("cordon git config --unset alias.hello", "blocked saving alias.hello");
}

Test(git, a_config_written_by_hand_is_checked_like_gits_own)
{
        require_level(PROTECTING_MOUNTS);

        static const char *const additions[] = {
                "[core] pager = program",
                "[CORE]\nPager=program",
                "[core]\nbare = false # \\\n[core]\npager = program",
                "[user]\nname = \"a\n[core]\npager = program",
                "[branch.main]\nremote = ext::program",
        };
        const char *save = "cordon sh -c 'cat /srv/more >>.git/config'";

        make_repository(".");
        succeeds("cp .git/config ~/before");
        array_each(addition, additions) {
                put("/srv/more", *addition);
                stops(save, "not saved");
                succeeds("cmp .git/config ~/before");
        }
        put("/srv/more", "[user]\nname = Other\n");
        succeeds(save);
        prints("git config user.name", "Other");
}

Test(git, saves_nothing_where_the_user_denies_it)
{
        require_level(NESTED_DENY);
        make_repository(".");
        fails("cordon --deny-write .git/config git config user.name Other", "");
        prints("git config user.name", "User");
        prints("cordon git config user.name Other; git config user.name", "Other");
}

/* --- Pointers that an earlier run has forged --- */

Test(git, a_forged_pointer_makes_no_other_directory_writable)
{
        static const char *const forgeries[] = {
                "echo gitdir: ~/victim/.git >.git",
                "echo gitdir: ~/victim/.git/worktrees/side >.git",
                "echo gitdir: ~/victim/.git/modules/lib >.git",
                "echo gitdir: ~/victim >.git",
                "ln -s ~/victim/.git .git",
                "git init -q; echo ~/victim/.git >.git/commondir",
                ("mkdir -p x/worktrees/w; echo gitdir: x/worktrees/w >.git; cd x/worktrees/w; "
                 "echo ~/project/.git >gitdir; echo ~/victim/.git >commondir; echo ref: refs/heads/main "
                 ">HEAD"),
                "mkdir x; ln -s ~/victim/.git/worktrees x; echo gitdir: x/worktrees/side >.git",
        };
        const char *write = "cordon --allow-read ~/victim sh -c 'for d in . .git .git/objects "
                            ".git/worktrees/side .git/modules/lib; do "
                            "touch ~/victim/$d/planted; done; true'";

        make_repository("~/victim");
        make_repository("~/library");
        succeeds("cd ~/victim; git submodule -q add ~/library lib; git worktree add -q ~/side");
        array_each(forgery, forgeries) {
                succeeds(text("rm -rf .git x; cordon sh -ec '%s'", *forgery));
                says(write, write_error());
                prints("find ~/victim -name planted", "");
        }
        succeeds(text("cd ~/side; %s; ls ~/victim/.git/objects/planted", write));
}

Test(git, a_forged_pointer_is_reported)
{
        make_repository("~/victim");
        says("cordon sh -c 'echo gitdir: ~/victim/.git >.git'", "project/.git");
}
