#include "common/model/weld.h"

#include <stdbool.h>
#include <string.h>

#include "core/base/memory.h"

static uint32_t word_of(const struct weld_column *column, size_t record, size_t at)
{
    uint32_t word;
    memcpy(&word, (const uint8_t *)column->items + record * column->size + at, sizeof word);
    return word;
}

static uint64_t hash_record(const struct weld_column *columns, size_t column_count, size_t record,
                            uint64_t hash)
{
    for (const struct weld_column *column = columns; column < columns + column_count; column++) {
        for (size_t at = 0; column->items && at < column->size; at += sizeof(uint32_t)) {
            hash = (hash ^ word_of(column, record, at)) * 0x9e3779b97f4a7c15u;
            hash ^= hash >> 32;
        }
    }
    return hash;
}

static bool records_equal(const struct weld_column *columns, size_t column_count, size_t a,
                          size_t b)
{
    uint32_t differ = 0;
    for (const struct weld_column *column = columns; column < columns + column_count; column++) {
        for (size_t at = 0; column->items && at < column->size; at += sizeof(uint32_t)) {
            differ |= word_of(column, a, at) ^ word_of(column, b, at);
        }
    }
    return differ == 0;
}

// Sets `leaders[record]` to the first record that is equal to it, for the `count` records that
// `picks` names in rising order, or without that for the first `count`.
static void find_leaders(const struct weld_column *columns, size_t column_count,
                         const uint32_t *picks, size_t count, uint32_t *leaders)
{
    enum { BATCH = 32 }; // Their slots are fetched from memory together.
    size_t capacity = 16;
    while (capacity < count + count / 2) {
        capacity *= 2;
    }
    uint32_t *slots = memory_zeroed(capacity, sizeof *slots); // A record plus 1, or 0 if free.
    // A randomised address, so that no file can aim at collisions. The result does not depend on
    // it.
    uint64_t seed = (uintptr_t)slots;
    for (size_t first = 0; first < count; first += BATCH) {
        size_t size = MIN(count - first, BATCH), starts[BATCH];
        for (size_t i = 0; i < size; i++) {
            size_t record = picks ? picks[first + i] : first + i;
            starts[i] = hash_record(columns, column_count, record, seed) & (capacity - 1);
            __builtin_prefetch(&slots[starts[i]]);
        }
        for (size_t i = 0; i < size; i++) {
            size_t record = picks ? picks[first + i] : first + i, at = starts[i];
            while (slots[at] && !records_equal(columns, column_count, record, slots[at] - 1)) {
                at = (at + 1) & (capacity - 1);
            }
            slots[at] = slots[at] ? slots[at] : record + 1;
            leaders[record] = slots[at] - 1;
        }
    }
    free(slots);
}

// Takes `leaders`.
static struct weld number_leaders(uint32_t *leaders, size_t count)
{
    struct weld weld = {.numbers = leaders, .firsts = memory_resize(NULL, count, sizeof(uint32_t))};
    for (size_t record = 0; record < count; record++) {
        if (leaders[record] == record) {
            weld.firsts[weld.count] = record;
            weld.numbers[record] = weld.count++;
        } else {
            weld.numbers[record] = weld.numbers[leaders[record]];
        }
    }
    weld.firsts = memory_resize(weld.firsts, weld.count, sizeof(uint32_t));
    return weld;
}

struct weld weld_records(const struct weld_column *columns, size_t column_count, size_t count)
{
    uint32_t *leaders = memory_resize(NULL, count, sizeof *leaders);
    find_leaders(columns, column_count, NULL, count, leaders);
    return number_leaders(leaders, count);
}

struct weld weld_corners(const struct weld_column *columns, size_t column_count, size_t count,
                         size_t vertex_count)
{
    const uint32_t *vertices = columns[0].items;
    uint32_t *leaders = memory_resize(NULL, count, sizeof *leaders);
    uint32_t *firsts = memory_zeroed(vertex_count, sizeof *firsts); // A corner plus 1.
    ARRAY(uint32_t) others = {0};
    for (size_t corner = 0; corner < count; corner++) {
        uint32_t *first = &firsts[vertices[corner]];
        *first = *first ? *first : corner + 1;
        leaders[corner] = *first - 1;
        if (!records_equal(columns + 1, column_count - 1, corner, *first - 1)) {
            ARRAY_PUSH(others, corner);
        }
    }
    free(firsts);
    find_leaders(columns, column_count, others.items, others.count, leaders);
    free(others.items);
    return number_leaders(leaders, count);
}

void weld_finish(struct weld *weld)
{
    free(weld->numbers);
    free(weld->firsts);
}

static inline void gather(uint8_t *out, const uint8_t *items, size_t size, const uint32_t *picks,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        memcpy(out + i * size, items + picks[i] * size, size);
    }
}

void weld_gather(void *out, const void *items, size_t size, const uint32_t *picks, size_t count)
{
    // A copy of a constant size is no call.
    switch (size) {
    case 4:
        gather(out, items, 4, picks, count);
        break;
    case 8:
        gather(out, items, 8, picks, count);
        break;
    case 12:
        gather(out, items, 12, picks, count);
        break;
    case 16:
        gather(out, items, 16, picks, count);
        break;
    default:
        gather(out, items, size, picks, count);
    }
}
