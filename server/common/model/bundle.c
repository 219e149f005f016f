#include "common/model/bundle.h"

#include <string.h>

struct entry {
    uint64_t name_size, data_size;
};

size_t bundle_size(struct bundle bundle)
{
    size_t size = 0;
    for (size_t i = 0; i < bundle.count; i++) {
        size += sizeof(struct entry) + strlen(bundle.files[i].name) + 1 + bundle.files[i].data.size;
    }
    return size;
}

bool bundle_write(struct bundle bundle, bool (*put)(void *context, struct bytes piece),
                  void *context)
{
    bool ok = true;
    for (size_t i = 0; ok && i < bundle.count; i++) {
        const struct bundle_file *file = &bundle.files[i];
        struct entry entry = {.name_size = strlen(file->name) + 1, .data_size = file->data.size};
        ok = put(context, (struct bytes){(const uint8_t *)&entry, sizeof entry}) &&
             put(context, (struct bytes){(const uint8_t *)file->name, entry.name_size}) &&
             put(context, file->data);
    }
    return ok;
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
