// Bulk edits: the part of a step that adds objects, changes many of them by tables of numbers,
// deforms their meshes and replaces settings.
#pragma once
#include "daemon/world/world.h"

struct names {
    const char **items;
    size_t count, capacity;
    char *text; // What the items point into, or NULL.
};

struct look_member {
    size_t offset, size;
};

// Each array has an entry for each name, or is NULL if the table leaves that alone.
struct bulk_table {
    struct names names;
    struct affine *poses;
    struct vec3 *scales;
    uint8_t *looks; // A row has `look_bytes`: the members of its look that change, packed.
    size_t look_bytes;
    ARRAY(struct look_member) members;
    int *models, *textures;  // Places in the edit's `uploads`. A texture may be -1, for none.
    struct object **objects; // Found by bulk_fit; NULL for one that the edit adds.
};

struct deformation {
    const char *name;
    size_t count;
    struct bytes positions, normals; // Finite floats, which need not be aligned.
    struct asset *made;              // By bulk_fit.
};

// It is applied in this order.
struct bulk {
    ARRAY(struct blank) blanks; // No two of one name, as in the next.
    ARRAY(struct deformation) deformations;
    ARRAY(struct bulk_table) tables;
    struct scene *settings; // Or NULL. It has no cameras, labels, quality or time.

    ARRAY(struct asset_ref) uploads;
    bool held;
};

// Keeps the edit's uploads, which have been found, until bulk_release.
void bulk_hold(struct world *world, struct bulk *bulk);

// Checks an edit that is held, and adds the memory that it may take to `bytes`.
bool bulk_fit(struct world *world, struct bulk *bulk, size_t *bytes, struct error *err);

// Within an edit of the world that has begun. Nothing may have changed it since bulk_fit.
void bulk_apply(struct world *world, const struct bulk *bulk);

// Whether or not it was held, fitted or applied. Accepts NULL.
void bulk_release(struct world *world, struct bulk *bulk);
