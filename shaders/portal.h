// What the controls of a mirror or a monitor do to its picture. Patterns keep their shape: `point`
// spans the longer side from -1 to 1. GLSL and C share it; see real.glsl.

// Two numbers from 0 to 1.
FN real3 random_at(real x, real y, uint salt)
{
    word rows = to_word(y) * 0x85ebca77u;
    word mixed = to_word(x) * 0x9e3779b1u ^ (rows >> 15 | rows << 17) ^ salt * 0xc2b2ae3du;
    mixed = (mixed ^ mixed >> 16) * 0x7feb352du;
    mixed = (mixed ^ mixed >> 15) * 0x846ca68bu;
    mixed ^= mixed >> 16;
    return real3(from_word(mixed & 0xffffu) / 65535.0f, from_word(mixed >> 16) / 65535.0f, 0.0f);
}

FN real3 value_noise(real3 point, uint salt)
{
    real x = floor(point.x), y = floor(point.y), across = smooth_step(point.x - x);
    return mix3(mix3(random_at(x, y, salt), random_at(x + 1.0f, y, salt), across),
                mix3(random_at(x, y + 1.0f, salt), random_at(x + 1.0f, y + 1.0f, salt), across),
                smooth_step(point.y - y));
}

// Steam follows x, and dirt y.
FN real3 portal_mottle(real3 point)
{
    return add3(add3(scale3(value_noise(scale3(point, 2.5f), 2u), 0.55f),
                     scale3(value_noise(scale3(point, 7.0f), 3u), 0.3f)),
                scale3(value_noise(scale3(point, 23.0f), 4u), 0.15f));
}

// Worley noise: the shard's own random pair, and how far the point is from its edge.
FN real3 portal_shard(real3 point)
{
    real nearest = real(9.0f), second = nearest, x = 3.0f * point.x, y = 3.0f * point.y;
    real3 own = splat3(0.0f);
    for (int i = 0; i < 9; i++) {
        int column = i % 3 - 1, row = i / 3 - 1;
        real left = floor(x) + to_float(column), top = floor(y) + to_float(row);
        real3 random = random_at(left, top, 1u);
        real3 gap = real3(x - left - random.x, y - top - random.y, 0.0f);
        real apart = sqrt(dot3(gap, gap));
        own = mix3(own, random, select(apart < nearest, 1.0f, 0.0f));
        second = min(max(apart, nearest), second);
        nearest = min(apart, nearest);
    }
    return real3(own.x, own.y, second - nearest);
}

FN real portal_mist(real3 mottle, float steam)
{
    return steam * smooth_step(2.0f * (mottle.x + (0.6f * steam - 0.5f)));
}

// How far aside the picture is read.
FN real3 portal_shift(real3 point, real3 shard, float cracks, float ripple, float time)
{
    real3 waves = real3(sin(19.0f * point.y + 4.0f * point.x + 3.0f * time),
                        sin(15.0f * point.x + 4.0f * point.y + 4.0f * time), 0.0f);
    return add3(scale3(sub3(shard, splat3(0.5f)), 0.04f * cracks), scale3(waves, 0.015f * ripple));
}

FN real3 portal_weathered(real3 color, real3 mottle, real3 shard, real mist, float dirt,
                          float cracks, float exposure)
{
    color = mix3(color, scale3(real3(0.55f, 0.58f, 0.6f), exposure), 0.7f * mist);
    color = mix3(color, scale3(real3(0.09f, 0.065f, 0.035f), exposure),
                 dirt * smooth_step((mottle.y + (0.3f * dirt - 0.6f)) / 0.35f));
    return mix3(color, splat3(0.02f * exposure),
                min(2.0f * cracks, 1.0f) *
                    (1.0f - smooth_step(shard.z / (0.015f + 0.03f * cracks))));
}

// `height` runs from -1 to 1 over the surface, and `field` counts sixtieths of a second.
FN real3 portal_interference(real3 color, real3 point, real height, float lines, float snow,
                             uint field, float exposure)
{
    real speck = random_at(floor(120.0f * point.x), floor(120.0f * point.y), field).x;
    return scale3(mix3(color, splat3(srgb_decode(speck, 1.0f) * exposure), real(snow)),
                  1.0f - 0.75f * lines * (0.5f + 0.5f * sin(150.796447f * height + 1.57079633f)));
}

// How much of a planar reflector's picture a surface shows, `height` off its plane.
FN real planar_share(real height, float band, real cosine, real roughness)
{
    return select(abs(height) <= band,
                  smooth_step((cosine - 0.8f) / 0.15f) *
                      (1.0f - smooth_step((roughness - 0.3f) / 0.4f)),
                  0.0f);
}

// A share of the picture's longer side.
FN real planar_blur(real roughness)
{
    return 0.08f * max(roughness * roughness - 0.003f, 0.0f);
}
