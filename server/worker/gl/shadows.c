#include "worker/gl/shadows.h"

#include "worker/gl/draw.h"

enum { SHADOW_UNIT = 6 };

void shadows_release(struct shadow_maps *shadows)
{
    glDeleteTextures(1, &shadows->texture);
    glDeleteFramebuffers(1, &shadows->framebuffer);
    ARRAY_FREE(shadows->layers);
    shadows->texture = shadows->framebuffer = 0;
}

static void make_room(struct shadow_maps *shadows, int size, int layers)
{
    if (shadows->size == size && shadows->layers.count >= (size_t)layers) {
        return;
    }
    shadows_release(shadows);
    shadows->size = size;
    ARRAY_RESIZE(shadows->layers, (size_t)layers);
    memset(shadows->layers.items, 0, (size_t)layers * sizeof *shadows->layers.items);
    glGenFramebuffers(1, &shadows->framebuffer);
    glGenTextures(1, &shadows->texture);
    glActiveTexture(GL_TEXTURE0 + SHADOW_UNIT);
    glBindTexture(GL_TEXTURE_2D_ARRAY, shadows->texture);
    glTexStorage3D(GL_TEXTURE_2D_ARRAY, 1, GL_DEPTH_COMPONENT32F, size, size, layers);
    const GLint settings[][2] = {
        {GL_TEXTURE_MIN_FILTER, GL_LINEAR},    {GL_TEXTURE_MAG_FILTER, GL_LINEAR},
        {GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE}, {GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE},
        {GL_TEXTURE_COMPARE_FUNC, GL_GEQUAL},  {GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        glTexParameteri(GL_TEXTURE_2D_ARRAY, (GLenum)settings[i][0], settings[i][1]);
    }
}

static void draw_layer(struct gl_renderer *gl, int index)
{
    struct shadow_maps *shadows = &gl->shadows;
    const struct camera *camera = gl->plan.list.params.camera;
    shadows->drawn++;
    glBindFramebuffer(GL_FRAMEBUFFER, shadows->framebuffer);
    glFramebufferTextureLayer(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, shadows->texture, 0, index);
    glDrawBuffers(1, (GLenum[]){GL_NONE});
    glViewport(0, 0, camera->width, camera->height);
    glClearBufferfv(GL_DEPTH, 0, (float[]){0});
    draw_prepare_listed(gl);
    draw_depth(gl);
}

static void refresh(struct gl_renderer *gl, int index, const struct camera *camera)
{
    if (shadow_layer_renew(&gl->shadows.layers.items[index], gl->evaluator, gl->frame, camera)) {
        draw_plan_list(&gl->plan.list, gl->evaluator, gl->frame,
                       (struct list_params){.camera = camera, .purpose = PURPOSE_SHADOW});
        draw_layer(gl, index);
    }
}

void shadows_draw_listed(struct gl_renderer *gl, int size, int layers, int index)
{
    make_room(&gl->shadows, size, layers);
    gl->shadows.layers.items[index] = (struct shadow_layer){0};
    draw_layer(gl, index);
}

void shadows_draw(struct gl_renderer *gl, const struct shadow_plan *plan)
{
    if (plan->layers > 0) {
        make_room(&gl->shadows, plan->size, plan->layers);
    }
    for (uint32_t i = 0; i < gl->frame->snapshot->lighting.count; i++) {
        const struct light_shadows *maps = &plan->lights[i];
        for (int layer = 0; layer < maps->layers; layer++) {
            struct camera camera = shadow_layer_camera(maps, layer);
            refresh(gl, maps->first_layer + layer, &camera);
        }
    }
}
