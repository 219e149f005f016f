// meshoptimizer does the work. What KHR_meshopt_compression adds, version 1 of the attribute codec
// and the colour filter, is written out here, since distributions' releases of it are older.
#include "importer/formats/gltf/meshopt.h"

#include <math.h>
#include <meshoptimizer.h>
#include <string.h>

enum { VERSION_1 = 0xa1, MOST_STRIDE = 256, GROUP = 16, MOST_BLOCK = 256, BLOCK_BYTES = 8192 };
enum { MOST_RATIO = 4 * MOST_BLOCK }; // One byte of a stream can stand for this many.

// Returns the first `count` bytes and drops them, or NULL if there are too few.
static const uint8_t *take(struct bytes *rest, size_t count)
{
    if (count > rest->size) {
        return NULL;
    }
    *rest = (struct bytes){rest->data + count, rest->size - count};
    return rest->data - count;
}

// A value with all its bits set is replaced by a whole byte, from after the group.
static bool read_group(struct bytes *rest, unsigned bits, uint8_t out[GROUP])
{
    const uint8_t *packed = take(rest, GROUP * bits / 8);
    unsigned all = (1u << bits) - 1;
    for (unsigned i = 0; packed && bits > 0 && i < GROUP; i++) {
        unsigned shift = bits == 1 ? i % 8 : 8 - bits - i * bits % 8;
        out[i] = packed[i * bits / 8] >> shift & all;
        if (bits < 8 && out[i] == all) {
            const uint8_t *whole = take(rest, 1);
            if (!whole) {
                return false;
            }
            out[i] = *whole;
        }
    }
    return packed != NULL;
}

// One byte's deltas, for each item of a block.
static bool read_deltas(struct bytes *rest, unsigned control, size_t count, uint8_t out[MOST_BLOCK])
{
    enum { NARROW, WIDE, ZEROS, LITERAL };
    static const uint8_t widths[] = {0, 1, 2, 4, 8};
    size_t groups = (count + GROUP - 1) / GROUP;
    const uint8_t *head = take(rest, control == LITERAL ? count
                                     : control == ZEROS ? 0
                                                        : (groups + 3) / 4);
    memset(out, 0, MOST_BLOCK);
    if (head && control == LITERAL) {
        memcpy(out, head, count);
    }
    for (size_t i = 0; head && control <= WIDE && i < groups; i++) {
        if (!read_group(rest, widths[control + (head[i / 4] >> 2 * (i % 4) & 3)],
                        out + GROUP * i)) {
            return false;
        }
    }
    return head != NULL;
}

// Adds zigzag-coded deltas to each of the word's lanes, which have 8 or 16 bits.
static uint32_t add_lanes(uint32_t word, uint32_t deltas, unsigned bits)
{
    uint32_t sum = 0, all = (1u << bits) - 1;
    for (unsigned shift = 0; shift < 32; shift += bits) {
        uint32_t delta = deltas >> shift & all;
        sum |= (((word >> shift) + (delta >> 1 ^ -(delta & 1))) & all) << shift;
    }
    return sum;
}

// A channel is four bytes of each item. `before` has those of the item before the block.
static bool read_channel(struct bytes *rest, unsigned controls, unsigned mode, size_t count,
                         const uint8_t *before, size_t stride, uint8_t *out)
{
    enum { BYTES, SHORTS, ROTATED_XOR };
    uint8_t planes[4][MOST_BLOCK];
    for (unsigned byte = 0; byte < 4; byte++) {
        if (!read_deltas(rest, controls >> 2 * byte & 3, count, planes[byte])) {
            return false;
        }
    }
    uint32_t word, turn = mode >> 4;
    memcpy(&word, before, sizeof word);
    for (size_t i = 0; i < count; i++) {
        uint32_t deltas =
            planes[0][i] | planes[1][i] << 8 | planes[2][i] << 16 | (uint32_t)planes[3][i] << 24;
        word = mode == BYTES    ? add_lanes(word, deltas, 8)
               : mode == SHORTS ? add_lanes(word, deltas, 16)
                                : word ^ (deltas >> turn | deltas << (32 - turn) % 32);
        memcpy(out + i * stride, &word, sizeof word);
    }
    return mode <= SHORTS || mode % 16 == ROTATED_XOR;
}

static bool decode_version_1(struct bytes stream, size_t count, size_t stride, uint8_t *out)
{
    enum { SHORTEST_TAIL = 24 };
    size_t channels = stride / 4, tail = MAX(stride + channels, SHORTEST_TAIL);
    if (stream.size < 1 + tail) {
        return false;
    }
    const uint8_t *modes = stream.data + stream.size - channels, *before = modes - stride;
    struct bytes rest = {stream.data + 1, stream.size - 1 - tail};
    size_t most = MIN(BLOCK_BYTES / stride / GROUP * GROUP, MOST_BLOCK);
    for (size_t block; count > 0; count -= block) {
        block = MIN(count, most);
        const uint8_t *controls = take(&rest, channels);
        for (size_t i = 0; i < channels; i++) {
            if (!controls || !read_channel(&rest, controls[i], modes[i], block, before + 4 * i,
                                           stride, out + 4 * i)) {
                return false;
            }
        }
        out += block * stride;
        before = out - stride;
    }
    return rest.size == 0;
}

// From YCoCg, whose range is shown by the highest bit that is set in alpha.
static void decode_colors(void *items, size_t count, size_t stride)
{
    int largest = stride == 4 ? UINT8_MAX : UINT16_MAX;
    for (uint8_t *item = items; item < (uint8_t *)items + count * stride; item += stride) {
        int given[4] = {0};
        for (size_t i = 0; i < 4; i++) {
            memcpy(&given[i], item + i * stride / 4, stride / 4);
        }
        int range = (2 << (31 - __builtin_clz(given[3] | 1))) - 1, alpha = given[3] & range >> 1;
        int orange = given[1] - (given[1] > largest / 2 ? largest + 1 : 0);
        int green = given[2] - (given[2] > largest / 2 ? largest + 1 : 0);
        const int color[] = {given[0] + orange - green, given[0] + green, given[0] - orange - green,
                             2 * alpha + alpha % 2};
        for (size_t i = 0; i < 4; i++) {
            long value = lround((double)color[i] * largest / range);
            memcpy(item + i * stride / 4, &value, stride / 4);
        }
    }
}

static bool decode_attributes(const struct meshopt_view *view, uint8_t *out)
{
    struct bytes stream = view->stream;
    return stream.size > 0 && stream.data[0] == VERSION_1
               ? decode_version_1(stream, view->count, view->stride, out)
               : !meshopt_decodeVertexBuffer(out, view->count, view->stride, stream.data,
                                             stream.size);
}

static bool decode_triangles(const struct meshopt_view *view, uint8_t *out)
{
    return view->count % 3 == 0 && !meshopt_decodeIndexBuffer(out, view->count, view->stride,
                                                              view->stream.data, view->stream.size);
}

static bool decode_indices(const struct meshopt_view *view, uint8_t *out)
{
    return !meshopt_decodeIndexSequence(out, view->count, view->stride, view->stream.data,
                                        view->stream.size);
}

// The library asserts what the strides are. Each is a multiple of the least.
static const struct scheme {
    const char *mode, *filter;
    size_t least_stride, most_stride;
    bool (*decode)(const struct meshopt_view *view, uint8_t *out);
    void (*unfilter)(void *items, size_t count, size_t stride);
} schemes[] = {
    {"TRIANGLES", "NONE", 2, 4, decode_triangles, NULL},
    {"INDICES", "NONE", 2, 4, decode_indices, NULL},
    {"ATTRIBUTES", "NONE", 4, MOST_STRIDE, decode_attributes, NULL},
    {"ATTRIBUTES", "OCTAHEDRAL", 4, 8, decode_attributes, meshopt_decodeFilterOct},
    {"ATTRIBUTES", "QUATERNION", 8, 8, decode_attributes, meshopt_decodeFilterQuat},
    {"ATTRIBUTES", "EXPONENTIAL", 4, MOST_STRIDE, decode_attributes, meshopt_decodeFilterExp},
    {"ATTRIBUTES", "COLOR", 4, 8, decode_attributes, decode_colors},
};

uint8_t *meshopt_decode_view(const struct meshopt_view *view, struct error *err)
{
    const char *filter = *view->filter ? view->filter : "NONE";
    const struct scheme *scheme = schemes;
    while (scheme < schemes + COUNT_OF(schemes) &&
           (strcmp(scheme->mode, view->mode) != 0 || strcmp(scheme->filter, filter) != 0)) {
        scheme++;
    }
    if (scheme == schemes + COUNT_OF(schemes) || view->stride == 0 ||
        view->stride > scheme->most_stride || view->stride % scheme->least_stride != 0) {
        error_set(err, ERROR_BAD_MODEL,
                  "meshopt has no mode '%.20s' with the filter '%.20s' and a 'byteStride' of %zu",
                  view->mode, filter, view->stride);
        return NULL;
    }
    bool possible = view->count * view->stride <= MOST_RATIO * view->stream.size;
    uint8_t *out = possible ? memory_zeroed(view->count, view->stride) : NULL;
    if (!out || !scheme->decode(view, out)) {
        error_set(err, ERROR_BAD_MODEL, "its meshopt data is damaged, or does not hold %zu items",
                  view->count);
        free(out);
        return NULL;
    }
    if (scheme->unfilter) {
        scheme->unfilter(out, view->count, view->stride);
    }
    return out;
}
