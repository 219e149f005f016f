#include "daemon/unrealcv/names.h"

#include <stdio.h>
#include <string.h>

#include "core/base/memory.h"

// '%', and all that Python's str.split takes for white space, but for control characters.
static const char *const escaped[] = {
    "%",      " ",      "\xc2\x85", "\u00a0", "\u1680", "\u2000", "\u2001",
    "\u2002", "\u2003", "\u2004",   "\u2005", "\u2006", "\u2007", "\u2008",
    "\u2009", "\u200a", "\u2028",   "\u2029", "\u202f", "\u205f", "\u3000",
};

// Returns the length.
static size_t write_escape(const char *character, char *out)
{
    size_t size = 0;
    for (; *character; character++) {
        size += (size_t)snprintf(out + size, sizeof "%20", "%%%02X", (uint8_t)*character);
    }
    return size;
}

// The one with which `text` begins, or NULL.
static const char *find_character(const char *text)
{
    bool plain = (uint8_t)*text < 0x80 && *text != '%' && *text != ' ';
    for (size_t i = 0; !plain && i < COUNT_OF(escaped); i++) {
        if (strncmp(text, escaped[i], strlen(escaped[i])) == 0) {
            return escaped[i];
        }
    }
    return NULL;
}

// The one with whose escape `text` begins, or NULL.
static const char *find_escape(const char *text)
{
    char escape[sizeof "%E2%80%80"];
    for (size_t i = 0; *text == '%' && i < COUNT_OF(escaped); i++) {
        if (strncasecmp(text, escape, write_escape(escaped[i], escape)) == 0) {
            return escaped[i];
        }
    }
    return NULL;
}

void ucv_name_to_word(const char *name, struct ucv_word *word)
{
    char *out = word->text;
    while (*name) {
        const char *character = find_character(name);
        if (character) {
            out += write_escape(character, out);
            name += strlen(character);
        } else {
            *out++ = *name++;
        }
    }
    *out = '\0';
}

bool ucv_name_from_word(const char *word, struct ucv_name *name)
{
    size_t used = 0;
    while (*word) {
        const char *character = find_escape(word);
        size_t size = character ? strlen(character) : 1;
        if (used + size > LIMIT_NAME_BYTES) {
            return false;
        }
        memcpy(name->text + used, character ? character : word, size);
        used += size;
        word += character ? 3 * size : 1;
    }
    name->text[used] = '\0';
    return true;
}
