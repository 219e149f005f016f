#include "importer/bake/paint.h"

#include <string.h>

#include "common/model/weld.h"
#include "core/base/srgb.h"
#include "importer/bake/scan.h"

void paint_init(struct paint *paint)
{
    *paint = (struct paint){.opacity = 1, .roughness = 1};
    for (size_t use = 0; use < PAINT_USES; use++) {
        paint->maps[use].sampling = builder_default_material().textures[0];
    }
}

void paint_finish(struct paint *paint)
{
    for (size_t use = 0; use < PAINT_USES; use++) {
        free(paint->maps[use].name);
    }
}

void paint_set_map(struct paint *paint, enum paint_use use, struct bytes name,
                   const struct bundle_file *file)
{
    struct paint_map *map = &paint->maps[use];
    free(map->name);
    map->name = scan_copy(name);
    map->data = file ? file->data : (struct bytes){0};
}

void paint_set_tiling(struct paint_map *map, const double scale[2], const double offset[2])
{
    const float rows[2][3] = {{scale[0], 0, offset[0]}, {0, scale[1], 1 - scale[1] - offset[1]}};
    memcpy(map->sampling.transform, rows, sizeof rows);
}

float paint_roughness(double phong_exponent)
{
    return pow(2 / (fmax(phong_exponent, 0) + 2), 0.25);
}

bool paint_is_neutral(const float color[3])
{
    return fabsf(color[0] - color[1]) < 0.005f && fabsf(color[0] - color[2]) < 0.005f;
}

// NaN becomes 0.
static float unit_range(float value)
{
    return value > 0 ? MIN(value, 1) : 0;
}

// Colours may run to 1 or to 255.
static void make_linear(float *colors, size_t vertex_count)
{
    float highest = 0;
    for (size_t i = 0; i < 4 * vertex_count; i++) {
        highest = isfinite(colors[i]) ? MAX(highest, colors[i]) : highest;
    }
    float range = highest >= 2 ? 255 : 1;
    struct {
        float srgb, linear;
    } known[256] = {0}; // Most colours were bytes once.
    for (size_t i = 0; i < 4 * vertex_count; i++) {
        // Alpha is left out: scanners store zero, or their confidence, in it.
        float srgb = i % 4 == 3 ? 1 : unit_range(colors[i] / range);
        size_t step = (size_t)((srgb * 510 + 1) / 2);
        if (known[step].srgb != srgb) {
            known[step].srgb = srgb;
            known[step].linear = srgb_to_linear(srgb);
        }
        colors[i] = known[step].linear;
    }
}

// Returns whether the map could be used.
static bool add_map(struct import *import, const struct paint *paint, enum paint_use use,
                    enum model_slot slot, struct model_material *material)
{
    const struct paint_map *map = &paint->maps[use], *cut = &paint->maps[PAINT_OPACITY];
    if (!map->name) {
        return false;
    }
    bool masked = use == PAINT_COLOR && cut->name;
    struct images_source source = {.name = map->name, .data = map->data},
                         mask = {.name = cut->name, .data = cut->data};
    struct images_entry image =
        images_add(&import->images, &source, masked ? &mask : NULL, use != PAINT_NORMAL);
    material->textures[slot] = map->sampling;
    material->textures[slot].image = image.index;
    if (masked && image.has_alpha) {
        material->alpha = MODEL_ALPHA_MASK;
    }
    return image.index != MODEL_NONE;
}

static bool is_black(const float color[3])
{
    return color[0] <= 0 && color[1] <= 0 && color[2] <= 0;
}

static uint32_t add_material(struct import *import, const struct paint *paint,
                             struct builder_mesh *mesh)
{
    struct model_material material = builder_grey_material();
    bool textured = false, glowing = false;
    if (mesh->uv[0]) {
        textured = add_map(import, paint, PAINT_COLOR, MODEL_SLOT_COLOR, &material);
        glowing = add_map(import, paint, PAINT_EMISSIVE, MODEL_SLOT_EMISSIVE, &material);
        add_map(import, paint, PAINT_NORMAL, MODEL_SLOT_NORMAL, &material);
    } else if (paint->maps[PAINT_COLOR].name) {
        builder_warn(import->builder, "texture '%s' is on a mesh without texture coordinates",
                     paint->maps[PAINT_COLOR].name);
    }
    mesh->colors = textured ? NULL : mesh->colors; // Scanners write the same picture to both.

    // Where a picture takes the colour's place, each exporter writes a grey of its own, or black.
    bool placeholder = textured || mesh->colors
                           ? paint_is_neutral(paint->color)
                           : paint->maps[PAINT_COLOR].name && is_black(paint->color);
    bool tinted = paint->has_color && !placeholder;
    for (size_t i = 0; i < 3; i++) {
        if (tinted) {
            material.color[i] = srgb_to_linear(unit_range(paint->color[i]));
        } else if (textured || mesh->colors) {
            material.color[i] = 1;
        }
        if (glowing && is_black(paint->emissive)) {
            material.emissive[i] = 1;
        } else if (glowing || !paint->maps[PAINT_EMISSIVE].name) {
            material.emissive[i] = srgb_to_linear(unit_range(paint->emissive[i]));
        }
    }
    // Exporters disagree on which end is opaque, and nobody means a surface to be invisible.
    if (paint->opacity > 0 && paint->opacity < 1) {
        material.color[3] = paint->opacity;
        material.alpha = MODEL_ALPHA_BLEND;
    }
    material.roughness = unit_range(paint->roughness);
    material.metalness = unit_range(paint->metalness);
    return builder_share_material(import->builder, &material);
}

// Returns the items as `weld` joins them, for the caller to free(), or NULL.
static void *join(const void *items, size_t size, const struct weld *weld)
{
    void *out = items ? memory_resize(NULL, weld->count, size) : NULL;
    if (out) {
        weld_gather(out, items, size, weld->firsts, weld->count);
    }
    return out;
}

static struct weld weld_vertices(const struct builder_mesh *mesh)
{
    struct weld_column columns[] = {
        {mesh->positions, sizeof(float[3])}, {mesh->normals, sizeof(float[3])},
        {mesh->colors, sizeof(float[4])},    {mesh->uv[0], sizeof(float[2])},
        {mesh->uv[1], sizeof(float[2])},     {mesh->joints, sizeof(uint16_t[4])},
        {mesh->weights, sizeof(float[4])},
    };
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (columns[i].items) {
            columns[count++] = columns[i];
        }
    }
    return weld_records(columns, count, mesh->vertex_count);
}

bool paint_add_mesh(struct import *import, const struct paint *paint,
                    const struct builder_mesh *mesh, uint32_t *index)
{
    struct builder_mesh out = *mesh;
    out.material = add_material(import, paint, &out);
    struct weld weld = weld_vertices(&out);
    float *colors = join(out.colors, sizeof(float[4]), &weld);
    uint32_t *triangles = memory_resize(NULL, mesh->triangle_count, sizeof(uint32_t[3]));
    weld_gather(triangles, weld.numbers, sizeof *triangles, mesh->triangles,
                3 * mesh->triangle_count);
    const void *owned[] = {
        out.triangles = triangles,
        out.colors = colors,
        out.positions = join(mesh->positions, sizeof(float[3]), &weld),
        out.normals = join(mesh->normals, sizeof(float[3]), &weld),
        out.uv[0] = join(mesh->uv[0], sizeof(float[2]), &weld),
        out.uv[1] = join(mesh->uv[1], sizeof(float[2]), &weld),
        out.joints = join(mesh->joints, sizeof(uint16_t[4]), &weld),
        out.weights = join(mesh->weights, sizeof(float[4]), &weld),
    };
    out.vertex_count = weld.count;
    weld_finish(&weld);
    if (colors) {
        make_linear(colors, out.vertex_count);
    }
    bool ok = builder_add_mesh(import->builder, &out, index, import->err);
    for (size_t i = 0; i < COUNT_OF(owned); i++) {
        free((void *)owned[i]);
    }
    return ok;
}
