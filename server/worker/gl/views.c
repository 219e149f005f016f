#include "worker/gl/views.h"

#include <GLES3/gl31.h>
#include <string.h>

#include "core/base/clock.h"

enum { MOST_NESTED = 512, MOST_MONITORS_DEEP = 2, BLURRED_RIM = 24 };

struct view {
    const struct snapshot *snapshot;
    struct camera camera;
    struct quality quality;
    struct scope scope;
    enum tier tier;
    int depth, bounces, monitors;
};

struct prospect {
    const struct surface_row *row;
    struct footprint footprint;
    enum tier tier;
};

struct drawing_views {
    const struct views *views;
    const uint8_t *arena;
    int nested;    // Pictures drawn so far within others.
    int held;      // Panes that are waiting to be shown.
    bool as_light; // The camera's own picture has uses for what is brighter than white.
};

static void draw_view(struct drawing_views *drawing, struct view *view, struct picture *picture,
                      enum role *result);

static int compare_largest_first(const void *left, const void *right)
{
    const struct prospect *a = left, *b = right;
    return a->footprint.coverage != b->footprint.coverage
               ? ORDER_OF(b->footprint.coverage, a->footprint.coverage)
               : ORDER_OF(a->row, b->row);
}

// `tier` is the surface's.
static void enter(const struct drawing_views *drawing, const struct view *outer,
                  const struct surface_row *row, enum tier tier, struct view *inner)
{
    const struct surface_style *style = &row->style;
    bool monitor = style->mode == SURFACE_MONITOR;
    *inner = (struct view){
        row->past ? (const void *)(drawing->arena + row->past) : outer->snapshot,
        .quality = drawing->views->job->quality,
        .scope = {monitor ? &inner->camera : outer->scope.whole, outer->scope.viewer, row, !monitor,
                  footprint_behind(&outer->camera, &row->frame),
                  style->clip_plane && style->clips[tier] ? SURFACE_SKIN_M : -INFINITY,
                  style->view_distance, .lowest_top = -INFINITY},
        .tier = tier,
        .depth = outer->depth + 1,
        .bounces = monitor ? 0 : outer->bounces + 1,
        .monitors = outer->monitors + monitor};
    surface_camera(row, drawing->arena, &outer->camera, &inner->camera);
    // Exposure is applied once, to whatever is drawn first.
    double exposure = inner->quality.exposure;
    quality_limit(&inner->quality, style->profiles[tier].effects);
    inner->quality.exposure = exposure;
    double *motions[] = {inner->quality.blur.velocity, inner->quality.blur.spin};
    for (int i = 0; i < 2; i++) {
        struct vec3 moved = affine_direction(&row->carry, vec3_from_doubles(motions[i]));
        moved = vec3_scale(moved, monitor ? 0 : i == 1 && surface_is_mirror(style) ? -1 : 1);
        memcpy(motions[i], (double[]){moved.x, moved.y, moved.z}, sizeof(double[3]));
    }
}

// Cuts the camera to a rectangle of its image. Sides are rounded up, so that images are reused.
static void crop(struct camera *camera, struct footprint area, int rim, int longest)
{
    double left = floor(fmax(area.left - rim, 0)) - PANE_RIM,
           top = floor(fmax(area.top - rim, 0)) - PANE_RIM;
    double width = ceil(fmin(area.right + rim, camera->width - 1)) + PANE_RIM + 1 - left;
    double height = ceil(fmin(area.bottom + rim, camera->height - 1)) + PANE_RIM + 1 - top;
    // The rim alone is not worth losing a pixel for each pixel.
    bool fits = fmax(width, height) - 2 * PANE_RIM <= longest;
    double scale = fits ? 1 : longest / fmax(width, height);
    left += fits && width > longest ? PANE_RIM : 0;
    top += fits && height > longest ? PANE_RIM : 0;
    camera->fx *= scale;
    camera->fy *= scale;
    camera->skew *= scale;
    camera->cx = (camera->cx - left + 0.5) * scale - 0.5;
    camera->cy = (camera->cy - top + 0.5) * scale - 0.5;
    camera->width = MIN((int)round_up((size_t)ceil(width * scale), PANE_STEP), longest);
    camera->height = MIN((int)round_up((size_t)ceil(height * scale), PANE_STEP), longest);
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
    return ROLE_PANE + 2 * drawing->held++ + !encoded;
}

// Leaves the picture bound for reading.
// NOLINTNEXTLINE(misc-no-recursion): bounces and monitors are counted.
static void draw_pane(struct drawing_views *drawing, struct view *inner, bool must_encode,
                      struct pane *pane)
{
    const struct quality *quality = &inner->quality;
    pane->encoded = must_encode || !drawing->as_light || quality->bloom.on ||
                    quality->tone_mapping != TONE_NONE || quality->antialias == ANTIALIAS_FXAA;
    enum role result;
    draw_view(drawing, inner, &(struct picture){.unfinished = !pane->encoded}, &result);
    pane->texture =
        canvas_keep(&drawing->views->studio->canvas, result, hold_role(drawing, pane->encoded),
                    inner->camera.width, inner->camera.height);
}

static const struct job_target *target_of(const struct drawing_views *drawing,
                                          const struct view *outer, const struct surface_row *row)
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
static void store_pane(const struct views *views, const struct camera *camera,
                       const struct pane *pane, struct stored_pane *stored)
{
    *stored = (struct stored_pane){0, camera->height, pane->to_texture};
    canvas_download(camera->width, 0, camera->height, canvas_set_source(ATTACH_COLOR), stored + 1);
    bool whole = device_is_sound(views->device) && !views->studio->canvas.makeshift;
    stored->width = whole ? camera->width : 0;
}

static void restore_pane(struct drawing_views *drawing, const struct stored_pane *stored,
                         struct pane *pane)
{
    pane->encoded = true;
    pane->to_texture = stored->to_texture;
    canvas_read(&drawing->views->studio->canvas, 0, hold_role(drawing, true), stored->width,
                stored->height);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, stored->width, stored->height, GL_RGBA,
                    GL_UNSIGNED_BYTE, stored + 1);
    GLint name = 0;
    glGetIntegerv(GL_TEXTURE_BINDING_2D, &name);
    pane->texture = (unsigned)name;
}

// NOLINTNEXTLINE(misc-no-recursion)
static struct pane make_pane(struct drawing_views *drawing, const struct view *outer,
                             const struct prospect *prospect)
{
    const struct views *views = drawing->views;
    const struct surface_row *row = prospect->row;
    const struct job_target *target = target_of(drawing, outer, row);
    struct stored_pane *stored = target && lens_is_linear(&views->job->camera)
                                     ? (void *)(views->frames + target->offset)
                                     : NULL;
    struct pane pane = {row, .frame = row->frame};
    bool monitor = row->style.mode == SURFACE_MONITOR;
    if (stored && target->reuse && stored->width > 0) {
        restore_pane(drawing, stored, &pane);
    } else {
        double began = clock_now();
        struct view *inner = memory_zeroed(1, sizeof *inner);
        int longest =
            MIN(row->style.profiles[prospect->tier].longest_side, views->device->info.longest_side);
        enter(drawing, outer, row, prospect->tier, inner);
        if (monitor) {
            camera_fit(&inner->camera, longest);
        } else { // Effects look aside, and so does a picture that is shown again from elsewhere.
            crop(&inner->camera, prospect->footprint,
                 stored || pane_has_effects(&pane) ? BLURRED_RIM : 0, longest);
        }
        draw_pane(drawing, inner, stored, &pane);
        pane.to_texture = projection_for(&inner->camera, &outer->camera.pose);
        if (stored &&
            4 * (size_t)inner->camera.width * (size_t)inner->camera.height <= target->room) {
            store_pane(views, &inner->camera, &pane, stored);
        }
        if (target) {
            views->target_seconds[target - views->job->targets] += (float)(clock_now() - began);
        }
        free(inner);
    }
    pane.to_texture = monitor ? stretched_over(&row->frame) : pane.to_texture;
    return pane;
}

static struct prospect consider(const struct drawing_views *drawing, const struct view *view,
                                const struct surface_row *rows, uint32_t index)
{
    const struct surface_row *row = &rows[index];
    struct prospect prospect = {row, .tier = view->depth == 0
                                                 ? drawing->views->job->surface_tiers[index]
                                             : row->style.tier == TIER_OFF ? TIER_OFF
                                                                           : view->tier};
    bool too_deep = row->style.mode == SURFACE_MONITOR
                        ? view->monitors >= MOST_MONITORS_DEEP
                        : view->bounces >= view->snapshot->max_bounces;
    bool phantom = id_list_has(drawing->arena, view->snapshot->phantoms, row->id);
    if (row->live && prospect.tier != TIER_OFF && !too_deep &&
        surface_shows(view->scope.through, drawing->arena, row->id, phantom) &&
        footprint_facing(&view->camera, &row->frame) > 0) {
        struct half_space beyond = {view->scope.beyond.normal,
                                    view->scope.beyond.offset + view->scope.least};
        prospect.footprint =
            footprint_of(&view->camera, &row->frame, footprint_square, 4,
                         view->scope.bounded && isfinite(beyond.offset) ? &beyond : NULL);
    }
    return prospect;
}

// NOLINTNEXTLINE(misc-no-recursion)
static struct pane draw_planar(struct drawing_views *drawing, const struct view *outer)
{
    const struct reflection *reflection = &drawing->views->job->reflection;
    struct affine carry = surface_reflection(&reflection->pose);
    struct view *inner = memory_copy(outer, sizeof *outer);
    struct camera *camera = &inner->camera;
    unsigned options = reflection->options;
    camera_fit(camera, (int)ceil(MAX(camera->width, camera->height) *
                                 outer->quality.reflection_percent / 100));
    camera->pose = affine_multiply(&carry, &camera->pose);
    inner->depth = 1;
    inner->tier = TIER_OFF;
    inner->scope = (struct scope){outer->scope.whole,
                                  outer->scope.viewer,
                                  NULL,
                                  true,
                                  footprint_behind(&outer->camera, &reflection->pose),
                                  SURFACE_SKIN_M,
                                  INFINITY,
                                  REFLECTOR_BAND_M,
                                  .no_particles = !(options & REFLECT_PARTICLES),
                                  .no_surround = !(options & REFLECT_ENVIRONMENT)};
    quality_limit(&inner->quality,
                  1u << EFFECT_POST | 1u << EFFECT_FOG |
                      (options & REFLECT_SUN_SHADOW ? 1u << EFFECT_SHADOWS : 0) |
                      (options & REFLECT_SSAO ? 1u << EFFECT_AMBIENT_OCCLUSION : 0) |
                      (options & REFLECT_DYNAMIC_LIGHTING ? 1u << EFFECT_DYNAMIC_LIGHTS : 0));
    inner->quality.tone_mapping = TONE_NONE;
    struct pane pane = {.frame = reflection->pose,
                        .to_texture = projection_for(camera, &outer->camera.pose)};
    draw_pane(drawing, inner, false, &pane);
    free(inner);
    return pane;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void draw_view(struct drawing_views *drawing, struct view *view, struct picture *picture,
                      enum role *result)
{
    const struct surface_row *rows = (const void *)(drawing->arena + view->snapshot->surfaces);
    ARRAY(struct prospect) prospects = {0};
    ARRAY(struct pane) panes = {0};
    for (uint32_t i = 0; i < view->snapshot->surface_count; i++) {
        struct prospect prospect = consider(drawing, view, rows, i);
        if (prospect.footprint.coverage > 0) {
            ARRAY_PUSH(prospects, prospect);
        }
    }
    ARRAY_SORT(prospects, compare_largest_first);
    int held = drawing->held;
    size_t most = view->depth == 0 ? prospects.count : (size_t)MAX(16 >> view->depth, 2);
    for (size_t i = 0;
         i < MIN(prospects.count, most) && (view->depth == 0 || drawing->nested++ < MOST_NESTED);
         i++) {
        struct pane pane = make_pane(drawing, view, &prospects.items[i]);
        ARRAY_PUSH(panes, pane);
    }
    struct pane planar;
    struct scope scope = view->scope;
    if (view->depth == 0 && drawing->views->job->reflection.on) {
        planar = draw_planar(drawing, view);
        scope.planar = &planar;
    }
    scope.panes = panes.items;
    scope.pane_count = panes.count;
    struct picture own = {view->snapshot,      &view->camera,         &view->quality,  &scope,
                          picture->unfinished, picture->labels_drawn, picture->context};
    *result = picture_draw(drawing->views->studio, &own);
    drawing->held = held;
    free(prospects.items);
    free(panes.items);
}

void views_draw(const struct views *views, struct picture picture)
{
    const struct job *job = views->job;
    struct drawing_views drawing = {views, views->studio->painter.models.arena,
                                    .as_light = job->quality.tone_mapping != TONE_NONE ||
                                                job->quality.bloom.on};
    struct view view = {picture.snapshot, *picture.camera, job->quality,
                        .scope = {&job->camera, .viewer = &job->camera}};
    enum role result;
    if (job->shown_surface == 0) {
        draw_view(&drawing, &view, &picture, &result);
        return;
    }
    const struct surface_row *row =
        (const struct surface_row *)(drawing.arena + picture.snapshot->surfaces) +
        job->shown_surface - 1;
    struct view inner;
    enter(&drawing, &view, row, job->surface_tiers[job->shown_surface - 1], &inner);
    camera_resize(&inner.camera, view.camera.width, view.camera.height);
    draw_view(&drawing, &inner, &picture, &result);
}
