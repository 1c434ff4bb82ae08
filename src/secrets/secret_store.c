#include "secrets/secret_store.h"

#include <sys/mman.h>
#include <sys/random.h>

enum {
        SECRET_STORE_SIZE = 4 << 20,
        MAX_VALUES = 256,
        MAX_EARLIER_VALUES = 64, /* each response is searched for each */
        FAKE_TOKEN_FOR_SHORT = 24
};

static int open_secret_store(struct secret_store *secret_store, struct error *error)
{
        void *bytes =
                mmap(NULL, SECRET_STORE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        if (bytes == MAP_FAILED)
                return fail_memory(error);
        secret_store->bytes = bytes;
        if (madvise(bytes, SECRET_STORE_SIZE, MADV_WIPEONFORK) < 0 ||
            madvise(bytes, SECRET_STORE_SIZE, MADV_DONTDUMP) < 0)
                return fail_errno(error, "cannot set memory aside for secrets");
        return 0;
}

/*
 * A fake token is as long as the value, so that swapping them moves nothing. It keeps the issuer's prefix,
 * which some tools check. The rest is letters and digits, which no format quotes or escapes.
 */
static int make_fake_token(struct secret_store *secret_store, struct secret *secret, struct error *error)
{
        static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
        size_t length =
                secret->real.length < MIN_SEARCHED_LENGTH ? FAKE_TOKEN_FOR_SHORT : secret->real.length;
        char *text = arena_alloc(&secret_store->fake_tokens, length + 1);

        if (!text)
                return fail_memory(error);
        for (size_t at = 0; at < length; at += 256)
                if (getrandom(text + at, smaller(length - at, 256), 0) < 0)
                        return fail_errno(error, "cannot generate a fake token");
        for (size_t i = 0; i < length; i++)
                text[i] = alphabet[(unsigned char)text[i] % (sizeof(alphabet) - 1)];
        memcpy(text, secret->real.data, token_prefix_length(secret->real));
        secret->fake_token = (struct span){ text, length };
        return 0;
}

static int longest_first(const void *first, const void *second)
{
        const struct secret *a = first, *b = second;

        return (a->real.length < b->real.length) - (a->real.length > b->real.length);
}

int secret_store_keep(struct secret_store *secret_store, struct span value, struct secret *secret,
                      struct error *error)
{
        vector_each(known, &secret_store->values)
                if (span_equal(known->real, value)) {
                        *secret = *known;
                        return 0;
                }
        if (secret_store->values.count == MAX_VALUES || value.length > SECRET_STORE_SIZE - secret_store->used)
                return fail(error, E2BIG, "the limit is %d secrets, of 4 MiB in all", MAX_VALUES);
        if (!secret_store->bytes)
                TRY(open_secret_store(secret_store, error));
        *secret = (struct secret){ .real = { memcpy(secret_store->bytes + secret_store->used, value.data,
                                                    value.length),
                                             value.length } };
        secret_store->used += value.length;
        TRY(make_fake_token(secret_store, secret, error));
        if (vector_push(&secret_store->values, *secret) < 0)
                return fail_memory(error);
        vector_sort(&secret_store->values, longest_first); /* one may be part of another */
        return 0;
}

void secret_store_set_fake_token(struct secret_store *secret_store, const struct secret *secret)
{
        vector_each(known, &secret_store->values)
                if (known->real.data == secret->real.data)
                        known->fake_token = secret->fake_token;
}

void secret_store_conceal(const struct secret_store *secret_store, char *text, size_t length)
{
        vector_each(secret, &secret_store->values)
                if (secret->real.length >= MIN_SEARCHED_LENGTH)
                        overwrite_all(text, length, secret->real, secret->fake_token.data);
}

static void free_value(const struct secret_store *secret_store, struct span value)
{
        if ((uintptr_t)value.data - (uintptr_t)secret_store->bytes >= SECRET_STORE_SIZE)
                free_wiped((char *)value.data);
}

static void drop_earlier(const struct secret_store *secret_store, struct secret *secret, size_t index)
{
        struct span *values = secret->earlier.items;

        free_value(secret_store, values[index]);
        memmove(values + index, values + index + 1, (--secret->earlier.count - index) * sizeof(*values));
}

int secret_store_rotate(const struct secret_store *secret_store, struct secret *secret, struct span value,
                        struct error *error)
{
        if (span_equal(secret->real, value))
                return 0;

        char *copy = malloc(value.length);
        if (!copy || vector_push(&secret->earlier, secret->real) < 0) {
                free(copy);
                return fail_memory(error);
        }
        secret->real = (struct span){ memcpy(copy, value.data, value.length), value.length };
        secret->is_rotated = true;
        for (size_t i = secret->earlier.count; i--;)
                if (span_equal(secret->earlier.items[i], value) ||
                    secret->earlier.items[i].length < MIN_SEARCHED_LENGTH)
                        drop_earlier(secret_store, secret, i);
        /* Not the first, which the caller's environment is the most likely to hold. */
        if (secret->earlier.count > MAX_EARLIER_VALUES)
                drop_earlier(secret_store, secret, 1);
        return 0;
}

void secret_store_conceal_rotated(const struct secret *secret, char *text, size_t length)
{
        for (size_t i = secret->earlier.count + 1; secret->is_rotated && i--;) {
                struct span value = i == secret->earlier.count ? secret->real : secret->earlier.items[i];

                for (char *at = text;
                     value.length >= MIN_SEARCHED_LENGTH &&
                     (at = memmem(at, length - (size_t)(at - text), value.data, value.length));
                     at += value.length)
                        fill_with(at, value.length, secret->fake_token);
        }
}

void secret_store_release(const struct secret_store *secret_store, struct secret *secret)
{
        if (secret->is_rotated)
                free_value(secret_store, secret->real);
        vector_each(value, &secret->earlier)
                free_value(secret_store, *value);
        vector_free(&secret->earlier);
}

void secret_store_free(struct secret_store *secret_store)
{
        if (secret_store->bytes)
                munmap(secret_store->bytes, SECRET_STORE_SIZE);
        arena_free(&secret_store->fake_tokens);
        vector_free(&secret_store->values);
}
