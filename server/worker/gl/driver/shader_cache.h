// Mesa's cache of compiled shaders on disk.
#pragma once

// Turns it off if its disk or quota is full. Mesa maps a sparse file there, and would die of
// SIGBUS. Call before the driver is loaded.
void shader_cache_check_room(void);
