#include "worker/trace/packet.h"

#include "worker/bvh/walk.h"
#include "worker/plan/coplanar.h"

SIMD_INLINE void begin_walk(struct bvh_walk *walk, const struct packet *packet)
{
    const real3 start = dnarrowed(packet->origin[0], packet->origin[1]),
                along = dnarrowed(packet->direction[0], packet->direction[1]);
    bvh_aim(walk, (vfloat[]){start.x, start.y, start.z}, (vfloat[]){along.x, along.y, along.z},
            NARROWED(packet->from[h]), NARROWED(packet->to[h]));
}

// In the frame of the item's mesh. Each ray's `to` is its nearest hit, once it has one.
struct mesh_walk {
    struct bvh_walk walk;
    const struct draw_item *item;
    struct packet packet;
    vhalf triangles[2]; // Those of the hits; -1 for none.
};

static unsigned keep_solid(const struct mesh_walk *mesh, uint32_t triangle, const vhalf weights[3],
                           unsigned lanes)
{
    EACH_LANE (lane, lanes) {
        unsigned i = lane % HALF_LANES;
        double sum = weights[0][i] + weights[1][i] + weights[2][i];
        const double barycentrics[] = {weights[0][i] / sum, weights[1][i] / sum,
                                       weights[2][i] / sum};
        if (!material_is_solid(&mesh->item->material, mesh->item->mesh, triangle, barycentrics)) {
            lanes &= ~(1u << lane);
        }
    }
    return lanes;
}

// Neighbours work out the very same product for the edge that they share, so no ray slips between.
SIMD_INLINE void meet_triangle(struct mesh_walk *mesh, uint32_t triangle, const struct vec3 p[3],
                               unsigned lanes, int half)
{
    struct packet *packet = &mesh->packet;
    const double3 origin = packet->origin[half], direction = packet->direction[half];
    const double3 a = dsub(dsplat(p[0]), origin), b = dsub(dsplat(p[1]), origin),
                  c = dsub(dsplat(p[2]), origin);
    const vhalf weights[] = {ddot(direction, dcross(b, c)), ddot(direction, dcross(c, a)),
                             ddot(direction, dcross(a, b))};
    unsigned front = hbits((weights[0] <= 0) & (weights[1] <= 0) & (weights[2] <= 0), half);
    unsigned back = hbits((weights[0] >= 0) & (weights[1] >= 0) & (weights[2] >= 0), half);
    lanes &= mesh->item->one_sided ? front & ~back : front ^ back;
    if (!lanes) {
        return;
    }
    const double3 normal = dsplat(vec3_cross(vec3_sub(p[1], p[0]), vec3_sub(p[2], p[0])));
    const vhalf range = ddot(normal, a) / ddot(normal, direction), to = packet->to[half];
    // The later triangle wins a tie, in whatever order they come.
    lanes &=
        hbits((range >= packet->from[half]) &
                  ((range < to) | ((range == to) & (mesh->triangles[half] < (double)triangle))),
              half);
    if (lanes && material_has_holes(&mesh->item->material)) {
        lanes = keep_solid(mesh, triangle, (vhalf[]){weights[0], weights[1], weights[2]}, lanes);
    }
    const vhalf_mask won = hmask(lanes, half);
    packet->to[half] = hselect(won, range, to);
    mesh->triangles[half] = hselect(won, hsplat(triangle), mesh->triangles[half]);
}

static void visit_triangles(struct bvh_walk *walk, const uint32_t *leaf, uint32_t count,
                            unsigned lanes)
{
    struct mesh_walk *mesh = (struct mesh_walk *)walk;
    for (uint32_t i = 0; i < count; i++) {
        struct vec3 p[3];
        mesh_corners(mesh->item->mesh, leaf[i], walk->stretch, p);
        EACH_HALF(h)
        {
            if (lanes >> h * HALF_LANES & ((1u << HALF_LANES) - 1)) {
                meet_triangle(mesh, leaf[i], p, lanes, h);
            }
        }
    }
    bvh_limit(walk, NARROWED(mesh->packet.to[h]));
}

struct frame_walk {
    struct bvh_walk walk;
    struct tracer *tracer;
    const struct portal_row *through;
    const struct packet *packet;
    vhalf to[2];
    struct packet_hits *hits;
    unsigned found;
};

// Returns the rays that meet it.
SIMD_INLINE unsigned cast_item(const struct frame_walk *frame, uint32_t place, unsigned lanes,
                               struct mesh_walk *mesh)
{
    const struct draw_item *item = mesh->item = &frame->tracer->list.items.items[place];
    const struct affine *to_mesh = tracer_prepare(frame->tracer, place);
    vhalf starts[2];
    EACH_HALF(h)
    {
        // Starting near the mesh keeps the numbers as small as it is.
        const double3 origin = frame->packet->origin[h], direction = frame->packet->direction[h];
        vhalf along = ddot(dsub(dsplat(item->centre), origin), direction);
        starts[h] =
            hselect(along > 4 * item->radius, along / ddot(direction, direction), hsplat(0));
        mesh->packet.origin[h] = dmoved(to_mesh, dadd(origin, dscale(direction, starts[h])));
        mesh->packet.direction[h] = dturned(to_mesh, direction);
        mesh->packet.from[h] = frame->packet->from[h] - starts[h];
        mesh->packet.to[h] = frame->to[h] - starts[h];
        mesh->triangles[h] = hsplat(-1);
    }
    begin_walk(&mesh->walk, &mesh->packet);
    mesh->walk.stretch = item->record->stretch;
    mesh->walk.from_point = false;
    mesh->walk.visit = visit_triangles;
    vec3_store(mesh->walk.guide, dlane(mesh->packet.direction, (unsigned)__builtin_ctz(lanes)));
    bvh_walk_tree(&mesh->walk, &item->mesh->tree.bvh, lanes);
    EACH_HALF(h)
    {
        mesh->packet.to[h] += starts[h];
    }
    return BITS_WHERE(mesh->triangles[h] >= 0);
}

static bool prevails(const struct frame_walk *frame, const struct mesh_walk *mesh, unsigned lane)
{
    const struct packet_hits *hits = frame->hits;
    const double range = LANE_OF(mesh->packet.to, lane), best = LANE_OF(hits->ranges, lane);
    if (fabs(range - best) > COPLANAR_SEARCH_M) {
        return range < best;
    }
    const struct surface_hit surfaces[] = {
        {mesh->item, item_normal(mesh->item, (uint32_t)LANE_OF(mesh->triangles, lane)), range},
        {hits->items[lane], item_normal(hits->items[lane], hits->triangles[lane]), best}};
    return coplanar_prevails(&surfaces[0], &surfaces[1], dlane(frame->packet->direction, lane));
}

// The tree has one item in each leaf, unless several lie in one place.
static void visit_items(struct bvh_walk *walk, const uint32_t *leaf, uint32_t count, unsigned lanes)
{
    struct frame_walk *frame = (struct frame_walk *)walk;
    struct packet_hits *hits = frame->hits;
    for (uint32_t i = 0; i < count; i++) {
        const struct instance *instance = frame->tracer->list.items.items[leaf[i]].instance;
        if (!portal_shows(frame->through, frame->tracer->frame->arena, instance->owner,
                          instance->reflection_only)) {
            continue;
        }
        struct mesh_walk mesh;
        unsigned won = cast_item(frame, leaf[i], lanes, &mesh);
        EACH_LANE (lane, won & frame->found) {
            won &= ~((unsigned)!prevails(frame, &mesh, lane) << lane);
        }
        EACH_LANE (lane, won) {
            hits->items[lane] = mesh.item;
            hits->triangles[lane] = (uint32_t)LANE_OF(mesh.triangles, lane);
        }
        EACH_HALF(h)
        {
            const vhalf reach = mesh.packet.to[h] + COPLANAR_SEARCH_M;
            hits->ranges[h] = hselect(hmask(won, h), mesh.packet.to[h], hits->ranges[h]);
            frame->to[h] = hselect(hmask(won, h) & (reach < frame->to[h]), reach, frame->to[h]);
        }
        frame->found |= won;
    }
    bvh_limit(walk, NARROWED(frame->to[h]));
}

unsigned packet_cast(struct tracer *tracer, const struct portal_row *through,
                     const struct packet *packet, unsigned lanes, struct packet_hits *hits)
{
    if (!lanes) {
        return 0;
    }
    struct frame_walk frame = {
        .walk = {.from_point = !camera_is_orthographic(tracer->camera), .visit = visit_items},
        .tracer = tracer,
        .through = through,
        .packet = packet,
        .to = {packet->to[0], packet->to[1]},
        .hits = hits};
    begin_walk(&frame.walk, packet);
    // Among faces that nearly coincide the order can matter, so it is the same for any packet.
    vec3_store(frame.walk.guide, dlane(frame.walk.from_point ? packet->origin : packet->direction,
                                       (unsigned)__builtin_ctz(lanes)));
    bvh_walk_tree(&frame.walk, tracer_index(tracer), lanes);
    return frame.found;
}

bool FOR_THIS_CPU(tracer_cast)(struct tracer *tracer, const struct ray *ray, double from, double to,
                               struct hit *hit)
{
    const struct packet packet = {.origin = {dsplat(ray->origin)},
                                  .direction = {dsplat(ray->direction)},
                                  .from = {hsplat(from)},
                                  .to = {hsplat(to)}};
    struct packet_hits hits = {0};
    bool found = packet_cast(tracer, NULL, &packet, 1, &hits);
    *hit = (struct hit){hits.items[0], hits.ranges[0][0]};
    return found;
}
