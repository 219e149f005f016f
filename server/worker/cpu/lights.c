// The light that a surface or the background sends to the camera. shading.glsl is its twin.
#include "worker/cpu/batch.h"

enum { SOFT_TAPS = 16 };

// A place in the frame of a light's camera.
struct shaded {
    real3 position, normal;
    real zoom, near, layer;
};

SIMD_INLINE struct shaded in_map(const struct map_uniforms *map, const struct packet *packet)
{
    return (struct shaded){moved_by(map->rows, packet->position),
                           turned_by(map->rows, packet->plain_normal), vsplat(map->lens[0]),
                           vsplat(map->lens[1]), vsplat(map->lens[2])};
}

// In texels, and in the map's own nearness.
struct shadow_lookup {
    real x, y, nearness, slopes[2];
    vint first; // Of its layer's texels.
    vint covered;
} __attribute__((aligned(4 * SIMD_LANES)));

// Percentage-closer filtering over `side` texels each way, with a box two texels wide if that is 3.
SIMD_INLINE real compare_texels(const struct shadow_maps *maps, const struct shadow_lookup *lookup,
                                real x, real y, int side)
{
    const float last = (float)(maps->size - side), spread = 0.5f * (float)(side - 2);
    real left = vclamp(vfloor(x - spread), 0, last), top = vclamp(vfloor(y - spread), 0, last);
    real across = x - spread - left, down = y - spread - top, lit = {0};
    real corner = vfma(left - lookup->x, lookup->slopes[0],
                       vfma(top - lookup->y, lookup->slopes[1], lookup->nearness));
    vint first = lookup->first + vround(top) * maps->size + vround(left);
#pragma GCC unroll 3
    for (int row = 0; row < side; row++) {
        vfloat texels[4];
        if (side == 2) {
            vgather2(maps->texels.items + row * maps->size, first, texels);
        } else {
            vgather4(maps->texels.items + row * maps->size, first, texels);
        }
        real start = vmad(lookup->slopes[1], (float)row, corner), sum = {0};
#pragma GCC unroll 3
        for (int i = 0; i < side; i++) {
            real weight = i == 0 ? 1 - across : i == side - 1 ? across : vsplat(1);
            sum += (real)((vint)weight & (vmad(lookup->slopes[0], (float)i, start) >= texels[i]));
        }
        lit = vfma(sum, row == 0 ? 1 - down : row == side - 1 ? down : vsplat(1), lit);
    }
    return lit * (side == 2 ? 1 : 0.25f);
}

static real filter_widely(const struct shadow_maps *maps, const struct shadow_lookup *lookup,
                          float radius, bool soft)
{
    float spiral[2][SOFT_TAPS];
    for (int i = 0; soft && i < SOFT_TAPS; i += SIMD_LANES) {
        real3 points = spiral_point(vto_float(vlanes() + i) + 0.5f, SOFT_TAPS);
        vstore(spiral[0] + i, points.x);
        vstore(spiral[1] + i, points.y);
    }
    real lit = {0};
    int taps = soft ? SOFT_TAPS : 4;
    for (int i = 0; i < taps; i++) {
        lit += compare_texels(maps, lookup,
                              lookup->x + radius * (soft    ? spiral[0][i]
                                                    : i & 1 ? 0.5f
                                                            : -0.5f),
                              lookup->y + radius * (soft    ? spiral[1][i]
                                                    : i & 2 ? 0.5f
                                                            : -0.5f),
                              2);
    }
    return lit / (float)taps;
}

// False if the light's maps cover none of the packet.
SIMD_INLINE bool find_in_map(const struct picture *picture, int number, const struct packet *packet,
                             struct shadow_lookup *lookup)
{
    vint covered = packet->used;
    const struct light_uniforms *light = &picture->lighting.lights[number];
    const struct light_kind kind = picture->lighting.lights[number].kind;
    const struct shadow_maps *maps = &picture->cpu->shadows;
    const float radius = light->color[3], size = (float)maps->size;
    const real texel = vsplat(1 / size), margin = (radius + 3) * texel;
    struct shaded place = in_map(&light->maps[0], packet);
    if (kind.type == LIGHT_POINT) {
        real face = shadow_face(place.position);
        place.position = on_shadow_face(place.position, face);
        place.normal = on_shadow_face(place.normal, face);
        place.layer += face;
    } else {
        covered &= shadow_holds(place.position, place.zoom, margin) > 0;
    }
    if (!vbits(covered)) {
        return false;
    }
    for (int map = 1; map < kind.maps; map++) { // A sun's go from the widest to the finest.
        struct shaded finer = in_map(&light->maps[map], packet);
        vint holds = shadow_holds(finer.position, finer.zoom, margin) > 0;
        place = (struct shaded){
            select3(holds, finer.position, place.position),
            select3(holds, finer.normal, place.normal), vselect(holds, finer.zoom, place.zoom),
            vselect(holds, finer.near, place.near), vselect(holds, finer.layer, place.layer)};
    }
    real3 lifted = shadow_lifted(place.position, place.normal, place.zoom, texel);
    real3 middle = shadow_place(lifted, place.zoom, place.near, texel);
    real3 slope = shadow_slope(lifted, place.normal, place.zoom, texel);
    *lookup = (struct shadow_lookup){.covered = covered,
                                     .x = vmad(middle.x, size, vsplat(-0.5f)),
                                     .y = vmad(middle.y, size, vsplat(-0.5f)),
                                     .nearness = middle.z / place.near,
                                     .slopes = {slope.x, slope.y},
                                     .first = vround(place.layer) * (maps->size * maps->size)};
    return true;
}

SIMD_INLINE real3 cube_level(const struct environment_cube *cube, vint face, real s, real t,
                             vint level)
{
    vint side = visplat(ENVIRONMENT_MAP_SIDE) >> level, row = side + 2;
    real half = 0.5f * vto_float(side), x = vfma(s, half, half + 0.5f),
         y = vfma(t, half, half + 0.5f);
    real left = vfloor(x), top = vfloor(y);
    vint first = vlookup(cube->starts, level) + (face * row + vround(top)) * row + vround(left);
    real3 corners[4];
    for (int i = 0; i < 4; i++) {
        vfloat parts[4];
        vgather4(cube->texels[i % 2], 4 * (i < 2 ? first : first + row), parts);
        corners[i] = (real3){parts[0], parts[1], parts[2]};
    }
    return mix3(mix3(corners[0], corners[1], x - left), mix3(corners[2], corners[3], x - left),
                y - top);
}

// The faces are as in cube.h.
static real3 environment_at(const struct environment_cube *cube, real3 v, real level)
{
    vint along_x = (vabs(v.x) >= vabs(v.y)) & (vabs(v.x) >= vabs(v.z));
    vint along_y = ~along_x & (vabs(v.y) >= vabs(v.z));
    real major = vselect(along_x, v.x, vselect(along_y, v.y, v.z)), inverse = 1 / major;
    real s =
        vclamp(vselect(along_x, -v.z, vselect(along_y, vturn(v.x, major), v.x)) * inverse, -1, 1);
    real t = vclamp(vselect(along_y, v.z, -vturn(v.y, major)) * inverse, -1, 1);
    vint face = 4 + 4 * along_x + 2 * along_y - (major < 0);
    level = vclamp(level, 0, ENVIRONMENT_MAP_LEVELS - 1);
    real3 finer = cube_level(cube, face, s, t, vround(vfloor(level)));
    real share = level - vfloor(level);
    return vbits(share > 0) ? mix3(finer, cube_level(cube, face, s, t, vround(vceil(level))), share)
                            : finer;
}

// Returns the share of light that gets from `point` to the camera.
SIMD_INLINE real add_fog(const struct picture *picture, real3 point, real3 *color)
{
    const struct frame_uniforms *frame = &picture->lighting;
    const real3 line = line_of_sight(picture, point);
    const real clear = fog_along(frame, sub3(point, line), line);
    *color = mix3(load3(frame->fog_color), *color, clear);
    return clear;
}

// Each is compiled apart, since a dielectric's three channels reflect alike.
enum gloss { MATT, DIELECTRIC, METALLIC };

// What lighting needs of a packet.
struct reflectance {
    real3 view, irradiance, radiance;
    real3 towards; // The light in hand, as is the next.
    real strength;
} __attribute__((aligned(64)));

SIMD_INLINE real3 diffuse_of(const struct packet *packet, enum gloss gloss)
{
    return gloss == METALLIC ? scale3(packet->base, 1 - packet->metalness) : packet->base;
}

SIMD_INLINE real3 f0_of(const struct packet *packet, enum gloss gloss)
{
    return gloss == METALLIC ? mix3(splat3(0.04f), packet->base, packet->metalness) : splat3(0.04f);
}

static void find_environment(const struct picture *picture, const struct shader *shader,
                             struct batch_of_packets *batch, struct reflectance *surfaces)
{
    const struct frame_uniforms *frame = &picture->lighting;
    const struct portal_texture *shown = shader->item->portal_texture;
    const bool glossy = shader->item->material.glossy;
    for (int i = 0; i < batch->count; i++) {
        surfaces[i].irradiance = surfaces[i].radiance = load3(frame->ambient);
        if (picture->environment) {
            real3 terms[9];
            for (int k = 0; k < 9; k++) {
                terms[k] = load3(frame->irradiance[k]);
            }
            real3 normal = turned_by(frame->to_environment, batch->packets[i].normal);
            surfaces[i].irradiance = add3(surfaces[i].irradiance, sh_irradiance(terms, normal));
        }
    }
    for (int i = 0; i < batch->count && glossy && picture->environment; i++) {
        const struct packet *packet = &batch->packets[i];
        surfaces[i].towards =
            turned_by(frame->to_environment,
                      dominant_direction(packet->normal, surfaces[i].view, packet->roughness));
    }
    for (int i = 0; i < batch->count && glossy && picture->environment; i++) {
        real3 color = environment_at(picture->environment, surfaces[i].towards,
                                     batch->packets[i].roughness * (ENVIRONMENT_MAP_LEVELS - 1));
        surfaces[i].radiance = add3(surfaces[i].radiance, mul3(load3(frame->tint), color));
    }
    for (int i = 0; i < batch->count && shown && !shown->row; i++) {
        portals_reflect(shader, batch->x, &batch->packets[i], &surfaces[i].radiance);
    }
}

// Returns a bit for each packet that the light reaches.
static unsigned find_light(const struct picture *picture, int number,
                           const struct batch_of_packets *batch, struct reflectance *surfaces)
{
    const struct light_uniforms *light = &picture->lighting.lights[number];
    const struct light_kind kind = picture->lighting.lights[number].kind;
    unsigned reached = 0;
    for (int i = 0; i < batch->count; i++) {
        const struct packet *packet = &batch->packets[i];
        real3 towards;
        real strength = light_reaching(light, kind.type, packet->position, &towards);
        surfaces[i].towards = towards;
        surfaces[i].strength = strength *= dot3(packet->normal, towards);
        reached |= (unsigned)!!vbits(packet->used & (strength > 0)) << i;
    }
    if (kind.maps > 0) {
        struct shadow_lookup lookups[BATCH];
        unsigned covered = 0;
        EACH_LANE (i, reached) {
            covered |= (unsigned)find_in_map(picture, number, &batch->packets[i], &lookups[i]) << i;
        }
        EACH_LANE (i, covered) {
            const struct shadow_maps *maps = &picture->cpu->shadows;
            const struct shadow_lookup *lookup = &lookups[i];
            real lit = light->color[3] == 1
                           ? compare_texels(maps, lookup, lookup->x, lookup->y, 3)
                           : filter_widely(maps, lookup, light->color[3], kind.soft);
            surfaces[i].strength *= vselect(lookup->covered, lit, vsplat(1));
            reached ^= (unsigned)!vbits(batch->packets[i].used & (surfaces[i].strength > 0)) << i;
        }
    }
    return reached;
}

SIMD_INLINE void illuminate(const struct picture *picture, const struct shader *shader,
                            enum gloss gloss, struct batch_of_packets *batch)
{
    struct reflectance surfaces[BATCH];
    const bool occluded = material_has_map(&shader->item->material, MODEL_SLOT_OCCLUSION);
    for (int i = 0; i < batch->count && gloss != MATT; i++) {
        real3 sight = batch->packets[i].sight;
        surfaces[i].view = scale3(sight, -1 / vsqrt(dot3(sight, sight)));
    }
    find_environment(picture, shader, batch, surfaces);
    for (int i = 0; i < batch->count; i++) {
        struct packet *packet = &batch->packets[i];
        const struct reflectance *surface = &surfaces[i];
        real3 diffuse = diffuse_of(packet, gloss);
        real3 color = gloss == MATT
                          ? mul3(diffuse, surface->irradiance)
                          : environment_brdf(diffuse, f0_of(packet, gloss), packet->roughness,
                                             saturate(dot3(packet->normal, surface->view)),
                                             surface->radiance, surface->irradiance);
        packet->color = color = occluded ? scale3(color, packet->occlusion) : color;
        if (picture->channels > CHANNEL_AMBIENT) {
            packet->albedo = diffuse;
            packet->ambient = luminance(color);
        }
    }
    for (int number = 0; number < picture->lighting.light_count; number++) {
        const float *color = picture->lighting.lights[number].color;
        EACH_LANE (i, find_light(picture, number, batch, surfaces)) {
            struct packet *packet = &batch->packets[i];
            const struct reflectance *surface = &surfaces[i];
            real3 reflected = gloss == MATT ? packet->base
                                            : brdf(diffuse_of(packet, gloss), f0_of(packet, gloss),
                                                   packet->roughness, packet->normal, surface->view,
                                                   surface->towards);
            packet->color = mad3(mul3(reflected, load3(color)), vmax(surface->strength, vsplat(0)),
                                 packet->color);
        }
    }
}

SIMD_INLINE bool has_metal(const struct batch_of_packets *batch)
{
    real most = {0};
    for (int i = 0; i < batch->count; i++) {
        most = vmax(batch->packets[i].metalness, most);
    }
    return vbits(most > 0);
}

void lights_shade(const struct picture *picture, const struct shader *shader,
                  struct batch_of_packets *batch)
{
    const struct material *material = &shader->item->material;
    const struct portal_texture *shown = shader->item->portal_texture;
    const float exposure = picture->lighting.ambient[3];
    const bool portal = shown && shown->row, shares = picture->channels > CHANNEL_AMBIENT;
    if (material->glossy && material->metalness > 0 && has_metal(batch)) {
        illuminate(picture, shader, METALLIC, batch);
    } else if (material->glossy) {
        illuminate(picture, shader, DIELECTRIC, batch);
    } else if (material->lit) {
        illuminate(picture, shader, MATT, batch);
    }
    if (material->lit && !material->emits && !portal && !picture->quality->fog.on && !shares) {
        return;
    }
    EACH_PACKET (packet, batch) {
        if (!material->lit) {
            packet->color = scale3(packet->base, exposure);
        }
        if (material->emits) {
            packet->color = mad3(packet->emitted, vsplat(exposure), packet->color);
        }
        if (portal) {
            portals_show(picture, shader, batch->x, packet);
        }
        real clear = picture->quality->fog.on ? add_fog(picture, packet->position, &packet->color)
                                              : vsplat(1);
        if (shares && material->lit && !portal) {
            packet->albedo = scale3(packet->albedo, clear);
            packet->ambient *= clear / vmax(luminance(packet->color), vsplat(1e-9f));
        } else if (shares) {
            packet->albedo = splat3(0.0f);
            packet->ambient = vsplat(0);
        }
    }
}

void lights_background(const struct picture *picture, struct batch_of_packets *batch)
{
    const struct frame_uniforms *frame = &picture->lighting;
    const struct background_uniforms *background = &picture->background;
    const float exposure = frame->ambient[3], *mapping = background->mapping;
    struct sampler sampler;
    float footprint = 0;
    if (background->kind != BACKGROUND_COLOR && background->kind != BACKGROUND_SKY) {
        sampler = sampler_of((const void *)(picture->frame->arena + background->image),
                             &background->sampling);
        sampler_use_mipmaps(&sampler, picture->quality->antialias != ANTIALIAS_NONE);
        footprint = vexp2(vsplat(2 * background->level))[0];
    }
    for (struct packet *packet = batch->packets; packet < batch->packets + batch->count; packet++) {
        real3 ray = pixel_ray(picture, vlanes() + batch->x, visplat(packet->row));
        real3 color = scale3(load3(background->color), exposure);
        if (background->kind == BACKGROUND_PHOTO) {
            real u = vmad(vto_float(vlanes() + batch->x) + 0.5f, mapping[0], vsplat(mapping[2]));
            real v = vsplat(((float)packet->row + 0.5f) * mapping[1] + mapping[3]);
            color = scale3(sampler_color_at(&sampler, u, v, footprint), exposure);
        } else if (background->kind != BACKGROUND_COLOR) {
            real3 direction =
                turned_by(frame->to_environment, normalize3(line_of_sight(picture, ray)));
            if (background->kind == BACKGROUND_SKY) {
                color = mad3(color, sun_disc(direction, load3(background->towards_sun)),
                             mul3(environment_at(picture->environment, direction, vsplat(0)),
                                  load3(frame->tint)));
            } else {
                real3 place = panorama_place(direction);
                color = mul3(sampler_color_at(&sampler, place.x, place.y, footprint),
                             load3(frame->tint));
            }
        }
        if (picture->quality->fog.on) { // It goes as far as the camera sees.
            add_fog(picture, point_on_ray(picture, ray, vsplat((float)picture->camera->far)),
                    &color);
        }
        packet->color = color;
        packet->albedo = splat3(0.0f);
        packet->ambient = vsplat(0);
        packet->flat = visplat(-1);
    }
}
