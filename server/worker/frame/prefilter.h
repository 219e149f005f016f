// From sharp surroundings to what rough and matt surfaces see of them.
#pragma once
#include "worker/frame/environment_map.h"

// Given levels[0], allocates and fills the other levels, and sets `matt`.
void prefilter_surroundings(struct surroundings *surroundings);
