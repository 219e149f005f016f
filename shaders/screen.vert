// One triangle that covers the picture, at a depth that the caller chooses.
layout(location = 0) uniform float u_depth;

void main()
{
    gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, u_depth, 1.0);
}
