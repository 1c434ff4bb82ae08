/* git's config between the command's copy and the host's file: saving, holding, and a cover that is lost. */
#include "workspace.h"

#define UNCOVERED "can't tell whether the command wrote to it"
/* Keeps the sandbox from being idle. */
#define BUSY "{ while sleep 0.01; do :; done & }"

static void set_up(void)
{
        require_level(PROTECTING_MOUNTS);
        clone_repository();
}

Test(git_config, no_signal_fails_an_open_a_rename_or_an_unlink)
{
        set_up();
        put("/srv/loop.py",
            "import ctypes, os, signal\n"
            "libc = ctypes.CDLL(None)\n"
            "signal.signal(signal.SIGALRM, lambda *_: None)\n"
            "signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)\n"
            "failed = 0\n"
            "for _ in range(7000):\n"
            "    fd = libc.open(b'a', os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)\n"
            "    failed += fd < 0 or libc.close(fd) or libc.rename(b'a', b'b') or libc.unlink(b'b')\n"
            "signal.setitimer(signal.ITIMER_REAL, 0)\n"
            "print(failed)\n");
        prints("cordon python3 -IS /srv/loop.py", "0");
}

/* --- Saving --- */

Test(git_config, a_remote_can_be_removed)
{
        set_up();
        succeeds("git config remote.origin.pushurl /srv/a; git config remote.pushDefault origin");
        says("cordon git remote remove origin", "removed the remote origin");
        prints("git remote; grep -c -e origin -e merge .git/config || true", "0");
}

Test(git_config, a_sparse_checkout_is_set_and_disabled)
{
        set_up();
        succeeds("mkdir docs; touch docs/a; git add docs; git commit -qm docs; git worktree add -q ~/side");
        quietly_prints("cordon git sparse-checkout set docs; git sparse-checkout list; ls | xargs",
                       "docs\nREADME docs");
        quietly_prints("cordon git sparse-checkout disable; git config core.sparseCheckout; ls src",
                       "false\nmain.c");
        quietly_prints("cd ~/side; cordon git sparse-checkout set src; git sparse-checkout list", "src");
        stops("cordon git config --worktree core.pager x", "blocked saving core.pager");
        stops("cordon git config --worktree branch.main.remote ./x", "blocked saving branch.main.remote");
        stops("cordon git config --worktree branch.main.merge refs/heads/x",
              "blocked saving branch.main.merge");
        quietly_prints("cordon git config branch.main.merge refs/heads/x; git config branch.main.merge",
                       "refs/heads/x");
}

Test(git_config, a_filtered_fetch_is_saved_for_a_remote_that_may_be_used)
{
        set_up();
        succeeds("git -C ~/origin config uploadpack.allowFilter true");
        quietly_prints("cordon --allow-read ~/origin git fetch -q --filter=blob:none origin;"
                       "git config remote.origin.promisor",
                       "true");
        succeeds("cordon git remote add new https://other.test/a");
        stops("cordon git config remote.new.promisor true", "blocked saving remote.new.promisor");
        succeeds("cordon -a other.test git config remote.new.promisor true");
}

Test(git_config, a_second_submodule_can_be_added_but_none_redirected)
{
        make_repository(".");
        add_submodule();
        make_repository("/srv/second");
        says("cordon git submodule -q add /srv/second two", "/.gitmodules before using it outside");
        prints("git commit -qm two; git show :.gitmodules | grep -c path; cat two/README", "2\none");
        expect_stderr(succeeds("cordon true"), "");
        says("cordon sh -c 'git config -f .gitmodules submodule.two.url /srv/x;"
             "git config -f .gitmodules submodule.lib.update !x'",
             "set aside submodule.lib.update, submodule.two.url");
        prints("git config -f .gitmodules --get-regexp 'two.url|update'", "submodule.two.url /srv/second");
        quietly_prints("cordon --unprotect .gitmodules git config -f .gitmodules submodule.two.url /srv/x;"
                       "git config -f .gitmodules submodule.two.url",
                       "/srv/x");
}

Test(git_config, gitmodules_stays_read_only_where_settings_promise_that)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        add_submodule();
        put("/srv/srt.json", "{\"network\": {\"allowedDomains\": [], \"deniedDomains\": []}, \"filesystem\": "
                             "{\"denyRead\": [], \"allowWrite\": [\".\"], \"denyWrite\": []}}");
        put("~/.claude/settings.json", "{}");
        succeeds("cordon touch .gitmodules");
        fails("cordon --claude touch README .gitmodules", "'.gitmodules': Read-only");
        fails("srt -s /srv/srt.json touch README .gitmodules", "'.gitmodules': Read-only");
        fails("cordon -s /srv/srt.json -w . touch README .gitmodules", "'.gitmodules': Read-only");
        put("/etc/cordon/managed.ini", "lock = write\nallow-write = " MACHINE_PROJECT "\n");
        fails("cordon touch README .gitmodules", "'.gitmodules': Read-only");
}

Test(git_config, changes_go_both_ways_while_the_command_runs)
{
        set_up();

        struct job *shell = start_sandbox(""), *other = start_sandbox("");
        inside(shell, "git config core.pager refused && git config user.name Inside");
        eventually("[ $(git config user.name) = Inside ] && [ ! -L .git/config.lock ]");
        eventually_inside(other, "[ $(git config user.name) = Inside ]");
        succeeds("git config user.email host@git.test");
        eventually_inside(shell, "[ -L .git/config ] && [ $(git config user.email) = host@git.test ]");
        inside(shell, "[ $(git config core.pager) = refused ]");
        expect_stderr(finish(other, 0), "");
        expect_said(finish(shell, 125), "not saved in " MACHINE_PROJECT "/.git/config: core.pager");
        prints("git config --local --get-regexp 'user|pager'", "user.name Inside\nuser.email host@git.test");
}

Test(git_config, a_session_saves_before_a_command_returns)
{
        set_up();
        prints("cordon --session s git config user.name One; git config user.name", "One");
        stops("cordon --session s git config core.pager x", "core.pager");
        fails("cordon --session s git config core.pager", "");
        succeeds("cordon --stop s");
}

Test(git_config, a_copy_of_the_project_has_a_config_of_its_own)
{
        set_up();
        succeeds("cordon -w /srv sh -ec 'cp -a . /srv/copy; git -C /srv/copy config user.name Copy'");
        prints("git config user.name; git -C /srv/copy config user.name; git -C /srv/copy remote",
               "User\nCopy\norigin");
}

Test(git_config, a_hostile_copy_is_reported_and_saves_nothing)
{
        static const char *const scripts[] = {
                "rm $c; mkfifo $c",  "rm $c; ln -s /srv/secret $c",
                "truncate -s 1T $c", "{ cat $c; echo [color]; seq -f a%g 3000; } >$c.new; mv $c.new $c",
                "rm -r ${c%/*}",
        };

        set_up();
        put("/srv/secret", "[user]\nname = s3cret\n");
        succeeds("cp .git/config ~/before");
        array_each(script, scripts) {
                stops(text("cordon --deny-read /srv/secret sh -c 'c=$(readlink -f .git/config); %s'",
                           *script),
                      "was not saved");
                succeeds("cmp .git/config ~/before");
        }
}

Test(git_config, only_cordons_own_stale_lock_is_removed)
{
        set_up();
        succeeds("ln -s /proc/cordon-is-saving .git/config.lock; cordon true; git config user.name Host");
        stops("touch .git/config.lock; cordon git config user.name Inside", "its lock file exists");
        prints("rm .git/config.lock; cordon --changes >/dev/null; cordon --accept .git/config; git config "
               "user.name",
               "Inside");
}

/* git reads 4 KiB at a time. The start of one harmless text and the rest of another can spell any key. */
Test(git_config, a_git_on_the_host_reads_one_text_whole)
{
        set_up();
        succeeds("cp .git/config ~/before");

        struct job *reader = start("exec 3<.git/config; echo open; read; cmp - ~/before <&3");
        await(reader, "open\n");
        expect_stderr(succeeds("cordon sh -c 'git config user.name One; sleep 0.1'"), "");
        prints("git config user.name", "One");
        type(reader, "\n");
        finish(reader, 0);

        /* Once the reader has gone, the file is saved in place. */
        struct job *shell = start_sandbox("");
        reader = start("exec 3<.git/config; ls -i .git/config >~/inode; echo open; read");
        await(reader, "open\n");
        inside(shell, "git config user.name Two && sleep 0.1");
        prints("git config user.name", "One");
        type(reader, "\n");
        finish(reader, 0);
        eventually("[ $(git config user.name) = Two ]");
        expect_stderr(finish(shell, 0), "");
        succeeds("ls -i .git/config | cmp - ~/inode");
}

Test(git_config, a_leased_file_is_not_taken_for_absent)
{
        set_up();
        put("/srv/lease.py", "import fcntl, signal, sys\n"
                             "signal.signal(signal.SIGIO, signal.SIG_IGN)\n"
                             "file = open(sys.argv[1])\n"
                             "fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)\n"
                             "print('leased', flush=True)\n"
                             "sys.stdin.read()\n");
        for (int i = 0; i < 2; i++) {
                struct job *holder = start(text("python3 -IS /srv/lease.py .git/%s", i ? "index" : "config"));

                await(holder, "leased\n");
                stops("cordon true", "try again");
                finish(holder, 0);
                succeeds("cordon true");
        }
}

Test(git_config, the_hosts_saves_fail_no_start)
{
        set_up();
        succeeds("{ while [ ! -e /srv/stop ]; do git config user.name $RANDOM; done & };"
                 "trap 'touch /srv/stop; wait' EXIT; for n in $(seq 20); do cordon true; done");
}

/* --- Holding --- */

Test(git_config, a_held_key_is_seen_by_later_holding_runs)
{
        set_up();
        says("cordon --hold-protected sh -ec 'git config core.hooksPath .husky/_; git config user.name "
             "Saved'",
             "held back from the host: .git/config");
        prints("git config --local --get-regexp 'user|hooks'", "user.name Saved");
        prints("cordon --hold-protected git config core.hooksPath", ".husky/_");
        fails("cordon git config core.hooksPath", "");
        expect_stderr(succeeds("cordon --hold-protected git config --unset core.hooksPath"), "");

        /* A run that is going on must not take the accepted key for a planted one. */
        struct job *shell = start_sandbox("--hold-protected");
        inside(shell, BUSY);
        succeeds("cordon --hold-protected git config core.hooksPath .husky/_; cordon --changes; cordon "
                 "--accept .git/config");
        inside(shell, "kill $!");
        expect_not_said(finish(shell, 0), UNCOVERED);
        prints("git config core.hooksPath", ".husky/_");
}

/* --- A lost cover --- */

Test(git_config, a_loop_that_races_the_host_plants_nothing)
{
        set_up();
        put("/srv/loop",
            "echo ready; while [ ! -e stop ]; do\n"
            "printf '[core]\\n\\tfsmonitor = touch ran\\n' >>.git/config; done 2>/dev/null; true\n");
        for (int try = 0; try < 20; try++) {
                struct job *job = start("rm -f stop; cordon sh /srv/loop || true");

                await(job, "ready\n");
                succeeds(text("git remote add r%d https://git.test/a || true; touch stop", try));
                expect_said(finish(job, 0), "/.git/config");
                prints("git status >/dev/null; git config core.fsmonitor || echo none", "none");
                expect_absent("ran");
        }
}

/* The test does by hand what the host's git does, so that the command is sure to get its descriptor. */
static void hand_over_descriptor(struct job *shell, const char *config)
{
        succeeds(text("touch %s; cp %s %s.lock", config, config, config));
        inside(shell, text("exec 3>>%s.lock", config));
        succeeds(text("mv %s.lock %s", config, config));
}

Test(git_config, a_key_written_through_a_descriptor_is_set_aside)
{
        static const char *const configs[] = { ".git/config", ".git/config.worktree",
                                               ".git/modules/lib/config", "nested/.git/config" };

        set_up();
        add_submodule();
        succeeds("git init -q nested");
        array_each(config, configs) {
                struct job *shell = start_sandbox("--quiet");

                /* Long enough for the monitor to see the sandbox idle once. */
                if (config == configs)
                        succeeds("sleep 0.3");
                hand_over_descriptor(shell, *config);
                inside(shell, "printf '[core]\\nfsmonitor = touch ran\\n[extensions]\\npartialClone = "
                              "./x\\n[user]\\nname = Kept\\n' >&3");
                expect_said(finish(shell, 0), text("%s was replaced during the run", *config));
                prints(text("git config -f %s --get-regexp 'user|fsmonitor|partial'", *config),
                       "user.name Kept");
                says("cordon --changes; cordon --discard .", "fsmonitor = touch ran");
        }
}

Test(git_config, a_remote_written_through_a_descriptor_leads_no_push_to_the_commands_hooks)
{
        static const char *const texts[] = {
                "[remote \"x\"]\\nurl = ./x\\nfetch = a:b\\n",
                "[remote \"x\"]\\nurl = /srv/absent\\n[branch \"main\"]\\nremote = x\\n",
                "[remote \"x\"]\\nurl = helper::x\\n[branch \"main\"]\\nremote = x\\n",
        };

        set_up();
        array_each(each, texts) {
                struct job *shell = start_sandbox("");

                hand_over_descriptor(shell, ".git/config");
                inside(shell, text("printf '%s[branch \"main\"]\\nmergeOptions = %d\\n' >&3", *each,
                                   (int)(each - texts)));
                expect_said(finish(shell, 0), "remote.x.url");
                expect_said(shell, "review branch.main.mergeoptions");
                prints("git remote; git config branch.main.remote", "origin\norigin");
        }
}

Test(git_config, a_descriptor_is_of_no_use_once_a_sessions_command_has_returned)
{
        set_up();

        struct job *shell = start_sandbox("--session s");
        hand_over_descriptor(shell, ".git/config");
        says("cordon --session s true", "still open for writing");
        inside(shell, "echo '# written late' >&3");
        finish(shell, 0);
        succeeds("cordon --stop s; ! grep late .git/config");
}

Test(git_config, a_link_in_its_place_is_set_aside_and_not_followed)
{
        set_up();
        put("/srv/secret", "[user]\nname = s3cret\n");
        succeeds("cp .git/config ~/before");

        struct job *shell = start_sandbox("--deny-read /srv/secret");
        inside(shell, "ln -s /srv/secret .git/config.lock");
        succeeds("mv .git/config.lock .git/config");
        expect_said(finish(shell, 0), "set aside");
        succeeds("[ ! -L .git/config ]; cmp .git/config ~/before");
}

Test(git_config, the_hosts_own_changes_stay_where_cordon_can_tell)
{
        set_up();

        /* Any key, while nothing runs inside. */
        eventually("cordon --session s true; git config core.pager $RANDOM; git remote add r$RANDOM /srv/a;"
                   "[ -z \"$(cordon --session s true 2>&1)\" ] && git config core.pager");
        eventually("cordon --session s git config core.pager");
        succeeds("cordon --stop s");

        /* Otherwise, those that run nothing. */
        struct job *shell = start_sandbox("");
        inside(shell, BUSY);
        succeeds("git config user.name Host; git switch -q topic");
        inside(shell, "kill $!");
        expect_stderr(finish(shell, 0), "");
        prints("git config user.name; git config branch.topic.remote", "Host\norigin");
}

Test(git_config, a_masked_copy_gets_the_hosts_changes_but_no_new_secret)
{
        set_up();
        succeeds("git config http.extraHeader 'Authorization: Bearer first'");

        struct job *shell = start_sandbox("");
        succeeds("git remote add new https://me:second@git.test/a; git config user.name Host");
        eventually_inside(shell, "[ -L .git/config ] && [ $(git config user.name) = Host ]");
        inside(shell, "! grep -e first -e second .git/config && git config pull.ff only");
        finish(shell, 0);
        prints("git config pull.ff; grep -c -e first -e second .git/config", "only\n2");
}
