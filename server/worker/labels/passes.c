#include "worker/labels/passes.h"

// What is the same for all pixels of an item.
struct carriers {
    const struct draw_item *item;
    struct affine normals, to_object;
};

static void put_vector(void *image, size_t pixel, struct vec3 v)
{
    memcpy((float *)image + 3 * pixel, (float[]){(float)v.x, (float)v.y, (float)v.z},
           3 * sizeof(float));
}

static void carry(const struct camera *camera, const struct draw_item *item,
                  struct carriers *carriers)
{
    if (carriers->item != item) {
        struct affine unturn = camera_unturn(camera);
        struct affine pose = camera_relative(camera, &unturn, item->record->pose);
        *carriers =
            (struct carriers){item, affine_for_normals(&item->to_camera), affine_inverse(&pose)};
    }
}

// Near a silhouette a smooth normal can turn from the camera; the triangle's own then serves.
static struct vec3 seen_normal(const struct surface_point *surface, const struct carriers *carriers)
{
    const struct mesh_shape *shape = &surface->item->mesh->shape;
    struct vec3 normals[3], flat = surface->normal;
    double barycentrics[3];
    for (size_t i = 0; i < 3; i++) {
        size_t vertex = shape->triangles[3 * (size_t)surface->sample.triangle + i];
        normals[i] = vec3_from_floats(&shape->normals[3 * vertex]);
    }
    surface_barycentrics(surface, barycentrics);
    struct vec3 smooth = affine_direction(&carriers->normals, mixture(normals, barycentrics));
    flat = vec3_scale(flat, vec3_dot(flat, surface->ray.direction) > 0 ? -1 : 1);
    smooth = vec3_scale(smooth, vec3_dot(smooth, flat) < 0 ? -1 : 1);
    struct vec3 chosen = vec3_dot(smooth, surface->ray.direction) < 0 ? smooth
                         : vec3_dot(flat, flat) > 0                   ? flat
                                                    : vec3_scale(surface->ray.direction, -1);
    return vec3_scale(chosen, 1 / vec3_length(chosen));
}

static void fill_ids(const struct draw_item *item, size_t pixel, void *const images[PASS_COUNT])
{
    const struct record *record = item->record;
    if (images[PASS_SEMANTIC]) {
        ((uint16_t *)images[PASS_SEMANTIC])[pixel] = (uint16_t)record->label;
    }
    if (images[PASS_PART]) {
        ((uint32_t *)images[PASS_PART])[pixel] =
            record->hair_part ? record->hair_part
                              : model_piece_of(item->instance->model->model, item->part) + 1;
    }
}

static void fill_geometry(const struct camera *camera, const struct surface_point *surface,
                          const struct carriers *carriers, size_t pixel,
                          void *const images[PASS_COUNT], float *facing)
{
    if (images[PASS_DISTANCE]) {
        ((float *)images[PASS_DISTANCE])[pixel] =
            (float)(surface->range * vec3_length(surface->ray.direction));
    }
    if (images[PASS_DISPARITY]) {
        ((float *)images[PASS_DISPARITY])[pixel] =
            (float)(camera->fx * camera->baseline / surface->range);
    }
    if (images[PASS_OBJECT_COORDS]) {
        put_vector(images[PASS_OBJECT_COORDS], pixel,
                   affine_point(&carriers->to_object, surface->point));
    }
    if (images[PASS_NORMAL] || facing) {
        struct vec3 normal = seen_normal(surface, carriers);
        if (images[PASS_NORMAL]) {
            put_vector(images[PASS_NORMAL], pixel, normal);
        }
        if (facing) {
            facing[pixel] = (float)(-vec3_dot(normal, surface->ray.direction) /
                                    vec3_length(surface->ray.direction));
        }
    }
}

bool passes_fill(const struct visibility_buffer *visibility, unsigned passes,
                 void *const images[PASS_COUNT], float *facing, struct error *err)
{
    const struct camera *camera = visibility->camera;
    void *wanted[PASS_COUNT] = {0};
    size_t pixel = 0, pixels = (size_t)camera->width * (size_t)camera->height;
    bool any = facing, measured = facing;
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        if (pass_is_in(passes & ~(unsigned)(PASSES_RASTERISED | PASSES_PICTURE | PASSES_FLOW |
                                            PASSES_NOISY | PASSES_SEEN),
                       pass)) {
            wanted[pass] = memset(images[pass], 0, pixels * pass_pixel_bytes(pass));
            any = true;
            measured |= pass_forms[pass].type == VALUE_FLOAT32;
        }
    }
    struct surface_point surface = {0};
    struct carriers carriers = {0};
    for (int row = 0; any && row < camera->height; row++) {
        for (int column = 0; column < camera->width; column++, pixel++) {
            const struct draw_item *item = visibility_item(visibility, visibility->samples[pixel]);
            if (!item) {
                continue;
            }
            if (wanted[PASS_SEMANTIC] && item->record->label > UINT16_MAX) {
                return error_fail(
                    err, ERROR_LIMIT_EXCEEDED,
                    "label number %u does not fit the 16 bits of 'semantic'; give the "
                    "world a shorter list of 'labels'",
                    item->record->label);
            }
            fill_ids(item, pixel, wanted);
            if (measured && visibility_point(visibility, column, row, &surface)) {
                carry(camera, item, &carriers);
                fill_geometry(camera, &surface, &carriers, pixel, wanted, facing);
            }
        }
    }
    return true;
}
