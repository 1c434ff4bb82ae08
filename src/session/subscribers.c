#include "session/subscribers.h"

#include "session/server.h"
#include "supervisor/run.h"

struct question {
        struct link link;
        unsigned id;
        const struct peer *peer;
        char host[HOST_SIZE];
        unsigned command;
};

static void answer(struct control *control, struct question *question, bool allow, bool remember,
                   const char *reason)
{
        list_remove(&question->link);
        proxy_answer(control->gateway->proxy, question->host, question->command, allow, remember, reason);
        free(question);
}

int subscribers_take_answer(struct peer *peer, json_t *message, struct error *error)
{
        const char *type, *reason = NULL;
        int id, allow, remember = false;
        json_error_t problem;

        if (json_unpack_ex(message, &problem, JSON_STRICT, "{ss si sb s?b s?s}", "type", &type, "id", &id,
                           "allow", &allow, "remember", &remember, "reason", &reason) < 0)
                return fail(error, EINVAL, "not an answer: %s", problem.text);
        for (struct link *link = peer->control->questions.first; link; link = link->next)
                if (container_of(link, struct question, link)->id == (unsigned)id) {
                        answer(peer->control, container_of(link, struct question, link), allow, remember,
                               reason);
                        return 0;
                }
        return fail(error, EINVAL, "not the answer to an open question");
}

int subscribers_take_subscription(struct peer *peer, json_t *message, struct error *error)
{
        int events = false, refusals = false, questions = peer->wants_questions;
        json_error_t problem;
        const char *type;

        if (json_unpack_ex(message, &problem, JSON_STRICT, "{ss s?b s?b s?b}", "type", &type, "events",
                           &events, "refusals", &refusals, "questions", &questions) < 0)
                return fail(error, EINVAL, "not a subscription: %s", problem.text);
        peer->wants_events = events;
        peer->wants_refusals = refusals;
        peer->wants_questions = questions;
        return 0;
}

static bool wants_event(const struct peer *peer, bool is_refusal)
{
        return peer->wants_events || (is_refusal && peer->wants_refusals);
}

static bool has_subscriber(const struct control *control, bool is_refusal)
{
        peers_each(peer, control)
                if (wants_event(peer, is_refusal))
                        return true;
        return false;
}

void subscribers_publish(void *context, const struct event *event)
{
        struct control *control = context;
        bool is_refusal =
                !strcmp(event->action, "deny") || !strcmp(event->action, "notice") || event->is_audited;

        if (!has_subscriber(control, is_refusal))
                return;

        /* A command's own peer gets "started" and "exited" instead. */
        const struct peer *own = control->server && !strcmp(event->kind, "command")
                                         ? remotes_owner(control->server, event->caller->command)
                                         : NULL;
        scoped_json message = event_to_message(event);
        peers_each(peer, control) {
                if (peer == own || !wants_event(peer, is_refusal))
                        continue;
                if (!message || peer_is_behind(peer)) {
                        peer->lost++;
                        continue;
                }
                if (peer->lost)
                        peer_send(peer, json_pack("{ss ss sI}", "type", "event", "kind", "lost", "count",
                                                  peer->lost));
                peer->lost = 0;
                peer->has_had_events = true;
                peer_send(peer, json_incref(message));
        }
}

bool subscribers_take_events(const void *context)
{
        return has_subscriber(context, false);
}

/* Asks the command's own peer; if that takes no questions, the newest that does. */
bool subscribers_ask(void *context, const struct target *target, const struct caller *caller)
{
        struct control *control = context;
        const struct peer *own = control->server ? remotes_owner(control->server, caller->command) : NULL;
        struct peer *chosen = NULL;

        peers_each(peer, control)
                if (peer->wants_questions && !peer_is_behind(peer) && !(chosen && chosen == own))
                        chosen = peer;

        struct question *question = chosen ? calloc(1, sizeof(*question)) : NULL;
        if (!question)
                return false;
        question->id = ++control->last_id;
        question->peer = chosen;
        question->command = caller->command;
        memcpy(question->host, target->host, sizeof(question->host));
        list_append(&control->questions, &question->link);

        json_t *message = json_pack("{ss si ss si}", "type", "question", "id", question->id, "host",
                                    target->host, "port", target->port);
        caller_to_message(caller, message);
        peer_send(chosen, message);
        return true;
}

bool subscribers_take_questions(const void *context)
{
        return ((const struct control *)context)->takes_questions;
}

void subscribers_leave(struct peer *peer)
{
        struct control *control = peer->control;

        peer->wants_questions = false;
        for (struct link *link = control->questions.first, *next; link; link = next) {
                next = link->next;
                if (container_of(link, struct question, link)->peer == peer)
                        answer(control, container_of(link, struct question, link), false, false,
                               "the control channel closed without an answer");
        }
}

void subscribers_free(struct control *control)
{
        for (struct link *link; (link = list_pop(&control->questions));)
                free(container_of(link, struct question, link));
}
