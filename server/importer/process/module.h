// Large libraries are linked into modules, which lie beside the program and are loaded on first
// use: linking them would cost every import more time than a cache hit takes.
#pragma once
#include "core/base/error.h"

enum module { MODULE_AVIF, MODULE_DRACO, MODULE_EXR, MODULE_TIFF, MODULE_COUNT };

// NULL if the program cannot find itself. The first call must come before the sandbox is entered.
const char *module_path(enum module module);

// Sets the function pointer at `function` to the one function that the module exports.
bool module_load(enum module module, void *function, struct error *err);
