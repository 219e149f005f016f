#include "worker/labels/flow.h"

#include "worker/frame/outdoors.h"
#include "worker/plan/coplanar.h"

// A point is seen if its own object is met no more than this many pixels' width before it.
#define OWN_SURFACE_PIXELS 0.5
#define ROUNDING_PIXELS (1.0 / 256)

// An item's mesh in the other state.
struct counterpart {
    const struct draw_item *of;
    struct draw_item
        item; // With what item_corners needs, `mirrored`, and if it is shown its material.
    bool shown;
    // Only changes are looked into, so the driver's rounding cannot hide a point of a still
    // picture.
    bool has_other_holes, loses_back;
    const struct terrain_row *terrain; // For a tile, whose points follow its heights.
};

static void take_look(struct counterpart *counterpart, const struct instance *there,
                      struct mesh *mesh)
{
    const struct draw_item *item = counterpart->of;
    const struct material *own = &item->material, *material = &counterpart->item.material;
    struct instance look = *there;
    look.mesh = mesh;
    counterpart->item.material = material_of(&look);
    counterpart->shown = !look.reflection_only && draw_list_has_labels(&look, material);
    counterpart->loses_back = !item->one_sided && draw_list_is_one_sided(&look);
    counterpart->has_other_holes =
        material->kind != own->kind || material->texture != own->texture ||
        material->color[3] != own->color[3] || material->repeat[0] != own->repeat[0] ||
        material->repeat[1] != own->repeat[1];
}

// Within one load a record keeps its slot, and no id is used twice.
static void find_counterpart(const struct draw_item *item, const struct tracer *other,
                             struct counterpart *found)
{
    const struct snapshot_table *records = &other->frame->snapshot->records;
    const struct record *own = item->record;
    uint32_t slot = item->instance->slot;
    const struct record *record =
        slot < records->count ? snapshot_row(other->frame->arena, records, slot, sizeof *record)
                              : NULL;
    struct affine to_world = item->instance->to_world, unturn = camera_unturn(other->camera);
    const struct snapshot *snapshot = other->frame->snapshot;
    const struct instance *instance = item->instance;
    struct affine scattered = affine_identity;
    *found = (struct counterpart){.of = item, .item = *item};
    bool kept = record && record->id == instance->owner && record->model == own->model &&
                (!instance->scatter ||
                 outdoors_instance(other->frame,
                                   snapshot_find_scatter(other->frame->arena, snapshot, record->id),
                                   own->id, &scattered));
    uint32_t first = kept ? other->frame->first_of_slot.items[slot] : FRAME_ABSENT;
    if (kept && instance->terrain) {
        found->terrain = snapshot_find_terrain(other->frame->arena, snapshot, record->id);
    } else if (first != FRAME_ABSENT) {
        const struct instance *there = &other->frame->instances.items[first + item->part];
        to_world = affine_multiply(&scattered, &there->to_world);
        found->item.record = record;
        found->item.mesh = there->mesh;
        take_look(found, there, there->mesh);
    } else if (kept) { // It is hidden, but still has a place.
        struct affine to_file = affine_inverse(&own->transform),
                      local = affine_multiply(&to_file, &to_world);
        local = affine_multiply(&record->transform, &local);
        to_world = affine_multiply(&scattered, &local);
        found->item.record = record;
    }
    found->item.to_camera = camera_relative(other->camera, &unturn, to_world);
    found->item.mirrored = affine_determinant(&found->item.to_camera) < 0;
}

// Paint may have given a terrain's triangle another layer. `corners` are in squares of the grid.
static void find_layer(struct counterpart *counterpart, const struct frame *frame,
                       const struct ground *ground, const struct vec3 corners[3])
{
    const struct grid *grid = &ground->grid;
    struct vec3 middle = mixture(corners, (double[]){1.0 / 3, 1.0 / 3, 1.0 / 3});
    struct ground_point point = {0};
    ground_at(ground, grid->corner.x + middle.x * grid->step[0],
              grid->corner.y + middle.y * grid->step[1], &point);
    uint32_t first = frame->first_of_slot.items[counterpart->terrain->layer_slots[point.layer]];
    if (first != FRAME_ABSENT) {
        take_look(counterpart, &frame->instances.items[first], counterpart->item.mesh);
    }
}

static void find_corners(struct counterpart *counterpart, const struct frame *frame,
                         uint32_t triangle, struct vec3 corners[3])
{
    if (!counterpart->terrain) {
        item_corners(&counterpart->item, triangle, corners);
        return;
    }
    struct ground ground = terrain_row_ground(frame->arena, counterpart->terrain);
    mesh_corners(counterpart->item.mesh, triangle, 0, corners);
    find_layer(counterpart, frame, &ground, corners);
    for (int k = 0; k < 3; k++) {
        int i = (int)corners[k].x, j = (int)corners[k].y;
        int x = MIN(i / TILE_SQUARES, ground.window.high[0]),
            y = MIN(j / TILE_SQUARES, ground.window.high[1]);
        corners[k].z =
            ground_tile(&ground, x, y)->heights[j - y * TILE_SQUARES + 1][i - x * TILE_SQUARES + 1];
        corners[k] = affine_point(&counterpart->item.to_camera, corners[k]);
    }
}

static bool is_drawn(const struct counterpart *counterpart, uint32_t triangle,
                     const double barycentrics[3])
{
    return counterpart->shown &&
           (!counterpart->has_other_holes ||
            material_is_solid(&counterpart->item.material, counterpart->item.mesh, triangle,
                              barycentrics));
}

static bool is_seen(struct tracer *other, const struct surface_point *surface,
                    const struct counterpart *counterpart, const struct vec3 corners[3],
                    struct vec3 point)
{
    const struct camera *camera = other->camera;
    struct ray ray;
    struct hit hit;
    double range = lens_ray_through(camera, point, &ray);
    struct vec3 normal =
        vec3_cross(vec3_sub(corners[1], corners[0]), vec3_sub(corners[2], corners[0]));
    bool was_front =
        (vec3_dot(surface->normal, surface->ray.direction) < 0) != surface->item->mirrored;
    bool is_front = (vec3_dot(normal, ray.direction) < 0) != counterpart->item.mirrored;
    if (was_front != is_front || (!is_front && counterpart->loses_back) ||
        !(range >= camera->near && range <= camera->far)) {
        return false;
    }
    double beyond = range * (1 + 1e-9) + 2 * COPLANAR_COINCIDE_M,
           pixel = lens_footprint(camera, range);
    if (!tracer_cast(other, &ray, camera->near, beyond, &hit) ||
        (hit.item->record->id == surface->item->record->id &&
         range - hit.range <= OWN_SURFACE_PIXELS * pixel)) {
        return true;
    }
    // Within the driver's rounding of a nearer outline, the rasteriser may see what the ray did
    // not.
    double well_before = range - 4 * pixel;
    for (int i = 0; i < 4 && hit.range < well_before && lens_is_plain(camera); i++) {
        struct ray aside = ray;
        aside.direction.x += (i & 1 ? ROUNDING_PIXELS : -ROUNDING_PIXELS) / camera->fx;
        aside.direction.y += (i & 2 ? ROUNDING_PIXELS : -ROUNDING_PIXELS) / camera->fy;
        if (!tracer_cast(other, &aside, camera->near, (hit.range + range) / 2, &(struct hit){0})) {
            return true;
        }
    }
    return false;
}

// A speck that leaves its box comes in again on the far side, as another.
static bool has_wrapped(const struct draw_item *item, const struct draw_item *other,
                        uint32_t triangle)
{
    const struct emitter *emitter = &item->record->emitter;
    size_t corner = 3 * (size_t)item->mesh->shape.triangles[3 * (size_t)triangle];
    bool wrapped = false;
    for (size_t axis = 0; axis < 3 && emitter->count > 0; axis++) {
        float moved = other->mesh->shape.positions[corner + axis] -
                      item->mesh->shape.positions[corner + axis];
        wrapped |= fabsf(moved) > emitter->size[axis] / 2;
    }
    return wrapped;
}

static bool is_panorama(const struct camera *camera)
{
    return camera->lens.kind == LENS_EQUIRECTANGULAR &&
           fabs(2 * M_PI * camera->fx - camera->width) < 1e-3;
}

void flow_fill(const struct visibility_buffer *visibility, struct tracer *other, float *flow,
               uint8_t *visible)
{
    const struct camera *camera = visibility->camera;
    bool wraps =
        is_panorama(camera) && is_panorama(other->camera) && camera->width == other->camera->width;
    struct surface_point surface = {0};
    struct counterpart counterpart = {0};
    struct vec3 corners[3] = {0};
    size_t pixel = 0;
    for (int row = 0; row < camera->height; row++) {
        for (int column = 0; column < camera->width; column++, pixel++) {
            struct visibility_sample last = surface.sample;
            double there[2] = {column, row}, barycentrics[3];
            bool seen = false;
            if (visibility_point(visibility, column, row, &surface)) {
                if (!counterpart.of || counterpart.of != surface.item) {
                    find_counterpart(surface.item, other, &counterpart);
                }
                if (last.instance != surface.sample.instance ||
                    last.triangle != surface.sample.triangle) {
                    find_corners(&counterpart, other->frame, surface.sample.triangle, corners);
                }
                // The point is off the triangle's plane only where its range was clamped.
                surface_barycentrics(&surface, barycentrics);
                struct vec3 aside = vec3_sub(surface.point, mixture(surface.corners, barycentrics));
                struct vec3 point = vec3_add(mixture(corners, barycentrics), aside);
                if (!lens_project(other->camera, point, there)) {
                    there[0] = there[1] = NAN;
                }
                seen = visible && is_drawn(&counterpart, surface.sample.triangle, barycentrics) &&
                       !has_wrapped(surface.item, &counterpart.item, surface.sample.triangle) &&
                       lens_holds_pixel(other->camera, there) &&
                       is_seen(other, &surface, &counterpart, corners, point);
            }
            if (flow) {
                double across = there[0] - column;
                flow[2 * pixel] = (float)(wraps ? remainder(across, camera->width) : across);
                flow[2 * pixel + 1] = (float)(there[1] - row);
            }
            if (visible) {
                visible[pixel] = seen;
            }
        }
    }
}
