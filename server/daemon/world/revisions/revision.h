// Keeps one state of a world alive for captures, even after the world itself has gone.
#pragma once
#include "daemon/world/world.h"

struct revision {
    uint64_t number, loads;
    double time;
    uint64_t snapshot; // The offset of its struct snapshot.
    struct name_table *name_table;
    struct labels *labels;
    size_t name_table_size, label_count;

    struct reflector_list *reflectors[REFLECTOR_LISTS];
    bool classic; // Its shading uses none of them.

    struct generation *generation; // It must be done before the snapshot is read.

    long holders;
    ARRAY(struct revision *) past; // Those that its delayed portals show.
    struct asset *images[3];       // Of the background, the lights and the classic model.
    struct table_params params;
    size_t snapshot_bytes;
    ARRAY(struct chunk *) chunks;
};

// Edits that must not fail, such as removing, copy the chunks that captures hold without asking.
// Holding no new revision while memory is well over its limit is what bounds those copies.
bool revision_affordable(const struct world *world, struct error *err);

// The world as it is now. End the hold with revision_release.
struct revision *revision_hold(struct world *world);
void revision_release(struct revision *revision); // Accepts NULL.

// The same, but it shows no earlier states, so that a history does not hold itself for ever.
struct revision *revision_for_history(struct world *world);

const struct portal_row *revision_portals(const struct revision *revision, size_t *count);

// Holds the table's chunks, and lists them in the snapshot.
struct snapshot_table revision_share_table(struct revision *revision, const struct table *table);

// Roughly how many objects there are to draw.
size_t revision_size(const struct revision *revision);
