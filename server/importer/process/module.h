// Large libraries are linked into modules, which lie beside the program and are loaded on first
// use: linking them would cost every import more time than a cache hit takes.
#pragma once
#include "core/base/error.h"

enum module { MODULE_AVIF, MODULE_DRACO, MODULE_EXR, MODULE_TIFF, MODULE_COUNT };

// NULL if the program cannot find itself, which it can only do before it enters the sandbox: this
// or the next function must be called by then.
const char *module_path(enum module module);

// The folder in which a wheel has every library, or NULL if this was not installed from one.
const char *module_bundled_libraries(void);

// Sets the function pointer at `function` to the one function that the module exports.
bool module_load(enum module module, void *function, struct error *err);
