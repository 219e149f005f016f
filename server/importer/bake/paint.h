// Materials as the formats older than glTF describe them, and their conversion.
#pragma once
#include "importer/bake/import.h"

#define PAINT_GREY 0.735f // The sRGB value of builder_grey_material.

enum paint_use { PAINT_COLOR, PAINT_OPACITY, PAINT_EMISSIVE, PAINT_NORMAL, PAINT_USES };

struct paint_map {
    char *name;        // Owned. NULL if there is no such map.
    struct bytes data; // At NULL if the file is missing.
    struct model_texture sampling;
};

// Colours are sRGB.
struct paint {
    bool has_color;
    float color[3], emissive[3];
    float opacity, roughness, metalness;
    struct paint_map maps[PAINT_USES];
};

void paint_init(struct paint *paint);
void paint_finish(struct paint *paint);

// `file` is NULL if the bundle lacks it.
void paint_set_map(struct paint *paint, enum paint_use use, struct bytes name,
                   const struct bundle_file *file);

// Scales, then moves, texture coordinates that start at the bottom left, as these formats' do.
void paint_set_tiling(struct paint_map *map, const double scale[2], const double offset[2]);

float paint_roughness(double phong_exponent);

// Black, white or grey.
bool paint_is_neutral(const float color[3]);

// Adds a mesh, whose colours are sRGB, with this paint. It has no morphs, and its indices are in
// range. Vertices that are equal bit for bit are joined.
bool paint_add_mesh(struct import *import, const struct paint *paint,
                    const struct builder_mesh *mesh, uint32_t *index);
