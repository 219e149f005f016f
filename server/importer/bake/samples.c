#include "importer/bake/samples.h"

#include <math.h>
#include <string.h>

#include "common/model/model_half.h"
#include "importer/bake/scan.h"
#include "proto/limits.h"

#define fail(err, ...) error_fail(err, ERROR_BAD_MODEL, __VA_ARGS__)

static bool set_size(struct samples *samples, long width, long height, struct error *err)
{
    if (MIN(width, height) < 1 || MAX(width, height) > LIMIT_TEXTURE_SIDE) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "the image is %ldx%ld pixels; a side may be 1 to %d", width, height,
                          LIMIT_TEXTURE_SIDE);
    }
    samples->width = width;
    samples->height = height;
    return true;
}

// Returns the first `count` bytes and drops them, or NULL if there are too few.
static const uint8_t *take(struct bytes *rest, size_t count)
{
    if (count > rest->size) {
        return NULL;
    }
    const uint8_t *start = rest->data;
    *rest = (struct bytes){start + count, rest->size - count};
    return start;
}

// A long line is cut to fit.
static bool take_line(struct bytes *rest, char *line, size_t room)
{
    const uint8_t *end = memchr(rest->data, '\n', rest->size);
    if (!end) {
        return false;
    }
    size_t length = end - rest->data, kept = MIN(length, room - 1);
    memcpy(line, rest->data, kept);
    line[kept] = '\0';
    line[strcspn(line, "\r")] = '\0';
    take(rest, length + 1);
    return true;
}

static bool read_radiance_header(struct bytes *rest, struct samples *samples, struct error *err)
{
    char line[64];
    bool more = scan_starts(*rest, "#?");
    while (more && (more = take_line(rest, line, sizeof line)) && line[0]) {
        if (strncmp(line, "FORMAT=", 7) == 0 && !strstr(line, "rgbe")) {
            return fail(err, "the Radiance image has %s; it must be RGBE", line);
        }
    }
    if (!more || !take_line(rest, line, sizeof line)) {
        return fail(err, "the Radiance image's header is damaged");
    }
    char *end = line;
    long height = strncmp(line, "-Y ", 3) == 0 ? strtol(line + 3, &end, 10) : 0;
    if (end == line || strncmp(end, " +X ", 4) != 0) {
        return fail(err, "the Radiance image's size is '%s'; it must be '-Y rows +X columns'",
                    line);
    }
    return set_size(samples, strtol(end + 4, NULL, 10), height, err);
}

// A row is either plain pixels, or a mark and then each channel in runs.
static bool read_radiance_row(struct bytes *rest, size_t width, uint8_t *row)
{
    const uint8_t mark[4] = {2, 2, width >> 8, width & 0xff};
    if (width < 8 || rest->size < 4 || memcmp(rest->data, mark, 4) != 0) {
        const uint8_t *plain = take(rest, 4 * width);
        if (plain) {
            memcpy(row, plain, 4 * width);
        }
        return plain != NULL;
    }
    take(rest, 4);
    for (size_t channel = 0; channel < 4; channel++) {
        for (size_t x = 0; x < width;) {
            const uint8_t *code = take(rest, 1);
            bool repeats = code && *code > 128;
            size_t count = code ? *code - 128 * repeats : 0;
            const uint8_t *values = take(rest, repeats ? 1 : count);
            if (!values || count == 0 || count > width - x) {
                return false;
            }
            for (size_t i = 0; i < count; i++, x++) {
                row[4 * x + channel] = values[repeats ? 0 : i];
            }
        }
    }
    return true;
}

// stb_image reads this format too, but does not notice a file that is cut short.
bool samples_read_radiance(struct bytes file, struct samples *samples, struct error *err)
{
    *samples = (struct samples){0};
    if (!read_radiance_header(&file, samples, err)) {
        return false;
    }
    float steps[256] = {0};
    for (int exponent = 1; exponent < 256; exponent++) {
        steps[exponent] = ldexpf(1, exponent - 128 - 8);
    }
    size_t width = samples->width, y = 0;
    float *out = samples->linear = memory_resize(NULL, width * samples->height, sizeof(float[3]));
    uint8_t *row = memory_zeroed(width, 4);
    for (; y < samples->height && read_radiance_row(&file, width, row); y++) {
        for (const uint8_t *pixel = row; pixel < row + 4 * width; pixel += 4) {
            for (size_t i = 0; i < 3; i++) {
                *out++ = MIN(pixel[i] * steps[pixel[3]], MODEL_HALF_LIMIT);
            }
        }
    }
    free(row);
    return y == samples->height || fail(err, "the Radiance image is damaged in row %zu", y);
}

struct npy {
    const uint8_t *data;
    size_t item_size, channels;
    size_t row_step, column_step, channel_step; // In items.
};

// What follows a key of the header, which is a Python dictionary; empty if the key is absent.
static const char *npy_value(const char *header, const char *key)
{
    const char *found = strstr(header, key);
    if (!found) {
        return "";
    }
    found += strlen(key);
    return found + strspn(found, "'\": (");
}

static bool parse_npy_header(const char *header, struct npy *npy, struct samples *samples,
                             struct error *err)
{
    const char *type = npy_value(header, "descr"), *next = npy_value(header, "shape");
    npy->item_size = strncmp(type, "<f4", 3) == 0           ? 4
                     : strncmp(type, "<f8", 3) == 0         ? 8
                     : *type && !strncmp(type + 1, "u1", 2) ? 1
                                                            : 0;
    long shape[4] = {0};
    size_t rank = 0;
    for (char *end; rank < COUNT_OF(shape) && *next >= '0' && *next <= '9'; rank++) {
        shape[rank] = strtol(next, &end, 10);
        next = end + strspn(end, "L, ");
    }
    bool rgb = rank == 3 && shape[2] == 3, rgba = rank == 3 && shape[2] == 4;
    if (npy->item_size == 0 || !(rgb || (npy->item_size == 1 && (rank == 2 || rgba)))) {
        return fail(err, "an image array must be uint8 (H,W), (H,W,3) or (H,W,4), or float32 or "
                         "float64 (H,W,3)");
    }
    if (!set_size(samples, shape[1], shape[0], err)) {
        return false;
    }
    bool fortran = *npy_value(header, "fortran_order") == 'T';
    npy->channels = rank == 2 ? 1 : shape[2];
    npy->row_step = fortran ? 1 : samples->width * npy->channels;
    npy->column_step = fortran ? samples->height : npy->channels;
    npy->channel_step = fortran ? (size_t)samples->width * samples->height : 1;
    return true;
}

static bool open_npy(struct bytes file, struct npy *npy, struct samples *samples, struct error *err)
{
    const uint8_t *start = scan_starts(file, "\x93NUMPY") ? take(&file, 8) : NULL;
    size_t length_bytes = start && start[6] > 1 ? 4 : 2, length = 0;
    const uint8_t *digits = start ? take(&file, length_bytes) : NULL;
    for (size_t i = 0; digits && i < length_bytes; i++) {
        length |= (size_t)digits[i] << 8 * i;
    }
    const uint8_t *text = digits ? take(&file, length) : NULL;
    if (!text) {
        return fail(err, "the array's header is damaged");
    }
    char header[256] = {0};
    memcpy(header, text, MIN(length, sizeof header - 1));
    if (!parse_npy_header(header, npy, samples, err)) {
        return false;
    }
    npy->data = take(&file, npy->item_size * npy->channels * samples->width * samples->height);
    return npy->data || fail(err, "the array is cut short");
}

static const uint8_t *npy_item(const struct npy *npy, size_t x, size_t y, size_t channel)
{
    return npy->data + npy->item_size *
                           (y * npy->row_step + x * npy->column_step + channel * npy->channel_step);
}

static void copy_srgb(const struct npy *npy, struct samples *samples)
{
    uint8_t *out = samples->srgb = memory_resize(NULL, (size_t)samples->width * samples->height, 4);
    for (size_t y = 0; y < samples->height; y++) {
        for (size_t x = 0; x < samples->width; x++) {
            for (size_t i = 0; i < 3; i++) {
                *out++ = *npy_item(npy, x, y, npy->channels == 1 ? 0 : i);
            }
            *out++ = npy->channels == 4 ? *npy_item(npy, x, y, 3) : 0xff;
        }
    }
}

static double read_float(const uint8_t *item, size_t size)
{
    union {
        float narrow;
        double wide;
    } value;
    if (size == sizeof value.narrow) {
        memcpy(&value.narrow, item, sizeof value.narrow);
        return value.narrow;
    }
    memcpy(&value.wide, item, sizeof value.wide);
    return value.wide;
}

static bool copy_linear(const struct npy *npy, struct samples *samples, struct error *err)
{
    float *out = samples->linear =
        memory_resize(NULL, (size_t)samples->width * samples->height, sizeof(float[3]));
    for (size_t y = 0; y < samples->height; y++) {
        for (size_t i = 0; i < 3 * (size_t)samples->width; i++) {
            double value = read_float(npy_item(npy, i / 3, y, i % 3), npy->item_size);
            if (!(value >= 0)) {
                return fail(err, "row %zu, column %zu holds %g; light cannot be negative or NaN", y,
                            i / 3, value);
            }
            *out++ = (float)MIN(value, MODEL_HALF_LIMIT);
        }
    }
    return true;
}

bool samples_read_npy(struct bytes file, struct samples *samples, struct error *err)
{
    *samples = (struct samples){0};
    struct npy npy;
    if (!open_npy(file, &npy, samples, err)) {
        return false;
    }
    if (npy.item_size > 1) {
        return copy_linear(&npy, samples, err);
    }
    copy_srgb(&npy, samples);
    return true;
}
