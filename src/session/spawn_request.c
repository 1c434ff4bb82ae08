#include "session/spawn_request.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

void spawn_request_free(struct spawn_request *spawn)
{
        fd_list_close(&spawn->owned);
        vector_free(&spawn->environment);
        arena_free(&spawn->arena);
}

bool spawn_request_passes(const struct spawn_request *spawn, unsigned number)
{
        for (size_t i = 0; i < spawn->launch.params.passed_count; i++)
                if (spawn->launch.params.numbers[i] == number)
                        return true;
        return false;
}

static int pass(struct spawn_request *spawn, int fd, unsigned number, struct error *error)
{
        if (spawn_request_passes(spawn, number))
                return fail(error, EINVAL, "descriptor %u is given twice", number);
        if (!launch_pass(&spawn->launch, fd, number))
                return fail(error, EMFILE, "a command can be passed at most %d descriptors", MAX_PASSED);
        return 0;
}

int spawn_request_pass(struct spawn_request *spawn, int fd, unsigned number, struct error *error)
{
        if (fd < 0)
                return fail_errno(error, "cannot open descriptor %u", number);
        spawn->owned.fds[spawn->owned.count++] = fd;
        return pass(spawn, fd, number, error);
}

static int read_strings(struct spawn_request *spawn, const json_t *array, const char *name,
                        const char *const **list, struct error *error)
{
        const char **strings = arena_alloc(&spawn->arena, (json_array_size(array) + 1) * sizeof(*strings));
        bool is_valid = json_is_array(array);

        if (!strings)
                return fail_memory(error);
        for (size_t i = 0; i < json_array_size(array); i++)
                is_valid &= (strings[i] = json_get_string(json_array_get(array, i), &spawn->arena)) != NULL;
        *list = strings;
        return is_valid ? 0
                        : fail(error, EINVAL, "\"%s\" must be an array of strings, with no NUL byte", name);
}

static bool are_between(const json_t *array, json_int_t min, json_int_t max)
{
        bool are = !array || json_is_array(array);

        for (size_t i = 0; i < json_array_size(array); i++)
                are &= json_is_between(json_array_get(array, i), min, max);
        return are;
}

static bool read_signals(const json_t *array, sigset_t *set)
{
        sigemptyset(set);
        for (size_t i = 0; i < json_array_size(array); i++)
                sigaddset(set, (int)json_integer_value(json_array_get(array, i)));
        return are_between(array, 1, NSIG - 1);
}

/* Call before anything can fail, or the next line would get this line's descriptors. */
static void take_descriptors(struct spawn_request *spawn, const json_t *message, struct wire *wire)
{
        size_t named = json_array_size(json_object_get(message, "fds")) +
                       json_is_true(json_object_get(message, "terminal"));

        while (spawn->owned.count < named && wire->arrived.count)
                spawn->owned.fds[spawn->owned.count++] = wire_take_fd(wire);
}

static int read_descriptors(struct spawn_request *spawn, const json_t *numbers, struct error *error)
{
        struct launch *launch = &spawn->launch;
        const int *next = spawn->owned.fds;

        if (!are_between(numbers, 0, UINT16_MAX))
                return fail(error, EINVAL, "\"fds\" must be an array of numbers from 0 to %d", UINT16_MAX);
        if (spawn->owned.count < json_array_size(numbers) + launch->params.has_terminal)
                return fail(error, EBADF, "fewer descriptors arrived than the message names");
        if (launch->params.has_terminal)
                launch->terminal = *next++;
        for (size_t i = 0; i < json_array_size(numbers); i++)
                TRY(pass(spawn, *next++, (unsigned)json_integer_value(json_array_get(numbers, i)), error));
        return 0;
}

static int read_input(struct spawn_request *spawn, const json_t *input, struct error *error)
{
        scoped_buffer bytes = { 0 };

        if (!json_get_bytes(input, &bytes))
                return fail(error, EINVAL, "\"input\" must be a string");

        scoped_fd file = memfd_create("input", MFD_CLOEXEC);
        if (file < 0 || buffer_write(&bytes, file) < 0 || lseek(file, 0, SEEK_SET) < 0)
                return fail_errno(error, "cannot store the input");
        return spawn_request_pass(spawn, take_fd(&file), STDIN_FILENO, error);
}

int read_terminal_size(const json_t *object, struct winsize *size, struct error *error)
{
        if (!json_is_between(json_object_get(object, "rows"), 1, UINT16_MAX) ||
            !json_is_between(json_object_get(object, "columns"), 1, UINT16_MAX))
                return fail(error, ERANGE, "\"rows\" and \"columns\" must be numbers from 1 to %d",
                            UINT16_MAX);
        *size = (struct winsize){ .ws_row = (uint16_t)message_number(object, "rows"),
                                  .ws_col = (uint16_t)message_number(object, "columns") };
        return 0;
}

static int read_streams(struct spawn_request *spawn, const json_t *pty, const json_t *window,
                        struct error *error)
{
        struct launch_params *params = &spawn->launch.params;
        struct winsize size;

        if (window && (!json_is_between(window, 1, INT_MAX) || !(spawn->captures || pty)))
                return fail(error, EINVAL,
                            "\"window\" must be a number from 1 to %d, with \"capture\" or \"pty\"", INT_MAX);
        spawn->window = (size_t)json_integer_value(window);
        if (params->has_own_stdin && spawn_request_passes(spawn, STDIN_FILENO))
                return fail(error, EINVAL,
                            "\"stdin\" can't be combined with \"input\", or with 0 in \"fds\"");
        if (!pty)
                return 0;
        TRY(read_terminal_size(pty, &size, error));
        for (unsigned number = 0; number <= STDERR_FILENO; number++)
                if (params->has_terminal || spawn_request_passes(spawn, number))
                        return fail(error, EINVAL,
                                    "\"pty\" can't be combined with \"terminal\", \"input\", or 0, 1 or 2 in "
                                    "\"fds\"");
        params->rows = size.ws_row;
        params->columns = size.ws_col;
        return 0;
}

static int read_additions(struct spawn_request *spawn, const json_t *added, struct error *error)
{
        TRY(read_strings(spawn, added, "add_env", &spawn->added, error));
        for (const char *const *each = spawn->added; *each; each++)
                if (**each == '=' || !strchr(*each, '='))
                        return fail(error, EINVAL, "each string in \"add_env\" must be NAME=VALUE");
        return 0;
}

int spawn_request_read(struct spawn_request *spawn, json_t *message, struct wire *wire, struct error *error)
{
        json_t *argv, *cwd = NULL, *env = NULL, *fds = NULL, *input = NULL, *hosts = NULL, *blocked = NULL,
                      *ignored = NULL, *added = NULL, *pty = NULL, *window = NULL;
        struct launch *launch = &spawn->launch;
        struct inheritance *inheritance = &launch->params.inheritance;
        json_int_t timeout = launch->params.timeout, mask = inheritance->umask,
                   files = (json_int_t)inheritance->descriptors.rlim_cur;
        int captures = false, has_terminal = false, foreground = true, has_stdin = false;
        json_error_t problem;
        const char *type;

        take_descriptors(spawn, message, wire);
        if (json_unpack_ex(message, &problem, JSON_STRICT,
                           "{ss sI so s?o s?o s?o s?o s?b s?I s?o s?b s?b s?I s?I s?o s?o s?o s?b s?o s?o}",
                           "type", &type, "id", &spawn->id, "argv", &argv, "cwd", &cwd, "env", &env, "fds",
                           &fds, "input", &input, "capture", &captures, "timeout", &timeout, "allow", &hosts,
                           "terminal", &has_terminal, "foreground", &foreground, "umask", &mask, "open_files",
                           &files, "blocked", &blocked, "ignored", &ignored, "add_env", &added, "stdin",
                           &has_stdin, "pty", &pty, "window", &window) < 0)
                return fail(error, EINVAL, "not a command to spawn: %s", problem.text);
        if (timeout < 0 || timeout > INT_MAX || mask < 0 || mask > 0777 || files < 0 ||
            !read_signals(blocked, &inheritance->blocked) || !read_signals(ignored, &inheritance->ignored))
                return fail(error, ERANGE, "a timeout, umask, limit or signal is out of range");
        launch->params.timeout = (unsigned)timeout;
        launch->params.has_terminal = has_terminal;
        launch->params.foreground = foreground;
        launch->params.has_own_stdin = has_stdin;
        inheritance->umask = (mode_t)mask;
        inheritance->descriptors.rlim_cur = (rlim_t)files;
        spawn->captures = captures;
        spawn->message = message;

        TRY(read_strings(spawn, argv, "argv", &launch->arguments, error));
        if (!launch->arguments[0])
                return fail(error, EINVAL, "\"argv\" is empty");
        if (env)
                TRY(read_strings(spawn, env, "env", &launch->environment, error));
        if (added)
                TRY(read_additions(spawn, added, error));
        if (cwd &&
            (!(launch->directory = json_get_string(cwd, &spawn->arena)) || launch->directory[0] != '/'))
                return fail(error, EINVAL, "\"cwd\" must be an absolute path");
        TRY(read_descriptors(spawn, fds, error));
        if (input)
                TRY(read_input(spawn, input, error));
        return read_streams(spawn, pty, window, error);
}

static json_t *json_signals(const sigset_t *set)
{
        json_t *array = json_array();

        for (int number = 1; number < NSIG; number++)
                if (sigismember(set, number) > 0)
                        json_array_append_new(array, json_integer(number));
        return array;
}

int spawn_request_write(struct wire *wire, const struct launch *launch, json_int_t id)
{
        const struct launch_params *params = &launch->params;
        scoped_json numbers = json_array();

        if (params->has_terminal)
                TRY(wire_attach(wire, launch->terminal));
        for (size_t i = 0; i < params->passed_count; i++) {
                TRY(wire_attach(wire, launch->passed[i]));
                if (json_array_append_new(numbers, json_integer(params->numbers[i])) < 0)
                        return -ENOMEM;
        }
        return line_add(&wire->outbox,
                        json_pack("{ss sI so so so sO sI sb sb si sI so so}", "type", "spawn", "id", id,
                                  "argv", json_strings(launch->arguments), "cwd",
                                  json_bytes(span_of(launch->directory)), "env",
                                  json_strings(launch->environment), "fds", numbers, "timeout",
                                  (json_int_t)params->timeout, "terminal", params->has_terminal, "foreground",
                                  params->foreground, "umask", (int)params->inheritance.umask, "open_files",
                                  (json_int_t)smaller(params->inheritance.descriptors.rlim_cur, INT_MAX),
                                  "blocked", json_signals(&params->inheritance.blocked), "ignored",
                                  json_signals(&params->inheritance.ignored)));
}
