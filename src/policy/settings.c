#include "policy/settings.h"

#include <ctype.h>

#include "base/text.h"

/* clang-format off */
const struct setting settings[SETTING_COUNT] = {
[ALLOW_WRITE] = { "allow-write", 'w', VALUE_GLOB, "PATH", LIST | WIDENS, DOOR_WRITE,
        "make PATH writable, and readable", "Files" },
[DENY_WRITE] = { "deny-write", 0, VALUE_GLOB, "PATH", LIST | NARROWS, DOOR_WRITE,
        "keep PATH read-only, whatever allows it" },
[ALLOW_READ] = { "allow-read", 0, VALUE_GLOB, "PATH", LIST | WIDENS, DOOR_READ,
        "show PATH although it, or its folder, is hidden" },
[DENY_READ] = { "deny-read", 0, VALUE_GLOB, "PATH", LIST | NARROWS, DOOR_READ,
        "hide PATH" },
[TMPFS] = { "tmpfs", 0, VALUE_PATH, "DIR", LIST | WIDENS, DOOR_WRITE,
        "replace DIR by an empty, private, writable one" },
[OVERLAY] = { "overlay", 0, VALUE_PATH, "DIR", LIST | WIDENS, 0,
        "make DIR writable, but throw the changes away" },
[CACHE] = { "cache", 0, VALUE_VARIABLE, "NAME", LIST | WIDENS, DOOR_WRITE,
        "set NAME to a folder kept for this project's runs" },
[CONFIG_DIR] = { "config-dir", 0, VALUE_VARIABLE, "NAME", LIST | WIDENS, DOOR_READ | DOOR_WRITE,
        "the same, but hidden from other runs: for a login" },
[CREATE_DIR] = { "create-dir", 0, VALUE_PATH, "DIR", LIST | WIDENS, DOOR_WRITE,
        "create DIR first, so that a rule can allow it" },
[DEVICE] = { "device", 0, VALUE_GLOB, "PATH", LIST | WIDENS, EVERY_DOOR,
        "add a node of the host's to /dev" },

[UNPROTECT] = { "unprotect", 0, VALUE_PATH, "PATH", LIST | WIDENS, DOOR_WRITE,
        "lift the built-in protection of PATH", "Protected files: hooks, editors' and agents' settings" },
[ALLOW_GIT_CONFIG] = { "allow-git-config", 0, VALUE_SWITCH, NULL, WIDENS, DOOR_WRITE,
        "lift it for every repository's config" },
[PROTECT_NAME] = { "protect-name", 0, VALUE_NAME, "NAME", LIST | NARROWS, DOOR_WRITE,
        "also protect NAME wherever it is found" },
[SEARCH_DEPTH] = { "search-depth", 0, VALUE_DEPTH, "N", WIDENS, DOOR_WRITE,
        "how deep to look for those, and repositories" },

[ALLOW_DOMAIN] = { "allow-domain", 'a', VALUE_HOST, "HOST[:PORT]", LIST | WIDENS, DOOR_NETWORK,
        "reach a host, *.host, an address or a CIDR", "Network" },
[DENY_DOMAIN] = { "deny-domain", 0, VALUE_HOST, "HOST[:PORT]", LIST | NARROWS, DOOR_NETWORK,
        "refuse one, whatever allows it; also * and *:22" },
[DENY_REASON] = { "deny-reason", 0, VALUE_REASON, "'HOST TEXT'", LIST, 0,
        "what to tell a client that this deny rule stops" },
[DENY_ADDRESS] = { "deny-address", 0, VALUE_RANGE, "CIDR|private", LIST | NARROWS, DOOR_NETWORK,
        "refuse allowed names that resolve to these" },
[ALLOW_REGISTRY] = { "allow-registry", 0, VALUE_WORD, "TOOL", LIST | WIDENS, DOOR_NETWORK,
        "reach the registries that you have set for TOOL" },
[NET] = { "net", 0, VALUE_CHOICE, "socketpair|veth|host", WIDENS, DOOR_NETWORK | DOOR_ISOLATION,
        "loopback only, a real eth0, or no filter at all" },
[PUBLISH] = { "publish", 0, VALUE_PORT_PAIR, "[HOSTPORT:]PORT", LIST | WIDENS, DOOR_NETWORK,
        "offer a server inside on the host's loopback" },
[HOST_PORT] = { "host-port", 0, VALUE_PORT, "PORT", LIST | WIDENS, DOOR_NETWORK,
        "offer the host's localhost:PORT inside" },
[PARENT_PROXY] = { "parent-proxy", 0, VALUE_PROXY, "URL", WIDENS, DOOR_NETWORK,
        "connect out through this proxy, or `none`" },
[PARENT_HTTPS_PROXY] = { "parent-https-proxy", 0, VALUE_PROXY, "URL", WIDENS, DOOR_NETWORK,
        "the same, for all but plain HTTP" },
[NO_PROXY] = { "no-proxy", 0, VALUE_TEXT, "LIST", WIDENS, DOOR_NETWORK,
        "hosts to reach without the parent proxy" },
[HTTP_PROXY_PORT] = { "http-proxy-port", 0, VALUE_PORT, "PORT", WIDENS, DOOR_NETWORK,
        "let your own HTTP proxy on the host decide" },
[SOCKS_PROXY_PORT] = { "socks-proxy-port", 0, VALUE_PORT, "PORT", WIDENS, DOOR_NETWORK,
        "let your own SOCKS5 proxy on the host decide" },
[UNIX_SOCKETS] = { "unix-sockets", 0, VALUE_CHOICE, "none|private|all", WIDENS, DOOR_NETWORK | DOOR_ISOLATION,
        "none, the command's own, or the host's too" },
[ALLOW_UNIX_SOCKET] = { "allow-unix-socket", 0, VALUE_PATH, "PATH", LIST | WIDENS, DOOR_NETWORK | DOOR_ISOLATION,
        "reach this socket of the host's" },
[ASK] = { "ask", 0, VALUE_SWITCH, NULL, WIDENS, DOOR_NETWORK,
        "ask about hosts that no rule covers" },
[STRICT_ALLOWLIST] = { "strict-allowlist", 0, VALUE_SWITCH, NULL, NARROWS, DOOR_NETWORK,
        "never ask" },

[DENY_ENV] = { "deny-env", 0, VALUE_VARIABLE, "NAME", LIST | NARROWS, DOOR_READ,
        "remove a variable, or several: 'AWS_*'", "What the command inherits" },
[KEEP_ENV] = { "keep-env", 0, VALUE_VARIABLE, "NAME", LIST | WIDENS, DOOR_READ,
        "keep one that would be removed" },
[CLEAR_ENV] = { "clear-env", 0, VALUE_SWITCH, NULL, NARROWS, DOOR_READ,
        "remove all but PATH, HOME, TERM and the like" },
[ENV] = { "env", 0, VALUE_ASSIGNMENT, "NAME=VALUE", LIST | WIDENS, 0,
        "set a variable" },
[GIT_SAFE_DIRECTORY] = { "git-safe-directory", 0, VALUE_PATH, "DIR", LIST | WIDENS, 0,
        "let git use a repository that another user owns" },
[KEEP_FD] = { "keep-fd", 0, VALUE_DESCRIPTOR, "N", LIST | WIDENS | PER_COMMAND, EVERY_DOOR,
        "pass descriptor N on" },

[ISOLATION] = { "isolation", 0, VALUE_CHOICE, "full|weak-proc", WIDENS, DOOR_READ | DOOR_ISOLATION,
        "the weakest level to accept", "Isolation" },
[WEAK_PROC] = { "weak-proc", 0, VALUE_SWITCH, NULL, WIDENS, DOOR_READ | DOOR_ISOLATION,
        "use a container's /proc if a fresh one is refused" },
[WITHOUT_LANDLOCK] = { "without-landlock", 0, VALUE_SWITCH, NULL, WIDENS, DOOR_WRITE | DOOR_ISOLATION,
        "accept a kernel that has no Landlock" },
[ALLOW_NESTING] = { "allow-nesting", 0, VALUE_SWITCH, NULL, WIDENS, DOOR_WRITE | DOOR_ISOLATION,
        "let the command make sandboxes of its own" },

[TIMEOUT] = { "timeout", 0, VALUE_DURATION, "DURATION", WIDENS | PER_COMMAND, 0,
        "end the command after that long: 90s, 10m, 1h30m", "Limits" },
[MEMORY] = { "memory", 0, VALUE_SIZE, "SIZE", WIDENS, 0,
        "use no more memory than this, such as 2G" },
[PIDS] = { "pids", 0, VALUE_COUNT, "N", WIDENS, 0,
        "have no more processes and threads at once" },
[CPUS] = { "cpus", 0, VALUE_CPUS, "N", WIDENS, 0,
        "use no more processors' time, such as 1.5" },
[TMP_SIZE] = { "tmp-size", 0, VALUE_SIZE, "SIZE", WIDENS, 0,
        "keep no more in /tmp, tmpfs and overlays" },

[EXCLUDE_COMMAND] = { "exclude-command", 0, VALUE_TEXT, "PATTERN", LIST | WIDENS | PER_COMMAND, EVERY_DOOR,
        "run a simple command like 'docker *' outside", "Agents' shells" },
[UNSANDBOXED] = { "unsandboxed", 0, VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "ask on the terminal, then run this one outside" },
[DENY_UNSANDBOXED] = { "deny-unsandboxed", 0, VALUE_SWITCH, NULL, NARROWS | PER_COMMAND, EVERY_DOOR,
        "forbid that" },
[CLAUDE_HOOK] = { "claude-hook", 0, VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "be the hook that sandboxes Claude Code's Bash" },
[HOOK_DENY] = { "hook-deny", 0, VALUE_TEXT, "PATTERN", LIST | NARROWS | PER_COMMAND, 0,
        "have the hook refuse such a command" },
[HOOK_ASK] = { "hook-ask", 0, VALUE_TEXT, "PATTERN", LIST | NARROWS | PER_COMMAND, 0,
        "have it ask about one" },
[HOOK_PROMPT] = { "hook-prompt", 0, VALUE_SWITCH, NULL, NARROWS | PER_COMMAND, 0,
        "have it approve nothing by itself" },
[HOOK_OFF] = { "hook-off", 0, VALUE_SWITCH, NULL, WIDENS | PER_COMMAND, EVERY_DOOR,
        "have it sandbox nothing" },

[PRESET] = { "preset", 0, VALUE_WORD, "NAME", LIST | WIDENS, 0,
        "add what a tool needs; see --list-presets", "Settings" },
[SETTINGS] = { "settings", 's', VALUE_TEXT, "FILE", LIST | FLAG_ONLY, 0,
        "read cordon's INI, srt's JSON or Claude Code's" },
[CLAUDE] = { "claude", 0, VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "find and read Claude Code's settings" },
[PROFILE] = { "profile", 0, VALUE_WORD, "NAME", LIST | FLAG_ONLY, 0,
        "also apply the [profile NAME] sections" },
[NO_DEFAULTS] = { "no-defaults", 0, VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "drop your own file and the built-in defaults" },
[LOCK] = { "lock", 0, VALUE_CHOICE, "network|read|write|isolation", LIST | MANAGED_ONLY, 0,
        "let only this file open that door" },

[SESSION] = { "session", 0, VALUE_TEXT, "NAME", FLAG_ONLY, 0,
        "run in a sandbox that stays; start it if need be", "Sessions" },
[IDLE_TIMEOUT] = { "idle-timeout", 0, VALUE_DURATION, "DURATION", WIDENS | PER_COMMAND, 0,
        "end a session that long after its last command" },
[SESSIONS] = { "sessions", 0, VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "list your sessions" },
[STOP] = { "stop", 0, VALUE_TEXT, "NAME", FLAG_ONLY, 0,
        "end one, and all that runs in it" },
[SERVE] = { "serve", 0, VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "run the commands that come over --control-fd" },

[COMMAND] = { "command", 'c', VALUE_TEXT, "STRING", FLAG_ONLY, 0,
        "run STRING with the shell", "Running" },
[CHDIR] = { "chdir", 'C', VALUE_TEXT, "DIR", FLAG_ONLY, 0,
        "act as if started in DIR" },
[USER] = { "user", 0, VALUE_TEXT, "USER[:GROUP]", FLAG_ONLY, 0,
        "for root: run as USER, not the directory's owner" },
[EVENTS] = { "events", 0, VALUE_PATH, "FILE", WIDENS, 0,
        "append one JSON line for each decision" },
[CONTROL_FD] = { "control-fd", 0, VALUE_DESCRIPTOR, "N", FLAG_ONLY, 0,
        "take new domain lists, and answers, from N" },
[DEBUG] = { "debug", 'd', VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "print the policy and each decision on stderr" },

[REPORT] = { "report", 0, VALUE_SWITCH, NULL, 0, 0,
        "watch files and calls too; always summarise", "Refusals" },
[QUIET] = { "quiet", 'q', VALUE_SWITCH, NULL, WIDENS | PER_COMMAND, 0,
        "print no summary of them" },
[IGNORE_REFUSAL] = { "ignore-refusal", 0, VALUE_TEXT, "'[COMMAND => ]TEXT'", LIST | WIDENS | PER_COMMAND, 0,
        "leave out those whose target holds TEXT" },
[LEARN] = { "learn", 0, VALUE_PATH, "FILE", FLAG_ONLY, 0,
        "add to FILE the rules that would have helped" },

[SHOW_POLICY] = { "show-policy", 0, VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "print the rules in force, and where each is from", "Instead of running a command" },
[EXPLAIN] = { "explain", 0, VALUE_TEXT, "PATH|HOST:PORT", FLAG_ONLY, 0,
        "print the verdict and the rule behind it" },
[DOCTOR] = { "doctor", 0, VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "try each thing that cordon needs here" },
[JSON] = { "json", 0, VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "print any of those as JSON" },
[TRUST] = { "trust", 0, VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "accept what this project's settings allow" },
[LIST_PRESETS] = { "list-presets", 0, VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "list the presets" },
[HELP] = { "help", 'h', VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "print this help" },
[VERSION] = { "version", 'V', VALUE_SWITCH, NULL, FLAG_ONLY, 0,
        "print the version" },
};
/* clang-format on */

int setting_find(struct span name, struct error *error)
{
        const struct setting *nearest = NULL;
        char typed[64];

        if (!span_to_string(name, typed, sizeof(typed)))
                return fail(error, EINVAL, "unknown setting \"%.*s...\"", (int)smaller(name.length, 40),
                            name.data);
        for (char *letter = typed; *letter; letter++)
                *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
        array_each(setting, settings)
                if (!strcmp(typed, setting->name))
                        return (int)(setting - settings);

        array_each(setting, settings)
                if (!nearest || text_distance(typed, setting->name) < text_distance(typed, nearest->name))
                        nearest = setting;
        if (nearest && text_is_near(text_distance(typed, nearest->name), nearest->name))
                return fail(error, EINVAL, "unknown setting \"%.*s\"; did you mean \"%s\"?", SPAN_ARGS(name),
                            nearest->name);
        return fail(error, EINVAL, "unknown setting \"%.*s\"; cordon --help lists them", SPAN_ARGS(name));
}
