// The limits that the importer puts on itself before it looks at a model.
#pragma once
#include <stdbool.h>
#include <stddef.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED 0
#endif

// From here on, running out of time or memory, or crashing, ends the process with one line on
// stderr and status 1. Under a sanitizer, memory is not limited and crashes are left for it to
// report.
void confine_process(unsigned memory_mb, unsigned seconds);

// Ends the process with a line that names the limit on memory.
_Noreturn void confine_out_of_memory(void);

// The same, unless this many more bytes can be mapped. For failures that do not give their cause.
void confine_need_room(size_t bytes);

// While muted, what libraries print is dropped, so that it spoils neither the model nor the line.
void confine_mute(bool muted);
