// The meshes of a snapshot that a camera may see, in the camera's frame.
#pragma once
#include "render/models.h"
#include "world/camera.h"
#include "world/snapshot.h"

struct pixel_box {
    int left, top, right, bottom; // Inclusive.
};

struct item {
    struct affine to_camera; // From the coordinates of the model's mesh.
    struct mesh *mesh;
    struct loaded_model *model;
    const struct record *record;
    uint32_t part, annotation;

    struct vec3 centre, half; // Its bounds: the middle in the camera's frame, the rest in its own.
    double radius, nearest;   // `nearest` is the least depth that it can have.
    float origin[3];    // A point of its bounds near the camera, from which vertices are measured.
    struct vec3 anchor; // The same point in the camera's frame.
    struct pixel_box pixels;
    bool mirrored, one_sided;
    bool seen_from_outside; // It is convex, so its back faces are hidden.

    // Set by ties.c.
    bool tied;   // It must be drawn in order of id.
    bool planar; // Its facets take their depth from planes, starting at `first_plane`.
    uint32_t first_plane;
};

struct draw_list {
    ARRAY(struct item) items;
};

enum annotator { ANNOTATOR_DIRECT, ANNOTATOR_PROXY };

void draw_list_fill(struct draw_list *list, struct models *models, const struct snapshot *snapshot,
                    const struct camera *camera, enum annotator annotator);

// To (u z, v z, z), where (u, v) is the pixel, from the mesh's coordinates as measured from
// `point`. `point` is in the camera's frame.
struct affine item_projection(const struct item *item, const struct camera *camera,
                              struct vec3 point);
