// What the vertex shader reads, for each vertex and for each instance.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { FACE_INVERTED = 1, FACE_NUMBER_SHIFT = 1 };

// The triangle that ends on a vertex.
struct face {
    uint32_t bits; // Whether its vertices' normals oppose its winding, and above that its number.
    float normal[3];
};

struct vertex {
    float position[3], normal[3], uv[2];
    struct face face;
};

// In a buffer of their own, since few meshes have them.
struct vertex_extras {
    float color[4], second_uv[2];
};

// Nine rows of four floats, then two words.
struct instance_attributes {
    float clip[3][4];    // The rows for x, y and w, for positions from `origin`.
    float normals[3][4]; // The rows that turn them. Their fourth numbers are the emissive colour.
    float origin[3], stretch;
    float color[4];
    float roughness, metalness, repeat[2];
    uint32_t label;
    float tolerance; // For ties.
};

enum { INSTANCE_ROWS = 9 };
enum binding { BINDING_VERTICES, BINDING_EXTRAS, BINDING_INSTANCES };

// Describes the structs to the vertex array that is bound.
void attributes_declare(void);
void attributes_enable_extras(bool enabled);
