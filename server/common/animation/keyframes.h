// The value of an animation channel at a moment, as glTF defines it.
#pragma once
#include "common/model/model.h"

// Writes channel->width numbers. The first and last keys hold beyond their times. A rotation is
// never zero, but need not be of unit length.
void keyframes_sample(const struct model *model, const struct model_channel *channel, double time,
                      double *value);
