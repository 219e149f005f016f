#include "worker/frame/view_bounds.h"
#include "worker/gl/programs.h"

#include <GLES3/gl31.h>
#include <string.h>

#include "core/base/srgb.h"

enum { UNIFORM_PANE = 28, PANE_UNIT = 9 };
#define TIME_WRAP_S 3600 // Floats keep a millisecond that far.

// It matches u_pane in pane.glsl.
struct pane_block {
    float to_texture[3][4], to_own[3][4];
    float tint[3], encoded;
    float controls[SURFACE_CONTROLS], time, unused;
    float half[4];
};

static void put_rows(float rows[3][4], const struct affine *from_world, const struct camera *camera)
{
    struct affine from_camera = affine_multiply(from_world, &camera->pose);
    for (int i = 0; i < 12; i++) {
        rows[i / 4][i % 4] = (float)from_camera.m[i / 4][i % 4];
    }
}

void pane_bind(const struct pane *pane, const struct camera *camera, double time)
{
    struct pane_block block = {.encoded = pane->encoded, .time = (float)fmod(time, TIME_WRAP_S)};
    struct affine to_own = affine_inverse(&pane->frame);
    put_rows(block.to_texture, &pane->to_texture, camera);
    put_rows(block.to_own, &to_own, camera);
    for (int i = 0; i < 3 && pane->row; i++) {
        block.tint[i] = (float)srgb_to_linear(pane->row->style.tint_color[i]);
        block.half[i] = (float)vec3_length(affine_column(&pane->frame, i));
    }
    if (pane->row) {
        memcpy(block.controls, pane->row->style.controls, sizeof block.controls);
    }
    glUniform4fv(programs_uniform(UNIFORM_PANE), sizeof block / sizeof(float[4]),
                 &block.to_texture[0][0]);
    glActiveTexture(GL_TEXTURE0 + PANE_UNIT);
    glBindTexture(GL_TEXTURE_2D, pane->texture);
}

bool pane_has_effects(const struct pane *pane)
{
    bool any = false;
    for (int i = 0; i < SURFACE_CONTROLS; i++) {
        any |= pane->row->style.controls[i] != (float)(i == CONTROL_REFLECTIVITY);
    }
    return any;
}
