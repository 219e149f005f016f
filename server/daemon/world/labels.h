// A world's list of labels. It only grows, so revisions share it and each remembers its length.
#pragma once
#include "core/base/memory.h"

struct label;

struct labels {
    ARRAY(const char *) names;
    struct label *by_name;
    size_t bytes;
    long holders;
};

// Starts with one holder.
struct labels *labels_create(void);
void labels_release(struct labels *labels); // Accepts NULL.

// What appending a name adds to `bytes`. NULL adds nothing.
size_t labels_cost(const char *name);

// The name's place, from 1; a new one is appended. 0 for NULL.
uint32_t labels_place(struct labels *labels, const char *name);
