// programs.c puts the version and the switches in front. Locations match attributes.h.
// Every variant must place vertices identically, or passes would disagree at edges.
invariant gl_Position;

layout(location = 0) in vec3 a_position;
layout(location = 1) in vec3 a_normal;
layout(location = 2) in vec2 a_uv;
layout(location = 3) in uint a_face; // Of the triangle that this vertex ends.
layout(location = 4) in vec4 a_color;

layout(location = 5) in vec4 i_clip_x;
layout(location = 6) in vec4 i_clip_y;
layout(location = 7) in vec4 i_clip_w;
layout(location = 8) in vec4 i_color_stretch;
layout(location = 9) in mat3 i_to_camera_normal;
layout(location = 12) in uvec2 i_label_planes;
layout(location = 13) in vec3 i_origin;

layout(location = 0) uniform float u_near;

#if LABELS
flat out uvec2 v_label;
#endif
#if PLANES
layout(binding = 1) uniform highp sampler2D u_planes;
flat out vec4 v_plane;
#endif
#if COLOR && VERTEX_COLORS
out vec3 v_color;
#elif COLOR
flat out vec3 v_color;
#endif
#if TEXTURED
out vec2 v_uv;
#endif
#if LIT && SUNS > 0
out vec3 v_normal;
flat out float v_side;
#endif

void main()
{
    vec4 position = vec4(a_position, 1.0);
    position.z += sign(position.z) * i_color_stretch.w;
    position.xyz -= i_origin; // Near the camera, so that what is close by stays precise.
    // Depth is near / z: reversed, so that floats stay precise from the near plane to infinity.
    gl_Position =
        vec4(dot(i_clip_x, position), dot(i_clip_y, position), u_near, dot(i_clip_w, position));

#if LABELS
    // Flat values come from a triangle's last vertex.
    v_label = uvec2(i_label_planes.x, a_face >> FACE_NUMBER_SHIFT);
#endif
#if PLANES
    uint facet = a_face & FACE_FACET;
    uint plane = i_label_planes.y + facet;
    v_plane = facet == FACE_FACET
                  ? vec4(0.0)
                  : texelFetch(u_planes, ivec2(plane % PLANE_COLUMNS, plane / PLANE_COLUMNS), 0);
#endif
#if COLOR && VERTEX_COLORS
    v_color = i_color_stretch.rgb * a_color.rgb;
#elif COLOR
    v_color = i_color_stretch.rgb;
#endif
#if TEXTURED
    v_uv = a_uv;
#endif
#if LIT && SUNS > 0
    v_normal = i_to_camera_normal * a_normal;
    v_side = (a_face & FACE_INVERTED) != 0u ? -1.0 : 1.0;
#endif
}
