// What every shader of a picture shares. The block matches struct frame_block in lighting.c.
// Positions and directions are in the camera's frame, and light is linear and already exposed.
const float PI = 3.14159265;

struct ShadowMap {
    vec4 rows[3]; // To the frame of the light's camera.
    vec4 lens;    // Texture coordinates for a slope of 1; the near plane; the layer.
};

struct Light {
    vec4 position;  // w: the cosine of a spot's rim.
    vec4 direction; // Towards the light. w: 1 / the range of cosines over which a spot fades.
    vec4 color;     // Intensity / pi. w: the radius of its shadows' blur, in texels.
    ShadowMap maps[3];
};

layout(std140, binding = 0) uniform Frame {
    vec4 ray_rows[2];    // From (x, y, 1) in the window to the ray's x and y at z = 1.
    vec4 from_clip[3];   // Columns that take clip-space x, y and w back to a position.
    vec4 ambient;        // w: the exposure's factor.
    vec4 up;             // The world's +Z. w: the size of a shadow map's texel.
    vec4 fog_color;      // w: the logarithm of the fog's density at the camera.
    vec4 tint;           // Of the environment map. w: the fog's falloff.
    vec4 range;          // The least and the greatest distance that is seen, and reach beyond.
    vec4 beyond;         // The plane of the surface that the picture is seen through.
    vec4 to_environment[3];
    vec4 irradiance[9];
    Light lights[MOST_LIGHTS];
} frame;

vec3 ray_at(vec2 window)
{
    vec4 point = vec4(window, 1.0, 0.0);
    return vec3(dot(frame.ray_rows[0], point), dot(frame.ray_rows[1], point), 1.0);
}

vec3 point_at(vec2 window, float depth)
{
    return ORTHOGRAPHIC == 1 ? vec3(ray_at(window).xy, depth) : ray_at(window) * depth;
}

// From the start of a point's ray to the point.
vec3 line_of_sight(vec3 point)
{
    return ORTHOGRAPHIC == 1 ? vec3(0.0, 0.0, point.z) : point;
}

vec3 in_environment(vec3 direction)
{
    return vec3(dot(frame.to_environment[0].xyz, direction), dot(frame.to_environment[1].xyz, direction),
                dot(frame.to_environment[2].xyz, direction));
}

// What a matt white surface shows under the ambient light and the environment map.
vec3 irradiance_at(vec3 normal)
{
#if ENVIRONMENT
    vec3 n = in_environment(normal);
    vec4 sum = frame.irradiance[0] + frame.irradiance[1] * n.x + frame.irradiance[2] * n.y + frame.irradiance[3] * n.z +
               frame.irradiance[4] * (n.x * n.y) + frame.irradiance[5] * (n.y * n.z) +
               frame.irradiance[6] * (n.x * n.z) + frame.irradiance[7] * (n.x * n.x - n.y * n.y) +
               frame.irradiance[8] * (3.0 * n.z * n.z - 1.0);
    return frame.ambient.rgb + max(sum.rgb, 0.0);
#else
    return frame.ambient.rgb;
#endif
}

// The share of light that gets from `point` to the camera.
float transmittance(vec3 point)
{
    // From the denser end of the ray, so that neither exponent can overflow.
    vec3 line = line_of_sight(point);
    float rise = frame.tint.w * dot(frame.up.xyz, line), span = abs(rise);
    float start = frame.fog_color.w - frame.tint.w * dot(frame.up.xyz, point - line);
    float densest = exp(clamp(start - min(rise, 0.0), -80.0, 40.0));
    float thinning = span > 1e-3 ? (1.0 - exp(-min(span, 60.0))) / span : 1.0;
    return exp(-min(densest * length(line) * thinning, 60.0));
}

float luminance(vec3 color)
{
    return dot(color, vec3(0.2126, 0.7152, 0.0722));
}

vec3 tone_mapped(vec3 color)
{
#if TONE == 1
    // Above a knee the peak closes in on 1, and colours pale as it does.
    float peak = max(color.r, max(color.g, color.b));
    float over = max(peak - 0.7, 0.0);
    float mapped = min(peak, 0.7) + 0.3 * over / (over + 0.3);
    color *= mapped / max(peak, 1e-9);
    return mix(color, vec3(mapped), 1.0 - 1.0 / (1.0 + 0.15 * (peak - mapped)));
#elif TONE == 2
    return color / (1.0 + color);
#elif TONE == 3
    // Krzysztof Narkowicz's fit to the ACES curve.
    color *= 0.6;
    return color * (2.51 * color + 0.03) / (color * (2.43 * color + 0.59) + 0.14);
#else
    return color;
#endif
}

// Within 0.1 of an 8-bit step. On the CPU both pow() and an sRGB target cost much more.
vec3 to_srgb(vec3 linear)
{
    linear = clamp(linear, 0.0, 1.0);
    vec3 root = sqrt(linear);
    vec3 curve = 0.83374404 * root + 0.29811469 * sqrt(root) - 0.05531279 * linear - 0.07690481;
    return mix(curve, 12.92 * linear, lessThan(linear, vec3(0.0031308)));
}

// For the colour target, which is either the finished picture or half floats on the way to it.
vec3 for_target(vec3 color)
{
#if HDR
    return min(color, 6e4);
#else
    return to_srgb(tone_mapped(color));
#endif
}
