#include "common/model/weld.h"

#include <stdbool.h>
#include <string.h>

#include "core/base/memory.h"

static const uint8_t *item_of(const struct weld_column *column, size_t record)
{
    return (const uint8_t *)column->items + record * column->size;
}

static uint64_t hash_record(const struct weld_column *columns, size_t column_count, size_t record,
                            uint64_t hash)
{
    for (const struct weld_column *column = columns; column < columns + column_count; column++) {
        for (size_t at = 0; column->items && at < column->size; at += sizeof(uint32_t)) {
            uint32_t word;
            memcpy(&word, item_of(column, record) + at, sizeof word);
            hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
            hash ^= hash >> 32;
        }
    }
    return hash;
}

static bool records_equal(const struct weld_column *columns, size_t column_count, size_t a,
                          size_t b)
{
    for (const struct weld_column *column = columns; column < columns + column_count; column++) {
        if (column->items && memcmp(item_of(column, a), item_of(column, b), column->size) != 0) {
            return false;
        }
    }
    return true;
}

struct weld weld_records(const struct weld_column *columns, size_t column_count, size_t count)
{
    struct weld weld = {
        .numbers = memory_zeroed(count, sizeof(uint32_t)),
        .firsts = memory_zeroed(count, sizeof(uint32_t)),
    };
    size_t capacity = 16;
    while (capacity < count + count / 2) {
        capacity *= 2;
    }
    uint32_t *slots = memory_zeroed(capacity, sizeof *slots); // A number plus 1, or 0 if free.
    // A randomised address, so that no file can aim at collisions. The result does not depend on
    // it.
    uint64_t seed = (uintptr_t)slots;
    for (size_t record = 0; record < count; record++) {
        size_t at = hash_record(columns, column_count, record, seed) & (capacity - 1);
        while (slots[at] &&
               !records_equal(columns, column_count, record, weld.firsts[slots[at] - 1])) {
            at = (at + 1) & (capacity - 1);
        }
        if (!slots[at]) {
            weld.firsts[weld.count++] = record;
            slots[at] = weld.count;
        }
        weld.numbers[record] = slots[at] - 1;
    }
    free(slots);
    return weld;
}

void weld_finish(struct weld *weld)
{
    free(weld->numbers);
    free(weld->firsts);
}

void weld_gather(void *out, const void *items, size_t size, const uint32_t *picks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        memcpy((uint8_t *)out + i * size, (const uint8_t *)items + picks[i] * size, size);
    }
}
