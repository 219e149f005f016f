// A model's triangles at rest, all in the object's frame. Safe on any thread.
#pragma once
#include "common/model/model.h"

enum { SURFACE_MAX_TRIANGLES = 1 << 23 }; // As placed.

struct surface_triangle {
    uint32_t corners[3]; // Anticlockwise from the front, also where the model is mirrored.
};

// The vertices are those of each part's mesh, part after part.
struct surface {
    const struct model *model;
    ARRAY(struct vec3) points, normals;
    ARRAY(struct surface_triangle) triangles;
};

// `stretch` lengthens a capsule, as in a record. Call surface_finish whatever the outcome.
bool surface_init(struct surface *surface, const struct model *model,
                  const struct affine *to_object, float stretch, struct error *err);
void surface_finish(struct surface *surface);

const struct model_mesh *surface_mesh(const struct surface *surface, size_t part);

// A normal of the triangle that is as long as its area.
struct vec3 surface_area(const struct surface *surface, const uint32_t corners[3]);

// That of an even solid if the triangles enclose one, or else that of a thin shell.
struct vec3 surface_centre(const struct surface *surface);

// The model has no colours of its own, so it is drawn grey.
bool surface_is_plain(const struct surface *surface);
