// Splits by the surface area heuristic, over bins along the widest axis of the centres.
#include "worker/bvh/bvh.h"

#include "core/base/simd.h"

// Past this depth groups are halved as they lie, which bounds the walk's stack.
enum { BINS = 16, DEEPEST_CHOICE = 48 };

// The fourth lanes are unused.
struct extent {
    vfloat low, high;
};

struct group {
    uint32_t first, count;
    struct extent bounds, centres;
};

struct building {
    struct bvh *bvh;
    struct extent *extents; // Beside bvh->order.
    uint32_t leaf_size;
};

static const struct extent nothing = {{1e30f, 1e30f, 1e30f}, {-1e30f, -1e30f, -1e30f}};

static inline struct extent joined(struct extent a, struct extent b)
{
    return (struct extent){vmin(a.low, b.low), vmax(a.high, b.high)};
}

static inline float area_of(struct extent extent)
{
    vfloat size = extent.high - extent.low;
    return size[0] * size[1] + size[1] * size[2] + size[2] * size[0];
}

static struct group measure(const struct building *building, uint32_t first, uint32_t count)
{
    struct group group = {.first = first, .count = count, .bounds = nothing, .centres = nothing};
    for (const struct extent *at = building->extents + first; count > 0; at++, count--) {
        group.bounds = joined(group.bounds, *at);
        group.centres =
            joined(group.centres, (struct extent){at->low + at->high, at->low + at->high});
    }
    return group;
}

struct binning {
    int axis;
    float start, scale;
};

static inline int bin_of(struct binning binning, const struct extent *extent)
{
    float place =
        (extent->low[binning.axis] + extent->high[binning.axis] - binning.start) * binning.scale;
    return place > 0 ? (int)MIN(place, BINS - 1) : 0; // A deformed mesh may overflow to NaN.
}

// The first bin of the second half.
static int cheapest_cut(const struct extent *extents, uint32_t count, struct binning binning)
{
    struct extent bins[BINS], swept = nothing;
    uint32_t counts[BINS] = {0}, passed = 0;
    float after[BINS], least = INFINITY;
    for (int bin = 0; bin < BINS; bin++) {
        bins[bin] = nothing;
    }
    for (uint32_t i = 0; i < count; i++) {
        int bin = bin_of(binning, &extents[i]);
        bins[bin] = joined(bins[bin], extents[i]);
        counts[bin]++;
    }
    for (int bin = BINS - 1; bin > 0; bin--) {
        swept = joined(swept, bins[bin]);
        after[bin] = area_of(swept);
    }
    int cut = BINS / 2;
    swept = nothing;
    for (int bin = 1; bin < BINS; bin++) {
        swept = joined(swept, bins[bin - 1]);
        passed += counts[bin - 1];
        float cost = area_of(swept) * (float)passed + after[bin] * (float)(count - passed);
        if (cost < least) {
            least = cost;
            cut = bin;
        }
    }
    return cut;
}

// Returns how many things it put into the first half.
static uint32_t divide(const struct building *building, const struct group *group, int depth)
{
    vfloat spread = group->centres.high - group->centres.low;
    int axis = spread[0] >= MAX(spread[1], spread[2]) ? 0 : spread[1] >= spread[2] ? 1 : 2;
    if (!(spread[axis] > 1e-30f) || depth > DEEPEST_CHOICE) {
        return group->count / 2;
    }
    struct binning binning = {axis, group->centres.low[axis], BINS / spread[axis]};
    struct extent *extents = building->extents + group->first;
    uint32_t *order = building->bvh->order.items + group->first, kept = 0;
    int cut = cheapest_cut(extents, group->count, binning);
    for (uint32_t i = 0; i < group->count; i++) {
        struct extent extent = extents[i];
        uint32_t thing = order[i];
        extents[i] = extents[kept], order[i] = order[kept];
        extents[kept] = extent, order[kept] = thing;
        kept += bin_of(binning, &extent) < cut;
    }
    return kept > 0 && kept < group->count ? kept : group->count / 2;
}

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_CHOICE bounds it.
static uint32_t add_node(const struct building *building, struct group whole, int depth)
{
    struct group groups[4] = {whole};
    int count = 1;
    for (; count < 4; count++) {
        struct group *fullest = groups;
        for (int i = 1; i < count; i++) {
            fullest = groups[i].count > fullest->count ? &groups[i] : fullest;
        }
        if (fullest->count <= building->leaf_size) {
            break;
        }
        uint32_t half = divide(building, fullest, depth);
        groups[count] = measure(building, fullest->first + half, fullest->count - half);
        *fullest = measure(building, fullest->first, half);
    }
    struct bvh_node node = {0};
    uint32_t number = (uint32_t)building->bvh->nodes.count;
    ARRAY_PUSH(building->bvh->nodes, node);
    for (int lane = 0; lane < 4; lane++) {
        struct extent bounds = lane < count ? groups[lane].bounds : nothing;
        float margin = 0; // For the rounding of the boxes and of the walk.
        for (int axis = 0; axis < 3 && lane < count; axis++) {
            margin = MAX(margin, 1e-6f * MAX(fabsf(bounds.low[axis]), fabsf(bounds.high[axis])));
        }
        for (int axis = 0; axis < 3; axis++) {
            node.bounds[0][axis][lane] = bounds.low[axis] - margin;
            node.bounds[1][axis][lane] = bounds.high[axis] + margin;
        }
        bool leaf = groups[lane].count <= building->leaf_size;
        node.first[lane] = leaf ? groups[lane].first : add_node(building, groups[lane], depth + 1);
        node.count[lane] = leaf ? groups[lane].count : 0;
    }
    building->bvh->nodes.items[number] = node;
    return number;
}

void bvh_build(struct bvh *bvh, const struct bvh_box *boxes, size_t count, uint32_t leaf_size)
{
    bvh->nodes.count = 0;
    if (count == 0) {
        return;
    }
    struct building building = {bvh, memory_resize(NULL, count, sizeof(struct extent)), leaf_size};
    ARRAY_RESIZE(bvh->order, count);
    for (uint32_t i = 0; i < count; i++) {
        const float *low = boxes[i].low, *high = boxes[i].high;
        building.extents[i] =
            (struct extent){{low[0], low[1], low[2]}, {high[0], high[1], high[2]}};
        bvh->order.items[i] = i;
    }
    add_node(&building, measure(&building, 0, (uint32_t)count), 0);
    free(building.extents);
}

void bvh_finish(struct bvh *bvh)
{
    free(bvh->nodes.items);
    free(bvh->order.items);
    *bvh = (struct bvh){0};
}
