// Wavefront OBJ.
#pragma once
#include "importer/bake/import.h"

bool obj_read(struct import *import);
