// PLY does not go through assimp, which (as of 5.2) accepts a text file that is cut short, crashes
// if binary data starts with a line feed, smears textures across seams and drops face colours.
#include "importer/formats/ply.h"

#include <strings.h>

#include "common/model/weld.h"
#include "importer/bake/origin.h"
#include "importer/bake/paint.h"
#include "importer/bake/polygon.h"
#include "importer/formats/ply_parse.h"

struct floats {
    float *items;
    size_t count, capacity;
};

// Each array is empty, or has an item for every vertex.
struct vertices {
    ARRAY(struct vec3) points;
    struct floats normals, uv, colors;
};

// The triangles of one texture.
struct submesh {
    ARRAY(uint32_t) corners;
    struct floats uv, colors; // For each corner, where the faces carry them.
};

struct ply {
    struct import *import;
    struct ply_parser parser;
    struct vertices vertices;
    struct submesh *submeshes;
    size_t submesh_count;
    bool rounded;     // The file's positions are floats, so there is no precision to keep.
    float *positions; // The points, once all faces are read.
    ARRAY(uint32_t) polygon, places, triangles; // Of the face that is being read.
    struct floats outline;                      // Its positions, from its first.
};

// What an element's properties mean. Those that it lacks are NULL.
struct layout {
    const struct ply_property *position[3], *normal[3], *uv[2], *color[3];
    const struct ply_property *indices, *corner_uv, *texture;
};

static const struct ply_property *find(const struct ply_element *element, const char *names,
                                       bool list)
{
    for (struct bytes rest = scan_from(names), name; (name = scan_word(&rest)).size > 0;) {
        for (size_t i = 0; i < element->properties.count; i++) {
            const struct ply_property *property = &element->properties.items[i];
            if (property->name.size == name.size &&
                (property->length_type != PLY_NO_TYPE) == list &&
                strncasecmp((const char *)property->name.data, (const char *)name.data,
                            name.size) == 0) {
                return property;
            }
        }
    }
    return NULL;
}

// Finds all of the properties, or else leaves the first NULL.
static void find_all(const struct ply_element *element, const char *const *names, size_t count,
                     const struct ply_property **found)
{
    for (size_t i = 0; i < count; i++) {
        found[i] = find(element, names[i], false);
        found[0] = found[i] ? found[0] : NULL;
    }
}

static struct layout layout_of(const struct ply_element *element)
{
    struct layout layout = {.indices = find(element, "vertex_indices vertex_index", true),
                            .corner_uv = find(element, "texcoord", true),
                            .texture = find(element, "texnumber", false)};
    find_all(element, (const char *[]){"x", "y", "z"}, 3, layout.position);
    find_all(element, (const char *[]){"nx", "ny", "nz"}, 3, layout.normal);
    find_all(element, (const char *[]){"texture_u s u texture_s", "texture_v t v texture_t"}, 2,
             layout.uv);
    find_all(element,
             (const char *[]){"red r diffuse_red", "green g diffuse_green", "blue b diffuse_blue"},
             3, layout.color);
    return layout;
}

static double value_of(const struct ply *ply, const struct ply_property *property, size_t item)
{
    return ply->parser.values.items[property->first + item];
}

static void push_uv(struct floats *uv, float u, float v)
{
    ARRAY_PUSH(*uv, isfinite(u) ? u : 0);
    ARRAY_PUSH(*uv, isfinite(v) ? 1 - v : 0);
}

static void push_color(const struct ply *ply, const struct layout *layout, struct floats *colors)
{
    for (size_t i = 0; layout->color[0] && i < 3; i++) {
        enum ply_type type = layout->color[i]->type;
        double range = type == PLY_UINT16 ? 65535 : type < PLY_FLOAT ? 255 : 1;
        ARRAY_PUSH(*colors, value_of(ply, layout->color[i], 0) / range);
    }
    if (layout->color[0]) {
        ARRAY_PUSH(*colors, 1);
    }
}

static bool read_vertex(struct ply *ply, const struct layout *layout)
{
    if (!layout->position[0]) {
        return import_fail(ply->import, "it lacks x, y or z");
    }
    struct vertices *vertices = &ply->vertices;
    ARRAY_PUSH(vertices->points, (struct vec3){value_of(ply, layout->position[0], 0),
                                               value_of(ply, layout->position[1], 0),
                                               value_of(ply, layout->position[2], 0)});
    ply->rounded = ply->parser.binary && layout->position[0]->type == PLY_FLOAT;
    for (size_t axis = 0; layout->normal[0] && axis < 3; axis++) {
        ARRAY_PUSH(vertices->normals, value_of(ply, layout->normal[axis], 0));
    }
    if (layout->uv[0]) {
        push_uv(&vertices->uv, value_of(ply, layout->uv[0], 0), value_of(ply, layout->uv[1], 0));
    }
    push_color(ply, layout, &vertices->colors);
    return true;
}

static bool check_vertex(struct ply *ply, double index)
{
    size_t count = ply->vertices.points.count;
    return (index >= 0 && index < count && index == (uint32_t)index) ||
           import_fail(ply->import, "it names vertex %.10g, but there are %zu", index, count);
}

// Fills `ply->triangles` with places in `ply->polygon`.
static void cut_polygon(struct ply *ply)
{
    size_t count = ply->polygon.count;
    ARRAY_RESIZE(ply->triangles, 3 * (count - 2));
    if (count == 3) {
        memcpy(ply->triangles.items, (uint32_t[]){0, 1, 2}, sizeof(uint32_t[3]));
        return;
    }
    const struct vec3 *points = ply->vertices.points.items;
    ARRAY_RESIZE(ply->outline, 3 * count);
    ARRAY_RESIZE(ply->places, count);
    for (size_t i = 0; i < count; i++) {
        vec3_store(&ply->outline.items[3 * i],
                   vec3_sub(points[ply->polygon.items[i]], points[ply->polygon.items[0]]));
        ply->places.items[i] = i;
    }
    polygon_triangulate(ply->outline.items, ply->places.items, count, ply->triangles.items);
}

static bool read_face(struct ply *ply, const struct layout *layout)
{
    size_t count = layout->indices->length;
    if (count < 3) {
        builder_warn(ply->import->builder, IMPORT_THIN_FACES);
        return true;
    }
    ARRAY_RESIZE(ply->polygon, count);
    for (size_t i = 0; i < count; i++) {
        if (!check_vertex(ply, value_of(ply, layout->indices, i))) {
            return false;
        }
        ply->polygon.items[i] = (uint32_t)value_of(ply, layout->indices, i);
    }
    cut_polygon(ply);

    double number = layout->texture ? value_of(ply, layout->texture, 0) : 0;
    struct submesh *submesh =
        &ply->submeshes[number > 0 && number < ply->submesh_count ? (size_t)number : 0];
    const struct ply_property *uv = layout->corner_uv;
    ARRAY_EACH (ply->triangles, corner) {
        ARRAY_PUSH(submesh->corners, ply->polygon.items[*corner]);
        if (uv && uv->length == 2 * count) {
            push_uv(&submesh->uv, value_of(ply, uv, 2 * *corner),
                    value_of(ply, uv, 2 * *corner + 1));
        } else if (uv) {
            push_uv(&submesh->uv, 0, 0);
        }
        push_color(ply, layout, &submesh->colors);
    }
    return true;
}

// -1 starts another strip.
static bool read_strips(struct ply *ply, const struct layout *layout)
{
    for (size_t i = 0, run = 0; i < layout->indices->length; i++) {
        double index = value_of(ply, layout->indices, i);
        run = index == -1 ? 0 : run + 1;
        if (run > 0 && !check_vertex(ply, index)) {
            return false;
        }
        const size_t behind[] = {1 + run % 2, 2 - run % 2, 0};
        for (size_t corner = 0; run >= 3 && corner < 3; corner++) {
            ARRAY_PUSH(ply->submeshes[0].corners,
                       (uint32_t)value_of(ply, layout->indices, i - behind[corner]));
        }
    }
    return true;
}

static bool read_elements(struct ply *ply)
{
    bool has_faces = false;
    ARRAY_EACH (ply->parser.elements, element) {
        struct layout layout = layout_of(element);
        bool (*use)(struct ply *, const struct layout *) = NULL;
        if (scan_is(element->name, "vertex") && ply->vertices.points.count == 0) {
            use = read_vertex;
        } else if (layout.indices && element->count > 0 && !has_faces) {
            use = scan_is(element->name, "face")        ? read_face
                  : scan_is(element->name, "tristrips") ? read_strips
                                                        : NULL;
            has_faces = use != NULL;
        }
        for (size_t i = 0; element->properties.count > 0 && i < element->count; i++) {
            if (!ply_parser_next(&ply->parser, element, ply->import->err) ||
                (use && !use(ply, &layout))) {
                return error_fail_in(ply->import->err, "%.*s %zu of %zu", SCAN_QUOTE(element->name),
                                     i + 1, element->count);
            }
        }
    }
    if (!has_faces) {
        return import_fail(ply->import,
                           "the file has no faces; a point cloud must be meshed first");
    }
    if (scan_trim(ply->parser.rest).size > 0) {
        builder_warn(ply->import->builder, "the file holds more data than its header declares");
    }
    return true;
}

// Returns an attribute for each corner, for the caller to free(), or NULL.
static float *per_corner(const struct submesh *submesh, const float *attribute, size_t width)
{
    if (!attribute) {
        return NULL;
    }
    float *out = memory_resize(NULL, submesh->corners.count, width * sizeof *out);
    weld_gather(out, attribute, width * sizeof *out, submesh->corners.items,
                submesh->corners.count);
    return out;
}

static bool add_mesh(struct ply *ply, struct submesh *submesh, const struct paint *paint,
                     uint32_t *index)
{
    const struct vertices *shared = &ply->vertices;
    struct builder_mesh mesh = {.vertex_count = shared->points.count,
                                .triangle_count = submesh->corners.count / 3,
                                .positions = ply->positions,
                                .normals = shared->normals.items,
                                .uv = {shared->uv.items},
                                .colors = shared->colors.items,
                                .triangles = submesh->corners.items};
    bool face_colors = submesh->colors.count > 0 && shared->colors.count == 0;
    if (submesh->uv.count == 0 && !face_colors) {
        return paint_add_mesh(ply->import, paint, &mesh, index);
    }
    float *positions = per_corner(submesh, ply->positions, 3),
          *uv = per_corner(submesh, shared->uv.items, 2);
    float *normals = per_corner(submesh, shared->normals.items, 3),
          *colors = per_corner(submesh, shared->colors.items, 4);
    mesh.vertex_count = submesh->corners.count;
    mesh.positions = positions;
    mesh.normals = normals;
    mesh.uv[0] = submesh->uv.count > 0 ? submesh->uv.items : uv;
    mesh.colors = face_colors ? submesh->colors.items : colors;
    for (size_t i = 0; i < submesh->corners.count; i++) {
        submesh->corners.items[i] = i;
    }
    bool ok = paint_add_mesh(ply->import, paint, &mesh, index);
    free(positions);
    free(normals);
    free(uv);
    free(colors);
    return ok;
}

// Makes `ply->positions`, and returns the node that places them.
static uint32_t place_points(struct ply *ply)
{
    const struct submesh *largest = ply->submeshes;
    for (size_t i = 1; i < ply->submesh_count; i++) {
        largest =
            ply->submeshes[i].corners.count > largest->corners.count ? &ply->submeshes[i] : largest;
    }
    const double *points = (const double *)ply->vertices.points.items;
    struct vec3 origin =
        origin_choose(points, largest->corners.items, ply->rounded ? 0 : largest->corners.count);
    ply->positions = origin_subtract(points, ply->vertices.points.count, origin);
    struct affine placement = origin_placement(origin);
    return builder_add_node(ply->import->builder, MODEL_NONE, &placement);
}

static bool add_submeshes(struct ply *ply)
{
    struct import *import = ply->import;
    uint32_t node = place_points(ply), mesh;
    bool ok = true;
    for (size_t i = 0; ok && i < ply->submesh_count; i++) {
        if (ply->submeshes[i].corners.count == 0) {
            continue;
        }
        struct paint paint;
        paint_init(&paint);
        if (i < ply->parser.textures.count) {
            struct bytes name = ply->parser.textures.items[i];
            paint_set_map(&paint, PAINT_COLOR, name, files_find(&import->files, NULL, name));
        }
        ok = add_mesh(ply, &ply->submeshes[i], &paint, &mesh);
        if (ok) {
            builder_add_part(import->builder, "", mesh, node, MODEL_NONE);
        }
        paint_finish(&paint);
    }
    return ok;
}

bool ply_read(struct import *import)
{
    struct ply ply = {.import = import};
    struct scan_buffer storage = {0};
    bool ok =
        ply_parser_init(&ply.parser, scan_decode(import->files.model.data, &storage), import->err);
    ply.submesh_count = MAX(ply.parser.textures.count, 1);
    ply.submeshes = memory_zeroed(ply.submesh_count, sizeof *ply.submeshes);
    ok = ok && read_elements(&ply) && add_submeshes(&ply);

    for (size_t i = 0; i < ply.submesh_count; i++) {
        free(ply.submeshes[i].corners.items);
        free(ply.submeshes[i].uv.items);
        free(ply.submeshes[i].colors.items);
    }
    free(ply.submeshes);
    free(ply.vertices.points.items);
    free(ply.positions);
    free(ply.places.items);
    free(ply.outline.items);
    free(ply.vertices.normals.items);
    free(ply.vertices.uv.items);
    free(ply.vertices.colors.items);
    free(ply.polygon.items);
    free(ply.triangles.items);
    ply_parser_finish(&ply.parser);
    free(storage.items);
    return ok;
}

void ply_list_textures(struct bytes file, struct references *references)
{
    struct ply_parser parser;
    ply_parser_init(&parser, file, &(struct error){0});
    ARRAY_EACH (parser.textures, name) {
        references_add(references, REFERENCE_IMAGE, *name);
    }
    ply_parser_finish(&parser);
}
