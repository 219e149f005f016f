// Grows strands on a model's surface.
#pragma once
#include "common/model/builder.h"
#include "daemon/groom/groom.h"

// Gives a builder without nodes the base's rig, and a part for each of its parts that has hair.
bool groom_grow(struct builder *builder, const struct groom *groom, const struct model *base,
                struct error *err);
