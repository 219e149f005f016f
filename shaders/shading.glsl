// The light that a surface sends to the camera: Lambert's law, or glTF's metallic-roughness model.
#define SUN 0
#define POINT 1
#define SPOT 2

layout(binding = 6) uniform highp sampler2DArrayShadow u_shadows;
layout(binding = 7) uniform highp samplerCube u_environment_map;

struct Surface {
    vec3 position, normal;
    vec3 plain_normal; // Without the normal map.
    vec3 diffuse, f0;
    float roughness;
};

// A place in the frame of a light's camera.
struct Shaded {
    vec3 position, normal;
    vec4 lens;
};

Shaded in_map(int light, int map, Surface surface)
{
    mat3x4 rows = mat3x4(frame.lights[light].maps[map].rows[0], frame.lights[light].maps[map].rows[1],
                         frame.lights[light].maps[map].rows[2]);
    return Shaded(vec4(surface.position, 1.0) * rows, vec4(surface.plain_normal, 0.0) * rows,
                  frame.lights[light].maps[map].lens);
}

bool is_inside(Shaded place, float margin)
{
    vec2 reach = abs(place.position.xy) * place.lens.x;
    return max(reach.x, reach.y) < (0.5 - margin) * place.position.z;
}

Shaded either(bool first, Shaded a, Shaded b)
{
    return Shaded(first ? a.position : b.position, first ? a.normal : b.normal,
                  first ? a.lens : b.lens);
}

// The six maps of a point light look along +X, -X, +Y, -Y, +Z and -Z of the first one's frame.
Shaded in_face(Shaded place)
{
    vec3 size = abs(place.position);
    bool along_x = size.x >= size.y && size.x >= size.z, along_y = !along_x && size.y >= size.z;
    vec3 position = along_x ? place.position.yzx : along_y ? place.position.zxy : place.position;
    vec3 normal = along_x ? place.normal.yzx : along_y ? place.normal.zxy : place.normal;
    bool backwards = position.z < 0.0;
    vec3 turn = backwards ? vec3(1.0, -1.0, -1.0) : vec3(1.0);
    place.lens.z += (along_x ? 0.0 : along_y ? 2.0 : 4.0) + float(backwards);
    return Shaded(position * turn, normal * turn, place.lens);
}

// Each tap is compared with the surface's own plane there, which is what keeps it free of acne.
float filtered_shadow(Shaded place, float radius, bool soft)
{
    float texel = frame.up.w;
    vec3 position = place.position + place.normal * (1.5 * texel * place.position.z / place.lens.x);
    float inverse = 1.0 / max(position.z, place.lens.y);
    float facing = min(dot(place.normal, position), -0.15 * position.z);
    vec2 slope = place.normal.xy * (place.lens.y / (place.lens.x * facing));
    vec4 middle = vec4(position.xy * inverse * place.lens.x + 0.5, place.lens.z,
                       place.lens.y * inverse * (1.0 + texel / place.lens.x + 1e-6));
    float lit = 0.0;
    int taps = soft ? 16 : 4;
    for (int i = 0; i < taps; i++) {
        // A square, or a sunflower's spiral.
        float angle = soft ? 2.39996323 * float(i) : (float(i) + 0.5) * PI / 2.0;
        float reach = soft ? sqrt((float(i) + 0.5) / 16.0) : 0.7071;
        vec2 offset = vec2(cos(angle), sin(angle)) * reach * (radius * texel);
        lit += texture(u_shadows, middle + vec4(offset, 0.0, dot(slope, offset)));
    }
    return lit / float(taps);
}

float unshadowed(int light, int type, int maps, bool soft, Surface surface)
{
    float radius = frame.lights[light].color.w, margin = (radius + 3.0) * frame.up.w;
    Shaded place = in_map(light, 0, surface);
    if (type == POINT) {
        return filtered_shadow(in_face(place), radius, soft);
    }
    // A sun's maps go from the widest to the finest.
    bool covered = is_inside(place, margin);
    for (int map = 1; map < maps; map++) {
        Shaded finer = in_map(light, map, surface);
        place = either(is_inside(finer, margin), finer, place);
    }
    return covered ? filtered_shadow(place, radius, soft) : 1.0;
}

vec3 towards_viewer(Surface surface)
{
    return -normalize(line_of_sight(surface.position));
}

vec3 from_light(int light, int type, int maps, bool soft, Surface surface)
{
    vec3 towards = frame.lights[light].direction.xyz;
    float strength = 1.0;
    if (type != SUN) {
        vec3 apart = frame.lights[light].position.xyz - surface.position;
        strength = inverse_square_falloff(apart);
        vec3 axis = towards;
        towards = apart * sqrt(strength);
        if (type == SPOT) {
            strength *= spot_falloff(dot(axis, towards), frame.lights[light].position.w, frame.lights[light].direction.w);
        }
    }
    float n_dot_l = max(dot(surface.normal, towards), 0.0);
    if (maps > 0) {
        strength *= unshadowed(light, type, maps, soft, surface);
    }
#if GLOSSY
    vec3 reflected = brdf(surface.diffuse, surface.f0, surface.roughness, surface.normal, towards_viewer(surface), towards);
#else
    vec3 reflected = surface.diffuse;
#endif
    return reflected * frame.lights[light].color.rgb * (strength * n_dot_l);
}

vec3 direct_light(Surface surface)
{
    vec3 total = vec3(0.0);
#define ADD_LIGHT(light, type, maps, soft) total += from_light(light, type, maps, soft, surface);
    EACH_LIGHT
    return total;
}

vec3 environment_light(Surface surface)
{
    vec3 irradiance = irradiance_at(surface.normal);
#if GLOSSY
    vec3 view = towards_viewer(surface), radiance = frame.ambient.rgb;
#if ENVIRONMENT
    vec3 direction = dominant_direction(surface.normal, view, surface.roughness);
    radiance += frame.tint.rgb * textureLod(u_environment_map, in_environment(direction),
                                            surface.roughness * float(ENVIRONMENT_LEVELS - 1)).rgb;
#endif
#if PLANAR
    radiance = with_planar(radiance, surface.position, surface.normal, surface.plain_normal,
                           surface.roughness);
#endif
    return environment_brdf(surface.diffuse, surface.f0, surface.roughness, saturate(dot(surface.normal, view)),
                            radiance, irradiance);
#else
    return surface.diffuse * irradiance;
#endif
}
