// One square point for each block of pixels that gl/fine/ has rasterised.
layout(location = 0) in uvec4 a_block; // Its column and row, and its row in the textures.
layout(location = 28) uniform vec2 u_block_size; // In clip space.

void main()
{
    gl_Position = vec4((vec2(a_block.xy) + 0.5) * u_block_size - 1.0, 0.5, 1.0);
    gl_PointSize = float(FINE_BLOCK);
    v_block = int(a_block.z);
}
