#include "common/model/layout.h"

#include <stddef.h>
#include <string.h>

const struct model_place layout_current[] = {
#define RECORD(tag, type) {tag, 0, sizeof(type)},
#define VALUE(tag, type, field) {tag, offsetof(type, field), sizeof(((type *)0)->field)},
#define ARRAY_OF(tag, type, field, item) VALUE(tag, type, field)
#define TABLE ARRAY_OF
#define NESTED ARRAY_OF
#include "common/model/layout.def"
};
const size_t layout_current_count = COUNT_OF(layout_current);

bool layout_is_current(struct bytes block)
{
    struct model_span span;
    memcpy(&span, block.data + offsetof(struct model, layout), sizeof span);
    return span.count == layout_current_count && span.offset <= block.size &&
           sizeof layout_current <= block.size - span.offset &&
           memcmp(block.data + span.offset, layout_current, sizeof layout_current) == 0;
}
