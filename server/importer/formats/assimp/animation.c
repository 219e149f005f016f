// The animations of COLLADA and FBX. Each becomes one clip.
#include <float.h>

#include "importer/formats/assimp/state.h"

struct clip {
    struct assimp *assimp;
    uint32_t number; // From 1.
    double ticks_per_second, start, duration;
    ARRAY(float) times, values; // Of the channel that is being made.
};

static size_t width_of(enum model_path path)
{
    return path == MODEL_PATH_ROTATION ? 4 : 3;
}

// Of the keys outside the clip, only the nearest at each end is kept.
static void add_key(struct clip *clip, double ticks, const float *value, size_t width)
{
    double time = ticks / clip->ticks_per_second - clip->start, size = fabs(time);
    double last = clip->times.count > 0 ? clip->times.items[clip->times.count - 1] : -INFINITY;
    for (size_t i = 0; i < width; i++) {
        size += fabsf(value[i]);
    }
    if (!(size <= FLT_MAX) || (float)time < last) {
        builder_warn(clip->assimp->import->builder,
                     "keys that are not finite, or are out of order, are left out");
    } else if (last <= clip->duration) {
        if (time <= 0) {
            clip->times.count = clip->values.count = 0;
        }
        ARRAY_PUSH(clip->times, (float)time);
        for (size_t i = 0; i < width; i++) {
            ARRAY_PUSH(clip->values, value[i]);
        }
    }
}

static void close_channel(struct clip *clip, uint32_t node, enum model_path path)
{
    struct model_channel channel = {
        .node = node, .path = path, .curve = MODEL_CURVE_LINEAR, .width = width_of(path)};
    if (clip->times.count > 0) {
        builder_add_channel(clip->assimp->import->builder, &channel, clip->times.items,
                            clip->times.count, clip->values.items);
    }
    clip->times.count = clip->values.count = 0;
}

static void add_vectors(struct clip *clip, uint32_t node, enum model_path path,
                        const struct aiVectorKey *keys, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct aiVector3D v = keys[i].mValue;
        add_key(clip, keys[i].mTime, (float[]){v.x, v.y, v.z}, 3);
    }
    close_channel(clip, node, path);
}

// Where assimp animates an FBX node as a whole, the keys include the steps of its chain, which must
// then do nothing. They also have its post-rotation the wrong way round; this returns the remedy.
static struct aiQuaternion cancel_chain(struct clip *clip, uint32_t index)
{
    static const float identities[][4] = {[MODEL_PATH_POSITION] = {0},
                                          [MODEL_PATH_ROTATION] = {0, 0, 0, 1},
                                          [MODEL_PATH_SCALE] = {1, 1, 1}};
    const struct assimp_node *nodes = clip->assimp->nodes.items;
    const struct aiNode *owner = nodes[index].given;
    struct aiQuaternion remedy = {.w = 1};
    for (const char *step; (step = assimp_step_of(nodes[index].given->mParent, owner));) {
        index = nodes[index].parent;
        enum model_path path = strstr(step, "Translation") ? MODEL_PATH_POSITION
                               : strstr(step, "Scaling")   ? MODEL_PATH_SCALE
                                                           : MODEL_PATH_ROTATION;
        add_key(clip, 0, identities[path], width_of(path));
        close_channel(clip, index, path);
        if (strcmp(step, "PostRotation") == 0) {
            struct aiVector3D scale, position;
            assimp_library.aiDecomposeMatrix(&nodes[index].given->mTransformation, &scale, &remedy,
                                             &position);
            struct aiQuaternion once = remedy;
            assimp_library.aiQuaternionMultiply(&remedy, &once);
        }
    }
    return remedy;
}

static void move_node(struct clip *clip, uint32_t node, const struct aiNodeAnim *keys)
{
    struct aiQuaternion remedy = cancel_chain(clip, node);
    for (size_t i = 0; i < keys->mNumRotationKeys; i++) {
        struct aiQuaternion q = keys->mRotationKeys[i].mValue;
        assimp_library.aiQuaternionMultiply(&q, &remedy);
        add_key(clip, keys->mRotationKeys[i].mTime, (float[]){q.x, q.y, q.z, q.w}, 4);
    }
    close_channel(clip, node, MODEL_PATH_ROTATION);
    add_vectors(clip, node, MODEL_PATH_POSITION, keys->mPositionKeys, keys->mNumPositionKeys);
    add_vectors(clip, node, MODEL_PATH_SCALE, keys->mScalingKeys, keys->mNumScalingKeys);
}

// A node of COLLADA's library is in the scene once for each of its instances.
static void move_nodes(struct clip *clip, const struct aiNodeAnim *keys)
{
    size_t count;
    struct assimp_node **namesakes = assimp_namesakes(clip->assimp, keys->mNodeName.data, &count);
    if (count == 0) {
        builder_warn(clip->assimp->import->builder,
                     IMPORT_WITHOUT "a part of its animation; export glTF for all of it");
    }
    for (size_t i = 0; i < count; i++) {
        struct assimp_node *node = namesakes[i];
        if (node->last_clip != clip->number && node->parent != MODEL_NONE &&
            strcmp(node->given->mName.data, keys->mNodeName.data) == 0) {
            node->last_clip = clip->number;
            move_node(clip, node - clip->assimp->nodes.items, keys);
        }
    }
}

// NULL unless the animation is one of COLLADA's clips. assimp may put a prefix before its number.
static const struct assimp_clip *find_declared(const struct assimp_source *source, const char *name)
{
    double number = 0;
    const char *last = strrchr(name, '_');
    bool known = scan_number(scan_from(last ? last + 1 : name), &number);
    return known && number >= 0 && number < source->clips.count
               ? &source->clips.items[(size_t)number]
               : NULL;
}

void assimp_add_clips(struct assimp *assimp)
{
    struct clip clip = {.assimp = assimp};
    for (size_t i = 0; i < assimp->scene->mNumAnimations; i++) {
        const struct aiAnimation *given = assimp->scene->mAnimations[i];
        const struct assimp_clip *declared = find_declared(assimp->source, given->mName.data);
        if (given->mNumChannels == 0) {
            continue;
        }
        clip.number++;
        clip.ticks_per_second = given->mTicksPerSecond;
        clip.start = declared ? declared->start : 0;
        double end = declared && declared->end > clip.start
                         ? declared->end
                         : given->mDuration / given->mTicksPerSecond;
        clip.duration = isfinite(end - clip.start) ? MAX(end - clip.start, 0) : 0;
        for (size_t channel = 0; channel < given->mNumChannels; channel++) {
            move_nodes(&clip, given->mChannels[channel]);
        }
        char *name = scan_copy(scan_from(declared                    ? declared->name
                                         : assimp_is_collada(assimp) ? "default"
                                                                     : given->mName.data));
        builder_add_timed_clip(assimp->import->builder, name, clip.duration);
        free(name);
    }
    free(clip.times.items);
    free(clip.values.items);
}
