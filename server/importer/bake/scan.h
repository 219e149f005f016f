// Lines, words and numbers of text that has no closing NUL.
#pragma once
#include <stdbool.h>
#include <string.h>

#include "core/base/memory.h"

struct scan_buffer {
    char *items; // An ARRAY that functions can take.
    size_t count, capacity;
};

static inline struct bytes scan_from(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

static inline struct bytes scan_skip(struct bytes text, size_t count)
{
    return (struct bytes){text.data + count, text.size - count};
}

struct bytes scan_trim(struct bytes text);

// Takes a trimmed line off the front of `rest`. Lines end in LF, CRLF or CR.
bool scan_line(struct bytes *rest, struct bytes *line);

// Takes a word off the front of `rest`; it is empty at the end.
struct bytes scan_word(struct bytes *rest);

// These three ignore the case of ASCII letters.
static inline bool scan_starts(struct bytes text, const char *wanted)
{
    size_t size = strlen(wanted), same = 0;
    for (; same < size && same < text.size; same++) {
        uint8_t lower = text.data[same] | 0x20, other = text.data[same] ^ (uint8_t)wanted[same];
        if (other != 0 && (other != 0x20 || lower < 'a' || lower > 'z')) {
            break;
        }
    }
    return same == size;
}

static inline bool scan_is(struct bytes word, const char *wanted)
{
    return word.size == strlen(wanted) && scan_starts(word, wanted);
}

bool scan_is_any(struct bytes word, const char *const *wanted); // The list ends with NULL.

// A finite decimal number. Exporters that follow the locale write a comma for the point.
bool scan_number(struct bytes word, double *value);

// Takes the next word off `rest` if it is a number, or NaN or infinity as C libraries print them.
bool scan_take_real(struct bytes *rest, double *value);

// Without the NULs, or DOS's end marks, with which some programs pad a text file.
struct bytes scan_unpad(struct bytes text);

// Drops a byte order mark, and converts UTF-16 to UTF-8 in `storage`, which the caller frees.
struct bytes scan_decode(struct bytes file, struct scan_buffer *storage);

// Returns UTF-8 for the caller to free(). A stray byte becomes the character of that number.
char *scan_copy(struct bytes text);

void scan_append(struct scan_buffer *buffer, struct bytes text);
struct bytes scan_contents(const struct scan_buffer *buffer);

// Arguments for "%.*s" that keep a quotation short.
#define SCAN_QUOTE(text) (int)MIN((text).size, 60), (const char *)(text).data
