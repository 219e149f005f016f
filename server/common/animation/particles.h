// Specks in a box, as a pure function of time. No GL.
#pragma once
#include <stdint.h>

enum { PARTICLE_VERTICES = 5, PARTICLE_TRIANGLES = 6 }; // Two three-sided pyramids, base to base.

// In metres and seconds, in a frame at the middle of the box.
struct emitter {
    uint32_t count; // 0 for none.
    uint32_t seed;
    float size[3], velocity[3];
    float width, length, sway;
};

// Each speck's middle is inside the box, and its triangles are anticlockwise from outside.
// `positions` and `normals` get three floats a vertex, and `triangles` three indices each.
void particles_build(const struct emitter *emitter, double time, float *positions, float *normals,
                     uint32_t *triangles);
