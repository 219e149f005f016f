// The colours of `instance_color`, and the two ways of drawing them. Colours are 0xRRGGBB.
#pragma once
#include "daemon/world/world.h"

enum { ANNOTATION_DEFAULT_BATCH = 1024 };

// Without `skinned`, the proxy pass leaves skinned meshes black.
bool annotation_set_mode(struct world *world, bool proxy_mode, uint32_t batch_size, bool skinned,
                         struct error *err);

// Colours the objects that have no colour, and those spawned from now on.
bool annotation_annotate(struct world *world, struct error *err);

// Forgets all colours, and gives none to new objects.
void annotation_deannotate(struct world *world);

bool annotation_set_color(struct world *world, struct object *object, uint32_t color,
                          struct error *err);

// These two need proxy mode. What they set is kept, but not drawn, in direct mode.
bool annotation_set_part_color(struct world *world, struct object *object, uint32_t piece,
                               uint32_t color, struct error *err);
bool annotation_set_stand_in(struct world *world, struct object *object, const struct body *body,
                             struct error *err); // A NULL body removes it.

// How many meshes carry the object's colour.
uint32_t annotation_meshes(const struct world *world, const struct object *object);

struct mesh_range {
    uint32_t first, count;
};

// The meshes that users know as one part: a single one, or all those of a robot's link.
struct mesh_range annotation_piece(const struct object *object, uint32_t piece);

// The part's own colour, or else the object's, or else ANNOTATION_NONE.
uint32_t annotation_of_part(const struct object *object, uint32_t part);
