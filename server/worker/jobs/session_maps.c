#include "worker/jobs/session_maps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/machine.h"

static void drop(session_maps *maps, size_t index)
{
    munmap(maps->items[index].base, maps->items[index].memory.size);
    maps->items[index] = maps->items[--maps->count];
}

// The server keeps the descriptor open for as long as a job names it.
static uint8_t *map(const struct job_memory *memory, struct error *err)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)getppid(), memory->fd);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    void *base =
        fd < 0 ? MAP_FAILED : mmap(NULL, memory->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (base == MAP_FAILED) {
        error_set(err, ERROR_RENDER_FAILED,
                  "a worker cannot map this session's memory (%s); connect without shared memory%s",
                  strerror(errno), machine_limit_note().text);
    } else {
        madvise(base, memory->size, MADV_DONTDUMP);
    }
    if (fd >= 0) {
        close(fd);
    }
    return base == MAP_FAILED ? NULL : base;
}

uint8_t *session_maps_find(session_maps *maps, const struct job_memory *memory, uint8_t *frames,
                           struct error *err)
{
    if (memory->session == 0) {
        return frames;
    }
    for (size_t i = 0; i < maps->count; i++) {
        struct session_map *known = &maps->items[i];
        if (known->memory.session == memory->session) {
            known->used = true;
            return known->base;
        }
        if (known->memory.fd == memory->fd) { // Its session has ended.
            drop(maps, i);
            break;
        }
    }
    uint8_t *base = map(memory, err);
    if (base) {
        ARRAY_PUSH(*maps, (struct session_map){*memory, base, true});
    }
    return base;
}

void session_maps_sweep(session_maps *maps)
{
    for (size_t i = maps->count; i-- > 0;) {
        if (maps->items[i].used) {
            maps->items[i].used = false;
        } else {
            drop(maps, i);
        }
    }
}

void session_maps_finish(session_maps *maps)
{
    while (maps->count > 0) {
        drop(maps, 0);
    }
    free(maps->items);
}
