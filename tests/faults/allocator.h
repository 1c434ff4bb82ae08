/* How allocator.c asks inject.c whether an allocation is to fail: by a getpid() with this first argument. */
#pragma once

#define ALLOCATION_QUESTION 0x616c6c6fL
