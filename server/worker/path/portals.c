// Takes paths through mirrors, portals and monitors, as labels/seen.c takes the labels' rays.
#include "worker/path/wave.h"
#include "worker/plan/portal_wear.h"

enum { MOST_MONITORS = 2, COUNTS = RAY_PORTAL - RAY_CROSSINGS };

// A portal in the scene's coordinates.
struct gate {
    const struct portal_row *row;
    struct portal_uniforms uniforms;
    float carry[3][4];
    float inwards[3];
};

static void put_affine(float rows[3][4], const struct instant *instant, struct affine to_world)
{
    const struct affine own = camera_relative(&instant->camera, &affine_identity, to_world);
    for (int i = 0; i < 12; i++) {
        rows[i / 4][i % 4] = (float)own.m[i / 4][i % 4];
    }
}

static void open_gate(const struct wave *wave, const struct portal_row *row, struct gate *gate)
{
    const struct instant *instant = wave->instant;
    gate->row = row;
    gate->uniforms = uniforms_for_portal(&(struct portal_texture){.row = row, .frame = row->frame},
                                         &instant->camera, wave->scene->snapshot->time);
    put_affine(gate->carry, instant, affine_multiply(&row->carry, &instant->camera.pose));
    vec3_store(gate->inwards, vec3_scale(affine_column(&row->frame, 2), -1));
}

// `own` is the point in the portal's frame, from -1 to 1.
static struct ray_lanes monitor_ray(const struct wave *wave, const struct gate *gate, real3 own)
{
    const struct camera *camera = (const void *)(wave->scene->arena + gate->row->camera);
    float pose[3][4];
    put_affine(pose, wave->instant, camera->pose);
    const real y = ((0.5f - 0.5f * own.y) * (float)camera->height - (float)(camera->cy + 0.5)) /
                   (float)camera->fy;
    const real x = ((0.5f + 0.5f * own.x) * (float)camera->width - (float)(camera->cx + 0.5) -
                    (float)camera->skew * y) /
                   (float)camera->fx;
    const bool parallel = camera_is_orthographic(camera);
    const real3 along = parallel ? real3(0.0f, 0.0f, 1.0f) : real3(x, y, 1.0f);
    const real length = vsqrt(dot3(along, along));
    return (struct ray_lanes){.origin = moved_by(pose, parallel ? real3(x, y, 0.0f) : splat3(0.0f)),
                              .direction = turned_by(pose, scale3(along, 1 / length)),
                              .from = (float)camera->near * length,
                              .to = (float)fmin(camera->far, gate->row->style.view_distance) *
                                    length};
}

// The range goes on counting along the unfolded path.
static struct ray_lanes carried_ray(const struct wave *wave, const struct gate *gate,
                                    const struct ray_lanes *ray, real range)
{
    const struct job *job = wave->scene->job;
    const struct portal_row *rows =
        (const void *)(wave->scene->arena + wave->scene->snapshot->portals);
    const bool clips =
        portal_clips(&gate->row->style, MAX(job->portal_tiers[gate->row - rows], TIER_LOW));
    const real per_depth = 1 / dot3(load3(gate->inwards), ray->direction);
    const real3 origin = moved_by(gate->carry, ray->origin);
    const real skin = (float)PORTAL_SKIN_M + 1e-6f * (range + vsqrt(dot3(origin, origin)));
    return (struct ray_lanes){
        .origin = origin,
        .direction = turned_by(gate->carry, ray->direction),
        .from = clips ? vfma(skin, per_depth, range) : vsplat((float)job->camera.near),
        .to = vmin(ray->to, vmad(per_depth, (float)gate->row->style.view_distance, range))};
}

static vint cross_gate(struct wave *wave, const struct gate *gate, struct path *path, real range,
                       vint lanes)
{
    const struct snapshot *snapshot = wave->scene->snapshot;
    const struct portal_row *rows = (const void *)(wave->scene->arena + snapshot->portals);
    const float *controls = gate->uniforms.controls;
    const bool monitor = gate->row->style.mode == PORTAL_MODE_MONITOR;
    const vint flags = path->ray.flags, crossings = flags >> RAY_CROSSINGS & 15,
               monitors = flags >> RAY_MONITORS & 3;
    lanes &= (dot3(load3(gate->inwards), path->ray.direction) > 0) &
             (monitor ? monitors < MOST_MONITORS : crossings < snapshot->max_bounces);

    const struct sobol point = wave_sobol(wave, path->slot);
    const real3 own =
        moved_by(gate->uniforms.to_own, mad3(path->ray.direction, range, path->ray.origin));
    const struct portal_wear wear = portal_wear_at(&gate->uniforms, own);
    const float exposure = wave->instant->lighting.ambient[3];
    real random[2], choice[2];
    // The controls scale a colour and add to it.
    const real3 added = portal_worn(&gate->uniforms, &wear, splat3(0.0f), exposure);
    const real3 kept = sub3(portal_worn(&gate->uniforms, &wear, splat3(1.0f), exposure), added);
    wave_add(wave, wave_place_of_light(path), lanes, mul3(added, path->throughput));
    path->throughput = select3(lanes, mul3(path->throughput, kept), path->throughput);
    wave_random(wave, point, USE_LENS, random);
    wave_random(wave, point, USE_PIXEL, choice);
    lanes &= choice[0] < controls[CONTROL_REFLECTIVITY];

    // They move a picture by shares of its side, which here is the surface's own.
    const real3 shift =
        scale3(mad3(on_disc(real3(0.0f, 0.0f, 1.0f), 1, random), wear.blur, wear.shift), 2.0f);
    const vint shifted = (shift.x != 0) | (shift.y != 0);
    struct path next = *path;
    if (monitor) {
        next.ray = monitor_ray(wave, gate, add3(own, shift));
    } else {
        struct ray_lanes ray = path->ray;
        if (vbits(lanes & shifted)) {
            const struct affine *frame = &gate->row->frame;
            real3 aside = splat3(0.0f);
            for (int i = 0; i < 2; i++) {
                aside =
                    mad3(real3((float)frame->m[0][i], (float)frame->m[1][i], (float)frame->m[2][i]),
                         i ? shift.y : shift.x, aside);
            }
            const real3 reach = mad3(ray.direction, range, aside);
            range = vselect(shifted, vsqrt(dot3(reach, reach)), range);
            ray.direction = select3(shifted, scale3(reach, 1 / range), ray.direction);
        }
        next.ray = carried_ray(wave, gate, &ray, range);
    }
    const vint counts = monitor ? (monitors + 1) << (RAY_MONITORS - RAY_CROSSINGS)
                                : (flags >> RAY_CROSSINGS & ((1 << COUNTS) - 1)) + 1;
    next.ray.flags = (flags & ((1 << RAY_CROSSINGS) - 1)) | counts << RAY_CROSSINGS |
                     (int32_t)(gate->row - rows + 1) << RAY_PORTAL;
    next.ray.chance = wave_chance(wave, point);
    next.throughput = mul3(next.throughput, mix3(splat3(1.0f), load3(gate->uniforms.tint),
                                                 vsplat(controls[CONTROL_TINT])));
    next.pdf = vsplat(0);
    next.medium = visplat(-1);
    planes_append(wave->next, &wave->next_count, &next, sizeof next, lanes);
    return lanes;
}

vint portals_cross(struct wave *wave, struct path *path, const struct contact *contact, vint lanes)
{
    vint crossed = {0};
    EACH_ITEM (item, own, contact->items, lanes) {
        const struct portal_row *row = wave->instant->items.items[item[0]].portal;
        if (row) {
            struct gate gate;
            open_gate(wave, row, &gate);
            crossed |= cross_gate(wave, &gate, path, contact->range, own);
        }
    }
    return crossed;
}
