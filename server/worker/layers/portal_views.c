#include <string.h>

#include "core/base/clock.h"
#include "worker/layers/layers.h"

enum { MOST_NESTED = 512, MOST_MONITORS_DEEP = 2, BLURRED_RIM = 24 };

struct nested_view {
    const struct snapshot *snapshot;
    struct camera camera;
    struct quality quality;
    struct view_bounds bounds;
    enum tier tier;
    int depth, bounces, monitors;
};

struct portal_candidate {
    const struct portal_row *row;
    struct screen_area screen_area;
    enum tier tier;
};

struct drawing_views {
    const struct layers *layers;
    int nested;    // Pictures drawn so far within others.
    int held;      // Portal textures that are waiting to be shown.
    bool as_light; // The camera's own picture has uses for what is brighter than white.
};

static void draw_view(struct drawing_views *drawing, const struct nested_view *view,
                      struct color_target color, const struct visibility_sink *visibility);

static int compare_largest_first(const void *left, const void *right)
{
    const struct portal_candidate *a = left, *b = right;
    return a->screen_area.coverage != b->screen_area.coverage
               ? ORDER_OF(b->screen_area.coverage, a->screen_area.coverage)
               : ORDER_OF(a->row, b->row);
}

// `tier` is the portal's.
static void enter(const struct drawing_views *drawing, const struct nested_view *outer,
                  const struct portal_row *row, enum tier tier, struct nested_view *inner)
{
    const struct portal_style *style = &row->style;
    bool monitor = style->mode == PORTAL_MODE_MONITOR;
    *inner = (struct nested_view){
        .snapshot =
            row->past ? (const void *)(drawing->layers->arena + row->past) : outer->snapshot,
        .quality = drawing->layers->job->quality,
        .bounds = {.whole = monitor ? &inner->camera : outer->bounds.whole,
                   .viewer = outer->bounds.viewer,
                   .through = row,
                   .bounded = !monitor,
                   .beyond = screen_area_behind(&outer->camera, &row->frame),
                   .least = style->clip_plane && style->profiles[tier].clip_plane ? PORTAL_SKIN_M
                                                                                  : -INFINITY,
                   .most = style->view_distance,
                   .lowest_top = -INFINITY},
        .tier = tier,
        .depth = outer->depth + 1,
        .bounces = monitor ? 0 : outer->bounces + 1,
        .monitors = outer->monitors + monitor};
    portal_camera(row, drawing->layers->arena, &outer->camera, &inner->camera);
    // Exposure is applied once, to whatever is drawn first.
    double exposure = inner->quality.exposure;
    quality_limit(&inner->quality, style->profiles[tier].effects);
    inner->quality.exposure = exposure;
    double *motions[] = {inner->quality.blur.velocity, inner->quality.blur.spin};
    for (int i = 0; i < 2; i++) {
        struct vec3 moved = affine_direction(&row->carry, vec3_from_doubles(motions[i]));
        moved = vec3_scale(moved, monitor ? 0 : i == 1 && portal_is_mirror(style) ? -1 : 1);
        memcpy(motions[i], (double[]){moved.x, moved.y, moved.z}, sizeof(double[3]));
    }
}

// Cuts the camera to a rectangle of its image. Sides are rounded up, so that images are reused.
static void crop(struct camera *camera, struct screen_area area, int rim, int longest)
{
    double left = floor(fmax(area.left - rim, 0)) - PORTAL_TEXTURE_RIM,
           top = floor(fmax(area.top - rim, 0)) - PORTAL_TEXTURE_RIM;
    double width = ceil(fmin(area.right + rim, camera->width - 1)) + PORTAL_TEXTURE_RIM + 1 - left;
    double height =
        ceil(fmin(area.bottom + rim, camera->height - 1)) + PORTAL_TEXTURE_RIM + 1 - top;
    // The rim alone is not worth losing a pixel for each pixel.
    bool fits = fmax(width, height) - 2 * PORTAL_TEXTURE_RIM <= longest;
    double scale = fits ? 1 : longest / fmax(width, height);
    left += fits && width > longest ? PORTAL_TEXTURE_RIM : 0;
    top += fits && height > longest ? PORTAL_TEXTURE_RIM : 0;
    camera->fx *= scale;
    camera->fy *= scale;
    camera->skew *= scale;
    camera->cx = (camera->cx - left + 0.5) * scale - 0.5;
    camera->cy = (camera->cy - top + 0.5) * scale - 0.5;
    camera->width = MIN((int)round_up((size_t)ceil(width * scale), PORTAL_TEXTURE_STEP), longest);
    camera->height = MIN((int)round_up((size_t)ceil(height * scale), PORTAL_TEXTURE_STEP), longest);
}

// A point of the glass is where the viewer would see it in the inner camera's image.
static struct affine projection_for(const struct camera *inner, const struct affine *viewer_pose)
{
    struct affine lens = {{{inner->fx, inner->skew}, {0, inner->fy}}},
                  from_world = affine_inverse(viewer_pose);
    int w = camera_is_orthographic(inner) ? 3 : 2;
    lens.m[0][w] = inner->cx + 0.5;
    lens.m[1][w] = inner->cy + 0.5;
    lens.m[2][w] = 1;
    struct affine shrink =
        affine_scaling((struct vec3){1.0 / inner->width, 1.0 / inner->height, 1});
    lens = affine_multiply(&shrink, &lens);
    return affine_multiply(&lens, &from_world);
}

static struct affine stretched_over(const struct affine *frame)
{
    static const struct affine to_texture = {{{0.5, 0, 0, 0.5}, {0, -0.5, 0, 0.5}, {0, 0, 0, 1}}};
    struct affine to_own = affine_inverse(frame);
    return affine_multiply(&to_texture, &to_own);
}

static bool has_effects(const struct portal_style *style)
{
    bool any = false;
    for (int i = 0; i < PORTAL_CONTROLS; i++) {
        any |= style->controls[i] != (float)(i == CONTROL_REFLECTIVITY);
    }
    return any;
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
                                                 const struct portal_candidate *candidate)
{
    const struct layers *layers = drawing->layers;
    struct backend *backend = layers->backend;
    const struct portal_row *row = candidate->row;
    const struct job_target *target = target_of(drawing, outer, row);
    struct stored_portal_texture *stored = target && lens_is_linear(&layers->job->camera)
                                               ? (void *)(layers->frames + target->offset)
                                               : NULL;
    struct portal_texture texture = {.row = row,
                                     .frame = row->frame,
                                     .slot = ++drawing->held,
                                     .has_effects = has_effects(&row->style),
                                     .encoded = stored};
    bool monitor = row->style.mode == PORTAL_MODE_MONITOR;
    if (stored && target->reuse && stored->width > 0) {
        texture.to_texture = stored->to_texture;
        backend->load(backend, texture.slot, stored->width, stored->height, stored + 1);
    } else {
        double began = clock_now();
        struct nested_view *inner = memory_zeroed(1, sizeof *inner);
        int longest =
            MIN(row->style.profiles[candidate->tier].longest_side, backend->info->longest_side);
        enter(drawing, outer, row, candidate->tier, inner);
        if (monitor) {
            camera_fit(&inner->camera, longest);
        } else { // Effects look aside, and so does a picture that is shown again from elsewhere.
            crop(&inner->camera, candidate->screen_area,
                 stored || texture.has_effects ? BLURRED_RIM : 0, longest);
        }
        const struct camera *camera = &inner->camera;
        texture.to_texture = projection_for(camera, &outer->camera.pose);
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
        free(inner);
    }
    texture.to_texture = monitor ? stretched_over(&row->frame) : texture.to_texture;
    return texture;
}

static struct portal_candidate consider(const struct drawing_views *drawing,
                                        const struct nested_view *view,
                                        const struct portal_row *rows, uint32_t index)
{
    const struct portal_row *row = &rows[index];
    struct portal_candidate candidate = {.row = row,
                                         .tier = view->depth == 0
                                                     ? drawing->layers->job->portal_tiers[index]
                                                 : row->style.tier == TIER_OFF ? TIER_OFF
                                                                               : view->tier};
    bool too_deep = row->style.mode == PORTAL_MODE_MONITOR
                        ? view->monitors >= MOST_MONITORS_DEEP
                        : view->bounces >= view->snapshot->max_bounces;
    bool reflection_only =
        id_list_has(drawing->layers->arena, view->snapshot->reflection_only_ids, row->id);
    if (row->live && candidate.tier != TIER_OFF && !too_deep &&
        portal_shows(view->bounds.through, drawing->layers->arena, row->id, reflection_only) &&
        screen_area_facing(&view->camera, &row->frame) > 0) {
        struct half_space beyond = {view->bounds.beyond.normal,
                                    view->bounds.beyond.offset + view->bounds.least};
        candidate.screen_area =
            screen_area_of(&view->camera, &row->frame, screen_area_square, 4,
                           view->bounds.bounded && isfinite(beyond.offset) ? &beyond : NULL);
    }
    return candidate;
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
    struct portal_texture texture = {.frame = reflection->pose,
                                     .slot = ++drawing->held,
                                     .to_texture = projection_for(camera, &outer->camera.pose)};
    draw_portal_texture(drawing, inner, &texture, NULL);
    free(inner);
    return texture;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void draw_view(struct drawing_views *drawing, const struct nested_view *view,
                      struct color_target color, const struct visibility_sink *visibility)
{
    const struct portal_row *rows =
        (const void *)(drawing->layers->arena + view->snapshot->portals);
    ARRAY(struct portal_candidate) candidates = {0};
    ARRAY(struct portal_texture) portal_textures = {0};
    for (uint32_t i = 0; i < view->snapshot->portal_count; i++) {
        struct portal_candidate candidate = consider(drawing, view, rows, i);
        if (candidate.screen_area.coverage > 0) {
            ARRAY_PUSH(candidates, candidate);
        }
    }
    ARRAY_SORT(candidates, compare_largest_first);
    int held = drawing->held;
    size_t most = view->depth == 0 ? candidates.count : (size_t)MAX(16 >> view->depth, 2);
    for (size_t i = 0;
         i < MIN(candidates.count, most) && (view->depth == 0 || drawing->nested++ < MOST_NESTED);
         i++) {
        struct portal_texture texture = make_portal_texture(drawing, view, &candidates.items[i]);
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
    layers_draw_blur(drawing->layers, &(struct view){.snapshot = view->snapshot,
                                                     .camera = &view->camera,
                                                     .quality = &view->quality,
                                                     .bounds = &bounds,
                                                     .color = color,
                                                     .visibility = visibility});
    drawing->held = held;
    free(candidates.items);
    free(portal_textures.items);
}

void layers_draw_portals(const struct layers *layers, const struct camera *camera,
                         struct color_target color, const struct visibility_sink *visibility)
{
    const struct job *job = layers->job;
    const struct snapshot *snapshot = (const void *)(layers->arena + job->snapshot);
    struct drawing_views drawing = {.layers = layers,
                                    .as_light = job->quality.tone_mapping != TONE_NONE ||
                                                job->quality.bloom.on};
    struct nested_view view = {.snapshot = snapshot,
                               .camera = *camera,
                               .quality = job->quality,
                               .bounds = {.whole = &job->camera, .viewer = &job->camera}};
    if (job->shown_portal == 0) {
        draw_view(&drawing, &view, color, visibility);
        return;
    }
    const struct portal_row *rows = (const void *)(layers->arena + snapshot->portals);
    struct nested_view inner;
    enter(&drawing, &view, &rows[job->shown_portal - 1], job->portal_tiers[job->shown_portal - 1],
          &inner);
    camera_resize(&inner.camera, camera->width, camera->height);
    draw_view(&drawing, &inner, color, visibility);
}
