/* Every line of the built-in layers, each by its effect. The lists are kept apart from those on purpose. */
#include "workspace.h"

static const char SECRET_FILES[] =
        "~/.ssh /etc/ssh/ssh_host_rsa_key /etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key "
        "~/.gnupg $GNUPGHOME ~/.password-store $PASSWORD_STORE_DIR ~/.local/share/gopass "
        "~/.local/share/keyrings ~/.local/share/kwalletd ~/.local/share/python_keyring ~/.config/sops/age "
        "$SOPS_AGE_KEY_FILE ~/.config/op ~/.op ~/.config/1Password ~/.config/Bitwarden "
        "~/.config/Bitwarden\\ CLI ~/.vault-token ~/.doppler ~/.infisical $ANSIBLE_VAULT_PASSWORD_FILE "
        "~/.netrc $NETRC ~/.authinfo ~/.env ~/.secrets $HISTFILE ~/.bash_history ~/.zsh_history "
        "$ZDOTDIR/.zsh_history ~/.zhistory ~/.histfile ~/.sh_history ~/.ash_history ~/.history "
        "~/.local/state/bash/history ~/.local/state/zsh/history ~/.local/share/fish/fish_history "
        "~/.config/nushell/history.txt ~/.config/nushell/history.sqlite3 "
        "~/.local/share/powershell/PSReadLine ~/.local/share/atuin ~/.local/share/mcfly ~/.python_history "
        "$PYTHON_HISTORY ~/.ipython/profile_default/history.sqlite ~/.node_repl_history "
        "$NODE_REPL_HISTORY ~/.bun_repl_history ~/.cache/deno/deno_history.txt ~/.irb_history "
        "~/.pry_history ~/.local/share/pry/pry_history ~/.php_history ~/.config/psysh/psysh_history "
        "~/.Rhistory ~/.julia/logs/repl_history.jl ~/.psql_history $PSQL_HISTORY ~/.mysql_history "
        "$MYSQL_HISTFILE ~/.mariadb_history ~/.sqlite_history ~/.duckdb_history ~/.rediscli_history "
        "~/.dbshell ~/.lesshst ~/.local/state/lesshst ~/.viminfo ~/.local/state/nvim/shada "
        "~/.git-credentials ~/.config/git/credentials ~/.gcm/store ~/.config/gh $GH_CONFIG_DIR "
        "~/.config/hub ~/.config/glab-cli $GLAB_CONFIG_DIR ~/.config/tea ~/.circleci/cli.yml "
        "~/.subversion/auth ~/.aws $AWS_SHARED_CREDENTIALS_FILE $AWS_WEB_IDENTITY_TOKEN_FILE "
        "$AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE ~/.awsvault ~/.s3cfg ~/.boto ~/.azure $AZURE_CONFIG_DIR "
        "$AZURE_FEDERATED_TOKEN_FILE $AZURE_CLIENT_CERTIFICATE_PATH ~/.azd ~/.config/gcloud "
        "$CLOUDSDK_CONFIG $CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE $GOOGLE_APPLICATION_CREDENTIALS "
        "~/.gsutil ~/.config/configstore/firebase-tools.json ~/.oci $OCI_CLI_KEY_FILE ~/.aliyun "
        "~/.bluemix/config.json ~/.config/doctl ~/.config/hcloud ~/.config/linode-cli ~/.config/scw "
        "~/.config/openstack $OS_CLIENT_CONFIG_FILE ~/.config/rclone ~/.rclone.conf $RCLONE_CONFIG "
        "~/.mc/config.json ~/.config/.wrangler ~/.wrangler/config ~/.cloudflared ~/.fly/config.yml "
        "~/.local/share/com.vercel.cli ~/.config/netlify ~/.railway/config.json ~/.supabase/access-token "
        "~/.config/stripe ~/.config/ngrok ~/.sentryclirc ~/.okta ~/.terraform.d/credentials.tfrc.json "
        "~/.pulumi/credentials.json $PULUMI_HOME/credentials.json ~/.kube $KUBECONFIG "
        "~/.minikube/profiles ~/.minikube/certs ~/.minikube/ca.key ~/.talos/config ~/.config/argocd "
        "~/.config/helm/registry $HELM_REGISTRY_CONFIG ~/.docker/config.json $DOCKER_CONFIG/config.json "
        "~/.dockercfg ~/.config/containers/auth.json $XDG_RUNTIME_DIR/containers/auth.json "
        "$REGISTRY_AUTH_FILE ~/.pgpass $PGPASSFILE ~/.postgresql/postgresql.key ~/.mylogin.cnf ~/.mongodb "
        "~/.databrickscfg $DATABRICKS_CONFIG_FILE ~/.databricks/token-cache.json ~/.snowflake "
        "~/.snowsql/config ~/.dbt/profiles.yml ~/.kaggle ~/.config/kaggle ~/.modal.toml "
        "~/.cache/huggingface/token ~/.cache/huggingface/stored_tokens $HF_HOME/token "
        "$HF_HOME/stored_tokens $HF_TOKEN_PATH ~/.huggingface/token ~/.local/share/jupyter/runtime "
        "~/.cargo/credentials ~/.cargo/credentials.toml $CARGO_HOME/credentials "
        "$CARGO_HOME/credentials.toml ~/.gem/credentials ~/.local/share/gem/credentials "
        "~/.local/share/uv/credentials $UV_CREDENTIALS_DIR ~/.config/pypoetry/auth.toml "
        "$POETRY_CONFIG_DIR/auth.toml ~/.rattler/credentials.json $RATTLER_AUTH_FILE ~/.mamba/auth "
        "~/.config/binstar ~/.config/composer/auth.json ~/.composer/auth.json $COMPOSER_HOME/auth.json "
        "~/.m2/settings-security.xml ~/.sbt/.credentials ~/.ivy2/.credentials "
        "~/.config/coursier/credentials.properties ~/.hex/hex.config ~/.config/dart/pub-credentials.json "
        "~/.config/dart/pub-tokens.json ~/.conan2/credentials.json ~/.pause ~/.jfrog ~/.config/nix/netrc "
        "~/.config/cachix ~/.local/share/cordon ~/.claude/.credentials.json ~/.claude/backups "
        "~/.claude/history.jsonl ~/.claude/ide ~/.claude.json ~/.claude.json.backup "
        "$CLAUDE_CONFIG_DIR/.credentials.json $CLAUDE_CONFIG_DIR/backups $CLAUDE_CONFIG_DIR/history.jsonl "
        "$CLAUDE_CONFIG_DIR/ide $CLAUDE_CONFIG_DIR/.claude.json $CLAUDE_CONFIG_DIR/.claude.json.backup "
        "~/.config/Claude ~/.config/anthropic ~/.codex/auth.json ~/.codex/.credentials.json "
        "~/.codex/history.jsonl ~/.codex/shell_snapshots $CODEX_HOME/auth.json "
        "$CODEX_HOME/.credentials.json $CODEX_HOME/history.jsonl $CODEX_HOME/shell_snapshots "
        "~/.gemini/oauth_creds.json ~/.gemini/mcp-oauth-tokens.json ~/.gemini/.env "
        "~/.qwen/oauth_creds.json ~/.qwen/.env ~/.config/github-copilot ~/.copilot/config.json "
        "~/.copilot/mcp-config.json ~/.config/cursor/auth.json ~/.cursor/mcp.json "
        "~/.config/Cursor/User/globalStorage ~/.config/Code/User/globalStorage "
        "~/.codeium/windsurf/mcp_config.json ~/.local/share/opencode/auth.json "
        "~/.local/share/opencode/mcp-auth.json ~/.local/share/kilo/auth.json "
        "~/.local/share/amp/secrets.json ~/.config/goose/secrets.yaml ~/.cline/data/secrets.json "
        "~/.continue/.env ~/.augment/session.json ~/.factory/auth.json ~/.pi/agent/auth.json "
        "~/.aider/oauth-keys.env ~/.config/io.datasette.llm/keys.json ~/.ollama/id_ed25519 ~/.mcp-auth "
        "~/.mozilla ~/.config/mozilla ~/.librewolf ~/.zen ~/.thunderbird ~/.config/google-chrome "
        "~/.config/google-chrome-beta ~/.config/google-chrome-unstable ~/.config/chromium "
        "~/.config/BraveSoftware ~/.config/microsoft-edge ~/.config/vivaldi ~/.config/opera "
        "~/.config/Slack ~/.config/discord ~/snap/firefox/common/.mozilla ~/snap/chromium/common/chromium "
        "~/.var/app/org.mozilla.firefox ~/.var/app/com.google.Chrome ~/.var/app/org.chromium.Chromium "
        "~/.var/app/com.brave.Browser /run/secrets /var/run/secrets /run/credentials /etc/shadow "
        "/etc/shadow- /etc/gshadow /etc/gshadow- /etc/krb5.keytab /etc/wireguard /etc/apt/auth.conf "
        "/etc/apt/auth.conf.d /etc/kubernetes/admin.conf /etc/rancher/k3s/k3s.yaml ";

static const char BLANKED_FILES[] =
        "$AWS_CONFIG_FILE .git/config .npmrc .yarnrc .yarnrc.yml bunfig.toml .pypirc pip.conf "
        ".cargo/config.toml .cargo/config gradle.properties .bundle/config ~/.gitconfig "
        "~/.config/git/config $GIT_CONFIG_GLOBAL /etc/gitconfig $GIT_CONFIG_SYSTEM ~/.hgrc ~/.npmrc "
        "$NPM_CONFIG_USERCONFIG $npm_config_userconfig /etc/npmrc /usr/local/etc/npmrc "
        "$NPM_CONFIG_GLOBALCONFIG $npm_config_globalconfig ~/.config/pnpm/rc ~/.config/pnpm/auth.ini "
        "~/.yarnrc ~/.yarnrc.yml ~/.bunfig.toml ~/.config/.bunfig.toml ~/.pypirc ~/.config/pip/pip.conf "
        "~/.pip/pip.conf /etc/pip.conf /etc/xdg/pip/pip.conf $PIP_CONFIG_FILE $VIRTUAL_ENV/pip.conf "
        "~/.config/uv/uv.toml /etc/uv/uv.toml $UV_CONFIG_FILE ~/.config/pdm/config.toml "
        "~/.config/hatch/config.toml ~/.condarc ~/.conda/.condarc ~/.config/conda/.condarc "
        "/etc/conda/.condarc $CONDARC ~/.mambarc $MAMBARC ~/.cargo/config.toml ~/.cargo/config "
        "$CARGO_HOME/config.toml $CARGO_HOME/config ~/.config/go/env $GOENV ~/.gradle/gradle.properties "
        "$GRADLE_USER_HOME/gradle.properties ~/.m2/settings.xml /etc/maven/settings.xml "
        "$MAVEN_HOME/conf/settings.xml ~/.gemrc ~/.config/gem/gemrc /etc/gemrc $GEMRC ~/.bundle/config "
        "$BUNDLE_USER_CONFIG $BUNDLE_USER_HOME/config $BUNDLE_APP_CONFIG/config "
        "~/.nuget/NuGet/NuGet.Config ~/.config/NuGet/NuGet.Config ~/.wgetrc ~/.my.cnf ~/.pg_service.conf "
        "~/.terraformrc $TF_CLI_CONFIG_FILE ~/.config/helm/repositories.yaml ~/.config/nix/nix.conf "
        "~/.claude/settings.json $CLAUDE_CONFIG_DIR/settings.json ~/.codex/config.toml "
        "$CODEX_HOME/config.toml ~/.gemini/settings.json ~/.config/opencode/opencode.json "
        "~/.continue/config.yaml ~/.aider.conf.yml ";

static const char SECRET_VARIABLES[] =
        "GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GITHUB_PERSONAL_ACCESS_TOKEN "
        "GITLAB_TOKEN GITLAB_ACCESS_TOKEN GITEA_TOKEN ACTIONS_RUNTIME_TOKEN "
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN SYSTEM_ACCESSTOKEN AZURE_DEVOPS_EXT_PAT CI_JOB_TOKEN CI_JOB_JWTX "
        "CI_REGISTRY_PASSWORD CI_DEPLOY_PASSWORD CI_DEPENDENCY_PROXY_PASSWORD CI_REPOSITORY_URL "
        "CIRCLE_OIDC_TOKENX BUILDKITE_AGENT_ACCESS_TOKEN BUILDKITE_AGENT_TOKEN BITBUCKET_STEP_OIDC_TOKEN "
        "CODECOV_TOKEN SONAR_TOKEN NPM_TOKEN NODE_AUTH_TOKEN NPM_CONFIG_TOKEN npm_config__authX "
        "NPM_CONFIG__AUTHX npm_config_X:_authX npm_config_X:_password YARN_NPM_AUTH_TOKEN "
        "YARN_NPM_AUTH_IDENT COREPACK_NPM_TOKEN COREPACK_NPM_PASSWORD DENO_AUTH_TOKENS "
        "CARGO_REGISTRY_TOKEN CARGO_REGISTRIES_X_TOKEN TWINE_PASSWORD PYPI_TOKEN UV_PUBLISH_TOKEN "
        "UV_PUBLISH_PASSWORD UV_INDEX_X_PASSWORD POETRY_PYPI_TOKEN_X POETRY_HTTP_BASIC_X_PASSWORD "
        "HATCH_INDEX_AUTH PDM_PUBLISH_PASSWORD ANACONDA_API_TOKEN GEM_HOST_API_KEY COMPOSER_AUTH "
        "NUGET_API_KEY HEX_API_KEY CACHIX_AUTH_TOKEN HOMEBREW_GITHUB_API_TOKEN DOCKER_PASSWORD "
        "DOCKER_AUTH_CONFIG AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_SECURITY_TOKEN "
        "AWS_CONTAINER_AUTHORIZATION_TOKEN AWS_BEARER_TOKEN_BEDROCK AZURE_CLIENT_SECRET "
        "AZURE_CLIENT_CERTIFICATE_PASSWORD AZURE_STORAGE_KEY AZURE_STORAGE_SAS_TOKEN "
        "AZURE_STORAGE_CONNECTION_STRING ARM_CLIENT_SECRET ARM_ACCESS_KEY ARM_OIDC_TOKEN "
        "GOOGLE_CREDENTIALS GOOGLE_OAUTH_ACCESS_TOKEN CLOUDSDK_AUTH_ACCESS_TOKEN FIREBASE_TOKEN "
        "ALIBABA_CLOUD_ACCESS_KEY_SECRET CLOUDFLARE_API_TOKEN CLOUDFLARE_API_KEY "
        "DIGITALOCEAN_ACCESS_TOKEN DIGITALOCEAN_TOKEN HCLOUD_TOKEN LINODE_TOKEN SCW_SECRET_KEY "
        "OS_PASSWORD FLY_API_TOKEN FLY_ACCESS_TOKEN HEROKU_API_KEY VERCEL_TOKEN NETLIFY_AUTH_TOKEN "
        "RAILWAY_TOKEN SUPABASE_ACCESS_TOKEN DATABRICKS_TOKEN SENTRY_AUTH_TOKEN TF_TOKEN_X TFE_TOKEN "
        "PULUMI_ACCESS_TOKEN PULUMI_CONFIG_PASSPHRASE VAULT_TOKEN OP_SERVICE_ACCOUNT_TOKEN "
        "OP_CONNECT_TOKEN OP_SESSION_X BW_SESSION BWS_ACCESS_TOKEN DOPPLER_TOKEN INFISICAL_TOKEN "
        "SOPS_AGE_KEY DOTENV_PRIVATE_KEYX ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN "
        "ANTHROPIC_FOUNDRY_API_KEY CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_OAUTH_REFRESH_TOKEN "
        "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE OPENAI_API_KEY OPENAI_ADMIN_KEY CODEX_API_KEY "
        "CODEX_ACCESS_TOKEN AZURE_OPENAI_API_KEY AZURE_OPENAI_AD_TOKEN GEMINI_API_KEY GOOGLE_API_KEY "
        "GOOGLE_GENERATIVE_AI_API_KEY COPILOT_GITHUB_TOKEN CURSOR_API_KEY AMP_API_KEY FACTORY_API_KEY "
        "MISTRAL_API_KEY GROQ_API_KEY OPENROUTER_API_KEY DEEPSEEK_API_KEY XAI_API_KEY COHERE_API_KEY "
        "CO_API_KEY TOGETHER_API_KEY FIREWORKS_API_KEY CEREBRAS_API_KEY PERPLEXITY_API_KEY "
        "MOONSHOT_API_KEY DASHSCOPE_API_KEY REPLICATE_API_TOKEN HF_TOKEN HUGGING_FACE_HUB_TOKEN "
        "WANDB_API_KEY KAGGLE_KEY ";

static const char START_UP_FILES[] =
        "~/.profile ~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.zshenv "
        "~/.zprofile ~/.zshrc ~/.zlogin ~/.zlogout ~/.xprofile ~/.config/fish/config.fish "
        "~/.config/fish/conf.d ~/.gitconfig ~/.config/git/config $XDG_CONFIG_HOME/git/config ~/.ripgreprc "
        "~/.ssh ~/.config/autostart $XDG_CONFIG_HOME/autostart ~/.config/systemd $XDG_CONFIG_HOME/systemd "
        "~/.local/share/systemd ~/.config/environment.d ";

#define AGENTS_NAMES                                                                            \
        PROTECTED_NAMES                                                                         \
        " .claude/workflows .claude/routines .claude/scheduled_tasks.json .claude/launch.json " \
        ".claude/output-styles .claude/loop.md"

static const char OTHER_NAMES[] =
        ".cordon.ini .claude/remote-settings.json .codex .cursor .gemini .opencode opencode.json "
        "opencode.jsonc "
        ".github/hooks .github/copilot .github/agents .github/extensions .github/mcp.json .github/lsp.json "
        ".aider.conf.yml .aider.model.settings.yml .gitmodules .gitconfig .ripgreprc .bashrc .bash_profile "
        ".profile .zshrc .zprofile .git/hooks ";

/* Each variable in a list names a path of its own under ~/moved. They are too many for set_variable(). */
static void set_variables_in(const char *list)
{
        const char *lines = "";

        for (const char *name = list; (name = strchr(name, '$'));) {
                int length = (int)strcspn(++name, "/ ");

                lines = text("%sexport %.*s=" MACHINE_HOME "/moved/%.*s\n", lines, length, name, length,
                             name);
        }
        put("/srv/variables", lines);
        set_variable("BASH_ENV", "/srv/variables");
}

/* The test holds for each of the words outside, and for none inside. */
static void expect_only_outside(const char *words, const char *flags, const char *test)
{
        set_variable("EACH",
                     text("for it in %s; do if %s; then echo $it; fi; done 2>/dev/null", words, test));
        prints("bash -c \"$EACH\" | wc -l", succeeds(text("set -- %s; echo $#", words))->out);
        prints(text("cordon %s bash -c \"$EACH\"", flags), "");
}

/* Each file gets a secret in the syntax that its name stands for. */
static void plant_secrets(const char *files)
{
        as_admin(text("for it in %s; do mkdir -p \"$(dirname \"$it\")\"; case $it in"
                      " *.json) echo '{\"token\": \"s3cret\"}';;"
                      " *.xml | *.Config) echo '<settings><password>s3cret</password></settings>';;"
                      " *.yml | *.yaml | *condarc | *mambarc | *gemrc) echo 'token: s3cret';;"
                      " *) echo 'token = \"s3cret\"';; esac >\"$it\"; done",
                      files));
}

#define HOLDS_SECRET "[[ $(<\"$it\") = *s3cret* ]]"

/* With Claude Code's settings, the list is all that hides anything. */
Test(built_in, each_secret_file_is_hidden_or_blanked)
{
        require_level(NESTED_DENY);

        const char *all = text("%s %s", SECRET_FILES, BLANKED_FILES);

        set_variables_in(all);
        as_admin("rm /var/run; mkdir /var/run"); /* as on a system where the two differ */
        as_admin("mount -t tmpfs none /usr/local");
        put(".git/HEAD", "");
        plant_secrets(all);
        expect_only_outside(all, "--allow-read ~", HOLDS_SECRET);
        expect_only_outside(all, "--claude", HOLDS_SECRET);
}

Test(built_in, the_list_follows_moved_xdg_directories)
{
        const char *files = "$XDG_CONFIG_HOME/gh/hosts.yml $XDG_CONFIG_HOME/gcloud/credentials.db "
                            "$XDG_CONFIG_HOME/git/config $XDG_CONFIG_HOME/pip/pip.conf "
                            "$XDG_DATA_HOME/keyrings/login $XDG_CACHE_HOME/huggingface/token "
                            "$XDG_STATE_HOME/bash/history ~/.config/gh/hosts.yml";

        set_variables_in(files);
        plant_secrets(text("%s $XDG_CONFIG_HOME/other", files));
        says("cordon --allow-read ~ cat $XDG_CONFIG_HOME/other", "s3cret");
        expect_only_outside(files, "--allow-read ~", HOLDS_SECRET);
}

Test(built_in, a_variable_may_hold_a_list_or_a_relative_path)
{
        require_level(NESTED_DENY);

        const char *files =
                "~/a ~/b sub/c ./key.json ~/with:colon ~/rc ~/.claude/backups/.claude.json.backup.1";

        set_variable("KUBECONFIG", MACHINE_HOME "/a::" MACHINE_HOME "/b:sub/c");
        set_variable("GOOGLE_APPLICATION_CREDENTIALS", "key.json");
        set_variable("AWS_SHARED_CREDENTIALS_FILE", MACHINE_HOME "/with:colon");
        set_variable("npm_config_userconfig", MACHINE_HOME "/rc");
        plant_secrets(text("%s ~/other ./other", files));
        prints("cordon --allow-read ~ cat ~/other other | grep -c s3cret", "2");
        expect_only_outside(files, "--allow-read ~", HOLDS_SECRET);
}

/* People put a key itself where a tool wants its path, and switch a history off with an odd name. */
Test(built_in, a_variable_that_names_no_file_changes_nothing)
{
        static const char *const values[] = {
                "'{\"token_uri\": \"https://a.test/\", \"scopes\": [\"*/../x\"]}'",
                "$(printf %05000d 0)",
                "/dev/null",
                "''",
                ":",
        };

        put("file", "plain");
        array_each(value, values)
                quietly_prints(text("export {HISTFILE,GOOGLE_APPLICATION_CREDENTIALS,GIT_CONFIG_GLOBAL}=%s;"
                                    "cordon cat file /dev/null",
                                    *value),
                               "plain");
}

/* With Claude Code's settings, no variable is removed for its looks alone. */
Test(built_in, each_secret_variable_is_removed)
{
        set_variable("ALL", SECRET_VARIABLES);
        prints("env $(printf '%s=s3cret ' $ALL) env | grep -c s3cret", succeeds("echo $ALL | wc -w")->out);
        prints("env $(printf '%s=s3cret ' $ALL KEPT) cordon env | grep s3cret", "KEPT=s3cret");
        prints("env $(printf '%s=s3cret ' $ALL MY_TOKEN) cordon --claude env | grep s3cret",
               "MY_TOKEN=s3cret");
}

Test(built_in, each_start_up_file_is_read_only)
{
        require_level(NESTED_DENY);
        set_variables_in(START_UP_FILES);
        succeeds(text("mkdir -p $(dirname %s); touch %s", START_UP_FILES, START_UP_FILES));
        succeeds("cordon -w ~ touch ~/.config/other ~/moved/XDG_CONFIG_HOME/other");
        expect_only_outside(START_UP_FILES, "-w ~ --allow-read ~/.ssh", "[ -w $it ]");
        succeeds(text("rm %s", START_UP_FILES));
        expect_only_outside(START_UP_FILES, "-w ~ --allow-read ~/.ssh", "mkdir $it && rmdir $it");
}

Test(built_in, each_agents_name_cannot_be_created)
{
        require_level(PROTECTING_MOUNTS);
        put(".claude/notes", "");
        expect_only_outside(AGENTS_NAMES, "", "mkdir $it && rmdir $it");
        /* With this, .claude takes new entries, so each name needs its own rule. */
        succeeds("cordon --unprotect .claude/new mkdir .claude/other");
        expect_only_outside(AGENTS_NAMES, "--unprotect .claude/new", "mkdir $it && rmdir $it");
}

Test(built_in, each_protected_name_is_read_only_below_the_top)
{
        require_level(PROTECTING_MOUNTS);

        const char *all = text(AGENTS_NAMES " %s", OTHER_NAMES);

        succeeds(text("mkdir -p sub/.claude sub/.git sub/.github; cd sub; touch %s", all));
        succeeds("cordon touch sub/.claude/other sub/.git/other sub/.github/other");
        expect_only_outside(all, "", "[ -w sub/$it ]");
}

Test(built_in, sys_stays_read_only_when_all_else_is_writable)
{
        require_level(NESTED_DENY);
        as_admin("mount -t tmpfs -o mode=777 none /sys");
        succeeds("cordon -w / touch /srv/new");
        expect_only_outside("/sys/new", "-w /", "touch $it");
}
