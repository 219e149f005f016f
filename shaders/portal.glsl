// The pictures that portals and planar reflectors show. u_portal matches struct portal_texture_block.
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
    return u_portal[6].w > 0.0 ? vec3(srgb_decode(color.r), srgb_decode(color.g), srgb_decode(color.b)) : color;
}

// `radius` is a share of the picture's longer side.
vec3 blurred_picture(vec2 place, float radius)
{
    vec2 size = vec2(textureSize(u_picture, 0)), reach = radius * max(size.x, size.y) / size;
    int taps = radius > 1e-4 ? 16 : 1;
    vec3 total = vec3(0.0);
    for (int i = 0; i < taps; i++) {
        float angle = 2.39996323 * float(i);
        total += textureLod(u_picture, place + vec2(cos(angle), sin(angle)) * sqrt(float(i) / 15.0) * reach, 0.0).rgb;
    }
    return as_light(total / float(taps));
}
#endif

#if PLANAR
vec3 with_planar(vec3 mirrored, vec3 position, vec3 normal, vec3 plain_normal, float roughness)
{
    float share = step(abs(by_rows(3, position).z), REFLECTOR_BAND) *
                  smoothstep(0.8, 0.95, dot(plain_normal, u_portal[5].xyz)) * (1.0 - smoothstep(0.3, 0.7, roughness));
    vec2 place = place_in_picture(position) + 0.1 * (normal - plain_normal).xy;
    return mix(mirrored, blurred_picture(place, 0.08 * max(roughness * roughness - 0.003, 0.0)), share);
}
#endif

#if PORTAL_EFFECTS
vec2 random_at(vec2 cell, uint salt)
{
    uvec2 bits = uvec2(ivec2(cell)) * uvec2(0x9e3779b1u, 0x85ebca77u);
    uint mixed = bits.x ^ (bits.y >> 15 | bits.y << 17) ^ salt * 0xc2b2ae3du;
    mixed = (mixed ^ mixed >> 16) * 0x7feb352du;
    mixed = (mixed ^ mixed >> 15) * 0x846ca68bu;
    mixed ^= mixed >> 16;
    return vec2(mixed & 0xffffu, mixed >> 16) / 65535.0;
}

vec2 smooth_random(vec2 point, uint salt)
{
    vec2 cell = floor(point), part = smoothstep(0.0, 1.0, point - cell);
    return mix(mix(random_at(cell, salt), random_at(cell + vec2(1.0, 0.0), salt), part.x),
               mix(random_at(cell + vec2(0.0, 1.0), salt), random_at(cell + 1.0, salt), part.x), part.y);
}

// The shard's own random pair, and how far the point is from its edge.
vec3 shard_at(vec2 point)
{
    vec2 nearest = vec2(9.0), own = vec2(0.0);
    for (int i = 0; i < 9; i++) {
        vec2 cell = floor(point) + vec2(i % 3, i / 3) - 1.0, random = random_at(cell, 1u);
        float apart = distance(point, cell + random);
        own = apart < nearest.x ? random : own;
        nearest = vec2(min(apart, nearest.x), min(max(apart, nearest.x), nearest.y));
    }
    return vec3(own, nearest.y - nearest.x);
}

vec3 through_portal(vec3 position, vec3 material)
{
    float reflectivity = u_portal[7].x, tint = u_portal[7].y, blur = u_portal[7].z, dirt = u_portal[7].w;
    float steam = u_portal[8].x, cracks = u_portal[8].y, ripple = u_portal[8].z, darkness = u_portal[8].w;
    float lines = u_portal[9].x, snow = u_portal[9].y, time = u_portal[9].z;
    // Patterns keep their shape, and span the longer side from -1 to 1.
    vec2 own = by_rows(3, position).xy, point = own * u_portal[10].xy / max(u_portal[10].x, u_portal[10].y);
    vec3 shard = shard_at(3.0 * point);
    vec2 mottle = 0.55 * smooth_random(2.5 * point, 2u) + 0.3 * smooth_random(7.0 * point, 3u) + 0.15 * smooth_random(23.0 * point, 4u);
    float mist = steam * smoothstep(0.0, 0.5, mottle.x + 0.6 * steam - 0.5);
    vec2 place = place_in_picture(position) + 0.04 * cracks * (shard.xy - 0.5) +
                 0.015 * ripple * sin(vec2(19.0, 15.0) * point.yx + 4.0 * point + vec2(3.0, 4.0) * time);
    vec3 color = blurred_picture(place, 0.03 * max(blur, mist)) * mix(vec3(1.0), u_portal[6].rgb, tint);
    color = mix(material, color, reflectivity);
    color = mix(color, vec3(0.55, 0.58, 0.6) * frame.ambient.w, 0.7 * mist);
    color = mix(color, vec3(0.09, 0.065, 0.035) * frame.ambient.w, dirt * smoothstep(0.0, 0.35, mottle.y + 0.3 * dirt - 0.6));
    color = mix(color, vec3(0.02) * frame.ambient.w, min(2.0 * cracks, 1.0) * (1.0 - smoothstep(0.0, 0.015 + 0.03 * cracks, shard.z)));
    color = mix(color, vec3(pow(random_at(floor(120.0 * point), uint(int(60.0 * time))).x, 2.2) * frame.ambient.w), snow);
    return color * (1.0 - 0.75 * lines * (0.5 + 0.5 * cos(48.0 * PI * own.y))) * (1.0 - darkness);
}
#elif PORTAL_TEXTURE
vec3 through_portal(vec3 position, vec3 material)
{
    return as_light(textureLod(u_picture, place_in_picture(position), 0.0).rgb);
}
#endif
