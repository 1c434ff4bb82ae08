#include "ssh/ssh_crypto.h"

#ifdef HAVE_OPENSSL

#include "base/base64.h"
#include "proxy/tls/openssl.h"

enum {
        MIN_RSA_BYTES = 1024 / 8, /* both as in OpenSSH */
        MAX_RSA_BYTES = 16384 / 8,
        MAX_ECDSA_BYTES = 66,
        DER_INTEGER = 0x02,
        DER_SEQUENCE = 0x30,
        DER_ONE_LENGTH_BYTE = 0x81
};

int ssh_crypto_open(struct openssl **ssl, struct error *error)
{
        return (*ssl = malloc(sizeof(**ssl))) ? openssl_load(*ssl, error) : fail_memory(error);
}

static const unsigned char *bytes_of(struct span span)
{
        return (const unsigned char *)span.data;
}

/* A positive `mpint` starts with a zero byte if its top bit is set. */
static struct span magnitude(struct span number)
{
        while (number.length && !number.data[0])
                span_take(&number, 1, NULL);
        return number;
}

/* An OSSL_PARAM holds a number in the machine's byte order. */
static void to_native(struct span number, char *native)
{
        for (size_t i = 0; i < number.length; i++)
                native[__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? i : number.length - 1 - i] = number.data[i];
}

static EVP_PKEY *from_parameters(const struct openssl *ssl, const char *algorithm, OSSL_PARAM *parameters)
{
        EVP_PKEY_CTX *context = ssl->EVP_PKEY_CTX_new_from_name(NULL, algorithm, NULL);
        EVP_PKEY *key = NULL;

        if (context && ssl->EVP_PKEY_fromdata_init(context) == 1)
                ssl->EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
        ssl->EVP_PKEY_CTX_free(context);
        return key;
}

static EVP_PKEY *import_rsa(const struct openssl *ssl, const struct host_key *key)
{
        struct span modulus = magnitude(key->value), exponent = magnitude(key->parameter);
        char n[MAX_RSA_BYTES], e[MAX_RSA_BYTES];
        OSSL_PARAM parameters[] = { OSSL_PARAM_BN("n", n, modulus.length),
                                    OSSL_PARAM_BN("e", e, exponent.length), OSSL_PARAM_END };

        if (modulus.length < MIN_RSA_BYTES || modulus.length > sizeof(n) || exponent.length > sizeof(e))
                return NULL;
        to_native(modulus, n);
        to_native(exponent, e);
        return from_parameters(ssl, "RSA", parameters);
}

static EVP_PKEY *import_point(const struct openssl *ssl, const struct host_key *key)
{
        const char *curve = key->type->curve;
        OSSL_PARAM parameters[] = {
                OSSL_PARAM_utf8_string("group", (char *)curve, curve ? strlen(curve) : 0),
                OSSL_PARAM_octet_string("pub", (char *)key->value.data, key->value.length), OSSL_PARAM_END
        };

        return from_parameters(ssl, curve ? "EC" : "ED25519", parameters + !curve);
}

/* SSH sends r and s as two `mpint`s, whose bytes are those of a DER INTEGER. OpenSSL rejects invalid DER. */
static bool encode_ecdsa(struct buffer *der, struct span pair)
{
        struct span numbers[2] = { { 0 } };

        array_each(number, numbers)
                if (!ssh_take_string(&pair, number) || number->length > MAX_ECDSA_BYTES + 1)
                        return false;

        size_t length = 4 + numbers[0].length + numbers[1].length;
        buffer_add(der, (uint8_t[]){ DER_SEQUENCE, DER_ONE_LENGTH_BYTE }, length < 0x80 ? 1 : 2);
        buffer_add(der, &(uint8_t){ (uint8_t)length }, 1);
        array_each(number, numbers) {
                buffer_add(der, (uint8_t[]){ DER_INTEGER, (uint8_t)number->length }, 2);
                buffer_add_span(der, *number);
        }
        return !pair.length;
}

/* Converts a signature for OpenSSL, and picks its digest. */
static bool encode_signature(const struct host_key *key, struct span signature, struct buffer *out,
                             const char **digest)
{
        struct span algorithm, value;

        if (!ssh_take_string(&signature, &algorithm) || !ssh_take_string(&signature, &value) ||
            signature.length)
                return false;
        if (key->type->family == KEY_RSA) {
                *digest = span_is(algorithm, "rsa-sha2-256")   ? "SHA256"
                          : span_is(algorithm, "rsa-sha2-512") ? "SHA512"
                                                               : NULL;
                /* Some servers drop the leading zeros. */
                for (size_t length = value.length; length < magnitude(key->value).length; length++)
                        buffer_add(out, "", 1);
                buffer_add_span(out, value);
                return *digest;
        }
        *digest = key->type->digest;
        if (key->type->family == KEY_ED25519)
                buffer_add_span(out, value);
        return span_is(algorithm, key->type->name) &&
               (key->type->family == KEY_ED25519 || encode_ecdsa(out, value));
}

bool ssh_verify(const struct openssl *ssl, const struct host_key *key, struct span signature,
                struct span data)
{
        scoped_buffer encoded = { 0 };
        const char *digest;

        if (!encode_signature(key, signature, &encoded, &digest) || encoded.failed)
                return false;

        EVP_PKEY *imported = key->type->family == KEY_RSA ? import_rsa(ssl, key) : import_point(ssl, key);
        EVP_MD_CTX *context = imported ? ssl->EVP_MD_CTX_new() : NULL;
        bool is_valid =
                context &&
                ssl->EVP_DigestVerifyInit_ex(context, NULL, digest, NULL, NULL, imported, NULL) == 1 &&
                ssl->EVP_DigestVerify(context, bytes_of(buffer_span(&encoded)), buffer_length(&encoded),
                                      bytes_of(data), data.length) == 1;

        ssl->EVP_MD_CTX_free(context);
        ssl->EVP_PKEY_free(imported);
        ssl->ERR_clear_error(); /* the proxy's TLS shares this thread's queue */
        return is_valid;
}

bool ssh_is_hash_of(const struct openssl *ssl, struct span hash, struct span salt, struct span name)
{
        unsigned char mac[EVP_MAX_MD_SIZE];
        size_t length;

        return ssl->EVP_Q_mac(NULL, "HMAC", NULL, "SHA1", NULL, salt.data, salt.length, bytes_of(name),
                              name.length, mac, sizeof(mac), &length) &&
               span_equal(hash, (struct span){ (const char *)mac, length });
}

struct key_fingerprint ssh_fingerprint(const struct openssl *ssl, struct span blob)
{
        unsigned char digest[EVP_MAX_MD_SIZE];
        struct key_fingerprint fingerprint;
        scoped_buffer text = { 0 };
        size_t length;

        if (ssl->EVP_Q_digest(NULL, "SHA256", NULL, blob.data, blob.length, digest, &length))
                base64_encode(&text, (struct span){ (const char *)digest, length });
        /* Without the padding. */
        snprintf(fingerprint.text, sizeof(fingerprint.text), "SHA256:%.43s",
                 buffer_string(&text) ? buffer_string(&text) : "");
        return fingerprint;
}

#else

int ssh_crypto_open(struct openssl **ssl, struct error *error)
{
        *ssl = NULL;
        return fail(error, ENOTSUP, "this cordon was built without OpenSSL");
}

bool ssh_verify(const struct openssl *ssl, const struct host_key *key, struct span signature,
                struct span data)
{
        (void)ssl, (void)key, (void)signature, (void)data;
        return false;
}

bool ssh_is_hash_of(const struct openssl *ssl, struct span hash, struct span salt, struct span name)
{
        (void)ssl, (void)hash, (void)salt, (void)name;
        return false;
}

struct key_fingerprint ssh_fingerprint(const struct openssl *ssl, struct span blob)
{
        (void)ssl, (void)blob;
        return (struct key_fingerprint){ "" };
}

#endif
