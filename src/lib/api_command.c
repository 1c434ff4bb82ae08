/* libcordon's commands. A cordon_command holds the fields of a "spawn" message. */
#include <signal.h>

#include "lib/lib.h"

struct cordon_command *cordon_command_new(const char *const *argv)
{
        struct cordon_command *command = calloc(1, sizeof(*command));

        if (command && !(command->fields = json_pack("{ss so s[] s[]}", "type", "spawn", "argv",
                                                     json_strings(argv), "fds", "allow"))) {
                free(command);
                return NULL;
        }
        return command;
}

void cordon_command_free(struct cordon_command *command)
{
        if (!command)
                return;
        json_decref(command->fields);
        vector_free(&command->fds);
        free(command);
}

static int set(struct cordon_command *command, const char *field, json_t *value)
{
        return json_object_set_new(command->fields, field, value) < 0 ? -ENOMEM : 0;
}

static int append(struct cordon_command *command, const char *field, json_t *value)
{
        return json_array_append_new(json_object_get(command->fields, field), value) < 0 ? -ENOMEM : 0;
}

int cordon_command_set_directory(struct cordon_command *command, const char *path)
{
        return path[0] == '/' ? set(command, "cwd", json_bytes(span_of(path))) : -EINVAL;
}

int cordon_command_set_environment(struct cordon_command *command, const char *const *environment)
{
        return set(command, "env", json_strings(environment));
}

int cordon_command_add_variable(struct cordon_command *command, const char *assignment)
{
        if (assignment[0] == '=' || !strchr(assignment, '='))
                return -EINVAL;
        if (!json_object_get(command->fields, "add_env"))
                TRY(set(command, "add_env", json_array()));
        return append(command, "add_env", json_bytes(span_of(assignment)));
}

int cordon_command_stream_input(struct cordon_command *command)
{
        return set(command, "stdin", json_true());
}

int cordon_command_stream_output(struct cordon_command *command)
{
        TRY(set(command, "capture", json_true()));
        return set(command, "window", json_integer(OUTPUT_WINDOW));
}

int cordon_command_set_terminal(struct cordon_command *command, unsigned short rows, unsigned short columns)
{
        if (!rows || !columns)
                return -EINVAL;
        TRY(set(command, "pty", json_pack("{si si}", "rows", rows, "columns", columns)));
        return cordon_command_stream_output(command);
}

int cordon_command_set_descriptor(struct cordon_command *command, int number, int fd)
{
        const json_t *numbers = json_object_get(command->fields, "fds");

        if (number < 0 || fd < 0)
                return -EBADF;
        for (size_t i = 0; i < command->fds.count; i++)
                if (json_integer_value(json_array_get(numbers, i)) == number) {
                        command->fds.items[i] = fd;
                        return 0;
                }
        TRY(vector_push(&command->fds, fd));

        int outcome = append(command, "fds", json_integer(number));
        command->fds.count -= outcome < 0;
        return outcome;
}

int cordon_command_set_timeout(struct cordon_command *command, unsigned milliseconds)
{
        return set(command, "timeout", json_integer(milliseconds));
}

int cordon_command_allow_domain(struct cordon_command *command, const char *host)
{
        return append(command, "allow", json_bytes(span_of(host)));
}

int cordon_spawn(struct cordon_sandbox *sandbox, const struct cordon_command *command,
                 struct cordon_error *error)
{
        return lib_request(sandbox, json_deep_copy(command->fields), command->fds.items, command->fds.count,
                           NULL, error);
}

int cordon_wait(struct cordon_sandbox *sandbox, int id, struct cordon_exit *how, struct cordon_error *error)
{
        scoped_json end = NULL;
        struct error cause;

        TRY(lib_report(channel_await(sandbox, id, false, &end, &cause), &cause, error));

        int status = (int)message_number(end, "status");
        if (how)
                *how = (struct cordon_exit){ .status = status,
                                             .signal = (int)message_number(end, "signal"),
                                             .timed_out = json_is_true(json_object_get(end, "timed_out")) };
        return status;
}

/* `scope` is the field of the message that `is_wide` sets. */
static int send_signal(struct cordon_sandbox *sandbox, int id, int signal, const char *scope, int is_wide)
{
        if (signal < 1 || signal >= NSIG)
                return -EINVAL;
        pthread_mutex_lock(&sandbox->lock);

        bool is_known = id > 0 && (id <= sandbox->last_id || sandbox->has_wrapped);
        pthread_mutex_unlock(&sandbox->lock);
        if (!is_known)
                return -ESRCH;
        return channel_send(
                sandbox,
                json_pack("{ss si si sb}", "type", "signal", "id", id, "signal", signal, scope, is_wide),
                NULL, 0);
}

int cordon_signal(struct cordon_sandbox *sandbox, int id, int signal, int whole_group)
{
        return send_signal(sandbox, id, signal, "group", whole_group);
}

int cordon_signal_all(struct cordon_sandbox *sandbox, int id, int signal)
{
        return send_signal(sandbox, id, signal, "all", true);
}
