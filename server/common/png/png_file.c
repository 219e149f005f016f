#include "common/png/png_file.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <string.h>

enum { COLOR_GREY = 0, COLOR_RGB = 2 };

static uint8_t *put_word(uint8_t *at, uint32_t value)
{
    value = htobe32(value);
    return mempcpy(at, &value, sizeof value);
}

// The chunk's data is in place, 8 bytes on. Returns the chunk's end.
static uint8_t *close_chunk(uint8_t *chunk, const char type[4], size_t size)
{
    uint8_t *data = mempcpy(put_word(chunk, (uint32_t)size), type, 4);
    return put_word(data + size, crc32_gzip_refl(0, data - 4, size + 4));
}

size_t png_file_wrap(struct png_form form, uint8_t *file, size_t stream_size)
{
    uint8_t *header = mempcpy(file, "\x89PNG\r\n\x1a\n", 8);
    uint8_t kind[5] = {(uint8_t)(8 * form.bytes), form.channels == 3 ? COLOR_RGB : COLOR_GREY};
    memcpy(put_word(put_word(header + 8, (uint32_t)form.width), (uint32_t)form.height), kind,
           sizeof kind);
    uint8_t *pixels = close_chunk(header, "IHDR", 8 + sizeof kind);
    return (size_t)(close_chunk(close_chunk(pixels, "IDAT", stream_size), "IEND", 0) - file);
}

size_t png_file_add_text(uint8_t *file, size_t size, const char *key, const char *text)
{
    enum { CHUNK_HEAD = 8, CHUNK_BYTES = 12, PIXELS_AT = PNG_FILE_HEAD - CHUNK_HEAD };
    size_t key_size = strlen(key) + 1, text_size = strlen(text);
    size_t added = CHUNK_BYTES + key_size + text_size;
    uint8_t *chunk = file + PIXELS_AT;
    memmove(chunk + added, chunk, size - PIXELS_AT);
    stpcpy(stpcpy((char *)chunk + CHUNK_HEAD, key) + 1, text); // The CRC replaces the last NUL.
    close_chunk(chunk, "tEXt", key_size + text_size);
    return size + added;
}
