/* The first verdict on a ClientHello is the last: sending it in pieces can't change or hide the name. */
#include "fuzz.h"
#include "proxy/hello.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
        char name[HOST_SIZE], early_name[HOST_SIZE];
        enum parsed verdict = hello_find_name((struct span){ (const char *)data, size }, name);

        require(verdict != PARSE_MORE || size < LARGEST_HELLO);
        require(memchr(name, '\0', sizeof(name)));
        for (size_t length = 0; length < size; length += 1 + length / 64) {
                enum parsed early = hello_find_name((struct span){ (const char *)data, length }, early_name);

                require(early == PARSE_MORE || early == verdict);
                require(early != PARSE_DONE || !strcmp(early_name, name));
        }
        return 0;
}
