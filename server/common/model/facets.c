// Triangles that are sampled by area propose planes and vote on them. Only the winners are measured
// against the whole mesh, which keeps the cost linear.
#include "common/model/facets.h"

#include <float.h>
#include <string.h>

#define SMALLEST_SHARE 0.015 // Of the mesh's area.
#define SMALLEST_VOTE 0.0035 // Four samples, where the smallest facet can expect fifteen.
#define NORMAL_SPREAD 0.02   // Radians between samples that may vote together.
#define ROUNDING (3 * FLT_EPSILON)

enum { SAMPLES = 1024, MAX_CANDIDATES = 96 };

struct triangle {
    struct vec3 corners[3];
};

struct sample {
    struct triangle triangle;
    struct vec3 normal;
    double key;  // Alike for parallel triangles, whatever their winding.
    double vote; // Its share of the mesh's area; 0 once it has voted.
};

struct neighbour {
    double distance;
    struct sample *sample;
};

struct candidate {
    struct model_facet plane;
    double tolerance; // What the corners that fixed the plane leave open.
    double share;
    size_t number;
};

static struct triangle triangle_at(const struct builder_mesh *mesh, size_t index)
{
    struct triangle triangle;
    for (size_t i = 0; i < 3; i++) {
        size_t vertex = mesh->triangles[3 * index + i];
        triangle.corners[i] = vec3_from_floats(&mesh->positions[3 * vertex]);
    }
    return triangle;
}

static struct vec3 area_vector(struct vec3 a, struct vec3 b, struct vec3 c)
{
    return vec3_cross(vec3_sub(b, a), vec3_sub(c, a));
}

static struct vec3 triangle_area_vector(const struct triangle *triangle)
{
    return area_vector(triangle->corners[0], triangle->corners[1], triangle->corners[2]);
}

static struct vec3 absolute(struct vec3 v)
{
    return (struct vec3){fabs(v.x), fabs(v.y), fabs(v.z)};
}

// How far rounding may have moved the corners along `normal`. Coordinates that run along the plane
// count only up to the mesh's extent, or gentle terrain in map coordinates would pass for flat.
static double rounding_of(const struct triangle *triangle, struct vec3 normal, double extent)
{
    double across = 0, largest = 0;
    for (size_t i = 0; i < 3; i++) {
        struct vec3 size = absolute(triangle->corners[i]);
        across = MAX(across, vec3_dot(size, absolute(normal)));
        largest = MAX(MAX(largest, size.x), MAX(size.y, size.z));
    }
    return ROUNDING * MAX(across, MIN(largest, extent));
}

static double distance_from(const struct model_facet *plane, const struct triangle *triangle)
{
    double farthest = 0;
    for (size_t i = 0; i < 3; i++) {
        double distance = fabs(vec3_dot(plane->normal, triangle->corners[i]) - plane->offset);
        farthest = MAX(farthest, distance);
    }
    return farthest;
}

static bool lies_on(const struct candidate *candidate, const struct triangle *triangle,
                    double extent)
{
    double distance = distance_from(&candidate->plane, triangle);
    return distance <= candidate->tolerance ||
           distance <= rounding_of(triangle, candidate->plane.normal, extent);
}

static struct candidate plane_through(const struct triangle *basis, double extent)
{
    struct vec3 normal = vec3_unit(triangle_area_vector(basis));
    return (struct candidate){
        .plane = {.normal = normal, .offset = vec3_dot(normal, basis->corners[0])},
        .tolerance = rounding_of(basis, normal, extent)};
}

static bool is_axis(struct vec3 normal)
{
    return (normal.x != 0) + (normal.y != 0) + (normal.z != 0) == 1;
}

// Replaces a plane that is level within rounding by the exact one through its middle corner.
static void snap_to_axis(struct candidate *candidate, const struct triangle *basis)
{
    struct vec3 normal = candidate->plane.normal;
    struct vec3 axis = {round(normal.x) + 0.0, round(normal.y) + 0.0, round(normal.z) + 0.0};
    double a = vec3_dot(axis, basis->corners[0]), b = vec3_dot(axis, basis->corners[1]);
    double c = vec3_dot(axis, basis->corners[2]);
    struct model_facet exact = {.normal = axis, .offset = fmax(fmin(a, b), fmin(fmax(a, b), c))};
    if (is_axis(axis) && distance_from(&exact, basis) <= candidate->tolerance) {
        *candidate = (struct candidate){.plane = exact};
    }
}

// A small triangle fixes its plane poorly: the error at a point grows with the point's barycentric
// weights. Swapping the point for the corner of greatest weight widens the basis by that factor.
// Returns false, leaving `basis` alone, if the plane cannot pass through `triangle`.
static bool widen(struct triangle *basis, const struct triangle *triangle, double tolerance)
{
    struct triangle wider = *basis;
    for (size_t corner = 0; corner < 3; corner++) {
        struct vec3 point = triangle->corners[corner], area = triangle_area_vector(&wider);
        double square = vec3_dot(area, area), total = 0, greatest = square;
        size_t swapped = 3;
        for (size_t i = 0; i < 3; i++) {
            struct vec3 part =
                area_vector(point, wider.corners[(i + 1) % 3], wider.corners[(i + 2) % 3]);
            double weight = fabs(vec3_dot(part, area));
            total += weight;
            if (weight > greatest) {
                greatest = weight;
                swapped = i;
            }
        }
        double distance = fabs(vec3_dot(area, vec3_sub(point, wider.corners[0]))) / sqrt(square);
        if (!(distance <= tolerance * total / square)) {
            return false;
        }
        if (swapped < 3) {
            wider.corners[swapped] = point;
        }
    }
    *basis = wider;
    return true;
}

static int compare_neighbours(const void *left, const void *right)
{
    const struct neighbour *a = left, *b = right;
    return a->distance != b->distance ? ORDER_OF(a->distance, b->distance)
                                      : ORDER_OF(a->sample, b->sample);
}

// Fits a plane to the first sample and its like, nearest first, and collects their votes.
static struct candidate propose(struct sample *samples, size_t count, double extent,
                                struct neighbour *neighbours)
{
    const struct sample *seed = samples;
    struct triangle basis = seed->triangle;
    struct candidate candidate = plane_through(&basis, extent);
    size_t found = 0;
    for (size_t i = 0; i < count && samples[i].key <= seed->key + NORMAL_SPREAD; i++) {
        double cosine = fabs(vec3_dot(seed->normal, samples[i].normal));
        struct triangle trial = basis;
        if (samples[i].vote > 0 && cosine >= cos(NORMAL_SPREAD) &&
            widen(&trial, &samples[i].triangle, candidate.tolerance)) {
            struct vec3 apart = vec3_sub(samples[i].triangle.corners[0], basis.corners[0]);
            neighbours[found++] =
                (struct neighbour){.distance = vec3_dot(apart, apart), .sample = &samples[i]};
        }
    }
    if (!is_axis(seed->normal)) {
        memory_sort(neighbours, found, sizeof *neighbours, compare_neighbours);
        for (size_t i = 0; i < found; i++) {
            widen(&basis, &neighbours[i].sample->triangle, candidate.tolerance);
        }
        candidate = plane_through(&basis, extent);
    }
    snap_to_axis(&candidate, &basis);
    for (size_t i = 0; i < found; i++) {
        if (lies_on(&candidate, &neighbours[i].sample->triangle, extent)) {
            candidate.share += neighbours[i].sample->vote;
            neighbours[i].sample->vote = 0;
        }
    }
    return candidate;
}

// Where a sample falls, as a share of the area. The jitter defeats regular patterns of triangles.
static double sample_point(size_t number)
{
    uint32_t bits = (uint32_t)(number + 1) * 0x9e3779b1u;
    bits = (bits ^ bits >> 15) * 0x85ebca6bu;
    return ((double)number + (bits ^ bits >> 13) / 0x1p32) / SAMPLES;
}

// A small mesh is sampled whole.
static size_t take_samples(const struct builder_mesh *mesh, const double *shares,
                           struct sample *samples)
{
    static const struct vec3 skew = {0.36, 0.48, 0.8};
    size_t count = 0, next = 0;
    double passed = 0;
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        double vote = shares[i];
        if (mesh->triangle_count > SAMPLES) {
            passed += shares[i];
            for (vote = 0; next < SAMPLES && sample_point(next) < passed; next++) {
                vote += 1.0 / SAMPLES;
            }
        }
        if (vote > 0) {
            struct triangle triangle = triangle_at(mesh, i);
            struct vec3 normal = vec3_unit(triangle_area_vector(&triangle));
            samples[count++] = (struct sample){.triangle = triangle,
                                               .normal = normal,
                                               .key = fabs(vec3_dot(normal, skew)),
                                               .vote = vote};
        }
    }
    return count;
}

static int compare_samples(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    return ORDER_OF(a->key, b->key);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->share != b->share ? ORDER_OF(b->share, a->share) : ORDER_OF(a->number, b->number);
}

// Returns the planes with most votes, best first, for the caller to free().
static struct candidate *elect(const struct builder_mesh *mesh, const double *shares, double extent,
                               size_t *count)
{
    size_t room = MIN(mesh->triangle_count, SAMPLES);
    struct sample *samples = memory_zeroed(room, sizeof *samples);
    struct neighbour *neighbours = memory_zeroed(room, sizeof *neighbours);
    struct candidate *candidates = memory_zeroed(room, sizeof *candidates);
    size_t sample_count = take_samples(mesh, shares, samples), found = 0;
    memory_sort(samples, sample_count, sizeof *samples, compare_samples);
    for (size_t i = 0; i < sample_count; i++) {
        if (samples[i].vote > 0) {
            candidates[found] = propose(samples + i, sample_count - i, extent, neighbours);
            candidates[found].number = found;
            found += candidates[found].share >= SMALLEST_VOTE;
        }
    }
    free(neighbours);
    free(samples);
    memory_sort(candidates, found, sizeof *candidates, compare_candidates);
    *count = MIN(found, MAX_CANDIDATES);
    return candidates;
}

// Returns each triangle's share of the area, for the caller to free().
static double *area_shares(const struct builder_mesh *mesh)
{
    double *shares = memory_zeroed(mesh->triangle_count, sizeof *shares), total = 0;
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        struct triangle triangle = triangle_at(mesh, i);
        shares[i] = vec3_length(triangle_area_vector(&triangle));
        total += shares[i];
    }
    for (size_t i = 0; total > 0 && i < mesh->triangle_count; i++) {
        shares[i] /= total;
    }
    return shares;
}

// Gives each triangle the number of the first candidate that it lies on, and recounts the shares.
static void measure(const struct builder_mesh *mesh, const double *shares, double extent,
                    struct candidate *candidates, size_t count, uint8_t *numbers)
{
    for (size_t number = 0; number < count; number++) {
        candidates[number].number = number;
        candidates[number].share = 0;
    }
    memset(numbers, MODEL_NO_FACET, mesh->triangle_count);
    for (size_t i = 0; count > 0 && i < mesh->triangle_count; i++) {
        struct triangle triangle = triangle_at(mesh, i);
        double loosest = rounding_of(&triangle, (struct vec3){1, 1, 1}, extent);
        for (struct candidate *candidate = candidates; candidate < candidates + count;
             candidate++) {
            double distance =
                vec3_dot(candidate->plane.normal, triangle.corners[0]) - candidate->plane.offset;
            if (fabs(distance) <= loosest + candidate->tolerance &&
                lies_on(candidate, &triangle, extent)) {
                candidate->share += shares[i];
                numbers[i] = candidate->number;
                break;
            }
        }
    }
}

size_t facets_find(const struct builder_mesh *mesh, double extent,
                   struct model_facet facets[MODEL_MAX_FACETS], uint8_t *triangle_facets)
{
    size_t count, kept = 0;
    double *shares = area_shares(mesh);
    struct candidate *candidates = elect(mesh, shares, extent, &count);
    measure(mesh, shares, extent, candidates, count, triangle_facets);
    memory_sort(candidates, count, sizeof *candidates, compare_candidates);

    uint8_t renumbered[UINT8_MAX + 1];
    memset(renumbered, MODEL_NO_FACET, sizeof renumbered);
    for (; kept < MIN(count, MODEL_MAX_FACETS) && candidates[kept].share >= SMALLEST_SHARE;
         kept++) {
        facets[kept] = candidates[kept].plane;
        renumbered[candidates[kept].number] = kept;
    }
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        triangle_facets[i] = renumbered[triangle_facets[i]];
    }
    free(candidates);
    free(shares);
    return kept;
}
