#include "ssh/agent_filter.h"

#include <stdarg.h>

#include "policy/network.h"

enum {
        USERAUTH_REQUEST = 50,
        FLAGS_RSA_SHA2 = 2 | 4,
        /* A session's id is the hash of its key exchange. Anything shorter is SHA-1's. */
        MIN_SESSION_ID = 32,
        MAX_SESSION_ID = 64,
        MAX_QUOTED = 64
};

#define QUOTED(span) (int)smaller((span).length, MAX_QUOTED), (span).data

/* SHA-1 has chosen-prefix collisions, so such a signature could also be one of data that was never shown. */
static const char USES_SHA1[] = "the signature would use SHA-1; use an Ed25519 or ECDSA key, or rsa-sha2";
static const char FORWARDED[] = "the agent is forwarded to another machine; drop ssh's -A or ForwardAgent";

struct sign_request {
        struct span key, data;
        uint32_t flags;
};

struct login {
        struct span session, user, key;
        bool is_host_bound;
        struct span host_key;
};

void binding_free(struct binding *binding)
{
        buffer_free(&binding->host_key);
        buffer_free(&binding->session);
}

static printf_like(2, 3) bool refuse(struct agent_verdict *verdict, const char *format, ...)
{
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(verdict->reason, sizeof(verdict->reason), format, arguments);
        va_end(arguments);
        return false;
}

/* --- session-bind --- */

static const struct rule *find_host(const struct known_hosts *known, const struct host_key *key,
                                    const struct host_certificate *certificate, time_t now)
{
        policy_each(rule, known->policy->rules[SSH_AGENT]) {
                struct target target = ssh_rule_target(rule);

                if (decide_host(known->policy, &target, INGRESS_DIRECT).outcome == HOST_ALLOWED &&
                    known_hosts_vouches(known, rule, key, certificate, now))
                        return rule;
        }
        return NULL;
}

/* The server has signed the session's id during the key exchange, which nobody can do without its key. */
static bool bind_session(const struct known_hosts *known, struct binding *binding, struct span rest,
                         time_t now, struct agent_verdict *verdict)
{
        struct span blob, session, signature;
        struct host_certificate certificate;
        struct host_key key;
        uint32_t is_forwarding;

        if (!ssh_take_string(&rest, &blob) || !ssh_take_string(&rest, &session) ||
            !ssh_take_string(&rest, &signature) || !span_take_number(&rest, 1, &is_forwarding) || rest.length)
                return refuse(verdict, "the client's session-bind is malformed");
        binding->is_forwarded |= is_forwarding != 0;
        if (binding->is_forwarded || binding->is_attempted)
                return refuse(verdict, "the client has bound one connection to two sessions");
        if (!host_key_parse(blob, &key, &certificate))
                return refuse(verdict, "the server's key is no Ed25519, ECDSA or RSA host key; give it one");
        if (known_hosts_revokes(known, &key) || known_hosts_revokes(known, &certificate.authority))
                return refuse(verdict, "known_hosts marks the server's key, or its authority's, @revoked");

        const struct rule *rule = find_host(known, &key, &certificate, now);
        if (!rule)
                return refuse(verdict,
                              "known_hosts gives the server's key, %s, to no allowed host of --ssh-agent; "
                              "name the host there, or if the key is new, check it by running ssh outside",
                              ssh_fingerprint(known->ssl, blob).text);
        if (session.length < MIN_SESSION_ID || session.length > MAX_SESSION_ID ||
            !ssh_verify(known->ssl, &key, signature, session))
                return refuse(verdict, "the server's signature is invalid, or rests on SHA-1; let ssh use "
                                       "its default HostKeyAlgorithms and KexAlgorithms");
        buffer_add_span(&binding->host_key, blob);
        buffer_add_span(&binding->session, session);
        if (binding->host_key.failed || binding->session.failed)
                return refuse(verdict, "out of memory");
        binding->rule = rule;
        return true;
}

/* ssh binds every connection, also one that logs in with a password. So only a login reports a failure. */
static bool decide_binding(const struct known_hosts *known, struct binding *binding, struct span rest,
                           time_t now, struct agent_verdict *verdict)
{
        binding->rule = NULL;

        bool is_bound = bind_session(known, binding, rest, now, verdict);
        binding->is_attempted = true;
        memcpy(binding->problem, verdict->reason, sizeof(binding->problem));
        return is_bound;
}

/* --- Signatures --- */

static bool parse_login(struct span data, struct login *login)
{
        struct span service, method, algorithm;
        uint32_t type, has_signature;

        if (!ssh_take_string(&data, &login->session) || !span_take_number(&data, 1, &type) ||
            !ssh_take_string(&data, &login->user) || !ssh_take_string(&data, &service) ||
            !ssh_take_string(&data, &method) || !span_take_number(&data, 1, &has_signature) ||
            !ssh_take_string(&data, &algorithm) || !ssh_take_string(&data, &login->key))
                return false;
        login->is_host_bound = span_is(method, "publickey-hostbound-v00@openssh.com");
        return type == USERAUTH_REQUEST && span_is(service, "ssh-connection") && has_signature == 1 &&
               (login->is_host_bound ? ssh_take_string(&data, &login->host_key)
                                     : span_is(method, "publickey")) &&
               !data.length;
}

static bool refuse_as_off(const struct policy *policy, enum setting_id setting, const char *what,
                          struct agent_verdict *verdict)
{
        if (policy->locks & settings[setting].locks)
                return refuse(verdict, "the managed settings allow no %s", what);
        return refuse(verdict, "no rule allows a %s (to allow: --%s%s)", what, settings[setting].name,
                      setting == SSH_AGENT ? " HOST" : "");
}

static bool decide_login(const struct policy *policy, const struct binding *binding,
                         const struct sign_request *request, const struct login *login,
                         struct agent_verdict *verdict)
{
        snprintf(verdict->target, sizeof(verdict->target), "login %.*s", QUOTED(login->user));
        if (!policy_rule(policy, SSH_AGENT))
                return refuse_as_off(policy, SSH_AGENT, "login", verdict);
        if (!binding->is_attempted)
                return refuse(verdict, "the client has not proved which server it is for (session-bind); use "
                                       "the ssh of OpenSSH 8.9 or later");
        if (!binding->rule)
                return refuse(verdict, "%s", binding->problem);
        if (!span_equal(login->session, buffer_span(&binding->session)))
                return refuse(verdict, "it is for another session than the one that the client has proved");
        if (login->is_host_bound && !span_equal(login->host_key, buffer_span(&binding->host_key)))
                return refuse(verdict, "it is for another server than the one that the client has proved");
        if (!span_equal(login->key, request->key))
                return refuse(verdict, "it names another key than the one that is to sign it");
        snprintf(verdict->target, sizeof(verdict->target), "login %.*s@%s", QUOTED(login->user),
                 binding->rule->text);
        verdict->rule = binding->rule;
        return true;
}

/* `rest` follows the magic "SSHSIG". As the length of a login's session id, that would be over 1 GiB. */
static bool decide_sshsig(const struct policy *policy, struct span rest, struct agent_verdict *verdict)
{
        struct span namespace, reserved, algorithm, hash;

        if (!ssh_take_string(&rest, &namespace) || !ssh_take_string(&rest, &reserved) ||
            !ssh_take_string(&rest, &algorithm) || !ssh_take_string(&rest, &hash) || rest.length ||
            reserved.length ||
            !((span_is(algorithm, "sha256") && hash.length == 32) ||
              (span_is(algorithm, "sha512") && hash.length == 64)))
                return refuse(verdict, "its SSHSIG data is malformed");
        snprintf(verdict->target, sizeof(verdict->target), "signature %.*s", QUOTED(namespace));
        if (!span_is(namespace, "git"))
                return refuse(verdict, "only the namespace git can be signed for; sign this outside");
        if (!policy_number(policy, SSH_SIGN))
                return refuse_as_off(policy, SSH_SIGN, "signature for git", verdict);
        verdict->rule = policy_rule(policy, SSH_SIGN);
        return true;
}

static bool asks_for_sha1(const struct sign_request *request)
{
        struct span key = request->key, type;

        return ssh_take_string(&key, &type) && span_take_prefix(&type, "ssh-rsa") &&
               !(request->flags & FLAGS_RSA_SHA2);
}

static bool decide_signature(const struct known_hosts *known, const struct binding *binding, struct span rest,
                             struct agent_verdict *verdict)
{
        struct sign_request request;
        struct login login;

        if (!ssh_take_string(&rest, &request.key) || !ssh_take_string(&rest, &request.data) ||
            !span_take_number(&rest, 4, &request.flags) || rest.length)
                return refuse(verdict, "the request is malformed");
        if (span_take_prefix(&request.data, "SSHSIG")) {
                if (!decide_sshsig(known->policy, request.data, verdict))
                        return false;
        } else if (!parse_login(request.data, &login)) {
                return refuse(verdict, "the data is neither a login nor a signature for git");
        } else if (!decide_login(known->policy, binding, &request, &login, verdict)) {
                return false;
        }
        if (asks_for_sha1(&request)) {
                verdict->rule = NULL;
                return refuse(verdict, "%s", USES_SHA1);
        }
        snprintf(verdict->reason, sizeof(verdict->reason), "with the key %s",
                 ssh_fingerprint(known->ssl, request.key).text);
        return true;
}

/* --- Requests --- */

static const char *name_of(uint32_t type)
{
        static const char *const names[] = {
                [AGENT_REQUEST_IDENTITIES] = "list",
                [AGENT_SIGN_REQUEST] = "signature",
                [AGENT_EXTENSION] = "extension",
                [17] = "add",
                [20] = "add", /* from a token */
                [25] = "add", /* those two, with constraints */
                [26] = "add",
                [18] = "remove",
                [19] = "remove", /* all */
                [9] = "remove",  /* all of SSH 1, which ssh-add -D still sends */
                [21] = "remove", /* a token's */
                [22] = "lock",
                [23] = "unlock",
        };

        return type < COUNT(names) && names[type] ? names[type] : "request";
}

struct agent_verdict agent_decide(const struct known_hosts *known, struct binding *binding,
                                  struct span request, time_t now)
{
        struct agent_verdict verdict = { 0 };
        struct span extension;
        uint32_t type = 0;

        span_take_number(&request, 1, &type);
        if (type == AGENT_EXTENSION && ssh_take_string(&request, &extension) &&
            span_is(extension, "session-bind@openssh.com")) {
                verdict.passes = decide_binding(known, binding, request, now, &verdict);
                return verdict;
        }
        if (type == AGENT_REQUEST_IDENTITIES && !request.length && !binding->is_forwarded)
                return (struct agent_verdict){ .passes = true };

        snprintf(verdict.target, sizeof(verdict.target), "%s", name_of(type));
        if (binding->is_forwarded)
                refuse(&verdict, "%s", FORWARDED);
        else if (type == AGENT_SIGN_REQUEST)
                verdict.passes = decide_signature(known, binding, request, &verdict);
        else
                refuse(&verdict, "cordon's agent only lists keys and signs; run ssh-add outside");
        return verdict;
}

/* An agent may ignore the request's flags, and DSA has no other digest. */
const char *agent_check_reply(struct span reply)
{
        struct span signature, algorithm;
        uint32_t type;

        if (!span_take_number(&reply, 1, &type) || type != AGENT_SIGN_RESPONSE)
                return NULL;
        if (!ssh_take_string(&reply, &signature) || !ssh_take_string(&signature, &algorithm))
                return "the host's agent has sent a malformed signature";
        return span_take_prefix(&algorithm, "ssh-rsa") || span_take_prefix(&algorithm, "ssh-dss") ? USES_SHA1
                                                                                                  : NULL;
}
