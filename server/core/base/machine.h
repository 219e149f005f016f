// What this process may use, with affinity, control groups and resource limits taken into account.
#pragma once
#include <stdbool.h>
#include <stddef.h>

int machine_cores(void);
size_t machine_memory(void); // For all our processes together.

// In bytes, for each process, or SIZE_MAX: `ulimit -v` and `ulimit -f`. Shared memory is a file
// too.
size_t machine_address_space(void);
size_t machine_file_size(void);

struct machine_note {
    char text[96];
};

// To end a message about a failure that may be for lack of memory. Empty if no `ulimit` bounds
// that.
struct machine_note machine_limit_note(void);

// Finds one of our programs beside the running one.
// Returns a path for the caller to free(), or NULL.
char *machine_find_program(const char *name);
