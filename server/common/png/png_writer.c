// ISA-L compresses the pixels, several times faster than zlib would.
#include "common/png/png_writer.h"

#include <endian.h>
#include <isa-l/igzip_lib.h>

#include "common/png/png_file.h"
#include "core/base/memory.h"
#include "core/base/words.h"

enum { FILTER_UP = 2 };

static bool narrow_ids(const uint32_t *restrict ids, size_t count, enum pass pass,
                       uint16_t *restrict grey, struct error *err)
{
    uint32_t all = 0;
    for (size_t i = 0; i < count; i++) {
        all |= ids[i];
        grey[i] = htobe16((uint16_t)ids[i]);
    }
    for (size_t i = 0; all > UINT16_MAX && i < count; i++) {
        if (ids[i] > UINT16_MAX) {
            return error_fail(err, ERROR_LIMIT_EXCEEDED,
                              "id %u does not fit a 16-bit PNG; take '%s' raw, or with zstd",
                              ids[i], words_at(PASS_NAMES, pass).text);
        }
    }
    return true;
}

// One row as the PNG holds it: in the image itself, or in `room`. NULL if a value does not fit.
static const uint8_t *convert_row(const struct raw_image *image, int row, double depth_unit,
                                  void *room, struct error *err)
{
    size_t width = (size_t)image->width;
    const void *raw =
        (const uint8_t *)image->pixels + (size_t)row * width * pass_pixel_bytes(image->pass);
    switch (pass_forms[image->pass].type) {
    case VALUE_UINT8:
        return raw;
    case VALUE_BOOL:
        for (size_t i = 0; i < width; i++) {
            ((uint8_t *)room)[i] = ((const uint8_t *)raw)[i] ? 255 : 0;
        }
        break;
    case VALUE_UINT16:
        for (size_t i = 0; i < width; i++) {
            ((uint16_t *)room)[i] = htobe16(((const uint16_t *)raw)[i]);
        }
        break;
    case VALUE_UINT32:
        return narrow_ids(raw, width, image->pass, room, err) ? room : NULL;
    case VALUE_FLOAT32:
        for (size_t i = 0; i < width; i++) {
            uint32_t steps = pass_length_steps(((const float *)raw)[i], depth_unit);
            ((uint16_t *)room)[i] = htobe16((uint16_t)steps);
        }
        break;
    }
    return room;
}

static void filter_up(const uint8_t *restrict row, const uint8_t *restrict above, size_t size,
                      uint8_t *restrict filtered)
{
    *filtered++ = FILTER_UP;
    for (size_t i = 0; i < size; i++) {
        filtered[i] = (uint8_t)(row[i] - above[i]);
    }
}

static bool filter_rows(const struct raw_image *image, double depth_unit, size_t row_size,
                        uint8_t *filtered, struct error *err)
{
    // Two rows take turns. The second starts as the zeros that PNG puts above the image.
    uint8_t *room = memory_zeroed(2, row_size);
    const uint8_t *above = room + row_size;
    for (int y = 0; above && y < image->height; y++, filtered += row_size + 1) {
        const uint8_t *row = convert_row(image, y, depth_unit, room + y % 2 * row_size, err);
        if (row) {
            filter_up(row, above, row_size, filtered);
        }
        above = row;
    }
    bool ok = above != NULL;
    free(room);
    return ok;
}

// Returns the size of the zlib stream, or 0.
static size_t deflate_rows(uint8_t *filtered, size_t size, uint8_t *packed, size_t capacity)
{
    struct isal_zstream *stream = memory_zeroed(1, sizeof *stream);
    uint8_t *workspace = memory_zeroed(1, ISAL_DEF_LVL1_DEFAULT);
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = workspace;
    stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
    stream->gzip_flag = IGZIP_ZLIB;
    stream->end_of_stream = 1;
    stream->next_in = filtered;
    stream->avail_in = (uint32_t)size;
    stream->next_out = packed;
    stream->avail_out = (uint32_t)capacity;
    size_t packed_size = isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
    free(workspace);
    free(stream);
    return packed_size;
}

bool png_writer_encode(const struct raw_image *image, double depth_unit, struct output *output,
                       struct error *err)
{
    struct pass_form raw = pass_forms[image->pass];
    struct png_form form = {.width = image->width,
                            .height = image->height,
                            .channels = raw.channels,
                            .bytes = raw.type >= VALUE_UINT16 ? 2 : 1};
    size_t row_size = (size_t)form.width * (size_t)(form.channels * form.bytes);
    size_t size = (row_size + 1) * (size_t)form.height;
    uint8_t *filtered = memory_resize(NULL, size, 1);
    bool ok = filter_rows(image, depth_unit, row_size, filtered, err);
    if (ok) {
        size_t packed = deflate_rows(filtered, size, output->data + PNG_FILE_HEAD,
                                     output->capacity - PNG_FILE_HEAD - PNG_FILE_TAIL);
        ok = packed > 0 || error_fail(err, ERROR_INTERNAL, "cannot write a PNG");
        output->size = png_file_wrap(form, output->data, packed);
    }
    free(filtered);
    return ok;
}

bool png_writer_made(const uint8_t *stream, size_t size)
{
    struct inflate_state *state = memory_zeroed(1, sizeof *state);
    uint8_t filter = 0;
    isal_inflate_init(state);
    state->crc_flag = ISAL_ZLIB;
    state->next_in = (uint8_t *)stream;
    state->avail_in = (uint32_t)size;
    state->next_out = &filter;
    state->avail_out = 1;
    isal_inflate(state);
    free(state);
    return filter == FILTER_UP && memcmp(stream, "\x78\x01", 2) == 0;
}
