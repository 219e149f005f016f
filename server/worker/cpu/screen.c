// The effects that need the whole picture's light. screen.frag is its twin.
#include "worker/cpu/pixels.h"
#include "worker/frame/sampler.h"

enum { STRIP_ROWS = 16, DIRECTIONS = 4, STEPS = 4, PATTERN = 9 };

// One pass over `to`.
struct screen_step {
    const struct picture *picture;
    void (*shade_row)(const struct screen_step *step, int row);
    const struct float_image *from, *to;
    float threshold, share;
};

static void shade_strip(void *context, int strip, int member)
{
    (void)member;
    const struct screen_step *step = context;
    for (int row = strip * STRIP_ROWS; row < MIN((strip + 1) * STRIP_ROWS, step->to->height);
         row++) {
        step->shade_row(step, row);
    }
}

static void run(struct screen_step step)
{
    team_run((step.to->height + STRIP_ROWS - 1) / STRIP_ROWS, shade_strip, &step);
}

// Coordinates beyond the image are clamped, here and in the next.
SIMD_INLINE vint texels_at(const struct float_image *image, vint x, vint y)
{
    return viclamp(y, 0, image->height - 1) * (int32_t)image->stride +
           viclamp(x, 0, image->width - 1);
}

// Bilinear, at pixel coordinates.
SIMD_INLINE void sample_row(const struct float_image *image, int first, int count, real x, float y,
                            real *channels)
{
    x = vclamp(x, 0, (float)(image->width - 1));
    y = MIN(MAX(y, 0), (float)(image->height - 1));
    real left = vfloor(x), across = x - left;
    const int rows[] = {(int)y, MIN((int)y + 1, image->height - 1)};
    for (int k = 0; k < count; k++) {
        real values[2];
        for (int i = 0; i < 2; i++) {
            real pair[2];
            vgather2(image_at(image, first + k, 0, rows[i]), vround(left), pair);
            values[i] = vselect(across > 0, vfma(pair[1] - pair[0], across, pair[0]), pair[0]);
        }
        channels[k] = vmad(values[1] - values[0], y - (float)rows[0], values[0]);
    }
}

SIMD_INLINE real3 sample_color(const struct float_image *image, real x, float y)
{
    real channels[3];
    sample_row(image, CHANNEL_RED, 3, x, y, channels);
    return (real3){channels[0], channels[1], channels[2]};
}

SIMD_INLINE real nearness_at(const struct float_image *light, vint x, vint y)
{
    return (real)vgather(image_at(light, CHANNEL_NEARNESS, 0, 0), texels_at(light, x, y));
}

SIMD_INLINE real3 position_at(const struct picture *picture, vint x, vint y)
{
    const struct float_image *light = &picture->cpu->light;
    x = viclamp(x, 0, light->width - 1);
    y = viclamp(y, 0, light->height - 1);
    return point_on_ray(picture, pixel_ray(picture, x, y),
                        range_of(picture, nearness_at(light, x, y)));
}

// Of the two neighbours, the one nearer in depth is the more likely to be on the same surface.
SIMD_INLINE real3 tangent_at(const struct picture *picture, vint x, vint y, int down, real3 here)
{
    real3 after = sub3(position_at(picture, x + !down, y + down), here);
    real3 before = sub3(here, position_at(picture, x - !down, y - down));
    real3 axis = lens_is_wide(picture->camera) ? here : real3(0.0f, 0.0f, 1.0f);
    vint first = (down ? y : x) == 0;
    vint last = down ? y + 1 >= picture->camera->height : x + 1 >= picture->camera->width;
    return select3(first | (~last & (vabs(dot3(after, axis)) < vabs(dot3(before, axis)))), after,
                   before);
}

// At half size. Walks outwards in a few directions, and whatever raises the horizon hides that band
// of the environment and lights the point in its place. Out: bounced light, openness and nearness.
static void gather_row(const struct screen_step *step, int row)
{
    const struct picture *picture = step->picture;
    const struct float_image *light = step->from;
    const struct nearby_light *occlusion = &picture->quality->occlusion,
                              *indirect = &picture->quality->indirect;
    const real radii[] = {vsplat(occlusion->on ? (float)occlusion->radius : 1e-12f),
                          vsplat(indirect->on ? (float)indirect->radius : 1e-12f)};
    for (int left = 0; left < step->to->width; left += SIMD_LANES) {
        vint cells = vlanes() + left, x = 2 * cells, y = visplat(2 * row);
        real nearness = nearness_at(light, x, y);
        real3 here = position_at(picture, x, y);
        real3 normal =
            cross3(tangent_at(picture, x, y, 1, here), tangent_at(picture, x, y, 0, here));
        normal = scale3(normal, inversesqrt(vmax(dot3(normal, normal), vsplat(1e-36f))));
        real focal = (float)picture->camera->fx * (picture->orthographic ? vsplat(1) : nearness);
        real reach = vmin(vmax(radii[0], radii[1]) * focal,
                          vsplat(0.5f * (float)MAX(light->width, light->height)));
        // Each of nine neighbouring cells looks another way, and the next pass averages them.
        vint pattern = cells % 3 * 3 + row % 3;
        real angle = (vto_float(pattern) + 0.5f) * (1.57079633f / PATTERN);
        real start = (vto_float(pattern * 4 % PATTERN) + 0.5f) / PATTERN, hidden = {0};
        real direction[] = {vsin(angle + 1.57079633f), vsin(angle)};
        real3 bounced = {0};
        for (int i = 0; i < DIRECTIONS; i++) {
            real horizon = vsplat(0.01f), turned = -direction[1];
            for (int j = 0; j < STEPS; j++) {
                real part = ((float)j + start) / STEPS,
                     span = vfma(reach * part, part, vsplat(1.5f));
                vint column = x + vround(direction[0] * span),
                     other = y + vround(direction[1] * span);
                real3 apart = sub3(position_at(picture, column, other), here);
                real distance = vsqrt(dot3(apart, apart)),
                     band = horizon_band(normal, apart, horizon);
                real near = horizon_falloff(distance, radii[0]), widest = near;
                hidden = vfma(band, near, hidden);
                if (indirect->on) {
                    real lighting = horizon_falloff(distance, radii[1]), color[3];
                    for (int k = 0; k < 3; k++) {
                        color[k] = vmin((real)vgather(image_at(light, k, 0, 0),
                                                      texels_at(light, column, other)),
                                        vsplat(3));
                    }
                    bounced = mad3((real3){color[0], color[1], color[2]}, band * lighting, bounced);
                    widest = vmax(near, lighting);
                }
                horizon = vfma(band, widest, horizon);
            }
            direction[1] = direction[0];
            direction[0] = turned;
        }
        image_store3(step->to, CHANNEL_RED, left, row, scale3(bounced, 1.0f / DIRECTIONS));
        vstore(image_at(step->to, CHANNEL_AMBIENT, left, row), hidden / DIRECTIONS);
        vstore(image_at(step->to, CHANNEL_NEARNESS, left, row), nearness);
    }
}

// Averages the nine cells of the pattern, as far as they are at much the same depth.
static void average_row(const struct screen_step *step, int row)
{
    const struct float_image *from = step->from;
    const int first = step->picture->quality->indirect.on ? CHANNEL_RED : CHANNEL_AMBIENT;
    for (int left = 0; left < from->width; left += SIMD_LANES) {
        real own = vload(image_at(from, CHANNEL_NEARNESS, left, row)), weights = {0},
             totals[4] = {0};
        bool inside = left > 0 && left + SIMD_LANES < from->width;
        for (int i = 0; i < PATTERN; i++) {
            int x = left + i % 3 - 1, y = MIN(MAX(row + i / 3 - 1, 0), from->height - 1);
            real values[CHANNEL_NEARNESS + 1];
            for (int k = first; k <= CHANNEL_NEARNESS; k++) {
                values[k] = inside ? vload(image_at(from, k, x, y))
                                   : (real)vgather(image_at(from, k, 0, 0),
                                                   texels_at(from, vlanes() + x, visplat(y)));
            }
            real weight = depth_weight(values[CHANNEL_NEARNESS], own);
            weights += weight;
            for (int k = first; k < CHANNEL_NEARNESS; k++) {
                totals[k] = vfma(weight, values[k], totals[k]);
            }
        }
        for (int k = first; k < CHANNEL_NEARNESS; k++) {
            vstore(image_at(step->to, k, left, row), totals[k] / weights);
        }
    }
}

static void compose_row(const struct screen_step *step, int row)
{
    const struct quality *quality = step->picture->quality;
    for (int x = 0; x < step->to->width; x += SIMD_LANES) {
        real3 color = image_load3(step->to, CHANNEL_RED, x, row);
        real across = 0.5f * vto_float(vlanes() + x), hidden;
        if (quality->occlusion.on) {
            sample_row(step->from, CHANNEL_AMBIENT, 1, across, 0.5f * (float)row, &hidden);
            color = scale3(
                color, ambient_occlusion(hidden, vload(image_at(step->to, CHANNEL_AMBIENT, x, row)),
                                         vsplat((float)quality->occlusion.strength)));
        }
        if (quality->indirect.on) {
            color = mad3(mul3(image_load3(step->to, CHANNEL_ALBEDO, x, row),
                              sample_color(step->from, across, 0.5f * (float)row)),
                         vsplat((float)quality->indirect.strength), color);
        }
        image_store3(step->to, CHANNEL_RED, x, row, color);
    }
}

static void add_nearby_light(const struct picture *picture)
{
    struct cpu_renderer *cpu = picture->cpu;
    int width = (cpu->light.width + 1) / 2, height = (cpu->light.height + 1) / 2;
    float_image_shape(&cpu->gathered, width, height, CHANNEL_NEARNESS + 1);
    float_image_shape(&cpu->averaged, width, height, CHANNEL_NEARNESS);
    run((struct screen_step){picture, gather_row, .from = &cpu->light, .to = &cpu->gathered});
    run((struct screen_step){picture, average_row, .from = &cpu->gathered, .to = &cpu->averaged});
    run((struct screen_step){picture, compose_row, .from = &cpu->averaged, .to = &cpu->light});
}

SIMD_INLINE void mix_into(const struct screen_step *step, int x, int row, real3 color)
{
    if (step->share < 1) {
        real3 held = image_load3(step->to, CHANNEL_RED, x, row);
        color = mad3(sub3(color, held), vsplat(step->share), held);
    }
    image_store3(step->to, CHANNEL_RED, x, row, color);
}

static void accumulate_row(const struct screen_step *step, int row)
{
    for (int x = 0; x < step->to->width; x += SIMD_LANES) {
        mix_into(step, x, row, image_load3(step->from, CHANNEL_RED, x, row));
    }
}

// The same place in an image of another size, and `aside` pixels of that from it.
SIMD_INLINE real3 resample(const struct float_image *from, const struct float_image *to, int x,
                           int row, const float aside[2])
{
    float across = (float)from->width / (float)to->width,
          down = (float)from->height / (float)to->height;
    return sample_color(from, vmad(vto_float(vlanes() + x) + 0.5f, across, vsplat(aside[0] - 0.5f)),
                        ((float)row + 0.5f) * down + aside[1] - 0.5f);
}

// Halves or doubles an image through a tent filter, keeping what is over a threshold.
static void spread_row(const struct screen_step *step, int row)
{
    for (int x = 0; x < step->to->width; x += SIMD_LANES) {
        real3 total = {0};
        for (int i = 0; i < 4; i++) {
            real3 color = resample(step->from, step->to, x, row,
                                   (float[]){i & 1 ? 0.8f : -0.8f, i & 2 ? 0.8f : -0.8f});
            total = add3(total, bloom_prefilter(color, vsplat(step->threshold)));
        }
        mix_into(step, x, row, scale3(total, 0.25f));
    }
}

// Down a pyramid and up again, which leaves the mean of its levels in the first.
static void make_bloom(const struct picture *picture, const struct float_image *light)
{
    struct float_image *levels = picture->cpu->bloom;
    for (int i = 0; i < BLOOM_LEVELS; i++) {
        const struct float_image *from = i == 0 ? light : &levels[i - 1];
        float_image_shape(&levels[i], (from->width + 1) / 2, (from->height + 1) / 2, 3);
        run((struct screen_step){picture, spread_row, from, &levels[i],
                                 i == 0 ? (float)picture->quality->bloom.threshold : 0, 1});
    }
    for (int i = BLOOM_LEVELS - 1; i > 0; i--) {
        run((struct screen_step){picture, spread_row, &levels[i], &levels[i - 1], 0,
                                 (float)(BLOOM_LEVELS - i) / (float)(BLOOM_LEVELS - i + 1)});
    }
}

// `from` is the bloom, or NULL.
static void finish_row(const struct screen_step *step, int row)
{
    const struct picture *picture = step->picture;
    uint32_t *colors = (uint32_t *)image_at(step->to, CHANNEL_RED, 0, row); // Its light is spent.
    for (int x = 0; x < step->to->width; x += SIMD_LANES) {
        real3 color = image_load3(step->to, CHANNEL_RED, x, row);
        if (step->from) {
            color = mad3(resample(step->from, step->to, x, row, (float[]){0, 0}),
                         vsplat((float)picture->quality->bloom.strength), color);
        }
        vistore(colors + x, for_display(picture, color));
    }
    put_finished(picture, row, colors);
}

static void keep_row_as_light(const struct screen_step *step, int row)
{
    const int width = step->to->width;
    uint32_t *texels = step->picture->rgba[1] + 2 * (size_t)row * (size_t)width;
    for (int x = 0; x < width; x += SIMD_LANES) {
        real3 color = image_load3(step->to, CHANNEL_RED, x, row);
        vint first = to_half(color.x) | to_half(color.y) << 16, second = to_half(color.z);
        for (int i = 0; i < MIN(width - x, SIMD_LANES); i++) {
            *texels++ = (uint32_t)first[i];
            *texels++ = (uint32_t)second[i];
        }
    }
}

void FOR_THIS_CPU(screen_finish)(const struct picture *picture)
{
    struct cpu_renderer *cpu = picture->cpu;
    const struct quality *quality = picture->quality;
    const struct float_image *light = &cpu->light;
    if (picture->channels > CHANNEL_AMBIENT) {
        add_nearby_light(picture);
    }
    if (quality->blur.on) { // A running mean, so that what does not move keeps its value.
        float_image_shape(&cpu->accumulated, light->width, light->height, 3);
        run((struct screen_step){picture, accumulate_row, light, &cpu->accumulated,
                                 .share = 1 / (float)(picture->view->sample + 1)});
        light = &cpu->accumulated;
        if (picture->view->sample < quality->blur.samples - 1) {
            return;
        }
    }
    if (picture->view->color.linear) {
        run((struct screen_step){picture, keep_row_as_light, .to = light});
        return;
    }
    if (quality->bloom.on) {
        make_bloom(picture, light);
    }
    run((struct screen_step){picture, finish_row, .from = quality->bloom.on ? cpu->bloom : NULL,
                             .to = light});
}
