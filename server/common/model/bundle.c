#include "common/model/bundle.h"

#include <string.h>

struct entry {
    uint64_t name_size, data_size;
};

uint8_t *bundle_pack(const struct bundle_file *files, size_t count, size_t *size)
{
    *size = 0;
    for (size_t i = 0; i < count; i++) {
        *size += sizeof(struct entry) + strlen(files[i].name) + 1 + files[i].data.size;
    }
    uint8_t *block = memory_resize(NULL, *size, 1), *end = block;
    for (size_t i = 0; i < count; i++) {
        struct entry entry = {strlen(files[i].name) + 1, files[i].data.size};
        end = mempcpy(end, &entry, sizeof entry);
        end = mempcpy(end, files[i].name, entry.name_size);
        end = mempcpy(end, files[i].data.data, entry.data_size);
    }
    return block;
}

bool bundle_next(struct bytes *rest, struct bundle_file *file)
{
    struct entry entry;
    if (rest->size < sizeof entry) {
        return false;
    }
    memcpy(&entry, rest->data, sizeof entry);
    const uint8_t *name = rest->data + sizeof entry;
    size_t left = rest->size - sizeof entry;
    if (entry.name_size == 0 || entry.name_size > left || name[entry.name_size - 1] != '\0' ||
        entry.data_size > left - entry.name_size) {
        return false;
    }
    *file = (struct bundle_file){(const char *)name, {name + entry.name_size, entry.data_size}};
    *rest =
        (struct bytes){file->data.data + entry.data_size, left - entry.name_size - entry.data_size};
    return true;
}
