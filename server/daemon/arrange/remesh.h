// A mesh of the same surface whose vertices cover it evenly, as pose errors such as ADD-S need.
// Safe on any thread.
#pragma once
#include "daemon/arrange/soup.h"

enum { REMESH_VERTICES = 8000 }; // About.

// Every vertex of `out` lies on the surface. Those of the surface that are among `kept` stay.
// `out` has no model; call soup_finish on it.
void remesh(const struct soup *soup, const struct vec3 *kept, size_t kept_count, struct soup *out);
