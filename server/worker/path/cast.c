#include "worker/path/cast.h"

#include "core/base/simd.h"
#include "worker/plan/coplanar.h"

#define PATH_SEARCH_M (40 * COPLANAR_COINCIDE_M)

// One packet. Embree's own record of the hits is not used, since the search goes on a little way
// past each, for faces that coincide with it.
struct casting {
    struct embree_query query;
    const struct path_scene *scene;
    const struct instant *instant;
    ray_plane *rays;
    int first;
    float limits[PACKET]; // How far each ray's search still goes.
    ray_plane *hits;
    int32_t *obstacles;
};

// A filter's rays and hits have each member N times over.
#define LANE_OF(type, all, count, member, i) \
    ((__typeof__(((struct type *)NULL)       \
                     ->member) *)(all))[offsetof(struct type, member) / 4 * (count) + (i)]
#define RAY_OF(args, member, i) LANE_OF(RTCRay, (args)->ray, (args)->N, member, i)
#define HIT_OF(args, member, i) LANE_OF(RTCHit, (args)->hit, (args)->N, member, i)

struct candidate_hit {
    unsigned lane;
    uint32_t item, triangle;
    float u, v, range;
    bool back;
};

static inline uint32_t word_at(const struct casting *casting, const float *plane, unsigned lane)
{
    uint32_t word;
    memcpy(&word, plane + casting->first + lane, sizeof word);
    return word;
}

static inline unsigned valid_lanes(const struct RTCFilterFunctionNArguments *args)
{
    unsigned lanes = 0, first = 0;
    for (; first + SIMD_LANES <= args->N; first += SIMD_LANES) {
        lanes |= vbits(viload(args->valid + first)) << first;
    }
    for (; first < args->N; first++) {
        lanes |= (unsigned)(args->valid[first] != 0) << first;
    }
    return lanes;
}

static inline struct candidate_hit candidate_at(const struct RTCFilterFunctionNArguments *args,
                                                unsigned i)
{
    const float facing = HIT_OF(args, Ng_x, i) * RAY_OF(args, dir_x, i) +
                         HIT_OF(args, Ng_y, i) * RAY_OF(args, dir_y, i) +
                         HIT_OF(args, Ng_z, i) * RAY_OF(args, dir_z, i);
    return (struct candidate_hit){.lane = RAY_OF(args, id, i),
                                  .item = HIT_OF(args, instID[0], i),
                                  .triangle = HIT_OF(args, primID, i),
                                  .u = HIT_OF(args, u, i),
                                  .v = HIT_OF(args, v, i),
                                  .range = RAY_OF(args, tfar, i),
                                  .back = facing > 0};
}

// Each surface turns the ray's chance by its own amount, so that their choices are independent. An
// object that is faded as a whole is one surface, as it is to a rasteriser.
__attribute__((noinline)) static bool is_there(const struct casting *casting,
                                               const struct candidate_hit *hit)
{
    const struct draw_item *drawn = &casting->instant->list.items.items[hit->item];
    const struct material *material = &casting->instant->items.items[hit->item].material;
    const double barycentrics[] = {1 - hit->u - hit->v, hit->u, hit->v};
    const float coverage = material_coverage(material, drawn->mesh, hit->triangle, barycentrics);
    const bool whole = material->even_alpha && drawn->record->emitter.count == 0;
    const uint32_t chance = word_at(casting, casting->rays[PLANE_CHANCE], hit->lane);
    uint32_t turn =
        (hit->item + (chance << 16)) * 0x9e3779b1u ^ (whole ? 0 : hit->triangle * 0x85ebca77u);
    turn = (turn ^ turn >> 15) * 0x2c1b3c6du;
    return (float)((chance + (turn ^ turn << 13)) >> 8) * 0x1p-24f < coverage;
}

static inline bool stops(const struct casting *casting, const struct candidate_hit *hit)
{
    const struct path_item *item = &casting->instant->items.items[hit->item];
    const uint32_t flags = word_at(casting, casting->rays[PLANE_FLAGS], hit->lane),
                   portal = flags >> RAY_PORTAL;
    if (hit->back && item->one_sided && (flags & (item->solid ? RAY_SEEN : RAY_BACKDROP))) {
        return false;
    }
    if (item->plain && portal == 0) {
        return true;
    }
    const struct path_scene *scene = casting->scene;
    const struct instance *instance = casting->instant->list.items.items[hit->item].instance;
    const struct portal_row *rows = (const void *)(scene->arena + scene->snapshot->portals);
    const bool lets_light_by =
        (flags & RAY_SHADOW) || ((flags & RAY_ROUGH) && !item->material.emits);
    return !(lets_light_by && !item->casts_shadows) &&
           portal_shows(portal > 0 ? &rows[portal - 1] : NULL, scene->arena, instance->owner,
                        instance->reflection_only) &&
           (!(item->material.cutout || item->material.blended) || is_there(casting, hit));
}

static struct vec3 vector_at(const struct casting *casting, int plane, unsigned lane)
{
    ray_plane *rays = casting->rays + plane;
    const int at = casting->first + (int)lane;
    return (struct vec3){rays[0][at], rays[1][at], rays[2][at]};
}

// In double precision, as labels have it. `hidden` is set if the ray meets a side that would not
// show from there: one that is not drawn, or the inside of glass.
static struct surface_hit exact_hit(const struct casting *casting, uint32_t item, uint32_t triangle,
                                    const struct ray *ray, bool *hidden)
{
    const struct draw_item *drawn = &casting->instant->list.items.items[item];
    const struct path_item *own = &casting->instant->items.items[item];
    struct vec3 corners[3];
    item_corners(drawn, triangle, corners);
    const struct vec3 normal = item_normal(drawn, triangle);
    const double facing = vec3_dot(normal, ray->direction);
    *hidden = facing > 0 && (own->one_sided || own->solid);
    return (struct surface_hit){drawn, normal,
                                vec3_dot(normal, vec3_sub(corners[0], ray->origin)) / facing};
}

__attribute__((noinline)) static bool prevails(const struct casting *casting,
                                               const struct candidate_hit *hit)
{
    const uint32_t item = word_at(casting, casting->hits[HIT_ITEM], hit->lane);
    const uint32_t triangle = word_at(casting, casting->hits[HIT_TRIANGLE], hit->lane);
    const struct ray ray = {vector_at(casting, PLANE_ORIGIN, hit->lane),
                            vector_at(casting, PLANE_DIRECTION, hit->lane)};
    bool hidden[2];
    const struct surface_hit own = exact_hit(casting, hit->item, hit->triangle, &ray, &hidden[0]);
    const struct surface_hit held = exact_hit(casting, item, triangle, &ray, &hidden[1]);
    if (!coplanar_coincide(&own, &held, ray.direction)) {
        return own.range < held.range;
    }
    return hidden[0] != hidden[1]    ? hidden[1]
           : own.item != held.item   ? coplanar_order(own.item, held.item) > 0
           : own.range != held.range ? own.range < held.range
                                     : hit->triangle > triangle;
}

static void keep_nearest(const struct RTCFilterFunctionNArguments *args)
{
    struct casting *casting = (struct casting *)args->context;
    ray_plane *hits = casting->hits;
    EACH_LANE (i, valid_lanes(args)) {
        const struct candidate_hit hit = candidate_at(args, i);
        const int at = casting->first + (int)hit.lane;
        const float reach = hit.range * (1 + 1e-5f) + (float)PATH_SEARCH_M;
        if (!stops(casting, &hit) || (word_at(casting, hits[HIT_ITEM], hit.lane) != UINT32_MAX &&
                                      reach >= hits[HIT_RANGE][at] && !prevails(casting, &hit))) {
            args->valid[i] = 0;
            continue;
        }
        memcpy(&hits[HIT_ITEM][at], &hit.item, sizeof hit.item);
        memcpy(&hits[HIT_TRIANGLE][at], &hit.triangle, sizeof hit.triangle);
        hits[HIT_BARYCENTRICS][at] = hit.u;
        hits[HIT_BARYCENTRICS + 1][at] = hit.v;
        hits[HIT_RANGE][at] = hit.range;
        RAY_OF(args, tfar, i) = casting->limits[hit.lane] = MIN(reach, casting->limits[hit.lane]);
    }
}

static void keep_obstacles(const struct RTCFilterFunctionNArguments *args)
{
    const struct casting *casting = (const struct casting *)args->context;
    EACH_LANE (i, valid_lanes(args)) {
        const struct candidate_hit hit = candidate_at(args, i);
        if (!stops(casting, &hit)) {
            args->valid[i] = 0;
        } else if ((word_at(casting, casting->rays[PLANE_FLAGS], hit.lane) & RAY_STRAIGHT) &&
                   casting->instant->items.items[hit.item].transmission > 0) {
            casting->obstacles[casting->first + (int)hit.lane] = OBSTACLE_GLASS;
            args->valid[i] = 0;
        }
    }
}

// A ray that is not finite could send Embree anywhere.
static void load_packet(struct casting *casting, int count, struct RTCRay16 *packet,
                        int valid[PACKET])
{
    float *const fields[] = {packet->org_x, packet->org_y, packet->org_z, packet->dir_x,
                             packet->dir_y, packet->dir_z, packet->tnear, packet->tfar};
    float sizes[PACKET] = {0};
    for (int plane = 0; plane <= PLANE_TO; plane++) {
        memcpy(fields[plane], &casting->rays[plane][casting->first], sizeof packet->tfar);
        for (int i = 0; i < PACKET; i++) {
            sizes[i] += fabsf(fields[plane][i]);
        }
    }
    for (int i = 0; i < PACKET; i++) {
        valid[i] = -((casting->first + i < count) & (packet->tnear[i] < packet->tfar[i]) &
                     (sizes[i] < 1e17f));
        packet->id[i] = (unsigned)i;
        packet->mask[i] = UINT32_MAX;
        packet->time[i] = 0;
        packet->flags[i] = 0;
    }
#ifdef __aarch64__ // There, Embree follows even a ray that is not valid if it holds a NaN.
    for (int i = 0; i < PACKET; i++) {
        for (int plane = 0; !valid[i] && plane < PLANE_FROM; plane++) {
            fields[plane][i] = 0;
        }
    }
#endif
}

void cast_nearest(const struct path_scene *scene, const struct instant *instant, ray_plane *rays,
                  int count, bool coherent, ray_plane *hits)
{
    struct casting casting = {.query = {.filter = keep_nearest, .scene = instant->tree},
                              .scene = scene,
                              .instant = instant,
                              .rays = rays,
                              .hits = hits};
    struct RTCRayHit16 packet;
    _Alignas(64) int valid[PACKET];
    for (; casting.first < count; casting.first += PACKET) {
        load_packet(&casting, count, &packet.ray, valid);
        memcpy(casting.limits, packet.ray.tfar, sizeof casting.limits);
        memcpy(&hits[HIT_RANGE][casting.first], packet.ray.tfar, sizeof packet.ray.tfar);
        memset(&hits[HIT_ITEM][casting.first], 0xff, sizeof valid);
        memset(packet.hit.geomID, 0xff, sizeof packet.hit.geomID);
        embree_intersect(&casting.query, coherent, valid, &packet);
    }
}

void cast_shadows(const struct path_scene *scene, const struct instant *instant, ray_plane *rays,
                  int count, int32_t obstacles[WAVE_ROOM])
{
    struct casting casting = {
        .query = {.filter = instant->all_plain ? NULL : keep_obstacles, .scene = instant->tree},
        .scene = scene,
        .instant = instant,
        .rays = rays,
        .obstacles = obstacles};
    struct RTCRay16 packet;
    _Alignas(64) int valid[PACKET];
    memset(obstacles, OBSTACLE_NONE, (size_t)count * sizeof *obstacles);
    for (; casting.first < count; casting.first += PACKET) {
        load_packet(&casting, count, &packet, valid);
        embree_occluded(&casting.query, valid, &packet);
        for (int i = 0; i < PACKET; i++) {
            int32_t *obstacle = &obstacles[casting.first + i];
            *obstacle = valid[i] && packet.tfar[i] < 0 ? OBSTACLE_SOLID : *obstacle;
        }
    }
}

double cast_one(const struct path_scene *scene, const struct instant *instant,
                const struct ray *ray, double from, double to)
{
    ray_plane *planes = memory_aligned(RAY_PLANES * sizeof *planes);
    ray_plane *hits = memory_aligned(HIT_PLANES * sizeof *hits);
    const double values[] = {ray->origin.x,    ray->origin.y,    ray->origin.z, ray->direction.x,
                             ray->direction.y, ray->direction.z, from,          to};
    for (int plane = 0; plane <= PLANE_TO; plane++) {
        planes[plane][0] = (float)values[plane];
    }
    memcpy(planes[PLANE_FLAGS], &(uint32_t){RAY_SEEN | RAY_BACKDROP}, sizeof(uint32_t));
    cast_nearest(scene, instant, planes, 1, false, hits);
    const double range = hits[HIT_RANGE][0];
    free(planes);
    free(hits);
    return range;
}
