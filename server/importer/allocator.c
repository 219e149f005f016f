// Stands in for the C library's allocator, for the whole program. Left to themselves, decoders take
// a failed allocation for a damaged file, or leave out what did not fit.
#include <stdlib.h>

#include "importer/process/confine.h"

#if defined(__GLIBC__) && !SANITIZED
// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static void *checked(void *block)
{
    if (!block) {
        confine_out_of_memory();
    }
    return block;
}

void *malloc(size_t size)
{
    return checked(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return checked(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size)
{
    void *moved = __libc_realloc(block, size);
    return size > 0 ? checked(moved) : moved;
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
#endif
