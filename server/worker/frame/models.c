#include "worker/frame/models.h"

#include <GLES3/gl31.h>
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/animation/pose.h"

static struct loaded_model *find(const struct models *models, uint64_t offset)
{
    struct loaded_model *loaded;
    HASH_FIND(hh, models->loaded, &offset, sizeof offset, loaded);
    return loaded;
}

struct loaded_model *models_get(struct models *models, uint64_t offset)
{
    struct loaded_model *loaded = find(models, offset);
    if (!loaded) {
        const struct model *model = (const struct model *)(models->arena + offset);
        const struct model_mesh *sources = model_items(model, model->meshes);
        loaded = memory_zeroed(1, sizeof *loaded);
        loaded->offset = offset;
        loaded->model = model;
        loaded->mesh_count = model->meshes.count;
        loaded->part_count = model->parts.count;
        loaded->texture_count = model->images.count;
        loaded->meshes = memory_zeroed(model->meshes.count, sizeof *loaded->meshes);
        loaded->textures = memory_zeroed(model->images.count, sizeof *loaded->textures);
        for (size_t i = 0; i < model->meshes.count; i++) {
            mesh_init(&loaded->meshes[i], model, &sources[i]);
        }
        for (uint32_t i = 0; i < model->parts.count; i++) {
            loaded->deforms |= pose_part_deforms(model, i);
        }
        HASH_ADD(hh, models->loaded, offset, sizeof offset, loaded);
    }
    loaded->used = true;
    return loaded;
}

// The driver has its own copy now, so this process need not keep the shared pages mapped.
static void unmap_pages(const struct models *models, const uint8_t *start, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), offset = (size_t)(start - models->arena);
    size_t first = offset / page * page;
    madvise((void *)(models->arena + first), offset + size - first, MADV_DONTNEED);
}

// Levels that are too large for the device are left out.
static GLuint upload_image(const struct models *models, const struct model *model,
                           const struct model_image *image)
{
    const uint8_t *start = model_items(model, image->levels), *pixels = start;
    GLsizei width = (GLsizei)image->width, height = (GLsizei)image->height;
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    for (GLint level = 0; pixels < start + image->levels.count;) {
        if (MAX(width, height) <= models->longest_texture) {
            if (level == 0) {
                glTexStorage2D(GL_TEXTURE_2D, 1 + (int)log2(MAX(width, height)),
                               image->half_float ? GL_RGBA16F
                               : image->srgb     ? GL_SRGB8_ALPHA8
                                                 : GL_RGBA8,
                               width, height);
            }
            glTexSubImage2D(GL_TEXTURE_2D, level++, 0, 0, width, height, GL_RGBA,
                            image->half_float ? GL_HALF_FLOAT : GL_UNSIGNED_BYTE, pixels);
        }
        pixels += (size_t)width * (size_t)height * (image->half_float ? 8 : 4);
        width = MAX(width / 2, 1);
        height = MAX(height / 2, 1);
    }
    unmap_pages(models, start, image->levels.count);
    return texture;
}

static GLuint sampler_for(struct models *models, const struct model_texture *texture)
{
    static const GLint wraps[] = {[MODEL_WRAP_REPEAT] = GL_REPEAT,
                                  [MODEL_WRAP_CLAMP] = GL_CLAMP_TO_EDGE,
                                  [MODEL_WRAP_MIRROR] = GL_MIRRORED_REPEAT};
    GLuint *sampler =
        &models
             ->samplers[texture->wrap_u][texture->wrap_v][texture->nearest != 0][models->trilinear];
    if (!*sampler) {
        glGenSamplers(1, sampler);
        glSamplerParameteri(*sampler, GL_TEXTURE_WRAP_S, wraps[texture->wrap_u]);
        glSamplerParameteri(*sampler, GL_TEXTURE_WRAP_T, wraps[texture->wrap_v]);
        glSamplerParameteri(*sampler, GL_TEXTURE_MIN_FILTER,
                            models->trilinear ? GL_LINEAR_MIPMAP_LINEAR : GL_LINEAR_MIPMAP_NEAREST);
        glSamplerParameteri(*sampler, GL_TEXTURE_MAG_FILTER,
                            texture->nearest ? GL_NEAREST : GL_LINEAR);
    }
    return *sampler;
}

bool models_bind_texture(struct models *models, struct loaded_model *loaded,
                         const struct model_texture *texture, int unit)
{
    const struct model_image *images = model_items(loaded->model, loaded->model->images);
    GLuint *name = &loaded->textures[texture->image];
    bool fresh = *name == 0;
    glActiveTexture(GL_TEXTURE0 + (GLenum)unit);
    if (fresh) {
        *name = upload_image(models, loaded->model, &images[texture->image]);
    }
    glBindTexture(GL_TEXTURE_2D, *name);
    glBindSampler((GLuint)unit, sampler_for(models, texture));
    return fresh;
}

// The model itself may be gone from the arena by now.
static void unload(struct models *models, struct loaded_model *loaded)
{
    assert(models->loaded && !models->loaded->hh.prev);
    HASH_DEL(models->loaded, loaded);
    for (size_t i = 0; i < loaded->mesh_count; i++) {
        mesh_finish(&loaded->meshes[i]);
    }
    glDeleteTextures((GLsizei)loaded->texture_count, loaded->textures);
    for (size_t i = 0; loaded->rest && i < loaded->part_count; i++) {
        mesh_tree_finish(&loaded->rest[i].tree);
        free(loaded->rest[i].positions);
    }
    free(loaded->rest);
    free(loaded->meshes);
    free(loaded->textures);
    free(loaded);
}

void models_forget(struct models *models, uint64_t offset)
{
    struct loaded_model *loaded = find(models, offset);
    if (loaded) {
        unload(models, loaded);
    }
}

void models_sweep(struct models *models)
{
    for (struct loaded_model *loaded = models->loaded, *next; loaded; loaded = next) {
        next = loaded->hh.next;
        if (loaded->used) {
            loaded->used = false;
        } else {
            unload(models, loaded);
        }
    }
}

void models_finish(struct models *models)
{
    while (models->loaded) {
        unload(models, models->loaded);
    }
    glDeleteSamplers(sizeof models->samplers / sizeof(GLuint), &models->samplers[0][0][0][0]);
}
