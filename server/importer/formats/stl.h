// STL, binary or text.
#pragma once
#include "importer/bake/import.h"

bool stl_read(struct import *import);
