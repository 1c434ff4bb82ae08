/* Inspects one HTTP request: applies the request rules, replaces the sandbox's fake tokens by the real
 * secrets, and sets up the reverse replacement for the response. No I/O. */
#pragma once

#include "policy/request.h"
#include "proxy/aws_signer.h"
#include "proxy/secret_encodings.h"

/* For the whole run. */
struct inspector {
        const struct policy *policy;
        const secret_list *secrets;
        struct arena arena, encodings_arena;
        secret_encoding_list encodings;
        bool is_incomplete; /* memory ran out for `encodings`, so no response can be passed on */
        struct aws_signer aws;
        VECTOR(struct learned_header {
                const struct secret *secret;
                const char *name;
        })
        learned_headers; /* non-standard headers in which a secret has been sent */
};

/* For one request and its response. It starts zeroed. */
struct inspection {
        struct arena arena;
        struct rewriter request, response;
        struct aws_signing signing;
        VECTOR(const struct secret *) scrubbed; /* what `response` searches for */
        const struct rule *substituted;         /* the rule of a secret that was substituted */
        bool has_secret;                        /* a secret's rule names the host */
};

int inspector_open(struct inspector *inspector, const struct policy *policy, const secret_list *secrets);
void inspector_close(struct inspector *inspector);
/* After the secrets' values have changed. Even if it fails, each open inspection must then be updated. */
int inspector_update(struct inspector *inspector);
/* Makes the response's rewriter search for its secrets' current and earlier values. 0, or -ENOMEM. */
int inspection_update(struct inspection *inspection, const struct inspector *inspector);

/* `is_secure`: the request will go only to a server whose certificate verified for the target. If the
 * request is allowed, `head` has been rewritten for sending, and points into `inspection`; if that has a
 * `signing.rule`, it still needs aws_sign(). 0, or -ENOMEM. */
int inspect_request(struct inspector *inspector, struct http_head *head, bool is_secure,
                    struct inspection *inspection, struct request_verdict *verdict);
/* Removes the fields that the policy strips. False if the body must be searched for a secret but is
 * compressed. */
bool inspect_response(const struct policy *policy, const struct inspection *inspection,
                      struct http_head *head);
void inspection_free(struct inspection *inspection);
