// An input is a row of pieces, each after "#~" at the start of a line. With no sizes to keep right,
// a mutation can grow or shrink any of them.
#pragma once
#include <stdbool.h>
#include <string.h>

#include "core/base/memory.h"

// Takes the next piece off the front of `rest`. False at the end.
static inline bool pieces_next(struct bytes *rest, struct bytes *piece)
{
    if (rest->size == 0) {
        return false;
    }
    size_t mark = rest->size >= 2 && memcmp(rest->data, "#~", 2) == 0 ? 2 : 0;
    const uint8_t *start = rest->data + mark, *last = rest->data + rest->size;
    const uint8_t *end = memmem(start, rest->size - mark, "\n#~", 3);
    *piece = (struct bytes){start, (size_t)((end ? end : last) - start)};
    *rest = end ? (struct bytes){end + 1, (size_t)(last - end) - 1} : (struct bytes){0};
    return true;
}
