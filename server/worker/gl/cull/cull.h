// Drops triangles that cannot change a pixel before a software rasteriser spends time on them:
// back faces, those that cover no pixel centre, and small ones that are hidden behind others.
#pragma once
#include "common/scene/job.h"
#include "worker/gl/cull/cull_kernel.h"
#include "worker/plan/draw_list.h"

struct culler {
    cull_kernel *kernel; // NULL when culling is off.
    float snap;

    const struct camera *camera;
    bool multisampled, unknown_samples;
    struct cull_samples samples;
    bool horizon_ready;
    ARRAY(float) projected, horizon;
    ARRAY(struct survivor) survivors;
    ARRAY(uint32_t) indices;
};

// A part of culler->survivors, or of culler->indices.
struct cull_range {
    size_t first, count;
};

void cull_init(struct culler *culler, enum culling culling, bool software, int subpixel_bits);

// Frees its buffers. It can still be used.
void cull_release(struct culler *culler);

// Small meshes are cheaper to instance whole.
bool cull_applies(const struct culler *culler, const struct mesh *mesh);

// The framebuffer must be bound, for the places of its samples.
void cull_begin_view(struct culler *culler, const struct camera *camera, bool multisampled);

// The first step, for each of a group of items: appends to the survivors. Where culling does not
// apply, every triangle survives.
struct cull_range cull_sift(struct culler *culler, const struct draw_item *item);

// In its place, for triangles that have been chosen otherwise.
struct cull_range cull_keep(struct culler *culler, const uint32_t *triangles, size_t count);

// The second step, once the whole group can hide one another: appends to the indices.
struct cull_range cull_emit(struct culler *culler, const uint32_t *indices,
                            struct cull_range survivors);

void cull_end_group(struct culler *culler);
