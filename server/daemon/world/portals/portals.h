// A world's portals.
#pragma once
#include "daemon/world/world.h"

size_t portals_running(const struct world *world);

// Whether it has its target or camera.
bool portals_is_linked(const struct world *world, const struct portal_spec *portal);

// As in struct portal_row. The portal must be flat.
struct affine portals_frame(const struct object *object);

// An object that has a portal.
struct object *portals_find(const struct world *world, const char *name, struct error *err);

// Measures the flatness of the body's mesh.
bool portals_fit(const struct body *body, struct portal_spec *portal, struct error *err);

// Starts a flat portal, or has its picture drawn afresh.
void portals_start(struct world *world, struct object *object);
void portals_nudge(struct world *world, struct object *object);
