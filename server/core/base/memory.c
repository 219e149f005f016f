#include "core/base/memory.h"

#include <stdio.h>
#include <string.h>

#include "core/base/machine.h"

enum { CACHE_LINE = 64 };

static void *or_exit(void *block)
{
    if (!block) {
        fprintf(stderr, "out of memory%s\n", machine_limit_note().text);
        _Exit(EXIT_FAILURE);
    }
    return block;
}

void *memory_zeroed(size_t count, size_t size)
{
    return or_exit(calloc(MAX(count, 1), MAX(size, 1)));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return or_exit(reallocarray(block, MAX(count, 1), MAX(size, 1)));
}

static void *on_a_line(size_t count, size_t size)
{
    size_t bytes;
    bool fits = !__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2;
    return or_exit(fits ? aligned_alloc(CACHE_LINE, round_up(bytes + 1, CACHE_LINE)) : NULL);
}

void *memory_aligned(size_t size)
{
    return memset(on_a_line(1, size), 0, size);
}

void *memory_copy(const void *source, size_t size)
{
    void *copy = memory_resize(NULL, size, 1);
    if (size > 0) {
        memcpy(copy, source, size);
    }
    return copy;
}

char *memory_copy_text(const char *text)
{
    return text ? memory_copy(text, strlen(text) + 1) : NULL;
}

void memory_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1) {
        qsort(items, count, size, compare);
    }
}

void *array_grown(void *items, size_t *capacity, size_t wanted, size_t size)
{
    if (items && wanted <= *capacity) {
        return items;
    }
    *capacity = MAX(wanted, *capacity * 2 + 4);
    return memory_resize(items, *capacity, size);
}

void *array_replaced(void *items, size_t *capacity, size_t wanted, size_t size)
{
    if (items && wanted <= *capacity) {
        return items;
    }
    free(items);
    *capacity = wanted;
    return on_a_line(wanted, size);
}
