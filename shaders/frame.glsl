// What every shader of a picture shares. The block matches struct frame_uniforms in uniforms.h.
// Positions and directions are in the camera's frame, and light is linear and already exposed.
const float PI = 3.14159265;

struct ShadowMap {
    vec4 rows[3]; // To the frame of the light's camera.
    vec4 lens;    // Texture coordinates for a slope of 1; the near plane; the layer.
};

struct Light {
    vec4 position;  // w: the cosine of a spot's rim, or the area of an area light.
    vec4 direction; // Towards the light. w: 1 / the range of cosines over which a spot fades.
    vec4 color;     // Intensity / pi. w: the radius of its shadows' blur, in texels.
    ivec4 kind;     // Its type, how many maps it has, and whether its shadows are soft.
    ShadowMap maps[3];
};

layout(std140, binding = 0) uniform Frame {
    vec4 ray_rows[2];    // From (x, y, 1) in the window to the ray's x and y at z = 1.
    vec4 from_clip[3];   // Columns that take clip-space x, y and w back to a position.
    vec4 ambient;        // w: the exposure's factor.
    vec4 up;             // The world's +Z. w: the size of a shadow map's texel.
    vec4 fog_color;      // w: the logarithm of the fog's density at the camera.
    vec4 tint;           // Of the environment. w: the fog's falloff.
    vec4 range;          // The least and the greatest distance that is seen, and reach beyond.
    vec4 beyond;         // The plane of the portal that the picture is seen through.
    vec4 to_environment[3];
    vec3 irradiance[9];
    int light_count;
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

// What a matt white surface shows under the ambient light and the environment.
vec3 irradiance_at(vec3 normal)
{
#if ENVIRONMENT
    return frame.ambient.rgb + sh_irradiance(frame.irradiance, in_environment(normal));
#else
    return frame.ambient.rgb;
#endif
}

// The share of light that gets from `point` to the camera.
float transmittance(vec3 point)
{
    vec3 line = line_of_sight(point);
    return fog_transmittance(frame.fog_color.w - frame.tint.w * dot(frame.up.xyz, point - line),
                             frame.tint.w * dot(frame.up.xyz, line), length(line));
}

// From light to the finished picture.
vec3 for_display(vec3 color)
{
    color = TONE == 1 ? tone_neutral(color) : TONE == 2 ? tone_reinhard(color) : TONE == 3 ? tone_aces(color) : color;
    return vec3(srgb_encode(color.r), srgb_encode(color.g), srgb_encode(color.b));
}

// For the colour target, which is either the finished picture or half floats on the way to it.
vec3 for_target(vec3 color)
{
#if HDR
    return min(color, 6e4);
#else
    return for_display(color);
#endif
}
