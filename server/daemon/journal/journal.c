#include "daemon/journal/journal.h"

struct journal_entry *journal_add(struct journal *journal, struct journal_entry entry)
{
    if (journal->ring.count < journal->capacity) {
        ARRAY_PUSH(journal->ring, entry);
    }
    struct journal_entry *place =
        &journal->ring.items[(journal->next++ - journal->start) % journal->capacity];
    *place = entry;
    if (entry.cause == CAUSE_LOAD) {
        journal->loaded = journal->next;
    }
    uint64_t kept =
        MIN(journal->next - journal->oldest, entry.cause == CAUSE_LOAD ? 1 : journal->capacity);
    journal->oldest = journal->next - kept;
    return place;
}

void journal_resize(struct journal *journal, size_t capacity)
{
    uint64_t cursor = journal->next - MIN(journal->next - journal->oldest, capacity);
    struct journal resized = {.capacity = capacity,
                              .start = cursor,
                              .oldest = cursor,
                              .next = journal->next,
                              .loaded = journal->loaded};
    for (const struct journal_entry *entry; (entry = journal_read(journal, &cursor));) {
        ARRAY_PUSH(resized.ring, *entry);
    }
    free(journal->ring.items);
    *journal = resized;
}

bool journal_catch_up(const struct journal *journal, uint64_t *cursor)
{
    bool reset = *cursor < MAX(journal->oldest, journal->loaded);
    *cursor = MAX(*cursor, journal->oldest);
    return reset;
}

const struct journal_entry *journal_read(const struct journal *journal, uint64_t *cursor)
{
    return *cursor < journal->next
               ? &journal->ring.items[((*cursor)++ - journal->start) % journal->capacity]
               : NULL;
}
