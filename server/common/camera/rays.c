#include "common/camera/rays.h"

#include <string.h>

#include "core/base/memory.h"

enum { SPARE_PIXELS = 1 << 22 }; // Of the tables other than the latest.

struct ray_table {
    struct camera optics; // With nothing but what the rays depend on.
    double elevations_deg[LIMIT_BEAMS];
    double widest;
    float directions[][3];
};

static size_t pixels_of(const struct camera *camera)
{
    return (size_t)camera->width * (size_t)camera->height;
}

static struct ray_table *make_table(const struct camera *optics, struct error *err)
{
    struct ray_table *table =
        memory_zeroed(1, sizeof *table + pixels_of(optics) * sizeof *table->directions);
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
        rays->directions = (const float(*)[3])found->directions;
        rays->widest = found->widest;
    }
    return found != NULL;
}

void ray_cache_release(struct ray_cache *cache)
{
    for (int i = 0; i < RAY_TABLES; i++) {
        free(cache->tables[i]);
        cache->tables[i] = NULL;
    }
}
