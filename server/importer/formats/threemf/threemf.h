// The 3D Manufacturing Format, with its materials and production extensions.
#pragma once
#include "importer/bake/import.h"

bool threemf_read(struct import *import);
