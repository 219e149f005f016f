// UASTC, as the Khronos Data Format Specification 1.4 defines it: 19 kinds of ASTC block.
#include "importer/bake/codecs/basis.h"

// Each gives the subset of 16 texels in two bits, from the lowest on.
static const uint32_t halves[] = {
    0x50505050, 0x40404040, 0x01010101, 0x54505040, 0x05151555, 0x55545450, 0x00010515, 0x01051555,
    0x50400000, 0x00000105, 0x55544000, 0x01155555, 0x00000115, 0x00005555, 0x55555500, 0x00555555,
    0x55551501, 0x40545555, 0x00405054, 0x00004050, 0x15050100, 0x50545555, 0x15050501, 0x00404050,
    0x50545455, 0x14141414, 0x55000055, 0x11111111, 0x00550055, 0x05145041};
static const uint32_t thirds[] = {0xa5a50000, 0xaa005555, 0xaa000055, 0x0000aa55,
                                  0x25252525, 0x94949494, 0x58585858, 0x56560202,
                                  0x92929292, 0x55aa0055, 0xa05050a0};
static const uint32_t joined_thirds[] = {0x00005500, 0x10101010, 0x00010505, 0x50504000, 0x55005555,
                                         0x04040404, 0x55555040, 0x50505054, 0x05500005, 0x00005454,
                                         0x15150000, 0x05000005, 0x00005054, 0x55554000, 0x14555555,
                                         0x01050505, 0x01015555, 0x01051450, 0x00005455};

#define PATTERNS(list) .patterns = (list), .pattern_count = COUNT_OF(list)

static const struct mode {
    uint8_t code, code_bits, hint_bits;
    uint8_t channels; // 2 are luminance and alpha. 0 is a block of one colour.
    uint8_t subsets, planes;
    uint8_t radix, endpoint_bits; // An endpoint is a trit, a quint or neither, and then bits.
    uint8_t weight_bits;
    uint8_t pattern_count;
    const uint32_t *patterns;
} modes[] = {
    {0x01, 4, 15, 3, 1, 1, 3, 6, .weight_bits = 4},
    {0x35, 6, 15, 3, 1, 1, 1, 8, .weight_bits = 2},
    {0x1d, 5, 15, 3, 2, 1, 1, 4, .weight_bits = 3, PATTERNS(halves)},
    {0x03, 5, 15, 3, 3, 1, 3, 2, .weight_bits = 2, PATTERNS(thirds)},
    {0x13, 5, 15, 3, 2, 1, 5, 3, .weight_bits = 2, PATTERNS(halves)},
    {0x0b, 5, 15, 3, 1, 1, 1, 8, .weight_bits = 3},
    {0x1b, 5, 15, 3, 1, 2, 5, 5, .weight_bits = 2},
    {0x07, 5, 15, 3, 2, 1, 5, 3, .weight_bits = 2, PATTERNS(joined_thirds)},
    {0x17, 5, .channels = 0},
    {0x0f, 5, 23, 4, 2, 1, 1, 4, .weight_bits = 2, PATTERNS(halves)},
    {0x02, 3, 17, 4, 1, 1, 3, 4, .weight_bits = 4},
    {0x00, 2, 17, 4, 1, 2, 3, 4, .weight_bits = 2},
    {0x06, 3, 17, 4, 1, 1, 3, 6, .weight_bits = 3},
    {0x1f, 5, 23, 4, 1, 2, 1, 8, .weight_bits = 1},
    {0x0d, 5, 23, 4, 1, 1, 1, 8, .weight_bits = 2},
    {0x05, 7, 23, 2, 1, 1, 1, 8, .weight_bits = 4},
    {0x15, 6, 23, 2, 2, 1, 1, 8, .weight_bits = 2, PATTERNS(halves)},
    {0x25, 6, 23, 2, 1, 2, 1, 8, .weight_bits = 2},
    {0x09, 4, 15, 3, 1, 1, 1, 5, .weight_bits = 5},
};

enum { MODE_CODES = 1 << 7, MOST_VALUES = 18 };

// What each mode's numbers stand for.
struct tables {
    const struct mode *by_code[MODE_CODES];
    uint8_t endpoints[COUNT_OF(modes)][256], weights[COUNT_OF(modes)][32];
};

static unsigned replicate(unsigned value, unsigned from_bits, unsigned to_bits)
{
    unsigned bits = 0, repeated = 0;
    for (; bits < to_bits; bits += from_bits) {
        repeated = repeated << from_bits | value;
    }
    return repeated >> (bits - to_bits);
}

// ASTC's unquantisation, for the ranges that occur. The lowest bit mirrors the value.
static uint8_t unquantize(const struct mode *mode, unsigned digit, unsigned bits)
{
    if (mode->radix == 1) {
        return replicate(bits, mode->endpoint_bits, 8);
    }
    unsigned high = bits >> 1, mirror = bits & 1 ? 511 : 0;
    const unsigned values[] = {
        [2] = 93 * digit + 0x116 * high,
        [3] = 26 * digit + (high << 7 | high << 1 | high >> 1),
        [4] = 22 * digit + (high << 6 | high),
        [5] = 6 * digit + (high << 5 | high >> 3),
        [6] = 5 * digit + (high << 4 | high >> 4),
    };
    return (mirror & 0x80) | (values[mode->endpoint_bits] ^ mirror) >> 2;
}

static void make_tables(struct tables *tables)
{
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        const struct mode *mode = &modes[i];
        for (size_t code = mode->code; code < MODE_CODES; code += 1u << mode->code_bits) {
            tables->by_code[code] = mode;
        }
        for (unsigned value = 0; value < (unsigned)mode->radix << mode->endpoint_bits; value++) {
            tables->endpoints[i][value] =
                unquantize(mode, value >> mode->endpoint_bits, value % (1u << mode->endpoint_bits));
        }
        for (unsigned value = 0; mode->weight_bits && value < 1u << mode->weight_bits; value++) {
            unsigned weight = replicate(value, mode->weight_bits, 6);
            tables->weights[i][value] = weight + (weight > 32);
        }
    }
}

// The low and high RGBA of each subset.
static void read_endpoints(struct bit_reader *bits, const struct mode *mode, const uint8_t *values,
                           uint8_t endpoints[3][2][4])
{
    static const uint8_t trit_bits[] = {0, 2, 4, 5, 7, 8}, quint_bits[] = {0, 3, 5, 7};
    unsigned count = 2u * mode->channels * mode->subsets, digits[MOST_VALUES] = {0};
    for (unsigned done = 0; mode->radix > 1 && done < count;) {
        unsigned group = MIN(count - done, mode->radix == 3 ? 5u : 3u);
        unsigned packed = bits_take(bits, (mode->radix == 3 ? trit_bits : quint_bits)[group]);
        for (; group > 0; group--, packed = mode->radix == 3 ? packed / 3 : packed / 5) {
            digits[done++] = mode->radix == 3 ? packed % 3 : packed % 5;
        }
    }
    memset(endpoints, 255, sizeof(uint8_t[3][2][4]));
    const unsigned *digit = digits;
    for (size_t subset = 0; subset < mode->subsets; subset++) {
        for (unsigned i = 0; i < 2u * mode->channels; i++) {
            uint8_t *color = endpoints[subset][i % 2];
            uint8_t value =
                values[*digit++ << mode->endpoint_bits | bits_take(bits, mode->endpoint_bits)];
            if (mode->channels == 2 && i < 2) {
                memset(color, value, 3);
            } else {
                color[mode->channels == 2 ? 3 : i / 2] = value;
            }
        }
    }
}

static bool decode_block(const struct tables *tables, const uint8_t *block, uint8_t texels[16][4])
{
    const struct mode *mode = tables->by_code[block[0] % MODE_CODES];
    if (!mode) {
        return false;
    }
    uint8_t padded[UASTC_BLOCK_BYTES + 8] = {0}; // So that every read is a whole word.
    struct bit_reader bits = {{memcpy(padded, block, UASTC_BLOCK_BYTES), sizeof padded},
                              mode->code_bits + mode->hint_bits};
    if (mode->channels == 0) {
        uint64_t color = bits_peek(&bits);
        for (size_t i = 0; i < 16; i++) {
            memcpy(texels[i], &color, 4);
        }
        return true;
    }
    uint32_t pattern = 0;
    if (mode->patterns) {
        uint32_t number = bits_take(&bits, mode->subsets == 3 ? 4 : 5);
        if (number >= mode->pattern_count) {
            return false;
        }
        pattern = mode->patterns[number];
    }
    // The channel that has weights of its own, if any does.
    unsigned apart = mode->planes == 1 ? 4 : mode->channels == 2 ? 3 : bits_take(&bits, 2);
    uint8_t endpoints[3][2][4];
    read_endpoints(&bits, mode, tables->endpoints[mode - modes], endpoints);

    const uint8_t *weights = tables->weights[mode - modes];
    for (unsigned i = 0, seen = 0; i < 16; i++, pattern >>= 2) {
        // The first texel of a subset leaves out its highest bit, which is 0.
        unsigned subset = pattern & 3, width = mode->weight_bits - !(seen & 1u << subset);
        seen |= 1u << subset;
        unsigned first = weights[bits_take(&bits, width)];
        unsigned second = mode->planes == 2 ? weights[bits_take(&bits, width)] : 0;
        for (unsigned channel = 0; channel < 4; channel++) {
            unsigned weight = channel == apart ? second : first;
            unsigned sum = endpoints[subset][0][channel] * (64 - weight) +
                           endpoints[subset][1][channel] * weight;
            texels[i][channel] = (257 * sum + 32) >> 14;
        }
    }
    return true;
}

bool uastc_decode(const uint8_t *blocks, struct stored_image *image)
{
    struct tables tables = {0};
    make_tables(&tables);
    for (size_t y = 0; y < image->height; y += 4) {
        for (size_t x = 0; x < image->width; x += 4, blocks += UASTC_BLOCK_BYTES) {
            uint8_t texels[16][4];
            if (!decode_block(&tables, blocks, texels)) {
                return false;
            }
            for (size_t row = 0; row < MIN(image->height - y, 4); row++) {
                memcpy(&image->pixels[4 * ((y + row) * image->width + x)], texels[4 * row],
                       4 * MIN(image->width - x, 4));
            }
        }
    }
    return true;
}
