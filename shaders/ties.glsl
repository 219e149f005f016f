// Decides between faces that are too close for the depth test; see draw.h. It measures on each
// triangle's own plane, since interpolated depth errs by as much as the driver moves the vertices.
#if TIES
// For each pixel: the depth in metres, the face, its normal, and its tolerance and rounding.
layout(binding = 5) uniform highp usampler2D u_nearest;
#endif
#if BLENDED
layout(binding = 10) uniform highp usampler2D u_winners; // The rank of the solid that is shown.
#endif

#if NEAREST || TIES
const float MICRO = 1e-6; // The unit in which those last two fit half floats.

// With a z of 1.
vec3 pixel_ray()
{
    vec3 clip = vec3(gl_FragCoord.xy * vec2(u_lens[0].w, u_lens[1].w) - 1.0, 1.0);
    return vec3(dot(u_lens[0].xyz, clip), dot(u_lens[1].xyz, clip), 1.0);
}

float plane_depth(float interpolated)
{
    vec3 ray = pixel_ray();
    float depth = ORTHOGRAPHIC == 1 ? (v_plane.w - dot(v_plane.xy, ray.xy)) / v_plane.z
                                    : v_plane.w / dot(v_plane.xyz, ray);
    // A face seen edge-on can cover a pixel whose ray meets its plane far outside it.
    return abs(depth - interpolated) < interpolated / 128.0 ? depth : interpolated;
}

// How far from the truth the plane may be at that depth, as a share of the depth.
float plane_rounding(float depth)
{
    vec3 ray = pixel_ray();
    float range = length(ORTHOGRAPHIC == 1 ? vec3(ray.xy, depth) : ray * depth);
    return 1e-7 * (range + v_leeway.y) / depth;
}

uint face_key()
{
    return v_label.x * 0x9e3779b1u + v_label.y;
}
#endif

#if NEAREST
uvec4 describe_nearest(float depth)
{
    // The normal's sign does not matter, so half an octahedron holds it.
    vec2 normal = v_plane.xy / dot(abs(v_plane.xyz), vec3(v_plane.z < 0.0 ? -1.0 : 1.0));
    vec2 leeway = min(vec2(v_leeway.x, plane_rounding(depth)) / MICRO, 1e4);
    return uvec4(floatBitsToUint(depth), face_key(), packSnorm2x16(normal), packHalf2x16(leeway));
}
#endif

#if TIES
bool is_hidden(float depth, uvec4 nearest)
{
    vec2 folded = unpackSnorm2x16(nearest.z), leeway = unpackHalf2x16(nearest.w) * MICRO;
    vec3 normal = normalize(vec3(folded, 1.0 - abs(folded.x) - abs(folded.y)));
    vec3 sight = line_of_sight(pixel_ray());
    float gap = (depth - uintBitsToFloat(nearest.x)) *
                max(abs(dot(normal, sight)), abs(dot(v_plane.xyz, sight)));
    bool parallel = length(cross(normal, v_plane.xyz)) < COPLANAR_SINE;
    float reach = max(parallel ? min(v_leeway.x, leeway.x) : 0.0,
                      (plane_rounding(depth) + leeway.y) * depth);
    bool behind = gap > reach;
#if BLENDED
    if (abs(gap) <= reach) {
        return texelFetch(u_winners, ivec2(gl_FragCoord.xy), 0).x > v_label.x;
    }
#endif
#if MULTISAMPLED
    // The nearest face may cover the centre alone, so the depth test has the say wherever it can.
    float pixel = u_lens[0].x * u_lens[0].w * (ORTHOGRAPHIC == 1 ? 1.0 : depth);
    return behind && parallel && gap < pixel / 8.0 + depth * (2.0 * DEPTH_SLACK);
#else
    return behind;
#endif
}
#endif
