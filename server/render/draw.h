// Sends planned batches to the driver.
#pragma once
#include "render/attributes.h"
#include "render/batches.h"
#include "render/cull.h"
#include "render/programs.h"
#include "render/ties.h"

struct draw_call;

struct drawer {
    struct programs programs;
    struct culler culler;
    unsigned vertex_array, instance_buffer, index_buffer, plane_texture;
    uint64_t uploads; // Of meshes and textures, so far.

    ARRAY(struct instance) instances;
    ARRAY(struct draw_call) calls;
};

struct drawing {
    const struct camera *camera;
    const struct environment *environment;
    struct models *models;
    const struct batches *batches;
    struct ties *ties;
    bool color, labels;
};

// Zero it, and set up `programs` and `culler` first.
void drawer_init(struct drawer *drawer);
void drawer_finish(struct drawer *drawer);

// Clears the bound target and draws into it. A label is the item's place in the sequence, from 1.
bool drawer_draw(struct drawer *drawer, const struct drawing *drawing, struct error *err);
