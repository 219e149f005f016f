#include "common/animation/particles.h"

#include <stddef.h>

#include "core/base/basis.h"
#include "core/base/random.h"

#define SPEED_SPREAD 0.15
#define SLOWEST_SWAY_HZ 0.1
#define FASTEST_SWAY_HZ 0.4

static double fraction(double value)
{
    return isfinite(value) ? value - floor(value) : 0;
}

static struct vec3 find_middle(const struct emitter *emitter, double time, uint64_t *stream)
{
    double pace = 1 + SPEED_SPREAD * (2 * random_next(stream) - 1), middle[3];
    for (size_t axis = 0; axis < 3; axis++) {
        double start = random_next(stream), phase = random_next(stream);
        double hertz = SLOWEST_SWAY_HZ + (FASTEST_SWAY_HZ - SLOWEST_SWAY_HZ) * random_next(stream);
        double travel = emitter->velocity[axis] * pace * time, size = emitter->size[axis];
        if (emitter->sway != 0) { // The three axes together reach `sway`.
            travel += emitter->sway / sqrt(3) * sin(2 * M_PI * fraction(phase + hertz * time));
        }
        middle[axis] = size > 0 ? (fraction(start + travel / size) - 0.5) * size : 0;
    }
    return vec3_from_doubles(middle);
}

void particles_build(const struct emitter *emitter, double time, float *positions, float *normals,
                     uint32_t *triangles)
{
    // Three vertices around the middle, then the front tip and the back one.
    static const uint8_t corners[PARTICLE_TRIANGLES][3] = {{0, 1, 3}, {1, 2, 3}, {2, 0, 3},
                                                           {1, 0, 4}, {2, 1, 4}, {0, 2, 4}};
    struct vec3 axis = vec3_unit(vec3_from_floats(emitter->velocity));
    axis = vec3_dot(axis, axis) > 0 ? axis : (struct vec3){0, 0, 1};
    struct vec3 across = basis_across(axis);
    struct vec3 outwards[PARTICLE_VERTICES] = {[3] = axis, [4] = vec3_scale(axis, -1)};

    for (uint32_t speck = 0; speck < emitter->count; speck++) {
        uint64_t stream = random_stream(emitter->seed, speck);
        struct vec3 middle = find_middle(emitter, time, &stream);
        double roll = 2 * M_PI / 3 * random_next(&stream);
        basis_spokes(axis, basis_turn(axis, across, roll), outwards);
        for (size_t i = 0; i < PARTICLE_VERTICES; i++, positions += 3, normals += 3) {
            double reach = (i < 3 ? emitter->width : emitter->length) / 2.0;
            vec3_store(positions, vec3_add(middle, vec3_scale(outwards[i], reach)));
            vec3_store(normals, outwards[i]);
        }
        for (size_t i = 0; i < PARTICLE_TRIANGLES; i++) {
            for (size_t corner = 0; corner < 3; corner++) {
                *triangles++ = speck * PARTICLE_VERTICES + corners[i][corner];
            }
        }
    }
}
