#include "proxy/tls/tls.h"

#ifdef HAVE_OPENSSL

#include "base/oom.h"
#include "proxy/tls/ca.h"
#include "proxy/tls/client_hello.h"

struct tls {
        struct openssl ssl;
        struct ca ca;
        SSL_CTX *to_clients, *to_servers; /* each takes milliseconds to make, so not before it is needed */
        struct span certificates;
        const char *directories;
};

struct session {
        struct tls_session ops;
        const struct openssl *ssl;
        SSL *state;
        int fd;
        struct session *outer; /* to an https:// parent proxy, if this one runs inside that */
        bool reads_early_bytes, has_failed, cannot_write;
};

static const unsigned char HTTP_1_1[] = "\x08http/1.1";

static void *allocate(size_t size, const char *file, int line)
{
        (void)file, (void)line;
        return malloc_or_exit(size);
}

static void *reallocate(void *memory, size_t size, const char *file, int line)
{
        (void)file, (void)line;
        return realloc_or_exit(memory, size);
}

int openssl_load(struct openssl *ssl, struct error *error)
{
        static const char *const names[] = { OPENSSL_FUNCTIONS(LIBRARY_NAME) NULL };

        TRY(library_load(OPENSSL_SONAME, names, ssl, error));
        /* OpenSSL 3.0 crashes if an allocation fails during its lazy initialisation. */
        ssl->CRYPTO_set_mem_functions(allocate, reallocate, NULL);
        /* Freeing its tables would only delay the exit. */
        ssl->OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
        return 0;
}

int tls_open(struct tls **tls, const char *certificate, const char *key, struct buffer *pem,
             struct error *error)
{
        struct openssl ssl;

        TRY(openssl_load(&ssl, error));
        if (!(*tls = calloc(1, sizeof(**tls))))
                return fail_memory(error);
        (*tls)->ssl = ssl;
        (*tls)->ca.ssl = &(*tls)->ssl;

        int outcome = 0;
        if (pem)
                outcome = certificate ? ca_load(&(*tls)->ca, certificate, key, error)
                                      : ca_generate(&(*tls)->ca, error);
        else
                ssl.SSL_CTX_free(ssl.SSL_CTX_new(ssl.TLS_method()));
        if (pem && outcome >= 0)
                ca_write_certificate(&(*tls)->ca, pem);
        /* From here on, a failed allocation costs one connection and not the run. */
        ssl.CRYPTO_set_mem_functions(ssl.CRYPTO_malloc, ssl.CRYPTO_realloc, NULL);
        return pem && pem->failed ? fail_memory(error) : outcome;
}

void tls_trust(struct tls *tls, struct span certificates, const char *directories)
{
        tls->certificates = certificates;
        tls->directories = directories;
}

void tls_close(struct tls *tls)
{
        if (!tls)
                return;
        tls->ssl.SSL_CTX_free(tls->to_clients);
        tls->ssl.SSL_CTX_free(tls->to_servers);
        ca_free(&tls->ca);
        free(tls);
}

bool tls_sha256(const struct tls *tls, struct span bytes, uint8_t digest[SHA256_SIZE])
{
        return tls->ssl.EVP_Q_digest(NULL, "SHA256", NULL, bytes.data, bytes.length, digest, NULL);
}

bool tls_hmac_sha256(const struct tls *tls, struct span key, struct span bytes, uint8_t digest[SHA256_SIZE])
{
        return tls->ssl.EVP_Q_mac(NULL, "HMAC", NULL, "SHA256", NULL, key.data, key.length,
                                  (const unsigned char *)bytes.data, bytes.length, digest, SHA256_SIZE, NULL);
}

static struct session *session_of(struct tls_session *ops)
{
        return container_of(ops, struct session, ops);
}

/* Maps the result of an SSL_*() call to itself if positive, 0 for close_notify, -EAGAIN or -EPROTO. */
static int outcome_of(struct session *session, int result)
{
        int code = result > 0 ? SSL_ERROR_NONE : session->ssl->SSL_get_error(session->state, result);

        if (code == SSL_ERROR_WANT_READ || code == SSL_ERROR_WANT_WRITE)
                return -EAGAIN;
        if (code == SSL_ERROR_NONE || code == SSL_ERROR_ZERO_RETURN)
                return code == SSL_ERROR_NONE ? result : 0;
        /* The parent proxy has closed its tunnel, which counts as a TCP close does. */
        if (code == SSL_ERROR_SYSCALL && session->outer &&
            session->ssl->SSL_get_shutdown(session->outer->state) & SSL_RECEIVED_SHUTDOWN)
                return 0;
        session->has_failed = true;
        return -EPROTO;
}

/* A client waits for the ServerHello, so the early bytes run out during the handshake; then switch from
 * the memory BIO to the socket. */
static int handshake(struct tls_session *ops, struct description *why)
{
        struct session *session = session_of(ops);
        const struct openssl *ssl = session->ssl;

        ssl->ERR_clear_error();

        int outcome = outcome_of(session, ssl->SSL_do_handshake(session->state));
        if (outcome == -EAGAIN && session->reads_early_bytes) {
                session->reads_early_bytes = false;
                ssl->SSL_set0_rbio(session->state, ssl->BIO_new_socket(session->fd, BIO_NOCLOSE));
                return handshake(ops, why);
        }
        if (outcome > 0 || outcome == -EAGAIN)
                return outcome > 0;

        /* OpenSSL reports an alert from the peer as its number, behind all its own reason codes. */
        unsigned long code = ssl->ERR_peek_last_error();
        bool is_alert = ERR_GET_LIB(code) == ERR_LIB_SSL && ERR_GET_REASON(code) >= SSL_AD_REASON_OFFSET &&
                        ERR_GET_REASON(code) <= SSL_AD_REASON_OFFSET + UINT8_MAX;
        long verdict = ssl->SSL_get_verify_result(session->state);
        snprintf(why->text, sizeof(why->text), "%s",
                 verdict == X509_V_OK ? openssl_problem(ssl) : ssl->X509_verify_cert_error_string(verdict));
        return verdict != X509_V_OK ? -EKEYREJECTED : is_alert ? -ECONNREFUSED : -EPROTO;
}

/* SSL_read() returns at most one record, hence the loop. */
static ssize_t read_records(struct tls_session *ops, char *bytes, size_t size)
{
        struct session *session = session_of(ops);
        size_t length = 0;
        int outcome = -EPROTO;

        session->ssl->ERR_clear_error();
        while (!session->has_failed && length < size &&
               (outcome = outcome_of(session, session->ssl->SSL_read(session->state, bytes + length,
                                                                     (int)(size - length)))) > 0) {
                length += (size_t)outcome;
                if (outcome < SSL3_RT_MAX_PLAIN_LENGTH)
                        break;
        }
        return length ? (ssize_t)length : outcome;
}

static ssize_t write_records(struct tls_session *ops, struct span bytes)
{
        struct session *session = session_of(ops);

        if (session->has_failed || session->cannot_write)
                return -EPIPE;
        session->ssl->ERR_clear_error();

        /* A server that has stopped reading may still have answered, so reading goes on. */
        int outcome =
                outcome_of(session, session->ssl->SSL_write(session->state, bytes.data, (int)bytes.length));
        session->cannot_write = session->has_failed;
        session->has_failed = false;
        return outcome > 0 || outcome == -EAGAIN ? outcome : -EPIPE;
}

static int close_notify(struct tls_session *ops)
{
        struct session *session = session_of(ops);

        session->ssl->ERR_clear_error();

        /* OpenSSL forbids this call after a fatal error. */
        int result =
                session->has_failed || session->cannot_write ? 0 : session->ssl->SSL_shutdown(session->state);
        return result < 0 && session->ssl->SSL_get_error(session->state, result) == SSL_ERROR_WANT_WRITE
                       ? -EAGAIN
                       : 0;
}

static void free_session(struct tls_session *ops)
{
        struct session *session = session_of(ops);

        session->ssl->SSL_free(session->state);
        if (session->outer)
                free_session(&session->outer->ops);
        free(session);
}

static struct session *new_session(const struct tls *tls, SSL_CTX *context, int fd)
{
        static const struct tls_session ops = { .handshake = handshake,
                                                .read = read_records,
                                                .write = write_records,
                                                .close_notify = close_notify,
                                                .free = free_session };
        struct session *session = context ? malloc(sizeof(*session)) : NULL;

        if (!session)
                return NULL;
        *session = (struct session){
                .ops = ops, .ssl = &tls->ssl, .state = tls->ssl.SSL_new(context), .fd = fd
        };
        if (session->state && tls->ssl.SSL_set_fd(session->state, fd))
                return session;
        free_session(&session->ops);
        return NULL;
}

static SSL_CTX *new_context(const struct openssl *ssl)
{
        SSL_CTX *context = ssl->SSL_CTX_new(ssl->TLS_method());

        if (!context)
                return NULL;
        /* Many peers close without close_notify. HTTP's framing still detects truncation where a body has
         * a length. */
        ssl->SSL_CTX_set_options(context,
                                 SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_TICKET);
        ssl->SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                               SSL_MODE_RELEASE_BUFFERS);
        ssl->SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
        ssl->SSL_CTX_set_num_tickets(context, 0);
        ssl->SSL_CTX_set_read_ahead(context, 1);
        if (ssl->SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
                ssl->SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
        return context;
}

/* Accept h2 as a last resort, so that refuse_http2() can tell the client why it is refused. */
static int choose_protocol(SSL *state, const unsigned char **chosen, unsigned char *length,
                           const unsigned char *offered, unsigned size, void *context)
{
        static const char *const known[] = { "http/1.1", "h2" };
        struct span name;

        (void)state;
        (void)context;
        array_each(each, known)
                if (alpn_find_protocol((struct span){ (const char *)offered, size }, *each, &name)) {
                        *chosen = (const unsigned char *)name.data;
                        *length = (unsigned char)name.length;
                        return SSL_TLSEXT_ERR_OK;
                }
        return SSL_TLSEXT_ERR_NOACK;
}

struct tls_session *tls_accept(struct tls *tls, int fd, const struct target *target, struct span early)
{
        const struct openssl *ssl = &tls->ssl;

        if (!tls->to_clients && (tls->to_clients = new_context(ssl)))
                ssl->SSL_CTX_set_alpn_select_cb(tls->to_clients, choose_protocol, NULL);

        X509 *leaf = ca_issue_leaf(&tls->ca, target);
        struct session *session = leaf ? new_session(tls, tls->to_clients, fd) : NULL;
        if (!session)
                return NULL;

        BIO *memory = ssl->BIO_new(ssl->BIO_s_mem());
        ssl->SSL_set0_rbio(session->state, memory);
        ssl->SSL_set_accept_state(session->state);
        session->reads_early_bytes = true;
        if (memory && ssl->BIO_write(memory, early.data, (int)early.length) == (int)early.length &&
            ssl->SSL_use_certificate(session->state, leaf) &&
            ssl->SSL_use_PrivateKey(session->state, tls->ca.leaf_key))
                return &session->ops;
        free_session(&session->ops);
        return NULL;
}

static void load_roots(const struct tls *tls, X509_STORE *store)
{
        const struct openssl *ssl = &tls->ssl;
        struct span rest = tls->certificates;

        if (*tls->directories)
                ssl->X509_STORE_load_path(store, tls->directories);
        /* One at a time, so that one which can't be read doesn't hide the rest. */
        for (const char *end; (end = memmem(rest.data, rest.length, "-----END", strlen("-----END")));) {
                BIO *memory = ssl->BIO_new_mem_buf(rest.data, (int)rest.length);
                X509 *root = memory ? ssl->PEM_read_bio_X509(memory, NULL, NULL, "") : NULL;

                if (root)
                        ssl->X509_STORE_add_cert(store, root);
                ssl->X509_free(root);
                ssl->BIO_free(memory);
                span_take(&rest, (size_t)(end - rest.data), NULL);
                span_take_item(&rest, '\n', NULL);
        }
        /* As in curl, what the user trusts need not be self-signed. */
        ssl->X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
}

static bool run_inside(struct session *session, struct session *outer)
{
        const struct openssl *ssl = session->ssl;
        BIO *tunnel = ssl->BIO_new(ssl->BIO_f_ssl());

        if (!tunnel || ssl->BIO_set_ssl(tunnel, outer->state, BIO_NOCLOSE) <= 0) {
                ssl->BIO_free(tunnel);
                return false;
        }
        ssl->SSL_set_bio(session->state, tunnel, tunnel);
        session->outer = outer;
        return true;
}

struct tls_session *tls_connect(struct tls *tls, int fd, const struct target *target,
                                struct tls_session *outer)
{
        const struct openssl *ssl = &tls->ssl;

        if (!tls->to_servers && (tls->to_servers = new_context(ssl))) {
                ssl->SSL_CTX_set_verify(tls->to_servers, SSL_VERIFY_PEER, NULL);
                load_roots(tls, ssl->SSL_CTX_get_cert_store(tls->to_servers));
        }

        struct session *session = new_session(tls, tls->to_servers, fd);
        if (!session)
                return NULL;

        X509_VERIFY_PARAM *expected = ssl->SSL_get0_param(session->state);
        ssl->X509_VERIFY_PARAM_set_hostflags(expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
        ssl->SSL_set_connect_state(session->state);
        if (ssl->SSL_set_alpn_protos(session->state, HTTP_1_1, sizeof(HTTP_1_1) - 1) == 0 &&
            (target->is_address ? ssl->X509_VERIFY_PARAM_set1_ip_asc(expected, target->host)
                                : ssl->X509_VERIFY_PARAM_set1_host(expected, target->host, 0) &&
                                          ssl->SSL_set_tlsext_host_name(session->state, target->host)) &&
            (!outer || run_inside(session, session_of(outer))))
                return &session->ops;
        free_session(&session->ops);
        return NULL;
}

#else

/* tls_open() always fails, so no session is ever made. */
int tls_open(struct tls **tls, const char *certificate, const char *key, struct buffer *pem,
             struct error *error)
{
        (void)tls, (void)certificate, (void)key, (void)pem;
        return fail(error, ENOTSUP, "this cordon was built without OpenSSL; use a build that has it");
}

void tls_trust(struct tls *tls, struct span certificates, const char *directories)
{
        (void)tls, (void)certificates, (void)directories;
}

void tls_close(struct tls *tls)
{
        (void)tls;
}

bool tls_sha256(const struct tls *tls, struct span bytes, uint8_t digest[SHA256_SIZE])
{
        (void)tls, (void)bytes;
        memset(digest, 0, SHA256_SIZE);
        return false;
}

bool tls_hmac_sha256(const struct tls *tls, struct span key, struct span bytes, uint8_t digest[SHA256_SIZE])
{
        (void)key;
        return tls_sha256(tls, bytes, digest);
}

struct tls_session *tls_accept(struct tls *tls, int fd, const struct target *target, struct span early)
{
        (void)early;
        return tls_connect(tls, fd, target, NULL);
}

struct tls_session *tls_connect(struct tls *tls, int fd, const struct target *target,
                                struct tls_session *outer)
{
        (void)tls, (void)fd, (void)target, (void)outer;
        return NULL;
}

#endif
