// The classic model: lighting, cube maps and fog as in the OpenGL 2.1 specification, sections
// 2.14.1, 3.8.6 and 3.10. GLSL and C share it; see real.glsl.

#define CLASSIC_SOLID 0.99f // Texels with less alpha get no light from lights that cast shadows.
#define CLASSIC_LEVEL \
    0.999f // The least cosine between a reflector's plane and a face that reflects.

// It is 1 for an exponent of 0, whatever the base.
FN real classic_power(real base, real exponent)
{
    return exp2(exponent * log2(max(base, 1e-30f)));
}

FN real3 classic_unit(real3 v)
{
    return scale3(v, inversesqrt(max(dot3(v, v), 1e-30f)));
}

// The share of a spot's light that reaches a point. `to_light` is of unit length.
FN real classic_spot(real3 to_light, real range, real3 axis, real cos_cutoff, real exponent,
                     real3 attenuation)
{
    real cosine = -dot3(to_light, axis);
    real divisor = mad(mad(attenuation.z, range, attenuation.y), range, attenuation.x);
    return select(cosine >= cos_cutoff, classic_power(cosine, exponent) / max(divisor, 1e-20f),
                  0.0f);
}

// Blinn, "Models of Light Reflection for Computer Synthesized Pictures", 1977.
FN real classic_highlight(real3 normal, real3 to_light, real3 to_eye, real shininess)
{
    real n_dot_h = dot3(normal, classic_unit(add3(to_light, to_eye)));
    return select(dot3(normal, to_light) > 0.0f, classic_power(n_dot_h, shininess), 0.0f);
}

FN real3 classic_reflected(real3 color, real3 ambient, real3 diffuse, real n_dot_l, real3 highlight)
{
    return add3(mul3(color, add3(ambient, scale3(diffuse, max(n_dot_l, 0.0f)))), highlight);
}

FN real3 classic_clipped(real3 color)
{
    return real3(saturate(color.x), saturate(color.y), saturate(color.z));
}

// Draws a capsule's ends in or out until its straight part ends at 1. `ends` is where it ended, and
// the factors on z within it and beyond.
FN real classic_capsule(real z, real3 ends)
{
    real within = max(min(z, ends.x), -ends.x);
    return within * ends.y + (z - within) * ends.z;
}

// From 0 to 5: +X, -X, +Y, -Y, +Z, -Z.
FN real classic_cube_face(real3 direction)
{
    real x = abs(direction.x), y = abs(direction.y), z = abs(direction.z);
    return select(z >= max(x, y), select(direction.z < 0.0f, 5.0f, 4.0f),
                  select(y >= x, select(direction.y < 0.0f, 3.0f, 2.0f),
                         select(direction.x < 0.0f, 1.0f, 0.0f)));
}

// A vector along a face's columns, along its rows, and out through it.
FN real3 classic_on_face(real3 v, real face)
{
    real side = 1.0f - 2.0f * (face - 2.0f * floor(0.5f * face));
    return real3(select(face < 2.0f, -side * v.z, select(face < 4.0f, v.x, side * v.x)),
                 select(abs(face - 2.5f) < 1.0f, side * v.z, -v.y),
                 side * select(face < 2.0f, v.x, select(face < 4.0f, v.y, v.z)));
}

// How far texture coordinates move on a face, for a `step` from `point`. Both are on_face.
FN real3 classic_face_step(real3 point, real3 step, real per_z)
{
    return scale3(sub3(step, scale3(point, step.z * per_z)), 0.5f * per_z);
}

// The share of a surface that shows through fog. `fog` is its axis, divided by its length.
FN real classic_clearness(real3 position, real3 fog, real end)
{
    return saturate(end - abs(dot3(position, fog)));
}

// Effects and portals work on light.
FN real3 classic_as_light(real3 color)
{
    return real3(srgb_decode(color.x, 1.0f), srgb_decode(color.y, 1.0f),
                 srgb_decode(color.z, 1.0f));
}

FN real3 classic_as_display(real3 light)
{
    return real3(srgb_encode(light.x), srgb_encode(light.y), srgb_encode(light.z));
}

// A point of the light's frame as it sees it: x and y at a distance of 1, and the rasteriser's
// nearness. `spot` is 1, or 0 for parallel rays.
FN real3 classic_shadow_place(real3 point, real spot)
{
    real scale = select(spot > 0.0f, 1.0f / max(point.z, 1e-20f), 1.0f);
    return real3(point.x * scale, point.y * scale, select(spot > 0.0f, scale, -point.z));
}

// Its column and row in the shadow map. `lens` is the focal length with which the map is drawn,
// that with which it is read, and its slope bias. `centre` ends with its constant bias.
FN real3 classic_shadow_texel(real3 place, real3 lens, real3 centre)
{
    return real3(floor(mad(place.x, lens.y, centre.x + 0.5f)),
                 floor(mad(place.y, lens.y, centre.y + 0.5f)), 0.0f);
}

// The nearness above which that texel shades it. Its surface, whose unit normal is in the light's
// frame, is followed to the texel's own ray, so that a coarse map needs no more bias than a fine
// one. `least` is the nearness of an empty texel.
FN real classic_shadow_limit(real3 place, real3 texel, real3 normal, real spot, real3 lens,
                             real3 centre, real least)
{
    real facing = mad(mad(normal.x, place.x, normal.y * place.y), spot, normal.z);
    real steepness = select(spot > 0.0f, place.z, 1.0f) / (lens.x * max(abs(facing), 0.02f));
    real rise = normal.x * (texel.x - mad(place.x, lens.x, centre.x)) +
                normal.y * (texel.y - mad(place.y, lens.x, centre.y));
    real bias = mad(max(abs(normal.x), abs(normal.y)), lens.z, select(facing < 0.0f, -rise, rise));
    return max(mad(bias, steepness, place.z), least) + mad(abs(place.z), 5e-5f, centre.z);
}
