// Animations. Each becomes one clip.
#include <string.h>

#include "importer/formats/gltf/state.h"

// Returns the name's place in `names`, or `count`.
static uint32_t place_of(const char *name, const char *const *names, uint32_t count)
{
    uint32_t place = 0;
    while (place < count && strcmp(name, names[place]) != 0) {
        place++;
    }
    return place;
}

static void add_keys(struct gltf *gltf, const cJSON *sampler, struct model_channel *channel)
{
    const char *curve = gltf_text(sampler, "interpolation");
    channel->curve = strcmp(curve, "STEP") == 0          ? MODEL_CURVE_STEP
                     : strcmp(curve, "CUBICSPLINE") == 0 ? MODEL_CURVE_CUBIC
                                                         : MODEL_CURVE_LINEAR;
    bool morph = channel->path == MODEL_PATH_MORPH;
    size_t width = morph ? 1 : channel->path == MODEL_PATH_ROTATION ? 4 : 3;
    struct gltf_values times = gltf_floats(gltf, sampler, "input", 1);
    struct gltf_values values = gltf_floats(gltf, sampler, "output", width);
    size_t keys = times.count * (channel->curve == MODEL_CURVE_CUBIC ? 3 : 1);
    if (keys == 0 || values.count == 0 ||
        (morph ? values.count % keys != 0 : values.count != keys)) {
        gltf_fail(gltf, "a sampler has %zu values for %zu times", values.count, times.count);
    } else {
        channel->width = morph ? values.count / keys : width;
        builder_add_channel(gltf->import->builder, channel, times.items, times.count, values.items);
    }
    free(times.items);
    free(values.items);
}

static void add_animation(struct gltf *gltf, const cJSON *animation)
{
    static const char *const paths[] = {[MODEL_PATH_POSITION] = "translation",
                                        [MODEL_PATH_ROTATION] = "rotation",
                                        [MODEL_PATH_SCALE] = "scale",
                                        [MODEL_PATH_MORPH] = "weights"};
    const cJSON *list = gltf_list(gltf, animation, "samplers"), *json;
    ARRAY(const cJSON *) samplers = {0};
    cJSON_ArrayForEach (json, list) {
        ARRAY_PUSH(samplers, json);
    }
    list = gltf_list(gltf, animation, "channels");
    cJSON_ArrayForEach (json, list) {
        const cJSON *target = gltf_member(json, "target");
        const struct gltf_item *node = gltf_follow(gltf, GLTF_NODES, target, "node");
        uint32_t path = place_of(gltf_text(target, "path"), paths, COUNT_OF(paths));
        size_t sampler = gltf_count(gltf, json, "sampler", SIZE_MAX);
        if (sampler >= samplers.count) {
            gltf_fail(gltf, "a channel's 'sampler' is not one of the %zu", samplers.count);
        } else if (node && path < COUNT_OF(paths)) {
            add_keys(gltf, samplers.items[sampler],
                     &(struct model_channel){.node = node->index, .path = path});
        } else {
            builder_warn(gltf->import->builder, "only the animation of nodes and morphs is kept");
        }
    }
    builder_add_clip(gltf->import->builder, gltf_text(animation, "name"));
    free(samplers.items);
}

void gltf_add_animations(struct gltf *gltf)
{
    const cJSON *animations = gltf_list(gltf, gltf->root, "animations"), *animation;
    size_t number = 0;
    cJSON_ArrayForEach (animation, animations) {
        add_animation(gltf, animation);
        if (gltf->failed) {
            error_prefix(gltf->import->err, "animations[%zu]", number);
            return;
        }
        number++;
    }
}
