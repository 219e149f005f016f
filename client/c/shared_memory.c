#include "shared_memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void shared_memory_map(struct shared_memory *memory, const cJSON *offer)
{
    memory->asked = true;
    char path[64], expected[128], link[sizeof expected] = "";
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/fd/%" PRIu64, whole_member(offer, "pid"),
             whole_member(offer, "fd"));
    // The name is random, so no other process has a file that matches.
    snprintf(expected, sizeof expected, "/memfd:lenscast-%s (deleted)", text_member(offer, "key"));
    bool near = offer && readlink(path, link, sizeof link - 1) > 0 && strcmp(link, expected) == 0;
    int fd = near ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0) {
        return;
    }
    off_t size = lseek(fd, 0, SEEK_END);
    void *base = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (base != MAP_FAILED) {
        memory->base = base;
        memory->size = (size_t)size;
    }
}

void shared_memory_unmap(struct shared_memory *memory)
{
    if (memory->base) {
        munmap(memory->base, memory->size);
    }
}

void shared_memory_accept(const struct shared_memory *memory, bool accepted)
{
    if (memory->base) {
        atomic_store((_Atomic uint64_t *)memory->base, accepted ? memory->read + 1 : 0);
    }
}

struct lenscast_bytes shared_memory_pass(const struct shared_memory *memory, const cJSON *pass)
{
    const char *dtype = text_member(pass, "dtype");
    double size = strtod(dtype + strcspn(dtype, "123456789"), NULL) / 8;
    const cJSON *side;
    cJSON_ArrayForEach (side, member(pass, "shape")) {
        size *= cJSON_GetNumberValue(side);
    }
    uint64_t offset = whole_member(pass, "offset");
    return size > 0 && (double)offset + size <= (double)memory->size
               ? (struct lenscast_bytes){memory->base + offset, (size_t)size}
               : (struct lenscast_bytes){0};
}

void shared_memory_release(struct shared_memory *memory, uint64_t loan)
{
    if (loan > 0) {
        memory->read = loan;
        shared_memory_accept(memory, true);
    }
}
