#include "worker/cpu/environment_cube.h"

#include "worker/environment/cube.h"

static void destroy(struct backend_data *data)
{
    free(data);
}

static size_t texel_along(double coordinate, size_t side)
{
    return MIN((size_t)MAX((coordinate + 1) / 2 * (double)side, 0), side - 1);
}

static void fill_level(const float *source, size_t side, float (*texel)[4])
{
    for (size_t face = 0; face < CUBE_FACES; face++) {
        for (int y = -1; y <= (int)side; y++) {
            for (int x = -1; x <= (int)side; x++, texel++) {
                struct cube_place place = cube_locate(cube_point(side, face, x, y));
                memcpy(*texel,
                       source + 3 * cube_index(side, place.face, texel_along(place.s, side),
                                               texel_along(place.t, side)),
                       sizeof(float[3]));
            }
        }
    }
}

const struct environment_cube *environment_cube_of(struct prepared_environment *environment)
{
    if (!environment->uploaded) {
        int32_t starts[16] = {0};
        for (int level = 0; level < ENVIRONMENT_MAP_LEVELS; level++) {
            starts[level + 1] =
                starts[level] + (int32_t)cube_texels((ENVIRONMENT_MAP_SIDE >> level) + 2);
        }
        size_t bytes = sizeof(struct environment_cube) +
                       (size_t)starts[ENVIRONMENT_MAP_LEVELS] * sizeof(float[4]);
        struct environment_cube *cube = memory_zeroed(1, bytes);
        cube->data = (struct backend_data){destroy, bytes};
        memcpy(cube->starts, starts, sizeof starts);
        for (int level = 0; level < ENVIRONMENT_MAP_LEVELS; level++) {
            fill_level(environment->map.levels[level], ENVIRONMENT_MAP_SIDE >> level,
                       cube->texels + starts[level]);
        }
        environment_map_finish(&environment->map);
        environment->uploaded = &cube->data;
    }
    return (const struct environment_cube *)environment->uploaded;
}
