#include "worker/gl/classic.h"

#include "worker/gl/draw.h"
#include "worker/gl/lighting.h"
#include "worker/gl/materials.h"
#include "worker/gl/textures.h"
#include "worker/plan/classic_shadows.h"

enum { UNIFORM_SURFACE = 40, TEXTURE_UNIT = 11, REFLECTION_UNIT = 12 };

static const struct classic_surface *surface_of(const struct gl_renderer *gl,
                                                const struct draw_item *item)
{
    return &gl->classic_pass->surfaces.items[item - gl->plan.list.items.items];
}

struct variant classic_variant(const struct gl_renderer *gl, const struct draw_item *item,
                               const struct variant *pass)
{
    const struct classic_pass *lights = gl->classic_pass;
    const uint32_t kept = FEATURE_VERTEX_COLORS | FEATURE_SECOND_UV | FEATURE_CUTOUT |
                          FEATURE_BLENDED | FEATURE_EVEN_ALPHA | FEATURE_RANGED |
                          FEATURE_PORTAL_TEXTURE | FEATURE_PORTAL_EFFECTS |
                          (item->material.cutout ? FEATURE_TEXTURED : 0);
    return (struct variant){
        .features = pass->features | (materials_color_features(item) & kept),
        .shadowing_lights =
            (uint16_t)(surface_of(gl, item)->shadowed ? lights->lights - lights->unshadowed : 0)};
}

void classic_bind(struct gl_renderer *gl, const struct draw_item *item)
{
    const struct classic_pass *pass = gl->classic_pass;
    const struct classic_surface *surface = surface_of(gl, item);
    const struct classic_texture *texture = surface->texture;
    const struct {
        struct classic_surface_uniforms own;
        float lights, faces, reflects, uv_set;
    } block = {surface->uniforms,
               (float)(!surface->lit       ? -1
                       : surface->shadowed ? pass->unshadowed
                                           : pass->lights),
               (float)(!texture                        ? 0
                       : texture->kind == TEXTURE_CUBE ? -texture->faces
                                                       : 1),
               surface->reflects && gl->reflected, (float)surface->sampling.uv_set};
    programs_set(UNIFORM_SURFACE, (const float *)&block, sizeof block / sizeof(float));
    if (texture) {
        textures_bind_classic(gl, surface->texture, &surface->sampling, TEXTURE_UNIT);
    }
}

static void draw_maps(struct gl_renderer *gl)
{
    const struct classic_pass *pass = &gl->classic.direct;
    for (int i = pass->unshadowed; i < pass->lights; i++) {
        struct camera camera;
        if (classic_shadow_plan(&gl->classic, i, &camera, &gl->plan.list)) {
            shadows_draw_listed(gl, CLASSIC_MAP_SIDE, pass->lights - pass->unshadowed,
                                i - pass->unshadowed);
        }
    }
}

// They are listed from far to near.
static void draw_blended_items(struct gl_renderer *gl, const struct variant *variant)
{
    const struct draw_list *list = &gl->plan.list;
    const struct draw_item *first = list->items.items, *end = first + list->items.count;
    const enum classic_blending blending = gl->classic.classic->blending;
    glEnable(GL_BLEND);
    glBlendFuncSeparate(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA, GL_ZERO, GL_ONE);
    for (; first < end && (!first->blended || surface_of(gl, first)->blending == BLENDING_ONCE);
         first++) {
        draw_blended_item(gl, variant, first);
    }
    for (const struct draw_item *item = end; blending == BLENDING_TWICE && item > first;) {
        draw_blended_item(gl, variant, --item);
    }
    if (blending == BLENDING_ADDITIVE) {
        glBlendFuncSeparate(GL_SRC_ALPHA, GL_ONE, GL_ZERO, GL_ONE);
    }
    for (; first < end; first++) {
        draw_blended_item(gl, variant, first);
    }
    glDisable(GL_BLEND);
}

// Of the list in hand.
static void draw_pass(struct gl_renderer *gl, const struct quality *quality,
                      const struct classic_pass *pass, enum role role)
{
    const struct list_params *params = &gl->plan.list.params;
    const struct layout layout = {.width = params->camera->width,
                                  .height = params->camera->height,
                                  .multisampled = params->multisampled,
                                  .roles = {[ATTACH_COLOR] = role, [ATTACH_DEPTH] = ROLE_DEPTH}};
    struct variant variant =
        lighting_upload(&(struct lighting_params){.camera = params->camera,
                                                  .bounds = params->bounds,
                                                  .lighting = &(struct lighting){.count = 0},
                                                  .quality = quality});
    variant.features |=
        FEATURE_COLOR | FEATURE_CLASSIC | (layout.multisampled ? FEATURE_MULTISAMPLED : 0);
    glBindBufferBase(GL_UNIFORM_BUFFER, 1, gl->classic_block);
    glBufferData(GL_UNIFORM_BUFFER, sizeof pass->uniforms, &pass->uniforms, GL_STREAM_DRAW);
    glBindBuffer(GL_UNIFORM_BUFFER, gl->frame_block);

    gl->classic_pass = pass;
    draw_prepare_listed(gl);
    draw_solid(gl, &layout, &variant,
               (float[]){pass->background[0], pass->background[1], pass->background[2], 1});
    draw_blended_items(gl, &variant);
    gl->classic_pass = NULL;
    if (layout.multisampled) {
        targets_resolve(&gl->targets, &layout, false);
    }
}

enum role classic_draw_view(const struct screen *screen, const struct view *view)
{
    struct gl_renderer *gl = screen->gl;
    struct classic_view *classic = &gl->classic;
    gl->trilinear = true;
    classic->setups = 0;
    classic_view_begin(classic, gl->evaluator, gl->frame, view);
    draw_maps(gl);
    gl->reflected = classic_view_list_mirrored(classic, &gl->plan.list);
    if (gl->reflected) {
        draw_pass(gl, screen->quality, &classic->mirrored, ROLE_REFLECTION);
        targets_read(&gl->targets, REFLECTION_UNIT, ROLE_REFLECTION, view->camera->width,
                     view->camera->height);
    }
    classic_view_list(classic, &gl->plan.list);
    draw_pass(gl, screen->quality, &classic->direct, ROLE_PICTURE);
    gl->uploads += classic->setups;
    return classic_needs_light(view)
               ? screen_decode(screen, view->color.linear ? 1 : exp2(view->quality->exposure))
               : ROLE_PICTURE;
}
