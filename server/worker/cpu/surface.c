// What a material is like at each fragment: interpolation and texturing.
#include "worker/cpu/batch.h"

static bool is_lit_evenly(const struct picture *picture)
{
    bool even = !picture->quality->fog.on;
    for (int i = 0; i < picture->lighting.light_count; i++) {
        even &= picture->lighting.lights[i].kind.type == LIGHT_SUN &&
                picture->lighting.lights[i].kind.maps == 0;
    }
    return even;
}

const struct shader *surface_shader(const struct picture *picture, struct shader_cache *cache,
                                    uint32_t number)
{
    const struct cpu_renderer *cpu = picture->cpu;
    const struct draw_item *item = cpu->rasteriser.view.items.items[number - 1];
    const struct material *material = &item->material;
    struct shader *shader = &cache->shaders[number % COUNT_OF(cache->shaders)];
    if (shader->item == item && shader->picture == cpu->pictures) {
        return shader;
    }
    shader->item = item;
    shader->picture = cpu->pictures;
    const double anchor[] = {item->anchor.x, item->anchor.y, item->anchor.z};
    for (int i = 0; i < 3; i++) {
        vec3_store(shader->to_camera[i], affine_row(&item->to_camera, i));
        shader->to_camera[i][3] = (float)anchor[i];
    }
    uniforms_for_normals(item, shader->normals);
    shader->uv_sets =
        mappings_set(shader->maps, material, picture->quality->antialias != ANTIALIAS_NONE);
    shader->flat = !material->maps && !material->vertex_colors && !material->glossy &&
                   !item->portal_texture && is_lit_evenly(picture);
    if (item->portal_texture) {
        const struct portal_image *image = &cpu->portal_images.items[item->portal_texture->slot];
        shader->portal = uniforms_for_portal(item->portal_texture, picture->camera,
                                             picture->frame->snapshot->time);
        shader->portal_picture = (struct sampler){.texels = (const int32_t *)image->texels.items,
                                                  .width = image->width,
                                                  .height = image->height,
                                                  .wraps = {MODEL_WRAP_CLAMP, MODEL_WRAP_CLAMP},
                                                  .half_float = image->half_float};
    }
    return shader;
}

// Leaves the corners' own values where the set-up's will be.
SIMD_INLINE void fetch_corners(const struct shader *shader, struct triangle_setups *out)
{
    const struct draw_item *item = shader->item;
    const struct mesh_shape *shape = &item->mesh->shape;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        const uint32_t *vertices = out->vertices[k];
        const float *positions[SIMD_LANES], *normals[SIMD_LANES];
#pragma GCC unroll 16
        for (int i = 0; i < SIMD_LANES; i++) {
            positions[i] = shape->positions + 3 * (size_t)vertices[i];
            normals[i] = shape->normals + 3 * (size_t)vertices[i];
        }
        out->edges[k] = transposed(positions);
        out->normals[k] = transposed(normals);
    }
    EACH_LANE (set, shader->uv_sets) {
        for (int k = 0; k < 3; k++) {
            if (shape->uv[set]) {
                vgather2(shape->uv[set], 2 * viload(out->vertices[k]), out->uv[set][k]);
            } else {
                out->uv[set][k][0] = out->uv[set][k][1] = vsplat(0);
            }
        }
    }
    for (int k = 0; item->material.vertex_colors && k < 3; k++) {
        vgather4(shape->colors, 4 * viload(out->vertices[k]), out->colors[k]);
        for (int i = 0; k > 0 && i < 4; i++) {
            out->colors[k][i] -= out->colors[0][i];
        }
    }
}

SIMD_INLINE void set_up_plane(const struct picture *picture, const struct shader *shader,
                              struct triangle_setups *out)
{
    const struct draw_item *item = shader->item;
    real3 *edges = out->edges, *normals = out->normals;
    for (int k = 0; item->record->stretch != 0 && k < 3; k++) {
        edges[k].z += vturn(vsplat(item->record->stretch), edges[k].z);
    }
    const real3 own[] = {sub3(edges[1], edges[0]), sub3(edges[2], edges[0])};
    real agreement = dot3(cross3(own[0], own[1]), add3(normals[0], add3(normals[1], normals[2])));
    edges[0] = moved_by(shader->to_camera, sub3(edges[0], load3(item->origin)));
    edges[1] = turned_by(shader->to_camera, own[0]);
    edges[2] = turned_by(shader->to_camera, own[1]);
    out->plane = cross3(edges[1], edges[2]);
    out->per_area = 1 / vmax(dot3(out->plane, out->plane), vsplat(1e-36f));
    // It is lit on the camera's side, whichever way its normals and its winding point.
    real away = picture->orthographic ? out->plane.z : dot3(out->plane, edges[0]);
    out->side = vturn(vturn(vsplat(item->mirrored ? 1 : -1), away), (real)(agreement < 0));
}

SIMD_INLINE real3 unit_normal(const struct shader *shader, real3 own, real side)
{
    real3 normal = turned_by(shader->normals, own);
    return scale3(normal, side / vsqrt(vmax(dot3(normal, normal), vsplat(1e-30f))));
}

SIMD_INLINE void set_up_gradients(const struct shader *shader, struct triangle_setups *out)
{
    real3 scaled = scale3(out->plane, out->per_area), *normals = out->normals;
    out->gradients[0] = cross3(out->edges[2], scaled);
    out->gradients[1] = cross3(scaled, out->edges[1]);
    normals[1] = sub3(normals[1], normals[0]);
    normals[2] = sub3(normals[2], normals[0]);
    out->flat = ~(has_ray(normals[1]) | has_ray(normals[2]));
    out->all_flat = vbits(out->flat) == SIMD_ALL;
    if (out->all_flat) {
        normals[0] = unit_normal(shader, normals[0], out->side);
    }
    EACH_LANE (set, shader->uv_sets) {
        vfloat(*uv)[2] = out->uv[set];
        for (int i = 0; i < 2; i++) {
            uv[1][i] -= uv[0][i];
            uv[2][i] -= uv[0][i];
            out->uv_gradients[set][i] =
                mad3(out->gradients[0], uv[1][i], scale3(out->gradients[1], uv[2][i]));
        }
    }
    if (material_has_map(&shader->item->material, MODEL_SLOT_NORMAL)) {
        const struct mapping *mapping = &shader->maps[MODEL_SLOT_NORMAL];
        mapping_tangents(mapping, out->uv[mapping->uv_set], out->edges, out->side, &out->right,
                         &out->up);
    }
}

// A packet takes the set-up of the one before it if it has the same triangles.
SIMD_INLINE void set_up(const struct picture *picture, const struct raster_band *band,
                        const struct shader *shader, struct shader_cache *cache,
                        struct batch_of_packets *batch)
{
    struct triangle_setups *fresh[BATCH + 1];
    int count = 0;
    unsigned latest = cache->latest;
    vint before = cache->setups[latest].primitives;
    EACH_PACKET (packet, batch) {
        bool differs = vbits(packet->primitives != before);
        latest += differs;
        latest = latest == COUNT_OF(cache->setups) ? 0 : latest;
        packet->setups = fresh[count] = &cache->setups[latest];
        fresh[count]->primitives = before = packet->primitives;
        count += differs;
    }
    cache->latest = latest;
    for (int i = 0; i < count; i++) {
        const uint32_t *primitives = (const uint32_t *)&fresh[i]->primitives;
        const float *places[SIMD_LANES];
#pragma GCC unroll 16
        for (int lane = 0; lane < SIMD_LANES; lane++) {
            places[lane] = (const float *)shader->item->mesh->shape.triangles +
                           3 * (size_t)band->triangles.items[primitives[lane]];
        }
        real3 indices = transposed(places);
        vistore(fresh[i]->vertices[0], (vint)indices.x);
        vistore(fresh[i]->vertices[1], (vint)indices.y);
        vistore(fresh[i]->vertices[2], (vint)indices.z);
    }
    for (int i = 0; i < count; i++) {
        fetch_corners(shader, fresh[i]);
    }
    for (int i = 0; i < count; i++) {
        set_up_plane(picture, shader, fresh[i]);
    }
    for (int i = 0; i < count; i++) {
        set_up_gradients(shader, fresh[i]);
    }
}

// What interpolation and texturing need of a packet.
struct texturing {
    real range, barycentrics[2];
    real3 ray_steps[2]; // Of a curved lens.
    real uv[MODEL_UV_SETS][2];
    real steps[MODEL_UV_SETS][2][2]; // Of u and v, for a pixel across and for one down.
    real place[2], footprint;        // In the map in hand.
    real3 texel;                     // Of the normal map.
    struct sampler_taps taps;
};

SIMD_INLINE void find_position(const struct picture *picture, const struct shader *shader, int x,
                               struct packet *packet, struct texturing *texturing)
{
    real3 ray, *steps = texturing->ray_steps;
    if (picture->rays.directions) {
        ray = span_directions(&picture->rays, x, packet->row);
        if (picture->quality->antialias == ANTIALIAS_MSAA || shader->uv_sets) {
            pixel_steps(&picture->rays, x, packet->row, ray, steps);
            ray = mad3(steps[0], packet->offset[0], mad3(steps[1], packet->offset[1], ray));
        }
    } else {
        ray = linear_ray(&picture->lighting, vto_float(vlanes() + x) + packet->offset[0],
                         (float)packet->row + packet->offset[1]);
    }
    texturing->range = range_of(picture, packet->nearness);
    packet->position = point_on_ray(picture, ray, texturing->range);
    packet->sight = line_of_sight(picture, ray);
}

SIMD_INLINE void find_barycentrics(const struct packet *packet, real barycentrics[2])
{
    real3 apart = sub3(packet->position, packet->setups->edges[0]);
    for (int i = 0; i < 2; i++) {
        barycentrics[i] = vclamp(dot3(apart, packet->setups->gradients[i]), -1, 2);
    }
}

// Ray differentials: Igehy, "Tracing Ray Differentials", 1999.
SIMD_INLINE void interpolate_uv(const struct picture *picture, const struct packet *packet, int set,
                                struct texturing *texturing)
{
    const struct triangle_setups *setups = packet->setups;
    const real3 *gradients = setups->uv_gradients[set];
    const float(*rows)[4] = picture->lighting.ray_rows;
    const real *b = texturing->barycentrics, per_facing = 1 / dot3(setups->plane, packet->sight);
    const real scale = picture->orthographic ? vsplat(1) : texturing->range;
    for (int i = 0; i < 2; i++) {
        const vfloat(*uv)[2] = setups->uv[set];
        texturing->uv[set][i] = vfma(uv[1][i], b[0], vfma(uv[2][i], b[1], uv[0][i]));
        // Its gradient by the ray's direction, along the plane.
        real3 by_ray =
            mad3(setups->plane, -dot3(gradients[i], packet->sight) * per_facing, gradients[i]);
        if (picture->rays.directions) {
            texturing->steps[set][0][i] = dot3(by_ray, texturing->ray_steps[0]) * scale;
            texturing->steps[set][1][i] = dot3(by_ray, texturing->ray_steps[1]) * scale;
        } else {
            texturing->steps[set][0][i] = by_ray.x * rows[0][0] * scale;
            texturing->steps[set][1][i] = vmad(by_ray.x, rows[0][1], by_ray.y * rows[1][1]) * scale;
        }
    }
}

SIMD_INLINE void set_factors(const struct material *material, const real *b, struct packet *packet)
{
    packet->base = load3(material->color);
    packet->alpha = vsplat(material->color[3]);
    packet->roughness = vsplat(material->roughness);
    packet->metalness = vsplat(material->metalness);
    if (material->emits) {
        packet->emitted = load3(material->emissive);
    }
    if (material->vertex_colors) {
        const vfloat(*colors)[4] = packet->setups->colors;
        real parts[4];
        for (int i = 0; i < 4; i++) {
            parts[i] = vfma(colors[1][i], b[0], vfma(colors[2][i], b[1], colors[0][i]));
        }
        packet->base = mul3(packet->base, (real3){parts[0], parts[1], parts[2]});
        packet->alpha *= material->even_alpha ? vsplat(1) : parts[3];
    }
}

SIMD_INLINE void find_place(const struct mapping *mapping, struct texturing *texturing)
{
    const float sizes[] = {(float)mapping->sampler.width, (float)mapping->sampler.height};
    const real *given = texturing->uv[mapping->uv_set];
    real footprints[2] = {0};
    for (int i = 0; i < 2; i++) {
        const float *row = mapping->rows[i];
        texturing->place[i] = vmad(given[0], row[0], vmad(given[1], row[1], vsplat(row[2])));
        for (int axis = 0; axis < 2; axis++) {
            const real *steps = texturing->steps[mapping->uv_set][axis];
            real texels = vmad(steps[0], row[0] * sizes[i], steps[1] * (row[1] * sizes[i]));
            footprints[axis] = vfma(texels, texels, footprints[axis]);
        }
    }
    texturing->footprint = vmax(footprints[0], footprints[1]);
}

SIMD_INLINE void apply_map(const struct material *material, enum model_slot slot,
                           const struct sampler *sampler, struct texturing *texturing,
                           struct packet *packet)
{
    const struct sampler_taps *taps = &texturing->taps;
    real values[3];
    switch (slot) {
    case MODEL_SLOT_COLOR:
        packet->base = mul3(packet->base, sampler_color(sampler, taps));
        if (material->blended && !material->even_alpha) {
            sampler_read(sampler, taps, 3, 1, false, values);
            packet->alpha *= values[0];
        }
        break;
    case MODEL_SLOT_METAL_ROUGH:
        sampler_read(sampler, taps, 1, 2, false, values);
        packet->roughness *= material->own_roughness ? vsplat(1) : values[0];
        packet->metalness *= material->own_metalness ? vsplat(1) : values[1];
        break;
    case MODEL_SLOT_NORMAL:
        sampler_read(sampler, taps, 0, 3, false, values);
        texturing->texel = mad3((real3){values[0], values[1], values[2]}, vsplat(2), splat3(-1.0f));
        break;
    case MODEL_SLOT_OCCLUSION:
        sampler_read(sampler, taps, 0, 1, false, values);
        packet->occlusion = vmad(values[0] - 1, material->source->occlusion_strength, vsplat(1));
        break;
    default:
        packet->emitted = mul3(packet->emitted, sampler_color(sampler, taps));
    }
}

SIMD_INLINE void apply_maps(const struct shader *shader, struct batch_of_packets *batch,
                            struct texturing *texturing)
{
    const struct material *material = &shader->item->material;
    const int count = batch->count;
    EACH_LANE (slot, material->maps) {
        const struct mapping *mapping = &shader->maps[slot];
        const struct sampler *sampler = &mapping->sampler;
        const unsigned later = material->maps >> slot >> 1;
        const struct mapping *next = later ? mapping + 1 + __builtin_ctz(later) : NULL;
        for (int i = 0; i < count && !mapping->as_before; i++) {
            find_place(mapping, &texturing[i]);
        }
        for (int i = 0; i < count && !mapping->as_before; i++) {
            sampler_find(sampler, texturing[i].place, texturing[i].footprint, &texturing[i].taps);
            sampler_prefetch(sampler, &texturing[i].taps);
        }
        for (int i = 0; i < count; i++) {
            sampler_fetch(sampler, &texturing[i].taps);
        }
        for (int i = 0; i < count; i++) {
            if (next && next->as_before) {
                sampler_prefetch(&next->sampler, &texturing[i].taps);
            }
            apply_map(material, slot, sampler, &texturing[i], &batch->packets[i]);
        }
    }
    for (int i = 0; i < count && material_has_map(material, MODEL_SLOT_NORMAL); i++) {
        struct packet *packet = &batch->packets[i];
        packet->normal = perturb_normal(packet->normal, packet->setups->right, packet->setups->up,
                                        texturing[i].texel, vsplat(material->source->normal_scale));
    }
    for (int i = 0; i < count && material_has_map(material, MODEL_SLOT_NORMAL); i++) {
        batch->packets[i].normal = normalize3(batch->packets[i].normal);
    }
}

void surface_describe(const struct picture *picture, const struct raster_band *band,
                      const struct shader *shader, struct shader_cache *cache,
                      struct batch_of_packets *batch)
{
    const struct material *material = &shader->item->material;
    struct texturing texturing[BATCH] __attribute__((aligned(64)));
    struct packet *packets = batch->packets;
    const int count = batch->count;
    set_up(picture, band, shader, cache, batch);
    bool smooth = false;
    for (int i = 0; i < count; i++) {
        find_position(picture, shader, batch->x, &packets[i], &texturing[i]);
        smooth |= !packets[i].setups->all_flat;
    }
    for (int i = 0; i < count && (smooth || material->maps || material->vertex_colors); i++) {
        find_barycentrics(&packets[i], texturing[i].barycentrics);
    }
    for (int i = 0; i < count; i++) {
        const struct triangle_setups *setups = packets[i].setups;
        const real3 *normals = setups->normals;
        const real *b = texturing[i].barycentrics;
        packets[i].normal = packets[i].plain_normal =
            setups->all_flat
                ? normals[0]
                : unit_normal(shader, mad3(normals[1], b[0], mad3(normals[2], b[1], normals[0])),
                              setups->side);
        packets[i].flat = setups->flat;
        set_factors(material, b, &packets[i]);
    }
    EACH_LANE (set, shader->uv_sets) {
        for (int i = 0; i < count; i++) {
            interpolate_uv(picture, &packets[i], (int)set, &texturing[i]);
        }
    }
    apply_maps(shader, batch, texturing);
}
