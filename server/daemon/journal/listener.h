// Turns a journal's entries into refreshes of scatters. Pure logic: the caller moves its clock.
#pragma once
#include "common/terrain/scatter_lattice.h"
#include "daemon/journal/journal.h"

// The keys of docs/outdoors.md.
struct refresh_rule {
    bool refresh, on_paint, after_stroke;
    double margin, throttle;
};

struct subscriber {
    // Its owner gives these.
    struct refresh_rule rule;
    enum scatter_kind kind;
    uint32_t terrain;
    struct rect region, whole; // Its own, and its terrain's.
    // It grows by the paint but has no `on_paint`, so a refresh shows when and where it was run.
    bool lags_paint;
    bool behind;        // With that: there may be paint that it has not seen.
    double stroke_ends; // On the listener's clock: until then its terrain's stroke is open.

    bool pending;
    struct rect box;
    double refreshed_at;
};

// Returns how many cells it took in hand.
typedef uint64_t refresh_fn(void *context, struct subscriber *scatter, enum scatter_kind kind,
                            struct rect box);

// It starts as {.generate = FUNCTION, .context = ...}. free(listener.subscribers.items) ends it.
struct listener {
    refresh_fn *generate;
    refresh_fn *dispatch; // A test's: it gets the refreshes, and only `refreshes` counts them.
    void *context;

    double clock;
    uint64_t cursor;
    ARRAY(struct subscriber *) subscribers;
    uint64_t refreshes, cells, calls[SCATTER_KINDS];
};

// It hears of no entry that the journal has already.
void listener_subscribe(struct listener *listener, const struct journal *journal,
                        struct subscriber *subscriber);
void listener_unsubscribe(struct listener *listener, const struct subscriber *subscriber);

void listener_feed(struct listener *listener, const struct journal_entry *entry);

// Feeds it what is new in the journal.
void listener_read(struct listener *listener, const struct journal *journal);

// Call it after each edit of the ground. Scatters that lag the paint hear of it at once, so lost
// entries need not reset them.
void listener_note_edit(struct listener *listener, const struct journal *journal);

// Reads, and refreshes what is due or, with `all`, owed.
void listener_tick(struct listener *listener, const struct journal *journal, bool all);

// Whether a refresh that is owed would give another result if it waited for this edit of a terrain.
bool listener_must_precede(const struct listener *listener, uint32_t terrain, enum change edit);

// Starts those refreshes, whatever their throttle.
void listener_precede(struct listener *listener, uint32_t terrain, enum change edit);

bool listener_owes(const struct listener *listener);
