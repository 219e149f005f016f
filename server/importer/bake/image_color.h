// Colour management, through Little CMS. A profile that is damaged, or is not for these pixels, is
// ignored, as browsers ignore it.
#pragma once
#include "importer/bake/codecs/codec.h"

// Converts pixels to sRGB, and linear light to its primaries. Inks stay if they have no profile.
void image_color_to_srgb(struct stored_image *image);
