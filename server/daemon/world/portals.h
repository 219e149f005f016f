// A world's surfaces.
#pragma once
#include "daemon/world/world.h"

size_t surfaces_running(const struct world *world);

// Whether it has its target or camera.
bool surfaces_is_linked(const struct world *world, const struct surface_spec *surface);

// As in struct surface_row. The surface must be flat.
struct affine surfaces_frame(const struct object *object);

// An object that has a surface.
struct object *surfaces_find(const struct world *world, const char *name, struct error *err);

// Measures the flatness of the body's mesh.
bool surfaces_fit(const struct body *body, struct surface_spec *surface, struct error *err);

// Starts a flat surface, or has its picture drawn afresh.
void surfaces_start(struct world *world, struct object *object);
void surfaces_nudge(struct world *world, struct object *object);
