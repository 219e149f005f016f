// Light, both as a path meets it and as it is drawn for a shadow ray. Each of the two ways weighs
// itself against the other.
#include "worker/path/panorama_sampler.h"
#include "worker/path/wave.h"
#include "worker/plan/view_light.h"

#define FAR_AWAY 1e16f

// What a light gives a surface that faces it, over the density with which it was drawn.
struct light_sample {
    real3 towards, light;
    real3 ray; // Of its shadow, from the surface, as a unit vector and a range. That is 0 for none.
    real range;
    real pdf; // By solid angle; 0 if no path could meet it.
};

SIMD_INLINE real3 panorama_at(const struct wave *wave, real3 place)
{
    const struct sampler sampler = panorama_sampler(&wave->scene->panorama);
    return mul3(sampler_color_at(&sampler, place.x, place.y, 0),
                load3(wave->instant->lighting.tint));
}

SIMD_INLINE real panorama_density(const struct panorama_table *table, real3 place)
{
    const vint column =
        viclamp(vround(vfloor(place.x * PANORAMA_COLUMNS)), 0, PANORAMA_COLUMNS - 1);
    const vint row = viclamp(vround(vfloor(place.y * PANORAMA_ROWS)), 0, PANORAMA_ROWS - 1);
    return (real)vgather(table->densities, row * PANORAMA_COLUMNS + column);
}

// Glass bends the place in a photograph as it bends the ray.
static real3 photograph_at(const struct wave *wave, const struct path *path)
{
    const struct path_scene *scene = wave->scene;
    const struct background_uniforms *background = &scene->background;
    const float(*rows)[4] = wave->instant->from_camera, *mapping = background->mapping;
    real place[2];
    const real3 bent = sub3(path->ray.direction, camera_ray(wave, path->slot, place).direction);
    const vint refracted = ~has_flag(path->ray.flags, RAY_SEEN);
    for (int i = 0; i < 2; i++) {
        place[i] +=
            only_where(refracted, (float)scene->job->camera.fx *
                                      dot3(bent, real3(rows[0][i], rows[1][i], rows[2][i])));
        place[i] = vmad(place[i] + 0.5f, mapping[i], vsplat(mapping[2 + i]));
    }
    struct sampler sampler =
        sampler_of((const void *)(scene->arena + background->image), &background->sampling);
    sampler_use_mipmaps(&sampler, true);
    return sampler_color_at(&sampler, place[0], place[1],
                            vexp2(vsplat(2 * background->level - 2))[0]);
}

real3 lights_beyond(const struct wave *wave, const struct path *path, vint lanes)
{
    const struct path_scene *scene = wave->scene;
    const struct frame_uniforms *frame = &wave->instant->lighting;
    const struct background_uniforms *background = &scene->background;
    const vint backdrop = has_flag(path->ray.flags, RAY_BACKDROP);
    const real3 direction = turned_by(frame->to_environment, path->ray.direction);
    const bool surrounded =
        background->kind == BACKGROUND_PANORAMA || background->kind == BACKGROUND_SKY;
    real3 around = splat3(0.0f), shown = scale3(load3(background->color), frame->ambient[3]);
    if (scene->panorama.present && (surrounded || vbits(lanes & ~backdrop))) {
        const real3 place = panorama_place(direction);
        around = panorama_at(wave, place);
        if (scene->panorama.table) {
            around = scale3(
                around, power_heuristic(path->pdf, panorama_density(scene->panorama.table, place)));
        }
    }
    if (surrounded) {
        shown = background->kind == BACKGROUND_SKY
                    ? mad3(shown,
                           only_where(has_flag(path->ray.flags, RAY_SEEN),
                                      sun_disc(direction, load3(background->towards_sun))),
                           around)
                    : around;
    } else if (background->kind == BACKGROUND_PHOTO && vbits(lanes & backdrop)) {
        shown = scale3(photograph_at(wave, path), frame->ambient[3]);
    }
    return select3(backdrop, shown, add3(around, load3(frame->ambient)));
}

real3 lights_met(const struct wave *wave, const struct path *path, real range)
{
    const struct instant *instant = wave->instant;
    const struct ray_lanes *ray = &path->ray;
    real3 sum = splat3(0.0f);
    for (int i = 0; i < instant->lighting.light_count; i++) {
        const struct light_uniforms *light = &instant->lighting.lights[i];
        const struct lamp *lamp = &instant->lamps[i];
        if (lamp->type != LIGHT_AREA) {
            continue;
        }
        const real3 apart = sub3(load3(light->position), ray->origin),
                    axis = load3(light->direction);
        const real cosine = dot3(axis, ray->direction), reach = dot3(axis, apart) / cosine;
        const real3 aside = sub3(scale3(ray->direction, reach), apart);
        vint met = (cosine > 0) & (reach > ray->from) & ~has_flag(ray->flags, RAY_SEEN);
        met &= lamp->casts_shadows ? reach < range : path->passed == 0;
        for (int k = 0; k < 2; k++) {
            const real3 side = load3(lamp->sides[k]);
            met &= vabs(dot3(aside, side)) <= 0.5f * dot3(side, side);
        }
        const float area = light->position[3];
        const real whole = wave_range_to_light(wave, path, reach);
        const real weight = power_heuristic(path->pdf, whole * whole / (area * cosine));
        sum = mad3(load3(light->color), only_where(met, weight * ((float)M_PI / area)), sum);
    }
    return sum;
}

SIMD_INLINE struct light_sample draw_lamp(const struct light_uniforms *light,
                                          const struct lamp *lamp, real3 point,
                                          const real random[2])
{
    struct light_sample sample = {0};
    real3 apart = sub3(load3(light->position), point);
    real strength;
    if (lamp->type == LIGHT_AREA) {
        apart = mad3(load3(lamp->sides[0]), random[0] - 0.5f,
                     mad3(load3(lamp->sides[1]), random[1] - 0.5f, apart));
        strength = inverse_square_falloff(apart);
        sample.towards = scale3(apart, vsqrt(strength));
        strength *= vmax(dot3(load3(light->direction), sample.towards), vsplat(0));
        sample.pdf = 1 / (light->position[3] * strength);
    } else {
        strength = light_reaching(light, lamp->type, point, &sample.towards);
    }
    sample.ray = sample.towards;
    sample.range = lamp->type == LIGHT_SUN ? vsplat(FAR_AWAY) : vsqrt(dot3(apart, apart));
    if (lamp->classic) {
        const struct classic_light *spot = lamp->classic;
        strength = classic_spot(
            sample.towards, sample.range, scale3(load3(light->direction), -1.0f),
            vsin(vsplat((90 - spot->cutoff_deg) * ((float)M_PI / 180))),
            vsplat(spot->cutoff_deg < 180 ? spot->exponent : 0), load3(spot->attenuation));
    }
    if (lamp->blur > 0) {
        const real3 aside = on_disc(sample.towards, lamp->blur, random);
        sample.ray =
            normalize3(lamp->type == LIGHT_SUN ? add3(sample.towards, aside) : add3(apart, aside));
    }
    sample.range = lamp->casts_shadows ? sample.range * 0.9999f : vsplat(0);
    sample.light = scale3(load3(light->color), (float)M_PI * strength);
    return sample;
}

// One of them, by what each would give. Talbot and others, "Importance Resampling", 2005.
SIMD_INLINE struct light_sample draw_lamps(const struct wave *wave, const struct vertex *vertex,
                                           real pick, const real random[2])
{
    const struct instant *instant = wave->instant;
    const struct light_uniforms *lights = instant->lighting.lights;
    const real3 point = vertex->surface->position;
    struct light_sample chosen = draw_lamp(lights, instant->lamps, point, random);
    real total = {0}, own = {0};
    for (int i = 0; i < instant->lighting.light_count && instant->lighting.light_count > 1; i++) {
        const struct light_sample sample =
            i == 0 ? chosen : draw_lamp(&lights[i], &instant->lamps[i], point, random);
        const real cosine = dot3(vertex->bsdf->base.normal, sample.towards);
        const real reach = vselect(vertex->bsdf->glass + vertex->bsdf->coating > 0,
                                   vabs(cosine) + 0.1f, vmax(cosine, vsplat(0)));
        const real weight = luminance(sample.light) * reach;
        total += weight;
        const real share = only_where(weight > 0, weight / total);
        const vint taken = pick < share;
        pick =
            vmin(vselect(taken, pick / share, (pick - share) / (1 - share)), vsplat(0.99999994f));
        lanes_merge(&chosen, &sample, sizeof chosen, taken);
        own = vselect(taken, weight, own);
    }
    if (instant->lighting.light_count > 1) {
        chosen.light = scale3(chosen.light, only_where(own > 0, total / own));
    }
    return chosen;
}

// The first of `count` sums from `first` on that is above `*random`, which then becomes a new
// random number. The last sum is 1.
SIMD_INLINE vint draw_from(const float *sums, vint first, int count, real *random)
{
    vint at = first;
    for (int left = count; left > 1; left -= left / 2) {
        at += (left / 2) & ((real)vgather(sums, at + (left / 2 - 1)) <= *random);
    }
    const real low = only_where(at > first, (real)vgather(sums, vimax(at - 1, first)));
    *random = vclamp((*random - low) / ((real)vgather(sums, at) - low), 0, 0.99999994f);
    return at - first;
}

SIMD_INLINE struct light_sample draw_panorama(const struct wave *wave, real random[2])
{
    const struct panorama_table *table = wave->scene->panorama.table;
    const float(*rows)[4] = wave->instant->lighting.to_environment;
    const vint row = draw_from(table->row_sums, visplat(0), PANORAMA_ROWS, &random[0]);
    const vint column =
        draw_from(table->column_sums[0], row * PANORAMA_COLUMNS, PANORAMA_COLUMNS, &random[1]);
    const float step = (float)M_PI / PANORAMA_ROWS;
    const real top = vsin(1.57079633f - vto_float(row) * step),
               bottom = vsin(1.57079633f - vto_float(row + 1) * step);
    const real3 own = panorama_direction((vto_float(column) + random[1]) / PANORAMA_COLUMNS,
                                         vfma(bottom - top, random[0], top));
    struct light_sample sample = {
        .towards =
            mad3(load3(rows[0]), own.x, mad3(load3(rows[1]), own.y, scale3(load3(rows[2]), own.z))),
        .range = vsplat(FAR_AWAY),
        .pdf = (real)vgather(table->densities, row * PANORAMA_COLUMNS + column)};
    sample.ray = sample.towards;
    sample.light =
        scale3(panorama_at(wave, panorama_place(own)), only_where(sample.pdf > 0, 1 / sample.pdf));
    return sample;
}

// Where the emitter is cut out or blended, it gives that much less.
static real emitter_alpha(const struct instant *instant, const struct contact *contact, vint lanes)
{
    real alpha = vsplat(1);
    EACH_LANE (lane, instant->all_plain ? 0 : vbits(lanes)) {
        const struct material *material = &instant->items.items[contact->items[lane]].material;
        const struct mesh *mesh = instant->list.items.items[contact->items[lane]].mesh;
        const float u = contact->barycentrics[0][lane], v = contact->barycentrics[1][lane];
        alpha[lane] = material_coverage(material, mesh, (uint32_t)contact->triangles[lane],
                                        (double[]){1 - u - v, u, v});
    }
    return alpha;
}

SIMD_INLINE struct light_sample draw_emitter(struct wave *wave, const struct vertex *vertex,
                                             real pick, real random[2])
{
    const struct instant *instant = wave->instant;
    const vint emitters =
        draw_from(instant->emitter_sums.items, visplat(0), (int)instant->emitters.count, &pick);
    struct contact contact = {0};
    EACH_ITEM (number, own, emitters, vertex->lanes) {
        const struct emitter_mesh *emitter = &instant->emitters.items[number[0]];
        real rest = random[0];
        contact.triangles |=
            own & draw_from(emitter->area_sums, visplat(0), (int)emitter->triangles, &rest);
        contact.items |= own & (int32_t)emitter->item;
        random[0] = vselect(own, rest, random[0]);
    }
    const real root = vsqrt(random[0]);
    contact.barycentrics[0] = root * random[1];
    contact.barycentrics[1] = root - contact.barycentrics[0];
    // Its side is known only once its place is.
    struct surface surface;
    surface_at(wave, &contact, vertex->lanes, real3(0.267f, 0.535f, 0.802f), vsplat(0), true,
               &surface);
    const real3 apart = sub3(surface.position, vertex->surface->position);
    const real range = vsqrt(dot3(apart, apart));
    struct light_sample sample = {.towards = scale3(apart, 1 / range)};
    const real facing = dot3(surface.plane, sample.towards);
    const vint lit = ~(surface.one_sided & (surface.back ^ (facing > 0))) & (vabs(facing) > 1e-4f);
    sample.ray = sample.towards;
    sample.pdf = surface.density * range * range / vabs(facing);
    sample.light = scale3(surface.emitted,
                          only_where(lit & (sample.pdf > 0),
                                     emitter_alpha(instant, &contact, vertex->lanes) / sample.pdf));
    // The shadow ray starts off its own surface, and must stop short of this one.
    const real clearance = surface.offset + vertex->surface->offset;
    sample.range = vmax(range * 0.9999f - clearance / vabs(facing), vsplat(0));
    return sample;
}

SIMD_INLINE void queue_shadow(struct wave *wave, const struct vertex *vertex,
                              enum light_class class, const struct light_sample *sample)
{
    const struct path_scene *scene = wave->scene;
    const struct surface *surface = vertex->surface;
    const vint flags = vertex->path->ray.flags,
               through = dot3(vertex->bsdf->base.normal, sample->towards) < 0;
    const struct scattering scattering =
        bsdf_evaluate(vertex->bsdf, sample->towards, sample->pdf == 0);
    const real3 light =
        scale3(mul3(mul3(sample->light, scattering.value), vertex->path->throughput),
               power_heuristic(sample->pdf, scattering.pdf));
    // No path can find a point of light through smooth glass, so its shadow rays go straight
    // through. That is smoother for any light, where caustics may be given up.
    const vint straight = scene->exact ? (sample->pdf == 0) | (sample->range == 0) : visplat(-1);
    const vint inwards = surface->solid & (through ^ surface->back); // The path itself goes on.
    vint spare = straight & has_flag(flags, RAY_ROUGH);
    if (class == FROM_PANORAMA && !scene->lighting.environment.shown) {
        spare |= has_flag(flags, RAY_BACKDROP);
    }
    const vint guided = has_flag(flags, RAY_GUIDED);
    const real grazing = saturate(1 - 4 * dot3(surface->plane, sample->ray));
    const struct shadow_ray shadow = {
        .ray = {.origin = mad3(surface->bulge, only_where(~through & (sample->pdf == 0), grazing),
                               surface_exit(surface, through)),
                .direction = sample->ray,
                .to = sample->range,
                .flags = RAY_SHADOW | (straight & ~inwards & RAY_STRAIGHT),
                .chance = vertex->chance},
        .light = wave_limit(wave, flags, light),
        .sheen_share =
            only_where3(~guided, select3(vertex->guides, sheen_share(&scattering), splat3(1.0f))),
        .slot = vertex->path->slot,
        .indirect = guided};
    planes_append(wave->shadows[class], &wave->shadow_counts[class], &shadow, sizeof shadow,
                  vertex->lanes & (peak_of(shadow.light) > 1e-7f) &
                      ~(spare & vertex->clear & through));
}

void lights_draw(struct wave *wave, const struct vertex *vertex)
{
    const struct instant *instant = wave->instant;
    const struct lamp *first = instant->lamps;
    real picks[2] = {0}, random[2] = {0};
    if (instant->lighting.light_count > 1 || instant->emitters.count > 1) {
        wave_random(wave, vertex->point, USE_PICK, picks);
    }
    for (enum light_class class = 0; class < LIGHT_CLASSES; class ++) {
        if (!(class == FROM_LAMPS      ? instant->lighting.light_count > 0
              : class == FROM_PANORAMA ? wave->scene->panorama.table != NULL
                                       : instant->emitters.count > 0)) {
            continue;
        }
        if (class != FROM_LAMPS || instant->lighting.light_count > 1 || first->type == LIGHT_AREA ||
            first->blur > 0) {
            wave_random(wave, vertex->point, USE_LIGHT + class, random);
        }
        const struct light_sample sample =
            class == FROM_LAMPS      ? draw_lamps(wave, vertex, picks[0], random)
            : class == FROM_PANORAMA ? draw_panorama(wave, random)
                                     : draw_emitter(wave, vertex, picks[1], random);
        queue_shadow(wave, vertex, class, &sample);
    }
}
