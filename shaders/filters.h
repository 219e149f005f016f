// The arithmetic of the passes over a whole picture; each back end does their fetching. GLSL and C
// share it; see real.glsl.

// What is brighter than the threshold. The cap keeps one hot pixel from flooding the picture.
FN real3 bloom_prefilter(real3 color, real threshold)
{
    real peak = peak_of(color);
    return scale3(color, min(max(peak - threshold, 0.0f), 200.0f) / max(peak, 1e-9f));
}

// The share of the sky that a point `apart` from here hides above the horizon so far. Bavoil and
// others, "Image-Space Horizon-Based Ambient Occlusion", 2008, weighted by the cosine.
FN real horizon_band(real3 normal, real3 apart, real horizon)
{
    real rise = max(dot3(normal, apart), 0.0f);
    return max(rise * rise / max(dot3(apart, apart), 1e-30f) - horizon, 0.0f);
}

FN real horizon_falloff(real span, real radius)
{
    return saturate(2.0f - 2.0f * span / radius);
}

FN real ambient_occlusion(real hidden, real ambient_share, real strength)
{
    return 1.0f - ambient_share * min(1.5f * hidden * strength, 1.0f);
}

// For a bilateral blur: neighbours count as far as they are at much the same depth.
FN real depth_weight(real depth, real own_depth)
{
    return max(1.0f - 20.0f * abs(depth / own_depth - 1.0f), 1e-3f);
}

// After Lottes, "FXAA", 2009. From the luminance of a pixel and of its corners, row by row:
// positive where they differ enough for an edge.
FN real fxaa_contrast(real own, real a, real b, real c, real d)
{
    real least = min(own, min(min(a, b), min(c, d))), most = max(own, max(max(a, b), max(c, d)));
    return most - least - max(0.1f * most, 0.03f);
}

// The unit direction of that edge, and in z how far to blur along it. That is the further the
// nearer it is to an axis, and 0 where there is no edge.
FN real3 fxaa_edge(real own, real a, real b, real c, real d)
{
    real x = (c + d) - (a + b), y = (a + c) - (b + d), squared = x * x + y * y;
    real unit = inversesqrt(max(squared, 1e-6f));
    real reach = min(0.25f / max(min(abs(x), abs(y)) * unit, 1e-3f), 2.0f);
    return real3(
        x * unit, y * unit,
        select(fxaa_contrast(own, a, b, c, d) > 0.0f, select(squared > 1e-6f, reach, 0.0f), 0.0f));
}

// From the sums of the squared colours half a pixel, and `reach` pixels, to either side. Squares
// stand in for linear light; mixing the sRGB values would shrink bright shapes.
FN real3 fxaa_blend(real3 narrow, real3 wide, real reach)
{
    real3 mean = scale3(mix3(narrow, wide, select(reach > 0.6f, 0.5f, 0.0f)), 0.5f);
    return real3(sqrt(mean.x), sqrt(mean.y), sqrt(mean.z));
}
