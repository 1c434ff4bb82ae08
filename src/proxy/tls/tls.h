/* TLS on a non-blocking socket, as server or client. Only tls_open() loads OpenSSL, with dlopen(). */
#pragma once

#include "base/buffer.h"
#include "policy/policy.h"

struct tls;

/* One connection. */
struct tls_session {
        /* 1 when done, 0 to wait, or negative with `why` filled in. */
        int (*handshake)(struct tls_session *session, struct description *why);
        /* Like read() and write(), but with a negative errno. */
        ssize_t (*read)(struct tls_session *session, char *bytes, size_t size);
        ssize_t (*write)(struct tls_session *session, struct span bytes);
        /* Sends close_notify; -EAGAIN if that would block. */
        int (*close_notify)(struct tls_session *session);
        void (*free)(struct tls_session *session);
};

/* Generates a CA, or loads one from the paths given, and appends its certificate to `pem`. With a NULL `pem`
 * there is no CA, and so no tls_accept(). Call tls_close() even on failure. Exits with 125 if OpenSSL runs
 * out of memory here; see base/oom.h. */
int tls_open(struct tls **tls, const char *certificate, const char *key, struct buffer *pem,
             struct error *error);
/* Sets the trust anchors for servers: PEM text, and colon-separated directories. Neither is copied. */
void tls_trust(struct tls *tls, struct span certificates, const char *directories);
void tls_close(struct tls *tls);

enum {
        SHA256_SIZE = 32
};

/* These fail only for lack of memory. */
bool tls_sha256(const struct tls *tls, struct span bytes, uint8_t digest[SHA256_SIZE]);
bool tls_hmac_sha256(const struct tls *tls, struct span key, struct span bytes, uint8_t digest[SHA256_SIZE]);

/* Acts as the server for `target`. `early` is what has been read from the client already. NULL on failure. */
struct tls_session *tls_accept(struct tls *tls, int fd, const struct target *target, struct span early);
/* The handshake fails unless the server's certificate is good for the target. With `outer`, the session runs
 * inside that one, and owns it unless NULL is returned. */
struct tls_session *tls_connect(struct tls *tls, int fd, const struct target *target,
                                struct tls_session *outer);
