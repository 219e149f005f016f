// Lights the corners of the triangles that a band shows, a vector of one item's at a time, and
// makes their records. classic.glsl does the same for a vertex.
#include "worker/cpu/classic.h"
#include "worker/frame/shading.h"

struct lit_item {
    const struct classic_pass *pass;
    const struct draw_item *item;
    const struct classic_surface *surface;
    float to_camera[3][4], normals[3][4]; // The first is from a position less the item's origin.
    int32_t number, texture;
    int quads;
};

struct corner {
    real3 own, normal; // In the mesh's frame.
    real3 position;
    real values[MOST_QUADS];
};

SIMD_INLINE real3 gather3(const float *values, vint places)
{
    vfloat parts[4];
    vgather4(values, 3 * places, parts);
    return (real3){parts[0], parts[1], parts[2]};
}

SIMD_INLINE void put3(real *values, real3 color)
{
    values[0] = color.x, values[1] = color.y, values[2] = color.z;
}

SIMD_INLINE real3 from_light(const struct classic_light_uniforms *light, const float *highlight,
                             real3 color, real3 position, real3 normal, real3 to_eye)
{
    real3 to_light = scale3(load3(light->direction), -1.0f), glint = splat3(0.0f);
    real share = vsplat(1);
    if (light->position[3] > 0) {
        to_light = sub3(load3(light->position), position);
        real range = vsqrt(vmax(dot3(to_light, to_light), vsplat(1e-30f)));
        to_light = scale3(to_light, 1 / range);
        share = classic_spot(to_light, range, load3(light->direction), vsplat(light->direction[3]),
                             vsplat(light->attenuation[3]), load3(light->attenuation));
    }
    if (highlight[0] * (light->specular[0] + light->specular[1] + light->specular[2]) > 0) {
        glint = scale3(load3(light->specular),
                       highlight[0] *
                           classic_highlight(normal, to_light, to_eye, vsplat(highlight[1])));
    }
    return scale3(classic_reflected(color, load3(light->ambient), load3(light->diffuse),
                                    dot3(normal, to_light), glint),
                  share);
}

SIMD_INLINE void light_corner(const struct lit_item *lit, vint vertices, struct corner *corner)
{
    const struct classic_pass *pass = lit->pass;
    const struct classic_surface *surface = lit->surface;
    const struct classic_surface_uniforms *uniforms = &surface->uniforms;
    const struct material *material = &lit->item->material;
    real3 color = load3(uniforms->color);
    corner->values[QUAD_ALPHA] = vsplat(uniforms->color[3]);
    if (material->vertex_colors) {
        vfloat parts[4];
        vgather4(lit->item->mesh->shape.colors, 4 * vertices, parts);
        color = mul3(color,
                     (real3){srgb_encode(parts[0]), srgb_encode(parts[1]), srgb_encode(parts[2])});
        corner->values[QUAD_ALPHA] *= material->even_alpha ? vsplat(1) : parts[3];
    }
    real3 sum = mad3(color, vsplat(uniforms->emitted[3]), load3(uniforms->emitted));
    for (int i = QUAD_SHADOWED; !surface->shadowed && i < lit->quads; i++) {
        corner->values[i] = vsplat(0);
    }
    if (surface->lit) {
        const real3 normal = classic_unit(turned_by(lit->normals, corner->normal));
        const real3 to_eye = classic_unit(scale3(corner->position, -1.0f));
        sum = add3(sum, mul3(color, load3(pass->uniforms.ambient)));
        for (int i = 0; i < pass->lights; i++) {
            real3 light = from_light(&pass->uniforms.lights[i], uniforms->highlight, color,
                                     corner->position, normal, to_eye);
            if (surface->shadowed && i >= pass->unshadowed) {
                put3(corner->values + QUAD_SHADOWED + 3 * (i - pass->unshadowed),
                     classic_clipped(light));
            } else {
                sum = add3(sum, light);
            }
        }
    }
    put3(corner->values + QUAD_RED, classic_clipped(sum));
}

SIMD_INLINE void map_corner(const struct lit_item *lit, vint vertices, struct corner *corner)
{
    const struct classic_surface *surface = lit->surface;
    const float *uv = lit->item->mesh->shape.uv[surface->sampling.uv_set];
    real3 place = splat3(0.0f);
    if (surface->texture && surface->texture->kind == TEXTURE_CUBE) {
        place = corner->own;
        place.z = classic_capsule(place.z, load3(surface->uniforms.capsule));
    } else if (surface->texture && uv) {
        vfloat parts[2];
        vgather2(uv, 2 * vertices, parts);
        place = (real3){parts[0], parts[1], place.z};
    }
    put3(corner->values + QUAD_TEXTURE, moved_by(surface->uniforms.mapping, place));
}

// The inverse of vtranspose, to records that follow one another.
SIMD_INLINE void put_quads(float *first, size_t stride, real3 xyz, real w)
{
    const vfloat rows[] = {xyz.x, xyz.y, xyz.z, w};
    const float *places[SIMD_LANES];
    vfloat turned[4];
#pragma GCC unroll 16
    for (int i = 0; i < SIMD_LANES; i++) {
        places[i] = (const float *)&rows[i % 4] + i / 4 * 4;
    }
    vtranspose(places, turned);
#pragma GCC unroll 16
    for (int i = 0; i < SIMD_LANES; i++) {
        memcpy(first + (size_t)i * stride, (const float *)&turned[i % 4] + i / 4 * 4,
               sizeof(float[4]));
    }
}

static void make_records(const struct lit_item *lit, vint triangles, float *records)
{
    const struct draw_item *item = lit->item;
    const struct mesh_shape *shape = &item->mesh->shape;
    const struct classic_surface *surface = lit->surface;
    const size_t stride = 4 * (size_t)lit->quads;
    struct corner corners[3];
    vfloat indices[4];
    vgather4((const float *)shape->triangles, 3 * triangles, indices);
    for (int k = 0; k < 3; k++) {
        struct corner *corner = &corners[k];
        corner->own = gather3(shape->positions, (vint)indices[k]);
        corner->normal = gather3(shape->normals, (vint)indices[k]);
        corner->own.z += vturn(vsplat(item->record->stretch), corner->own.z);
        corner->position = moved_by(lit->to_camera, sub3(corner->own, load3(item->origin)));
    }
    for (int k = 0; k < 3; k++) {
        light_corner(lit, (vint)indices[k], &corners[k]);
        map_corner(lit, (vint)indices[k], &corners[k]);
    }
    const real3 first = corners[0].position;
    const real3 edges[] = {turned_by(lit->to_camera, sub3(corners[1].own, corners[0].own)),
                           turned_by(lit->to_camera, sub3(corners[2].own, corners[0].own))};
    real3 normal = cross3(edges[0], edges[1]);
    const real per_area = inversesqrt(vmax(dot3(normal, normal), vsplat(1e-36f)));
    normal = scale3(normal, per_area);
    const real3 gradients[] = {scale3(cross3(edges[1], normal), per_area),
                               scale3(cross3(normal, edges[0]), per_area)};
    put_quads(records + 4 * QUAD_PLANE, stride, normal, dot3(normal, first));

    vint style =
        visplat(surface->shadowed * STYLE_SHADOWED | !!item->portal_texture * STYLE_PORTAL);
    if (surface->reflects) {
        style |= (vabs(dot3(normal, load3(lit->pass->uniforms.reflector))) > CLASSIC_LEVEL) &
                 STYLE_REFLECTS;
    }
    put_quads(records + 4 * QUAD_STYLE, stride,
              (real3){(real)visplat(lit->texture), (real)style, (real)visplat(lit->number)},
              vsplat(0));
    for (int quad = QUAD_RED; quad < lit->quads; quad++) {
        const real value = corners[0].values[quad];
        const real3 gradient = mad3(gradients[0], corners[1].values[quad] - value,
                                    scale3(gradients[1], corners[2].values[quad] - value));
        put_quads(records + 4 * quad, stride, gradient, value - dot3(gradient, first));
    }
}

static struct lit_item prepare_item(const struct classic_layer *layer, uint32_t number)
{
    const struct draw_item *item = layer->rasteriser->view.items.items[number - 1];
    const ptrdiff_t place = item - layer->rasteriser->list.items.items;
    struct lit_item lit = {.pass = layer->pass,
                           .item = item,
                           .surface = &layer->pass->surfaces.items[place],
                           .number = (int32_t)number,
                           .texture = (int32_t)layer->textures.items[place],
                           .quads = layer->quads};
    const double anchor[] = {item->anchor.x, item->anchor.y, item->anchor.z};
    for (int i = 0; i < 3; i++) {
        vec3_store(lit.to_camera[i], affine_row(&item->to_camera, i));
        lit.to_camera[i][3] = (float)anchor[i];
    }
    uniforms_for_normals(item, lit.normals);
    return lit;
}

// Lists the primitives that the band shows, in order, and returns how many there are.
static size_t find_seen(const struct raster_band *band, struct classic_scratch *scratch)
{
    const size_t count = band->items.count;
    ARRAY_RESIZE(scratch->seen, count);
    ARRAY_RESIZE(scratch->waiting, count + 1);
    uint8_t *seen = memset(scratch->seen.items, 0, count);
    const uint32_t *all = band->primitives.items;
    for (const uint32_t *first = all; first < all + band->plane_size; first += SIMD_LANES) {
        const vint own = viload(first);
        seen[first[0]] = true;
        EACH_LANE (lane, vbits(own != viload(first + (first > all ? -1 : 0)))) {
            seen[first[lane]] = true;
        }
        for (int lane = 0; first == all && lane < SIMD_LANES; lane++) {
            seen[first[lane]] = true;
        }
        for (const uint32_t *other = first + band->plane_size; other < all + band->primitives.count;
             other += band->plane_size) {
            EACH_LANE (lane, vbits(viload(other) != own)) {
                seen[other[lane]] = true;
            }
        }
    }
    ARRAY_EACH (band->fragments, fragment) {
        seen[fragment->primitive] = true;
    }
    size_t found = 0;
    for (uint32_t primitive = 1; primitive < count; primitive++) {
        scratch->waiting.items[found] = primitive;
        found += seen[primitive];
    }
    return found;
}

void FOR_THIS_CPU(classic_light_triangles)(const struct classic_band *shading)
{
    const struct raster_band *band = shading->band;
    struct classic_scratch *scratch = shading->scratch;
    const size_t count = find_seen(band, scratch), stride = 4 * (size_t)shading->layer->quads;
    const uint32_t *waiting = scratch->waiting.items, *items = band->items.items;
    ARRAY_RESIZE(scratch->places, band->items.count);
    ARRAY_REPLACE(scratch->records, (1 + count + SIMD_LANES) * stride);
    scratch->places.items[0] = 0; // The background's record is empty.
    memset(scratch->records.items, 0, stride * sizeof(float));
    struct lit_item lit = {.number = 0};
    for (size_t done = 0; done < count;) {
        const uint32_t number = items[waiting[done]];
        if (!lit.item || number != (uint32_t)lit.number) {
            lit = prepare_item(shading->layer, number);
        }
        float *records = scratch->records.items + (1 + done) * stride;
        uint32_t triangles[SIMD_LANES] = {0};
        for (int lane = 0; lane < SIMD_LANES && done < count && items[waiting[done]] == number;
             lane++) {
            triangles[lane] = band->triangles.items[waiting[done]];
            scratch->places.items[waiting[done]] = (uint32_t)((1 + done) * stride);
            done++;
        }
        make_records(&lit, viload(triangles), records);
    }
}
