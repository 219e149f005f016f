// What an OBJ file has said of its geometry, and the parts that are made of that.
#pragma once
#include "importer/bake/paint.h"

enum { OBJ_POSITIONS, OBJ_UVS, OBJ_NORMALS, OBJ_LISTS };

static const size_t obj_widths[OBJ_LISTS] = {3, 2, 3};

// Faces that follow one another with one group and one material.
struct obj_run {
    size_t group, material;
    size_t first_face, face_count, first_corner;
    unsigned lists; // A bit for each that its corners name.
    size_t leader;  // The first face of its part.
};

// Zero is empty.
struct obj_faces {
    ARRAY(struct vec3) points;          // The positions, until the parts are made.
    ARRAY(float) lists[OBJ_LISTS];      // Texture coordinates are glTF's.
    ARRAY(float) colors;                // RGBA, as far as the last position that has one.
    ARRAY(uint32_t) corners[OBJ_LISTS]; // From 0, or MODEL_NONE; as far as the last that names one.
    ARRAY(uint32_t) sizes;              // Of each face.
    ARRAY(struct obj_run) runs;
    ARRAY(char *) groups; // Their names, as they come.
};

static inline size_t obj_count(const struct obj_faces *faces, size_t list)
{
    return list == OBJ_POSITIONS ? faces->points.count
                                 : faces->lists[list].count / obj_widths[list];
}

static inline void obj_faces_pad_corners(struct obj_faces *faces, size_t list, size_t count)
{
    while (faces->corners[list].count < count) {
        ARRAY_PUSH(faces->corners[list], MODEL_NONE);
    }
}

// Gives grey to the positions so far that have no colour.
void obj_faces_pad_colors(struct obj_faces *faces);

// Adds a part for each material of each group. The corners must be in range. `find_paint` may
// return NULL for plain grey.
bool obj_faces_add_parts(struct obj_faces *faces, struct import *import,
                         const struct paint *(*find_paint)(void *context, size_t material),
                         void *context);

void obj_faces_finish(struct obj_faces *faces);
