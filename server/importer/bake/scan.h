// Lines, words and numbers of text that has no closing NUL.
#pragma once
#include <stdbool.h>

#include "core/base/memory.h"

struct scan_buffer {
    char *items; // An ARRAY that functions can take.
    size_t count, capacity;
};

struct bytes scan_from(const char *text);
struct bytes scan_skip(struct bytes text, size_t count);
struct bytes scan_trim(struct bytes text);

// Takes a trimmed line off the front of `rest`. Lines end in LF, CRLF or CR.
bool scan_line(struct bytes *rest, struct bytes *line);

// Takes a word off the front of `rest`; it is empty at the end.
struct bytes scan_word(struct bytes *rest);

// These three ignore the case of ASCII letters.
bool scan_is(struct bytes word, const char *wanted);
bool scan_is_any(struct bytes word, const char *const *wanted); // The list ends with NULL.
bool scan_starts(struct bytes text, const char *wanted);

// A decimal number. Exporters that follow the locale write a comma for the point.
bool scan_is_number(struct bytes word);
bool scan_number(struct bytes word, double *value);

// NaN or infinity, as C libraries print them.
bool scan_is_undefined(struct bytes word);

// Drops a byte order mark, and converts UTF-16 to UTF-8 in `storage`, which the caller frees.
struct bytes scan_decode(struct bytes file, struct scan_buffer *storage);

// Returns UTF-8 for the caller to free(). A stray byte becomes the character of that number.
char *scan_copy(struct bytes text);

void scan_append(struct scan_buffer *buffer, struct bytes text);
struct bytes scan_contents(const struct scan_buffer *buffer);

// Arguments for "%.*s" that keep a quotation short.
#define SCAN_QUOTE(text) (int)MIN((text).size, 60), (const char *)(text).data
