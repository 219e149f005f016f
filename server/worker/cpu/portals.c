// The pictures that portals and planar reflectors show. portal.glsl is its twin.
#include "worker/cpu/batch.h"
#include "worker/plan/portal_wear.h"

enum { BLUR_TAPS = 16 };

static real3 place_in_picture(const struct shader *shader, int x, const struct packet *packet)
{
    real3 pixel = {
        vto_float(vlanes() + x) + packet->offset[0], (float)packet->row + packet->offset[1], {0}};
    real3 place = moved_by(shader->portal.to_texture,
                           shader->item->portal_texture->by_pixel ? pixel : packet->position);
    return scale3(place, 1 / place.z);
}

// `radius` is a share of the picture's longer side.
static real3 blurred_picture(const struct shader *shader, real3 place, real radius)
{
    const struct sampler *sampler = &shader->portal_picture;
    real3 color = sampler_color_at(sampler, place.x, place.y, 0);
    if (vbits(radius > 1e-4f)) {
        const float longer = (float)MAX(sampler->width, sampler->height);
        real across = radius * (longer / (float)sampler->width),
             down = radius * (longer / (float)sampler->height);
        real3 total = color, spiral = {0};
        for (int i = 1; i < BLUR_TAPS; i++) {
            int lane = (i - 1) % SIMD_LANES;
            spiral = lane == 0 ? spiral_point(vto_float(vlanes() + i), BLUR_TAPS - 1) : spiral;
            total = add3(total, sampler_color_at(sampler, vmad(across, spiral.x[lane], place.x),
                                                 vmad(down, spiral.y[lane], place.y), 0));
        }
        color = select3(radius > 1e-4f, scale3(total, 1.0f / BLUR_TAPS), color);
    }
    return shader->portal.encoded > 0
               ? (real3){srgb_decode(color.x, 1.0f), srgb_decode(color.y, 1.0f),
                         srgb_decode(color.z, 1.0f)}
               : color;
}

void portals_show(const struct picture *picture, const struct shader *shader, int x,
                  struct packet *packet)
{
    real3 place = place_in_picture(shader, x, packet);
    if (!shader->item->portal_texture->has_effects) {
        packet->color = blurred_picture(shader, place, vsplat(0));
        return;
    }
    const struct portal_uniforms *portal = &shader->portal;
    const float *controls = portal->controls;
    const struct portal_wear wear =
        portal_wear_at(portal, moved_by(portal->to_own, packet->position));
    const real3 color =
        mul3(blurred_picture(shader, add3(place, wear.shift), wear.blur),
             mix3(splat3(1.0f), load3(portal->tint), vsplat(controls[CONTROL_TINT])));
    packet->color = portal_worn(portal, &wear,
                                mix3(packet->color, color, vsplat(controls[CONTROL_REFLECTIVITY])),
                                picture->lighting.ambient[3]);
}

void portals_reflect(const struct shader *shader, int x, const struct packet *packet,
                     real3 *radiance)
{
    const float *plane = shader->portal.to_own[2];
    real share = planar_share(along(plane, packet->position), (float)REFLECTOR_BAND_M,
                              dot3(packet->plain_normal, load3(plane)), packet->roughness);
    if (vbits(packet->used & (share > 0))) {
        real3 place = mad3(sub3(packet->normal, packet->plain_normal), vsplat(0.1f),
                           place_in_picture(shader, x, packet));
        *radiance =
            mix3(*radiance, blurred_picture(shader, place, planar_blur(packet->roughness)), share);
    }
}
