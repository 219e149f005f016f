// What the vertex shader reads, for each vertex and for each instance.
#pragma once
#include <stdint.h>

// A vertex's `face` describes the triangle that ends on it: its facet (all bits set for none),
// whether its normals oppose its winding, and above those its number.
enum { FACE_FACET = 0x3f, FACE_INVERTED = 0x40, FACE_NUMBER_SHIFT = 7 };

struct vertex {
    float position[3], normal[3], uv[2];
    uint32_t face;
};

struct instance {
    float clip[3][4]; // The rows for x, y and w, for positions from `origin`.
    float origin[3];
    float color[3], stretch;
    float normal_columns[3][3];
    uint32_t label, first_plane;
};

enum binding { BINDING_VERTICES, BINDING_COLORS, BINDING_INSTANCES };
enum { ATTRIBUTE_COLOR = 4, PLANE_COLUMNS = 2048 };

// Describes the two structs to the vertex array that is bound.
void attributes_declare(void);
