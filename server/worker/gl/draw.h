// Sends planned batches to the driver.
#pragma once
#include "worker/gl/attributes.h"
#include "worker/gl/cull/clip.h"
#include "worker/gl/cull/cull.h"
#include "worker/gl/cull/sieve.h"
#include "worker/gl/fine/fine.h"
#include "worker/gl/programs.h"
#include "worker/plan/batches.h"
#include "worker/plan/coplanar.h"

struct draw_call;

enum drawer_buffer {
    BUFFER_INSTANCES,
    BUFFER_INDICES,
    BUFFER_PIECES,
    BUFFER_PIECE_EXTRAS,
    BUFFER_COUNT
};

struct drawer {
    bool software;
    struct programs programs;
    struct culler culler;
    struct clipper clipper;
    struct fine fine;
    struct sieve sieve;
    unsigned vertex_array, buffers[BUFFER_COUNT], plane_texture;
    uint64_t uploads; // Of meshes and textures, so far.

    ARRAY(struct instance_attributes) instances;
    ARRAY(struct draw_call) calls;
};

struct drawing {
    const struct list_params *view;
    const struct variant *pass; // What is written, and in what light.
    struct models *models;
    const struct batches *batches;
    size_t first_run, end_run;
    double time;
};

// Zero it, and set up `software`, `programs` and `culler` first.
void drawer_init(struct drawer *drawer);
void drawer_finish(struct drawer *drawer);

// Call it once for a plan, before any of it is drawn.
void drawer_upload_planes(struct coplanar *coplanar);

// Draws into the bound layout. A label is the item's place in the sequence, from 1.
void drawer_draw(struct drawer *drawer, const struct drawing *drawing);
