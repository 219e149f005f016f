#include "importer/bake/twin_polygons.h"

#include <string.h>

#include "core/base/random.h"
#include "importer/bake/polygon.h"

// Sums over the edges, which are the same whichever corner comes first.
struct outline {
    uint64_t forwards, backwards;
    size_t start; // The corner at which its twin would start too.
};

static uint64_t hash_corner(struct polygon polygon, size_t corner)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < 3; i++) {
        float value = polygon.positions[3 * (size_t)polygon.corners[corner] + i] + 0.0f; // Not -0.
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        hash = random_mix(hash + bits);
    }
    return hash;
}

static struct outline outline_of(struct polygon polygon)
{
    struct outline outline = {0};
    uint64_t previous = hash_corner(polygon, polygon.count - 1), least = UINT64_MAX;
    for (size_t i = 0; i < polygon.count; i++) {
        uint64_t corner = hash_corner(polygon, i);
        outline.forwards += random_mix(3 * previous + corner);
        outline.backwards += random_mix(3 * corner + previous);
        outline.start = corner < least ? i : outline.start;
        least = MIN(least, corner);
        previous = corner;
    }
    return outline;
}

static int compare_hashes(const void *left, const void *right)
{
    return ORDER_OF(*(const uint64_t *)left, *(const uint64_t *)right);
}

void twin_polygons_add(struct twin_polygons *twins, struct polygon polygon)
{
    if (polygon.count > 3) {
        ARRAY_PUSH(twins->outlines, outline_of(polygon).forwards);
    }
}

static bool has_outline(struct twin_polygons *twins, uint64_t hash)
{
    if (!twins->sorted) {
        ARRAY_SORT(twins->outlines, compare_hashes);
        twins->sorted = true;
    }
    return bsearch(&hash, twins->outlines.items, twins->outlines.count, sizeof hash,
                   compare_hashes);
}

void twin_polygons_cut(struct twin_polygons *twins, struct polygon polygon, uint32_t *triangles)
{
    size_t count = polygon.count;
    if (count == 3) {
        memcpy(triangles, (uint32_t[]){0, 1, 2}, sizeof(uint32_t[3]));
        return;
    }
    struct outline outline = outline_of(polygon);
    if (!has_outline(twins, outline.backwards)) {
        polygon_triangulate(polygon.positions, polygon.corners, count, triangles);
        return;
    }
    // One of the two is cut in reverse, and its triangles are then turned over again.
    size_t back = outline.forwards > outline.backwards;
    ARRAY_RESIZE(twins->places, count);
    ARRAY_RESIZE(twins->corners, count);
    uint32_t *places = twins->places.items;
    for (size_t i = 0; i < count; i++) {
        places[i] = (uint32_t)((outline.start + (back ? count - i : i)) % count);
        twins->corners.items[i] = polygon.corners[places[i]];
    }
    polygon_triangulate(polygon.positions, twins->corners.items, count, triangles);
    for (uint32_t *at = triangles; at < triangles + 3 * (count - 2); at += 3) {
        const uint32_t cut[] = {places[at[0]], places[at[1 + back]], places[at[2 - back]]};
        memcpy(at, cut, sizeof cut);
    }
}

void twin_polygons_finish(struct twin_polygons *twins)
{
    free(twins->outlines.items);
    free(twins->places.items);
    free(twins->corners.items);
}
