#include "importer/formats/obj_faces.h"

#include <string.h>

#include "common/model/weld.h"
#include "importer/bake/origin.h"
#include "importer/bake/twin_polygons.h"

// The corners of one part's triangles, as in struct obj_faces.
struct gathered {
    ARRAY(uint32_t) corners[OBJ_LISTS];
};

void obj_faces_pad_colors(struct obj_faces *faces)
{
    while (faces->colors.count < 4 * obj_count(faces, OBJ_POSITIONS)) {
        float value = faces->colors.count % 4 == 3 ? 1 : PAINT_GREY;
        ARRAY_PUSH(faces->colors, value);
    }
}

static int compare_kinds(const struct obj_run *a, const struct obj_run *b)
{
    return a->group != b->group         ? ORDER_OF(a->group, b->group)
           : a->material != b->material ? ORDER_OF(a->material, b->material)
                                        : ORDER_OF(a->lists, b->lists);
}

static int compare_by_kind(const void *left, const void *right)
{
    const struct obj_run *a = left, *b = right;
    return compare_kinds(a, b) ? compare_kinds(a, b) : ORDER_OF(a->first_face, b->first_face);
}

static int compare_by_leader(const void *left, const void *right)
{
    const struct obj_run *a = left, *b = right;
    return a->leader != b->leader ? ORDER_OF(a->leader, b->leader)
                                  : ORDER_OF(a->first_face, b->first_face);
}

// Or every `usemtl` would start a part. Parts are in the order of their first faces.
static void sort_into_parts(struct obj_faces *faces)
{
    ARRAY_SORT(faces->runs, compare_by_kind);
    ARRAY_EACH (faces->runs, run) {
        bool follows = run > faces->runs.items && compare_kinds(run - 1, run) == 0;
        run->leader = follows ? run[-1].leader : run->first_face;
    }
    ARRAY_SORT(faces->runs, compare_by_leader);
}

static struct polygon polygon_at(const struct obj_faces *faces, size_t face, size_t corner)
{
    return (struct polygon){faces->lists[OBJ_POSITIONS].items,
                            faces->corners[OBJ_POSITIONS].items + corner, faces->sizes.items[face]};
}

static void gather_run(const struct obj_faces *faces, const struct obj_run *run,
                       struct twin_polygons *twins, struct gathered *part)
{
    ARRAY(uint32_t) triangles = {0};
    for (size_t i = 0, corner = run->first_corner; i < run->face_count; i++) {
        struct polygon polygon = polygon_at(faces, run->first_face + i, corner);
        if (polygon.count >= 3) {
            size_t first = triangles.count;
            ARRAY_RESIZE(triangles, first + 3 * (polygon.count - 2));
            twin_polygons_cut(twins, polygon, triangles.items + first);
            for (size_t k = first; k < triangles.count; k++) {
                triangles.items[k] += corner;
            }
        }
        corner += polygon.count;
    }
    for (size_t list = 0; list < OBJ_LISTS; list++) {
        if ((run->lists >> list & 1) && triangles.count > 0) {
            size_t first = part->corners[list].count;
            ARRAY_RESIZE(part->corners[list], first + triangles.count);
            weld_gather(part->corners[list].items + first, faces->corners[list].items,
                        sizeof(uint32_t), triangles.items, triangles.count);
        }
    }
    free(triangles.items);
}

// For each vertex, the item that its first corner names, or zeros. NULL without `corners`.
static float *look_up(const float *items, size_t width, const uint32_t *corners,
                      const struct weld *vertices)
{
    float *values = items && corners ? memory_zeroed(vertices->count, width * sizeof(float)) : NULL;
    for (size_t i = 0; values && i < vertices->count; i++) {
        uint32_t index = corners[vertices->firsts[i]];
        if (index != MODEL_NONE) {
            memcpy(&values[width * i], &items[width * index], width * sizeof(float));
        }
    }
    return values;
}

// Empties `part`.
static bool add_mesh(const struct obj_faces *faces, struct gathered *part, struct import *import,
                     const struct paint *paint, uint32_t *index)
{
    struct weld_column columns[OBJ_LISTS];
    for (size_t list = 0; list < OBJ_LISTS; list++) {
        columns[list] = (struct weld_column){part->corners[list].items, sizeof(uint32_t)};
    }
    size_t count = part->corners[OBJ_POSITIONS].count;
    size_t point_count = obj_count(faces, OBJ_POSITIONS);
    // The second takes time for every point of the file, which a small part must not.
    struct weld vertices = count < point_count / 8
                               ? weld_records(columns, OBJ_LISTS, count)
                               : weld_corners(columns, OBJ_LISTS, count, point_count);
    float *colors = look_up(faces->colors.items, 4, part->corners[OBJ_POSITIONS].items, &vertices);
    float *values[OBJ_LISTS];
    for (size_t list = 0; list < OBJ_LISTS; list++) {
        values[list] = look_up(faces->lists[list].items, obj_widths[list],
                               part->corners[list].items, &vertices);
        free(part->corners[list].items);
    }
    *part = (struct gathered){0};
    struct paint plain;
    paint_init(&plain);
    bool ok = paint_add_mesh(import, paint ? paint : &plain,
                             &(struct builder_mesh){.vertex_count = vertices.count,
                                                    .triangle_count = count / 3,
                                                    .positions = values[OBJ_POSITIONS],
                                                    .normals = values[OBJ_NORMALS],
                                                    .uv = {values[OBJ_UVS]},
                                                    .colors = colors,
                                                    .triangles = vertices.numbers},
                             index);
    for (size_t list = 0; list < OBJ_LISTS; list++) {
        free(values[list]);
    }
    free(colors);
    weld_finish(&vertices);
    return ok;
}

// Makes the list of positions, and returns the node that places them.
static uint32_t place_points(struct obj_faces *faces, struct builder *builder)
{
    const double *points = (const double *)faces->points.items;
    struct vec3 origin = origin_choose(points, faces->corners[OBJ_POSITIONS].items,
                                       faces->corners[OBJ_POSITIONS].count);
    faces->lists[OBJ_POSITIONS].items = origin_subtract(points, faces->points.count, origin);
    free(faces->points.items);
    faces->points.items = NULL;
    struct affine placement = origin_placement(origin);
    return builder_add_node(builder, MODEL_NONE, &placement);
}

bool obj_faces_add_parts(struct obj_faces *faces, struct import *import,
                         const struct paint *(*find_paint)(void *context, size_t material),
                         void *context)
{
    uint32_t node = place_points(faces, import->builder), mesh;
    for (size_t list = 0; list < OBJ_LISTS; list++) {
        if (faces->corners[list].count > 0) {
            obj_faces_pad_corners(faces, list, faces->corners[OBJ_POSITIONS].count);
        }
    }
    struct twin_polygons twins = {0};
    for (size_t face = 0, corner = 0; face < faces->sizes.count;
         corner += faces->sizes.items[face++]) {
        twin_polygons_add(&twins, polygon_at(faces, face, corner));
    }
    if (faces->colors.count > 0) {
        obj_faces_pad_colors(faces);
    }
    sort_into_parts(faces);
    struct gathered part = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < faces->runs.count; i++) {
        const struct obj_run *run = &faces->runs.items[i];
        gather_run(faces, run, &twins, &part);
        if ((i + 1 < faces->runs.count && run[1].leader == run->leader) ||
            part.corners[OBJ_POSITIONS].count == 0) {
            continue;
        }
        ok = add_mesh(faces, &part, import, find_paint(context, run->material), &mesh);
        if (ok) {
            builder_add_part(import->builder, faces->groups.items[run->group], mesh, node,
                             MODEL_NONE);
        }
    }
    twin_polygons_finish(&twins);
    return ok;
}

void obj_faces_finish(struct obj_faces *faces)
{
    for (size_t list = 0; list < OBJ_LISTS; list++) {
        free(faces->lists[list].items);
        free(faces->corners[list].items);
    }
    ARRAY_EACH (faces->groups, name) {
        free(*name);
    }
    free(faces->groups.items);
    free(faces->points.items);
    free(faces->colors.items);
    free(faces->sizes.items);
    free(faces->runs.items);
}
