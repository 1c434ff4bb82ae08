/*
 * Holds the real values of secrets, and generates their fake tokens. Its memory is left out of core dumps
 * (MADV_DONTDUMP), and reads as zeros in a child such as init (MADV_WIPEONFORK).
 */
#pragma once

#include "policy/secret.h"

struct secret_store {
        char *bytes;
        size_t used;
        struct arena fake_tokens;
        VECTOR(struct secret) values; /* without rules */
};

/* The store starts zeroed. Fills in `real` and `fake_token`; one value always gets the same fake token. */
int secret_store_keep(struct secret_store *secret_store, struct span value, struct secret *secret,
                      struct error *error);
/* Gives a kept value another fake token, at least as long as it. The text is not copied. */
void secret_store_set_fake_token(struct secret_store *secret_store, const struct secret *secret);
/* Overwrites each real value in a text with its fake token. */
void secret_store_conceal(const struct secret_store *secret_store, char *text, size_t length);

/*
 * Gives a secret a new value, and keeps its fake token. The old value joins `earlier`. The new one is on the
 * heap, so call it only in a process that can neither fork nor dump core.
 */
int secret_store_rotate(const struct secret_store *secret_store, struct secret *secret, struct span value,
                        struct error *error);
/* secret_store_conceal() for the values that it has been given since the start. */
void secret_store_conceal_rotated(const struct secret *secret, char *text, size_t length);
/* Frees the values that rotation has allocated. */
void secret_store_release(const struct secret_store *secret_store, struct secret *secret);

void secret_store_free(struct secret_store *secret_store);
