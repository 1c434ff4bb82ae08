#include "base/bailout.h"

#include <setjmp.h>
#include <stdlib.h>

static _Thread_local jmp_buf *way_out; /* an allocator takes no context */

static void *checked(void *memory, size_t size)
{
        if (!memory && size && way_out)
                longjmp(*way_out, 1);
        return memory;
}

void *bailout_malloc(size_t size)
{
        return checked(malloc(size), size);
}

void *bailout_realloc(void *memory, size_t size)
{
        return checked(realloc(memory, size), size);
}

bool bailout_call(void (*work)(void *context), void *context)
{
        jmp_buf here;

        if (setjmp(here)) {
                way_out = NULL;
                return false;
        }
        way_out = &here;
        work(context);
        way_out = NULL;
        return true;
}
