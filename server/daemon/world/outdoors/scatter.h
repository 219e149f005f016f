// A world's scatters.
#pragma once
#include "daemon/journal/listener.h"
#include "daemon/world/world.h"

// In a spec, the first group is set, and scatter_fit sets the second.
struct scatter {
    char terrain[LIMIT_NAME_BYTES + 1];
    struct name_list layers;
    struct scatter_rule rule;
    struct refresh_rule refresh;

    struct scatter_lattice lattice;
    uint32_t reserved; // Ids after its own.
    size_t bytes;

    struct object *on;
    struct table table; // Of its cells, or for a runtime scatter of its terrain's tiles.
    struct subscriber subscriber;
    struct box bounds; // Of its instances' origins. It only grows.
};

// A copy has its own `layers`, and no hold on the table.
struct scatter *scatter_copy(const struct scatter *scatter);
void scatter_destroy(struct scatter *scatter); // For a spec's, or a copy. Accepts NULL.

// Lays its lattice over a terrain, which may still be a spec's.
bool scatter_fit(struct scatter *scatter, const struct terrain *terrain, struct error *err);

// An object that has a scatter.
struct object *scatter_find(const struct world *world, const char *name, struct error *err);
