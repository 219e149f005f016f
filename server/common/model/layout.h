// Saved worlds hold baked models, and must open in every later release. So each block says where
// its fields lie, and one of another layout is copied into ours field by field.
#pragma once
#include "common/model/model.h"

enum { LAYOUT_TAGS = 4000 }; // All tags are below this.

// Where a field lies in its record. For a record itself, just its size.
struct model_place {
    uint16_t tag, offset, size;
};

// That of model.h, in the order of layout.def.
extern const struct model_place layout_current[];
extern const size_t layout_current_count;

// Whether the block's `layout` lies within it and is the current one. It holds a whole header.
bool layout_is_current(struct bytes block);
