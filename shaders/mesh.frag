// Colour is linear until it is written.
layout(location = 0) uniform float u_near;

#if LABELS
flat in uvec2 v_label;
layout(location = 1) out uvec2 out_label;
#endif
#if PLANES
flat in vec4 v_plane; // Depth is dot(xyz, (x, y, 1)), and at most w. No plane if w is 0.
#endif
#if COLOR && VERTEX_COLORS
in vec3 v_color;
#elif COLOR
flat in vec3 v_color;
#endif
#if COLOR
layout(location = 0) out vec4 out_color;
#endif
#if TEXTURED
layout(binding = 0) uniform highp sampler2D u_texture;
in vec2 v_uv;
#endif
#if LIT
layout(location = 1) uniform vec3 u_ambient;
#endif
#if LIT && SUNS > 0
layout(location = 2) uniform vec3 u_suns[2 * SUNS]; // Towards the sun, then its irradiance / pi.
in vec3 v_normal;
flat in float v_side;
#endif

// Within 0.1 of an 8-bit step. On the CPU both pow() and an sRGB target cost much more.
vec3 to_srgb(vec3 linear)
{
    linear = min(linear, 1.0);
    vec3 root = sqrt(linear);
    vec3 curve = 0.83374404 * root + 0.29811469 * sqrt(root) - 0.05531279 * linear - 0.07690481;
    return mix(curve, 12.92 * linear, lessThan(linear, vec3(0.0031308)));
}

void main()
{
#if CLIP_CONTROL
    float depth = gl_FragCoord.z;
#else
    // The window's own depth is 0.5 + depth / 2, which has lost the small values.
    float depth = u_near * gl_FragCoord.w;
#endif
#if PLANES
    float on_plane = v_plane.x * gl_FragCoord.x + v_plane.y * gl_FragCoord.y + v_plane.z;
    gl_FragDepth = v_plane.w > 0.0 ? min(on_plane, v_plane.w) : depth;
#elif !CLIP_CONTROL
    gl_FragDepth = depth;
#endif

#if LABELS
    out_label = v_label;
#endif
#if COLOR
    vec3 color = v_color;
#if TEXTURED
    color *= texture(u_texture, v_uv).rgb;
#endif
#if LIT
    vec3 light = u_ambient;
#if SUNS > 0
    float to_unit = inversesqrt(max(dot(v_normal, v_normal), 1e-30));
    vec3 normal = v_normal * (to_unit * (gl_FrontFacing ? v_side : -v_side));
    for (int i = 0; i < SUNS; i++) {
        light += u_suns[2 * i + 1] * max(dot(normal, u_suns[2 * i]), 0.0);
    }
#endif
    color *= light;
#endif
    out_color = vec4(to_srgb(color), 1.0);
#endif
}
