// The geometry of a cube map in GL's order. Across a face, s and t run from -1 to 1.
#pragma once
#include <stddef.h>

#include "core/base/affine.h"

enum { CUBE_FACES = 6 };

struct cube_place {
    size_t face;
    double s, t;
};

static inline size_t cube_texels(size_t side)
{
    return CUBE_FACES * side * side;
}

static inline size_t cube_index(size_t side, size_t face, size_t x, size_t y)
{
    return (face * side + y) * side + x;
}

// Where the middle of a texel lies on the cube from -1 to 1.
static inline struct vec3 cube_point(size_t side, size_t face, double x, double y)
{
    double s = (2.0 * x + 1) / side - 1, t = (2.0 * y + 1) / side - 1;
    const struct vec3 points[CUBE_FACES] = {{1, -t, -s}, {-1, -t, s}, {s, 1, t},
                                            {s, -1, -t}, {s, -t, 1},  {-s, -t, -1}};
    return points[face];
}

// In steradians, of the texel around `point`.
static inline double cube_solid_angle(size_t side, struct vec3 point)
{
    double square = vec3_dot(point, point);
    return 4 / ((double)side * side * square * sqrt(square));
}

static inline struct cube_place cube_locate(struct vec3 v)
{
    double x = fabs(v.x), y = fabs(v.y), z = fabs(v.z);
    if (x >= y && x >= z) {
        return (struct cube_place){v.x < 0, -v.z / v.x, -v.y / x};
    }
    if (y >= z) {
        return (struct cube_place){2 + (v.y < 0), v.x / y, v.z / v.y};
    }
    return (struct cube_place){4 + (v.z < 0), v.x / v.z, -v.y / z};
}
