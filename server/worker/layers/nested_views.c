#include "worker/layers/nested_views.h"

#include <string.h>

enum { MOST_MONITORS_DEEP = 2, BLURRED_RIM = 24 };
#define VIEW_COST_PIXELS 16384.0 // A further view costs about as much as this many more pixels.

// Whatever is thinner than a pixel of the picture is lost, so only a user or a budget shrinks it.
static bool is_reduced(const struct layers *layers, const struct nested_view *outer,
                       const struct portal_row *row, enum tier tier)
{
    return !outer->exact || outer->reduced ||
           row->style.profiles[tier].longest_side != TIER_DEFAULT_SIDE(tier) ||
           (outer->depth == 0 &&
            portal_fixed_tier(row, layers->job->fixed_tiers) != TIER_NOT_FORCED);
}

static int longest_side(const struct layers *layers, const struct portal_row *row, enum tier tier,
                        bool reduced)
{
    return MIN(reduced ? row->style.profiles[tier].longest_side : LIMIT_IMAGE_SIDE,
               layers->backend->info->longest_side);
}

void nested_view_enter(const struct layers *layers, const struct nested_view *outer,
                       const struct portal_row *row, enum tier tier, struct nested_view *inner)
{
    const struct portal_style *style = &row->style;
    bool monitor = style->mode == PORTAL_MODE_MONITOR;
    *inner = (struct nested_view){
        .snapshot = row->past ? (const void *)(layers->arena + row->past) : outer->snapshot,
        .quality = layers->job->quality,
        .bounds = {.whole = monitor ? &inner->camera : outer->bounds.whole,
                   .viewer = outer->bounds.viewer,
                   .through = row,
                   .bounded = !monitor,
                   .beyond = screen_area_behind(&outer->camera, &row->frame),
                   .least = portal_clips(style, tier) ? PORTAL_SKIN_M : -INFINITY,
                   .most = style->view_distance,
                   .lowest_top = -INFINITY},
        .tier = tier,
        .depth = outer->depth + 1,
        .bounces = monitor ? 0 : outer->bounces + 1,
        .monitors = outer->monitors + monitor,
        .exact = outer->exact && !monitor,
        .reduced = monitor || is_reduced(layers, outer, row, tier)};
    portal_camera(row, layers->arena, &outer->camera, &inner->camera);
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
static void crop(struct nested_view *view, struct screen_area area, int rim, int longest)
{
    struct camera *camera = &view->camera;
    // A curved lens has no rays beyond its image.
    const int border = lens_is_linear(camera) ? PORTAL_TEXTURE_RIM : 0;
    const size_t step = lens_is_linear(camera) ? PORTAL_TEXTURE_STEP : 1;
    double left = floor(fmax(area.left - rim, 0)) - border,
           top = floor(fmax(area.top - rim, 0)) - border;
    double width = ceil(fmin(area.right + rim, camera->width - 1)) + border + 1 - left;
    double height = ceil(fmin(area.bottom + rim, camera->height - 1)) + border + 1 - top;
    // The rim alone is not worth losing a pixel for each pixel.
    bool fits = fmax(width, height) - 2 * border <= longest;
    double scale = fits ? 1 : longest / fmax(width, height);
    left += fits && width > longest ? border : 0;
    top += fits && height > longest ? border : 0;
    camera->fx *= scale;
    camera->fy *= scale;
    camera->skew *= scale;
    camera->cx = (camera->cx - left + 0.5) * scale - 0.5;
    camera->cy = (camera->cy - top + 0.5) * scale - 0.5;
    view->used_width = MIN((int)ceil(width * scale), longest);
    view->used_height = MIN((int)ceil(height * scale), longest);
    camera->width = MIN((int)round_up((size_t)view->used_width, step), longest);
    camera->height = MIN((int)round_up((size_t)view->used_height, step), longest);
}

void nested_view_take_rays(struct nested_view *view, const struct nested_view *outer)
{
    view->table =
        lens_is_linear(&view->camera) ? NULL : rays_crop(&outer->rays, &view->camera, &view->rays);
}

void nested_view_aim(const struct layers *layers, const struct nested_view *outer,
                     const struct shown_portal *portal, bool kept, struct nested_view *inner)
{
    nested_view_enter(layers, outer, portal->row, portal->tier, inner);
    int longest = longest_side(layers, portal->row, portal->tier, inner->reduced);
    if (portal->row->style.mode == PORTAL_MODE_MONITOR) {
        camera_fit(&inner->camera, longest);
        inner->used_width = inner->camera.width;
        inner->used_height = inner->camera.height;
    } else { // Effects look aside, and so does a picture that is shown again from elsewhere.
        crop(inner, portal->area, kept || portal->has_effects ? BLURRED_RIM : 0, longest);
        nested_view_take_rays(inner, outer);
    }
}

static bool has_effects(const struct portal_style *style)
{
    bool any = false;
    for (int i = 0; i < PORTAL_CONTROLS; i++) {
        any |= style->controls[i] != (float)(i == CONTROL_REFLECTIVITY);
    }
    return any;
}

// `window` is the view's camera without its padding. A portal that is not shown covers nothing.
static struct shown_portal consider(const struct layers *layers, const struct nested_view *view,
                                    const struct camera *window, uint32_t index)
{
    const struct portal_row *row =
        (const struct portal_row *)(layers->arena + view->snapshot->portals) + index;
    struct shown_portal portal = {.row = row,
                                  .tier = view->depth == 0 ? layers->job->portal_tiers[index]
                                          : portal_is_open(row, layers->job->fixed_tiers)
                                              ? view->tier
                                              : TIER_OFF};
    bool too_deep = row->style.mode == PORTAL_MODE_MONITOR
                        ? view->monitors >= MOST_MONITORS_DEEP
                        : view->bounces >= view->snapshot->max_bounces;
    if (row->live && portal.tier != TIER_OFF && !too_deep &&
        portal_shows(view->bounds.through, layers->arena, row->id,
                     id_list_has(layers->arena, view->snapshot->reflection_only_ids, row->id)) &&
        screen_area_facing(window, &row->frame) > 0) {
        struct half_space beyond = {view->bounds.beyond.normal,
                                    view->bounds.beyond.offset + view->bounds.least};
        const struct half_space *bound =
            view->bounds.bounded && isfinite(beyond.offset) ? &beyond : NULL;
        portal.area = lens_is_linear(window)
                          ? screen_area_of(window, &row->frame, screen_area_square, 4, bound)
                          : screen_area_by_rays(&view->rays, &row->frame, bound);
        portal.has_effects = has_effects(&row->style);
    }
    return portal;
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct shown_portal *a = left, *b = right;
    return a->area.coverage != b->area.coverage ? ORDER_OF(b->area.coverage, a->area.coverage)
                                                : ORDER_OF(a->row, b->row);
}

static double cost_of(struct screen_area area)
{
    return VIEW_COST_PIXELS + (area.right - area.left) * (area.bottom - area.top);
}

static bool are_alike(const struct layers *layers, const struct nested_view *view,
                      const struct shown_portal *a, const struct shown_portal *b)
{
    return !a->has_effects && !b->has_effects && a->tier == b->tier &&
           portal_shares_view(a->row, b->row, a->tier) &&
           is_reduced(layers, view, a->row, a->tier) == is_reduced(layers, view, b->row, b->tier);
}

// Moves the mirrors that have the view of the first to just after it, and returns how many they are
// with it. They share a picture if that is cheaper and as sharp.
static size_t gather_plane(const struct layers *layers, const struct nested_view *view,
                           struct shown_portal *first, size_t count)
{
    struct screen_area all = first->area;
    double apart = cost_of(all);
    size_t alike = 1;
    for (size_t i = 1; i < count; i++) {
        struct shown_portal other = first[i];
        if (are_alike(layers, view, first, &other)) {
            first[i] = first[alike];
            first[alike++] = other;
            apart += cost_of(other.area);
            all.left = MIN(all.left, other.area.left);
            all.top = MIN(all.top, other.area.top);
            all.right = MAX(all.right, other.area.right);
            all.bottom = MAX(all.bottom, other.area.bottom);
        }
    }
    int longest = longest_side(layers, first->row, first->tier,
                               is_reduced(layers, view, first->row, first->tier));
    if (cost_of(all) < apart && MAX(all.right - all.left, all.bottom - all.top) + 3 <= longest) {
        first->area = all;
        for (size_t i = 1; i < alike; i++) {
            first[i].shares = true;
        }
    }
    return alike;
}

void nested_views_find(const struct layers *layers, const struct nested_view *view,
                       shown_portal_list *shown)
{
    struct camera window = view->camera;
    window.width = view->used_width;
    window.height = view->used_height;
    for (uint32_t i = 0; i < view->snapshot->portal_count; i++) {
        struct shown_portal portal = consider(layers, view, &window, i);
        if (portal.area.coverage > 0) {
            ARRAY_PUSH(*shown, portal);
        }
    }
    ARRAY_SORT(*shown, compare_largest_first);
    if (!view->exact && view->depth > 0) {
        shown->count = MIN(shown->count, (size_t)MAX(16 >> view->depth, 2));
    }
    for (size_t i = 0; view->exact && i < shown->count;) {
        i += gather_plane(layers, view, &shown->items[i], shown->count - i);
    }
}

struct tally {
    size_t views, pixels;
};

static bool is_within_limits(const struct tally *tally)
{
    return tally->views <= LIMIT_SURFACE_VIEWS && tally->pixels <= LIMIT_SURFACE_PIXELS;
}

// NOLINTNEXTLINE(misc-no-recursion): bounces are counted.
static void count_views(const struct layers *layers, const struct nested_view *view,
                        struct tally *tally)
{
    shown_portal_list shown = {0};
    struct nested_view *inner = memory_zeroed(1, sizeof *inner);
    nested_views_find(layers, view, &shown);
    for (size_t i = 0; i < shown.count && is_within_limits(tally); i++) {
        if (!shown.items[i].shares) {
            nested_view_aim(layers, view, &shown.items[i], false, inner);
            tally->views++;
            tally->pixels += (size_t)inner->camera.width * (size_t)inner->camera.height;
            if (inner->exact) {
                count_views(layers, inner, tally);
            }
            free(inner->table);
        }
    }
    free(inner);
    free(shown.items);
}

bool nested_views_check(const struct layers *layers, const struct nested_view *view)
{
    struct tally tally = {0};
    if (view->exact && view->snapshot->portal_count > 0) {
        count_views(layers, view, &tally);
    }
    bool many = tally.views > LIMIT_SURFACE_VIEWS;
    return is_within_limits(&tally) ||
           error_fail(layers->err, ERROR_LIMIT_EXCEEDED,
                      "the surfaces in this picture, with those seen in them, need more than %d "
                      "%s; lower the world's surfaces.max_bounces, which is %d, or %s",
                      many ? LIMIT_SURFACE_VIEWS : LIMIT_SURFACE_PIXELS, many ? "views" : "pixels",
                      view->snapshot->max_bounces,
                      many ? "shut some down"
                           : "fix a surface_tier, which makes their pictures smaller");
}
