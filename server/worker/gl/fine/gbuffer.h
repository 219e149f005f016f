// What the lighting needs at the pixels that a fine mesh has won: colour and normal. Needs AVX2.
#pragma once
#include "worker/gl/attributes.h"
#include "worker/plan/draw_list.h"

// A pixel of a mesh, and where its results go.
struct fine_pixel {
    uint16_t column, row;
    uint32_t triangle, slot;
};

// mesh.frag reads this. Colours are linear, and all are fractions of their types' ranges.
struct fine_gbuffer {
    uint16_t color[3];
    int16_t normal[3]; // In the camera's frame, on the side that is seen.
    uint16_t roughness, metalness;
};

struct fine_mesh {
    const struct draw_item *item;
    struct instance_attributes instance;
    uint32_t first_serial;
};

struct fine_picture {
    int width, height;
    bool trilinear;
};

void fine_gbuffer_fill(const struct fine_mesh *mesh, const struct fine_picture *picture,
                       const struct fine_pixel *pixels, size_t count, struct fine_gbuffer *gbuffer);
