#include "shade.h"

#include "worker/frame/shading.h"

static void shade_vector(const real *v, real *out)
{
    real3 color = {v[0], v[1], v[2]}, bright = scale3(color, 8.0f), one = splat3(1.0f);
    real3 normal = normalize3(real3(v[3] - 0.5f, v[4] - 0.5f, v[5]));
    real3 view = normalize3(real3(v[6] - 0.5f, v[7] - 0.5f, v[8]));
    real3 terms[9] = {one, color, normal, view, color, normal, view, color, normal};
    out[OUT_D_GGX] = d_ggx(v[0], real(0.1f));
    out[OUT_FURNACE] = environment_brdf(splat3(0.0f), one, v[0], v[1], one, one).x;
    out[OUT_SRGB_ENCODED] = srgb_encode(v[0]);
    out[OUT_SRGB_DECODED] = srgb_decode(v[0], 1.0f);
    out[OUT_TRANSMITTANCE] = fog_transmittance(v[0] - 2, 4 * v[1] - 2, 10 * v[2]);
    out[OUT_EXP2] = vexp2(200 * v[0] - 100);
    out[OUT_FLOOR] = vfloor((v[0] - 0.5f) * vexp2(40 * v[1]));
    const real others[SHADE_OUTPUTS - OUT_OTHERS] = {
        brdf(color, color, v[9], normal, view, normalize3(color)).y,
        environment_brdf(color, color, v[9], v[10], bright, one).z,
        dominant_direction(normal, view, v[9]).x,
        sh_irradiance(terms, normal).y,
        inverse_square_falloff(color),
        spot_falloff(v[0], v[1], 5 * v[2]),
        perturb_normal(normal, view, color, sub3(bright, one), v[9]).y,
        luminance(color),
        tone_neutral(bright).x,
        tone_reinhard(bright).y,
        tone_aces(bright).z,
        bloom_prefilter(bright, v[11]).x,
        horizon_band(normal, color, v[9]),
        horizon_falloff(v[0], v[1]),
        ambient_occlusion(v[0], v[1], v[2]),
        depth_weight(1 + 0.1f * v[0], 1 + 0.1f * v[1]),
        fxaa_edge(v[0], v[1], v[2], v[3], v[4]).z,
        fxaa_blend(color, bright, v[9]).x,
        vfma(v[0], v[1], v[2]),
        vceil(9 * v[0] - 4)};
    memcpy(out + OUT_OTHERS, others, sizeof others);
}

void SHADE(float in[SHADE_INPUTS][SHADE_PIXELS], float out[SHADE_OUTPUTS][SHADE_PIXELS])
{
    for (int pixel = 0; pixel < SHADE_PIXELS; pixel += SIMD_LANES) {
        real values[SHADE_INPUTS], results[SHADE_OUTPUTS];
        for (int i = 0; i < SHADE_INPUTS; i++) {
            values[i] = vload(in[i] + pixel);
        }
        shade_vector(values, results);
        for (int i = 0; i < SHADE_OUTPUTS; i++) {
            memcpy(out[i] + pixel, &results[i], sizeof *results);
        }
    }
}
