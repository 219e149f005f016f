// From sharp environment map to what rough and matt surfaces see of them.
#pragma once
#include "worker/environment/environment_map.h"

// Given levels[0], allocates and fills the other levels, and sets `matt`.
void prefilter_environment_map(struct environment_map *map);
