// A model as BOP stores one: a text PLY in millimetres, one texture, and a bare PLY for
// evaluation. Safe on any thread.
#pragma once
#include "daemon/arrange/soup.h"

struct exported {
    uint8_t *files; // One after the other; the caller frees it, whatever the outcome.
    size_t ply_size, eval_size, png_size; // Without a texture, the colours are the vertices'.
    const char *warnings[2]; // What the files could not hold; NULL where there is none.
};

bool export_model(const struct soup *soup, const char *texture_name, struct exported *out,
                  struct error *err);
