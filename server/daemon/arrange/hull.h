// Convex hulls, by Qhull. Safe on any thread.
#pragma once
#include "core/base/affine.h"
#include "core/base/error.h"
#include "core/base/memory.h"

// A flat polygon. Everything is measured from the hull's centre.
struct hull_face {
    struct vec3 normal; // Outwards.
    double height;      // Of the centre above the face; always more than 0.
    double share;       // Of all directions, those that meet this face.
    size_t first_neighbour, neighbour_count;
};

struct hull {
    struct vec3 centre;
    ARRAY(struct vec3) corners; // Each is one of the points given.
    ARRAY(struct hull_face) faces;
    ARRAY(uint32_t) neighbours;
};

// `centre` is moved inside if it is not. The faces of flat points are those of a very thin slab.
// Call hull_finish whatever the outcome.
bool hull_init(struct hull *hull, const struct vec3 *points, size_t count, struct vec3 centre,
               struct error *err);
void hull_finish(struct hull *hull);

struct vec3 hull_outermost(const struct hull *hull, struct vec3 direction);

// The largest distance between two corners, which it reorders. `ends` gets those two.
double hull_diameter(struct hull *hull, struct vec3 ends[2]);

// A hull of few corners that holds `full`, for physics. Only its centre and corners are valid.
bool hull_init_coarse(struct hull *hull, const struct hull *full, struct error *err);
