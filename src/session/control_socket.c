#include "session/control_socket.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "monitor/admission.h"
#include "protocol/wire.h"

enum {
        DRAIN_TIMEOUT_MS = 1000
};

static int say_hello(int socket, const char *label)
{
        struct wire wire = { 0 };
        int outcome =
                line_add(&wire.outbox, json_pack("{ss so}", "type", "hello", "label", json_text(label)));

        if (outcome >= 0)
                outcome = wire_flush(&wire, socket, 0);
        wire_free(&wire);
        return outcome;
}

int control_socket_connect(struct policy *policy, struct error *error)
{
        const struct origin origin = {
                .layer = LAYER_BASE, .file = "the control socket", .literal = true, .firm = true
        };
        const struct rule *rule = policy_rule(policy, CONTROL_SOCKET);
        struct sockaddr_un address = { .sun_family = AF_UNIX };
        char number[16];

        if (!rule)
                return 0;
        if (policy_rule(policy, CONTROL_FD) || policy_rule(policy, SESSION) || policy_number(policy, SERVE))
                return fail(error, EINVAL,
                            "--control-socket can't go with --control-fd, --session or --serve");

        struct span label = span_of(rule->text), path = span_take_before_any(&label, "#");
        span_take_prefix(&label, "#");
        if (rule->text[0] != '/' || !span_to_string(path, address.sun_path, sizeof(address.sun_path)))
                return fail(error, EINVAL, "--control-socket needs an absolute path of at most %zu bytes",
                            sizeof(address.sun_path) - 1);

        /* No SOCK_CLOEXEC: the channel must look inherited, as the one of --control-fd is. */
        scoped_fd channel = socket(AF_UNIX, SOCK_STREAM, 0);
        if (channel < 0 || connect(channel, (struct sockaddr *)&address, sizeof(address)) < 0)
                return fail_errno(error, "--control-socket: cannot connect to %s", address.sun_path);

        /* The listener sets the domain lists, and any process can bind a path that has been freed. */
        struct fingerprint ours = session_own_fingerprint();
        if (!session_trusts(channel, &ours, false))
                return fail(error, EPERM,
                            "--control-socket: the program on %s is another user's, or one of us is in a "
                            "sandbox that the other is not in; run both alike, or use --control-fd",
                            address.sun_path);

        int outcome = say_hello(channel, label.data);
        if (outcome < 0)
                return fail(error, -outcome, "--control-socket: cannot write to %s: %s", address.sun_path,
                            strerror(-outcome));
        TRY(policy_add(policy, DENY_READ, span_of(address.sun_path), &origin, error));
        snprintf(number, sizeof(number), "%d", take_fd(&channel));
        return policy_add(policy, CONTROL_FD, span_of(number), &rule->origin, error);
}

void control_socket_drain(int socket)
{
        if (shutdown(socket, SHUT_WR) == 0)
                poll(&(struct pollfd){ .fd = socket }, 1, DRAIN_TIMEOUT_MS);
}
