#include "worker/plan/view_bounds.h"
#include "worker/gl/programs.h"

#include <GLES3/gl31.h>
#include <string.h>

#include "core/base/srgb.h"

enum { UNIFORM_PORTAL_TEXTURE = 28, PORTAL_TEXTURE_UNIT = 9 };
#define TIME_WRAP_S 3600 // Floats keep a millisecond that far.

// It matches u_portal_texture in portal.glsl.
struct portal_texture_block {
    float to_texture[3][4], to_own[3][4];
    float tint[3], encoded;
    float controls[PORTAL_CONTROLS], time, unused;
    float half[4];
};

static void put_rows(float rows[3][4], const struct affine *from_world, const struct camera *camera)
{
    struct affine from_camera = affine_multiply(from_world, &camera->pose);
    for (int i = 0; i < 12; i++) {
        rows[i / 4][i % 4] = (float)from_camera.m[i / 4][i % 4];
    }
}

void portal_texture_bind(const struct portal_texture *texture, const struct camera *camera,
                         double time)
{
    struct portal_texture_block block = {.encoded = texture->encoded,
                                         .time = (float)fmod(time, TIME_WRAP_S)};
    struct affine to_own = affine_inverse(&texture->frame);
    put_rows(block.to_texture, &texture->to_texture, camera);
    put_rows(block.to_own, &to_own, camera);
    for (int i = 0; i < 3 && texture->row; i++) {
        block.tint[i] = (float)srgb_to_linear(texture->row->style.tint_color[i]);
        block.half[i] = (float)vec3_length(affine_column(&texture->frame, i));
    }
    if (texture->row) {
        memcpy(block.controls, texture->row->style.controls, sizeof block.controls);
    }
    glUniform4fv(programs_uniform(UNIFORM_PORTAL_TEXTURE), sizeof block / sizeof(float[4]),
                 &block.to_texture[0][0]);
    glActiveTexture(GL_TEXTURE0 + PORTAL_TEXTURE_UNIT);
    glBindTexture(GL_TEXTURE_2D, texture->texture);
}

bool portal_texture_has_effects(const struct portal_texture *texture)
{
    bool any = false;
    for (int i = 0; i < PORTAL_CONTROLS; i++) {
        any |= texture->row->style.controls[i] != (float)(i == CONTROL_REFLECTIVITY);
    }
    return any;
}
