// PLY, text or binary.
#pragma once
#include "import/import.h"

bool ply_read(struct import *import);
