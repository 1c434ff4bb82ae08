/*
 * A repository that git's index lists is protected, however deep it lies and however the index is kept. And
 * the workspace's files are read within the limits that docs/workspace.md states.
 */
#include "workspace.h"

#define DEEP "node_modules/a/b/c/d"

Test(index, each_format_is_read)
{
        static const char *const formats[][2] = { { "sha1", "2" }, { "sha1", "4" }, { "sha256", "4" } };

        require_level(PROTECTING_MOUNTS);
        make_repository("~/seed");
        array_each(format, formats) {
                succeeds(text("rm -rf .git node_modules; for d in . " DEEP
                              "; do git init -q --object-format=%s $d; "
                              "git -C $d commit -q --allow-empty -m x; done",
                              (*format)[0]));
                expect_open("", DEEP "/.git/hooks");
                succeeds(text("touch node_modules/a/a; git add -f node_modules; git update-index "
                              "--index-version %s",
                              (*format)[1]));
                expect_protected("", DEEP "/.git/hooks");
        }
}

/* In a split index, an entry that replaces a shared one has an empty name. */
Test(index, a_repository_that_replaces_a_file_of_a_split_index_is_found)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        put(DEEP, "");
        succeeds("git config splitIndex.maxPercentChange 100; git add -f " DEEP
                 "; git update-index --split-index; rm " DEEP);
        make_repository(DEEP);
        expect_open("", DEEP "/.git/hooks");
        succeeds("git update-index --cacheinfo 160000,$(git -C " DEEP " rev-parse HEAD)," DEEP);
        fails("grep -c node_modules .git/index", "0");
        expect_protected("", DEEP "/.git/hooks");
}

/* Lines for `git update-index --index-info`. */
#define ENTRIES(mode, format, count) "seq -f '" mode " '$(git rev-parse HEAD)'\t" format "' " count
#define ADD_TO_INDEX " | git update-index --index-info"

Test(index, an_index_that_is_read_in_many_parts_hides_no_repository)
{
        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        make_repository(DEEP);
        succeeds(ENTRIES("100644", "a/file-%g", "12000") ADD_TO_INDEX "; git add -f " DEEP);
        for (int version = 2; version <= 4; version += 2) {
                succeeds(text("git update-index --index-version %d; test $(wc -c <.git/index) -gt 600000",
                              version));
                fails("cordon touch " DEEP "/.git/hooks/x", write_error());
        }
}

Test(index, a_gitlink_that_leads_back_to_its_index_stops_the_run)
{
        make_repository(".");
        succeeds(ENTRIES("160000", "loop%g", "2") ADD_TO_INDEX "; cordon true");
        succeeds("ln -s . loop1; ln -s . loop2");
        expect_said(stops("cordon true", "leads back to itself"), "/project/.git/index");
}

Test(index, too_many_gitlinks_stop_the_run)
{
        make_repository(".");
        succeeds(ENTRIES("160000", "link%g", "10000") ADD_TO_INDEX "; cordon true");
        succeeds(ENTRIES("160000", "more%g", "1") ADD_TO_INDEX);
        expect_said(stops("cordon true", "limit of 10000"), "/project/.git/index");
}

Test(index, gitlinks_that_are_nested_too_deep_stop_the_run)
{
        make_repository(".");
        succeeds("git init -q --template= ~/one; " ENTRIES(
                "160000", "%g", "1") " | git -C ~/one update-index --index-info; cp ~/one/.git/index .git");
        succeeds("for i in $(seq 32); do cp -r ~/one 1; cd 1; done; cd ~/project; cordon --explain .");
        succeeds("cp -r ~/one $(printf '1/%.0s' $(seq 33))");
        expect_said(stops("cordon true", "more than 32 deep"), "/1/1/.git/index");
}

Test(index, submodules_that_are_nested_too_deep_stop_the_run)
{
        make_repository(".");
        succeeds("mkdir -p .git/modules/$(seq -s/ 64); cordon true");
        stops("mkdir .git/modules/$(seq -s/ 65); cordon true", "/64/65 for submodules");
}

/* The search skips node_modules, so only the pointer leads there. */
Test(index, a_pointer_leads_where_it_leads_git)
{
        static const char *const ends[] = { "\\r\\n", " \\n", "\\nb\\n", "\\0b\\n" };

        require_level(PROTECTING_MOUNTS);
        make_repository(".");
        succeeds("mkdir sub node_modules; for name in a 'a ' $'a\\nb'; do git init -q --bare "
                 "\"node_modules/$name\"; done");
        array_each(end, ends) {
                succeeds(text("printf 'gitdir: ../node_modules/a%s' >sub/.git", *end));
                succeeds("cordon touch \"$(git -C sub rev-parse --absolute-git-dir)/description\"");
                fails("cordon touch \"$(git -C sub rev-parse --absolute-git-dir)/hooks/pre-commit\"",
                      write_error());
                prints("find node_modules -name pre-commit", "");
        }
}

/* git reads a pointer that is padded with newlines. */
Test(index, a_file_of_gits_that_is_too_large_or_a_fifo_stops_the_run)
{
        static const char *const files[][2] = {
                { ".git/index", "1025M" },
                { ".git/config", "1025K" },
                { "included", "1025K" },
                { "linked/.git", "9K" },
                { ".git/worktrees/linked/commondir", "9K" },
        };

        make_repository(".");
        succeeds("git worktree add -q linked; git config include.path ../included; touch included");
        array_each(file, files) {
                const char *name = (*file)[0];

                succeeds(text("mv %s ~/saved; truncate -s %s %s", name, (*file)[1], name));
                stops("cordon true", text("%s, to protect what it names: it is too large", name));
                succeeds(text("rm %s; mkfifo %s", name, name));
                stops("cordon true", text("%s, to protect what it names: it is a FIFO", name));
                succeeds(text("mv ~/saved %s", name));
        }
        succeeds("cordon true");
        succeeds("GIT_CONFIG_GLOBAL=/dev/null cordon true");
}

Test(index, a_config_that_includes_itself_without_end_stops_the_run)
{
        make_repository(".");
        succeeds("git config include.path ../included; touch included; cordon true");
        put("included", "[include]\npath = included\npath = included\n");
        stops("cordon true", "included leads to more than 1000 included files");
}

Test(index, a_dotenv_that_cannot_be_searched_is_hidden)
{
        require_level(MASKING_MOUNTS);
        succeeds("mkfifo .env; echo TOKEN=s3cret >.env.local; truncate -s 1025K .env.local");
        /* The shell holds the FIFO open, so neither end blocks. */
        says("exec 7<>.env; echo TOKEN=s3cret >&7; cordon --allow-read .env head -n1 .env", "s3cret");
        expect_not_said(
                says("exec 7<>.env; echo TOKEN=s3cret >&7; cordon -c 'head -n1 .env .env.local; echo ran'",
                     "ran"),
                "s3cret");
}

Test(index, the_closing_scan_reports_what_is_past_a_limit_and_goes_on)
{
        struct job *job;

        make_repository(".");
        job = says("cordon -c 'mkdir -p $(seq -s/ 70) new z/.vscode; mkfifo new/.git'",
                   "/67/68 before using it");
        expect_said(job, "new/.git before using it");
        expect_said(job, "z/.vscode before using it");
}

Test(index, a_closed_working_directory_is_named_as_the_cause)
{
        require_level(MASKING_MOUNTS);
        succeeds("mkdir .cargo; cordon true; chmod 0 .cargo");
        /* Root can search a directory whatever its mode. */
        if (user_is_root()) {
                says("cordon --explain .cargo", "has mode 000");
                return;
        }
        says("cordon --explain .cargo || true", "/project/.cargo (");
        stops("chmod 0 .; cordon true", "/project, can't be searched");
}
