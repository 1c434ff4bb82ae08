#include "session/remotes.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/wait.h>

#include "base/variables.h"
#include "secrets/masks.h"
#include "secrets/screen.h"
#include "session/domains.h"
#include "session/server.h"
#include "session/spawn_request.h"
#include "session/streams.h"
#include "tools/environment.h"

enum {
        MAX_HISTORY = 1 << 16,
        MAX_REFUSED_NAMES = 1024 /* in bytes */
};

struct remote {
        struct link link;
        struct job job;
        struct server *server;
        struct peer *peer; /* NULL once it has gone */
        json_int_t id;     /* as the peer knows it */
        struct streams streams;
};

#define remotes_each(each, server)                                                \
        for (struct remote *each = remote_at((server)->remotes.all.first), *next; \
             each && (next = remote_at(each->link.next), true); each = next)

static struct remote *remote_at(struct link *link)
{
        return link ? container_of(link, struct remote, link) : NULL;
}

static void free_remote(struct remote *remote)
{
        streams_drop(&remote->streams);
        job_free(&remote->job);
        list_remove(&remote->link);
        free(remote);
}

static void free_if_done(struct remote *remote)
{
        if (!remote->job.is_running && !streams_have_output(&remote->streams))
                free_remote(remote);
}

static void on_stream_closed(struct streams *streams)
{
        free_if_done(container_of(streams, struct remote, streams));
}

/* The kernel sends SIGHUP only to the session's leader, which is the runner. */
static void on_hang_up(struct streams *streams)
{
        struct remote *remote = container_of(streams, struct remote, streams);

        if (remote->job.is_running)
                job_signal(&remote->job, SIGHUP, true);
}

static int pass_stdio(struct streams *streams, struct spawn_request *spawn, struct error *error)
{
        struct launch *launch = &spawn->launch;
        bool has_pty = launch->params.rows;

        for (unsigned number = 0; number <= STDERR_FILENO; number++) {
                bool is_piped = !has_pty && (number ? spawn->captures : launch->params.has_own_stdin);

                /* The supervisor can't open for writing; init swaps any /dev/null for a writable one. */
                if (!spawn_request_passes(spawn, number))
                        TRY(spawn_request_pass(spawn,
                                               is_piped ? streams_open_pipe(streams, number)
                                                        : open("/dev/null", O_RDONLY | O_CLOEXEC),
                                               number, error));
        }
        if (has_pty) {
                /* A peer's pty has no outer terminal, so pass that /dev/null in its place. */
                launch->terminal = launch->passed[launch->params.passed_count - 1];
                launch->params.has_terminal = true;
                streams_expect_pty(streams);
        }
        return 0;
}

/* Screens a variable as if it were the caller's. If the policy removes it, its name goes to `refused`. */
static int add_variable(const struct plan *plan, struct spawn_request *spawn, const char *assignment,
                        struct variables *variables, struct buffer *refused)
{
        scoped_buffer trimmed = { 0 };
        int verdict = screen_variable(plan->policy, (char *const *)spawn->added, assignment, &trimmed);

        TRY(verdict);
        if (verdict != VARIABLE_PASSES && verdict != VARIABLE_TRIMMED) {
                if (buffer_length(refused) < MAX_REFUSED_NAMES)
                        buffer_printf(refused, "%s%.*s", buffer_length(refused) ? ", " : "",
                                      (int)smaller(variable_name(assignment).length, MAX_REFUSED_NAMES),
                                      assignment);
                return 0;
        }

        const char *text = verdict == VARIABLE_TRIMMED ? buffer_string(&trimmed) : assignment;
        char *copy[] = { text ? arena_string(&spawn->arena, text) : NULL, NULL };
        masks_conceal(plan, copy);
        return variables_set(variables, copy[0]);
}

/* On top of the finished environment: cordon's own has been wiped, so that can't be built again. */
static int add_variables(const struct remote *remote, struct spawn_request *spawn)
{
        scoped(variables_free) struct variables variables = { 0 };
        scoped_buffer refused = { 0 };

        for (const char *const *each = spawn->launch.environment; *each; each++)
                TRY(variables_set(&variables, *each));
        for (const char *const *each = spawn->added; *each; each++)
                TRY(add_variable(remote->server->plan, spawn, *each, &variables, &refused));
        spawn->environment.count = 0;
        vector_each(each, &variables)
                TRY(vector_push(&spawn->environment, *each));
        TRY(vector_push(&spawn->environment, NULL));
        spawn->launch.environment = spawn->environment.items;
        if (buffer_length(&refused))
                peer_warn(remote->peer, arena_printf(&spawn->arena,
                                                     "the policy keeps these variables from the command: "
                                                     "%.*s (to allow: --keep-env NAME)",
                                                     SPAN_ARGS(buffer_span(&refused))));
        return 0;
}

static int launch(struct remote *remote, struct spawn_request *spawn, struct error *error)
{
        struct server *server = remote->server;
        struct launch *launch = &spawn->launch;

        TRY(domains_add(&remote->job.grants, ALLOW_DOMAIN, spawn->message, "allow", "one command", error));
        TRY(pass_stdio(&remote->streams, spawn, error));
        if (!launch->directory)
                launch->directory = server->policy->place.workdir;
        masks_conceal(server->plan, (char *const *)launch->arguments);
        if (launch->environment)
                TRY(environment_for(server->plan, (char *const *)launch->environment, &spawn->arena,
                                    &spawn->environment, error));
        launch->environment =
                launch->environment ? spawn->environment.items : server->plan->env.variables.items;
        if (spawn->added && add_variables(remote, spawn) < 0)
                return fail_memory(error);
        if (remote->job.grants.rules[ALLOW_DOMAIN].count && policy_number(server->policy, NET) != NET_HOST)
                gateway_follow_rules(server->gateway, &remote->job.grants);
        if (policy_number(server->policy, HOLD_PROTECTED) || server->plan->level.is_landlock_only)
                monitor_ask(server->monitor, MONITOR_REFRESH, 0, remote->job.number);
        return job_start(&remote->job, server->jobs, launch, error);
}

/* An id is taken until the command has ended, and the peer has been sent each "closed" that it expects. */
static struct remote *find_by_id(const struct peer *peer, json_int_t id)
{
        remotes_each(remote, peer->control->server)
                if (remote->peer == peer && remote->id == id &&
                    (remote->job.is_running || remote->streams.window))
                        return remote;
        return NULL;
}

static int history_add(struct peer *peer, json_int_t id, unsigned number)
{
        struct id_run *last = peer->history.count ? &peer->history.items[peer->history.count - 1] : NULL;

        if (last && (uint64_t)id - (uint64_t)last->id == last->count &&
            number - last->number == last->count) {
                last->count++;
                return 0;
        }
        if (last && peer->history.count == MAX_HISTORY) {
                peer->has_lost_history = true;
                peer->history.count /= 2;
                memcpy(peer->history.items, peer->history.items + peer->history.count,
                       peer->history.count * sizeof(*last));
        }
        return vector_push(&peer->history, (struct id_run){ .id = id, .number = number, .count = 1 });
}

/* The number of the peer's latest command with this id, or 0. */
static unsigned history_find(const struct peer *peer, json_int_t id)
{
        for (size_t i = peer->history.count; i--;) {
                const struct id_run *run = &peer->history.items[i];
                uint64_t offset = (uint64_t)id - (uint64_t)run->id;

                if (offset < run->count)
                        return run->number + (unsigned)offset;
        }
        return 0;
}

bool remotes_run_for(const struct peer *peer)
{
        remotes_each(remote, peer->control->server)
                if (remote->peer == peer && remote->job.is_running)
                        return true;
        return false;
}

struct peer *remotes_owner(const struct server *server, unsigned command)
{
        remotes_each(remote, server)
                if (remote->job.number == command)
                        return remote->peer;
        return NULL;
}

static void send_started(struct remote *remote, int pid)
{
        peer_send(remote->peer, json_pack("{ss sI si si}", "type", "started", "id", remote->id, "pid", pid,
                                          "command", remote->job.number));
        streams_release(&remote->streams);
}

static void finish(struct remote *remote, json_t *message)
{
        struct server *server = remote->server;
        json_int_t pending[2];

        if (message_is(message, "error"))
                streams_drop(&remote->streams);
        streams_finish(&remote->streams, pending);
        if (remote->streams.window && message_is(message, "exited"))
                json_object_set_new(message, "pending", json_pack("[II]", pending[0], pending[1]));
        job_finish(&remote->job);
        if (remote->job.grants.rules[ALLOW_DOMAIN].count)
                proxy_recheck(server->gateway->proxy);
        peer_send(remote->peer, message);
        free_if_done(remote);
        server_restart_idle_timer(server);
}

static json_t *error_message(const struct remote *remote, int status, const char *why)
{
        return json_pack("{ss sI ss si so}", "type", "error", "id", remote->id, "request", "spawn", "status",
                         status, "message", json_text(why));
}

static json_t *exit_message(const struct remote *remote, const struct init_msg_head *head)
{
        return json_pack("{ss sI si si sb}", "type", "exited", "id", remote->id, "status",
                         init_msg_exit_status(head), "signal",
                         WIFSIGNALED(head->value) ? WTERMSIG(head->value) : 0, "timed_out", head->timed_out);
}

/* Changed files concern every peer; the limits and overlays only the command's own. */
static void take_finding(struct job *job, const struct finding *finding)
{
        const struct remote *remote = container_of(job, struct remote, job);

        if (finding->kind == FINDING_TAMPERED)
                ui_warn(remote->server->ui, "%s", finding->text);
        else
                peer_warn(remote->peer, finding->text);
}

static void attach_pty(struct remote *remote, int master)
{
        if (streams_attach_pty(&remote->streams, master) == 0)
                return;
        peer_warn(remote->peer, "cannot relay the command's terminal, so it is killed");
        job_signal_all(&remote->job, SIGKILL);
}

static int handle(struct job *job, const struct init_msg *init_msg, int fd, struct error *error)
{
        struct remote *remote = container_of(job, struct remote, job);
        const struct init_msg_head *head = &init_msg->head;
        scoped_fd terminal = fd;

        (void)error;
        if (head->kind == INIT_MSG_STARTED)
                send_started(remote, head->value);
        else if (head->kind == INIT_MSG_STOPPED)
                peer_send(remote->peer, json_pack("{ss sI si}", "type", "stopped", "id", remote->id, "signal",
                                                  head->value));
        else if (head->kind != INIT_MSG_TERMINAL)
                finish(remote, head->kind == INIT_MSG_ENDED
                                       ? exit_message(remote, head)
                                       : error_message(remote, head->value, init_msg->text));
        else if (remote->streams.is_pty)
                attach_pty(remote, take_fd(&terminal));
        else if (remote->peer)
                peer_send(remote->peer, wire_attach(&remote->peer->wire, terminal) < 0
                                                ? NULL
                                                : json_pack("{ss sI}", "type", "terminal", "id", remote->id));
        return 0;
}

int remotes_spawn(struct peer *peer, json_t *message, struct error *error)
{
        struct server *server = peer->control->server;
        struct remotes *remotes = &server->remotes;
        unsigned timeout = policy_number(server->policy, TIMEOUT);
        scoped_spawn_request spawn = { .launch.params = { .inheritance = server->inheritance,
                                                          .timeout = timeout } };

        TRY(spawn_request_read(&spawn, message, &peer->wire, error));
        TRY(server_check(server, error));
        if (find_by_id(peer, spawn.id))
                return fail(error, EEXIST, "a command with that id is still running, or its output is open");

        struct remote *remote = calloc(1, sizeof(*remote));
        if (!remote)
                return fail_memory(error);
        remotes->last_number = remotes->last_number % INT_MAX + 1;
        *remote = (struct remote){ .server = server,
                                   .peer = peer,
                                   .id = spawn.id,
                                   .streams = { .loop = server->loop,
                                                .peer = peer,
                                                .id = spawn.id,
                                                .window = spawn.window,
                                                .on_close = on_stream_closed,
                                                .on_hang_up = on_hang_up },
                                   .job = { .sandbox = server->sandbox,
                                            .monitor = server->monitor,
                                            .events = server->gateway->events,
                                            .record = &server->plan->record,
                                            .number = remotes->last_number,
                                            .handle = handle,
                                            .take_finding = take_finding,
                                            .grants.locks = server->policy->locks } };

        int outcome = history_add(peer, spawn.id, remote->job.number) < 0 ? fail_memory(error)
                                                                          : launch(remote, &spawn, error);
        if (outcome < 0) {
                free_remote(remote);
                return outcome;
        }
        list_append(&remotes->all, &remote->link);
        control_pass_warnings(peer);
        return 0;
}

/* It is no error if the command has ended: the peer may not have heard yet. */
int remotes_signal(struct peer *peer, json_t *message, struct error *error)
{
        const json_t *id = json_object_get(message, "id"), *all = json_object_get(message, "all");
        struct remote *remote = find_by_id(peer, json_integer_value(id));
        struct job *job = remote && remote->job.is_running ? &remote->job : NULL;
        unsigned number = remote ? remote->job.number : history_find(peer, json_integer_value(id));
        bool is_for_all = json_is_true(all);
        int signal = (int)message_number(message, "signal");

        if (message_is(message, "continue")) {
                if (job)
                        job_continue(job, !json_is_false(json_object_get(message, "foreground")));
                return 0;
        }
        if (!json_is_between(json_object_get(message, "signal"), 1, NSIG - 1))
                return fail(error, EINVAL, "\"signal\" must be a number from 1 to %d", NSIG - 1);
        if (all && !json_is_boolean(all))
                return fail(error, EINVAL, "\"all\" must be true or false");
        if (!json_is_integer(id) || !number)
                return fail(error, ESRCH, "no command has been spawned with that id%s",
                            peer->has_lost_history ? ", or it ended too many commands ago" : "");
        if (job && is_for_all)
                job_signal_all(job, signal);
        else if (job)
                job_signal(job, signal, json_is_true(json_object_get(message, "group")));
        else if (is_for_all)
                sandbox_signal_all(peer->control->server->sandbox, number, signal);
        return 0;
}

int remotes_input(struct peer *peer, json_int_t id, struct span bytes, struct error *error)
{
        struct remote *remote = find_by_id(peer, id);

        return remote && remote->job.is_running ? streams_take_input(&remote->streams, bytes, error) : 0;
}

/* These race with the command's end, so an id that is not in use is no error. */
int remotes_stream(struct peer *peer, json_t *message, struct error *error)
{
        json_int_t id = message_number(message, "id");

        if (!json_is_integer(json_object_get(message, "id")))
                return fail(error, EINVAL, "\"id\" must be a number");
        if (message_is(message, "input")) {
                scoped_buffer bytes = { 0 };

                return json_get_bytes(json_object_get(message, "data"), &bytes)
                               ? remotes_input(peer, id, buffer_span(&bytes), error)
                               : fail(error, EINVAL, "\"data\" must be a string, or {\"base64\":...}");
        }

        struct remote *remote = find_by_id(peer, id);
        if (!remote)
                return 0;

        int outcome = streams_take_message(&remote->streams, message, error);
        free_if_done(remote);
        return outcome;
}

void remotes_disown(const struct peer *peer, bool with_descendants)
{
        remotes_each(remote, peer->control->server) {
                if (remote->peer != peer)
                        continue;
                if (remote->job.is_running && with_descendants)
                        job_signal_all(&remote->job, SIGKILL);
                else if (remote->job.is_running)
                        job_signal(&remote->job, SIGKILL, true);
                streams_drop(&remote->streams);
                remote->peer = remote->streams.peer = NULL;
                free_if_done(remote);
        }
}

void remotes_close(struct server *server, const char *why)
{
        remotes_each(remote, server) {
                if (remote->job.is_running)
                        peer_send(remote->peer,
                                  why ? error_message(remote, EXIT_CORDON, why)
                                      : exit_message(remote, &(struct init_msg_head){ .value = SIGKILL }));
                free_remote(remote);
        }
}
