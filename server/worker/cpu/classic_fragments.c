// Shades a band's fragments from their triangles' records. As in OpenGL, each triangle in a pixel
// is shaded once, at the pixel's centre, and samples hold 8-bit colours.
#include "worker/cpu/batch.h"
#include "worker/cpu/classic.h"

struct shading {
    const struct classic_band *in;
    const struct classic_pass *pass;
    const struct classic_renderer *classic;
    uint32_t background;
    int32_t texture; // That `sampler` is for.
    struct sampler sampler;
};

// A vector of fragments from anywhere in the band.
struct fragments {
    const float *records[SIMD_LANES];
    vint columns, rows; // The second are from the band's top.
    real3 sight, position, normal;
    real range, per_facing;
};

struct quad_values {
    real3 xyz;
    real w;
};

// With `alike`, they all have the first's record.
SIMD_INLINE struct quad_values load_quad(const struct fragments *fragments, int quad, bool alike)
{
    if (alike) {
        const float *values = fragments->records[0] + 4 * quad;
        return (struct quad_values){load3(values), vsplat(values[3])};
    }
    const float *places[SIMD_LANES];
#pragma GCC unroll 16
    for (int i = 0; i < SIMD_LANES; i++) {
        places[i] = fragments->records[i] + 4 * quad;
    }
    vfloat parts[4];
    vtranspose(places, parts);
    return (struct quad_values){{parts[0], parts[1], parts[2]}, parts[3]};
}

SIMD_INLINE real value_of(struct quad_values quad, real3 at)
{
    return vfma(quad.xyz.x, at.x, vfma(quad.xyz.y, at.y, vfma(quad.xyz.z, at.z, quad.w)));
}

SIMD_INLINE real3 color_of(const struct fragments *fragments, int first, bool alike)
{
    return classic_clipped(
        (real3){value_of(load_quad(fragments, first, alike), fragments->position),
                value_of(load_quad(fragments, first + 1, alike), fragments->position),
                value_of(load_quad(fragments, first + 2, alike), fragments->position)});
}

SIMD_INLINE real3 unpack_bytes(vint colors)
{
    return scale3(((real3){vto_float(vbyte(colors, 0)), vto_float(vbyte(colors, 1)),
                           vto_float(vbyte(colors, 2))}),
                  1.0f / 255);
}

// How far a fragment's point moves along its triangle, for a pixel across and for one down.
SIMD_INLINE void find_steps(const struct shading *shading, const struct fragments *fragments,
                            real3 steps[2])
{
    const struct picture *picture = shading->in->picture;
    const float(*rows)[4] = picture->lighting.ray_rows;
    steps[0] = real3(rows[0][0], 0.0f, 0.0f);
    steps[1] = real3(rows[0][1], rows[1][1], 0.0f);
    for (int i = 0; picture->rays.directions && i < 2; i++) {
        // The neighbours towards the middle are those that surely have rays.
        vint place[] = {fragments->columns, fragments->rows + shading->in->band->top};
        place[i] +=
            (vto_float(place[i]) > (float)(i == 0 ? picture->camera->cx : picture->camera->cy)) | 1;
        steps[i] = sub3(pixel_directions(&picture->rays, place[0], place[1]), fragments->sight);
    }
    for (int i = 0; i < 2; i++) {
        steps[i] = mad3(fragments->sight,
                        -dot3(fragments->normal, steps[i]) * fragments->per_facing, steps[i]);
        steps[i] = picture->orthographic ? steps[i] : scale3(steps[i], fragments->range);
    }
}

static void use_texture(struct shading *shading, int32_t place)
{
    const struct classic_surface *surface = shading->classic->textures.items[place - 1];
    const struct classic_texture *texture = surface->texture;
    shading->texture = place;
    shading->sampler =
        (struct sampler){.texels = (const int32_t *)texture->texels,
                         .width = texture->width,
                         .height = texture->height,
                         .wraps = {surface->sampling.wrap_u, surface->sampling.wrap_v},
                         .nearest = surface->sampling.nearest,
                         .srgb = texture->kind == TEXTURE_DECODED,
                         .has_alpha = texture->has_alpha};
    sampler_use_mipmaps(&shading->sampler, true);
}

// `coordinates` is the place in the texture, and then its steps for a pixel across and down.
static struct quad_values look_up(struct shading *shading, int32_t place, vint wanted,
                                  const real3 coordinates[3])
{
    const struct classic_texture *texture = shading->classic->textures.items[place - 1]->texture;
    const struct sampler *sampler = &shading->sampler;
    if (shading->texture != place) {
        use_texture(shading, place);
    }
    real3 at = coordinates[0], steps[] = {coordinates[1], coordinates[2]};
    real face = {0}, footprint = {0};
    if (texture->kind == TEXTURE_CUBE) {
        face = classic_cube_face(at);
        at = classic_on_face(at, face);
        const real per_z = 1 / at.z;
        for (int i = 0; i < 2; i++) {
            steps[i] = classic_face_step(at, classic_on_face(steps[i], face), per_z);
        }
        at = mad3(at, 0.5f * per_z, splat3(0.5f));
    }
    for (int i = 0; i < 2; i++) {
        real across = steps[i].x * (float)texture->width,
             down = steps[i].y * (float)texture->height;
        footprint = vmax(vfma(across, across, down * down), footprint);
    }
    struct sampler_taps taps;
    sampler_find(sampler, (real[]){at.x, at.y}, (real)((vint)footprint & wanted), &taps);
    for (int i = 0; texture->faces > 1 && i < 4 * taps.count; i++) {
        taps.levels[i / 4].places[i % 4] += vround(face) * (int32_t)texture->face_texels;
    }
    sampler_fetch(sampler, &taps);
    struct quad_values texel = {sampler_color(sampler, &taps), vsplat(1)};
    if (texture->has_alpha) {
        sampler_read(sampler, &taps, 3, 1, false, &texel.w);
    }
    return texel;
}

SIMD_INLINE struct quad_values texel_of(struct shading *shading, const struct fragments *fragments,
                                        vint textures, bool alike)
{
    struct quad_values texel = {splat3(1.0f), vsplat(1)};
    unsigned left = vbits(textures != 0);
    if (!left) {
        return texel;
    }
    real3 steps[2];
    real parts[3][3];
    find_steps(shading, fragments, steps);
    for (int axis = 0; axis < 3; axis++) {
        const struct quad_values quad = load_quad(fragments, QUAD_TEXTURE + axis, alike);
        parts[0][axis] = value_of(quad, fragments->position);
        parts[1][axis] = dot3(quad.xyz, steps[0]);
        parts[2][axis] = dot3(quad.xyz, steps[1]);
    }
    const real3 coordinates[] = {{parts[0][0], parts[0][1], parts[0][2]},
                                 {parts[1][0], parts[1][1], parts[1][2]},
                                 {parts[2][0], parts[2][1], parts[2][2]}};
    while (left) {
        const int32_t place = textures[__builtin_ctz(left)];
        const vint wanted = textures == place;
        const struct quad_values found = look_up(shading, place, wanted, coordinates);
        texel = (struct quad_values){select3(wanted, found.xyz, texel.xyz),
                                     vselect(wanted, found.w, texel.w)};
        left &= ~vbits(wanted);
    }
    return texel;
}

SIMD_INLINE vint in_shadow(const struct shading *shading, int number,
                           const struct fragments *fragments)
{
    const struct classic_light_uniforms *light = &shading->pass->uniforms.lights[number];
    const float *size = light->map_size;
    const real3 point = moved_by(light->to_map, fragments->position);
    const real3 place = classic_shadow_place(point, vsplat(light->position[3]));
    const real3 texel =
        classic_shadow_texel(place, load3(light->map_lens), load3(light->map_centre));
    const vint inside = (texel.x >= 0) & (texel.x < size[0]) & (texel.y >= 0) & (texel.y < size[1]);
    if (!vbits(inside)) {
        return inside;
    }
    const real held =
        (real)vgather(shading->classic->maps[number].items,
                      (vround(texel.y) & inside) * (int32_t)size[0] + (vround(texel.x) & inside));
    return inside &
           (held > classic_shadow_limit(place, texel, turned_by(light->to_map, fragments->normal),
                                        vsplat(light->position[3]), load3(light->map_lens),
                                        load3(light->map_centre), vsplat(light->map_centre[3])));
}

// Their pictures are in linear light.
static real3 show_portals(const struct shading *shading, const struct fragments *fragments,
                          vint items, real3 color)
{
    const struct picture *picture = shading->in->picture;
    struct scratch *scratch = shading->in->physical;
    scratch->shaders =
        scratch->shaders ? scratch->shaders : memory_aligned(sizeof *scratch->shaders);
    for (unsigned left = vbits(items != 0); left;) {
        const int32_t number = items[__builtin_ctz(left)];
        struct packet packet = {
            .position = fragments->position,
            .offset = {vto_float(fragments->columns - vlanes()), vto_float(fragments->rows)},
            .color = classic_as_light(color),
            .row = shading->in->band->top};
        portals_show(picture, surface_shader(picture, scratch->shaders, (uint32_t)number), 0,
                     &packet);
        color = select3(items == number, classic_as_display(packet.color), color);
        left &= ~vbits(items == number);
    }
    return color;
}

// As RGBA bytes. The alpha is meant only if they are `blended`.
SIMD_INLINE vint shade(struct shading *shading, struct fragments *fragments, bool alike,
                       bool blended)
{
    const struct classic_band *in = shading->in;
    const struct picture *picture = in->picture;
    const struct classic_pass *pass = shading->pass;
    const struct quad_values plane = load_quad(fragments, QUAD_PLANE, alike);
    const struct quad_values about = load_quad(fragments, QUAD_STYLE, alike);
    const vint style = (vint)about.xyz.y;
    const real3 ray = pixel_ray(picture, fragments->columns, fragments->rows + in->band->top);
    fragments->normal = plane.xyz;
    fragments->sight = line_of_sight(picture, ray);
    fragments->per_facing = 1 / dot3(plane.xyz, fragments->sight);
    fragments->range =
        fragments->per_facing *
        (picture->orthographic ? plane.w - vfma(plane.xyz.x, ray.x, plane.xyz.y * ray.y) : plane.w);
    fragments->position = point_on_ray(picture, ray, fragments->range);

    const struct quad_values texel = texel_of(shading, fragments, (vint)about.xyz.x, alike);
    real3 color = color_of(fragments, QUAD_RED, alike);
    for (int i = pass->unshadowed; i < pass->lights && vbits((style & STYLE_SHADOWED) != 0); i++) {
        const vint lit = ~in_shadow(shading, i, fragments) & (texel.w >= CLASSIC_SOLID);
        const real3 light = color_of(fragments, QUAD_SHADOWED + 3 * (i - pass->unshadowed), alike);
        color = select3(lit, add3(color, light), color);
    }
    color = mul3(color, texel.xyz);
    if (vbits((style & STYLE_PORTAL) != 0)) {
        color = show_portals(shading, fragments, (vint)about.xyz.z & ((style & STYLE_PORTAL) != 0),
                             color);
    }
    if (shading->classic->view.classic->fog.on) {
        const float *fog = pass->uniforms.fog;
        color = mix3(load3(pass->uniforms.fog_color), color,
                     classic_clearness(fragments->position, load3(fog), vsplat(fog[3])));
    }
    const vint reflects = (style & STYLE_REFLECTS) != 0;
    if (in->reflection && vbits(reflects)) {
        const vint places = fragments->rows * (int32_t)in->band->stride + fragments->columns;
        const bool in_a_row = vbits(places == vlanes() + places[0]) == SIMD_ALL;
        color = add3(color, unpack_bytes(reflects & (in_a_row ? viload(in->reflection + places[0])
                                                              : vgather(in->reflection, places))));
    }
    const vint colors = pack_bytes(classic_clipped(color));
    if (!blended) {
        return colors;
    }
    const real alpha =
        value_of(load_quad(fragments, QUAD_ALPHA, alike), fragments->position) * texel.w;
    return (colors & 0xffffff) | (vint)((vuint)vround(255 * saturate(alpha)) << 24);
}

static vint shade_any(struct shading *shading, const uint32_t *primitives, vint columns, vint rows,
                      bool blended)
{
    const struct classic_scratch *scratch = shading->in->scratch;
    struct fragments fragments;
    fragments.columns = columns;
    fragments.rows = rows;
#pragma GCC unroll 16
    for (int i = 0; i < SIMD_LANES; i++) {
        fragments.records[i] = scratch->records.items + scratch->places.items[primitives[i]];
    }
    return viselect(viload(primitives) == 0, visplat((int32_t)shading->background),
                    shade(shading, &fragments, false, blended));
}

static vint shade_alike(struct shading *shading, uint32_t primitive, int x, int row)
{
    const struct classic_scratch *scratch = shading->in->scratch;
    struct fragments fragments;
    fragments.columns = vlanes() + x;
    fragments.rows = visplat(row);
    fragments.records[0] = scratch->records.items + scratch->places.items[primitive];
    return shade(shading, &fragments, true, false);
}

// The fragments of pixels that have more than one.
struct others {
    uint32_t primitives[(RASTER_SAMPLES + 1) * SIMD_LANES];
    uint32_t
        pixels[(RASTER_SAMPLES + 1) * SIMD_LANES]; // A bit for each sample, then column and row.
    int count;
};

enum { COLUMN_SHIFT = RASTER_SAMPLES, ROW_SHIFT = COLUMN_SHIFT + 15 };

SIMD_INLINE void add_others(const struct raster_band *band, int x, int row, struct others *others)
{
    const uint32_t *first = band->primitives.items + (size_t)row * band->stride + (size_t)x;
    vint all[RASTER_SAMPLES], fresh[RASTER_SAMPLES], any = {0};
    for (int sample = 0; sample < RASTER_SAMPLES; sample++) {
        all[sample] = viload(first + (size_t)sample * band->plane_size);
        any |= fresh[sample] = all[sample] != all[0];
    }
    for (int sample = 1; vbits(any) && sample < RASTER_SAMPLES; sample++) {
        vint pixels = row << ROW_SHIFT | (vlanes() + x) << COLUMN_SHIFT | 1 << sample;
        for (int later = sample + 1; later < RASTER_SAMPLES; later++) {
            const vint same = all[later] == all[sample];
            pixels |= same & 1 << later;
            fresh[later] &= ~same;
        }
        const unsigned bits = vbits(fresh[sample]);
        vcompress(others->primitives + others->count, all[sample], bits);
        vcompress(others->pixels + others->count, pixels, bits);
        others->count += __builtin_popcount(bits);
    }
}

// The last `count`, or with fewer than a vector all of them.
static void shade_others(struct shading *shading, struct others *others, int count)
{
    const struct raster_band *band = shading->in->band;
    const int first = others->count -= count;
    const vint used = vlanes() < count, pixels = viload(others->pixels + first) & used;
    const vint columns = (pixels & ((1 << ROW_SHIFT) - 1)) >> COLUMN_SHIFT,
               rows = pixels >> ROW_SHIFT;
    vistore(others->primitives + first, viload(others->primitives + first) & used);
    uint32_t colors[SIMD_LANES], places[SIMD_LANES];
    vistore(colors, shade_any(shading, others->primitives + first, columns, rows, false));
    vistore(places, rows * (int32_t)band->stride + columns);
    for (int sample = 1; sample < RASTER_SAMPLES; sample++) {
        uint32_t *plane = band->primitives.items + (size_t)sample * band->plane_size;
        EACH_LANE (lane, vbits((pixels & 1 << sample) != 0)) {
            plane[places[lane]] = colors[lane];
        }
    }
}

static void shade_solid(struct shading *shading, size_t samples)
{
    const struct raster_band *band = shading->in->band;
    struct others others = {.count = 0};
    for (int row = 0; row < band->rows; row++) {
        for (int x = 0; x < band->width; x += SIMD_LANES) {
            uint32_t *first = band->primitives.items + (size_t)row * band->stride + (size_t)x;
            const bool alike = !vbits(viload(first) != (int32_t)first[0]);
            if (samples > 1) {
                add_others(band, x, row, &others);
            }
            const vint colors = !alike
                                    ? shade_any(shading, first, vlanes() + x, visplat(row), false)
                                : first[0] ? shade_alike(shading, first[0], x, row)
                                           : visplat((int32_t)shading->background);
            for (size_t sample = 0; sample < samples; sample++) {
                vistore(first + sample * band->plane_size, colors);
            }
            while (others.count >= SIMD_LANES) {
                shade_others(shading, &others, SIMD_LANES);
            }
        }
    }
    if (others.count > 0) {
        shade_others(shading, &others, others.count);
    }
}

// A sample's fragments go in the order of their items, and each item's from far to near.
static void order_blended(const struct raster_band *band, struct classic_scratch *scratch)
{
    const uint32_t *items = band->items.items;
    const size_t count = band->fragments.count;
    ARRAY_RESIZE(scratch->blended, round_up(count, SIMD_LANES));
    struct classic_fragment *all = scratch->blended.items;
    memset(all + count, 0, (scratch->blended.count - count) * sizeof *all);
    for (size_t next = 0; next < count; next++) {
        const struct raster_fragment *own = &band->fragments.items[next];
        size_t i = next;
        for (; i > 0 && all[i - 1].sample == own->sample &&
               items[all[i - 1].primitive] > items[own->primitive];
             i--) {
            all[i] = all[i - 1];
        }
        all[i] = (struct classic_fragment){own->sample, own->primitive, 0};
    }
}

static uint32_t blend(uint32_t under, uint32_t over, bool additive)
{
    const uint32_t alpha = over >> 24, kept = additive ? 255 : 255 - alpha;
    uint32_t color = 0xff000000u;
    for (int shift = 0; shift < 24; shift += 8) {
        const uint32_t sum = (over >> shift & 255) * alpha + (under >> shift & 255) * kept;
        color |= MIN((sum + 127) / 255, 255u) << shift;
    }
    return color;
}

static enum classic_blending blending_of(const struct shading *shading, uint32_t primitive)
{
    const struct rasteriser *rasteriser = shading->in->layer->rasteriser;
    const struct draw_item *item =
        rasteriser->view.items.items[shading->in->band->items.items[primitive] - 1];
    return shading->pass->surfaces.items[item - rasteriser->list.items.items].blending;
}

static void shade_blended(struct shading *shading)
{
    const struct raster_band *band = shading->in->band;
    order_blended(band, shading->in->scratch);
    struct classic_fragment *all = shading->in->scratch->blended.items,
                            *end = all + band->fragments.count;
    for (struct classic_fragment *first = all; first < end; first += SIMD_LANES) {
        uint32_t primitives[SIMD_LANES];
        vistore(primitives, SIMD_MAP(vint, (int32_t)first[i].primitive));
        // Half a step spares the divisions their rounding.
        const vint samples = SIMD_MAP(vint, (int32_t)first[i].sample);
        const vint lines = vround(vfloor((vto_float(samples) + 0.5f) / (float)band->stride));
        const vint planes = vround(vfloor((vto_float(lines) + 0.5f) / (float)band->rows));
        const vint colors = shade_any(shading, primitives, samples - lines * (int32_t)band->stride,
                                      lines - planes * band->rows, true);
        for (int i = 0; i < SIMD_LANES; i++) {
            first[i].color = (uint32_t)colors[i];
        }
    }
    for (const struct classic_fragment *first = all, *next; first < end; first = next) {
        uint32_t *sample = &band->primitives.items[first->sample];
        for (; first->primitive && blending_of(shading, first->primitive) == BLENDING_ONCE &&
               first + 1 < end && first[1].sample == first->sample;
             first++) {
            *sample = blend(*sample, first->color, false);
        }
        for (next = first + 1; next < end && next->sample == first->sample;) {
            next++;
        }
        const enum classic_blending blending = blending_of(shading, first->primitive);
        for (const struct classic_fragment *each = next;
             blending == BLENDING_TWICE && each > first;) {
            *sample = blend(*sample, (--each)->color, false);
        }
        for (; first < next; first++) {
            *sample = blend(*sample, first->color, blending == BLENDING_ADDITIVE);
        }
    }
}

// Each byte becomes the mean of four, with halves rounded up.
static void resolve(const struct raster_band *band)
{
    uint32_t *all = band->primitives.items;
    for (uint32_t *first = all; first < all + band->plane_size; first += SIMD_LANES) {
        vuint even = (vuint)visplat(0x20002), odd = even;
        for (size_t sample = 0; sample < RASTER_SAMPLES; sample++) {
            const vuint colors = (vuint)viload(first + sample * band->plane_size);
            even += colors & 0xff00ff;
            odd += colors >> 8 & 0xff00ff;
        }
        vistore(first, (vint)((even >> 2 & 0xff00ff) | (odd >> 2 & 0xff00ff) << 8));
    }
}

void FOR_THIS_CPU(classic_shade)(const struct classic_band *in)
{
    const struct classic_pass *pass = in->layer->pass;
    const size_t samples = in->band->primitives.count / in->band->plane_size;
    struct shading shading = {.in = in,
                              .pass = pass,
                              .classic = in->picture->cpu->classic,
                              .background = (uint32_t)pack_bytes(load3(pass->background))[0]};
    shade_solid(&shading, samples);
    if (in->band->fragments.count > 0) {
        shade_blended(&shading);
    }
    if (samples > 1) {
        resolve(in->band);
    }
}

void FOR_THIS_CPU(classic_deliver)(const struct classic_band *in)
{
    const struct picture *picture = in->picture;
    const struct raster_band *band = in->band;
    const float exposure = picture->view->color.linear ? 1 : picture->lighting.ambient[3];
    for (int row = 0; row < band->rows; row++) {
        uint32_t *colors = band->primitives.items + (size_t)row * band->stride;
        for (int x = 0; picture->channels > 0 && x < band->width; x += SIMD_LANES) {
            image_store3(&picture->cpu->light, CHANNEL_RED, x, band->top + row,
                         scale3(classic_as_light(unpack_bytes(viload(colors + x))), exposure));
        }
        if (picture->channels == 0) {
            put_finished(picture, band->top + row, colors);
        }
    }
}

void FOR_THIS_CPU(classic_mask)(const struct raster_band *band, uint32_t first, uint32_t last,
                                struct raster_band *mirrored)
{
    for (size_t place = 0; place < band->plane_size; place += SIMD_LANES) {
        vint shown = {0};
        for (size_t sample = place; sample < band->primitives.count; sample += band->plane_size) {
            shown |= (vuint)viload(band->primitives.items + sample) - first <= last - first;
        }
        for (size_t sample = place; sample < band->primitives.count; sample += band->plane_size) {
            float *nearness = mirrored->nearness.items + sample;
            vstore(nearness, vselect(shown, vload(nearness), vsplat(INFINITY)));
        }
    }
}
