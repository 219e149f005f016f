// The journal against a log that forgets nothing.
#include <stdlib.h>

#include "daemon/journal/journal.h"
#include "unit.h"

static void add(struct journal *journal, enum cause cause)
{
    journal_add(journal, (struct journal_entry){.revision = journal->next, .cause = cause});
}

// Reads to the end, and returns how many entries there were.
static uint64_t drain(const struct journal *journal, uint64_t *cursor)
{
    uint64_t first = *cursor;
    for (const struct journal_entry *entry; (entry = journal_read(journal, cursor));) {
        assert_int_equal(entry->revision, *cursor - 1);
    }
    assert_int_equal(*cursor, journal->next);
    return *cursor - first;
}

TEST(a_reader_may_be_exactly_the_capacity_behind)
{
    struct journal journal = {.capacity = 4};
    uint64_t prompt = 0, late = 0;
    for (int i = 0; i < 4; i++) {
        add(&journal, CAUSE_EDIT);
    }
    assert_false(journal_catch_up(&journal, &prompt));
    assert_int_equal(drain(&journal, &prompt), 4);
    add(&journal, CAUSE_STREAMING);
    assert_true(journal_catch_up(&journal, &late));
    assert_int_equal(drain(&journal, &late), 4);
    assert_false(journal_catch_up(&journal, &prompt));
    assert_int_equal(drain(&journal, &prompt), 1);
    free(journal.ring.items);
}

TEST(a_load_is_a_reset_even_for_a_reader_that_was_up_to_date)
{
    struct journal journal = {.capacity = 4};
    add(&journal, CAUSE_EDIT);
    uint64_t cursor = journal.next;
    add(&journal, CAUSE_LOAD);
    assert_true(journal_catch_up(&journal, &cursor));
    assert_int_equal(drain(&journal, &cursor), 1);
    assert_false(journal_catch_up(&journal, &cursor));
    free(journal.ring.items);
}

TEST(every_reader_gets_every_entry_in_order_or_a_reset)
{
    enum { READERS = 4 };
    struct journal journal = {.capacity = 5};
    uint64_t seed = 1, cursors[READERS] = {0}, kept = 0, resets = 0, reads = 0;
    bool loaded[READERS] = {0};
    for (int step = 0; step < 20000; step++) {
        int choice = random_below(&seed, 100), reader = random_below(&seed, READERS);
        if (choice < 60) {
            add(&journal, choice == 0 ? CAUSE_LOAD : CAUSE_EDIT);
            kept = choice == 0 ? 1 : MIN(kept + 1, journal.capacity);
            for (int i = 0; i < READERS; i++) {
                loaded[i] |= choice == 0;
            }
        } else if (choice < 63) {
            journal_resize(&journal, 1 + (size_t)random_below(&seed, 16));
            kept = MIN(kept, journal.capacity);
        } else {
            uint64_t behind = journal.next - cursors[reader];
            bool reset = journal_catch_up(&journal, &cursors[reader]);
            assert_int_equal(reset, loaded[reader] || behind > kept);
            assert_int_equal(drain(&journal, &cursors[reader]), MIN(behind, kept));
            loaded[reader] = false;
            resets += reset;
            reads++;
        }
        assert_true(journal.ring.count <= journal.capacity);
    }
    assert_true(resets > 1000 && reads > resets + 1000);
    free(journal.ring.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_may_be_exactly_the_capacity_behind),
        cmocka_unit_test(a_load_is_a_reset_even_for_a_reader_that_was_up_to_date),
        cmocka_unit_test(every_reader_gets_every_entry_in_order_or_a_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
