// What a material is like at each fragment: interpolation and texturing.
#include "worker/cpu/batch.h"

static void set_mapping(const struct picture *picture, const struct material *material,
                        enum model_slot slot, struct mapping *mapping)
{
    struct material_map map = material_map(material, slot);
    mapping->sampler = sampler_of(map.model->model, map.sampling);
    sampler_use_mipmaps(&mapping->sampler, picture->quality->antialias != ANTIALIAS_NONE);
    mapping->uv_set = (int)map.sampling->uv_set;
    for (int i = 0; i < 6; i++) {
        mapping->rows[i / 3][i % 3] = map.sampling->transform[i / 3][i % 3] *
                                      (slot == MODEL_SLOT_COLOR ? material->repeat[i / 3] : 1);
    }
}

static bool have_same_taps(const struct mapping *a, const struct mapping *b)
{
    const struct sampler *first = &a->sampler, *second = &b->sampler;
    bool same = a->uv_set == b->uv_set && first->width == second->width &&
                first->height == second->height && first->nearest == second->nearest;
    for (int i = 0; i < 6; i++) {
        same &= a->rows[i / 3][i % 3] == b->rows[i / 3][i % 3] &&
                first->wraps[i / 3] == second->wraps[i / 3];
    }
    return same;
}

static bool is_lit_evenly(const struct picture *picture)
{
    bool even = !picture->quality->fog.on;
    for (int i = 0; i < picture->lighting.count; i++) {
        even &=
            picture->lighting.kinds[i].type == LIGHT_SUN && picture->lighting.kinds[i].maps == 0;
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
    shader->uv_sets = 0;
    const struct mapping *before = NULL;
    EACH_LANE(slot, material->maps)
    {
        struct mapping *mapping = &shader->maps[slot];
        set_mapping(picture, material, slot, mapping);
        mapping->as_before = before && have_same_taps(mapping, before);
        shader->uv_sets |= 1u << mapping->uv_set;
        before = mapping;
    }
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

SIMD_INLINE real3 gather3(const float *values, vint vertices)
{
    vfloat parts[4];
    vgather4(values, 3 * vertices, parts);
    return (real3){parts[0], parts[1], parts[2]};
}

SIMD_INLINE void set_up_uv(const struct mesh_shape *shape, int set, const vint vertices[3],
                           struct triangle_setups *out)
{
    vfloat(*uv)[2] = out->uv[set];
    for (int k = 0; k < 3; k++) {
        uv[k][0] = uv[k][1] = vsplat(0);
        if (shape->uv[set]) {
            vgather2(shape->uv[set], 2 * vertices[k], uv[k]);
        }
    }
    for (int i = 0; i < 2; i++) {
        uv[1][i] -= uv[0][i];
        uv[2][i] -= uv[0][i];
        out->uv_gradients[set][i] =
            mad3(out->gradients[0], uv[1][i], scale3(out->gradients[1], uv[2][i]));
    }
}

// The surface's directions of rising u and of falling v, as in glTF.
SIMD_INLINE void set_up_tangents(const struct mapping *mapping, const real3 edges[2], real side,
                                 struct triangle_setups *out)
{
    real steps[2][2]; // By edge, then u and v.
    for (int i = 0; i < 4; i++) {
        const real *given = out->uv[mapping->uv_set][1 + i / 2];
        steps[i / 2][i % 2] =
            vmad(given[0], mapping->rows[i % 2][0], given[1] * mapping->rows[i % 2][1]);
    }
    real area = steps[0][0] * steps[1][1] - steps[0][1] * steps[1][0];
    real turn = (real)((vint)vturn(side, area) & (area != 0));
    out->right = mad3(edges[0], steps[1][1] * turn, scale3(edges[1], -steps[0][1] * turn));
    out->up = mad3(edges[0], steps[1][0] * turn, scale3(edges[1], -steps[0][0] * turn));
}

static void set_up(const struct picture *picture, const struct raster_band *band,
                   const struct shader *shader, vint primitives, struct triangle_setups *out)
{
    const struct draw_item *item = shader->item;
    const struct mesh_shape *shape = &item->mesh->shape;
    vfloat indices[4];
    vgather4((const float *)shape->triangles, 3 * vgather(band->triangles.items, primitives),
             indices);
    const vint vertices[] = {(vint)indices[0], (vint)indices[1], (vint)indices[2]};
    real3 corners[3], normals[3];
    for (int k = 0; k < 3; k++) {
        corners[k] = gather3(shape->positions, vertices[k]);
        corners[k].z += vturn(vsplat(item->record->stretch), corners[k].z);
        normals[k] = gather3(shape->normals, vertices[k]);
    }
    const real3 own[] = {sub3(corners[1], corners[0]), sub3(corners[2], corners[0])};
    const real3 edges[] = {turned_by(shader->to_camera, own[0]),
                           turned_by(shader->to_camera, own[1])};
    out->primitives = primitives;
    out->corner = moved_by(shader->to_camera, sub3(corners[0], load3(item->origin)));
    out->plane = cross3(edges[0], edges[1]);
    real3 scaled = scale3(out->plane, 1 / vmax(dot3(out->plane, out->plane), vsplat(1e-36f)));
    out->gradients[0] = cross3(edges[1], scaled);
    out->gradients[1] = cross3(scaled, edges[0]);

    // It is lit on the camera's side, whichever way its normals and its winding point.
    real away = dot3(out->plane, picture->orthographic ? real3(0.0f, 0.0f, 1.0f) : out->corner);
    real agreement = dot3(cross3(own[0], own[1]), add3(normals[0], add3(normals[1], normals[2])));
    real side = vturn(vturn(vsplat(item->mirrored ? 1 : -1), away), (real)(agreement < 0));
    out->normals[0] = scale3(normals[0], side);
    out->normals[1] = scale3(sub3(normals[1], normals[0]), side);
    out->normals[2] = scale3(sub3(normals[2], normals[0]), side);
    if (shader->flat) {
        out->flat = ~(has_ray(out->normals[1]) | has_ray(out->normals[2]));
    }
    EACH_LANE(set, shader->uv_sets)
    {
        set_up_uv(shape, (int)set, vertices, out);
    }
    if (material_has_map(&item->material, MODEL_SLOT_NORMAL)) {
        set_up_tangents(&shader->maps[MODEL_SLOT_NORMAL], edges, side, out);
    }
    for (int k = 0; item->material.vertex_colors && k < 3; k++) {
        vgather4(shape->colors, 4 * vertices[k], out->colors[k]);
        for (int i = 0; k > 0 && i < 4; i++) {
            out->colors[k][i] -= out->colors[0][i];
        }
    }
}

// What texturing needs of a packet.
struct texturing {
    real uv[MODEL_UV_SETS][2];
    real steps[MODEL_UV_SETS][2][2]; // Of u and v, for a pixel across and for one down.
    real3 right, up;
    struct sampler_taps taps;
};

// Ray differentials: Igehy, "Tracing Ray Differentials", 1999.
SIMD_INLINE void find_steps(const struct picture *picture, const struct triangle_setups *setups,
                            int set, real3 ray, const real3 ray_steps[2], real range,
                            real steps[2][2])
{
    const real3 *gradients = setups->uv_gradients[set];
    const real3 direction = line_of_sight(picture, ray);
    real per_facing = 1 / dot3(setups->plane, direction);
    real scale = picture->orthographic ? vsplat(1) : range;
    const real forward[] = {dot3(gradients[0], direction) * per_facing,
                            dot3(gradients[1], direction) * per_facing};
    for (int axis = 0; axis < 2; axis++) {
        real rise = dot3(setups->plane, ray_steps[axis]);
        for (int i = 0; i < 2; i++) {
            steps[axis][i] = vfma(-rise, forward[i], dot3(gradients[i], ray_steps[axis])) * scale;
        }
    }
}

SIMD_INLINE void interpolate(const struct picture *picture, const struct shader *shader,
                             const struct triangle_setups *setups, int x, struct packet *packet,
                             struct texturing *texturing)
{
    const struct material *material = &shader->item->material;
    const float(*rows)[4] = picture->lighting.uniforms.ray_rows;
    const bool multisampled = picture->quality->antialias == ANTIALIAS_MSAA;
    real3 ray, ray_steps[] = {real3(rows[0][0], 0.0f, 0.0f), real3(rows[0][1], rows[1][1], 0.0f)};
    if (picture->rays.directions) {
        ray = pixel_directions(&picture->rays, vlanes() + x, visplat(packet->row));
        if (multisampled || shader->uv_sets) {
            pixel_steps(&picture->rays, vlanes() + x, packet->row, ray, ray_steps);
            ray = mad3(ray_steps[0], packet->offset[0], mad3(ray_steps[1], packet->offset[1], ray));
        }
    } else {
        ray = linear_ray(picture, vto_float(vlanes() + x) + packet->offset[0],
                         (float)packet->row + packet->offset[1]);
    }
    real range = range_of(picture, packet->nearness);
    packet->position = point_on_ray(picture, ray, range);
    real3 apart = sub3(packet->position, setups->corner);
    real b1 = vclamp(dot3(apart, setups->gradients[0]), -1, 2);
    real b2 = vclamp(dot3(apart, setups->gradients[1]), -1, 2);
    real3 normal =
        turned_by(shader->normals,
                  mad3(setups->normals[1], b1, mad3(setups->normals[2], b2, setups->normals[0])));
    packet->normal = packet->plain_normal =
        scale3(normal, inversesqrt(vmax(dot3(normal, normal), vsplat(1e-30f))));
    packet->flat = setups->flat;
    packet->base = load3(material->color);
    packet->alpha = vsplat(material->color[3]);
    if (material->vertex_colors) {
        real parts[4];
        for (int i = 0; i < 4; i++) {
            parts[i] = vfma(setups->colors[1][i], b1,
                            vfma(setups->colors[2][i], b2, setups->colors[0][i]));
        }
        packet->base = mul3(packet->base, (real3){parts[0], parts[1], parts[2]});
        packet->alpha *= material->even_alpha ? vsplat(1) : parts[3];
    }
    packet->emitted = load3(material->emissive);
    packet->roughness = vsplat(material->roughness);
    packet->metalness = vsplat(material->metalness);
    packet->occlusion = vsplat(1);
    EACH_LANE(set, shader->uv_sets)
    {
        const vfloat(*uv)[2] = setups->uv[set];
        for (int i = 0; i < 2; i++) {
            texturing->uv[set][i] = vfma(uv[1][i], b1, vfma(uv[2][i], b2, uv[0][i]));
        }
        find_steps(picture, setups, (int)set, ray, ray_steps, range, texturing->steps[set]);
    }
    if (material_has_map(material, MODEL_SLOT_NORMAL)) {
        texturing->right = setups->right;
        texturing->up = setups->up;
    }
}

SIMD_INLINE void find_taps(const struct mapping *mapping, struct texturing *texturing)
{
    const float sizes[] = {(float)mapping->sampler.width, (float)mapping->sampler.height};
    const real *given = texturing->uv[mapping->uv_set];
    real uv[2], footprints[2] = {0};
    for (int i = 0; i < 2; i++) {
        const float *row = mapping->rows[i];
        uv[i] = vmad(given[0], row[0], vmad(given[1], row[1], vsplat(row[2])));
        for (int axis = 0; axis < 2; axis++) {
            const real *steps = texturing->steps[mapping->uv_set][axis];
            real texels = vmad(steps[0], row[0] * sizes[i], steps[1] * (row[1] * sizes[i]));
            footprints[axis] = vfma(texels, texels, footprints[axis]);
        }
    }
    sampler_find(&mapping->sampler, uv, vmax(footprints[0], footprints[1]), &texturing->taps);
}

SIMD_INLINE void apply_map(const struct material *material, enum model_slot slot,
                           const struct sampler *sampler, const struct texturing *texturing,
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
        packet->normal =
            perturb_normal(packet->normal, texturing->right, texturing->up,
                           mad3((real3){values[0], values[1], values[2]}, vsplat(2), splat3(-1.0f)),
                           vsplat(material->source->normal_scale));
        break;
    case MODEL_SLOT_OCCLUSION:
        sampler_read(sampler, taps, 0, 1, false, values);
        packet->occlusion = vmad(values[0] - 1, material->source->occlusion_strength, vsplat(1));
        break;
    default:
        packet->emitted = mul3(packet->emitted, sampler_color(sampler, taps));
    }
}

void surface_describe(const struct picture *picture, const struct raster_band *band,
                      const struct shader *shader, struct triangle_setups *setups,
                      struct batch_of_packets *batch)
{
    const struct material *material = &shader->item->material;
    struct texturing texturing[BATCH];
    for (int i = 0; i < batch->count; i++) {
        struct packet *packet = &batch->packets[i];
        if (vbits(packet->primitives != setups->primitives)) {
            set_up(picture, band, shader, packet->primitives, setups);
        }
        interpolate(picture, shader, setups, batch->x, packet, &texturing[i]);
    }
    EACH_LANE(slot, material->maps)
    {
        const struct mapping *mapping = &shader->maps[slot];
        for (int i = 0; i < batch->count && !mapping->as_before; i++) {
            find_taps(mapping, &texturing[i]);
            sampler_prefetch(&mapping->sampler, &texturing[i].taps);
        }
        for (int i = 0; i < batch->count; i++) {
            apply_map(material, slot, &mapping->sampler, &texturing[i], &batch->packets[i]);
        }
    }
}
