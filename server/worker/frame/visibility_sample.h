// What one pixel shows.
#pragma once
#include <stdint.h>

struct sample {
    uint32_t placement; // Of the stage, from 1; 0 where nothing is seen.
    uint32_t triangle;
};
