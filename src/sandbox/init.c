#include "sandbox/init.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/packet.h"
#include "sandbox/descriptors.h"
#include "sandbox/diagnose.h"
#include "sandbox/landlock.h"
#include "sandbox/notify.h"
#include "sandbox/spawn.h"

int init_tell(const struct init *init, enum news_kind kind, int value, const char *text, int fd)
{
        size_t length = smaller(strlen(text), sizeof(struct error) - 1);
        struct news news;

        news.kind = kind;
        news.value = value;
        memcpy(news.text, text, length);
        news.text[length] = '\0';
        return packet_send(init->news, &news, offsetof(struct news, text) + length + 1, fd);
}

static _Noreturn void finish(struct init *init, enum news_kind kind, int value, const char *text)
{
        /* The kernel would do this as init exits, but the supervisor should hear only once it is done. */
        if (getpid() == 1)
                kill(-1, SIGKILL);
        while (waitpid(-1, NULL, __WALL) > 0)
                continue;
        descriptors_hand_back(init);
        shutdown(init->requests, SHUT_RDWR);
        while (init_tell(init, kind, value, text, -1) == -EAGAIN)
                continue;
        _exit(0);
}

void init_abort(struct init *init, const struct error *error)
{
        finish(init, NEWS_FAILED, EXIT_CORDON, error->message);
}

static int tie_to_supervisor(struct init *init, struct error *error)
{
        const struct timeval patience = { .tv_sec = 1 };
        sigset_t all;

        sigfillset(&all);
        /* Had the supervisor died before this, the wait for its word below would end instead. */
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || setsid() < 0 ||
            sigprocmask(SIG_SETMASK, &all, NULL) < 0 ||
            setsockopt(init->news, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0)
                return fail_errno(error, "cannot tie init to the supervisor");
        init->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
        return 0;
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
        int outcome = view_enter(init->plan, &init->props, error);

        return outcome == -EPERM && init->props.dir < 0 ? diagnose_namespaces(outcome, error) : outcome;
}

static int serve(struct init *init, const struct request *request)
{
        switch (request->kind) {
        case REQUEST_LISTEN:
                return network_listen(&init->network, &request->entrance);
        case REQUEST_ROUTE:
                return network_route(&init->network, &request->range);
        default: {
                int fd = socket(request->value, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

                return fd < 0 ? -errno : fd;
        }
        }
}

static void on_request(struct watch *watch, uint32_t events)
{
        struct init *init = holder_of(watch, struct init, on_request);
        struct request request;
        int none;

        (void)events;
        if (packet_receive(watch->fd, &request, sizeof(request), &none) != sizeof(request))
                _exit(EXIT_CORDON);
        if (request.kind == REQUEST_CONTINUE) {
                /* A job that the command has handed the terminal to keeps it. */
                if (tcgetpgrp(init->terminal) == (request.value ? getpid() : init->command))
                        tcsetpgrp(init->terminal, request.value ? init->command : getpid());
                kill(-init->command, SIGCONT);
        } else if (request.kind == REQUEST_SIGNAL || request.kind == REQUEST_SIGNAL_JOB) {
                if (request.kind == REQUEST_SIGNAL || kill(-init->command, request.value) < 0)
                        kill(init->command, request.value);
                init->sent_to_command = request.kind == REQUEST_SIGNAL ? request.value : 0;
        } else {
                int outcome = serve(init, &request);
                scoped_fd fd = outcome > 0 ? outcome : -1;

                packet_send(watch->fd, &outcome, sizeof(outcome), fd);
        }
}

static void on_spawn(struct watch *watch, uint32_t events)
{
        struct init *init = holder_of(watch, struct init, on_spawn);
        struct error error;
        struct news news;
        int listener;

        (void)events;
        if (packet_receive(watch->fd, &news, sizeof(news), &listener) <= 0) {
                watch_stop(watch);
                descriptors_release(init);
                init_tell(init, NEWS_STARTED, 0, "", -1);
        } else if (news.kind == NEWS_FAILED) {
                finish(init, NEWS_FAILED, news.value, news.text);
        } else if (notify_start(init, listener, &error) < 0) {
                init_abort(init, &error);
        }
}

static void on_grace_over(struct timer *timer)
{
        struct init *init = holder_of(timer, struct init, grace);

        finish(init, NEWS_ENDED, init->status, "");
}

/* A signal that kills a shell at once was meant for the program under it too, which may need to clean up. */
static void command_ended(struct init *init, int status)
{
        enum {
                GRACE = 2000
        };
        int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

        if (signal != SIGTERM && signal != SIGINT && signal != SIGHUP)
                finish(init, NEWS_ENDED, status, "");
        if (signal == init->sent_to_command)
                kill(-init->command, signal);
        init->status = status;
        timer_start(&init->grace, &init->loop, GRACE, on_grace_over);
}

static void on_child(struct watch *watch, uint32_t events)
{
        struct init *init = holder_of(watch, struct init, on_child);
        struct signalfd_siginfo signal;
        int status;

        if (read(watch->fd, &signal, sizeof(signal)) < 0)
                return;
        for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
                if (child != init->command)
                        continue;
                if (WIFSTOPPED(status)) {
                        init_tell(init, NEWS_STOPPED, WSTOPSIG(status), "", -1);
                        continue;
                }
                /* If it never became the command, it has said why. */
                while (init->on_spawn.loop)
                        on_spawn(&init->on_spawn, events);
                command_ended(init, status);
        }
        if (timer_is_running(&init->grace) && kill(-init->command, 0) < 0)
                on_grace_over(&init->grace);
}

static int start_command(struct init *init, struct error *error)
{
        sigset_t children;

        sigemptyset(&children);
        sigaddset(&children, SIGCHLD);
        if (watch_start(&init->on_request, &init->loop, init->requests, EPOLLIN, on_request) < 0 ||
            watch_start(&init->on_child, &init->loop, signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC),
                        EPOLLIN, on_child) < 0)
                return fail_errno(error, "cannot start init's event loop");

        int channel = spawn_command(init, error);
        TRY(channel);
        return watch_start(&init->on_spawn, &init->loop, channel, EPOLLIN, on_spawn) < 0
                       ? fail_errno(error, "cannot watch the command")
                       : 0;
}

static int (*const start_up[])(struct init *init, struct error *error) = {
        tie_to_supervisor,
        descriptors_collect,
        open_loop,
        open_network,     /* meanwhile the supervisor maps the ids and
                                                          makes the placeholders */
        await_supervisor, /* before forget_caller, after which the maps could not be written */
        forget_caller,
        descriptors_make_safe,
        enter_view,
        descriptors_replace_devices,
        landlock_prepare,
        start_command,
        cover_start, /* while the command loads */
};

void init_main(const struct sandbox_config *config, int news, int requests)
{
        struct init init = {
                .config = config,
                .plan = config->plan,
                .news = news,
                .requests = requests,
                .props = { -1 },
                .terminal = -1,
                .ruleset = -1,
        };
        struct error error;
        int outcome = 0;

        for (size_t i = 0; i < COUNT(start_up) && outcome >= 0; i++)
                outcome = start_up[i](&init, &error);
        while (outcome >= 0)
                outcome = loop_step(&init.loop, &error);

        /* The supervisor may still be writing the maps,
         * and would otherwise report that failure, not this one. */
        if (!init.has_ids)
                await_supervisor(&init, &(struct error){ 0 });
        init_abort(&init, &error);
}
