// Stands in for the C library's allocator, for the whole program. Left to themselves, decoders take
// a failed allocation for a damaged file, or leave out what did not fit.
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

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
    // Page faults would take a fifth of a large import.
    size_t size = malloc_usable_size(block);
    if (size >= 4 << 20) {
        size_t lead = (uintptr_t)block % getpagesize();
        madvise((char *)block - lead, lead + size, MADV_HUGEPAGE);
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
