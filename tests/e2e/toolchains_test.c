/*
 * With the home directory hidden, each tool's version and settings are those outside. tools/make-home builds
 * the home, and says which version managers are real and which are only laid out.
 */
#include "harness.h"

#define FETCHED MACHINE_TOOLS "/npm/tools"
#define LANDLOCK "probe without-namespaces cordon --isolation landlock"

/* The project's root, a subdirectory and a linked worktree. */
static const char *const places[] = { "~/work/app", "~/work/app/src", "~/work/trees/topic" };

static void needs_fetched(const char *path)
{
        expect_heavy(path);
        if (run(text("[ -e " FETCHED "/%s ]", path))->status != 0)
                unavailable(text(
                        "%s has not been fetched; contrib/dev test-heavy does that, with micromamba on PATH "
                        "for conda-forge's programs",
                        path));
}

static void make_home(const char *parts)
{
        needs("git stow");
        succeeds(text("$TESTS/e2e/tools/make-home %s", parts));
}

static void in_each_place(const char *command)
{
        array_each(place, places)
                succeeds(text("cd %s; . ~/.bashrc; %s", *place, command));
}

/* The command line that runs $SCRIPT there, in a sandbox or with "" in none. */
static const char *script_in(const char *place, const char *cordon)
{
        return text("cd %s; . ~/.bashrc; %s sh -ec \"$SCRIPT\"", place, cordon);
}

/* In a container, `cordon` stands for the one level that works there. */
static void expect_inside(const char *place, const char *output)
{
        prints(script_in(place, "cordon"), output);
        if (!in_container())
                prints(script_in(place, LANDLOCK), output);
}

/* Outside, the script says this part, which shows that the setting counts. Inside, all its output is the
 * same. */
static void expect_same_in(const char *place, const char *script, const char *part)
{
        set_variable("SCRIPT", script);
        expect_inside(place, says(script_in(place, ""), part)->out);
}

static void expect_same(const char *script, const char *part)
{
        array_each(place, places)
                expect_same_in(*place, script, part);
}

/* Every file of these, and all that make-home marks, can be read outside and not inside. */
static void expect_hidden(const char *paths)
{
        set_variable("SCRIPT",
                     text("for path in %s; do grep -qs private $path && echo $path; done | wc -l", paths));
        prints(script_in(places[0], ""), succeeds(text("echo %s | wc -w", paths))->out);
        expect_inside(places[0], "0");
}

/* --- git --- */

static void expect_git_is_the_same(void)
{
        in_each_place("touch x.scratch");
        expect_same("git --version; git config --list; git check-attr binary x.dat", "x.dat: binary: set");
        expect_same("touch new; git add -A; git commit -qm new; git last; git show --format= --name-only;"
                    "git reset -q --hard HEAD~",
                    "user@work.test\nnew\nChecked-by: the global hook\n");
        expect_same("git check-ignore x.scratch; git config pull.rebase", "x.scratch\nmerges");
        expect_same_in(places[0], "GIT_EDITOR='head -1' git commit -q --allow-empty || true",
                       "From the template");
        expect_hidden("~/dotfiles/work/vpn.conf ~/dotfiles/.git/config ~/notes/diary");
}

Test(toolchains, git_keeps_its_settings_behind_links_to_directories)
{
        make_home("");
        succeeds("[ -L ~/.config/git ] && [ -L ~/.githooks ]");
        expect_git_is_the_same();
}

Test(toolchains, git_keeps_its_settings_behind_a_link_for_each_file)
{
        set_variable("STOW_FLAGS", "--no-folding");
        make_home("");
        succeeds("[ -L ~/.config/git/config ] && [ -L ~/.githooks/commit-msg ]");
        expect_git_is_the_same();
}

/* --- Languages --- */

Test(toolchains, node_is_nvms_and_npm_still_ignores_scripts, HEAVY)
{
        needs("node");
        needs_fetched("node_modules/npm");
        make_home("nvm");
        says("cd ~/work/app; . ~/.bashrc; npm install --offline --ignore-scripts=false", "script ran");
        expect_same("node -p 'process.execPath + process.version'; npm config get ignore-scripts save-prefix",
                    MACHINE_HOME "/.nvm/versions/node/");
        expect_same_in(places[0],
                       "npm --version; npm install --offline --no-audit | grep -c 'script ran' || true",
                       "10.9.2\n0");
}

#define WHICH_PYTHON " -c 'import os, sys; print(sys.version, sys.executable, os.__file__)'"

Test(toolchains, python_is_the_one_that_pyenv_chooses)
{
        make_home("pyenv");
        expect_same("python3" WHICH_PYTHON, "/.pyenv/versions/global/lib/");
        put("~/work/.python-version", "local\n");
        expect_same("python3" WHICH_PYTHON, "/.pyenv/versions/local/lib/");
}

Test(toolchains, a_projects_venv_finds_its_interpreter_and_pips_settings)
{
        needs("pip");
        make_home("pyenv");
        in_each_place("python3 -m venv --without-pip .venv");
        /* Not even pyenv's shims are on PATH, as for an editor that a desktop has started. */
        succeeds("sed -i /pyenv/d ~/.bashrc");
        expect_same(".venv/bin/python" WHICH_PYTHON, "/.pyenv/versions/global/lib/");
        expect_same_in(places[0], "pip config list | grep ^global", "require-virtualenv='true'");
}

Test(toolchains, cargo_and_rustc_are_the_ones_that_rustup_chooses, HEAVY)
{
        needs("cargo rustc");
        make_home("rustup");
        in_each_place(
                "printf '[package]\\nname = \"app\"\\nversion = \"1.0.0\"\\n[lib]\\npath = \"lib.rs\"\\n'"
                ">Cargo.toml; touch lib.rs");
        expect_same("rustup which rustc; rustc --version; cargo --version; cargo mine", "/stable/bin/rustc");
        put("~/work/rust-toolchain.toml", "[toolchain]\nchannel = \"pinned\"\n");
        put("~/work/.cargo/config.toml", "[build]\nrustflags = ['--cfg', 'above']\n");
        put("~/work/.cargo/credentials.toml", "[registry]\ntoken = 'private'\n");
        expect_same("rustup which cargo", "/pinned/bin/cargo");
        expect_same_in(places[2], "rm -rf target; cargo check -v --offline 2>&1 | grep -o 'cfg above'",
                       "cfg above");
        expect_hidden("~/.cargo/credentials.toml ~/work/.cargo/credentials.toml");
}

Test(toolchains, go_keeps_its_root_settings_and_modules_but_not_other_sources, HEAVY)
{
        needs("go");
        make_home("go");
        expect_same("go version; from-go; cat $(go env GOMODCACHE)/corp.test/*/greet.go;"
                    "go env GOPATH GOROOT GOPRIVATE GOFLAGS GOPROXY",
                    MACHINE_HOME "/sdk/go\ncorp.test\n-trimpath\noff");
        expect_hidden("~/go/src/other/main.go");
}

Test(toolchains, maven_keeps_its_java_settings_and_repository, HEAVY)
{
        needs("mvn java");
        make_home("maven");
        put("~/pom.xml",
            "<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>"
            "<parent><groupId>test</groupId><artifactId>parent</artifactId><version>1</version>"
            "<relativePath/></parent><name>${rc} ${set} ${kept} ${maven.home} ${env.JAVA_HOME}</name>"
            "</project>\n");
        in_each_place("cp ~/pom.xml .");
        expect_same("mvn -B -V validate | grep -E 'Apache Maven|Java version|Building'",
                    "mavenrc settings repository " MACHINE_HOME "/.sdkman/");
}

Test(toolchains, a_conda_environment_works_activated_and_through_micromamba_run, HEAVY)
{
        needs_fetched("bin/micromamba");
        make_home("conda");
        expect_same("command -v jq; jq --version; jq -n '\"abc\" | test(\"b\")'",
                    "/envs/work/bin/jq\njq-1.8");
        succeeds("sed -i '/envs.work.bin/d; s/ CONDA_PREFIX.*//' ~/.bashrc");
        expect_same("micromamba run -n work jq --version; micromamba config list channel_priority", "strict");
        succeeds("echo 'channel_alias: https://me:private@conda.test' >>~/.condarc");
        expect_same_in(places[0], "micromamba config list channel_priority", "strict");
}

Test(toolchains, a_program_of_pipx_runs_in_its_environment)
{
        needs("pipx");
        make_home("pipx");
        expect_same("greet", "greet in " MACHINE_HOME "/.local/pipx/venvs/greet");
}

/* --- Formatters --- */

Test(toolchains, ruff_keeps_its_style, HEAVY)
{
        const char *format =
                "ruff --version; echo 'if x: y = \"z\"' >x.py; ruff format --no-cache x.py; cat x.py";

        needs_fetched("bin/ruff");
        make_home("ruff");
        expect_same(format, "\n    y = 'z'");
        put("~/work/pyproject.toml", "[tool.ruff]\nindent-width = 2\n");
        expect_same(format, "\n  y = \"z\"");
}

Test(toolchains, ruff_finds_the_files_that_its_settings_extend, HEAVY)
{
        needs_fetched("bin/ruff");
        make_home("ruff");
        put("~/style/notes", "private\n");
        put("~/.config/ruff/ruff.toml", "extend = \"~/style/team.toml\"\n");
        put("~/style/team.toml", "extend = 'base.toml'\n");
        put("~/style/base.toml", "indent-width = 3\n");
        expect_same_in(places[0], "echo 'if x: y' >x.py; ruff format -qn x.py; cat x.py", ":\n   y");
        expect_hidden("~/style/notes");
}

Test(toolchains, prettier_keeps_its_style, HEAVY)
{
        const char *format = "echo 'if (x) { y(\"z\") }' | prettier --stdin-filepath x.js";

        needs("node");
        needs_fetched("node_modules/prettier");
        make_home("nvm");
        expect_same_in(places[0], format, "\n  y(\"z\")\n");
        put("~/work/.prettierrc.json", "{\"singleQuote\": true, \"useTabs\": true}\n");
        expect_same(format, "\n\ty('z');\n");
}

/* --- Tools that write to the cache directory or to $XDG_RUNTIME_DIR --- */

Test(toolchains, just_runs_a_recipe_that_is_a_script, HEAVY)
{
        needs_fetched("bin/just");
        make_home("just");
        as_admin("install -d -m 700 -o $(stat -c %u " MACHINE_HOME ") /run/user/login");
        set_variable("XDG_RUNTIME_DIR", "/run/user/login");
        succeeds("printf 'greet:\\n  #!/bin/sh\\n  echo hello\\n' | tee ~/work/{app,trees/topic}/justfile");
        expect_same("just greet", "hello");
}

Test(toolchains, ccache_keeps_its_settings_and_hits_in_the_next_run)
{
        const char *compile =
                "ccache -z >/dev/null; ccache gcc -c x.c; ccache --print-stats | grep ^direct_cache_hit";

        needs("ccache gcc");
        make_home("");
        expect_same("ccache --get-config max_size", "3.0");
        put("~/work/app/x.c", "int x;\n");
        set_variable("SCRIPT", compile);
        prints(script_in(places[0], "cordon"), "direct_cache_hit\t0");
        expect_inside(places[0], "direct_cache_hit\t1");
        prints(script_in(places[0], ""), "direct_cache_hit\t0");
}

/* --- Settings that hold secrets. Without namespaces, each tool has to be pointed at a copy. --- */

/* The script prints the secret outside; inside, it prints only the rest. */
static void expect_blanked(const char *script, const char *rest)
{
        set_variable("SCRIPT", script);
        expect_said(says(script_in(places[0], ""), "private"), rest);
        expect_not_said(says(script_in(places[0], "cordon"), rest), "private");
        if (!in_container())
                expect_not_said(says(script_in(places[0], LANDLOCK), rest), "private");
}

Test(toolchains, git_finds_its_blanked_config_and_includes)
{
        make_home("");
        succeeds("git config -f ~/dotfiles/work/more.inc http.extraHeader 'Authorization: Bearer private'");
        expect_blanked("git config --list", "pull.rebase=merges");
        succeeds("git config --global github.token private; git config --global alias.odd $'!echo "
                 "\"a\\\\b\"\\n#;'");
        put("/etc/gitconfig",
            "[url \"https://me:private@git.test/\"]\ninsteadOf = corp:\n[core]\nabbrev = 9\n"
            "[includeIf \"gitdir:./\"]\npath = /home/user/dotfiles/absent\n");
        expect_blanked("git config --list", "core.abbrev=9");
        in_each_place("touch x.scratch");
        expect_same("git config alias.odd; git config --global user.name; git check-ignore x.scratch;"
                    "git commit -q --allow-empty -m new; git last; git reset -q HEAD~",
                    "user@work.test\nnew\nChecked-by: the global hook\n");
        succeeds("git init -q ~/project");
        expect_same_in("~/project", "git config user.email", "user@home.test");
}

Test(toolchains, cargo_and_go_find_their_blanked_settings, HEAVY)
{
        needs("cargo rustc go");
        make_home("rustup go");
        succeeds("printf '[registries.corp]\\ntoken = \"private\"\\n' >>~/.cargo/config.toml;"
                 "echo GOPROXY=https://me:private@go.test >>~/.config/go/env");
        in_each_place("touch Cargo.toml");
        put("~/work/.cargo/config.toml", "[alias]\nabove = 'mine'\n");
        expect_same("cargo above", "Cargo.toml");
        expect_blanked("cat ${CARGO_HOME:-~/.cargo}/config.toml", "mine");
        expect_blanked("go env GOPROXY GOPRIVATE", "go.test\ncorp.test");
        expect_same("git check-attr binary x.dat", "set");
}

Test(toolchains, cargo_finds_its_blanked_settings_and_keeps_its_cache_under_the_preset, HEAVY)
{
        const char *cordon = in_container() ? "cordon --preset rust" : LANDLOCK " --preset rust";

        needs("cargo");
        make_home("");
        put("~/.cargo/config.toml", "[alias]\nmine = 'version'\n[registries.corp]\ntoken = 'private'\n");
        set_variable("SCRIPT",
                     "cargo mine; mkdir -p $CARGO_HOME/registry; echo kept >$CARGO_HOME/registry/x");
        says(script_in(places[0], cordon), "cargo ");
        set_variable("SCRIPT", "cat $CARGO_HOME/registry/x; grep -s private $CARGO_HOME/config.toml || true");
        prints(script_in(places[0], cordon), "kept");
        prints(script_in(places[0], "cordon --preset rust"), "kept");
}

Test(toolchains, pip_finds_each_of_its_blanked_files)
{
        needs("pip");
        make_home("");
        put("~/.pip/pip.conf", "[global]\nproxy = http://me:private@legacy.test\n");
        expect_blanked("pip config list", "legacy.test");
        put("~/.config/pip/pip.conf", "[global]\nindex-url = https://me:private@user.test\n");
        put("/etc/pip.conf", "[global]\nextra-index-url = https://me:private@system.test\n");
        expect_blanked(
                "pip config list | grep -oE 'private|[a-z]+[.]test' | sort -r | xargs -n 1 | tr '\\n' ' '",
                "user.test system.test ");
        expect_blanked("pip config list", "legacy.test");
}

Test(toolchains, npm_finds_the_blanked_settings_of_its_prefix, HEAVY)
{
        needs("node");
        needs_fetched("node_modules/npm");
        make_home("nvm");
        succeeds("cd ~/.nvm/versions/node/*; mkdir etc; printf 'fund=false\\n_auth=private\\n' | sed "
                 "'s|^_|//a.test/:_|' >etc/npmrc");
        expect_blanked("npm config get fund; cat $(npm config get globalconfig)", "false\nfund=false");
}

/* Debian's Gradle is from 2017, and large; this reads what any version reads. */
Test(toolchains, gradles_home_has_its_blanked_properties_and_its_scripts)
{
        make_home("");
        put("~/.gradle/gradle.properties", "corpPassword=private\norg.gradle.caching=true\n");
        put("~/.gradle/init.d/a.gradle", "// init\n");
        put("~/.gradle/daemon/log", "private\n");
        expect_blanked("cd ${GRADLE_USER_HOME:-~/.gradle}; cat gradle.properties init.d/a.gradle; cat "
                       "daemon/log || true",
                       "caching=true\n// init");
}

/* --- Other layouts --- */

Test(toolchains, settings_are_found_where_all_of_config_is_a_link_or_has_moved)
{
        needs("ccache");
        make_home("");
        succeeds("cp -rL ~/.config ~/dotfiles/config; rm -r ~/.config; ln -s dotfiles/config ~/.config");
        expect_same("ccache --get-config max_size; git check-attr binary x.dat", "3.0");
        expect_hidden("~/.config/mail/accounts ~/.config/gh/hosts.yml");
        succeeds("rm ~/.config; echo 'export XDG_CONFIG_HOME=~/dotfiles/config' >>~/.bashrc");
        expect_same("ccache --get-config max_size; git check-attr binary x.dat", "3.0");
        expect_hidden("~/dotfiles/config/mail/accounts ~/dotfiles/config/gh/hosts.yml");
}

Test(toolchains, the_files_that_settings_name_are_shown_but_not_keys)
{
        make_home("");
        succeeds("cd; mkdir -p certs npm/{lib,etc} wheels repo; for f in certs/{npm,pip}.pem npm/lib/x "
                 "npm/etc/npmrc"
                 " wheels/x repo/x; do echo shown >$f; done; echo private | tee certs/key.pem npm/notes;"
                 "printf 'cafile=~/certs/npm.pem\\nkeyfile=~/certs/key.pem\\nprefix = ${HOME}/npm\\n' "
                 ">>.npmrc");
        put("~/.config/pip/pip.conf",
            "[global]\ncert: /home/user/certs/pip.pem\nclient-cert = /home/user/certs/key.pem\n"
            "find-links = file:///home/user/wheels\n");
        put("~/.m2/settings.xml",
            "<settings>\n  <localRepository>${user.home}/repo</localRepository>\n</settings>\n");
        expect_same_in(places[0],
                       "cd; cat certs/npm.pem certs/pip.pem npm/lib/x npm/etc/npmrc wheels/x repo/x",
                       "shown");
        expect_hidden("~/certs/key.pem ~/npm/notes");
}

Test(toolchains, a_byte_order_mark_does_not_hide_the_first_setting)
{
        put("~/certs/npm.pem", "shown");
        put("~/.npmrc", "\xef\xbb\xbf"
                        "cafile=~/certs/npm.pem\r\n");
        prints("cordon cat ~/certs/npm.pem", "shown");
}

/* ~/opt/python, which no list knows. */
static void unpack_python(void)
{
        make_home("pyenv");
        succeeds("mkdir ~/opt; mv ~/.pyenv/versions/global ~/opt/python; sed -i /pyenv/d ~/.bashrc;"
                 "echo private >~/opt/python/notes");
}

Test(toolchains, a_link_into_an_unpacked_installation_shows_its_library)
{
        unpack_python();
        succeeds("ln -s ~/opt/python/bin/python3 ~/.local/bin");
        expect_same("python3" WHICH_PYTHON, "/opt/python/lib/");
        put("~/opt/python/pip.conf", "[global]\nindex-url = https://me:private@pip.test\n");
        expect_hidden("~/opt/python/notes ~/opt/python/pip.conf");
}

Test(toolchains, a_virtualenv_on_path_shows_its_interpreters_library)
{
        unpack_python();
        succeeds("~/opt/python/bin/python3 -m venv --without-pip --copies ~/envs/a; echo '. "
                 "~/envs/a/bin/activate' >>~/.bashrc");
        expect_same("python" WHICH_PYTHON, "/opt/python/lib/");
}

Test(toolchains, javas_tools_are_shown_in_the_accounts_home_when_home_names_another)
{
        make_home("");
        put("~/.m2/toolchains.xml", "<toolchains/>\n");
        succeeds("mkdir /srv/home");
        set_variable("SCRIPT", "cat /home/user/.m2/toolchains.xml; cat /home/user/notes/diary || true");
        prints("cd ~/work/app; HOME=/srv/home cordon sh -c \"$SCRIPT\"", "<toolchains/>");
}

Test(toolchains, shims_on_path_show_their_version_manager)
{
        make_home("");
        succeeds("mkdir -p ~/.nodenv/{shims,versions}; echo 22 >~/.nodenv/version; echo "
                 "'PATH=~/.nodenv/shims:$PATH' >>~/.bashrc");
        expect_same("cat ~/.nodenv/version", "22");
}

Test(toolchains, search_paths_are_shown)
{
        make_home("");
        put("~/work/shared/mine.py", "print('mine')\n");
        set_variable("PYTHONPATH", "/absent:../shared");
        expect_same_in(places[0], "python3 -B -c 'import mine'", "mine");
}

Test(toolchains, a_repositorys_hook_that_is_a_link_into_home_still_runs)
{
        make_home("");
        succeeds("git config --global --unset core.hooksPath; ln -s ~/.githooks/commit-msg "
                 "~/work/app/.git/hooks");
        expect_same("git commit -q --allow-empty -m new; git last; git reset -q HEAD~", "Checked-by");
}

/* --- Pointers that a command could have forged --- */

Test(toolchains, a_link_planted_above_a_project_shows_nothing)
{
        make_home("");
        succeeds("mkdir -p ~/plain/{before,after}; ln -s ~/notes/commit-template ~/plain/.editorconfig");
        expect_same_in("~/plain/before", "cat ../.editorconfig", "From the template");
        /* The run that plants it may have left its record in another place. */
        succeeds("cd ~/plain; XDG_STATE_HOME=~/elsewhere cordon ln -s ~/notes/diary .prettierrc");
        expect_said(fails("cd ~/plain/before; cordon cat ~/notes/diary", hidden_error()),
                    "a sandboxed command could");
        succeeds("cd ~/plain; cordon true");
        expect_said(fails("cd ~/plain/after; cordon cat ~/notes/diary", hidden_error()),
                    "a sandboxed command could");
        prints("cd ~/plain/after; cordon --allow-read ~/notes/diary cat ~/notes/diary", "private");
}

Test(toolchains, a_projects_own_bin_and_venv_lead_nowhere_else)
{
        unpack_python();
        succeeds("cd ~/work/app; ~/opt/python/bin/python3 -m venv --without-pip .venv; ln -s ~/notes/diary "
                 ".venv/bin/x;"
                 "echo '. ~/work/app/.venv/bin/activate' >>~/.bashrc; echo private >~/opt/python/lib/notes");
        expect_hidden("~/notes/diary ~/opt/python/lib/notes");
        /* The same when it is on PATH in another project. */
        set_variable("SCRIPT", "cat ~/notes/diary ~/opt/python/lib/notes || true");
        expect_inside("~/project", "");
}

Test(toolchains, a_hook_linked_after_the_first_run_shows_nothing)
{
        make_home("");
        succeeds("cd ~/work/app; git config core.hooksPath hooks; cordon true; mkdir hooks; ln -s "
                 "~/notes/diary hooks/update");
        expect_hidden("~/notes/diary");
        says("cd ~/work/app; cordon true", "--allow-read " MACHINE_HOME "/notes/diary");
}

Test(toolchains, a_directory_of_settings_that_is_too_large_to_search_stops_the_run)
{
        succeeds("mkdir -p ~/.gradle/init.d; cd ~/.gradle/init.d; touch {1..4096}");
        succeeds("cordon ls ~/.gradle/init.d/1; touch ~/.gradle/init.d/0");
        stops("cordon true", "--allow-read or --deny-read");
        succeeds("cordon --allow-read ~/.gradle/init.d true; cordon --deny-read ~/.gradle/init.d true");
}

Test(toolchains, so_does_one_that_is_too_deep_but_not_one_that_links_to_itself)
{
        set_variable("DEEP", MACHINE_HOME "/.gradle/init.d/1/2/3/4/5/6/7/8/9");
        succeeds("mkdir -p $DEEP; ln -s . $DEEP/self; ln -s ~/.gradle/init.d $DEEP/top;"
                 "printf 'user=me\\npassword=s3cret0a1B2c3D\\n' >$DEEP/a.properties");
        expect_not_said(says("cordon cat $DEEP/a.properties", "user=me"), "s3cret");
        succeeds("rm $DEEP/self; mkdir -p $DEEP/$(seq -s / 10 31); cordon true; mkdir $DEEP/$(seq -s / 10 "
                 "32)");
        stops("cordon true", "is 32 directories deep");
        succeeds("cordon --allow-read ~/.gradle/init.d true; cordon --deny-read ~/.gradle/init.d true");
}

/* --- What stays hidden --- */

#define PRIVATE_FILES                                                                                     \
        "~/.bashrc ~/.zshrc ~/.bash_history ~/other/.env ~/work/.env ~/work/other/.env ~/notes/diary "    \
        "~/.config/gh/hosts.yml ~/.config/mail/accounts ~/dotfiles/.git/config ~/dotfiles/scripts/NOTES " \
        "~/dotfiles/shell/.zshrc ~/dotfiles/gh/.config/gh/hosts.yml ~/dotfiles/work/vpn.conf"

static void expect_only_programs_are_shown(void)
{
        expect_same("from-bin; from-local; from-other", "from bin\nfrom local\nfrom other");
        expect_hidden(PRIVATE_FILES);
}

Test(toolchains, a_directory_on_path_shows_its_programs_and_not_its_neighbours)
{
        make_home("");
        expect_only_programs_are_shown();
}

Test(toolchains, a_link_on_path_shows_its_target_alone)
{
        set_variable("STOW_FLAGS", "--no-folding");
        make_home("");
        expect_only_programs_are_shown();
        put("~/dotfiles/scripts/lib/notes", "private\n");
        expect_hidden("~/dotfiles/scripts/lib/notes");
}

Test(toolchains, all_are_the_same_together_and_where_proc_is_covered, HEAVY)
{
        const char *script =
                "git last; node -p process.execPath; npm config get ignore-scripts; rustup which cargo;"
                "python3" WHICH_PYTHON "; go env GOROOT GOPRIVATE; ls $JAVA_HOME/bin; from-bin";

        needs("node cargo rustc go mvn java");
        needs_fetched("node_modules/npm");
        make_home("nvm pyenv rustup go maven");
        set_variable("SCRIPT",
                     "grep -Rls private ~/.[a-z]*rc ~/.m2 ~/.cargo ~/.config ~/dotfiles ~/go ~/notes ~/other"
                     " ~/work || true");
        says(script_in(places[0], ""), "/.m2/settings.xml");
        expect_inside(places[0], "");
        if (!in_container())
                as_admin("mount --bind -o ro /proc/sys /proc/sys; mount --bind /dev/null /proc/uptime");
        set_variable("SCRIPT", script);
        array_each(place, places)
                prints(script_in(*place, in_container() ? "cordon" : "cordon --isolation weak-proc"),
                       says(script_in(*place, ""), "/.nvm/")->out);
}
