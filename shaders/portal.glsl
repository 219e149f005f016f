// The pictures that portals and planar reflectors show. u_portal matches struct portal_uniforms.
#if PORTAL_TEXTURE || PLANAR
layout(location = 28) uniform vec4 u_portal[11];
layout(binding = 9) uniform highp sampler2D u_picture;

vec3 by_rows(int first, vec3 position)
{
    return vec4(position, 1.0) * mat3x4(u_portal[first], u_portal[first + 1], u_portal[first + 2]);
}

vec2 place_in_picture(vec3 position)
{
    vec3 place = by_rows(0, position);
    return place.xy / place.z;
}

vec3 as_light(vec3 color)
{
    return u_portal[6].w > 0.0 ? vec3(srgb_decode(color.r, 1.0f), srgb_decode(color.g, 1.0f), srgb_decode(color.b, 1.0f)) : color;
}

// `radius` is a share of the picture's longer side.
vec3 blurred_picture(vec2 place, float radius)
{
    vec2 size = vec2(textureSize(u_picture, 0)), reach = radius * max(size.x, size.y) / size;
    int taps = radius > 1e-4 ? 16 : 1;
    vec3 total = vec3(0.0);
    for (int i = 0; i < taps; i++) {
        total += textureLod(u_picture, place + spiral_point(float(i), 15.0).xy * reach, 0.0).rgb;
    }
    return as_light(total / float(taps));
}
#endif

#if PLANAR
vec3 with_planar(vec3 mirrored, vec3 position, vec3 normal, vec3 plain_normal, float roughness)
{
    float share = planar_share(by_rows(3, position).z, REFLECTOR_BAND, dot(plain_normal, u_portal[5].xyz), roughness);
    vec2 place = place_in_picture(position) + 0.1 * (normal - plain_normal).xy;
    return mix(mirrored, blurred_picture(place, planar_blur(roughness)), share);
}
#endif

#if PORTAL_EFFECTS
vec3 through_portal(vec3 position, vec3 material)
{
    float reflectivity = u_portal[7].x, tint = u_portal[7].y, blur = u_portal[7].z, dirt = u_portal[7].w;
    float steam = u_portal[8].x, cracks = u_portal[8].y, ripple = u_portal[8].z, darkness = u_portal[8].w;
    float lines = u_portal[9].x, snow = u_portal[9].y, time = u_portal[9].z;
    vec3 own = by_rows(3, position), point = own * u_portal[10].xyz;
    vec3 shard = portal_shard(point), mottle = portal_mottle(point);
    float mist = portal_mist(mottle, steam);
    vec2 place = place_in_picture(position) + portal_shift(point, shard, cracks, ripple, time).xy;
    vec3 color = blurred_picture(place, 0.03 * max(blur, mist)) * mix(vec3(1.0), u_portal[6].rgb, tint);
    color = portal_weathered(mix(material, color, reflectivity), mottle, shard, mist, dirt, cracks, frame.ambient.w);
    return portal_interference(color, point, own.y, lines, snow, uint(int(60.0 * time)), frame.ambient.w) * (1.0 - darkness);
}
#elif PORTAL_TEXTURE
vec3 through_portal(vec3 position, vec3 material)
{
    return as_light(textureLod(u_picture, place_in_picture(position), 0.0).rgb);
}
#endif
