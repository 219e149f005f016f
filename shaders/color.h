// Luminance, tone curves and the sRGB curve. GLSL and C share it; see real.glsl.

// ITU-R BT.709.
FN real luminance(real3 color)
{
    return dot3(color, real3(0.2126f, 0.7152f, 0.0722f));
}

FN real peak_of(real3 color)
{
    return max(color.x, max(color.y, color.z));
}

// After Khronos PBR Neutral: above a knee the peak closes in on 1, and colours pale as it does.
FN real3 tone_neutral(real3 color)
{
    real peak = peak_of(color), over = max(peak - 0.7f, 0.0f);
    real mapped = min(peak, 0.7f) + 0.3f * over / (over + 0.3f);
    return mix3(scale3(color, mapped / max(peak, 1e-9f)), splat3(mapped),
                1.0f - 1.0f / (1.0f + 0.15f * (peak - mapped)));
}

// Reinhard and others, "Photographic Tone Reproduction for Digital Images", 2002.
FN real3 tone_reinhard(real3 color)
{
    return div3(color, add3(color, splat3(1.0f)));
}

// Narkowicz, "ACES Filmic Tone Mapping Curve", 2016.
FN real3 tone_aces(real3 color)
{
    real3 x = scale3(color, 0.6f);
    return div3(mul3(x, add3(scale3(x, 2.51f), splat3(0.03f))),
                add3(mul3(x, add3(scale3(x, 2.43f), splat3(0.59f))), splat3(0.14f)));
}

// Within 0.1 of an 8-bit step. On the CPU both pow() and an sRGB target cost much more.
FN real srgb_encode(real light)
{
    real value = saturate(light), root = sqrt(value);
    return select(value < 0.0031308f, 12.92f * value,
                  mad(sqrt(root), 0.29811469f,
                      mad(root, 0.83374404f, mad(value, -0.05531279f, -0.07690481f))));
}

// Within 0.08 of a step. `unit` is 1 over the value of white.
FN real srgb_decode(real value, float unit)
{
    float square = unit * unit;
    real curve = mad(value, -0.11538461f * square * square, 0.52385154f * square * unit);
    curve = mad(mad(curve, value, 0.56195094f * square), value, 0.02808351f * unit);
    return select(value < 0.04045f / unit, value * (unit / 12.92f), mad(curve, value, 0.00106341f));
}
