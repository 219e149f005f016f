// Wavefront OBJ.
#pragma once
#include "import/import.h"

bool obj_read(struct import *import);
