// Planar reflectors, and the choice among them; docs/surfaces.md explains each key.
#pragma once
#include <stddef.h>

#include "common/camera/camera.h"

// Glossy materials this near the plane reflect its picture.
#define REFLECTOR_BAND_M 0.02

enum { REFLECTOR_SMOOTHING = 4 }; // Points of a smooth outline for each that was given.

enum reflector_option {
    REFLECT_SUN_SHADOW = 1 << 0,
    REFLECT_ENVIRONMENT = 1 << 1,
    REFLECT_PARTICLES = 1 << 2,
    REFLECT_SSAO = 1 << 3,
    REFLECT_DYNAMIC_LIGHTING = 1 << 4,
};

enum { REFLECTOR_LISTS = 2 };
#define REFLECTOR_LIST_NAMES "reflectors static_reflectors"

struct reflector {
    struct affine pose;
    bool active, force_on;
    unsigned options; // enum reflector_option.
    int count;
    double polygon[LIMIT_REFLECTOR_POINTS * REFLECTOR_SMOOTHING][2];
};

// It never changes, so a world and its revisions share it.
struct reflector_list {
    long holders;
    int count;
    struct reflector items[];
};

// These three accept NULL.
struct reflector_list *reflectors_hold(struct reflector_list *list);
void reflectors_release(struct reflector_list *list);
size_t reflectors_bytes(const struct reflector_list *list);

// Replaces the polygon with a closed curve through its points.
void reflector_smooth(struct reflector *reflector);

struct reflection {
    bool on;
    int list, index;
    struct affine pose;
    unsigned options;
};

// `setting` is the quality's `reflections`.
struct reflection reflectors_choose(struct reflector_list *const lists[REFLECTOR_LISTS],
                                    const struct camera *camera, int setting);
