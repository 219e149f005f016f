// Cutting a mesh into small triangles. Safe on any thread.
#pragma once
#include "daemon/arrange/soup.h"

// Joins the vertices and triangles that are in one place, and cuts every edge into pieces of at
// most `step`. Neighbours share their new vertices. The work grows with area and edge length alone,
// however thin the triangles are. `out` has no model or normals; call soup_finish on it.
void refine(const struct soup *soup, double step, struct soup *out);

// Keeps one of the triangles that have the same corners, wound as most are. With `cancel` it keeps
// none of an even number, since those only fold over each other.
void refine_drop_repeats(struct soup *mesh, bool cancel);
