// The cameras of a view's shadow maps: cascades for a sun, one for a spot, a cube for a point
// light.
#pragma once
#include "common/quality/quality.h"
#include "worker/frame/evaluator.h"

enum { SHADOW_CASCADES = 3 };

// A sun's maps go from the widest to the finest. A point light's six follow its one camera.
struct light_shadows {
    int count; // Of cameras; 0 if it casts none.
    int first_layer, layers;
    struct camera cameras[SHADOW_CASCADES];
};

struct shadow_plan {
    int size, layers;                          // Of all the maps.
    struct light_shadows lights[LIMIT_LIGHTS]; // For each of the snapshot's.
};

void shadow_plan_make(struct shadow_plan *plan, const struct frame *frame,
                      const struct camera *view, const struct quality *quality, int longest_side);

// `layer` counts from the light's first.
struct camera shadow_layer_camera(const struct light_shadows *maps, int layer);

// What a back end holds in one of its maps. Zero is nothing.
struct shadow_layer {
    struct moment moment;
    struct vec3 viewer; // As in struct outdoor_part.
    struct camera camera;
};

// Notes that the layer is to hold this, and returns whether it has to be drawn for that.
bool shadow_layer_renew(struct shadow_layer *layer, struct evaluator *evaluator,
                        struct frame *frame, const struct camera *camera);
