#include "common/camera/rays.h"

#include <float.h>
#include <string.h>

#include "core/base/box.h"
#include "core/base/memory.h"

enum { SPARE_PIXELS = 1 << 22 }; // Of the tables other than the latest.
enum { BLOCK_SIDE = 16 };

// It holds the directions of a square of pixels.
struct ray_block {
    float low[3], high[3];
};

struct ray_table {
    struct camera optics; // With nothing but what the rays depend on.
    double elevations_deg[LIMIT_BEAMS];
    double widest;
    struct ray_block *blocks; // They follow the directions, so vectors can read past those.
    float directions[][3];
};

static size_t pixels_of(const struct camera *camera)
{
    return (size_t)camera->width * (size_t)camera->height;
}

static size_t blocks_along(int pixels)
{
    return (size_t)(pixels + BLOCK_SIDE - 1) / BLOCK_SIDE;
}

static size_t blocks_of(const struct camera *camera)
{
    return blocks_along(camera->width) * blocks_along(camera->height);
}

static size_t table_bytes(const struct camera *camera)
{
    return sizeof(struct ray_table) + pixels_of(camera) * sizeof(float[3]) +
           blocks_of(camera) * sizeof(struct ray_block);
}

static struct ray_table *empty_table(const struct camera *camera)
{
    size_t blocks = blocks_of(camera);
    struct ray_table *table = memory_zeroed(1, table_bytes(camera));
    table->blocks = (struct ray_block *)(table->directions + pixels_of(camera));
    for (size_t i = 0; i < blocks; i++) {
        table->blocks[i] =
            (struct ray_block){{FLT_MAX, FLT_MAX, FLT_MAX}, {-FLT_MAX, -FLT_MAX, -FLT_MAX}};
    }
    return table;
}

static bool is_ray(const float direction[3])
{
    return direction[2] != 0 || direction[0] != 0 || direction[1] != 0;
}

static void measure_blocks(struct ray_table *table, const struct camera *camera)
{
    float(*direction)[3] = table->directions;
    for (int row = 0; row < camera->height; row++) {
        struct ray_block *block =
            table->blocks + (size_t)row / BLOCK_SIDE * blocks_along(camera->width);
        for (int left = 0; left < camera->width; left += BLOCK_SIDE, block++) {
            struct ray_block own = *block;
            for (int i = MIN(camera->width - left, BLOCK_SIDE); i > 0; i--, direction++) {
                for (int axis = 0; is_ray(*direction) && axis < 3; axis++) {
                    own.low[axis] = MIN(own.low[axis], (*direction)[axis]);
                    own.high[axis] = MAX(own.high[axis], (*direction)[axis]);
                }
            }
            *block = own;
        }
    }
}

static struct rays rays_of(const struct ray_table *table, const struct camera *camera)
{
    return (struct rays){camera, (const float(*)[3])table->directions, table->blocks,
                         table->widest};
}

static struct ray_table *make_table(const struct camera *optics, struct error *err)
{
    struct ray_table *table = empty_table(optics);
    float(*next)[3] = table->directions;
    double least_cosine = 1;
    table->optics = *optics;
    camera_move_beams(&table->optics, table->elevations_deg);
    for (int row = 0; row < optics->height; row++) {
        for (int column = 0; column < optics->width; column++, next++) {
            struct ray ray;
            if (lens_ray(optics, column, row, &ray)) {
                struct vec3 along = ray.direction;
                memcpy(*next, (float[]){(float)along.x, (float)along.y, (float)along.z},
                       sizeof *next);
                least_cosine = MIN(least_cosine, along.z / vec3_length(along));
            } else if (!lens_excuses(optics, column, row, err)) {
                free(table);
                return NULL;
            }
        }
    }
    table->widest = acos(MAX(least_cosine, -1));
    measure_blocks(table, optics);
    return table;
}

bool rays_get(struct ray_cache *cache, const struct camera *camera, struct rays *rays,
              struct error *err)
{
    *rays = (struct rays){.camera = camera};
    if (lens_is_linear(camera)) {
        return true;
    }
    struct camera optics = *camera;
    optics.pose = affine_identity;
    optics.near = optics.far = optics.baseline = 0;
    struct ray_table *found = NULL, *others[RAY_TABLES];
    size_t count = 0, pixels = 0;
    for (int i = 0; i < RAY_TABLES && cache->tables[i]; i++) {
        struct ray_table *table = cache->tables[i];
        cache->tables[i] = NULL;
        if (!found && camera_equals(&table->optics, &optics)) {
            found = table;
        } else if ((pixels += pixels_of(&table->optics)) <= SPARE_PIXELS &&
                   count + 1 < RAY_TABLES) {
            others[count++] = table;
        } else {
            free(table);
        }
    }
    found = found ? found : make_table(&optics, err);
    cache->tables[0] = found;
    memcpy(&cache->tables[found != NULL], others, count * sizeof(struct ray_table *));
    if (found) {
        *rays = rays_of(found, camera);
    }
    return found != NULL;
}

size_t ray_cache_bytes(const struct ray_cache *cache)
{
    size_t bytes = 0;
    for (int i = 0; i < RAY_TABLES && cache->tables[i]; i++) {
        bytes += table_bytes(&cache->tables[i]->optics);
    }
    return bytes;
}

void ray_cache_release(struct ray_cache *cache)
{
    for (int i = 0; i < RAY_TABLES; i++) {
        free(cache->tables[i]);
        cache->tables[i] = NULL;
    }
}

// A pixel with no ray has no share, so rays reach a little further than the lens's own.
static void interpolate(const struct rays *rays, double u, double v, float out[3])
{
    const struct camera *camera = rays->camera;
    u = fmin(fmax(u, 0), camera->width - 1);
    v = fmin(fmax(v, 0), camera->height - 1);
    struct vec3 sum = {0};
    double weights = 0, across = u - floor(u), down = v - floor(v);
    for (int i = 0; i < 4; i++) {
        double weight = (i & 1 ? across : 1 - across) * (i & 2 ? down : 1 - down);
        struct ray ray;
        if (weight > 0 && rays_at(rays, (int)u + (i & 1), (int)v + (i >> 1), &ray)) {
            sum = vec3_add(sum, vec3_scale(ray.direction, weight));
            weights += weight;
        }
    }
    vec3_store(out, lens_is_wide(camera) || weights == 0 ? vec3_unit(sum)
                                                         : vec3_scale(sum, 1 / weights));
}

struct ray_table *rays_crop(const struct rays *whole, const struct camera *crop, struct rays *rays)
{
    const struct camera *camera = whole->camera;
    struct ray_table *table = empty_table(crop);
    const double across = camera->fx / crop->fx, down = camera->fy / crop->fy;
    const double left = camera->cx - crop->cx * across, top = camera->cy - crop->cy * down;
    for (int row = 0; row < crop->height; row++) {
        float(*out)[3] = table->directions + (size_t)row * (size_t)crop->width;
        if (across == 1 && down == 1) {
            memcpy(out, whole->directions + (lround(top) + row) * camera->width + lround(left),
                   (size_t)crop->width * sizeof *out);
            continue;
        }
        for (int column = 0; column < crop->width; column++) {
            interpolate(whole, left + column * across, top + row * down, out[column]);
        }
    }
    table->widest = whole->widest;
    measure_blocks(table, crop);
    *rays = rays_of(table, crop);
    return table;
}

double rays_within(const struct rays *rays, const struct vec3 *normals, int count, double area[4])
{
    const struct camera *camera = rays->camera;
    const struct ray_block *block = rays->blocks;
    double met = 0;
    area[0] = area[1] = INFINITY;
    area[2] = area[3] = -INFINITY;
    for (int top = 0; top < camera->height; top += BLOCK_SIDE) {
        for (int left = 0; left < camera->width; left += BLOCK_SIDE, block++) {
            struct box box = {vec3_from_floats(block->low), vec3_from_floats(block->high)};
            // The samples of a pixel reach past its ray.
            struct vec3 half =
                vec3_add(box_half(box), vec3_scale((struct vec3){1, 1, 1}, 1 / camera->fx));
            bool inside = box.low.x <= box.high.x;
            for (int i = 0; inside && i < count; i++) {
                inside = vec3_dot(normals[i], box_centre(box)) + box_reach(half, normals[i]) >= 0;
            }
            if (inside) {
                met++;
                area[0] = MIN(area[0], left);
                area[1] = MIN(area[1], top);
                area[2] = MAX(area[2], MIN(left + BLOCK_SIDE, camera->width) - 1);
                area[3] = MAX(area[3], MIN(top + BLOCK_SIDE, camera->height) - 1);
            }
        }
    }
    return met / (double)(blocks_along(camera->width) * blocks_along(camera->height));
}
