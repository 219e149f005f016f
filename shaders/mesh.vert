// programs.c puts the version and the switches in front. Locations match attributes.c.
// Every variant must place vertices identically, or passes would disagree at edges.
invariant gl_Position;

layout(location = 0) in vec3 a_position;
layout(location = 1) in vec3 a_normal;
layout(location = 2) in vec2 a_uv;
layout(location = 3) in uint a_face; // Of the triangle that this vertex ends.
layout(location = 4) in vec4 a_color;
layout(location = 5) in vec2 a_second_uv;

#if SINGLE
layout(location = 27) uniform uvec2 i_label_planes;
#define ROW(n) instance[n]
#else
layout(location = 6) in mat3x4 instance_clip;
layout(location = 9) in mat3x4 instance_normals;
layout(location = 12) in mat3x4 instance_rest;
layout(location = 15) in uvec2 i_label_planes;
#define ROW(n) (n < 3 ? instance_clip[n % 3] : n < 6 ? instance_normals[n % 3] : instance_rest[n % 3])
#endif

layout(binding = 5) uniform highp sampler2D u_planes;

void main()
{
    vec4 origin_stretch = ROW(6), color = ROW(7), rough_metal_repeat = ROW(8);
    vec4 position = vec4(a_position, 1.0);
    position.z += sign(position.z) * origin_stretch.w;
    position.xyz -= origin_stretch.xyz; // Near the camera, so that what is close by stays precise.
    // Depth is near / z: reversed, so that floats stay precise from the near plane to infinity.
    gl_Position = vec4(dot(ROW(0), position), dot(ROW(1), position), u_near, dot(ROW(2), position));
#if ORTHOGRAPHIC
    v_depth = gl_Position.w; // Fragments clip themselves, and write their own depth.
    gl_Position.zw = vec2(0.5, 1.0);
#endif

    vec3 normal = mat3(ROW(3).xyz, ROW(4).xyz, ROW(5).xyz) * a_normal;
    vec4 uv = vec4(a_uv, SECOND_UV == 1 ? a_second_uv : vec2(0.0));
#if LABELS || PIXEL_LIT
    v_label = uvec2(i_label_planes.x, a_face); // Flat values come from a triangle's last vertex.
#endif
#if PLANES
    uint facet = a_face & FACE_FACET;
    uint plane = i_label_planes.y + facet;
    v_plane = facet == FACE_FACET
                  ? vec4(0.0)
                  : texelFetch(u_planes, ivec2(plane % PLANE_COLUMNS, plane / PLANE_COLUMNS), 0);
#endif
#if FLAT
    // The whole triangle has one colour, so it is finished here. It is lit on the camera's side.
    vec3 eye_ray = gl_Position.x * frame.from_clip[0].xyz + gl_Position.y * frame.from_clip[1].xyz +
                   gl_Position.w * frame.from_clip[2].xyz;
    normal = normalize(dot(normal, eye_ray) > 0.0 ? -normal : normal);
    Surface surface = Surface(eye_ray, normal, normal, color.rgb, vec3(0.0), 1.0);
    v_color = vec4(for_target(direct_light(surface) + environment_light(surface)), 1.0);
#elif VERTEX_COLORS
    v_color = color * vec4(a_color.rgb, EVEN_ALPHA == 1 ? 1.0 : a_color.a);
#elif FLAT_COLOR
    v_color = color;
#endif
#if TEXTURED
    v_uv = mapped(0, uv) * rough_metal_repeat.zw;
#endif
#if MORE_MAPS
    v_uv_sets = uv;
#endif
#if PIXEL_LIT
    v_normal = normal;
#endif
#if GLOSSY
    v_rough_metal = rough_metal_repeat.xy;
#endif
#if EMISSIVE
    v_emissive = vec3(ROW(3).w, ROW(4).w, ROW(5).w);
#endif
}
