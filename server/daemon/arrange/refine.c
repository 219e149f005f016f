// A triangle becomes a ladder. Its longest edge is one rail, the other two are the other, and each
// rung is cut up like an edge. Halving edges instead would make a sliver into thousands of pieces.
#include "daemon/arrange/refine.h"

#include "common/model/weld.h"

struct line {
    ARRAY(uint32_t) vertices;
};

struct cutter {
    struct soup *out;
    double step;
    struct line rails[2], rungs[2];
};

static struct vec3 point_of(const struct cutter *cutter, const struct line *line, size_t place)
{
    return cutter->out->points.items[line->vertices.items[place]];
}

// The new points do not depend on the edge's direction, so that they can be welded.
static void extend(struct cutter *cutter, struct line *line, uint32_t to)
{
    struct vec3 a = point_of(cutter, line, line->vertices.count - 1);
    struct vec3 b = cutter->out->points.items[to];
    size_t pieces = (size_t)ceil(vec3_length(vec3_sub(b, a)) / cutter->step);
    bool forwards = a.x != b.x ? a.x < b.x : a.y != b.y ? a.y < b.y : a.z < b.z;
    struct vec3 start = forwards ? a : b, span = vec3_sub(forwards ? b : a, start);
    for (size_t i = 1; i < pieces; i++) {
        double share = (double)(forwards ? i : pieces - i) / (double)pieces;
        ARRAY_PUSH(line->vertices, (uint32_t)cutter->out->points.count);
        ARRAY_PUSH(cutter->out->points, vec3_add(start, vec3_scale(span, share)));
    }
    ARRAY_PUSH(line->vertices, to);
}

static void draw(struct cutter *cutter, struct line *line, uint32_t from, uint32_t to)
{
    line->vertices.count = 0;
    ARRAY_PUSH(line->vertices, from);
    extend(cutter, line, to);
}

// Of two lines that are walked side by side, the one whose next point is less far `along`.
static int lagging(const struct cutter *cutter, const struct line lines[2], const size_t at[2],
                   struct vec3 along)
{
    for (int side = 0; side < 2; side++) {
        if (at[side] + 1 == lines[side].vertices.count) {
            return !side;
        }
    }
    struct vec3 between =
        vec3_sub(point_of(cutter, &lines[0], at[0] + 1), point_of(cutter, &lines[1], at[1] + 1));
    return vec3_dot(between, along) > 0;
}

static size_t steps_along(const struct line lines[2])
{
    return lines[0].vertices.count + lines[1].vertices.count - 2;
}

static void fill_between_rungs(struct cutter *cutter)
{
    const struct line *rungs = cutter->rungs;
    struct vec3 along = vec3_sub(point_of(cutter, &rungs[1], rungs[1].vertices.count - 1),
                                 point_of(cutter, &rungs[1], 0));
    size_t at[2] = {0};
    for (size_t left = steps_along(rungs); left > 0; left--) {
        uint32_t a = rungs[0].vertices.items[at[0]], b = rungs[1].vertices.items[at[1]];
        int side = lagging(cutter, rungs, at, along);
        uint32_t c = rungs[side].vertices.items[++at[side]];
        if (a != b && b != c && c != a) {
            ARRAY_PUSH(cutter->out->triangles, (struct soup_triangle){{a, b, c}});
        }
    }
}

static void cut(struct cutter *cutter, const uint32_t corners[3])
{
    struct vec3 longest = {0};
    size_t first = 0;
    for (size_t i = 0; i < 3; i++) {
        const struct vec3 *points = cutter->out->points.items;
        struct vec3 edge = vec3_sub(points[corners[(i + 1) % 3]], points[corners[i]]);
        if (vec3_dot(edge, edge) > vec3_dot(longest, longest)) {
            longest = edge;
            first = i;
        }
    }
    uint32_t a = corners[first], b = corners[(first + 1) % 3], c = corners[(first + 2) % 3];
    struct line *rails = cutter->rails, *rungs = cutter->rungs;
    draw(cutter, &rails[0], a, b);
    draw(cutter, &rails[1], a, c);
    extend(cutter, &rails[1], b);
    draw(cutter, &rungs[1], a, a);
    size_t at[2] = {0};
    for (size_t left = steps_along(rails); left > 0; left--) {
        at[lagging(cutter, rails, at, longest)]++;
        struct line spare = rungs[0];
        rungs[0] = rungs[1];
        rungs[1] = spare;
        draw(cutter, &rungs[1], rails[0].vertices.items[at[0]], rails[1].vertices.items[at[1]]);
        fill_between_rungs(cutter);
    }
}

static void join_vertices(struct soup *mesh)
{
    ARRAY_EACH (mesh->points, point) {
        *point = vec3_add(*point, (struct vec3){0}); // Turns -0 into 0.
    }
    struct weld weld = weld_records(
        &(struct weld_column){.items = mesh->points.items, .size = sizeof(struct vec3)}, 1,
        mesh->points.count);
    for (size_t i = 0; i < weld.count; i++) {
        mesh->points.items[i] = mesh->points.items[weld.firsts[i]];
    }
    mesh->points.count = weld.count;
    ARRAY_EACH (mesh->triangles, triangle) {
        for (size_t i = 0; i < 3; i++) {
            triangle->corners[i] = weld.numbers[triangle->corners[i]];
        }
    }
    weld_finish(&weld);
}

void refine_drop_repeats(struct soup *mesh, bool cancel)
{
    if (!mesh->triangles.items) {
        return;
    }
    size_t count = mesh->triangles.count;
    struct soup_triangle *sorted = memory_zeroed(count, sizeof *sorted);
    int *windings = memory_zeroed(count, sizeof *windings);
    for (size_t i = 0; i < count; i++) {
        const uint32_t *c = mesh->triangles.items[i].corners;
        uint32_t low = MIN(c[0], MIN(c[1], c[2])), high = MAX(c[0], MAX(c[1], c[2]));
        sorted[i] = (struct soup_triangle){{low, c[0] ^ c[1] ^ c[2] ^ low ^ high, high}};
        windings[i] = (c[0] < c[1]) + (c[1] < c[2]) + (c[2] < c[0]) == 2 ? 1 : -1;
    }
    struct weld weld =
        weld_records(&(struct weld_column){.items = sorted, .size = sizeof *sorted}, 1, count);
    for (size_t i = 0; i < count; i++) {
        size_t first = weld.firsts[weld.numbers[i]];
        windings[first] += first == i ? 0 : windings[i];
    }
    mesh->triangles.count = 0;
    for (size_t i = 0; i < weld.count; i++) {
        const uint32_t *c = sorted[weld.firsts[i]].corners;
        int winding = windings[weld.firsts[i]];
        if (!cancel || winding % 2 != 0) {
            mesh->triangles.items[mesh->triangles.count++] =
                (struct soup_triangle){{c[0], c[1 + (winding < 0)], c[2 - (winding < 0)]}};
        }
    }
    weld_finish(&weld);
    free(windings);
    free(sorted);
}

void refine(const struct soup *soup, double step, struct soup *out)
{
    *out = (struct soup){0};
    ARRAY_EACH (soup->points, point) {
        ARRAY_PUSH(out->points, *point);
    }
    ARRAY_EACH (soup->triangles, triangle) {
        ARRAY_PUSH(out->triangles, *triangle);
    }
    join_vertices(out);
    refine_drop_repeats(out, false);
    struct soup coarse = {0};
    coarse.triangles = out->triangles;
    *out = (struct soup){.points = out->points};
    struct cutter cutter = {.out = out, .step = step};
    ARRAY_EACH (coarse.triangles, triangle) {
        cut(&cutter, triangle->corners);
    }
    soup_finish(&coarse);
    for (int side = 0; side < 2; side++) {
        free(cutter.rails[side].vertices.items);
        free(cutter.rungs[side].vertices.items);
    }
    join_vertices(out);
}
