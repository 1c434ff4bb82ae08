#include "supervisor/control.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

#include "policy/srt.h"
#include "supervisor/gateway.h"
#include "supervisor/outbox.h"

enum {
        LONGEST_LINE = 1 << 20,
        BATCH = 64 * 1024,
        BATCHES_AT_START = 256
};

struct question {
        struct link link;
        unsigned id;
        char host[HOST_SIZE];
};

static void settle(struct control *control, struct question *question, bool allow, bool remember,
                   const char *reason)
{
        list_remove(&question->link);
        proxy_answer(control->run->proxy, question->host, allow, remember, reason);
        free(question);
}

static int take_answer(struct control *control, json_t *line, struct error *error)
{
        const char *type, *reason = NULL;
        int id, allow, remember = false;
        json_error_t problem;

        if (json_unpack_ex(line, &problem, JSON_STRICT, "{ss si sb s?b s?s}", "type", &type, "id", &id,
                           "allow", &allow, "remember", &remember, "reason", &reason) < 0)
                return fail(error, EINVAL, "control:%u: not an answer: %s", control->line, problem.text);
        for (struct link *link = control->questions.first; link && !strcmp(type, "answer"); link = link->next)
                if (holder_of(link, struct question, link)->id == (unsigned)id) {
                        settle(control, holder_of(link, struct question, link), allow, remember, reason);
                        return 0;
                }
        return fail(error, EINVAL, "control:%u: not the answer to an open question", control->line);
}

/* srt's lines repeat the whole settings, of which only the domain lists can change. */
static void warn_of_late_restrictions(struct run *run, const struct policy *update)
{
        static const enum setting_id fixed[] = { DENY_READ, DENY_WRITE, DENY_ENV, STRICT_ALLOWLIST };

        array_each(id, fixed)
                policy_each(rule, update->rules[*id]) {
                        bool in_force = false;

                        policy_each(old, run->policy->rules[*id])
                                in_force |= !strcmp(old->text, rule->text);
                        if (!in_force)
                                run_warn(run,
                                         "%s is not in force: only the domain lists can change while the "
                                         "command runs",
                                         rule_text(rule).text);
                }
}

static int take_settings(struct control *control, const struct node *root, struct error *error)
{
        const struct origin origin = { .layer = LAYER_CONTROL, .file = "control" };
        struct run *run = control->run;
        scoped_policy update = { .place = run->policy->place };

        if (!node_member(root, "network"))
                return fail(error, EINVAL, "control:%u: the line has no \"network\" section", control->line);
        TRY(srt_read(&update, root, &origin, error));
        if (update.warnings.count)
                return fail(error, EINVAL, "%s", update.warnings.items[0]);
        warn_of_late_restrictions(run, &update);
        if (policy_take_domains(run->policy, &update))
                run_warn(run, "control:%u: left out allowedDomains: the managed settings lock the network",
                         control->line);
        gateway_follow_rules(run);
        return 0;
}

static int take_line(struct control *control, struct span line, struct error *error)
{
        scoped_document document = { 0 };

        TRY(document_parse(&document, line, "control", control->line, error));
        if (node_member(&document.root, "type"))
                return take_answer(control, document.root.json, error);
        return take_settings(control, &document.root, error);
}

/* Returns whether more may come. */
static bool read_lines(struct control *control, int fd)
{
        ssize_t length = buffer_read(&control->input, fd, BATCH);
        struct error error;
        struct span line;

        if (length == -EAGAIN)
                return true;
        if (length <= 0)
                buffer_add(&control->input, "\n", 1);

        struct span rest = buffer_span(&control->input);
        while (span_take_until(&rest, '\n', &line)) {
                control->line++;
                if (!control->is_skipping && span_trim(line).length && take_line(control, line, &error) < 0)
                        run_warn(control->run, "%s; nothing was changed", error.message);
                control->is_skipping = false;
        }
        if (rest.length > LONGEST_LINE && !control->is_skipping) {
                run_warn(control->run,
                         "control:%u: the line is longer than the limit of 1 MiB; nothing was changed",
                         control->line + 1);
                control->is_skipping = true;
        }
        buffer_consume(&control->input,
                       buffer_length(&control->input) - (control->is_skipping ? 0 : rest.length));
        return length > 0;
}

/* The descriptor may be shared with the caller, so it is not made non-blocking. */
static void send_questions(struct control *control)
{
        struct span waiting = buffer_span(&control->outbox);
        ssize_t length = waiting.length ? send(control->watch.fd, waiting.data, waiting.length,
                                               MSG_DONTWAIT | MSG_NOSIGNAL)
                                        : 0;

        buffer_consume(&control->outbox, length >= 0 ? (size_t)length : errno == EAGAIN ? 0 : waiting.length);
        watch_change(&control->watch, EPOLLIN | (buffer_length(&control->outbox) ? EPOLLOUT : 0));
}

static void on_ready(struct watch *watch, uint32_t events)
{
        struct control *control = holder_of(watch, struct control, watch);

        if (events & EPOLLOUT)
                send_questions(control);
        if (events == EPOLLOUT || read_lines(control, watch->fd))
                return;
        watch_stop(watch);
        for (struct link *link; (link = list_pop(&control->questions));)
                settle(control, holder_of(link, struct question, link), false, false,
                       "the control channel closed without an answer");
}

bool control_ask(struct control *control, const struct target *target)
{
        struct question *question = control->watch.loop ? calloc(1, sizeof(*question)) : NULL;

        if (!question || !outbox_add(&control->outbox,
                                     json_pack("{ss si ss si}", "type", "question", "id", ++control->last_id,
                                               "host", target->host, "port", target->port))) {
                free(question);
                return false;
        }
        question->id = control->last_id;
        memcpy(question->host, target->host, sizeof(question->host));
        list_append(&control->questions, &question->link);
        send_questions(control);
        return true;
}

int control_open(struct control *control, struct run *run, struct error *error)
{
        int number = (int)policy_number(run->policy, CONTROL_FD);
        struct stat status;
        bool is_open = true;

        control->run = run;
        if (!number)
                return 0;
        if (fcntl(number, F_GETFD) != 0 || (fcntl(number, F_GETFL) & O_ACCMODE) == O_WRONLY ||
            fstat(number, &status) < 0 || S_ISDIR(status.st_mode))
                return fail(error, EBADF, "--control-fd %d: that descriptor is not open for reading", number);
        control->is_socket = S_ISSOCK(status.st_mode);

        scoped_fd fd = number;
        for (int i = 0; is_open && i < BATCHES_AT_START && poll(&(struct pollfd){ fd, POLLIN }, 1, 0) > 0;
             i++)
                is_open = read_lines(control, fd);
        if (is_open && watch_start(&control->watch, &run->loop, take_fd(&fd), EPOLLIN, on_ready) < 0)
                return fail_errno(error, "--control-fd %d: cannot wait for lines", number);
        return 0;
}

void control_close(struct control *control)
{
        watch_stop(&control->watch);
        for (struct link *link; (link = list_pop(&control->questions));)
                free(holder_of(link, struct question, link));
        buffer_free(&control->input);
        buffer_free(&control->outbox);
}
