/* --checkpoint, --history, --changes and --undo. */
#include "workspace.h"

#define C "cordon --checkpoint "
#define STORE "~/.local/state/cordon/checkpoints"
#define LIST "cordon --changes | tail -n +2"
/* Each run's number, status and count of changed files. */
#define HISTORY "cordon --history | awk 'NR > 1 { print $1, $4, $5 }'"
#define SAVE(name) "random-tree >~/" name "; "
#define SAME(name) "random-tree | diff ~/" name " -; "

Test(checkpoint, undo_brings_back_work_and_history)
{
        make_repository(".");
        succeeds("echo notes >notes.txt; echo two >>README; touch -d 2020-01-01 notes.txt;" SAVE("before"));
        expect_stderr(succeeds(C "-c 'rm -rf src notes.txt .git/objects/??; echo new >README; mkdir empty'"),
                      "");
        prints(LIST, "changed .git/ (git's internals: 0 added, 0 changed, 4 deleted)\nchanged README\nadded "
                     "empty/\n"
                     "deleted notes.txt\ndeleted src/main.c");
        succeeds(SAVE("after") C "true");
        says("cordon --undo", "took back run 1: /bin/sh -c 'rm -rf src");
        prints(SAME("before") "git fsck; git --no-optional-locks status -s; date -r notes.txt +%F",
               " M README\n?? notes.txt\n2020-01-01");
        succeeds("cordon --undo --run 3;" SAME("after"));
        succeeds("cordon --undo --run 1;" SAME("before"));
        says("cordon --undo --run 1", "nothing is left to take back");
        prints(HISTORY, "1 0 8\n2 0 0\n3 0 8\n4 0 8\n5 0 8");
}

Test(checkpoint, a_run_without_the_flag_stores_nothing)
{
        succeeds("cordon touch a");
        expect_absent(STORE);
        stops("cordon --undo", "has no checkpoints");
        says("cordon --history", "has no checkpoints");
        stops("cordon --force true", "--force goes with --undo");
        stops("cordon --undo --patch", "--patch goes with --changes");
        stops("cd; " C "true", "is no project");
        stops("XDG_STATE_HOME=$PWD/state " C "touch ran",
              landlock_only() ? "which is writable" : "set XDG_STATE_HOME");
        exits(C "-c 'rm a; exit 3'", 3, "");
        prints(HISTORY, "1 3 1");
        stops("cordon --undo --run 7", "has no run 7");
}

Test(checkpoint, random_changes_are_taken_back_and_brought_back)
{
        for (int seed = 1; seed <= 6; seed++)
                succeeds(text(
                        "mkdir p%d; cd p%d; random-tree %d 70;" SAVE("before") C "random-tree 10%d 40;" SAVE(
                                "after") "cmp -s ~/before ~/after && exit 9; cordon "
                                         "--undo;" SAME("before") "cordon --undo --run 2;" SAME("after"),
                        seed, seed, seed, seed));
        prints("ls -A /srv", "");
}

Test(checkpoint, a_hard_link_into_a_closed_directory_comes_back)
{
        succeeds("mkdir d; echo old >d/a; ln d/a b; chmod 0 d;" SAVE("before") C
                 "rm b; cordon --undo;" SAME("before"));
}

Test(checkpoint, a_name_is_not_linked_to_one_that_could_not_be_restored)
{
        needs("strace");
        require_level(UNFILTERED_CALLS);
        allow_for_inner_cordon();
        succeeds("mkdir d; echo old >d/a; ln d/a z;" C "-c 'rm d/a z; echo new >d/a'");
        stops("strace -o /dev/null -P $PWD/d -e trace=?renameat,?renameat2 "
              "-e inject=?renameat,?renameat2:error=EPERM cordon --undo",
              "d/a cannot be restored");
        prints("cat d/a z", "new\nold");
}

Test(checkpoint, runs_are_taken_back_one_by_one)
{
        succeeds("random-tree 7 60; for n in 1 2 3; do random-tree >~/$n;" C "random-tree 7$n 25; done;"
                 "for n in 3 2 1; do cordon --undo --run $n; random-tree | diff ~/$n -; done");
}

Test(checkpoint, each_undo_goes_one_run_further_back)
{
        succeeds("echo 0 >a; for n in 1 2 3; do " C "-c \"echo $n >a\"; done;" C "touch b; rm b");
        says("cordon --undo", "nothing is left to take back of run 4");
        prints("cordon --undo; cat a; cordon --undo; cat a", "2\n1");
        prints("cordon --undo --run 7; cat a; cordon --undo; cat a; cordon --undo; cat a", "2\n1\n0");
        stops("cordon --undo", "no run is left to take back");
        expect_file("a", "0");
}

/* strace kills it as it enters its Nth call of a kind, which is a repeatable random moment. */
#define KILLED_AT "strace -o /dev/null -e trace=%s -e inject=%s:signal=KILL:when=%d "

Test(checkpoint, a_killed_undo_can_be_run_again)
{
        static const char *const calls[] = { "?renameat,?renameat2", "unlinkat", "fchownat", "fsync",
                                             "?chmod,?fchmodat" };
        unsigned seed = 1;

        needs("strace");
        require_level(UNFILTERED_CALLS);
        allow_for_inner_cordon();
        for (int round = 0; round < 6; round++) {
                const char *call = calls[round % COUNT(calls)];
                int moment = !strcmp(call, "fsync") ? 1 : 1 + rand_r(&seed) % (strstr(call, "ch") ? 2 : 6);

                succeeds(text("mkdir p%d; cd p%d; random-tree 1%d 70;" SAVE("before") C "random-tree 5%d 70",
                              round, round, round, round));
                exits(text("cd p%d;" KILLED_AT "cordon --undo || exit 9", round, call, call, moment), 9, "");
                succeeds(text("cd p%d; cordon --undo;" SAME("before"), round));
        }
}

Test(checkpoint, an_undo_killed_before_it_has_said_so_goes_no_further_back)
{
        needs("strace");
        require_level(UNFILTERED_CALLS);
        allow_for_inner_cordon();
        succeeds("echo 0 >a; for n in 1 2; do " C "-c \"echo $n >a\"; done");
        exits("strace -o /dev/null -P ~/said -e trace=write,writev -e inject=write,writev:signal=KILL "
              "cordon --undo 2>~/said || exit 9",
              9, "");
        prints("cat a; cordon --undo; cat a; cordon --undo; cat a", "1\n1\n0");
}

Test(checkpoint, a_killed_checkpoint_leaves_a_store_that_works)
{
        static const char *const calls[] = { "fsync", "?renameat,?renameat2" };

        needs("strace");
        require_level(UNFILTERED_CALLS);
        allow_for_inner_cordon();
        succeeds("random-tree 21 70; cordon true");
        for (int round = 0; round < 8; round++) {
                const char *call = calls[round % 2];

                run(text("rm -rf " STORE
                         "; strace -f -o /dev/null -e trace=%s -e inject=%s:signal=KILL:when=%d " C
                         "touch new%d",
                         call, call, 1 + round, round));
                succeeds(text("cordon true; cordon --checkpoint true;" SAVE("before") C
                              "random-tree 2%d 15; cordon --undo;" SAME("before"),
                              round));
        }
}

Test(checkpoint, a_run_whose_cordon_is_killed_can_be_undone)
{
        require_level(NAMESPACES);
        succeeds("random-tree 31 60;" SAVE("before"));

        struct job *shell = start_sandbox("--checkpoint");
        inside(shell, "random-tree 32 40");
        succeeds("kill -9 $(pgrep -x cordon-monitor)");
        run("kill -9 $(pgrep -x cordon)");
        eventually("! pgrep -x sh && cordon --history | grep interrupted");
        says("cordon true; cordon --undo", "run 1 was interrupted");
        succeeds(SAME("before"));
}

Test(checkpoint, two_runs_at_once_are_both_taken_back)
{
        succeeds("mkdir x y; random-tree 41 40 x; random-tree 42 40 y;" SAVE("before"));

        struct job *first = start_sandbox("--checkpoint");
        inside(first, "random-tree 43 20 x");

        struct job *second = start_sandbox("--checkpoint");
        type(first, "random-tree 44 20 x\n");
        type(second, "random-tree 45 20 y\n");
        finish(first, 0);
        stops("cordon --undo", "a command is running");
        inside(second, "random-tree 46 20 y");
        finish(second, 0);
        says("cordon --undo", "run 2 overlapped run 1");
        succeeds("cordon --undo --run 1;" SAME("before"));
}

Test(checkpoint, undo_waits_for_any_command_but_not_for_an_idle_session)
{
        succeeds("echo old >a;" C "--session s rm a;" C "--session s touch b");
        prints(HISTORY, "1 0 1\n2 0 1");

        struct job *shell = start_sandbox("");
        stops("cordon --undo --run 1", "a command is running in this project (sh");
        expect_absent("a");
        finish(shell, 0);
        prints("cordon --undo --run 1;" C "--session s cat a b", "old");
        says("cordon --history", "cat a b");
}

/* From a PID namespace of its own, /proc shows none of them. */
#define UNDO_APART "unshare -cpf --mount-proc cordon --undo"

Test(checkpoint, undo_waits_for_commands_that_proc_does_not_show)
{
        require_level(UNSHARE_COMMAND);
        succeeds("mkdir d; echo old >a;" C "rm a");

        struct job *shell = start_sandbox("--chdir d");
        stops(UNDO_APART, "a command is running in " MACHINE_HOME "/project/d");
        finish(shell, 0);
        shell = start_sandbox("--session s");
        stops(UNDO_APART, "a command is running");
        expect_absent("a");
        finish(shell, 0);
        prints(UNDO_APART "; cat a", "old");
}

Test(checkpoint, a_session_goes_on_while_a_command_waits_for_its_checkpoint)
{
        needs("curl flock");

        struct job *shell = start_sandbox("--checkpoint --session s");
        struct job *lock = start("exec flock " STORE "/* -c 'echo locked; cat'");
        await(lock, "locked");

        struct job *second = start("exec " C "--session s touch second");
        struct job *third = start("exec " C "--session s touch third");
        eventually("test $(pgrep -cx cordon-record) = 3");
        inside(shell, "curl -s -o /dev/null -w %{http_code} http://refused.test | grep 403");
        expect_absent("second");
        send_signal(third, SIGKILL);
        finish(third, KILLED_BY(SIGKILL));
        inside(shell, "curl -s -o /dev/null -w %{http_code} http://refused.test | grep 403");
        finish(lock, 0);
        finish(second, 0);
        finish(shell, 0);
        eventually("! pgrep -x cordon-record");
        prints("ls", "second");
}

Test(checkpoint, a_sessions_command_that_does_not_start_leaves_no_run_open)
{
        succeeds("echo old >a;" C "--session s rm a");
        exits(C "--session s no-such-program", 127, "");
        prints(HISTORY, "1 0 1\n2 127 0");
        prints("cordon --undo; cat a", "old");
        succeeds("truncate -s 11G big");
        stops(C "--session s touch ran", "the largest parts are big");
        expect_absent("ran");
        succeeds("rm big;" C "--session s touch ran");
}

Test(checkpoint, a_session_that_is_stopped_ends_its_runs)
{
        struct job *shell = start_sandbox("--checkpoint --session s");

        inside(shell, "touch a");
        succeeds("cordon --stop s");
        eventually("! pgrep -x cordon-record");
        expect_not_said(succeeds("cordon --history"), "interrupted");
        prints("cordon --undo; ls", "");
}

#define LANDLOCK_LEVEL "probe without-namespaces " C "--isolation landlock "

Test(checkpoint, at_the_landlock_level_a_command_cannot_spoil_the_store)
{
        use_plain_cordon();
        make_repository(".");
        succeeds("echo s3cret >key;" SAVE("before") LANDLOCK_LEVEL "true");
        put("attack", "for file; do cat $file; echo >>$file; rm -f $file; chmod 0 $file; done\n"
                      "rm -r attack key src .git/objects/??\n");
        expect_not_said(succeeds(LANDLOCK_LEVEL "--allow-read ~ sh attack $(find " STORE " -depth)"),
                        "s3cret");
        succeeds("cordon --undo; rm attack;" SAME("before"));
        succeeds(LANDLOCK_LEVEL "chmod 777 $(find " STORE " -type d)");
        prints("find " STORE " -type d -perm /77", "");
}

Test(checkpoint, later_changes_stop_an_undo_and_survive_a_forced_one)
{
        succeeds("echo old | tee a b >c;" C "-c 'echo run | tee a >b'; echo mine | tee a >c");
        expect_not_said(stops("cordon --undo", "a has changed since"), "b has");
        prints("cat a b c", "mine\nrun\nmine");
        prints("cordon --undo --force; cat a b c", "old\nold\nmine");
        prints("cordon --undo --run 2; cat a b c", "mine\nrun\nmine");
}

Test(checkpoint, a_restored_source_is_newer_than_a_later_build)
{
        succeeds("echo old >a.c; touch -d 2020-01-01 a.c;" C
                 "-c 'echo new >a.c'; touch -d '1 hour' a.o; cordon --undo;"
                 "test a.c -nt ~/.local");
}

Test(checkpoint, undo_follows_no_symlink_and_crosses_no_mount)
{
        succeeds("mkdir d e m ~/out; echo old | tee d/f e/f >m/f; echo mine >~/out/f;" C
                 "-c 'rm -r d e/f m/f; ln -s ~/out d'; rmdir e; ln -s ~/out e");
        as_admin("mount --bind /home/user/out /home/user/project/m");
        expect_said(stops("cordon --undo --force", "e/f is under a name that is no longer a directory"),
                    "m/f is in a directory that is left out");
        prints("cat d/f ~/out/f; ls -A ~/out", "old\nmine\nf");
        as_admin("umount /home/user/project/m");
        prints("rm e; cordon --undo --run 1; cat e/f m/f", "old\nold");
}

Test(checkpoint, undo_works_without_git_and_without_the_directory)
{
        make_repository("p");
        succeeds("cd p;" SAVE("before") "cd src;" C
                                        "rm main.c; rm -rf ../.git; cordon --undo; test -f main.c");
        succeeds("mkdir q; cd q; mkdir d; echo old >d/f;" C "rm -r d; rmdir ../q; cordon --undo");
        expect_file("q/d/f", "old");
        succeeds("rm -r q; cordon --chdir q --history | grep 'rm -r d'; cordon --chdir q --undo --run 1");
        expect_file("q/d/f", "old");
}

Test(checkpoint, undo_goes_on_after_a_full_disk)
{
        require_level(NAMESPACES);
        as_admin("mkdir /mnt/small; mount -t tmpfs -o size=1m,mode=777 none /mnt/small");
        succeeds("mkdir /mnt/small/p; cd /mnt/small/p; for n in 1 2 3; do head -c 200k /dev/urandom >$n; "
                 "done;" SAVE("before") C "rm 1 2 3; head -c 700k /dev/zero >../filler");
        stops("cd /mnt/small/p; cordon --undo", "No space left on device");
        succeeds("cd /mnt/small/p; rm ../filler; cordon --undo;" SAME("before"));
}

Test(checkpoint, placeholders_are_no_part_of_it)
{
        make_repository(".");
        succeeds(SAVE("before") C "touch a");
        prints(LIST, "added a");

        struct job *other = start_sandbox("");
        struct job *shell = start_sandbox("--checkpoint");
        finish(other, 0);
        finish(shell, 0);
        prints(HISTORY, "1 0 1\n2 0 0");
        succeeds("cordon --undo;" SAME("before"));
}

Test(checkpoint, a_placeholder_file_and_its_line_for_git_are_no_change)
{
        require_level(NESTED_DENY);
        make_repository(".");
        succeeds(C "--deny-write .env -c 'test -f .env && grep -q cordon .git/info/exclude'");
        prints(HISTORY, "1 0 0");
}

Test(checkpoint, an_imitated_placeholder_does_not_stop_an_undo)
{
        succeeds("echo old >a; mkdir d;" SAVE("before") C
                 "-c 'printf \"\\n \\n   \\n \\n\\n\" >a; chmod 1715 d'; cordon --undo;" SAME("before"));
}

Test(checkpoint, a_sandbox_that_is_older_than_the_store_does_not_see_it)
{
        put("~/other/key", "s3cret");

        struct job *shell = start_sandbox("--allow-read ~");
        succeeds("test -d " STORE "; test -z \"$(ls " STORE ")\"");
        inside(shell, "cd ~/.local/state/cordon; cd checkpoints || true");
        succeeds("cd ~/other;" C "true; grep -rq s3cret " STORE);
        inside(shell, "! grep -r s3cret . " STORE);
        finish(shell, 0);
}

Test(checkpoint, no_sandbox_sees_the_store)
{
        allow_for_inner_cordon();
        /* The first run makes the store after its view has been planned. */
        put("key", "s3cret");
        expect_not_said(run(C "--allow-read ~ grep -r s3cret ~/.local"), "packs");
        succeeds(C "rm key; grep -rq s3cret " STORE "; cordon --changes --patch | grep s3cret");
        fails("cordon --allow-read ~/.local --allow-read " STORE " grep -r s3cret " STORE, "");
        fails("XDG_STATE_HOME=~/other cordon --allow-read ~ grep -r s3cret " STORE, "");
        run("cordon -w " STORE " rm -rf " STORE "/*");
        expect_not_said(fails("cordon --allow-read ~/.local -c 'cordon --changes --patch || exit 1'",
                              "no checkpoints"),
                        "s3cret");
        prints("cordon --undo; cat key", "s3cret");
}

Test(checkpoint, ignored_directories_are_one_line_and_names_are_safe)
{
        make_repository(".");
        put(".gitignore", "node_modules/\n/out\n");
        succeeds(C "-c 'mkdir -p src/node_modules/a out src/out venv; touch src/node_modules/a/1 "
                   "src/node_modules/2 out/1 "
                   "src/out/1 venv/1 \"$(printf \"x\\033y\")\"; echo \\* >venv/.gitignore; echo src "
                   ">>.gitignore; chmod 700 README'");
        prints(LIST, "changed .gitignore\nchanged README (mode 644 to 700)\n"
                     "added out/ (ignored: 1 added, 0 changed, 0 deleted)\n"
                     "added src/node_modules/ (ignored: 2 added, 0 changed, 0 deleted)\nadded src/out/1\n"
                     "added venv/ (ignored: 2 added, 0 changed, 0 deleted)\nadded x\\x1by");
        prints("cordon --changes --json | python3 -c 'import json, sys; all = json.load(sys.stdin);"
               "print(all[\"run\"][\"changed\"], all[\"changes\"][1][\"new\"][\"mode\"], "
               "all[\"changes\"][2][\"folded\"], all[\"held\"])'",
               "9 700 ignored []");
        says("cordon --history --json", "\"state\"");

        succeeds(C "rm -r out/1 venv");
        prints(LIST, "changed out/ (ignored: 0 added, 0 changed, 1 deleted)\n"
                     "deleted venv/ (ignored: 0 added, 0 changed, 2 deleted)");
}

Test(checkpoint, git_applies_the_patch)
{
        set_up_git();
        put("/srv/edit",
            "sed -i s/^5$/five/ text; printf 'a\\r\\nb' >crlf; printf '\\033[2J\\n' >>'a b'; rm gone link "
            "empty\n"
            "seq 20000 >long; head -c 70000 /dev/urandom >binary; echo file >link; ln -sf crlf other\n"
            "chmod +x tool; touch \"$(printf 'n\\377\\n\"')\"; mkdir gone; echo in >gone/in\n");
        succeeds("seq 20 | tee text gone tool 'a b' >binary; touch empty; ln -s text link; ln -s text other; "
                 "cp -a . ~/copy;" C "sh /srv/edit; cordon --changes --patch >~/patch;" SAVE("after"));
        prints("tr -d '[:print:]\\r\\n' <~/patch; grep -c '^+five' ~/patch", "1");
        succeeds("cd ~/copy; git apply ~/patch;" SAME("after"));
}

Test(checkpoint, what_is_excluded_is_named_and_left_alone)
{
        succeeds("mkdir -p big src/big; head -c 2M /dev/urandom >big/1; echo old | tee a.log >src/a");
        expect_said(stops(C "--checkpoint-size 1M touch ran", "the largest parts are big (2.0 MiB), "),
                    "--checkpoint-exclude");
        expect_absent("ran");
        succeeds(C "--checkpoint-size 1M --checkpoint-exclude big/ --checkpoint-exclude '*.log' -c 'rm big/1 "
                   "src/a; "
                   "echo new | tee a.log >big/2'");
        expect_said(prints(LIST, "deleted src/a"), "left out: big/ (--checkpoint-exclude)");
        expect_said(prints("cordon --undo; cat src/a a.log big/2", "old\nnew\nnew"), "left out: *.log");
}

Test(checkpoint, a_file_that_outgrows_the_store_is_not_overwritten)
{
        succeeds("echo old | tee a >b;" C "--checkpoint-size 1M -c 'truncate -s 2M a; rm b'");
        stops("cordon --undo --force", "a is left out as it is now");
        prints("cat b; stat -c %s a; mv a ~; cordon --undo --run 1; cat a", "old\n2097152\nold");
}

Test(checkpoint, old_runs_are_dropped_by_count_and_size)
{
        succeeds("for n in 1 2 3; do " C "--checkpoint-runs 2 touch $n; done; for n in 1 2 3; do " C
                 "--checkpoint-runs 2 true; done");
        prints(HISTORY, "2 0 1\n3 0 1\n5 0 0\n6 0 0");
        succeeds("for n in 1 2 3 4 5; do " SAVE("before") C
                 "--checkpoint-size 1M -c 'head -c 300k /dev/urandom >big'; done;"
                 "test $(du -sk " STORE " | cut -f 1) -le 1024");
        stops("cordon --undo --run 7", "has no run 7");
        succeeds("cordon --undo;" SAME("before"));
}

Test(checkpoint, prune_drops_the_runs_that_are_old)
{
        succeeds("head -c 1M /dev/urandom >big; echo old >a;" C "rm big; age-checkpoints 89");
        says("cordon --prune", "Nothing to remove");
        says("age-checkpoints 2;" C "rm a; cordon --prune", "runs older than 90 days: 1");
        prints(HISTORY, "2 0 1");
        prints("test $(du -sk " STORE " | cut -f 1) -lt 200; cordon --undo; cat a", "old");
        prints("age-checkpoints 91; cordon --prune >/dev/null; ls " STORE, "");
}

Test(checkpoint, prune_keeps_the_only_copy_of_a_project_that_is_gone)
{
        succeeds("mkdir p; cd p; echo old >a;" C "rm a; rmdir ../p");
        prints("cordon --prune --yes >/dev/null; cordon --chdir p --undo; cat p/a", "old");
        says("age-checkpoints 91; rm -r p; cordon --prune", "may be its only copy");
        prints("cordon --chdir p --undo --run 1; cat p/a", "old");
        prints("age-checkpoints 91; rm -r p; cordon --prune --yes >/dev/null; ls " STORE, "");
}

Test(checkpoint, contents_are_stored_once)
{
        succeeds("mkdir d; head -c 1M /dev/urandom >d/a; cp d/a d/b;" C "true;" C "mv d e;" C "touch e/a;"
                 "test $(du -sk " STORE " | cut -f 1) -lt 1200");
}

Test(checkpoint, damage_is_detected_and_not_restored)
{
        succeeds("echo first >a; echo second >b;" C "rm a b; sed -i s/first/wrong/ " STORE "/*/packs/1");
        stops("cordon --undo", "a is damaged in the store");
        prints("ls", "");
        stops("cordon --undo --force", "1 path of run 1 could not be taken back");
        prints("cat *", "second");
        succeeds(C "rm b; cd " STORE "/*/steps; echo >>$(ls | sort -n | tail -n 1)");
        stops("cordon --undo", "is damaged or missing");
        prints("echo third >c;" C "rm c; cordon --undo; cat c", "third");
        succeeds("sed -i '1s/1/2/' " STORE "/*/format");
        stops(C "touch ran", "another version of cordon");
}
