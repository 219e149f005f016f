#include "daemon/world/labels.h"

#include <uthash.h>

struct label {
    uint32_t place;
    UT_hash_handle hh;
    char name[];
};

struct labels *labels_create(void)
{
    return memory_copy(&(struct labels){.holders = 1}, sizeof(struct labels));
}

void labels_release(struct labels *labels)
{
    if (!labels || --labels->holders > 0) {
        return;
    }
    struct label *label = labels->by_name;
    HASH_CLEAR(hh, labels->by_name);
    while (label) {
        struct label *next = label->hh.next;
        free(label);
        label = next;
    }
    free(labels->names.items);
    free(labels);
}

size_t labels_cost(const char *name)
{
    return name ? sizeof(struct label) + 32 + strlen(name) : 0;
}

uint32_t labels_place(struct labels *labels, const char *name)
{
    if (!name) {
        return 0;
    }
    struct label *label;
    size_t length = strlen(name);
    HASH_FIND(hh, labels->by_name, name, length, label);
    if (!label) {
        label = memory_zeroed(1, sizeof *label + length + 1);
        memcpy(label->name, name, length);
        ARRAY_PUSH(labels->names, label->name);
        label->place = (uint32_t)labels->names.count;
        HASH_ADD_KEYPTR(hh, labels->by_name, label->name, length, label);
        labels->bytes += labels_cost(name);
    }
    return label->place;
}
