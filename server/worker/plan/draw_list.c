#include "worker/plan/draw_list.h"

#include "common/portal/reflector.h"
#include "worker/frame/simplify.h"

#define PIXEL_MARGIN 0.125 // Far more than the driver's rounding can move an edge.

struct filling {
    struct draw_list *list;
    const struct frame *frame;
    const struct camera *camera;
    struct affine from_world; // Rotation alone, but for a mirror.
    double near_reach;        // To the furthest corner of the near plane.
};

struct affine item_projection(const struct draw_item *item, const struct camera *camera,
                              struct vec3 point)
{
    struct affine projection = item->to_camera;
    affine_set_column(&projection, 3, point);
    for (int column = 0; column < 4; column++) {
        struct vec3 v = affine_column(&projection, column);
        double w = camera_is_orthographic(camera) ? column == 3 : v.z;
        projection.m[0][column] = camera->fx * v.x + camera->skew * v.y + camera->cx * w;
        projection.m[1][column] = camera->fy * v.y + camera->cy * w;
    }
    return projection;
}

// The most that (coordinate - pixel) z reaches over the item, with `side` as its sign.
static double reach_past(const struct draw_item *item, const struct affine *projection, int axis,
                         double pixel, double side)
{
    struct vec3 row =
        vec3_sub(affine_row(projection, axis), vec3_scale(affine_row(projection, 2), pixel));
    return side * (projection->m[axis][3] - pixel * projection->m[2][3]) +
           box_reach(item->half, row);
}

// Finds the pixel centres along one axis that the item can cover. False if there are none.
static bool find_span(const struct draw_item *item, const struct affine *projection, int axis,
                      int size, const struct list_params *params, int *first, int *last)
{
    double low = 0, high = size - 1, margin = PIXEL_MARGIN + (params->multisampled ? 0.5 : 0);
    if (camera_is_orthographic(params->camera)) {
        double reach = box_reach(item->half, affine_row(projection, axis)) + margin;
        low = fmax(low, ceil(projection->m[axis][3] - reach));
        high = fmin(high, floor(projection->m[axis][3] + reach));
    } else if (reach_past(item, projection, axis, -1, 1) < 0 ||
               reach_past(item, projection, axis, size, -1) < 0) {
        return false;
    } else if (item->nearest > params->camera->near) {
        double middle = projection->m[axis][3] / projection->m[2][3];
        double reach = reach_past(item, projection, axis, middle, 1) / item->nearest + margin;
        low = fmax(low, ceil(middle - reach));
        high = fmin(high, floor(middle + reach));
    }
    if (!(low <= high)) {
        return false;
    }
    *first = (int)low;
    *last = (int)high;
    return true;
}

// True if no ray starts inside the item's bounds.
static bool is_outside(const struct filling *filling, const struct draw_item *item)
{
    if (item->nearest > filling->camera->near) {
        return true;
    }
    if (camera_is_orthographic(filling->camera)) {
        return false;
    }
    struct affine to_mesh = affine_inverse(&item->to_camera);
    const double half[] = {item->half.x, item->half.y, item->half.z};
    for (int axis = 0; axis < 3; axis++) {
        double gap = fabs(to_mesh.m[axis][3] - item->mesh->centre[axis]) - half[axis];
        if (gap > filling->near_reach * vec3_length(affine_row(&to_mesh, axis))) {
            return true;
        }
    }
    return false;
}

static bool place(const struct list_params *params, struct draw_item *item)
{
    const struct camera *camera = params->camera;
    item->centre = affine_point(&item->to_camera, vec3_from_floats(item->mesh->centre));
    item->half = item->mesh->half;
    item->half.z += item->record->stretch;
    double depth_reach = box_reach(item->half, affine_row(&item->to_camera, 2));
    item->nearest = item->centre.z - depth_reach;
    bool wide = lens_is_wide(camera) && !params->all_round;
    if (!params->all_round && !wide &&
        (item->nearest > camera->far || item->centre.z + depth_reach < camera->near)) {
        return false;
    }
    item->radius = vec3_length((struct vec3){box_reach(item->half, affine_row(&item->to_camera, 0)),
                                             box_reach(item->half, affine_row(&item->to_camera, 1)),
                                             depth_reach});
    if (wide) {
        item->nearest = vec3_length(item->centre) - item->radius;
        return item->nearest <= camera->far;
    }
    if (params->all_round || !lens_is_linear(camera)) {
        return true;
    }
    struct affine projection = item_projection(item, camera, item->centre);
    struct pixel_box *box = &item->pixels;
    return find_span(item, &projection, 0, camera->width, params, &box->left, &box->right) &&
           find_span(item, &projection, 1, camera->height, params, &box->top, &box->bottom);
}

static void choose_origin(struct draw_item *item)
{
    memcpy(item->origin, item->mesh->centre, sizeof item->origin);
    if (item->instance->terrain) { // The same for all its tiles, or cracks would open between them.
        struct affine to_grid = affine_inverse(&item->to_camera);
        for (int axis = 0; axis < 3; axis++) {
            item->origin[axis] = (float)round(to_grid.m[axis][3]);
        }
    } else if (item->nearest < item->radius) {
        struct affine to_mesh = affine_inverse(&item->to_camera);
        const double half[] = {item->half.x, item->half.y, item->half.z};
        for (int axis = 0; axis < 3; axis++) {
            double middle = item->origin[axis];
            item->origin[axis] =
                (float)fmin(fmax(to_mesh.m[axis][3], middle - half[axis]), middle + half[axis]);
        }
    }
    item->anchor = affine_point(&item->to_camera, vec3_from_floats(item->origin));
}

bool draw_list_casts_shadow(const struct instance *instance)
{
    const struct record *record = instance->record;
    return !(record->flags & RECORD_STAND_IN) && record->emitter.count == 0 &&
           record->override.casts_shadows;
}

static bool belongs(const struct instance *instance, const struct material *material,
                    enum purpose purpose)
{
    uint32_t flags = instance->record->flags;
    float least = purpose == PURPOSE_SHADOW ? MATERIAL_SHADOW_ALPHA : MATERIAL_LABEL_ALPHA;
    if (purpose != PURPOSE_COLOR && material->even_alpha && material->color[3] < least) {
        return false;
    }
    if (purpose == PURPOSE_SHADOW) {
        return draw_list_casts_shadow(instance);
    }
    return purpose == PURPOSE_COLOR ||
           !((flags & RECORD_UNLABELLED) || ((flags & RECORD_SEE_THROUGH) && material->blended));
}

bool draw_list_has_labels(const struct instance *instance, const struct material *material)
{
    return belongs(instance, material, PURPOSE_LABELS);
}

bool draw_list_is_one_sided(const struct instance *instance)
{
    uint32_t flags = instance->record->flags;
    return (flags & RECORD_ONE_SIDED) ||
           !((flags & RECORD_TWO_SIDED) || instance->mesh->material->double_sided);
}

static void choose_sides(const struct filling *filling, struct draw_item *item)
{
    uint32_t flags = item->record->flags;
    const struct material *material = &item->material;
    bool holed =
        item->ranged || (material_has_holes(material) &&
                         (material->vertex_colors || material_has_map(material, MODEL_SLOT_COLOR)));
    item->mirrored = affine_determinant(&item->to_camera) < 0;
    item->seen_from_outside = (flags & RECORD_CONVEX) && !holed &&
                              !filling->list->params.all_round && is_outside(filling, item);
    bool declared = draw_list_is_one_sided(item->instance);
    // Light is stopped by either side.
    item->one_sided =
        item->seen_from_outside || (declared && filling->list->params.purpose != PURPOSE_SHADOW);
}

// How far into a half-space the item's bounds reach, at least and at most.
static void reach_into(const struct draw_item *item, struct half_space space, double *least,
                       double *most)
{
    const struct affine *m = &item->to_camera;
    struct vec3 own = {vec3_dot(space.normal, affine_column(m, 0)),
                       vec3_dot(space.normal, affine_column(m, 1)),
                       vec3_dot(space.normal, affine_column(m, 2))};
    double middle = vec3_dot(space.normal, item->centre) - space.offset,
           reach = box_reach(item->half, own);
    *least = middle - reach;
    *most = middle + reach;
}

// Marks an item that must be cut by what the view's own planes do not bound. False if none of it is
// seen.
static bool bound(const struct view_bounds *bounds, struct draw_item *item)
{
    double distance = vec3_length(item->centre), least = 0, most = 0;
    bool crosses = lens_is_wide(bounds->whole) && (distance - item->radius < bounds->whole->near ||
                                                   distance + item->radius > bounds->whole->far);
    if (bounds->bounded) {
        reach_into(item, bounds->beyond, &least, &most);
        crosses |= least < bounds->least || most > bounds->most;
    }
    item->ranged = crosses;
    return !(bounds->no_particles && item->record->emitter.count > 0) &&
           (!bounds->bounded ||
            (most > fmax(bounds->least, bounds->lowest_top) && least < bounds->most));
}

static void give_portal_texture(const struct filling *filling, const struct view_bounds *bounds,
                                struct draw_item *item)
{
    for (size_t i = 0; item->instance->portal && i < bounds->portal_texture_count; i++) {
        if (bounds->portal_textures[i].row == item->instance->portal) {
            item->portal_texture = &bounds->portal_textures[i];
            if (!item->portal_texture->has_effects) {
                material_keep_outline(&item->material);
            }
            return;
        }
    }
    if (bounds->planar && item->material.glossy) {
        double least, most;
        reach_into(item, screen_area_behind(filling->camera, &bounds->planar->frame), &least,
                   &most);
        if (least <= REFLECTOR_BAND_M && most >= -REFLECTOR_BAND_M) {
            item->portal_texture = bounds->planar;
        }
    }
}

// The most pixels that a unit of the mesh can span anywhere in the picture.
static double magnification(const struct camera *camera, const struct draw_item *item)
{
    double unit = 0;
    for (int i = 0; i < 3; i++) {
        double sum = 0; // No singular value squared is above such a sum.
        for (int k = 0; k < 3; k++) {
            sum += fabs(
                vec3_dot(affine_column(&item->to_camera, i), affine_column(&item->to_camera, k)));
        }
        unit = fmax(unit, sqrt(sum));
    }
    double u = fmax(fabs(item->pixels.left - camera->cx), fabs(item->pixels.right - camera->cx));
    double v = fmax(fabs(item->pixels.top - camera->cy), fabs(item->pixels.bottom - camera->cy));
    double focal = fmax(camera->fx, camera->fy) + fabs(camera->skew);
    return unit * vec3_length((struct vec3){u, v, focal}) / fmax(item->nearest, camera->near);
}

static void simplify(const struct list_params *params, struct draw_item *item)
{
    const struct instance *instance = item->instance;
    if (!item->mesh->owned && !instance->terrain && !instance->portal &&
        item->record->stretch == 0) {
        item->mesh =
            simplify_mesh(item->mesh, params->simplify_px / magnification(params->camera, item));
    }
}

static void add(const struct filling *filling, const struct instance *instance, uint32_t annotation)
{
    struct draw_list *list = filling->list;
    const struct view_bounds *bounds = list->params.bounds;
    if (instance->lends || (!list->params.all_round &&
                            !portal_shows(bounds ? bounds->through : NULL, filling->frame->arena,
                                          instance->owner, instance->reflection_only))) {
        return;
    }
    struct draw_item item = {
        .to_camera = camera_relative(filling->camera, &filling->from_world, instance->to_world),
        .instance = instance,
        .mesh = instance->mesh,
        .record = instance->record,
        .part = instance->part,
        .number =
            instance->record->id ? (uint32_t)(instance - filling->frame->instances.items) + 1 : 0,
        .annotation = annotation};
    if (!place(&list->params, &item)) {
        return;
    }
    item.material = material_of(instance);
    // In the classic model, what is blended casts full shadows.
    bool casts = list->params.purpose == PURPOSE_SHADOW && filling->frame->snapshot->classic.on &&
                 draw_list_casts_shadow(instance);
    if ((casts || belongs(instance, &item.material, list->params.purpose)) &&
        (!bounds || bound(bounds, &item))) {
        if (bounds) {
            give_portal_texture(filling, bounds, &item);
        }
        item.blended = list->params.purpose == PURPOSE_COLOR && item.material.blended;
        list->any_blended |= item.blended;
        list->any_unlabelled |= !!(item.record->flags & RECORD_UNLABELLED);
        if (list->params.simplify_px > 0 && lens_is_plain(filling->camera)) {
            simplify(&list->params, &item);
        }
        choose_origin(&item);
        choose_sides(filling, &item);
        ARRAY_PUSH(list->items, item);
    }
}

static double near_reach(const struct list_params *params)
{
    const struct camera *camera = params->camera;
    if (!lens_is_linear(camera)) {
        return 1.1 * camera->near / (lens_is_wide(camera) ? 1 : cos(params->widest));
    }
    double y = fmax(fabs(camera->cy + 1), fabs(camera->height - camera->cy)) / camera->fy;
    double u = fmax(fabs(camera->cx + 1), fabs(camera->width - camera->cx));
    return camera->near *
           vec3_length((struct vec3){(u + fabs(camera->skew) * y) / camera->fx, y, 1});
}

static struct filling begin_filling(struct draw_list *list, const struct frame *frame)
{
    const struct list_params *params = &list->params;
    const struct affine unturn = camera_unturn(params->camera);
    return (struct filling){.list = list,
                            .frame = frame,
                            .camera = params->camera,
                            .from_world =
                                params->mirror ? affine_multiply(params->mirror, &unturn) : unturn,
                            .near_reach = near_reach(params)};
}

void draw_list_add(struct draw_list *list, const struct frame *frame,
                   const struct instance *instance)
{
    const struct filling filling = begin_filling(list, frame);
    add(&filling, instance, 0);
}

void draw_list_fill(struct draw_list *list, const struct frame *frame,
                    const struct list_params *params)
{
    const struct snapshot *snapshot = frame->snapshot;
    const uint8_t *arena = frame->arena;
    list->params = *params;
    const struct filling filling = begin_filling(list, frame);
    list->items.count = 0;
    list->any_blended = list->any_unlabelled = false;

    // What has no proxy is drawn in the proxy pass too, since it still hides others.
    bool by_proxy = params->purpose == PURPOSE_PROXIES;
    bool skinned_black = by_proxy && !snapshot->skinned_proxies;
    uint32_t left_out = RECORD_STAND_IN | (by_proxy ? RECORD_PROXIED : 0);
    ARRAY_EACH (frame->instances, instance) {
        if (!(instance->record->flags & left_out)) {
            add(&filling, instance,
                skinned_black && instance->skinned ? 0 : instance->record->annotation);
        }
    }
    for (uint32_t i = 0; by_proxy && i < snapshot->proxies.count; i++) {
        const struct proxy *proxy = snapshot_row(arena, &snapshot->proxies, i, sizeof *proxy);
        uint32_t first =
            proxy->slot == PROXY_UNUSED ? FRAME_ABSENT : frame->first_of_slot.items[proxy->slot];
        if (first != FRAME_ABSENT) {
            const struct instance *instance = &frame->instances.items[first + proxy->part];
            add(&filling, instance, skinned_black && instance->skinned ? 0 : proxy->annotation);
        }
    }
}
