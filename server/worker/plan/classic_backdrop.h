// A classic world's sky box and haze. They are meshes around the camera, so that they hide and are
// hidden sample by sample.
#pragma once
#include "worker/plan/draw_list.h"

enum { BACKDROP_SLICES = 28, BACKDROP_MOST_RINGS = 4 };

// Rings of vertices around an axis, each joined to the next. One more of each is for vectors.
struct backdrop_part {
    float positions[BACKDROP_MOST_RINGS * BACKDROP_SLICES + 1][3];
    float colors[BACKDROP_MOST_RINGS * BACKDROP_SLICES + 1][4];
    uint32_t triangles[2 * (BACKDROP_MOST_RINGS - 1) * BACKDROP_SLICES + 1][3];
    struct model_material material;
    struct mesh mesh;
    struct record record;
    struct instance instance;
};

// Zero is empty.
struct classic_backdrop {
    struct backdrop_part sky, haze;
    double haze_width; // That its mesh was made for.
};

// Adds those that the world has. They stay as they are until the next call.
void classic_backdrop_add(struct classic_backdrop *backdrop, struct models *models,
                          const struct frame *frame, struct draw_list *list);

// It can still be used.
void classic_backdrop_release(struct classic_backdrop *backdrop);
