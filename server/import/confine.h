// The limits that the importer puts on itself before it looks at a model.
#pragma once

// From here on, running out of time or crashing ends the process with one line on stderr and
// status 1. Under a sanitizer, memory is not limited and crashes are left for it to report.
void confine_process(unsigned memory_mb, unsigned seconds);
