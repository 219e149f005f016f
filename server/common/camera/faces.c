#include "common/camera/faces.h"

#include <string.h>

#include "core/base/memory.h"

// It keeps an edge in the picture within half a pixel of the same edge in the labels.
#define OVERSAMPLING 1.5
#define WIDEST_SINGLE (55 * M_PI / 180)
#define NEAREST_COSINE 0.5 // No ray is further from the axis of its face.

enum { RIM = 2, MOST_SIDES = 4 }; // A face is at most this many of the picture's longer sides.

// The columns of a face's axes, as signed axes of the camera counted from 1.
static const int face_axes[LENS_FACES][3] = {{1, 2, 3},  {-1, 2, -3}, {-3, 2, 1},
                                             {3, 2, -1}, {1, -3, 2},  {1, 3, -2}};

static inline float along(const float direction[3], int axis)
{
    return axis > 0 ? direction[axis - 1] : -direction[-axis - 1];
}

// Returns the face, or -1 for a pixel with no ray.
static inline int locate(const float direction[3], bool single, float slopes[2])
{
    float x = fabsf(direction[0]), y = fabsf(direction[1]), z = fabsf(direction[2]);
    int face = single || (z >= x && z >= y) ? direction[2] < 0
               : x >= y                     ? 2 + (direction[0] < 0)
                                            : 4 + (direction[1] < 0);
    float forward = along(direction, face_axes[face][2]);
    if (forward == 0) {
        return -1;
    }
    slopes[0] = along(direction, face_axes[face][0]) / forward;
    slopes[1] = along(direction, face_axes[face][1]) / forward;
    return face;
}

static bool is_single(const struct rays *rays)
{
    return !lens_is_wide(rays->camera) || rays->widest <= WIDEST_SINGLE;
}

static void shape_face(const struct camera *whole, int number, const float low[2],
                       const float high[2], int longest_side, struct camera *face)
{
    double most = MIN(MOST_SIDES * MAX(whole->width, whole->height), longest_side - 2 * RIM - 2);
    double focal = OVERSAMPLING * MAX(whole->fx, whole->lens.kind == LENS_LIDAR ? 0 : whole->fy);
    double across = (double)high[0] - low[0], down = (double)high[1] - low[1];
    focal = fmin(focal,
                 fmin(most / fmax(across, down), sqrt(LIMIT_IMAGE_PIXELS / 2.0 / (across * down))));
    struct affine turn = {0};
    for (int column = 0; column < 3; column++) {
        int axis = face_axes[number][column];
        turn.m[abs(axis) - 1][column] = axis > 0 ? 1 : -1;
    }
    *face = (struct camera){.width = (int)ceil(focal * across) + 2 * RIM + 1,
                            .height = (int)ceil(focal * down) + 2 * RIM + 1,
                            .fx = focal,
                            .fy = focal,
                            .cx = RIM - focal * low[0],
                            .cy = RIM - focal * low[1],
                            .near = whole->near * (lens_is_wide(whole) ? NEAREST_COSINE : 1),
                            .far = whole->far,
                            .pose = affine_multiply(&whole->pose, &turn)};
}

void faces_plan(const struct rays *rays, int longest_side, struct lens_face faces[LENS_FACES])
{
    float low[LENS_FACES][2], high[LENS_FACES][2], slopes[2];
    for (int i = 0; i < 2 * LENS_FACES; i++) {
        low[i / 2][i % 2] = INFINITY;
        high[i / 2][i % 2] = -INFINITY;
    }
    bool single = is_single(rays);
    for (size_t i = 0, count = (size_t)rays->camera->width * (size_t)rays->camera->height;
         i < count; i++) {
        int face = locate(rays->directions[i], single, slopes);
        for (int axis = 0; face >= 0 && axis < 2; axis++) {
            low[face][axis] = MIN(low[face][axis], slopes[axis]);
            high[face][axis] = MAX(high[face][axis], slopes[axis]);
        }
    }
    memset(faces, 0, LENS_FACES * sizeof *faces);
    for (int face = 0; face < LENS_FACES; face++) {
        if (low[face][0] <= high[face][0]) {
            shape_face(rays->camera, face, low[face], high[face], longest_side,
                       &faces[face].camera);
        }
    }
}

// Two channels at a time, with weights in 256ths.
static inline uint32_t blend(uint32_t a, uint32_t b, uint32_t share)
{
    const uint32_t lanes = 0x00ff00ff, half = 0x00800080;
    uint32_t even = ((a & lanes) * (256 - share) + (b & lanes) * share + half) >> 8;
    uint32_t odd = (a >> 8 & lanes) * (256 - share) + (b >> 8 & lanes) * share + half;
    return (even & lanes) | (odd & ~lanes);
}

void faces_resample(const struct rays *rays, const struct lens_face faces[LENS_FACES], uint8_t *rgb)
{
    bool single = is_single(rays);
    for (size_t i = 0, count = (size_t)rays->camera->width * (size_t)rays->camera->height;
         i < count; i++) {
        float slopes[2];
        uint32_t color = 0, above[2], below[2];
        int face = locate(rays->directions[i], single, slopes);
        if (face >= 0) {
            const struct camera *camera = &faces[face].camera;
            uint32_t x = (uint32_t)(256 * (camera->cx + camera->fx * slopes[0]));
            uint32_t y = (uint32_t)(256 * (camera->cy + camera->fy * slopes[1]));
            const uint8_t *texel =
                faces[face].rgba + 4 * ((size_t)(y >> 8) * (size_t)camera->width + (x >> 8));
            memcpy(above, texel, sizeof above);
            memcpy(below, texel + 4 * (size_t)camera->width, sizeof below);
            color = blend(blend(above[0], above[1], x & 255), blend(below[0], below[1], x & 255),
                          y & 255);
        }
        memcpy(rgb + 3 * i, &color, 3);
    }
}

// A lidar has no image of what lies between its beams. This has, from its first to its last.
static struct camera panorama_for(const struct camera *lidar)
{
    struct camera panorama = *lidar;
    const double *elevations = lidar->lens.elevations_deg;
    double span = elevations[0] - elevations[lidar->height - 1];
    double rows_per_degree = span != 0 ? (lidar->height - 1) / span : 0;
    panorama.lens.kind = LENS_EQUIRECTANGULAR;
    panorama.fy = rows_per_degree * 180 / M_PI;
    panorama.cy = rows_per_degree * elevations[0];
    return panorama;
}

void faces_map_to_whole(const struct camera *face, const struct camera *whole, float (*places)[2])
{
    struct camera lens = whole->lens.kind == LENS_LIDAR ? panorama_for(whole) : *whole;
    struct affine from_world = affine_inverse(&whole->pose);
    struct affine turn = affine_multiply(&from_world, &face->pose);
    for (int row = 0; row < face->height; row++) {
        for (int column = 0; column < face->width; column++, places++) {
            double pixel[2]; // Just beyond the lens's reach, it is still good enough to blend with.
            struct vec3 direction = lens_linear_ray(face, column, row).direction;
            lens_project(&lens, affine_direction(&turn, direction), pixel);
            (*places)[0] = (float)(pixel[0] + 0.5);
            (*places)[1] = (float)(pixel[1] + 0.5);
        }
    }
}
