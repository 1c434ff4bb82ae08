/*
 * Linked with cordon's own objects, this lets inject.c make any one allocation fail: the C library's, and
 * also each from an arena or for a vector, most of which never reach malloc(). Untraced, nothing fails.
 */
#include "allocator.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/memory.h"

/* The names are glibc's and the linker's. NOLINTBEGIN(bugprone-reserved-identifier) */
#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name
WRAPPED(arena_alloc);
WRAPPED(arena_copy);
WRAPPED(arena_string);
WRAPPED(arena_printf);
WRAPPED(vector_reserve);
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

/* A refusal leaves ENOMEM in errno, as malloc() does. */
#define REFUSED() (syscall(SYS_getpid, ALLOCATION_QUESTION, __builtin_return_address(0)) < 0)

void *malloc(size_t size)
{
        return REFUSED() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
        return REFUSED() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
        return size && REFUSED() ? NULL : __libc_realloc(memory, size);
}

void *__wrap_arena_alloc(struct arena *arena, size_t size)
{
        return REFUSED() ? NULL : __real_arena_alloc(arena, size);
}

char *__wrap_arena_copy(struct arena *arena, const char *text, size_t length)
{
        return REFUSED() ? NULL : __real_arena_copy(arena, text, length);
}

char *__wrap_arena_string(struct arena *arena, const char *text)
{
        return REFUSED() ? NULL : __real_arena_string(arena, text);
}

printf_like(2, 3) char *__wrap_arena_printf(struct arena *arena, const char *format, ...)
{
        scoped_text text = NULL;
        va_list arguments;

        va_start(arguments, format);
        if (REFUSED() || vasprintf(&text, format, arguments) < 0)
                text = NULL;
        va_end(arguments);
        return text ? __real_arena_string(arena, text) : NULL;
}

int __wrap_vector_reserve(void *items, size_t *room, size_t count, size_t size)
{
        return !REFUSED() && __real_vector_reserve(items, room, count, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */
