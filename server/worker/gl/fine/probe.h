// raster.c is worth having only if it rounds just as the driver does, which no specification
// promises. So a worker tries both on triangles that show up any difference.
#pragma once
#include "worker/gl/renderer.h"

// Turns fine meshes on if this processor and this driver agree in every pixel.
void fine_probe(struct gl_renderer *gl);
