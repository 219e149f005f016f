// What the vertex shader reads, for each vertex and for each instance.
#pragma once
#include <stdint.h>

enum { FACE_FACET = 0xff, FACE_INVERTED = 0x100 }; // Inverted: the normals oppose the winding.

struct vertex {
    float position[3]; // From the middle of the mesh's bounds.
    float normal[3], uv[2];
    uint32_t face;
};

struct instance {
    float clip[3][4]; // The rows for x, y and w.
    float color[3], stretch;
    float normal_columns[3][3];
    uint32_t label, first_plane;
};

enum binding { BINDING_VERTICES, BINDING_COLORS, BINDING_INSTANCES };
enum { ATTRIBUTE_COLOR = 4, PLANE_COLUMNS = 2048 };

// Describes the two structs to the vertex array that is bound.
void attributes_declare(void);
