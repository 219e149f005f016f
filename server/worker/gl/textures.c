#include "worker/gl/textures.h"

#include <sys/mman.h>
#include <unistd.h>

enum { ENVIRONMENT_UNIT = 7 };

struct texture {
    struct backend_data data;
    GLuint name;
};

static void destroy(struct backend_data *data)
{
    glDeleteTextures(1, &((struct texture *)data)->name);
    free(data);
}

// True if it is new, and has still to be filled.
static bool bind_or_create(struct gl_renderer *gl, struct backend_data **uploaded, GLenum target,
                           int unit)
{
    struct texture *texture = (struct texture *)*uploaded;
    bool fresh = !texture;
    if (fresh) {
        texture = memory_zeroed(1, sizeof *texture);
        texture->data.destroy = destroy;
        glGenTextures(1, &texture->name);
        *uploaded = &texture->data;
        gl->uploads++;
    }
    glActiveTexture(GL_TEXTURE0 + (GLenum)unit);
    glBindTexture(target, texture->name);
    return fresh;
}

// The driver has its own copy now, so this process need not keep the shared pages mapped.
static void unmap_pages(const struct models *models, const uint8_t *start, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), offset = (size_t)(start - models->arena);
    size_t first = offset / page * page;
    madvise((void *)(models->arena + first), offset + size - first, MADV_DONTNEED);
}

// Levels that are too large for the device are left out.
static void upload_image(const struct gl_renderer *gl, const struct model *model,
                         const struct model_image *image)
{
    const uint8_t *start = model_items(model, image->levels), *pixels = start;
    GLsizei width = (GLsizei)image->width, height = (GLsizei)image->height;
    for (GLint level = 0; pixels < start + image->levels.count;) {
        if (MAX(width, height) <= gl->device.longest_texture) {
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
    unmap_pages(&gl->evaluator->models, start, image->levels.count);
}

static GLuint sampler_for(struct gl_renderer *gl, const struct model_texture *texture)
{
    static const GLint wraps[] = {[MODEL_WRAP_REPEAT] = GL_REPEAT,
                                  [MODEL_WRAP_CLAMP] = GL_CLAMP_TO_EDGE,
                                  [MODEL_WRAP_MIRROR] = GL_MIRRORED_REPEAT};
    GLuint *sampler =
        &gl->samplers[texture->wrap_u][texture->wrap_v][texture->nearest != 0][gl->trilinear];
    if (!*sampler) {
        glGenSamplers(1, sampler);
        glSamplerParameteri(*sampler, GL_TEXTURE_WRAP_S, wraps[texture->wrap_u]);
        glSamplerParameteri(*sampler, GL_TEXTURE_WRAP_T, wraps[texture->wrap_v]);
        glSamplerParameteri(*sampler, GL_TEXTURE_MIN_FILTER,
                            gl->trilinear ? GL_LINEAR_MIPMAP_LINEAR : GL_LINEAR_MIPMAP_NEAREST);
        glSamplerParameteri(*sampler, GL_TEXTURE_MAG_FILTER,
                            texture->nearest ? GL_NEAREST : GL_LINEAR);
    }
    return *sampler;
}

void textures_bind(struct gl_renderer *gl, struct material_map map, int unit)
{
    const struct model *model = map.model->model;
    const struct model_image *images = model_items(model, model->images);
    if (bind_or_create(gl, &map.model->textures[map.sampling->image], GL_TEXTURE_2D, unit)) {
        upload_image(gl, model, &images[map.sampling->image]);
        map.model->textures[map.sampling->image]->bytes =
            gl->device.info.software ? images[map.sampling->image].levels.count : 0;
    }
    glBindSampler((GLuint)unit, sampler_for(gl, map.sampling));
}

static void upload_faces(const struct gl_renderer *gl, const struct classic_texture *texture)
{
    const uint32_t *texels = texture->texels;
    GLsizei width = texture->width, height = texture->height;
    for (GLint level = 0; texels < texture->texels + texture->face_texels;) {
        if (MAX(width, height) <= gl->device.longest_texture) {
            if (level == 0) {
                glTexStorage3D(GL_TEXTURE_2D_ARRAY, 1 + (int)log2(MAX(width, height)),
                               texture->kind == TEXTURE_DECODED ? GL_SRGB8_ALPHA8 : GL_RGBA8, width,
                               height, texture->faces);
            }
            for (int face = 0; face < texture->faces; face++) {
                glTexSubImage3D(GL_TEXTURE_2D_ARRAY, level, 0, 0, face, width, height, 1, GL_RGBA,
                                GL_UNSIGNED_BYTE, texels + (size_t)face * texture->face_texels);
            }
            level++;
        }
        texels += (size_t)width * (size_t)height;
        width = MAX(width / 2, 1);
        height = MAX(height / 2, 1);
    }
}

void textures_bind_classic(struct gl_renderer *gl, struct classic_texture *texture,
                           const struct model_texture *sampling, int unit)
{
    if (bind_or_create(gl, &texture->uploaded, GL_TEXTURE_2D_ARRAY, unit)) {
        upload_faces(gl, texture);
        texture->data.bytes +=
            gl->device.info.software ? 4 * texture->face_texels * (size_t)texture->faces : 0;
    }
    glBindSampler((GLuint)unit, sampler_for(gl, sampling));
}

void textures_bind_environment(struct gl_renderer *gl, struct prepared_environment *environment)
{
    if (!bind_or_create(gl, &environment->uploaded, GL_TEXTURE_CUBE_MAP, ENVIRONMENT_UNIT)) {
        return;
    }
    glTexStorage2D(GL_TEXTURE_CUBE_MAP, ENVIRONMENT_MAP_LEVELS, GL_RGB16F, ENVIRONMENT_MAP_SIDE,
                   ENVIRONMENT_MAP_SIDE);
    glTexParameteri(GL_TEXTURE_CUBE_MAP, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
    for (int level = 0; level < ENVIRONMENT_MAP_LEVELS; level++) {
        int side = ENVIRONMENT_MAP_SIDE >> level;
        for (int face = 0; face < 6; face++) {
            glTexSubImage2D(GL_TEXTURE_CUBE_MAP_POSITIVE_X + (GLenum)face, level, 0, 0, side, side,
                            GL_RGB, GL_FLOAT,
                            environment->map.levels[level] + 3 * side * side * face);
        }
    }
    environment_map_finish(&environment->map);
}
