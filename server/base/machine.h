// What this process may use, with affinity, control groups and resource limits taken into account.
#pragma once
#include <stdbool.h>
#include <stddef.h>

int machine_cores(void);
size_t machine_memory(void);

// Finds one of our programs beside the running one, or in the folder where the build leaves it.
// Returns a path for the caller to free(), or NULL.
char *machine_find_program(const char *name, const char *build_folder);
