#include "common/model/shapes.h"

#include <assert.h>

#include "common/model/builder.h"

enum { SEGMENTS = 64, QUARTER = SEGMENTS / 4 };

struct sketch {
    ARRAY(float) positions, normals, uv;
    ARRAY(uint32_t) triangles;
};

// A circle around Z on a surface of revolution. `outward` and `upward` make up its normal.
struct ring {
    double radius, z, outward, upward;
};

static uint32_t add_vertex(struct sketch *sketch, struct vec3 p, struct vec3 n, double u, double v)
{
    const double position[] = {p.x, p.y, p.z}, normal[] = {n.x, n.y, n.z};
    for (int i = 0; i < 3; i++) {
        ARRAY_PUSH(sketch->positions, (float)position[i]);
        ARRAY_PUSH(sketch->normals, (float)normal[i]);
    }
    ARRAY_PUSH(sketch->uv, (float)u);
    ARRAY_PUSH(sketch->uv, (float)v);
    return (uint32_t)(sketch->uv.count / 2 - 1);
}

static void add_triangle(struct sketch *sketch, uint32_t a, uint32_t b, uint32_t c)
{
    ARRAY_PUSH(sketch->triangles, a);
    ARRAY_PUSH(sketch->triangles, b);
    ARRAY_PUSH(sketch->triangles, c);
}

static void add_square(struct sketch *sketch, struct vec3 normal, struct vec3 up, double offset)
{
    struct vec3 right = vec3_cross(up, normal);
    uint32_t last = 0;
    for (int i = 0; i < 4; i++) {
        double u = i == 1 || i == 2, v = i >= 2;
        struct vec3 across = vec3_add(vec3_scale(right, u - 0.5), vec3_scale(up, v - 0.5));
        last = add_vertex(sketch, vec3_add(across, vec3_scale(normal, offset)), normal, u, 1 - v);
    }
    add_triangle(sketch, last - 3, last - 2, last - 1);
    add_triangle(sketch, last - 3, last - 1, last);
}

static void add_box(struct sketch *sketch)
{
    for (int side = -1; side <= 1; side += 2) {
        add_square(sketch, (struct vec3){side, 0, 0}, (struct vec3){0, 0, 1}, 0.5);
        add_square(sketch, (struct vec3){0, side, 0}, (struct vec3){0, 0, 1}, 0.5);
        add_square(sketch, (struct vec3){0, 0, side}, (struct vec3){0, 1, 0}, 0.5);
    }
}

// The sine of `step` segments, exact at the quarter turns so that seams and poles close.
static double sine(int step)
{
    return step % (2 * QUARTER) == 0 ? 0 : sin(2 * M_PI * (step % SEGMENTS) / SEGMENTS);
}

// Joins rings that run from the bottom of the surface to its top.
static void add_revolution(struct sketch *sketch, const struct ring *rings, int count)
{
    for (int row = 0; row < count; row++) {
        struct ring ring = rings[row];
        bool cap = rings[0].z == rings[count - 1].z;
        for (int column = 0; column <= SEGMENTS; column++) {
            double x = sine(column + QUARTER), y = sine(column);
            double height = (ring.z - rings[0].z) / (cap ? 1 : rings[count - 1].z - rings[0].z);
            uint32_t here =
                add_vertex(sketch, (struct vec3){ring.radius * x, ring.radius * y, ring.z},
                           (struct vec3){ring.outward * x, ring.outward * y, ring.upward},
                           cap ? 0.5 + ring.radius * x : (double)column / SEGMENTS,
                           cap ? 0.5 - ring.radius * y : 1 - height);
            uint32_t below = here - (SEGMENTS + 1);
            if (row > 0 && column > 0 && rings[row - 1].radius > 0) {
                add_triangle(sketch, below - 1, below, here);
            }
            if (row > 0 && column > 0 && ring.radius > 0) {
                add_triangle(sketch, below - 1, here, here - 1);
            }
        }
    }
}

// A sphere whose halves are moved `gap` up and down.
static void add_ball(struct sketch *sketch, double gap)
{
    struct ring rings[2 * QUARTER + 2];
    int count = 0;
    for (int step = -QUARTER; step <= QUARTER; step++) {
        double outward = sine(step + QUARTER), upward = sine(step);
        if (step == 0 && gap > 0) {
            rings[count++] = (struct ring){.radius = 0.5, .z = -gap, .outward = 1, .upward = 0};
        }
        rings[count++] = (struct ring){.radius = outward / 2,
                                       .z = upward / 2 + (step < 0 ? -gap : gap),
                                       .outward = outward,
                                       .upward = upward};
    }
    add_revolution(sketch, rings, count);
}

static void add_cylinder(struct sketch *sketch)
{
    add_revolution(sketch, (struct ring[]){{0, -0.5, 0, -1}, {0.5, -0.5, 0, -1}}, 2);
    add_revolution(sketch, (struct ring[]){{0.5, -0.5, 1, 0}, {0.5, 0.5, 1, 0}}, 2);
    add_revolution(sketch, (struct ring[]){{0.5, 0.5, 0, 1}, {0, 0.5, 0, 1}}, 2);
}

struct model *shape_bake(enum shape shape)
{
    return shape_bake_stretched(shape, 0);
}

struct model *shape_bake_stretched(enum shape shape, double stretch)
{
    struct sketch sketch = {0};
    if (shape == SHAPE_BOX) {
        add_box(&sketch);
    } else if (shape == SHAPE_CYLINDER) {
        add_cylinder(&sketch);
    } else if (shape == SHAPE_PLANE) {
        add_square(&sketch, (struct vec3){0, 0, 1}, (struct vec3){0, 1, 0}, 0);
    } else {
        add_ball(&sketch, shape == SHAPE_CAPSULE ? 0.5 + stretch : 0);
    }
    struct builder_mesh mesh = {
        .vertex_count = sketch.positions.count / 3,
        .triangle_count = sketch.triangles.count / 3,
        .positions = sketch.positions.items,
        .normals = sketch.normals.items,
        .uv = {sketch.uv.items},
        .triangles = sketch.triangles.items,
    };
    struct error err;
    struct model *model = builder_single_mesh(&mesh, &affine_identity, &err);
    assert(model);
    free(sketch.positions.items);
    free(sketch.normals.items);
    free(sketch.uv.items);
    free(sketch.triangles.items);
    return model;
}
