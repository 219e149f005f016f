// The numbers that shading needs of a view, in the camera's frame, for any back end.
#pragma once
#include "worker/frame/environments.h"
#include "worker/plan/draw_list.h"
#include "worker/plan/shadow_plan.h"

// These three match frame.glsl, which says what each number is.
struct map_uniforms {
    float rows[3][4], lens[4];
};

struct light_uniforms {
    float position[4], direction[4], color[4];
    struct light_kind {
        int32_t type, maps, soft, unused;
    } kind;
    struct map_uniforms maps[SHADOW_CASCADES];
};

struct frame_uniforms {
    float ray_rows[2][4], from_clip[3][4];
    float ambient[4], up[4], fog_color[4], tint[4], range[4], beyond[4];
    float to_environment[3][4], irradiance[9][4];
    int32_t light_count, unused[3];
    struct light_uniforms lights[LIMIT_LIGHTS]; // Those that are on.
};

struct lighting_params {
    const struct camera *camera;
    const struct view_bounds *bounds;
    const struct lighting *lighting;
    const struct quality *quality;
    const struct light_shadows *maps;
    const struct environment_map *environment; // Or NULL.
};

void uniforms_for_frame(const struct lighting_params *params, struct frame_uniforms *out);

// It matches u_portal in portal.glsl.
struct portal_uniforms {
    float to_texture[3][4], to_own[3][4];
    float tint[3], encoded;
    float controls[PORTAL_CONTROLS], time, unused;
    float shape[4]; // Its sides, as shares of the longer.
};

struct portal_uniforms uniforms_for_portal(const struct portal_texture *texture,
                                           const struct camera *camera, double time);

// From the mesh's normals to the camera's, scaled so that no entry is over 1.
void uniforms_for_normals(const struct draw_item *item, float rows[3][4]);

enum background_kind { BACKGROUND_COLOR, BACKGROUND_PHOTO, BACKGROUND_PANORAMA, BACKGROUND_SKY };

struct background_uniforms {
    enum background_kind kind;
    uint64_t image; // Of a photo or a panorama, as are the next two.
    struct model_texture sampling;
    float level;
    float mapping[4]; // A photo's coordinates are window x and y times two of these, plus two.
    float color[3];   // The colour; or in the sky that of the sun's disc.
    float towards_sun[3];
};

struct background_uniforms uniforms_for_background(const struct frame *frame,
                                                   const struct camera *camera,
                                                   bool no_environment);
