#include "tools/proxies.h"

#include <stdio.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/variables.h"
#include "plan/homes.h"
#include "plan/system.h"
#include "policy/request.h"
#include "secrets/masks.h"
#include "secrets/pem.h"
#include "tools/formats.h"

enum {
        MAX_FILE_SIZE = 4 << 20,
        MAX_CA_FILES = 16, /* these three bound what a command can write into a project's settings */
        MAX_GIT_KEYS = 64,
        MAX_GIT_KEY_LENGTH = 512,
        MAX_KEYS = 4
};

enum key_kind {
        KEY_PROXY,
        KEY_CA_FILE,
        KEY_CA_TEXT
};

/* A path starts with /, ~, a variable, or else at the project. The last file and the last line count. */
static const struct tool {
        const char *files;
        struct key {
                const char *names;
                enum key_kind kind;
                const char *variables; /* that outrank it. NULL if none does: then the file is replaced */
        } keys[MAX_KEYS];
        bool nests; /* an indented key means something else */
} tools[] = {
        /* clang-format off */
{ "/etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc $NPM_CONFIG_GLOBALCONFIG $npm_config_globalconfig "
  "~/.config/pnpm/rc ~/.npmrc $NPM_CONFIG_USERCONFIG $npm_config_userconfig .npmrc", {
        { "proxy", KEY_PROXY, "NPM_CONFIG_PROXY npm_config_proxy" },
        { "https-proxy", KEY_PROXY, "NPM_CONFIG_HTTPS_PROXY npm_config_https_proxy" },
        { "cafile", KEY_CA_FILE, "npm_config_cafile" },
        { "ca ca[]", KEY_CA_TEXT, "npm_config_cafile" } } },
{ "~/.yarnrc.yml .yarnrc.yml", {
        { "httpProxy", KEY_PROXY, "YARN_HTTP_PROXY" },
        { "httpsProxy", KEY_PROXY, "YARN_HTTPS_PROXY" },
        { "httpsCaFilePath", KEY_CA_FILE, "YARN_HTTPS_CA_FILE_PATH" },
        { "caFilePath", KEY_CA_FILE, "YARN_CA_FILE_PATH" } }, .nests = true },
/* Yarn 1 has variables, but later versions stop at any that they don't know. */
{ "~/.yarnrc", { { "proxy", KEY_PROXY }, { "https-proxy", KEY_PROXY }, { "cafile", KEY_CA_FILE } } },
{ "/etc/xdg/pip/pip.conf /etc/pip.conf ~/.pip/pip.conf ~/.config/pip/pip.conf $XDG_CONFIG_HOME/pip/pip.conf "
  "$VIRTUAL_ENV/pip.conf $PIP_CONFIG_FILE", {
        { "proxy", KEY_PROXY, "PIP_PROXY" },
        { "cert", KEY_CA_FILE, "PIP_CERT" } } },
{ "~/.cargo/config.toml ~/.cargo/config $CARGO_HOME/config.toml $CARGO_HOME/config .cargo/config.toml", {
        { "http.proxy", KEY_PROXY, "CARGO_HTTP_PROXY" },
        { "http.cainfo", KEY_CA_FILE, "CARGO_HTTP_CAINFO" } } },
{ "~/.curlrc ~/.config/curlrc $XDG_CONFIG_HOME/curlrc $CURL_HOME/.curlrc", {
        { "proxy x", KEY_PROXY }, { "cacert", KEY_CA_FILE } } },
{ "~/.wgetrc $WGETRC", {
        { "http_proxy http-proxy", KEY_PROXY },
        { "https_proxy https-proxy", KEY_PROXY },
        { "ca_certificate ca-certificate", KEY_CA_FILE } } },
        /* clang-format on */
};

struct finder {
        struct tool_proxies *proxies;
        struct plan *plan;
        struct error *error;
        struct file_id {
                dev_t device;
                ino_t inode;
        } ca_files[2][MAX_CA_FILES]; /* by whether the settings that name them are the user's own */
        size_t ca_file_counts[2], git_keys;
        unsigned conditions;  /* git's includeIf */
        bool has_met_planted; /* what a planted git config includes is the command's choice too */
};

static const struct key *key_of(const struct tool *tool, const struct setting_scan *scan)
{
        char full[64];

        snprintf(full, sizeof(full), "%.*s.%.*s", SPAN_ARGS(scan->section), SPAN_ARGS(scan->key));
        array_each(key, tool->keys)
                if (key->names && !(tool->nests && scan->is_indented) &&
                    (span_is_among(scan->key, key->names) || span_is_among(span_of(full), key->names)))
                        return key;
        return NULL;
}

/* A leading ~/, and npm's and Yarn's ${NAME}. A command must not have a variable copied into its bundle. */
static const char *expand(const struct finder *finder, struct span value, bool is_own, struct buffer *text)
{
        const char *home = finder->plan->policy->place.home;
        char variable[128];

        if (home && span_take_prefix(&value, "~/"))
                buffer_printf(text, "%s/", home);
        for (struct span name; value.length;) {
                if (is_own && span_take_prefix(&value, "${") && span_take_item(&value, '}', &name)) {
                        const char *found =
                                span_to_string(span_take_identifier(&name), variable, sizeof(variable))
                                        ? getenv(variable)
                                        : NULL;

                        buffer_printf(text, "%s", found ? found : "");
                } else if (span_take(&value, 1, &name)) {
                        buffer_add_span(text, name);
                }
        }
        return buffer_string(text);
}

/* Whether no command, of this run or an earlier one, can have chosen what is at the path. */
static int is_users_own(const struct finder *finder, const char *path)
{
        const struct exposure exposure = { .place = &finder->plan->policy->place,
                                           .trees = EXPOSED_PROGRAMS | EXPOSED_RECORDED,
                                           .writable = &finder->plan->writable };

        return !FOUND(could_be_planted(&exposure, path, finder->error));
}

static int is_visible(const struct finder *finder, const char *path, char *canonical)
{
        return FOUND(probe_resolve(path, canonical, finder->error)) && !system_owns(canonical) &&
               plan_decide(finder->plan, canonical).access >= ACCESS_READ;
}

/* --- Proxies --- */

static bool same_text(const char *a, const char *b)
{
        return a && b ? !strcmp(a, b) : a == b;
}

/* Returns the port that stands for a proxy: PROXY_PORT if the text names none that cordon can use. */
static int port_for(struct finder *finder, const char *text)
{
        struct tool_proxies *proxies = finder->proxies;
        struct proxy_url url;
        size_t index = 0;

        if (!*text || span_is_among(span_of(text), "false null") ||
            !FOUND(probe_outcome(proxy_url_parse(&url, span_of(text), &finder->plan->arena, finder->error),
                                 finder->error)) ||
            url.kind == PROXY_NONE)
                return PROXY_PORT;
        for (const struct proxy_url *known = proxies->urls; index < proxies->count; index++, known++)
                if (known->kind == url.kind && known->has_tls == url.has_tls &&
                    target_equal(&known->target, &url.target) && same_text(known->user, url.user) &&
                    same_text(known->password, url.password))
                        break;
        if (index == MAX_TOOL_PROXIES)
                return fail(finder->error, E2BIG,
                            "your tools' settings name more than the limit of %d proxies; remove some",
                            MAX_TOOL_PROXIES);
        proxies->urls[index] = url;
        proxies->count += index == proxies->count;
        return PROXY_PORT + 1 + (int)index;
}

/* Sets NAME=VALUE in a list. Without `replaces`, an earlier value stays. */
static int assign(struct finder *finder, string_list *list, struct span name, const char *value,
                  bool replaces)
{
        const char *assignment = arena_printf(&finder->plan->arena, "%.*s=%s", SPAN_ARGS(name), value);

        if (!assignment)
                return fail_memory(finder->error);
        vector_each(each, list)
                if (span_equal(variable_name(*each), name)) {
                        *each = replaces ? assignment : *each;
                        return 0;
                }
        return vector_push(list, assignment) < 0 ? fail_memory(finder->error) : 0;
}

struct inner_url {
        char text[sizeof("http://127.0.0.1:65535")];
};

static struct inner_url inner_url(int port)
{
        struct inner_url url;

        snprintf(url.text, sizeof(url.text), "http://127.0.0.1:%u", (uint16_t)port);
        return url;
}

/* Returns the port. A proxy that isn't the user's own choice is never connected to. */
static int take_proxy(struct finder *finder, string_list *list, struct span name, const char *url,
                      bool is_own)
{
        int port = is_own ? port_for(finder, url) : PROXY_PORT;

        TRY(port);
        if (name.length)
                TRY(assign(finder, list, name, inner_url(port).text, is_own || !*url));
        return port;
}

/* The last of the key's variables, which is the one that cordon sets. */
static struct span variable_of(const struct key *key)
{
        const char *names = key->variables ? key->variables : "", *space = strrchr(names, ' ');

        return span_of(space ? space + 1 : names);
}

/* --- CAs --- */

static bool needs_cas(const struct policy *policy)
{
        return policy_may_have_network(policy) || policy_rule(policy, HOST_PORT);
}

/* Several tools tend to name one file, often the system's, and each root costs OpenSSL time. */
static int is_new_ca_file(struct finder *finder, const char *path, bool is_own)
{
        struct stat status;
        size_t count = finder->ca_file_counts[is_own];

        if (count == MAX_CA_FILES || !FOUND(probe_stat(path, &status, finder->error)))
                return false;
        for (const struct file_id *known = finder->ca_files[is_own]; count--; known++)
                if (known->device == status.st_dev && known->inode == status.st_ino)
                        return false;
        finder->ca_files[is_own][finder->ca_file_counts[is_own]++] =
                (struct file_id){ status.st_dev, status.st_ino };
        return !FOUND(roots_is_system_bundle(path, finder->error));
}

/* The command gets them all, as its tool had them outside. The proxy trusts only the user's own. */
static int take_ca(struct finder *finder, enum key_kind kind, const char *value, bool is_own)
{
        struct roots *roots = &finder->plan->masks->roots;
        char path[PATH_MAX], canonical[PATH_MAX];
        scoped_buffer text = { 0 };

        if (kind == KEY_CA_TEXT) {
                for (struct span rest = span_of(value), byte; rest.length; buffer_add_span(&text, byte))
                        if (span_take_prefix(&rest, "\\n"))
                                byte = span_of("\n");
                        else
                                span_take(&rest, 1, &byte);
        } else {
                if (!path_join(path, finder->plan->policy->place.workdir, value) ||
                    !FOUND(is_new_ca_file(finder, path, is_own)))
                        return 0;
                is_own = is_own && value[0] == '/' && FOUND(is_users_own(finder, path));
                if ((!is_own && !FOUND(is_visible(finder, path, canonical))) ||
                    !FOUND(probe_read(&text, path, MAX_FILE_SIZE, finder->error)))
                        return 0;
        }
        pem_copy_certificates(is_own ? &roots->certificates : &roots->for_command, buffer_span(&text));
        return text.failed ? fail_memory(finder->error) : 0;
}

/* --- Files --- */

/* Root can read more than its command can. */
static int may_copy(const struct finder *finder, const char *canonical)
{
        const struct plan *plan = finder->plan;
        struct stat status;

        return !plan->level.is_landlock_only && plan_decide(plan, canonical).access == ACCESS_READ &&
               FOUND(probe_stat(canonical, &status, finder->error)) &&
               status.st_mode & (status.st_uid == plan->policy->place.user.uid ? S_IRUSR : S_IROTH);
}

/* Shows the file with other values: `ports` has one for each of the tool's keys. */
static int replace_file(struct finder *finder, const struct tool *tool, const char *canonical,
                        struct span text, const int *ports)
{
        struct plan *plan = finder->plan;
        const struct masked_file *masked = masks_file(plan, canonical);
        bool has_bundle = policy_terminates_tls(plan->policy) && !plan->level.is_landlock_only;
        struct setting_scan scan = { .rest = masked ? *masked->shown : text, .section = { "", 0 } };
        struct span rest = scan.rest, before;
        scoped_buffer copy = { 0 };

        while (setting_scan_next(&scan)) {
                const struct key *key = key_of(tool, &scan);

                if (!key || !scan.value.length ||
                    (key->kind == KEY_PROXY ? !ports[key - tool->keys] : !has_bundle))
                        continue;
                span_take(&rest, (size_t)(scan.value.data - rest.data), &before);
                span_take(&rest, scan.value.length, NULL);
                buffer_add_span(&copy, before);
                buffer_printf(&copy, "%s",
                              key->kind == KEY_PROXY ? inner_url(ports[key - tool->keys]).text
                                                     : ROOTS_BUNDLE);
        }
        if (!copy.failed && (!buffer_length(&copy) || (!masked && !FOUND(may_copy(finder, canonical)))))
                return 0;
        buffer_add_span(&copy, rest);
        vector_each(mount, &plan->view.mounts)
                if (!masked && !strcmp(mount->path, canonical))
                        return 0; /* two of the tool's paths lead to this file */

        struct span *shown = masked ? masked->shown : arena_alloc(&plan->arena, sizeof(*shown));
        struct mount mount = { arena_string(&plan->arena, canonical), MOUNT_TEXT, ACCESS_READ,
                               .bytes = shown };
        const char *bytes = arena_copy(&plan->arena, buffer_span(&copy).data, buffer_length(&copy));
        if (copy.failed || !shown || !mount.path || !bytes ||
            (!masked && vector_push(&plan->view.mounts, mount) < 0))
                return fail_memory(finder->error);
        *shown = (struct span){ bytes, buffer_length(&copy) };
        return 0;
}

static int take_setting(struct finder *finder, const struct key *key, struct span value, bool is_own)
{
        string_list *variables = &finder->plan->env.redirections;
        scoped_buffer text = { 0 };

        if (!expand(finder, value, is_own, &text))
                return fail_memory(finder->error);
        if (key->kind == KEY_PROXY)
                return take_proxy(finder, variables, variable_of(key), buffer_string(&text), is_own);
        /* Only so that it is set: environment.c knows where the bundle is. */
        if (key->variables && policy_terminates_tls(finder->plan->policy))
                TRY(assign(finder, variables, variable_of(key), ROOTS_BUNDLE, true));
        return take_ca(finder, key->kind, buffer_string(&text), is_own);
}

static int read_file(struct finder *finder, const struct tool *tool, const char *path)
{
        scoped_buffer text = { 0 };
        char canonical[PATH_MAX];
        int ports[MAX_KEYS] = { 0 };
        bool has_key = false, is_own = false;

        if (home_lacks(finder->plan, path) || !FOUND(probe_access(path, R_OK, finder->error)) ||
            !FOUND(is_visible(finder, path, canonical)) ||
            !FOUND(probe_read(&text, canonical, MAX_FILE_SIZE, finder->error)))
                return 0;
        for (struct setting_scan scan = { .rest = buffer_span(&text), .section = { "", 0 } };
             setting_scan_next(&scan);) {
                const struct key *key = key_of(tool, &scan);

                if (!key || (key->kind != KEY_PROXY && !needs_cas(finder->plan->policy)))
                        continue;
                is_own = has_key ? is_own : FOUND(is_users_own(finder, path));
                has_key = true;
                TRY(ports[key - tool->keys] = take_setting(finder, key, scan.value, is_own));
        }
        return has_key && !tool->keys[0].variables
                       ? replace_file(finder, tool, canonical, buffer_span(&text), ports)
                       : 0;
}

static bool locate(const struct place *place, struct span where, char *path)
{
        const char *start = span_take_prefix(&where, "~/") ? place->home : place->project;
        char text[128];

        if (span_take_prefix(&where, "$")) {
                start = span_to_string(span_take_identifier(&where), text, sizeof(text)) ? getenv(text)
                                                                                         : NULL;
                span_take_prefix(&where, "/");
        }
        return start && start[0] == '/' && span_to_string(where, text, sizeof(text)) &&
               path_join(path, start, text);
}

static int read_tool(struct finder *finder, const struct tool *tool)
{
        char path[PATH_MAX], name[64];
        struct span item;

        for (struct span rest = span_of(tool->files); span_take_item(&rest, ' ', &item);)
                if (locate(&finder->plan->policy->place, item, path))
                        TRY(read_file(finder, tool, path));
        /* The caller's own values of these don't reach the command; see variable_is_callers_proxy(). */
        array_each(key, tool->keys)
                for (struct span rest =
                             span_of(key->variables && key->kind == KEY_PROXY ? key->variables : "");
                     span_take_item(&rest, ' ', &item) && span_to_string(item, name, sizeof(name));) {
                        const char *value = getenv(name);

                        if (value && *value)
                                TRY(take_setting(finder, key, span_of(value), true));
                }
        return 0;
}

/* --- git --- */

static int take_git_entry(struct finder *finder, const struct git_entry *entry, bool is_own)
{
        struct plan *plan = finder->plan;
        scoped_buffer text = { 0 };

        if (git_entry_is(entry, "http.sslcainfo")) {
                if (!expand(finder, span_of(entry->value), false, &text))
                        return fail_memory(finder->error);
                return needs_cas(plan->policy) ? take_ca(finder, KEY_CA_FILE, buffer_string(&text), is_own)
                                               : 0;
        }

        const char *key = git_entry_key(entry, &plan->arena);
        if (!key)
                return fail_memory(finder->error);
        /* The key goes into the environment, and a URL with an @ may hold a password. */
        if (strpbrk(key, "@=") || strlen(key) > MAX_GIT_KEY_LENGTH || ++finder->git_keys > MAX_GIT_KEYS)
                return 0;
        return take_proxy(finder, &plan->env.git_settings, span_of(key), entry->value, is_own);
}

static int visit_git_config(void *context, const char *path, const struct git_config *config,
                            bool is_included)
{
        static const char *const keys[] = { "http.proxy", "http.*.proxy", "remote.*.proxy", "http.sslcainfo",
                                            NULL };
        struct finder *finder = context;
        char canonical[PATH_MAX];
        bool has_key = false, has_include = false;

        finder->has_met_planted &= is_included;
        vector_each(entry, &config->entries) {
                has_key |= git_entry_is_among(entry, keys);
                has_include |= !strncmp(entry->section, "include", strlen("include"));
        }
        if (path && (has_key || has_include) && !FOUND(is_users_own(finder, path)))
                finder->has_met_planted = true;
        if (!has_key || (path && !FOUND(is_visible(finder, path, canonical))))
                return 0;
        vector_each(entry, &config->entries)
                if (entry->value && git_entry_is_among(entry, keys))
                        TRY(take_git_entry(finder, entry, !finder->has_met_planted && !finder->conditions));
        return 0;
}

static int read_git(struct finder *finder)
{
        struct plan *plan = finder->plan;
        const struct git_config_walk walk = { .home = plan->policy->place.home,
                                              .includes = &(size_t){ 0 },
                                              .context = finder,
                                              .visit = visit_git_config,
                                              .error = finder->error,
                                              .conditions = &finder->conditions,
                                              .cache = &plan->git.cache };
        char path[PATH_MAX];

        TRY(git_each_global_config(&walk));
        vector_each(config, &plan->git.configs) {
                *walk.includes = 0;
                TRY(git_each_config(&walk, *config));
        }
        if (!plan->git.configs.count && path_join(path, plan->policy->place.project, ".git/config"))
                TRY(git_each_config(&walk, path));
        return git_each_environment_config(&walk);
}

int tool_proxies_find(struct tool_proxies *proxies, struct plan *plan, struct error *error)
{
        struct finder finder = { .proxies = proxies, .plan = plan, .error = error };

        if (policy_number(plan->policy, NET) == NET_HOST)
                return 0;
        array_each(tool, tools)
                TRY(read_tool(&finder, tool));
        return read_git(&finder);
}

const struct proxy_url *tool_proxies_at(const struct tool_proxies *proxies, uint16_t port)
{
        return port > PROXY_PORT && (size_t)(port - PROXY_PORT) <= proxies->count
                       ? &proxies->urls[port - PROXY_PORT - 1]
                       : NULL;
}
