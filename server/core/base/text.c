#include "core/base/text.h"

#include <stdint.h>

size_t text_character_size(const char *text)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    uint8_t lead = (uint8_t)text[0];
    if (lead < 0x80) {
        return 1;
    }
    if (lead < 0xc0 || lead >= 0xf8) {
        return 0;
    }
    size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    uint32_t code = lead & (0x7fu >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest[size] && code <= 0x10ffff && !surrogate ? size : 0;
}

bool text_is_utf8(const char *text)
{
    while (*text) {
        size_t size = text_character_size(text);
        if (size == 0) {
            return false;
        }
        text += size;
    }
    return true;
}

void text_make_printable(char *text)
{
    while (*text) {
        size_t size = text_character_size(text);
        if (size == 0 || (uint8_t)*text < ' ') {
            *text++ = size == 0 ? '?' : ' ';
        } else {
            text += size;
        }
    }
}
