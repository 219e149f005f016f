#include "worker/labels/flow.h"

#include "core/base/team.h"
#include "worker/labels/block.h"
#include "worker/labels/counterpart.h"
#include "worker/plan/coplanar.h"
#include "worker/trace/packet.h"

// A point is seen if its own object is met no more than this many pixels' width before it.
#define OWN_SURFACE_PIXELS 0.5
#define ROUNDING_PIXELS (1.0 / 256)

enum { KEPT_COUNTERPARTS = 32 };

struct flowing {
    const struct visibility_buffer *visibility;
    struct tracer *other;
    float *flow;
    uint8_t *visible;
    struct surface_lens lens;
    bool linear, wraps; // The other lens is; and both are whole panoramas.
};

// How a vector of one item's triangles move.
struct movement {
    vint instances, triangles; // The first is 0 in lanes that mean nothing.
    struct {
        double3 corner, gradients[2];
        double3 shifts[3];  // Of that corner, and of the edges from it.
        double3 normals[2]; // Here and there.
    } halves[2];
};

struct strip {
    const struct flowing *flowing;
    struct movement movement; // That of the last block.
    struct counterpart counterparts[KEPT_COUNTERPARTS];
};

// A block's points in the other state.
struct arrivals {
    double3 points[2];
    unsigned drawn; // Those whose same side is drawn there.
    uint32_t ids[SIMD_LANES];
};

// A terrain's `triangles` are all the same.
static void measure_movement(struct movement *movement, struct counterpart *counterpart,
                             const struct frame *frame, vint triangles)
{
    struct surface_mesh here, there;
    struct vec3 ground[3] = {0};
    const bool same = counterpart->item.mesh == counterpart->of->mesh;
    surface_gather(counterpart->of->mesh, triangles, &here);
    if (counterpart->terrain) {
        counterpart_on_ground(counterpart, frame, (uint32_t)triangles[0], ground);
    } else if (!same) {
        surface_gather(counterpart->item.mesh, triangles, &there);
    }
    EACH_HALF(h)
    {
        struct surface_triangles from = surface_place(counterpart->of, here.corners, h), to;
        if (counterpart->terrain) {
            to.corner = dsplat(ground[0]);
            to.edges[0] = dsplat(vec3_sub(ground[1], ground[0]));
            to.edges[1] = dsplat(vec3_sub(ground[2], ground[0]));
            to.normal = dcross(to.edges[0], to.edges[1]);
        } else {
            to = surface_place(&counterpart->item, same ? here.corners : there.corners, h);
        }
        surface_gradients(&from, movement->halves[h].gradients);
        movement->halves[h].corner = from.corner;
        movement->halves[h].shifts[0] = dsub(to.corner, from.corner);
        movement->halves[h].shifts[1] = dsub(to.edges[0], from.edges[0]);
        movement->halves[h].shifts[2] = dsub(to.edges[1], from.edges[1]);
        movement->halves[h].normals[0] = from.normal;
        movement->halves[h].normals[1] = to.normal;
    }
}

// Leaves out points that a hole has opened under, and specks that have become others.
static unsigned keep_lasting(const struct counterpart *counterpart, const struct block *block,
                             vhalf weights[2][2], unsigned lanes)
{
    EACH_LANE (lane, lanes) {
        const uint32_t triangle = (uint32_t)block->triangles[lane];
        const double b = LANE_OF(weights[0], lane), c = LANE_OF(weights[1], lane);
        if (counterpart_has_wrapped(counterpart, triangle) ||
            (counterpart->has_other_holes &&
             !material_is_solid(&counterpart->item.material, counterpart->item.mesh, triangle,
                                (double[]){1 - b - c, b, c}))) {
            lanes &= ~(1u << lane);
        }
    }
    return lanes;
}

// Moves the points of the item in lane `first`, and returns their lanes.
SIMD_INLINE unsigned move_item(struct strip *strip, const struct block *block,
                               const struct surface_points *at, int first, struct arrivals *out)
{
    const struct flowing *flowing = strip->flowing;
    const uint32_t instance = (uint32_t)block->instances[first];
    const struct draw_item *item = visibility_item(flowing->visibility, instance);
    struct counterpart *counterpart = &strip->counterparts[instance % KEPT_COUNTERPARTS];
    struct movement *movement = &strip->movement;
    if (!counterpart->of || counterpart->of != item) {
        counterpart_find(item, flowing->other, counterpart);
    }
    vint own = block->instances == (int32_t)instance, triangles = block->triangles & own;
    if (counterpart->terrain) {
        triangles = visplat(block->triangles[first]);
        own &= block->triangles == triangles;
    }
    if (vbits(own &
              ((movement->instances != block->instances) | (movement->triangles != triangles)))) {
        movement->instances = block->instances & own;
        movement->triangles = triangles;
        measure_movement(movement, counterpart, flowing->other->frame, triangles);
    }
    const unsigned lanes = vbits(own);
    const bool parallel = camera_is_orthographic(flowing->other->camera);
    unsigned was_front = item->mirrored ? SIMD_ALL : 0,
             is_front = counterpart->item.mirrored ? SIMD_ALL : 0;
    vhalf weights[2][2];
    EACH_HALF(h)
    {
        const double3 *shifts = movement->halves[h].shifts, *normals = movement->halves[h].normals;
        double3 apart = dsub(at->point[h], movement->halves[h].corner), shift = shifts[0];
        for (int k = 0; k < 2; k++) {
            weights[k][h] = ddot(movement->halves[h].gradients[k], apart);
            shift = dadd(shift, dscale(shifts[k + 1], weights[k][h]));
        }
        const double3 point = dadd(at->point[h], shift);
        out->points[h] = dselect(hmask(lanes, h), point, out->points[h]);
        was_front ^= hbits(ddot(normals[0], at->direction[h]) < 0, h);
        is_front ^= hbits((parallel ? normals[1].z : ddot(normals[1], point)) < 0, h);
    }
    if (flowing->visible && counterpart->shown) {
        unsigned drawn =
            lanes & ~(was_front ^ is_front) & (counterpart->loses_back ? is_front : SIMD_ALL);
        out->drawn |= counterpart->has_other_holes || item->record->emitter.count > 0
                          ? keep_lasting(counterpart, block, weights, drawn)
                          : drawn;
        vistore(out->ids, viselect(own, visplat((int32_t)item->record->id), viload(out->ids)));
    }
    return lanes;
}

// A point that has no image gets NaN.
SIMD_INLINE void project(const struct flowing *flowing, const double3 points[2], unsigned lanes,
                         vhalf columns[2], vhalf rows[2])
{
    const struct camera *camera = flowing->other->camera;
    EACH_HALF(h)
    {
        const vhalf z = camera_is_orthographic(camera) ? hsplat(1) : points[h].z, inverse = 1 / z;
        const vhalf x = points[h].x * inverse, y = points[h].y * inverse;
        const vhalf u = camera->cx + camera->fx * x + camera->skew * y,
                    v = camera->cy + camera->fy * y;
        const vhalf_mask known = (z > 0) & (u + v < INFINITY) & (u + v > -INFINITY);
        columns[h] = hselect(known, u, hsplat(NAN));
        rows[h] = hselect(known, v, hsplat(NAN));
    }
    EACH_LANE (lane, flowing->linear ? 0 : lanes) {
        double pixel[2];
        bool known = lens_project(camera, dlane(points, lane), pixel);
        LANE_OF(columns, lane) = known ? pixel[0] : NAN;
        LANE_OF(rows, lane) = known ? pixel[1] : NAN;
    }
}

// Whether the ray would still meet the triangle if it were moved by the driver's rounding.
static bool is_well_within(const struct camera *camera, const struct draw_item *item,
                           uint32_t triangle, struct vec3 direction)
{
    struct vec3 p[3];
    bool within = !material_has_holes(&item->material);
    item_corners(item, triangle, p);
    for (int k = 0; k < 3; k++) {
        struct vec3 edge = vec3_cross(p[k], p[(k + 1) % 3]);
        within &= fabs(vec3_dot(edge, direction)) * camera->fx * camera->fy >
                  ROUNDING_PIXELS * (fabs(edge.x) * camera->fy + fabs(edge.y) * camera->fx);
    }
    return within;
}

// Within rounding of a nearer outline, a rasteriser may see what a ray did not. Returns those of
// `lanes` that pass such an outline.
static unsigned slip_past(struct tracer *other, const struct packet *packet,
                          const struct packet_hits *hits, unsigned lanes)
{
    const struct camera *camera = other->camera;
    EACH_LANE (lane, lanes) {
        if (is_well_within(camera, hits->items[lane], hits->triangles[lane],
                           dlane(packet->direction, lane))) {
            lanes &= ~(1u << lane);
        }
    }
    unsigned stopped = lanes;
    for (int i = 0; i < 4 && stopped; i++) {
        struct packet aside = *packet;
        EACH_HALF(h)
        {
            aside.direction[h].x += (i & 1 ? ROUNDING_PIXELS : -ROUNDING_PIXELS) / camera->fx;
            aside.direction[h].y += (i & 2 ? ROUNDING_PIXELS : -ROUNDING_PIXELS) / camera->fy;
            aside.to[h] = (hits->ranges[h] + packet->to[h]) / 2;
        }
        stopped = packet_cast(other, NULL, &aside, stopped, &(struct packet_hits){0});
    }
    return lanes & ~stopped;
}

// Those of `lanes` whose points nothing covers.
SIMD_INLINE unsigned keep_uncovered(struct tracer *other, const struct arrivals *arrivals,
                                    unsigned lanes)
{
    const struct camera *camera = other->camera;
    const bool parallel = camera_is_orthographic(camera);
    const vhalf zero = {0};
    struct packet packet;
    vhalf ranges[2], pixels[2];
    EACH_HALF(h)
    {
        const double3 point = arrivals->points[h];
        ranges[h] = lens_is_wide(camera) ? dlength(point) : point.z;
        pixels[h] = (parallel ? zero + 1 : ranges[h]) * (1 / camera->fx);
        packet.origin[h] =
            parallel ? (double3){point.x, point.y, zero} : (double3){zero, zero, zero};
        packet.direction[h] =
            parallel ? (double3){zero, zero, zero + 1} : dscale(point, 1 / ranges[h]);
        packet.from[h] = hsplat(camera->near);
        packet.to[h] = ranges[h] * (1 + 1e-9) + 2 * COPLANAR_COINCIDE_M;
    }
    lanes &= BITS_WHERE((ranges[h] >= camera->near) & (ranges[h] <= camera->far));
    struct packet_hits hits = {0};
    unsigned covered = packet_cast(other, NULL, &packet, lanes, &hits);
    EACH_LANE (lane,
               covered & BITS_WHERE(ranges[h] - hits.ranges[h] <= OWN_SURFACE_PIXELS * pixels[h])) {
        covered &= ~((unsigned)(hits.items[lane]->record->id == arrivals->ids[lane]) << lane);
    }
    unsigned well_before = covered & BITS_WHERE(hits.ranges[h] < ranges[h] - 4 * pixels[h]);
    if (well_before && lens_is_plain(camera)) {
        covered &= ~slip_past(other, &packet, &hits, well_before);
    }
    return lanes & ~covered;
}

static void flow_block(struct strip *strip, int left, int top)
{
    const struct flowing *flowing = strip->flowing;
    const struct camera *camera = flowing->other->camera;
    const struct block block = block_at(flowing->visibility, left, top);
    const vint shows = block.instances != 0;
    vint flow[2] = {0};
    unsigned seen = 0;
    if (vbits(shows)) {
        vhalf ranges[2], columns[2], rows[2];
        struct surface_points at;
        block_ranges(flowing->visibility, &block, ranges);
        surface_points_at(&flowing->lens, block.columns, block.rows, ranges, &at);
        struct arrivals arrivals = {.points = {at.point[0], at.point[1]}};
        for (unsigned lanes = vbits(shows); lanes;) {
            lanes &= ~move_item(strip, &block, &at, __builtin_ctz(lanes), &arrivals);
        }
        project(flowing, arrivals.points, vbits(shows), columns, rows);
        seen =
            arrivals.drawn & BITS_WHERE((columns[h] >= -0.5) & (columns[h] < camera->width - 0.5) &
                                        (rows[h] >= -0.5) & (rows[h] < camera->height - 0.5));
        seen = seen ? keep_uncovered(flowing->other, &arrivals, seen) : 0;
        EACH_HALF(h)
        {
            columns[h] -= vwiden(vto_float(block.columns), h);
            rows[h] -= vwiden(vto_float(block.rows), h);
        }
        EACH_LANE (lane, flowing->wraps ? vbits(shows) : 0) {
            LANE_OF(columns, lane) = remainder(LANE_OF(columns, lane), camera->width);
        }
        flow[0] = shows & (vint)vnarrow(columns[0], columns[1]);
        flow[1] = shows & (vint)vnarrow(rows[0], rows[1]);
    }
    SIMD_SPILL(pixels, block.pixels);
    for (int i = 0; flowing->flow && i < SIMD_LANES; i++) {
        memcpy(flowing->flow + 2 * (size_t)pixels[i], (int32_t[]){flow[0][i], flow[1][i]},
               2 * sizeof(float));
    }
    for (int i = 0; flowing->visible && i < SIMD_LANES; i++) {
        flowing->visible[pixels[i]] = seen >> i & 1;
    }
}

static void flow_strip(void *context, int number, int member)
{
    (void)member;
    struct strip strip = {.flowing = context};
    const struct camera *camera = strip.flowing->visibility->camera;
    for (int top = number * STRIP_ROWS; top < MIN((number + 1) * STRIP_ROWS, camera->height);
         top += BLOCK_ROWS) {
        for (int left = 0; left < camera->width; left += BLOCK_COLUMNS) {
            flow_block(&strip, left, top);
        }
    }
}

static bool is_panorama(const struct camera *camera)
{
    return camera->lens.kind == LENS_EQUIRECTANGULAR &&
           fabs(2 * M_PI * camera->fx - camera->width) < 1e-3;
}

void FOR_THIS_CPU(flow_fill)(const struct visibility_buffer *visibility, struct tracer *other,
                             float *flow, uint8_t *visible)
{
    const struct camera *camera = visibility->camera;
    struct flowing flowing = {.visibility = visibility,
                              .other = other,
                              .flow = flow,
                              .visible = visible,
                              .lens = surface_lens_of(&visibility->rays),
                              .linear = lens_is_linear(other->camera),
                              .wraps = is_panorama(camera) && is_panorama(other->camera) &&
                                       camera->width == other->camera->width};
    team_run(block_strips(camera), flow_strip, &flowing);
}
