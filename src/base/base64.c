#include "base/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, struct span bytes)
{
        while (bytes.length) {
                size_t width = smaller(bytes.length, 3);
                uint32_t group = 0;
                char text[4];

                span_take_number(&bytes, width, &group);
                group <<= 8 * (3 - width);
                for (size_t i = 0; i < sizeof(text); i++)
                        text[i] = (char)(i <= width ? digits[group >> (18 - 6 * i) & 63] : '=');
                buffer_add(out, text, sizeof(text));
        }
}

bool base64_decode(struct buffer *out, struct span text)
{
        unsigned group = 0, bits = 0;

        for (int i = 0; i < 2 && text.length && text.data[text.length - 1] == '='; i++)
                text.length--;
        for (size_t i = 0; i < text.length; i++) {
                const char *digit = memchr(digits, text.data[i], sizeof(digits) - 1);

                if (!digit)
                        return false;
                group = (group << 6 | (unsigned)(digit - digits)) & 0xffff;
                bits += 6;
                if (bits >= 8) {
                        bits -= 8;
                        buffer_add(out, &(uint8_t){ (uint8_t)(group >> bits) }, 1);
                }
        }
        return bits < 6;
}
