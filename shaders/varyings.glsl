// What passes from mesh.vert to mesh.frag. Each value costs a software rasteriser time on every
// triangle, so a variant has only those that it needs.
#define MORE_MAPS (METAL_ROUGH_MAP || NORMAL_MAP || OCCLUSION_MAP || EMISSIVE_MAP)
#define USES_ALPHA (CUTOUT || BLENDED)
#define PIXEL_LIT (LIT && !FLAT)
#define FLAT_COLOR (FLAT || (!SINGLE && (COLOR || USES_ALPHA)))

layout(location = 0) uniform float u_near;
layout(location = 1) uniform vec4 u_material; // Cut-off, normal scale, occlusion strength.
layout(location = 2) uniform vec2 u_map_share; // How far the map sets roughness, and metalness.
// For each map: two rows that take both sets of coordinates to its own, and an offset.
layout(location = 3) uniform vec4 u_mapping[15];
#if SINGLE
// The rows of struct instance_attributes. Uniforms are cheaper to read, where a call has only one.
layout(location = 18) uniform vec4 instance[9];
#endif

vec2 mapped(int map, vec4 uv)
{
    return vec2(dot(u_mapping[3 * map], uv), dot(u_mapping[3 * map + 1], uv)) +
           u_mapping[3 * map + 2].xy;
}

#if FINE
flat VARYING int v_block;
// The fragment shader fetches these.
uvec2 v_label;
vec4 v_color;
vec3 v_normal;
vec2 v_rough_metal;
#define BASE_COLOR v_color
#else
#if LABELS || PIXEL_LIT
flat VARYING uvec2 v_label; // The item, and the face.
#endif
#if ORTHOGRAPHIC
VARYING float v_depth;
#endif
#if PLANES
flat VARYING vec4 v_plane; // Depth is dot(xyz, (x, y, 1)), and at most w. No plane if w is 0.
#endif
#if VERTEX_COLORS
VARYING vec4 v_color;
#elif FLAT_COLOR
flat VARYING vec4 v_color;
#endif
#if VERTEX_COLORS || FLAT_COLOR
#define BASE_COLOR v_color
#else
#define BASE_COLOR instance[7]
#endif
#if TEXTURED
VARYING vec2 v_uv;
#endif
#if MORE_MAPS
VARYING vec4 v_uv_sets;
#endif
#if PIXEL_LIT
VARYING vec3 v_normal;
#endif
#if GLOSSY
flat VARYING vec2 v_rough_metal;
#endif
#if EMISSIVE
flat VARYING vec3 v_emissive;
#endif
#endif
