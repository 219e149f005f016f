// The chunks of a PNG, written around a zlib stream that is already in place.
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { PNG_FILE_HEAD = 41, PNG_FILE_TAIL = 16 }; // Bytes before the stream, and after it.

struct png_form {
    int width, height;
    int channels; // 1 or 3.
    int bytes;    // For each channel: 1 or 2.
};

// Returns the size of the whole file.
size_t png_file_wrap(struct png_form form, uint8_t *file, size_t stream_size);

// Puts a tEXt chunk before the pixels of such a file, which must have room. Returns its new size.
size_t png_file_add_text(uint8_t *file, size_t size, const char *key, const char *text);
