#include "core/base/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/machine.h"

enum { GRAIN = 128 };

bool arena_init(struct arena *arena, const char *name, size_t size, struct error *err)
{
    *arena =
        (struct arena){.fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING),
                       .size = MIN(round_up(size, GRAIN), machine_file_size() / GRAIN * GRAIN)};
    void *base = MAP_FAILED;
    // If anyone shrank it, those who map it would die of SIGBUS.
    if (arena->fd >= 0 && ftruncate(arena->fd, (off_t)arena->size) == 0 &&
        fcntl(arena->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
        base = mmap(NULL, arena->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE,
                    arena->fd, 0);
    }
    if (base == MAP_FAILED) {
        error_set(err, ERROR_INTERNAL,
                  "cannot reserve %zu MB of shared address space (%s); lower --memory-mb and "
                  "--reply-mb%s",
                  size >> 20, strerror(errno), machine_limit_note().text);
        close(arena->fd);
        return false;
    }
    madvise(base, arena->size, MADV_DONTDUMP);
    arena->base = base;
    ARRAY_PUSH(arena->gaps, (struct arena_extent){GRAIN, arena->size - GRAIN});
    return true;
}

void arena_finish(struct arena *arena)
{
    if (arena->base) {
        munmap(arena->base, arena->size);
        close(arena->fd);
        free(arena->gaps.items);
    }
}

size_t arena_block_bytes(size_t size)
{
    return round_up(MAX(size, 1), GRAIN);
}

static void remove_gap(struct arena *arena, struct arena_extent *gap)
{
    arena->gaps.count--;
    memmove(gap, gap + 1, (size_t)(arena->gaps.items + arena->gaps.count - gap) * sizeof *gap);
}

uint64_t arena_take(struct arena *arena, size_t size)
{
    size = arena_block_bytes(size);
    ARRAY_EACH (arena->gaps, gap) {
        if (gap->size >= size) {
            uint64_t offset = gap->offset;
            gap->offset += size;
            gap->size -= size;
            if (gap->size == 0) {
                remove_gap(arena, gap);
            }
            arena->recent_end = MAX(arena->recent_end, offset + size);
            return offset;
        }
    }
    return 0;
}

void arena_give(struct arena *arena, uint64_t offset, size_t size)
{
    size = arena_block_bytes(size);
    arena->dirty_end = MAX(arena->dirty_end, offset + size);
    size_t place = 0;
    for (size_t end = arena->gaps.count; place < end;) {
        size_t middle = (place + end) / 2;
        if (arena->gaps.items[middle].offset < offset) {
            place = middle + 1;
        } else {
            end = middle;
        }
    }
    ARRAY_RESERVE(arena->gaps, arena->gaps.count + 1);
    struct arena_extent *after = &arena->gaps.items[place];
    bool joins_after = place < arena->gaps.count && offset + size == after->offset;
    if (place > 0 && after[-1].offset + after[-1].size == offset) {
        after[-1].size += size + (joins_after ? after->size : 0);
        if (joins_after) {
            remove_gap(arena, after);
        }
    } else if (joins_after) {
        *after = (struct arena_extent){offset, size + after->size};
    } else {
        memmove(after + 1, after, (arena->gaps.count++ - place) * sizeof *after);
        *after = (struct arena_extent){offset, size};
    }
}

bool arena_write(const struct arena *arena, uint64_t offset, struct bytes data)
{
    return file_write_at(arena->fd, offset, data);
}

void arena_trim(struct arena *arena)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    if (arena->dirty_end > arena->recent_end) {
        ARRAY_EACH (arena->gaps, gap) {
            uint64_t start = round_up(MAX(gap->offset, arena->recent_end), page);
            uint64_t end =
                MIN((gap->offset + gap->size) / page * page, round_up(arena->dirty_end, page));
            if (start < end) {
                fallocate(arena->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
                          (off_t)(end - start));
            }
        }
        arena->dirty_end = arena->recent_end;
    }
    arena->recent_end = 0;
}
