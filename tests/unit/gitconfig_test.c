/* Which changes to git's configuration may be saved, however they are spelled. */
#include "fixture.h"
#include "policy/gitconfig.h"

#define OLD "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = https://git.test/a\n"

/* The key that is objected to, "" if there is none, or "invalid". */
static const char *objection(struct span text)
{
        static char key[128];
        scoped_git_config old = { 0 };
        scoped_git_config new = { 0 };

        cr_assert_eq(git_config_parse(&old, span_of(OLD)), 0);
        if (git_config_parse(&new, text) < 0)
                return "invalid";

        const struct git_entry *entry = git_config_objection(&old, &new, &(string_list){ 0 });
        cr_assert(span_to_string(span_of(entry ? git_entry_key(entry, &new.arena) : ""), key, sizeof(key)));
        return key;
}

Test(gitconfig, an_upstream_and_a_new_remote_may_be_saved)
{
        cr_expect_str_empty(
                objection(BYTES(OLD "[branch \"main\"]\nremote = origin\nmerge = refs/heads/main\n")));
        cr_expect_str_empty(
                objection(BYTES(OLD "[remote \"fork\"]\r\nurl = git@git.test:b ; a comment\r\n")));
}

Test(gitconfig, a_program_is_seen_in_every_spelling)
{
        cr_expect_str_eq(objection(BYTES(OLD "[CORE] FsMonitor=x\n")), "core.fsmonitor");
        cr_expect_str_eq(objection(BYTES(OLD "[user]\n# \\\n[core]pager\n")), "core.pager");
        cr_expect_str_eq(objection(BYTES(OLD "[user]\nname = a ; \\\n[alias]x=!x\n")), "alias.x");
        cr_expect_str_eq(objection(BYTES(OLD "[remote \"e\"]\nurl = ext::sh\n")), "remote.e.url");
        cr_expect_str_eq(objection(BYTES(OLD "[branch \"main\"]\nremote = \"ext:\\\n:sh\"\n")),
                         "branch.main.remote");
}

Test(gitconfig, an_existing_remote_keeps_its_one_url)
{
        cr_expect_str_eq(objection(BYTES(OLD "[remote.origin]\nurl = https://other.test/a\n")),
                         "remote.origin.url");
        cr_expect_str_eq(objection(BYTES("[core]\nbare = false\n")), "remote.origin.url");
}

Test(gitconfig, what_git_might_read_otherwise_is_invalid)
{
        cr_expect_str_eq(objection(BYTES(OLD "[color \"x\0\"]\nui = 1\n")), "invalid");
        cr_expect_str_eq(objection(BYTES(OLD "[user]\nname = \"open\n")), "invalid");
}

Test(gitconfig, a_secret_does_not_come_back_as_the_rest_of_another_value)
{
        const struct span real = span_of("[a]\nkey = s3cret\n"), shown = span_of("[a]\nkey =\n");
        scoped_buffer out = { 0 };

        cr_expect_eq(git_config_unmask(real, shown, span_of("[a]\nother = x\nkey =\n"), &out), 0);
        expect_written(&out, span_of("[a]\nother = x\nkey = s3cret\n"));
        cr_expect_eq(git_config_unmask(real, shown, span_of("[a]\nother = x\\\nkey =\n"), &out), -EPERM);
}
