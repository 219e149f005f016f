#include "worker/layers/portal_views.h"

#include <GLES3/gl31.h>
#include <string.h>

#include "core/base/clock.h"

enum { MOST_NESTED = 512, MOST_MONITORS_DEEP = 2, BLURRED_RIM = 24 };

struct view {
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
    const struct views *views;
    const uint8_t *arena;
    int nested;    // Pictures drawn so far within others.
    int held;      // Portal textures that are waiting to be shown.
    bool as_light; // The camera's own picture has uses for what is brighter than white.
};

static void draw_view(struct drawing_views *drawing, struct view *view, struct picture *picture,
                      enum role *result);

static int compare_largest_first(const void *left, const void *right)
{
    const struct portal_candidate *a = left, *b = right;
    return a->screen_area.coverage != b->screen_area.coverage
               ? ORDER_OF(b->screen_area.coverage, a->screen_area.coverage)
               : ORDER_OF(a->row, b->row);
}

// `tier` is the portal's.
static void enter(const struct drawing_views *drawing, const struct view *outer,
                  const struct portal_row *row, enum tier tier, struct view *inner)
{
    const struct portal_style *style = &row->style;
    bool monitor = style->mode == PORTAL_MODE_MONITOR;
    *inner = (struct view){
        row->past ? (const void *)(drawing->arena + row->past) : outer->snapshot,
        .quality = drawing->views->job->quality,
        .bounds = {monitor ? &inner->camera : outer->bounds.whole, outer->bounds.viewer, row,
                   !monitor, screen_area_behind(&outer->camera, &row->frame),
                   style->clip_plane && style->clips[tier] ? PORTAL_SKIN_M : -INFINITY,
                   style->view_distance, .lowest_top = -INFINITY},
        .tier = tier,
        .depth = outer->depth + 1,
        .bounces = monitor ? 0 : outer->bounces + 1,
        .monitors = outer->monitors + monitor};
    portal_camera(row, drawing->arena, &outer->camera, &inner->camera);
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

static enum role hold_role(struct drawing_views *drawing, bool encoded)
{
    return ROLE_PORTAL_TEXTURE + 2 * drawing->held++ + !encoded;
}

// Leaves the picture bound for reading.
// NOLINTNEXTLINE(misc-no-recursion): bounces and monitors are counted.
static void draw_portal_texture(struct drawing_views *drawing, struct view *inner, bool must_encode,
                                struct portal_texture *texture)
{
    const struct quality *quality = &inner->quality;
    texture->encoded = must_encode || !drawing->as_light || quality->bloom.on ||
                       quality->tone_mapping != TONE_NONE || quality->antialias == ANTIALIAS_FXAA;
    enum role result;
    draw_view(drawing, inner, &(struct picture){.unfinished = !texture->encoded}, &result);
    texture->texture =
        targets_keep(&drawing->views->studio->targets, result, hold_role(drawing, texture->encoded),
                     inner->camera.width, inner->camera.height);
}

static const struct job_target *target_of(const struct drawing_views *drawing,
                                          const struct view *outer, const struct portal_row *row)
{
    const struct job *job = drawing->views->job;
    for (int i = 0; i < JOB_TARGETS && outer->depth == 0; i++) {
        if (job->targets[i].id == row->id) {
            return &job->targets[i];
        }
    }
    return NULL;
}

// Another worker may show it, so it counts as empty until it is known to be whole.
static void store_portal_texture(const struct views *views, const struct camera *camera,
                                 const struct portal_texture *texture,
                                 struct stored_portal_texture *stored)
{
    *stored = (struct stored_portal_texture){0, camera->height, texture->to_texture};
    targets_download(camera->width, 0, camera->height, targets_set_source(ATTACH_COLOR),
                     stored + 1);
    bool whole = device_is_sound(views->device) && !views->studio->targets.makeshift;
    stored->width = whole ? camera->width : 0;
}

static void restore_portal_texture(struct drawing_views *drawing,
                                   const struct stored_portal_texture *stored,
                                   struct portal_texture *texture)
{
    texture->encoded = true;
    texture->to_texture = stored->to_texture;
    targets_read(&drawing->views->studio->targets, 0, hold_role(drawing, true), stored->width,
                 stored->height);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, stored->width, stored->height, GL_RGBA,
                    GL_UNSIGNED_BYTE, stored + 1);
    GLint name = 0;
    glGetIntegerv(GL_TEXTURE_BINDING_2D, &name);
    texture->texture = (unsigned)name;
}

// NOLINTNEXTLINE(misc-no-recursion)
static struct portal_texture make_portal_texture(struct drawing_views *drawing,
                                                 const struct view *outer,
                                                 const struct portal_candidate *candidate)
{
    const struct views *views = drawing->views;
    const struct portal_row *row = candidate->row;
    const struct job_target *target = target_of(drawing, outer, row);
    struct stored_portal_texture *stored = target && lens_is_linear(&views->job->camera)
                                               ? (void *)(views->frames + target->offset)
                                               : NULL;
    struct portal_texture texture = {row, .frame = row->frame};
    bool monitor = row->style.mode == PORTAL_MODE_MONITOR;
    if (stored && target->reuse && stored->width > 0) {
        restore_portal_texture(drawing, stored, &texture);
    } else {
        double began = clock_now();
        struct view *inner = memory_zeroed(1, sizeof *inner);
        int longest = MIN(row->style.profiles[candidate->tier].longest_side,
                          views->device->info.longest_side);
        enter(drawing, outer, row, candidate->tier, inner);
        if (monitor) {
            camera_fit(&inner->camera, longest);
        } else { // Effects look aside, and so does a picture that is shown again from elsewhere.
            crop(&inner->camera, candidate->screen_area,
                 stored || portal_texture_has_effects(&texture) ? BLURRED_RIM : 0, longest);
        }
        draw_portal_texture(drawing, inner, stored, &texture);
        texture.to_texture = projection_for(&inner->camera, &outer->camera.pose);
        if (stored &&
            4 * (size_t)inner->camera.width * (size_t)inner->camera.height <= target->room) {
            store_portal_texture(views, &inner->camera, &texture, stored);
        }
        if (target) {
            views->target_seconds[target - views->job->targets] += (float)(clock_now() - began);
        }
        free(inner);
    }
    texture.to_texture = monitor ? stretched_over(&row->frame) : texture.to_texture;
    return texture;
}

static struct portal_candidate consider(const struct drawing_views *drawing,
                                        const struct view *view, const struct portal_row *rows,
                                        uint32_t index)
{
    const struct portal_row *row = &rows[index];
    struct portal_candidate candidate = {row, .tier = view->depth == 0
                                                          ? drawing->views->job->portal_tiers[index]
                                                      : row->style.tier == TIER_OFF ? TIER_OFF
                                                                                    : view->tier};
    bool too_deep = row->style.mode == PORTAL_MODE_MONITOR
                        ? view->monitors >= MOST_MONITORS_DEEP
                        : view->bounces >= view->snapshot->max_bounces;
    bool reflection_only =
        id_list_has(drawing->arena, view->snapshot->reflection_only_ids, row->id);
    if (row->live && candidate.tier != TIER_OFF && !too_deep &&
        portal_shows(view->bounds.through, drawing->arena, row->id, reflection_only) &&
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
static struct portal_texture draw_planar(struct drawing_views *drawing, const struct view *outer)
{
    const struct reflection *reflection = &drawing->views->job->reflection;
    struct affine carry = portal_reflection(&reflection->pose);
    struct view *inner = memory_copy(outer, sizeof *outer);
    struct camera *camera = &inner->camera;
    unsigned options = reflection->options;
    camera_fit(camera, (int)ceil(MAX(camera->width, camera->height) *
                                 outer->quality.reflection_percent / 100));
    camera->pose = affine_multiply(&carry, &camera->pose);
    inner->depth = 1;
    inner->tier = TIER_OFF;
    inner->bounds = (struct view_bounds){outer->bounds.whole,
                                         outer->bounds.viewer,
                                         NULL,
                                         true,
                                         screen_area_behind(&outer->camera, &reflection->pose),
                                         PORTAL_SKIN_M,
                                         INFINITY,
                                         REFLECTOR_BAND_M,
                                         .no_particles = !(options & REFLECT_PARTICLES),
                                         .no_environment = !(options & REFLECT_ENVIRONMENT)};
    quality_limit(&inner->quality,
                  1u << EFFECT_POST | 1u << EFFECT_FOG |
                      (options & REFLECT_SUN_SHADOW ? 1u << EFFECT_SHADOWS : 0) |
                      (options & REFLECT_SSAO ? 1u << EFFECT_AMBIENT_OCCLUSION : 0) |
                      (options & REFLECT_DYNAMIC_LIGHTING ? 1u << EFFECT_DYNAMIC_LIGHTS : 0));
    inner->quality.tone_mapping = TONE_NONE;
    struct portal_texture texture = {.frame = reflection->pose,
                                     .to_texture = projection_for(camera, &outer->camera.pose)};
    draw_portal_texture(drawing, inner, false, &texture);
    free(inner);
    return texture;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void draw_view(struct drawing_views *drawing, struct view *view, struct picture *picture,
                      enum role *result)
{
    const struct portal_row *rows = (const void *)(drawing->arena + view->snapshot->portals);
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
    if (view->depth == 0 && drawing->views->job->reflection.on) {
        planar = draw_planar(drawing, view);
        bounds.planar = &planar;
    }
    bounds.portal_textures = portal_textures.items;
    bounds.portal_texture_count = portal_textures.count;
    struct picture own = {view->snapshot,      &view->camera,         &view->quality,  &bounds,
                          picture->unfinished, picture->labels_drawn, picture->context};
    *result = picture_draw(drawing->views->studio, &own);
    drawing->held = held;
    free(candidates.items);
    free(portal_textures.items);
}

void views_draw(const struct views *views, struct picture picture)
{
    const struct job *job = views->job;
    struct drawing_views drawing = {views, views->studio->painter.models.arena,
                                    .as_light = job->quality.tone_mapping != TONE_NONE ||
                                                job->quality.bloom.on};
    struct view view = {picture.snapshot, *picture.camera, job->quality,
                        .bounds = {&job->camera, .viewer = &job->camera}};
    enum role result;
    if (job->shown_portal == 0) {
        draw_view(&drawing, &view, &picture, &result);
        return;
    }
    const struct portal_row *row =
        (const struct portal_row *)(drawing.arena + picture.snapshot->portals) + job->shown_portal -
        1;
    struct view inner;
    enter(&drawing, &view, row, job->portal_tiers[job->shown_portal - 1], &inner);
    camera_resize(&inner.camera, view.camera.width, view.camera.height);
    draw_view(&drawing, &inner, &picture, &result);
}
