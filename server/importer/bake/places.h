// Where a side file may lie. Clients look in these places on their disks, and the importer among
// the names in a bundle.
#pragma once
#include "core/base/memory.h"

// Paths from the folder of the file that holds the reference, or from the model's; likeliest first.
struct places {
    char **items; // An ARRAY that functions can take.
    size_t count, capacity;
};

// Drops quotes, "file://" and "./", and leaves single forward slashes. The caller frees the result.
char *places_tidy(struct bytes reference);

// Adds those of a tidy reference in the model of this name.
void places_add(struct places *places, const char *reference, const char *model_name);
void places_finish(struct places *places);

const char *places_base_name(const char *path);
