// Hands the pixels of fine meshes to the driver, as one square point for each block that has any.
#include <GLES3/gl31.h>
#include <string.h>

#include "worker/gl/fine/fine.h"

// One call draws this many blocks, few enough to stay in the cache. mesh.frag has their layout.
enum { CALL_BLOCKS = 256, CALL_PIXELS = CALL_BLOCKS * FINE_BLOCK_PIXELS };
enum { UNIFORM_NEAR = 0, UNIFORM_BLOCK_SIZE = 28, FIRST_UNIT = 0 };

// mesh.frag reads this. A pixel with nothing has no `kind`.
struct fine_sample {
    uint32_t depth, label, triangle, kind;
};

enum { KIND_MATT = 1, KIND_GLOSSY = 2 };

struct fine_block {
    uint16_t column, row, number, kinds;
};

static void prepare(struct fine *fine)
{
    fine->samples = memory_zeroed(CALL_PIXELS, sizeof *fine->samples);
    fine->gbuffer = memory_zeroed(CALL_PIXELS, sizeof *fine->gbuffer);
    fine->blocks = memory_zeroed(2 * (size_t)CALL_BLOCKS, sizeof *fine->blocks);
    fine->pixels = memory_zeroed(CALL_PIXELS, sizeof *fine->pixels);
    fine->sorted = memory_zeroed(CALL_PIXELS, sizeof *fine->sorted);
    ARRAY_RESERVE(fine->owners, CALL_PIXELS);
    glGenTextures(2, fine->textures);
    glActiveTexture(GL_TEXTURE0 + FIRST_UNIT);
    for (int i = 0; i < 2; i++) {
        glBindTexture(GL_TEXTURE_2D, fine->textures[i]);
        glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA32UI, FINE_BLOCK_PIXELS, CALL_BLOCKS);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    }
    glGenBuffers(1, &fine->block_buffer);
    glGenVertexArrays(1, &fine->vertex_array);
    glBindVertexArray(fine->vertex_array);
    glVertexAttribIFormat(0, 4, GL_UNSIGNED_SHORT, 0);
    glBindVertexBuffer(0, fine->block_buffer, 0, sizeof(struct fine_block));
    glEnableVertexAttribArray(0);
}

void fine_release(struct fine *fine)
{
    glDeleteTextures(2, fine->textures);
    glDeleteBuffers(1, &fine->block_buffer);
    glDeleteVertexArrays(1, &fine->vertex_array);
    void *blocks[] = {fine->target.keys,     fine->target.touched, fine->meshes.items,
                      fine->leftovers.items, fine->samples,        fine->gbuffer,
                      fine->blocks,          fine->pixels,         fine->sorted,
                      fine->owners.items,    fine->tallies.items,  fine->met.items};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        free(blocks[i]);
    }
    *fine = (struct fine){.on = fine->on, .arithmetic = fine->arithmetic};
}

static uint32_t owner_of(const struct fine *fine, uint32_t serial)
{
    uint32_t first = 0;
    for (uint32_t count = (uint32_t)fine->meshes.count; count > 1; count -= count / 2) {
        first += fine->meshes.items[first + count / 2].first_serial <= serial ? count / 2 : 0;
    }
    return first;
}

// Moves a block's keys into the samples, and lists its pixels.
static void take_block(struct fine *fine, size_t index, struct fine_block *block)
{
    uint64_t *keys = fine->target.keys + index * FINE_BLOCK_PIXELS, filled = 0;
    uint32_t first_slot = (uint32_t)block->number * FINE_BLOCK_PIXELS;
    struct fine_sample *samples =
        memset(fine->samples + first_slot, 0, FINE_BLOCK_PIXELS * sizeof *samples);
    for (int i = 0; i < FINE_BLOCK_PIXELS; i++) {
        filled |= (uint64_t)(keys[i] != 0) << i;
    }
    uint32_t owner = 0, first = 0, count = 0, label = 0, kind = 0;
    size_t listed = fine->owners.count;
    for (; filled; filled &= filled - 1, listed++) {
        uint32_t i = (uint32_t)__builtin_ctzll(filled), serial = (uint32_t)keys[i];
        if (serial - first >= count) {
            const struct fine_mesh *mesh = &fine->meshes.items[owner = owner_of(fine, serial)];
            first = mesh->first_serial;
            count = (uint32_t)mesh->item->mesh->shape.triangle_count;
            label = mesh->instance.label;
            block->kinds |= kind = mesh->item->material.glossy ? KIND_GLOSSY : KIND_MATT;
        }
        samples[i] = (struct fine_sample){.depth = (uint32_t)(keys[i] >> 32),
                                          .label = label,
                                          .triangle = serial - first,
                                          .kind = kind};
        fine->pixels[listed] =
            (struct fine_pixel){.column = (uint16_t)(block->column * FINE_BLOCK + i % FINE_BLOCK),
                                .row = (uint16_t)(block->row * FINE_BLOCK + i / FINE_BLOCK),
                                .triangle = serial - first,
                                .slot = first_slot + i};
        fine->owners.items[listed] = owner;
    }
    fine->owners.count = listed;
    memset(keys, 0, FINE_BLOCK_PIXELS * sizeof *keys);
    fine->target.touched[index] = 0;
}

// Sorts the pixels by mesh, in a time that does not depend on how many meshes are elsewhere.
static void fill_gbuffer(struct fine *fine, const struct fine_picture *picture)
{
    uint32_t *tallies = fine->tallies.items, end = 0;
    fine->met.count = 0;
    ARRAY_EACH (fine->owners, owner) {
        if (tallies[*owner]++ == 0) {
            ARRAY_PUSH(fine->met, *owner);
        }
    }
    ARRAY_EACH (fine->met, owner) {
        uint32_t count = tallies[*owner];
        tallies[*owner] = end;
        end += count;
    }
    for (size_t i = 0; i < fine->owners.count; i++) {
        fine->sorted[tallies[fine->owners.items[i]]++] = fine->pixels[i];
    }
    uint32_t start = 0;
    ARRAY_EACH (fine->met, owner) {
        WITH_AVX2_ONLY(fine_gbuffer_fill(&fine->meshes.items[*owner], picture, fine->sorted + start,
                                         tallies[*owner] - start, fine->gbuffer));
        start = tallies[*owner];
        tallies[*owner] = 0;
    }
}

static void upload(const struct fine *fine, GLuint which, const void *texels, size_t blocks)
{
    glActiveTexture(GL_TEXTURE0 + FIRST_UNIT + which);
    glBindTexture(GL_TEXTURE_2D, fine->textures[which]);
    glBindSampler(FIRST_UNIT + which, 0);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, FINE_BLOCK_PIXELS, (GLsizei)blocks, GL_RGBA_INTEGER,
                    GL_UNSIGNED_INT, texels);
}

struct call {
    struct programs *programs;
    const struct variant *pass;
    struct fine_picture picture;
    float near, block_size[2];
};

static void draw_kinds(struct fine *fine, const struct call *call, size_t count, unsigned kinds,
                       uint32_t features)
{
    struct fine_block *chosen = fine->blocks + CALL_BLOCKS;
    size_t wanted = 0;
    for (size_t i = 0; i < count; i++) {
        chosen[wanted] = fine->blocks[i];
        wanted += (fine->blocks[i].kinds & kinds) != 0;
    }
    struct variant variant = *call->pass;
    variant.features |= FEATURE_FINE | features;
    if (wanted > 0 && programs_use(call->programs, &variant)) {
        glUniform1f(programs_uniform(UNIFORM_NEAR), call->near);
        glUniform2fv(programs_uniform(UNIFORM_BLOCK_SIZE), 1, call->block_size);
        glBindBuffer(GL_ARRAY_BUFFER, fine->block_buffer);
        glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(wanted * sizeof *chosen), chosen,
                     GL_STREAM_DRAW);
        glDrawArrays(GL_POINTS, 0, (GLsizei)wanted);
    }
}

static void draw_blocks(struct fine *fine, const struct call *call, size_t count)
{
    upload(fine, 0, fine->samples, count);
    if (call->pass->features & FEATURE_COLOR) {
        fill_gbuffer(fine, &call->picture);
        upload(fine, 1, fine->gbuffer, count);
        draw_kinds(fine, call, count, KIND_MATT, FEATURE_LIT);
        draw_kinds(fine, call, count, KIND_GLOSSY, FEATURE_LIT | FEATURE_GLOSSY);
    } else {
        draw_kinds(fine, call, count, KIND_MATT | KIND_GLOSSY, 0);
    }
    fine->owners.count = 0;
}

void fine_draw(struct fine *fine, struct programs *programs, const struct variant *pass,
               const struct camera *camera, bool trilinear)
{
    if (!fine->samples) {
        prepare(fine);
    }
    ARRAY_RESIZE(fine->tallies, fine->meshes.count);
    memset(fine->tallies.items, 0, fine->tallies.count * sizeof *fine->tallies.items);
    // A point whose centre is outside the viewport would be dropped, so that holds whole blocks.
    int columns = fine->target.block_columns, rows = (camera->height + FINE_BLOCK - 1) / FINE_BLOCK;
    glViewport(0, 0, columns * FINE_BLOCK, rows * FINE_BLOCK);
    glBindVertexArray(fine->vertex_array);
    struct call call = {.programs = programs,
                        .pass = pass,
                        .picture = {camera->width, camera->height, trilinear},
                        .near = (float)camera->near,
                        .block_size = {2.0f / (float)columns, 2.0f / (float)rows}};
    size_t count = 0;
    for (size_t index = 0, blocks = (size_t)columns * (size_t)rows; index < blocks; index++) {
        if (fine->target.touched[index]) {
            fine->blocks[count] = (struct fine_block){.column = (uint16_t)(index % (size_t)columns),
                                                      .row = (uint16_t)(index / (size_t)columns),
                                                      .number = (uint16_t)count,
                                                      .kinds = 0};
            take_block(fine, index, &fine->blocks[count++]);
        }
        if (count == CALL_BLOCKS || (count > 0 && index + 1 == blocks)) {
            draw_blocks(fine, &call, count);
            count = 0;
        }
    }
    glBindVertexArray(0);
    glViewport(0, 0, camera->width, camera->height);
    fine->meshes.count = fine->serials = 0;
}
