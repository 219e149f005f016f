#include "worker/gl/slabs.h"

#include "worker/gl/attributes.h"
#include "worker/gl/driver/api.h"

#define GRAIN sizeof(struct vertex)
#define SLAB_BYTES (GRAIN << 19)

struct slab {
    slab_list *list; // NULL if it is not shared.
    GLuint buffer;
    gap_list gaps;
    size_t parts;
};

static struct slab *create(slab_list *list, size_t bytes)
{
    struct slab *slab = memory_zeroed(1, sizeof *slab);
    slab->list = list;
    glGenBuffers(1, &slab->buffer);
    glBindBuffer(GL_ARRAY_BUFFER, slab->buffer);
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(GRAIN + bytes), NULL, GL_STATIC_DRAW);
    gaps_give(&slab->gaps, GRAIN, bytes);
    if (list) {
        ARRAY_PUSH(*list, slab);
    }
    return slab;
}

struct slab_part slabs_take(slab_list *slabs, size_t bytes, bool lasting)
{
    struct slab_part part = {.bytes = round_up(MAX(bytes, 1), GRAIN)};
    const bool shares = lasting && part.bytes <= SLAB_BYTES / 4;
    for (size_t i = 0; shares && i < slabs->count && part.offset == 0; i++) {
        part.slab = slabs->items[i];
        part.offset = gaps_take(&part.slab->gaps, part.bytes);
    }
    if (part.offset == 0) {
        part.slab = shares ? create(slabs, SLAB_BYTES) : create(NULL, part.bytes);
        part.offset = gaps_take(&part.slab->gaps, part.bytes);
    }
    part.buffer = part.slab->buffer;
    part.slab->parts++;
    return part;
}

void slabs_write(const struct slab_part *part, const void *data, size_t bytes)
{
    glBindBuffer(GL_ARRAY_BUFFER, part->buffer);
    glBufferSubData(GL_ARRAY_BUFFER, (GLintptr)part->offset, (GLsizeiptr)bytes, data);
}

void slabs_give(const struct slab_part *part)
{
    struct slab *slab = part->slab;
    gaps_give(&slab->gaps, part->offset, part->bytes);
    if (--slab->parts == 0) {
        if (slab->list) {
            ARRAY_REMOVE(*slab->list, slab);
        }
        glDeleteBuffers(1, &slab->buffer);
        free(slab->gaps.items);
        free(slab);
    }
}
