// STL, as text or binary. Its normals are flat at best, and often zero or wrong, so they are
// ignored.
#include "importer/formats/stl.h"

#include <string.h>

#include "importer/bake/origin.h"
#include "importer/bake/paint.h"
#include "importer/bake/scan.h"

enum {
    TITLE_BYTES = 80,
    HEADER_BYTES = 84,
    FACE_BYTES = 50,
    NORMAL_BYTES = 12,
    COLOR_FLAG = 1 << 15
};

// Triangles that share no corners.
struct solid {
    char *name;
    ARRAY(double) points; // As text gives them.
    float *colors;        // RGBA for each corner, or NULL.
    struct paint paint;
};

static bool add_solid(struct import *import, const struct solid *solid, const float *positions,
                      size_t corners, struct vec3 origin)
{
    if (corners == 0) {
        return true;
    }
    uint32_t *triangles = memory_resize(NULL, corners, sizeof *triangles), index;
    for (size_t i = 0; i < corners; i++) {
        triangles[i] = i;
    }
    struct builder_mesh mesh = {.vertex_count = corners,
                                .triangle_count = corners / 3,
                                .positions = positions,
                                .colors = solid->colors,
                                .triangles = triangles};
    bool ok = paint_add_mesh(import, &solid->paint, &mesh, &index);
    if (ok) {
        struct affine placement = origin_placement(origin);
        uint32_t node = builder_add_node(import->builder, MODEL_NONE, &placement);
        builder_add_part(import->builder, solid->name, index, node, MODEL_NONE);
    }
    free(triangles);
    return ok;
}

static bool add_text_solid(struct import *import, const struct solid *solid)
{
    size_t corners = solid->points.count / 3;
    struct vec3 origin = origin_choose(solid->points.items, NULL, corners);
    float *positions = origin_subtract(solid->points.items, corners, origin);
    bool ok = add_solid(import, solid, positions, corners, origin);
    free(positions);
    return ok;
}

static bool read_vertex(struct import *import, struct bytes *rest, struct solid *solid)
{
    for (int axis = 0; axis < 3; axis++) {
        double value;
        if (!scan_take_real(rest, &value)) {
            struct bytes word = scan_word(rest);
            return rest->size == 0
                       ? import_fail(import, "the file is cut short")
                       : import_fail(import, "'%.*s' is not a number", SCAN_QUOTE(word));
        }
        ARRAY_PUSH(solid->points, value);
    }
    return true;
}

// Reads what follows the word "facet".
static bool read_facet(struct import *import, struct bytes *rest, struct solid *solid)
{
    size_t corners = 0;
    for (struct bytes word; !scan_is(word = scan_word(rest), "endfacet");) {
        if (word.size == 0) {
            return import_fail(import, "the file is cut short");
        }
        if (scan_is(word, "vertex")) {
            corners++;
            if (!read_vertex(import, rest, solid)) {
                return false;
            }
        }
    }
    if (corners < 3) {
        builder_warn(import->builder, IMPORT_THIN_FACES);
        solid->points.count -= 3 * corners;
    }
    return corners <= 3 || import_fail(import, "it has %zu vertices instead of 3", corners);
}

static bool read_text(struct import *import, struct bytes rest, struct solid *solid)
{
    bool inside = false;
    size_t facets = 0;
    for (struct bytes word; (word = scan_word(&rest)).size > 0;) {
        if (inside && scan_is(word, "facet")) {
            facets++;
            if (!read_facet(import, &rest, solid)) {
                return error_fail_in(import->err, "facet %zu", facets);
            }
        } else if (scan_starts(word, inside ? "end" : "solid")) {
            if (!add_text_solid(import, solid)) {
                return false;
            }
            struct bytes title = rest;
            scan_line(&rest, &title);
            free(solid->name);
            solid->name = scan_copy(scan_word(&title));
            solid->points.count = 0;
            inside = !inside;
        } else if (inside || scan_is(word, "facet")) {
            return import_fail(import, "cut short or damaged after facet %zu, at '%.*s'", facets,
                               SCAN_QUOTE(word));
        }
    }
    return !inside ||
           import_fail(import, "the file is cut short: no 'endsolid' after facet %zu", facets);
}

static uint16_t attribute_of(struct bytes file, size_t face)
{
    uint16_t attribute;
    memcpy(&attribute, file.data + HEADER_BYTES + (face + 1) * FACE_BYTES - 2, sizeof attribute);
    return attribute;
}

// A face's two spare bytes hold a flag and five bits for each channel. In VisCAM's scheme blue
// comes first, and the flag says that the colour is valid. In Materialise's, which puts a colour
// into the title, red comes first, and the flag says to use the title's.
static void read_colors(struct bytes file, size_t count, struct solid *solid)
{
    const uint8_t *title = memmem(file.data, TITLE_BYTES - 3, "COLOR=", 6);
    // MeshLab writes Materialise's order, but VisCAM's flag.
    bool flag_is_own = !title || scan_starts(file, "COLOR=\x7f\x7f\x7f MATERIAL=");
    uint16_t any = 0;
    size_t own_count = 0;
    for (size_t face = 0; face < count; face++) {
        any |= attribute_of(file, face);
        own_count += (attribute_of(file, face) >= COLOR_FLAG) == flag_is_own;
    }
    float common[3] = {PAINT_GREY, PAINT_GREY, PAINT_GREY};
    for (int i = 0; title && i < 3; i++) {
        common[i] = title[6 + i] / 255.0f;
    }
    // Writers that know nothing of colours leave all their bits at zero.
    if (own_count == 0 || any % COLOR_FLAG == 0) {
        solid->paint.has_color = title && (any || !paint_is_neutral(common));
        memcpy(solid->paint.color, common, sizeof common);
        return;
    }
    float *color = solid->colors = memory_zeroed(3 * count, sizeof(float[4]));
    for (size_t corner = 0; corner < 3 * count; corner++, color += 4) {
        uint16_t attribute = attribute_of(file, corner / 3);
        bool own = (attribute >= COLOR_FLAG) == flag_is_own;
        for (int i = 0; i < 3; i++) {
            color[i] = own ? (attribute >> 5 * (title ? i : 2 - i) & 31) / 31.0f : common[i];
        }
    }
}

static bool read_binary(struct import *import, struct bytes file, struct solid *solid)
{
    if (file.size < HEADER_BYTES) {
        return import_fail(import, "the file is cut short, or not an STL");
    }
    uint32_t count;
    memcpy(&count, file.data + TITLE_BYTES, sizeof count);
    size_t room = (file.size - HEADER_BYTES) / FACE_BYTES;
    size_t spare = (file.size - HEADER_BYTES) % FACE_BYTES;
    if (count == 0 && spare == 0) { // A writer that streams may never go back to count.
        count = room;
    }
    if (count > room || (count == 0 && room > 0)) {
        return import_fail(import,
                           "the file is cut short, damaged or not an STL: it declares %u "
                           "triangles and has room for %zu",
                           count, room);
    }
    if (count < room) {
        builder_warn(import->builder, "the file has room for %zu triangles, but declares only %u",
                     room, count);
    }
    float *positions = memory_resize(NULL, count, sizeof(float[9]));
    for (size_t face = 0; face < count; face++) {
        memcpy(&positions[9 * face], file.data + HEADER_BYTES + face * FACE_BYTES + NORMAL_BYTES,
               sizeof(float[9]));
    }
    read_colors(file, count, solid);
    bool ok = add_solid(import, solid, positions, 3 * (size_t)count, (struct vec3){0});
    free(positions);
    return ok;
}

bool stl_read(struct import *import)
{
    struct scan_buffer storage = {0};
    struct solid solid = {0};
    paint_init(&solid.paint);
    struct bytes file = import->files.model.data,
                 text = scan_trim(scan_unpad(scan_decode(file, &storage)));
    // The title of a binary file may start with "solid" too, but its count holds a zero byte.
    bool binary = !scan_starts(text, "solid") || memchr(text.data, 0, MIN(text.size, 512));
    bool ok = binary ? read_binary(import, file, &solid) : read_text(import, text, &solid);
    free(storage.items);
    free(solid.name);
    free(solid.points.items);
    free(solid.colors);
    return ok;
}
