#include "render/resolve.h"

// 1 / z over a triangle is x u + y v + z at pixel (u, v).
struct slope {
    uint64_t sample; // That it was worked out for; 0 for none.
    double x, y, z;
    double least, most;
};

enum { SLOPE_BITS = 9 };

struct resolving {
    struct item *const *items;
    const struct camera *camera;
    double per_fx, per_fy;
    struct slope slopes[1 << SLOPE_BITS]; // A triangle mostly goes on in the next row.
};

static void measure(const struct resolving *resolving, const struct item *item, uint32_t triangle,
                    struct slope *slope)
{
    const struct camera *camera = resolving->camera;
    const struct mesh *mesh = item->mesh;
    const uint32_t *corners = model_items(mesh->model, mesh->source->triangles);
    const float *positions = model_items(mesh->model, mesh->source->positions);
    struct vec3 p[3];
    for (size_t i = 0; i < 3; i++) {
        struct vec3 own =
            vec3_from_floats(&positions[3 * (size_t)corners[3 * (size_t)triangle + i]]);
        own.z += copysign(item->record->stretch, own.z);
        p[i] = affine_point(&item->to_camera, own);
    }
    struct vec3 normal = vec3_cross(vec3_sub(p[1], p[0]), vec3_sub(p[2], p[0]));
    normal = vec3_scale(normal, 1 / vec3_dot(normal, p[0]));
    slope->x = normal.x * resolving->per_fx;
    slope->y = (normal.y - slope->x * camera->skew) * resolving->per_fy;
    slope->z = normal.z - slope->x * camera->cx - slope->y * camera->cy;
    // The driver may give a triangle a pixel centre that is just outside it.
    double nearest = MIN(p[0].z, MIN(p[1].z, p[2].z)), furthest = MAX(p[0].z, MAX(p[1].z, p[2].z));
    slope->most = 1 / MAX(MIN(nearest, camera->far), camera->near);
    slope->least = 1 / MAX(MIN(furthest, camera->far), camera->near);
}

static const struct slope *slope_of(struct resolving *resolving, const uint32_t *sample)
{
    uint64_t key = (uint64_t)sample[0] << 32 | sample[1];
    struct slope *slope = &resolving->slopes[key * 0x9e3779b97f4a7c15u >> (64 - SLOPE_BITS)];
    if (slope->sample != key) {
        slope->sample = key;
        measure(resolving, resolving->items[sample[0] - 1], sample[1], slope);
    }
    return slope;
}

static void fill_depth(const struct slope *slope, int row, int start, int end, float *depth)
{
    const double step = slope->x, base = slope->y * row + slope->z;
    const double least = slope->least, most = slope->most;
    for (int column = start; column < end; column++) {
        double inverse = step * column + base;
        inverse = inverse > least ? inverse : least; // Also for the NaN of a triangle with no area.
        depth[column] = (float)(1 / (inverse < most ? inverse : most));
    }
}

static void fill_run(struct resolving *resolving, const uint32_t *sample, int row, int start,
                     int end, const struct label_images *images)
{
    const struct item *item = sample[0] ? resolving->items[sample[0] - 1] : NULL;
    size_t row_start = (size_t)row * (size_t)resolving->camera->width;
    if (images->depth && item) {
        fill_depth(slope_of(resolving, sample), row, start, end, images->depth + row_start);
    } else if (images->depth) {
        memset(images->depth + row_start + start, 0, (size_t)(end - start) * sizeof(float));
    }
    if (images->instance) {
        uint32_t id = item ? item->record->id : 0, *ids = images->instance + row_start;
        for (int column = start; column < end; column++) {
            ids[column] = id;
        }
    }
    if (images->instance_color) {
        uint32_t color = item ? item->annotation : 0;
        uint8_t *pixel = images->instance_color + 3 * (row_start + (size_t)start);
        for (int column = start; column < end; column++, pixel += 3) {
            pixel[0] = (uint8_t)(color >> 16);
            pixel[1] = (uint8_t)(color >> 8);
            pixel[2] = (uint8_t)color;
        }
    }
}

void resolve_labels(const struct label_band *band, struct item *const *items,
                    const struct camera *camera, const struct label_images *images)
{
    struct resolving resolving = {
        .items = items, .camera = camera, .per_fx = 1 / camera->fx, .per_fy = 1 / camera->fy};
    const uint32_t *sample = band->samples;
    const int width = camera->width, channels = band->channels;
    for (int row = band->first_row; row < band->first_row + band->rows; row++) {
        for (int start = 0, end; start < width; start = end) {
            const uint32_t *first = sample;
            sample += channels;
            for (end = start + 1; end < width && memcmp(sample, first, 8) == 0; end++) {
                sample += channels;
            }
            fill_run(&resolving, first, row, start, end, images);
        }
    }
}

// Copying four bytes at a time is quicker; the next pixel overwrites the fourth.
void resolve_color(const uint8_t *rgba, size_t pixels, uint8_t *rgb)
{
#pragma GCC unroll 8
    for (size_t i = 1; i < pixels; i++, rgba += 4, rgb += 3) {
        memcpy(rgb, rgba, 4);
    }
    memcpy(rgb, rgba, 3);
}
