// What one pixel shows.
#pragma once
#include <stdint.h>

struct visibility_sample {
    uint32_t instance; // Of the frame, from 1; 0 where nothing is seen.
    uint32_t triangle;
};
