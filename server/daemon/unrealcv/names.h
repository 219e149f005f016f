// UnrealCV's names are single words, so white space and '%' in ours travel as in a URL: %20. Pure.
#pragma once
#include <stdbool.h>

#include "proto/limits.h"

struct ucv_word {
    char text[3 * LIMIT_NAME_BYTES + 1];
};

struct ucv_name {
    char text[LIMIT_NAME_BYTES + 1];
};

// `name` is UTF-8, and within the limit.
void ucv_name_to_word(const char *name, struct ucv_word *word);

// A '%' that begins no such escape stands for itself. False if the name is too long.
bool ucv_name_from_word(const char *word, struct ucv_name *name);
