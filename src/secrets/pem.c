#include "secrets/pem.h"

#include "base/base64.h"

enum {
        DER_OID = 0x06,
        DER_SEQUENCE = 0x30,
        DER_CONTEXT_0 = 0xa0,
        LINE_BYTES = 48
};

static bool der_take(struct span *bytes, uint32_t wanted, struct span *content)
{
        struct span rest = *bytes;
        uint32_t tag, length;

        if (!span_take_number(&rest, 1, &tag) || tag != wanted || !span_take_number(&rest, 1, &length) ||
            (length >= 0x80 &&
             (length == 0x80 || length > 0x84 || !span_take_number(&rest, length - 0x80, &length))) ||
            !span_take(&rest, length, content))
                return false;
        *bytes = rest;
        return true;
}

/* id-kp-serverAuth, or anyExtendedKeyUsage. */
static bool lists_servers(struct span purposes)
{
        static const struct span server = { "\x2b\x06\x01\x05\x05\x07\x03\x01", 8 },
                                 any = { "\x55\x1d\x25\x00", 4 };

        for (struct span oid; der_take(&purposes, DER_OID, &oid);)
                if (span_equal(oid, server) || span_equal(oid, any))
                        return true;
        return false;
}

/*
 * In a TRUSTED CERTIFICATE, OpenSSL's X509_CERT_AUX follows the certificate: the purposes for which it is
 * trusted, then those for which it is rejected, each optional. Such a bundle lists distrusted CAs too.
 */
static bool drop_trust_settings(struct buffer *der)
{
        struct span rest = buffer_span(der), settings = { "", 0 }, purposes;

        if (!der_take(&rest, DER_SEQUENCE, NULL))
                return false;

        size_t extra = rest.length;
        if ((extra && !der_take(&rest, DER_SEQUENCE, &settings)) ||
            (der_take(&settings, DER_SEQUENCE, &purposes) && !lists_servers(purposes)) ||
            (der_take(&settings, DER_CONTEXT_0, &purposes) && lists_servers(purposes)))
                return false;
        der->end -= extra;
        return true;
}

static bool decode(struct buffer *der, struct span base64)
{
        scoped_buffer digits = { 0 };

        for (struct span line; span_take_item(&base64, '\n', &line);)
                buffer_add_span(&digits, span_trim(line));
        buffer_consume(der, buffer_length(der));
        der->failed |= digits.failed;
        return base64_decode(der, buffer_span(&digits)) && buffer_length(der);
}

static bool take_block(struct span *text, struct span *base64, bool *has_settings)
{
        while (span_take_past(text, "-----BEGIN ", NULL)) {
                *has_settings = span_take_prefix(text, "TRUSTED ");
                if (!span_take_prefix(text, "CERTIFICATE-----"))
                        continue;
                /* Base64 has no hyphen, so a key after a truncated certificate is not copied. */
                if (span_take_until(text, '-', base64) &&
                    span_take_prefix(text, *has_settings ? "----END TRUSTED CERTIFICATE-----"
                                                         : "----END CERTIFICATE-----"))
                        return true;
        }
        return false;
}

bool pem_take_certificate(struct span *text, struct buffer *der)
{
        struct span base64;

        for (bool has_settings; take_block(text, &base64, &has_settings);)
                if (decode(der, base64) && (!has_settings || drop_trust_settings(der)))
                        return true;
        return false;
}

static void encode(struct buffer *out, struct span der)
{
        buffer_add(out, "\n", 1);
        for (struct span line; der.length; buffer_add(out, "\n", 1)) {
                span_take(&der, smaller(der.length, LINE_BYTES), &line);
                base64_encode(out, line);
        }
}

void pem_copy_certificates(struct buffer *out, struct span text)
{
        scoped_buffer der = { 0 };
        struct span base64;

        for (bool has_settings; take_block(&text, &base64, &has_settings);) {
                if (has_settings && !(decode(&der, base64) && drop_trust_settings(&der)))
                        continue;
                buffer_add_span(out, span_of("-----BEGIN CERTIFICATE-----"));
                if (has_settings)
                        encode(out, buffer_span(&der));
                else
                        buffer_add_span(out, base64);
                buffer_add_span(out, span_of("-----END CERTIFICATE-----\n"));
        }
        out->failed |= der.failed;
}
