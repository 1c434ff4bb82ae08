#include "monitor/secret_worker.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/process.h"
#include "secrets/masker.h"

enum {
        FIRST_RETRY_MS = 5000 /* it doubles with each failure, up to the interval */
};

struct worker {
        const struct plan *plan;
        const char *line;
        int link, stop, timer;
};

/* False if the worker is to end. */
static bool await(const struct worker *worker, int fd, short events)
{
        struct pollfd watched[] = { { fd, events }, { worker->stop, POLLIN }, { worker->link, 0 } };

        while (poll(watched, COUNT(watched), -1) < 0)
                if (errno != EINTR)
                        return false;
        return !watched[1].revents && !watched[2].revents;
}

static bool pause_for(const struct worker *worker, unsigned delay)
{
        const struct itimerspec when = { .it_value = { delay / 1000, delay % 1000 * 1000000L } };

        return timerfd_settime(worker->timer, 0, &when, NULL) == 0 && await(worker, worker->timer, POLLIN);
}

static struct span last_line(struct span text)
{
        struct span last = { "", 0 };

        for (struct span line; span_take_item(&text, '\n', &line);)
                if (span_trim(line).length)
                        last = span_trim(line);
        return last;
}

/* Returns whether the command has succeeded. */
static bool refresh(const struct worker *worker)
{
        scoped_host_command command = { .line = worker->line,
                                        .timeout = HOST_COMMAND_TIMEOUT_MS,
                                        .cancel = worker->stop };
        struct secret_result result = { .failure = "" };
        struct error error;
        size_t length = 0;
        bool has_succeeded = host_command_vet(&command, worker->plan, &error) >= 0 &&
                             host_command_run(&command, &error) >= 0;

        if (has_succeeded) {
                length = buffer_length(&command.output);
                memcpy(result.output, buffer_span(&command.output).data, length);
        } else {
                struct span complaint = last_line(buffer_span(&command.stderr_tail));

                snprintf(result.failure, sizeof(result.failure), "%.*s", (int)sizeof(result.failure) - 1,
                         error.message);
                /* A part of a line could hold a part of a secret, which the supervisor would not recognise.
                 */
                if (!span_to_string(complaint, result.complaint, sizeof(result.complaint)))
                        result.complaint[0] = '\0';
        }
        /* The supervisor takes EOF for a failure. */
        if (!await(worker, worker->link, POLLOUT) ||
            send(worker->link, &result, offsetof(struct secret_result, output) + length, MSG_NOSIGNAL) < 0)
                _exit(0);
        explicit_bzero(result.output, length);
        return has_succeeded;
}

/* Leaves the link as descriptor 3, and /dev/null below it, so that no pipe gets a standard number. */
static int keep_only(int link)
{
        const int place = STDERR_FILENO + 1;

        if (dup2(link, place) < 0 || close_all_but((int[]){ place }, 1) < 0)
                return -1;
        for (int fd = 0; fd < place; fd++)
                if (open("/dev/null", O_RDWR) != fd)
                        return -1;
        return place;
}

/* All signals are blocked, as in the monitor. CLOCK_BOOTTIME goes on in suspend, as a token's life does. */
static _Noreturn void work(const struct plan *plan, const struct secret_source *source)
{
        const unsigned interval = policy_number(plan->policy, SECRET_REFRESH);
        const sigset_t stop = signal_set_of(SIGTERM);
        struct worker worker = { .plan = plan, .line = source->rule->secret->command };
        size_t retry = FIRST_RETRY_MS, delay = interval;

        if (prctl(PR_SET_NAME, "cordon-secret") < 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || setsid() < 0 ||
            (worker.link = keep_only(source->worker)) < 0 ||
            (worker.stop = signalfd(-1, &stop, SFD_CLOEXEC)) < 0 ||
            (worker.timer = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC)) < 0)
                _exit(1);
        while (pause_for(&worker, (unsigned)delay)) {
                bool has_succeeded = refresh(&worker);

                delay = has_succeeded ? interval : smaller(retry, interval);
                retry = has_succeeded ? FIRST_RETRY_MS : 2 * delay;
        }
        _exit(0);
}

int secret_workers_start(secret_workers *workers, const struct plan *plan, struct error *error)
{
        vector_each(source, &plan->masks->sources) {
                if (source->worker < 0)
                        continue;

                pid_t child = process_clone(0);
                if (child < 0)
                        return fail_errno(error, "cannot start a process for --secret-refresh");
                if (child == 0)
                        work(plan, source);
                close_fd(&source->worker);
                if (vector_push(workers, child) < 0)
                        return fail_memory(error);
        }
        return 0;
}

void secret_workers_stop(secret_workers *workers)
{
        vector_each(child, workers)
                process_reap(*child, SIGTERM);
        vector_free(workers);
}

static int open_file(const struct plan *plan, const struct secret_source *source, struct stat *status,
                     struct error *error)
{
        struct rule named = *source->rule;
        char path[PATH_MAX];

        named.text = source->path;
        TRY(plan_resolve_safely(plan, &named, path, error));

        scoped_fd file = open_canonical(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
        if (file < 0 || fstat(file, status) < 0)
                return fail_errno(error, "cannot read it");
        if (!S_ISREG(status->st_mode))
                return fail(error, EINVAL, "it is not a regular file");
        /* The host may have linked it to such a place since the start. */
        if (!source->is_exposed && FOUND(source_could_be_written(plan, source->path, status, error)))
                return fail(error, EPERM, SOURCE_IS_EXPOSED);
        return take_fd(&file);
}

/* The file may hold secrets for other hosts, which the supervisor has wiped. */
int secret_file_open(const struct plan *plan, size_t index, struct error *error)
{
        struct stat status;

        if (index >= plan->masks->sources.count || !plan->masks->sources.items[index].path)
                return fail(error, EINVAL, "there is no such masked file");

        struct secret_source *source = &plan->masks->sources.items[index];
        scoped_fd file = open_file(plan, source, &status, error);
        if (file >= 0 && !source_is_outdated(source, &status))
                return fail(error, EALREADY, "it has not changed");
        source->seen = (struct stat){ 0 };
        return take_fd(&file);
}
