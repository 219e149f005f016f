// The limits that the importer puts on itself before it looks at a model.
#pragma once
#include <stdbool.h>

// From here on, running out of time or crashing ends the process with one line on stderr and
// status 1. Under a sanitizer, memory is not limited and crashes are left for it to report.
void confine_process(unsigned memory_mb, unsigned seconds);

// While muted, what libraries print is dropped, so that it spoils neither the model nor the line.
void confine_mute(bool muted);
