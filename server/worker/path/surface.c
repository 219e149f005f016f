// What a material is like where rays meet it: interpolation and texturing.
#include "worker/path/cube_map.h"
#include "worker/path/wave.h"

// A vector of points on one item. Each three are the first corner's value, and the steps to the
// others.
struct patch_lanes {
    const struct draw_item *drawn;
    const struct path_item *item;
    const real *barycentrics;
    vint vertices[3];
    real3 own[3], edges[3]; // In the mesh's frame, and in the scene's.
    real uv[MODEL_UV_SETS][3][2];
    real side;      // -1 where its normals are turned to face the ray.
    real footprint; // The area of the ray's cone on it, over twice its own.
};

SIMD_INLINE real3 gather3(const float *values, vint places)
{
    vfloat parts[4];
    vgather4(values, 3 * places, parts);
    return (real3){parts[0], parts[1], parts[2]};
}

SIMD_INLINE real3 between(const real3 steps[3], const real barycentrics[2])
{
    return mad3(steps[1], barycentrics[0], mad3(steps[2], barycentrics[1], steps[0]));
}

SIMD_INLINE real3 unit_or(real3 vector, real3 fallback)
{
    const real square = dot3(vector, vector);
    return select3(square > 1e-30f, scale3(vector, inversesqrt(square)), fallback);
}

SIMD_INLINE real3 absolute3(real3 v)
{
    return (real3){vabs(v.x), vabs(v.y), vabs(v.z)};
}

// Hanika, "Hacking the Shadow Terminator", 2021.
SIMD_INLINE real3 find_bulge(const struct patch_lanes *patch, const real3 normals[3])
{
    const real *b = patch->barycentrics;
    const real3 from_first = mad3(patch->own[1], b[0], scale3(patch->own[2], b[1]));
    real3 bulge = splat3(0.0f);
    for (int k = 0; k < 3; k++) {
        const real below = dot3(k == 0 ? from_first : sub3(from_first, patch->own[k]), normals[k]);
        bulge = mad3(normals[k],
                     (k == 0 ? 1 - b[0] - b[1] : b[k - 1]) * vmax(-below * patch->side, vsplat(0)),
                     bulge);
    }
    return turned_by(patch->item->to_world, scale3(bulge, patch->side));
}

SIMD_INLINE void find_shape(struct patch_lanes *patch, real3 direction, real width,
                            struct surface *out)
{
    const struct mesh_shape *shape = &patch->drawn->mesh->shape;
    const struct path_item *item = patch->item;
    real3 *own = patch->own, *edges = patch->edges;
    for (int k = 0; k < 3; k++) {
        own[k] = gather3(shape->positions, patch->vertices[k]);
        own[k].z += vturn(vsplat(patch->drawn->record->stretch), own[k].z);
    }
    for (int k = 1; k < 3; k++) {
        own[k] = sub3(own[k], own[0]);
        edges[k] = turned_by(item->to_world, own[k]);
    }
    out->position = moved_by(item->to_world, between(own, patch->barycentrics));
    const real3 own_plane = cross3(own[1], own[2]), plane = cross3(edges[1], edges[2]);
    const real per_area = inversesqrt(vmax(dot3(plane, plane), vsplat(1e-37f)));
    const real facing = dot3(plane, direction) * per_area;
    out->plane = scale3(plane, vturn(per_area, -facing));
    out->back = (facing > 0) ^ -(int32_t)patch->drawn->mirrored;
    out->offset = dot3(absolute3(out->plane), load3(item->slack));
    out->density = item->emitter_density * vsqrt(dot3(own_plane, own_plane)) * per_area;
    patch->footprint = width * width * per_area / vmax(vabs(facing), vsplat(0.05f));
}

SIMD_INLINE void find_normals(struct patch_lanes *patch, struct surface *out)
{
    const struct path_item *item = patch->item;
    real3 normals[3];
    for (int k = 0; k < 3; k++) {
        normals[k] = gather3(patch->drawn->mesh->shape.normals, patch->vertices[k]);
    }
    // It is lit on the ray's side, whichever way its normals and its winding point.
    const real agreement =
        dot3(cross3(patch->own[1], patch->own[2]), add3(normals[0], add3(normals[1], normals[2])));
    patch->side = vturn(vsplat(1), (real)(out->back ^ (agreement < 0)));
    out->bulge = find_bulge(patch, normals);
    normals[1] = sub3(normals[1], normals[0]);
    normals[2] = sub3(normals[2], normals[0]);
    out->normal = out->coat_normal = unit_or(
        scale3(turned_by(item->normals, between(normals, patch->barycentrics)), patch->side),
        out->plane);
}

SIMD_INLINE void set_factors(const struct patch_lanes *patch, struct surface *out)
{
    const struct path_item *item = patch->item;
    const struct material *material = &item->material;
    out->base = load3(material->color);
    out->emitted = load3(material->emissive);
    out->roughness = vsplat(material->roughness);
    out->metalness = vsplat(material->metalness);
    out->transmission = vsplat(item->transmission);
    out->ior = vsplat(item->ior);
    out->coat = vsplat(item->coat);
    out->coat_roughness = vsplat(item->coat_roughness);
    out->one_sided = visplat(-item->one_sided);
    out->solid = visplat(-item->solid);
    out->lit = visplat(-material->lit);
    out->glossy = visplat(-material->glossy);
    if (material->vertex_colors) {
        real3 colors[3];
        for (int k = 0; k < 3; k++) {
            vfloat parts[4];
            vgather4(patch->drawn->mesh->shape.colors, 4 * patch->vertices[k], parts);
            colors[k] = (real3){parts[0], parts[1], parts[2]};
            colors[k] = k == 0 ? colors[k] : sub3(colors[k], colors[0]);
        }
        out->base = mul3(out->base, between(colors, patch->barycentrics));
    }
    if (item->cube) {
        real3 place = between(patch->own, patch->barycentrics);
        place.z = classic_capsule(place.z, load3(item->capsule));
        const real3 texel = cube_map_color(
            item->cube, mad3(splat3(1.0f), vsplat(1e-20f), mul3(place, load3(item->cube_scale))));
        out->base = mul3(out->base, texel);
        out->emitted = mul3(out->emitted, texel);
    }
}

static void prepare_maps(struct wave *wave, const struct patch_lanes *patch)
{
    wave->mapped = patch->item;
    wave->uv_sets = mappings_set(wave->maps, &patch->item->material, false);
    if (wave->scene->snapshot->classic.on) {
        const struct classic_material *classic = &patch->drawn->record->override.classic;
        for (int i = 0; i < 2 && material_has_map(&patch->item->material, MODEL_SLOT_COLOR); i++) {
            float *row = wave->maps[MODEL_SLOT_COLOR].rows[i];
            for (int k = 0; k < 3; k++) {
                row[k] =
                    row[k] * classic->texture_scale[i] + (k == 2 ? classic->texture_offset[i] : 0);
            }
        }
    }
}

SIMD_INLINE void find_taps(const struct patch_lanes *patch, const struct mapping *mapping,
                           struct sampler_taps *taps)
{
    const vfloat(*uv)[2] = patch->uv[mapping->uv_set], *b = patch->barycentrics;
    const float(*rows)[3] = mapping->rows;
    const real u = vfma(uv[1][0], b[0], vfma(uv[2][0], b[1], uv[0][0]));
    const real v = vfma(uv[1][1], b[0], vfma(uv[2][1], b[1], uv[0][1]));
    const real place[] = {vmad(u, rows[0][0], vmad(v, rows[0][1], vsplat(rows[0][2]))),
                          vmad(u, rows[1][0], vmad(v, rows[1][1], vsplat(rows[1][2])))};
    const float texels = (float)mapping->sampler.width * (float)mapping->sampler.height *
                         (rows[0][0] * rows[1][1] - rows[0][1] * rows[1][0]);
    sampler_find(&mapping->sampler, place,
                 patch->footprint * vabs((uv[1][0] * uv[2][1] - uv[1][1] * uv[2][0]) * texels),
                 taps);
}

SIMD_INLINE real3 mapped_normal(struct patch_lanes *patch, const struct mapping *mapping,
                                const struct sampler_taps *taps, real3 normal, float strength)
{
    real values[3];
    real3 right, up;
    sampler_read(&mapping->sampler, taps, 0, 3, false, values);
    mapping_tangents(mapping, patch->uv[mapping->uv_set], patch->edges, patch->side, &right, &up);
    const real3 texel = mad3((real3){values[0], values[1], values[2]}, vsplat(2), splat3(-1.0f));
    return unit_or(perturb_normal(normal, right, up, texel, vsplat(strength)), normal);
}

SIMD_INLINE void apply_map(struct patch_lanes *patch, enum model_slot slot,
                           const struct mapping *mapping, const struct sampler_taps *taps,
                           struct surface *out)
{
    const struct material *material = &patch->item->material;
    const struct sampler *sampler = &mapping->sampler;
    real values[3];
    if (slot == MODEL_SLOT_COLOR || slot == MODEL_SLOT_EMISSIVE) {
        real3 *color = slot == MODEL_SLOT_COLOR ? &out->base : &out->emitted;
        *color = mul3(*color, sampler_color(sampler, taps));
    } else if (slot == MODEL_SLOT_NORMAL || slot == MODEL_SLOT_COAT_NORMAL) {
        const bool coat = slot == MODEL_SLOT_COAT_NORMAL;
        real3 *normal = coat ? &out->coat_normal : &out->normal;
        *normal = mapped_normal(patch, mapping, taps, *normal,
                                coat ? material->source->coat_normal_scale
                                     : material->source->normal_scale);
    } else if (slot == MODEL_SLOT_METAL_ROUGH) {
        sampler_read(sampler, taps, 1, 2, false, values);
        out->roughness *= material->own_roughness ? vsplat(1) : values[0];
        out->metalness *= material->own_metalness ? vsplat(1) : values[1];
    } else {
        sampler_read(sampler, taps, 0, 2, false, values);
        *(slot == MODEL_SLOT_TRANSMISSION ? &out->transmission
          : slot == MODEL_SLOT_COAT       ? &out->coat
                                          : &out->coat_roughness) *=
            values[slot == MODEL_SLOT_COAT_ROUGH];
    }
}

SIMD_INLINE void apply_maps(struct wave *wave, struct patch_lanes *patch, unsigned slots,
                            struct surface *out)
{
    if (wave->mapped != patch->item) {
        prepare_maps(wave, patch);
    }
    EACH_LANE (set, wave->uv_sets) {
        const float *given = patch->drawn->mesh->shape.uv[set];
        vfloat(*uv)[2] = patch->uv[set];
        for (int k = 0; k < 3; k++) {
            uv[k][0] = uv[k][1] = vsplat(0);
            if (given) {
                vgather2(given, 2 * patch->vertices[k], uv[k]);
            }
            for (int i = 0; k > 0 && i < 2; i++) {
                uv[k][i] -= uv[0][i];
            }
        }
    }
    struct sampler_taps taps;
    const bool all = slots == patch->item->material.maps;
    EACH_LANE (slot, slots) {
        const struct mapping *mapping = &wave->maps[slot];
        if (!(all && mapping->as_before)) {
            find_taps(patch, mapping, &taps);
        }
        sampler_fetch(&mapping->sampler, &taps);
        apply_map(patch, slot, mapping, &taps, out);
    }
}

static void describe(struct wave *wave, const struct contact *contact, int32_t number, vint lanes,
                     real3 direction, real width, bool emission, struct surface *out)
{
    struct patch_lanes patch;
    patch.drawn = &wave->instant->list.items.items[number];
    patch.item = &wave->instant->items.items[number];
    patch.barycentrics = contact->barycentrics;
    const struct material *material = &patch.item->material;
    const real3 vertices =
        gather3((const float *)patch.drawn->mesh->shape.triangles, contact->triangles & lanes);
    patch.vertices[0] = (vint)vertices.x;
    patch.vertices[1] = (vint)vertices.y;
    patch.vertices[2] = (vint)vertices.z;
    find_shape(&patch, direction, width, out);
    if (!emission) {
        find_normals(&patch, out);
    }
    set_factors(&patch, out);
    const unsigned slots =
        material->maps &
        (emission ? 1u << MODEL_SLOT_EMISSIVE | !material->lit << MODEL_SLOT_COLOR : ~0u);
    if (slots) {
        apply_maps(wave, &patch, slots, out);
    }
    const real3 glow = material->lit ? out->emitted : add3(out->emitted, out->base);
    out->emitted = scale3(glow, wave->instant->lighting.ambient[3]);
}

void surface_at(struct wave *wave, const struct contact *contact, vint lanes, real3 direction,
                real width, bool emission, struct surface *out)
{
    struct surface other, *into = out;
    EACH_ITEM (item, own, contact->items, lanes) {
        describe(wave, contact, item[0], own, direction, width, emission, into);
        if (into != out) {
            lanes_merge(out, into, sizeof *out, own);
        }
        into = &other;
    }
}
