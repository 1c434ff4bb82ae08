#include "git/gitscopes.h"

#include <pwd.h>

#include "base/path.h"
#include "base/probe.h"
#include "git/gitenv.h"

enum {
        MAX_INCLUDE_DEPTH = 10, /* git's own limit: it fails on the next file */
        MAX_INCLUDES = 1000
};

/* The install prefix of the first git on PATH: the parent of its bin directory. */
static int find_prefix(char *prefix, struct error *error)
{
        const char *search = getenv("PATH");
        char dir[PATH_MAX], program[PATH_MAX];

        for (struct span rest = span_of(search ? search : ""), item; span_take_item(&rest, ':', &item);)
                if (span_to_string(item, dir, sizeof(dir)) && dir[0] == '/' &&
                    path_join(program, dir, "git") && FOUND(probe_access(program, X_OK, error)))
                        return FOUND(probe_resolve(program, prefix, error)) && path_strip_name(prefix) &&
                               path_strip_name(prefix);
        return false;
}

static int find_home(struct span name, const char *own, char *home, struct error *error)
{
        char user[LOGIN_NAME_MAX];

        if (!name.length)
                return own && path_set(home, own);

        /* Start-up avoids NSS elsewhere, for speed. Here the answer must match git's, which uses it. */
        errno = 0;

        const struct passwd *account = span_to_string(name, user, sizeof(user)) ? getpwnam(user) : NULL;
        TRY(probe(account, error));
        return account && account->pw_dir[0] == '/' && path_set(home, account->pw_dir);
}

int git_expand_path(const char *value, const char *home, const char *relative_to, char *path,
                    struct error *error)
{
        struct span rest = span_of(value);

        span_take_prefix(&rest, GIT_OPTIONAL);
        if (span_take_prefix(&rest, "~"))
                return FOUND(find_home(span_take_before_any(&rest, "/"), home, path, error)) &&
                       path_append(path, rest.data + strspn(rest.data, "/"));
        if (span_take_prefix(&rest, "%(prefix)/") && rest.data[0] != '/')
                return FOUND(find_prefix(path, error)) && path_append(path, rest.data);
        return rest.data[0] == '/' ? path_set(path, rest.data)
                                   : rest.length && relative_to && path_join(path, relative_to, rest.data);
}

static int visit_config(const struct git_config_walk *walk, const char *path, unsigned depth);

/* `from` is the including file, or NULL for the environment. */
static int visit_include(const struct git_config_walk *walk, const char *from, const char *value,
                         unsigned depth)
{
        char dir[PATH_MAX] = "", included[PATH_MAX];

        if (!value || !*value)
                return 0;
        if (++*walk->includes > MAX_INCLUDES)
                return fail(walk->error, ELOOP,
                            "%s leads to more than %d included files; does it include itself?",
                            from ? from : "git's environment", MAX_INCLUDES);
        if (from && path_set(dir, from))
                path_strip_name(dir);
        if (strlen(value) + (*value == '/' ? 0 : strlen(dir) + 1) >= PATH_MAX)
                return fail(walk->error, ENAMETOOLONG, "%s includes a path that is too long",
                            from ? from : "git's environment");
        /* For an include, git takes ":(optional)" as part of the file name: includes are optional anyway. */
        if (strncmp(value, GIT_OPTIONAL, strlen(GIT_OPTIONAL))
                    ? FOUND(git_expand_path(value, walk->home, from ? dir : NULL, included, walk->error))
                    : from && path_join(included, dir, value))
                return visit_config(walk, included, depth + 1);
        return 0;
}

static int visit_parsed(const struct git_config_walk *walk, const char *path, const struct git_config *config,
                        unsigned depth)
{
        unsigned unused = 0, *conditions = walk->conditions ? walk->conditions : &unused;

        TRY(walk->visit(walk->context, path, config, depth > 0));
        vector_each(entry, &config->entries) {
                bool has_condition = git_entry_is(entry, "includeif.*.path");

                if (depth > MAX_INCLUDE_DEPTH || !(has_condition || git_entry_is(entry, "include.path")))
                        continue;
                has_condition |= entry->spaced_value != NULL; /* depends on git's version */
                *conditions += has_condition;
                TRY(visit_include(walk, path, entry->value, depth));
                TRY(visit_include(walk, path, entry->spaced_value, depth));
                *conditions -= has_condition;
        }
        return 0;
}

void git_config_cache_clear(struct git_config_cache *cache)
{
        while (cache->count)
                git_config_free(&cache->files[--cache->count].config);
}

static int visit_config(const struct git_config_walk *walk, const char *path, unsigned depth)
{
        struct git_config_cache *cache = walk->cache;
        scoped_git_config config = { 0 };

        for (size_t i = 0; i < cache->count; i++)
                if (!strcmp(cache->files[i].path, path))
                        return visit_parsed(walk, path, &cache->files[i].config, depth);
        TRY(git_probe_config(&config, path, walk->error));
        if (cache->count == COUNT(cache->files))
                return visit_parsed(walk, path, &config, depth);

        const char *copy = arena_string(&config.arena, path);
        if (!copy)
                return fail_memory(walk->error);

        struct cached_git_config *file = &cache->files[cache->count++];
        *file = (struct cached_git_config){ .path = copy, .config = config };
        config = (struct git_config){ 0 };
        return visit_parsed(walk, path, &file->config, depth);
}

int git_each_environment_config(const struct git_config_walk *walk)
{
        scoped_git_config config = { 0 };

        return git_config_from_environment(&config) < 0 ? fail_memory(walk->error)
                                                        : visit_parsed(walk, NULL, &config, 0);
}

int git_each_config(const struct git_config_walk *walk, const char *path)
{
        return visit_config(walk, path, 0);
}

int git_each_global_config(const struct git_config_walk *walk)
{
        struct git_config_cache *cache = walk->cache;
        char path[PATH_MAX];

        if (!cache->knows_prefix && !FOUND(find_prefix(cache->prefix, walk->error)))
                cache->prefix[0] = '\0';
        cache->knows_prefix = true;

        /* Visit all, whichever the variables select now: the user's next shell may set them differently. */
        const char *const files[][2] = {
                { "/etc", "gitconfig" },
                { strcmp(cache->prefix, "/usr") != 0 ? cache->prefix : NULL, "etc/gitconfig" },
                { walk->directory, getenv("GIT_CONFIG_SYSTEM") },
                { walk->home, ".config/git/config" },
                { getenv("XDG_CONFIG_HOME"), "git/config" },
                { walk->home, ".gitconfig" },
                { walk->directory, getenv("GIT_CONFIG_GLOBAL") },
        };

        array_each(file, files) {
                const char *dir = (*file)[0] ? (*file)[0] : "", *name = (*file)[1];

                if (name && *name && (*dir == '/' || *name == '/') && path_join(path, dir, name))
                        TRY(git_each_config(walk, path));
        }
        return 0;
}
