/* Finds JSON Web Tokens (RFC 7519), and makes fakes that a client can take apart. No I/O. */
#pragma once

#include "base/buffer.h"
#include "secrets/secret_scan.h"

/*
 * Whether it has three segments, of which the first two are JSON in base64url and the first has "alg". With
 * `claims`, which is a list as in struct secret_rule, its payload must also have one of those as a string.
 */
bool jwt_is_valid(struct span token, const char *claims);
/* Adds each such token in a text, whatever its claims. 0, or -ENOMEM. */
int jwt_find(struct span text, secret_matches *matches);

/* Stores a claim's real value, and returns its fake token; or fails. */
typedef int claim_masker(void *context, struct span value, struct span *fake_token);

/*
 * Writes a fake for a valid token: as long as that, unless it is too short for one. With `claims` the fake
 * has its header and other claims; without, nothing of it. `random_text` is 9 or more random letters and
 * digits.
 */
int jwt_fake(struct span token, const char *claims, struct span random_text, claim_masker *mask,
             void *context, struct buffer *out, struct error *error);
