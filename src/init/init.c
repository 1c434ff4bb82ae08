#include "init/init.h"

#include <signal.h>
#include <sys/socket.h>

#include "base/process.h"

enum {
        MAX_SAMPLED_COMMANDS = 8
};

static void report_read(void *outbox, const char *original)
{
        outbox_queue(outbox, (struct init_msg_head){ INIT_MSG_REFUSED, REFUSED_BLANKED }, original, -1);
}

/* Tells the supervisor which blanked copies have been read since the last call. */
static void init_report_reads(struct init *init)
{
        copies_collect(&init->copies, report_read, &init->outbox);
}

/* Kills every process, sends the last message, and exits. */
static _Noreturn void init_finish(struct init *init, struct init_msg_head head, const char *text)
{
        /* If the view is half built, this is the only child, and there is no /proc to find it in. */
        if (init->commands.spare.pid)
                process_reap(init->commands.spare.pid, SIGKILL);
        init->spec->backend->processes->kill_all();
        init_report_reads(init);
        ports_report(&init->notifier.ports);
        init_msg_send(init->spec->monitor, (struct init_msg_head){ INIT_MSG_ENDED }, "", -1);
        commands_abandon(&init->commands);
        shutdown(init->requests, SHUT_RDWR);
        outbox_send_last(&init->outbox, head, text);
        _exit(0);
}

void init_abort(struct init *init, const struct error *error)
{
        init_finish(init, (struct init_msg_head){ INIT_MSG_FAILED, EXIT_CORDON }, error->message);
}

static void on_outbox_failure(struct outbox *outbox, int code)
{
        struct init *init = container_of(outbox, struct init, outbox);

        if (code == ENOMEM)
                init_abort(init, &(struct error){ "out of memory" });
        /* Make the next read of a request see EOF, as it would if the supervisor had died. */
        shutdown(init->requests, SHUT_RD);
}

static void on_sandbox_end(struct commands *commands, struct init_msg_head head, const char *text)
{
        init_finish(container_of(commands, struct init, commands), head, text);
}

static void on_command_end(struct commands *commands, struct init_msg_head head, const char *text)
{
        struct init *init = container_of(commands, struct init, commands);

        init_report_reads(init);
        ports_report(&init->notifier.ports);
        /* A sample reads every process's status, so with many commands this would take quadratic time. */
        if (commands->running.count <= MAX_SAMPLED_COMMANDS)
                cover_note_end(&init->coverer);
        outbox_queue(&init->outbox, head, text, -1);
}

static void on_uncovered(struct coverer *coverer, const struct error *error)
{
        init_abort(container_of(coverer, struct init, coverer), error);
}

static void on_hosts_file(struct coverer *coverer, size_t cover, int file)
{
        init_msg_send(container_of(coverer, struct init, coverer)->spec->monitor,
                      (struct init_msg_head){ INIT_MSG_HOSTS_FILE, (int)cover }, "", file);
}

/* If this message is lost, the monitor attributes fewer changes to the host, which is safe. */
static void on_has_run(struct idle_tracker *idle, int period)
{
        struct init_msg_head head = { INIT_MSG_HAS_RUN, period };

        send(container_of(idle, struct init, coverer.idle)->spec->monitor, &head, sizeof(head),
             MSG_DONTWAIT | MSG_NOSIGNAL);
}

void init_prepare(struct init *init, const struct init_spec *spec, int messages, int requests)
{
        *init = (struct init){
                .spec = spec,
                .requests = requests,
                .outbox = { .socket = messages, .loop = &init->loop, .on_failure = on_outbox_failure },
                /* Init has its own copy of the supervisor's heap, so it may grow these vectors. */
                .network = { .table = *spec->listeners },
                .view = { .staging = -1 },
                .commands = { .spec = spec,
                              .loop = &init->loop,
                              .outbox = &init->outbox,
                              .notifier = &init->notifier,
                              .on_sandbox_end = on_sandbox_end,
                              .on_command_end = on_command_end },
                .notifier = { .spec = spec,
                              .loop = &init->loop,
                              .commands = &init->commands,
                              .connects = { .network = &init->network },
                              .spare_runner = &init->commands.spare.pid,
                              .messages = messages,
                              .ports = { .loop = &init->loop,
                                         .outbox = &init->outbox,
                                         .virtual_addresses = &spec->virtual_addresses },
                              .sockets = { .listeners = &init->network.table } },
                .coverer = { .tables = &spec->view,
                             .loop = &init->loop,
                             .idle = { .spare_runner = &init->commands.spare.pid, .on_change = on_has_run },
                             .on_failure = on_uncovered,
                             .on_hosts_file = on_hosts_file },
        };
}
