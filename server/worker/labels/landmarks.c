#include "worker/labels/landmarks.h"

#include "worker/labels/anchors.h"
#include "worker/plan/coplanar.h"

// A keypoint is seen if its own object is met no more than this many pixels' width before it.
#define OWN_SURFACE_PIXELS 2.0

enum keypoint_visibility { OUTSIDE, COVERED, SEEN };

static int compare_keypoints(const void *left, const void *right)
{
    const struct keypoint *a = *(const struct keypoint *const *)left,
                          *b = *(const struct keypoint *const *)right;
    return a->id != b->id ? ORDER_OF(a->id, b->id) : ORDER_OF(a->order, b->order);
}

keypoint_list landmarks_gather(const struct snapshot *snapshot, const uint8_t *arena)
{
    keypoint_list list = {0};
    for (uint32_t i = 0; i < snapshot->keypoints.count; i++) {
        const struct keypoint *row = snapshot_row(arena, &snapshot->keypoints, i, sizeof *row);
        if (row->id != 0) {
            ARRAY_PUSH(list, row);
        }
    }
    ARRAY_SORT(list, compare_keypoints);
    return list;
}

// Returns whether the pixel is in the image.
static bool put_pixel(struct json_writer *json, const char *key, const struct camera *camera,
                      struct vec3 point)
{
    double pixel[2];
    if (!lens_project(camera, point, pixel)) {
        json_put_null(json, key);
        return false;
    }
    json_put_numbers(json, key, pixel, 2);
    return lens_holds_pixel(camera, pixel);
}

static bool keeps_axes(const struct affine *a)
{
    bool kept = true;
    for (int row = 0; row < 3; row++) {
        struct vec3 v = affine_row(a, row);
        kept &= fabs(v.x) + fabs(v.y) + fabs(v.z) <= (1 + 1e-9) * vec3_length(v);
    }
    return kept;
}

static struct box instance_bounds(const struct instance *instance, const struct affine *from_world)
{
    const struct mesh *mesh = instance->mesh;
    struct affine to_object = affine_multiply(from_world, &instance->to_world);
    if (keeps_axes(&to_object)) {
        return box_transformed(mesh_bounds(mesh, instance->record->stretch), &to_object);
    }
    struct box bounds = box_empty;
    for (size_t i = 0; i < mesh->shape.vertex_count; i++) {
        struct vec3 point =
            affine_point(&to_object, mesh_position(mesh, i, instance->record->stretch));
        bounds = box_union(bounds, (struct box){point, point});
    }
    return bounds;
}

static struct box own_bounds(const struct tracer *tracer, struct draw_item *const *items,
                             size_t count)
{
    struct affine from_world = affine_inverse(&items[0]->record->pose);
    if (items[0]->instance->terrain) {
        struct ground ground =
            terrain_row_ground(tracer->frame->arena, items[0]->instance->terrain);
        return box_transformed(ground_bounds(&ground, ground.window), &from_world);
    }
    struct box bounds = box_empty;
    for (size_t i = 0; i < count; i++) {
        const struct instance *first = items[i]->instance - items[i]->part;
        bool met = i > 0 && items[i]->record == items[i - 1]->record;
        for (size_t part = 0; !met && part < first->model->model->parts.count; part++) {
            bounds = box_union(bounds, instance_bounds(&first[part], &from_world));
        }
    }
    return bounds;
}

static enum keypoint_visibility visibility_of(struct tracer *tracer, struct vec3 point, uint32_t id)
{
    const struct camera *camera = tracer->camera;
    struct ray ray;
    struct hit hit;
    double range = lens_ray_through(camera, point, &ray);
    if (!(range >= camera->near && range <= camera->far)) {
        return OUTSIDE;
    }
    double before = range * (1 - 1e-9) - 2 * COPLANAR_COINCIDE_M;
    return !FASTEST(tracer_cast)(tracer, &ray, camera->near, before, &hit) ||
                   (hit.item->record->id == id &&
                    range - hit.range <= OWN_SURFACE_PIXELS * lens_footprint(camera, range))
               ? SEEN
               : COVERED;
}

void landmarks_describe(struct json_writer *json, struct tracer *tracer,
                        struct draw_item *const *items, size_t count,
                        const keypoint_list *keypoints, size_t *next)
{
    const struct camera *camera = tracer->camera;
    const struct record *record = items[0]->record;
    struct affine unturn = camera_unturn(camera),
                  pose = camera_relative(camera, &unturn, record->pose);
    struct box bounds = own_bounds(tracer, items, count);
    json_put_pose(json, "pose_in_camera", &pose);
    json_put_box(json, "bounds", bounds);
    json_open_list(json, "box_3d_pixels");
    for (int i = 0; i < 8; i++) {
        put_pixel(json, NULL, camera, affine_point(&pose, box_corner(bounds, i)));
    }
    json_close_list(json);

    json_open_list(json, "keypoints");
    for (; *next < keypoints->count && keypoints->items[*next]->id <= record->id; ++*next) {
        const struct keypoint *keypoint = keypoints->items[*next];
        if (keypoint->id == record->id) {
            struct anchor anchor = anchors_place(tracer->frame, keypoint);
            struct affine to_camera = camera_relative(camera, &unturn, anchor.to_world);
            struct vec3 point = affine_point(&to_camera, anchor.point);
            json_open_object(json, NULL);
            json_put_text(json, "name", keypoint->name);
            json_put_vector(json, "position", point);
            bool inside = put_pixel(json, "pixel", camera, point);
            json_put_number(json, "visibility",
                            inside ? visibility_of(tracer, point, record->id) : OUTSIDE);
            json_close_object(json);
        }
    }
    json_close_list(json);
}
