// PLY, text or binary.
#pragma once
#include "importer/bake/import.h"

bool ply_read(struct import *import);
