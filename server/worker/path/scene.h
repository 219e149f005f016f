// A world as the paths of one photo meet it. Positions are from the camera, so that floats are fine
// enough anywhere, and in the world's axes, along which boxes fit best.
#pragma once
#include "common/camera/rays.h"
#include "worker/frame/classic_texture.h"
#include "worker/frame/evaluator.h"
#include "worker/path/embree.h"
#include "worker/path/panorama.h"
#include "worker/plan/uniforms.h"

// Smoother surfaces show an image. Rougher ones scatter, and as glass they stop shadow rays.
#define PATH_SMOOTH 0.25f

// Beside a draw item.
struct path_item {
    float to_world[3][4], normals[3][4];
    float slack[3]; // By axis, how far rounding may move its surface.
    struct material material;
    float transmission, ior, absorption[3], coat, coat_roughness;
    float emitter_density;           // Of the points that are drawn on it, by its mesh's own area.
    const struct portal_row *portal; // If it is open.
    bool solid;                      // Glass that refracts.
    bool one_sided, casts_shadows;
    bool plain; // Every ray stops at it.

    const struct classic_texture *cube; // In place of its colour map; or NULL.
    float cube_scale[3], capsule[3];
};

struct emitter_mesh {
    uint32_t item, triangles;
    const float *area_sums;
};

// Beside a light's uniforms.
struct lamp {
    enum light_type type;
    bool casts_shadows;
    float blur;        // The radius of the ball, or the angle, over which its shadow rays spread.
    float sides[2][3]; // Of an area light.
    const struct classic_light *classic; // A spot that fades as that says; or NULL.
};

// One of the instants of motion blur, or the only one.
struct instant {
    struct frame_cache frames;
    struct camera camera; // At the origin, unturned.
    float from_camera[3][4];
    struct draw_list list;
    ARRAY(struct path_item) items;
    RTCScene tree; // Of their instances.
    size_t tree_bytes;
    bool all_plain, any_blended, any_glowing, any_glass, any_portal, any_area_light;
    bool any_beyond; // A path that may scatter no more can still meet light.

    struct frame_uniforms lighting;
    struct lamp lamps[LIMIT_LIGHTS];
    ARRAY(struct emitter_mesh) emitters;
    ARRAY(float *) stretched_sums; // Those `area_sums` that no mesh keeps.
    ARRAY(float) emitter_sums;     // Beside those, as their `area_sums` are.
    int first_sample, samples;
};

// Zero is empty.
struct path_scene {
    uint64_t picture, session; // As in struct film_order.
    const struct job *job;     // The one in hand, as are the rays.
    const struct rays *rays;
    const struct snapshot *snapshot;
    const uint8_t *arena;

    ARRAY(struct instant *) instants;
    int instant_count; // In use.
    struct tile_cache tiles;
    struct lighting lighting;
    struct panorama panorama;
    struct background_uniforms background;
    float focus;     // As a range of the camera.
    float brightest; // What a path may bring once it has scattered.
    uint32_t seed;   // Views that shared their noise would be a false cue for stereo and flow.
    bool exact;      // Nothing is traded for less noise.
    uint64_t built;  // Trees and tables, so far.
};

// Makes it that of the job's photo, unless it is already.
bool path_scene_set(struct path_scene *scene, struct models *models, const struct job *job,
                    const struct rays *rays, struct error *err);

size_t path_scene_bytes(const struct path_scene *scene);

// It can still be used.
void path_scene_release(struct path_scene *scene);
