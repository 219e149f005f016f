// Casts a vector of rays together, which is quick while they stay close to one another: Wald and
// others, "Interactive Rendering with Coherent Ray Tracing", 2001.
#pragma once
#include "worker/plan/draw_list.h"
#include "worker/trace/doubles.h"
#include "worker/trace/tracer.h"

// Its rays have one origin, or one direction if the tracer's camera is orthographic. What a ray
// meets then does not depend on the others.
struct packet {
    double3 origin[2], direction[2];
    vhalf from[2], to[2]; // Ranges.
};

struct packet_hits {
    const struct draw_item *items[SIMD_LANES];
    uint32_t triangles[SIMD_LANES];
    vhalf ranges[2];
};

#define packet_cast FOR_THIS_CPU(packet_cast)

// Of the rays that have a bit in `lanes`, returns those that meet something in the view `through` a
// portal, or with NULL in the camera's own. Only their hits are written.
unsigned packet_cast(struct tracer *tracer, const struct portal_row *through,
                     const struct packet *packet, unsigned lanes, struct packet_hits *hits);
