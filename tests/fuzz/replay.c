/* Stands in for libFuzzer, with any compiler: gives the target every prefix of each file named. */
#include <fcntl.h>

#include "fuzz.h"

#ifndef WITH_LIBFUZZER
int main(int count, char **files)
{
        for (int i = 1; i < count; i++) {
                scoped_buffer input = { 0 };

                fprintf(stderr, "%s\n", files[i]);
                require(buffer_read_file(&input, AT_FDCWD, files[i], 1 << 20) == 0);
                for (size_t length = 1; length <= buffer_length(&input); length++) {
                        /* A copy of just that size, so that a sanitizer sees a read past its end. */
                        char *copy = malloc(length);

                        require(copy);
                        memcpy(copy, buffer_span(&input).data, length);
                        LLVMFuzzerTestOneInput((const uint8_t *)copy, length);
                        free(copy);
                }
        }
        return count < 2;
}
#endif
