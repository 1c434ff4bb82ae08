/* Every line of the built-in layers, each by its effect. The lists are kept apart from those on purpose. */
#include "workspace.h"

static const char SECRET_FILES[] =
        "~/.ssh /etc/ssh/ssh_host_rsa_key /etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key "
        "~/.gnupg $GNUPGHOME ~/.password-store ~/.local/share/keyrings ~/.local/share/kwalletd ~/.netrc "
        "~/.pgpass ~/.vault-token ~/.git-credentials ~/.config/git/credentials "
        "$XDG_CONFIG_HOME/git/credentials ~/.config/gh $XDG_CONFIG_HOME/gh $GH_CONFIG_DIR ~/.config/hub "
        "~/.config/glab-cli ~/.aws $AWS_SHARED_CREDENTIALS_FILE $AWS_WEB_IDENTITY_TOKEN_FILE ~/.azure "
        "~/.config/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS ~/.oci ~/.config/doctl "
        "~/.terraform.d/credentials.tfrc.json ~/.kube $KUBECONFIG ~/.docker/config.json "
        "$DOCKER_CONFIG/config.json ~/.config/containers/auth.json $XDG_RUNTIME_DIR/containers/auth.json "
        "~/.cargo/credentials ~/.cargo/credentials.toml $CARGO_HOME/credentials "
        "$CARGO_HOME/credentials.toml ~/.gem/credentials ~/.cache/huggingface/token ~/.local/share/cordon "
        "$XDG_DATA_HOME/cordon ~/.claude/.credentials.json $CLAUDE_CONFIG_DIR/.credentials.json "
        "~/.claude.json ~/.codex/auth.json $CODEX_HOME/auth.json ~/.gemini/oauth_creds.json "
        "~/.config/github-copilot ~/.config/cursor/auth.json ~/.mozilla ~/.config/mozilla ~/.thunderbird "
        "~/.config/google-chrome ~/.config/chromium ~/.config/BraveSoftware ~/.config/microsoft-edge "
        "~/snap/firefox/common/.mozilla ~/snap/chromium/common/chromium ~/.var/app/org.mozilla.firefox "
        "/run/secrets /etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- ";

static const char SECRET_VARIABLES[] =
        "GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GITLAB_TOKEN "
        "ACTIONS_RUNTIME_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN SYSTEM_ACCESSTOKEN CI_JOB_TOKEN CI_JOB_JWTX "
        "CI_REGISTRY_PASSWORD CI_DEPLOY_PASSWORD CI_DEPENDENCY_PROXY_PASSWORD CI_REPOSITORY_URL "
        "CIRCLE_OIDC_TOKENX BUILDKITE_AGENT_ACCESS_TOKEN NPM_TOKEN NODE_AUTH_TOKEN YARN_NPM_AUTH_TOKEN "
        "CARGO_REGISTRY_TOKEN CARGO_REGISTRIES_X_TOKEN TWINE_PASSWORD PYPI_TOKEN UV_PUBLISH_TOKEN "
        "GEM_HOST_API_KEY DOCKER_PASSWORD DOCKER_AUTH_CONFIG AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY "
        "AWS_SESSION_TOKEN AWS_SECURITY_TOKEN AWS_CONTAINER_AUTHORIZATION_TOKEN AWS_BEARER_TOKEN_BEDROCK "
        "AZURE_CLIENT_SECRET ARM_CLIENT_SECRET ARM_ACCESS_KEY GOOGLE_CREDENTIALS "
        "CLOUDSDK_AUTH_ACCESS_TOKEN CLOUDFLARE_API_TOKEN CLOUDFLARE_API_KEY DIGITALOCEAN_ACCESS_TOKEN "
        "VAULT_TOKEN TF_TOKEN_X ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN "
        "OPENAI_API_KEY AZURE_OPENAI_API_KEY GEMINI_API_KEY GOOGLE_API_KEY MISTRAL_API_KEY GROQ_API_KEY "
        "OPENROUTER_API_KEY DEEPSEEK_API_KEY XAI_API_KEY COHERE_API_KEY HF_TOKEN HUGGING_FACE_HUB_TOKEN ";

static const char START_UP_FILES[] =
        "~/.profile ~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.zshenv "
        "~/.zprofile ~/.zshrc ~/.zlogin ~/.zlogout ~/.xprofile ~/.config/fish/config.fish "
        "~/.config/fish/conf.d ~/.gitconfig ~/.config/git/config $XDG_CONFIG_HOME/git/config ~/.ripgreprc "
        "~/.ssh ~/.config/autostart $XDG_CONFIG_HOME/autostart ~/.config/systemd $XDG_CONFIG_HOME/systemd "
        "~/.local/share/systemd ~/.config/environment.d ";

static const char OTHER_NAMES[] =
        ".codex .cursor .gemini .gitmodules .gitconfig .ripgreprc .bashrc .bash_profile .profile .zshrc "
        ".zprofile .git/config ";

/* Each variable in a list names a path of its own under ~/moved. */
static void set_variables_in(const char *list)
{
        for (const char *name = list; (name = strchr(name, '$'));) {
                int length = (int)strcspn(++name, "/ ");

                set_variable(text("%.*s", length, name), text(MACHINE_HOME "/moved/%.*s", length, name));
        }
}

/* The test holds for each of the words outside, and for none inside. */
static void expect_only_outside(const char *words, const char *flags, const char *test)
{
        set_variable("EACH",
                     text("for it in %s; do if %s; then echo $it; fi; done 2>/dev/null", words, test));
        prints("bash -c \"$EACH\" | wc -l", succeeds(text("echo %s | wc -w", words))->out);
        prints(text("cordon %s bash -c \"$EACH\"", flags), "");
}

Test(built_in, each_secret_file_is_hidden_or_blanked)
{
        const char *all = text("%s /var/run/secrets ~/.npmrc $NPM_CONFIG_USERCONFIG ~/.pypirc .git/config",
                               SECRET_FILES);

        set_variables_in(all);
        as_admin("rm /var/run; mkdir /var/run"); /* as on a system where the two differ */
        as_admin(text(
                "mkdir -p $(dirname %s); touch .git/HEAD; for it in %s; do echo 'token = s3cret' >$it; done",
                all, all));
        expect_only_outside(all, "", "[[ $(<$it) = *s3cret* ]]");
}

Test(built_in, each_secret_variable_is_removed)
{
        set_variable("ALL", SECRET_VARIABLES);
        prints("export $(printf '%s=s3cret ' $ALL); env | grep -c s3cret",
               succeeds("echo $ALL | wc -w")->out);
        prints("export $(printf '%s=s3cret ' $ALL KEPT); cordon env | grep s3cret", "KEPT=s3cret");
}

Test(built_in, each_start_up_file_is_read_only)
{
        set_variables_in(START_UP_FILES);
        succeeds(text("mkdir -p $(dirname %s); touch %s", START_UP_FILES, START_UP_FILES));
        succeeds("cordon -w ~ touch ~/.config/other ~/moved/XDG_CONFIG_HOME/other");
        expect_only_outside(START_UP_FILES, "-w ~ --allow-read ~/.ssh", "[ -w $it ]");
        succeeds(text("rm %s", START_UP_FILES));
        expect_only_outside(START_UP_FILES, "-w ~ --allow-read ~/.ssh", "mkdir $it && rmdir $it");
}

Test(built_in, each_agents_name_cannot_be_created)
{
        put(".claude/notes", "");
        expect_only_outside(PROTECTED_NAMES, "", "mkdir $it && rmdir $it");
}

Test(built_in, each_protected_name_is_read_only_below_the_top)
{
        const char *all = text(PROTECTED_NAMES " %s", OTHER_NAMES);

        succeeds(text("mkdir -p sub/.claude sub/.git; cd sub; touch %s", all));
        succeeds("cordon touch sub/.claude/other sub/.git/other");
        expect_only_outside(all, "", "[ -w sub/$it ]");
}

Test(built_in, sys_stays_read_only_when_all_else_is_writable)
{
        as_admin("mount -t tmpfs -o mode=777 none /sys");
        succeeds("cordon -w / touch /srv/new");
        expect_only_outside("/sys/new", "-w /", "touch $it");
}
