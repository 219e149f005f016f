#include "importer/bake/scan.h"

#include <iconv.h>
#include <math.h>
#include <string.h>

#include "core/base/text.h"

enum { NUMBER_BYTES = 128 };

static bool is_space(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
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
    for (const uint8_t *found = NULL; !found && end < rest->size;) {
        // In steps, since a file may lack either kind of end.
        const uint8_t *start = rest->data + end;
        size_t size = MIN(rest->size - end, 256);
        found = memchr(start, '\n', size);
        const uint8_t *carriage = memchr(start, '\r', found ? (size_t)(found - start) : size);
        found = carriage ? carriage : found;
        end += found ? (size_t)(found - start) : size;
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

bool scan_is_any(struct bytes word, const char *const *wanted)
{
    while (*wanted && !scan_is(word, *wanted)) {
        wanted++;
    }
    return *wanted != NULL;
}

static bool take_either(struct bytes *word, uint8_t one, uint8_t other)
{
    bool found = word->size > 0 && (word->data[0] == one || word->data[0] == other);
    *word = scan_skip(*word, found);
    return found;
}

// Appends them to `number`, which may overflow.
static size_t take_digits(struct bytes *word, uint64_t *number)
{
    size_t count = 0;
    for (; count < word->size && word->data[count] >= '0' && word->data[count] <= '9'; count++) {
        *number = 10 * *number + (word->data[count] - '0');
    }
    *word = scan_skip(*word, count);
    return count;
}

static bool take_minus(struct bytes *word)
{
    bool minus = word->size > 0 && word->data[0] == '-';
    take_either(word, '-', '+');
    return minus;
}

static double read_long_number(struct bytes word)
{
    char text[NUMBER_BYTES];
    for (size_t i = 0; i < word.size; i++) {
        text[i] = (char)(word.data[i] == ',' ? '.' : word.data[i]);
    }
    text[word.size] = '\0';
    return strtod(text, NULL);
}

// strtod would take most of a text mesh's import. Where the digits and the power of ten are both
// exact as doubles, one operation gives the same result (Clinger's fast path).
static bool take_number(struct bytes *text, double *value)
{
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    struct bytes rest = *text;
    uint64_t digits = 0, exponent = 0;
    bool minus = take_minus(&rest), shrinks = false;
    size_t whole = take_digits(&rest, &digits), exponent_size = 1;
    size_t decimals = take_either(&rest, '.', ',') ? take_digits(&rest, &digits) : 0;
    if (take_either(&rest, 'e', 'E')) {
        shrinks = take_minus(&rest);
        exponent_size = take_digits(&rest, &exponent);
    }
    struct bytes word = {text->data, text->size - rest.size};
    if (whole + decimals == 0 || exponent_size == 0 || word.size >= NUMBER_BYTES ||
        (rest.size > 0 && !is_space(rest.data[0]))) {
        return false;
    }
    int power = (shrinks ? -1 : 1) * (int)(exponent_size < 5 ? exponent : 9999) - (int)decimals;
    size_t places = abs(power);
    if (whole + decimals < 20 && digits <= 1ull << 53 && places < COUNT_OF(tens)) {
        double size = power < 0 ? (double)digits / tens[places] : (double)digits * tens[places];
        *value = minus ? -size : size;
    } else {
        *value = read_long_number(word);
    }
    *text = rest;
    return true;
}

bool scan_number(struct bytes word, double *value)
{
    double number;
    if (!take_number(&word, &number) || word.size > 0) {
        return false;
    }
    *value = number;
    return isfinite(number);
}

bool scan_take_real(struct bytes *rest, double *value)
{
    while (rest->size > 0 && is_space(rest->data[0])) {
        *rest = scan_skip(*rest, 1);
    }
    if (take_number(rest, value)) {
        return true;
    }
    struct bytes after = *rest, word = scan_word(&after);
    take_minus(&word);
    if (!scan_starts(word, "nan") && !scan_starts(word, "inf") && !scan_starts(word, "1.#")) {
        return false;
    }
    *value = NAN;
    *rest = after;
    return true;
}

struct bytes scan_unpad(struct bytes text)
{
    while (text.size > 0 && (text.data[text.size - 1] == 0 || text.data[text.size - 1] == 0x1a)) {
        text.size--;
    }
    return text;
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
