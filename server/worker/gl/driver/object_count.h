// Counts this process's buffers, textures, renderbuffers, framebuffers, samplers, vertex arrays and
// programs.
#pragma once
#include <stdint.h>

uint64_t gl_object_count(void);

// Once the functions have been loaded.
void gl_object_count_start(void);
