// Every shared shading function, at each width of vector.
#pragma once

enum { SHADE_PIXELS = 4096, SHADE_INPUTS = 12 };

enum shade_output {
    OUT_D_GGX,
    OUT_FURNACE,
    OUT_SRGB_ENCODED,
    OUT_SRGB_DECODED,
    OUT_TRANSMITTANCE,
    OUT_EXP2,
    OUT_FLOOR,
    OUT_OTHERS, // From here on they are only compared between widths.
    SHADE_OUTPUTS = OUT_OTHERS + 20
};

// The inputs run from 0 to 1.
typedef void shader(float in[SHADE_INPUTS][SHADE_PIXELS], float out[SHADE_OUTPUTS][SHADE_PIXELS]);

shader shade_1, shade_4, shade_8, shade_16, shade_native;
