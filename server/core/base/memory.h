// Allocation and growable arrays. Running out of memory ends the process: sizes that a client
// chooses are checked against limits before they get here.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> // MIN and MAX.

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Borrowed bytes.
struct bytes {
    const uint8_t *data;
    size_t size;
};

void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_aligned(size_t size) __attribute__((returns_nonnull)); // Zeroed, on a cache line.
void *memory_copy(const void *source, size_t size) __attribute__((returns_nonnull));
char *memory_copy_text(const char *text); // Passes NULL through.

// qsort that accepts an empty array at NULL.
void memory_sort(void *items, size_t count, size_t size,
                 int (*compare)(const void *, const void *));

// For comparison functions: -1, 0 or 1.
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

static inline int compare_uint32(const void *a, const void *b)
{
    return ORDER_OF(*(const uint32_t *)a, *(const uint32_t *)b);
}

static inline size_t round_up(size_t value, size_t step)
{
    return (value + step - 1) / step * step;
}

// A growable array: zero is empty, and ARRAY_FREE makes it so. The macros evaluate `array` more
// than once, and growing moves the items.
#define ARRAY(type)              \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }

void *array_grown(void *items, size_t *capacity, size_t wanted, size_t size)
    __attribute__((returns_nonnull));

void *array_replaced(void *items, size_t *capacity, size_t wanted, size_t size)
    __attribute__((returns_nonnull));

#define ARRAY_RESERVE(array, wanted) \
    ((array).items = array_grown((array).items, &(array).capacity, (wanted), sizeof *(array).items))

// New items are not initialised.
#define ARRAY_RESIZE(array, wanted) (ARRAY_RESERVE(array, wanted), (array).count = (wanted))

// The same for what vectors work on: the items begin a cache line, and growing does not keep them.
#define ARRAY_REPLACE(array, wanted) \
    ((array).count = (wanted),       \
     (array).items =                 \
         array_replaced((array).items, &(array).capacity, (array).count, sizeof *(array).items))

#define ARRAY_PUSH(array, ...) \
    (ARRAY_RESERVE(array, (array).count + 1), (array).items[(array).count++] = (__VA_ARGS__))

#define ARRAY_APPEND(array, first, added)                                           \
    (ARRAY_RESERVE(array, (array).count + (added)),                                 \
     memcpy((array).items + (array).count, first, (added) * sizeof *(array).items), \
     (array).count += (added))

#define ARRAY_BYTES(array) ((array).capacity * sizeof *(array).items)

#define ARRAY_FREE(array) (free((array).items), (array) = (__typeof__(array)){0})

// Takes out every item that equals `value`, keeping the order.
#define ARRAY_REMOVE(array, value)                                  \
    do {                                                            \
        size_t kept_ = 0;                                           \
        for (size_t index_ = 0; index_ < (array).count; index_++) { \
            (array).items[kept_] = (array).items[index_];           \
            kept_ += (array).items[index_] != (value);              \
        }                                                           \
        (array).count = kept_;                                      \
    } while (0)

#define ARRAY_SORT(array, compare) \
    memory_sort((array).items, (array).count, sizeof *(array).items, compare)

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name that is being declared.
#define ARRAY_EACH(array, item)                            \
    for (__typeof__(*(array).items) *item = (array).items; \
         item && item < (array).items + (array).count; item++)
// NOLINTEND(bugprone-macro-parentheses)
