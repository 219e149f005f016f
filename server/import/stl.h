// STL, binary or text.
#pragma once
#include "import/import.h"

bool stl_read(struct import *import);
