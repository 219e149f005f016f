// The parts of the world that a camera's rays can reach, directly and through portals.
#pragma once
#include "common/camera/region.h"
#include "common/scene/snapshot.h"

typedef ARRAY(struct region) region_list;

void sightlines_add(region_list *regions, const uint8_t *arena, const struct snapshot *snapshot,
                    const struct camera *camera, bool through_portals);
