#include "sandbox/init.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/powers.h"
#include "base/shortage.h"
#include "plan/scratch.h"
#include "sandbox/descriptors.h"
#include "sandbox/ids.h"
#include "sandbox/kin.h"
#include "sandbox/members.h"

enum {
        RESEND_DELAY = 5,
        RESERVED_DESCRIPTORS = 64
};

struct unsent {
        struct link link;
        struct news_head head;
        int fd;
        char text[];
};

int news_send(int socket, struct news_head head, const char *text, int fd)
{
        size_t length = smaller(strlen(text), sizeof(struct error) - 1);
        struct news news;

        memset(&news, 0, offsetof(struct news, text) + length + 1);
        news.head = head;
        memcpy(news.text, text, length);
        return packet_send(socket, &news, offsetof(struct news, text) + length + 1, fd);
}

int init_tell(const struct init *init, enum news_kind kind, int value, const char *text, int fd)
{
        return news_send(init->news, (struct news_head){ kind, value }, text, fd);
}

static void resend(struct timer *timer)
{
        struct init *init = holder_of(timer, struct init, resend);

        while (init->unsent.first) {
                struct unsent *news = holder_of(init->unsent.first, struct unsent, link);

                if (poll(&(struct pollfd){ init->news, POLLOUT }, 1, 0) <= 0) {
                        timer_start(timer, &init->loop, RESEND_DELAY, resend);
                        return;
                }
                /* If the supervisor has gone, that shows in its requests too. */
                if (news_send(init->news, news->head, news->text, news->fd) < 0)
                        shutdown(init->requests, SHUT_RD);
                list_pop(&init->unsent);
                close_fd(&news->fd);
                free(news);
        }
}

void init_post(struct init *init, struct news_head head, const char *text, int fd)
{
        size_t size = strlen(text) + 1;
        struct unsent *news = calloc(1, sizeof(*news) + size);

        if (!news) {
                init_abort(init, &(struct error){ "out of memory" });
                return; /* never reached, which cppcheck can't tell */
        }
        news->head = head;
        news->fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
        memcpy(news->text, text, size);
        list_append(&init->unsent, &news->link);
        resend(&init->resend);
}

bool init_can_spare(int fd)
{
        struct rlimit limit;

        return fd >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
               (rlim_t)fd + smaller(RESERVED_DESCRIPTORS, limit.rlim_cur / 4) < limit.rlim_cur;
}

bool init_signal_all(const struct init *init, int signal)
{
        return init->plan->is_in_place ? kin_signal_all(signal) : getpid() == 1 && kill(-1, signal) == 0;
}

const char *init_compare(struct init *init, struct news_head *head, struct error *error)
{
        head->has_tampered =
                init->snapshot.is_taken && snapshot_compare(&init->snapshot, init->plan, error) < 0;
        return head->has_tampered ? error->message : "";
}

void init_finish(struct init *init, struct news_head head, const char *text)
{
        struct error changes;

        /* In a PID namespace the kernel would do this as init exits, but the supervisor should hear only
         * then. */
        if (init->plan->is_in_place)
                kin_kill_all();
        else if (init_signal_all(init, SIGKILL))
                while (waitpid(-1, NULL, __WALL) > 0)
                        continue;
        if (init->plan->scratch)
                scratch_remove(init->plan->scratch);
        if (head.kind == NEWS_ENDED)
                text = init_compare(init, &head, &changes);
        commands_abandon(init);
        shutdown(init->requests, SHUT_RDWR);
        while (init->unsent.first && poll(&(struct pollfd){ init->news, POLLOUT }, 1, -1) > 0)
                resend(&init->resend);
        while (news_send(init->news, head, text, -1) == -EAGAIN)
                continue;
        _exit(0);
}

void init_abort(struct init *init, const struct error *error)
{
        init_finish(init, (struct news_head){ NEWS_FAILED, EXIT_CORDON }, error->message);
}

static int tie_to_supervisor(struct init *init, struct error *error)
{
        const struct timeval patience = { .tv_sec = 1 };
        sigset_t all;

        sigfillset(&all);
        /*
         * Had the supervisor died before this, the wait for its word below would end instead. In place, init
         * must outlive it, to end the rest.
         */
        if ((init->plan->is_in_place ? prctl(PR_SET_CHILD_SUBREAPER, 1) : prctl(PR_SET_PDEATHSIG, SIGKILL)) <
                    0 ||
            setsid() < 0 || sigprocmask(SIG_SETMASK, &all, NULL) < 0 ||
            setsockopt(init->news, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0)
                return fail_errno(error, "cannot tie init to the supervisor");
        /* Each command is told which its own caller ignores. */
        for (int number = 1; number < NSIG; number++)
                signal(number, SIG_DFL);
        return 0;
}

/* Init is a copy of the supervisor, and has whatever that had. Each command's own arrive with its launch. */
static int close_descriptors(struct init *init, struct error *error)
{
        int outcome = descriptors_keep_only((int[]){ init->news, init->requests }, 2);

        /* The standard numbers stay taken, by something harmless. */
        for (int fd = 0; fd <= STDERR_FILENO && outcome >= 0; fd++)
                outcome = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        return outcome < 0 ? fail_errno(error, "cannot close the caller's descriptors") : 0;
}

static int open_loop(struct init *init, struct error *error)
{
        return loop_open(&init->loop, error);
}

static int open_network(struct init *init, struct error *error)
{
        const struct entrances *entrances = init->config->entrances;
        int outcome;

        TRY(network_set_up(&init->network, policy_number(init->plan->policy, NET), error));
        vector_each(range, &entrances->routes)
                if ((outcome = network_route(&init->network, range)) < 0)
                        return fail(error, -outcome, "cannot route %s: %s",
                                    address_text(&range->address).text, strerror(-outcome));
        vector_each(entrance, &entrances->sockets) {
                scoped_fd fd = network_listen(&init->network, entrance);

                if (fd == -EAFNOSUPPORT && entrance->kind == ENTRANCE_LOOPBACK_V6)
                        continue;
                outcome = fd;
                while (fd >= 0 &&
                       (outcome = init_tell(init, NEWS_LISTENER, (int)(entrance - entrances->sockets.items),
                                            "", fd)) == -EAGAIN)
                        continue;
                if (outcome < 0)
                        return fail(error, -outcome, "cannot listen on port %u inside: %s", entrance->port,
                                    strerror(-outcome));
        }
        return 0;
}

static int await_supervisor(struct init *init, struct error *error)
{
        struct request go;
        int none;

        init->has_ids = packet_receive(init->requests, &go, sizeof(go), &none) == sizeof(go);
        return init->has_ids ? 0 : fail(error, EPIPE, "the supervisor has gone");
}

/* Anyone can read /proc/1/cmdline. The rest of init's memory, with the caller's secrets, is closed off. */
static int forget_caller(struct init *init, struct error *error)
{
        wipe_strings(init->config->command_line + 1);
        wipe_strings(environ);
        return prctl(PR_SET_DUMPABLE, 0) < 0 ? fail_errno(error, "cannot close init's memory") : 0;
}

static int enter_view(struct init *init, struct error *error)
{
        const struct policy *policy = init->plan->policy;

        TRY(view_enter(init->plan, &init->props, error));
        if (!init->props.has_pivoted)
                commands_drop_spare(&init->commands);
        if (policy_rule(policy, OVERLAY) || policy_rule(policy, TMP_SIZE) || policy_rule(policy, MEMORY))
                init_post(init, (struct news_head){ NEWS_PROPS }, "", init->props.dir);
        return 0;
}

static int serve(struct init *init, const struct request *request)
{
        if (init->plan->is_in_place && request->kind <= REQUEST_ROUTE)
                return sockets_add_entrance(init, request);
        switch (request->kind) {
        case REQUEST_LISTEN:
                return network_listen(&init->network, &request->entrance);
        case REQUEST_ROUTE:
                return network_route(&init->network, &request->range);
        case REQUEST_IDENTIFY: {
                const struct command *command = commands_find(init, request->command);

                return command && members_hold_connection(command, (uint16_t)request->value,
                                                          request->entrance.port)
                               ? 0
                               : -ESRCH;
        }
        default: {
                int fd = socket(request->value, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

                return fd < 0 ? -errno : fd;
        }
        }
}

static void on_request(struct watch *watch, uint32_t events)
{
        struct init *init = holder_of(watch, struct init, on_request);
        scoped(fd_list_close) struct fd_list fds = { 0 };
        struct request request;

        (void)events;
        if (packet_receive_many(watch->fd, &request, sizeof(request), &fds, 0) != sizeof(request))
                init_abort(init, &(struct error){ "init has lost its line to the supervisor" });
        if (request.kind == REQUEST_LAUNCH) {
                commands_launch(init, &request, &fds);
        } else if (request.kind == REQUEST_STOP) {
                commands_stop(init);
        } else if (request.kind < REQUEST_LISTEN) {
                commands_steer(init, &request);
        } else {
                int outcome = serve(init, &request);
                scoped_fd fd = outcome > 0 ? outcome : -1;

                packet_send(watch->fd, &outcome, sizeof(outcome), fd);
        }
}

static int take_requests(struct init *init, struct error *error)
{
        TRY(shortage_check(error));
        if (watch_start(&init->on_request, &init->loop, init->requests, EPOLLIN, on_request) < 0)
                return fail_errno(error, "cannot start init's event loop");
        if (init->config->is_lasting)
                return 0;
        on_request(&init->on_request, EPOLLIN); /* the launch */
        close_fd(&init->host_tree);
        return 0;
}

static int report_readiness(struct init *init, struct error *error)
{
        (void)error;
        if (init->config->is_lasting)
                init_post(init, (struct news_head){ NEWS_STARTED }, "", -1);
        return 0;
}

/* It acts for the command, and must be able to do no more than that. */
static int give_up_powers(struct init *init, struct error *error)
{
        (void)init;
        return powers_renounce() < 0 ? fail_errno(error, "cannot drop capabilities") : 0;
}

static int furnish_scratch(struct init *init, struct error *error)
{
        return scratch_furnish(init->plan, error);
}

static int take_snapshot(struct init *init, struct error *error)
{
        return snapshot_take(&init->snapshot, init->plan, error);
}

enum level {
        WITH_NAMESPACES = 1,
        IN_PLACE = 2,
        EITHER = WITH_NAMESPACES | IN_PLACE
};

static const struct step {
        int (*run)(struct init *init, struct error *error);
        enum level level;
} start_up[] = {
        { tie_to_supervisor, EITHER },
        { close_descriptors, EITHER },
        { open_loop, EITHER },
        { open_network,
          WITH_NAMESPACES }, /* meanwhile the supervisor maps the ids and makes the placeholders */
        { sockets_open, IN_PLACE },
        { await_supervisor, EITHER }, /* before forget_caller, after which the maps could not be written */
        { ids_assume, EITHER },
        { give_up_powers, IN_PLACE },
        { forget_caller, EITHER },
        { commands_open, EITHER }, /* before the view, so that the first runner works meanwhile */
        { descriptors_keep_host_tree, WITH_NAMESPACES },
        { enter_view, WITH_NAMESPACES },
        { furnish_scratch, IN_PLACE },
        { take_snapshot, IN_PLACE },
        { take_requests, EITHER },
        { cover_start, WITH_NAMESPACES }, /* while the command loads */
        { report_readiness, EITHER },
};

void init_main(const struct sandbox_config *config, int news, int requests)
{
        struct init init = {
                .config = config,
                .plan = config->plan,
                .news = news,
                .requests = requests,
                .props = { -1 },
                .host_tree = -1,
        };
        struct error error;
        int outcome = 0;

        for (size_t i = 0; i < COUNT(start_up) && outcome >= 0; i++)
                if (start_up[i].level & (init.plan->is_in_place ? IN_PLACE : WITH_NAMESPACES))
                        outcome = start_up[i].run(&init, &error);
        while (outcome >= 0)
                outcome = loop_step(&init.loop, &error);

        /* The supervisor may still be writing the maps,
         * and would otherwise report that failure, not this one. */
        if (!init.has_ids)
                await_supervisor(&init, &(struct error){ 0 });
        init_abort(&init, &error);
}
