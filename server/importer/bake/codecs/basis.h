// The two codecs of Basis Universal, whose own library neither Debian 12 nor a Linux wheel has.
#pragma once
#include "importer/bake/codecs/codec.h"

enum { UASTC_BLOCK_BYTES = 16 };

// These fill the image's pixels, and return false if the data is damaged.

// `blocks` has all that cover the image.
bool uastc_decode(const uint8_t *blocks, struct stored_image *image);

// The first image of a KTX2 file, from its global data, which describes `image_count`, and its
// first level. A second slice becomes alpha.
bool etc1s_decode(struct bytes global, size_t image_count, struct bytes level,
                  struct stored_image *image);

// Both read from the lowest bit of a byte on. Zeros follow the end.
struct bit_reader {
    struct bytes data;
    size_t at;
};

// At least 56 bits are right.
static inline uint64_t bits_peek(const struct bit_reader *bits)
{
    uint64_t word = 0;
    size_t byte = bits->at / 8;
    if (byte + sizeof word <= bits->data.size) {
        memcpy(&word, bits->data.data + byte, sizeof word);
    } else if (byte < bits->data.size) {
        memcpy(&word, bits->data.data + byte, bits->data.size - byte);
    }
    return word >> bits->at % 8;
}

static inline uint32_t bits_take(struct bit_reader *bits, unsigned count)
{
    uint32_t value = bits_peek(bits) & ((1u << count) - 1);
    bits->at += count;
    return value;
}

static inline size_t basis_blocks(uint32_t pixels)
{
    return (pixels + 3) / 4;
}
