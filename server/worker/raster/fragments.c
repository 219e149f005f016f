// Puts the fragments of blended surfaces in the order in which they are blended.
#include "worker/raster/kernels.h"

enum { FEW = 32, MOST_COINCIDING = 16 }; // Up to FEW, insertion is the faster sort.

// Which primitive a triangle became depends on the instruction set, so that is not compared.
static int compare_fragments(const void *left, const void *right, void *context)
{
    const struct raster_fragment *a = left, *b = right;
    const struct raster_band *band = context;
    const uint32_t *items = band->items.items, *triangles = band->triangles.items;
    return a->nearness != b->nearness ? ORDER_OF(a->nearness, b->nearness)
           : items[a->primitive] != items[b->primitive]
               ? ORDER_OF(items[a->primitive], items[b->primitive])
               : ORDER_OF(triangles[a->primitive], triangles[b->primitive]);
}

// Of surfaces that coincide, the later object's is on top.
static bool belongs_under(const struct raster_band *band, const struct raster_view *view,
                          struct raster_fragment a, struct raster_fragment b)
{
    struct draw_item *const *items = view->items.items;
    return fabsf(a.nearness - b.nearness) <= RASTER_PRECISION / 4 * fabsf(a.nearness) &&
           item_order(items[band->items.items[a.primitive] - 1],
                      items[band->items.items[b.primitive] - 1]) < 0;
}

static void sort_sample(struct raster_band *band, const struct raster_view *view,
                        struct raster_fragment *fragments, size_t count)
{
    if (count > FEW) {
        qsort_r(fragments, count, sizeof *fragments, compare_fragments, band);
    }
    for (int by_object = count > FEW; by_object < 2; by_object++) {
        const size_t reach = by_object ? MOST_COINCIDING : FEW;
        for (size_t next = 1; next < count; next++) {
            struct raster_fragment moved = fragments[next];
            size_t i = next;
            for (; i > 0 && next - i < reach &&
                   (by_object ? belongs_under(band, view, moved, fragments[i - 1])
                              : compare_fragments(&moved, &fragments[i - 1], band) < 0);
                 i--) {
                fragments[i] = fragments[i - 1];
            }
            fragments[i] = moved;
        }
    }
}

void fragments_sort(struct raster_band *band, const struct raster_view *view)
{
    ARRAY_RESIZE(band->fragments, band->unsorted.count);
    if (band->unsorted.count == 0) {
        return;
    }
    size_t samples = band->nearness.count;
    ARRAY_RESIZE(band->starts, samples + 2);
    uint32_t *starts = memset(band->starts.items, 0, band->starts.count * sizeof *starts);
    ARRAY_EACH (band->unsorted, fragment) {
        starts[fragment->sample + 2]++;
    }
    for (size_t i = 2; i < samples + 2; i++) {
        starts[i] += starts[i - 1];
    }
    ARRAY_EACH (band->unsorted, fragment) {
        band->fragments.items[starts[fragment->sample + 1]++] = *fragment;
    }
    for (size_t first = 0, end; first < band->fragments.count; first = end) {
        end = starts[band->fragments.items[first].sample + 1];
        if (end - first > 1) {
            sort_sample(band, view, band->fragments.items + first, end - first);
        }
    }
}
