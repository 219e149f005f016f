// The corners of the mask are linked into loops, with the mask on their right. The loops are then
// spliced into one, along the shortest tree that joins their corners. Bridges also keep to the
// edges of pixels, so that no pixel's centre is ever on the ring.
#include <string.h>

#include "worker/encode/mask.h"

#define NONE UINT32_MAX

struct corner {
    int x, y;         // From the corner of the mask's box.
    int across, down; // How far its two edges go.
    uint32_t next;
    uint32_t parent; // Leads to the one corner that stands for the loop.
};

// Something to sort: a corner, or a bridge between two.
struct entry {
    uint32_t key, from, to;
};

typedef ARRAY(struct entry) entry_list;

struct outline {
    int box[4];
    ARRAY(struct corner) corners;
    uint32_t *open; // For each y, the corner whose edge is running to the right.
    size_t loops;
};

static uint32_t add_corner(struct outline *outline, int x, int y)
{
    uint32_t index = (uint32_t)outline->corners.count;
    ARRAY_PUSH(outline->corners, (struct corner){.x = x, .y = y, .parent = NONE});
    return index;
}

// `second` is to the right of `first`, or below it.
static void add_edge(struct corner *corners, uint32_t first, uint32_t second, bool forwards)
{
    struct corner *a = &corners[first], *b = &corners[second];
    if (a->y == b->y) {
        a->across = b->x - a->x;
        b->across = -a->across;
    } else {
        a->down = b->y - a->y;
        b->down = -a->down;
    }
    corners[forwards ? first : second].next = forwards ? second : first;
}

// Where a column's runs begin and end, by turns, followed by a y that is below them all.
static const struct mask_run *read_column(const struct outline *outline, const struct mask_run *run,
                                          const struct mask_run *end, int x, int *ys)
{
    int count = 0;
    for (; run < end && run->column == outline->box[0] + x; run++) {
        int top = run->top - outline->box[1];
        if (count == 0 || ys[count - 1] != top) {
            ys[count] = top;
            count += 2;
        }
        ys[count - 1] = top + run->length;
    }
    ys[count] = INT32_MAX;
    return run;
}

// Adds the corners on the line between two columns, and the edges that end at them.
static void trace_line(struct outline *outline, int x, const int *left, const int *right)
{
    uint32_t upper = NONE;
    for (int l = 0, r = 0; left[l] != INT32_MAX || right[r] != INT32_MAX;) {
        if (left[l] == right[r] && l % 2 == r % 2) {
            l++;
            r++;
            continue;
        }
        bool closes = left[l] <= right[r];
        bool is_top = (closes ? l : r) % 2 == 0;
        int y = closes ? left[l++] : right[r++];
        uint32_t corner = add_corner(outline, x, y);
        if (closes) {
            add_edge(outline->corners.items, outline->open[y], corner, is_top);
        } else {
            outline->open[y] = corner;
        }
        if (upper != NONE) {
            add_edge(outline->corners.items, upper, corner, closes != is_top);
        }
        upper = upper == NONE ? corner : NONE;
    }
}

static void trace_loops(struct outline *outline, const struct mask *mask)
{
    size_t size = (size_t)outline->box[3] + 2;
    int *columns = memory_zeroed(2 * size, sizeof *columns);
    outline->open = memory_zeroed(size, sizeof *outline->open);
    columns[size] = INT32_MAX;
    const struct mask_run *run = mask->runs;
    for (int x = 0; x <= outline->box[2]; x++) {
        int *right = columns + x % 2 * size;
        run = read_column(outline, run, mask->runs + mask->count, x, right);
        trace_line(outline, x, columns + (x + 1) % 2 * size, right);
    }
    free(outline->open);
    free(columns);
    struct corner *corners = outline->corners.items;
    for (uint32_t first = 0; first < outline->corners.count; first++) {
        outline->loops += corners[first].parent == NONE;
        for (uint32_t at = first; corners[at].parent == NONE; at = corners[at].next) {
            corners[at].parent = first;
        }
    }
}

// A stable counting sort. No key is above `most`.
static void sort_entries(entry_list *entries, uint32_t most)
{
    uint32_t *starts = memory_zeroed(most + 2, sizeof *starts);
    struct entry *unsorted = memory_copy(entries->items, entries->count * sizeof *unsorted);
    for (size_t i = 0; i < entries->count; i++) {
        starts[unsorted[i].key + 1]++;
    }
    for (uint32_t key = 1; key <= most; key++) {
        starts[key] += starts[key - 1];
    }
    for (size_t i = 0; i < entries->count; i++) {
        entries->items[starts[unsorted[i].key]++] = unsorted[i];
    }
    free(unsorted);
    free(starts);
}

// A corner's place in one of four mirror images of the box.
static uint32_t mirrored(const struct outline *outline, uint32_t corner, int mirror, int axis)
{
    const struct corner *at = &outline->corners.items[corner];
    int y = mirror & 2 ? outline->box[3] - at->y : at->y;
    return (uint32_t)((mirror & 1) == axis ? at->x : y);
}

// The shortest tree needs only each corner's nearest neighbour in each of four octants. In the
// mirror image (u, v), that is the earlier corner with the greatest u + v whose v - u is no
// greater.
static void propose_bridges(const struct outline *outline, int mirror, entry_list *bridges)
{
    uint32_t span = (uint32_t)(outline->box[2] + outline->box[3]);
    entry_list order = {0};
    ARRAY_RESIZE(order, outline->corners.count);
    for (uint32_t i = 0; i < order.count; i++) {
        order.items[i] = (struct entry){.key = mirrored(outline, i, mirror, 1), .from = i};
    }
    sort_entries(&order, span);
    ARRAY_EACH (order, entry) {
        entry->key = mirrored(outline, entry->from, mirror, 0);
    }
    sort_entries(&order, span);

    // A Fenwick tree of maxima over v - u. Of two as near the earlier wins, or a piece could be
    // lost.
    uint64_t *best = memory_zeroed(span + 2, sizeof *best);
    for (uint32_t i = 0; i < order.count; i++) {
        uint32_t from = order.items[i].from, u = order.items[i].key;
        uint32_t v = mirrored(outline, from, mirror, 1);
        uint32_t place = (uint32_t)outline->box[2 + mirror % 2] + v - u + 1;
        uint64_t nearest = 0, own = (uint64_t)(u + v) << 32 | (NONE - i);
        for (uint32_t node = place; node > 0; node &= node - 1) {
            nearest = MAX(nearest, best[node]);
        }
        for (uint32_t node = place; node <= span + 1; node += node & -node) {
            best[node] = MAX(best[node], own);
        }
        uint32_t to = nearest ? order.items[NONE - (uint32_t)nearest].from : from;
        if (outline->corners.items[to].parent != outline->corners.items[from].parent) {
            ARRAY_PUSH(*bridges, (struct entry){u + v - (uint32_t)(nearest >> 32), from, to});
        }
    }
    free(best);
    free(order.items);
}

static uint32_t loop_of(struct corner *corners, uint32_t at)
{
    while (corners[at].parent != at) {
        at = corners[at].parent = corners[corners[at].parent].parent;
    }
    return at;
}

static int overlap(int edge, int way)
{
    return (edge < 0) == (way < 0) ? MIN(abs(edge), abs(way)) : 0;
}

// Goes from `from` by way of the elbow to where `to` is, and on as `to` did.
static void add_crossing(struct outline *outline, uint32_t from, int x, int y, struct corner to)
{
    uint32_t elbow = add_corner(outline, x, y), landing = add_corner(outline, to.x, to.y);
    outline->corners.items[from].next = elbow;
    outline->corners.items[elbow].next = landing;
    outline->corners.items[landing].next = to.next;
}

// Some readers draw bridges as lines, so the elbow goes where more of the bridge is on the loops.
static void add_bridge(struct outline *outline, uint32_t from, uint32_t to)
{
    struct corner a = outline->corners.items[from], b = outline->corners.items[to];
    bool across_first = overlap(a.across, b.x - a.x) + overlap(b.down, a.y - b.y) >
                        overlap(a.down, b.y - a.y) + overlap(b.across, a.x - b.x);
    int x = across_first ? b.x : a.x, y = across_first ? a.y : b.y;
    add_crossing(outline, from, x, y, b);
    add_crossing(outline, to, x, y, a);
}

static void join_loops(struct outline *outline)
{
    entry_list bridges = {0};
    for (int mirror = 0; mirror < 4; mirror++) {
        propose_bridges(outline, mirror, &bridges);
    }
    sort_entries(&bridges, (uint32_t)(outline->box[2] + outline->box[3]));
    ARRAY_EACH (bridges, bridge) {
        struct corner *corners = outline->corners.items;
        uint32_t a = loop_of(corners, bridge->from), b = loop_of(corners, bridge->to);
        if (a != b) {
            corners[MAX(a, b)].parent = MIN(a, b);
            add_bridge(outline, bridge->from, bridge->to);
        }
    }
    free(bridges.items);
}

static bool in_line(const int32_t *a, const int32_t *b, const int32_t *c)
{
    return (a[0] == b[0] && b[0] == c[0]) || (a[1] == b[1] && b[1] == c[1]);
}

// Leaves out points in line with their neighbours, even where the ring turns back: it encloses
// nothing there.
static void write_ring(const struct outline *outline, mask_ring *ring)
{
    ARRAY_RESERVE(*ring, 2 * outline->corners.count);
    int32_t *first = ring->items, *end = first;
    uint32_t at = 0;
    do {
        const struct corner *corner = &outline->corners.items[at];
        int32_t point[2] = {outline->box[0] + corner->x, outline->box[1] + corner->y};
        while (end - first >= 4 && in_line(end - 4, end - 2, point)) {
            end -= 2;
        }
        end = mempcpy(end, point, sizeof point);
        at = corner->next;
    } while (at != 0);
    while (end - first > 8) {
        if (in_line(end - 4, end - 2, first)) {
            end -= 2;
        } else if (in_line(end - 2, first, first + 2)) {
            first += 2;
        } else {
            break;
        }
    }
    ring->count = (size_t)(end - first);
    memmove(ring->items, first, ring->count * sizeof *first);
}

void mask_outline(const struct mask *mask, mask_ring *ring)
{
    ring->count = 0;
    struct outline outline = {0};
    mask_box(mask, outline.box);
    trace_loops(&outline, mask);
    if (outline.loops > 1) {
        join_loops(&outline);
    }
    if (outline.loops > 0) {
        write_ring(&outline, ring);
    }
    free(outline.corners.items);
}
