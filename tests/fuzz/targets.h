// Each takes any bytes, and aborts if a promise is broken. README.md says what they are read as.
#pragma once
#include "core/base/memory.h"

typedef void fuzz_target(struct bytes input);

fuzz_target fuzz_model_files, fuzz_urdf, fuzz_3mf, fuzz_requests, fuzz_scenes, fuzz_baked,
    fuzz_unrealcv;

// Exits if there is none of that name.
fuzz_target *targets_find(const char *name);
