/* Which changes to git's configuration may be saved, however they are spelled. */
#include "fixture.h"
#include "git/gitconfig.h"
#include "git/gitenv.h"
#include "git/gitmerge.h"
#include "git/gitsafe.h"
#include "git/giturl.h"

#define OLD "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = https://git.test/a\n"

/* The key that is refused, "" if there is none, or "invalid". */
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
        cr_expect_str_empty(objection(BYTES("[core]\nbare = false\n")));
}

Test(gitconfig, what_git_might_read_otherwise_is_invalid)
{
        cr_expect_str_eq(objection(BYTES(OLD "[color \"x\0\"]\nui = 1\n")), "invalid");
        cr_expect_str_eq(objection(BYTES(OLD "[user]\nname = \"open\n")), "invalid");
}

Test(gitconfig, a_remote_is_not_named_like_a_path)
{
        cr_expect_str_eq(objection(BYTES(OLD "[remote \".\"]\nurl = a.test:b\n")), "remote...url");
        cr_expect_str_eq(objection(BYTES(OLD "[remote \"/a\"]\nurl = a.test:b\n")), "remote./a.url");
        cr_expect_str_empty(objection(BYTES(OLD "[submodule \".vim/a\"]\nurl = a.test:b\n")));
}

Test(gitconfig, a_tab_in_a_value_has_both_of_its_readings)
{
        scoped_git_config tab = { 0 };
        scoped_git_config space = { 0 };
        scoped_git_config quoted = { 0 };
        const string_list none = { 0 };

        cr_assert_eq(git_config_parse(&tab, span_of("[core]\nhooksPath = \ta\tb\t\n")), 0);
        cr_assert_eq(git_config_parse(&space, span_of("[core]\nhooksPath = a b\n")), 0);
        cr_assert_eq(git_config_parse(&quoted, span_of("[core]\nhooksPath = \"a\tb\"\n")), 0);
        cr_expect_str_eq(tab.entries.items[0].value, "a\tb");
        cr_expect_str_eq(tab.entries.items[0].spaced_value, "a b");
        cr_expect_null(quoted.entries.items[0].spaced_value);
        cr_expect_not_null(git_config_objection(&space, &tab, &none));
        cr_expect_not_null(git_config_objection(&quoted, &tab, &none));
}

Test(gitconfig, a_url_has_one_host_or_is_unclear)
{
        static const char *const hosts[][2] = {
                { "https://me:pw@A.test/x@b.test", "a.test:443" },
                { "http://a.test:8080", "a.test:8080" },
                { "git@a.test:b.test/x", "a.test:22" },
                { "ssh://git@[2001:db8::1]:2222/x", "[2001:db8::1]:2222" },
                { "git://a.test/x", "a.test:9418" },
        };
        static const char *const unclear[] = {
                "https://b.test#@a.test/",
                "https://b.test?@a.test/",
                "https://b.test\\@a.test/",
                "https://x@b.test@a.test/",
                "ssh://b.test%2f@a.test/",
                "ssh://a.test/x@[b.test]/y",
                "a.test:x@[b.test]:y",
                "ssh://-oX@a.test/x",
                "ext::x",
                "helper://a.test",
                "file://a.test/x",
                "file:///%2e%2e/x",
                "",
        };

        array_each(pair, hosts) {
                struct git_url url = git_url_parse((*pair)[0]);

                cr_expect_str_eq(target_text(&url.target).text, (*pair)[1]);
        }
        array_each(text, unclear)
                cr_expect_eq(git_url_parse(*text).kind, GIT_URL_UNCLEAR, "%s", *text);
        cr_expect_str_eq(git_url_parse("./a.test:x").path, "./a.test:x");
        cr_expect_str_eq(git_url_parse("file:///x").path, "/x");
}

Test(gitconfig, the_environment_is_read_in_both_of_gits_quotings)
{
        scoped_git_config config = { 0 };
        scoped_buffer out = { 0 };

        clearenv();
        setenv("GIT_CONFIG_PARAMETERS",
               "'Core.HooksPath=a=b'  'hook.My.Lint.command'='it'\\''s'\\!'' 'a.b'= 'open", 1);
        cr_assert_eq(git_config_from_environment(&config), 0);
        vector_each(entry, &config.entries)
                buffer_printf(&out, "%s %s;", git_entry_key(entry, &config.arena),
                              entry->value ? entry->value : "true");
        expect_written(&out, span_of("core.hookspath a=b;hook.My.Lint.command it's!;a.b true;"));
}

static void expect_edit(const char *text, const char *from, const char *to, const char *result)
{
        scoped_git_config old = { 0 };
        scoped_git_config new = { 0 };
        scoped_git_keys keys = { 0 };
        scoped_buffer out = { 0 };

        cr_assert_eq(git_config_parse(&old, span_of(from)), 0);
        cr_assert_eq(git_config_parse(&new, span_of(to)), 0);
        cr_assert_eq(git_changed_keys(&old, &new, &keys), 0);
        cr_assert_eq(git_config_edit(span_of(text), &keys, &new, &out), result ? 0 : -EINVAL);
        if (result)
                expect_written(&out, span_of(result));
}

Test(gitconfig, an_edit_carries_changed_keys_and_leaves_other_lines_alone)
{
        expect_edit("[a]\nkey = \\\ns3cret\n", "[a]\nkey =\n", "[a]\nother = x\\\nkey\nkey =\n",
                    "[a]\nkey = \\\ns3cret\n[a]\n\tother = xkey\n");
        expect_edit("[a] b = 1\\\n2 # \\\nc = 3\r\n", "[a]b=12", "", "[a]\nc = 3\r\n");
        expect_edit("[x]\n[a]\nb=1\nc=2\n[a]\nb=1\n", "[a]\nb\nc", "", "[x]\n");
        expect_edit("", "[a]\nb=1\nb=2", "[a]\nb=2\nb=\" #\"", "[a]\n\tb = 2\n\tb = \" #\"\n");
        expect_edit("[a]\nb = 1\\\n", "", "[c]d=1", NULL);
}
