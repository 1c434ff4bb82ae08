/* The OpenSSL functions that are resolved with dlsym(). OpenSSL's macros work too:
 * `ssl->SSL_set_mode(...)` expands to a call of a member. */
#pragma once

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/library.h"

/* That of the headers: another major version has another ABI. */
#define OPENSSL_SONAME "libssl.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)

/* clang-format off */
#define OPENSSL_FUNCTIONS(X) \
        X(EVP_DigestVerify) X(EVP_DigestVerifyInit_ex) X(EVP_MD_CTX_free) X(EVP_MD_CTX_new) X(EVP_PKEY_CTX_free) \
        X(EVP_PKEY_CTX_new_from_name) X(EVP_PKEY_fromdata) X(EVP_PKEY_fromdata_init) X(EVP_Q_digest) X(EVP_Q_mac) \
        X(ASN1_INTEGER_set_uint64) X(BIO_ctrl) X(BIO_f_ssl) X(BIO_free) X(BIO_new) X(BIO_new_file) X(BIO_new_mem_buf) \
        X(BIO_new_socket) X(BIO_s_mem) X(BIO_write) X(CRYPTO_set_mem_functions) X(ERR_clear_error) \
        X(ERR_peek_last_error) X(ERR_reason_error_string) X(EVP_PKEY_Q_keygen) X(EVP_PKEY_free) \
        X(CRYPTO_malloc) X(CRYPTO_realloc) X(OPENSSL_init_crypto) X(PEM_read_bio_PrivateKey) \
        X(PEM_read_bio_X509) X(PEM_write_bio_X509) X(RAND_bytes) X(SSL_CTX_free) X(SSL_CTX_ctrl) \
        X(SSL_CTX_get_cert_store) X(SSL_CTX_new) X(SSL_CTX_set_alpn_select_cb) X(SSL_CTX_set_num_tickets) \
        X(SSL_CTX_set_options) X(SSL_CTX_set_verify) X(SSL_ctrl) X(SSL_do_handshake) X(SSL_free) \
        X(SSL_get0_param) X(SSL_get_error) X(SSL_get_verify_result) X(SSL_new) X(SSL_read) X(SSL_set0_rbio) \
        X(SSL_set_accept_state) X(SSL_set_alpn_protos) X(SSL_set_connect_state) X(SSL_set_fd) \
        X(SSL_shutdown) X(SSL_use_PrivateKey) X(SSL_use_certificate) X(SSL_write) X(TLS_method) \
        X(X509V3_EXT_nconf) X(X509V3_set_ctx) X(X509_EXTENSION_free) X(X509_NAME_add_entry_by_txt) \
        X(X509_STORE_add_cert) X(X509_STORE_load_path) X(X509_STORE_set_flags) X(X509_VERIFY_PARAM_set1_host) \
        X(X509_VERIFY_PARAM_set1_ip_asc) X(X509_VERIFY_PARAM_set_hostflags) X(X509_add_ext) X(X509_check_ca) \
        X(X509_check_private_key) X(X509_free) X(X509_get_serialNumber) X(X509_get_subject_name) \
        X(X509_getm_notAfter) X(X509_getm_notBefore) X(X509_gmtime_adj) X(X509_new) X(X509_set_issuer_name) \
        X(SSL_get_shutdown) X(SSL_set_bio) X(X509_NAME_new) X(X509_NAME_free) X(X509_set_subject_name) \
        X(X509_set_pubkey) X(X509_set_version) X(X509_sign) X(X509_verify_cert_error_string)
/* clang-format on */

struct openssl {
        OPENSSL_FUNCTIONS(LIBRARY_MEMBER)
};

/* Loads and initialises the library; in tls.c. */
int openssl_load(struct openssl *ssl, struct error *error);

static inline const char *openssl_problem(const struct openssl *ssl)
{
        const char *reason = ssl->ERR_reason_error_string(ssl->ERR_peek_last_error());

        return reason ? reason : "the connection was closed";
}
