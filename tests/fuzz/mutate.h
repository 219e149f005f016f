// Mutations that mostly leave JSON, XML and lines of text well formed, and so get past the syntax.
#pragma once
#include "core/base/memory.h"

typedef ARRAY(struct bytes) input_list;

struct mutant {
    uint8_t *data;
    size_t size, room;
};

// The files of a folder, in order of name.
input_list inputs_read(const char *folder);
void inputs_free(input_list *inputs);

// Changes one thing, perhaps for a part of a donor. The same seed makes the same change.
void mutate(struct mutant *mutant, const input_list *donors, uint32_t seed);
