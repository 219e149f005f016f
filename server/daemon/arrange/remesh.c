// The surface is cut finely, and a Poisson disc sample of those vertices is chosen: corners first,
// then creases and borders, then the rest. Each fine vertex goes to the nearest sample that it is
// joined to, so the sides of a thin wall stay apart. Where three cells meet there is a triangle.
#include "daemon/arrange/remesh.h"

#include "daemon/arrange/refine.h"

#define PACKING 0.75      // Samples in a square whose side is their least distance.
#define STEPS_IN_A_CELL 2 // Of the fine mesh, across that distance.
#define MOST_CUTS 3e6     // Along all edges together, which bounds the work on heaps of slivers.
#define CREASE_COSINE 0.8

enum rank { RANK_CORNER, RANK_CREASE, RANK_SMOOTH, RANK_COUNT };

struct vertex {
    size_t first; // Of its triangles in `around`.
    uint32_t count;
    uint32_t sample; // The vertex whose cell it is in.
    uint32_t number; // Of a sample in the result, from 1.
    double distance; // To `sample`.
    enum rank rank;
    bool kept, placed;
};

struct sampler {
    struct soup fine;
    struct vertex *vertices;
    uint32_t *around;
    double spacing;
    ARRAY(uint32_t) open, next;
};

static const uint32_t *corners_around(const struct sampler *sampler, uint32_t vertex, size_t i)
{
    uint32_t triangle = sampler->around[sampler->vertices[vertex].first + i];
    return sampler->fine.triangles.items[triangle].corners;
}

static void list_triangles(struct sampler *sampler)
{
    const struct soup *fine = &sampler->fine;
    sampler->vertices = memory_zeroed(fine->points.count, sizeof *sampler->vertices);
    sampler->around = memory_zeroed(fine->triangles.count, sizeof(uint32_t[3]));
    for (size_t i = 0; i < 3 * fine->triangles.count; i++) {
        sampler->vertices[fine->triangles.items[i / 3].corners[i % 3]].count++;
    }
    for (size_t i = 0, end = 0; i < fine->points.count; i++) {
        sampler->vertices[i].first = end += sampler->vertices[i].count;
        sampler->vertices[i].distance = INFINITY;
    }
    for (size_t i = 0; i < 3 * fine->triangles.count; i++) {
        struct vertex *vertex = &sampler->vertices[fine->triangles.items[i / 3].corners[i % 3]];
        sampler->around[--vertex->first] = (uint32_t)(i / 3);
    }
}

// By how many planes meet there, whichever way they are wound. A border counts as one more.
static enum rank rank_of(const struct sampler *sampler, uint32_t vertex)
{
    struct vec3 planes[3];
    int count = 0;
    uint64_t unpaired = 0;
    for (size_t i = 0; i < sampler->vertices[vertex].count && count < 3; i++) {
        const uint32_t *corners = corners_around(sampler, vertex, i);
        unpaired ^= vertex ^ corners[0] ^ corners[1] ^ corners[2];
        struct vec3 area = soup_area(&sampler->fine, corners), normal = vec3_unit(area);
        bool is_new = vec3_length(area) > 1e-9 * sampler->spacing * sampler->spacing;
        for (int plane = 0; plane < count; plane++) {
            is_new &= fabs(vec3_dot(normal, planes[plane])) < CREASE_COSINE;
        }
        if (is_new) {
            planes[count++] = normal;
        }
    }
    count += unpaired != 0;
    return count >= 3 ? RANK_CORNER : count == 2 ? RANK_CREASE : RANK_SMOOTH;
}

// Makes it a sample. The vertices just beyond its cell are the next to be tried, which packs
// samples closely. A crease stays with the samples on it, so that it is not notched.
static void claim(struct sampler *sampler, uint32_t sample)
{
    struct vertex *vertices = sampler->vertices;
    const struct vec3 *points = sampler->fine.points.items;
    vertices[sample].sample = sample;
    vertices[sample].distance = 0;
    ARRAY_PUSH(sampler->open, sample);
    while (sampler->open.count > 0) {
        uint32_t from = sampler->open.items[--sampler->open.count];
        for (size_t i = 0; i < 3 * (size_t)vertices[from].count; i++) {
            uint32_t index = corners_around(sampler, from, i / 3)[i % 3];
            struct vertex *vertex = &vertices[index];
            bool is_free = isinf(vertex->distance);
            if (!is_free && vertex->sample == sample) {
                continue;
            }
            double distance = vec3_length(vec3_sub(points[index], points[sample]));
            if (distance >= sampler->spacing) {
                if (is_free && vertex->rank == vertices[sample].rank) {
                    ARRAY_PUSH(sampler->next, index);
                }
            } else if (distance < vertex->distance && (is_free || vertex->rank == RANK_SMOOTH ||
                                                       vertices[sample].rank != RANK_SMOOTH)) {
                vertex->sample = sample;
                vertex->distance = distance;
                ARRAY_PUSH(sampler->open, index);
            }
        }
    }
}

static void choose_samples(struct sampler *sampler, const struct vec3 *kept, size_t kept_count)
{
    struct vertex *vertices = sampler->vertices;
    uint32_t count = (uint32_t)sampler->fine.points.count;
    for (uint32_t i = 0; i < count; i++) {
        vertices[i].rank = rank_of(sampler, i);
    }
    for (uint32_t i = 0; i < count; i++) {
        for (size_t k = 0; k < kept_count; k++) {
            const struct vec3 *point = &sampler->fine.points.items[i];
            vertices[i].kept |=
                point->x == kept[k].x && point->y == kept[k].y && point->z == kept[k].z;
        }
        if (vertices[i].kept) {
            claim(sampler, i);
        }
    }
    for (enum rank rank = 0; rank < RANK_COUNT; rank++) {
        for (uint32_t i = 0; i < count; i++) {
            sampler->next.count = 0;
            if (vertices[i].rank == rank) {
                ARRAY_PUSH(sampler->next, i);
            }
            for (size_t k = 0; k < sampler->next.count; k++) {
                if (isinf(vertices[sampler->next.items[k]].distance)) {
                    claim(sampler, sampler->next.items[k]);
                }
            }
        }
    }
}

static uint32_t add_vertex(struct sampler *sampler, uint32_t index, struct soup *out)
{
    struct vertex *vertex = &sampler->vertices[index];
    if (!vertex->number) {
        struct vec3 normal = {0};
        for (size_t i = 0; i < vertex->count; i++) {
            normal = vec3_add(normal, soup_area(&sampler->fine, corners_around(sampler, index, i)));
        }
        ARRAY_PUSH(out->points, sampler->fine.points.items[index]);
        ARRAY_PUSH(out->normals, vec3_unit(normal));
        vertex->number = (uint32_t)out->points.count;
    }
    return vertex->number - 1;
}

static void add_triangle(struct sampler *sampler, const uint32_t corners[3], struct soup *out)
{
    struct soup_triangle triangle;
    for (size_t i = 0; i < 3; i++) {
        triangle.corners[i] = add_vertex(sampler, corners[i], out);
    }
    ARRAY_PUSH(out->triangles, triangle);
}

static void connect_samples(struct sampler *sampler, struct soup *out)
{
    struct vertex *vertices = sampler->vertices;
    struct soup meetings = {0};
    ARRAY_EACH (sampler->fine.triangles, triangle) {
        uint32_t samples[3];
        for (size_t i = 0; i < 3; i++) {
            samples[i] = vertices[triangle->corners[i]].sample;
        }
        if (samples[0] != samples[1] && samples[1] != samples[2] && samples[2] != samples[0]) {
            ARRAY_PUSH(meetings.triangles,
                       (struct soup_triangle){{samples[0], samples[1], samples[2]}});
        }
    }
    refine_drop_repeats(&meetings, true);
    ARRAY_EACH (meetings.triangles, triangle) {
        add_triangle(sampler, triangle->corners, out);
        for (size_t i = 0; i < 3; i++) {
            vertices[triangle->corners[i]].placed = true;
        }
    }
    soup_finish(&meetings);
    // Pieces that are smaller or thinner than a cell get as many fine triangles as their area
    // earns.
    double owed = 0, three_cells = 3 * sampler->spacing * sampler->spacing / PACKING;
    ARRAY_EACH (sampler->fine.triangles, triangle) {
        if (!vertices[vertices[triangle->corners[0]].sample].placed) {
            owed += vec3_length(soup_area(&sampler->fine, triangle->corners));
            if (owed > three_cells || out->triangles.count == 0) {
                add_triangle(sampler, triangle->corners, out);
                owed -= three_cells;
            }
        }
    }
    for (uint32_t i = 0; i < sampler->fine.points.count; i++) {
        if (vertices[i].kept) {
            add_vertex(sampler, i, out);
        }
    }
}

void remesh(const struct soup *soup, const struct vec3 *kept, size_t kept_count, struct soup *out)
{
    double area = 0, length = 0, longest = 0;
    ARRAY_EACH (soup->triangles, triangle) {
        area += vec3_length(soup_area(soup, triangle->corners));
        for (size_t i = 0; i < 3; i++) {
            double edge = vec3_length(vec3_sub(soup->points.items[triangle->corners[i]],
                                               soup->points.items[triangle->corners[(i + 1) % 3]]));
            length += edge;
            longest = fmax(longest, edge);
        }
    }
    struct sampler sampler = {
        .spacing = fmax(sqrt(PACKING * area / REMESH_VERTICES), longest / REMESH_VERTICES)};
    double step = fmax(sampler.spacing / STEPS_IN_A_CELL, length / MOST_CUTS);
    refine(soup, step > 0 ? step : 1, &sampler.fine);
    list_triangles(&sampler);
    choose_samples(&sampler, kept, kept_count);
    *out = (struct soup){0};
    connect_samples(&sampler, out);
    free(sampler.open.items);
    free(sampler.next.items);
    free(sampler.around);
    free(sampler.vertices);
    soup_finish(&sampler.fine);
}
