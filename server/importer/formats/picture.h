// An image as a model: a rectangle 1 m wide about the origin, facing +Z with its top towards +Y.
#pragma once
#include "importer/bake/import.h"

// The contents decide the format, whatever the extension.
bool picture_read(struct import *import);
