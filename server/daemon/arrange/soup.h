// A model's triangles at rest, all in the object's frame. Safe on any thread.
#pragma once
#include "common/model/model.h"

enum { SOUP_MAX_TRIANGLES = 1 << 25 }; // As placed.

struct soup_triangle {
    uint32_t corners[3]; // Anticlockwise from the front, also where the model is mirrored.
};

// The vertices are those of each part's mesh, part after part.
struct soup {
    const struct model *model;
    ARRAY(struct vec3) points, normals;
    ARRAY(struct soup_triangle) triangles;
    const struct model_material *paint; // If set, it replaces all materials and vertex colours.
    const struct model *picture;        // Holds the image of `paint`, if that has one.
};

// `stretch` lengthens a capsule, as in a record. Call soup_finish whatever the outcome.
bool soup_init(struct soup *soup, const struct model *model, const struct affine *to_object,
               float stretch, struct error *err);
void soup_finish(struct soup *soup);

const struct model_mesh *soup_mesh(const struct soup *soup, size_t part);
const struct model_material *soup_material(const struct soup *soup, const struct model_mesh *mesh);

// A normal of the triangle that is as long as its area.
struct vec3 soup_area(const struct soup *soup, const uint32_t corners[3]);

// That of an even solid if the triangles enclose one, or else that of a thin shell.
struct vec3 soup_centre(const struct soup *soup);

// Its one-sided triangles mostly face one way, so from behind it would vanish, as a card or a tray
// does.
bool soup_lacks_back(const struct soup *soup);

// The model has no colours of its own, so it is drawn grey.
bool soup_is_plain(const struct soup *soup);
