// UTF-8, for names and messages that quote a file in any encoding.
#pragma once
#include <stdbool.h>
#include <stddef.h>

// The bytes in the first character, or 0 if it is malformed.
size_t text_character_size(const char *text);

bool text_is_utf8(const char *text);

// Makes one line of UTF-8: control characters become spaces, and stray bytes question marks.
void text_make_printable(char *text);
