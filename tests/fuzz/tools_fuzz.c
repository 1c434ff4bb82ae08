/* Whatever other tools' settings hold, they allow only single hosts and ports, and their secrets are found.
 */
#include "fuzz.h"
#include "secrets/dotenv.h"
#include "secrets/masks.h"
#include "secrets/secret_scan.h"
#include "tools/formats.h"
#include "tools/registries.h"

/* The fuzzer can't spell this one by chance: an input that holds its first byte is not used with it. */
#define PLANTED "\1planted-secret"

static const struct origin origin = { LAYER_USER, SAMPLE_FILE };

static void check_entries(const struct entries *entries, struct span text, bool is_verbatim)
{
        unsigned lines = 1, previous = 1;

        for (size_t i = 0; i < text.length; i++)
                lines += text.data[i] == '\n';
        vector_each(entry, &entries->list) {
                require(entry->line >= previous && entry->line <= lines);
                require(!is_verbatim || holds(text, entry->value));
                require(!strpbrk(entry->key, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
                previous = entry->line;
        }
}

static void check_registries(struct span text, const char *tool, format_reader *reader)
{
        scoped_policy policy = { .place = SAMPLE_PLACE };
        bool is_verbatim = reader != format_git; /* which removes quotes and escapes */
        struct error error;
        scoped_tool_config tool_config = { .policy = &policy, .error = &error };

        require(policy_add(&policy, ALLOW_REGISTRY, span_of(tool), &origin, &error) == 0);
        tool_config.rule = policy_rule(&policy, ALLOW_REGISTRY);
        entries_read(&tool_config.entries, "/nonexistent/" SAMPLE_FILE, text, reader);
        check_entries(&tool_config.entries, text, is_verbatim);

        files_hold("", span_of(""));
        require(registries_allow(&tool_config) == 0);
        policy_each(rule, policy.rules[ALLOW_DOMAIN]) {
                require(rule->host.port && rule->host.kind != HOST_ANY);
                require(rule->host.kind != HOST_RANGE || rule->host.range.bits == 128);
                require(rule->host.kind != HOST_SUBDOMAINS || !is_verbatim || holds(text, "https://*."));
        }
        /* A URL may hold a password. */
        vector_each(warning, &policy.warnings)
                require(!strstr(*warning, "://"));
}

static void check_finds(struct span text, bool is_netrc, bool is_git)
{
        secret_matches matches = { 0 };
        const char *last = text.data;

        require((is_git ? find_in_git_config(text, &matches) : find_in_settings(text, is_netrc, &matches)) ==
                0);
        vector_each(find, &matches) {
                require(find->value.length && lies_in(find->value, find->blank) &&
                        lies_in(find->blank, text));
                require(find->blank.data >= last);
                last = find->blank.data;
        }
        vector_free(&matches);
}

/* A fake keeps the file's length, so that git's stat cache and a reader's offsets hold. */
static void check_dotenv(struct span text, const char *name)
{
        scoped_vector secret_matches matches = { 0 };
        scoped_buffer faked = { 0 };

        require(dotenv_find(name, text, &matches) == 0);
        vector_each(find, &matches)
                require(find->value.length && lies_in(find->value, text));
        dotenv_fake(text, &matches, &faked);
        require(buffer_span(&faked).length == text.length);
        require(matches.count || !text.length || !memcmp(buffer_span(&faked).data, text.data, text.length));
}

/* A secret among any other text is shown to the command nowhere, and its fake token is. */
static void check_masking(struct span text, const char *rule, const char *before, const char *after)
{
        scoped_policy policy = { .place = SAMPLE_PLACE };
        scoped_plan plan = { .policy = &policy };
        scoped_masks masks = { 0 };
        scoped_buffer file = { 0 };
        struct error error;

        buffer_printf(&file, "%s", before);
        buffer_add_span(&file, text);
        buffer_printf(&file, "%s", after);
        files_hold("/nonexistent/", buffer_span(&file));
        require(policy_add(&policy, SECRET_FILE, span_of(rule), &origin, &error) == 0);

        int outcome = masks_plan(&masks, &plan, &policy, &error);
        if (outcome == -E2BIG || outcome == -ENOTSUP)
                return;
        require(outcome == 0 && masks.files.count == 1 && masks.secrets.count);
        require(!holds(*masks.files.items[0].shown, PLANTED));
        vector_each(secret, &masks.secrets)
                require(holds(secret->shown, secret->fake_token.data));
}

/* Whatever a secret's command prints, the value is a part of it that fits in a header, or stays as it was. */
static void check_command_output(struct span text)
{
        scoped_policy policy = { .place = SAMPLE_PLACE };
        scoped_plan plan = { .policy = &policy };
        scoped_masks masks = { 0 };
        struct secret old;
        struct error error;

        require(policy_add(&policy, SECRET_COMMAND, span_of("T@a.test true"), &origin, &error) == 0);
        require(secret_store_keep(&masks.secret_store, span_of(PLANTED), &old, &error) == 0);
        old.rule = policy_rule(&policy, SECRET_COMMAND);
        require(vector_push(&masks.secrets, old) == 0);

        struct secret_source source = { .rule = old.rule, .end = 1 };
        int outcome = source_update(&masks, &plan, &source, text, &error);
        struct span value = masks.secrets.items[0].real;
        require(outcome > 0 ? value.length && memmem(text.data, text.length, value.data, value.length)
                            : span_is(value, PLANTED));
        require(!span_has(value, '\n') && !span_has(value, '\r') && !span_has(value, '\0'));
}

/* A copy is made by replacing values, so they must come in order, and stay within a line. */
static void check_settings(struct span text)
{
        const char *last = text.data;

        for (struct setting_scan scan = { .rest = text }; setting_scan_next(&scan);) {
                require(scan.key.length && lies_in(scan.key, text) && scan.key.data >= last);
                require(!scan.value.length ||
                        (lies_in(scan.value, text) && scan.value.data >= scan.key.data + scan.key.length));
                require(!span_has(scan.value, '\n'));
                last = scan.value.length ? scan.value.data + scan.value.length : scan.key.data;
        }
}

void fuzz_tools(struct span text)
{
        check_settings(text);
        check_command_output(text);
        check_registries(text, "pip", format_python_ini);
        check_registries(text, "cargo", format_toml);
        check_registries(text, "conda", format_yaml);
        check_registries(text, "yarn", format_yarnrc);
        check_registries(text, "go", format_ini);
        check_registries(text, "git", format_git);
        check_registries(text, "maven", format_xml);
        check_registries(text, "gradle", format_script);
        check_finds(text, false, false);
        check_finds(text, true, false);
        check_finds(text, false, true);
        check_dotenv(text, ".env");
        check_dotenv(text, ".env.example");
        if (span_has(text, *PLANTED))
                return;
        check_masking(text, "/nonexistent/.npmrc@a.test", "", "\n//a.test/:_authToken=" PLANTED "\n");
        check_masking(text, "/nonexistent/.netrc@a.test", "", "\nx machine a.test password " PLANTED "\n");
        check_masking(text, "/nonexistent/key@a.test duplicates extract=t=(\\S*)", "t=" PLANTED "\n",
                      PLANTED);
}
