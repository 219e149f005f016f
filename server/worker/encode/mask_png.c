// A mask's rows are long stretches of 0 and 255, so they are deflated (RFC 1951) straight from its
// edges, with one fixed code. Unlike a library's output, this never needs the image as bytes, and
// is the same on every processor.
#include <endian.h>
#include <string.h>

#include "common/png/png_file.h"
#include "worker/encode/mask.h"

enum { SHORTEST_COPY = 3, LONGEST_COPY = 258, ADLER_MODULUS = 65521 };

// The code, with each first bit lowest. A copy of 258 bytes is 0, and the literals 0 and 255 are
// 100 and 101. The rest are 11 and five bits: three unused literals, then symbols 256 to 284.
// Every copy is from one byte back, which is a 0.
enum { CODE_BLACK = 1, CODE_WHITE = 5, LITERAL_BITS = 3, RARE_BITS = 7, END_OF_BLOCK = 256 };

struct deflater {
    mask_bytes *file;
    uint64_t bits;
    unsigned bit_count;
    uint64_t sum, sum_of_sums; // Adler-32.
    size_t done;               // Bytes of the rows so far, with their filter bytes.
};

// Up to 32 bits.
static inline void put_bits(struct deflater *out, uint32_t bits, unsigned count)
{
    out->bits |= (uint64_t)bits << out->bit_count;
    out->bit_count += count;
    if (out->bit_count >= 32) {
        uint32_t word = htole32((uint32_t)out->bits);
        ARRAY_RESIZE(*out->file, out->file->count + sizeof word);
        memcpy(out->file->items + out->file->count - sizeof word, &word, sizeof word);
        out->bits >>= 32;
        out->bit_count -= 32;
    }
}

static void put_rare_symbol(struct deflater *out, unsigned symbol)
{
    unsigned n = symbol - END_OF_BLOCK + 3;
    unsigned reversed = (n & 1) << 4 | (n & 2) << 2 | (n & 4) | (n & 8) >> 2 | n >> 4;
    put_bits(out, 3 | reversed << 2, RARE_BITS);
}

static void put_header(struct deflater *out)
{
    // The lengths of the code's words are themselves coded, in two bits each.
    enum { ONE = 0, THREE = 2, SEVEN = 1, UNUSED = 3, FEWEST_UNUSED = 11 };
    static const uint8_t order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1};
    put_bits(out, 0x0178, 16);    // zlib's header.
    put_bits(out, 1 | 2 << 1, 3); // The last block, with a code of its own.
    put_bits(out, 286 - 257, 5);  // Literals and lengths.
    put_bits(out, 2 - 1, 5);      // Distances.
    put_bits(out, sizeof order - 4, 4);
    for (size_t i = 0; i < sizeof order; i++) {
        put_bits(out, order[i] == 1 || order[i] == 3 || order[i] == 7 || order[i] == 18 ? 2 : 0, 3);
    }
    put_bits(out, THREE, 2);                               // Literal 0.
    put_bits(out, UNUSED | (138 - FEWEST_UNUSED) << 2, 9); // 1 to 138.
    put_bits(out, UNUSED | (113 - FEWEST_UNUSED) << 2, 9); // 139 to 251.
    for (int symbol = 252; symbol < 286 + 2; symbol++) {
        put_bits(out, symbol == 255 ? THREE : symbol < 285 ? SEVEN : ONE, 2);
    }
}

// Fills the rows with one value, up to byte `end`.
static void put_stretch(struct deflater *out, bool white, size_t end)
{
    uint64_t count = end - out->done;
    if (count == 0) {
        return;
    }
    uint64_t added = white ? 255 * count : 0; // White stretches are within one row.
    out->sum_of_sums += count * out->sum + added * (count + 1) / 2;
    out->sum = (out->sum + added) % ADLER_MODULUS;
    out->done = end;

    uint32_t literal = white ? CODE_WHITE : CODE_BLACK;
    put_bits(out, literal, LITERAL_BITS);
    for (uint64_t zeros = (count - 1) / LONGEST_COPY * 2; zeros > 0; zeros -= MIN(zeros, 32)) {
        put_bits(out, 0, (unsigned)MIN(zeros, 32));
    }
    unsigned rest = (unsigned)((count - 1) % LONGEST_COPY);
    if (rest < SHORTEST_COPY) {
        while (rest-- > 0) {
            put_bits(out, literal, LITERAL_BITS);
        }
        return;
    }
    rest -= SHORTEST_COPY;
    unsigned extra = rest < 8 ? 0 : 29 - (unsigned)__builtin_clz(rest);
    put_rare_symbol(out, END_OF_BLOCK + 1 + 4 * extra + (rest >> extra));
    put_bits(out, rest & ((1u << extra) - 1), extra + 1);
}

static void put_ending(struct deflater *out)
{
    put_rare_symbol(out, END_OF_BLOCK);
    put_bits(out, 0, -out->bit_count % 8);
    put_bits(out, __builtin_bswap32((uint32_t)(out->sum_of_sums % ADLER_MODULUS << 16 | out->sum)),
             32);
    for (; out->bit_count > 0; out->bit_count -= 8, out->bits >>= 8) {
        ARRAY_PUSH(*out->file, (char)out->bits);
    }
}

// Up to the last white pixel. The rows have no filter, so their filter bytes count as black.
static void put_box(struct deflater *out, const struct mask *mask)
{
    int box[4];
    mask_box(mask, box);
    // A bit for each pixel of the box, with a margin to the right and below. At first it says
    // whether the pixel differs from the one above.
    size_t words = (size_t)box[2] / 64 + 1;
    uint64_t *bits = memory_zeroed(words * (size_t)(box[3] + 1), sizeof *bits);
    for (size_t i = 0; i < mask->count; i++) {
        struct mask_run run = mask->runs[i];
        size_t x = (size_t)(run.column - box[0]), y = (size_t)(run.top - box[1]);
        bits[y * words + x / 64] ^= 1ull << x % 64;
        bits[(y + run.length) * words + x / 64] ^= 1ull << x % 64;
    }
    for (int y = 0; y < box[3]; y++) {
        uint64_t *row = bits + (size_t)y * words, before = 0;
        size_t start = (size_t)(box[1] + y) * (size_t)(mask->width + 1) + 1 + (size_t)box[0];
        for (size_t i = 0; i < words; before = row[i++] >> 63) {
            for (uint64_t edges = row[i] ^ (row[i] << 1 | before); edges; edges &= edges - 1) {
                int bit = __builtin_ctzll(edges);
                put_stretch(out, !(row[i] >> bit & 1), start + 64 * i + (size_t)bit);
            }
            row[words + i] ^= row[i];
        }
    }
    free(bits);
}

bool mask_png(const struct mask *mask, mask_bytes *file, struct error *err)
{
    if (mask->width < 1 || mask->height < 1) {
        return error_fail(err, ERROR_INTERNAL, "a PNG cannot be %dx%d", mask->width, mask->height);
    }
    size_t start = file->count;
    ARRAY_RESIZE(*file, start + PNG_FILE_HEAD);
    struct deflater out = {.file = file, .sum = 1};
    put_header(&out);
    put_box(&out, mask);
    put_stretch(&out, false, (size_t)(mask->width + 1) * (size_t)mask->height);
    put_ending(&out);
    size_t stream_size = file->count - start - PNG_FILE_HEAD;
    ARRAY_RESIZE(*file, file->count + PNG_FILE_TAIL);
    png_file_wrap(
        (struct png_form){.width = mask->width, .height = mask->height, .channels = 1, .bytes = 1},
        (uint8_t *)file->items + start, stream_size);
    return true;
}
