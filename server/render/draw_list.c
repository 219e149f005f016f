#include "render/draw_list.h"

#define PIXEL_MARGIN 0.125 // Far more than the driver's rounding can move an edge.

struct filling {
    struct draw_list *list;
    struct models *models;
    const struct camera *camera;
    struct affine from_world; // Rotation alone.
    double near_reach;        // To the furthest corner of the near plane.
    struct loaded_model *last_model;
};

struct affine item_projection(const struct item *item, const struct camera *camera,
                              struct vec3 point)
{
    struct affine projection = item->to_camera;
    affine_set_column(&projection, 3, point);
    for (int column = 0; column < 4; column++) {
        struct vec3 v = affine_column(&projection, column);
        projection.m[0][column] = camera->fx * v.x + camera->skew * v.y + camera->cx * v.z;
        projection.m[1][column] = camera->fy * v.y + camera->cy * v.z;
    }
    return projection;
}

// The most that (coordinate - pixel) z reaches over the item, with `side` as its sign.
static double reach_past(const struct item *item, const struct affine *projection, int axis,
                         double pixel, double side)
{
    struct vec3 row =
        vec3_sub(affine_row(projection, axis), vec3_scale(affine_row(projection, 2), pixel));
    return side * (projection->m[axis][3] - pixel * projection->m[2][3]) +
           box_reach(item->half, row);
}

// Finds the pixel centres along one axis that the item can cover. False if there are none.
static bool find_span(const struct item *item, const struct affine *projection, int axis, int size,
                      double near, int *first, int *last)
{
    if (reach_past(item, projection, axis, -1, 1) < 0 ||
        reach_past(item, projection, axis, size, -1) < 0) {
        return false;
    }
    double low = 0, high = size - 1;
    if (item->nearest > near) {
        double middle = projection->m[axis][3] / projection->m[2][3];
        double reach = reach_past(item, projection, axis, middle, 1) / item->nearest + PIXEL_MARGIN;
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
static bool is_outside(const struct filling *filling, const struct item *item)
{
    if (item->nearest > filling->camera->near) {
        return true;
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

static bool place(const struct camera *camera, struct item *item)
{
    item->centre = affine_point(&item->to_camera, vec3_from_floats(item->mesh->centre));
    item->half = item->mesh->half;
    item->half.z += item->record->stretch;
    double depth_reach = box_reach(item->half, affine_row(&item->to_camera, 2));
    item->nearest = item->centre.z - depth_reach;
    if (item->nearest > camera->far || item->centre.z + depth_reach < camera->near) {
        return false;
    }
    item->radius = vec3_length((struct vec3){box_reach(item->half, affine_row(&item->to_camera, 0)),
                                             box_reach(item->half, affine_row(&item->to_camera, 1)),
                                             depth_reach});
    struct affine projection = item_projection(item, camera, item->centre);
    struct pixel_box *box = &item->pixels;
    return find_span(item, &projection, 0, camera->width, camera->near, &box->left, &box->right) &&
           find_span(item, &projection, 1, camera->height, camera->near, &box->top, &box->bottom);
}

static void choose_origin(struct item *item)
{
    memcpy(item->origin, item->mesh->centre, sizeof item->origin);
    if (item->nearest < item->radius) {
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

static struct loaded_model *model_of(struct filling *filling, const struct record *record)
{
    if (!filling->last_model || filling->last_model->offset != record->model) {
        filling->last_model = models_get(filling->models, record->model);
    }
    return filling->last_model;
}

static void add_part(struct filling *filling, const struct record *record, uint32_t index,
                     uint32_t annotation)
{
    struct loaded_model *loaded = model_of(filling, record);
    const struct model_part *part =
        (const struct model_part *)model_items(loaded->model, loaded->model->parts) + index;
    // The camera's position goes first, while both it and the object's are still exact.
    struct affine to_world = affine_multiply(&record->transform, &part->transform);
    affine_set_column(
        &to_world, 3,
        vec3_sub(affine_column(&to_world, 3), affine_column(&filling->camera->pose, 3)));
    struct item item = {.to_camera = affine_multiply(&filling->from_world, &to_world),
                        .mesh = &loaded->meshes[part->mesh],
                        .model = loaded,
                        .record = record,
                        .part = index,
                        .annotation = annotation};
    if (!place(filling->camera, &item)) {
        return;
    }
    choose_origin(&item);
    item.mirrored = affine_determinant(&item.to_camera) < 0;
    item.seen_from_outside = (record->flags & RECORD_CONVEX) && is_outside(filling, &item);
    item.one_sided = item.seen_from_outside || (record->flags & RECORD_ONE_SIDED) ||
                     !((record->flags & RECORD_TWO_SIDED) || item.mesh->material->double_sided);
    ARRAY_PUSH(filling->list->items, item);
}

static double near_reach(const struct camera *camera)
{
    double y = fmax(fabs(camera->cy + 1), fabs(camera->height - camera->cy)) / camera->fy;
    double u = fmax(fabs(camera->cx + 1), fabs(camera->width - camera->cx));
    return camera->near *
           vec3_length((struct vec3){(u + fabs(camera->skew) * y) / camera->fx, y, 1});
}

void draw_list_fill(struct draw_list *list, struct models *models, const struct snapshot *snapshot,
                    const struct camera *camera, enum annotator annotator)
{
    struct affine rotation = camera->pose;
    affine_set_column(&rotation, 3, (struct vec3){0});
    struct filling filling = {list, models, camera, affine_inverse(&rotation), near_reach(camera),
                              NULL};
    list->items.count = 0;

    // Objects with no proxy are drawn in the proxy pass too, in black: they still hide others.
    uint32_t left_out = RECORD_STAND_IN | (annotator == ANNOTATOR_PROXY ? RECORD_PROXIED : 0);
    for (uint32_t slot = 0; slot < snapshot->records.count; slot++) {
        const struct record *record =
            snapshot_row(models->arena, &snapshot->records, slot, sizeof *record);
        if (record->model && (record->flags & RECORD_VISIBLE) && !(record->flags & left_out)) {
            size_t parts = model_of(&filling, record)->model->parts.count;
            for (uint32_t part = 0; part < parts; part++) {
                add_part(&filling, record, part, record->annotation);
            }
        }
    }
    for (uint32_t i = 0; annotator == ANNOTATOR_PROXY && i < snapshot->proxies.count; i++) {
        const struct proxy *proxy =
            snapshot_row(models->arena, &snapshot->proxies, i, sizeof *proxy);
        if (proxy->slot != PROXY_UNUSED) {
            const struct record *record =
                snapshot_row(models->arena, &snapshot->records, proxy->slot, sizeof *record);
            if (record->flags & RECORD_VISIBLE) {
                add_part(&filling, record, proxy->part, proxy->annotation);
            }
        }
    }
}
