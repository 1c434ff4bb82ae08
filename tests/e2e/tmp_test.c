/* Each project has a /tmp of its own, which lasts. */
#include "harness.h"

#define LANDLOCK "probe without-namespaces cordon --isolation landlock"
#define STORE "/tmp/cordon-$(id -u)"

Test(tmp, a_file_moved_there_is_kept_and_its_place_named)
{
        require_level(PRIVATE_TMP);
        put("data.txt", "only copy");
        succeeds("cordon mv data.txt /tmp/ 2>/srv/said");
        prints("cat $(sed -n 's|^cordon: /tmp/data.txt is in .* on the host it is ||p' /srv/said)",
               "only copy");
        expect_said(prints("cordon cat /tmp/data.txt", "only copy"),
                    "/data.txt is in this project's own /tmp");
        says("cordon -c 'echo x >/tmp/other'", "/tmp/other is in");
        says("cordon --explain /tmp/other || true", "kept as /tmp/cordon-");
        expect_stderr(succeeds("cordon true /tmp/absent; cordon -q true /tmp/other"), "");
        expect_absent("/tmp/data.txt");
        prints("stat -c %a " STORE "; cordon -q stat -c %a /tmp", "700\n1777");
}

Test(tmp, without_namespaces_tmpdir_is_that_directory)
{
        require_level(PRIVATE_TMP);
        put("data.txt", "only copy");
        succeeds(LANDLOCK " sh -c 'mv data.txt $TMPDIR'");
        prints(LANDLOCK " sh -c 'cat $TMPDIR/data.txt'", "only copy");
        prints("cordon cat /tmp/data.txt", "only copy");
}

Test(tmp, runs_that_overlap_share_it)
{
        require_level(PRIVATE_TMP);

        struct job *reader =
                start("exec cordon sh -c 'echo ready; until cat /tmp/f; do sleep .01; done 2>/dev/null'");

        await(reader, "ready");
        succeeds("cordon sh -c 'echo shared >/tmp/g; mv /tmp/g /tmp/f'");
        expect_said(finish(reader, 0), "shared");
}

Test(tmp, no_other_projects_run_sees_it)
{
        require_level(PRIVATE_TMP);
        succeeds("cordon sh -c 'echo S3CRET >/tmp/f'; mkdir ~/second");
        succeeds("grep -r S3CRET /tmp");
        prints("cd ~/second; for it in cordon 'cordon -w /tmp' 'cordon --no-defaults --allow-read /tmp' srt "
               "'" LANDLOCK "' '" LANDLOCK
               " --allow-read /tmp'; do $it sh -c 'grep -rs S3CRET /tmp; echo ran'; done | uniq -c | xargs",
               "6 ran");
        succeeds(LANDLOCK " -w /tmp true");
        stops("cd ~/second; " LANDLOCK " -w /tmp true", "holds other projects' files");
}

Test(tmp, is_thrown_away_where_it_cannot_or_must_not_be_kept)
{
        static const char *const flags[] = { "--tmpfs /tmp", "--tmp-size 1M", "-C ~", "-C /" };

        require_level(PRIVATE_TMP);
        array_each(each, flags) {
                says(text("cordon %s touch /tmp/f", *each),
                     "/tmp/f was in this run's own /tmp, and has been discarded");
                fails(text("cordon %s sh -c 'touch /tmp/f; false'", *each), "discarded");
                expect_not_said(fails(text("cordon %s ls /tmp/f", *each), "No such file"), "discarded");
        }
        succeeds("mkdir -p /tmp/way/shown");
        set_variable("RUN", "cordon --tmpfs /tmp --allow-read /tmp/way/shown");
        expect_not_said(says("$RUN ls /tmp", "way"), "discarded");
        says("$RUN -c 'cd /tmp && touch new'", "discarded");
        says("$RUN -c 'cd /tmp && touch way/new'", "discarded");
        says("touch f; cordon --tmpfs /tmp mv -t/tmp f", "/tmp/f was in this run's own");
        says("touch f; cordon --tmpfs /tmp sh -c 'mv f $TMPDIR/f'", "/tmp/f was in this run's own");
        says("cordon --session s touch /tmp/f", "discarded when that ends");
        fails("touch f; cordon --session s sh -c 'mv f /tmp/; false'", "discarded when that ends");
        prints("find /tmp -name f", "");

        /* Another user has created the directory first. */
        succeeds("rm -rf " STORE "; mkdir -m 777 " STORE);
        says("cordon touch /tmp/f", "discarded");
        succeeds("rmdir " STORE "; ln -s /srv " STORE);
        says("cordon touch /tmp/f", "discarded");
        prints("find /tmp /srv -name f", "");
}

Test(tmp, the_directories_above_a_project_in_it_are_read_only)
{
        require_level(PRIVATE_TMP);
        put("/tmp/a/b/f", "only copy");
        fails("cd /tmp/a/b; cordon mv f ../f", "Read-only file system");
        expect_file("/tmp/a/b/f", "only copy");
        succeeds("cd /tmp/a/b; cordon touch g /tmp/g; ls g");
}

Test(tmp, a_mount_point_neither_stays_nor_goes_from_under_a_run)
{
        require_level(PRIVATE_TMP);
        put("/tmp/host/file", "shown");

        struct job *shell = start(
                "exec cordon --allow-read /tmp/host/file sh -c 'echo ready; read go; cat /tmp/host/file'");
        await(shell, "ready");
        succeeds("cordon true");
        type(shell, "go\n");
        expect_said(finish(shell, 0), "shown");
        prints("cordon ls -A /tmp", "");
}

Test(tmp, a_mount_point_stays_only_while_each_run_needs_it)
{
        require_level(PRIVATE_TMP);
        put("/tmp/host/a/file", "shown");
        put("/tmp/host/b/file", "");
        succeeds("cordon --allow-read /tmp/host/a --allow-read /tmp/host/b touch -d 2001-01-01 /tmp/host");
        succeeds("cordon --allow-read /tmp/host/a --allow-read /tmp/host/b find /tmp/host -maxdepth 0 -mtime "
                 "+9 | grep .");
        prints("cordon --allow-read /tmp/host/a sh -c 'ls /tmp/host; cat /tmp/host/a/file'", "a\nshown");
        succeeds("rm -r /tmp/host/a; echo now a file >/tmp/host/a");
        prints("cordon --allow-read /tmp/host/a cat /tmp/host/a", "now a file");
        prints("cordon ls -A /tmp", "");
}

Test(tmp, what_a_command_leaves_in_it_leads_no_later_run_astray)
{
        require_level(PRIVATE_TMP);
        put("/tmp/host/file", "");
        succeeds("mkdir /srv/victim; cordon sh -c 'ln -s /srv/victim /tmp/host; chmod 0 /tmp'");
        stops("cordon --allow-read /tmp/host/file true", "move away");
        prints("ls -A /srv/victim", "");
        succeeds("cordon touch /tmp/f");
}
