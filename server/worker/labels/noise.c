#include "worker/labels/noise.h"

#include <pthread.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/srgb.h"

enum { GAUSSIAN_BITS = 12, GAUSSIAN_SIZE = 1 << GAUSSIAN_BITS };

// Light is looked up by the high bits of its float. Below 2^-13 it is black.
enum {
    LEVEL_SHIFT = 13,
    LEVEL_BLACK = (127 - 13) << (23 - LEVEL_SHIFT),
    LEVEL_WHITE = 127 << (23 - LEVEL_SHIFT),
};

enum { BATCH = 128 }; // Pixels that go through each step together, so that the steps vectorise.

#define GRAZING_RAMP_DEG 5.0

enum sensor { SENSOR_PICTURE, SENSOR_DEPTH, SENSOR_RANGE };

static struct {
    float gaussian[GAUSSIAN_SIZE]; // Equally likely values, with mean 0 and deviation 1.
    float light[256];
    uint8_t srgb[LEVEL_WHITE - LEVEL_BLACK + 1];
} tables;

union float_bits {
    float value;
    int32_t bits;
};

static void fill_gaussian(void)
{
    double x = 0, squares = 0;
    for (int i = 0; i < GAUSSIAN_SIZE / 2; i++) {
        for (int step = 0; step < 4; step++) { // Newton's method, from the quantile before.
            x -= (erf(x) - (2 * i + 1.0) / GAUSSIAN_SIZE) / (M_2_SQRTPI * exp(-x * x));
        }
        tables.gaussian[2 * i] = (float)x;
        tables.gaussian[2 * i + 1] = (float)-x;
        squares += 2 * x * x;
    }
    for (int i = 0; i < GAUSSIAN_SIZE; i++) {
        tables.gaussian[i] *= (float)sqrt(GAUSSIAN_SIZE / squares);
    }
}

static void fill_tables(void)
{
    fill_gaussian();
    for (int i = 0; i < 256; i++) {
        tables.light[i] = (float)srgb_to_linear(i / 255.0);
    }
    for (int level = LEVEL_BLACK; level <= LEVEL_WHITE; level++) {
        union float_bits middle = {.bits = level << LEVEL_SHIFT | 1 << (LEVEL_SHIFT - 1)};
        tables.srgb[level - LEVEL_BLACK] = (uint8_t)lround(255 * srgb_from_linear(middle.value));
    }
}

static void need_tables(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
}

static uint64_t next_bits(uint64_t *stream)
{
    return (uint64_t)(int64_t)(random_next(stream) * 0x1p53);
}

// Every pixel takes one number of this stream, whatever it shows.
static uint64_t open_stream(const struct noise *noise, enum sensor sensor)
{
    uint64_t stream = noise->seed;
    stream = next_bits(&stream) ^ noise->draw;
    stream = next_bits(&stream) ^ sensor;
    return next_bits(&stream);
}

// Up to BATCH pixels. `gains` is the share of each one's light that arrives.
static void expose(const struct noise *noise, const uint8_t *rgb, const float *gains, int count,
                   uint64_t *stream, uint8_t *noisy)
{
    float light[3 * BATCH], deviates[3 * BATCH];
    int32_t levels[3 * BATCH];
    int values = 0;
    for (int pixel = 0; pixel < count; pixel++) {
        uint64_t bits = next_bits(stream);
        for (int channel = 0; channel < 3; channel++, values++, bits >>= GAUSSIAN_BITS) {
            light[values] = tables.light[rgb[values]] * gains[pixel];
            deviates[values] = tables.gaussian[bits % GAUSSIAN_SIZE];
        }
    }
    float shot = (float)(noise->shot * noise->shot), read = (float)(noise->read * noise->read);
    for (int i = 0; i < values; i++) {
        union float_bits seen = {light[i] + sqrtf(shot * light[i] + read) * deviates[i]};
        levels[i] = MIN(MAX(seen.bits >> LEVEL_SHIFT, LEVEL_BLACK), LEVEL_WHITE) - LEVEL_BLACK;
    }
    for (int i = 0; i < values; i++) {
        noisy[i] = tables.srgb[levels[i]];
    }
}

void noise_add_to_picture(const struct noise *noise, const struct noise_picture *clean,
                          uint8_t *noisy)
{
    need_tables();
    double far_x = fmax(clean->cx, clean->width - 1 - clean->cx);
    double far_y = fmax(clean->cy, clean->height - 1 - clean->cy);
    double furthest = far_x * far_x + far_y * far_y;
    double loss = furthest > 0 ? noise->vignetting / furthest : 0;
    uint64_t stream = open_stream(noise, SENSOR_PICTURE);
    for (int y = 0; y < clean->height; y++) {
        double dy = y - clean->cy;
        for (int x = 0; x < clean->width; x += BATCH) {
            int count = MIN(BATCH, clean->width - x);
            float gains[BATCH];
            for (int i = 0; i < count; i++) {
                double dx = x + i - clean->cx;
                gains[i] = fabsf((float)(1 - loss * (dx * dx + dy * dy))); // Rounding can pass 0.
            }
            size_t at = 3 * ((size_t)y * (size_t)clean->width + (size_t)x);
            expose(noise, clean->rgb + at, gains, count, &stream, noisy + at);
        }
    }
}

static bool is_step(float range, float neighbour, double share)
{
    return neighbour == 0 || fabsf(neighbour - range) > share * range;
}

static bool is_on_edge(const struct noise_depth *clean, int x, int y, double share)
{
    const float *at = clean->range + (size_t)y * (size_t)clean->width + x;
    return (x > 0 && is_step(*at, at[-1], share)) ||
           (x + 1 < clean->width && is_step(*at, at[1], share)) ||
           (y > 0 && is_step(*at, at[-clean->width], share)) ||
           (y + 1 < clean->height && is_step(*at, at[clean->width], share));
}

static bool is_in_range(const struct noise *noise, double range)
{
    return range > 0 && range >= (float)noise->min_depth && range <= (float)noise->max_depth;
}

// `one_step` is the range whose disparity is one step. 0 if the disparity rounds to nothing.
static double quantise(double range, double one_step)
{
    double steps = one_step / range;
    if (!(steps < 0x1p52)) {
        return range; // Steps are off, or too fine to matter.
    }
    return steps < 0.5 ? 0 : one_step / (double)(int64_t)(steps + 0.5);
}

void noise_add_to_depth(const struct noise *noise, const struct noise_depth *clean, float *noisy)
{
    double one_step = noise->disparity_step > 0
                          ? clean->focal * noise->baseline / noise->disparity_step
                          : INFINITY;
    double ramp_start = fmax(noise->grazing_deg - GRAZING_RAMP_DEG, 0);
    double safe_facing = noise->grazing_deg < 90 ? cos(ramp_start * M_PI / 180) : -INFINITY;
    uint64_t stream = open_stream(noise, SENSOR_DEPTH), errors = open_stream(noise, SENSOR_RANGE);
    need_tables();
    size_t i = 0;
    for (int y = 0; y < clean->height; y++) {
        for (int x = 0; x < clean->width; x++, i++) {
            double luck = random_next(&stream), range = clean->range[i];
            double deviate =
                noise->range_noise > 0 ? tables.gaussian[next_bits(&errors) % GAUSSIAN_SIZE] : 0;
            noisy[i] = 0;
            if (!is_in_range(noise, range)) {
                continue;
            }
            double kept = is_on_edge(clean, x, y, noise->edge_step) ? 1 - noise->edge_dropout : 1;
            if (clean->facing[i] < safe_facing) {
                double angle = acosf(MAX(clean->facing[i], 0)) * (180 / M_PI);
                kept *= angle < noise->grazing_deg
                            ? (noise->grazing_deg - angle) / (noise->grazing_deg - ramp_start)
                            : 0;
            }
            float measured = (float)quantise(range + noise->range_noise * deviate, one_step);
            if (luck < kept && is_in_range(noise, measured)) {
                noisy[i] = (float)(measured * (clean->depth[i] / range));
            }
        }
    }
}
