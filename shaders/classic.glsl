// The classic model's part of mesh.vert and mesh.frag. The block and u_surface match the structs of
// classic_view.h. Positions and directions are in the camera's frame.
#if CLASSIC
struct ClassicLight {
    vec4 position;    // w: 1 for a spot.
    vec4 direction;   // In which it travels. w: the cosine of a spot's rim.
    vec4 ambient, diffuse, specular;
    vec4 attenuation; // w: a spot's exponent.
    vec4 to_map[3];   // To the light's frame.
    vec4 map_lens, map_centre; // As in classic.h. The last w: the nearness of an empty texel.
    vec4 map_size;    // Columns and rows, which are 0 if it has no map, and the near plane.
};

layout(std140, binding = 1) uniform Classic {
    vec4 ambient;
    vec4 fog, fog_color; // The first as in classic_clearness.
    vec4 reflector;      // The normal of its plane.
    ClassicLight lights[CLASSIC_LIGHTS];
} classic;

layout(location = 40) uniform vec4 u_surface[8];
#define u_color u_surface[0]
#define u_emitted u_surface[1]   // w: the share of its colour that it adds.
#define u_highlight u_surface[2] // Its strength and exponent.
#define u_capsule u_surface[3]
#define u_coordinates mat3x4(u_surface[4], u_surface[5], u_surface[6])
// The lights that are added at its vertices, which is -1 if it is not lit; the faces of its texture,
// which is 0 for none and negative for a cube map; whether it reflects; its set of UVs.
#define u_lights int(u_surface[7].x)
#define u_faces u_surface[7].y
#define u_reflects (u_surface[7].z > 0.0)
#define u_second_uv (u_surface[7].w > 0.0)

VARYING vec4 v_shade;
VARYING vec3 v_place;
#if SHADOWING_LIGHTS > 0
VARYING vec3 v_shadowed[SHADOWING_LIGHTS]; // The lights after those.
#endif

#if VERTEX
vec3 from_light(int number, vec3 color, vec3 position, vec3 normal)
{
    ClassicLight light = classic.lights[number];
    vec3 to_light = -light.direction.xyz;
    float share = 1.0;
    if (light.position.w > 0.0) {
        float range = max(distance(light.position.xyz, position), 1e-15);
        to_light = (light.position.xyz - position) / range;
        share = classic_spot(to_light, range, light.direction.xyz, light.direction.w, light.attenuation.w, light.attenuation.xyz);
    }
    float glint = u_highlight.x * classic_highlight(normal, to_light, classic_unit(-position), u_highlight.y);
    return share * classic_reflected(color, light.ambient.rgb, light.diffuse.rgb, dot(normal, to_light), light.specular.rgb * glint);
}

// `own` is its position in the mesh.
void light_vertex(vec3 own, vec3 position, vec3 normal, vec4 uv, vec4 tint)
{
    vec3 color = u_color.rgb * (VERTEX_COLORS == 1 ? classic_as_display(tint.rgb) : vec3(1.0));
    vec3 sum = u_emitted.rgb + color * (u_emitted.w + (u_lights < 0 ? vec3(0.0) : classic.ambient.rgb));
    normal = classic_unit(normal);
    for (int i = 0; i < u_lights; i++) {
        sum += from_light(i, color, position, normal);
    }
#if SHADOWING_LIGHTS > 0
    for (int i = 0; i < SHADOWING_LIGHTS; i++) {
        v_shadowed[i] = classic_clipped(from_light(u_lights + i, color, position, normal));
    }
#endif
    v_shade = vec4(classic_clipped(sum), u_color.a * (VERTEX_COLORS == 1 && EVEN_ALPHA == 0 ? tint.a : 1.0));
    own.z = classic_capsule(own.z, u_capsule.xyz);
    v_place = vec4(u_faces < 0.0 ? own : vec3(u_second_uv ? uv.zw : uv.xy, 0.0), 1.0) * u_coordinates;
}

#else
layout(binding = 11) uniform highp sampler2DArray u_texture;
layout(binding = 12) uniform highp sampler2D u_reflection;

vec4 classic_texel()
{
    vec3 at = v_place, across = dFdx(at), down = dFdy(at);
    float face = 0.0;
    if (u_faces < 0.0) {
        face = classic_cube_face(at);
        at = classic_on_face(at, face);
        across = classic_face_step(at, classic_on_face(across, face), 1.0 / at.z);
        down = classic_face_step(at, classic_on_face(down, face), 1.0 / at.z);
        at = at * (0.5 / at.z) + 0.5;
    }
    return u_faces == 0.0 ? vec4(1.0) : textureGrad(u_texture, vec3(at.xy, face), across.xy, down.xy);
}

bool is_in_shadow(int number, int layer, vec3 position, vec3 normal)
{
    ClassicLight light = classic.lights[number];
    mat3x4 to_map = mat3x4(light.to_map[0], light.to_map[1], light.to_map[2]);
    vec3 place = classic_shadow_place(vec4(position, 1.0) * to_map, light.position.w);
    vec3 texel = classic_shadow_texel(place, light.map_lens.xyz, light.map_centre.xyz);
    float limit = classic_shadow_limit(place, texel, vec4(normal, 0.0) * to_map, light.position.w,
                                       light.map_lens.xyz, light.map_centre.xyz, light.map_centre.w);
    float depth = light.map_size.z * (light.position.w > 0.0 ? limit : 1.0 / max(-limit, 1e-20));
    vec2 uv = (texel.xy + 0.5) / float(CLASSIC_MAP_SIDE);
    return all(greaterThanEqual(texel.xy, vec2(0.0))) && all(lessThan(texel.xy, light.map_size.xy)) &&
           textureGrad(u_shadows, vec4(uv, float(layer), depth), vec2(0.0), vec2(0.0)) < 0.5;
}

vec4 classic_color(vec3 position)
{
    vec3 normal = classic_unit(cross(classic_unit(dFdx(position)), classic_unit(dFdy(position))));
    vec4 texel = classic_texel();
    vec3 color = classic_clipped(v_shade.rgb);
#if SHADOWING_LIGHTS > 0
    for (int i = 0; i < SHADOWING_LIGHTS; i++) {
        bool lit = texel.a >= CLASSIC_SOLID && !is_in_shadow(u_lights + i, i, position, normal);
        color += lit ? classic_clipped(v_shadowed[i]) : vec3(0.0);
    }
#endif
    color *= texel.rgb;
#if PORTAL_TEXTURE
    color = classic_as_display(through_portal(position, classic_as_light(color)));
#endif
    color = mix(classic.fog_color.rgb, color, classic_clearness(position, classic.fog.xyz, classic.fog.w));
    if (u_reflects && abs(dot(normal, classic.reflector.xyz)) > CLASSIC_LEVEL) {
        color += texelFetch(u_reflection, ivec2(gl_FragCoord.xy), 0).rgb;
    }
    return vec4(color, v_shade.a * texel.a);
}
#endif
#endif
