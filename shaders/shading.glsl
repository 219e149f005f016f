// The light that a surface sends to the camera: Lambert's law, or glTF's metallic-roughness model.
#define SUN 0
#define POINT 1
#define SPOT 2
#define AREA 3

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

Shaded either(bool first, Shaded a, Shaded b)
{
    return Shaded(first ? a.position : b.position, first ? a.normal : b.normal,
                  first ? a.lens : b.lens);
}

float filtered_shadow(Shaded place, float radius, bool soft)
{
    float texel = frame.up.w, zoom = place.lens.x, near = place.lens.y, lit = 0.0;
    vec3 lifted = shadow_lifted(place.position, place.normal, zoom, texel);
    vec3 middle = shadow_place(lifted, zoom, near, texel), slope = shadow_slope(lifted, place.normal, zoom, near);
    int taps = soft ? 16 : 4;
    for (int i = 0; i < taps; i++) {
        vec2 offset = (soft ? spiral_point(float(i) + 0.5, 16.0).xy : vec2(i % 2, i / 2) - 0.5) * (radius * texel);
        lit += texture(u_shadows, vec4(middle.xy + offset, place.lens.z, middle.z + dot(slope.xy, offset)));
    }
    return lit / float(taps);
}

float unshadowed(int light, int type, int maps, bool soft, Surface surface)
{
    float radius = frame.lights[light].color.w, margin = (radius + 3.0) * frame.up.w;
    Shaded place = in_map(light, 0, surface);
    bool covered = true;
    if (type == POINT) {
        float face = shadow_face(place.position);
        place = Shaded(on_shadow_face(place.position, face), on_shadow_face(place.normal, face),
                       place.lens + vec4(0.0, 0.0, face, 0.0));
    } else {
        // A sun's maps go from the widest to the finest.
        covered = shadow_holds(place.position, place.lens.x, margin) > 0.0;
        for (int map = 1; map < maps; map++) {
            Shaded finer = in_map(light, map, surface);
            place = either(shadow_holds(finer.position, finer.lens.x, margin) > 0.0, finer, place);
        }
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
        } else if (type == AREA) {
            strength = area_falloff(apart, dot(axis, towards), frame.lights[light].position.w);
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
    for (int light = 0; light < frame.light_count; light++) {
        ivec4 kind = frame.lights[light].kind;
        total += from_light(light, kind.x, kind.y, kind.z != 0, surface);
    }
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
