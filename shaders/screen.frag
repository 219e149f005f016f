// The passes that cover the whole picture, one for each value of STEP; see screen.h.
layout(location = 0) uniform float u_depth;
layout(location = 1) uniform vec4 u_values[2];
layout(binding = 0) uniform highp sampler2D u_first;
layout(binding = 1) uniform highp sampler2D u_second;
layout(binding = 2) uniform highp sampler2D u_third;
layout(binding = 7) uniform highp samplerCube u_environment_map;
layout(location = 0) out vec4 out_color;

vec4 smooth_at(highp sampler2D image, vec2 uv)
{
    return textureLod(image, uv, 0.0);
}

#if STEP <= STEP_SKY
// u_values[1].w is the far plane, which is as far as the fog goes.
void main()
{
    vec3 ray = ray_at(gl_FragCoord.xy), direction = in_environment(normalize(line_of_sight(ray)));
#if STEP == STEP_COLOR
    vec3 color = u_values[0].rgb * frame.ambient.w;
#elif STEP == STEP_PHOTO
    vec2 place = LENS_FACE == 1 ? texelFetch(u_second, ivec2(gl_FragCoord.xy), 0).xy : gl_FragCoord.xy;
    vec2 uv = place * u_values[0].xy + u_values[0].zw;
    vec3 color = textureLod(u_first, uv, u_values[1].x).rgb * frame.ambient.w;
#elif STEP == STEP_PANORAMA
    vec3 color = textureLod(u_first, panorama_place(direction).xy, u_values[1].x).rgb * frame.tint.rgb;
#else
    // u_values: towards the sun, then the brightness of its disc.
    vec3 color = textureLod(u_environment_map, direction, 0.0).rgb * frame.tint.rgb +
                 u_values[1].rgb * (sun_disc(direction, u_values[0].xyz) * frame.ambient.w);
#endif
#if FOG
    color = mix(frame.fog_color.rgb, color, transmittance(point_at(gl_FragCoord.xy, u_values[1].w)));
#endif
    out_color = vec4(for_target(color), 0.0);
#if !CLIP_CONTROL
    gl_FragDepth = u_depth;
#endif
}

#elif STEP == STEP_GATHER
// At half size. Walks outwards in a few directions, and whatever raises the horizon hides that
// band of the environment and lights the point in its place. Out: bounced light, and openness.
// u_values[0]: the near plane, the focal length, and the radii of occlusion and of bounced light.
vec3 position_at(ivec2 pixel)
{
    pixel = clamp(pixel, ivec2(0), textureSize(u_first, 0) - 1);
    return point_at(vec2(pixel) + 0.5, u_values[0].x / texelFetch(u_first, pixel, 0).r);
}

// Of the two neighbours, the one nearer in depth is the more likely to be on the same surface.
vec3 tangent_at(ivec2 pixel, ivec2 along, vec3 here)
{
    vec3 after = position_at(pixel + along) - here, before = here - position_at(pixel - along);
    bool first = any(lessThan(pixel - along, ivec2(0)));
    bool last = any(greaterThanEqual(pixel + along, textureSize(u_first, 0)));
    return first || (!last && abs(after.z) < abs(before.z)) ? after : before;
}

void main()
{
    const int DIRECTIONS = 4, STEPS = 4;
    ivec2 cell = ivec2(gl_FragCoord.xy), pixel = cell * 2, size = textureSize(u_first, 0);
    vec3 here = position_at(pixel);
    vec3 normal = cross(tangent_at(pixel, ivec2(0, 1), here), tangent_at(pixel, ivec2(1, 0), here));
    normal *= inversesqrt(max(dot(normal, normal), 1e-36));
    vec2 radii = u_values[0].zw;
    float focal = u_values[0].y / (ORTHOGRAPHIC == 1 ? 1.0 : here.z);
    float reach = min(max(radii.x, radii.y) * focal, 0.5 * float(max(size.x, size.y)));
    // Each of nine neighbouring cells looks another way, and the next pass averages them.
    int pattern = cell.x % 3 * 3 + cell.y % 3;
    float angle = (float(pattern) + 0.5) / 9.0 * (PI / 2.0), start = (float(pattern * 4 % 9) + 0.5) / 9.0;
    vec2 direction = vec2(cos(angle), sin(angle));
    vec4 total = vec4(0.0);
    for (int i = 0; i < DIRECTIONS; i++, direction = vec2(-direction.y, direction.x)) {
        float horizon = 0.01;
        for (int j = 0; j < STEPS; j++) {
            float part = (float(j) + start) / float(STEPS);
            ivec2 other = pixel + ivec2(round(direction * (1.5 + reach * part * part)));
            vec3 apart = position_at(other) - here;
            vec2 near = vec2(horizon_falloff(length(apart), radii.x), horizon_falloff(length(apart), radii.y));
            float band = horizon_band(normal, apart, horizon);
            horizon += band * max(near.x, near.y);
            total.a += band * near.x;
#if ALBEDO
            total.rgb += band * near.y *
                         min(texelFetch(u_second, clamp(other, ivec2(0), size - 1), 0).rgb, 3.0);
#endif
        }
    }
    out_color = total / float(DIRECTIONS);
}

#elif STEP == STEP_AVERAGE
// Averages the nine cells of the pattern, as far as they are at much the same depth.
void main()
{
    ivec2 cell = ivec2(gl_FragCoord.xy), last = textureSize(u_second, 0) - 1;
    float depth = texelFetch(u_first, cell * 2, 0).r, weights = 0.0;
    vec4 total = vec4(0.0);
    for (int i = 0; i < 9; i++) {
        ivec2 other = clamp(cell + ivec2(i % 3, i / 3) - 1, ivec2(0), last);
        float weight = depth_weight(texelFetch(u_first, other * 2, 0).r, depth);
        total += weight * texelFetch(u_second, other, 0);
        weights += weight;
    }
    out_color = total / weights;
}

#elif STEP == STEP_COMPOSE
// Colour, gathered light and albedo. u_values[0]: the strengths of occlusion and of bounced light.
void main()
{
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 color = texelFetch(u_first, pixel, 0);
    vec4 nearby = smooth_at(u_second, (gl_FragCoord.xy + 0.5) / vec2(2 * textureSize(u_second, 0)));
    color.rgb *= ambient_occlusion(nearby.a, color.a, u_values[0].x);
#if ALBEDO
    color.rgb += texelFetch(u_third, pixel, 0).rgb * nearby.rgb * u_values[0].y;
#endif
    out_color = vec4(min(color.rgb, 6e4), 0.0);
}

#elif STEP == STEP_COPY
void main()
{
    out_color = texelFetch(u_first, ivec2(gl_FragCoord.xy), 0);
}

#elif STEP == STEP_DECODE
void main()
{
    out_color = vec4(min(classic_as_light(texelFetch(u_first, ivec2(gl_FragCoord.xy), 0).rgb) * u_values[0].x, 6e4), 1.0);
}

#elif STEP == STEP_SPREAD
// Halves or doubles an image through a tent filter, keeping what is over a threshold.
// u_values[0]: the size of an output pixel, and the threshold.
void main()
{
    vec2 uv = gl_FragCoord.xy * u_values[0].xy, apart = 0.8 / vec2(textureSize(u_first, 0));
    vec3 total = vec3(0.0);
    for (int i = 0; i < 4; i++) {
        vec3 color = smooth_at(u_first, uv + apart * vec2(i % 2 * 2 - 1, i / 2 * 2 - 1)).rgb;
        total += bloom_prefilter(color, u_values[0].z);
    }
    out_color = vec4(total / 4.0, 0.0);
}

#elif STEP == STEP_FINISH || STEP == STEP_FINISH_WITH_BLOOM
// u_values[0]: the size of a pixel, and the bloom's strength.
void main()
{
    vec3 color = texelFetch(u_first, ivec2(gl_FragCoord.xy), 0).rgb;
#if STEP == STEP_FINISH_WITH_BLOOM
    color += smooth_at(u_second, gl_FragCoord.xy * u_values[0].xy).rgb * u_values[0].z;
#endif
    out_color = vec4(for_display(color), 1.0);
}

#elif STEP == STEP_FXAA
// The squared colour, as fxaa_blend takes it.
vec3 light_at(vec2 window)
{
    vec2 corner = floor(window - 0.5), part = window - 0.5 - corner;
    vec3 total = vec3(0.0);
    for (int i = 0; i < 4; i++) {
        ivec2 side = ivec2(i % 2, i / 2);
        ivec2 pixel = clamp(ivec2(corner) + side, ivec2(0), textureSize(u_first, 0) - 1);
        vec3 color = texelFetch(u_first, pixel, 0).rgb;
        vec2 share = mix(1.0 - part, part, vec2(side));
        total += color * color * (share.x * share.y);
    }
    return total;
}

// u_values[0]: the size of a pixel.
void main()
{
    vec2 pixel = u_values[0].xy, uv = gl_FragCoord.xy * pixel;
    vec3 color = texelFetch(u_first, ivec2(gl_FragCoord.xy), 0).rgb;
    vec4 corners;
    for (int i = 0; i < 4; i++) {
        corners[i] = luminance(smooth_at(u_first, uv + pixel * (vec2(i % 2, i / 2) - 0.5)).rgb);
    }
    vec3 edge = fxaa_edge(luminance(color), corners.x, corners.y, corners.z, corners.w);
    // A loop, because a software rasteriser runs both sides of a branch but can leave a loop.
    for (int left = int(edge.z > 0.0); left > 0; left--) {
        vec2 here = gl_FragCoord.xy, near = 0.5 * edge.xy, far = edge.z * edge.xy;
        color = fxaa_blend(light_at(here - near) + light_at(here + near),
                           light_at(here - far) + light_at(here + far), edge.z);
    }
    out_color = vec4(color, 1.0);
}
#endif
