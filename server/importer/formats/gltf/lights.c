// KHR_lights_punctual. The lights are always baked, and an object says whether they shine.
#include <string.h>

#include "importer/formats/gltf/state.h"

static struct model_light read_light(struct gltf *gltf, const cJSON *json)
{
    const char *type = gltf_text(json, "type");
    struct model_light light = {.type = strcmp(type, "directional") == 0 ? MODEL_LIGHT_SUN
                                        : strcmp(type, "point") == 0     ? MODEL_LIGHT_POINT
                                                                         : MODEL_LIGHT_SPOT};
    if (light.type == MODEL_LIGHT_SPOT && strcmp(type, "spot") != 0) {
        gltf_fail(gltf, "its 'type' cannot be '%.20s'", type);
    }
    double color[3] = {1, 1, 1}, intensity = gltf_number(gltf, json, "intensity", 1);
    gltf_numbers(gltf, json, "color", color, 3);
    for (size_t i = 0; i < 3; i++) {
        light.intensity[i] = fmin(fmax(color[i] * intensity, 0), MODEL_LIGHT_MOST);
    }
    const cJSON *spot = gltf_member(json, "spot");
    light.outer_angle = fmin(fmax(gltf_number(gltf, spot, "outerConeAngle", M_PI_4), 0), M_PI_2);
    light.inner_angle =
        fmin(fmax(gltf_number(gltf, spot, "innerConeAngle", 0), 0), light.outer_angle);
    return light;
}

void gltf_add_light(struct gltf *gltf, const struct gltf_item *node)
{
    const cJSON *extension = gltf_extension(node->json, "KHR_lights_punctual");
    if (!extension || gltf->failed) {
        return;
    }
    const struct gltf_item *item = gltf_follow(gltf, GLTF_LIGHTS, extension, "light");
    struct model_light light = read_light(gltf, item ? item->json : NULL);
    light.node = node->index;
    if (gltf->failed) { // Few ask for the lights, so a fault costs only the one.
        builder_warn(gltf->import->builder, "a light is left out: %s", gltf->import->err->message);
        gltf->failed = false;
    } else {
        builder_add_light(gltf->import->builder, &light);
    }
}
