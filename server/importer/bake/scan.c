#include "importer/bake/scan.h"

#include <iconv.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "core/base/text.h"

enum { NUMBER_BYTES = 128 };

static bool is_space(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

struct bytes scan_from(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

struct bytes scan_skip(struct bytes text, size_t count)
{
    return (struct bytes){text.data + count, text.size - count};
}

struct bytes scan_trim(struct bytes text)
{
    while (text.size > 0 && is_space(text.data[0])) {
        text = scan_skip(text, 1);
    }
    while (text.size > 0 && is_space(text.data[text.size - 1])) {
        text.size--;
    }
    return text;
}

bool scan_line(struct bytes *rest, struct bytes *line)
{
    if (rest->size == 0) {
        return false;
    }
    size_t end = 0;
    while (end < rest->size && rest->data[end] != '\n' && rest->data[end] != '\r') {
        end++;
    }
    *line = scan_trim((struct bytes){rest->data, end});
    *rest = scan_skip(*rest, end);
    bool pair = rest->size > 1 && rest->data[0] == '\r' && rest->data[1] == '\n';
    *rest = scan_skip(*rest, pair ? 2 : MIN(rest->size, 1));
    return true;
}

struct bytes scan_word(struct bytes *rest)
{
    size_t start = 0;
    while (start < rest->size && is_space(rest->data[start])) {
        start++;
    }
    size_t end = start;
    while (end < rest->size && !is_space(rest->data[end])) {
        end++;
    }
    struct bytes word = {rest->data + start, end - start};
    *rest = scan_skip(*rest, end);
    return word;
}

bool scan_is(struct bytes word, const char *wanted)
{
    return word.size == strlen(wanted) && scan_starts(word, wanted);
}

bool scan_is_any(struct bytes word, const char *const *wanted)
{
    while (*wanted && !scan_is(word, *wanted)) {
        wanted++;
    }
    return *wanted != NULL;
}

bool scan_starts(struct bytes text, const char *wanted)
{
    size_t size = strlen(wanted);
    return text.size >= size && strncasecmp((const char *)text.data, wanted, size) == 0;
}

static bool take_either(struct bytes *word, uint8_t one, uint8_t other)
{
    bool found = word->size > 0 && (word->data[0] == one || word->data[0] == other);
    *word = scan_skip(*word, found);
    return found;
}

static size_t take_digits(struct bytes *word)
{
    size_t count = 0;
    while (count < word->size && word->data[count] >= '0' && word->data[count] <= '9') {
        count++;
    }
    *word = scan_skip(*word, count);
    return count;
}

bool scan_is_number(struct bytes word)
{
    if (word.size >= NUMBER_BYTES) {
        return false;
    }
    take_either(&word, '-', '+');
    size_t digits = take_digits(&word);
    if (take_either(&word, '.', ',')) {
        digits += take_digits(&word);
    }
    if (take_either(&word, 'e', 'E')) {
        take_either(&word, '-', '+');
        if (take_digits(&word) == 0) {
            return false;
        }
    }
    return digits > 0 && word.size == 0;
}

bool scan_number(struct bytes word, double *value)
{
    if (!scan_is_number(word)) {
        return false;
    }
    char text[NUMBER_BYTES];
    for (size_t i = 0; i < word.size; i++) {
        text[i] = (char)(word.data[i] == ',' ? '.' : word.data[i]);
    }
    text[word.size] = '\0';
    *value = strtod(text, NULL);
    return isfinite(*value);
}

bool scan_is_undefined(struct bytes word)
{
    take_either(&word, '-', '+');
    return scan_starts(word, "nan") || scan_starts(word, "inf") || scan_starts(word, "1.#");
}

// Appends `text` in UTF-8, or nothing if it is not in that encoding.
static bool convert(struct bytes text, const char *encoding, struct scan_buffer *out)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        return false;
    }
    size_t room = 2 * text.size;
    char *from = (char *)text.data, *to = ARRAY_RESERVE(*out, out->count + room) + out->count;
    bool ok = iconv(converter, &from, &text.size, &to, &room) != (size_t)-1;
    iconv_close(converter);
    if (ok) {
        out->count = to - out->items;
    }
    return ok;
}

struct bytes scan_decode(struct bytes file, struct scan_buffer *storage)
{
    if ((scan_starts(file, "\xff\xfe") || scan_starts(file, "\xfe\xff")) &&
        convert(file, "UTF-16", storage)) {
        return scan_contents(storage);
    }
    return scan_starts(file, "\xef\xbb\xbf") ? scan_skip(file, 3) : file;
}

char *scan_copy(struct bytes text)
{
    char *copy = memory_zeroed(2 * text.size + 1, 1);
    if (text.size > 0) {
        memcpy(copy + text.size, text.data, text.size); // The result never overtakes it.
    }
    char *end = copy;
    for (const char *at = copy + text.size; *at;) {
        size_t size = text_character_size(at);
        if (size == 0) {
            uint8_t stray = *at++;
            *end++ = (char)(0xc0 | stray >> 6);
            *end++ = (char)(stray & 0xbf);
        }
        for (; size > 0; size--) {
            *end++ = *at++;
        }
    }
    *end = '\0';
    return copy;
}

void scan_append(struct scan_buffer *buffer, struct bytes text)
{
    size_t start = buffer->count;
    ARRAY_RESIZE(*buffer, start + text.size);
    memcpy(buffer->items + start, text.data, text.size);
}

struct bytes scan_contents(const struct scan_buffer *buffer)
{
    return buffer->items ? (struct bytes){(const uint8_t *)buffer->items, buffer->count}
                         : scan_from("");
}
