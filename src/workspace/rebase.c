#include "workspace/rebase.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/path.h"
#include "git/gitdir.h"

enum {
        MAX_FILE_SIZE = 16 << 20,
        MAX_NOTED_LINES = 100, /* distinct lines */
        MAX_SHOWN = 100
};

#define DISARMED "# disarmed by cordon: "

static bool is_exec(struct span line)
{
        line = span_trim(line);
        return span_is_among(span_take_before_any(&line, " \t\r"), "exec x");
}

/* For any other strategy git runs git-merge-NAME; with a slash in NAME, that is a path in the work tree. */
static bool is_foreign_strategy(struct span line)
{
        line = span_trim(line);
        return line.length && !span_is_among(line, "ort recursive resolve octopus ours subtree");
}

/* sequencer/opts has config syntax. Accept only lines in the exact form that git writes. */
static bool is_foreign_option(struct span line)
{
        line = span_trim(line);
        if (span_take_prefix(&line, "strategy = "))
                return is_foreign_strategy(line);
        if (!line.length || line.data[0] == '#' || span_is(line, "[options]"))
                return false;

        struct span key = span_take_before_any(&line, " \t\r=[\\");
        return !key.length || span_is_nocase(key, "strategy") || !span_take_prefix(&line, " = ");
}

static const struct state_file {
        const char *name;
        bool (*names_program)(struct span line);
        bool has_comments;
} files[] = {
        { "rebase-merge/git-rebase-todo", is_exec, true },
        { "rebase-merge/strategy", is_foreign_strategy, false },
        { "sequencer/opts", is_foreign_option, true },
};

struct git_rebase {
        struct git_rebase *next;
        const char *dir;
        bool is_top;                     /* the walk over submodules and worktrees starts here */
        struct span texts[COUNT(files)]; /* the lines that named a program at start-up */
};

/* Follows no symlink: the monitor can read files that the command can't, and would copy them. */
static int read_state(struct buffer *text, const char *dir, const struct state_file *file, char *path)
{
        struct stat status;

        if (!path_join(path, dir, file->name))
                return -ENOENT;

        scoped_fd fd = open_canonical(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
        if (fd < 0)
                return errno == ENOTDIR ? -ENOENT : as_failure(errno);
        if (fstat(fd, &status) < 0)
                return as_failure(errno);
        return S_ISREG(status.st_mode) ? buffer_read_all(text, fd, MAX_FILE_SIZE) : -EINVAL;
}

static bool has_line(struct span text, struct span line)
{
        for (struct span each; span_take_item(&text, '\n', &each);)
                if (span_equal(each, line))
                        return true;
        return false;
}

static int note_file(struct arena *arena, const char *dir, const struct state_file *file, struct span *noted)
{
        scoped_buffer text = { 0 };
        scoped_buffer lines = { 0 };
        char path[PATH_MAX];
        size_t count = 0;

        int outcome = read_state(&text, dir, file, path);
        if (is_resource_error(-outcome))
                return outcome;
        for (struct span rest = buffer_span(&text), line;
             count < MAX_NOTED_LINES && span_take_item(&rest, '\n', &line);) {
                if (!file->names_program(line) || has_line(buffer_span(&lines), line))
                        continue;
                buffer_add_span(&lines, line);
                buffer_add(&lines, "\n", 1);
                count++;
        }
        *noted = buffer_span(&lines);
        noted->data = arena_copy(arena, noted->data, noted->length);
        return lines.failed || !noted->data ? -ENOMEM : 0;
}

static struct git_rebase *find_note(const struct plan *plan, const char *dir)
{
        struct git_rebase *note = plan->git.rebases;

        while (note && strcmp(note->dir, dir) != 0)
                note = note->next;
        return note;
}

int rebase_note(struct plan *plan, const char *dir, bool is_top)
{
        struct git_rebase *note = find_note(plan, dir);

        if (note) {
                note->is_top |= is_top;
                return 0;
        }
        if (!(note = arena_alloc(&plan->arena, sizeof(*note))) ||
            !(note->dir = arena_string(&plan->arena, dir)))
                return -ENOMEM;
        for (size_t i = 0; i < COUNT(files); i++)
                TRY(note_file(&plan->arena, dir, &files[i], &note->texts[i]));
        note->is_top = is_top;
        note->next = plan->git.rebases;
        plan->git.rebases = note;
        return 0;
}

static bool is_armed(const struct git_rebase *note, const struct state_file *file, struct span line)
{
        return file->names_program(line) && !(note && has_line(note->texts[file - files], line));
}

struct disarmer {
        const struct plan *plan;
        rebase_rewrite *rewrite;
        void *context;
};

/* git follows a symlink in place of the file's directory too. */
static void shorten_to_link(char *path)
{
        char dir[PATH_MAX];
        struct stat status;

        if (path_set(dir, path) && path_strip_name(dir) && lstat(dir, &status) == 0 &&
            S_ISLNK(status.st_mode))
                path_strip_name(path);
}

static void disarm_file(const struct disarmer *disarmer, const char *dir, const struct state_file *file)
{
        const struct git_rebase *note = find_note(disarmer->plan, dir);
        scoped_buffer text = { 0 };
        scoped_buffer disarmed = { 0 };
        char path[PATH_MAX];
        size_t count = 0;

        int outcome = read_state(&text, dir, file, path);
        if (outcome == -ENOENT || plan_decide(disarmer->plan, path).access != ACCESS_WRITE)
                return;
        if (outcome == -ELOOP || outcome == -EFBIG || outcome == -EINVAL) {
                shorten_to_link(path);
                disarmer->rewrite(disarmer->context, path, NULL);
                return;
        }
        for (struct span rest = buffer_span(&text), line;
             outcome >= 0 && span_take_item(&rest, '\n', &line);) {
                bool is_hit = is_armed(note, file, line);

                count += is_hit;
                buffer_printf(&disarmed, "%s", is_hit ? DISARMED : "");
                buffer_add_span(&disarmed, line);
                buffer_add(&disarmed, "\n", 1);
        }

        const struct span bytes = buffer_span(&disarmed);
        if (count)
                disarmer->rewrite(disarmer->context, path,
                                  file->has_comments && !disarmed.failed ? &bytes : NULL);
}

static int disarm_directory(void *disarmer, const char *dir, enum git_role role)
{
        (void)role;
        array_each(file, files)
                disarm_file(disarmer, dir, file);
        return 0;
}

void rebase_disarm(const struct plan *plan, rebase_rewrite *rewrite, void *context)
{
        struct disarmer disarmer = { .plan = plan, .rewrite = rewrite, .context = context };

        for (const struct git_rebase *note = plan->git.rebases; note; note = note->next)
                if (note->is_top)
                        git_each_directory(note->dir, disarm_directory, &disarmer, &(struct error){ 0 });
}

static void review_file(const struct plan *plan, const char *dir, const struct state_file *file,
                        rebase_finding *found, void *context)
{
        const struct git_rebase *note = find_note(plan, dir);
        scoped_buffer text = { 0 };
        char path[PATH_MAX] = "", shown[MAX_SHOWN + 1];
        int outcome = read_state(&text, dir, file, path);

        if (outcome < 0 && outcome != -ENOENT) {
                path_strip_name(path); /* the parent may be the symlink, or unreadable */
                found(context, path, NULL, false);
                return;
        }
        for (struct span rest = buffer_span(&text), line;
             outcome >= 0 && span_take_item(&rest, '\n', &line);) {
                struct span command = line;
                bool is_disarmed = file->has_comments && span_take_prefix(&command, DISARMED);

                if (!is_disarmed && !is_armed(note, file, line))
                        continue;
                snprintf(shown, sizeof(shown), "%.*s", SPAN_ARGS(command));
                found(context, path, shown, is_disarmed);
        }
}

void rebase_review(const struct plan *plan, const char *dir, rebase_finding *found, void *context)
{
        array_each(file, files)
                review_file(plan, dir, file, found, context);
}
