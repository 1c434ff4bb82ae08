#include "session/server.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "base/packet.h"
#include "protocol/data.h"
#include "session/additions.h"
#include "supervisor/run.h"
#include "supervisor/signals.h"

enum {
        RETRY_DELAY_MS = 100
};

json_t *server_greeting(const struct server *server)
{
        const struct place *place = &server->policy->place;

        return json_pack("{ss si ss so so si sb so}", "type", "ready", "protocol", PROTOCOL_VERSION,
                         "version", PACKAGE_VERSION, "directory", json_bytes(span_of(place->workdir)),
                         "project", json_bytes(span_of(place->project)), "window", INPUT_WINDOW,
                         "landlock_only", server->plan->level.is_landlock_only, "digest",
                         json_sprintf("%" PRIx64, server->digest));
}

json_t *server_status(const struct server *server)
{
        return json_pack("{ss si sI so sO? so}", "type", "status", "pid", getpid(), "commands",
                         (json_int_t)server->jobs->count, "directory",
                         json_text(server->policy->place.workdir), "rules", server->rules, "added",
                         additions_list(server->policy));
}

void server_stop(struct server *server, bool at_once)
{
        /* Release the session's name first, so that a new session can start. */
        watch_stop(&server->clients);
        if (server->monitor->pid)
                monitor_ask(server->monitor, MONITOR_STOP_SESSION, 0, 0);
        timer_stop(&server->retry);
        timer_stop(&server->idle);
        sandbox_stop(server->sandbox, at_once);
}

/* A connected client is about to run something, so it postpones the idle timeout. */
static void on_idle(struct timer *timer)
{
        struct server *server = container_of(timer, struct server, idle);
        const struct control *control = &server->control;

        if (server->jobs->count)
                return;
        if (control->peers.count > (control->owner != NULL))
                timer_start(timer, server->loop, RETRY_DELAY_MS, on_idle);
        else
                server_stop(server, false);
}

void server_restart_idle_timer(struct server *server)
{
        unsigned timeout_ms = policy_number(server->policy, IDLE_TIMEOUT);

        if (timeout_ms)
                timer_start(&server->idle, server->loop, timeout_ms, on_idle);
}

static void resume_accepting(struct timer *timer)
{
        watch_change(&container_of(timer, struct server, retry)->clients, EPOLLIN);
}

static void on_client(struct watch *watch, uint32_t events)
{
        struct server *server = container_of(watch, struct server, clients);
        int client = fcntl(watch->fd, F_DUPFD_CLOEXEC, 0);

        (void)events;
        /* The dup tests for a free descriptor: at RLIMIT_NOFILE, recvmsg() would drop the client's socket. */
        if (client < 0) {
                watch_change(watch, 0);
                timer_start(&server->retry, watch->loop, RETRY_DELAY_MS, resume_accepting);
                return;
        }
        close_fd(&client);
        if (packet_receive(watch->fd, &(char){ 0 }, 1, &client) <= 0)
                server_stop(server, false);
        else if (client >= 0)
                control_admit(&server->control, client);
}

static void on_signal(struct watch *watch, uint32_t events)
{
        struct signalfd_siginfo signal;

        (void)events;
        if (read(watch->fd, &signal, sizeof(signal)) > 0)
                server_stop(container_of(watch, struct server, signals), true);
}

static int open_server(void *context, struct error *error)
{
        static const int taken[] = { SIGHUP, SIGINT, SIGTERM, 0 };
        struct server *server = context;

        server->workdir = open(server->policy->place.workdir, O_PATH | O_CLOEXEC);
        if (server->name >= 0 && packet_pair(&server->admitted, &server->admitting) < 0)
                return fail_errno(error, "cannot open the session");
        inheritance_note(&server->inheritance, true);
        return signals_take(&server->signals, server->loop, taken, on_signal, error);
}

/*
 * If the working directory is replaced, our mounts stay on the old one: nothing in the new one is hidden, or
 * writable.
 */
int server_check(const struct server *server, struct error *error)
{
        const char *path = server->policy->place.workdir;
        struct stat then, now;

        if (fstat(server->workdir, &then) < 0 ||
            (stat(path, &now) == 0 && now.st_dev == then.st_dev && now.st_ino == then.st_ino))
                return 0;
        return fail(
                error, ESTALE,
                "%s has been moved or replaced since this sandbox was made; end that (cordon --stop NAME), "
                "and start another",
                path);
}

static int become_ready(struct server *server, struct error *error)
{
        if (server->admitted >= 0 &&
            watch_start(&server->clients, server->loop, take_fd(&server->admitted), EPOLLIN, on_client) < 0)
                return fail_errno(error, "cannot open the session");
        server->is_ready = true;
        server->ui->ready(server->ui->context);
        control_greet_owner(&server->control);
        server_restart_idle_timer(server);
        return 0;
}

static int handle(void *context, const struct init_msg *init_msg, struct error *error)
{
        struct server *server = context;

        if (init_msg->head.kind == INIT_MSG_STARTED)
                return become_ready(server, error);
        if (init_msg->head.kind == INIT_MSG_FAILED)
                return fail(error, ECHILD, "%s", init_msg->text);
        server->is_over = true;
        return 0;
}

static void take_finding(void *context, const struct finding *finding)
{
        struct server *server = context;

        server->has_tampered |= finding->kind == FINDING_TAMPERED;
        ui_warn(server->ui, "%s", finding->text);
}

static bool is_over(const void *context)
{
        return ((const struct server *)context)->is_over;
}

static void close_server(void *context, const struct error *failure)
{
        struct server *server = context;

        remotes_close(server, failure ? failure->message
                              : server->has_tampered
                                      ? "the session has ended, and protected files have changed"
                                      : NULL);
        watch_stop(&server->clients);
        close_fd(&server->name);
        close_fd(&server->admitted);
        close_fd(&server->admitting);
        watch_stop(&server->signals);
        if (server->workdir > 0)
                close_fd(&server->workdir);
}

void server_attach(struct server *server, struct run *run)
{
        server->policy = run->policy;
        server->plan = run->plan;
        server->loop = &run->loop;
        server->sandbox = &run->sandbox;
        server->monitor = &run->monitor;
        server->jobs = &run->jobs;
        server->gateway = &run->gateway;
        server->ui = &run->ui;
        server->admitted = server->admitting = -1;
        run->session = &server->name;
        run->clients = &server->admitting;
        control_attach(&server->control, run, server);
        run->server = (struct server_ops){ .context = server,
                                           .start = open_server,
                                           .handle = handle,
                                           .take_finding = take_finding,
                                           .is_over = is_over,
                                           .close = close_server };
}
