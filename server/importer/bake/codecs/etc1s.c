// ETC1S under BasisLZ, as the appendix of the KTX 2.0 specification defines it. Each block names an
// endpoint and a selector in two codebooks.
#include "importer/bake/codecs/basis.h"

enum { LONGEST_CODE = 16, MOST_SYMBOLS = 1 << 14, MOST_HISTORY = 1 << 13 };

// A fault is remembered, and reads go on returning harmless values.
struct stream {
    struct bit_reader bits;
    bool damaged;
};

// By the next `bits` bits. A length of 0 marks those that begin no code.
struct huffman {
    unsigned bits;
    struct huffman_entry {
        uint16_t symbol, length;
    } entries[1 << LONGEST_CODE];
};

struct codebooks {
    size_t endpoint_count, selector_count, history_size;
    uint8_t colors[UINT16_MAX][4][4]; // The four RGBA colours of each endpoint.
    uint32_t selectors[UINT16_MAX];   // Two bits for each texel, from the lowest on.
    struct huffman predictions, endpoint_steps, selector_symbols, selector_runs;
};

static bool is_sound(const struct stream *stream)
{
    return !stream->damaged && stream->bits.at <= 8 * stream->bits.data.size;
}

// The codes are canonical, as in Deflate.
static void build_huffman(struct stream *stream, const uint8_t *lengths, size_t count,
                          struct huffman *table)
{
    uint32_t next[LONGEST_CODE + 2] = {0};
    table->bits = 0;
    for (size_t i = 0; i < count; i++) {
        next[lengths[i] + 1] += lengths[i] > 0;
        table->bits = MAX(table->bits, lengths[i]);
    }
    for (size_t length = 1; length <= LONGEST_CODE; length++) {
        next[length] = 2 * (next[length - 1] + next[length]);
    }
    memset(table->entries, 0, sizeof *table->entries << table->bits);
    for (size_t i = 0; i < count && !stream->damaged; i++) {
        uint32_t length = lengths[i], code = length > 0 ? next[length]++ : 0, at = 0;
        stream->damaged = code >> length;
        for (uint32_t bit = 0; bit < length; bit++) {
            at = at << 1 | (code >> bit & 1);
        }
        for (; length > 0 && at < 1u << table->bits; at += 1u << length) {
            table->entries[at] = (struct huffman_entry){i, length};
        }
    }
}

static uint32_t read_symbol(struct stream *stream, const struct huffman *table)
{
    struct huffman_entry entry =
        table->entries[bits_peek(&stream->bits) & ((1u << table->bits) - 1)];
    stream->bits.at += entry.length;
    stream->damaged |= entry.length == 0;
    return entry.symbol;
}

static void read_huffman(struct stream *stream, struct huffman *table)
{
    static const uint8_t order[] = {17, 18, 19, 20, 0,  8, 7,  9, 6,  10, 5,
                                    11, 4,  12, 3,  13, 2, 14, 1, 15, 16};
    // Symbols after the longest length are runs: two of zeros, and two of the last length.
    static const struct {
        uint8_t bits, least;
    } runs[] = {{3, 3}, {7, 11}, {2, 3}, {7, 7}};
    uint8_t small[COUNT_OF(order)] = {0}, lengths[MOST_SYMBOLS];
    size_t count = bits_take(&stream->bits, 14), done = 0;
    size_t small_count = count > 0 ? bits_take(&stream->bits, 5) : 0;
    stream->damaged |= small_count > COUNT_OF(order);
    for (size_t i = 0; i < small_count && !stream->damaged; i++) {
        small[order[i]] = bits_take(&stream->bits, 3);
    }
    build_huffman(stream, small, COUNT_OF(small), table);
    while (done < count && !stream->damaged) {
        uint32_t symbol = read_symbol(stream, table);
        if (symbol <= LONGEST_CODE) {
            lengths[done++] = symbol;
            continue;
        }
        size_t kind = symbol - LONGEST_CODE - 1;
        size_t run = runs[kind].least + bits_take(&stream->bits, runs[kind].bits);
        stream->damaged |= run > count - done || (kind >= 2 && done == 0);
        if (!stream->damaged) {
            memset(lengths + done, kind >= 2 ? lengths[done - 1] : 0, run);
            done += run;
        }
    }
    build_huffman(stream, lengths, done, table);
}

// In pieces of `width` bits, each followed by a bit that says whether more come.
static uint64_t read_count(struct stream *stream, unsigned width)
{
    uint64_t count = 0;
    for (unsigned shift = 0; shift < 32; shift += width) {
        count |= (uint64_t)bits_take(&stream->bits, width) << shift;
        if (!bits_take(&stream->bits, 1)) {
            return count;
        }
    }
    stream->damaged = true;
    return 0;
}

static bool read_endpoints(struct bytes data, struct codebooks *books)
{
    static const int modifiers[8][2] = {{2, 8},   {5, 17},  {9, 29},   {13, 42},
                                        {18, 60}, {24, 80}, {33, 106}, {47, 183}};
    struct stream stream = {.bits.data = data};
    struct huffman *tables = memory_resize(NULL, 4, sizeof *tables); // Three of colour.
    for (size_t i = 0; i < 4; i++) {
        read_huffman(&stream, &tables[i]);
    }
    bool grey = bits_take(&stream.bits, 1);
    uint32_t intensity = 0, base[3] = {16, 16, 16};
    for (size_t i = 0; i < books->endpoint_count; i++) {
        intensity = (intensity + read_symbol(&stream, &tables[3])) % 8;
        const int *pair = modifiers[intensity], offsets[] = {-pair[1], -pair[0], pair[0], pair[1]};
        memset(books->colors[i], 255, sizeof books->colors[i]);
        for (size_t c = 0; c < 3; c++) {
            const struct huffman *table = &tables[(base[c] > 9) + (base[c] > 21)];
            base[c] = grey && c > 0 ? base[0] : (base[c] + read_symbol(&stream, table)) % 32;
            for (size_t k = 0; k < 4; k++) {
                int value = (int)(base[c] << 3 | base[c] >> 2) + offsets[k];
                books->colors[i][k][c] = MIN(MAX(value, 0), 255);
            }
        }
    }
    free(tables);
    return is_sound(&stream);
}

static bool read_selectors(struct bytes data, struct codebooks *books)
{
    struct stream stream = {.bits.data = data};
    stream.damaged = bits_take(&stream.bits, 2) != 0;
    bool raw = bits_take(&stream.bits, 1);
    struct huffman *changes = memory_resize(NULL, 1, sizeof *changes);
    if (!raw) {
        read_huffman(&stream, changes);
    }
    for (size_t i = 0; i < books->selector_count; i++) {
        bool whole = raw || i == 0;
        books->selectors[i] = whole ? 0 : books->selectors[i - 1];
        for (unsigned row = 0; row < 4; row++) {
            uint32_t byte = whole ? bits_take(&stream.bits, 8) : read_symbol(&stream, changes);
            books->selectors[i] ^= (byte & 0xff) << 8 * row;
        }
    }
    free(changes);
    return is_sound(&stream);
}

static bool read_tables(struct bytes data, struct codebooks *books)
{
    struct stream stream = {.bits.data = data};
    read_huffman(&stream, &books->predictions);
    read_huffman(&stream, &books->endpoint_steps);
    read_huffman(&stream, &books->selector_symbols);
    read_huffman(&stream, &books->selector_runs);
    books->history_size = bits_take(&stream.bits, 13);
    return is_sound(&stream) && books->history_size > 0;
}

struct slice {
    struct stream stream;
    const struct codebooks *books;
    uint64_t prediction_run, selector_run;
    uint32_t last_predictions, endpoint;
    uint8_t predictions[LIMIT_TEXTURE_SIDE / 8];   // For two rows of blocks, by twos.
    uint16_t endpoints[2][LIMIT_TEXTURE_SIDE / 4]; // Of even and odd rows.
    uint16_t history[MOST_HISTORY];                // Of selectors: the more used, the earlier.
    size_t rover;                                  // Where the next new one goes.
};

// Those of 2x2 blocks, in two bits each.
static uint8_t read_predictions(struct slice *slice)
{
    enum { RUN = 256, SHORTEST_RUN = 3 };
    if (slice->prediction_run == 0) {
        uint32_t symbol = read_symbol(&slice->stream, &slice->books->predictions);
        slice->prediction_run = symbol == RUN ? read_count(&slice->stream, 4) + SHORTEST_RUN : 1;
        slice->last_predictions = symbol == RUN ? slice->last_predictions : symbol;
    }
    slice->prediction_run--;
    return slice->last_predictions;
}

static uint32_t read_endpoint(struct slice *slice, size_t x, size_t y)
{
    enum { LEFT, ABOVE, ABOVE_LEFT, STEP };
    if (x % 2 == 0 && y % 2 == 0) {
        slice->predictions[x / 2] = read_predictions(slice);
    }
    unsigned prediction = slice->predictions[x / 2] >> (4 * (y % 2) + 2 * (x % 2)) & 3;
    if (prediction == STEP) {
        slice->endpoint += read_symbol(&slice->stream, &slice->books->endpoint_steps);
        slice->endpoint %= slice->books->endpoint_count;
    } else if ((x == 0 && prediction != ABOVE) || (y == 0 && prediction != LEFT)) {
        slice->stream.damaged = true;
    } else if (prediction != LEFT) {
        slice->endpoint = slice->endpoints[1 - y % 2][x - (prediction == ABOVE_LEFT)];
    }
    return slice->endpoints[y % 2][x] = slice->endpoint;
}

// A symbol is a selector, or else a place in the history, or else a run of the history's first.
static uint32_t read_selector(struct slice *slice)
{
    enum { LONG_RUN = 63, SHORTEST_RUN = 3 };
    const struct codebooks *books = slice->books;
    uint16_t *history = slice->history;
    if (slice->selector_run == 0) {
        uint32_t symbol = read_symbol(&slice->stream, &books->selector_symbols);
        if (symbol < books->selector_count) {
            history[slice->rover++] = symbol;
            slice->rover = slice->rover == books->history_size ? slice->rover / 2 : slice->rover;
            return symbol;
        }
        size_t place = symbol - books->selector_count;
        if (place < books->history_size) {
            uint16_t selector = history[place];
            history[place] = history[place / 2];
            return history[place / 2] = selector;
        }
        slice->stream.damaged |= place > books->history_size;
        uint32_t run = read_symbol(&slice->stream, &books->selector_runs);
        slice->selector_run =
            SHORTEST_RUN + (run == LONG_RUN ? read_count(&slice->stream, 7) : run);
    }
    slice->selector_run--;
    return history[0];
}

static void paint_block(struct stored_image *image, size_t x, size_t y, const uint8_t colors[4][4],
                        uint32_t selector, bool alpha)
{
    for (size_t row = 0; row < MIN(image->height - y, 4); row++, selector >>= 8) {
        uint8_t *pixel = &image->pixels[4 * ((y + row) * image->width + x)];
        for (size_t column = 0; column < MIN(image->width - x, 4); column++, pixel += 4) {
            const uint8_t *color = colors[selector >> 2 * column & 3];
            if (alpha) {
                pixel[3] = color[1];
            } else {
                memcpy(pixel, color, 4);
            }
        }
    }
}

static bool decode_slice(const struct codebooks *books, struct bytes level, size_t offset,
                         size_t size, bool alpha, struct stored_image *image)
{
    if (offset + size > level.size) {
        return false;
    }
    struct slice slice = {.stream.bits.data = {level.data + offset, size},
                          .books = books,
                          .rover = books->history_size / 2};
    for (size_t y = 0; y < basis_blocks(image->height) && is_sound(&slice.stream); y++) {
        for (size_t x = 0; x < basis_blocks(image->width); x++) {
            uint32_t endpoint = read_endpoint(&slice, x, y), selector = read_selector(&slice);
            paint_block(image, 4 * x, 4 * y, books->colors[endpoint], books->selectors[selector],
                        alpha);
        }
    }
    return is_sound(&slice.stream);
}

bool etc1s_decode(struct bytes global, size_t image_count, struct bytes level,
                  struct stored_image *image)
{
    struct {
        uint16_t endpoint_count, selector_count;
        uint32_t endpoints_size, selectors_size, tables_size, extended_size;
        struct {
            uint32_t flags, color_offset, color_size, alpha_offset, alpha_size;
        } first;
    } head;
    if (global.size < sizeof head) {
        return false;
    }
    memcpy(&head, global.data, sizeof head);
    size_t endpoints = sizeof head + (image_count - 1) * sizeof head.first;
    size_t selectors = endpoints + head.endpoints_size, tables = selectors + head.selectors_size;
    if (tables + head.tables_size > global.size || !head.endpoint_count || !head.selector_count) {
        return false;
    }
    struct codebooks *books = memory_resize(NULL, 1, sizeof *books);
    books->endpoint_count = head.endpoint_count;
    books->selector_count = head.selector_count;
    bool ok =
        read_endpoints((struct bytes){global.data + endpoints, head.endpoints_size}, books) &&
        read_selectors((struct bytes){global.data + selectors, head.selectors_size}, books) &&
        read_tables((struct bytes){global.data + tables, head.tables_size}, books) &&
        decode_slice(books, level, head.first.color_offset, head.first.color_size, false, image) &&
        (head.first.alpha_size == 0 ||
         decode_slice(books, level, head.first.alpha_offset, head.first.alpha_size, true, image));
    free(books);
    return ok;
}
