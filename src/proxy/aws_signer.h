/* Recognises a request that is signed with a masked AWS key, and signs it again with the real one. No I/O. */
#pragma once

#include "policy/aws_keys.h"
#include "policy/request.h"
#include "proxy/rewriter.h"
#include "proxy/sigv4.h"

/* For the whole run. */
struct aws_signer {
        const struct policy *policy;
        const secret_list *secrets;
        aws_key_list keys;
};

/* For one request. It starts zeroed, and holds no real value. */
struct aws_signing {
        const struct rule *rule;               /* the key id's, if the request is to be signed; else NULL */
        bool is_passed_through;                /* Authorization names a masked key, and is sent unchanged */
        bool needs_body;                       /* to compute the payload's hash */
        bool sends_hash;                       /* in a new X-Amz-Content-SHA256 */
        struct replacement signature;          /* removes the new signature from the response */
        const struct secret *parts[AWS_PARTS]; /* this host's; the session token may be NULL */
        struct sigv4_request request;
        struct arena arena;
};

/* Whether it is a secret access key's fake token. That key only signs, and is never sent to a server. */
bool aws_is_signing_key(const struct aws_signer *signer, struct span fake_token);

struct request_verdict aws_refusal(const struct rule *rule, const char *why);
/*
 * If a masked key has signed the request, either refuses it in `verdict` or prepares `signing`, and removes
 * the fields that aws_sign() will write. `is_secure` is as for inspect_request(). 0, or -ENOMEM.
 */
int aws_inspect(const struct aws_signer *signer, struct http_head *head, bool is_secure,
                struct aws_signing *signing, struct request_verdict *verdict);
/* Why the key's current values can't sign; or NULL. They may change while the body is read. */
const char *aws_find_key_fault(const struct aws_signing *signing);
/*
 * Appends Authorization and the X-Amz- fields that aws_inspect() removed to `head`, which holds the rest of
 * the request's head. Makes `response` remove the signature. `payload` is used only with `needs_body`.
 * 0, or -ENOMEM.
 */
int aws_sign(const struct tls *tls, struct aws_signing *signing, struct span payload, struct buffer *head,
             struct rewriter *response);
