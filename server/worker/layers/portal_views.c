#include "core/base/clock.h"
#include "worker/layers/nested_views.h"

enum { MOST_NESTED = 512 }; // Within views that are not exact.

struct drawing_views {
    const struct layers *layers;
    int nested;    // Pictures drawn so far within views that are not exact.
    int held;      // Portal textures that are waiting to be shown.
    bool as_light; // The camera's own picture has uses for what is brighter than white.
};

static void draw_view(struct drawing_views *drawing, const struct nested_view *view,
                      struct color_target color, const struct visibility_sink *visibility);

// A point of the glass is where the viewer would see it in the inner camera's image.
static void project_onto(struct portal_texture *texture, const struct camera *inner,
                         const struct camera *viewer)
{
    struct affine lens = {{{inner->fx, inner->skew}, {0, inner->fy}}},
                  from_world = affine_inverse(&viewer->pose);
    texture->by_pixel = !lens_is_linear(inner);
    if (texture->by_pixel) {
        lens = affine_scaling((struct vec3){inner->fx / viewer->fx, inner->fy / viewer->fy, 0});
        from_world = affine_identity;
        affine_set_column(&from_world, 3, (struct vec3){-viewer->cx, -viewer->cy, 0});
    }
    int w = lens_is_plain(inner) ? 2 : 3;
    lens.m[0][w] = inner->cx + 0.5;
    lens.m[1][w] = inner->cy + 0.5;
    lens.m[2][w] = 1;
    struct affine shrink =
        affine_scaling((struct vec3){1.0 / inner->width, 1.0 / inner->height, 1});
    lens = affine_multiply(&shrink, &lens);
    texture->to_texture = affine_multiply(&lens, &from_world);
}

static struct affine stretched_over(const struct affine *frame)
{
    static const struct affine to_texture = {{{0.5, 0, 0, 0.5}, {0, -0.5, 0, 0.5}, {0, 0, 0, 1}}};
    struct affine to_own = affine_inverse(frame);
    return affine_multiply(&to_texture, &to_own);
}

// `rgba` gets a copy, unless it is NULL.
// NOLINTNEXTLINE(misc-no-recursion): bounces and monitors are counted.
static void draw_portal_texture(struct drawing_views *drawing, const struct nested_view *inner,
                                struct portal_texture *texture, uint8_t *rgba)
{
    const struct quality *quality = &inner->quality;
    texture->encoded |= !drawing->as_light || quality->bloom.on ||
                        quality->tone_mapping != TONE_NONE || quality->antialias == ANTIALIAS_FXAA;
    draw_view(
        drawing, inner,
        (struct color_target){.rgba = rgba, .slot = texture->slot, .linear = !texture->encoded},
        NULL);
}

static const struct job_target *target_of(const struct drawing_views *drawing,
                                          const struct nested_view *outer,
                                          const struct portal_row *row)
{
    const struct job *job = drawing->layers->job;
    for (int i = 0; i < JOB_TARGETS && outer->depth == 0; i++) {
        if (job->targets[i].id == row->id) {
            return &job->targets[i];
        }
    }
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion)
static struct portal_texture make_portal_texture(struct drawing_views *drawing,
                                                 const struct nested_view *outer,
                                                 const struct shown_portal *portal)
{
    const struct layers *layers = drawing->layers;
    struct backend *backend = layers->backend;
    const struct portal_row *row = portal->row;
    const struct job_target *target = target_of(drawing, outer, row);
    struct stored_portal_texture *stored = target && lens_is_linear(&layers->job->camera)
                                               ? (void *)(layers->frames + target->offset)
                                               : NULL;
    struct portal_texture texture = {.row = row,
                                     .frame = row->frame,
                                     .slot = ++drawing->held,
                                     .has_effects = portal->has_effects,
                                     .encoded = stored};
    bool monitor = row->style.mode == PORTAL_MODE_MONITOR;
    if (stored && target->reuse && stored->width > 0) {
        texture.to_texture = stored->to_texture;
        backend->load(backend, texture.slot, stored->width, stored->height, stored + 1);
    } else {
        double began = clock_now();
        struct nested_view *inner = memory_zeroed(1, sizeof *inner);
        nested_view_aim(layers, outer, portal, stored, inner);
        const struct camera *camera = &inner->camera;
        project_onto(&texture, camera, &outer->camera);
        if (stored && 4 * (size_t)camera->width * (size_t)camera->height <= target->room) {
            // Another worker may show it, so it counts as empty until it is known to be whole.
            *stored = (struct stored_portal_texture){.height = camera->height,
                                                     .to_texture = texture.to_texture};
            draw_portal_texture(drawing, inner, &texture, (uint8_t *)(stored + 1));
            stored->width = backend->check(backend, &(struct error){0}) ? camera->width : 0;
        } else {
            draw_portal_texture(drawing, inner, &texture, NULL);
        }
        if (target) {
            layers->target_seconds[target - layers->job->targets] += (float)(clock_now() - began);
        }
        free(inner->table);
        free(inner);
    }
    texture.to_texture = monitor ? stretched_over(&row->frame) : texture.to_texture;
    return texture;
}

// NOLINTNEXTLINE(misc-no-recursion)
static struct portal_texture draw_planar(struct drawing_views *drawing,
                                         const struct nested_view *outer)
{
    const struct reflection *reflection = &drawing->layers->job->reflection;
    struct affine carry = portal_reflection(&reflection->pose);
    struct nested_view *inner = memory_copy(outer, sizeof *outer);
    struct camera *camera = &inner->camera;
    unsigned options = reflection->options;
    camera_fit(camera, (int)ceil(MAX(camera->width, camera->height) *
                                 outer->quality.reflection_percent / 100));
    camera->pose = affine_multiply(&carry, &camera->pose);
    inner->depth = 1;
    inner->tier = TIER_OFF;
    inner->exact = false;
    inner->bounds =
        (struct view_bounds){.whole = outer->bounds.whole,
                             .viewer = outer->bounds.viewer,
                             .bounded = true,
                             .beyond = screen_area_behind(&outer->camera, &reflection->pose),
                             .least = PORTAL_SKIN_M,
                             .most = INFINITY,
                             .lowest_top = REFLECTOR_BAND_M,
                             .no_particles = !(options & REFLECT_PARTICLES),
                             .no_environment = !(options & REFLECT_ENVIRONMENT)};
    quality_limit(&inner->quality,
                  1u << EFFECT_POST | 1u << EFFECT_FOG |
                      (options & REFLECT_SUN_SHADOW ? 1u << EFFECT_SHADOWS : 0) |
                      (options & REFLECT_SSAO ? 1u << EFFECT_AMBIENT_OCCLUSION : 0) |
                      (options & REFLECT_DYNAMIC_LIGHTING ? 1u << EFFECT_DYNAMIC_LIGHTS : 0));
    inner->quality.tone_mapping = TONE_NONE;
    struct portal_texture texture = {.frame = reflection->pose, .slot = ++drawing->held};
    project_onto(&texture, camera, &outer->camera);
    nested_view_take_rays(inner, outer);
    draw_portal_texture(drawing, inner, &texture, NULL);
    free(inner->table);
    free(inner);
    return texture;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void draw_view(struct drawing_views *drawing, const struct nested_view *view,
                      struct color_target color, const struct visibility_sink *visibility)
{
    shown_portal_list shown = {0};
    ARRAY(struct portal_texture) portal_textures = {0};
    nested_views_find(drawing->layers, view, &shown);
    int held = drawing->held;
    struct portal_texture texture = {0};
    ARRAY_EACH (shown, portal) {
        if (!view->exact && view->depth > 0 && drawing->nested++ >= MOST_NESTED) {
            break;
        }
        texture = portal->shares ? texture : make_portal_texture(drawing, view, portal);
        texture.row = portal->row;
        texture.frame = portal->row->frame;
        ARRAY_PUSH(portal_textures, texture);
    }
    struct portal_texture planar;
    struct view_bounds bounds = view->bounds;
    if (view->depth == 0 && drawing->layers->job->reflection.on) {
        planar = draw_planar(drawing, view);
        bounds.planar = &planar;
    }
    bounds.portal_textures = portal_textures.items;
    bounds.portal_texture_count = portal_textures.count;
    layers_draw_blur(drawing->layers,
                     &(struct view){.snapshot = view->snapshot,
                                    .camera = &view->camera,
                                    .rays = view->rays.directions ? &view->rays : NULL,
                                    .quality = &view->quality,
                                    .bounds = &bounds,
                                    .color = color,
                                    .visibility = visibility});
    drawing->held = held;
    free(shown.items);
    free(portal_textures.items);
}

void layers_draw_portals(const struct layers *layers, const struct rays *rays,
                         struct color_target color, const struct visibility_sink *visibility)
{
    const struct job *job = layers->job;
    const struct camera *camera = rays->camera;
    const struct snapshot *snapshot = (const void *)(layers->arena + job->snapshot);
    struct drawing_views drawing = {.layers = layers,
                                    .as_light = job->quality.tone_mapping != TONE_NONE ||
                                                job->quality.bloom.on};
    struct nested_view view = {.snapshot = snapshot,
                               .camera = *camera,
                               .quality = job->quality,
                               .bounds = {.whole = &job->camera, .viewer = &job->camera},
                               .exact = !job->adaptive};
    struct nested_view inner, *drawn = &view;
    if (job->shown_portal > 0) {
        const struct portal_row *rows = (const void *)(layers->arena + snapshot->portals);
        nested_view_enter(layers, &view, &rows[job->shown_portal - 1],
                          job->portal_tiers[job->shown_portal - 1], &inner);
        camera_resize(&inner.camera, camera->width, camera->height);
        drawn = &inner;
    }
    drawn->rays = lens_is_linear(&drawn->camera) ? (struct rays){0} : *rays;
    drawn->rays.camera = &drawn->camera;
    drawn->used_width = camera->width;
    drawn->used_height = camera->height;
    if (nested_views_check(layers, drawn)) {
        draw_view(&drawing, drawn, color, visibility);
    }
}
