// A patch is a set of flat triangles that are joined by edges. Where it is covered once from each
// side, however the two are cut, each of its edges is run as often one way as the other.
#include "common/model/twins.h"

#include <string.h>

#include "common/model/builder_state.h"
#include "common/model/weld.h"
#include "core/base/box.h"
#include "core/base/random.h"

// Solids that touch share faces too, which nobody can see. So a mesh is parted only if this share
// of its triangles are twins, or if this share of its area is a sheet of twins with a free edge.
#define LEAST_PAIRED_SHARE 0.25
#define LEAST_SHEET_SHARE 1e-3

#define FLAT_COSINE 0.9999
enum { GRID_BITS = 20 }; // Vertices are in one place if they are equal to about a float's bits.
enum { HEADINGS = 27 };

// A triangle that may have a twin.
struct face {
    uint32_t mesh, triangle; // The second counts through all meshes.
    uint32_t places[3];
    float normal[3], area;
    uint32_t patch; // A face that is nearer to the patch's first, or its own number.
    bool paired;
    bool open, sheet, parted; // Of a patch, in its first face.
};

// Where a mesh's vertices are compared with those of the others of its `space`.
struct setting {
    struct affine transform;
    uint64_t space;
    bool mirrored;
    size_t uses, first_vertex;
    double area, sheet_area;
    size_t paired;
};

struct search {
    const struct builder *builder;
    struct setting *settings;
    struct weld places; // Of the vertices, mesh after mesh.
    uint32_t *headings; // For each place: a bit for each rough direction that a face there has.
    ARRAY(struct face) faces;
};

static uint64_t hash_number(uint64_t hash, double value)
{
    uint64_t bits;
    value += 0.0; // -0 becomes 0.
    memcpy(&bits, &value, sizeof bits);
    return random_mix(random_mix(hash) + bits);
}

// Meshes that stand once, and never move, share the file's frame. The others can be twins only of
// those that are placed and moved just as they are.
static void settle_meshes(struct search *search)
{
    const struct builder *builder = search->builder;
    bool moves = builder->clips.count > 0 || builder->skins.count > 0;
    ARRAY_EACH (builder->parts, part) {
        struct setting *setting = &search->settings[part->mesh];
        uint64_t hash = moves ? ((uint64_t)part->node << 32 | part->skin) : 1;
        for (int i = 0; i < 12; i++) {
            hash = hash_number(hash, part->transform.m[i / 4][i % 4]);
        }
        setting->space += hash;
        setting->transform = part->transform;
        setting->uses++;
    }
    for (size_t i = 0; i < builder->meshes.count; i++) {
        struct setting *setting = &search->settings[i];
        bool shares = setting->uses == 1 && !moves;
        setting->space = shares ? 0 : setting->uses == 0 ? random_mix(i + 1) : setting->space;
        setting->transform = shares ? setting->transform : affine_identity;
        setting->mirrored = affine_determinant(&setting->transform) < 0;
    }
}

static struct vec3 position_of(const struct search *search, size_t mesh, size_t vertex)
{
    const struct builder *builder = search->builder;
    const float *positions =
        (const void *)(builder->block.items + builder->meshes.items[mesh].positions.offset);
    return affine_point(&search->settings[mesh].transform,
                        vec3_from_floats(&positions[3 * vertex]));
}

static void find_places(struct search *search)
{
    const struct builder *builder = search->builder;
    struct box bounds = box_empty;
    size_t count = 0;
    for (size_t i = 0; i < builder->meshes.count; i++) {
        const struct model_mesh *mesh = &builder->meshes.items[i];
        struct box own = {vec3_from_floats(mesh->low), vec3_from_floats(mesh->high)};
        if (search->settings[i].space == 0) {
            bounds = box_union(bounds, box_transformed(own, &search->settings[i].transform));
        }
        search->settings[i].first_vertex = count;
        count += mesh->positions.count;
    }
    uint64_t *keys = memory_zeroed(count, sizeof *keys), *key = keys;
    double size = vec3_length(box_half(bounds));
    double cells = isnormal(size) ? ldexp(1, GRID_BITS - ilogb(size)) : 1;
    for (size_t i = 0; i < builder->meshes.count; i++) {
        uint64_t space = search->settings[i].space;
        for (size_t vertex = 0; vertex < builder->meshes.items[i].positions.count; vertex++) {
            struct vec3 p = position_of(search, i, vertex);
            // Only a transform brings rounding of its own.
            p = space ? p : (struct vec3){rint(p.x * cells), rint(p.y * cells), rint(p.z * cells)};
            *key++ = hash_number(hash_number(hash_number(space, p.x), p.y), p.z);
        }
    }
    search->places = weld_records(&(struct weld_column){keys, sizeof *keys}, 1, count);
    free(keys);
}

static const uint32_t *corners_of(const struct search *search, size_t mesh, size_t triangle)
{
    const struct builder *builder = search->builder;
    return (const uint32_t *)(builder->block.items + builder->meshes.items[mesh].triangles.offset) +
           3 * triangle;
}

// False if it has no area.
static bool describe(const struct search *search, size_t mesh, size_t triangle, struct face *face)
{
    const struct setting *setting = &search->settings[mesh];
    const uint32_t *corners = corners_of(search, mesh, triangle);
    struct vec3 p[3];
    for (int i = 0; i < 3; i++) {
        uint32_t vertex = corners[setting->mirrored ? 2 - i : i];
        p[i] = position_of(search, mesh, vertex);
        face->places[i] = search->places.numbers[setting->first_vertex + vertex];
    }
    struct vec3 across = vec3_cross(vec3_sub(p[1], p[0]), vec3_sub(p[2], p[0]));
    double length = vec3_length(across);
    const uint32_t *at = face->places;
    if (!isnormal(length) || at[0] == at[1] || at[1] == at[2] || at[2] == at[0]) {
        return false;
    }
    face->normal[0] = (float)(across.x / length);
    face->normal[1] = (float)(across.y / length);
    face->normal[2] = (float)(across.z / length);
    face->area = (float)MIN(length / 2, 1e30);
    return true;
}

// The heading of the opposite normal is HEADINGS - 1 less this.
static int heading_of(const struct face *face)
{
    int heading = 0;
    for (int axis = 0; axis < 3; axis++) {
        heading = 3 * heading + 1 + (face->normal[axis] > 0.377f) - (face->normal[axis] < -0.377f);
    }
    return heading;
}

// Fills `search->headings`, and returns the heading of each triangle.
static uint8_t *find_headings(struct search *search)
{
    const struct builder *builder = search->builder;
    uint8_t *headings = memory_zeroed(builder->triangle_count, 1), *heading = headings;
    search->headings = memory_zeroed(search->places.count, sizeof *search->headings);
    for (size_t mesh = 0; mesh < builder->meshes.count; mesh++) {
        for (size_t i = 0; i < builder->meshes.items[mesh].triangles.count; i++, heading++) {
            struct face face;
            if (describe(search, mesh, i, &face)) {
                *heading = heading_of(&face);
                for (int corner = 0; corner < 3; corner++) {
                    search->headings[face.places[corner]] |= 1u << *heading;
                }
                search->settings[mesh].area += face.area;
            }
        }
    }
    return headings;
}

// Most models have few triangles that meet an opposite one at each corner, and the rest need no
// more.
static void find_faces(struct search *search)
{
    const struct builder *builder = search->builder;
    uint8_t *headings = find_headings(search);
    for (struct face face = {0}; face.mesh < builder->meshes.count; face.mesh++) {
        const uint32_t *places = search->places.numbers + search->settings[face.mesh].first_vertex;
        size_t count = builder->meshes.items[face.mesh].triangles.count;
        for (size_t i = 0; i < count; i++, face.triangle++) {
            const uint32_t *at = corners_of(search, face.mesh, i), *met = search->headings;
            uint32_t common = met[places[at[0]]] & met[places[at[1]]] & met[places[at[2]]];
            if ((common >> (HEADINGS - 1 - headings[face.triangle]) & 1) &&
                describe(search, face.mesh, i, &face)) {
                face.patch = (uint32_t)search->faces.count;
                ARRAY_PUSH(search->faces, face);
            }
        }
    }
    free(headings);
}

static struct face *patch_of(struct face *faces, uint32_t index)
{
    while (faces[index].patch != index) {
        index = faces[index].patch = faces[faces[index].patch].patch;
    }
    return &faces[index];
}

static void join(struct face *faces, uint32_t a, uint32_t b)
{
    struct face *first = patch_of(faces, a), *second = patch_of(faces, b);
    first->patch = second->patch = MIN(first->patch, second->patch);
}

static double cosine(const struct face *a, const struct face *b)
{
    return vec3_dot(vec3_from_floats(a->normal), vec3_from_floats(b->normal));
}

// Those with the same three corners.
static void pair_alike(struct search *search)
{
    struct face *faces = search->faces.items;
    size_t count = search->faces.count;
    uint32_t(*corners)[3] = memory_zeroed(count, sizeof *corners);
    for (size_t i = 0; i < count; i++) {
        memory_sort(memcpy(corners[i], faces[i].places, sizeof *corners), 3, sizeof(uint32_t),
                    compare_uint32);
    }
    struct weld outlines = weld_records(&(struct weld_column){corners, sizeof *corners}, 1, count);
    for (uint32_t i = 0; i < count; i++) {
        struct face *first = &faces[outlines.firsts[outlines.numbers[i]]];
        first->paired |= cosine(first, &faces[i]) < 0;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t first = outlines.firsts[outlines.numbers[i]];
        faces[i].paired = faces[first].paired;
        faces[i].patch = faces[i].paired ? first : i;
    }
    weld_finish(&outlines);
    free(corners);
}

// One side of a face. In their order, those that coincide are together, and by plane within that.
struct edge {
    uint32_t low, high, plane, face;
    int way;
};

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;
    return a->low != b->low       ? ORDER_OF(a->low, b->low)
           : a->high != b->high   ? ORDER_OF(a->high, b->high)
           : a->plane != b->plane ? ORDER_OF(a->plane, b->plane)
                                  : ORDER_OF(a->face, b->face);
}

// Joins the faces without a twin so far that lie flat against one another along some edges, which
// coincide. What is left over there makes its patch open.
static void join_along(struct search *search, const struct edge *edges, size_t count)
{
    struct face *faces = search->faces.items;
    const struct edge *first = NULL;
    int balance = 0;
    for (const struct edge *edge = edges; edge < edges + count; edge++) {
        struct face *face = &faces[edge->face];
        if (face->paired) {
            continue;
        }
        first = first ? first : edge;
        if (fabs(cosine(face, &faces[first->face])) > FLAT_COSINE) {
            join(faces, first->face, edge->face);
            balance += edge->way;
        } else {
            face->open = true;
        }
    }
    if (first && balance != 0) {
        faces[first->face].open = true;
    }
    // Two faces fold onto each other here, and at one end there is nothing else.
    if (count == 2 && cosine(&faces[edges[0].face], &faces[edges[1].face]) < 0) {
        faces[edges->face].sheet |= __builtin_popcount(search->headings[edges->low]) == 2 ||
                                    __builtin_popcount(search->headings[edges->high]) == 2;
    }
}

// Those whose two sides are cut into different triangles.
static void pair_patches(struct search *search)
{
    struct face *faces = search->faces.items;
    size_t count = 3 * search->faces.count;
    struct edge *edges = memory_zeroed(count, sizeof *edges);
    for (size_t i = 0; i < count; i++) {
        const struct face *face = &faces[i / 3];
        uint32_t from = face->places[i % 3], to = face->places[(i + 1) % 3];
        int heading = heading_of(face);
        edges[i] = (struct edge){MIN(from, to), MAX(from, to),
                                 (uint32_t)MIN(heading, HEADINGS - 1 - heading), (uint32_t)(i / 3),
                                 from < to ? 1 : -1};
    }
    memory_sort(edges, count, sizeof *edges, compare_edges);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && edges[end].low == edges[first].low &&
               edges[end].high == edges[first].high && edges[end].plane == edges[first].plane) {
            end++;
        }
        join_along(search, &edges[first], end - first);
    }
    free(edges);
    ARRAY_EACH (search->faces, face) {
        struct face *patch = patch_of(faces, face->patch);
        patch->open |= face->open;
        patch->sheet |= face->sheet;
    }
    ARRAY_EACH (search->faces, face) {
        face->paired = !patch_of(faces, face->patch)->open;
    }
}

static void choose_meshes(struct search *search, struct twins *twins)
{
    struct face *faces = search->faces.items;
    ARRAY_EACH (search->faces, face) {
        struct setting *setting = &search->settings[face->mesh];
        twins->paired[face->triangle] = face->paired;
        setting->paired += face->paired;
        setting->sheet_area += face->paired && patch_of(faces, face->patch)->sheet ? face->area : 0;
    }
    ARRAY_EACH (search->faces, face) {
        const struct setting *setting = &search->settings[face->mesh];
        double count = (double)search->builder->meshes.items[face->mesh].triangles.count;
        patch_of(faces, face->patch)->parted |=
            face->paired && ((double)setting->paired >= LEAST_PAIRED_SHARE * count ||
                             setting->sheet_area > LEAST_SHEET_SHARE * setting->area);
    }
    ARRAY_EACH (search->faces, face) {
        twins->one_sided[face->mesh] |= patch_of(faces, face->patch)->parted;
    }
}

struct twins twins_find(const struct builder *builder)
{
    struct search search = {.builder = builder,
                            .settings =
                                memory_zeroed(builder->meshes.count, sizeof(struct setting))};
    struct twins twins = {.one_sided = memory_zeroed(builder->meshes.count, sizeof(bool)),
                          .paired = memory_zeroed(builder->triangle_count, sizeof(bool))};
    settle_meshes(&search);
    find_places(&search);
    find_faces(&search);
    weld_finish(&search.places);
    pair_alike(&search);
    pair_patches(&search);
    choose_meshes(&search, &twins);
    free(search.settings);
    free(search.headings);
    free(search.faces.items);
    return twins;
}

void twins_finish(struct twins *twins)
{
    free(twins->one_sided);
    free(twins->paired);
}
