/* Judges one request, puts real values in the place of stand-ins, and says what to swap back. No I/O. */
#pragma once

#include "policy/request.h"
#include "proxy/echoes.h"

/* For the whole run. */
struct inspector {
        const struct policy *policy;
        const secret_list *secrets;
        struct arena arena;
        echo_list echoes;
        VECTOR(struct carrier {
                const struct secret *secret;
                const char *name;
        })
        carriers; /* the headers, other than the well-known, in which a secret has been sent */
};

/* For one request and its response. It starts zeroed. */
struct inspection {
        struct arena arena;
        struct filter request, response;
        const struct rule *swapped; /* of a secret that was put in */
};

int inspector_open(struct inspector *inspector, const struct policy *policy, const secret_list *secrets);
void inspector_close(struct inspector *inspector);

/*
 * `is_secure` says that the request will go only to a server that has proved to be its target. If it is
 * allowed, the head has been changed to what is to be sent, and points into the inspection. 0, or -ENOMEM.
 */
int inspect_request(struct inspector *inspector, struct http_head *head, bool is_secure,
                    struct inspection *inspection, struct request_verdict *verdict);
/* Leaves out the fields that the policy strips. False if the body can't be searched for a secret, and must
 * be. */
bool inspect_response(const struct policy *policy, const struct inspection *inspection,
                      struct http_head *head);
void inspection_free(struct inspection *inspection);
