// Shades a band a tile at a time. A tile is a vector wide, and its fragments go by item. Each
// triangle in a pixel is shaded once, whatever the samples that it has.
#include "worker/cpu/batch.h"

// The light of one sample in each of a vector of pixels.
struct sample_light {
    real3 color, albedo;
    real ambient;
};

// At most one triangle for each pixel of a row.
struct layer {
    vint primitives; // -1 for none, and once it is shaded.
    vint covered[RASTER_SAMPLES];
    real nearness, offset[2];
};

struct screen_tile {
    const struct picture *picture;
    struct raster_band *band; // Finished colours take the place of its first primitives.
    struct shader_cache *cache;
    uint32_t *flat_colors; // For each primitive, its finished colour or 0; NULL if none is kept.
    bool any_known, even_background, shares;
    int x, top, rows;
    struct layer layers[BATCH] __attribute__((aligned(64)));
    struct sample_light light[BATCH][RASTER_SAMPLES];
    vint flat[BATCH];
    struct batch_of_packets batch;
};

SIMD_INLINE size_t place_of(const struct screen_tile *tile, int row, int sample)
{
    const struct raster_band *band = tile->band;
    return (size_t)sample * band->plane_size + (size_t)(tile->top + row) * band->stride +
           (size_t)tile->x;
}

SIMD_INLINE vint look_up(const uint32_t *table, vint places)
{
    return vbits(places != places[0]) ? vgather(table, places) : visplat((int32_t)table[places[0]]);
}

SIMD_INLINE void lay(struct sample_light *light, const struct packet *packet, vint where,
                     bool blended, bool shares)
{
    real3 color = packet->color, albedo = packet->albedo;
    real ambient = packet->ambient;
    if (blended) { // The ambient light behind fades along with the rest.
        real alpha = saturate(packet->alpha);
        color = mix3(light->color, color, alpha);
        albedo = scale3(light->albedo, 1 - alpha);
        ambient = light->ambient * (1 - alpha);
    }
    light->color = select3(where, color, light->color);
    if (shares) {
        light->albedo = select3(where, albedo, light->albedo);
        light->ambient = vselect(where, ambient, light->ambient);
    }
}

// Takes the last item's fragments out of the rows that have a bit, and returns those that have
// more. `latest` is the greatest primitive in each lane, before and after.
SIMD_INLINE unsigned gather_item(struct screen_tile *tile, unsigned rows, int32_t first,
                                 vint *latest)
{
    struct batch_of_packets *batch = &tile->batch;
    struct packet *packet = batch->packets;
    const int top = tile->band->top + tile->top;
    vint greatest = visplat(-1);
    EACH_LANE (row, rows) {
        struct layer *layer = &tile->layers[row];
        vint primitives = layer->primitives, used = primitives >= first;
        unsigned bits = vbits(used);
        packet->row = top + (int)row;
        packet->place = (int)row;
        packet->used = used;
        packet->primitives =
            viselect(used, primitives,
                     visplat(layer->primitives[__builtin_ctz(bits | 1u << (SIMD_LANES - 1))]));
        packet->nearness = layer->nearness;
        packet->offset[0] = layer->offset[0];
        packet->offset[1] = layer->offset[1];
        packet += bits != 0;
        layer->primitives = primitives |= used;
        greatest = vimax(greatest, primitives);
        rows &= ~((unsigned)(vbits(primitives) == SIMD_ALL) << row);
    }
    batch->x = tile->x;
    batch->count = (int)(packet - batch->packets);
    *latest = greatest;
    return rows;
}

SIMD_INLINE void shade_layer(struct screen_tile *tile, unsigned rows, vint latest, int samples,
                             bool blended)
{
    const struct picture *picture = tile->picture;
    struct batch_of_packets *batch = &tile->batch;
    while (rows) {
        const int32_t primitive = vigreatest(latest);
        const uint32_t item = tile->band->items.items[primitive];
        bool flat = tile->even_background;
        rows = gather_item(tile, rows, (int32_t)tile->band->firsts.items[primitive], &latest);
        if (item == 0) {
            lights_background(picture, batch);
        } else {
            const struct shader *shader = surface_shader(picture, tile->cache, item);
            surface_describe(picture, tile->band, shader, tile->cache, batch);
            lights_shade(picture, shader, batch);
            flat = shader->flat;
        }
        for (const struct packet *packet = batch->packets; packet < batch->packets + batch->count;
             packet++) {
            int row = packet->place;
            for (int sample = 0; sample < samples; sample++) {
                vint where =
                    samples == 1 ? packet->used : packet->used & tile->layers[row].covered[sample];
                lay(&tile->light[row][sample], packet, where, blended, tile->shares);
            }
            if (flat) {
                tile->flat[row] |= packet->used & packet->flat;
            }
        }
    }
}

// Makes a layer of the first waiting sample of each pixel, and of those that have its triangle. It
// is shaded at their centroid. False if none waits.
SIMD_INLINE bool take_layer(int samples, const vint *primitives, const real *nearness,
                            vint *waiting, struct layer *layer)
{
    layer->primitives = primitives[samples - 1] | ~waiting[samples - 1];
    for (int sample = samples - 2; sample >= 0; sample--) {
        layer->primitives = viselect(waiting[sample], primitives[sample], layer->primitives);
    }
    if (vbits(layer->primitives) == SIMD_ALL) {
        return false;
    }
    if (samples == 1) {
        layer->nearness = nearness[0];
        layer->offset[0] = layer->offset[1] = vsplat(0);
        waiting[0] = visplat(0);
        return true;
    }
    real count = {0}, sums[3] = {0};
    for (int sample = 0; sample < samples; sample++) {
        vint covered = layer->covered[sample] =
            waiting[sample] & (primitives[sample] == layer->primitives);
        waiting[sample] &= ~covered;
        count += (real)(covered & (vint)vsplat(1));
        sums[0] += (real)(covered & (vint)vsplat(raster_offsets[sample][0]));
        sums[1] += (real)(covered & (vint)vsplat(raster_offsets[sample][1]));
        sums[2] += (real)(covered & (vint)nearness[sample]);
    }
    real share = 1 / vmax(count, vsplat(1));
    layer->offset[0] = sums[0] * share;
    layer->offset[1] = sums[1] * share;
    layer->nearness = sums[2] * share;
    return true;
}

// What waits to be shaded in each row.
struct waiting {
    vint primitives[BATCH][RASTER_SAMPLES], samples[BATCH][RASTER_SAMPLES];
    real nearness[BATCH][RASTER_SAMPLES];
} __attribute__((aligned(64)));

SIMD_INLINE void shade_waiting(struct screen_tile *tile, unsigned rows, int samples,
                               struct waiting *waiting, bool blended)
{
    while (rows) {
        vint latest = visplat(-1);
        EACH_LANE (row, rows) {
            if (!take_layer(samples, waiting->primitives[row], waiting->nearness[row],
                            waiting->samples[row], &tile->layers[row])) {
                rows &= ~(1u << row);
            }
            latest = vimax(latest, tile->layers[row].primitives);
        }
        shade_layer(tile, rows, latest, samples, blended);
        rows = samples == 1 ? 0 : rows;
    }
}

// The first fragment of each sample is blended, then the second, and so on.
SIMD_INLINE void blend_fragments(struct screen_tile *tile, int samples, struct waiting *waiting)
{
    const struct raster_band *band = tile->band;
    for (unsigned rows = (1u << tile->rows) - 1, depth = 0; rows; depth++) {
        EACH_LANE (row, rows) {
            vint any = {0};
            for (int sample = 0; sample < samples; sample++) {
                const uint32_t *starts = band->starts.items + place_of(tile, (int)row, sample);
                vint next = viload(starts) + (int32_t)depth, there = next < viload(starts + 1);
                vfloat parts[2] = {0};
                if (vbits(there)) {
                    vgather2(&band->fragments.items->primitive, 3 * (next & there), parts);
                }
                waiting->primitives[row][sample] = (vint)parts[0];
                waiting->nearness[row][sample] = parts[1];
                any |= waiting->samples[row][sample] = there;
            }
            rows &= ~((unsigned)!vbits(any) << row);
        }
        shade_waiting(tile, rows, samples, waiting, true);
    }
}

SIMD_INLINE struct sample_light resolve(const struct screen_tile *tile, int row, int samples)
{
    const struct sample_light *all = tile->light[row];
    struct sample_light mean = {.color = all[0].color};
    if (samples > 1) {
        mean.color =
            scale3(add3(add3(all[0].color, all[1].color), add3(all[2].color, all[3].color)), 0.25f);
    }
    if (tile->shares && samples > 1) {
        mean.albedo = scale3(
            add3(add3(all[0].albedo, all[1].albedo), add3(all[2].albedo, all[3].albedo)), 0.25f);
        mean.ambient =
            ((all[0].ambient + all[1].ambient) + (all[2].ambient + all[3].ambient)) * 0.25f;
    } else if (tile->shares) {
        mean = all[0];
    }
    return mean;
}

SIMD_INLINE void put_light(const struct screen_tile *tile, int row,
                           const struct sample_light *light)
{
    const struct picture *picture = tile->picture;
    const struct float_image *image = &picture->cpu->light;
    int y = tile->band->top + tile->top + row;
    real3 color = light->color;
    image_store3(
        image, CHANNEL_RED, tile->x, y,
        (real3){vclamp(color.x, 0, 6e4f), vclamp(color.y, 0, 6e4f), vclamp(color.z, 0, 6e4f)});
    if (picture->channels > CHANNEL_AMBIENT) {
        vstore(image_at(image, CHANNEL_AMBIENT, tile->x, y), light->ambient);
        vstore(image_at(image, CHANNEL_NEARNESS, tile->x, y),
               vload(tile->band->nearness.items + place_of(tile, row, 0)));
    }
    if (picture->channels > CHANNEL_ALBEDO) {
        image_store3(image, CHANNEL_ALBEDO, tile->x, y, light->albedo);
    }
}

// The finished colours of pixels that lie wholly on a flat triangle which has been shaded; or 0.
SIMD_INLINE vint find_known(const struct screen_tile *tile, int row, int samples)
{
    const uint32_t *all = tile->band->primitives.items;
    if (!tile->any_known) {
        return visplat(0);
    }
    vint primitives = viload(all + place_of(tile, row, 0));
    vint known = look_up(tile->flat_colors, primitives);
    for (int sample = 1; sample < samples; sample++) {
        known &= viload(all + place_of(tile, row, sample)) == primitives;
    }
    return known;
}

SIMD_INLINE void shade_tile(struct screen_tile *tile, int samples)
{
    struct raster_band *band = tile->band;
    const vint within = vlanes() + tile->x < band->width;
    struct waiting waiting;
    vint known[BATCH];
    unsigned rows = 0;
    for (int row = 0; row < tile->rows; row++) {
        known[row] = find_known(tile, row, samples);
        vint unknown = within & (known[row] == 0);
        if (!vbits(unknown)) {
            vistore(band->primitives.items + place_of(tile, row, 0), known[row]);
            continue;
        }
        rows |= 1u << row;
        tile->flat[row] = visplat(0);
        for (int sample = 0; sample < samples; sample++) {
            waiting.primitives[row][sample] =
                viload(band->primitives.items + place_of(tile, row, sample));
            waiting.nearness[row][sample] =
                vload(band->nearness.items + place_of(tile, row, sample));
            waiting.samples[row][sample] = unknown;
        }
    }
    shade_waiting(tile, rows, samples, &waiting, false);
    if (band->fragments.count > 0) {
        blend_fragments(tile, samples, &waiting);
    }
    EACH_LANE (row, rows) {
        struct sample_light light = resolve(tile, (int)row, samples);
        if (tile->picture->channels > 0) {
            put_light(tile, (int)row, &light);
            continue;
        }
        vint colors =
            viselect(known[row] == 0, for_display(tile->picture, light.color), known[row]);
        vistore(band->primitives.items + place_of(tile, (int)row, 0), colors);
        vint flat = tile->flat_colors ? tile->flat[row] : visplat(0);
        for (int sample = 1; sample < samples; sample++) {
            flat &= waiting.primitives[row][sample] == waiting.primitives[row][0];
        }
        EACH_LANE (lane, vbits(flat)) {
            tile->any_known = true;
            tile->flat_colors[waiting.primitives[row][0][lane]] = (uint32_t)colors[lane];
        }
    }
}

void FOR_THIS_CPU(tiles_shade)(const struct picture *picture, struct raster_band *band,
                               struct scratch *scratch)
{
    if (!scratch->shaders) {
        scratch->shaders = memory_aligned(sizeof *scratch->shaders);
    }
    struct screen_tile tile = {.picture = picture,
                               .band = band,
                               .cache = scratch->shaders,
                               .even_background = picture->background.kind == BACKGROUND_COLOR &&
                                                  !picture->quality->fog.on,
                               .shares = picture->channels > CHANNEL_AMBIENT};
    tile.cache->setups[tile.cache->latest].primitives = visplat(0);
    if (picture->channels == 0 && band->fragments.count == 0) {
        ARRAY_RESIZE(scratch->flat_colors, band->items.count);
        tile.flat_colors =
            memset(scratch->flat_colors.items, 0, band->items.count * sizeof(uint32_t));
    }
    // Down the columns, since the tile below is the likeliest to have the same triangles.
    for (tile.x = 0; tile.x < band->width; tile.x += SIMD_LANES) {
        for (tile.top = 0; tile.top < band->rows; tile.top += BATCH) {
            tile.rows = MIN(band->rows - tile.top, BATCH);
            if (picture->quality->antialias == ANTIALIAS_MSAA) {
                shade_tile(&tile, RASTER_SAMPLES);
            } else {
                shade_tile(&tile, 1);
            }
        }
    }
    for (int row = 0; row < band->rows && picture->channels == 0; row++) {
        put_finished(picture, band->top + row, band->primitives.items + (size_t)row * band->stride);
    }
}
