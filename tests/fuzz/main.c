/* Runs the target that $FUZZ_TARGET names: under libFuzzer, or with any compiler on the files named. */
#include <fcntl.h>

#include "fuzz.h"

#define TARGET_ROW(name) { #name, fuzz_##name },

static const struct fuzz_target {
        const char *name;
        void (*run)(struct span input);
} targets[] = { FUZZ_TARGETS(TARGET_ROW) };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
        static const struct fuzz_target *chosen;

        array_each(target, targets) {
                const char *name = chosen ? NULL : getenv("FUZZ_TARGET");

                if (name && !strcmp(target->name, name))
                        chosen = target;
        }
        require(chosen && "FUZZ_TARGET names a target");
        chosen->run((struct span){ (const char *)data, size });
        return 0;
}

#ifndef WITH_LIBFUZZER
/* On a copy of just that size, so that a sanitizer sees a read past its end. */
static void replay(const char *data, size_t length)
{
        char *copy = malloc(length);

        require(copy);
        LLVMFuzzerTestOneInput(memcpy(copy, data, length), length);
        free(copy);
}

/* Each file is given whole, and cut short in several places. */
int main(int count, char **files)
{
        for (int i = 1; i < count; i++) {
                scoped_fd file = open(files[i], O_RDONLY | O_CLOEXEC);
                scoped_buffer input = { 0 };

                fprintf(stderr, "%s\n", files[i]);
                require(buffer_read_all(&input, file, 1 << 20) == 0);
                for (size_t length = buffer_length(&input); length; length -= 1 + length / 4)
                        replay(buffer_span(&input).data, length);
        }
        return count < 2;
}
#endif
